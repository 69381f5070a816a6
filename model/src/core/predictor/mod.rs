//! Branch prediction. Histories and the return stack advance at fetch, and a flush puts them back.
//! The tables learn at commit, and know a transfer by its address without the lowest bits.

mod banked;
mod banks;
mod btb;
mod indirect;
mod loops;
mod overrides;
mod tage;

use std::ops::Range;

use super::config::parameters;
use super::position::Position;
use super::ring::Ring;
use crate::micro_op::{Class, Step};
use banks::Banks;
use btb::{Btb, Hit};
use indirect::{Indirect, Path};
use loops::{Count, Loops};
use overrides::{Known, Overrides};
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
    banks: Banks,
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
    /// Its address in the tables, and the top of the return stack before it.
    address: u64,
    top_return: u64,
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

/// What knows the targets of transfers before decode does.
#[derive(Clone)]
enum Targets {
    Btb(Box<Btb>),
    Overrides(Box<Overrides>),
}

#[derive(Clone)]
pub(super) struct Predictor {
    rules: parameters::Predictor,
    tage: Tage,
    loops: Option<Loops>,
    indirect: Option<Indirect>,
    targets: Targets,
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
            targets: match predictor.late_overrides {
                true => Targets::Overrides(Box::new(Overrides::new(predictor))),
                false => Targets::Btb(Btb::new(predictor).into()),
            },
            returns: vec![0; predictor.return_stack as usize].into(),
            state: Speculation::default(),
            guesses: Ring::new(in_flight, Guess::default()),
            in_flight: 0..0,
        }
    }

    /// Starts a fetch group whose second bank holds the bytes `second..=last`, which may be none.
    #[inline(always)]
    pub fn start_group(&mut self, second: u64, last: u64) {
        self.state.banks.start_group(second, last);
    }

    /// Ends it. Gives the cycles that fetch loses to late predictions, if the last takes `decode_depth`.
    #[inline(always)]
    pub fn end_group(&mut self, decode_depth: u32) -> u32 {
        self.leave_banks();
        match &mut self.targets {
            Targets::Overrides(overrides) => overrides.end_group(decode_depth),
            Targets::Btb(_) => 0,
        }
    }

    #[inline(always)]
    fn leave_banks(&mut self) {
        if let Some(taken) = self.state.banks.reach(u64::MAX) {
            self.tage.push(&mut self.state.history, taken);
        }
        if let Some(taken) = self.state.banks.leave() {
            self.tage.push(&mut self.state.history, taken);
        }
    }

    /// Predicts the transfer that is fetched into `position`.
    #[inline(never)]
    pub fn predict(&mut self, position: Position, step: &Step) -> Prediction {
        if let Some(taken) = self.state.banks.reach(step.last_byte()) {
            self.tage.push(&mut self.state.history, taken);
        }
        let (address, after, class) = (self.address(step), step.end(), step.op.class);
        let top_return = self.returns[self.below(self.state.calls)];
        let guess = &mut self.guesses[self.in_flight.end];
        self.in_flight.end += 1;
        guess.before = self.state;
        guess.position = position;
        (guess.address, guess.top_return) = (address, top_return);

        // Where it goes, as far as that is known without a BTB; none if it falls through.
        let (mut bimodal, mut target) = (true, step.target());
        if class == Class::Branch {
            self.tage.predict(address, &self.state.history, &mut guess.lookup);
            let mut taken = guess.lookup.taken;
            let count = self.loops.as_mut().and_then(|loops| loops.predict(address, &mut taken));
            guess.changed = count.map_or(Changed::Nothing, Changed::Count);
            (bimodal, target) = (guess.lookup.bimodal, target.filter(|_| taken));
        } else {
            guess.changed = Changed::Return(self.returns[self.state.calls]);
            if class == Class::Return {
                target = Some(top_return);
            } else if let (None, Some(tables)) = (target, &mut self.indirect) {
                target = tables.predict(step.pc, self.state.path);
            }
        }

        let decode_takes = class != Class::Branch || self.rules.decode_takes_branches;
        let prediction = match &mut self.targets {
            Targets::Overrides(overrides) => {
                let known = overrides.look_up(address, step);
                let Known { target: last_target, .. } = known;
                let target = match target {
                    None if class != Class::Branch => last_target,
                    target => target.filter(|_| decode_takes || last_target.is_some()),
                };
                let second = self.state.banks.is_in_second(step.last_byte());
                overrides.add(step, known, second, bimodal, target);
                target.map(Prediction::taken)
            }
            Targets::Btb(btb) => match target {
                Some(target) if class.is_direct() => match btb.predict(address) {
                    Some(hit) if hit.target == target => Some(hit.into()),
                    None if !decode_takes => None,
                    _ => Some(Prediction { next: target, way: Way::TakenAtDecode }),
                },
                None if class != Class::Branch => btb.predict(address).map(Prediction::from),
                target => target.map(Prediction::taken),
            },
        };
        let next = prediction.map_or(after, |it| it.next);
        let taken = if class == Class::Branch { next != after } else { prediction.is_some() };
        self.follow(class, after, taken, next);
        prediction.unwrap_or(Prediction { next, way: Way::FallThrough })
    }

    /// What the tables know a transfer by. With banks, one that lies in two belongs to the later.
    #[inline(always)]
    fn address(&self, step: &Step) -> u64 {
        let bank = if self.rules.late_overrides { step.last_byte() & !7 } else { 0 };
        step.pc.max(bank) >> self.rules.address_shift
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
            match self.rules.history_by_bank {
                true => self.state.banks.current = Some(taken),
                false => self.tage.push(&mut self.state.history, taken),
            }
        }
        if taken {
            self.state.banks.skip_second();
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
        if let Targets::Btb(btb) = &mut self.targets {
            btb.learn(pc >> self.rules.address_shift, target);
        }
    }

    /// Forgets the transfers from `first` on.
    pub fn rewind(&mut self, first: Position) {
        let forgotten = self.in_flight.clone().rev().map(|number| &self.guesses[number]);
        let mut oldest = None;
        for guess in forgotten.take_while(|guess| guess.position >= first) {
            match (guess.changed, &mut self.loops) {
                (Changed::Return(entry), _) if !self.rules.repairs_top_return => {
                    self.returns[guess.before.calls] = entry;
                }
                (Changed::Count(count), Some(loops)) => loops.rewind(count),
                _ => {}
            }
            (oldest, self.in_flight.end) = (Some(guess), self.in_flight.end - 1);
        }
        if let Some(&Guess { before, top_return, .. }) = oldest {
            self.state = before;
            self.returns[self.below(before.calls)] = top_return;
        }
    }

    /// Goes on after a flush that no misprediction made.
    pub fn restart(&mut self) {
        if self.rules.flushes_clear_history {
            self.tage.clear(&mut self.state.history);
            self.state.banks = Banks::default();
        }
    }

    /// Whether a right-path transfer counts as taken.
    #[inline(always)]
    fn taken(&self, step: &Step, mispredicted: bool) -> bool {
        let fault = mispredicted && self.rules.compressed_branch_fault && step.op.length == 2;
        (step.next_pc != step.end()) | (step.op.class != Class::Branch) | fault
    }

    /// Puts the real outcome of the youngest transfer in the place of its prediction.
    pub fn correct(&mut self, step: &Step) {
        let Guess { before, changed, address, top_return, .. } =
            self.guesses[self.in_flight.end - 1];
        let taken = self.taken(step, true);
        self.state = before;
        self.returns[self.below(before.calls)] = top_return;
        if let (Class::Branch, Some(loops)) = (step.op.class, &mut self.loops) {
            let count = if let Changed::Count(count) = changed { Some(count) } else { None };
            loops.correct(address, count);
        }
        if self.rules.learns_targets_at_flush {
            self.train_target(step, true, taken, before.path);
            if let Targets::Overrides(overrides) = &mut self.targets {
                overrides.learn(address, step, taken);
            }
        }
        self.follow(step.op.class, step.end(), taken, step.next_pc);
        self.leave_banks();
    }

    /// Learns from the oldest transfer, as it commits.
    #[inline]
    pub fn train(&mut self, step: &Step, mispredicted: bool) {
        let (guess, taken) = (&self.guesses[self.in_flight.start], self.taken(step, mispredicted));
        self.in_flight.start += 1;
        if step.op.class == Class::Branch {
            self.tage.train(guess.address, &guess.lookup, taken, mispredicted);
        }
        if let Targets::Overrides(overrides) = &mut self.targets {
            overrides.learn(guess.address, step, taken);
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
