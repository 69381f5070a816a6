//! An experiment that a file describes: the keys that bounds files and sweep files share.

mod section;
mod setup;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use cyclestack_model::{CoreConfig, RandomProgram};
use cyclestack_policies::{AnyPolicy, Policies};
use serde_json::json;

pub(crate) use section::{Entry, MAX_VALUES, Place, Section, Value};

use crate::count::{count, period};
use crate::error::{Error, Result};
use crate::experiment::{Experiment, Rate, Score};
use crate::input::{Input, Origin, Setup, core_named};
use crate::names;
use crate::progress::Progress;
use crate::results::{Results, Scope};

/// Every program of a file is held in memory.
const MAX_INPUTS: usize = 10_000;

/// What to evaluate, on which inputs and cores.
pub(crate) struct Plan {
    pub experiment: Experiment,
    /// On the default core: see [`Input::on`].
    pub inputs: Vec<Input>,
    pub cores: Vec<CoreConfig>,
    /// The file that the traces' symbols came from.
    elf: Option<PathBuf>,
    /// Where each core's file is, or for a preset would be.
    core_files: Vec<PathBuf>,
}

impl Plan {
    /// Takes the keys that are left in `section`. Any that a plan does not have is an error.
    /// `earlier_inputs` are those of the same file's other plans.
    pub fn read(
        mut section: Section,
        earlier_inputs: usize,
        policies: &Policies,
        progress: &Progress,
    ) -> Result<Plan> {
        let folder = section.folder().to_owned();
        let experiment = experiment(&mut section, policies)?;
        let named = section.take(&["inputs", "input"])?;
        let random = section.one(&["random"], |text| count_within(text, 0, MAX_INPUTS as u64))?;
        let core = |name: &str| {
            core_named(&folder, Path::new(name.trim())).map(|core| (core, folder.join(name.trim())))
        };
        let (mut cores, core_files): (Vec<_>, _) =
            section.many(&["core", "cores"], core)?.into_iter().unzip();
        let (setup, elf) = setup::read(&mut section, progress)?;
        section.finish()?;

        let here = |error| section.place.error(error);
        if experiment.policies.is_empty() {
            return Err(here(Error::new("no policy is named; add one, as in policy = \"dip\"")));
        }
        experiment.validate().map_err(here)?;
        let count = match &named {
            Some(entry) => entry.texts()?.len(),
            None => crate::workloads::suite().count(),
        };
        if earlier_inputs + count + random.unwrap_or(0) as usize > MAX_INPUTS {
            return Err(here(Error::new(format!(
                "a file has at most {MAX_INPUTS} inputs in all; split this one"
            ))));
        }
        let mut inputs = match &named {
            Some(entry) => listed(&folder, &entry.texts()?, &setup).map_err(|e| entry.error(e))?,
            None => Input::suite(&setup)?,
        };
        for seed in 1..=random.unwrap_or(0) {
            inputs.push(Input::named(RandomProgram::new(seed).to_string(), &setup)?);
        }
        Input::refuse_repeats(&inputs).map_err(here)?;
        setup::refuse_idle_keys(&setup, !cores.is_empty(), &inputs).map_err(here)?;
        if let Some(name) = repeated(cores.iter().map(CoreConfig::name)) {
            let cause = format!("two cores are named `{name}`; set `name` in a core file");
            return Err(here(Error::new(cause)));
        }
        if cores.is_empty() {
            cores.push(setup.core);
        }
        Ok(Plan { experiment, inputs, cores, elf, core_files })
    }

    /// These scores, with the conditions under which this plan measures.
    pub fn results(&self, scores: Vec<Score>) -> Results {
        Results::new(&self.experiment, scores).of(&self.inputs)
    }

    /// All that decides which execution `input` gives and when triggers fire in it, but for the
    /// rates and for [`Plan::files`].
    pub fn conditions(&self, input: &Input) -> serde_json::Value {
        let Experiment { seeds, trigger, collisions, .. } = &self.experiment;
        json!({
            "input": input.name(),
            "core": input.core(),
            "scope": Scope::of(input).bearing_on(input),
            "memory_limit": input.setup.environment.memory_limit,
            "seeds": seeds,
            "trigger": trigger.name(),
            "collisions": collisions,
        })
    }

    /// Every file that it is known to read.
    pub fn all_files(&self) -> impl Iterator<Item = PathBuf> {
        let of_inputs = self.inputs.iter().flat_map(|input| self.files(input));
        of_inputs.map(|(_, path)| path).chain(self.core_files.iter().cloned())
    }

