//! A policy of any type, with its settings.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use cyclestack_spec::laws::{self, Verdict};
use cyclestack_spec::{
    About, Component, Cycle, Execution, Granularity, Machine, Parameter, ParameterError,
    Parameters, Policy, Profile, Stage, StaticCode, Storage,
};

use crate::laws::{streamed_signals_equal_cycle_by_cycle, waiting_and_sharing_change_nothing};
use crate::{Circuit, Goal, OpCounter, Proof, SampleLister, Sampler, Sampling};

/// A [`Policy`] behind one type, cheap to clone. It prints as it is named on the command line.
#[derive(Clone)]
pub struct AnyPolicy {
    label: String,
    about: About,
    builtin: bool,
    policy: Arc<dyn Erased>,
}

impl<P: Policy> From<P> for AnyPolicy {
    fn from(policy: P) -> AnyPolicy {
        let about = policy.about();
        AnyPolicy { label: about.name.to_owned(), about, builtin: false, policy: Arc::new(policy) }
    }
}

impl AnyPolicy {
    /// Its name, with each setting that was given: `software:skid=8`; or the label that it was given.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// What it samples and claims.
    pub fn about(&self) -> &About {
        &self.about
    }

    pub(crate) fn labelled(self, label: String) -> AnyPolicy {
        AnyPolicy { label, ..self }
    }

    pub(crate) fn shipped(self) -> AnyPolicy {
        AnyPolicy { builtin: true, ..self }
    }

    /// Whether it ships with cyclestack, with any settings.
    #[doc(hidden)]
    pub fn is_builtin(&self) -> bool {
        self.builtin
    }

    /// Its settings.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.policy.parameters()
    }

    /// The same policy with one setting changed.
    pub fn with(&self, name: &str, value: &str) -> Result<AnyPolicy, ParameterError> {
        let label = format!("{}:{}={}", self.label, name.to_lowercase(), value.to_lowercase());
        Ok(AnyPolicy { label, builtin: self.builtin, ..self.policy.with(name, value)? })
    }

    /// Why it cannot run on a source with this machine, if it cannot.
    pub fn lacks(&self, machine: &Machine) -> Option<&'static str> {
        let needs = self.about.needs;
        let lacking = !needs.is_empty() && (needs & machine.records).is_empty();
        lacking.then_some("it needs events that the source does not record")
    }

    /// Why it gave nothing on a source with this machine: it [`lacks`](Self::lacks) events, or code.
    #[doc(hidden)]
    pub fn why_unavailable(&self, machine: &Machine) -> &'static str {
        self.lacks(machine).unwrap_or(
            "its software reads the program's code; this source has none, so give a program or a trace",
        )
    }

    /// How many random choices a trigger has on `machine`.
    #[doc(hidden)]
    pub fn choices(&self, machine: &Machine) -> u32 {
        self.policy.choices(machine)
    }

    pub(crate) fn redistribute(
        &self,
        sampled: &Profile,
        code: &StaticCode,
    ) -> Vec<(Component, u128)> {
        self.policy.redistribute(sampled, code)
    }

    /// What its registers cost on `machine`.
    pub fn storage(&self, machine: &Machine) -> Storage {
        self.policy.storage(machine)
    }

    /// Samples an execution of `machine`, with triggers in the time of each stage.
    #[doc(hidden)]
    pub fn sampler(&self, machine: &Machine, sampling: &Sampling) -> Sampler {
        self.policy.sampler(machine, sampling)
    }

    /// Counts what its trigger counts, if that is ops.
    #[doc(hidden)]
    pub fn op_counter(&self, stage: Stage) -> OpCounter {
        self.policy.op_counter(stage)
    }

    /// Lists what each trigger in a short range of cycles gives.
    #[doc(hidden)]
    pub fn lister(
        &self,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> SampleLister {
        self.policy.lister(machine, stage, cycles)
    }

    /// The policy as hardware on `machine`, to be clocked cycle by cycle.
    #[doc(hidden)]
    pub fn circuit(&self, machine: &Machine) -> Box<dyn Circuit> {
        self.policy.circuit(machine)
    }

    /// Checks every law of policies on a small, well-formed execution. Zero bias is asked at
    /// `exact`, if that is given: pass `about().exact` to hold the policy to its own claim.
    pub fn check(&self, execution: &Execution, exact: Option<Granularity>) -> Verdict {
        self.policy.check(execution, exact)
    }

    /// Decides whether it has no bias in any run of a small machine.
    #[doc(hidden)]
    pub fn prove(&self, goal: &Goal) -> Proof {
        self.policy.prove(goal)
    }
}

impl fmt::Display for AnyPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.label)
    }
}

impl fmt::Debug for AnyPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// All that needs a policy's own types.
trait Erased: Send + Sync {
    fn parameters(&self) -> Vec<Parameter>;
    fn with(&self, name: &str, value: &str) -> Result<AnyPolicy, ParameterError>;
    fn storage(&self, machine: &Machine) -> Storage;
    fn choices(&self, machine: &Machine) -> u32;
    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)>;
    fn sampler(&self, machine: &Machine, sampling: &Sampling) -> Sampler;
    fn op_counter(&self, stage: Stage) -> OpCounter;
    fn lister(
        &self,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> SampleLister;
    fn circuit(&self, machine: &Machine) -> Box<dyn Circuit>;
    fn check(&self, execution: &Execution, exact: Option<Granularity>) -> Verdict;
    fn prove(&self, goal: &Goal) -> Proof;
}

impl<P: Policy> Erased for P {
    fn parameters(&self) -> Vec<Parameter> {
        Parameters::of(self)
    }

    fn with(&self, name: &str, value: &str) -> Result<AnyPolicy, ParameterError> {
        let mut changed = self.clone();
        Parameters::assign(&mut changed, name, value)?;
        Ok(changed.into())
    }

    fn storage(&self, machine: &Machine) -> Storage {
        Storage::of(self, machine)
    }

    fn choices(&self, machine: &Machine) -> u32 {
        cyclestack_spec::choices_of(self, machine)
    }

    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
        Policy::redistribute(self, sampled, code)
    }

    fn sampler(&self, machine: &Machine, sampling: &Sampling) -> Sampler {
        Sampler::sampling(self.clone(), machine, sampling)
    }

    fn op_counter(&self, stage: Stage) -> OpCounter {
        OpCounter::counting(self.clone(), stage)
    }

    fn lister(
        &self,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> SampleLister {
        SampleLister::listing(self.clone(), machine, stage, cycles)
    }

    fn circuit(&self, machine: &Machine) -> Box<dyn Circuit> {
        crate::cosim::circuit(self.clone(), machine)
    }

    fn check(&self, execution: &Execution, exact: Option<Granularity>) -> Verdict {
        laws::ops_are_counted_only_where_something_moves(self, execution)?;
        laws::state_fits_its_declared_bits(self, execution)?;
        laws::a_sample_survives_its_record(self, execution)?;
        laws::a_policy_ignores_later_cycles(self, execution)?;
        streamed_signals_equal_cycle_by_cycle(execution, usize::MAX)?;
        waiting_and_sharing_change_nothing(self, execution)?;
        exact.map_or(Ok(()), |exact| {
            laws::a_time_proportional_policy_has_no_bias(self, execution, exact)
        })
    }

    fn prove(&self, goal: &Goal) -> Proof {
        crate::proof::prove(self, goal)
    }
}
