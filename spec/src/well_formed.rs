//! Which lists of lifetimes are executions. The rule and the signals are defined on these alone.

use crate::{Causes, Cycle, Execution, Fate, FlushKind, Lifetime, Machine, Pc};

/// A way in which a list of lifetimes is not an execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its description")]
pub enum Flaw {
    #[error("the machine's width, window or address size is out of range")]
    Machine,
    #[error("no instruction commits")]
    NoCommit,
    #[error("the first or the last record is a squashed one")]
    SquashedEnd,
    #[error("its address does not fit the machine's address bits")]
    Address,
    #[error("it is not fetched, offered, dispatched and gone in that order")]
    Stages,
    #[error("it is fetched out of program order")]
    FetchOrder,
    #[error("it dispatches out of program order")]
    DispatchOrder,
    #[error("it commits out of program order")]
    CommitOrder,
    #[error("more instructions dispatch or commit in its cycle than the machine's width")]
    Width,
    #[error("more instructions are in flight than the window holds")]
    Window,
    #[error("it carries a cause that is no event")]
    Events,
    #[error("it causes a flush that it cannot cause")]
    Flush,
    #[error("it is squashed, but not by the first flush that reaches it")]
    Squash,
    #[error("it commits, but arrived before a flush that removes it")]
    Survivor,
}

/// The first flaw of a list of lifetimes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IllFormed {
    /// What is wrong.
    pub flaw: Flaw,
    /// The address and fetch cycle of the record at fault, if one is.
    pub record: Option<(Pc, Cycle)>,
}

impl std::fmt::Display for IllFormed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some((pc, fetched)) = self.record {
            write!(f, "the instruction at {pc} fetched in cycle {fetched}: ")?;
        }
        self.flaw.fmt(f)
    }
}

impl std::error::Error for IllFormed {}

impl From<Flaw> for IllFormed {
    fn from(flaw: Flaw) -> IllFormed {
        IllFormed { flaw, record: None }
    }
}

/// Checks a stream of lifetimes, one record at a time.
///
/// In a well-formed execution:
///
/// - the first and the last record commit;
/// - each record is fetched, arrives, dispatches and leaves in that order, as far as it gets;
/// - fetch, dispatch and commit are in program order, and within the machine's widths and window;
/// - only a dispatched record causes a flush, no earlier than its dispatch; a squashed one does so
///   no later than it leaves; a replay squashes its cause, and is never made in the front end;
/// - a record that both redirects and flushes does so for one reason, unless it is replayed;
/// - a flush removes every younger record that has arrived by its cycle. A squashed record that
///   arrived leaves with the first flush that removes it; one that never arrived may leave at any
///   time, but some flush lies between the committed records around it.
#[derive(Clone, Debug)]
pub struct Checker {
    machine: Machine,
    last_address: Pc,
    fetched: Cycle,
    dispatch: Group,
    commit: Group,
    /// When the latest committed records leave the window: at least all that are still in it.
    committing: Vec<Cycle>,
    /// When the squashed records in the window leave it.
    doomed: Vec<Cycle>,
    /// The flushes that records so far have yet to announce, the soonest last.
    flushes: Vec<Cycle>,
    /// The squashed records since the last committed one, and whether a flush accounts for them.
    squashed: u32,
    flushed: bool,
}

/// The latest cycle in which instructions passed a stage, and how many did.
#[derive(Clone, Copy, Debug, Default)]
struct Group {
    cycle: Cycle,
    size: u32,
}

impl Group {
    #[inline]
    fn join(&mut self, cycle: Cycle, width: u32, disorder: Flaw) -> Result<(), Flaw> {
        require(cycle >= self.cycle, disorder)?;
        let size = if cycle == self.cycle { self.size + 1 } else { 1 };
        *self = Group { cycle, size };
        require(size <= width, Flaw::Width)
    }
}

#[inline]
fn require(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw) }
}

impl Checker {
    /// Starts on an execution of `machine`.
    pub fn new(machine: &Machine) -> Result<Checker, IllFormed> {
        let sound = (1..=Machine::MAX_WIDTH).contains(&machine.width)
            && (1..=Machine::MAX_IN_FLIGHT).contains(&machine.commit_width)
            && (1..=Machine::MAX_IN_FLIGHT).contains(&machine.window)
            && (1..=u64::BITS).contains(&machine.address_bits);
        require(sound, Flaw::Machine)?;
        Ok(Checker {
            machine: *machine,
            last_address: Pc(u64::MAX >> (u64::BITS - machine.address_bits)),
            fetched: Cycle(0),
            dispatch: Group::default(),
            commit: Group::default(),
            committing: Vec::new(),
            doomed: Vec::new(),
            flushes: Vec::new(),
            squashed: 0,
            flushed: false,
        })
    }

    /// Checks the next record.
    #[inline]
    pub fn check(&mut self, life: &Lifetime) -> Result<(), IllFormed> {
        // The compiler makes a far shorter copy of the checks for each usual kind of record.
        match life.fate {
            _ if life.flush.is_some() || life.redirect.is_some() => self.check_unusual(life),
            Fate::Committed => self.check_all(life, true),
            Fate::Squashed => self.check_all(life, false),
        }
    }

