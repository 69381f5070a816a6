//! Runs a feed on the pipeline, and serves a sink with the lifetimes: in step, or from a thread beside it.

use std::sync::mpsc;

use cyclestack_spec::{Cycle, Lifetime, Sink, SourceError};

use super::feed::{Feed, Interrupts};
use super::pipeline::Pipeline;
use super::scheduler::Scheduler;
use super::{CoreConfig, Summary};

/// The lifetimes that a sink is given at a time.
const BATCH: usize = 1024;
/// The records of a page that goes to another thread: enough that waking it costs next to nothing.
const SHARED_PAGE: usize = 8 * BATCH;
/// The pages that the core may be ahead.
const LEAD: usize = 3;

/// A core that is empty between runs. Its caches and predictors keep their state.
pub(crate) struct Core<S>(Pipeline<S>);

impl<S> Core<S> {
    /// Another, with what this one's caches and predictors have learned.
    pub fn fork<T: Scheduler>(&self) -> Core<T> {
        Core(self.0.fork())
    }

    /// Lets the caches and predictors learn from all that `feed` allows, without running it.
    pub fn warm(&mut self, feed: &mut dyn Feed) -> Result<(), SourceError> {
        self.0.warm(feed)
    }
}

impl<S: Scheduler> Core<S> {
    pub fn new(config: &CoreConfig) -> Core<S> {
        Core(Pipeline::new(&config.0))
    }

    /// Runs all that `feed` allows, unrecorded.
    pub fn warm_up(&mut self, feed: &mut dyn Feed) -> Result<(), SourceError> {
        self.0.run((feed, &mut None), self.0.now(), BATCH, &mut Ok).map(drop)
    }

    /// Runs all that the feed allows, with the first fetch in cycle `first`. If `threaded`, the core
    /// gets a thread of its own, while this one serves the sink.
    pub fn run(
        &mut self,
        feeds: (&mut dyn Feed, &mut Option<Interrupts>),
        first: u64,
        sink: &mut dyn Sink,
        threaded: bool,
    ) -> Result<Summary, SourceError> {
        let (origin, pipeline) = (Cycle(self.0.now().0 - first), &mut self.0);
        let mut serve = |mut page: Vec<Lifetime>| {
            for batch in page.chunks_mut(BATCH + BATCH / 2) {
                if origin > Cycle(0) {
                    batch.iter_mut().for_each(|life| rebase(life, origin));
                }
                sink.accept(batch)?;
            }
            Ok(page)
        };
        if !threaded {
            return pipeline.run(feeds, origin, BATCH, &mut serve);
        }
        let (to_sink, full) = mpsc::channel();
        let (to_core, blank) = mpsc::channel();
        (0..LEAD).try_for_each(|_| to_core.send(Vec::new()))?;
        let run = move || {
            pipeline.run(feeds, origin, SHARED_PAGE, &mut |page| {
                to_sink.send(page)?;
                Ok(blank.recv()?)
            })
        };
        std::thread::scope(move |scope| {
            let running = std::thread::Builder::new().spawn_scoped(scope, run)?;
            // An error of the sink drops both channels, which stops the core.
            for page in full {
                to_core.send(serve(page)?).ok();
            }
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// Counts a lifetime's cycles from `origin`.
fn rebase(life: &mut Lifetime, origin: Cycle) {
    let Lifetime { fetched, arrived, dispatched, issued, completed, left, flush, .. } = life;
    let stages = [fetched, arrived, dispatched, issued, completed, left];
    for cycle in stages.into_iter().chain(flush.as_mut().map(|flush| &mut flush.at)) {
        *cycle = cycle.known().map_or(Cycle::NEVER, |cycle| Cycle(cycle - origin));
    }
}
