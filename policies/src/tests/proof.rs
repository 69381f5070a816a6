//! Proofs on machines smaller than the default, refutations, and policies that are beyond both.

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::small::Scope;
use cyclestack_spec::{
    About, Bits, Cause, Causes, Charges, Granularity, Kind, Machine, Policy, Signals, Wait,
};

use super::policy;
use crate::builtin::tip::{TIP, TIP_ILP, Tip};
use crate::{AnyPolicy, Goal, Obstacle, Proof};

fn goal(policy: &AnyPolicy, scope: Scope) -> Goal<'static> {
    let granularity = policy.about().exact.unwrap_or(Granularity::Instruction);
    Goal { scope, granularity, memory: 1 << 30, progress: &|_, _| () }
}

pub(super) fn prove(policy: &AnyPolicy, scope: Scope) -> Proof {
    policy.prove(&goal(policy, scope))
}

/// The cycles of the execution that refutes it, and the machine on which none is shorter.
pub(super) fn refutation(policy: &AnyPolicy, scope: Scope) -> (u64, Option<Scope>) {
    let proof = prove(policy, scope);
    let Proof::Refuted(found) = proof else { panic!("{policy}: {proof:?}") };
    assert_eq!(found.execution.check(), Ok(()));
    assert!(policy.check(&found.execution, Some(goal(policy, scope).granularity)).is_err());
    (found.execution.lifetimes.last().unwrap().left.0 + 1, found.shortest_on)
}

fn obstacle(policy: impl Into<AnyPolicy>) -> Obstacle {
    match prove(&policy.into(), small()) {
        Proof::Undecided(obstacle) => obstacle,
        proof => panic!("{proof:?}"),
    }
}

fn small() -> Scope {
    Scope::new(2, 2, 2, Causes::of(&[Cause::Mispredict, Cause::Replay]))
}

#[test]
fn the_exact_policies_are_proved_on_smaller_machines() {
    let flushes = Causes::of(&[Cause::Exception, Cause::Serialize, Cause::Unknown]);
    let scopes = [small(), Scope::new(1, 2, 2, Scope::CAUSES), Scope::new(1, 2, 2, flushes)];
    for (name, scope) in ["dip", "dip-1", "tip", "tea"].iter().flat_map(|n| scopes.map(|s| (n, s)))
    {
        let proof = prove(&policy(name), scope);
        assert!(matches!(proof, Proof::Proved { states: 1000.. }), "{name}, {scope}: {proof:?}");
    }
}

#[test]
fn the_biased_policies_are_refuted_in_the_fewest_cycles() {
    // Two wide, each gives one instruction a cycle in which two pass. One wide, it takes a flush.
    for (name, width, cycles) in
        [("dt", 2, 1), ("dt-m", 2, 1), ("nci", 2, 1), ("tip-ilp", 2, 1), ("nci", 1, 3)]
    {
        let scope = Scope::new(width, 3, 2, Scope::CAUSES);
        assert_eq!(refutation(&policy(name), scope), (cycles, Some(scope)), "{name}");
    }
}

#[test]
fn a_proof_holds_only_for_its_machine_and_granularity() {
    let (one_wide, tip) = (Scope::new(1, 2, 2, Scope::CAUSES), policy("tip"));
    assert!(matches!(prove(&policy("tip-ilp"), one_wide), Proof::Proved { .. }));
    let by = |granularity| tip.prove(&Goal { granularity, ..goal(&tip, one_wide) });
    assert!(matches!(by(Granularity::State), Proof::Proved { .. }));
    assert!(matches!(by(Granularity::Block), Proof::Proved { .. }));
    assert!(matches!(by(Granularity::Component), Proof::Refuted(_)));
}

/// A sound policy that turns into a faulty one, once so many cycles have woken it.
#[derive(Clone)]
pub(super) struct Dormant<P> {
    pub sound: P,
    pub faulty: P,
    pub wakes: fn(&Signals) -> bool,
    pub after: u32,
}

impl<P> Dormant<P> {
    fn acting(&self, count: u32) -> &P {
        if count < self.after { &self.sound } else { &self.faulty }
    }
}

impl<P: Policy> Policy for Dormant<P> {
    type AlwaysOn = (P::AlwaysOn, u32);
    type Capture = P::Capture;

    fn about(&self) -> About {
        self.sound.about()
    }

    fn declare(&self, (inner, count): &mut Self::AlwaysOn, it: &mut P::Capture, bits: &mut Bits) {
        self.sound.declare(inner, it, bits);
        bits.keep("count", count);
    }

    fn arm(&self, (inner, count): &Self::AlwaysOn, signals: &Signals, op: usize) -> P::Capture {
        self.acting(*count).arm(inner, signals, op)
    }

    fn advance(&self, (inner, count): &Self::AlwaysOn, it: &mut P::Capture, s: &Signals) -> Wait {
        self.acting(*count).advance(inner, it, s)
    }

    fn observe(&self, (inner, count): &mut Self::AlwaysOn, signals: &Signals) {
        self.acting(*count).observe(inner, signals);
        *count = self.after.min(*count + u32::from((self.wakes)(signals)));
    }

    fn attribute(&self, sample: &P::Capture, machine: &Machine, charges: &mut Charges) {
        self.sound.attribute(sample, machine, charges);
    }
}

fn tip_until(after: u32, wakes: fn(&Signals) -> bool) -> Dormant<Tip> {
    Dormant { sound: TIP, faulty: TIP_ILP, wakes, after }
}

