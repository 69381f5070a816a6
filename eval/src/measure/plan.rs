//! A description from a bounds or sweep file, with its policies, inputs and cores looked up.

use std::path::PathBuf;

use cyclestack_model::CoreConfig;
use cyclestack_model::toml_file::Entry;
use cyclestack_policies::Policies;
use serde_json::{Value, json};

use super::experiment::{Experiment, Score};
use super::results::Results;
use crate::error::{Error, Result};
use crate::run::{
    Description, Input, MAX_INPUTS, Setup, Spelling, core_named, grouped, refuse_pipes, repeated,
    workloads,
};

/// What to evaluate, on which inputs and cores.
pub(crate) struct Plan {
    pub description: Description,
    pub experiment: Experiment,
    /// On the first core: see [`Input::on`].
    pub inputs: Vec<Input>,
    /// None where the programs of a suite name different ones, and the file names none.
    pub cores: Vec<CoreConfig>,
    /// Where each core's file is, or for a preset would be.
    core_files: Vec<PathBuf>,
}

impl Plan {
    /// `description` was read from `table`. `earlier_inputs` are those of the file's other plans.
    pub fn new(
        mut description: Description,
        table: &Entry,
        earlier_inputs: usize,
        policies: &Policies,
        base: &Setup,
    ) -> Result<Plan> {
        let here = |error: Error| Error::from(table.place.error(error));
        let at = |key| {
            move |error: Error| {
                table.get(key).map_or(here(error.clone()), |e| e.error(error).into())
            }
        };
        let (folder, options) = (table.place.folder(), &mut description.inputs);
        for name in options.inputs.iter_mut().chain(&mut options.run.core) {
            *name = name.to_string_lossy().trim().into();
        }
        let (options, named) = (&description.inputs, &description.policy.policy);
        let policies = policies.select(named).map_err(Error::from).map_err(at("policy"))?;
        if policies.is_empty() {
            return Err(here(Error::new("no policy is named; add one, as in policy = \"dip\"")));
        }
        let experiment = Experiment::described(&description, policies);
        experiment.validate().map_err(here)?;

        let cores = options.run.core.iter().map(|name| core_named(folder, name));
        let mut cores: Vec<_> = cores.collect::<Result<_>>().map_err(at("core"))?;
        if let Some(name) = repeated(cores.iter().map(CoreConfig::name)) {
            let cause = format!("two cores are named `{name}`; set `name` in a core file");
            return Err(here(Error::new(cause)));
        }
        let listed = Some(options.inputs.len()).filter(|&listed| listed > 0);
        let count = earlier_inputs + listed.unwrap_or(workloads::suite().count());
        if count as u64 + options.random.0 > MAX_INPUTS {
            let cause = format!("a file has at most {MAX_INPUTS} inputs in all; split this one");
            return Err(here(Error::new(cause)));
        }
        let setup = options.run.setup(folder, base).map_err(at("elf"))?;
        let inputs = options.inputs(folder, &setup).map_err(at("inputs"))?;
        refuse_pipes(&inputs).map_err(at("inputs"))?;
        options.run.refuse_idle(&inputs, Spelling::Key).map_err(here)?;
        if cores.is_empty() {
            let own = grouped(inputs.iter().filter_map(Input::core), |&core| core);
            cores.extend(
                (own.len() < 2).then(|| own.first().map_or(setup.core, |it| it[0].clone())),
            );
        }
        let core_files = options.run.core.iter().map(|name| folder.join(name)).collect();
        Ok(Plan { description, experiment, inputs, cores, core_files })
    }

    /// These scores, with the conditions under which this plan measures.
    pub fn results(&self, scores: Vec<Score>) -> Results {
        Results::new(&self.description, &self.inputs, scores)
    }

    /// All that decides which execution `input` gives and when triggers fire in it, but for the
    /// rates and for the content of [`Input::files`].
    pub fn conditions(&self, input: &Input) -> Value {
        let folders = input.options().folders().into_iter();
        let folders = folders.map(|it| it.canonicalize().unwrap_or(it).display().to_string());
        json!({
            "input": input.name(),
            "core": input.core(),
            "run": input.options().portable(),
            "variables": input.options().executable.environment,
            "folders": folders.collect::<Vec<_>>(),
            "sampling": self.description.sampling,
        })
    }

    /// Every file that it is known to read.
    pub fn all_files(&self) -> impl Iterator<Item = PathBuf> {
        self.inputs.iter().flat_map(Input::all_files).chain(self.core_files.iter().cloned())
    }
}
