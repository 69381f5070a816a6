//! The stages, which move instructions between the hardware units, and the cycle that wires them.

mod commit;
mod dispatch;
mod fetch;
mod flush;
mod issue;
mod load_store;
mod release;
mod schedule;

use std::collections::VecDeque;

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind, SourceError};

use super::config::parameters::Parameters;
use super::feed::Feed;
use super::groups::Groups;
use super::log::{Log, Page};
use super::memory::Memory;
use super::pools::Pools;
use super::predictor::Predictor;
use super::queues::IssueQueues;
use super::routes::Routes;
use super::scheduler::Scheduler;
use super::stores::{StoreQueue, StoreSets};
use super::summary::Summary;
use super::window::{Position, Window};
use dispatch::Hold;
use fetch::FrontEnd;
use load_store::stores_search;
use release::{Release, releases_late};

/// The records after which a warm-up forgets its log.
const SCRAP_PAGE: usize = 256;
/// The watchdog's patience, in cycles without a commit. The slowest possible core needs far fewer.
const PATIENCE: u64 = 1 << 32;

/// A flush that takes effect at the end of a cycle.
#[derive(Clone, Copy)]
struct Pending {
    cause: Position,
    kind: FlushKind,
    at: Cycle,
}

impl Pending {
    const NONE: Pending =
        Pending { cause: Position::MAX, kind: FlushKind::Unknown, at: Cycle::NEVER };
}

pub(super) struct Pipeline {
    core: Parameters,
    routes: Routes,
    /// Whether the stages are the `GENERAL` ones.
    general: bool,
    now: Cycle,

    front: FrontEnd,
    front_capacity: u64,
    predictor: Predictor,
    /// The fetch target queue.
    targets: Groups,
    window: Window,
    /// The rows of the reorder buffer, and how many of them commit sees in a cycle.
    rows: Groups,
    commit_rows: u32,
    pools: Pools,
    queues: IssueQueues,
    scheduler: Scheduler,
    stores: StoreQueue,
    store_sets: Option<StoreSets>,
    memory: Memory,

    hold: Hold,
    /// Whether dispatch may learn late of a free entry. If so: the entries that it has yet to learn
    /// of, the earliest first, and how many of them are the reorder buffer's.
    releases_late: bool,
    releases: VecDeque<Release>,
    withheld: u64,
    /// Whether a serialising instruction is in the window.
    serialising: bool,
    /// When dispatch may go on after the last one, and its address.
    serialised: (Cycle, u64),
    /// When rename has recovered from the last flush, and the address of that flush's cause.
    recovery: (Cycle, u64),
    /// The first cycle in which commit is not busy with a flush.
    commit_resumes: Cycle,
    /// Of two flushes the older removes the other's cause, so only that one is kept.
    flush: Pending,
    /// When the next interrupt is raised.
    interrupt: Cycle,

    log: Log,
    /// The cycle in which this run began.
    origin: Cycle,
    last_commit: Cycle,
    summary: Summary,
    skips_idle_cycles: bool,
}

impl Pipeline {
    pub fn new(core: &Parameters) -> Pipeline {
        Pipeline::build(core, Pipeline::is_general(core))
    }

    /// Whether a core has any of the mechanisms that most lack.
    pub fn is_general(core: &Parameters) -> bool {
        let queues = IssueQueues::new(core);
        (core.issue_delay, core.commit_delay, core.serialize_delay) != (1, 1, 0)
            || stores_search(core)
            || core.store_sets > 0
            || queues.can_steer()
            || core.issue_width < queues.port_count()
            || !Pools::can_count_queues(core)
            || core.recovery_stops_commit
            || releases_late(core)
    }

