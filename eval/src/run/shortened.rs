//! Parts of a long program's run, for experiments that simulate it many times.

use std::sync::Arc;

use cyclestack_model::Span;

use super::description::RegionOptions;
use super::input::{Emulated, Input};
use super::regions::Regions;
use super::values::Within;
use crate::error::Result;

impl Input {
    /// What the emulator finds of its run. None for a trace, and for a run between markers, which
    /// may have gaps.
    pub(crate) fn emulated_span(&self) -> Result<Option<Arc<Emulated>>> {
        let known = self.program().is_some() && !self.setup.environment.between_markers;
        known.then(|| self.silenced().emulated()).transpose()
    }

    /// How many instructions a play of it measures, if [`Input::emulated_span`] tells.
    pub(crate) fn measured_instructions(&self) -> Result<Option<u64>> {
        let Some(emulated) = self.emulated_span()? else { return Ok(None) };
        let parts = match self.setup.options.has_regions() {
            true => Regions::of(self)?.all.into_iter().map(|region| region.instructions).collect(),
            false => vec![emulated.instructions.clone()],
        };
        Ok(Some(parts.iter().map(|part| part.end - part.start).sum()))
    }

    /// The same run, of which `count` regions of `length` instructions are measured.
    pub(crate) fn in_regions(&self, count: u64, length: u64) -> Input {
        let mut input = self.silenced();
        input.setup.options.regions = RegionOptions {
            regions: Some(Within(count)),
            region_length: Some(Within(length)),
            ..RegionOptions::default()
        };
        input
    }

    /// At most `length` unbroken instructions from the middle of its run. The emulator runs up to
    /// them once, here, and every play starts from its checkpoint. Of SimPoints, they are the first of
    /// the heaviest.
    pub(crate) fn stretch(&self, length: u64) -> Result<Input> {
        let mut input = self.silenced();
        if let Some(heaviest) = self.simpoints().first() {
            let span = &mut input.setup.span;
            span.instructions = Some(span.instructions.map_or(length, |it| it.min(length)));
            input = input.at(heaviest);
            input.stretch = input.simulation();
        }
        let Some(emulated) = self.emulated_span()? else { return Ok(input) };
        let run = &emulated.instructions;
        let length = length.min(run.end - run.start);
        let start = run.start + (run.end - run.start - length) / 2;
        input.stretch = Some(self.fast_forward()?.region(start..start + length)?);
        input.setup.span = Span::new(start, None, Some(length));
        input.setup.options.regions = RegionOptions::default();
        Ok(input)
    }

    /// Its instructions, if it is an [`Input::stretch`].
    pub(crate) fn stretch_length(&self) -> Option<u64> {
        self.stretch.as_ref().and(self.setup.span.instructions)
    }
}
