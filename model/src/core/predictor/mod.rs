//! Branch prediction. Histories and the return stack advance at fetch and are put back exactly by a
//! flush. The tables learn at commit, and know a transfer by its address without the lowest bits.

mod btb;
mod indirect;
mod loops;
mod tage;

use std::ops::Range;

use super::config::parameters;
use super::position::Position;
use super::ring::Ring;
use crate::micro_op::{Class, Step};
use btb::{Btb, Hit};
use indirect::{Indirect, Path};
use loops::{Count, Loops};
use tage::{History, Lookup, Tage};

/// Where fetch goes after a control transfer, and how.
#[derive(Clone, Copy)]
pub(super) struct Prediction {
    pub next: u64,
    pub way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    FallThrough,
    Taken,
    /// Taken, with an idle cycle because the micro-BTB lacks the target.
    TakenLate,
    /// Taken, but the BTB lacks the target, which is known only once the instruction is decoded.
    TakenAtDecode,
}

impl Prediction {
    #[inline]
    fn taken(target: u64) -> Prediction {
        Prediction { next: target, way: Way::Taken }
    }
}

impl From<Hit> for Prediction {
    #[inline]
    fn from(Hit { target, late }: Hit) -> Prediction {
        Prediction { next: target, way: if late { Way::TakenLate } else { Way::Taken } }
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
    lookup: Lookup,
    changed: Changed,
}

/// What a transfer has changed besides the [`Speculation`], as it was before.
#[derive(Clone, Copy, Default)]
enum Changed {
    #[default]
    Nothing,
    Count(Count),
    /// The entry of the return stack that a call overwrites.
    Return(u64),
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
    #[inline(always)]
    pub fn predict(&mut self, position: Position, step: &Step) -> Prediction {
        match step.op.class {
            Class::Branch => self.predict_branch(position, step),
            _ => self.predict_jump(position, step),
        }
    }

    /// Puts a transfer in flight, with the speculative state before it. Gives its number.
    #[inline(always)]
    fn checkpoint(&mut self, position: Position) -> u64 {
        let (number, guess) = (self.in_flight.end, &mut self.guesses[self.in_flight.end]);
        self.in_flight.end += 1;
        guess.position = position;
        guess.before = self.state;
        number
    }

    #[inline(never)]
    fn predict_branch(&mut self, position: Position, step: &Step) -> Prediction {
        let (address, after) = (step.pc >> self.rules.address_shift, step.end());
        let number = self.checkpoint(position);
        let guess = &mut self.guesses[number];
        self.tage.predict(address, &self.state.history, &mut guess.lookup);
        let mut taken = guess.lookup.taken;
        let count = self.loops.as_mut().and_then(|loops| loops.predict(address, &mut taken));
        guess.changed = count.map_or(Changed::Nothing, Changed::Count);
        let prediction = (step.target().filter(|_| taken))
            .and_then(|target| self.direct(address, target, self.rules.decode_takes_branches))
            .unwrap_or(Prediction { next: after, way: Way::FallThrough });
        self.follow(Class::Branch, after, prediction.next != after, prediction.next);
        prediction
    }

    #[inline(never)]
    fn predict_jump(&mut self, position: Position, step: &Step) -> Prediction {
        let (address, after) = (step.pc >> self.rules.address_shift, step.end());
        let number = self.checkpoint(position);
        self.guesses[number].changed = Changed::Return(self.returns[self.state.calls]);
        let prediction = match step.target() {
            Some(target) => self.direct(address, target, true),
            None if step.op.class == Class::Return => {
                Some(Prediction::taken(self.returns[self.below(self.state.calls)]))
            }
            None => {
                (self.indirect.as_mut().and_then(|tables| tables.predict(step.pc, self.state.path)))
                    .map(Prediction::taken)
                    .or_else(|| self.btb.predict(address).map(Prediction::from))
            }
        };
        let (taken, next) = (prediction.is_some(), prediction.map_or(after, |it| it.next));
        self.follow(step.op.class, after, taken, next);
        prediction.unwrap_or(Prediction { next, way: Way::FallThrough })
    }

