//! What fetch reads, by position: the feed's correct path, with the interrupt handler's steps spliced
//! in, and the wrong paths that leave it.

use std::collections::VecDeque;
use std::ops::Range;

use cyclestack_spec::{Cycle, Pc, SourceError};

use super::feed::{Feed, Interrupts};
use super::position::{FIRST, Position};
use crate::micro_op::Step;

/// The steps that the feed gives at a stretch, which keeps its code hot on the host.
const STRIDE: u32 = 1500;

/// A walk through the code as it lies in memory.
#[derive(Default)]
pub(super) struct Walk {
    /// The piece that is being read, and the position of its first step.
    steps: Vec<Step>,
    first: Position,
    /// Where the next piece starts.
    pc: u64,
}

impl Walk {
    /// Goes on at `pc`, from the next position that is asked for.
    #[inline]
    pub fn jump(&mut self, pc: u64) {
        self.steps.clear();
        self.pc = pc;
    }
}

pub(super) struct Paths<'a> {
    feed: &'a mut dyn Feed,
    interrupts: Option<&'a mut Interrupts>,
    /// The correct path from position `first` on, and room for more. A step is kept until it
    /// commits, so that it can be fetched again after a flush.
    steps: Box<[Step]>,
    first: Position,
    /// The first position without a step.
    end: Position,
    /// Steps of the feed that an interrupt has put off, the oldest first.
    deferred: VecDeque<Step>,
}

impl<'a> Paths<'a> {
    /// The feed's next step gets the position `first`. Nobody looks further than `reach` positions
    /// past the oldest instruction in flight.
    pub fn new(
        feed: &'a mut dyn Feed,
        interrupts: Option<&'a mut Interrupts>,
        first: Position,
        reach: u32,
    ) -> Paths<'a> {
        debug_assert!(first >= FIRST);
        let steps = vec![Step::BLANK; (reach + STRIDE) as usize].into();
        Paths { feed, interrupts, steps, first, end: first, deferred: VecDeque::new() }
    }

    /// Makes ready the correct path before `end`, as far as it goes.
    #[inline]
    pub fn look_ahead(&mut self, end: Position) -> Result<(), SourceError> {
        if self.end < end { self.fill(end + u64::from(STRIDE)) } else { Ok(()) }
    }

    #[inline(never)]
    fn fill(&mut self, end: Position) -> Result<(), SourceError> {
        let first = self.first.max(end.saturating_sub(self.steps.len() as u64));
        self.steps.copy_within(self.index(first)..self.index(self.end), 0);
        self.first = first;
        let room = self.index(self.end)..self.index(end);
        let (room, mut filled) = (&mut self.steps[room], 0);
        if let Some(interrupts) = &mut self.interrupts {
            filled = interrupts.handler.advance(room)?;
        }
        while filled < room.len()
            && let Some(step) = self.deferred.pop_front()
        {
            room[filled] = step;
            filled += 1;
        }
        self.end += (filled + self.feed.advance(&mut room[filled..])?) as u64;
        Ok(())
    }

    #[inline]
    fn index(&self, position: Position) -> usize {
        (position - self.first) as usize
    }

    /// The correct path at some positions that [`Paths::look_ahead`] has covered, up to its end.
    #[inline]
    pub fn right(&self, positions: Range<Position>) -> &[Step] {
        &self.steps[self.index(positions.start)..self.index(positions.end.min(self.end))]
    }

    /// The steps of a walk at the first few of `positions`. There are none only where there is no code.
    #[inline]
    pub fn along<'w>(&mut self, walk: &'w mut Walk, positions: Range<Position>) -> &'w [Step] {
        if positions.start.wrapping_sub(walk.first) >= walk.steps.len() as u64 {
            walk.steps.clear();
            walk.first = positions.start;
            let handler = self.interrupts.as_mut().filter(|it| it.code.contains(&Pc(walk.pc)));
            let feed = handler.map_or(&mut *self.feed, |it| &mut *it.handler);
            feed.code_at(walk.pc, &mut walk.steps);
            walk.pc = walk.steps.last().map_or(walk.pc, Step::end);
        }
        let [start, end] = [positions.start, positions.end].map(|it| (it - walk.first) as usize);
        &walk.steps[start..end.min(walk.steps.len())]
    }

    /// Whether the run ends just before `position`.
    #[inline]
    pub fn ends_at(&self, position: Position) -> bool {
        position == self.end
            && self.feed.has_ended()
            && self.deferred.is_empty()
            && self.interrupts.as_ref().is_none_or(|interrupts| interrupts.handler.has_ended())
    }

    /// When the next interrupt is raised, in cycles since the start of the run.
    pub fn next_interrupt(&self) -> Cycle {
        self.interrupts.as_ref().and_then(|it| it.raised.front().copied()).unwrap_or(Cycle::NEVER)
    }

    /// Whether an interrupt may follow the step at `position`: not in the handler, nor within an
    /// instruction, nor at the end.
    pub fn interruptible(&self, position: Position) -> bool {
        let pc = Pc(self.steps[self.index(position)].pc);
        self.interrupts.as_ref().is_some_and(|interrupts| !interrupts.code.contains(&pc))
            && !self.right(position + 1..position + 2).iter().any(|next| next.op.continues)
            && !self.ends_at(position + 1)
    }

    /// Takes the next interrupt: puts its handler's steps at `position`, and the feed's after them.
    pub fn interrupt(&mut self, position: Position) {
        for later in (position..self.end).rev() {
            self.deferred.push_front(self.steps[self.index(later)]);
        }
        self.end = position;
        if let Some(interrupts) = &mut self.interrupts {
            interrupts.raised.pop_front();
            interrupts.handler.allow(u64::MAX);
        }
    }
}
