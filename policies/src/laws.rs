//! The laws that hold this crate's fast code equal to the plain definitions in `cyclestack-spec`.

use cyclestack_spec::laws::{Verdict, verdict};
use cyclestack_spec::{Cycle, Execution, Policy, Stage, all_signals, every_trigger, rule};

use crate::{SampleLister, Stretches, Wiring};

/// The wiring, fed `batch` records at a time, gives the signals that `signals_at` defines for each
/// cycle, and lets triggers fire in each stage's time alone.
pub(crate) fn streamed_signals_equal_cycle_by_cycle(
    execution: &Execution,
    batch: usize,
) -> Verdict {
    let batches = Wiring::batches(execution, batch);
    let stretches = Stretches::of(&batches);
    let mut streamed = stretches.iter().flat_map(|stretch| {
        let (signals, within) = (stretch.signals, Stage::BOTH.map(|stage| stretch.within(stage)));
        (0..stretch.cycles).map(move |i| (signals.at(stretch.first() + i), within))
    });
    let times = Stage::BOTH.map(|stage| rule::time(execution, stage));
    // The `None` at the end asks that the stream ends there too.
    all_signals(execution).map(Some).chain([None]).try_for_each(|plain| {
        let expected = plain.as_ref().map(|plain| {
            (plain.get(), times.each_ref().map(|time| time.contains(&plain.get().now)))
        });
        let found = streamed.next();
        verdict("streamed_signals_equal_cycle_by_cycle", Stage::Dispatch, found == expected, || {
            format!("the fault is cyclestack's own: found {found:?}, not {expected:?}")
        })
    })
}

/// Waking a capture only for what it names, and sharing one among identical cycles, gives the
/// samples that showing every cycle to a capture for every trigger gives.
pub(crate) fn waiting_and_sharing_change_nothing<P: Policy>(
    policy: &P,
    execution: &Execution,
) -> Verdict {
    policy.about().stages.iter().try_for_each(|&stage| {
        let listed = |batch: usize| {
            let (machine, cycles) = (&execution.machine, Cycle(0)..=Cycle::LAST);
            let mut lister = SampleLister::listing(policy.clone(), machine, stage, cycles);
            (Wiring::batches(execution, batch).chunks(3))
                .try_for_each(|bundle| lister.accept(&Stretches::of(bundle)))
                .and_then(|()| lister.finish())
        };
        let (whole, polled) = (listed(usize::MAX), every_trigger(policy, execution, stage));
        // In small batches, some captures wait from one bundle to the next.
        let found = if whole.as_ref() == Ok(&polled) { listed(3) } else { whole };
        verdict("waiting_and_sharing_change_nothing", stage, found.as_ref() == Ok(&polled), || {
            let found = match &found {
                Ok(found) => found,
                Err(error) => return error.to_string(),
            };
            let differing = polled.iter().zip(found).find(|(polled, found)| polled != found);
            format!(
                "the trigger in cycle {} ends otherwise when its capture is shown every cycle; \
                 check what `advance` waits for, and `About::timer`",
                differing.map(|(sample, _)| sample.triggered).unwrap_or_default()
            )
        })
    })
}
