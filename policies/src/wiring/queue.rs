//! Things that happen in order of time, in one group for each cycle.

use std::hint::select_unpredictable;

use cyclestack_spec::Cycle;

#[derive(Clone, Copy)]
struct Group {
    cycle: Cycle,
    size: u32,
}

impl Group {
    const NONE: Group = Group { cycle: Cycle::NEVER, size: 0 };
}

/// Which cycles have a group is not predictable, so it is filled and read without branches.
pub(super) struct Queue<T> {
    items: Vec<T>,
    /// Those before `end` are in use, and `last` is a copy of the last of them.
    groups: Vec<Group>,
    end: usize,
    last: Group,
    /// How many groups and items are past.
    past_groups: usize,
    past_items: usize,
}

impl<T: Copy> Queue<T> {
    pub fn new() -> Queue<T> {
        let (items, groups) = (Vec::new(), Vec::new());
        Queue { items, groups, end: 0, last: Group::NONE, past_groups: 0, past_items: 0 }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Makes room to push so many more.
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
        self.groups.resize(self.groups.len().max(self.end + more), Group::NONE);
    }

    #[inline(always)]
    pub fn push(&mut self, cycle: Cycle, item: T) {
        let size = self.size_in(cycle);
        (self.end, self.last) =
            (self.end + usize::from(size == 0), Group { cycle, size: size + 1 });
        self.groups[self.end - 1] = self.last;
        self.items.push(item);
    }

    /// How many have been pushed for `cycle`, if none has been for a later one.
    #[inline(always)]
    pub fn size_in(&self, cycle: Cycle) -> u32 {
        select_unpredictable(self.last.cycle == cycle, self.last.size, 0)
    }

    #[inline(always)]
    fn next(&self) -> Group {
        self.groups[..self.end].get(self.past_groups).copied().unwrap_or(Group::NONE)
    }

    #[inline(always)]
    pub fn next_cycle(&self) -> Cycle {
        self.next().cycle
    }

    /// Moves past the things of cycle `now`, and gives them.
    #[inline(always)]
    pub fn advance(&mut self, now: Cycle) -> &[T] {
        let (next, first) = (self.next(), self.past_items);
        self.past_groups += usize::from(next.cycle == now);
        self.past_items += select_unpredictable(next.cycle == now, next.size, 0) as usize;
        &self.items[first..self.past_items]
    }

    pub fn take_past(&mut self) -> Vec<T> {
        let (groups, past) =
            (std::mem::take(&mut self.past_groups), std::mem::take(&mut self.past_items));
        self.groups.copy_within(groups..self.end, 0);
        self.end -= groups;
        let mut rest = Vec::with_capacity(self.items.capacity());
        rest.extend_from_slice(&self.items[past..]);
        self.items.truncate(past);
        std::mem::replace(&mut self.items, rest)
    }
}
