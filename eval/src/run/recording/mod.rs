//! A recording: what policies see of an execution, with its exact stacks, code and symbols.
//! `docs/recordings.md` describes the file.

mod frames;
mod replay;
mod signals;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use cyclestack_model::{Digest, Summary};
use cyclestack_spec::{
    Caveat, Checker, Function, Machine, Pc, Stacks, StaticCode, StaticInstruction, WeightedStacks,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use frames::{Effort, Frames};
use frames::{Frame, damaged};
pub(crate) use replay::{Listener, Part};
use signals::RecordedRegion;
pub(crate) use signals::{RecordedSignals, Spool};

use super::digests::Digests;
use super::stored;
use crate::error::{Error, Result};

pub(crate) const EXTENSION: &str = "rec";
/// A recording starts with this and its version, in four bytes. It ends with the place of its
/// [`Contents`], in three numbers of eight bytes, and this again.
pub(crate) const MAGIC: &[u8] = b"cyclestack recording\n";
const VERSION: u32 = 1;
const TRAILER: u64 = 24 + MAGIC.len() as u64;

/// What was recorded, and how its run went.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recorded {
    pub name: String,
    /// The core's name and its counters; none for a trace of a pipeline.
    pub core: Option<(String, Summary)>,
    /// Whether it was a program.
    pub program: bool,
    /// Its options, as stored results give them.
    pub scope: Value,
    pub digests: Option<Digests>,
    /// The digest of all that it was made from; none if it came through a pipe.
    pub recipe: Option<Digest>,
    #[serde(with = "super::names::list")]
    pub caveats: Vec<Caveat>,
    pub coverage_pct: Option<f64>,
    pub flushes_inferred: bool,
    pub remarks: Vec<String>,
}

/// What a recording holds besides signals.
pub(crate) struct Attachments {
    pub stacks: WeightedStacks,
    pub functions: Vec<Function>,
    /// Of each committed instruction.
    pub disassembly: BTreeMap<Pc, String>,
    pub code: Option<StaticCode>,
    /// Whether that is what a trace showed, for lack of an executable.
    pub code_is_shown: bool,
}

/// It is JSON. The frames that it names are in the format of the `postcard` library.
#[derive(Serialize, Deserialize)]
struct Contents {
    recorded: Recorded,
    machine: Machine,
    regions: Vec<RecordedRegion>,
    places: Places,
}

#[derive(Serialize, Deserialize)]
struct Places {
    stacks: Frame,
    functions: Frame,
    disassembly: Frame,
    code: Option<Frame>,
    /// For code that a trace showed: each instruction's later micro-ops.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    micro_ops: Option<Frame>,
}

pub(crate) struct Recording {
    pub recorded: Recorded,
    pub signals: RecordedSignals,
    places: Places,
    disassembly: OnceLock<Result<BTreeMap<Pc, String>>>,
}

impl Spool {
    /// A recording with no signals yet.
    pub fn begin(&self) -> io::Result<RecordedSignals> {
        let mut frames = self.file()?;
        frames.write(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
        Ok(RecordedSignals { frames, machine: Machine::of_width(1), regions: Vec::new() })
    }
}

impl RecordedSignals {
    /// Makes a whole recording of them.
    pub fn finish(self, recorded: Recorded, more: Attachments) -> io::Result<Frames> {
        let (RecordedSignals { mut frames, machine, regions }, effort) = (self, Effort::Stored);
        let shown = more.code.as_ref().filter(|_| more.code_is_shown).map(StaticCode::instructions);
        let micro_ops = shown.map(|all| Vec::from_iter(all.iter().map(|it| it.later_micro_ops)));
        let places = Places {
            stacks: frames.put(&more.stacks, effort)?,
            functions: frames.put(&more.functions, effort)?,
            disassembly: frames.put(&more.disassembly, effort)?,
            code: more.code.map(|it| frames.put(&it.into_steps(), Effort::Quick)).transpose()?,
            micro_ops: micro_ops.map(|it| frames.put(&it, effort)).transpose()?,
        };
        let contents = serde_json::to_vec(&Contents { recorded, machine, regions, places })?;
        let Frame { start, length, holds } = frames.compress(&contents, effort)?;
        let place = [start, length, holds].map(u64::to_le_bytes);
        frames.write(&[place.as_flattened(), MAGIC].concat()).map(|()| frames)
    }
}

impl Recording {
    /// Reads its contents. Every other part is checked when it is read.
    pub fn open(path: &Path) -> Result<Recording> {
        let frames = File::open(path).and_then(Frames::of).map_err(Error::new)?;
        let cut_short = || Error::new("the recording is cut short; copy it or record it again");
        let start = frames.read(0, MAGIC.len() as u64 + 4)?;
        if !start.iter().zip(MAGIC).all(|(found, expected)| found == expected) {
            return Err(Error::new("it is no recording; `cyclestack record` makes one"));
        }
        let version = start.get(MAGIC.len()..).and_then(|rest| rest.try_into().ok());
        match u32::from_le_bytes(version.ok_or_else(cut_short)?) {
            0 => return Err(damaged("it has version 0")),
            version => stored::refuse_later(Some(version.into()), VERSION)?,
        }
        let trailer = frames.read(frames.length().saturating_sub(TRAILER), TRAILER)?;
        let Some(&[start, length, holds]) = trailer.strip_suffix(MAGIC).map(|it| it.as_chunks().0)
        else {
            return Err(cut_short());
        };
        let [start, length, holds] = [start, length, holds].map(u64::from_le_bytes);
        let contents = frames.decompress(Frame { start, length, holds })?;
        let Contents { recorded, machine, regions, places } =
            serde_json::from_slice(&contents).map_err(damaged)?;
        Checker::new(&machine).map_err(damaged)?;
        let signals = RecordedSignals { frames, machine, regions };
        Ok(Recording { recorded, signals, places, disassembly: OnceLock::new() })
    }

    pub fn stacks(&self) -> Result<Stacks> {
        let stacks = self.signals.frames.get::<WeightedStacks>(self.places.stacks)?;
        let ours = stacks.machine() == Some(&self.signals.machine);
        ours.then(|| stacks.finish()).flatten().ok_or(damaged("its stacks are of another machine"))
    }

    pub fn functions(&self) -> Result<Vec<Function>> {
        self.signals.frames.get(self.places.functions)
    }

    pub fn disassembly(&self) -> Result<&BTreeMap<Pc, String>> {
        let read = || self.signals.frames.get(self.places.disassembly);
        self.disassembly.get_or_init(read).as_ref().map_err(Error::clone)
    }

    pub fn static_code(&self) -> Result<Option<StaticCode>> {
        let (frames, Some(code)) = (&self.signals.frames, self.places.code) else {
            return Ok(None);
        };
        let mut steps: Vec<StaticInstruction> = frames.get(code)?;
        let micro_ops: Vec<u8> =
            self.places.micro_ops.map_or(Ok(Vec::new()), |it| frames.get(it))?;
        steps.iter_mut().zip(micro_ops).for_each(|(step, later)| step.later_micro_ops = later);
        Ok(Some(StaticCode::from_steps(steps)))
    }

    pub fn code_is_shown(&self) -> bool {
        self.places.micro_ops.is_some()
    }
}
