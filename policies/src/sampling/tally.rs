//! What every trigger would give: each distinct sample, and how many triggers give it.
//! Independent triggers are drawn from that, after the run.

use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Exp1, Poisson};
use rustc_hash::FxHashMap;

use super::counts::{SampleCounts, Totals};
use super::encoded::{decode, sort_key};
use crate::trigger::binomial;
use crate::{Draw, Period};

/// Where more triggers than this are expected to give one sample, they are counted in one draw.
const BULK: f64 = 12.0;

/// The samples of a policy when every possible trigger fires once.
///
/// They stand in an order that depends on their content alone. Those that differ only in states and
/// causes are neighbours, and form a group.
#[derive(Clone, Debug)]
pub struct SampleTally {
    machine: Machine,
    stage: Stage,
    /// What one trigger adds to the counts.
    unit: u64,
    totals: Totals,
    /// Each distinct charge, in order.
    charges: Vec<(Component, u64)>,
    /// The charges of each sample in turn, as indices.
    parts: Vec<u32>,
    /// For each sample and then for the end: where it starts in `parts`, the sum of the counts
    /// before it, and whether it starts a group.
    starts: Vec<u32>,
    before: Vec<u64>,
    leads: Vec<bool>,
}

impl SampleTally {
    pub(super) fn new(machine: &Machine, stage: Stage, mut counts: SampleCounts) -> Self {
        counts.close();
        let (unit, totals) = (counts.unit.max(1), counts.totals);
        let first = |row| decode(counts.sample(row)).next().unwrap_or_default().0.pc;
        let mut rows: Vec<_> = counts.rows().map(|row| (first(row), row)).collect();
        rows.sort_unstable();
        for alike in rows.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_by_cached_key(|&(_, row)| sort_key(counts.sample(row)));
        }

        let mut index_of = FxHashMap::<(Component, u64), u32>::default();
        let (mut parts, mut starts, mut leads) = (Vec::new(), vec![0], Vec::new());
        let (mut before, mut total, mut last) = (vec![0], 0u64, None);
        let places = |sample| decode(sample).map(|(component, weight)| (component.pc, weight));
        for (_, row) in rows {
            let sample = counts.sample(row);
            leads.push(last.replace(sample).is_none_or(|last| !places(last).eq(places(sample))));
            parts.extend(decode(sample).map(|(component, weight)| {
                let new = index_of.len() as u32;
                *index_of.entry((component.as_recorded(stage, machine), weight)).or_insert(new)
            }));
            starts.push(parts.len() as u32);
            total = total.saturating_add(counts.count(row));
            before.push(total);
        }
        leads.push(true);
        drop(counts);

