//! The experiments behind the paper. `docs/paper.md` says which runs each of them measures.

mod breakdown;
mod provenance;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::Instant;

use cyclestack_model::{CoreConfig, Digest};
use cyclestack_policies::{AnyPolicy, Trigger};
use cyclestack_spec::{Caveat, Granularity, Stage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::measure::jobs::{Ending, Store};
use crate::measure::overhead::{Cost, Hertz, Interruptions, Method, Study, Undisturbed};
use crate::measure::{Experiment, Rate, Results, Score, SuiteScore, summarise};
use crate::run::{Description, Input, Progress, in_parallel, threads_each};
pub(crate) use breakdown::Breakdown;
pub(crate) use provenance::Provenance;

/// The rates of the curves. Each stands for a number of samples, and 4 kHz for the usual one.
const RATES: [Hertz; 5] = [Hertz(16), Hertz(64), Hertz(256), Hertz(1000), Study::RATE];
/// At two sizes: a period with many divisors, a prime, and a power of two.
pub(crate) const PERIODS: [f64; 6] = [120.0, 127.0, 128.0, 960.0, 1021.0, 1024.0];
pub(crate) const WIDTHS: [u32; 3] = [2, 4, 8];
/// Each seed of the slowdown costs a simulation for every size of interrupt. In regions, each seed
/// of a burst costs a full set of samples for every region.
const FEW_SEEDS: u64 = 3;
/// A run is long if it has more instructions than so many stretches.
const LONG: u64 = 4;
/// The regions that stand for a long run. Together they are as long as two stretches.
const REGIONS: u64 = 10;

/// What to run.
pub(crate) struct Paper {
    pub description: Description,
    /// Every policy, with the seeds and the threads.
    pub experiment: Experiment,
    /// Those of the policies that are also followed across sample counts, triggers and widths.
    pub featured: Vec<AnyPolicy>,
    /// Those that the main experiment has if any run is long. Otherwise it has them all.
    pub on_long_runs: Vec<AnyPolicy>,
    /// The usual number of samples.
    pub samples: u64,
    /// The instructions of a long run on which real triggers and interrupts are tried.
    pub stretch: u64,
    pub os_cycles: u64,
    pub progress: Progress,
}

/// All that was measured.
pub(crate) struct Evidence<'a> {
    pub paper: &'a Paper,
    pub inputs: &'a [Input],
    /// For each input: what stands for it at other widths. That is itself unless it is long.
    pub shortened: Vec<Input>,
    /// The main experiment at every granularity, at the usual number of samples.
    pub results: Results,
    /// For each input.
    pub breakdowns: Vec<Breakdown>,
    /// The main experiment by instruction, at the samples of every rate.
    pub by_samples: Vec<Score>,
    /// Every policy at every granularity on `shortened`.
    pub every_policy: Vec<Score>,
    /// The policies of [`Paper::least_biased`] at each of [`PERIODS`].
    pub by_trigger: Vec<(Trigger, Vec<Score>)>,
    /// The featured policies on the programs of `shortened`, at each width that the core can have.
    pub by_width: Vec<(u32, Vec<Score>)>,
    pub study: Study,
    /// Every policy at every rate.
    pub costs: Vec<Cost>,
    /// Of what all the jobs gave.
    pub digest: Digest,
}

/// One play of an execution, with independent triggers.
struct Job {
    part: Part,
    experiment: Experiment,
    input: Input,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Main,
    EveryPolicy,
    Width(u32),
}

/// What a [`Job`] gives.
#[derive(Serialize, Deserialize)]
struct Played {
    scores: Vec<Score>,
    breakdown: Breakdown,
    undisturbed: Undisturbed,
}

/// What needs one unbroken run, and plays it many times.
#[derive(Serialize, Deserialize)]
struct Unbroken {
    /// For each of [`Trigger::ALL`].
    by_trigger: Vec<Vec<Score>>,
    interruptions: Vec<Interruptions>,
}

