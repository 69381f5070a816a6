//! The signals of a run, in a file of chunks.

use std::io;
use std::path::PathBuf;

use cyclestack_policies::{Chunk, Chunks};
use cyclestack_spec::{Cycle, Machine, Stacks, Stage, Weight};
use serde::{Deserialize, Serialize};

use super::frames::{Effort, Frame, Frames};
use crate::error::Error;

pub(crate) struct RecordedSignals {
    pub frames: Frames,
    pub machine: Machine,
    pub regions: Vec<RecordedRegion>,
}

/// An unbroken execution: one region of a run, or all of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedRegion {
    /// None for a whole run.
    pub weight: Option<Weight>,
    /// For each stage: the first cycle of its time, and the number of cycles.
    pub times: [(Cycle, u64); 2],
    pub chunks: Vec<Frame>,
}

/// Where signals are written to. The files have no names, so nothing is left of one that is not kept.
#[derive(Clone)]
pub(crate) struct Spool {
    pub folder: PathBuf,
    pub effort: Effort,
}

impl Spool {
    pub fn temporary() -> Spool {
        Spool { folder: std::env::temp_dir(), effort: Effort::Quick }
    }

    pub fn file(&self) -> io::Result<Frames> {
        Frames::of(tempfile::tempfile_in(&self.folder)?)
    }

    pub fn unwritable(&self, error: io::Error) -> Error {
        Error::new(format!("cannot write the signals in {}: {error}", self.folder.display()))
    }

    pub fn chunk_file(&self) -> ChunkFile {
        ChunkFile { spool: self.clone(), frames: None, chunks: Vec::new() }
    }
}

/// The chunks of one region. Each has its own file, since regions run side by side.
pub(crate) struct ChunkFile {
    spool: Spool,
    frames: Option<Frames>,
    chunks: Vec<Frame>,
}

impl Chunks for ChunkFile {
    const SIZE: u64 = if cfg!(test) { 1 << 16 } else { 1 << 23 };

    fn take(&mut self, chunk: &Chunk) -> io::Result<()> {
        let frames = self.frames.take().map_or_else(|| self.spool.file(), Ok)?;
        self.chunks.push(self.frames.insert(frames).put(chunk, self.spool.effort)?);
        Ok(())
    }
}

impl RecordedSignals {
    pub fn has_regions(&self) -> bool {
        self.regions.iter().any(|region| region.weight.is_some())
    }

    /// Appends the region that has these stacks.
    pub fn add(
        &mut self,
        file: ChunkFile,
        stacks: &Stacks,
        weight: Option<Weight>,
    ) -> io::Result<()> {
        let start = file.frames.map_or(Ok(0), |frames| self.frames.append(&frames))?;
        let chunks = file.chunks.into_iter().map(|it| Frame { start: it.start + start, ..it });
        let times = Stage::BOTH.map(|stage| stacks.time(stage).into_inner());
        let times = times.map(|(first, last)| (first, last - first + 1));
        self.machine = *stacks.machine();
        self.regions.push(RecordedRegion { weight, times, chunks: chunks.collect() });
        Ok(())
    }
}
