//! What a sampling policy is: a causal state machine over signals, with bounded registers.

use std::fmt::Debug;

use crate::{
    Bits, Causes, Component, FetchTag, Granularity, Machine, Parameters, Pc, Position, Profile,
    Signals, Stage, StaticCode,
};

/// A hardware profiler.
///
/// A trigger arms a set of capture registers, later signals complete it, and a software step turns
/// the finished sample into charges. `self` holds settings alone; all state is in the registers.
///
/// In each cycle the harness calls [`arm`](Policy::arm) and [`choose`](Policy::choose) for each trigger, then
/// [`advance`](Policy::advance) on the new captures and those that waited for this cycle, and
/// last [`observe`](Policy::observe).
pub trait Policy: Clone + Send + Sync + 'static {
    /// The registers that run whether or not a trigger has fired; `()` if there are none. They are
    /// cloned in each cycle, so a large value slows the evaluation.
    type AlwaysOn: Clone + Default + PartialEq + Debug + Send;
    /// The registers that a trigger arms.
    type Capture: Clone + Default + PartialEq + Debug + Send;

    /// Its name, what it samples, and what it claims.
    fn about(&self) -> About;

    /// Names each register and its width. All state must survive a round trip through these bits.
    fn declare(&self, always_on: &mut Self::AlwaysOn, capture: &mut Self::Capture, bits: &mut Bits);

    /// Names each setting that `--policy name:setting=value` may change.
    fn parameters(&mut self, _parameters: &mut Parameters) {}

    /// How many ops a [`Counter::Ops`] counts in this cycle: by default, those that dispatch.
    /// It must be 0 in a cycle in which nothing is fetched, dispatched, committed or flushed.
    fn count(&self, _always_on: &Self::AlwaysOn, signals: &Signals) -> usize {
        signals.dispatched.len()
    }

    /// A trigger fires in this cycle; for a [`Counter::Ops`], on the counted op of index `op`.
    fn arm(&self, always_on: &Self::AlwaysOn, signals: &Signals, op: usize) -> Self::Capture;

    /// How many equally likely choices a trigger has, from 1 to 65,536. A seed draws one of them
    /// for each trigger. Bias takes them all, and so stays exact.
    fn choices(&self, _machine: &Machine) -> u32 {
        1
    }

    /// Tells a capture that was just armed its random choice, which is below [`Policy::choices`].
    fn choose(
        &self,
        _always_on: &Self::AlwaysOn,
        _capture: &mut Self::Capture,
        _signals: &Signals,
        _choice: u32,
    ) {
    }

    /// Shows a capture this cycle, and learns what it waits for. Being shown a cycle that it did
    /// not wait for must do no harm.
    fn advance(
        &self,
        always_on: &Self::AlwaysOn,
        capture: &mut Self::Capture,
        signals: &Signals,
    ) -> Wait;

    /// Updates the always-on registers at the end of a cycle.
    fn observe(&self, _always_on: &mut Self::AlwaysOn, _signals: &Signals) {}

    /// The software step: charges time from the registers that a sample reports. A sample that
    /// charges nothing is lost. When the run ends, unfinished captures come here too.
    fn attribute(&self, sample: &Self::Capture, machine: &Machine, charges: &mut Charges);

    /// A second software step, after the last sample: from the sum of all charges and the program's
    /// code, the final weights. It runs only if [`About::reads_code`] says so.
    fn redistribute(&self, sampled: &Profile, _code: &StaticCode) -> Vec<(Component, u128)> {
        sampled.ticks().collect()
    }
}

/// [`Policy::choices`], within its limits.
#[doc(hidden)]
pub fn choices_of(policy: &impl Policy, machine: &Machine) -> u32 {
    policy.choices(machine).clamp(1, 1 << 16)
}

/// What a capture waits for. Whatever that is, it is also shown every cycle with a flush.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Nothing: the sample is finished.
    Done,
    /// The next cycle with a dispatch.
    Dispatch,
    /// The cycle in which this instruction, or one fetched after it, dispatches.
    DispatchOf(FetchTag),
    /// The next cycle with a commit.
    Commit,
    /// The cycle in which this position commits.
    CommitOf(Position),
    /// The cycle so many after this one; at least the next.
    Cycles(u32),
}

/// What a policy's trigger counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Counter {
    /// Cycles.
    Cycles,
    /// Whatever [`Policy::count`] counts, wrong path included.
    Ops,
}

/// A policy's description. Start from [`About::new`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct About {
    /// Its name on the command line.
    pub name: &'static str,
    /// One line on what it does.
    pub summary: &'static str,
    /// The stages against whose stacks it is rated.
    pub stages: &'static [Stage],
    /// The stages at which its charges carry states and causes.
    pub causes_at: &'static [Stage],
    /// The stages at which they carry states, with or without causes. `causes_at` implies it.
    pub states_at: &'static [Stage],
    /// What its trigger counts.
    pub counter: Counter,
    /// The finest granularity at which it claims to have no bias.
    pub exact: Option<Granularity>,
    /// Causes of which the source must record at least one; none if it needs none.
    pub needs: Causes,
    /// The longest time that it can tell from a longer one, in cycles. Of a run of identical
    /// cycles, those further than this from both ends share one capture.
    pub timer: u32,
    /// The samples that it buffers before it interrupts.
    pub buffer: u32,
    /// Whether that buffer is on the chip, and so counts as storage. If not, it is in memory.
    pub buffer_on_chip: bool,
    /// How many low bits of its counter are random under a fixed period.
    pub dither_bits: u32,
    /// Whether it has the software step [`Policy::redistribute`]. It is then unavailable on a
    /// source without an executable.
    pub reads_code: bool,
    /// Whether few of its samples are alike, as when each spans many cycles. Its noise is then not
    /// predicted, and a capture that is unfinished at the end of a run goes on into the run's start.
    pub seldom_repeats: bool,
    /// How many captures one trigger takes: see [`About::shots()`].
    pub shots: u32,
    /// The mean cycles or ops from one of them to the next.
    pub gap: u32,
}

