//! The issue queues and their ports.
//!
//! An instruction whose operands' times are known sits on a timing wheel until they come, and then
//! in the ready set until it gets a port. Both are bitsets over the window's slots, so the oldest
//! ready instruction is the first set bit after the head.

use cyclestack_spec::Cycle;

use super::config::MAX_QUEUES;
use super::config::parameters::{Parameters, Unit};
use super::ring::Ring;
use super::window::Uop;

/// The cycles that the wheel spans. An instruction that must wait longer is put back on it.
const SPOKES: u64 = 64;
/// The slots in one word of a bitset.
pub(super) const WORD: u64 = u64::BITS as u64;

/// One bit for each port.
pub(super) type PortSet = u64;

/// 64 slots of the window.
#[derive(Clone)]
struct Word {
    ready: u64,
    wheel: [u64; SPOKES as usize],
}

pub(super) struct Scheduler {
    words: Ring<Word>,
    /// One bit for each spoke that may hold an instruction.
    loaded_spokes: u64,
    free_entries: [u16; MAX_QUEUES],
    ports: [[PortSet; Unit::ALL.len()]; MAX_QUEUES],
    /// When each port's integer and floating-point divider is free.
    dividers: [[Cycle; PortSet::BITS as usize]; 2],
}

impl Scheduler {
    /// `slots` is the capacity of the window's ring, and at least a word more than the ROB's.
    pub fn new(core: &Parameters, slots: u32) -> Scheduler {
        let blank = Word { ready: 0, wheel: [0; SPOKES as usize] };
        let mut scheduler = Scheduler {
            words: Ring::new(slots.div_ceil(WORD as u32), blank),
            loaded_spokes: 0,
            free_entries: [0; MAX_QUEUES],
            ports: [[0; Unit::ALL.len()]; MAX_QUEUES],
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

    /// The one of `queues` with the most free entries, the last of equals; none if all are full.
    #[inline]
    pub fn steer(&self, queues: u16) -> Option<u8> {
        let free = |queue: u32| self.free_entries[queue as usize % MAX_QUEUES];
        let mut best = queues.trailing_zeros();
        let mut others = queues & (queues - 1);
        while others != 0 {
            let other = others.trailing_zeros();
            best = if free(other) >= free(best) { other } else { best };
            others &= others - 1;
        }
        (free(best) > 0).then_some(best as u8)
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

    /// Puts the instruction in `slot` on the wheel until `uop.ready`, which is after `now`.
    #[inline]
    pub fn schedule(&mut self, slot: u64, uop: &mut Uop, now: Cycle) {
        let spoke = uop.ready.0.min(now.0 + SPOKES - 1) % SPOKES;
        uop.spoke = spoke as u8;
        self.words[slot / WORD].wheel[spoke as usize] |= 1 << (slot % WORD);
        self.loaded_spokes |= 1 << spoke;
    }

    /// Removes an instruction that has not issued.
    #[inline]
    pub fn cancel(&mut self, slot: u64, uop: &Uop) {
        let (word, others) = (&mut self.words[slot / WORD], !(1 << (slot % WORD)));
        word.ready &= others;
        word.wheel[usize::from(uop.spoke) % SPOKES as usize] &= others;
        self.free_entry(uop.queue);
    }

    /// Turns the wheel to `now`. The caller then calls [`Scheduler::take_ready`] for each word in use.
    #[inline]
    pub fn turn(&mut self, now: Cycle) {
        self.loaded_spokes &= !(1 << (now.0 % SPOKES));
    }

    /// Removes and returns the instructions of one word that are ready or due.
    #[inline]
    pub fn take_ready(&mut self, word: u64, now: Cycle) -> u64 {
        let Word { ready, wheel } = &mut self.words[word];
        std::mem::take(ready) | std::mem::take(&mut wheel[(now.0 % SPOKES) as usize])
    }

    /// Puts back the ready instructions of one word that got no port.
    #[inline]
    pub fn keep_ready(&mut self, word: u64, ready: u64) {
        self.words[word].ready = ready;
    }

    /// The next cycle after `now` in which an instruction may be due.
    pub fn next_due(&self, now: Cycle) -> Cycle {
        match self.loaded_spokes.rotate_right(((now.0 + 1) % SPOKES) as u32) {
            0 => Cycle::NEVER,
            spokes => now + 1 + u64::from(spokes.trailing_zeros()),
        }
    }
}
