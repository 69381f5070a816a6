//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use cyclestack_spec::{Cause, Causes, Cycle, Lifetime, Pc};

use super::Pipeline;
use crate::core::config::parameters::Unit;
use crate::core::pools::Entries;
use crate::core::routes::{Barrier, Route};
use crate::core::stores::{Extent, Store};
use crate::core::window::{NOBODY, Position};
use crate::isa::Class;

/// Why the oldest offered instruction is held at dispatch, if it is.
///
/// Everything older has dispatched, so its resources can only be freed: each refuses it for one
/// stretch of cycles, which is recorded when it ends.
pub(super) struct Hold {
    /// The resources that refused it in this cycle.
    pub causes: Causes,
    /// Those of them that nothing has freed since.
    pub awaited: Causes,
    /// The entries that it wants, and the issue queues that could take it.
    pub entries: Entries,
    pub queues: u16,
    /// The address of the last instruction to free one of its resources.
    holder: u64,
}

impl Hold {
    pub const NONE: Hold = Hold {
        causes: Causes::NONE,
        awaited: Causes::NONE,
        entries: Entries::NONE,
        queues: 0,
        holder: 0,
    };

    /// Notes that the instruction at `pc` gives back an entry of each of `resources`.
    #[inline]
    pub fn freed(&mut self, resources: Causes, pc: u64) {
        if !(self.awaited & resources).is_empty() {
            self.awaited = self.awaited - resources;
            self.holder = pc;
        }
    }

    /// Records that from `cycle` on, only `remaining` refuse the instruction whose record is `life`.
    pub fn narrow(&mut self, life: &mut Lifetime, remaining: Causes, cycle: Cycle) {
        (self.causes - remaining).iter().for_each(|resource| life.refuse(resource, cycle));
        life.events |= self.causes & Cause::StoreQueue;
        (self.causes, self.awaited) = (remaining, remaining);
    }
}

impl Pipeline {
    /// Returns whether it dispatched anything.
    #[inline]
    pub(super) fn dispatch(&mut self) -> bool {
        let first = self.window.tail;
        for position in first..self.window.fetched.min(first + u64::from(self.core.width)) {
            let uop = &self.window.uops[position];
            if uop.ready > self.now {
                break;
            }
            let route = *self.routes.of(uop.inst.class());
            let entries = route.entries + Entries::register_for(uop.inst.dest());
            let queue = self.scheduler.steer(route.queues);
            let refused = self.refusals(&route, entries, queue);
            if !(refused | self.hold.causes).is_empty() {
                self.note_hold(position, refused, entries);
            }
            match queue {
                Some(queue) if refused.is_empty() => self.enter(position, &route, entries, queue),
                _ => break,
            }
        }
        self.window.tail > first
    }

    /// Every resource that refuses the next instruction.
    #[inline]
    fn refusals(&self, route: &Route, entries: Entries, queue: Option<u8>) -> Causes {
        let in_window = self.window.tail - self.window.head;
        let barred = match route.barrier {
            Barrier::None => self.serialising,
            Barrier::Window => in_window > 0,
            Barrier::Stores => in_window > 0 || self.stores.drained() > self.now,
        };
        let stores_full = self.stores.blocker().drained > self.now;
        let when =
            |refuses: bool, resource: Cause| if refuses { resource.into() } else { Causes::NONE };
        self.free.short_of(entries)
            | when(in_window == u64::from(self.core.rob), Cause::Rob)
            | when(queue.is_none(), Cause::IssueQueue)
            | when(stores_full & (route.unit == Unit::Store), Cause::StoreQueue)
            | when(barred, Cause::Serialize)
            | when(self.recovery.0 > self.now, Cause::Recovery)
    }

    /// Begins, continues or ends the hold of the instruction at `position`.
    fn note_hold(&mut self, position: Position, refused: Causes, entries: Entries) {
        let uop = &self.window.uops[position];
        let (hold, life) = (&mut self.hold, &mut self.log[uop.record]);
        hold.narrow(life, refused, self.now);
        (hold.entries, hold.queues) = (entries, self.routes.of(uop.inst.class()).queues);
        // Time alone lifts some refusals, and then the holder is known in advance.
        if refused.is_empty() {
            life.holder = Some(Pc(hold.holder));
        } else if refused.contains(Cause::StoreQueue) {
            hold.holder = self.stores.blocker().pc;
        } else if refused.contains(Cause::Recovery) {
            hold.holder = self.recovery.1;
        } else if refused.contains(Cause::Serialize) {
            hold.holder = self.stores.newest().pc;
        }
    }

    /// Puts an instruction in the window and an issue queue, to wait for its operands.
    #[inline]
    fn enter(&mut self, position: Position, route: &Route, entries: Entries, queue: u8) {
        self.free = self.free - entries;
        self.scheduler.take_entry(queue);
        self.serialising = route.barrier != Barrier::None;
        self.window.tail += 1;

        let uop = &mut self.window.uops[position];
        (uop.entries, uop.queue, uop.ready) = (entries, queue, self.now + 1);
        self.log[uop.record].dispatched = self.now;
        let inst = uop.inst;
        let mut producers = inst.sources().map(|source| self.window.producer(source));
        match inst.class() {
            Class::Load => producers[2] = self.enter_load(position),
            Class::Store => {
                producers[2] = self.enter_store(position, producers[1]);
                if self.core.split_stores {
                    producers[1] = NOBODY;
                }
            }
            _ => {}
        }
        self.window.depend(position, 0, producers[0]);
        self.window.depend(position, 1, producers[1]);
        if producers[2] != NOBODY {
            self.window.depend(position, 2, producers[2]);
        }
        self.window.rename(position);

        let uop = &mut self.window.uops[position];
        if uop.unknown_operands == 0 {
            self.scheduler.schedule(position, uop, self.now);
        }
    }

    /// Returns the store on which the load is predicted to depend.
    #[inline]
    fn enter_load(&mut self, position: Position) -> Position {
        let uop = &mut self.window.uops[position];
        if uop.on_path {
            uop.store = self
                .stores
                .youngest_to(Extent::new(uop.address, uop.inst.access_bytes()), self.now);
        }
        self.store_sets.as_mut().map_or(NOBODY, |sets| sets.dispatch(uop.pc, None))
    }

    /// Returns the store that this one must follow, as a member of its set.
    #[inline]
    fn enter_store(&mut self, position: Position, data: Position) -> Position {
        let uop = &mut self.window.uops[position];
        let extent = if uop.on_path {
            Extent::new(uop.address, uop.inst.access_bytes())
        } else {
            Extent::NOTHING
        };
        let (pc, drained) = (uop.pc, Cycle::NEVER);
        uop.store =
            self.stores.push(Store { pc, position, extent, data, addressed: false, drained });
        self.store_sets.as_mut().map_or(NOBODY, |sets| sets.dispatch(pc, Some(position)))
    }
}
