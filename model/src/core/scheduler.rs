//! The issue queues and their ports.
//!
//! An instruction whose operands' times are known sits on a timing wheel until they come, and moves
//! on a spoke for each cycle in which it gets no port. A spoke is a bitset over the window's slots, so
//! the oldest ready instruction is its first set bit after the head.

use cyclestack_spec::Cycle;

use super::config::MAX_QUEUES;
use super::config::parameters::{Parameters, Unit};
use super::routes::Route;
use super::window::{Slot, Uop};

/// The cycles that the wheel spans. An instruction that must wait longer is put back on it.
const SPOKES: u64 = WORD;
/// The slots in one word of a bitset.
pub(super) const WORD: u64 = u64::BITS as u64;

/// One bit for each port.
pub(super) type PortSet = u64;

pub(super) struct Scheduler {
    /// For each word of slots, its part of every spoke.
    wheel: Box<[u64]>,
    /// One bit for each spoke that may hold an instruction.
    loaded_spokes: u64,
    free_entries: [u16; MAX_QUEUES],
    ports: [[PortSet; Unit::ALL.len().next_power_of_two()]; MAX_QUEUES],
    /// When each port's integer and floating-point divider is free.
    dividers: [[Cycle; PortSet::BITS as usize]; 2],
}

impl Scheduler {
    /// `slots` are the window's, at least a word more than the ROB's entries.
    pub fn new(core: &Parameters, slots: u32) -> Scheduler {
        let mut scheduler = Scheduler {
            wheel: vec![0; slots as usize].into(),
            loaded_spokes: 0,
            free_entries: [0; MAX_QUEUES],
            ports: [[0; Unit::ALL.len().next_power_of_two()]; MAX_QUEUES],
            dividers: [[Cycle(0); PortSet::BITS as usize]; 2],
        };
        let mut port = 0;
        for (index, queue) in core.queues.iter().enumerate() {
            scheduler.free_entries[index] = queue.entries as u16;
            for ports in queue.ports.iter().flat_map(|ports| (0..ports.count).map(move |_| ports)) {
                for &unit in &ports.units {
                    scheduler.ports[index][unit as usize] |= 1 << port;
                }
                port += 1;
            }
        }
        scheduler
    }

    /// The queue on `route` with the most free entries; the last of equals.
    #[inline]
    pub fn steer(&self, route: &Route) -> u8 {
        let (mut best, mut others) = (route.first_queue, route.other_queues);
        while others != 0 {
            let other = others.trailing_zeros() as u8;
            best = if self.room(other) >= self.room(best) { other } else { best };
            others &= others - 1;
        }
        best
    }

    #[inline]
    pub fn room(&self, queue: u8) -> u16 {
        self.free_entries[usize::from(queue) % MAX_QUEUES]
    }

    #[inline]
    pub fn take_entry(&mut self, queue: u8) {
        self.free_entries[usize::from(queue) % MAX_QUEUES] -= 1;
    }

    #[inline]
    pub fn free_entry(&mut self, queue: u8) {
        self.free_entries[usize::from(queue) % MAX_QUEUES] += 1;
    }

    /// The ports through which `queue` reaches `unit`.
    #[inline]
    pub fn ports(&self, queue: u8, unit: Unit) -> PortSet {
        self.ports[usize::from(queue) % MAX_QUEUES][unit as usize]
    }

    /// Those of `ports` whose divider is free; or else, when the first of them is.
    pub fn idle_dividers(&self, unit: Unit, ports: PortSet, now: Cycle) -> Result<PortSet, Cycle> {
        let dividers = &self.dividers[usize::from(unit == Unit::FloatDivide)];
        let (mut rest, mut idle, mut first) = (ports, 0, Cycle::NEVER);
        while rest != 0 {
            let port = rest.trailing_zeros() as usize;
            idle |= PortSet::from(dividers[port] <= now) << port;
            first = first.min(dividers[port]);
            rest &= rest - 1;
        }
        if idle == 0 { Err(first) } else { Ok(idle) }
    }

    pub fn occupy_divider(&mut self, unit: Unit, port: u32, until: Cycle) {
        self.dividers[usize::from(unit == Unit::FloatDivide)][port as usize] = until;
    }

    /// The word of the spoke for `cycle` that `slot` is in.
    #[inline]
    fn word(&mut self, slot: Slot, cycle: u64) -> &mut u64 {
        &mut self.wheel[(u64::from(slot.0) / WORD * SPOKES + cycle % SPOKES) as usize]
    }

    /// Puts an instruction on the wheel until `uop.ready`, which is after `now`; unless it has yet
    /// to learn when some operand comes.
    #[inline]
    pub fn schedule(&mut self, slot: Slot, uop: &mut Uop, now: Cycle) {
        if uop.unknown_operands == 0 {
            let due = uop.ready.cycle().0.min(now.0 + SPOKES - 1);
            uop.spoke = due as u8;
            *self.word(slot, due) |= 1 << (u64::from(slot.0) % WORD);
            self.loaded_spokes |= 1 << (due % SPOKES);
        }
    }

    /// Removes an instruction that has not issued, at the end of cycle `now`.
    #[inline]
    pub fn cancel(&mut self, slot: Slot, uop: &Uop, now: Cycle) {
        for cycle in [uop.spoke.into(), now.0 + 1] {
            *self.word(slot, cycle) &= !(1 << (u64::from(slot.0) % WORD));
        }
        self.free_entry(uop.queue);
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
