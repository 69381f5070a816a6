//! `--skip`, `--warmup` and `--instructions` on a trace: passes on only a range of its instructions.

use cyclestack_model::Span;
use cyclestack_spec::{Lifetime, Machine, Sink, SourceError};

pub(super) struct Excerpt<'a> {
    sink: &'a mut dyn Sink,
    span: Span,
    /// The committed instructions so far.
    seen: u64,
    /// Records of the range that are not passed on yet. Squashed ones wait for a committed one.
    pending: Vec<Lifetime>,
    begun: bool,
}

impl<'a> Excerpt<'a> {
    pub fn new(sink: &'a mut dyn Sink, span: Span) -> Excerpt<'a> {
        Excerpt { sink, span, seen: 0, pending: Vec::new(), begun: false }
    }

    pub fn finish(&self) -> Result<(), SourceError> {
        if self.begun || self.span.is_whole() {
            return Ok(());
        }
        let advice = "--skip, --warmup and --instructions leave none to measure";
        Err(format!("the trace has {} instructions, and {advice}", self.seen).into())
    }
}

impl Sink for Excerpt<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        (self.seen, self.begun) = (0, false);
        self.pending.clear();
        self.sink.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        if self.span.is_whole() {
            return self.sink.accept(lifetimes);
        }
        let std::ops::Range { start: before, end: last } = self.span.range();
        let mut ready = 0;
        for life in lifetimes {
            self.seen += u64::from(life.committed() && !life.continues);
            if before < self.seen && self.seen <= last {
                self.pending.push(*life);
                ready = if life.committed() { self.pending.len() } else { ready };
            }
        }
        self.begun |= ready > 0;
        self.sink.accept(&self.pending[..ready])?;
        self.pending.drain(..ready);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::generators::{executions, runner};
    use cyclestack_spec::{Execution, Source};

    use super::*;

    #[test]
    fn an_excerpt_is_well_formed_and_has_the_instructions_that_were_asked_for() {
        let cases = (executions(), 0..6usize, 1..6usize);
        let outcome = runner(1, 300).run(&cases, |(mut execution, skip, length)| {
            let mut cut = execution.clone();
            let mut excerpt =
                Excerpt::new(&mut cut, Span::new(skip as u64, 0, Some(length as u64)));
            execution.play(&mut excerpt).unwrap();
            let found = excerpt.finish().is_ok();
            let committed = |e: Execution| e.lifetimes.into_iter().filter(Lifetime::committed);
            let expected: Vec<_> = committed(execution).skip(skip).take(length).collect();
            assert_eq!([found, cut.check().is_ok()], [!expected.is_empty(); 2]);
            assert_eq!(committed(cut).collect::<Vec<_>>(), expected);
            Ok(())
        });
        outcome.unwrap();
    }
}