impl Paper {
    fn experiment(&self, policies: &[AnyPolicy]) -> Experiment {
        let rates = vec![Rate::Samples(self.samples)];
        Experiment { policies: policies.to_vec(), rates, ..self.experiment.clone() }
    }

    fn few_seeds(&self) -> Range<u64> {
        let seeds = &self.experiment.seeds;
        seeds.start..seeds.end.min(seeds.start + FEW_SEEDS)
    }

    fn study(&self) -> Study {
        Study {
            experiment: Experiment { seeds: self.few_seeds(), ..self.experiment.clone() },
            rates: RATES.into(),
            seconds: self.samples as f64 / Study::RATE.0 as f64,
            os_cycles: self.os_cycles,
            method: Method::Scaled,
        }
    }

    /// These policies at every granularity and number of samples.
    fn main(&self, policies: &[AnyPolicy]) -> Experiment {
        let study = self.study();
        let rates = RATES.map(|rate| study.samples(rate)).into();
        Experiment { rates, granularities: Granularity::ALL.into(), ..self.experiment(policies) }
    }

    /// Refuses at once what a later experiment would.
    pub(crate) fn validate(&self) -> Result<()> {
        let rates = PERIODS.map(Rate::Period).into();
        Experiment { rates, ..self.experiment.clone() }.validate()?;
        self.main(&self.experiment.policies).validate()
    }

    fn is_long(&self, input: &Input) -> Result<bool> {
        Ok(input.measured_instructions()? > Some(self.stretch.saturating_mul(LONG)))
    }

    /// The main experiment's jobs come first, since they take longest.
    fn jobs(&self, inputs: &[Input], shortened: &[Input], any_long: bool) -> Result<Vec<Job>> {
        let all = &self.experiment.policies;
        let main = self.main(if any_long { &self.on_long_runs } else { all });
        let seeds = if any_long { self.few_seeds() } else { self.experiment.seeds.clone() };
        let featured = Experiment { seeds, ..self.experiment(&self.featured) };
        let (policies, granularities) = (all.clone(), Granularity::ALL.into());
        let every_policy = Experiment { policies, granularities, ..featured.clone() };
        let job = |part, experiment: &Experiment, input: &Input| Job {
            part,
            experiment: experiment.clone(),
            input: input.clone(),
        };
        let mut jobs: Vec<_> = inputs.iter().map(|input| job(Part::Main, &main, input)).collect();
        if any_long {
            jobs.extend(shortened.iter().map(|input| job(Part::EveryPolicy, &every_policy, input)));
        }
        for (input, width) in shortened.iter().flat_map(|it| WIDTHS.map(|width| (it, width))) {
            let other = at_width(input, width).filter(|core| Some(core) != input.core());
            jobs.extend(other.map(|core| job(Part::Width(width), &featured, &input.on(&core))));
        }
        Ok(jobs)
    }

    /// Runs each program in the emulator.
    pub(crate) fn survey(&self, inputs: &[Input]) -> Result<()> {
        self.progress.note("[1/3] each program in the emulator, for its length and its files");
        let survey = |input: &Input| input.silenced().reads().and_then(|_| self.is_long(input));
        in_parallel((inputs, "inputs"), self.experiment.jobs, &self.progress, survey).map(drop)
    }

