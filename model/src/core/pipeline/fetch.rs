//! Fetch: a group of instructions a cycle, along the predicted path.

use cyclestack_spec::{Causes, Cycle, FlushKind, Lifetime, Pc, SourceError};

use super::Pipeline;
use crate::core::config::parameters::{Fetch, LINE_BYTES, Parameters, Unit};
use crate::core::feed::Feed;
use crate::core::memory::Memory;
use crate::core::predictor::Prediction;
use crate::core::window::{Position, Stamp, Uop};
use crate::isa::Inst;

const NO_LINE: u64 = u64::MAX;

/// Where the next instruction comes from.
#[derive(Clone, Copy)]
enum Path {
    /// The program's real path.
    Right,
    /// The code at this address, which a flush will remove.
    Wrong(u64),
}

/// Fetch runs on past a taken transfer that the BTB lacks, until decode finds it out.
#[derive(Clone, Copy)]
struct Overrun {
    transfer: u64,
    target: u64,
    /// The next instruction to fetch in vain.
    pc: u64,
    /// The cycle at whose end decode redirects fetch.
    until: Cycle,
}

pub(super) struct FrontEnd {
    path: Path,
    overrun: Option<Overrun>,
    /// The first cycle in which fetch may go on.
    resumes: Cycle,
    /// The line that was last asked of the cache, or [`NO_LINE`].
    line: u64,
    /// The misses for which the next instruction has waited.
    misses: Causes,
}

impl FrontEnd {
    /// An empty front end that fetches the right path from cycle `resumes` on.
    pub fn new(resumes: Cycle) -> FrontEnd {
        FrontEnd { path: Path::Right, overrun: None, resumes, line: NO_LINE, misses: Causes::NONE }
    }

    /// The instructions that the fetch buffer and the stages hold.
    #[inline]
    pub fn capacity(core: &Parameters) -> u32 {
        core.fetch.buffer + core.fetch.depth * core.width
    }

    /// The cycles in which fetch may go on, if it is idle.
    pub fn events(&self) -> [Cycle; 2] {
        [self.resumes, self.overrun.map_or(Cycle::NEVER, |overrun| overrun.until + 1)]
    }

    /// Puts the next instruction in `uop`. Where there is none, fetch stops until a flush.
    #[inline(always)]
    fn read(&mut self, position: Position, feed: &mut Feed, uop: &mut Uop) -> bool {
        match self.path {
            Path::Right if let Some(step) = feed.step(position) => {
                uop.step = *step;
                uop.on_path = true;
            }
            Path::Wrong(pc) if let Some(inst) = feed.inst_at(pc) => {
                uop.step.inst = *inst;
                (uop.step.pc, uop.on_path) = (pc, false);
            }
            _ => {
                self.resumes = Cycle::NEVER;
                return false;
            }
        }
        true
    }

    /// Whether an instruction can join this cycle's group. Only the first may start on a new line.
    #[inline(always)]
    fn has_bytes(
        &mut self,
        pc: u64,
        inst: Inst,
        first: bool,
        memory: &mut Memory,
        now: Cycle,
    ) -> bool {
        let last = pc.wrapping_add(inst.len() - 1) / LINE_BYTES;
        self.line == last || first && self.has_lines(pc / LINE_BYTES, last, memory, now)
    }

    /// Asks the cache for the lines of an instruction, and returns whether they are there now.
    #[inline(never)]
    fn has_lines(&mut self, first: u64, last: u64, memory: &mut Memory, now: Cycle) -> bool {
        while self.line != last && self.resumes <= now {
            self.line = if self.line == first { last } else { first };
            let access = memory.fetch(self.line, now);
            self.misses |= access.events;
            self.resumes = access.ready;
        }
        self.resumes <= now
    }

