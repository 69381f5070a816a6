//! A data cache like BOOM's (`lsu/dcache.scala`, `lsu/mshrs.scala`).
//!
//! A missing line comes into the line buffer of its MSHR, which answers the loads that wait, and only
//! then moves it into the cache. Those steps compete with the loads and stores for the cache's ports.
//! What the cache cannot take in a cycle it refuses.

use std::collections::VecDeque;

use cyclestack_spec::Cycle;

use super::cache::Behind;
use crate::core::config::parameters;
use crate::core::position::Position;
use crate::core::sets::{Sets, Way};

/// A line moves in so many rows of 128 bits, one a cycle.
const ROWS: u64 = 4;
/// The accesses that can wait in one MSHR, and the stores that can wait in all together.
const QUEUE: usize = 16;
const STORES: u32 = 17;
/// From a request at a port to its answer.
const PIPE: u64 = 2;
/// From the start of a write-back until the next can start: the rows are read and sent, and acknowledged.
const WRITE_BACK: u64 = 19;

/// A load or store, as it asks the cache.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// The instruction that waits for the data. A store waits for nothing.
    pub load: Option<Position>,
    pub writes: bool,
}

pub(super) enum Lookup {
    Hit,
    /// It waits in an MSHR.
    Miss {
        from_dram: bool,
    },
    Refused,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Free,
    /// The line buffer holds a line that nothing has asked for. A miss may take the MSHR.
    Prefetched,
    /// The line is on its way.
    Refill,
    /// The waiting loads read the line buffer, as far as the first store.
    AnswerLoads {
        answered: bool,
    },
    ReadVictim,
    ClearVictim,
    WriteBack,
    Fill {
        rows_left: u64,
    },
    /// All that still waits goes through the cache again.
    Replay,
    WriteTag,
    Finish {
        prefetched: bool,
    },
}

#[derive(Clone)]
struct Mshr {
    phase: Phase,
    /// When it takes its next step.
    next: Cycle,
    line: u64,
    /// The way that the line will take.
    way: Way,
    dirty: bool,
    from_dram: bool,
    /// Each waiting access, with the cycle in which it came.
    queue: VecDeque<(Request, Cycle)>,
}

impl Mshr {
    fn is_available(&self) -> bool {
        matches!(self.phase, Phase::Free | Phase::Prefetched)
    }
}

/// Its cycles are those in which a hit has its data.
#[derive(Clone)]
pub(super) struct LineBuffers {
    /// Whether each line is dirty.
    lines: Sets<bool>,
    mshrs: Box<[Mshr]>,
    /// The MSHR that each set has, of which it can have only one.
    of_set: Box<[Option<u8>]>,
    /// Those that have steps to take, in their order.
    busy: Vec<usize>,
    /// MSHRs are given out in turn, from this one on.
    turn: usize,
    stores: u32,
    /// The last cycles in which an access went to an MSHR, a miss got a new one, and a store hit.
    asked: Cycle,
    allocated: Cycle,
    stored: Cycle,
    /// The cycles from `ports_from` on in which the cache needs its ports itself, a bit for each.
    ports_taken: u64,
    ports_from: Cycle,
    write_back_ends: Cycle,
    /// The lines that the prefetcher is going to ask for, and from when.
    prefetches: std::ops::Range<u64>,
    prefetch_from: Cycle,
    /// The first cycle in which an MSHR takes a step.
    next: Cycle,
    rules: parameters::Cache,
}

impl LineBuffers {
    pub fn new(cache: &parameters::Cache) -> LineBuffers {
        let free = || Mshr {
            phase: Phase::Free,
            next: Cycle::NEVER,
            line: 0,
            way: Way::default(),
            dirty: false,
            from_dram: false,
            queue: VecDeque::new(),
        };
        LineBuffers {
            lines: Sets::of_cache(cache),
            mshrs: (0..cache.mshrs).map(|_| free()).collect(),
            of_set: vec![None; (cache.lines() / cache.ways) as usize].into(),
            busy: Vec::new(),
            turn: 0,
            stores: 0,
            asked: Cycle(0),
            allocated: Cycle(0),
            stored: Cycle(0),
            ports_taken: 0,
            ports_from: Cycle(0),
            write_back_ends: Cycle(0),
            prefetches: 0..0,
            prefetch_from: Cycle::NEVER,
            next: Cycle::NEVER,
            rules: *cache,
        }
    }

