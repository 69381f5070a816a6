//! Writes the core's log out as lifetimes, in step with the core or on a thread beside it.

use std::sync::mpsc;

use cyclestack_spec::{Cause, Cycle, Fate, FlushKind, Lifetime, Pc, Sink, SourceError};

use super::Summary;
use super::feed::Feed;
use super::log::{LogEntry, Note, Page};
use super::pipeline::Pipeline;
use super::routes::Routes;
use super::window::Slot;

/// The lifetimes that a sink is given at a time.
const BATCH: usize = 1024;
/// The records of a page that goes to another thread: enough that waking it costs next to nothing.
const SHARED_PAGE: usize = 16 * BATCH;
/// The pages that the core may be ahead.
const LEAD: usize = 3;

pub(super) struct LogReader<'a> {
    sink: &'a mut dyn Sink,
    /// The cycle that the lifetimes call 0.
    origin: Cycle,
    /// The cycles from fetch to dispatch.
    depth: u64,
    routes: Routes,
    /// The latest instruction in each slot of the window.
    occupants: Vec<Pc>,
    lifetimes: Vec<Lifetime>,
    /// The misses and redirects of the committed instructions.
    counted: Summary,
}

impl<'a> LogReader<'a> {
    /// For the next run of `pipeline`.
    pub fn new(pipeline: &Pipeline, sink: &'a mut dyn Sink) -> LogReader<'a> {
        LogReader {
            sink,
            origin: pipeline.now(),
            depth: pipeline.core().fetch.depth.into(),
            routes: pipeline.routes().clone(),
            occupants: vec![Pc(0); Pipeline::slots(pipeline.core()) as usize],
            lifetimes: Vec::new(),
            counted: Summary::default(),
        }
    }

    /// Runs the core on this thread.
    pub fn read_in_step(
        mut self,
        core: &mut Pipeline,
        feed: &mut Feed,
    ) -> Result<Summary, SourceError> {
        let summary =
            core.run(feed, BATCH, &mut |mut page| self.write(&mut page).map(|()| page))?;
        Ok(summary.with_events_of(&self.counted))
    }

    /// Runs the core on a thread of its own, while this one serves the sink.
    pub fn read_on_thread(
        mut self,
        core: &mut Pipeline,
        feed: &mut Feed,
    ) -> Result<Summary, SourceError> {
        let (to_reader, full) = mpsc::channel();
        let (to_core, blank) = mpsc::channel();
        (0..LEAD).try_for_each(|_| to_core.send(Page::default()))?;
        let run = move || {
            core.run(feed, SHARED_PAGE, &mut |page| {
                to_reader.send(page)?;
                Ok(blank.recv()?)
            })
        };
        std::thread::scope(move |scope| {
            let running = std::thread::Builder::new().spawn_scoped(scope, run)?;
            // An error of the sink drops both channels, which stops the core.
            for mut page in full {
                self.write(&mut page)?;
                to_core.send(page).ok();
            }
            let summary =
                running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(summary.with_events_of(&self.counted))
        })
    }

    fn write(&mut self, page: &mut Page) -> Result<(), SourceError> {
        // A flush is noted after the holds of the younger instructions that it removes.
        page.notes.sort_by_key(|&(id, _)| id);
        let (mut notes, mut first) = (&page.notes[..], page.first);
        let mut lifetimes = std::mem::take(&mut self.lifetimes);
        for records in page.records().chunks(BATCH) {
            lifetimes.clear();
            lifetimes.extend(records.iter().map(|record| self.lifetime(record)));
            while let [(id, note), rest @ ..] = notes
                && let Some(life) = lifetimes.get_mut((id.0 - first) as usize)
            {
                annotate(life, *note);
                notes = rest;
            }
            if self.origin > Cycle(0) {
                lifetimes.iter_mut().for_each(|life| rebase(life, self.origin));
            }
            first += records.len() as u64;
            self.sink.accept(&lifetimes)?;
        }
        self.lifetimes = lifetimes;
        Ok(())
    }

    #[inline(always)]
    fn lifetime(&mut self, record: &LogEntry) -> Lifetime {
        // A step that was planned for after the record left never came about.
        let if_reached = |cycle: Cycle| if cycle <= record.left { cycle } else { Cycle::NEVER };
        let mut life = Lifetime::new(record.pc, record.fetched);
        if let Some(occupant) = self.occupants.get_mut(record.done.producer().index()) {
            *occupant = record.pc;
            life.arrived = if_reached(Cycle(record.fetched.0 + self.depth));
        }
        (life.dispatched, life.issued) = (record.dispatched, if_reached(record.issued));
        (life.completed, life.left) = (if_reached(record.done.cycle()), record.left);
        let feeder = record.ready.producer();
        let occupant = self.occupants[feeder.index() & (self.occupants.len() - 1)];
        let waited = (record.issued <= record.left) & (feeder != Slot::NONE);
        life.feeder = std::hint::select_unpredictable(waited, Some(occupant), None);
        life.redirect = record.redirected.then_some(FlushKind::Mispredict);
        (life.kind, life.events) = (self.routes.of(record.shape).kind, record.events);
        life.fate = if record.committed { Fate::Committed } else { Fate::Squashed };
        if (record.redirected | !record.events.is_empty()) & record.committed {
            self.counted.decode_redirects += u64::from(record.redirected);
            self.counted.count_misses(record.events);
        }
        life
    }
}

fn annotate(life: &mut Lifetime, note: Note) {
    match note {
        Note::Refused(resources, until) => {
            resources.iter().for_each(|resource| life.refuse(resource, until));
            life.events |= resources & Cause::StoreQueue;
        }
        Note::Holder(pc) => life.holder = Some(pc),
        Note::Flush(flush) => life.flush = Some(flush),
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
