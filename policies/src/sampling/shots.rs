//! Triggers that fire while the run goes on, one stream for each period and seed. A *shot* is one
//! capture. A trigger takes one, or [several](cyclestack_spec::About::shots): a comb.
//!
//! Time is the counter's, and a stream's shots depend on nothing else, but for collisions. So the parts
//! of a run can be sampled side by side, and give together what the whole run gives.

use std::ops::Range;

use cyclestack_spec::{About, Counter, Cycle, Machine, Policy, Stage, choices_of};
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::armed::{Armed, Span, Waiting};
use super::fired::{Collected, Fired};
use super::steps::Steps;
use crate::evaluator::{MAX_SINGLE_STEPS, SamplingError};
use crate::trigger::{Period, Trigger, Triggers, binomial};

/// A stream of more triggers than this counts those of a long stall in one draw.
const MANY_TRIGGERS: f64 = (1 << 24) as f64;

/// The most values of the counter, times choices, whose captures are kept for other shots. One stall
/// can hold any number.
const MAX_KNOWN: u64 = 1 << 18;

/// When the triggers of one stage fire.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// Each period is run with each seed.
    pub periods: Vec<Period>,
    /// The seeds of the triggers.
    pub seeds: Vec<u64>,
    /// How triggers are spread.
    pub trigger: Trigger,
    /// Whether there is one set of capture registers, which drops a trigger while it is busy.
    /// Otherwise each trigger has its own, as it would at a real period.
    pub collisions: bool,
    /// Whether to note when each shot that charges anything finishes. It needs `collisions`.
    pub notes_finishes: bool,
    /// Tells this region of a run from the others, whose triggers are independent of it.
    pub region: u64,
    /// The cycles or ops of the stage's time.
    pub counts: u64,
    /// Those before the part that is sampled.
    pub before: u64,
}

impl Schedule {
    fn is_dense(&self) -> bool {
        self.periods.iter().any(|period| self.counts as f64 / period.get() > MANY_TRIGGERS)
    }

    /// Whether parts of the run can be sampled apart.
    pub fn can_be_split(&self) -> bool {
        !self.collisions && !self.is_dense()
    }
}

struct Stream {
    triggers: Triggers,
    /// What the random choices and gaps follow from.
    key: u64,
    /// The triggers that have shots left to take.
    combs: Vec<Comb>,
}

struct Comb {
    due: u64,
    left: u32,
    random: SplitMix64,
}

/// What a value of the counter has given with one choice: the index of its capture among those that
/// are finished, or that wait.
#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Finished(u32),
    Waiting(u32),
}

/// The shots of one cycle whose capture had to wait for later steps: so many of each of these streams.
struct Late {
    cycle: Cycle,
    shots: Vec<(usize, u64)>,
}

impl Late {
    fn finish<P: Policy>(
        &self,
        policy: &P,
        armed: &Armed<P::Capture>,
        collected: &mut Collected,
    ) -> Result<(), SamplingError> {
        let taken = collected.take(policy, armed, self.cycle)?;
        for &(stream, times) in &self.shots {
            *collected.unfinished(stream) -= 1;
            collected.add(taken, stream, times);
        }
        collected.forget(taken);
        Ok(())
    }
}

/// The streams of one policy at one stage.
pub(super) struct Shots<P: Policy> {
    streams: Vec<Stream>,
    registers: Registers<P>,
}

/// The capture registers that all streams use.
struct Registers<P: Policy> {
    counter: Counter,
    choices: u32,
    shots: u32,
    gaps: Range<u64>,
    collisions: bool,
    /// The counter's value before the present steps, and after each.
    start: u64,
    ends: Vec<u64>,
    /// For each value of the counter in the present steps, and each choice.
    known: Vec<Known>,
    waiting: Waiting<P::Capture, Late>,
    collected: Collected,
}

