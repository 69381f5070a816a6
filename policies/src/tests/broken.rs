//! The laws catch deliberately broken variants of `dip` and `tip`, and the search for a proof
//! refutes the biased ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::small::Scope;
use cyclestack_spec::{
    About, Bits, Causes, Charges, FlushKind, LastFlush, Machine, Policy, Signals, State, Wait,
};

use super::proof::{Dormant, prove, refutation};
use crate::builtin::dip::Dip;
use crate::builtin::tip::{TEA, TIP};
use crate::{AnyPolicy, Proof};

/// A sound policy with a fault put in at one of its steps.
#[derive(Clone)]
struct Broken<P: Policy> {
    sound: P,
    /// Alters what `observe` is shown.
    observed: fn(&mut Signals),
    /// Alters what `advance` is shown.
    advanced: fn(&mut Signals),
    /// Alters the registers as they are armed.
    armed: fn(&mut P::Capture),
    waits: fn(Wait) -> Wait,
    declares_last_flush: bool,
    /// State outside the registers: every third sample is dropped.
    hidden: Option<Arc<AtomicU64>>,
}

fn sound<P: Policy>(sound: P) -> Broken<P> {
    Broken {
        sound,
        observed: |_| (),
        advanced: |_| (),
        armed: |_| (),
        waits: |wait| wait,
        declares_last_flush: true,
        hidden: None,
    }
}

impl<P: Policy<AlwaysOn = LastFlush>> Policy for Broken<P> {
    type AlwaysOn = LastFlush;
    type Capture = P::Capture;

    fn about(&self) -> About {
        self.sound.about()
    }

    fn declare(&self, last_flush: &mut LastFlush, capture: &mut P::Capture, bits: &mut Bits) {
        let mut spare = LastFlush::default();
        self.sound.declare(
            if self.declares_last_flush { last_flush } else { &mut spare },
            capture,
            bits,
        );
    }

    fn arm(&self, last_flush: &LastFlush, signals: &Signals, op: usize) -> P::Capture {
        if self.hidden.as_ref().is_some_and(|count| count.fetch_add(1, Ordering::Relaxed) % 3 == 0)
        {
            return P::Capture::default();
        }
        let mut capture = self.sound.arm(last_flush, signals, op);
        (self.armed)(&mut capture);
        capture
    }

    fn advance(&self, last_flush: &LastFlush, capture: &mut P::Capture, signals: &Signals) -> Wait {
        let mut signals = *signals;
        (self.advanced)(&mut signals);
        (self.waits)(self.sound.advance(last_flush, capture, &signals))
    }

    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        let mut signals = *signals;
        (self.observed)(&mut signals);
        self.sound.observe(last_flush, &signals);
    }

    fn attribute(&self, sample: &P::Capture, machine: &Machine, charges: &mut Charges) {
        self.sound.attribute(sample, machine, charges);
    }
}

/// The first law that the policy breaks.
fn broken_law(policy: impl Policy) -> Option<&'static str> {
    let policy = AnyPolicy::from(policy);
    let check = |execution: &_| policy.check(execution, policy.about().exact);
    match runner(1, 300).run(&executions(), |execution| Ok(check(&execution)?)) {
        Err(proptest::test_runner::TestError::Fail(_, smallest)) => {
            check(&smallest).err().map(|v| v.law)
        }
        _ => None,
    }
}

/// The laws find bias, and the search refutes it with an execution of so many cycles.
fn is_biased(policy: impl Policy, cycles: u64) {
    assert_eq!(broken_law(policy.clone()), Some("a_time_proportional_policy_has_no_bias"));
    assert_eq!(refutation(&policy.into(), Scope::new(2, 3, 2, Scope::CAUSES)).0, cycles);
}

#[test]
fn the_wrapper_alone_breaks_nothing() {
    assert_eq!((broken_law(sound(Dip::default())), broken_law(sound(TIP))), (None, None));
    let scope = Scope::new(1, 2, 2, Scope::CAUSES);
    assert!(matches!(prove(&sound(TIP).into(), scope), Proof::Proved { .. }));
}

