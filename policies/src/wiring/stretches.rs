//! Consecutive stretches, with an index that finds the cycle which a capture waits for.

use std::hint::select_unpredictable;
use std::ops::Deref;

use cyclestack_spec::{Cycle, FetchTag, Signals};

use super::{SignalBatch, Stretch};

/// A [`Wait`](cyclestack_spec::Wait), in terms that do not depend on when it began. A flush ends any.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Awaited {
    #[default]
    Nothing,
    /// The commit of the instruction that so many others commit before, in the whole run.
    Commit(u64),
    Dispatch,
    DispatchOf(FetchTag),
    Cycle(Cycle),
}

/// The places of the first stretches, from some one on, with a flush and with a dispatch. Where there
/// is none, that is the number of stretches.
#[derive(Clone, Copy)]
struct Next {
    flush: u32,
    dispatch: u32,
}

/// The cycles of some batches, in order.
pub struct Stretches<'a> {
    all: Vec<Stretch<'a>>,
    /// For each stretch, and for the end.
    next: Vec<Next>,
    /// For each instruction that commits, the place of its stretch; and how many committed earlier.
    commits: Vec<u32>,
    earlier: u64,
}

impl<'a> Stretches<'a> {
    /// Those of `batches`.
    pub fn of(batches: &'a [SignalBatch]) -> Stretches<'a> {
        let mut all = Vec::with_capacity(batches.iter().map(SignalBatch::expected_stretches).sum());
        batches.iter().for_each(|batch| batch.append_to(&mut all));
        Stretches::new(all)
    }

    pub(crate) fn new(all: Vec<Stretch<'a>>) -> Stretches<'a> {
        let earlier = all.first().map_or(0, |it| it.commits - it.signals.committed.len() as u64);
        let committed = all.last().map_or(0, |last| last.commits - earlier) as usize;
        let end = all.len() as u32;
        let mut later = Next { flush: end, dispatch: end };
        let (mut next, mut commits) = (vec![later; all.len() + 1], vec![end; committed + 1]);
        for ((stretch, next), place) in all.iter().zip(&mut next).zip(0..end).rev() {
            let Signals { flush, dispatched, .. } = &stretch.signals;
            // The earliest stretch with a count is the one in which the instruction before it commits.
            commits[(stretch.commits - earlier) as usize] = place;
            later.flush = if flush.is_some() { place } else { later.flush };
            later.dispatch = select_unpredictable(dispatched.is_empty(), later.dispatch, place);
            *next = later;
        }
        // The others of a group commit with its last. A loop over each group would be mispredicted.
        commits.remove(0);
        commits.iter_mut().rev().fold(end, |later, place| {
            *place = later.min(*place);
            *place
        });
        Stretches { all, next, commits, earlier }
    }

    /// The place after the stretches, from `from` on, that lie alike in each stage's time.
    pub(crate) fn end_of_alike(&self, from: usize) -> usize {
        let rest = &self.all[from..];
        from + rest.iter().take_while(|it| it.timed == rest[0].timed).count()
    }

    /// The place of the first stretch, from `from` on, that has what is `awaited` or a flush. For a
    /// cycle it is that of the flush.
    #[inline(always)]
    pub(crate) fn first_with(&self, awaited: Awaited, from: usize) -> usize {
        let Next { flush, dispatch } = self.next[from];
        let event = match awaited {
            Awaited::Commit(number) => {
                self.commits.get((number - self.earlier) as usize).map_or(flush, |&place| place)
            }
            Awaited::Dispatch => dispatch,
            _ => return self.first_with_other(awaited, from),
        };
        event.min(flush) as usize
    }

    #[inline(never)]
    fn first_with_other(&self, awaited: Awaited, from: usize) -> usize {
        let Next { flush, mut dispatch } = self.next[from];
        let Awaited::DispatchOf(tag) = awaited else { return flush as usize };
        while dispatch < flush
            && let [.., youngest] = self.all[dispatch as usize].signals.dispatched
            && youngest.tag.precedes(tag)
        {
            dispatch = self.next[dispatch as usize + 1].dispatch;
        }
        dispatch.min(flush) as usize
    }
}

impl<'a> Deref for Stretches<'a> {
    type Target = [Stretch<'a>];

    #[inline(always)]
    fn deref(&self) -> &[Stretch<'a>] {
        &self.all
    }
}
