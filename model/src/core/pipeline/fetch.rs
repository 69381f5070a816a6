//! Fetch: a group of instructions a cycle, along the predicted path.

use cyclestack_spec::{Causes, Cycle, FlushKind, Lifetime, Pc, SourceError};

use super::Pipeline;
use crate::core::config::parameters::{LINE_BYTES, Parameters, Unit};
use crate::core::feed::Feed;
use crate::core::predictor::Prediction;
use crate::core::window::{Slot, Stamp};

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
        let first = self.window.fetched;
        let full = self.window.tail + u64::from(FrontEnd::capacity(&self.core));
        let group_end = first + u64::from(self.core.fetch.width);
        feed.look_ahead(group_end)?;
        for position in first..group_end.min(full) {
            let slot = self.window.slot(position);
            let uop = &mut self.window[slot];
            let found = match self.front.path {
                Path::Right => feed.step(position).map(|step| uop.step = *step),
                Path::Wrong(pc) => {
                    feed.inst_at(pc).map(|inst| (uop.step.pc, uop.step.inst) = (pc, *inst))
                }
            };
            if found.is_none() {
                self.front.resumes = Cycle::NEVER;
                break;
            }
            let (pc, len) = (uop.step.pc, uop.step.inst.len());
            if !self.has_bytes(pc, len, position == first) || !self.admit(slot) {
                break;
            }
        }
        if self.front.overrun.is_some() {
            self.overrun(feed, (group_end - self.window.fetched) as u32, false);
        }
        Ok(self.window.fetched > first)
    }

    /// Whether an instruction can join this cycle's group. Only the first may start on a new line.
    #[inline(always)]
    fn has_bytes(&mut self, pc: u64, len: u64, starts_group: bool) -> bool {
        let last = pc.wrapping_add(len - 1) / LINE_BYTES;
        self.front.line == last || starts_group && self.has_lines(pc / LINE_BYTES, last)
    }

    /// Asks the cache for the lines of an instruction, and returns whether they are there now.
    #[inline(never)]
    fn has_lines(&mut self, first: u64, last: u64) -> bool {
        while self.front.line != last && self.front.resumes <= self.now {
            self.front.line = if self.front.line == first { last } else { first };
            let access = self.memory.fetch(self.front.line, self.now);
            self.front.misses |= access.events;
            self.front.resumes = access.ready;
        }
        self.front.resumes <= self.now
    }

    /// Sends an instruction on its way to dispatch. Returns whether the group goes on after it.
    #[inline(always)]
    fn admit(&mut self, slot: Slot) -> bool {
        self.window.fetched += 1;
        let uop = &mut self.window[slot];
        let route = self.routes.of(uop.step.inst.class());
        let mut life = Lifetime::new(Pc(uop.step.pc), self.now);
        life.kind = route.kind;
        life.arrived = Cycle(self.now.0 + u64::from(self.core.fetch.depth));
        life.events = std::mem::take(&mut self.front.misses);
        uop.ready = Stamp::at(life.arrived);
        uop.record = self.log.push(life);
        uop.flush = route.flush;
        uop.on_path = matches!(self.front.path, Path::Right);

        if route.unit == Unit::Branch {
            return self.follow_prediction(slot);
        }
        if !uop.on_path || route.flush.is_some() {
            self.front.path = Path::Wrong(uop.step.pc.wrapping_add(uop.step.inst.len()));
        }
        true
    }

    /// Steers fetch after a control transfer. Returns whether it falls through.
    #[inline(never)]
    fn follow_prediction(&mut self, slot: Slot) -> bool {
        let (now, position) = (self.now, self.window.fetched - 1);
        let uop = &mut self.window[slot];
        let (pc, after) = (uop.step.pc, uop.step.pc.wrapping_add(uop.step.inst.len()));
        let prediction = self.predictor.predict(position, pc, uop.step.inst);
        let next = match prediction {
            Prediction::FallThrough => after,
            Prediction::Taken(target) => {
                self.front.resumes = now + (1 + u64::from(self.core.fetch.taken_penalty));
                target
            }
            Prediction::TakenAtDecode(target) => {
                self.log[uop.record].redirect = Some(FlushKind::Mispredict);
                let until = now + u64::from(self.core.fetch.decode_depth - 1);
                self.front.overrun = Some(Overrun { transfer: pc, target, pc: after, until });
                target
            }
        };
        if !uop.on_path || next != uop.step.next_pc {
            uop.flush = uop.on_path.then_some(FlushKind::Mispredict);
            self.front.path = Path::Wrong(next);
        }
        matches!(prediction, Prediction::FallThrough)
    }

    /// Fetches up to `slots` instructions that decode will drop. Returns whether there were any.
    #[cold]
    fn overrun(&mut self, feed: &mut Feed, slots: u32, starts_group: bool) -> bool {
        let Some(mut overrun) = self.front.overrun else { return false };
        let mut fetched = 0;
        while fetched < slots
            && self.front.resumes <= self.now
            && let Some(&inst) = feed.inst_at(overrun.pc)
            && self.has_bytes(overrun.pc, inst.len(), starts_group && fetched == 0)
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
