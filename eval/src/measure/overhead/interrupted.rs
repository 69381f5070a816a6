//! One run of a program with interrupts, and how it differs from another.

use std::num::NonZeroUsize;

use cyclestack_model::Simulation;
use cyclestack_spec::{Cycle, Granularity, Profile, Shares, Stacks, Stage};

use super::Effect;
use crate::error::{Error, Result};
use crate::measure::experiment::{Beside, pass};
use crate::run::{Input, Player, Run};

/// The cycles from the first commit to the last.
pub(super) fn cycles(stacks: &Stacks) -> u64 {
    let time = stacks.time(Stage::Commit);
    *time.end() - *time.start() + 1
}

/// The run of an input with these interrupts. Each is a cycle, and the bytes to copy then.
pub(super) fn open<'a>(input: &'a Input, interrupts: &[(Cycle, u32)]) -> Result<Run<'a>> {
    let simulation =
        input.simulation().ok_or_else(|| Error::new("a trace cannot be interrupted"))?;
    let mut run = input.open(NonZeroUsize::MIN)?;
    run.player = Player::Simulation(Box::new(simulation.with_interrupts(interrupts.to_vec())));
    Ok(run)
}

pub(super) struct Interrupted {
    pub cycles: u64,
    taken: u64,
    /// The exact stacks of the program's own instructions, at dispatch and at commit.
    program: [Shares; 2],
}

impl Interrupted {
    /// `beside` is given the records too.
    pub fn run(
        input: &Input,
        interrupts: &[(Cycle, u32)],
        beside: Option<&mut dyn Beside>,
    ) -> Result<Interrupted> {
        let silent = input.silenced();
        let mut run = open(&silent, interrupts)?;
        let stacks = pass::<()>(&mut run, beside, NonZeroUsize::MIN, |_| Vec::new())?.stacks;
        let taken = run.counters().map_or(0, |counters| counters.interrupts);
        let shares = |stage| {
            let own =
                stacks.at(stage).ticks().filter(|(key, _)| !Simulation::HANDLER.contains(&key.pc));
            let profile = Profile::new(stage, stacks.machine(), own);
            Shares::new(&profile, Granularity::Instruction, stacks.code())
        };
        Ok(Interrupted { cycles: cycles(&stacks), taken, program: Stage::BOTH.map(shares) })
    }

    /// What the interrupts that this run has and `baseline` lacks have done; none if there are none.
    pub fn effect(&self, baseline: &Interrupted) -> Option<Effect> {
        let interrupts = self.taken.checked_sub(baseline.taken).filter(|&more| more > 0)?;
        let extra = self.cycles as f64 - baseline.cycles as f64;
        Some(Effect {
            slowdown_pct: 100.0 * extra / baseline.cycles as f64,
            cycles_per_interrupt: extra / interrupts as f64,
            interrupts,
            disturbance_pct: Some(
                [0, 1].map(|at| 100.0 * self.program[at].error(&baseline.program[at])),
            ),
        })
    }
}
