//! Passes over instructions quickly, and leaves the core as warm as if it had run them.

use std::{ops::Range, sync::Arc};

use cyclestack_spec::SourceError;

use super::feed::{ProgramFeed, Seek};
use super::span::{Located, Span};
use super::{Simulation, Start};
use crate::core::{Core, CoreConfig, Planner};
use crate::emulator::{Emulator, Environment};
use crate::program::Program;

/// Of the instructions that are passed over, the core learns from so many at the end.
const WINDOW: u64 = 16_000_000;

/// Goes on to instruction `end` of the program. The core learns from none before `cold_at`.
pub(super) fn pass<S>(
    feed: &mut impl Seek,
    core: &mut Core<S>,
    Range { start: cold_at, end }: Range<u64>,
) -> Result<(), SourceError> {
    feed.run_to(cold_at.max(end.saturating_sub(WINDOW)))?;
    feed.allow_up_to(end.max(cold_at));
    if feed.has_ended() { Ok(()) } else { core.warm(feed) }
}

/// One run that is not measured, from which regions branch off. It prints nothing and writes nothing.
pub struct FastForward {
    config: CoreConfig,
    cold_at: u64,
    warmup: u64,
    feed: ProgramFeed,
    core: Core<Planner>,
}

impl FastForward {
    /// For the regions of `span`, each of which first runs `warmup` instructions on the whole core.
    pub fn new(
        (program, environment): (&Program, &Environment),
        core: &CoreConfig,
        span: Span,
        warmup: u64,
    ) -> Result<Self, SourceError> {
        Ok(FastForward {
            config: core.clone(),
            cold_at: span.warmup.map_or(0, |_| span.skip),
            warmup,
            feed: ProgramFeed::new(Emulator::new(program, environment)?.isolated()),
            core: Core::new(core),
        })
    }

    /// Goes on to the region that starts at this instruction. How warm a region is depends on where
    /// the earlier ones lie, so each of those must be approached, whether it is played or not.
    pub fn approach(&mut self, start: u64) -> Result<(), SourceError> {
        pass(&mut self.feed, &mut self.core, self.cold_at..start.saturating_sub(self.warmup))
    }

    /// The run of these instructions, which must come after those of every earlier region.
    pub fn region(&mut self, instructions: Range<u64>) -> Result<Simulation, SourceError> {
        self.approach(instructions.start)?;
        let checkpoint = self.feed.emulator.checkpoint();
        let span = Span::new(instructions.start, None, Some(instructions.end - instructions.start));
        let (cold_at, warmup) = (self.cold_at, self.warmup);
        let start = Start::Checkpoint(checkpoint, Arc::new(self.core.fork()));
        Ok(Simulation {
            located: Some(Located { cold_at, warmup, stretches: vec![instructions] }),
            ..Simulation::starting(start, self.config.clone(), span)
        })
    }
}
