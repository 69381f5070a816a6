//! The memory hierarchy, as fetch and the load and store units see it.

mod cache;
mod dram;
mod line_buffers;
mod tlb;

use cyclestack_spec::{Cause, Causes, Cycle};

use super::config::parameters::{LINE_BYTES, Parameters};
use super::position::{Position, Stamp};
use super::stores::Extent;
use cache::{Behind, Cache};
use dram::Dram;
pub(super) use line_buffers::Request;
use line_buffers::{LineBuffers, Lookup};
use tlb::{Tlb, Walker};

/// When an access is done, and the misses that it waited for.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub ready: Cycle,
    pub events: Causes,
}

impl Access {
    #[inline(always)]
    fn plain(ready: Cycle) -> Access {
        Access { ready, events: Causes::NONE }
    }
}

/// What the L1D makes of an access.
pub(super) enum Outcome {
    Done(Access),
    /// It has these events, and a later [`Memory::step`] answers it.
    Missed(Causes),
    /// It must ask again, and has these events so far.
    Refused(Causes),
}

#[derive(Clone)]
enum DataCache {
    Timed(Box<Cache>),
    LineBuffers(Box<LineBuffers>),
}

#[derive(Clone)]
pub(super) struct Memory {
    l1i: Cache,
    l1d: DataCache,
    /// From a load's issue until the L1D has looked it up.
    hit_latency: u64,
    /// The first cycle in which [`Memory::step`] has something to do.
    next_step: Cycle,
    /// The levels that instructions and data share, the nearest first.
    outer: Box<[Cache]>,
    dram: Dram,
    itlb: Tlb,
    dtlb: Tlb,
    walker: Walker,
    /// What a miss in the L1D adds, if the next level has the line.
    miss_penalty: u64,
}

impl Memory {
    pub fn new(core: &Parameters) -> Memory {
        let outer = [&core.l2, &core.llc].into_iter().filter(|cache| cache.kib > 0);
        Memory {
            l1i: Cache::new(&core.l1i),
            l1d: match core.line_buffers {
                true => DataCache::LineBuffers(LineBuffers::new(&core.l1d).into()),
                false => DataCache::Timed(Cache::new(&core.l1d).into()),
            },
            hit_latency: (1 + core.l1d.latency).into(),
            next_step: Cycle::NEVER,
            miss_penalty: outer
                .clone()
                .next()
                .map_or(0, |next| next.latency + core.l1d.response_latency)
                .into(),
            outer: outer.map(Cache::new).collect(),
            dram: Dram::new(&core.dram, core.clock_ghz),
            itlb: Tlb::new(core.tlb.instruction_entries),
            dtlb: Tlb::new(core.tlb.data_entries),
            walker: Walker::new(&core.tlb),
        }
    }

    /// Makes an access that nothing overlaps, from cycle `at` on. Returns when the next can start.
    #[inline(always)]
    pub fn warm(&mut self, address: u64, writes: bool, at: Cycle) -> Cycle {
        let (at, line) = (self.translate(address, at).ready, address / LINE_BYTES);
        let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
        match &mut self.l1d {
            DataCache::Timed(cache) => match cache.plain_hit(line, writes, at) {
                Some(_) => at,
                None => cache.access(line, writes, at, behind).ready,
            },
            DataCache::LineBuffers(cache) => cache.warm(line, writes, at, behind),
        }
    }

    /// The short way through [`Memory::fetch`]: true for most hits, and for nothing else.
    #[inline(always)]
    pub fn fetch_hits(&mut self, line: u64, at: Cycle) -> bool {
        self.itlb.plain_hit(line * LINE_BYTES, at) && self.l1i.plain_hit(line, false, at).is_some()
    }

    /// Fetches a line of code. A hit is ready `at` once: its latency is part of the front end's depth.
    pub fn fetch(&mut self, line: u64, at: Cycle) -> Access {
        let translated = self.itlb.translate(line * LINE_BYTES, at, &mut self.walker);
        let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
        let reply = self.l1i.access(line, false, translated, behind);
        Access {
            ready: if reply.missed { reply.ready } else { translated },
            events: Cause::ItlbMiss.when(translated > at) | Cause::IcacheMiss.when(reply.missed),
        }
    }

