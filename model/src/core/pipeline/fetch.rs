//! Fetch: a group of instructions a cycle, along the predicted path.

use cyclestack_spec::{Cycle, FlushKind, Lifetime, Pc, SourceError};

use super::Pipeline;
use super::front_end::Overrun;
use crate::core::paths::{Paths, Walk};
use crate::core::position::Position;
use crate::core::predictor::{Prediction, Way};
use crate::core::window::Window;
use crate::micro_op::Step;

/// The record of an instruction that is fetched in cycle `now`.
#[inline(always)]
fn begin_record(step: &Step, now: Cycle) -> Lifetime {
    let mut record = Lifetime::new(Pc(step.pc), now);
    (record.kind, record.continues) = (step.op.class.kind(), step.op.continues);
    record
}

impl<S> Pipeline<S> {
    /// Returns whether it fetched anything.
    #[inline(always)]
    pub(super) fn fetch(&mut self, paths: &mut Paths) -> Result<bool, SourceError> {
        if let Some(overrun) = &self.front.overrun {
            if self.now <= overrun.until {
                return Ok(self.overrun(paths, self.core.fetch.width.into(), true));
            }
            self.predictor.learn_target(overrun.transfer, overrun.target);
            self.front.redirect(self.now, &self.core.fetch);
        }
        let first = self.window.fetched;
        if self.now < self.front.reader.resumes || self.now >= self.front.halts || !self.has_room()
        {
            return Ok(false);
        }
        let group_end = first + u64::from(self.core.fetch.width);
        paths.look_ahead(group_end)?;
        let end = group_end.min(self.window.tail + self.front_capacity);
        while self.fetch_straight(paths, first, end) && self.window.fetched < end {}
        if self.window.fetched == first {
            self.hold_last_group();
            return Ok(false);
        }
        let lost = self.predictor.end_group(self.core.fetch.decode_depth);
        self.targets.push(self.window.fetched);
        if lost > 0 {
            self.front.reader.resumes = self.front.reader.resumes.max(self.now + 1) + lost.into();
            self.hold_last_group();
        }
        // Only the first of a group can have waited for a miss.
        if !self.front.reader.misses.is_empty() {
            self.log[self.window.at(first).record].events =
                std::mem::take(&mut self.front.reader.misses);
        }
        if self.front.overrun.is_some() {
            self.overrun(paths, group_end - self.window.fetched, false);
        }
        Ok(true)
    }

    /// Whether the fetch target queue and the fetch buffer can take another group.
    #[inline(always)]
    fn has_room(&self) -> bool {
        let (fetch, Window { head, tail, fetched, .. }) = (&self.core.fetch, &self.window);
        let buffered = || match fetch.whole_groups {
            // The group that would leave the stages for the buffer needs room for a full one there.
            true => {
                let used = self
                    .targets
                    .end(fetch.depth.max(2) - 1)
                    .saturating_sub(self.rows.slots(*tail).1);
                used <= fetch.buffer.saturating_sub(fetch.width).into()
            }
            false => *fetched < tail + self.front_capacity,
        };
        !self.targets.is_full(*head) && buffered()
    }

    /// Makes a group with a short forward branch wait in the last stage, until the next group is
    /// just behind it.
    #[inline(always)]
    fn hold_last_group(&mut self) {
        let Some(resumes) = self.front.reader.resumes.known().filter(|_| self.front.holding) else {
            return;
        };
        let arrives = resumes + u64::from(self.core.fetch.depth - 1);
        let group = self.targets.end(2).max(self.window.tail)..self.window.fetched;
        for position in group {
            let uop = self.window.at_mut(position);
            if uop.arrives > self.now {
                uop.arrives = arrives;
            }
        }
    }