    #[inline(always)]
    pub fn holds(&mut self, line: u64) -> bool {
        self.lines.peek(line).is_some()
    }

    /// The first cycle in which it has something to do.
    #[inline(always)]
    pub fn next_event(&self) -> Cycle {
        self.next.min(self.prefetch_from)
    }

    /// Whether no miss is under way.
    pub fn is_idle(&self) -> bool {
        self.next == Cycle::NEVER
    }

    /// Whether loads and stores have the ports in this cycle.
    #[inline(always)]
    pub fn has_ports(&self, now: Cycle) -> bool {
        self.ports_taken.unbounded_shr((now.0 - self.ports_from.0).min(64) as u32) & 1 == 0
    }

    /// Takes the ports for some `cycles` from this one on, if it is free. What they carry then would
    /// have been looked up [`PIPE`] cycles later.
    fn take_ports(&mut self, now: Cycle, cycles: u64) -> bool {
        self.ports_taken = self.ports_taken.unbounded_shr((now - self.ports_from).min(64) as u32);
        self.ports_from = now;
        let free = self.has_ports(now + PIPE);
        self.ports_taken |= if free { ((1 << cycles) - 1) << PIPE } else { 0 };
        free
    }

    #[inline(always)]
    fn set(&self, line: u64) -> usize {
        line as usize & (self.of_set.len() - 1)
    }

    /// Makes an access with no MSHR and no prefetch. Returns when it has its data.
    #[inline(always)]
    pub fn warm(&mut self, line: u64, writes: bool, now: Cycle, behind: &mut Behind) -> Cycle {
        if let Some(dirty) = self.lines.touch(line) {
            *dirty |= writes;
            return now;
        }
        if let Some((victim, true)) = self.lines.insert(line, writes) {
            behind.write_back(victim, now);
        }
        behind.read(line, now).ready
    }

    /// Makes an access that has a port.
    #[inline(always)]
    pub fn access(
        &mut self,
        line: u64,
        request: Request,
        now: Cycle,
        behind: &mut Behind,
    ) -> Lookup {
        let undisturbed = self.of_set[self.set(line)].is_none() && !self.rules.blocks;
        // A first store to a line must have an MSHR mark it as dirty.
        let hit = self.lines.touch(line).is_some_and(|&mut dirty| dirty || !request.writes);
        let lookup = if hit && undisturbed {
            Lookup::Hit
        } else {
            self.ask(line, hit, Some(request), now, behind)
        };
        if request.writes && matches!(lookup, Lookup::Hit) {
            self.stored = now;
        }
        lookup
    }

    /// Asks the MSHRs about an access, or a prefetch.
    #[inline(never)]
    fn ask(
        &mut self,
        line: u64,
        hit: bool,
        request: Option<Request>,
        now: Cycle,
        behind: &mut Behind,
    ) -> Lookup {
        let own = self.of_set[self.set(line)].map(usize::from);
        if self.rules.blocks && !self.mshrs.iter().any(Mshr::is_available) {
            return Lookup::Refused;
        }
        match own.map(|index| &self.mshrs[index]) {
            Some(mshr) if mshr.line == line => {}
            // The line may be the one that is being replaced.
            Some(mshr)
                if hit
                    && !mshr.is_available()
                    && self.lines.at(mshr.way).is_some_and(|(victim, _)| victim == line) =>
            {
                return Lookup::Refused;
            }
            _ if hit => return Lookup::Hit,
            _ => {}
        }
        let writes = request.is_some_and(|request| request.writes);
        if std::mem::replace(&mut self.asked, now) == now || writes && self.stores == STORES {
            return Lookup::Refused;
        }
        let Some(index) = own.or_else(|| self.allocate(line, now, behind)) else {
            return Lookup::Refused;
        };
        let mshr = &mut self.mshrs[index];
        match mshr.phase {
            Phase::Prefetched if mshr.line != line => {
                self.vacate(index);
                return Lookup::Refused;
            }
            _ if mshr.line != line || mshr.queue.len() == QUEUE => return Lookup::Refused,
            Phase::WriteTag | Phase::Finish { .. } => return Lookup::Refused,
            Phase::Prefetched => (mshr.phase, mshr.next) = (Phase::ReadVictim, now + 1),
            _ => {}
        }
        mshr.queue.extend(request.map(|request| (request, now)));
        self.stores += u32::from(writes);
        self.next = self.next.min(mshr.next);
        if let Err(place) = self.busy.binary_search(&index) {
            self.busy.insert(place, index);
        }
        Lookup::Miss { from_dram: mshr.from_dram && mshr.phase == Phase::Refill }
    }

