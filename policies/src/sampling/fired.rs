//! What the triggers that fired during a run have charged, for each period and seed.

use std::ops::Range;

use cyclestack_spec::{Charges, Component, Cycle, Machine, Policy, Profile, Stage};
use rustc_hash::FxHashMap;

use super::armed::Armed;
use super::counts::Totals;
use crate::evaluator::MAX_WEIGHTS;
use crate::{Draw, SamplingError};

/// The profiles of all streams.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fired {
    /// The shots of one trigger.
    shots: u32,
    streams: Vec<Stream>,
    index_of: FxHashMap<Component, usize>,
    /// For each component in turn, what each stream has charged it. A part of a run charges few
    /// components, and so touches few pages. A float cannot overflow, and is exact below 2^53.
    weights: Vec<f64>,
}

#[derive(Clone, Debug, Default)]
struct Stream {
    shots: Totals,
    /// The triggers that found the capture registers busy.
    dropped: u64,
    finishes: Vec<Cycle>,
}

/// A finished capture after its software step.
struct Taken {
    /// Its place in [`Collected::charged`].
    charges: Range<usize>,
    totals: Totals,
    finished: Cycle,
}

/// Adds shots up as they finish.
pub(super) struct Collected {
    pub fired: Fired,
    machine: Machine,
    pub stage: Stage,
    notes_finishes: bool,
    charges: Charges,
    taken: Vec<Taken>,
    /// Of those captures: where each charge's component starts among the weights, and its weight.
    charged: Vec<(usize, f64)>,
    /// For each stream: its unfinished shots, and the cycle after the last to finish.
    busy: Vec<(u64, Cycle)>,
}

impl Collected {
    pub fn new(
        (machine, stage): (&Machine, Stage),
        streams: usize,
        shots: u32,
        notes_finishes: bool,
    ) -> Collected {
        Collected {
            fired: Fired { shots, streams: vec![Stream::default(); streams], ..Fired::default() },
            machine: *machine,
            stage,
            notes_finishes,
            charges: Charges::default(),
            taken: Vec::new(),
            charged: Vec::new(),
            busy: vec![(0, Cycle(0)); streams],
        }
    }

    /// Puts the capture of a shot in `cycle` through the software step, and gives its index.
    pub fn take<P: Policy>(
        &mut self,
        policy: &P,
        armed: &Armed<P::Capture>,
        cycle: Cycle,
    ) -> Result<u32, SamplingError> {
        let (start, mut totals) = (self.charged.len(), Totals::default());
        self.charges.clear(self.stage);
        policy.attribute(&armed.capture, &self.machine, &mut self.charges);
        totals.count(&self.charges, 1);
        for &(component, weight) in self.charges.as_slice() {
            self.charged.push((self.fired.place(component)?, weight as f64));
        }
        let (charges, finished) = (start..self.charged.len(), armed.span.finish_of(cycle));
        self.taken.push(Taken { charges, totals, finished });
        Ok(self.taken.len() as u32 - 1)
    }

    /// Forgets the captures from this index on.
    pub fn forget(&mut self, from: u32) {
        if let Some(first) = self.taken.get(from as usize) {
            self.charged.truncate(first.charges.start);
        }
        self.taken.truncate(from as usize);
    }

    #[inline]
    pub fn add(&mut self, taken: u32, stream: usize, times: u64) {
        let taken = &self.taken[taken as usize];
        for &(place, weight) in &self.charged[taken.charges.clone()] {
            self.fired.weights[place + stream] += weight * times as f64;
        }
        let (own, (_, free)) = (&mut self.fired.streams[stream], &mut self.busy[stream]);
        own.shots.add(taken.totals, times);
        *free = (taken.finished + 1).max(*free);
        if self.notes_finishes && !taken.charges.is_empty() {
            own.finishes.extend(taken.finished.known());
        }
    }

    /// How many shots of a stream are unfinished.
    pub fn unfinished(&mut self, stream: usize) -> &mut u64 {
        &mut self.busy[stream].0
    }

    /// The first cycle in which none of a stream's shots so far is under way.
    pub fn free_from(&self, stream: usize) -> Cycle {
        if let (0, free) = self.busy[stream] { free } else { Cycle::NEVER }
    }

    pub fn drop(&mut self, stream: usize, triggers: u64) {
        let dropped = &mut self.fired.streams[stream].dropped;
        *dropped = dropped.saturating_add(triggers);
    }
}

impl Fired {
    /// Where the weights of a component start.
    #[inline]
    fn place(&mut self, component: Component) -> Result<usize, SamplingError> {
        let end = self.weights.len();
        let place = *self.index_of.entry(component).or_insert(end);
        if place == end {
            let end = Some(end + self.streams.len()).filter(|&end| end <= MAX_WEIGHTS);
            self.weights.resize(end.ok_or(SamplingError::TooManyStreams)?, 0.0);
        }
        Ok(place)
    }

    /// Adds another part or region of the run.
    pub fn merge(&mut self, other: Fired) -> Result<(), SamplingError> {
        for (component, from) in other.index_of {
            let (place, more) = (self.place(component)?, &other.weights[from..]);
            let sums = &mut self.weights[place..][..self.streams.len()];
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        }
        for (sum, more) in self.streams.iter_mut().zip(other.streams) {
            sum.shots.add(more.shots, 1);
            sum.dropped = sum.dropped.saturating_add(more.dropped);
        }
        Ok(())
    }

    /// When the shots of the first stream finished, if that was noted.
    pub fn finishes(&self) -> &[Cycle] {
        self.streams.first().map_or(&[], |stream| &stream.finishes)
    }

    /// Each component with its place, in order.
    pub fn components(&self) -> Vec<(Component, usize)> {
        let mut all = Vec::from_iter(self.index_of.iter().map(|(&key, &place)| (key, place)));
        all.sort_unstable();
        all
    }

    pub fn draw(
        &self,
        stream: usize,
        components: &[(Component, usize)],
        (machine, stage): (&Machine, Stage),
    ) -> Draw {
        let Stream { shots, dropped, .. } = self.streams[stream];
        let charges = components.iter().map(|&(key, at)| (key, self.weights[at + stream] as u128));
        let each = f64::from(self.shots);
        Draw {
            profile: Profile::new(stage, machine, charges),
            triggers: ((shots.triggers as f64 / each).round() as u64).saturating_add(dropped),
            lost: (shots.empty as f64 + shots.parts_lost()) / each + dropped as f64,
            collisions: dropped,
        }
    }
}
