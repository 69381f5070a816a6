//! The stages, which move instructions between the hardware units, and the cycle that wires them.

mod cache_ports;
mod commit;
mod dispatch;
mod fetch;
mod flush;
mod front_end;
mod hold;
mod issue;
mod load_store;
mod release;
mod warm;

use std::collections::VecDeque;
use std::sync::Arc;

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind, Lifetime, SourceError};

use super::config::parameters::Parameters;
use super::feed::{Feed, Interrupts};
use super::groups::Groups;
use super::log::Log;
use super::memory::Memory;
use super::paths::Paths;
use super::pools::Pools;
use super::position::Position;
use super::predictor::Predictor;
use super::queues::IssueQueues;
use super::retries::Retries;
use super::routes::Routes;
use super::rows::Rows;
use super::scheduler::Scheduler;
use super::store_sets::StoreSets;
use super::stores::StoreQueue;
use super::summary::Summary;
use super::window::Window;
use cache_ports::CachePorts;
use front_end::FrontEnd;
use hold::Hold;
use release::Release;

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

/// Dispatch waits `until` a cycle, because of the instruction at `pc`.
#[derive(Clone, Copy, Default)]
struct Pause {
    until: Cycle,
    pc: u64,
}

pub(super) struct Pipeline<S> {
    core: Parameters,
    routes: Arc<Routes>,
    now: Cycle,

    front: FrontEnd,
    front_capacity: u64,
    predictor: Predictor,
    /// The fetch target queue.
    targets: Groups,
    window: Window,
    /// The rows of the reorder buffer, and how many of them commit sees in a cycle.
    rows: Rows,
    commit_rows: u32,
    pools: Pools,
    queues: IssueQueues,
    scheduler: S,
    stores: StoreQueue,
    store_sets: Option<StoreSets>,
    retries: Retries,
    cache_ports: CachePorts,
    memory: Memory,

    hold: Hold,
    /// The entries that dispatch has yet to learn of, the earliest first, and how many of them are
    /// the reorder buffer's.
    releases: VecDeque<(Cycle, Release)>,
    withheld: u64,
    /// Whether a serialising instruction is in the window, and the pause after the last one.
    serialising: bool,
    serialised: Pause,
    /// Until rename has recovered from the last flush.
    recovery: Pause,
    /// The first cycle in which commit is not busy with a flush.
    commit_resumes: Cycle,
    /// Of two flushes the older removes the other's cause, so only that one is kept.
    flush: Pending,
    /// When the next interrupt is raised.
    interrupt: Cycle,

    log: Log,
    /// The run's cycle 0.
    origin: Cycle,
    last_commit: Cycle,
    summary: Summary,
}

impl<S: Scheduler> Pipeline<S> {
    pub fn new(core: &Parameters) -> Pipeline<S> {
        let slots = (in_flight(core) + core.rob).next_power_of_two();
        // A core without a fetch target queue gets one that cannot fill.
        let targets =
            if core.fetch.target_queue == 0 { slots + 2 } else { core.fetch.target_queue };
        Pipeline {
            core: core.clone(),
            routes: Routes::new(core).into(),
            now: Cycle(0),
            front: FrontEnd::new(Cycle(0)),
            front_capacity: FrontEnd::capacity(core).into(),
            targets: Groups::new(targets, core.fetch.depth + 2),
            predictor: Predictor::new(&core.predictor, in_flight(core)),
            window: Window::new(slots),
            rows: Rows::new(core),
            commit_rows: core.commit_width.div_ceil(core.width),
            pools: Pools::new(core),
            queues: IssueQueues::new(core),
            scheduler: S::new(core),
            stores: StoreQueue::new(core),
            store_sets: (core.store_sets > 0).then(|| StoreSets::new(core)),
            retries: Retries::default(),
            cache_ports: CachePorts::new(core),
            memory: Memory::new(core),
            hold: Hold::NONE,
            releases: VecDeque::new(),
            withheld: 0,
            serialising: false,
            serialised: Pause::default(),
            recovery: Pause::default(),
            commit_resumes: Cycle(0),
            flush: Pending::NONE,
            interrupt: Cycle::NEVER,
            log: Log::default(),
            origin: Cycle(0),
            last_commit: Cycle(0),
            summary: Summary::default(),
        }
    }