    /// Gives a line an MSHR. That cannot be done in two cycles in a row.
    fn allocate(&mut self, line: u64, now: Cycle, behind: &mut Behind) -> Option<usize> {
        let mut in_turn = (self.turn..self.mshrs.len()).chain(0..self.turn);
        let index = in_turn.find(|&index| self.mshrs[index].is_available())?;
        if self.allocated + 1 == now {
            return None;
        }
        (self.turn, self.allocated) = ((self.turn + 1) % self.mshrs.len(), now);
        self.vacate(index);
        self.of_set[self.set(line)] = Some(index as u8);
        let mshr = &mut self.mshrs[index];
        (mshr.line, mshr.dirty) = (line, false);
        if let Some(way) = self.lines.way_of(line) {
            (mshr.way, mshr.phase, mshr.next) = (way, Phase::Replay, now + 1);
        } else {
            let reply = behind.read(line, now);
            (mshr.way, mshr.from_dram) = (self.lines.victim(line), reply.from_dram);
            (mshr.phase, mshr.next) =
                (Phase::Refill, reply.ready + self.rules.response_latency.into());
        }
        Some(index)
    }

    fn vacate(&mut self, index: usize) {
        if std::mem::replace(&mut self.mshrs[index].phase, Phase::Free) != Phase::Free {
            self.of_set[self.set(self.mshrs[index].line)] = None;
        }
    }

    /// Forgets the loads from position `first` on.
    pub fn squash(&mut self, first: Position) {
        for &index in &self.busy {
            let mshr = &mut self.mshrs[index];
            let stays = |request: &Request| request.load.is_none_or(|load| load < first);
            self.stores -=
                mshr.queue.iter().filter(|(it, _)| it.writes && !stays(it)).count() as u32;
            mshr.queue.retain(|(request, _)| stays(request));
        }
    }

    /// Ends a cycle, in which loads and stores may have left the ports `unused`. Adds each load that
    /// gets its data to `answers`, with the cycle in which it does.
    #[inline(never)]
    pub fn step(
        &mut self,
        now: Cycle,
        unused: bool,
        behind: &mut Behind,
        answers: &mut Vec<(Position, Cycle)>,
    ) {
        if self.prefetch_from <= now
            && unused
            && self.has_ports(now)
            && self.mshrs.iter().any(Mshr::is_available)
        {
            if let Some(line) = self.prefetches.next() {
                let hit = self.holds(line);
                self.ask(line, hit, None, now, behind);
            }
            self.prefetch_from = if self.prefetches.is_empty() { Cycle::NEVER } else { now + 2 };
        }
        if self.next > now {
            return;
        }
        // The line buffers have one port, and an arriving line has it first.
        let arrives = |mshr: &Mshr| mshr.phase == Phase::Refill && mshr.next < now + ROWS;
        let mut buffer_free = !self.busy.iter().any(|&index| arrives(&self.mshrs[index]));
        let (mut kept, mut next) = (0, Cycle::NEVER);
        for place in 0..self.busy.len() {
            let index = self.busy[place];
            if self.mshrs[index].next <= now {
                let (phase, cycles) = self.advance(index, now, &mut buffer_free, behind, answers);
                (self.mshrs[index].phase, self.mshrs[index].next) = (phase, now + cycles);
            }
            next = next.min(self.mshrs[index].next);
            self.busy[kept] = index;
            kept += usize::from(self.mshrs[index].next != Cycle::NEVER);
        }
        self.busy.truncate(kept);
        self.next = next;
    }