    #[inline(never)]
    fn check_unusual(&mut self, life: &Lifetime) -> Result<(), IllFormed> {
        self.check_all(life, life.committed())
    }

    #[inline(always)]
    fn check_all(&mut self, life: &Lifetime, committed: bool) -> Result<(), IllFormed> {
        (self.alone(life, committed))
            .and_then(|()| self.in_order(life, committed))
            .and_then(|()| self.against_flushes(life, committed))
            .map_err(|flaw| IllFormed { flaw, record: Some((life.pc, life.fetched)) })
    }

    /// Checks that the execution may end here.
    pub fn finish(&self) -> Result<(), IllFormed> {
        require(self.commit.size > 0, Flaw::NoCommit)?;
        Ok(require(self.squashed == 0, Flaw::SquashedEnd)?)
    }

    #[inline(always)]
    fn alone(&self, life: &Lifetime, committed: bool) -> Result<(), Flaw> {
        require(life.pc <= self.last_address, Flaw::Address)?;
        require(Causes::EVENTS.contains(life.events), Flaw::Events)?;
        let furthest = match committed {
            true => life.dispatched,
            false => life.dispatched.known().or(life.arrived.known()).unwrap_or(life.fetched),
        };
        let ordered = life.fetched <= life.arrived
            && life.arrived <= life.dispatched
            && furthest <= life.left
            && life.left <= Cycle::LAST;
        require(ordered, Flaw::Stages)?;
        require(life.redirect != Some(FlushKind::Replay), Flaw::Flush)?;
        let Some(flush) = life.flush else { return Ok(()) };
        let possible = match flush.kind {
            FlushKind::Replay => !committed && flush.at == life.left,
            kind => life.redirect.is_none_or(|redirect| redirect == kind),
        };
        let latest = if committed { Cycle::LAST } else { life.left };
        require(possible && (life.dispatched..=latest).contains(&flush.at), Flaw::Flush)
    }

    #[inline(always)]
    fn in_order(&mut self, life: &Lifetime, committed: bool) -> Result<(), Flaw> {
        require(self.fetched <= life.fetched, Flaw::FetchOrder)?;
        self.fetched = life.fetched;
        if life.dispatched == Cycle::NEVER {
            // Nothing overtakes a record that is held at dispatch until it is squashed.
            if life.arrived != Cycle::NEVER && life.left >= self.dispatch.cycle {
                self.dispatch = Group { cycle: life.left + 1, size: 0 };
            }
            return Ok(());
        }
        self.dispatch.join(life.dispatched, self.machine.width, Flaw::DispatchOrder)?;
        while self.doomed.pop_if(|left| *left < life.dispatched).is_some() {}
        if committed {
            self.commit.join(life.left, self.machine.commit_width, Flaw::CommitOrder)?;
            if self.committing.len() == self.committing.capacity() {
                self.forget_departed();
            }
            self.committing.push(life.left);
        } else {
            self.doomed.push(life.left);
        }
        // Commit is in order, so it is enough that the youngest record without a place has left.
        let records = self.committing.len() + self.doomed.len();
        let Some(surplus) = records.checked_sub(self.machine.window as usize + 1) else {
            return Ok(());
        };
        require(
            self.committing.get(surplus).is_some_and(|&left| left < life.dispatched),
            Flaw::Window,
        )
    }

    #[cold]
    fn forget_departed(&mut self) {
        self.committing
            .drain(..self.committing.partition_point(|&left| left < self.dispatch.cycle));
        self.committing.reserve(4 * self.committing.len() + 64);
    }

    #[inline(always)]
    fn against_flushes(&mut self, life: &Lifetime, committed: bool) -> Result<(), Flaw> {
        if life.arrived != Cycle::NEVER {
            while self.flushes.pop_if(|at| *at < life.arrived).is_some() {}
        }
        if committed {
            require(self.flushes.is_empty(), Flaw::Survivor)?;
            require(self.squashed == 0 || self.flushed, Flaw::Squash)?;
            (self.squashed, self.flushed) = (0, life.flush_kind().is_some());
        } else {
            require(self.commit.size > 0, Flaw::SquashedEnd)?;
            self.squashed += 1;
            require(self.squashed <= Machine::MAX_IN_FLIGHT, Flaw::Window)?;
            let replay = life.flush.filter(|flush| flush.kind == FlushKind::Replay);
            self.flushed |= replay.is_some();
            let older = self.flushes.last().copied().unwrap_or(Cycle::NEVER);
            let first = replay.map_or(older, |replay| replay.at.min(older));
            require(life.arrived == Cycle::NEVER || life.left == first, Flaw::Squash)?;
        }
        if let Some(flush) = life.flush {
            self.flushes.push(flush.at);
        }
        Ok(())
    }
}

impl Execution {
    /// Checks that the execution is well formed: see [`Checker`].
    pub fn check(&self) -> Result<(), IllFormed> {
        let mut checker = Checker::new(&self.machine)?;
        self.lifetimes.iter().try_for_each(|life| checker.check(life))?;
        checker.finish()
    }
}