    fn build(core: &Parameters, general: bool) -> Pipeline {
        let (queues, pools) = (IssueQueues::new(core), Pools::new(core, !general));
        let slots = Pipeline::slots(core);
        // A core without one of these queues gets one that cannot fill.
        let groups = |limit: Option<u32>| Groups::new(limit.unwrap_or(slots + 2));
        Pipeline {
            core: core.clone(),
            routes: Routes::new(core, &queues, &pools),
            general,
            now: Cycle(0),
            front: FrontEnd::new(Cycle(0)),
            front_capacity: FrontEnd::capacity(core).into(),
            targets: groups(Some(core.fetch.target_queue).filter(|&entries| entries > 0)),
            predictor: Predictor::new(&core.predictor, Pipeline::in_flight(core)),
            window: Window::new(slots),
            rows: groups(core.rob_rows.then(|| core.rob.div_ceil(core.width))),
            commit_rows: match core.rob_rows {
                true => core.commit_width.div_ceil(core.width),
                false => core.commit_width,
            },
            pools,
            queues,
            scheduler: Scheduler::new(core.issue_width),
            stores: StoreQueue::new(core),
            store_sets: (core.store_sets > 0).then(|| StoreSets::new(core)),
            memory: Memory::new(core),
            hold: Hold::NONE,
            releases_late: releases_late(core),
            releases: VecDeque::new(),
            withheld: 0,
            serialising: false,
            serialised: (Cycle(0), 0),
            recovery: (Cycle(0), 0),
            commit_resumes: Cycle(0),
            flush: Pending::NONE,
            interrupt: Cycle::NEVER,
            log: Log::default(),
            origin: Cycle(0),
            last_commit: Cycle(0),
            summary: Summary::default(),
            skips_idle_cycles: true,
        }
    }

    /// A bound on the instructions between fetch and commit.
    fn in_flight(core: &Parameters) -> u32 {
        core.rob + FrontEnd::capacity(core)
    }

    /// The size of the window's storage.
    pub fn slots(core: &Parameters) -> u32 {
        (Pipeline::in_flight(core) + core.rob).next_power_of_two()
    }

    /// A core that is simulated one cycle at a time, by the general stages: it skips no cycle, and
    /// schedules nothing ahead.
    #[cfg(test)]
    pub fn cycle_by_cycle(core: &Parameters) -> Pipeline {
        let mut pipeline = Pipeline::build(core, true);
        (pipeline.skips_idle_cycles, pipeline.scheduler.span) = (false, 1);
        pipeline
    }

    pub fn core(&self) -> &Parameters {
        &self.core
    }

    pub fn routes(&self) -> &Routes {
        &self.routes
    }

    pub fn now(&self) -> Cycle {
        self.now
    }

    /// How far past the oldest instruction in flight fetch may look.
    pub fn reach(&self) -> u32 {
        Pipeline::in_flight(&self.core) + self.core.fetch.width
    }

    /// Runs until all that `feed` allows has committed. Whenever `page` records are final, `emit`
    /// gets them and gives back a page to write on. The pipeline starts and ends empty; caches and
    /// predictors keep their state for a later run.
    pub fn run(
        &mut self,
        feed: &mut Feed,
        page: usize,
        emit: &mut dyn FnMut(Page) -> Result<Page, SourceError>,
    ) -> Result<Summary, SourceError> {
        (self.origin, self.last_commit) = (self.now, self.now);
        (self.front, self.log) = (FrontEnd::new(self.now), Log::default());
        self.await_interrupt(feed);
        let mut spare = Page::default();
        while !feed.ends_at(self.window.head) {
            let ran = self.fill_page(feed, page);
            // What came before a fault goes out too, so that the size of a page changes nothing.
            spare = emit(self.log.turn_page(spare))?;
            ran?;
        }
        Ok(Summary { cycles: self.now - self.origin, ..std::mem::take(&mut self.summary) })
    }

    /// Puts the lines of `footprint` into the outer caches, and then runs unrecorded.
    pub fn warm_up(&mut self, footprint: &[u64], feed: &mut Feed) -> Result<(), SourceError> {
        self.memory.warm(footprint);
        self.run(feed, SCRAP_PAGE, &mut Ok).map(drop)
    }

    fn await_interrupt(&mut self, feed: &Feed) {
        self.interrupt = feed.next_interrupt() + self.origin.0;
    }

