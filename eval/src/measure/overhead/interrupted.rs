//! One run of a program with interrupts, and how it differs from another.

use std::num::NonZeroUsize;

use cyclestack_model::Simulation;
use cyclestack_spec::{Cycle, Granularity, Profile, Shares, Stacks, Stage};

use super::Effect;
use crate::error::{Error, Result};
use crate::run::{Input, Player};

/// The cycles from the first commit to the last.
pub(super) fn cycles(stacks: &Stacks) -> u64 {
    let time = stacks.time(Stage::Commit);
    *time.end() - *time.start() + 1
}

pub(super) struct Interrupted {
    cycles: u64,
    /// Those of them that commit charges to the handler.
    pub handler_cycles: u64,
    taken: u64,
    /// The exact stacks of the program's own instructions, at dispatch and at commit.
    program: [Shares; 2],
}

impl Interrupted {
    /// Each interrupt is a cycle, and the bytes to copy then.
    pub fn run(input: &Input, interrupts: &[(Cycle, u32)]) -> Result<Interrupted> {
        let silent = input.silenced();
        let simulation =
            silent.simulation().ok_or_else(|| Error::new("a trace cannot be interrupted"))?;
        let mut run = silent.open(NonZeroUsize::MIN)?;
        run.player = Player::Simulation(Box::new(simulation.with_interrupts(interrupts.to_vec())));
        let stacks = Stacks::of(&mut run)?;
        Ok(Interrupted::of(&stacks, run.counters().map_or(0, |counters| counters.interrupts)))
    }

    pub fn of(stacks: &Stacks, taken: u64) -> Interrupted {
        let part = |stage, handler: bool| {
            let ticks = stacks.at(stage).ticks();
            let ticks = ticks.filter(|(key, _)| Simulation::HANDLER.contains(&key.pc) == handler);
            Profile::new(stage, stacks.machine(), ticks)
        };
        let shares =
            |stage| Shares::new(&part(stage, false), Granularity::Instruction, stacks.code());
        Interrupted {
            cycles: cycles(stacks),
            handler_cycles: part(Stage::Commit, true).total_cycles() as u64,
            taken,
            program: Stage::BOTH.map(shares),
        }
    }

    /// What the interrupts that this run has and `baseline` lacks have done; none if there are none.
    pub fn effect(&self, baseline: &Interrupted) -> Option<Effect> {
        let interrupts = self.taken.checked_sub(baseline.taken).filter(|&more| more > 0)?;
        let extra = self.cycles as f64 - baseline.cycles as f64;
        Some(Effect {
            slowdown_pct: 100.0 * extra / baseline.cycles as f64,
            cycles_per_interrupt: extra / interrupts as f64,
            interrupts,
            disturbance_pct: [0, 1].map(|at| 100.0 * self.program[at].error(&baseline.program[at])),
        })
    }
}
