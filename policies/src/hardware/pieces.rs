//! Cuts a run of identical cycles into the pieces that a policy can tell apart.

use cyclestack_spec::{Cycle, Run, Signals};

/// Calls `each` with the signals of each piece's last cycle, and its length. The first and last
/// `timer` cycles stand alone, and those between are one piece.
#[inline(always)]
pub(super) fn for_each(run: &Run, timer: u32, mut each: impl FnMut(&Signals, u64)) {
    let (timer, mut done) = (u64::from(timer), 0);
    while done < run.cycles {
        let cycles =
            if done == timer { (run.cycles - done).saturating_sub(timer).max(1) } else { 1 };
        done += cycles;
        each(&run.signals.at(Cycle(run.signals.now.0 + done - 1)), cycles);
    }
}