    fn fill_page(&mut self, feed: &mut Feed, records: usize) -> Result<(), SourceError> {
        match self.general {
            true => self.cycles::<true>(feed, records),
            false => self.cycles::<false>(feed, records),
        }
    }

    /// The stages are compiled twice. Without `GENERAL` they leave out the mechanisms of a
    /// [general](Pipeline::is_general) core, which most cores then need not pay for.
    #[inline(never)]
    fn cycles<const GENERAL: bool>(
        &mut self,
        feed: &mut Feed,
        records: usize,
    ) -> Result<(), SourceError> {
        while self.log.settled() < records && !feed.ends_at(self.window.head) {
            self.cycle::<GENERAL>(feed)?;
        }
        Ok(())
    }

    /// One cycle, and the idle ones after it. What a stage frees, dispatch can use in the next cycle.
    #[inline(always)]
    fn cycle<const GENERAL: bool>(&mut self, feed: &mut Feed) -> Result<(), SourceError> {
        if GENERAL && self.releases_late {
            self.release();
        }
        let dispatched = self.dispatch::<GENERAL>();
        let issued = self.issue::<GENERAL>();
        let committed = self.commit::<GENERAL>(feed);
        let fetched = self.fetch(feed)?;
        let refused = self.hold.causes;
        let flushed = self.flush::<GENERAL>(feed);

        if flushed || !(dispatched | issued | committed | fetched) {
            let next = if flushed { self.now + 1 } else { self.next_event::<GENERAL>() };
            // Only flushes can keep the stages busy for ever without a commit.
            if next - self.last_commit > PATIENCE {
                return Err(self.deadlock());
            }
            self.pass(next - self.now, refused, dispatched, fetched);
        } else {
            self.pass(1, refused, dispatched, fetched);
        }
        Ok(())
    }

    /// Goes on by so many `cycles` that are alike, and counts them.
    #[inline(always)]
    fn pass(&mut self, cycles: u64, refused: Causes, dispatched: bool, fetched: bool) {
        let (summary, during) = (&mut self.summary, |holds: bool| cycles * u64::from(holds));
        if refused.is_empty() {
            summary.decoder_empty_cycles += during(!dispatched);
        } else {
            summary.dispatch_stall_cycles += cycles;
            summary.scheduler_full_cycles += during(refused.contains(Cause::IssueQueue));
        }
        summary.fetch_stall_cycles += during(!fetched);
        self.now.0 += cycles;
    }

    /// After a cycle in which nothing moved: the first cycle in which something may.
    #[inline]
    fn next_event<const GENERAL: bool>(&self) -> Cycle {
        let Window { head, tail, fetched, .. } = self.window;
        let release = self.releases.front().map_or(Cycle::NEVER, |release| release.at);
        let next = [
            if tail < fetched {
                self.window.at(tail).record.fetched + self.core.fetch.depth.into()
            } else {
                Cycle::NEVER
            },
            self.recovery.0,
            self.stores.next_free::<GENERAL>(),
            self.stores.drained(),
            self.flush.at,
            if head < tail {
                self.window.at(head).record.done.cycle() + self.core.commit_delay.into()
            } else {
                Cycle::NEVER
            },
        ]
        .into_iter()
        .chain(self.front.events())
        .chain(if GENERAL {
            [self.serialised.0, self.commit_resumes, release]
        } else {
            [Cycle(0); 3]
        })
        .filter(|&event| event > self.now)
        .fold(Cycle::NEVER, Cycle::min);
        if self.skips_idle_cycles {
            self.scheduler.table.next_use(self.now, next)
        } else {
            self.now + 1
        }
    }

    #[cold]
    fn deadlock(&self) -> SourceError {
        let Window { head, tail, .. } = self.window;
        format!(
            "the core `{}` deadlocked: nothing commits after cycle {}, with {} instructions in the \
             window and the oldest in flight at {:#x}; this is a bug in cyclestack, so please \
             report it with the program and the core file",
            self.core.name,
            self.last_commit - self.origin,
            tail - head,
            self.window.at(head).step.pc,
        )
        .into()
    }
}
