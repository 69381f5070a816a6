//! The laws that every policy must obey.

use super::variations::Future;
use super::{Verdict, Violation, verdict};
use crate::polling::poll;
use crate::{
    Charges, CodeMap, Counter, Execution, Granularity, Packed, Policy, Profile, Shares, Stacks,
    Stage, StaticCode, all_signals, every_trigger,
};

/// The samples that are finished by a cycle are the same whatever happens after it.
pub fn a_policy_ignores_later_cycles<P: Policy>(policy: &P, execution: &Execution) -> Verdict {
    policy.about().stages.iter().try_for_each(|&stage| {
        let ours = every_trigger(policy, execution, stage);
        // The signals are held to each kind of future by itself. Here the kinds come together.
        let mut futures = Future::Fates.of(execution, 3).chain(Future::Details.of(execution, 3));
        futures.try_for_each(|(c, other)| {
            let theirs = every_trigger(policy, &other, stage);
            let same = ours.iter().filter(|s| s.finished <= c).eq(theirs.iter().filter(|s| s.finished <= c));
            verdict("a_policy_ignores_later_cycles", stage, same, || {
                format!("the samples finished by cycle {c} differ with another future; is state kept outside the registers?")
            })
        })
    })
}

/// [`Policy::count`] is 0 in a cycle in which nothing is fetched, dispatched, committed or flushed.
pub fn ops_are_counted_only_where_something_moves<P: Policy>(
    policy: &P,
    execution: &Execution,
) -> Verdict {
    let (about, mut always_on) = (policy.about(), P::AlwaysOn::default());
    let stage = about.stages.first().copied().unwrap_or(Stage::Dispatch);
    all_signals(execution).filter(|_| about.counter == Counter::Ops).try_for_each(|signals| {
        let signals = signals.get();
        let ops = if signals.is_idle() { policy.count(&always_on, &signals) } else { 0 };
        policy.observe(&mut always_on, &signals);
        verdict("ops_are_counted_only_where_something_moves", stage, ops == 0, || {
            format!("`count` gives {ops} in cycle {}, which is idle; it must give 0", signals.now)
        })
    })
}

/// After every step, the registers come back unchanged from their declared bits.
pub fn state_fits_its_declared_bits<P: Policy>(policy: &P, execution: &Execution) -> Verdict {
    policy.about().stages.iter().try_for_each(|&stage| {
        let mut damaged = None;
        poll(policy, execution, stage, |always_on, capture| {
            let state = (always_on.clone(), capture.clone());
            let back = Packed::round_trip(policy, &execution.machine, state.clone());
            if back != state {
                damaged.get_or_insert_with(|| format!("{state:?} comes back as {back:?}"));
            }
        });
        verdict("state_fits_its_declared_bits", stage, damaged.is_none(), || {
            damaged.clone().unwrap_or_default()
        })
    })
}

/// The software step charges the same from the packed sample record as from the registers.
pub fn a_sample_survives_its_record<P: Policy>(policy: &P, execution: &Execution) -> Verdict {
    let machine = &execution.machine;
    policy.about().stages.iter().try_for_each(|&stage| {
        poll(policy, execution, stage, |_, _| ()).into_iter().try_for_each(|(sample, capture)| {
            let decoded = Packed::record(policy, machine, std::slice::from_ref(&capture)).decode(policy, machine);
            let mut charges = Charges::at(stage);
            policy.attribute(&decoded, machine, &mut charges);
            verdict("a_sample_survives_its_record", stage, charges == sample.charges, || {
                format!("software needs a register that is not reported: {capture:?} is read as {decoded:?}")
            })
        })
    })
}

/// When every trigger fires once, the profile is in exact proportion to the reference's.
pub fn a_time_proportional_policy_has_no_bias<P: Policy>(
    policy: &P,
    execution: &Execution,
    granularity: Granularity,
) -> Verdict {
    let law = "a_time_proportional_policy_has_no_bias";
    let exact = Stacks::of(&mut execution.clone()).map_err(|error| Violation {
        law,
        stage: Stage::Dispatch,
        detail: format!("the execution has no exact stacks: {error}"),
    })?;
    let code: &CodeMap = exact.code();
    policy.about().stages.iter().try_for_each(|&stage| {
        let samples = every_trigger(policy, execution, stage);
        let charges = samples.iter().flat_map(|sample| sample.charges.as_slice());
        let seen = Profile::new(
            stage,
            &execution.machine,
            charges.map(|&(key, weight)| (key, weight.into())),
        );
        let seen = match policy.about().reads_code {
            // A generated execution has no executable.
            true => Profile::new(
                stage,
                &execution.machine,
                policy.redistribute(&seen, &StaticCode::default()),
            ),
            false => seen,
        };
        let bias = Shares::new(&seen, granularity, code).error(&Shares::new(
            exact.at(stage),
            granularity,
            code,
        ));
        verdict(law, stage, bias == 0.0, || {
            format!("its bias by {granularity} is {:.2}%", 100.0 * bias)
        })
    })
}
