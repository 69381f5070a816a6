//! A run that is cut into regions, each of which starts from a checkpoint of the emulator.

use std::ops::Range;
use std::path::Path;

use cyclestack_model::trace::Contents;
use cyclestack_model::{FastForward, Span, Summary};
use cyclestack_spec::{Caveat, Weight};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::description::{MAX_REGIONS, RegionOptions};
use super::input::Input;
use super::shown::Shown;
use super::stored;
use crate::error::{Error, Result};

/// Each region starts with an empty pipeline, which distorts those that are shorter than this.
const SHORT_REGION: u64 = 1000;

/// How far from 1 the rounded weights of SimPoints may add up.
pub(super) const ROUNDING: f64 = 0.011;

/// The instructions that are measured, counted from the program's first, and how often they count.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Region {
    pub instructions: Range<u64>,
    pub weight: Weight,
}

impl Region {
    /// One that stands for `length` instructions.
    fn new(instructions: Range<u64>, length: f64) -> Result<Region> {
        let weight = Weight::new(length / (instructions.end - instructions.start) as f64);
        let weight = weight.ok_or_else(|| Error::new("a region weighs too much or too little"))?;
        Ok(Region { instructions, weight })
    }
}

impl RegionOptions {
    /// The length of a SimPoint interval, unless it is given.
    const INTERVAL: u64 = 10_000_000;

    pub fn interval(&self) -> u64 {
        self.region_length.map_or(Self::INTERVAL, |length| length.0)
    }

    /// How many regions a run has; none if it is not cut. Nothing is run to find out.
    pub fn count(&self) -> Result<Option<usize>> {
        let refuse = |cause| Err(Error::new(cause));
        match (self.regions, &self.simpoints, &self.weights) {
            (None, None, None) if *self == RegionOptions::default() => Ok(None),
            (None, None, None) => {
                refuse("a region's length or seed needs `regions` or `simpoints`")
            }
            (Some(regions), None, None) => Ok(Some(regions.0 as usize)),
            (None, Some(points), Some(weights)) => {
                Ok(Some(simpoints(&points.0, &weights.0)?.len()))
            }
            _ => refuse("give either `regions`, or both `simpoints` and `weights`"),
        }
    }

    /// The regions of a run of these instructions, in their order.
    fn cut(&self, run: Range<u64>) -> Result<Vec<Region>> {
        let length = run.end - run.start;
        if let Some((points, weights)) = self.simpoints.as_ref().zip(self.weights.as_ref()) {
            return of_simpoints(&simpoints(&points.0, &weights.0)?, self.interval(), run);
        }
        let count = self.regions.map_or(1, |regions| regions.0);
        if count > length {
            return Err(Error::new(format!(
                "{length} instructions are too few for {count} regions"
            )));
        }
        let at =
            |part| run.start + (u128::from(length) * u128::from(part) / u128::from(count)) as u64;
        let mut random = ChaCha8Rng::seed_from_u64(self.region_seed.unwrap_or(1));
        let region = |part: u64| {
            let size = at(part + 1) - at(part);
            let measured = self.region_length.map_or(size, |length| length.0.min(size));
            let start = at(part) + random.random_range(0..=size - measured);
            Region::new(start..start + measured, size as f64)
        };
        (0..count).map(region).collect()
    }
}

/// The regions for SimPoint's intervals of `length` instructions, each with its share of the run.
fn of_simpoints(points: &[(u64, f64)], length: u64, run: Range<u64>) -> Result<Vec<Region>> {
    let mut parts = Vec::new();
    for &(interval, share) in points {
        let start = interval.saturating_mul(length);
        if run.start > 0 || start >= run.end {
            return Err(Error::new(format!(
                "SimPoint's interval {interval} is not in this run of {} instructions; \
                 leave out --skip, and give the --region-length that `export` had",
                run.end - run.start
            )));
        }
        let instructions = start..start.saturating_add(length).min(run.end);
        // Where SimPoint was given a short last interval, it has counted that as a whole one.
        let size = (instructions.end - start) as f64 / length as f64;
        let others = (share * run.end.div_ceil(length) as f64 - 1.0).max(0.0);
        parts.push((
            instructions,
            if size < 1.0 { share * (others + size) / (others + 1.0) } else { share },
        ));
    }
    let covered: f64 = points.iter().map(|(_, share)| share).sum();
    let scale = covered / parts.iter().map(|(_, share)| share).sum::<f64>() * run.end as f64;
    parts
        .into_iter()
        .map(|(instructions, share)| Region::new(instructions, share * scale))
        .collect()
}

