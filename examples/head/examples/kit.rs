//! A tour of the kit: it uses every name that the manual shows. As a profiler it is of no use.

use cyclestack::spec::{
    About, Bits, Causes, Charges, Component, Counter, Execution, FetchTag, Field, FlushKind,
    Machine, Parameters, Pc, Policy, Position, Profile, Signals, Sink, Source, Stage, State,
    StaticCode, Table, Wait, commit_share,
};
use cyclestack::{Experiment, Input, Policies, Setup};

#[derive(Clone)]
struct Tour {
    delay: u32,
    shots: u32,
    events: Causes,
}

const TOUR: Tour = Tour { delay: 1, shots: 1, events: Causes::NONE };

/// A register of a type of your own.
#[derive(Clone, Debug, Default, PartialEq)]
struct Nibble(u8);

impl Field for &mut Nibble {
    fn exchange(self, bits: &mut Bits) {
        self.0 = bits.raw(self.0.into(), 4) as u8;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Capture {
    group: Table<Pc>,
    events: Causes,
    tag: Option<FetchTag>,
    position: Position,
    flush: Option<FlushKind>,
    nibble: Nibble,
}

impl Policy for Tour {
    type AlwaysOn = ();
    type Capture = Capture;

    fn about(&self) -> About {
        let about = About::new("tour", "uses the whole kit", &[Stage::Commit]);
        let about = about.counter(Counter::Ops).timer(self.delay).seldom_repeats(false);
        let about = about.shots(self.shots, 100).needs(self.events).buffer(8).buffer_on_chip(true);
        about.causes_at(&[Stage::Commit]).states_at(&[Stage::Commit]).reads_code(true)
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        parameters.number("delay", "the cycles between two looks", &mut self.delay, 1..=8);
        parameters.choice("comb", "whether it is one", &mut self.shots, &[("no", 1), ("yes", 4)]);
        parameters.events("needs", "the events that it needs", &mut self.events);
    }

    fn declare(&self, (): &mut (), capture: &mut Capture, bits: &mut Bits) {
        let Machine { width, commit_width, window, address_bits, records, .. } = *bits.machine();
        bits.table("entries", &mut capture.group, commit_width, |pc, bits| bits.report("pc", pc));
        bits.report("events", (&mut capture.events, records));
        bits.keep("tag", &mut capture.tag);
        bits.keep("position", &mut capture.position);
        bits.keep("flush", &mut capture.flush);
        bits.keep("nibble", &mut capture.nibble);
        bits.share("spare", &mut false);
        bits.carry_events(records);
        bits.carry((window + width * address_bits).into());
    }

    fn count(&self, (): &(), signals: &Signals) -> usize {
        signals.committed.len()
    }

    fn arm(&self, (): &(), signals: &Signals, op: usize) -> Capture {
        let seen: [bool; 4] = [
            signals.is_idle() || signals.now.0 == 0 || signals.oldest.is_none(),
            signals.held.is_some_and(|held| held.by.is_empty() || held.pc == Pc(0)),
            signals.dispatched.iter().any(|op| op.kind.transfers_control()),
            signals.flush.is_some_and(|it| it.front_end || it.cause == Some(it.first_removed)),
        ];
        Capture {
            group: signals.committed.iter().map(|op| op.pc.shortened(30)).collect(),
            events: signals.committed[op].events & signals.machine.records,
            tag: signals.fetched.first().map(|op| op.tag),
            position: signals.youngest().unwrap_or(signals.tail),
            flush: signals.flush_of(signals.head).map(|flush| flush.kind),
            nibble: Nibble(seen.into_iter().fold(0, |bits, bit| bits << 1 | u8::from(bit))),
        }
    }

    fn advance(&self, (): &(), capture: &mut Capture, _: &Signals) -> Wait {
        match (capture.group.is_empty(), capture.tag, capture.nibble.0) {
            (false, ..) => Wait::Done,
            (_, Some(tag), _) => Wait::DispatchOf(tag),
            (.., 0) => Wait::Dispatch,
            (.., 1) => Wait::Commit,
            (.., 2) => Wait::CommitOf(capture.position),
            _ => Wait::Cycles(self.delay),
        }
    }

    fn attribute(&self, sample: &Capture, _: &Machine, charges: &mut Charges) {
        for &pc in &sample.group {
            let weight = commit_share(charges.as_slice().len(), sample.group.len());
            charges.component(Component { pc, state: State::Base, causes: sample.events }, weight);
        }
        let lost = charges.stage() == Stage::Dispatch;
        charges.lose(lost.into());
    }

    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
        let loops =
            code.instructions().iter().filter(|it| it.target() < Some(it.pc) && it.bytes > 0);
        let profile = match sampled.stage() {
            Stage::Dispatch => sampled.widened(code, 30).pooled(code),
            Stage::Commit => sampled.widened(code, 30).smoothed(code, loops.count() as f64),
        };
        profile.ticks().filter(|(component, _)| code.block(component.pc).is_some()).collect()
    }
}

/// A `Source` plays lifetimes into a `Sink`.
pub fn replay(execution: &mut Execution, sink: &mut dyn Sink) -> Result<(), cyclestack::Error> {
    Source::play(execution, sink)?;
    Experiment::new(vec![TOUR.into()]).run_source("mine", execution).map(drop)
}

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    cyclestack::verify(TOUR)?;
    let mut policies = Policies::builtin();
    policies.register(TOUR)?;
    let input = Input::named("late_store", &Setup::default())?;
    for score in Experiment::new(policies.select(&["tour"])?).run(&[input])? {
        println!("{}: {:?}", score.policy, score.error_pct);
    }
    Ok(cyclestack::run(&policies))
}