    /// For a taken transfer whose `target` is in its encoding. None, if the BTB lacks it, unless
    /// `decode_takes` it then.
    #[inline(always)]
    fn direct(&mut self, address: u64, target: u64, decode_takes: bool) -> Option<Prediction> {
        match self.btb.predict(address) {
            Some(hit) if hit.target == target => Some(hit.into()),
            None if !decode_takes => None,
            _ => Some(Prediction { next: target, way: Way::TakenAtDecode }),
        }
    }

    /// The entry of the return stack before `entry`.
    #[inline]
    fn below(&self, entry: usize) -> usize {
        entry.checked_sub(1).unwrap_or(self.returns.len() - 1)
    }

    /// Advances the speculative state over a transfer that ends before `after`, and goes to `next`.
    #[inline(always)]
    fn follow(&mut self, class: Class, after: u64, taken: bool, next: u64) {
        if let Some(indirect) = &self.indirect {
            self.state.path = indirect.follow(self.state.path, class, taken, next);
        }
        if class == Class::Branch || self.rules.jumps_in_history {
            self.tage.push(&mut self.state.history, taken);
        }
        if matches!(class, Class::Call | Class::IndirectCall) {
            self.returns[self.state.calls] = after;
            let above = self.state.calls + 1;
            self.state.calls = if above < self.returns.len() { above } else { 0 };
        } else if class == Class::Return {
            self.state.calls = self.below(self.state.calls);
        }
    }

    /// Enters a taken transfer in the BTB.
    pub fn learn_target(&mut self, pc: u64, target: u64) {
        self.btb.learn(pc >> self.rules.address_shift, target);
    }

    /// Forgets the transfers from `first` on.
    pub fn rewind(&mut self, first: Position) {
        let forgotten = self.in_flight.clone().rev().map(|number| &self.guesses[number]);
        let mut oldest = None;
        for guess in forgotten.take_while(|guess| guess.position >= first) {
            match (guess.changed, &mut self.loops) {
                (Changed::Return(entry), _) => self.returns[guess.before.calls] = entry,
                (Changed::Count(count), Some(loops)) => loops.rewind(count),
                _ => {}
            }
            (oldest, self.in_flight.end) = (Some(guess), self.in_flight.end - 1);
        }
        self.state = oldest.map_or(self.state, |guess| guess.before);
    }

    /// Whether a right-path transfer counts as taken.
    #[inline(always)]
    fn taken(&self, step: &Step, mispredicted: bool) -> bool {
        let fault = mispredicted && self.rules.compressed_branch_fault && step.op.length == 2;
        (step.next_pc != step.end()) | (step.op.class != Class::Branch) | fault
    }

    /// Puts the real outcome of the youngest transfer in the place of its prediction.
    pub fn correct(&mut self, step: &Step) {
        let Guess { before, changed, .. } = self.guesses[self.in_flight.end - 1];
        let taken = self.taken(step, true);
        self.state = before;
        if let (Class::Branch, Some(loops)) = (step.op.class, &mut self.loops) {
            let count = if let Changed::Count(count) = changed { Some(count) } else { None };
            loops.correct(step.pc >> self.rules.address_shift, count);
        }
        if self.rules.learns_targets_at_flush {
            self.train_target(step, true, taken, before.path);
        }
        self.follow(step.op.class, step.end(), taken, step.next_pc);
    }

    /// Learns from the oldest transfer, as it commits.
    #[inline]
    pub fn train(&mut self, step: &Step, mispredicted: bool) {
        let (guess, taken) = (&self.guesses[self.in_flight.start], self.taken(step, mispredicted));
        self.in_flight.start += 1;
        if step.op.class == Class::Branch {
            self.tage.train(step.pc >> self.rules.address_shift, &guess.lookup, taken);
        }
        if !self.rules.learns_targets_at_flush {
            self.train_target(step, mispredicted, taken, guess.before.path);
        }
    }

    #[inline(always)]
    fn train_target(&mut self, step: &Step, mispredicted: bool, taken: bool, path: Path) {
        let (pc, next) = (step.pc, step.next_pc);
        match step.op.class {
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
