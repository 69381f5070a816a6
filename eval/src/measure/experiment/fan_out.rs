//! Feeds the same signals to many evaluators, on threads of their own where there are some to spare.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use cyclestack_policies::{Evaluator, SignalBatch, Stretches};

use crate::error::{Error, Result};

/// The batches that an evaluator takes at a stretch. More would outgrow the host's caches.
const BUNDLE: usize = 4;
/// The same on another thread, where fewer would spend the time on waking it.
const SHARED_BUNDLE: usize = 16;
/// How many bundles the source may run ahead of a worker.
const LEAD: usize = 3;

/// Evaluators, each with its place among the results.
type Share<T> = Vec<(usize, T)>;

pub(super) struct FanOut<T> {
    places: usize,
    here: Share<Evaluator<T>>,
    workers: Vec<Worker<T>>,
    bundle: Vec<SignalBatch>,
}

struct Worker<T> {
    batches: SyncSender<Arc<[SignalBatch]>>,
    results: JoinHandle<Result<Share<T>>>,
}

fn accept<T>(evaluators: &mut Share<Evaluator<T>>, bundle: &[SignalBatch]) -> Result<()> {
    let stretches = Stretches::of(if evaluators.is_empty() { &[] } else { bundle });
    Ok(evaluators.iter_mut().try_for_each(|(_, evaluator)| evaluator.accept(&stretches))?)
}

fn finish<T>(evaluators: Share<Evaluator<T>>) -> Result<Share<T>> {
    evaluators.into_iter().map(|(place, evaluator)| Ok((place, evaluator.finish()?))).collect()
}

impl<T: Send + 'static> FanOut<T> {
    pub fn new(evaluators: Vec<Option<Evaluator<T>>>, threads: NonZeroUsize) -> Result<FanOut<T>> {
        let places = evaluators.len();
        let evaluators: Share<_> = evaluators
            .into_iter()
            .enumerate()
            .filter_map(|(place, evaluator)| Some((place, evaluator?)))
            .collect();
        if threads.get() == 1 {
            return Ok(FanOut {
                places,
                here: evaluators,
                workers: Vec::new(),
                bundle: Vec::new(),
            });
        }
        let mut shares: Vec<Share<_>> =
            (0..threads.get().min(evaluators.len())).map(|_| Vec::new()).collect();
        for (evaluator, share) in evaluators.into_iter().zip((0..shares.len()).cycle()) {
            shares[share].push(evaluator);
        }
        let workers = shares.into_iter().map(|mut share| {
            let (batches, incoming) = sync_channel::<Arc<[SignalBatch]>>(LEAD);
            let work = move || {
                incoming
                    .iter()
                    .try_for_each(|bundle| accept(&mut share, &bundle))
                    .and_then(|()| finish(share))
            };
            Ok(Worker {
                batches,
                results: std::thread::Builder::new().spawn(work).map_err(Error::new)?,
            })
        });
        let workers = workers.collect::<Result<_>>()?;
        Ok(FanOut { places, here: Vec::new(), workers, bundle: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.here.is_empty() && self.workers.is_empty()
    }

    pub fn accept(&mut self, batch: SignalBatch) -> Result<()> {
        self.bundle.push(batch);
        let full = if self.workers.is_empty() { BUNDLE } else { SHARED_BUNDLE };
        if self.bundle.len() < full { Ok(()) } else { self.deliver() }
    }

    fn deliver(&mut self) -> Result<()> {
        let bundle: Arc<[SignalBatch]> = self.bundle.drain(..).collect();
        accept(&mut self.here, &bundle)?;
        for worker in &self.workers {
            // A worker that has stopped says why at the finish.
            worker.batches.send(Arc::clone(&bundle)).ok();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Option<T>>> {
        self.deliver()?;
        let mut finished = finish(self.here)?;
        let running: Vec<_> = self.workers.into_iter().map(|worker| worker.results).collect();
        for worker in running {
            // Only a user's own policy can panic, and its author wants to see that.
            finished
                .extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        let mut results: Vec<_> = (0..self.places).map(|_| None).collect();
        finished.into_iter().for_each(|(place, result)| results[place] = Some(result));
        Ok(results)
    }
}
