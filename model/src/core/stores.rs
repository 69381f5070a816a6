//! The store queue.

use std::ops::Range;

use cyclestack_spec::Cycle;

use super::config::parameters::Parameters;
use super::position::Slot;
use super::ring::Ring;
use crate::micro_op::Step;

/// Addresses are hashed in aligned groups of this many bytes. Of a vector's, the first and the last are.
const GRANULE_BYTES: u64 = 8;
const GRANULES: usize = 1024;

/// A store's number in program order. A flush takes numbers back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StoreId(u64);

impl StoreId {
    /// Older than every store.
    pub const NONE: StoreId = StoreId(0);
}

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub start: u64,
    pub end: u64,
}

impl Extent {
    /// What a wrong-path store touches.
    pub const NOTHING: Extent = Extent { start: 0, end: 0 };

    #[inline]
    pub fn of(step: &Step) -> Extent {
        Extent { start: step.address, end: step.address.wrapping_add(step.op.access_bytes.into()) }
    }

    #[inline]
    pub fn overlaps(self, other: Extent) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// Widened to the aligned blocks of that size that it touches.
    pub fn in_blocks_of(self, bytes: u64) -> Extent {
        Extent { start: self.start / bytes * bytes, end: self.end.next_multiple_of(bytes) }
    }

    #[inline]
    pub fn covers(self, other: Extent) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    #[inline]
    fn granules(self) -> [usize; 2] {
        [self.start, self.end.wrapping_sub(1)]
            .map(|byte| (byte / GRANULE_BYTES) as usize % GRANULES)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub pc: u64,
    /// Its place in the window, until it commits.
    pub slot: Slot,
    pub extent: Extent,
    /// Whether its address has issued, so that younger loads can see it.
    pub addressed: bool,
    /// When it has both its translated address and its data: never, until both have issued.
    pub done: Cycle,
    /// Whether a load of its bytes has gone before its address.
    pub overtaken: bool,
    /// Whether a load waits for it to commit.
    pub awaited: bool,
    /// When it has been written to the cache and its entry is free: never, until it commits.
    pub drained: Cycle,
}

impl Store {
    #[inline(always)]
    pub fn new(pc: u64, slot: Slot, extent: Extent) -> Store {
        let (done, drained) = (Cycle::NEVER, Cycle::NEVER);
        Store {
            pc,
            slot,
            extent,
            addressed: false,
            done,
            overtaken: false,
            awaited: false,
            drained,
        }
    }
}

pub(super) struct StoreQueue {
    stores: Ring<Store>,
    /// The number of the next store. The queue holds those of the last `capacity` that have not drained.
    tail: u64,
    /// The numbers of those that have committed, and have yet to ask the cache.
    unwritten: Range<u64>,
    capacity: u64,
    /// No store in the queue that touches a granule is younger than this. It spares most loads a search.
    youngest: [StoreId; GRANULES],
    /// When the last committed store drains.
    drained: Cycle,
    release_delay: u64,
}

impl StoreQueue {
    pub fn new(core: &Parameters) -> StoreQueue {
        let capacity = core.store_queue;
        let vacant = Store { drained: Cycle(0), ..Store::new(0, Slot(0), Extent::NOTHING) };
        StoreQueue {
            stores: Ring::new(capacity, vacant),
            tail: u64::from(capacity) + 1,
            unwritten: u64::from(capacity) + 1..u64::from(capacity) + 1,
            capacity: capacity.into(),
            youngest: [StoreId::NONE; GRANULES],
            drained: Cycle(0),
            release_delay: core.release_delay.into(),
        }
    }

    /// The store that must drain before another can enter.
    #[inline]
    pub fn blocker(&self) -> &Store {
        &self.stores[self.tail - self.capacity]
    }

    /// When dispatch learns that the queue has a free entry.
    #[inline(always)]
    pub fn next_free(&self) -> Cycle {
        match self.blocker().drained {
            // In cycle 0, the entry has been free all along.
            Cycle(0) => Cycle(0),
            drained => drained + self.release_delay,
        }
    }

    /// The store that entered last.
    pub fn newest(&self) -> &Store {
        &self.stores[self.tail - 1]
    }

    /// When every store that has committed so far has drained, if that is known.
    pub fn drained(&self) -> Cycle {
        if self.has_unwritten() { Cycle::NEVER } else { self.drained }
    }

    #[inline]
    pub fn push(&mut self, store: Store) -> StoreId {
        let id = StoreId(self.tail);
        self.tail += 1;
        self.stores[id.0] = store;
        store.extent.granules().into_iter().for_each(|granule| self.youngest[granule] = id);
        id
    }

    /// Removes the store that entered last.
    #[inline]
    pub fn pop(&mut self) {
        self.tail -= 1;
        // The entry again stands for the older store that it replaced, which had drained.
        self.stores[self.tail].drained = Cycle(0);
    }

    /// A store that has not committed.
    #[inline]
    pub fn entry(&mut self, id: StoreId) -> &mut Store {
        &mut self.stores[id.0]
    }

    /// Whether a store is still in the queue.
    #[inline]
    pub fn holds(&self, id: StoreId, now: Cycle) -> bool {
        (id.0 + self.capacity >= self.tail) & (self.stores[id.0].drained > now)
    }

    /// A store so far, after which none touches any byte of `load`. It is mostly the last that does.
    #[inline]
    pub fn bound_for(&self, load: Extent) -> StoreId {
        let [first, last] = load.granules().map(|granule| self.youngest[granule]);
        first.max(last).min(StoreId(self.tail - 1))
    }

    /// The youngest store in the queue that touches any byte of `load`, from `bound` back.
    #[inline]
    pub fn youngest_to(&self, load: Extent, bound: StoreId, now: Cycle) -> Option<StoreId> {
        let mut held = (0..=bound.0).rev().map(StoreId).take_while(|&id| self.holds(id, now));
        held.find(|id| self.stores[id.0].extent.overlaps(load))
    }

    /// Whether a store can forward to a load that issues in cycle `now`.
    #[inline]
    pub fn has_data(&self, id: StoreId, now: Cycle) -> bool {
        self.stores[id.0].done <= now + 1
    }

    /// Notes that the oldest store in the window has committed.
    #[inline]
    pub fn commit(&mut self) {
        self.unwritten.end += 1;
    }

    #[inline]
    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    #[inline]
    pub fn oldest_unwritten(&self) -> Extent {
        self.stores[self.unwritten.start].extent
    }

    /// Drains that store, which the cache answers in cycle `written`: in order, and one a cycle.
    #[inline]
    pub fn drain(&mut self, written: Cycle) -> &Store {
        self.drained = written.max(Cycle(self.drained.0 + 1));
        let store = &mut self.stores[self.unwritten.start];
        self.unwritten.start += 1;
        store.drained = self.drained;
        store
    }
}
