//! What is known of an address: its instruction, its function, and its place in the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cyclestack_model::{Frame, original_name};
use cyclestack_spec::{CodeMap, Kind, Pc};
use rustc_hash::FxHashMap;

use super::Profiled;
use crate::run::{Input, Origin, Run, workloads};

/// The largest source file that is read, in bytes.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// The characters of a source line that are kept.
const MAX_LINE: usize = 200;
/// A checkout or a copy writes an executable and its sources in any order, within about this time.
const CHECKOUT: Duration = Duration::from_millis(500);

/// When a source file was last written, against the executable or library that names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SourceAge {
    /// Before it, or there is no such file.
    #[default]
    Older,
    /// Just after it, as by one checkout.
    Alike,
    /// So much later that it may have been edited.
    Newer,
}

/// A static instruction. Any of this may be unknown.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub disassembly: Option<String>,
    /// Where a trace splits it: each micro-op's kind and text, the slowest first.
    pub micro_ops: Vec<(Kind, String)>,
    /// The symbol that holds it.
    pub function: Option<Arc<str>>,
    /// The executable or library that holds it.
    pub object: Option<Arc<str>>,
    /// Its place in the source, then the calls that it was inlined through.
    pub frames: Vec<Frame>,
    /// The text of its source line, as the file is today. Reports use [`Location::source`].
    text: Option<String>,
    pub source_age: SourceAge,
}

impl Location {
    pub const UNKNOWN: &Location = &Location {
        disassembly: None,
        micro_ops: Vec::new(),
        function: None,
        object: None,
        frames: Vec::new(),
        text: None,
        source_age: SourceAge::Older,
    };

    /// The text of its source line, unless that may not be what was compiled.
    pub fn source(&self) -> Option<&str> {
        self.text.as_deref().filter(|_| self.source_age != SourceAge::Newer)
    }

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

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Looks all the addresses up at once.
pub(crate) fn describe(run: &Run, code: &CodeMap, pcs: BTreeSet<Pc>) -> BTreeMap<Pc, Location> {
    let pcs: Vec<Pc> = pcs.into_iter().collect();
    let located = run.symbols().map(|symbols| symbols.locate_all(&pcs));
    let mut located = located.into_iter().flatten();
    let mut files: FxHashMap<(String, Option<&Path>), SourceFile> = FxHashMap::default();
    let mut names = FxHashMap::default();
    let mut shared = |name| Arc::clone(names.entry(name).or_insert_with(|| Arc::<str>::from(name)));
    let mut location = |pc: Pc| {
        let location = Location {
            disassembly: run.disassembly(pc),
            micro_ops: run.micro_ops(pc),
            function: code.function(pc).map(|function| shared(function.name.as_str())),
            object: run.symbols().and_then(|symbols| symbols.object_at(pc)).map(&mut shared),
            frames: located.next().unwrap_or_default(),
            ..Location::UNKNOWN.clone()
        };
        let Some((path, line)) = location.line() else { return location };
        let object = run.symbols().and_then(|symbols| symbols.path_at(pc));
        let file = files.entry((path.into(), object));
        let file = file.or_insert_with(|| SourceFile::read(run.input, path, object));
        let text = (line as usize).checked_sub(1).and_then(|index| file.lines.get(index));
        Location { text: text.cloned(), source_age: file.age, ..location }
    };
    pcs.iter().map(|&pc| (pc, location(pc))).collect()
}

#[derive(Default)]
struct SourceFile {
    lines: Vec<String>,
    age: SourceAge,
}

impl SourceFile {
    /// The file that the executable or library `object` calls `path`; empty if it is not found.
    fn read(input: &Input, path: &str, object: Option<&Path>) -> SourceFile {
        if let Origin::Builtin(_) = input.origin() {
            return SourceFile::new(workloads::source(path).unwrap_or_default(), SourceAge::Older);
        }
        let Some(path) = find_source(input, path) else { return SourceFile::default() };
        let written = |path: &Path| path.metadata().ok()?.modified().ok();
        let lag = || written(&path)?.duration_since(written(object?)?).ok();
        let age = match lag() {
            None | Some(Duration::ZERO) => SourceAge::Older,
            Some(lag) if lag <= CHECKOUT => SourceAge::Alike,
            Some(_) => SourceAge::Newer,
        };
        SourceFile::new(&String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()), age)
    }

    fn new(text: &str, age: SourceAge) -> SourceFile {
        let tidy = |line: &str| line.trim().replace('\t', " ").chars().take(MAX_LINE).collect();
        SourceFile { lines: text.trim_start_matches('\u{feff}').lines().map(tidy).collect(), age }
    }
}

/// A relative path is taken from the executable's folder, or else from the working one.
fn find_source(input: &Input, path: &str) -> Option<PathBuf> {
    let elf = input.setup.options.trace.elf.first().map(|file| file.0.as_path());
    let executable = input.program().map_or(elf, |_| input.path());
    let beside = executable.and_then(Path::parent).map(|folder| folder.join(path));
    beside.into_iter().chain([path.into()]).find(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)
    })
}

impl Profiled {
    /// The paths of the source files of this age.
    pub(crate) fn sources(&self, age: SourceAge) -> BTreeSet<&str> {
        let aged = self.locations.values().filter(|location| location.source_age == age);
        aged.filter_map(|location| Some(location.line()?.0)).collect()
    }
}
