//! A bounds file. Whatever could not be judged is refused here, before anything runs.

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use cyclestack_model::toml_file::{Entry, Place, count};
use cyclestack_policies::{AnyPolicy, Policies};
use cyclestack_spec::{Caveat, Granularity, Stage};

use crate::error::Result;
use crate::measure::{Plan, Rate};
use crate::run::{Description, Input, Percent, Setup, keys, names, stored};

const MAX_TABLES: usize = 1000;
/// The most policies times stages, granularities, rates, cores and inputs, over the whole file.
const MAX_FIGURES: usize = 100_000;

/// The limits on one policy in one setting. A `[[bound]]` with lists gives one for each combination.
pub(crate) struct Bound {
    pub place: Place,
    pub plan: Arc<Plan>,
    pub question: Question,
    /// All on one core.
    pub inputs: Arc<[Input]>,
    pub limits: Arc<Limits>,
}

/// What is asked of a run.
#[derive(Clone)]
pub(crate) struct Question {
    pub policy: AnyPolicy,
    pub stage: Stage,
    pub granularity: Granularity,
    pub rate: Rate,
}

impl PartialEq for Question {
    fn eq(&self, other: &Question) -> bool {
        (self.policy.label(), self.stage, self.granularity, self.rate)
            == (other.policy.label(), other.stage, other.granularity, other.rate)
    }
}

#[derive(Args)]
struct BoundTable {
    #[command(flatten)]
    limits: Limits,
    #[arg(long)]
    better_than: Vec<String>,
    #[command(flatten)]
    description: Description,
}

#[derive(Args)]
pub(crate) struct Limits {
    #[arg(long)]
    pub max_mean_error_pct: Option<Percent>,
    #[arg(long)]
    pub max_error_pct: Option<Percent>,
    #[arg(long)]
    pub max_bias_pct: Option<Percent>,
    #[arg(long, value_parser = count)]
    pub max_storage_bytes: Option<u64>,
    /// The caveats that do not stop it from being judged.
    #[arg(long, value_parser = names::parse::<Caveat>)]
    pub allow: Vec<Caveat>,
    /// The policies that it must beat.
    #[arg(skip)]
    pub rivals: Vec<AnyPolicy>,
}

impl Limits {
    fn need_intervals(&self) -> bool {
        self.max_mean_error_pct.is_some() || self.max_error_pct.is_some() || !self.rivals.is_empty()
    }

    /// Why these limits cannot be judged under `plan`, if they cannot.
    fn fault(&self, plan: &Plan) -> Option<String> {
        let experiment = &plan.experiment;
        if !self.need_intervals() && self.max_bias_pct.is_none() && self.max_storage_bytes.is_none()
        {
            let keys = "max_mean_error_pct, max_error_pct, max_bias_pct, max_storage_bytes";
            return Some(format!("this bound has no limit; add {keys} or better_than"));
        }
        if self.max_bias_pct.is_some() && !experiment.bias {
            return Some("max_bias_pct needs the bias; leave out `no_bias`".into());
        }
        if self.need_intervals() && experiment.seeds.clone().count() < 2 {
            return Some("one seed gives no confidence interval; set `seeds` to 2 or more".into());
        }
        let sampled =
            |policy: &AnyPolicy| experiment.lanes().any(|(p, _)| p.label() == policy.label());
        if let Some(policy) = experiment.policies.iter().find(|policy| !sampled(policy)) {
            return Some(format!("{policy} does not sample at that stage; bound it apart"));
        }
        experiment.lanes().find_map(|(policy, stage)| {
            if self.rivals.iter().any(|rival| rival.label() == policy.label()) {
                return Some(format!("{policy} cannot be better than itself"));
            }
            if let Some(rival) = self.rivals.iter().find(|r| !r.about().stages.contains(&stage)) {
                return Some(format!(
                    "{rival} does not sample at {stage}; set `stage` to one that it shares with {policy}"
                ));
            }
            std::iter::once(policy).chain(&self.rivals).find_map(|policy| {
                experiment.granularities.iter().find_map(|&by| {
                    let what = policy.about().unrecorded(stage, by)?;
                    Some(format!("{policy} records no {what} at {stage}, so it has no error by {by}"))
                })
            })
        })
    }
}

impl Bound {
    /// Its own question, then the same one of each rival.
    pub fn questions(&self) -> impl Iterator<Item = Question> {
        let policies = std::iter::once(&self.question.policy).chain(&self.limits.rivals);
        policies.map(|policy| Question { policy: policy.clone(), ..self.question })
    }
}

/// The bounds in a file, of which there is at least one.
pub(crate) fn read(path: &Path, policies: &Policies, base: &Setup) -> Result<Vec<Bound>> {
    let top = stored::toml(path)?;
    top.only(&["bound"])?;
    let tables: Vec<_> = top.fields().iter().flat_map(Entry::items).collect();
    if !(1..=MAX_TABLES).contains(&tables.len()) {
        let cause = format!("it has {} [[bound]] tables; write 1 to {MAX_TABLES}", tables.len());
        return Err(top.place.error(cause).into());
    }
    let (mut bounds, mut figures, mut earlier_inputs) = (Vec::new(), 0usize, 0);
    for table in tables {
        let BoundTable { limits, better_than, description } = keys::read(table, &[])?;
        let place = &table.place;
        let rivals = policies.select(&better_than);
        let rivals =
            rivals.map_err(|error| table.get("better_than").unwrap_or(table).error(error))?;
        let limits = Arc::new(Limits { rivals, ..limits });
        let plan = Arc::new(Plan::new(description, table, earlier_inputs, policies, base)?);
        let Plan { experiment, inputs, cores, .. } = &*plan;
        earlier_inputs += inputs.len();
        let factors = [experiment.scores_per_input(), 1 + limits.rivals.len(), cores.len().max(1)];
        figures =
            figures.saturating_add(factors.into_iter().fold(inputs.len(), usize::saturating_mul));
        if figures > MAX_FIGURES {
            let cause = format!("the bounds so far need over {MAX_FIGURES} figures; use `sweep`");
            return Err(place.error(cause).into());
        }
        if let Some(fault) = limits.fault(&plan) {
            return Err(place.error(fault).into());
        }
        let on_cores = cores.iter().map(|core| inputs.iter().map(|it| it.on(core)).collect());
        for inputs in on_cores.chain(cores.is_empty().then(|| Arc::<[Input]>::from(&inputs[..]))) {
            for (policy, stage) in experiment.lanes() {
                for &rate in &experiment.rates {
                    bounds.extend(experiment.granularities.iter().map(|&granularity| Bound {
                        place: place.clone(),
                        plan: Arc::clone(&plan),
                        question: Question { policy: policy.clone(), stage, granularity, rate },
                        inputs: Arc::clone(&inputs),
                        limits: Arc::clone(&limits),
                    }));
                }
            }
        }
    }
    Ok(bounds)
}