impl<P: Policy> Shots<P> {
    pub fn new(policy: &P, machine: &Machine, stage: Stage, schedule: &Schedule) -> Self {
        let About { counter, dither_bits, shots, gap, .. } = policy.about();
        let &Schedule { trigger, collisions, region, counts, before, .. } = schedule;
        // A comb is squeezed into a run that is shorter than it.
        let gap = u64::from(gap).min(counts / u64::from(shots)).max(1);
        let gaps = gap - gap / 2..gap + gap / 2 + 1;
        // Triggers begin so long before the run that its first cycles get their share of later shots.
        let lead = if collisions { 0 } else { u64::from(shots - 1) * gaps.end };
        let stream = |period, seed| {
            let mut triggers = Triggers::new(trigger, period, dither_bits, (seed, region));
            triggers.leaps = schedule.is_dense();
            triggers.fire_before(before);
            let key = SplitMix64::seed_from_u64(seed).random::<u64>() ^ region.rotate_left(44);
            Stream { triggers, key, combs: Vec::new() }
        };
        let of = |&period| schedule.seeds.iter().map(move |&seed| stream(period, seed));
        let streams: Vec<_> = schedule.periods.iter().flat_map(of).collect();
        let registers = Registers {
            counter,
            choices: choices_of(policy, machine),
            shots,
            gaps,
            collisions,
            start: before + lead,
            ends: Vec::new(),
            known: Vec::new(),
            waiting: Waiting::new(),
            collected: Collected::new(
                (machine, stage),
                streams.len(),
                shots,
                schedule.notes_finishes,
            ),
        };
        Shots { streams, registers }
    }

    pub fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError> {
        let Registers { counter, choices, start, ends, known, waiting, collected, .. } =
            &mut self.registers;
        collected.forget(0);
        waiting.resume(policy, steps, |armed, late| late.finish(policy, armed, collected))?;
        if !steps.within(collected.stage) {
            return Ok(());
        }
        let (start, mut end) = (*start, *start);
        ends.clear();
        ends.extend(steps.iter().map(|step| {
            end += match counter {
                Counter::Ops => policy.count(step.always_on, step.signals(&mut None)) as u64,
                _ => step.cycles,
            };
            end
        }));
        known.clear();
        known.resize(
            (end - start).saturating_mul((*choices).into()).min(MAX_KNOWN) as usize,
            Known::Nothing,
        );
        for (index, stream) in self.streams.iter_mut().enumerate().filter(|_| end > start) {
            self.registers.fire((policy, steps), (index, stream), end)?;
        }
        self.registers.start = end;
        Ok(())
    }

    pub fn is_waiting(&self) -> bool {
        !self.registers.waiting.is_empty()
    }

    pub fn finish(self, policy: &P) -> Result<Fired, SamplingError> {
        let Registers { waiting, mut collected, .. } = self.registers;
        waiting
            .into_iter()
            .try_for_each(|(armed, late)| late.finish(policy, &armed, &mut collected))?;
        Ok(collected.fired)
    }
}