#[test]
fn dip_without_its_last_flush_record_is_biased() {
    is_biased(Broken { observed: |signals| signals.flush = None, ..sound(Dip::default()) }, 3);
}

#[test]
fn tip_without_its_last_flush_record_is_biased() {
    is_biased(Broken { observed: |signals| signals.flush = None, ..sound(TIP) }, 3);
}

#[test]
fn dip_whose_last_flush_is_never_cleared_is_biased() {
    is_biased(Broken { observed: |signals| signals.dispatched = &[], ..sound(Dip::default()) }, 4);
}

#[test]
fn dip_that_ignores_replays_is_biased() {
    let advanced = |signals: &mut Signals| {
        signals.flush = signals.flush.filter(|f| f.kind != FlushKind::Replay)
    };
    let broken = Broken { advanced, ..sound(Dip::default()) };
    assert!(broken_law(broken.clone()).is_some());
    assert_eq!(refutation(&broken.into(), Scope::new(2, 3, 2, Scope::CAUSES)).0, 2);
}

#[test]
fn dip_that_lets_a_front_end_redirect_take_a_stall_is_biased() {
    let advanced =
        |signals: &mut Signals| signals.flush.iter_mut().for_each(|flush| flush.front_end = false);
    is_biased(Broken { advanced, ..sound(Dip::default()) }, 2);
}

#[test]
fn dip_that_notes_only_one_resource_is_biased() {
    let mut broken = sound(Dip::default());
    broken.armed = |slots| {
        slots
            .iter_mut()
            .for_each(|slot| slot.causes = slot.causes.iter().take(1).collect::<Causes>())
    };
    is_biased(broken, 2);
}

#[test]
fn tip_that_gives_a_whole_cycle_to_the_oldest_is_biased() {
    let mut broken = sound(TIP);
    broken.armed = |owners| owners.truncate(1);
    is_biased(broken, 1);
}

#[test]
fn tea_that_takes_an_empty_window_for_a_stall_is_biased() {
    let mut broken = sound(TEA);
    broken.armed = |owners| {
        owners.iter_mut().filter(|o| o.state == State::Starved).for_each(|o| o.state = State::Stall)
    };
    is_biased(broken, 3);
}

#[test]
fn dip_that_hides_its_last_flush_record_does_not_fit_its_bits() {
    let broken = Broken { declares_last_flush: false, ..sound(Dip::default()) };
    assert_eq!(broken_law(broken), Some("state_fits_its_declared_bits"));
}

#[test]
fn tip_that_waits_for_the_wrong_signal_is_caught() {
    let waits = |wait| if wait == Wait::Done { wait } else { Wait::Dispatch };
    assert_eq!(
        broken_law(Broken { waits, ..sound(TIP) }),
        Some("waiting_and_sharing_change_nothing")
    );
}

#[test]
fn tip_with_state_outside_its_registers_is_caught() {
    let broken = Broken { hidden: Some(Arc::default()), ..sound(TIP) };
    assert!(broken_law(broken.clone()).is_some());
    let scope = Scope::new(2, 3, 2, Scope::CAUSES);
    assert!(!matches!(prove(&broken.into(), scope), Proof::Proved { .. }));
}

#[test]
fn dip_that_forgets_flushes_after_200_of_them_passes_the_laws_and_is_refuted() {
    let forgetful = Broken { observed: |signals| signals.flush = None, ..sound(Dip::default()) };
    let wakes = |signals: &Signals| signals.flush.is_some();
    let dormant = Dormant { sound: sound(Dip::default()), faulty: forgetful, wakes, after: 200 };
    assert_eq!(broken_law(dormant.clone()), None);
    // One flush in each cycle, the one that is forgotten, a cycle that it owns, and one to end with.
    assert_eq!(refutation(&dormant.into(), Scope::new(2, 3, 2, Scope::CAUSES)).0, 203);
}
