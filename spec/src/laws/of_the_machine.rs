//! The laws that tie the small machine to executions. A proof on the machine rests on them.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};

use proptest::prelude::*;

use crate::generators::{Size, every_execution, executions, executions_on, runner};
use crate::small::{Excerpt, Pipeline, Scope, Transcript, Transition};
use crate::{
    Cause, Causes, Cycle, Dispatched, Execution, FetchTag, FlushKind, Kind, Signals, Stage,
    all_signals, rule, signals_at,
};

/// What the machine models of a cycle's signals.
fn modelled(signals: &Signals) -> impl PartialEq + std::fmt::Debug + use<> {
    let blank =
        |op: &Dispatched| Dispatched { tag: FetchTag::default(), kind: Kind::Unknown, ..*op };
    let dispatched: Vec<_> = signals.dispatched.iter().map(blank).collect();
    let Signals { held, tail, committed, head, oldest, flush, .. } = *signals;
    (dispatched, held, tail, committed.to_vec(), head, oldest, flush)
}

/// For each cycle at each stage, an excerpt gives the owners that the rule gives on the whole
/// execution, from the first cycle in which it is certain.
fn excerpts_give_the_rules_owners(execution: &Execution) {
    let (machine, cycles) = (&execution.machine, all_signals(execution).collect::<Vec<_>>());
    for stage in Stage::BOTH {
        let mut past = Excerpt::new(stage);
        for (index, signals) in cycles.iter().enumerate() {
            let c = signals.get().now;
            let found = past.open(&signals.get()).map(|mut excerpt| {
                for later in &cycles[index + 1..] {
                    if excerpt.owners(machine, false).is_none() {
                        excerpt.follow(&later.get());
                    }
                }
                excerpt.owners(machine, false).or(excerpt.owners(machine, true)).unwrap()
            });
            let owners = rule::owners(execution, stage, c);
            let owners: Vec<_> = owners.iter().map(|it| (it.component, it.ticks)).collect();
            assert_eq!(found.unwrap_or_default(), owners, "{stage}, cycle {c} of {execution:#?}");
            past = past.skip(&signals.get());
        }
    }
}

/// A run so far.
#[derive(Clone, Default)]
struct Run<S> {
    state: Pipeline,
    transcript: Transcript,
    signals: Vec<S>,
}

impl<S: Clone + PartialEq + std::fmt::Debug> Run<S> {
    fn start() -> Run<S> {
        Run { state: Pipeline::default(), transcript: Transcript::default(), signals: Vec::new() }
    }

    /// The run with one more cycle. If it may end there, the first law is checked.
    fn then(&self, scope: &Scope, cycle: &Transition, kept: fn(&Signals) -> S) -> Run<S> {
        let mut run = self.clone();
        run.state = cycle.next.clone();
        run.transcript.push(&cycle.signals);
        run.signals.push(kept(&cycle.signals));
        if cycle.may_end {
            let execution = run.transcript.clone().finish(&scope.machine);
            assert_eq!(execution.check(), Ok(()), "{execution:#?}");
            for (c, signals) in (0..).zip(&run.signals) {
                let expected = kept(&signals_at(&execution, Cycle(c)).get());
                assert_eq!(*signals, expected, "cycle {c} of {execution:#?}");
            }
            excerpts_give_the_rules_owners(&execution);
        }
        run
    }
}

fn text(signals: &Signals) -> String {
    format!("{:?}", modelled(signals))
}

const FLUSHES: Causes = Causes::of(&[Cause::Mispredict, Cause::Replay]);

