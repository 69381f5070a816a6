//! The instruction that is held at dispatch, and who frees what it waits for.

use cyclestack_spec::{Cause, Causes, Cycle, Lifetime};

use crate::core::pools::Entries;
use crate::core::queues::QueueSet;

/// Why the oldest offered instruction is held at dispatch, if it is.
///
/// Everything older has dispatched, so its resources can only be freed: each refuses it for one
/// stretch of cycles, which is recorded when it ends.
pub(super) struct Hold {
    /// The resources that refused it in this cycle.
    pub causes: Causes,
    /// Those of them that nothing has freed since.
    pub awaited: Causes,
    /// The entries that it wants, and the issue queues in which it waits for room.
    pub entries: Entries,
    pub queues: QueueSet,
    /// The address of the last instruction to free one of its resources.
    pub holder: u64,
}

impl Hold {
    pub const NONE: Hold = Hold {
        causes: Causes::NONE,
        awaited: Causes::NONE,
        entries: Entries::NONE,
        queues: 0,
        holder: 0,
    };

    /// Whether the same resources are sure to refuse it again: none was freed, and time lifts none.
    #[inline]
    pub fn persists(&self) -> bool {
        const TIMED: Causes = Causes::of(&[Cause::StoreQueue, Cause::Recovery, Cause::Serialize]);
        !self.causes.is_empty() && self.awaited - TIMED == self.causes
    }

    /// Notes that the instruction at `pc` gives back an entry of each of `resources`.
    #[inline]
    pub fn freed(&mut self, resources: Causes, pc: u64) {
        if !(self.awaited & resources).is_empty() {
            self.awaited = self.awaited - resources;
            self.holder = pc;
        }
    }

    /// Records that from `cycle` on, only `remaining` refuse the instruction of that record.
    #[inline]
    pub fn narrow(&mut self, record: &mut Lifetime, remaining: Causes, cycle: Cycle) {
        let lifted = self.causes - remaining;
        lifted.iter().for_each(|resource| record.refuse(resource, cycle));
        record.events |= lifted & Cause::StoreQueue;
        (self.causes, self.awaited) = (remaining, remaining);
    }
}