    /// Adds to the group of the positions `first..end`, up to the next instruction that may lead
    /// elsewhere. Returns whether the group can go on.
    #[inline(always)]
    fn fetch_straight(&mut self, paths: &mut Paths, first: Position, end: Position) -> bool {
        let (now, front, start) = (self.now, &mut self.front, self.window.fetched);
        let steps = match front.on_path {
            true => paths.right(start..end),
            false => paths.along(&mut front.wrong, start..end),
        };
        let Some(next) = steps.first() else {
            // With nothing to fetch, it stops until a flush.
            front.reader.resumes = Cycle::NEVER;
            return false;
        };
        if start == first {
            if !front.reader.start_group(next, &self.core, &mut self.memory, now) {
                return false;
            }
            self.predictor.start_group(front.reader.second_bank, front.reader.last_byte);
            front.holding = false;
        }
        let (on_path, last_byte) = (front.on_path, front.reader.last_byte);
        let (arrives, mut count) = (Cycle(now.0 + u64::from(self.core.fetch.depth)), 0);
        let mut uops = self.window.uops();
        for (step, record) in steps.iter().zip(self.log.next_ids()) {
            if step.last_byte() > last_byte {
                break;
            }
            let uop = uops.at(start + count as u64);
            (uop.step, uop.record, uop.arrives) = (*step, record, arrives);
            (uop.on_path, uop.flush) = (on_path, None);
            count += 1;
            if step.op.class.may_lead_elsewhere() {
                break;
            }
        }
        self.window.fetched += count as u64;
        self.log.extend(steps[..count].iter().map(|step| begin_record(step, now)));
        match steps[..count].last() {
            Some(step) if step.op.class.transfers_control() => {
                self.predict(self.window.fetched - 1)
            }
            Some(step) if step.op.class.may_lead_elsewhere() => {
                if let Some(flush) = self.routes.of(step).flush {
                    self.window.at_mut(self.window.fetched - 1).flush = Some(flush);
                    let after = step.end();
                    front.on_path = false;
                    front.wrong.jump(after);
                }
                true
            }
            _ => count == steps.len(),
        }
    }

    /// Follows the prediction for a transfer. Returns whether the group goes on after it.
    #[inline(always)]
    fn predict(&mut self, position: Position) -> bool {
        let (now, front, uop) = (self.now, &mut self.front, self.window.at_mut(position));
        let Prediction { next, way } = self.predictor.predict(position, &uop.step);
        if front.on_path && next != uop.step.next_pc {
            (uop.flush, front.on_path) = (Some(FlushKind::Mispredict), false);
        }
        if !front.on_path {
            front.wrong.jump(next);
        }
        // Such a branch may be turned into predication, for which BOOM looks at the group after it.
        let near = |target: u64| {
            target > uop.step.pc
                && target - 1 <= front.reader.last_byte + u64::from(self.core.fetch.bytes)
        };
        let short = self.core.fetch.holds_short_branches && uop.step.target().is_some_and(near);
        front.holding = way == Way::FallThrough && (front.holding || short);
        match way {
            Way::FallThrough => return true,
            Way::Taken | Way::TakenLate => {
                let idle = self.core.fetch.taken_penalty + u32::from(way == Way::TakenLate);
                front.reader.resumes = Cycle(now.0 + 1 + u64::from(idle));
            }
            Way::TakenAtDecode => {
                let (mut walk, until) =
                    (Walk::default(), now + u64::from(self.core.fetch.decode_depth - 1));
                walk.jump(uop.step.end());
                front.overrun =
                    Some(Overrun { transfer: uop.step.pc, target: next, walk, fetched: 0, until });
                self.log[uop.record].redirect = Some(FlushKind::Mispredict);
            }
        }
        false
    }

    /// Fetches up to `slots` instructions that decode will drop. Returns whether there were any.
    #[cold]
    fn overrun(&mut self, paths: &mut Paths, slots: u64, starts_group: bool) -> bool {
        let (Some(overrun), reader) = (&mut self.front.overrun, &mut self.front.reader) else {
            return false;
        };
        let first = overrun.fetched;
        while overrun.fetched < first + slots
            && reader.resumes <= self.now
            && let [step, ..] = paths.along(&mut overrun.walk, overrun.fetched..first + slots)
            && match starts_group && overrun.fetched == first {
                true => reader.start_group(step, &self.core, &mut self.memory, self.now),
                false => step.last_byte() <= reader.last_byte,
            }
        {
            let mut record = begin_record(step, self.now);
            (record.left, record.events) = (overrun.until, std::mem::take(&mut reader.misses));
            self.log.extend([record]);
            overrun.fetched += 1;
        }
        overrun.fetched > first
    }
}