#[test]
fn every_run_is_a_well_formed_execution_with_those_signals_and_owners() {
    // Every run of a few cycles.
    fn extend(scope: &Scope, run: &Run<String>, cycles: u32) -> u32 {
        let mut ends = 0;
        let _ = run.state.transitions::<()>(scope, |cycle| {
            if cycle.may_end || cycles > 1 {
                let run = run.then(scope, cycle, text);
                ends += u32::from(cycle.may_end);
                ends += if cycles > 1 { extend(scope, &run, cycles - 1) } else { 0 };
            }
            Continue(())
        });
        ends
    }
    for (scope, cycles) in [(Scope::new(1, 2, 1, FLUSHES), 4), (Scope::new(2, 3, 1, FLUSHES), 2)] {
        let ends = extend(&scope, &Run::start(), cycles);
        assert!(ends > 1000, "only {ends} runs ended");
    }

    // Long random runs. A cycle is drawn by its sort first, or nearly all would commit two.
    let causes = FLUSHES | Cause::Serialize | Cause::Rob;
    let walks = (1..=2u32, 1..=4u32, prop::collection::vec(any::<(usize, usize)>(), 40));
    let ends = std::cell::Cell::new(0);
    let outcome = runner(5, 200).run(&walks, |(width, window, draws)| {
        let (scope, mut run) = (Scope::new(width, window, 2, causes), Run::start());
        for (sort, member) in draws {
            let mut sorts = std::collections::BTreeMap::<_, Vec<usize>>::new();
            let mut index = 0..;
            let _ = run.state.transitions::<()>(&scope, |cycle| {
                let Signals { dispatched, committed, flush, .. } = cycle.signals;
                let sort = (cycle.may_end, dispatched.len(), committed.len(), flush.is_some());
                sorts.entry(sort).or_default().extend(index.next());
                Continue(())
            });
            let members = sorts.values().nth(sort % sorts.len()).unwrap();
            let (chosen, mut index) = (members[member % members.len()], 0..);
            let next = run.state.transitions(&scope, |cycle| match index.next() == Some(chosen) {
                true => Break((run.then(&scope, cycle, text), cycle.may_end)),
                false => Continue(()),
            });
            let (next, may_end) = next.break_value().unwrap();
            run = next;
            ends.set(ends.get() + u32::from(may_end));
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(ends.get() > 200, "only {} runs ended", ends.get());
}

/// Some run of the machine has this execution's signals, and may end where it does.
fn is_a_run(execution: &Execution, scope: &Scope) {
    let (mut states, mut may_end) = (HashSet::from([Pipeline::default()]), false);
    for signals in all_signals(execution) {
        let (signals, wanted) = (signals.get(), modelled(&signals.get()));
        may_end = false;
        for state in std::mem::take(&mut states) {
            let _ = state.transitions::<()>(scope, |cycle| {
                if cycle.signals.committed == signals.committed
                    && modelled(&cycle.signals) == wanted
                {
                    states.insert(cycle.next.clone());
                    may_end |= cycle.may_end;
                }
                Continue(())
            });
        }
        assert!(!states.is_empty(), "no run has cycle {} of {execution:#?}", signals.now);
    }
    assert!(may_end, "no run ends as {execution:#?} does");
}

/// The same execution with only the scope's addresses and causes.
fn within(scope: &Scope, mut execution: Execution) -> Execution {
    let kind = |kind: FlushKind| match scope.causes.contains(kind.cause()) {
        true => kind,
        false => FlushKind::Mispredict,
    };
    for life in &mut execution.lifetimes {
        life.pc = Scope::address((life.pc.0 / 4) as u32 % scope.addresses);
        life.events = life.events & scope.causes;
        life.redirect = life.redirect.map(kind);
        life.flush.iter_mut().for_each(|flush| flush.kind = kind(flush.kind));
        (Causes::RESOURCES - scope.causes).iter().for_each(|by| life.refuse(by, Cycle(0)));
    }
    assert_eq!(execution.check(), Ok(()));
    execution
}

#[test]
fn every_well_formed_execution_of_its_size_is_a_run_with_those_owners() {
    for (records, cycles, width) in [(3, 3, 1), (3, 3, 2), (4, 2, 2)] {
        for execution in every_execution(Size { records, cycles, width }) {
            let causes = FLUSHES | Cause::Rob;
            let scope = Scope { machine: execution.machine, addresses: 1, causes };
            is_a_run(&within(&scope, execution.clone()), &scope);
            excerpts_give_the_rules_owners(&execution);
        }
    }
    let others = Causes::of(&[Cause::Exception, Cause::Unknown, Cause::StoreQueue]);
    for scope in [Scope::new(2, 3, 2, Scope::CAUSES), Scope::new(1, 4, 3, FLUSHES | others)] {
        let law = |execution| {
            is_a_run(&within(&scope, execution), &scope);
            Ok(())
        };
        runner(6, 150).run(&executions_on(scope.machine), law).unwrap();
    }
    let law = |execution| {
        excerpts_give_the_rules_owners(&execution);
        Ok(())
    };
    runner(7, 1000).run(&executions(), law).unwrap();
}

/// Every state that the machine can reach.
fn reachable(scope: &Scope) -> HashSet<Pipeline> {
    let (mut seen, mut queue) = (HashSet::from([Pipeline::default()]), vec![Pipeline::default()]);
    while let Some(state) = queue.pop() {
        let _ = state.transitions::<()>(scope, |cycle| {
            queue.extend(seen.insert(cycle.next.clone()).then(|| cycle.next.clone()));
            Continue(())
        });
    }
    seen
}

#[test]
fn a_state_can_make_every_cycle_of_one_that_it_covers() {
    let scope = Scope::new(1, 2, 1, FLUSHES | Cause::Serialize);
    let cycles = |state: Pipeline| {
        let mut all = Vec::new();
        let _ = state.transitions::<()>(&scope, |cycle| {
            all.push((modelled(&cycle.signals), cycle.next.clone(), cycle.may_end));
            Continue(())
        });
        (state.outline(), state, all)
    };
    let states: Vec<_> = reachable(&scope).into_iter().map(cycles).collect();
    let mut pairs = 0;
    for (outline, ours, our_cycles) in &states {
        let covered =
            states.iter().filter(|it| it.0 == *outline && it.1 != *ours && ours.covers(&it.1));
        for (_, theirs, their_cycles) in covered {
            pairs += 1;
            for (signals, next, may_end) in their_cycles {
                let matched = our_cycles.iter().any(|(same, ahead, ends)| {
                    same == signals
                        && ends >= may_end
                        && ahead.outline() == next.outline()
                        && ahead.covers(next)
                });
                assert!(matched, "{ours:?} cannot follow {theirs:?} through {signals:?}");
            }
        }
    }
    assert!(pairs > 1000, "{pairs}");
}

#[test]
fn every_run_can_be_brought_to_an_end() {
    let scope = Scope::new(2, 2, 1, FLUSHES | Cause::Serialize);
    let (mut stuck, mut before) = (reachable(&scope), 0);
    while stuck.len() != before {
        before = stuck.len();
        let known = stuck.clone();
        stuck.retain(|state| {
            let gets_out = |cycle: &Transition| cycle.may_end || !known.contains(cycle.next);
            let out =
                state.transitions(&scope, |it| if gets_out(it) { Break(()) } else { Continue(()) });
            out.is_continue()
        });
    }
    assert_eq!(stuck, HashSet::new());
}
