//! The right path: the emulator's steps by position, kept until they commit so that a flush can fetch
//! them again, with the interrupt handler's steps spliced in.

use std::collections::VecDeque;
use std::ops::Range;

use cyclestack_spec::{Cycle, Pc};

use super::handler::{self, Handler};
use super::window::{FIRST, Position};
use crate::emulator::{Emulator, Executed, Fault};
use crate::isa::Inst;

/// The steps that the emulator takes at a stretch, which keeps its code hot on the host.
const STRIDE: u32 = 1500;

pub(super) struct Feed {
    pub emulator: Emulator,
    /// How many more instructions the program may execute.
    pub allowance: u64,
    pub handler: Option<Handler>,
    /// The steps from position `first` on, and room for more.
    steps: Box<[Executed]>,
    first: Position,
    /// The first position without a step.
    end: Position,
    /// Steps of the program that an interrupt has put off, the oldest first.
    deferred: VecDeque<Executed>,
}

impl Feed {
    /// Nobody looks further than `reach` positions past the oldest instruction in flight.
    pub fn new(emulator: Emulator, reach: u32) -> Feed {
        let steps = vec![Executed::BLANK; (reach + STRIDE) as usize].into();
        let (first, end, deferred) = (FIRST, FIRST, VecDeque::new());
        Feed { emulator, allowance: 0, handler: None, steps, first, end, deferred }
    }

    /// Makes ready the steps before `end`, as far as there are any.
    #[inline]
    pub fn look_ahead(&mut self, end: Position) -> Result<(), Fault> {
        if self.end < end { self.fill(end + u64::from(STRIDE)) } else { Ok(()) }
    }

    #[inline(never)]
    fn fill(&mut self, end: Position) -> Result<(), Fault> {
        let first = self.first.max(end.saturating_sub(self.steps.len() as u64));
        self.steps.copy_within(self.index(first)..self.index(self.end), 0);
        self.first = first;
        while self.end < end
            && let Some(handler) = &mut self.handler
            && let Some(step) = handler.step()?.or_else(|| self.deferred.pop_front())
        {
            self.steps[self.index(self.end)] = step;
            self.end += 1;
        }
        while self.end < end && self.allowance > 0 {
            let (start, room) = (self.index(self.end), self.allowance.min(end - self.end));
            let steps = self.emulator.steps_into(&mut self.steps[start..][..room as usize])? as u64;
            (self.end, self.allowance) = (self.end + steps, self.allowance - steps);
            if steps == 0 {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn index(&self, position: Position) -> usize {
        (position - self.first) as usize
    }

    /// The steps at some positions that [`Feed::look_ahead`] has covered, up to the end of the run.
    #[inline(always)]
    pub fn steps(&self, positions: Range<Position>) -> &[Executed] {
        &self.steps[self.index(positions.start)..self.index(positions.end.min(self.end))]
    }

    /// Whether the run ends just before `position`.
    #[inline]
    pub fn ends_at(&self, position: Position) -> bool {
        position == self.end
            && (self.allowance == 0 || self.emulator.exit_status().is_some())
            && self.deferred.is_empty()
            && self.handler.as_ref().is_none_or(|handler| !handler.running())
    }

    /// The instruction at an address off the right path, if there is code there.
    #[inline(always)]
    pub fn inst_at(&mut self, pc: u64) -> Option<&Inst> {
        // Asked twice for the borrow checker's sake. The compiler makes it once.
        if self.emulator.decoded().at(pc).is_some() {
            return self.emulator.decoded().at(pc);
        }
        self.decode(pc)
    }

    #[cold]
    fn decode(&mut self, pc: u64) -> Option<&Inst> {
        if pc < handler::CODE.start.0 {
            return self.emulator.inst_at(pc);
        }
        self.handler.as_mut().filter(|_| handler::CODE.contains(&Pc(pc)))?.inst_at(pc)
    }

    /// When the next interrupt is raised, in cycles since the start of the run.
    #[inline]
    pub fn next_interrupt(&self) -> Cycle {
        self.handler.as_ref().map_or(Cycle::NEVER, Handler::next_interrupt)
    }

    /// Whether an interrupt may follow the step at `position`: not in the handler, nor at the end.
    pub fn interruptible(&self, position: Position) -> bool {
        !handler::CODE.contains(&Pc(self.steps[self.index(position)].pc))
            && !self.ends_at(position + 1)
    }

    /// Puts the handler's steps at `position`, and the program's after them.
    pub fn interrupt(&mut self, position: Position) {
        for later in (position..self.end).rev() {
            self.deferred.push_front(self.steps[self.index(later)]);
        }
        self.end = position;
        self.handler.iter_mut().for_each(Handler::enter);
    }
}
