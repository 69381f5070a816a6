//! Which captures wait for what. Each is in one list.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cyclestack_spec::{Cycle, FetchTag, Position, Signals, Wait};

/// The number of a capture, in the order of arming.
pub(super) type Id = u64;

#[derive(Default)]
pub(super) struct Waiting {
    dispatch: Vec<Id>,
    commit: Vec<Id>,
    /// The nearest to the head first.
    positions: VecDeque<(Position, Id)>,
    /// Oldest tag first.
    tags: VecDeque<(FetchTag, Id)>,
    timers: BinaryHeap<Reverse<(Cycle, Id)>>,
}

impl Waiting {
    /// `signals` are those that the capture was shown, and `last` is the last of the cycles that are
    /// taken in one step with it.
    #[inline(always)]
    pub fn add(&mut self, id: Id, wait: Wait, signals: &Signals, last: Cycle) {
        match wait {
            Wait::Dispatch => self.dispatch.push(id),
            Wait::Commit => self.commit.push(id),
            Wait::CommitOf(position) => match self.positions.back() {
                Some(&(back, _)) if signals.age(back) > signals.age(position) => {
                    self.add_position(id, position, signals)
                }
                _ => self.positions.push_back((position, id)),
            },
            Wait::DispatchOf(tag) => self.add_tag(id, tag),
            Wait::Cycles(cycles) => self.add_timer(id, (signals.now + cycles.into()).max(last + 1)),
            _ => self.add_timer(id, last + 1),
        }
    }

    #[inline(never)]
    fn add_position(&mut self, id: Id, position: Position, signals: &Signals) {
        let older = |&(other, _): &(Position, Id)| signals.age(other) <= signals.age(position);
        self.positions.insert(self.positions.partition_point(older), (position, id));
    }

    fn add_tag(&mut self, id: Id, tag: FetchTag) {
        let younger = self.tags.iter().rev().take_while(|(other, _)| tag.precedes(*other)).count();
        self.tags.insert(self.tags.len() - younger, (tag, id));
    }

    fn add_timer(&mut self, id: Id, due: Cycle) {
        self.timers.push(Reverse((due, id)));
    }

    /// Moves those that wait for something in this cycle to `woken`, which is empty. Timers are left.
    #[inline(always)]
    pub fn wake(&mut self, signals: &Signals, woken: &mut Vec<Id>) {
        if signals.flush.is_some() {
            return self.wake_all(woken);
        }
        if !self.commit.is_empty() & !signals.committed.is_empty() {
            std::mem::swap(woken, &mut self.commit);
        }
        while let Some(&(position, id)) = self.positions.front()
            && signals.commit_of(position).is_some()
        {
            self.positions.pop_front();
            woken.push(id);
        }
        if !self.dispatch.is_empty() & !signals.dispatched.is_empty() {
            self.dispatch.drain(..).for_each(|id| woken.push(id));
        }
        while let Some((_, id)) = self.tags.pop_front_if(|(tag, _)| {
            signals.dispatched.last().is_some_and(|youngest| !youngest.tag.precedes(*tag))
        }) {
            woken.push(id);
        }
    }

    #[inline(never)]
    fn wake_all(&mut self, woken: &mut Vec<Id>) {
        woken.extend(self.positions.drain(..).map(|(_, id)| id));
        woken.append(&mut self.dispatch);
        woken.append(&mut self.commit);
        woken.extend(self.tags.drain(..).map(|(_, id)| id));
        woken.extend(self.timers.drain().map(|Reverse((_, id))| id));
    }

    /// Removes the first timer that runs out by cycle `last`.
    #[inline(always)]
    pub fn due(&mut self, last: Cycle) -> Option<(Cycle, Id)> {
        self.timers.peek().filter(|Reverse((due, _))| *due <= last)?;
        self.timers.pop().map(|Reverse(timer)| timer)
    }
}
