//! Earlier results: storing them, matching them with the bounds, and finding what has got worse.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use cyclestack_spec::{Granularity, Stage};

use super::bounds::{Bound, Question};
use super::measure::{Finding, Measured};
use super::verdict::{Figure, ROUNDING, Verdict, less, over_inputs, telling};
use crate::error::{Error, Result};
use crate::measure::{Estimate, Results, Score, holm, mean};
use crate::run::{Input, conditions};

/// The chance of a false alarm, over all comparisons together.
const SIGNIFICANCE: f64 = 0.05;

/// A comparison must be able to rule out that an error has grown by this share of itself.
const VISIBLE_GROWTH: f64 = 0.5;

/// What a stored score is known by.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    workload: String,
    core: Option<String>,
    policy: String,
    setting: (Stage, Granularity, String),
}

impl Key {
    fn of(score: &Score) -> Key {
        Key {
            workload: score.workload.clone(),
            core: score.core.clone(),
            policy: score.policy.clone(),
            setting: (score.stage, score.granularity, score.rate.to_string()),
        }
    }

    fn asked(question: &Question, input: &Input) -> Key {
        Key {
            workload: input.name().into(),
            core: input.core().map(|core| core.name().into()),
            policy: question.policy.label().into(),
            setting: (question.stage, question.granularity, question.rate.to_string()),
        }
    }
}

/// Stored results know an input and a core by name, so one name must not stand for two.
pub(crate) fn refuse_ambiguous_names(bounds: &[Bound]) -> Result<()> {
    let mut seen = HashMap::new();
    for bound in bounds {
        let record = bound.plan.results(Vec::new()).record;
        for input in bound.inputs.iter() {
            let name = (input.name(), input.core().map(|core| core.name()));
            let meaning = (input.files(), input.core());
            let first = seen.entry((name, conditions(&record, input))).or_insert(meaning.clone());
            if *first != meaning {
                return Err(bound.place.error(format!(
                    "an earlier bound gives the name of {} or of its core to another file, so stored results could not tell them apart; rename one",
                    input.name()
                )).into());
            }
        }
    }
    Ok(())
}

/// The scores, as a list with one set of results for each set of conditions.
pub(crate) fn to_json(measured: &[Measured]) -> String {
    let (mut sets, mut seen) = (Vec::<(Results, Vec<Score>)>::new(), HashSet::new());
    for measured in measured {
        let empty = measured.bound.plan.results(Vec::new());
        let index = sets.iter().position(|(set, _)| *set == empty).unwrap_or_else(|| {
            sets.push((empty, Vec::new()));
            sets.len() - 1
        });
        sets[index].1.extend(
            measured.scores().filter(|score| seen.insert((index, Key::of(score)))).cloned(),
        );
    }
    let sets: Vec<_> = sets.into_iter().map(|(set, scores)| Results { scores, ..set }).collect();
    format!("{:#}\n", serde_json::json!(sets))
}

/// An earlier score, with what it must have to be compared.
struct Earlier {
    errors_pct: Vec<f64>,
    bias_pct: f64,
}

/// The earlier scores of each bound's inputs.
pub(crate) struct Baseline {
    /// None for a bound that asks only what an earlier one does.
    by_bound: Vec<Option<Vec<Option<Earlier>>>>,
    /// What the bounds measure and the baseline lacks.
    pub missing: Vec<String>,
}

impl Baseline {
    /// Reads stored results, and refuses those that cannot be compared with what `bounds` measure.
    pub fn read(path: &Path, bounds: &[Bound]) -> Result<Baseline> {
        let sets = Results::read(path)?;
        let refuse = |cause: String| Error::new(format!("{}: {cause}", path.display()));
        let mut stored = HashMap::<Key, Vec<(&Results, &Score)>>::new();
        for set in &sets {
            for score in set.scores.iter().filter(|score| score.note.is_none()) {
                stored.entry(Key::of(score)).or_default().push((set, score));
            }
        }
        let mut baseline = Baseline { by_bound: Vec::new(), missing: Vec::new() };
        let mut seen = HashSet::new();
        for bound in bounds {
            let now = bound.plan.results(Vec::new()).record;
            let asked = |input| (Key::asked(&bound.question, input), conditions(&now, input));
            if !seen.insert(bound.inputs.iter().map(asked).collect::<Vec<_>>()) {
                baseline.by_bound.push(None);
                continue;
            }
            let mut earlier = Vec::new();
            for input in bound.inputs.iter() {
                let Question { policy, stage, .. } = &bound.question;
                let name = format!("{policy} at {stage} on {}", input.name());
                let candidates = stored.get(&Key::asked(&bound.question, input));
                let found = candidates.map(|candidates| comparable(candidates, bound, input));
                earlier.push(found.transpose().map_err(|cause| refuse(format!("{name} {cause}")))?);
                baseline.missing.extend(candidates.is_none().then_some(name));
            }
            baseline.by_bound.push(Some(earlier));
        }
        if baseline.by_bound.iter().flatten().flatten().all(Option::is_none) {
            return Err(refuse(
                "it has nothing in common with the bounds: workload, core, policy, stage, granularity and rate must all agree; store a baseline with `check --save`".into(),
            ));
        }
        Ok(baseline)
    }