/// A policy, and the present steps.
type Present<'a, 'b, P> = (&'a P, &'a Steps<'b, <P as Policy>::AlwaysOn>);

/// Where a value of the counter lies.
struct Place {
    step: usize,
    op: usize,
    cycle: Cycle,
    /// The values that share its capture.
    alike: Range<u64>,
}

impl<P: Policy> Registers<P> {
    fn place(&self, steps: &Steps<P::AlwaysOn>, count: u64) -> Place {
        let step = self.ends.partition_point(|&end| end <= count);
        let start = step.checked_sub(1).map_or(self.start, |before| self.ends[before]);
        let (end, cycle) = (self.ends[step], steps.at(step).last);
        match self.counter {
            Counter::Ops => {
                Place { step, op: (count - start) as usize, cycle, alike: count..count + 1 }
            }
            _ => {
                Place { step, op: 0, cycle: Cycle(cycle.0 + 1 - (end - count)), alike: start..end }
            }
        }
    }

    /// Takes the shots of one stream that fall before `end`.
    fn fire(
        &mut self,
        present: Present<P>,
        (index, Stream { triggers, key, combs }): (usize, &mut Stream),
        end: u64,
    ) -> Result<(), SamplingError> {
        combs.iter_mut().try_for_each(|comb| self.comb(present, index, comb, end))?;
        combs.retain(|comb| comb.left > 0);
        while triggers.next < end {
            let (due, place) =
                (triggers.next, self.place(present.1, triggers.next.max(self.start)));
            let mut random = SplitMix64::seed_from_u64(*key ^ triggers.fired);
            if self.collisions {
                let free =
                    if combs.is_empty() { self.collected.free_from(index) } else { Cycle::NEVER };
                if place.cycle < free {
                    let until = due.saturating_add(free - place.cycle).min(place.alike.end);
                    self.collected.drop(index, triggers.fire_before(until));
                    continue;
                }
            } else if self.shots == 1 {
                // The triggers of one capture are shared out among its choices.
                let (mut left, mut choice) = (triggers.fire_before(place.alike.end), 0);
                while left > 0 {
                    let others = self.choices - choice;
                    let times = match left {
                        1 => {
                            choice += random.random_range(0..others);
                            1
                        }
                        _ => binomial(left, 1.0 / f64::from(others), &mut random),
                    };
                    if times > 0 {
                        self.shoot(present, index, (place.alike.start, choice), times)?;
                    }
                    (left, choice) = (left - times, choice + 1);
                }
                continue;
            }
            let mut comb = Comb { due, left: self.shots, random };
            triggers.fire_next();
            self.comb(present, index, &mut comb, end)?;
            combs.extend((comb.left > 0).then_some(comb));
            // Unless the registers stay busy to the end of a stall, its triggers come one by one.
            let frees = self.shots > 1
                || self.collected.free_from(index) < place.cycle + (place.alike.end - due);
            if frees
                && (place.alike.end - place.alike.start) as f64 / triggers.period
                    > MAX_SINGLE_STEPS as f64
            {
                return Err(SamplingError::Crowded);
            }
        }
        Ok(())
    }

    /// Takes a comb's shots that fall before `end`.
    fn comb(
        &mut self,
        present: Present<P>,
        stream: usize,
        comb: &mut Comb,
        end: u64,
    ) -> Result<(), SamplingError> {
        while comb.left > 0 && comb.due < end {
            let choice = comb.random.random_range(0..self.choices);
            if comb.due >= self.start {
                self.shoot(present, stream, (comb.due, choice), 1)?;
            }
            comb.due = comb.due.saturating_add(comb.random.random_range(self.gaps.clone()));
            comb.left -= 1;
        }
        Ok(())
    }

    /// Takes so many shots at one value of the counter, with one choice.
    #[inline(always)]
    fn shoot(
        &mut self,
        present: Present<P>,
        stream: usize,
        (count, choice): (u64, u32),
        times: u64,
    ) -> Result<(), SamplingError> {
        let at = ((count - self.start).min(MAX_KNOWN) * u64::from(self.choices)) as usize
            + choice as usize;
        let known = match self.known.get(at) {
            None | Some(Known::Nothing) => self.arm(present, count, choice)?,
            Some(&known) => known,
        };
        let kept = self.known.get_mut(at).map(|it| *it = known).is_some();
        match known {
            Known::Finished(taken) => {
                self.collected.add(taken, stream, times);
                if !kept {
                    self.collected.forget(taken);
                }
            }
            Known::Waiting(index) => {
                *self.collected.unfinished(stream) += 1;
                self.waiting.purpose(index as usize).shots.push((stream, times));
            }
            Known::Nothing => {}
        }
        Ok(())
    }

    /// Arms a capture, and follows it through the present steps.
    #[inline(never)]
    fn arm(
        &mut self,
        (policy, steps): Present<P>,
        count: u64,
        choice: u32,
    ) -> Result<Known, SamplingError> {
        let (Place { step, op, cycle, .. }, mut idle) = (self.place(steps, count), None);
        let step = steps.at(step);
        let signals = step.signals(&mut idle);
        let capture = policy.arm(step.always_on, signals, op);
        let mut armed = Armed { span: Span::new(1, signals.now), capture, ..Armed::default() };
        policy.choose(step.always_on, &mut armed.capture, signals, choice);
        armed.show(policy, &step, signals);
        armed.follow(policy, steps, step.after());
        if armed.is_finished() {
            return self.collected.take(policy, &armed, cycle).map(Known::Finished);
        }
        Ok(
            Known::Waiting(
                self.waiting.push(steps, armed, Late { cycle, shots: Vec::new() }) as u32
            ),
        )
    }
}
