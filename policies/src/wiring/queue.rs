//! Things that happen in order of time, in one group for each cycle.
//!
//! Which cycles have a group is not predictable, so groups are filled and read without branches.

use std::hint::select_unpredictable;

use cyclestack_spec::Cycle;

#[derive(Clone, Copy, Debug)]
struct Group {
    cycle: Cycle,
    /// The index after its last thing.
    end: usize,
}

impl Group {
    const NONE: Group = Group { cycle: Cycle::NEVER, end: 0 };
}

/// What has yet to be handed on.
pub(super) struct Queue<T> {
    items: Vec<T>,
    /// The first is [`Group::NONE`], and those up to the one at index `last` are in use.
    groups: Vec<Group>,
    last: usize,
    last_cycle: Cycle,
    /// The index of the last group that is past.
    past: usize,
}

impl<T: Copy> Queue<T> {
    pub fn new() -> Queue<T> {
        let (items, groups) = (Vec::new(), vec![Group::NONE]);
        Queue { items, groups, last: 0, last_cycle: Cycle::NEVER, past: 0 }
    }

    /// Makes room to push so many more.
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
        self.groups.resize(self.groups.len().max(self.last + 1 + more), Group::NONE);
    }

    /// Gives how many have now been pushed for `cycle`.
    #[inline(always)]
    pub fn push(&mut self, cycle: Cycle, item: T) -> usize {
        let (last, end) = (self.last + usize::from(self.last_cycle != cycle), self.items.len() + 1);
        self.items.push(item);
        (self.last, self.last_cycle) = (last, cycle);
        let groups = &mut self.groups[..];
        groups[last] = Group { cycle, end };
        end - groups[last.saturating_sub(1)].end
    }

    /// As [`Queue::push`] of each, and quicker.
    #[inline(always)]
    pub fn extend(&mut self, things: impl Iterator<Item = (Cycle, T)> + Clone) {
        let (groups, mut end) = (&mut self.groups[..], self.items.len());
        let (mut last, mut last_cycle) = (self.last, self.last_cycle);
        for (cycle, _) in things.clone() {
            (last, last_cycle, end) = (last + usize::from(last_cycle != cycle), cycle, end + 1);
            groups[last] = Group { cycle, end };
        }
        (self.last, self.last_cycle) = (last, last_cycle);
        self.items.extend(things.map(|(_, item)| item));
    }

    /// Moves past the things before cycle `end`, and gives their number.
    pub fn pass(&mut self, end: Cycle) -> u64 {
        let start = self.groups[self.past].end;
        self.past += self.groups[self.past + 1..=self.last].partition_point(|it| it.cycle < end);
        (self.groups[self.past].end - start) as u64
    }

    pub fn take_past(&mut self) -> Past<T> {
        let (past, items) = (self.past, self.groups[self.past].end);
        let groups = [&self.groups[1..=past], &[Group::NONE]].concat();
        self.groups.copy_within(past + 1..=self.last, 1);
        (self.last, self.past) = (self.last - past, 0);
        self.groups[1..=self.last].iter_mut().for_each(|group| group.end -= items);
        let mut rest = Vec::with_capacity(self.items.capacity());
        rest.extend_from_slice(&self.items[items..]);
        self.items.truncate(items + 1);
        Past { items: std::mem::replace(&mut self.items, rest), groups }
    }
}

/// The things of some consecutive cycles.
#[derive(Clone, Debug)]
pub(super) struct Past<T> {
    /// After them stands the next thing to happen, if that is known.
    items: Vec<T>,
    /// After them stands [`Group::NONE`].
    groups: Vec<Group>,
}

impl<T> Past<T> {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn cursor(&self) -> Cursor<'_, T> {
        Cursor { items: &self.items, groups: &self.groups, item: 0, group: 0 }
    }
}

/// Reads a [`Past`] cycle by cycle.
pub(super) struct Cursor<'a, T> {
    items: &'a [T],
    groups: &'a [Group],
    /// The indices of the next of each.
    item: usize,
    group: usize,
}

impl<'a, T> Cursor<'a, T> {
    #[inline(always)]
    pub fn next_cycle(&self) -> Cycle {
        self.groups[self.group].cycle
    }

    #[inline(always)]
    pub fn next_item(&self) -> Option<&'a T> {
        self.items.get(self.item)
    }

    /// Moves past the things of cycle `now`, and gives them.
    #[inline(always)]
    pub fn take(&mut self, now: Cycle) -> &'a [T] {
        let (Group { cycle, end }, start) = (self.groups[self.group], self.item);
        self.group += usize::from(cycle == now);
        self.item = select_unpredictable(cycle == now, end, start);
        &self.items[start..self.item]
    }
}
