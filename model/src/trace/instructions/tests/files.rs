//! Formats, compression, and files that are not what their name says.

use std::io::Write;

use cyclestack_spec::Caveat;

use super::*;
use crate::trace::input::Input;

fn packed(format: &str, bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut writer = match format {
        "xz" => Box::new(liblzma::write::XzEncoder::new(&mut packed, 1).auto_finish()),
        _ => {
            use niffler::compression::Format::{Bzip, Gzip, Zstd};
            let known = [("gzip", Gzip), ("bzip2", Bzip), ("zstd", Zstd)];
            let (_, format) = known.into_iter().find(|&(name, _)| name == format).unwrap();
            niffler::get_writer(Box::new(&mut packed), format, niffler::Level::One).unwrap()
        }
    };
    writer.write_all(bytes).unwrap();
    drop(writer);
    packed
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = try_play(bytes, Span::default()).err().unwrap();
    assert!(message.starts_with("t: ") && message.contains(cause), "{message}");
}

/// A load, a store, and a call of a function that returns at once.
fn aarch64_loop(cbp: bool) -> Vec<u8> {
    let (flags, [call, ret]) = if cbp { (1, [9, 11]) } else { (0, [4, 5]) };
    let body = [
        cvp(0x1000, 1, &access(0x8000, &[8, 0][..1 + flags]), &[1], &[(0, 7)]),
        cvp(0x1004, 2, &access(0x9000, &[8, 0, 0][..1 + 2 * flags]), &[2, 0], &[]),
        cvp(0x1008, call, TAKEN, &[], &[(30, 0x100c)]),
        cvp(0x2000, ret, TAKEN, &[30], &[]),
        cvp(0x100c, 3, TAKEN, &[0], &[]),
    ];
    body.concat().repeat(100)
}

#[test]
fn each_format_is_told_from_its_content_and_counted() {
    let x86 = "400 instructions at 4 addresses: 100 loads, 100 stores\n100 branches, 100 taken: \
               100 conditional, 0 direct jumps, 0 indirect jumps, 0 direct calls, 0 indirect calls, 0 returns";
    let arm = "500 instructions at 5 addresses: 100 loads, 100 stores\n300 branches, 300 taken: \
               100 conditional, 0 direct jumps, 0 indirect jumps, 100 direct calls, 0 indirect calls, 100 returns";
    let traces = [
        ("ChampSim (plain), from Pin on x86", champsim(&x86_loop(100)), x86),
        ("ChampSim cloudsuite (plain), from Pin on x86", champsim_with(4, &x86_loop(100)), x86),
        ("CVP-1 (plain)", aarch64_loop(false), arm),
        ("CBP2025 (plain)", aarch64_loop(true), arm),
    ];
    let played = traces.map(|(format, bytes, counts)| {
        let played = play(&bytes);
        let expected = format!("format: {format}\n{counts}, 0 other\n0 exceptions");
        assert_eq!((played.contents.to_string(), played.contents.caveats().count()), (expected, 0));
        played.lifetimes
    });
    assert!(played[0] == played[1] && played[2] == played[3]);
}

#[test]
fn each_compression_gives_the_same_run_also_of_several_streams() {
    let bytes = champsim(&x86_loop(100));
    let (first, second) = bytes.split_at(1000);
    for format in ["xz", "gzip", "bzip2", "zstd"] {
        let played = play(&[packed(format, first), packed(format, second)].concat());
        assert!(played.lifetimes == play(&bytes).lifetimes, "{format}");
        assert!(played.contents.to_string().contains(&format!("({format})")));
    }
}

#[test]
fn a_pipe_keeps_what_was_looked_at() {
    let bytes = champsim(&x86_loop(10_000));
    let mut input = Input::pipe(std::io::Cursor::new(packed("gzip", &bytes)));
    assert!(input.peek().unwrap() == bytes[..1 << 20]);
    let (mut text, mut read) = (input.text().unwrap(), Vec::<u8>::new());
    while !text.head().is_empty() {
        read.extend(text.head());
        text.consume(text.head().len());
        text.fill().unwrap();
    }
    assert!(read == bytes);
}

