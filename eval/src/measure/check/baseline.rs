//! Earlier results: storing them, matching them with the bounds, and finding what has got worse.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use cyclestack_spec::{Granularity, Stage};

use super::bounds::{Bound, Question};
use super::measure::{Finding, Measured};
use super::verdict::{Figure, ROUNDING, Undecided, Verdict, less, over_inputs, telling};
use crate::error::{Error, Result};
use crate::measure::{Estimate, Results, Score, holm, mean};
use crate::run::{Digests, Input, Subject, conditions};

/// The chance of a false alarm, over all comparisons together.
const SIGNIFICANCE: f64 = 0.05;

/// A comparison must be able to rule out that an error has grown by this share of itself.
const VISIBLE_GROWTH: f64 = 0.5;

/// How far the noise that two releases predict for the same samples may differ, as a share of it.
const RELEASES_DIFFER: f64 = 0.01;

/// What a stored score is known by, besides its core.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    workload: String,
    policy: String,
    setting: (Stage, Granularity, String),
}

impl Key {
    fn of(score: &Score) -> Key {
        Key {
            workload: score.workload.clone(),
            policy: score.policy.clone(),
            setting: (score.stage, score.granularity, score.rate.to_string()),
        }
    }

    fn asked(question: &Question, input: &Input) -> Key {
        Key {
            workload: input.name().into(),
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
            let name = (input.name(), input.core_name());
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
            measured
                .scores()
                .filter(|score| seen.insert((index, Key::of(score), &score.core)))
                .cloned(),
        );
    }
    let sets: Vec<_> = sets.into_iter().map(|(set, scores)| Results { scores, ..set }).collect();
    format!("{:#}\n", serde_json::json!(sets))
}

/// The earlier scores of each bound's inputs.
pub(crate) struct Baseline {
    /// None for a bound that asks only what an earlier one does, and for what the baseline lacks.
    by_bound: Vec<Option<Vec<Option<Score>>>>,
    /// What could not be compared, and what was allowed to differ.
    pub notes: Vec<String>,
}

impl Baseline {
    /// Reads stored results, and refuses those that cannot be compared with what `bounds` measure.
    /// They may differ in what has `changed`.
    pub fn read(path: &Path, bounds: &[Bound], changed: &[Subject]) -> Result<Baseline> {
        let sets = Results::read(path)?;
        let refuse = |cause: String| Error::new(format!("{}: {cause}", path.display()));
        let mut stored = HashMap::<Key, Vec<(&Results, &Score)>>::new();
        for set in &sets {
            for score in set.scores.iter().filter(|score| score.note.is_none()) {
                stored.entry(Key::of(score)).or_default().push((set, score));
            }
        }
        let (mut by_bound, mut seen, mut notes) = (Vec::new(), HashSet::new(), Vec::new());
        for bound in bounds {
            let (now, Question { policy, stage, .. }) =
                (bound.plan.results(Vec::new()).record, &bound.question);
            let asked = |input| {
                (
                    Key::asked(&bound.question, input),
                    (Input::core_digest(input), input.files()),
                    conditions(&now, input),
                )
            };
            if !seen.insert(bound.inputs.iter().map(asked).collect::<Vec<_>>()) {
                by_bound.push(None);
                continue;
            }
            let mut earlier = Vec::new();
            for input in bound.inputs.iter() {
                let about =
                    |cause| refuse(format!("{policy} at {stage} on {} {cause}", input.name()));
                let mut candidates =
                    stored.get(&Key::asked(&bound.question, input)).cloned().unwrap_or_default();
                let core = input.core_name();
                let named = |(_, score): &(_, &Score)| score.core.as_deref() == core;
                if candidates.iter().any(named) || !changed.contains(&Subject::Core) {
                    candidates.retain(named);
                }
                let found = (!candidates.is_empty()).then(|| comparable(&candidates, bound, input));
                let found = found.transpose().map_err(about)?;
                if let Some(score) = found {
                    let now = input.silenced().expected_digests()?;
                    notes.extend(same_subjects(score, &now, changed).map_err(about)?);
                }
                earlier.push(found.cloned());
            }
            by_bound.push(Some(earlier));
        }
        if by_bound.iter().flatten().flatten().all(Option::is_none) {
            return Err(refuse(
                "it has nothing in common with the bounds: workload, core, policy, stage, granularity and rate must all agree; store a baseline with `check --save`, or to judge a new core give --changed core".into(),
            ));
        }
        Ok(Baseline { by_bound, notes: crate::run::distinct(notes.into_iter()) })
    }

