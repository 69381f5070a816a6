//! The rows in which instructions go from decode to commit on a core like BOOM (`exu/rob.scala`).
//!
//! The instructions since the last flush are counted off by the width, which fixes the slot of each.
//! Decode passes on as many of one such set as the front end has, and they take one row of the reorder
//! buffer. So a stall starts no new row, but a bubble does.

use super::config::parameters::Parameters;
use super::groups::Groups;
use super::position::{FIRST, Position};

pub(super) struct Rows {
    /// Those of the reorder buffer.
    rows: Groups,
    width: u64,
    /// The position in slot 0 of the row at dispatch, and the first after that row. Without rows,
    /// everything is at dispatch as soon as it arrives.
    slot_zero: Position,
    end: Position,
    /// Whether the row at dispatch has yet to take a row of the reorder buffer.
    waits: bool,
    enabled: bool,
}

impl Rows {
    pub fn new(core: &Parameters) -> Rows {
        let (width, enabled) = (core.width.into(), core.rob_rows);
        let rows = Groups::new(core.rob.div_ceil(core.width), 1);
        let end = if enabled { FIRST } else { Position::MAX };
        Rows { rows, width, slot_zero: FIRST, end, waits: false, enabled }
    }

    /// Whether an instruction in the front end is behind the row at dispatch.
    #[inline(always)]
    pub fn is_behind(&self, position: Position) -> bool {
        position >= self.end
    }

    /// Once the row at dispatch is empty: the first position that the next cannot hold.
    #[inline(always)]
    pub fn next_limit(&mut self) -> Position {
        if self.end == self.slot_zero + self.width {
            self.slot_zero = self.end;
        }
        self.slot_zero + self.width
    }

    /// Brings the instructions before `end` to dispatch.
    #[inline(always)]
    pub fn open(&mut self, end: Position) {
        (self.end, self.waits) = (end, true);
    }

    /// The position in slot 0, and the first that cannot dispatch in a cycle that starts with `next`.
    #[inline(always)]
    pub fn slots(&self, next: Position) -> (Position, Position) {
        if self.enabled { (self.slot_zero, self.end) } else { (next, next + self.width) }
    }

    /// Whether the row at dispatch finds the reorder buffer full, whose oldest instruction is at `head`.
    #[inline(always)]
    pub fn is_full(&self, head: Position) -> bool {
        self.waits && self.rows.is_full(head)
    }

    /// Notes that an instruction dispatches, and returns whether it is the first of its row.
    #[inline(always)]
    pub fn enter(&mut self) -> bool {
        if self.waits {
            self.rows.push(self.end);
        }
        std::mem::take(&mut self.waits)
    }

    /// Removes the instructions from `first` on, and counts afresh from there.
    pub fn flush(&mut self, first: Position) {
        if self.enabled {
            self.rows.truncate(first);
            (self.slot_zero, self.end, self.waits) = (first, first, false);
        }
    }
}
