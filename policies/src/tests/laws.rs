//! Every policy obeys the laws, whatever its settings.

use cyclestack_spec::generators::{Size, every_execution, executions, runner};
use cyclestack_spec::{
    About, Bits, Charges, Execution, Granularity, Machine, Pc, Policy, Signals, Stage, Wait,
};

use super::{life, policy};
use crate::laws::streamed_signals_equal_cycle_by_cycle;
use crate::{AnyPolicy, Policies, SelectionError};

fn obeys(policy: &AnyPolicy, exact: Option<Granularity>, cases: u32) {
    let outcome =
        runner(1, cases).run(&executions(), |execution| Ok(policy.check(&execution, exact)?));
    outcome.unwrap_or_else(|error| panic!("{policy}: {error}"));
}

fn is_exact(name: &str, granularity: Granularity) {
    let policy = policy(name);
    assert_eq!(policy.about().exact, Some(granularity));
    obeys(&policy, Some(granularity), 500);
    for execution in
        [1, 2].into_iter().flat_map(|width| every_execution(Size { records: 3, cycles: 3, width }))
    {
        policy
            .check(&execution, Some(granularity))
            .unwrap_or_else(|error| panic!("{error} on {execution:#?}"));
    }
}

#[test]
fn the_wiring_equals_signals_at_however_records_are_batched() {
    for batch in [1, 5, usize::MAX] {
        let law = |execution: &_| streamed_signals_equal_cycle_by_cycle(execution, batch);
        runner(2, 2000).run(&executions(), |execution| Ok(law(&execution)?)).unwrap();
        for (records, cycles, width) in [(3, 4, 1), (3, 4, 2), (4, 2, 2), (4, 3, 1)] {
            for execution in every_execution(Size { records, cycles, width }) {
                law(&execution).unwrap_or_else(|error| panic!("{error} on {execution:#?}"));
            }
        }
    }
}

#[test]
fn dip_has_no_bias_by_component() {
    is_exact("dip", Granularity::Component);
}

#[test]
fn dip_on_one_random_slot_has_no_bias_by_component() {
    is_exact("dip-1", Granularity::Component);
}

#[test]
fn a_shot_of_a_comb_has_no_bias_with_whole_addresses_and_no_pooling() {
    for comb in ["dip-comb", "tip-comb"] {
        let whole = format!("{comb}:address-bits=0:pool=no");
        is_exact(&format!("{whole}:causes=yes"), Granularity::Component);
        obeys(&policy(&whole), Some(Granularity::Instruction), 200);
        assert_eq!(policy(comb).about().exact, None);
    }
}

#[test]
fn a_shot_at_commit_has_no_bias_wherever_a_group_runs_on_or_jumps() {
    let (comb, steps) =
        (policy("tip-comb:address-bits=0:pool=no"), [2, 4, 4, 2, 2, 4, 0, 4, 6, 2, 3]);
    for (width, group) in (1..=9).flat_map(|width| (1..=width).map(move |group| (width, group))) {
        let address = |index| steps.iter().cycle().take(index as usize).sum();
        let lifetimes = (0..99).map(|i| life(address(i), i / group, i / group + 1)).collect();
        let mut machine = Machine::of_width(width as u32);
        (machine.commit_width, machine.window) = (width as u32, 32);
        comb.check(&Execution { machine, lifetimes }, Some(Granularity::Instruction)).unwrap();
    }
}

#[test]
fn tip_has_no_bias_by_instruction() {
    is_exact("tip", Granularity::Instruction);
}

#[test]
fn tea_has_no_bias_by_component() {
    is_exact("tea", Granularity::Component);
}

#[test]
fn every_policy_is_causal_and_fits_its_bits() {
    Policies::builtin().all().iter().for_each(|policy| obeys(policy, None, 100));
}

#[test]
fn the_laws_hold_under_other_settings() {
    for text in [
        "software:skid=8:reads=fetch",
        "events:skid=0:counters=2:slice=3",
        "dt:at=fetch:weight=latency",
        "dt-m:weight=retire-delay:events=all",
        "profileme:squashed=cause",
        "lci:group=previous",
        "sspesa:pick=youngest",
        "tip-comb:address-bits=8",
        "dip-burst:cycles=1",
        "dip-burst:cycles=3:path-bits=20",
    ] {
        obeys(&policy(text), None, 100);
    }
}

/// Reads the head of the window three cycles after the trigger.
#[derive(Clone)]
struct Delayed {
    declared_timer: u32,
}

impl Policy for Delayed {
    type AlwaysOn = ();
    type Capture = (u32, Option<Pc>);

    fn about(&self) -> About {
        About::new("delayed", "", &[Stage::Commit]).timer(self.declared_timer)
    }

    fn declare(&self, (): &mut (), (due, pc): &mut Self::Capture, bits: &mut Bits) {
        bits.keep("due", (due, 2));
        bits.report("address", pc);
    }

    fn arm(&self, (): &(), signals: &Signals, _: usize) -> Self::Capture {
        ((signals.now.0 + 3) as u32 % 4, None)
    }

    fn advance(&self, (): &(), (due, pc): &mut Self::Capture, signals: &Signals) -> Wait {
        *pc = signals.oldest.filter(|_| *due == signals.now.0 as u32 % 4);
        match due.wrapping_sub(signals.now.0 as u32) % 4 {
            0 => Wait::Done,
            cycles => Wait::Cycles(cycles),
        }
    }

