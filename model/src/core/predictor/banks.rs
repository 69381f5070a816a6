//! A global history with one outcome for each bank of a fetch group, as in BOOM (`ifu/frontend.scala`).
//!
//! Both banks are looked up at once, so an outcome enters the history one bank late.

/// Where fetch is within its group, and the outcomes that have yet to enter the history.
#[derive(Clone, Copy, Default)]
pub(super) struct Banks {
    /// The first byte of the group's second bank, and whether it has one and has not reached it.
    second: u64,
    before_second: bool,
    /// Of the bank before this one, and of this one: whether a branch was taken, if there was any.
    previous: Option<bool>,
    pub current: Option<bool>,
}

impl Banks {
    /// Starts a group whose second bank holds the bytes `second..=last`, which may be none.
    #[inline(always)]
    pub fn start_group(&mut self, second: u64, last: u64) {
        (self.second, self.before_second) = (second, second <= last);
    }

    #[inline(always)]
    pub fn is_in_second(&self, byte: u64) -> bool {
        byte >= self.second
    }

    /// Notes that a taken transfer ends the group.
    #[inline(always)]
    pub fn skip_second(&mut self) {
        self.before_second = false;
    }

    /// Leaves the present bank, and gives the outcome that now enters the history.
    #[inline(always)]
    pub fn leave(&mut self) -> Option<bool> {
        std::mem::replace(&mut self.previous, self.current.take())
    }

    /// As [`Banks::leave`], if `byte` is the first to be reached in the second bank.
    #[inline(always)]
    pub fn reach(&mut self, byte: u64) -> Option<bool> {
        if !(self.before_second && self.is_in_second(byte)) {
            return None;
        }
        self.before_second = false;
        self.leave()
    }
}
