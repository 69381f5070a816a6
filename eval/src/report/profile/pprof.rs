//! pprof's `profile.proto`, gzipped: one sample type for each column, and one sample for each
//! instruction, state and causes. The messages hold only the fields that are written.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::io::{self, Write};

use flate2::{Compression, write::GzEncoder};
use prost::Message;

use super::Rounder;
use crate::measure::profile::locations;
use crate::measure::profile::stack::Part;
use crate::measure::profile::{By, Profiled};
use crate::report::printable;

/// The id of the one mapping, which holds every address.
const MAPPING: u64 = 1;

pub(super) fn write(profiled: &Profiled, out: &mut dyn Write) -> io::Result<()> {
    let mut gzip = GzEncoder::new(out, Compression::fast());
    gzip.write_all(&message(profiled).encode_to_vec())?;
    gzip.try_finish()
}

fn message(profiled: &Profiled) -> Profile {
    let mut names = Names::default();
    names.string("");
    let mut profile = Profile::default();
    let columns: Vec<_> = profiled.shown().collect();
    for column in &columns {
        let kind = names.string(&column.name().replace(' ', "_"));
        profile.sample_type.push(ValueType { kind, unit: names.string("cycles") });
    }
    let mut rounders: Vec<_> = columns.iter().map(|_| Rounder::default()).collect();
    for (place, id) in profiled.places(By::Instruction).iter().zip(1..) {
        let line = names.lines(profiled.location(place.pc), &profiled.label(place));
        profile.location.push(Location { id, mapping_id: MAPPING, address: place.pc.0, line });
        let mut values: BTreeMap<Part, Vec<u64>> = BTreeMap::new();
        for (index, (column, rounder)) in columns.iter().zip(&mut rounders).enumerate() {
            for (part, cycles) in place.stack(column).parts() {
                let values = values.entry(part).or_insert_with(|| vec![0; columns.len()]);
                values[index] = rounder.whole(cycles);
            }
        }
        for (part, value) in values {
            let labels =
                [("state", part.state_name().to_owned()), ("causes", part.causes.to_string())];
            let label = (labels.iter().filter(|(_, text)| !text.is_empty()))
                .map(|(key, text)| Label { key: names.string(key), text: names.string(text) })
                .collect();
            profile.sample.push(Sample { location_id: vec![id], value, label });
        }
    }
    profile.mapping.push(Mapping {
        id: MAPPING,
        memory_limit: u64::MAX,
        filename: names.string(&profiled.name),
        has_functions: true,
    });
    profile.comment.push(names.string(&format!("{}: {}", profiled.title(), profiled.totals())));
    profile.comment.extend(profiled.summary().iter().map(|line| names.string(line)));
    let functions = names.functions.in_order.into_iter().zip(1..);
    profile.function =
        functions.map(|((name, filename), id)| Function { id, name, filename }).collect();
    Profile { string_table: names.strings.in_order, ..profile }
}

/// Values numbered from 0, each once.
#[derive(Default)]
struct Numbering<T> {
    in_order: Vec<T>,
    numbers: HashMap<T, u64>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn number(&mut self, value: T) -> u64 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.in_order.push(value.clone());
            self.in_order.len() as u64 - 1
        })
    }
}

#[derive(Default)]
struct Names {
    strings: Numbering<String>,
    /// By the strings of name and file.
    functions: Numbering<(u64, u64)>,
}

impl Names {
    fn string(&mut self, text: &str) -> u64 {
        self.strings.number(printable(text))
    }

    /// An instruction's frames, innermost first. With no function it goes by its own name.
    fn lines(&mut self, location: &locations::Location, own_name: &str) -> Vec<Line> {
        let depth = location.frames.len().max(1);
        let line = |index: usize| {
            let frame = location.frames.get(index);
            let symbol = location.function.as_deref().filter(|_| index + 1 == depth);
            let name = symbol.or(frame.and_then(|frame| frame.function.as_deref()));
            let file = frame.and_then(|frame| frame.file.as_deref());
            let key = (self.string(name.unwrap_or(own_name)), self.string(file.unwrap_or("")));
            let line = frame.and_then(|frame| frame.line).map_or(0, u64::from);
            Line { function_id: self.functions.number(key) + 1, line }
        };
        (0..depth).map(line).collect()
    }
}

// Where the schema has `int64`, no value here is negative, and `uint64` encodes those alike.

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    location: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    function: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    string_table: Vec<String>,
    #[prost(uint64, repeated, tag = 13)]
    comment: Vec<u64>,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = 1)]
    kind: u64,
    #[prost(uint64, tag = 2)]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    location_id: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    value: Vec<u64>,
    #[prost(message, repeated, tag = 3)]
    label: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = 1)]
    key: u64,
    #[prost(uint64, tag = 2)]
    text: u64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 3)]
    memory_limit: u64,
    #[prost(uint64, tag = 5)]
    filename: u64,
    /// Keeps pprof from looking for the executable.
    #[prost(bool, tag = 7)]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping_id: u64,
    #[prost(uint64, tag = 3)]
    address: u64,
    #[prost(message, repeated, tag = 4)]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function_id: u64,
    #[prost(uint64, tag = 2)]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    name: u64,
    #[prost(uint64, tag = 4)]
    filename: u64,
}
