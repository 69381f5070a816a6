//! Branch prediction. Histories and the return stack advance at fetch and are put back exactly by a
//! flush. The tables learn at commit, and know a transfer by its address without the lowest bits.

mod btb;
mod indirect;
mod loops;
mod tage;

use std::ops::Range;

use super::config::parameters;
use super::ring::Ring;
use super::window::{Position, Uop};
use crate::emulator::Executed;
use crate::isa::{Class, Inst};
use btb::{Btb, Hit};
use indirect::{Indirect, Path};
use loops::{Count, Loops};
use tage::{History, Lookup, Tage};

/// Where fetch goes after a control transfer.
#[derive(Clone, Copy)]
pub(super) enum Prediction {
    FallThrough,
    Taken(u64),
    /// Taken, with an idle cycle because the micro-BTB lacks the target.
    TakenLate(u64),
    /// Taken, but the BTB lacks the target, which is known only once the instruction is decoded.
    TakenAtDecode(u64),
}

impl From<Hit> for Prediction {
    #[inline]
    fn from(Hit { target, late }: Hit) -> Prediction {
        if late { Prediction::TakenLate(target) } else { Prediction::Taken(target) }
    }
}

/// All the speculative state, but for the contents of the return stack and the loop counts.
#[derive(Clone, Copy, Default)]
struct Speculation {
    history: History,
    path: Path,
    /// The return stack's first free entry. A deep chain of calls wraps around.
    calls: usize,
}

/// A transfer in flight.
#[derive(Clone, Default)]
struct Guess {
    position: Position,
    before: Speculation,
    /// The entry of the return stack that a call here overwrites.
    overwritten: u64,
    lookup: Lookup,
    count: Option<Count>,
}

pub(super) struct Predictor {
    rules: parameters::Predictor,
    tage: Tage,
    loops: Option<Loops>,
    indirect: Option<Indirect>,
    btb: Btb,
    returns: Box<[u64]>,
    state: Speculation,
    guesses: Ring<Guess>,
    in_flight: Range<u64>,
}

impl Predictor {
    pub fn new(predictor: &parameters::Predictor, in_flight: u32) -> Predictor {
        Predictor {
            rules: predictor.clone(),
            tage: Tage::new(predictor),
            loops: (predictor.loop_entries > 0).then(|| Loops::new(predictor.loop_entries)),
            indirect: Indirect::new(predictor),
            btb: Btb::new(predictor),
            returns: vec![0; predictor.return_stack as usize].into(),
            state: Speculation::default(),
            guesses: Ring::new(in_flight, Guess::default()),
            in_flight: 0..0,
        }
    }

    /// Predicts the transfer that is fetched into `position`.
    #[inline(never)]
    pub fn predict(&mut self, position: Position, step: &Executed) -> Prediction {
        let (pc, inst, address) = (step.pc, step.inst, step.pc >> self.rules.address_shift);
        let guess = &mut self.guesses[self.in_flight.end];
        self.in_flight.end += 1;
        guess.before = self.state;
        (guess.position, guess.overwritten) = (position, self.returns[self.state.calls]);
        guess.count = None;
        let prediction = match inst.class() {
            Class::Branch => {
                guess.lookup = self.tage.predict(address, &self.state.history);
                let mut taken = guess.lookup.taken;
                if let Some(loops) = &mut self.loops {
                    guess.count = loops.predict(address, &mut taken);
                }
                if taken { self.direct(pc, inst) } else { Prediction::FallThrough }
            }
            Class::Return => Prediction::Taken(self.returns[self.below(self.state.calls)]),
            Class::IndirectJump | Class::IndirectCall => {
                (self.indirect.as_mut().and_then(|tables| tables.predict(pc, self.state.path)))
                    .map(Prediction::Taken)
                    .or_else(|| self.btb.predict(address).map(Prediction::from))
                    .unwrap_or(Prediction::FallThrough)
            }
            _ => self.direct(pc, inst),
        };
        let next = match prediction {
            Prediction::FallThrough => pc.wrapping_add(inst.len()),
            Prediction::Taken(target)
            | Prediction::TakenLate(target)
            | Prediction::TakenAtDecode(target) => target,
        };
        let taken = match inst.class() {
            Class::Branch => next != pc.wrapping_add(inst.len()),
            _ => !matches!(prediction, Prediction::FallThrough),
        };
        self.follow(pc, inst, taken, next);
        prediction
    }