    /// Follows the prediction for a control transfer, off the right path if it is wrong.
    #[inline(always)]
    fn steer(&mut self, uop: &mut Uop, prediction: Prediction, fetch: &Fetch, now: Cycle) {
        let (pc, after) = (uop.step.pc, uop.step.pc.wrapping_add(uop.step.inst.len()));
        let next = match prediction {
            Prediction::FallThrough => after,
            Prediction::Taken(target) => {
                self.resumes = now + (1 + u64::from(fetch.taken_penalty));
                target
            }
            Prediction::TakenAtDecode(target) => {
                let until = now + u64::from(fetch.decode_depth - 1);
                self.overrun = Some(Overrun { transfer: pc, target, pc: after, until });
                target
            }
        };
        if !uop.on_path || next != uop.step.next_pc {
            uop.flush = uop.on_path.then_some(FlushKind::Mispredict);
            self.path = Path::Wrong(next);
        }
    }
}

impl Pipeline {
    /// Returns whether it fetched anything.
    #[inline(never)]
    pub(super) fn fetch(&mut self, feed: &mut Feed) -> Result<bool, SourceError> {
        if let Some(overrun) = self.front.overrun {
            if self.now <= overrun.until {
                return Ok(self.overrun(feed, self.core.fetch.width, true));
            }
            self.predictor.learn_target(overrun.transfer, overrun.target);
            self.front = FrontEnd { path: self.front.path, ..FrontEnd::new(self.now) };
        }
        if self.now < self.front.resumes {
            return Ok(false);
        }
        let (now, first) = (self.now, self.window.fetched);
        let full = self.window.tail + u64::from(FrontEnd::capacity(&self.core));
        let group_end = first + u64::from(self.core.fetch.width);
        feed.look_ahead(group_end)?;
        let arrives = Cycle(now.0 + u64::from(self.core.fetch.depth));
        let (front, end) = (&mut self.front, group_end.min(full));
        let mut position = first;
        while position < end {
            let slot = self.window.slot(position);
            let uop = &mut self.window[slot];
            if !front.read(position, feed, uop)
                || !front.has_bytes(
                    uop.step.pc,
                    uop.step.inst,
                    position == first,
                    &mut self.memory,
                    now,
                )
            {
                break;
            }
            let route = self.routes.of(uop.step.inst.class());
            let mut life = Lifetime::new(Pc(uop.step.pc), now);
            (life.kind, life.arrived, life.events) =
                (route.kind, arrives, std::mem::take(&mut front.misses));
            (uop.record, uop.ready, uop.flush) =
                (self.log.push(life), Stamp::at(arrives), route.flush);
            position += 1;

            if route.unit == Unit::Branch {
                let prediction = self.predictor.predict(position - 1, &uop.step);
                if let Prediction::TakenAtDecode(_) = prediction {
                    self.log[uop.record].redirect = Some(FlushKind::Mispredict);
                }
                front.steer(uop, prediction, &self.core.fetch, now);
                if !matches!(prediction, Prediction::FallThrough) {
                    break;
                }
            } else if !uop.on_path || route.flush.is_some() {
                front.path = Path::Wrong(uop.step.pc.wrapping_add(uop.step.inst.len()));
            }
        }
        self.window.fetched = position;
        if self.front.overrun.is_some() {
            self.overrun(feed, (group_end - self.window.fetched) as u32, false);
        }
        Ok(self.window.fetched > first)
    }

    /// Fetches up to `slots` instructions that decode will drop. Returns whether there were any.
    #[cold]
    fn overrun(&mut self, feed: &mut Feed, slots: u32, starts_group: bool) -> bool {
        let Some(mut overrun) = self.front.overrun else { return false };
        let mut fetched = 0;
        while fetched < slots
            && self.front.resumes <= self.now
            && let Some(&inst) = feed.inst_at(overrun.pc)
            && self.front.has_bytes(
                overrun.pc,
                inst,
                starts_group && fetched == 0,
                &mut self.memory,
                self.now,
            )
        {
            let mut life = Lifetime::new(Pc(overrun.pc), self.now);
            life.kind = self.routes.of(inst.class()).kind;
            life.events = std::mem::take(&mut self.front.misses);
            life.left = overrun.until;
            self.log.push(life);
            overrun.pc = overrun.pc.wrapping_add(inst.len());
            fetched += 1;
        }
        self.front.overrun = Some(overrun);
        fetched > 0
    }
}