    pub(crate) fn gather<'a>(&'a self, inputs: &'a [Input], store: &Store) -> Result<Evidence<'a>> {
        let (jobs, progress) = (self.experiment.jobs, &self.progress);
        let threads = threads_each(jobs, inputs.len());
        let long = inputs.iter().map(|input| self.is_long(input)).collect::<Result<Vec<_>>>()?;
        let any_long = long.contains(&true);
        let shorten = |(input, &long): (&Input, &bool)| match long {
            true => input.in_regions(REGIONS, 2 * self.stretch / REGIONS),
            false => input.silenced(),
        };
        let shortened: Vec<Input> = inputs.iter().zip(&long).map(shorten).collect();

        let all = self.jobs(inputs, &shortened, any_long)?;
        progress.note(format!("[2/3] accuracy and core widths, in {} jobs", all.len()));
        let played =
            in_parallel((&all, "jobs"), jobs, progress, |job| self.play(job, store, threads))?;
        let scores_of = |part| {
            let those = all.iter().zip(&played).filter(move |(job, _)| job.part == part);
            those.flat_map(|(_, played)| &played.scores)
        };
        let usual = |score: &&Score| score.rate == Rate::Samples(self.samples);
        let by_instruction = |score: &&Score| score.granularity == Granularity::Instruction;
        let scores: Vec<Score> = scores_of(Part::Main).filter(usual).cloned().collect();
        let every_policy: Vec<Score> = match any_long {
            true => scores_of(Part::EveryPolicy).cloned().collect(),
            false => scores.clone(),
        };
        let by_width = WIDTHS.map(|width| {
            let of_input = |input: &'a Input| {
                let own = input.core().is_some() && at_width(input, width).as_ref() == input.core();
                let all =
                    scores_of(Part::Width(width)).chain(every_policy.iter().filter(move |_| own));
                all.filter(|score| score.workload == input.name() && self.features(&score.policy))
            };
            (width, inputs.iter().flat_map(of_input).filter(by_instruction).cloned().collect())
        });

        progress.note(format!("[3/3] real triggers and interrupts, in {} jobs", inputs.len()));
        let unbiased = self.least_biased(&scores);
        let runs: Vec<_> = inputs.iter().zip(&played).collect();
        let unbroken = in_parallel((&runs, "jobs"), jobs, progress, |(input, main)| {
            let known = Some(&main.undisturbed).filter(|_| !any_long);
            self.unbroken(input, &unbiased, known, (store, threads))
        })?;
        store.finish()?;

