//! Which captures wait for what. Each is in one list, which runs through the captures themselves.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::mem::{replace, take};

use cyclestack_spec::{Cycle, FetchTag, Signals, Wait};

/// Positions share so many waiting lists. A capture that is woken for another position waits again.
const POSITION_LISTS: usize = 1024;

/// The number of a capture, in the order of arming.
pub(super) type Id = u64;
/// Ends a list. No capture has this number.
pub(super) const END: Id = 0;

/// The first capture of each list.
pub(super) struct Waiting {
    dispatch: Id,
    commit: Id,
    positions: [Id; POSITION_LISTS],
    /// The lists of `positions` that may be in use since the last flush, one bit for each.
    occupied: [u64; POSITION_LISTS / 64],
    /// Whether any capture has ever waited for a position.
    follows_positions: bool,
    /// Oldest tag first.
    tags: VecDeque<(FetchTag, Id)>,
    timers: BinaryHeap<Reverse<(Cycle, Id)>>,
}

impl Waiting {
    pub fn new() -> Waiting {
        Waiting {
            dispatch: END,
            commit: END,
            positions: [END; POSITION_LISTS],
            occupied: [0; POSITION_LISTS / 64],
            follows_positions: false,
            tags: VecDeque::new(),
            timers: BinaryHeap::new(),
        }
    }

    /// Puts a capture at the front of a list, and gives the rest of that list. `signals` are those
    /// that it was shown, and `last` is the last of the cycles that are taken in one step with it.
    #[inline(always)]
    pub fn add(&mut self, id: Id, wait: Wait, signals: &Signals, last: Cycle) -> Id {
        match wait {
            Wait::Dispatch => return replace(&mut self.dispatch, id),
            Wait::Commit => return replace(&mut self.commit, id),
            Wait::CommitOf(position) => {
                let list = signals.index_of(position) % POSITION_LISTS;
                self.occupied[list / 64] |= 1 << (list % 64);
                self.follows_positions = true;
                return replace(&mut self.positions[list], id);
            }
            Wait::DispatchOf(tag) => self.add_tag(id, tag),
            Wait::Cycles(cycles) => self.add_timer(id, (signals.now + cycles.into()).max(last + 1)),
            _ => self.add_timer(id, last + 1),
        }
        END
    }

    fn add_tag(&mut self, id: Id, tag: FetchTag) {
        let younger = self.tags.iter().rev().take_while(|(other, _)| tag.precedes(*other)).count();
        self.tags.insert(self.tags.len() - younger, (tag, id));
    }

    fn add_timer(&mut self, id: Id, due: Cycle) {
        self.timers.push(Reverse((due, id)));
    }

    /// Moves the lists that wait for something in this cycle to `woken`. Timers are left.
    #[inline(always)]
    pub fn wake(&mut self, signals: &Signals, woken: &mut Vec<Id>) {
        if signals.flush.is_some() {
            return self.wake_all(woken);
        }
        if self.commit != END && !signals.committed.is_empty() {
            woken.push(take(&mut self.commit));
        }
        if self.follows_positions {
            for op in signals.committed {
                let list = &mut self.positions[signals.index_of(op.position) % POSITION_LISTS];
                if *list != END {
                    woken.push(take(list));
                }
            }
        }
        if self.dispatch != END && !signals.dispatched.is_empty() {
            woken.push(take(&mut self.dispatch));
        }
        while let Some((_, id)) = self.tags.pop_front_if(|(tag, _)| {
            signals.dispatched.last().is_some_and(|youngest| !youngest.tag.precedes(*tag))
        }) {
            woken.push(id);
        }
    }

    #[inline(never)]
    fn wake_all(&mut self, woken: &mut Vec<Id>) {
        woken.extend([take(&mut self.dispatch), take(&mut self.commit)]);
        for (word, occupied) in self.occupied.iter_mut().enumerate() {
            while *occupied != 0 {
                woken.push(take(
                    &mut self.positions[word * 64 + occupied.trailing_zeros() as usize],
                ));
                *occupied &= *occupied - 1;
            }
        }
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
