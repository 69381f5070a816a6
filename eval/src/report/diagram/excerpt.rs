//! Keeps, of an execution that streams by, the records that bear on a range of cycles.

use std::ops::RangeInclusive;

use cyclestack_spec::{Cycle, Execution, Lifetime, Machine, Sink, SourceError};

/// A sink that keeps a well-formed execution in which the rule gives these cycles the owners that
/// they have in the whole.
pub(crate) struct Around {
    cycles: RangeInclusive<Cycle>,
    pub kept: Execution,
    /// Where in `kept` the latest record is that committed before the range.
    before: usize,
    complete: bool,
}

impl Around {
    pub fn new(cycles: RangeInclusive<Cycle>) -> Around {
        let kept = Execution { machine: Machine::of_width(1), lifetimes: Vec::new() };
        Around { cycles, kept, before: 0, complete: false }
    }
}

impl Sink for Around {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        *self = Around::new(self.cycles.clone());
        self.kept.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        let kept = &mut self.kept.lifetimes;
        for life in lifetimes {
            if self.complete {
                break;
            }
            if life.committed() && life.left < *self.cycles.start() {
                // The one before it stays too, so that its replays are still seen as its own.
                kept.drain(..self.before);
                self.before = kept.len();
            }
            kept.push(*life);
            self.complete = life.committed() && life.dispatched > *self.cycles.end();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::generators::{executions, runner};
    use cyclestack_spec::{Source, Stage, rule};

    use super::*;

    #[test]
    fn the_owners_in_an_excerpt_are_those_in_the_whole() {
        let outcome = runner(1, 300).run(&(executions(), 0..40u64), |(mut whole, first)| {
            let mut around = Around::new(Cycle(first)..=Cycle(first + 3));
            whole.play(&mut around).unwrap();
            for (stage, c) in Stage::BOTH
                .into_iter()
                .flat_map(|stage| (first..=first + 3).map(move |c| (stage, Cycle(c))))
            {
                let owners = |execution| {
                    rule::owners(execution, stage, c)
                        .iter()
                        .map(|o| (o.component, o.ticks))
                        .collect::<Vec<_>>()
                };
                assert_eq!(owners(&around.kept), owners(&whole));
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
