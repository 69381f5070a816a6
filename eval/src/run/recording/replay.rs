//! Reads the signals of a recording, whole or in parts that run side by side.
//!
//! A part begins and ends a little way into a chunk. The cycles before its beginning fill the
//! always-on registers, and those after its end let its captures finish. No trigger fires in either.
//! After the end of the region comes its first chunk again, for the captures that go round.

use std::ops::Range;

use cyclestack_policies::{Chunk, Decoder, Stretches};
use cyclestack_spec::Cycle;

use super::frames::damaged;
use super::signals::{RecordedRegion, RecordedSignals};
use crate::error::Result;

/// The slices of a chunk that come before a part's beginning or end.
const LEAD: usize = 16;

/// Consecutive chunks of one region.
#[derive(Clone)]
pub(crate) struct Part {
    pub region: usize,
    pub chunks: Range<usize>,
}

/// What is given the signals of a part.
pub(crate) trait Listener {
    fn accept(&mut self, stretches: &Stretches) -> Result<()>;

    /// The part begins or ends here. Where a region does, that is not told.
    fn boundary(&mut self, _begins: bool) {}

    /// The region has ended, and what comes next is its start.
    fn go_round(&mut self) {}

    /// Whether it needs cycles after the part's end.
    fn is_waiting(&self) -> bool {
        false
    }
}

impl RecordedSignals {
    /// Each region in up to so many parts.
    pub fn parts(&self, each: usize) -> Vec<Part> {
        let parts = self.regions.iter().enumerate().flat_map(|(region, recorded)| {
            let (chunks, parts) = (recorded.chunks.len(), each.min(recorded.chunks.len()));
            let start = move |part: usize| (chunks * part + parts / 2) / parts;
            (0..parts).map(move |part| Part { region, chunks: start(part)..start(part + 1) })
        });
        parts.collect()
    }

    /// Plays a part to the listener that `build` makes, which is told the part's first cycle.
    pub fn replay<L: Listener>(
        &self,
        Part { region, chunks: part }: &Part,
        build: impl FnOnce(Cycle) -> L,
        mut passed_chunk: impl FnMut(),
    ) -> Result<L> {
        let RecordedRegion { chunks, times, .. } = &self.regions[*region];
        let cycles = times.map(|(_, cycles)| cycles);
        let mut chunk: Chunk = self.frames.get(chunks[part.start])?;
        let mut lead = Decoder::new(&chunk, &self.machine, cycles).map_err(damaged)?;
        for _ in 0..if part.start == 0 { 0 } else { LEAD } {
            lead.next(false).map_err(damaged)?;
        }
        let mut listener = build(lead.now().cycle);
        let mut index = part.start;
        let end = loop {
            let mut decoder = Decoder::new(&chunk, &self.machine, cycles).map_err(damaged)?;
            let timed = index == 0 || part.start < index && index <= part.end;
            for _ in 0..LEAD {
                decoder.next(timed).map_err(damaged)?.map_or(Ok(()), |it| listener.accept(&it))?;
            }
            if index > 0 && (index == part.start || index == part.end) {
                listener.boundary(index == part.start);
            }
            while let Some(stretches) = decoder.next(index < part.end).map_err(damaged)? {
                if index >= part.end && !listener.is_waiting() {
                    return Ok(listener);
                }
                listener.accept(&stretches)?;
            }
            passed_chunk();
            index += 1;
            let (Some(&next), end) = (chunks.get(index), decoder.now()) else {
                break decoder.now();
            };
            chunk = self.frames.get(next)?;
            if chunk.start() != end {
                return Err(damaged("a chunk does not start where the one before it ends"));
            }
        };
        listener.go_round();
        if listener.is_waiting() {
            let first = self.frames.get::<Chunk>(chunks[0])?.after(end);
            let mut decoder = Decoder::new(&first, &self.machine, cycles).map_err(damaged)?;
            while let Some(stretches) = decoder.next(false).map_err(damaged)?
                && listener.is_waiting()
            {
                listener.accept(&stretches)?;
            }
        }
        Ok(listener)
    }
}
