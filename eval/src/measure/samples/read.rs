//! Reads a CSV file of samples, as scripts write it and spreadsheets save it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use csv::StringRecord;
use cyclestack_spec::{Cause, Causes, Pc, Stage, State};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Address, Key, Samples, Sum};
use crate::error::{Error, Result};
use crate::run::names;

/// The header must lie within so many lines of the start.
const MAX_TITLE_LINES: u64 = 50;
const MAX_LINE_BYTES: usize = 1 << 20;
/// No sum of weights up to this can overflow.
const MAX_WEIGHT: f64 = 1e200;

/// The columns that are known to hold something other than a weight.
const NO_WEIGHTS: &str = "pc stage state causes policy id slot cpu core hart thread tid pid line \
                          file function object disassembly caveats coverage_pct";
/// These hold no weight if they are whole numbers that never fall, as a row's time or number is.
const COUNTERS: [&str; 7] = ["", "cycle", "time", "timestamp", "tick", "index", "seq"];

/// The names that the papers of DIP and TEA give to the states, where ours differ.
const STATES: [(&str, State); 6] = [
    ("FrontEnd", State::Starved),
    ("Misspeculation", State::Flush),
    ("Computing", State::Base),
    ("Stalled", State::Stall),
    ("Flushed", State::Flush),
    ("Drained", State::Starved),
];
/// The events of a performance signature vector, from bit 0.
const SIGNATURE: [Cause; 9] = {
    use Cause::*;
    [IcacheMiss, ItlbMiss, StoreQueue, Mispredict, Exception, Replay, DcacheMiss, DtlbMiss, LlcMiss]
};

/// A file from XiangShan's gem5, with the column that says whether a row has found its instruction.
#[derive(Clone, Copy)]
enum XiangShan {
    /// Its mask of causes is not read: some of the bits stand for several of ours.
    Dip {
        resolution: usize,
    },
    Tea {
        signature: usize,
    },
}

