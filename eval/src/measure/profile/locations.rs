//! What is known of an address: its instruction, its function, and its place in the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cyclestack_model::Frame;
use cyclestack_spec::{CodeMap, Kind, Pc};
use rustc_hash::FxHashMap;

use crate::run::{Input, Origin, Run, workloads};

/// The largest source file that is read, in bytes.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// The characters of a source line that are kept.
const MAX_LINE: usize = 200;

/// A static instruction. Any of this may be unknown.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub disassembly: Option<String>,
    /// Where a trace splits it: each micro-op's kind and text, the slowest first.
    pub micro_ops: Vec<(Kind, String)>,
    /// The symbol that holds it.
    pub function: Option<String>,
    /// The executable or library that holds it.
    pub object: Option<String>,
    /// Its place in the source, then the calls that it was inlined through.
    pub frames: Vec<Frame>,
    /// The text of its source line.
    pub source: Option<String>,
}

impl Location {
    pub const UNKNOWN: &Location = &Location {
        disassembly: None,
        micro_ops: Vec::new(),
        function: None,
        object: None,
        frames: Vec::new(),
        source: None,
    };

    /// The path of its source file, and its line there.
    pub fn line(&self) -> Option<(&str, u32)> {
        let frame = self.frames.first()?;
        frame.file.as_deref().zip(frame.line)
    }

    /// As in `fft.c:12`.
    pub fn short_line(&self) -> Option<String> {
        self.line().map(|(path, line)| format!("{}:{line}", file_name(path)))
    }

    /// The functions that it lies in: the symbol, then those inlined into that.
    pub fn callers(&self) -> Vec<&str> {
        let mut names = self.frames.iter().rev().map(|frame| frame.function.as_deref());
        let outermost = names.next().flatten();
        let symbol = self.function.as_deref().map(original_name);
        symbol.or(outermost).into_iter().chain(names.flatten()).collect()
    }

    /// As in `main > butterfly, fft.c:12`.
    pub fn whereabouts(&self) -> String {
        let callers = Some(self.callers().join(" > ")).filter(|names| !names.is_empty());
        callers.into_iter().chain(self.short_line()).collect::<Vec<_>>().join(", ")
    }
}

/// A symbol without the suffix that a compiler gives to its copies and parts of a function.
pub(crate) fn original_name(symbol: &str) -> &str {
    const SUFFIXES: [&str; 7] =
        [" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".cold"];
    &symbol
        [..SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix)).min().unwrap_or(symbol.len())]
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Looks all the addresses up at once.
pub(crate) fn describe(run: &Run, code: &CodeMap, pcs: BTreeSet<Pc>) -> BTreeMap<Pc, Location> {
    let pcs: Vec<Pc> = pcs.into_iter().collect();
    let located = run.symbols().map(|symbols| symbols.locate_all(&pcs));
    let mut located = located.into_iter().flatten();
    let mut files: FxHashMap<String, Vec<String>> = FxHashMap::default();
    let mut location = |pc: Pc| {
        let location = Location {
            disassembly: run.disassembly(pc),
            micro_ops: run.micro_ops(pc),
            function: code.function(pc).map(|function| function.name.clone()),
            object: run.symbols().and_then(|symbols| symbols.object_at(pc)).map(String::from),
            frames: located.next().unwrap_or_default(),
            source: None,
        };
        let source = location.line().and_then(|(path, line)| {
            let lines = files.entry(path.into()).or_insert_with(|| lines_of(run.input, path));
            lines.get((line as usize).checked_sub(1)?).cloned()
        });
        Location { source, ..location }
    };
    pcs.iter().map(|&pc| (pc, location(pc))).collect()
}

fn lines_of(input: &Input, path: &str) -> Vec<String> {
    let text = match input.origin() {
        Origin::Builtin(_) => workloads::source(path).map(str::to_owned),
        _ => read_source(input, path),
    };
    let tidy = |line: &str| line.trim().replace('\t', " ").chars().take(MAX_LINE).collect();
    text.unwrap_or_default().trim_start_matches('\u{feff}').lines().map(tidy).collect()
}

/// A relative path is taken from the executable's folder, or else from the working one.
fn read_source(input: &Input, path: &str) -> Option<String> {
    let elf = input.setup.options.trace.elf.first().map(|file| file.0.as_path());
    let executable = input.program().map_or(elf, |_| input.path());
    let beside = executable.and_then(Path::parent).map(|folder| folder.join(path));
    let found = beside.into_iter().chain([path.into()]).find(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)
    })?;
    Some(String::from_utf8_lossy(&std::fs::read(found).ok()?).into_owned())
}
