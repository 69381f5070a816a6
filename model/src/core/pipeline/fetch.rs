//! Fetch: a group of instructions a cycle, along the predicted path.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind, Pc, SourceError};

use super::Pipeline;
use crate::core::config::parameters::{Fetch, LINE_BYTES, Parameters};
use crate::core::feed::Feed;
use crate::core::log::{LogEntry, RecordId};
use crate::core::memory::Memory;
use crate::core::predictor::{Prediction, Way};
use crate::core::window::{Position, Uop};
use crate::emulator::Executed;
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
    /// Whether fetch has yet to start from where it was redirected, with `line` in its buffer.
    redirected: bool,
    /// The last byte that this cycle's group can hold.
    last_byte: u64,
    /// The misses for which the next instruction has waited.
    misses: Causes,
}

impl FrontEnd {
    /// An empty front end that fetches the right path from cycle `resumes` on.
    pub fn new(resumes: Cycle) -> FrontEnd {
        FrontEnd {
            path: Path::Right,
            overrun: None,
            resumes,
            line: NO_LINE,
            redirected: false,
            last_byte: 0,
            misses: Causes::NONE,
        }
    }

    /// The same after a redirect, which leaves a line buffer as it is.
    pub fn redirected(&self, resumes: Cycle, fetch: &Fetch) -> FrontEnd {
        let kept = fetch.line_buffer && self.misses.is_empty();
        let line = if kept { self.line } else { NO_LINE };
        FrontEnd { line, redirected: true, ..FrontEnd::new(resumes) }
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

    /// Starts this cycle's group with the instruction at `pc`, and returns whether its bytes are
    /// there. No later one of the group may start on a new line.
    #[inline(always)]
    fn start_group(
        &mut self,
        pc: u64,
        inst: &Inst,
        core: &Parameters,
        memory: &mut Memory,
        now: Cycle,
    ) -> bool {
        let (last, bank) = (last_byte(pc, inst), u64::from(core.fetch.bytes / 2));
        self.last_byte = (last.wrapping_add(bank) | (bank - 1)).min(last | (LINE_BYTES - 1));
        let [first, last] = [pc, last].map(|byte| byte / LINE_BYTES);
        let mut there = self.line == last;
        if !there {
            there = first == last && !core.fetch.line_buffer && memory.fetch_hits(last, now);
            if there {
                self.line = last;
            } else {
                there = self.has_lines([first, last], core, memory, now);
            }
        }
        self.redirected = false;
        there
    }

    /// Asks the cache for the lines of an instruction, and returns whether they are there now.
    #[inline(never)]
    fn has_lines(
        &mut self,
        [first, last]: [u64; 2],
        core: &Parameters,
        memory: &mut Memory,
        now: Cycle,
    ) -> bool {
        while self.line != last && self.resumes <= now {
            self.line = if self.line == first { last } else { first };
            let access = memory.fetch(self.line, now);
            self.misses |= access.events;
            self.resumes = access.ready;
            if core.fetch.line_buffer {
                let hit = u64::from(core.l1i.latency);
                match (self.redirected, access.events.contains(Cause::IcacheMiss)) {
                    (true, false) => self.resumes = access.ready + hit,
                    (false, true) => self.resumes = Cycle(access.ready.0 - hit),
                    _ => {}
                }
                self.redirected = false;
            }
        }
        self.resumes <= now
    }

    /// Ends the group with a transfer that is predicted taken.
    #[inline(always)]
    fn take(
        &mut self,
        uop: &mut Uop,
        Prediction { next, way }: Prediction,
        fetch: &Fetch,
        now: Cycle,
    ) {
        if way == Way::TakenAtDecode {
            std::hint::cold_path();
            let (transfer, until) = (uop.step.pc, now + u64::from(fetch.decode_depth - 1));
            let pc = transfer.wrapping_add(uop.step.inst.len());
            self.overrun = Some(Overrun { transfer, target: next, pc, until });
            uop.record.redirected = true;
        } else {
            let idle = u64::from(fetch.taken_penalty) + u64::from(way == Way::TakenLate);
            self.resumes = Cycle(now.0 + 1 + idle);
        }
    }
}

#[inline(always)]
fn last_byte(pc: u64, inst: &Inst) -> u64 {
    pc.wrapping_add(inst.len() - 1)
}

impl Pipeline {
    /// Returns whether it fetched anything.
    #[inline(always)]
    pub(super) fn fetch(&mut self, feed: &mut Feed) -> Result<bool, SourceError> {
        if let Some(overrun) = self.front.overrun {
            if self.now <= overrun.until {
                return Ok(self.overrun(feed, self.core.fetch.width, true));
            }
            self.predictor.learn_target(overrun.transfer, overrun.target);
            self.front = FrontEnd {
                path: self.front.path,
                ..self.front.redirected(self.now, &self.core.fetch)
            };
        }
        if self.now < self.front.resumes {
            return Ok(false);
        }
        let (head, first) = (self.window.head, self.window.fetched);
        let full = self.window.tail + self.front_capacity;
        if first >= full || self.targets.is_full(head) {
            return Ok(false);
        }
        let group_end = first + u64::from(self.core.fetch.width);
        feed.look_ahead(group_end)?;
        let end = group_end.min(full);
        // Only a flush leads back to the right path, so a group is a right part and then a wrong one.
        let wrong_pc = match self.front.path {
            Path::Right => {
                let steps = feed.steps(first..end);
                if !self.start_group(steps.first().map(|step| (step.pc, &step.inst))) {
                    return Ok(false);
                }
                self.fetch_right_path(steps)
            }
            Path::Wrong(pc) => {
                if !self.start_group(feed.inst_at(pc).map(|inst| (pc, inst))) {
                    return Ok(false);
                }
                Some(pc)
            }
        };
        if let Some(pc) = wrong_pc {
            self.front.path = Path::Wrong(self.fetch_wrong_path(feed, pc, end));
        }
        self.targets.push(self.window.fetched);
        // Only the first of a group can have waited for a miss.
        if !self.front.misses.is_empty() {
            self.window.at_mut(first).1.record.events = std::mem::take(&mut self.front.misses);
        }
        self.log.reserve();
        if self.front.overrun.is_some() {
            self.overrun(feed, (group_end - self.window.fetched) as u32, false);
        }
        Ok(true)
    }