    /// Whether an error or a bias has grown by more than `tolerance` percentage points.
    pub fn judge<'a>(&self, measured: &'a [Measured<'a>], tolerance: f64) -> Vec<Verdict<'a>> {
        let (mut tests, mut biases) = (Vec::new(), Vec::new());
        for (measured, earlier) in measured.iter().zip(&self.by_bound) {
            let pairs = measured.own.iter().zip(earlier.iter().flatten());
            let pairs: Vec<_> =
                pairs.filter_map(|(&now, then)| Some((now, then.as_ref()?))).collect();
            biases.push(telling(pairs.iter().map(|(now, then)| {
                let growth = now.bias_pct - then.bias_pct;
                Verdict::exact((measured, Figure::BiasGrowth), now, growth, tolerance)
            })));
            // The mean shows a growth that is too slight to be seen on any one input.
            let test = |group: &[(&'a Finding, &Earlier)]| {
                let growths = group.iter().map(|(now, then)| less(now, &then.errors_pct));
                let earlier: Vec<_> = group.iter().flat_map(|it| it.1.errors_pct.clone()).collect();
                let estimate = over_inputs(&growths.collect::<Vec<_>>())?;
                Some(((measured, mean(&earlier)?), group.len(), estimate))
            };
            let groups = pairs.chunks(1).chain((pairs.len() > 1).then_some(&pairs[..]));
            let estimates = groups.filter_map(test);
            tests.push(estimates.collect::<Vec<_>>());
        }
        let p_values = tests.iter().flatten().map(|&(_, _, (_, growth))| {
            let excess = Estimate { mean: growth.mean - tolerance, ..growth };
            excess.p_value().filter(|_| excess.mean > ROUNDING).unwrap_or(1.0)
        });
        let mut corrected = holm(&p_values.collect::<Vec<_>>()).into_iter();
        let mut verdicts = Vec::new();
        for (tests, biases) in tests.into_iter().zip(biases) {
            let errors = tests.into_iter().zip(&mut corrected).map(|(test, p)| {
                let ((measured, earlier), inputs, (finding, growth)) = test;
                let (figure, holds) = ((measured, Figure::ErrorGrowth(p)), p >= SIGNIFICANCE);
                let verdict = Verdict::exact(figure, finding, growth.mean, tolerance);
                let visible = tolerance + VISIBLE_GROWTH * earlier + ROUNDING;
                let upper =
                    growth.limits().map(|(_, upper)| upper).filter(|&it| holds && it > visible);
                Verdict { inputs, holds, upper, undecided: upper.is_some(), ..verdict }
            });
            verdicts.extend(telling(errors).into_iter().chain(biases));
        }
        verdicts
    }
}

/// The one candidate that was measured as `now` is, or why there is none.
fn comparable(
    candidates: &[(&Results, &Score)],
    bound: &Bound,
    input: &Input,
) -> Result<Earlier, String> {
    let now = &bound.plan;
    let wanted = conditions(&now.results(Vec::new()).record, input);
    let mut alike = candidates.iter().filter(|(set, _)| conditions(&set.record, input) == wanted);
    let Some((_, score)) = alike.next() else {
        let stored = candidates.iter().take(1).flat_map(|(set, _)| conditions(&set.record, input));
        let differences = stored.filter_map(|(what, then)| {
            let now = wanted.get(&what).map_or("unknown", |now| now);
            (then != now).then(|| format!("{what} {then}, now {now}"))
        });
        let differences: Vec<_> = differences.collect();
        return Err(format!(
            "is not comparable: it was stored with {}; store a baseline with `check --save`",
            differences.join("; ")
        ));
    };
    if let Some(caveat) = score.caveats.iter().find(|&&it| !bound.limits.allows(it)) {
        return Err(format!("was stored with the caveat {caveat}; store it again, or allow that"));
    }
    let seeds = now.experiment.seeds.clone().count();
    let possible = |value: &f64| (0.0..=100.0).contains(value);
    let whole = score.errors_pct.len() == seeds && score.errors_pct.iter().all(possible);
    match score.bias_pct.filter(|bias| whole && possible(bias)) {
        _ if alike.any(|(_, other)| other != score) => {
            Err("is stored twice, with different figures; keep one".into())
        }
        _ if seeds < 2 => Err("has one seed, which allows no test; use 2 or more".into()),
        Some(bias_pct) => Ok(Earlier { errors_pct: score.errors_pct.clone(), bias_pct }),
        None => Err("lacks its bias or an error for each seed; store it again".into()),
    }
}
