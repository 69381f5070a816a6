//! The view with hindsight: one record for each dynamic instruction, squashed ones included.

use serde::{Deserialize, Serialize};

use crate::{Cause, Causes, Cycle, Pc};

/// The life of one dynamic instruction or micro-op. An execution lists them in fetch order.
///
/// Start from [`Lifetime::new`] and set what the source knows. [`Checker`](crate::Checker) says
/// which lists are well formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lifetime {
    /// Its address; a micro-op has its parent's. 0 for a squashed record that lacks one.
    pub pc: Pc,
    /// Whether it is a later micro-op of the same instruction as the record before it.
    pub continues: bool,
    /// What sort of instruction it is.
    pub kind: Kind,
    /// Whether it committed.
    pub fate: Fate,
    /// When it was fetched.
    pub fetched: Cycle,
    /// When the front end first offered it to dispatch; never, if it was dropped before that.
    pub arrived: Cycle,
    /// When it entered the window, if ever.
    pub dispatched: Cycle,
    /// When it issued; never, if it did not or the source does not know.
    pub issued: Cycle,
    /// When its result was ready; never, if it was not or the source does not know.
    pub completed: Cycle,
    /// When it committed, or the cycle at whose end it was squashed.
    pub left: Cycle,
    /// A redirect that the front end made after it, dropping records that never arrived.
    /// It is announced when this instruction dispatches.
    pub redirect: Option<FlushKind>,
    /// A flush that it caused from inside the window.
    pub flush: Option<Flush>,
    /// What befell this attempt. The events that `redirect` and `flush` imply may be left out.
    pub events: Causes,
    /// Until when each resource refused it at dispatch.
    pub refusals: Refusals,
    /// If it was held at dispatch: the instruction whose progress freed the last resource.
    pub holder: Option<Pc>,
    /// If it waited to issue: the instruction that produced its last operand.
    pub feeder: Option<Pc>,
}

impl Lifetime {
    /// An instruction that is squashed in the cycle of its fetch, and of which nothing else is known.
    #[inline]
    pub fn new(pc: Pc, fetched: Cycle) -> Lifetime {
        Lifetime {
            pc,
            continues: false,
            kind: Kind::Unknown,
            fate: Fate::Squashed,
            fetched,
            arrived: Cycle::NEVER,
            dispatched: Cycle::NEVER,
            issued: Cycle::NEVER,
            completed: Cycle::NEVER,
            left: fetched,
            redirect: None,
            flush: None,
            events: Causes::NONE,
            refusals: Refusals::NONE,
            holder: None,
            feeder: None,
        }
    }

    /// An instruction that is fetched as it arrives, and commits.
    pub fn committing(pc: Pc, arrived: Cycle, dispatched: Cycle, committed: Cycle) -> Lifetime {
        Lifetime {
            fate: Fate::Committed,
            arrived,
            dispatched,
            left: committed,
            ..Lifetime::new(pc, arrived)
        }
    }

    /// Whether it committed.
    #[inline]
    pub fn committed(&self) -> bool {
        self.fate == Fate::Committed
    }

    /// The kind of flush that it caused, in the window or else in the front end.
    #[inline]
    pub fn flush_kind(&self) -> Option<FlushKind> {
        self.flush.map(|flush| flush.kind).or(self.redirect)
    }

    /// This attempt's events, with those that its flushes imply.
    #[inline]
    pub fn all_events(&self) -> Causes {
        if self.flush_kind().is_none() {
            return self.events;
        }
        let implied = |kind: Option<FlushKind>| match kind {
            Some(kind) => Causes::EVENTS & kind.cause(),
            None => Causes::NONE,
        };
        self.events | implied(self.redirect) | implied(self.flush.map(|flush| flush.kind))
    }

    /// Records that `resource` refused it in every cycle before `until`. Set `arrived` first.
    /// A cause that is not one of [`Causes::RESOURCES`] is ignored.
    #[inline]
    pub fn refuse(&mut self, resource: Cause, until: Cycle) {
        if let Some(cycles) = self.refusals.0.get_mut(resource as usize) {
            *cycles = u32::try_from(until - self.arrived).unwrap_or(u32::MAX);
        }
    }

    /// Each resource that refused it, with the first cycle in which it no longer did.
    #[inline]
    pub fn refused_until(&self) -> impl Iterator<Item = (Cause, Cycle)> {
        (Causes::RESOURCES.iter().zip(self.refusals.0))
            .filter(|&(_, cycles)| cycles > 0)
            .map(|(resource, cycles)| (resource, self.arrived + u64::from(cycles)))
    }

    /// The resources that refuse it in `cycle`, and the next cycle in which that set changes.
    #[inline]
    pub fn refused_in(&self, cycle: Cycle) -> (Causes, Cycle) {
        let (mut causes, mut change) = (Causes::NONE, Cycle::NEVER);
        if self.refusals != Refusals::NONE {
            for (resource, until) in self.refused_until().filter(|&(_, until)| cycle < until) {
                (causes, change) = (causes | resource, change.min(until));
            }
        }
        (causes, change)
    }
}

/// How an instruction left the pipeline. One that traps counts as committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It committed.
    Committed,
    /// It was thrown away: on a wrong path, or to be fetched again.
    Squashed,
}

/// A flush made from inside the window. It removes everything younger than its cause, and a
/// replay removes the cause as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flush {
    /// Why.
    pub kind: FlushKind,
    /// The cycle at whose end it is announced and takes effect.
    pub at: Cycle,
}

impl Flush {
    /// The flush with these fields.
    #[inline]
    pub fn new(kind: FlushKind, at: Cycle) -> Flush {
        Flush { kind, at }
    }
}

/// Why instructions were thrown away.
// Recordings hold the numbers of these variants, and of those of `Kind`. New ones go last.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum FlushKind {
    /// The path after the cause was mispredicted.
    #[default]
    Mispredict,
    /// The cause itself must be fetched again.
    Replay,
    /// The cause trapped, or an interrupt was taken after it.
    Exception,
    /// The cause changed state that younger instructions may have read.
    Serialize,
    /// What followed the cause was thrown away, and the source does not say why.
    Unknown,
}

impl FlushKind {
    /// The cause under which the lost dispatch slots are listed.
    #[inline]
    pub fn cause(self) -> Cause {
        match self {
            FlushKind::Mispredict => Cause::Mispredict,
            FlushKind::Replay => Cause::Replay,
            FlushKind::Exception => Cause::Exception,
            FlushKind::Serialize => Cause::Serialize,
            FlushKind::Unknown => Cause::Unknown,
        }
    }
}

/// For how long after its arrival each resource refused an instruction: see [`Lifetime::refuse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusals([u32; 8]);

impl Refusals {
    /// No resource refused it.
    pub const NONE: Refusals = Refusals([0; 8]);
}

/// The sort of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// The source does not say.
    #[default]
    Unknown,
    /// Simple integer work.
    Integer,
    /// An integer multiplication.
    Multiply,
    /// An integer division or remainder.
    Divide,
    /// Floating-point work.
    Float,
    /// A load, or an atomic access.
    Load,
    /// A store.
    Store,
    /// A conditional branch.
    Branch,
    /// A jump or call to a fixed target.
    Jump,
    /// A jump or call through a register.
    Indirect,
    /// A return.
    Return,
    /// A system call, a fence or an access to a control register.
    System,
}

impl Kind {
    /// Whether it is a control transfer, taken or not.
    #[inline]
    pub fn transfers_control(self) -> bool {
        matches!(self, Kind::Branch | Kind::Jump | Kind::Indirect | Kind::Return)
    }
}
