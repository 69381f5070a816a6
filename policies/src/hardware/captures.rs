//! Gives every trigger that could fire its own capture registers, and shows each capture only the
//! cycles that it waits for.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cyclestack_spec::{
    Counter, Cycle, FetchTag, Machine, Policy, SignalBatch, Signals, Stage, Wait,
};

use super::{SamplingError, pieces};

/// The most captures that may be armed after one that is still unfinished.
pub(super) const MAX_WAITING: usize = 1 << 23;

/// Positions share so many waiting lists. A capture that is woken for another position waits again.
const POSITION_LISTS: usize = 1024;

/// The triggers that share one capture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// The counter's value after the last of them, from 0 at the start of the stage's time.
    pub end: u64,
    /// How many: one op, or a number of consecutive cycles.
    pub triggers: u64,
    /// The cycle of the last of them.
    pub cycle: Cycle,
    /// When the last one's capture finished; never, while it has not.
    pub finished: Cycle,
    /// Whether it finished by itself, in an idle cycle. Each trigger then takes equally long.
    pub self_timed: bool,
}

impl Span {
    /// The cycle in which the counter has this value.
    pub fn cycle_of(&self, count: u64) -> Cycle {
        Cycle(self.cycle.0 - (self.end - 1 - count))
    }

    /// When the capture of a trigger in `cycle` finishes.
    pub fn finish_of(&self, cycle: Cycle) -> Cycle {
        if self.self_timed { cycle + (self.finished - self.cycle) } else { self.finished }
    }
}

/// The number of a capture, in the order of arming.
type Id = u64;

/// Who waits for what.
struct Waiting {
    dispatch: Vec<Id>,
    commit: Vec<Id>,
    positions: Vec<Vec<Id>>,
    /// The lists of `positions` that may be in use since the last flush, one bit for each.
    occupied: [u64; POSITION_LISTS / 64],
    /// Oldest tag first.
    tags: VecDeque<(FetchTag, Id)>,
    timers: BinaryHeap<Reverse<(Cycle, Id)>>,
}

impl Waiting {
    /// `now` is the cycle that the capture was shown, and `last` the last cycle of its piece.
    #[inline]
    fn add(&mut self, id: Id, wait: Wait, machine: &Machine, now: Cycle, last: Cycle) {
        match wait {
            Wait::Dispatch => self.dispatch.push(id),
            Wait::Commit => self.commit.push(id),
            Wait::CommitOf(position) => {
                let list = position.index(machine) % POSITION_LISTS;
                self.occupied[list / 64] |= 1 << (list % 64);
                self.positions[list].push(id);
            }
            Wait::DispatchOf(tag) => {
                let younger =
                    self.tags.iter().rev().take_while(|(other, _)| tag.precedes(*other)).count();
                self.tags.insert(self.tags.len() - younger, (tag, id));
            }
            Wait::Cycles(cycles) => {
                self.timers.push(Reverse(((now + cycles.into()).max(last + 1), id)))
            }
            _ => self.timers.push(Reverse((last + 1, id))),
        }
    }

    /// Moves those that wait for something in this cycle to `woken`. Timers are left.
    #[inline]
    fn wake(&mut self, signals: &Signals, woken: &mut Vec<Id>) {
        let mut take = |list: &mut Vec<Id>| {
            list.iter().for_each(|&id| woken.push(id));
            list.clear();
        };
        if signals.flush.is_some() {
            take(&mut self.dispatch);
            take(&mut self.commit);
            for (word, occupied) in self.occupied.iter_mut().enumerate() {
                while *occupied != 0 {
                    take(&mut self.positions[word * 64 + occupied.trailing_zeros() as usize]);
                    *occupied &= *occupied - 1;
                }
            }
            woken.extend(self.tags.drain(..).map(|(_, id)| id));
            woken.extend(self.timers.drain().map(|Reverse((_, id))| id));
            return;
        }
        if !signals.committed.is_empty() {
            take(&mut self.commit);
            for op in signals.committed {
                take(&mut self.positions[op.position.index(signals.machine) % POSITION_LISTS]);
            }
        }
        if let Some(youngest) = signals.dispatched.last() {
            take(&mut self.dispatch);
            while let Some((_, id)) =
                self.tags.pop_front_if(|(tag, _)| !youngest.tag.precedes(*tag))
            {
                woken.push(id);
            }
        }
    }
}

