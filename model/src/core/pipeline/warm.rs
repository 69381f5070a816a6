//! Functional warming: the caches, TLBs and predictors learn from a run, with no pipeline around
//! them. It is several times as fast as a run.

use cyclestack_spec::{Cycle, SourceError};

use super::Pipeline;
use super::front_end::FrontEnd;
use crate::core::config::parameters::LINE_BYTES;
use crate::core::feed::Feed;
use crate::core::predictor::{Prediction, Way};
use crate::core::scheduler::Scheduler;
use crate::micro_op::Step;

/// How far a wrong path is followed, in straight pieces. A branch is assumed to take about as many
/// cycles to resolve.
const WRONG_PIECES: u32 = 10;

impl<S> Pipeline<S> {
    /// An empty pipeline with what this one's caches and predictors have learned.
    pub fn fork<T: Scheduler>(&self) -> Pipeline<T> {
        let (memory, predictor) = (self.memory.clone(), self.predictor.clone());
        Pipeline { memory, predictor, now: self.now, ..Pipeline::new(&self.core) }
    }

    /// Learns from all that `feed` allows. Each miss is waited for, so none is left in flight.
    pub fn warm(&mut self, feed: &mut dyn Feed) -> Result<(), SourceError> {
        while !self.memory.is_idle() {
            self.now = self.memory.next_event().max(self.now + 1);
            self.memory.step(self.now, true, &mut Vec::new());
        }
        self.front = FrontEnd::new(self.now);
        let (mut steps, mut room) = ([Step::BLANK; 1024], 0);
        while !feed.has_ended() {
            let filled = feed.advance(&mut steps)?;
            for step in &steps[..filled] {
                if room > 0 && step.last_byte() > self.front.reader.last_byte {
                    room = self.end_warm_group();
                }
                if room == 0 {
                    room = self.start_warm_group(step);
                }
                let class = step.op.class;
                if class.accesses() {
                    self.now = self.memory.warm(step.address, class.stores(), self.now);
                }
                room = match class.transfers_control() {
                    true => self.learn_transfer(step, room, feed),
                    false if room == 1 => self.end_warm_group(),
                    false => room - 1,
                };
            }
        }
        if room > 0 {
            self.end_warm_group();
        }
        Ok(())
    }

    /// Some predictors know a branch by its place in a fetch group. This and the next two give the
    /// room that is left in the group.
    fn start_warm_group(&mut self, first: &Step) -> u32 {
        self.now = Cycle(self.now.0 + 1);
        let reader = &mut self.front.reader;
        while !reader.start_group(first, &self.core, &mut self.memory, self.now) {
            self.now = reader.resumes;
        }
        self.predictor.start_group(reader.second_bank, reader.last_byte);
        self.core.fetch.width
    }

    fn end_warm_group(&mut self) -> u32 {
        self.predictor.end_group(self.core.fetch.decode_depth);
        0
    }

    fn learn_transfer(&mut self, step: &Step, room: u32, feed: &mut dyn Feed) -> u32 {
        let Prediction { next, way } = self.predictor.predict(self.window.head, step);
        if way == Way::TakenAtDecode {
            self.predictor.learn_target(step.pc, next);
        }
        let mispredicted = next != step.next_pc;
        let goes_on = way == Way::FallThrough && !mispredicted && room > 1;
        let room = if goes_on { room - 1 } else { self.end_warm_group() };
        if mispredicted {
            self.fetch_wrong_path(next, feed);
            self.predictor.correct(step);
            self.front.redirect(self.now, &self.core.fetch);
        }
        self.predictor.train(step, mispredicted);
        room
    }

    /// Code that only wrong paths reach is in the caches too. One miss outlasts most wrong paths.
    fn fetch_wrong_path(&mut self, mut pc: u64, feed: &mut dyn Feed) {
        let (position, mut piece) = (self.window.head + 1, Vec::new());
        for _ in 0..WRONG_PIECES.min(self.core.rob) {
            piece.clear();
            feed.code_at(pc, &mut piece);
            let (Some(last), asked) = (piece.last(), self.now) else { break };
            for line in pc / LINE_BYTES..=last.last_byte() / LINE_BYTES {
                if self.now == asked && !self.memory.fetch_hits(line, asked) {
                    self.now = self.memory.fetch(line, asked).ready;
                }
            }
            pc = match last.op.class.transfers_control() {
                _ if self.now > asked => break,
                true => self.predictor.predict(position, last).next,
                false => last.end(),
            };
        }
        self.end_warm_group();
        self.predictor.rewind(position);
    }
}