        let study = self.study();
        let costs = runs.iter().zip(&unbroken).flat_map(|((input, main), unbroken)| {
            unbroken.interruptions.iter().flat_map(|it| study.costs(input, it, &main.scores))
        });
        let by_trigger = Trigger::ALL.iter().enumerate().map(|(index, &trigger)| {
            let scores = unbroken.iter().filter_map(|unbroken| unbroken.by_trigger.get(index));
            (trigger, scores.flatten().cloned().collect())
        });
        Ok(Evidence {
            paper: self,
            inputs,
            shortened,
            breakdowns: runs.iter().map(|(_, main)| main.breakdown.clone()).collect(),
            by_samples: scores_of(Part::Main).filter(by_instruction).cloned().collect(),
            by_trigger: by_trigger.collect(),
            by_width: by_width.into_iter().filter(|(_, it): &(_, Vec<_>)| !it.is_empty()).collect(),
            results: Results::new(&self.description, inputs, scores),
            every_policy,
            costs: costs.collect(),
            digest: Digest::of(json!((&played, &unbroken)).to_string()),
            study,
        })
    }

    /// The real triggers of the `unbiased` policies, and the interrupts of all. `known` is what the
    /// main experiment found, if that had every policy.
    fn unbroken(
        &self,
        input: &Input,
        unbiased: &[SuiteScore],
        known: Option<&Undisturbed>,
        (store, jobs): (&Store, NonZeroUsize),
    ) -> Result<Unbroken> {
        let mut policies = self.featured.clone();
        policies.retain(|policy| unbiased.iter().any(|summary| summary.policy == policy.label()));
        let rates = PERIODS.map(Rate::Period).into();
        let triggers = Experiment { rates, jobs, ..self.experiment(&policies) };
        let mut study = self.study();
        study.experiment.jobs = jobs;
        let cut = self.is_long(input)? || input.is_played_in_regions();
        let measured =
            input.measured_instructions()?.or(input.simpoints().first().and(Some(u64::MAX)));
        let stretch = measured.filter(|_| cut).map(|it| it.min(self.stretch));
        let key = json!({
            "triggers": triggers.settings(),
            "interrupts": study.experiment.settings(),
            "rates_hz": RATES.map(|rate| rate.0),
            "stretch": stretch,
        });
        self.job("real triggers and interrupts", (input, key), store, || {
            let run = match stretch {
                Some(length) => input.stretch(length)?,
                None => input.silenced(),
            };
            let by_trigger = Trigger::ALL.iter().map(|&trigger| {
                Experiment { trigger, ..triggers.clone() }.scores_on(std::slice::from_ref(&run))
            });
            let by_trigger: Vec<Vec<Score>> = by_trigger.collect::<Result<_>>()?;
            let caveats = by_trigger.iter().flatten().flat_map(|it| it.caveats.clone()).collect();
            let undisturbed = match known.filter(|_| !cut) {
                Some(known) => known.clone(),
                None => Undisturbed::play(&study.experiment, &run)?,
            };
            let interruptions = study.interrupt(&[(run, undisturbed)], &Progress::default())?;
            Ok((Unbroken { by_trigger, interruptions }, caveats))
        })
    }

    pub(crate) fn features(&self, label: &str) -> bool {
        self.featured.iter().any(|policy| policy.label() == label)
    }

    /// For each stage, the featured policy with the least bias by instruction. A bias would hide
    /// what a trigger does.
    pub(crate) fn least_biased<'a>(&self, scores: &'a [Score]) -> Vec<SuiteScore<'a>> {
        let bias = |it: &SuiteScore| it.mean(|score| score.bias_pct).unwrap_or(f64::INFINITY);
        let least = |stage: Stage| {
            let peers = scores.iter().filter(|it| {
                (it.stage, it.granularity) == (stage, Granularity::Instruction)
                    && self.features(&it.policy)
            });
            summarise(peers).into_iter().min_by(|a, b| bias(a).total_cmp(&bias(b)))
        };
        Stage::BOTH.into_iter().filter_map(least).collect()
    }

    fn play(&self, job: &Job, store: &Store, jobs: NonZeroUsize) -> Result<Played> {
        let Job { part, experiment, input } = job;
        let name = match part {
            Part::Main => "accuracy".into(),
            Part::EveryPolicy => "every policy".into(),
            Part::Width(width) => format!("width {width}"),
        };
        self.job(&name, (input, experiment.settings()), store, || {
            let mut run = input.open(jobs)?;
            let (observation, played) = experiment.play(&mut run, jobs)?;
            run.tell();
            let result = Played {
                scores: experiment.scores_of(input, &observation, &played)?,
                breakdown: Breakdown::of(&observation.stacks),
                undisturbed: Undisturbed::of(experiment, input, &observation),
            };
            Ok((result, played.caveats))
        })
    }

    /// What `work` gives, unless that is stored already. It must depend only on `input` and
    /// `settings`, and gives its caveats too.
    fn job<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        (input, settings): (&Input, Value),
        store: &Store,
        work: impl FnOnce() -> Result<(T, Vec<Caveat>)>,
    ) -> Result<T> {
        let (key, name) = (store.key(input, settings)?, format!("{}, {name}", input.name()));
        let endings = [Ending::Fine, Ending::Failed];
        if let Some(kept) = store.load(&key, &endings[..if store.simulates { 1 } else { 2 }])? {
            self.progress.note(format!("kept from before: {name}"));
            return Ok(kept);
        }
        if !store.simulates {
            let cause = "the finished run has no result for these arguments and files; give the same ones, or leave out --redraw";
            return Err(Error::new(cause).about(name));
        }
        let start = Instant::now();
        let (result, caveats) = work()?;
        store.save((&key, input), &caveats, &result)?;
        self.progress.note(format!("done in {} s: {name}", start.elapsed().as_secs()));
        Ok(result)
    }
}

/// The program's core with dispatch and commit so wide; none for a trace, or if the rest of the
/// core cannot have that width.
pub(crate) fn at_width(input: &Input, width: u32) -> Option<CoreConfig> {
    input.core()?.with("width", width.into()).ok()?.with("commit_width", width.into()).ok()
}