    pub fn now(&self) -> Cycle {
        self.now
    }

    /// Runs until all that `feed` allows has committed. Whenever `page` records are final, `emit`
    /// gets them and gives back storage to write on. The pipeline starts and ends empty.
    /// Interrupts are raised in cycles since `origin`.
    pub fn run(
        &mut self,
        (feed, interrupts): (&mut dyn Feed, &mut Option<Interrupts>),
        origin: Cycle,
        page: usize,
        emit: &mut dyn FnMut(Vec<Lifetime>) -> Result<Vec<Lifetime>, SourceError>,
    ) -> Result<Summary, SourceError> {
        let reach = in_flight(&self.core) + self.core.fetch.width;
        let mut paths = Paths::new(feed, interrupts.as_mut(), self.window.head, reach);
        let start = self.now;
        (self.origin, self.last_commit) = (origin, start);
        (self.front, self.log) = (FrontEnd::new(self.now), Log::default());
        self.await_interrupt(&paths);
        let mut spare = Vec::new();
        while !paths.ends_at(self.window.head) {
            let ran = self.fill_page(&mut paths, page);
            // What came before a fault goes out too, so that the size of a page changes nothing.
            spare = emit(self.log.turn_page(spare))?;
            ran?;
        }
        Ok(Summary { cycles: self.now - start, ..std::mem::take(&mut self.summary) })
    }

    fn await_interrupt(&mut self, paths: &Paths) {
        self.interrupt = paths.next_interrupt() + self.origin.0;
    }

    #[inline(never)]
    fn fill_page(&mut self, paths: &mut Paths, records: usize) -> Result<(), SourceError> {
        let routes = self.routes.clone();
        while self.log.settled() < records && !paths.ends_at(self.window.head) {
            self.cycle(paths, &routes)?;
        }
        Ok(())
    }

    /// One cycle, and the idle ones after it. What a stage frees, dispatch can use in the next cycle.
    #[inline(always)]
    fn cycle(&mut self, paths: &mut Paths, routes: &Routes) -> Result<(), SourceError> {
        self.deliver_releases();
        let dispatched = self.dispatch(routes);
        let issued = self.issue(routes);
        let committed = self.commit(paths, routes);
        let stepped = self.core.load_retries && self.use_cache_ports();
        let fetched = self.fetch(paths)?;
        let (refused, flushed) = (self.hold.causes, self.flush.at == self.now);
        if flushed {
            self.flush(paths);
        }

        let mut cycles = 1;
        if flushed || !(dispatched | issued | committed | stepped | fetched) {
            let next = if flushed { self.now + 1 } else { self.next_event() };
            // Only flushes can keep the stages busy for ever without a commit.
            if next - self.last_commit > PATIENCE {
                return Err(self.deadlock());
            }
            cycles = next - self.now;
        }
        self.pass(cycles, refused, dispatched, fetched);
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
    fn next_event(&self) -> Cycle {
        let Window { head, tail, fetched, .. } = self.window;
        let [resumes, redirected] = self.front.events();
        let events = [
            resumes,
            redirected,
            if tail < fetched { self.window.at(tail).arrives } else { Cycle::NEVER },
            self.releases.front().map_or(Cycle::NEVER, |&(at, _)| at),
            self.recovery.until,
            self.serialised.until,
            self.stores.next_free(),
            self.stores.drained(),
            self.next_cache_event(),
            self.flush.at,
            self.commit_resumes,
            if head < tail {
                self.window.at(head).finished(self.core.commit_delay)
            } else {
                Cycle::NEVER
            },
        ];
        // An event that is past wraps round to a wait that is longer than any other.
        let soonest = self.now + 1;
        let waits = events.map(|event| event.0.wrapping_sub(soonest.0));
        self.scheduler.next_use(self.now, soonest + waits.into_iter().fold(u64::MAX, u64::min))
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

/// A bound on the instructions between fetch and commit.
fn in_flight(core: &Parameters) -> u32 {
    core.rob + FrontEnd::capacity(core)
}