impl About {
    /// A policy that counts cycles, records no causes, claims nothing, interrupts for every
    /// sample, and may measure up to 65,536 cycles.
    pub fn new(name: &'static str, summary: &'static str, stages: &'static [Stage]) -> About {
        About {
            name,
            summary,
            stages,
            causes_at: &[],
            states_at: &[],
            counter: Counter::Cycles,
            exact: None,
            needs: Causes::NONE,
            timer: 1 << 16,
            buffer: 1,
            buffer_on_chip: false,
            dither_bits: 0,
            reads_code: false,
            seldom_repeats: false,
            shots: 1,
            gap: 1,
        }
    }

    /// It claims to be time-proportional at this granularity.
    pub fn exact(self, granularity: Granularity) -> About {
        About { exact: Some(granularity), ..self }
    }

    /// Its charges carry states and causes at these stages.
    pub fn causes_at(self, causes_at: &'static [Stage]) -> About {
        About { causes_at, ..self }
    }

    /// Its charges carry states at these stages, even if they carry no causes.
    pub fn states_at(self, states_at: &'static [Stage]) -> About {
        About { states_at, ..self }
    }

    /// What its charges lack for an error at this granularity: `causes`, `states`, or nothing.
    #[doc(hidden)]
    pub fn unrecorded(&self, stage: Stage, granularity: Granularity) -> Option<&'static str> {
        match granularity {
            _ if self.causes_at.contains(&stage) => None,
            Granularity::Component => Some("causes"),
            Granularity::State if !self.states_at.contains(&stage) => Some("states"),
            _ => None,
        }
    }

    /// Its trigger counts this.
    pub fn counter(self, counter: Counter) -> About {
        About { counter, ..self }
    }

    /// It is unavailable on a source that records none of these causes.
    pub fn needs(self, needs: Causes) -> About {
        About { needs, ..self }
    }

    /// It measures no more than so many cycles; 0 makes long stalls cheap to evaluate.
    pub fn timer(self, timer: u32) -> About {
        About { timer, ..self }
    }

    /// It interrupts once for so many samples.
    pub fn buffer(self, buffer: u32) -> About {
        About { buffer, ..self }
    }

    /// Whether its buffer is on the chip.
    pub fn buffer_on_chip(self, buffer_on_chip: bool) -> About {
        About { buffer_on_chip, ..self }
    }

    /// So many low bits of its counter are random.
    pub fn dither_bits(self, dither_bits: u32) -> About {
        About { dither_bits, ..self }
    }

    /// Whether it has the software step [`Policy::redistribute`].
    pub fn reads_code(self, reads_code: bool) -> About {
        About { reads_code, ..self }
    }

    /// Whether few of its samples are alike.
    pub fn seldom_repeats(self, seldom_repeats: bool) -> About {
        About { seldom_repeats, ..self }
    }

    /// One trigger takes so many shots, from 1 to 1,024, and they make one record. Each shot has capture
    /// registers of its own, and is armed as if a trigger had fired for it alone. The gaps between
    /// them are random, from half to one and a half times `gap`.
    ///
    /// The methods of [`Policy`], and the claim to be [`exact`](About::exact()), are then about one shot.
    pub fn shots(self, shots: u32, gap: u32) -> About {
        About { shots: shots.clamp(1, 1024), gap: gap.max(1), ..self }
    }
}

/// What the software step charges for one sample. Weights have no unit: only their ratios count,
/// within a sample and between samples.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Charges {
    all: Vec<(Component, u64)>,
    lost: u64,
    at_commit: bool,
    /// Whether the policy has asked for the stage. If not, its charges serve for both.
    asked: bool,
}

impl Charges {
    /// None yet, for a sample at `stage`.
    #[doc(hidden)]
    pub fn at(stage: Stage) -> Charges {
        Charges { at_commit: stage == Stage::Commit, ..Charges::default() }
    }

    /// The stage whose profile is being made.
    #[inline]
    pub fn stage(&mut self) -> Stage {
        self.asked = true;
        Stage::BOTH[usize::from(self.at_commit)]
    }

    /// Whether they may depend on the stage.
    #[doc(hidden)]
    #[inline]
    pub fn is_of_one_stage(&self) -> bool {
        self.asked
    }

    /// Charges an instruction, with no word on state or causes.
    #[inline]
    pub fn instruction(&mut self, pc: Pc, weight: u64) {
        self.component(Component { pc, ..Component::default() }, weight);
    }

    /// Charges a component.
    #[inline]
    pub fn component(&mut self, component: Component, weight: u64) {
        self.all.push((component, weight));
    }

    /// Tells that a part of this weight is missing from the sample. It counts towards `lost_pct`.
    #[inline]
    pub fn lose(&mut self, weight: u64) {
        self.lost = self.lost.saturating_add(weight);
    }

    /// What was charged, in order.
    #[inline]
    pub fn as_slice(&self) -> &[(Component, u64)] {
        &self.all
    }

    /// The weight that was lost.
    #[doc(hidden)]
    #[inline]
    pub fn lost(&self) -> u64 {
        self.lost
    }

    /// Makes it ready for another sample.
    #[doc(hidden)]
    #[inline]
    pub fn clear(&mut self, stage: Stage) {
        self.all.clear();
        (self.lost, self.at_commit, self.asked) = (0, stage == Stage::Commit, false);
    }
}