    /// The files that a run of `input` is known to read, each with its part in that run.
    pub fn files(&self, input: &Input) -> Vec<(&'static str, PathBuf)> {
        let Setup { environment, trace, .. } = &input.setup;
        let mut files = vec![("input", input.path().map(Path::to_owned))];
        if input.program().is_none() {
            files.extend([("elf", self.elf.clone()), ("labels", trace.labels.clone())]);
        } else {
            let arguments = environment.arguments.iter().map(PathBuf::from);
            files.extend(arguments.map(|path| ("argument", path.is_file().then_some(path))));
            files.push(("stdin", environment.input.clone()));
        }
        files.into_iter().filter_map(|(part, path)| Some((part, path?))).collect()
    }
}

fn experiment(section: &mut Section, policies: &Policies) -> Result<Experiment> {
    let mut experiment =
        Experiment::new(self::policies(section, &["policy", "policies"], policies)?);
    let stages = section.many(&["stage", "stages"], |text| choices(text, "both"))?;
    let granularities =
        section.many(&["granularity", "granularities"], |text| choices(text, "all"))?;
    let samples = section.many(&["samples"], |text| count(text).map(Rate::Samples))?;
    let periods = section.many(&["period", "periods"], |text| period(text).map(Rate::Period))?;
    let seeds = section.one(&["seeds"], |text| count_within(text, 1, Experiment::MAX_DRAWS))?;
    let first =
        section.one(&["seed"], |text| count_within(text, 0, u64::MAX - Experiment::MAX_DRAWS))?;
    let first = first.unwrap_or(experiment.seeds.start);

    experiment.seeds = first..first + seeds.unwrap_or(experiment.seeds.count() as u64);
    experiment.trigger = section.one(&["trigger"], names::parse)?.unwrap_or_default();
    experiment.collisions = section.one(&["collisions"], truth)?.unwrap_or_default();
    if !stages.is_empty() {
        experiment.stages = in_order(&stages.concat());
    }
    if !granularities.is_empty() {
        experiment.granularities = in_order(&granularities.concat());
    }
    if !samples.is_empty() || !periods.is_empty() {
        experiment.rates = [samples, periods].concat();
    }
    Ok(experiment)
}

/// The policies that a key names.
pub(crate) fn policies(
    section: &mut Section,
    key: &'static [&'static str],
    policies: &Policies,
) -> Result<Vec<AnyPolicy>> {
    let Some(entry) = section.take(key)? else { return Ok(Vec::new()) };
    policies.select(&entry.texts()?).map_err(|error| entry.error(error))
}

/// The inputs of these names. A file's runs may be repeated, so none may be a pipe.
fn listed(folder: &Path, names: &[&str], setup: &Setup) -> Result<Vec<Input>> {
    let names: Vec<&str> = names.iter().map(|name| name.trim()).collect();
    let inputs = Input::all(folder, &names, setup)?;
    let once_only = |input: &&Input| match input.origin() {
        Origin::Stdin => true,
        _ => input.path().is_some_and(|path| !path.is_file()),
    };
    match inputs.iter().find(once_only) {
        Some(input) => Err(Error::new(format!(
            "{} is not a regular file; save the trace to one, and name that",
            input.name()
        ))),
        None => Ok(inputs),
    }
}

/// The choice of that name, or for the word `every` all of them.
fn choices<T: names::Named>(text: &str, every: &str) -> Result<Vec<T>, String> {
    if text.trim().eq_ignore_ascii_case(every) {
        return Ok(T::CHOICES.to_vec());
    }
    Ok(vec![names::parse(text)?])
}

fn in_order<T: names::Named + PartialEq>(chosen: &[T]) -> Vec<T> {
    T::CHOICES.iter().copied().filter(|choice| chosen.contains(choice)).collect()
}

/// The first item that comes twice.
pub(crate) fn repeated<T: Eq + std::hash::Hash + Clone>(
    items: impl IntoIterator<Item = T>,
) -> Option<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().find(|item| !seen.insert(item.clone()))
}

/// A finite number.
pub(crate) fn number(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("give a number, such as 5.2, not `{}`", text.escape_debug()))
}

fn count_within(text: &str, least: u64, most: u64) -> Result<u64, String> {
    let within = count(text).ok().filter(|count| (least..=most).contains(count));
    within.ok_or_else(|| format!("give a whole number from {least} to {most}"))
}

fn truth(text: &str) -> Result<bool, impl Display + use<>> {
    text.trim().to_lowercase().parse().map_err(|_| "give true or false")
}
