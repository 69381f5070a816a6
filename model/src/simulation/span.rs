//! Which instructions of a run are measured, and how the core is warmed for them.

use std::ops::Range;

use cyclestack_spec::SourceError;

use crate::emulator::{Environment, marked_instructions};
use crate::program::Program;

/// The part of a program that is measured, in instructions. The default is all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// How many are passed over at the start. They warm the core, unless `warmup` is given.
    pub skip: u64,
    /// If given, the core starts cold after `skip`, and runs so many unrecorded.
    pub warmup: Option<u64>,
    /// The most that are then recorded.
    pub instructions: Option<u64>,
}

/// A [`Span`] in one run, counted from the program's first instruction.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    /// The core learns nothing from the instructions before this one.
    pub cold_at: u64,
    /// How many run on the whole core just before each stretch.
    pub warmup: u64,
    /// What is measured, in order. The program may exit before the last one's end.
    pub stretches: Vec<Range<u64>>,
}

#[derive(Debug, thiserror::Error)]
enum Unmeasurable {
    #[error(
        "{marked} instructions lie between the markers, so none is left to measure after --skip {skip}"
    )]
    PastTheMarker { marked: u64, skip: u64 },
    #[error("--instructions 0 leaves nothing to measure; give 1 or more")]
    Empty,
}

impl Span {
    /// The instructions that run on the whole core before a measured one, unless `warmup` says. They
    /// teach it what functional warming cannot: wrong paths, and the order of loads and stores.
    pub const WARMUP: u64 = 100_000;

    /// The span with these fields.
    pub fn new(skip: u64, warmup: impl Into<Option<u64>>, instructions: Option<u64>) -> Span {
        Span { skip, warmup: warmup.into(), instructions }
    }

    /// The instructions that it measures, where there are no markers.
    pub fn range(self) -> Range<u64> {
        let start = self.skip.saturating_add(self.warmup.unwrap_or(0));
        start..start.saturating_add(self.instructions.unwrap_or(u64::MAX))
    }

    /// Whether it leaves nothing out.
    pub fn is_whole(self) -> bool {
        self.range() == (0..u64::MAX)
    }

    /// Between markers, `skip` and `instructions` count marked instructions alone, and the warm-up
    /// comes before the first that is measured.
    pub(crate) fn locate(
        self,
        program: Option<(&Program, &Environment)>,
    ) -> Result<Located, SourceError> {
        if self.instructions == Some(0) {
            return Err(Unmeasurable::Empty.into());
        }
        let mut stretches = vec![self.range()];
        if let Some((program, environment)) = program.filter(|(_, it)| it.between_markers) {
            let wanted = Span { warmup: None, ..self }.range();
            let mut marked = 0;
            let clip = |stretch: Range<u64>| {
                let (before, length) = (marked, stretch.end - stretch.start);
                marked += length;
                let at = |count: u64| stretch.start + count.saturating_sub(before).min(length);
                Some(at(wanted.start)..at(wanted.end)).filter(|clipped| !clipped.is_empty())
            };
            let all = marked_instructions(program, environment, wanted.end)?;
            stretches = all.into_iter().filter_map(clip).collect();
            if stretches.is_empty() {
                return Err(Unmeasurable::PastTheMarker { marked, skip: self.skip }.into());
            }
        }
        let cold_at = self.warmup.map_or(0, |warmup| stretches[0].start.saturating_sub(warmup));
        Ok(Located { cold_at, warmup: self.warmup.unwrap_or(Span::WARMUP), stretches })
    }
}