/// Where each column is.
struct Columns {
    delimiter: u8,
    count: usize,
    pc: usize,
    /// Where there is no `weight`: those that could be one.
    unknown: Vec<(usize, String)>,
    weight: Option<usize>,
    stage: Option<usize>,
    state: Option<usize>,
    causes: Option<usize>,
    /// Where all rows must agree, and what they would otherwise be of.
    origin: (Option<usize>, &'static str),
    xiangshan: Option<XiangShan>,
}

impl Samples {
    pub fn read(path: &Path) -> Result<Samples> {
        let at =
            |line: u64, cause: String| Error::new(format!("{}:{line}: {cause}", path.display()));
        let failed =
            |error: &dyn std::fmt::Display| Error::new(format!("{}: {error}", path.display()));
        let file = File::open(path).map_err(|error| failed(&error))?;
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        let mut text = BufReader::new(Lines { text: decoded, length: 0, after_return: false });

        let mut header_line = 0;
        let columns = loop {
            let mut line = Vec::new();
            header_line += 1;
            if text.read_until(b'\n', &mut line).map_err(|error| failed(&error))? == 0
                || header_line > MAX_TITLE_LINES
            {
                return Err(failed(&format!(
                    "no header row has a `pc` column within the first {MAX_TITLE_LINES} lines; start the file with one, such as `pc,weight`"
                )));
            }
            if let Some(columns) = Columns::of(&line).map_err(|cause| at(header_line, cause))? {
                break columns;
            }
        };

        let (mut sums, mut marks) = (BTreeMap::<_, Sum>::new(), Marks::default());
        let (mut origin, mut has_states, mut lost) = (None, columns.state.is_some(), 0.0);
        let mut counted = vec![0.0; columns.unknown.len()];
        let mut records = reader(columns.delimiter, text.chain(&b"\n"[..])).into_byte_records();
        while let Some(record) = records.next() {
            let record = record.map_err(|error| failed(&error))?;
            // A record's own position is that of the blank lines before it, so count from its end.
            let line = header_line + records.reader().position().line() - 1;
            let record = StringRecord::from_byte_record_lossy(record);
            if record.iter().any(|field| !field.is_empty()) {
                columns.refuse_weights(&record, &mut counted).map_err(|cause| at(line, cause))?;
                let (key, weight) = columns.row(&record).map_err(|cause| at(line, cause))?;
                let typed = columns.weight.and_then(|column| record.get(column));
                marks.add(typed.unwrap_or_default().trim(), line, columns.delimiter);
                let field = |column: Option<usize>| {
                    column.and_then(|column| record.get(column)).unwrap_or_default()
                };
                let this = field(columns.origin.0);
                let first = origin.get_or_insert_with(|| this.to_owned());
                if first != this {
                    let what = columns.origin.1;
                    let cause = format!("the rows are of several {what}, `{first}` and `{this}`");
                    return Err(at(line, cause + "; score each from a file of its own"));
                }
                let Some(key) = key else {
                    lost += weight;
                    continue;
                };
                has_states &= !field(columns.state).is_empty();
                let sum = sums.entry(key).or_default();
                *sum = Sum { weight: sum.weight + weight, rows: sum.rows + 1 };
            }
        }
        if let Some((line, text)) = marks.doubtful() {
            let question = "is that a decimal mark or a thousands separator?";
            return Err(at(
                *line,
                format!("in `{text}`, {question} Write every weight as in 1234.5"),
            ));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let has_causes =
            columns.causes.is_some() || matches!(columns.xiangshan, Some(XiangShan::Tea { .. }));
        Ok(Samples { name, sums, has_states, has_causes, lost })
    }
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text)
}

impl Columns {
    /// The columns, if this line is the header.
    fn of(line: &[u8]) -> Result<Option<Columns>, String> {
        for delimiter in [b',', b';', b'\t'] {
            let Some(Ok(record)) = reader(delimiter, line).into_byte_records().next() else {
                continue;
            };
            let record = StringRecord::from_byte_record_lossy(record);
            let find = |names: &[&str]| {
                let named = |field: &str| names.iter().any(|name| field.eq_ignore_ascii_case(name));
                let mut found = record.iter().map(str::trim).enumerate().filter(|it| named(it.1));
                match (found.next(), found.next()) {
                    (Some((_, first)), Some((_, second))) => {
                        Err(format!("the columns `{first}` and `{second}` mean the same; keep one"))
                    }
                    (found, _) => Ok(found.map(|(index, _)| index)),
                }
            };
            if let Some(pc) = find(&["pc"])? {
                let weight = find(&["weight", "cycles", "slot_weight", "sample_weight"])?;
                let dip = find(&["resolution"])?.zip(find(&["slot_weight"])?);
                let dip = dip.map(|(resolution, _)| XiangShan::Dip { resolution });
                let xiangshan =
                    dip.or(find(&["psv"])?.map(|signature| XiangShan::Tea { signature }));
                let known =
                    |name: &str| NO_WEIGHTS.split(' ').any(|it| it.eq_ignore_ascii_case(name));
                let others = record.iter().map(str::trim).enumerate();
                let others = others.filter(|&(_, name)| weight.is_none() && !known(name));
                return Ok(Some(Columns {
                    delimiter,
                    count: record.len(),
                    pc,
                    unknown: others.map(|(index, name)| (index, name.into())).collect(),
                    weight,
                    stage: find(&["stage"])?,
                    state: find(&["state"])?,
                    causes: find(&["causes"])?,
                    origin: match xiangshan {
                        Some(_) => (find(&["thread"])?, "threads"),
                        None => (find(&["policy"])?, "policies"),
                    },
                    xiangshan,
                }));
            }
        }
        Ok(None)
    }

    /// Refuses a column that looks like a weight. `counted` has each one's value in the row before.
    fn refuse_weights(&self, record: &StringRecord, counted: &mut [f64]) -> Result<(), String> {
        for ((column, name), before) in self.unknown.iter().zip(counted) {
            let text = record.get(*column).unwrap_or_default().trim_end_matches('%');
            let Ok(value) = text.replace([',', '_', ' '], "").parse::<f64>() else { continue };
            let counts = COUNTERS.iter().any(|counter| counter.eq_ignore_ascii_case(name));
            if !counts || text.contains(['.', ',']) || value < std::mem::replace(before, value) {
                return Err(format!(
                    "is the column `{name}` each row's weight? Call it `weight`, or remove it"
                ));
            }
        }
        Ok(())
    }

