//! The delay that interrupts cause, measured just after each.
//!
//! Any disturbance changes later evictions and predictions by chance. Over a whole run that adds up
//! to more than rare interrupts cost, so only the instructions that follow an interrupt are timed.

use cyclestack_model::Simulation;
use cyclestack_spec::{Cycle, Lifetime, Machine, Sink, SourceError};

/// The instructions from one mark to the next.
const STEP: u64 = 256;
/// The marks after an interrupt within which the predictors and first-level caches recover.
const AFTERMATH: usize = 64;

/// When a program's own instructions commit.
#[derive(Default)]
pub(super) struct Marks {
    /// Of the first instruction, and of every [`STEP`]th after it.
    cycles: Vec<Cycle>,
    /// For each interrupt, the last mark before it.
    interrupts: Vec<usize>,
    instructions: u64,
    in_handler: bool,
}

impl Sink for Marks {
    fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
        *self = Marks::default();
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        for life in lifetimes.iter().filter(|life| life.committed()) {
            let in_handler = Simulation::HANDLER.contains(&life.pc);
            if in_handler && !self.in_handler {
                self.interrupts.push(self.cycles.len().saturating_sub(1));
            }
            if !in_handler && self.instructions.is_multiple_of(STEP) {
                self.cycles.push(life.left);
            }
            self.instructions += u64::from(!in_handler);
            self.in_handler = in_handler;
        }
        Ok(())
    }
}

impl Marks {
    /// The cycles by which interrupts have delayed this run against `undisturbed`, and how many those
    /// are. The first is left out: it finds the handler in no cache, which a long run pays once.
    pub fn delay(&self, undisturbed: &Marks) -> Option<(f64, u64)> {
        let last = self.cycles.len().min(undisturbed.cycles.len()).checked_sub(1)?;
        let behind = |mark: usize| self.cycles[mark].0 as f64 - undisturbed.cycles[mark].0 as f64;
        let first = *self.interrupts.first()?;
        let (mut delay, mut count, mut timed) = (0.0, 0, first);
        for &mark in self.interrupts.iter().filter(|&&mark| first < mark && mark < last) {
            let start = mark.max(timed);
            timed = (mark + AFTERMATH).min(last);
            (delay, count) = (delay + behind(timed) - behind(start), count + 1);
        }
        (count > 0).then_some((delay, count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_delay_just_after_an_interrupt_counts_and_not_that_of_the_first() {
        let marks = |delays: &[(usize, u64)], interrupts: &[usize]| {
            let delay = |mark| delays.iter().filter(|it| it.0 < mark).map(|it| it.1).sum::<u64>();
            let cycles = (0..1000).map(|mark| Cycle(100 * mark as u64 + delay(mark))).collect();
            Marks { cycles, interrupts: interrupts.into(), ..Marks::default() }
        };
        let delays = [(10, 5000), (200, 300), (210, 40), (230, 300), (500, 7777), (990, 260)];
        let interrupted = marks(&delays, &[10, 200, 230, 990, 999]);
        assert_eq!(interrupted.delay(&marks(&[], &[])), Some((900.0, 3)));
    }
}