    /// Whether an error or a bias has grown by more than `tolerance` percentage points.
    pub fn judge<'a>(&self, measured: &'a [Measured<'a>], tolerance: f64) -> Vec<Verdict<'a>> {
        let (mut tests, mut certain) = (Vec::new(), Vec::new());
        for (measured, earlier) in measured.iter().zip(&self.by_bound) {
            let (mut errors, mut biases, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
            for (&now, then) in measured.own.iter().zip(earlier.iter().flatten()) {
                let exact =
                    |figure, growth| Verdict::exact((measured, figure), now, growth, tolerance);
                let Some(then) = then else {
                    let undecided = Some(Undecided::NotInBaseline);
                    errors.push(Verdict { undecided, ..exact(Figure::ErrorGrowth(None), 0.0) });
                    continue;
                };
                let both = now.score.bias_pct.zip(then.bias_pct);
                biases.extend(both.map(|(now, then)| exact(Figure::BiasGrowth, now - then)));
                match expected_growth(&now.score, then) {
                    Some(growth) => errors.push(exact(Figure::ErrorGrowth(None), growth)),
                    None => pairs.push((now, then)),
                }
            }
            certain.push((errors, telling(biases)));
            // The mean shows a growth that is too slight to be seen on any one input.
            let test = |group: &[(&'a Finding, &Score)]| {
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
        for (tests, (expected, biases)) in tests.into_iter().zip(certain) {
            let errors = tests.into_iter().zip(&mut corrected).map(|(test, p)| {
                let ((measured, earlier), inputs, (finding, growth)) = test;
                let (figure, holds) = ((measured, Figure::ErrorGrowth(Some(p))), p >= SIGNIFICANCE);
                let verdict = Verdict::exact(figure, finding, growth.mean, tolerance);
                let visible = tolerance + VISIBLE_GROWTH * earlier + ROUNDING;
                let upper =
                    growth.limits().map(|(_, upper)| upper).filter(|&it| holds && it > visible);
                Verdict {
                    inputs,
                    holds,
                    upper,
                    undecided: upper.and(Some(Undecided::FewSeeds)),
                    ..verdict
                }
            });
            verdicts.extend(telling(errors.chain(expected)).into_iter().chain(biases));
        }
        verdicts
    }
}

/// How much the expected error has grown, where both scores tell. No seed's luck is in that.
fn expected_growth(now: &Score, then: &Score) -> Option<f64> {
    if let Some(expected) = then.expected_error_pct {
        return Some(now.expected_error_pct? - expected);
    }
    // Releases up to 0.2 stored only the expected noise. Without a bias, that is the expected error.
    let (noise, earlier) = (now.predicted_noise_pct?, then.predicted_noise_pct?);
    let (bias, earlier_bias) = (now.bias_pct?, then.bias_pct?);
    if (noise - earlier).abs() <= RELEASES_DIFFER * earlier
        && (bias - earlier_bias).abs() < ROUNDING
    {
        return Some(0.0);
    }
    Some(now.expected_error_pct? - earlier).filter(|_| earlier_bias < ROUNDING)
}

/// Refuses a score that was measured on something else than `now`, unless that has `changed`.
/// Gives what the report must say of it.
fn same_subjects(score: &Score, now: &Digests, changed: &[Subject]) -> Result<Vec<String>, String> {
    let Some(then) = &score.digests else {
        return Ok(vec!["The baseline does not say which core, programs and files it was measured on, so those could not be compared. A new one from `check --save` will.".into()]);
    };
    let note = |subject| {
        let (flag, other) = match subject {
            Subject::Core => ("core", "another core"),
            Subject::Program => ("program", "another executable"),
            Subject::Files => ("files", "other input files"),
        };
        match changed.contains(&subject) {
            true => Ok(format!(
                "The baseline was measured on {other}, which is the change that is judged."
            )),
            false => Err(format!(
                "was measured on {other}; store a baseline with `check --save`, or to judge this change give --changed {flag}"
            )),
        }
    };
    now.differences(then).into_iter().map(note).collect()
}

/// The one candidate that was measured as `now` is, or why there is none.
fn comparable<'a>(
    candidates: &[(&Results, &'a Score)],
    bound: &Bound,
    input: &Input,
) -> Result<&'a Score, String> {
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
    if let Some(caveat) = score.caveats.iter().find(|it| !bound.limits.allow.contains(it)) {
        return Err(format!("was stored with the caveat {caveat}; store it again, or allow that"));
    }
    let seeds = now.experiment.seeds.clone().count();
    let possible = |value: &f64| (0.0..=100.0).contains(value);
    let whole = score.errors_pct.len() == seeds
        && score.errors_pct.iter().chain(&score.expected_error_pct).all(possible);
    match whole && score.bias_pct.map_or(!now.experiment.bias, |bias| possible(&bias)) {
        _ if alike.any(|(_, other)| other != score) => {
            Err("is stored twice, with different figures; keep one".into())
        }
        _ if seeds < 2 && (score.expected_error_pct.is_none() || !now.experiment.bias) => {
            Err("has one seed, which allows no test; use 2 or more".into())
        }
        true => Ok(score),
        false => Err("lacks its bias or an error for each seed; store it again".into()),
    }
}
