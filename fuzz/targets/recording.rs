//! A recording. The first byte picks the file itself or one of its parts, and the rest changes bytes of
//! that. A changed part gets a right checksum, or the reader would look no further.
#![no_main]

use cyclestack_fuzz::commands::run_on;
use serde_json::{Value, json};

const SAMPLE: &[u8] = include_bytes!("../../golden/formats/recording.v1.rec");
const MAGIC: usize = 21;
const PARTS: [&str; 5] =
    ["/regions/0/chunks/0", "/places/stacks", "/places/code", "/places/functions", "/places/disassembly"];

/// Each four bytes give a place, a value, and whether that replaces a byte, is inserted, or ends the rest.
fn changed(mut bytes: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    for &[low, high, value, how] in edits.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([low, high])) % bytes.len().max(1);
        match how {
            255 => bytes.truncate(at),
            192.. => bytes.insert(at, value),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = value),
        }
    }
    bytes
}

fn append(file: &mut Vec<u8>, bytes: &[u8]) -> [u64; 3] {
    let start = file.len();
    file.extend(zstd::encode_all(bytes, 1).unwrap());
    [start, file.len() - start, bytes.len()].map(|it| it as u64)
}

fn recording(which: usize, edits: &[u8]) -> Vec<u8> {
    let part = |start: u64, length: u64| zstd::decode_all(&SAMPLE[start as usize..][..length as usize]).unwrap();
    let (mut file, trailer) = (SAMPLE.to_vec(), SAMPLE[SAMPLE.len() - MAGIC - 24..].as_chunks().0);
    let mut contents = part(u64::from_le_bytes(trailer[0]), u64::from_le_bytes(trailer[1]));
    match which.checked_sub(2).map(|index| PARTS[index % PARTS.len()]) {
        None if which == 0 => return changed(file, edits),
        None => contents = changed(contents, edits),
        Some(pointer) => {
            let mut all: Value = serde_json::from_slice(&contents).unwrap();
            let place = all.pointer_mut(pointer).unwrap();
            let old = part(place["start"].as_u64().unwrap(), place["length"].as_u64().unwrap());
            let [start, length, holds] = append(&mut file, &changed(old, edits));
            *place = json!({ "start": start, "length": length, "holds": holds });
            contents = all.to_string().into_bytes();
        }
    }
    let place = append(&mut file, &contents).map(u64::to_le_bytes);
    [&file, place.as_flattened(), &SAMPLE[..MAGIC]].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&which, edits)) = bytes.split_first() else { return };
    let command = match which < 192 {
        true => "eval --policy dip,ris,tip-comb,dip-lean",
        false => "profile --policy tip",
    };
    let line = format!("{command} x.rec --samples 50 --seeds 1 --jobs 1 --output report");
    run_on("x.rec", &recording(usize::from(which % 8), edits), &line);
});