    /// Translates a data address. A hit takes no time.
    #[inline(always)]
    pub fn translate(&mut self, address: u64, at: Cycle) -> Access {
        let hit = self.dtlb.plain_hit(address, at);
        if hit { Access::plain(at) } else { self.translate_in_full(address, at) }
    }

    #[cold]
    fn translate_in_full(&mut self, address: u64, at: Cycle) -> Access {
        let ready = self.dtlb.translate(address, at, &mut self.walker);
        Access { ready, events: Cause::DtlbMiss.when(ready > at) }
    }

    /// Whether the L1D leaves its ports to the accesses of cycle `now`.
    #[inline(always)]
    pub fn has_ports(&self, now: Cycle) -> bool {
        match &self.l1d {
            DataCache::Timed(_) => true,
            DataCache::LineBuffers(cache) => cache.has_ports(Cycle(now.0 + self.hit_latency)),
        }
    }

    /// Reads or writes some bytes, whose translated address is known in cycle `at`.
    #[inline(always)]
    pub fn request(&mut self, bytes: Extent, request: Request, at: Cycle) -> Outcome {
        let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
        let [line, last] = [bytes.start, bytes.end.wrapping_sub(1)].map(|byte| byte / LINE_BYTES);
        match &mut self.l1d {
            DataCache::Timed(cache) => {
                Outcome::Done(match cache.plain_hit(line, request.writes, at) {
                    Some(ready) if line == last => Access::plain(ready),
                    _ => timed_access(cache, [line, last], request.writes, at, behind),
                })
            }
            DataCache::LineBuffers(cache) => {
                let looked_up = Cycle(at.0 + self.hit_latency - 1);
                let outcome = match cache.access(line, request, looked_up, behind) {
                    Lookup::Hit => return Outcome::Done(Access::plain(looked_up)),
                    Lookup::Miss { from_dram } => {
                        Outcome::Missed(Cause::LlcMiss.when(from_dram) | Cause::DcacheMiss)
                    }
                    Lookup::Refused => Outcome::Refused(Cause::DcacheMiss.when(!cache.holds(line))),
                };
                self.next_step = Cycle(cache.next_event() - Cycle(self.hit_latency));
                outcome
            }
        }
    }

    /// A guess at when a load will get its data, if a hit would give that in cycle `hit`. No result depends on it.
    #[inline(always)]
    pub fn expect(&mut self, address: u64, hit: Cycle) -> Cycle {
        let line = address / LINE_BYTES;
        match &mut self.l1d {
            DataCache::Timed(cache) => cache
                .filled(line)
                .map_or(Cycle(hit.0 + self.miss_penalty), |filled| filled.max(hit)),
            DataCache::LineBuffers(cache) => match cache.holds(line) {
                true => hit,
                false => Stamp::UNKNOWN_CYCLE,
            },
        }
    }

    #[inline(always)]
    pub fn next_event(&self) -> Cycle {
        self.next_step
    }

    /// Whether no access that has missed still has an MSHR, as far as the L1D keeps track.
    pub fn is_idle(&self) -> bool {
        !matches!(&self.l1d, DataCache::LineBuffers(cache) if !cache.is_idle())
    }

    /// As [`LineBuffers::step`].
    pub fn step(&mut self, now: Cycle, unused: bool, answers: &mut Vec<(Position, Cycle)>) {
        if let DataCache::LineBuffers(cache) = &mut self.l1d {
            let behind = &mut Behind { caches: &mut self.outer, dram: &mut self.dram };
            cache.step(now + self.hit_latency, unused, behind, answers);
            self.next_step = Cycle(cache.next_event() - Cycle(self.hit_latency));
        }
    }

    /// Forgets the loads from position `first` on.
    pub fn squash(&mut self, first: Position) {
        if let DataCache::LineBuffers(cache) = &mut self.l1d {
            cache.squash(first);
        }
    }
}

/// An access to one line, or to two in a row.
#[cold]
fn timed_access(
    cache: &mut Cache,
    [line, last]: [u64; 2],
    writes: bool,
    at: Cycle,
    behind: &mut Behind,
) -> Access {
    let first = cache.access(line, writes, at, behind);
    let second = if last == line { first } else { cache.access(line + 1, writes, at + 1, behind) };
    let events = Cause::DcacheMiss.when(first.missed | second.missed)
        | Cause::LlcMiss.when(first.from_dram | second.from_dram);
    Access { ready: first.ready.max(second.ready), events }
}