    #[inline(always)]
    fn direct(&mut self, pc: u64, inst: Inst) -> Prediction {
        let target = inst.target(pc).unwrap_or_default();
        match self.btb.predict(pc >> self.rules.address_shift) {
            Some(hit) if hit.target == target => hit.into(),
            None if inst.class() == Class::Branch && !self.rules.decode_takes_branches => {
                Prediction::FallThrough
            }
            _ => Prediction::TakenAtDecode(target),
        }
    }

    /// The entry of the return stack before `entry`.
    #[inline]
    fn below(&self, entry: usize) -> usize {
        entry.checked_sub(1).unwrap_or(self.returns.len() - 1)
    }

    /// Advances the speculative state over a transfer that goes to `next`.
    #[inline(always)]
    fn follow(&mut self, pc: u64, inst: Inst, taken: bool, next: u64) {
        if let Some(indirect) = &self.indirect {
            self.state.path = indirect.follow(self.state.path, inst.class(), taken, next);
        }
        if inst.class() == Class::Branch || self.rules.jumps_in_history {
            self.tage.push(&mut self.state.history, taken);
        }
        if matches!(inst.class(), Class::Call | Class::IndirectCall) {
            self.returns[self.state.calls] = pc.wrapping_add(inst.len());
            let above = self.state.calls + 1;
            self.state.calls = if above < self.returns.len() { above } else { 0 };
        } else if inst.class() == Class::Return {
            self.state.calls = self.below(self.state.calls);
        }
    }

    /// Enters a taken transfer in the BTB.
    pub fn learn_target(&mut self, pc: u64, target: u64) {
        self.btb.learn(pc >> self.rules.address_shift, target);
    }

    /// Forgets the transfers from `first` on.
    pub fn rewind(&mut self, first: Position) {
        while !self.in_flight.is_empty() && self.guesses[self.in_flight.end - 1].position >= first {
            self.in_flight.end -= 1;
            let guess = &self.guesses[self.in_flight.end];
            self.returns[guess.before.calls] = guess.overwritten;
            self.state = guess.before;
            if let (Some(count), Some(loops)) = (guess.count, &mut self.loops) {
                loops.rewind(count);
            }
        }
    }

    /// Whether a right-path transfer counts as taken.
    #[inline(always)]
    fn taken(&self, Uop { step, flush, .. }: &Uop) -> bool {
        step.next_pc != step.pc.wrapping_add(step.inst.len())
            || step.inst.class() != Class::Branch
            || flush.is_some() && self.rules.compressed_branch_fault && step.inst.len() == 2
    }

    /// Puts the real outcome of the youngest transfer in the place of its prediction.
    pub fn correct(&mut self, uop: &Uop) {
        let Guess { before, count, .. } = self.guesses[self.in_flight.end - 1];
        let (Executed { pc, inst, next_pc, .. }, taken) = (uop.step, self.taken(uop));
        self.state = before;
        if let (Class::Branch, Some(loops)) = (inst.class(), &mut self.loops) {
            loops.correct(pc >> self.rules.address_shift, count);
        }
        if self.rules.learns_targets_at_flush {
            self.train_target(uop, taken, before.path);
        }
        self.follow(pc, inst, taken, next_pc);
    }

    /// Learns from the oldest transfer, as it commits.
    #[inline]
    pub fn train(&mut self, uop: &Uop) {
        let (guess, taken) = (&self.guesses[self.in_flight.start], self.taken(uop));
        self.in_flight.start += 1;
        if uop.step.inst.class() == Class::Branch {
            self.tage.train(uop.step.pc >> self.rules.address_shift, &guess.lookup, taken);
        }
        if !self.rules.learns_targets_at_flush {
            self.train_target(uop, taken, guess.before.path);
        }
    }

    #[inline(always)]
    fn train_target(&mut self, uop: &Uop, taken: bool, path: Path) {
        let (pc, next, mispredicted) = (uop.step.pc, uop.step.next_pc, uop.flush.is_some());
        match uop.step.inst.class() {
            Class::Branch if mispredicted && taken => self.learn_target(pc, next),
            Class::IndirectJump | Class::IndirectCall => {
                if let Some(tables) = &mut self.indirect {
                    tables.train(pc, path, next, mispredicted);
                }
                self.learn_target(pc, next);
            }
            _ => {}
        }
    }
}