    /// As [`FrontEnd::start_group`]. With nothing to fetch, it stops until a flush.
    #[inline(always)]
    fn start_group(&mut self, next: Option<(u64, &Inst)>) -> bool {
        let Some((pc, inst)) = next else {
            self.front.resumes = Cycle::NEVER;
            return false;
        };
        self.front.start_group(pc, inst, &self.core, &mut self.memory, self.now)
    }

    /// Fetches some of `steps`. Gives the address at which the group goes on along a wrong path, if it does.
    #[inline(always)]
    fn fetch_right_path(&mut self, steps: &[Executed]) -> Option<u64> {
        let (now, front, first) = (self.now, &mut self.front, self.window.fetched);
        let (mut position, mut id, mut wrong_pc) = (first, self.log.next, None);
        let (mut window, records) = (self.window.slots(), self.log.records());
        for step in steps {
            let (pc, inst) = (step.pc, &step.inst);
            if last_byte(pc, inst) > front.last_byte {
                break;
            }
            let (uop, class) = (window.at(position).1, inst.class());
            uop.begin(id, (pc, inst), now, true);
            (uop.step.next_pc, uop.step.address) = (step.next_pc, step.address);
            records.prefetch(id);
            (position, id) = (position + 1, RecordId(id.0 + 1));
            if !(class.transfers_control() | class.is_system()) {
                continue;
            }
            if class.transfers_control() {
                let prediction = self.predictor.predict(position - 1, pc, inst);
                let mispredicted = prediction.next != uop.step.next_pc;
                if mispredicted {
                    std::hint::cold_path();
                    uop.flush = Some(FlushKind::Mispredict);
                    front.path = Path::Wrong(prediction.next);
                }
                if prediction.way != Way::FallThrough {
                    front.take(uop, prediction, &self.core.fetch, now);
                    break;
                } else if mispredicted {
                    wrong_pc = Some(prediction.next);
                    break;
                }
            } else if let Some(flush) = self.routes.of(uop.record.shape).flush {
                (uop.flush, wrong_pc) = (Some(flush), Some(pc.wrapping_add(inst.len())));
                break;
            }
        }
        (self.window.fetched, self.log.next) = (position, id);
        wrong_pc
    }

    /// Fetches from `pc` up to position `end`, and gives the address that comes next.
    #[inline(always)]
    fn fetch_wrong_path(&mut self, feed: &mut Feed, mut pc: u64, end: Position) -> u64 {
        let (now, front) = (self.now, &mut self.front);
        let (mut position, mut id) = (self.window.fetched, self.log.next);
        let (mut window, records) = (self.window.slots(), self.log.records());
        let mut decoded = feed.emulator.decoded();
        while position < end {
            let fresh;
            let inst = match decoded.at(pc) {
                Some(inst) => inst,
                None => {
                    std::hint::cold_path();
                    fresh = feed.inst_at(pc).copied();
                    decoded = feed.emulator.decoded();
                    let Some(inst) = &fresh else {
                        front.resumes = Cycle::NEVER;
                        break;
                    };
                    inst
                }
            };
            if last_byte(pc, inst) > front.last_byte {
                break;
            }
            let (uop, class, after) =
                (window.at(position).1, inst.class(), pc.wrapping_add(inst.len()));
            uop.begin(id, (pc, inst), now, false);
            records.prefetch(id);
            (position, id, pc) = (position + 1, RecordId(id.0 + 1), after);
            if !(class.transfers_control() | class.is_system()) {
                continue;
            }
            if class.transfers_control() {
                let prediction = self.predictor.predict(position - 1, uop.step.pc, inst);
                pc = prediction.next;
                if prediction.way != Way::FallThrough {
                    front.take(uop, prediction, &self.core.fetch, now);
                    break;
                }
            } else {
                uop.flush = self.routes.of(uop.record.shape).flush;
            }
        }
        (self.window.fetched, self.log.next) = (position, id);
        pc
    }

    /// Fetches up to `slots` instructions that decode will drop. Returns whether there were any.
    #[cold]
    fn overrun(&mut self, feed: &mut Feed, slots: u32, starts_group: bool) -> bool {
        let Some(mut overrun) = self.front.overrun else { return false };
        let mut fetched = 0;
        while fetched < slots
            && self.front.resumes <= self.now
            && let Some(&inst) = feed.inst_at(overrun.pc)
            && match starts_group && fetched == 0 {
                true => self.front.start_group(
                    overrun.pc,
                    &inst,
                    &self.core,
                    &mut self.memory,
                    self.now,
                ),
                false => last_byte(overrun.pc, &inst) <= self.front.last_byte,
            }
        {
            let id = self.log.next;
            self.log.next.0 += 1;
            self.log.reserve();
            let mut records = self.log.records();
            let record = records.write(id, &LogEntry::BLANK);
            (record.pc, record.shape) = (Pc(overrun.pc), inst.shape());
            (record.fetched, record.left) = (self.now, overrun.until);
            record.events = std::mem::take(&mut self.front.misses);
            overrun.pc = overrun.pc.wrapping_add(inst.len());
            fetched += 1;
        }
        self.front.overrun = Some(overrun);
        fetched > 0
    }
}
