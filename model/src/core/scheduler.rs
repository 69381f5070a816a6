//! The issue queues and their ports.
//!
//! An instruction whose operands' times are known sits on a timing wheel until they come, and moves
//! on a spoke for each cycle in which it gets no port. A spoke is a bitset over the window's slots, so
//! the oldest ready instruction is its first set bit after the head.

use cyclestack_spec::Cycle;

use super::config::MAX_QUEUES;
use super::config::parameters::{FunctionalUnit, Parameters};
use super::routes::Route;
use super::window::{Slot, Uop};

/// The cycles that the wheel spans. An instruction that must wait longer comes up early, and is put
/// back on it.
const SPOKES: u64 = WORD;
/// The slots in one word of a bitset.
pub(super) const WORD: u64 = u64::BITS as u64;

/// One bit for each port.
pub(super) type PortSet = u64;

/// An issue queue, and the unit that an instruction in it needs.
#[derive(Clone, Copy)]
pub(super) struct Way(u8);

impl Way {
    pub const BLANK: Way = Way(0);
    const COUNT: usize = 1 << u8::BITS;

    #[inline]
    pub fn new(queue: u32, unit: FunctionalUnit) -> Way {
        const { assert!(MAX_QUEUES * FunctionalUnit::ALL.len() <= Way::COUNT) };
        Way(unit as u8 * MAX_QUEUES as u8 + queue as u8)
    }

    #[inline]
    pub fn queue(self) -> usize {
        usize::from(self.0) % MAX_QUEUES
    }
}

pub(super) struct Scheduler {
    /// For each word of slots, its part of every spoke.
    wheel: Box<[[u64; SPOKES as usize]]>,
    /// One bit for each spoke that may hold an instruction.
    loaded_spokes: u64,
    free_entries: [u32; MAX_QUEUES],
    ports: [PortSet; Way::COUNT],
    /// When each port's integer and floating-point divider is free.
    dividers: [[Cycle; PortSet::BITS as usize]; 2],
}

impl Scheduler {
    /// `slots` are the window's, at least a word more than the ROB's entries.
    pub fn new(core: &Parameters, slots: u32) -> Scheduler {
        let mut scheduler = Scheduler {
            wheel: vec![[0; SPOKES as usize]; (u64::from(slots) / WORD) as usize].into(),
            loaded_spokes: 0,
            free_entries: [0; MAX_QUEUES],
            ports: [0; Way::COUNT],
            dividers: [[Cycle(0); PortSet::BITS as usize]; 2],
        };
        let mut port = 0;
        for (queue, index) in core.queues.iter().zip(0..) {
            scheduler.free_entries[index as usize] = queue.entries;
            for ports in queue.ports.iter().flat_map(|ports| (0..ports.count).map(move |_| ports)) {
                for &unit in &ports.units {
                    scheduler.ports[usize::from(Way::new(index, unit).0)] |= 1 << port;
                }
                port += 1;
            }
        }
        scheduler
    }

    /// The way through the queue on `route` with the most free entries; the last of equals.
    #[inline]
    pub fn steer(&self, route: &Route) -> Way {
        let (mut best, mut others) = (route.way, route.other_queues);
        while others != 0 {
            let other = Way::new(others.trailing_zeros(), route.unit);
            best = if self.room(other) >= self.room(best) { other } else { best };
            others &= others - 1;
        }
        best
    }

    #[inline]
    pub fn room(&self, way: Way) -> u32 {
        self.free_entries[way.queue()]
    }

    #[inline]
    pub fn take_entry(&mut self, way: Way) {
        self.free_entries[way.queue()] -= 1;
    }

    #[inline]
    pub fn free_entry(&mut self, way: Way) {
        self.free_entries[way.queue()] += 1;
    }

    /// The ports through which a queue reaches a unit.
    #[inline]
    pub fn ports(&self, way: Way) -> PortSet {
        self.ports[usize::from(way.0)]
    }

    /// Those of `ports` whose divider is free; or else, when the first of them is.
    pub fn idle_dividers(
        &self,
        unit: FunctionalUnit,
        ports: PortSet,
        now: Cycle,
    ) -> Result<PortSet, Cycle> {
        let dividers = &self.dividers[usize::from(unit == FunctionalUnit::FloatDivide)];
        let (mut rest, mut idle, mut first) = (ports, 0, Cycle::NEVER);
        while rest != 0 {
            let port = rest.trailing_zeros() as usize;
            idle |= PortSet::from(dividers[port] <= now) << port;
            first = first.min(dividers[port]);
            rest &= rest - 1;
        }
        if idle == 0 { Err(first) } else { Ok(idle) }
    }

    pub fn occupy_divider(&mut self, unit: FunctionalUnit, port: u32, until: Cycle) {
        self.dividers[usize::from(unit == FunctionalUnit::FloatDivide)][port as usize] = until;
    }

    /// The word of the spoke for `cycle` that `slot` is in.
    #[inline]
    fn word(&mut self, slot: Slot, cycle: u64) -> &mut u64 {
        &mut self.wheel[slot.index() / WORD as usize][(cycle % SPOKES) as usize]
    }

    /// Puts an instruction on the wheel until `uop.ready`, which is a later cycle; unless it has yet
    /// to learn when some operand comes.
    #[inline(always)]
    pub fn schedule(&mut self, slot: Slot, uop: &Uop) {
        if uop.unknown_operands == 0 {
            let due = uop.ready.cycle().0;
            *self.word(slot, due) |= 1 << (slot.index() as u64 % WORD);
            self.loaded_spokes |= 1 << (due % SPOKES);
        }
    }

    /// Takes some `instructions` of the word that starts at `first` off the wheel.
    pub fn cancel(&mut self, first: Slot, instructions: u64) {
        let mut spokes = self.loaded_spokes;
        while spokes != 0 {
            *self.word(first, spokes.trailing_zeros().into()) &= !instructions;
            spokes &= spokes - 1;
        }
    }

    /// Turns the wheel to `now`. If it says that anything may be due, the caller must
    /// [`Scheduler::take_due`] each word of the window.
    #[inline]
    pub fn turn(&mut self, now: Cycle) -> bool {
        let spoke = self.loaded_spokes & 1 << (now.0 % SPOKES);
        self.loaded_spokes ^= spoke;
        spoke != 0
    }

    /// Removes and returns the instructions that are due, of the word that starts at `first`.
    #[inline]
    pub fn take_due(&mut self, first: Slot, now: Cycle) -> u64 {
        std::mem::take(self.word(first, now.0))
    }

    /// Makes those instructions of a word that got no port due again in the next cycle.
    #[inline]
    pub fn postpone(&mut self, first: Slot, instructions: u64, now: Cycle) {
        *self.word(first, now.0 + 1) |= instructions;
        self.loaded_spokes |= 1 << ((now.0 + 1) % SPOKES);
    }

    /// The next cycle after `now` in which an instruction may be due.
    pub fn next_due(&self, now: Cycle) -> Cycle {
        match self.loaded_spokes.rotate_right(((now.0 + 1) % SPOKES) as u32) {
            0 => Cycle::NEVER,
            spokes => now + 1 + u64::from(spokes.trailing_zeros()),
        }
    }
}