#[test]
fn a_trace_that_is_cut_short_has_a_caveat_if_the_run_comes_to_the_cut() {
    let (bytes, cbp) = (champsim(&x86_loop(100)), aarch64_loop(true));
    let xz = packed("xz", &bytes);
    let cuts = [(&bytes[..6410], 100), (&xz[..xz.len() - 4], 400), (&cbp[..cbp.len() - 1], 499)];
    for (cut, instructions) in cuts {
        let Played { summary, contents, .. } = play(cut);
        assert_eq!(summary.instructions, instructions);
        assert_eq!(Vec::from_iter(contents.caveats()), [Caveat::Truncated]);
        let start = try_play(cut, Span::new(0, None, Some(50))).unwrap();
        assert_eq!(start.contents.caveats().count(), 0);
    }
}

#[test]
fn a_span_counts_instructions_and_must_hold_some() {
    let bytes = aarch64_loop(true);
    for warmup in [None, Some(5)] {
        let played = try_play(&bytes, Span::new(11, warmup, Some(7))).unwrap();
        assert_eq!([played.summary.instructions, played.contents.instructions], [7; 2]);
        assert_eq!(played.lifetimes[0].pc.0, 0x1004);
    }
    let message = try_play(&bytes, Span::new(500, None, None)).err().unwrap();
    assert!(message.contains("ends after 500 instructions"), "{message}");
}

#[test]
fn a_reader_on_its_own_thread_gives_the_same_run_and_stops_with_it() {
    let bytes = champsim(&x86_loop(40_000));
    for span in [Span::default(), Span::new(9000, None, Some(100))] {
        let mut threaded = simulation(&bytes, span).with_threads(2.try_into().unwrap());
        let lifetimes = Execution::record(&mut threaded).unwrap().lifetimes;
        let alone = try_play(&bytes, span).unwrap();
        assert!(lifetimes == alone.lifetimes);
        assert_eq!(threaded.contents().unwrap().to_string(), alone.contents.to_string());
    }
}

#[test]
fn a_wider_record_is_refused_with_its_size() {
    for size in [72, 96, 128, 152, 232] {
        let widen = |record: &[u8]| [record, &vec![0; size - 64]].concat();
        let wide: Vec<u8> = champsim(&x86_loop(100)).chunks(64).flat_map(widen).collect();
        assert_refused(&wide, &format!("its records have {size} bytes"));
    }
}

#[test]
fn a_file_that_loses_step_is_refused_at_that_record() {
    let mut bytes = champsim(&x86_loop(30_000));
    bytes.splice(64 * 100_000..64 * 100_000, [0; 8]);
    assert_refused(&bytes, "record 100001: ");
    assert!(try_play(&bytes, Span::new(0, None, Some(100_000))).is_ok());
    assert_refused(
        &[aarch64_loop(true), cvp(0x1000, 8, &[], &[], &[])].concat(),
        "record 501: its class",
    );
}

#[test]
fn what_is_no_trace_is_refused_as_what_it_is() {
    let bytes = champsim(&x86_loop(100));
    assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
    assert_refused(&[b"CBPNGAmp", &aarch64_loop(true)[..]].concat(), "only the branches are real");
    assert_refused(&packed("xz", &[]), "empty");
    assert_refused(&packed("gzip", &packed("gzip", &bytes)), "compressed twice");
    assert_refused(&[&[0; 257][..], b"ustar", &[0; 250], &bytes].concat(), "tar archive");
    assert_refused(&[b"Pin starts\n", &bytes[..]].concat(), "11 bytes of text come before");
    assert_refused(&[0xab; 4096], "nor a ChampSim, CVP-1 or CBP2025 one");
}

#[test]
fn damaged_traces_are_refused_or_run_well_formed() {
    use rand::{Rng, SeedableRng};
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let x86 = x86_loop(40);
    let whole = [champsim(&x86), champsim_with(4, &x86), aarch64_loop(false), aarch64_loop(true)];
    let mut ran = 0;
    for mut bytes in whole.iter().cycle().take(400).cloned() {
        for _ in 0..random.random_range(1..12) {
            let at = random.random_range(0..bytes.len());
            bytes[at] = [0, 1, SP, IP, 255, random.random()][random.random_range(0..6)];
        }
        ran += usize::from(try_play(&bytes, Span::default()).is_ok());
    }
    assert!((100..400).contains(&ran), "{ran}");
}