/// Each interval that SimPoint chose, in order, with its share of the run.
fn simpoints(points: &Path, weights: &Path) -> Result<Vec<(u64, f64)>> {
    /// Lines of a value and its cluster, in order of cluster.
    fn lines<T: std::str::FromStr>(path: &Path, what: &str) -> Result<(Vec<u64>, Vec<T>)> {
        let text = stored::text(path, 1).map_err(|error| error.about(path.display()))?;
        let line = |(number, line): (usize, &str)| {
            let parsed = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [value, cluster] => cluster.parse().ok().zip(value.parse().ok()),
                _ => None,
            };
            let path = path.display();
            parsed
                .ok_or_else(|| Error::new(format!("{path}:{number}: give {what} and its cluster")))
        };
        let filled = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let mut lines = filled.map(line).collect::<Result<Vec<(u64, T)>>>()?;
        lines.sort_by_key(|&(cluster, _)| cluster);
        Ok(lines.into_iter().unzip())
    }
    let (clusters, intervals) = lines::<u64>(points, "an interval's number")?;
    let (weighed, shares) = lines::<f64>(weights, "a weight")?;
    let total: f64 = shares.iter().sum();
    let cause = if clusters != weighed || clusters.windows(2).any(|pair| pair[0] == pair[1]) {
        format!("its clusters are not those of {}, each once", points.display())
    } else if shares.iter().any(|share| *share < 0.0) || !(total > 0.0 && total.is_finite()) {
        "the weights must be 0 or more, and not all 0".into()
    } else if total > 1.0 + ROUNDING {
        format!(
            "the weights add up to {total:.3}, which is more than the whole run; give shares of 1"
        )
    } else if shares.len() as u64 > MAX_REGIONS {
        format!("a run has at most {MAX_REGIONS} regions")
    } else {
        let total = if total < 1.0 - ROUNDING { 1.0 } else { total };
        let chosen = intervals.into_iter().zip(shares).filter(|&(_, share)| share > 0.0);
        let mut chosen: Vec<_> = chosen.map(|(at, share)| (at, share / total)).collect();
        chosen.sort_by_key(|&(interval, _)| interval);
        return Ok(chosen);
    };
    Err(Error::new(cause).about(weights.display()))
}

impl Input {
    /// Its run, for regions to branch off from.
    pub(super) fn fast_forward(&self) -> Result<FastForward> {
        let program = self.program().ok_or_else(|| Error::new("a trace has no regions"))?;
        let (setup, warmup) = (&self.setup, self.setup.options.warmup.unwrap_or(Span::WARMUP));
        Ok(FastForward::new((program, &setup.environment), &setup.core, setup.span, warmup)?)
    }
}

/// The regions of one input's run.
#[derive(Default)]
pub(crate) struct Regions {
    /// None for SimPoints, which are the input's.
    pub all: Vec<Region>,
    /// What makes their sum differ from the run.
    pub caveats: Vec<Caveat>,
    /// The share of the run that they stand for.
    pub(super) covered: f64,
    /// The weighted sum of what the core counted in those that have been played.
    pub counters: Summary,
    /// What SimPoints held, and the code that they showed.
    pub(super) contents: Vec<(Contents, Weight)>,
    pub(super) shown: Option<Shown>,
}

impl Regions {
    /// Runs the emulator alone, to learn the length of the run.
    pub(super) fn of(input: &Input) -> Result<Regions> {
        let run = input.emulated()?.instructions.clone();
        let all =
            input.setup.options.regions.cut(run.clone()).map_err(|e| e.about(input.name()))?;
        let measured: u64 = all.iter().map(|it| it.instructions.end - it.instructions.start).sum();
        let partial = (measured < run.end - run.start).then_some(Caveat::Partial);
        let short = (measured < SHORT_REGION * all.len() as u64).then_some(Caveat::ShortRun);
        let stood_for =
            all.iter().map(|it| it.weight.times(it.instructions.end - it.instructions.start));
        Ok(Regions {
            covered: stood_for.sum::<u64>() as f64 / (run.end - run.start) as f64,
            all,
            caveats: partial.into_iter().chain(short).collect(),
            ..Regions::default()
        })
    }

    /// That they do not stand for the whole run, if they do not.
    pub(super) fn remark(&self, name: &str) -> Option<String> {
        let percent = 100.0 * self.covered;
        (self.covered < 1.0 - ROUNDING).then(|| {
            format!("The weights cover {percent:.0}% of the run of {name}, and the figures are of that part alone.")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::values::Within;
    use super::*;

    #[test]
    fn equal_parts_tile_the_run_and_shorter_regions_lie_each_in_its_part() {
        let mut options = RegionOptions { regions: Some(Within(3)), ..Default::default() };
        let parts = options.cut(10..110).unwrap();
        let region = |instructions| Region { instructions, weight: Weight::ONE };
        assert_eq!(parts, [10..43, 43..76, 76..110].map(region));

        options.region_length = Some(Within(2));
        for (region, Region { instructions: part, .. }) in
            options.cut(10..110).unwrap().iter().zip(parts)
        {
            let Range { start, end } = region.instructions;
            assert!(part.start <= start && end == start + 2 && end <= part.end, "{region:?}");
            assert_eq!(Some(region.weight), Weight::new(part.count() as f64 / 2.0));
        }
    }
}