    fn attribute(&self, (_, pc): &Self::Capture, _: &Machine, charges: &mut Charges) {
        pc.iter().for_each(|&pc| charges.instruction(pc, 1));
    }
}

#[test]
fn a_policy_that_measures_time_must_declare_its_timer() {
    obeys(&Delayed { declared_timer: 3 }.into(), None, 300);
    let understated = AnyPolicy::from(Delayed { declared_timer: 0 });
    let outcome =
        runner(1, 300).run(&executions(), |execution| Ok(understated.check(&execution, None)?));
    assert!(outcome.unwrap_err().to_string().contains("waiting_and_sharing_change_nothing"));
}

#[test]
fn a_wrong_name_or_setting_is_refused_with_the_choices() {
    let error = |text| Policies::builtin().named(text).unwrap_err().to_string();
    assert!(error("pebs").starts_with("unknown policy `pebs`; choose from dip, dt, dt-m,"));
    assert_eq!(
        error("software:skd=1"),
        "policy software: it has no setting `skd`; it has skid, reads"
    );
    assert_eq!(
        error("software:skid=-1"),
        "policy software: `skid` takes a whole number from 0 to 1000, not `-1`"
    );
    assert_eq!(error("dt:at"), "policy dt: write a setting as `dt:name=value`, not `at`");
    assert_eq!(policy(" Software : SKID = 8").label(), "software:skid=8");
}

#[test]
fn a_setting_may_list_values_and_a_label_stands_for_one_policy() {
    let policies = Policies::builtin();
    let labels =
        |text| Ok(Vec::from_iter(policies.select(&[text])?.iter().map(ToString::to_string)));
    let four = ["1:reads=fetch", "1:reads=resume", "8:reads=fetch", "8:reads=resume"];
    let four = four.map(|settings| format!("software:skid={settings}"));
    assert_eq!(labels("software:skid=1/8:reads=fetch/resume"), Ok(four.to_vec()));
    assert_eq!(labels("software:skid=8:Label=soft8"), Ok(vec!["soft8".into()]));
    assert_eq!(policies.named("software:skid=8:label=soft8").unwrap().parameters()[0].value, "8");
    for taken in ["software:skid=9:label=soft8", "software:label=dip", "dt:dither=1/2:label=d"] {
        assert!(matches!(labels(taken), Err(SelectionError::Label(_))), "{taken}");
    }
}

#[test]
fn ops_that_are_counted_in_an_idle_cycle_are_blamed_on_count() {
    #[derive(Clone)]
    struct Restless;
    impl Policy for Restless {
        type AlwaysOn = ();
        type Capture = ();
        fn about(&self) -> About {
            About::new("restless", "", &[Stage::Commit]).counter(cyclestack_spec::Counter::Ops)
        }
        fn declare(&self, (): &mut (), (): &mut (), _: &mut Bits) {}
        fn count(&self, (): &(), _: &Signals) -> usize {
            1
        }
        fn arm(&self, (): &(), _: &Signals, _: usize) {}
        fn advance(&self, (): &(), (): &mut (), _: &Signals) -> Wait {
            Wait::Done
        }
        fn attribute(&self, (): &(), _: &Machine, _: &mut Charges) {}
    }
    let broken = AnyPolicy::from(Restless).check(&super::run([super::life(0, 0, 5)]), None);
    assert!(broken.unwrap_err().to_string().contains("`count` gives 1 in cycle 1"));
}

#[test]
fn a_policy_is_inspected_with_the_settings_that_it_is_given() {
    let (sender, seen) = std::sync::mpsc::channel();
    let policies = Policies::builtin().inspected(move |it| sender.send(it.to_string()).unwrap());
    policies.select(&["dip", "software:skid=8:reads=fetch"]).unwrap();
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), ["software:skid=8:reads=fetch"]);
}

#[test]
fn all_names_each_once_and_a_name_cannot_be_taken_twice() {
    let mut policies = Policies::builtin();
    assert_eq!(policies.select(&["dip", "all"]).unwrap().len(), 24);
    assert_eq!(policies.register(Delayed { declared_timer: 3 }), Ok(()));
    assert_eq!(
        policies.register(Delayed { declared_timer: 3 }),
        Err(SelectionError::Name("delayed".into()))
    );
}

#[test]
fn a_users_policy_takes_the_place_of_a_built_in_one_of_its_name() {
    let mut policies = Policies::builtin();
    assert!(policies.named("tip:buffer=2").unwrap().is_builtin());
    policies.register(crate::builtin::tip::TIP).unwrap();
    assert!(!policies.named("tip:buffer=2").unwrap().is_builtin());
    assert_eq!(policies.all().len(), Policies::builtin().all().len());
}

#[test]
fn an_execution_without_exact_stacks_proves_no_policy_unbiased() {
    use cyclestack_spec::{Execution, Granularity, Machine, laws};
    let empty = Execution { machine: Machine::of_width(1), lifetimes: Vec::new() };
    let tip = crate::builtin::tip::TIP;
    assert!(
        laws::a_time_proportional_policy_has_no_bias(&tip, &empty, Granularity::State).is_err()
    );
}
