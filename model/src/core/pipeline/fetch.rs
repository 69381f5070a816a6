//! Fetch: a group of instructions a cycle, along the predicted path.

use cyclestack_spec::{Causes, Cycle, FlushKind, Lifetime, Pc, SourceError};

use super::Pipeline;
use crate::core::config::parameters::{LINE_BYTES, Parameters};
use crate::core::feed::Feed;
use crate::core::predictor::Prediction;
use crate::core::window::Uop;
use crate::emulator::Executed;
use crate::isa::Inst;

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
    /// The line that was last asked of the cache.
    line: Option<u64>,
    /// The misses for which the next instruction has waited.
    misses: Causes,
}

impl FrontEnd {
    /// An empty front end that fetches the right path from cycle `resumes` on.
    pub fn new(resumes: Cycle) -> FrontEnd {
        FrontEnd { path: Path::Right, overrun: None, resumes, line: None, misses: Causes::NONE }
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
    #[inline]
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
            let step = match self.front.path {
                Path::Right => feed.step(position).copied(),
                Path::Wrong(pc) => {
                    feed.inst_at(pc).map(|inst| Executed { pc, inst, next_pc: 0, address: 0 })
                }
            };
            let Some(step) = step else {
                self.front.resumes = Cycle::NEVER;
                break;
            };
            if !self.has_bytes(step.pc, step.inst, position == first) || !self.admit(&step) {
                break;
            }
        }
        if self.front.overrun.is_some() {
            self.overrun(feed, (group_end - self.window.fetched) as u32, false);
        }
        Ok(self.window.fetched > first)
    }

    /// Whether an instruction can join this cycle's group. Only the first may start on a new line.
    #[inline]
    fn has_bytes(&mut self, pc: u64, inst: Inst, starts_group: bool) -> bool {
        let (first, last) =
            (pc / LINE_BYTES, pc.wrapping_add(inst.len()).wrapping_sub(1) / LINE_BYTES);
        self.front.line == Some(last) || starts_group && self.has_line(first) && self.has_line(last)
    }

    #[inline]
    fn has_line(&mut self, line: u64) -> bool {
        if self.front.line.replace(line) != Some(line) {
            let access = self.memory.fetch(line, self.now);
            self.front.misses |= access.events;
            self.front.resumes = access.ready;
        }
        self.front.resumes <= self.now
    }

    /// Sends an instruction on its way to dispatch. Returns whether the group goes on after it.
    #[inline]
    fn admit(&mut self, &Executed { pc, inst, next_pc, address }: &Executed) -> bool {
        let (now, position) = (self.now, self.window.fetched);
        let route = self.routes.of(inst.class());
        let on_path = matches!(self.front.path, Path::Right);
        let ready = now + u64::from(self.core.fetch.depth);

        let mut life = Lifetime::new(Pc(pc), now);
        life.kind = route.kind;
        life.arrived = ready;
        life.events = std::mem::take(&mut self.front.misses);
        let record = self.log.push(life);
        let uop = &mut self.window.uops[position];
        *uop = Uop::new(pc, inst, record, ready);
        (uop.address, uop.flush, uop.on_path) = (address, route.flush, on_path);
        self.window.fetched += 1;

        if !route.kind.transfers_control() {
            if !on_path || route.flush.is_some() {
                self.front.path = Path::Wrong(pc.wrapping_add(inst.len()));
            }
            return true;
        }
        uop.address = next_pc;
        let prediction = self.predictor.predict(position, pc, inst);
        let next = match prediction {
            Prediction::FallThrough => pc.wrapping_add(inst.len()),
            Prediction::Taken(target) => {
                self.front.resumes = now + 1 + u64::from(self.core.fetch.taken_penalty);
                target
            }
            Prediction::TakenAtDecode(target) => {
                self.log[record].redirect = Some(FlushKind::Mispredict);
                let until = now + u64::from(self.core.fetch.decode_depth - 1);
                self.front.overrun =
                    Some(Overrun { transfer: pc, target, pc: pc.wrapping_add(inst.len()), until });
                target
            }
        };
        if !on_path || next != next_pc {
            uop.flush = on_path.then_some(FlushKind::Mispredict);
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
            && let Some(inst) = feed.inst_at(overrun.pc)
            && self.has_bytes(overrun.pc, inst, starts_group && fetched == 0)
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