    /// Takes an MSHR's step. Gives its next phase, and the cycles until that begins.
    #[inline(always)]
    fn advance(
        &mut self,
        index: usize,
        now: Cycle,
        buffer_free: &mut bool,
        behind: &mut Behind,
        answers: &mut Vec<(Position, Cycle)>,
    ) -> (Phase, u64) {
        const FILL: Phase = Phase::Fill { rows_left: ROWS };
        let Mshr { phase, line, way, dirty, ref queue, .. } = self.mshrs[index];
        let oldest = queue.front().filter(|&&(_, came)| came < now).map(|&(request, _)| request);
        let (stay, empty) = ((phase, 1), queue.is_empty());
        match (phase, oldest) {
            (Phase::Free | Phase::Prefetched, _) => (phase, u64::MAX),
            (Phase::Refill, _) => (Phase::AnswerLoads { answered: false }, 1),
            (
                Phase::AnswerLoads { answered },
                Some(Request { load: Some(load), writes: false }),
            ) => {
                if !std::mem::take(buffer_free) {
                    return stay;
                }
                self.mshrs[index].queue.pop_front();
                let joined = if answered { self.rules.line_latency } else { 0 };
                answers.push((load, now + 1 + joined.into()));
                (Phase::AnswerLoads { answered: true }, 1)
            }
            (Phase::AnswerLoads { answered: false }, None) if empty => {
                (Phase::Finish { prefetched: true }, 2)
            }
            (Phase::AnswerLoads { answered: false }, None) => stay,
            (Phase::AnswerLoads { .. }, _) => {
                self.prefetches = line + 1..line + 1 + u64::from(self.rules.prefetch_lines);
                self.prefetch_from = now + 2 + PIPE;
                (Phase::ReadVictim, 1)
            }
            (Phase::ReadVictim | Phase::ClearVictim | Phase::WriteTag, _)
            | (Phase::Replay, Some(_))
                if !self.take_ports(now, 1) =>
            {
                stay
            }
            (Phase::ReadVictim, _) => match self.lines.at(way) {
                Some((_, true)) => (Phase::ClearVictim, 1 + PIPE),
                _ => (FILL, 1 + PIPE),
            },
            (Phase::ClearVictim, _) => (Phase::WriteBack, 1),
            (Phase::WriteBack, _) if self.write_back_ends > now => {
                (phase, self.write_back_ends - now)
            }
            (Phase::WriteBack, _) if !self.take_ports(now, 1 + ROWS) => stay,
            (Phase::WriteBack, _) => {
                self.lines
                    .at(way)
                    .into_iter()
                    .for_each(|(victim, _)| behind.write_back(victim, now));
                self.write_back_ends = now + WRITE_BACK;
                (FILL, 1 + ROWS + PIPE)
            }
            // A store that hit writes its data in the next cycle, and goes first.
            (Phase::Fill { .. }, _) if !std::mem::take(buffer_free) || self.stored + 1 == now => {
                stay
            }
            (Phase::Fill { rows_left: 1 }, _) => (Phase::Replay, 1),
            (Phase::Fill { rows_left }, _) => (Phase::Fill { rows_left: rows_left - 1 }, 1),
            (Phase::Replay, Some(Request { load, writes })) => {
                self.mshrs[index].queue.pop_front();
                self.mshrs[index].dirty |= writes;
                self.stores -= u32::from(writes);
                answers.extend(load.map(|load| (load, now + PIPE)));
                stay
            }
            (Phase::Replay, None) if empty => (Phase::WriteTag, 1),
            (Phase::Replay, None) => stay,
            (Phase::WriteTag, _) => {
                self.lines.replace(way, line, dirty);
                (Phase::Finish { prefetched: false }, 2)
            }
            (Phase::Finish { prefetched: true }, _) => (Phase::Prefetched, u64::MAX),
            (Phase::Finish { prefetched: false }, _) => {
                self.vacate(index);
                (Phase::Free, u64::MAX)
            }
        }
    }
}