/// One policy's registers at one stage.
pub(super) struct Captures<P: Policy> {
    pub policy: P,
    stage: Stage,
    counter: Counter,
    timer: u32,
    always_on: P::AlwaysOn,
    /// From the oldest capture that has not been handed on.
    armed: VecDeque<(Span, P::Capture)>,
    oldest: Id,
    count: u64,
    waiting: Waiting,
    woken: Vec<Id>,
}

impl<P: Policy> Captures<P> {
    pub fn new(policy: P, stage: Stage) -> Captures<P> {
        let about = policy.about();
        Captures {
            policy,
            stage,
            counter: about.counter,
            timer: about.timer,
            always_on: P::AlwaysOn::default(),
            armed: VecDeque::new(),
            oldest: 0,
            count: 0,
            waiting: Waiting {
                dispatch: Vec::new(),
                commit: Vec::new(),
                positions: vec![Vec::new(); POSITION_LISTS],
                occupied: [0; POSITION_LISTS / 64],
                tags: VecDeque::new(),
                timers: BinaryHeap::new(),
            },
            woken: Vec::new(),
        }
    }

    /// Runs through `batch`, and hands on finished captures in the order of their triggers.
    pub fn accept(
        &mut self,
        batch: &SignalBatch,
        mut hand_on: impl FnMut(&P, &Span, &P::Capture),
    ) -> Result<(), SamplingError> {
        for run in batch.runs() {
            let within = run.within(self.stage);
            pieces::for_each(&run, self.timer, |signals, cycles| {
                self.piece(signals, cycles, within)
            });
            while let Some((span, capture)) =
                self.armed.front().filter(|(span, _)| span.finished != Cycle::NEVER)
            {
                hand_on(&self.policy, span, capture);
                self.armed.pop_front();
                self.oldest += 1;
            }
            if self.armed.len() > MAX_WAITING {
                return Err(SamplingError::Stuck);
            }
        }
        Ok(())
    }

    /// Hands on the remaining captures, finished or not.
    pub fn drain(&mut self, mut hand_on: impl FnMut(&P, &Span, &P::Capture)) {
        self.armed.drain(..).for_each(|(span, capture)| hand_on(&self.policy, &span, &capture));
    }

    #[inline]
    fn piece(&mut self, signals: &Signals, cycles: u64, within: bool) {
        let last = signals.now;
        let mut woken = std::mem::take(&mut self.woken);
        self.waiting.wake(signals, &mut woken);
        while let Some(&Reverse((due, id))) =
            self.waiting.timers.peek().filter(|Reverse((due, _))| *due <= last)
        {
            self.waiting.timers.pop();
            self.show(id, &signals.at(due), last);
        }
        let (captures, triggers) = match self.counter {
            _ if !within => (0, 0),
            Counter::Ops => (self.policy.count(&self.always_on, signals), 1),
            _ => (1, cycles),
        };
        for op in 0..captures {
            self.count += triggers;
            let span = Span {
                end: self.count,
                triggers,
                cycle: last,
                finished: Cycle::NEVER,
                self_timed: false,
            };
            woken.push(self.oldest + self.armed.len() as u64);
            self.armed.push_back((span, self.policy.arm(&self.always_on, signals, op)));
        }
        woken.drain(..).for_each(|id| self.show(id, signals, last));
        self.woken = woken;
        self.policy.observe(&mut self.always_on, signals);
    }

    #[inline]
    fn show(&mut self, id: Id, signals: &Signals, last: Cycle) {
        let (span, capture) = &mut self.armed[(id - self.oldest) as usize];
        match self.policy.advance(&self.always_on, capture, signals) {
            Wait::Done => (span.finished, span.self_timed) = (signals.now, signals.is_idle()),
            wait => self.waiting.add(id, wait, signals.machine, signals.now, last),
        }
    }
}