    /// What a row charges, if its sample has found an instruction, and its weight.
    fn row(&self, record: &StringRecord) -> Result<(Option<Key>, f64), String> {
        if record.iter().skip(self.count).any(|field| !field.is_empty()) {
            return Err(format!(
                "the row has {} fields and the header {}; write numbers with a decimal point",
                record.len(),
                self.count
            ));
        }
        let field = |column: usize| record.get(column).unwrap_or_default().trim();
        let causes = self.causes.map_or("", field).split('+').map(str::trim);
        let causes = causes.filter(|name| !name.is_empty());
        let causes = causes.map(|name| {
            Cause::named(name)
                .ok_or_else(|| format!("unknown cause `{name}`; choose from {}", Causes::ALL))
        });
        let mut causes = causes.collect::<Result<_, _>>()?;
        let mut stage = self.stage.map(field).map(names::parse).transpose()?;
        let weight = || self.weight.map_or(Ok(1.0), |column| weight(field(column)));
        match self.xiangshan {
            Some(XiangShan::Dip { resolution }) => match field(resolution) {
                "resolved" => stage = Some(Stage::Dispatch),
                "pending" | "unresolved" => return Ok((None, weight()?)),
                other => return Err(format!("`{other}` is not resolved, pending or unresolved")),
            },
            Some(XiangShan::Tea { signature }) => match field(signature).parse::<i16>() {
                Ok(mask @ 0..512) if !field(self.pc).is_empty() => {
                    let events = (0..).zip(SIGNATURE).filter(|(bit, _)| mask >> bit & 1 != 0);
                    (stage, causes) = (Some(Stage::Commit), events.map(|it| it.1).collect());
                }
                Ok(-3..512) => return Ok((None, weight()?)),
                _ => return Err(format!("`{}` is no mask of nine events", field(signature))),
            },
            None => {}
        }
        let pc = address(field(self.pc))?;
        let state = self.state.map(field).filter(|state| !state.is_empty()).map(|name| {
            let known = STATES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
            known.map_or_else(|| names::parse(name), |&(_, state)| Ok(state))
        });
        Ok((Some((stage, pc, state.transpose()?.unwrap_or_default(), causes)), weight()?))
    }
}

fn address(text: &str) -> Result<Address, String> {
    let prefixed = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let digits = prefixed.unwrap_or(text);
    let parse = |radix| {
        u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+')).map(Pc)
    };
    match (parse(16), parse(10).filter(|_| prefixed.is_none())) {
        (None, None) => Err(format!("`{text}` is no address; write it in hex, as in 0x102ba")),
        (hex, decimal) => Ok(Address { hex, decimal }),
    }
}

/// What the weights show of whether a point or a comma in them is a decimal mark.
#[derive(Default)]
struct Marks {
    /// For the point and the comma: the line and text of the first weight that has it.
    first: [Option<(u64, String)>; 2],
    /// Whether some weight has it where no thousands separator can stand.
    decimal: [bool; 2],
}

impl Marks {
    fn add(&mut self, text: &str, line: u64, delimiter: u8) {
        for (index, mark) in ['.', ','].into_iter().enumerate() {
            let Some((whole, rest)) = text.split_once(mark) else { continue };
            let grouped = rest.len() == 3 && matches!(whole.parse(), Ok(1..1000));
            // Where commas part the fields, numbers are not written in the continental way.
            self.decimal[index] |= !grouped || mark == '.' && delimiter == b',';
            self.first[index].get_or_insert_with(|| (line, text.into()));
        }
    }

    /// A weight that can be read in two ways, if there is one.
    fn doubtful(&self) -> Option<&(u64, String)> {
        let unproven = (0..2).find(|&index| self.first[index].is_some() && !self.decimal[index]);
        let mixed = self.first.iter().min().and_then(Option::as_ref).and(self.first.iter().max());
        unproven.map(|index| &self.first[index]).or(mixed)?.as_ref()
    }
}

fn weight(text: &str) -> Result<f64, String> {
    let value =
        text.replace(',', ".").parse().ok().filter(|value| (0.0..=MAX_WEIGHT).contains(value));
    value.ok_or_else(|| {
        format!("`{text}` is no weight; give a number from 0 to the limit of {MAX_WEIGHT:e}, as in 1234.5")
    })
}

/// Ends every line with a newline alone, and refuses one that never ends before it fills memory.
struct Lines<R> {
    text: R,
    /// The bytes since the last line ended.
    length: usize,
    after_return: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (read, mut kept) = (self.text.read(buffer)?, 0);
        for index in 0..read {
            let byte = buffer[index];
            if !(std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n') {
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                self.length = if buffer[kept] == b'\n' { 0 } else { self.length + 1 };
                kept += 1;
            }
            if self.length > MAX_LINE_BYTES {
                return Err(io::Error::other(format!(
                    "a line is longer than the limit of {} MiB; give a CSV file of samples",
                    MAX_LINE_BYTES >> 20
                )));
            }
        }
        if read > 0 && kept == 0 { self.read(buffer) } else { Ok(kept) }
    }
}