        let mut charges: Vec<_> = index_of.into_iter().collect();
        charges.sort_unstable();
        let mut ranks = vec![0; charges.len()];
        charges.iter().zip(0..).for_each(|(&(_, index), rank)| ranks[index as usize] = rank);
        parts.iter_mut().for_each(|index| *index = ranks[*index as usize]);
        let mut charges: Vec<_> = charges.into_iter().map(|(charge, _)| charge).collect();
        charges.shrink_to_fit();
        SampleTally {
            machine: *machine,
            stage,
            unit,
            totals,
            charges,
            parts,
            starts,
            before,
            leads,
        }
    }

    fn rows(&self) -> Range<usize> {
        0..self.starts.len() - 1
    }

    #[inline]
    fn parts(&self, row: usize) -> &[u32] {
        &self.parts[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    #[inline]
    fn count(&self, rows: Range<usize>) -> u64 {
        self.before[rows.end] - self.before[rows.start]
    }

    /// Each distinct charge of any sample, in order of component.
    pub fn charges(&self) -> &[(Component, u64)] {
        &self.charges
    }

    /// Each distinct sample: how many triggers give it, and its indices in [`Self::charges`].
    pub fn samples(&self) -> impl Iterator<Item = (f64, &[u32])> {
        self.rows().map(|row| (self.count(row..row + 1) as f64 / self.unit as f64, self.parts(row)))
    }

    /// The share of triggers that give a sample.
    pub fn kept(&self) -> f64 {
        let Totals { triggers, empty, .. } = self.totals;
        (triggers - empty) as f64 / triggers.max(1) as f64
    }

    pub(super) fn profile(&self) -> Profile {
        let mut times = vec![0; self.charges.len()];
        self.rows().for_each(|row| self.take(row, self.count(row..row + 1), &mut times));
        self.profile_of(times)
    }

    /// How many triggers could fire: the cycles or ops of the stage's time.
    pub fn triggers(&self) -> u64 {
        self.totals.triggers.saturating_add(self.unit / 2) / self.unit
    }

    /// Takes a sample so often: `times` holds how often each charge has been made.
    #[inline]
    fn take(&self, row: usize, often: u64, times: &mut [u64]) {
        for &index in self.parts(row) {
            times[index as usize] = times[index as usize].saturating_add(often);
        }
    }

    fn profile_of(&self, times: Vec<u64>) -> Profile {
        let made = self.charges.iter().zip(times).filter(|&(_, times)| times > 0);
        let weighted = made.map(|(&(key, weight), n)| (key, u128::from(weight) * u128::from(n)));
        Profile::new(self.stage, &self.machine, weighted)
    }

    /// The samples of independent triggers. Laid end to end, the counts are the run in another
    /// order, and a Poisson process along them picks each sample as often as one along the run.
    ///
    /// A second stream of random numbers shares out each group's triggers. So two policies that
    /// differ only in states and causes get the same profile by instruction.
    pub(super) fn draw(&self, period: Period, seed: u64) -> Draw {
        let [mut along, mut within] = [0, 1].map(|stream| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(stream);
            random
        });
        let period = period.get() * self.unit as f64;
        let gap = |random: &mut ChaCha8Rng| period * random.sample::<f64, _>(Exp1);
        let (mut times, mut triggers, mut lost) = (vec![0; self.charges.len()], 0u64, 0u64);
        let (mut next, mut passed) = (gap(&mut along), 0);
        while let Some(group) = self.group_at(next, passed) {
            let (end, mut fired) = (self.before[group.end] as f64, 0u64);
            if end - next > BULK * period {
                let mean = (end - next) / period;
                let others = Poisson::new(mean).map_or(mean, |poisson| poisson.sample(&mut along));
                // The process has no memory, so it may start afresh at `end`.
                (fired, next) = ((others as u64).saturating_add(1), end + gap(&mut along));
            }
            while next < end {
                (fired, next) = (fired + 1, next + gap(&mut along));
            }
            triggers = triggers.saturating_add(fired);
            lost += if self.parts(group.start).is_empty() { fired } else { 0 };
            for row in group.clone() {
                let share = self.count(row..row + 1) as f64 / self.count(row..group.end) as f64;
                let often = binomial(fired, share, &mut within);
                self.take(row, often, &mut times);
                fired -= often;
            }
            passed = group.end;
        }
        // Samples that differ only in what they lost are counted as one, so that part is the mean.
        let partly = self.totals.parts_lost() / self.totals.triggers.max(1) as f64;
        let lost = lost as f64 + partly * triggers as f64;
        Draw { profile: self.profile_of(times), triggers, lost, collisions: 0 }
    }

    /// The group that holds this point along the counts, which lies past the first `passed` samples.
    #[inline]
    fn group_at(&self, point: f64, passed: usize) -> Option<Range<usize>> {
        let (ends, over) = (&self.before[passed + 1..], |end: &u64| *end as f64 <= point);
        let mut reach = 1;
        while ends.get(reach).is_some_and(over) {
            reach *= 2;
        }
        let row = passed + reach / 2 + ends[reach / 2..ends.len().min(reach)].partition_point(over);
        let after = self.leads.get(row + 1..)?.iter().position(|&leads| leads)?;
        Some(self.leads[..=row].iter().rposition(|&leads| leads)?..row + 1 + after)
    }
}