#[test]
fn a_fault_that_needs_two_causes_at_once_is_found() {
    let both = |signals: &Signals| signals.committed.iter().any(|op| op.events.len() == 2);
    assert_eq!(refutation(&tip_until(1, both).into(), small()), (2, Some(small())));
}

#[test]
fn a_policy_that_reads_what_the_machine_lacks_is_undecided() {
    assert_eq!(obstacle(tip_until(1, |signals| signals.now.0 == 5000)), Obstacle::Clock);
    assert_eq!(obstacle(tip_until(1, |signals| signals.now.0 >> 50 == 1)), Obstacle::Clock);
    let divides = |signals: &Signals| signals.dispatched.iter().any(|op| op.kind == Kind::Divide);
    assert_eq!(obstacle(tip_until(1, divides)), Obstacle::Fetch);
    assert_eq!(obstacle(policy("dt:weight=latency")), Obstacle::Clock);
    assert_eq!(obstacle(policy("events")), Obstacle::Clock);
    assert_eq!(obstacle(policy("ris")), Obstacle::Fetch);
    assert_eq!(obstacle(policy("dip-pool")), Obstacle::Software);
    assert_eq!(obstacle(policy("dip-burst")), Obstacle::LongSamples);
}

#[test]
fn a_search_stops_at_its_limit_of_memory() {
    let endless = AnyPolicy::from(tip_until(u32::MAX, |signals| signals.flush.is_some()));
    let proof = endless.prove(&Goal { memory: 1 << 22, ..goal(&endless, small()) });
    assert!(matches!(proof, Proof::Undecided(Obstacle::Memory { states: 1000.. })), "{proof:?}");
}

/// `tip`, which holds back each sample for a cycle.
#[derive(Clone)]
struct Slow;

impl Policy for Slow {
    type AlwaysOn = <Tip as Policy>::AlwaysOn;
    type Capture = (<Tip as Policy>::Capture, bool);

    fn about(&self) -> About {
        TIP.about()
    }

    fn declare(&self, always_on: &mut Self::AlwaysOn, it: &mut Self::Capture, bits: &mut Bits) {
        TIP.declare(always_on, &mut it.0, bits);
        bits.keep("known", &mut it.1);
    }

    fn arm(&self, always_on: &Self::AlwaysOn, signals: &Signals, op: usize) -> Self::Capture {
        (TIP.arm(always_on, signals, op), false)
    }

    fn advance(&self, always_on: &Self::AlwaysOn, it: &mut Self::Capture, s: &Signals) -> Wait {
        let known = TIP.advance(always_on, &mut it.0, s) == Wait::Done;
        if std::mem::replace(&mut it.1, known) { Wait::Done } else { Wait::Cycles(1) }
    }

    fn observe(&self, always_on: &mut Self::AlwaysOn, signals: &Signals) {
        TIP.observe(always_on, signals);
    }

    fn attribute(&self, sample: &Self::Capture, machine: &Machine, charges: &mut Charges) {
        TIP.attribute(&sample.0, machine, charges);
    }
}

#[test]
fn a_sample_that_is_right_but_late_is_not_proved() {
    assert_eq!(obstacle(Slow), Obstacle::Late);
}

/// `tip`, but the trigger in the first cycle of each wait for a commit charges nothing. The trigger
/// of the next cycle makes up for it, with a capture that the always-on registers have kept going.
#[derive(Clone)]
struct Deferring;

type Owners = <Tip as Policy>::Capture;

impl Policy for Deferring {
    /// `tip`'s register, whether anything has committed, and the capture that is owed.
    type AlwaysOn = (<Tip as Policy>::AlwaysOn, bool, Owners);
    type Capture = [Owners; 2];

    fn about(&self) -> About {
        TIP.about().timer(1 << 16)
    }

    fn declare(&self, always_on: &mut Self::AlwaysOn, it: &mut [Owners; 2], bits: &mut Bits) {
        bits.keep("begun", &mut always_on.1);
        for owners in it.iter_mut().chain([&mut always_on.2]) {
            TIP.declare(&mut always_on.0, owners, bits);
        }
    }

    fn arm(&self, (last, _, owed): &Self::AlwaysOn, signals: &Signals, op: usize) -> [Owners; 2] {
        match owed.is_empty() && signals.committed.is_empty() {
            true => Default::default(),
            false => [TIP.arm(last, signals, op), owed.clone()],
        }
    }

    fn advance(&self, (last, ..): &Self::AlwaysOn, it: &mut [Owners; 2], s: &Signals) -> Wait {
        let waits = it.each_mut().map(|owners| TIP.advance(last, owners, s));
        if waits == [Wait::Done; 2] { Wait::Done } else { Wait::Commit }
    }

    fn observe(&self, (last, begun, owed): &mut Self::AlwaysOn, signals: &Signals) {
        let defers = *begun && owed.is_empty() && signals.committed.is_empty();
        *owed = if defers { TIP.arm(last, signals, 0) } else { Owners::new() };
        TIP.advance(last, owed, signals);
        *begun |= !signals.committed.is_empty();
        TIP.observe(last, signals);
    }

    fn attribute(&self, sample: &[Owners; 2], machine: &Machine, charges: &mut Charges) {
        sample.iter().for_each(|owners| TIP.attribute(owners, machine, charges));
    }
}

#[test]
fn a_policy_that_is_exact_only_on_average_is_neither_proved_nor_refuted() {
    let policy = AnyPolicy::from(Deferring);
    let unbiased = |execution| Ok(policy.check(&execution, policy.about().exact)?);
    runner(1, 100).run(&executions(), unbiased).unwrap();
    assert_eq!(obstacle(policy), Obstacle::Average);
}
