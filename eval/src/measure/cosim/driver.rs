//! Clocks a policy, and lists for each cycle the module's inputs and the outputs that are due.

use cyclestack_policies::{Circuit, Firing, Stretch};
use cyclestack_spec::{Counter, Cycle, Pc, Position, Signals};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::interface::{FETCH_LANES, Inputs, Interface};

/// The idle cycles after an execution, in which its last record is due and a late one shows.
const IDLE_CYCLES: u64 = 4;

/// The mean cycles between triggers, from back to back to far apart.
pub(crate) const PERIODS: [u32; 4] = [1, 2, 6, 40];

/// Under [`Triggers::Mixed`], each period lasts so many cycles.
const PHASE_CYCLES: u64 = 256;

/// In which cycles a trigger fires, as far as the policy can have one there.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Triggers {
    /// At random, in one cycle of so many.
    Period(u32),
    /// At each of [`PERIODS`] in turn.
    Mixed,
    /// In this cycle alone.
    Only(Cycle),
}

/// One cycle, as the policy has it.
#[derive(Clone, Default)]
pub(crate) struct Step {
    /// None for a reset, in which outputs are not compared.
    pub cycle: Option<Cycle>,
    pub trigger: bool,
    /// The trigger of the capture that is under way as the cycle starts, or whose record is due.
    pub triggered: Option<Cycle>,
    /// The record that is due.
    pub record: Option<Vec<u32>>,
}

/// Consecutive cycles.
#[derive(Default)]
pub(crate) struct Vectors {
    /// [`Interface::input_words`] for each step.
    pub inputs: Vec<u32>,
    pub steps: Vec<Step>,
}

impl Vectors {
    /// The cycles in which a trigger fires.
    pub fn triggers(&self) -> impl Iterator<Item = Cycle> {
        self.steps.iter().filter(|step| step.trigger).filter_map(|step| step.cycle)
    }
}

/// How much was compared.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub cycles: u64,
    pub records: u64,
    /// The triggers that found the capture registers busy.
    pub dropped: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.cycles += other.cycles;
        self.records += other.records;
        self.dropped += other.dropped;
    }
}

/// Drives one execution, from a reset on.
pub(crate) struct Driver {
    pub interface: Interface,
    circuit: Box<dyn Circuit>,
    triggers: Triggers,
    random: ChaCha8Rng,
    /// What the last cycle left for the next: `triggered` and `record`.
    next: Step,
    /// The last cycle, and the head of the window after it.
    last: (Cycle, Position),
    /// The cycles that no bench has taken yet.
    pub vectors: Vectors,
    pub counts: Counts,
}

impl Driver {
    pub fn new(interface: &Interface, triggers: Triggers, seed: u64) -> Driver {
        let mut driver = Driver {
            interface: interface.clone(),
            circuit: interface.policy.circuit(&interface.machine),
            triggers,
            random: ChaCha8Rng::seed_from_u64(seed),
            next: Step::default(),
            last: Default::default(),
            vectors: Vectors::default(),
            counts: Counts::default(),
        };
        driver.push_inputs(None);
        driver.vectors.steps.push(Step::default());
        driver
    }

    /// Drives the cycle that lies `offset` into `stretch`. A trigger fires only if it `may`.
    pub fn cycle(&mut self, stretch: &Stretch, offset: u64, may: bool) {
        let mut signals = stretch.signals.at(stretch.first() + offset);
        // The policy must not see the addresses for which there is no port.
        let mut fetched = Vec::new();
        if signals.fetched.len() > FETCH_LANES as usize {
            fetched.extend_from_slice(signals.fetched);
            fetched[FETCH_LANES as usize..].iter_mut().for_each(|op| op.pc = Pc(0));
            signals.fetched = &fetched;
        }
        let trigger = self.fire(&signals).filter(|_| may);
        self.clock(Inputs { signals, trigger });
        self.last = (signals.now, signals.head);
    }

    /// Lets the empty machine run on for a moment.
    pub fn finish(&mut self) {
        let (machine, (last, head)) = (self.interface.machine, self.last);
        let mut idle = Signals::blank(&machine);
        (idle.head, idle.tail) = (head, head);
        for after in 1..=IDLE_CYCLES {
            self.clock(Inputs { signals: idle.at(last + after), trigger: None });
        }
    }

    fn fire(&mut self, signals: &Signals) -> Option<Firing> {
        let phase = (self.counts.cycles / PHASE_CYCLES) as usize % PERIODS.len();
        let fires = match self.triggers {
            Triggers::Period(period) => self.random.random_ratio(1, period),
            Triggers::Mixed => self.random.random_ratio(1, PERIODS[phase]),
            Triggers::Only(cycle) => cycle == signals.now,
        };
        let ops = match self.interface.policy.about().counter {
            Counter::Ops => self.circuit.count(signals),
            _ => 1,
        };
        (fires && ops > 0).then(|| Firing {
            op: self.random.random_range(0..ops),
            choice: self.random.random_range(0..self.circuit.choices()),
        })
    }

    fn clock(&mut self, inputs: Inputs) {
        let (now, trigger, busy) = (inputs.signals.now, inputs.trigger, self.circuit.busy());
        let last = std::mem::take(&mut self.next);
        let under_way = last.triggered.filter(|_| last.record.is_none());
        self.next.triggered = under_way.or(trigger.map(|_| now));
        self.next.record = self.circuit.clock(&inputs.signals, trigger).map(|record| {
            let word =
                |bytes: &[u8]| bytes.iter().rfold(0, |all, &byte| all << 8 | u32::from(byte));
            record.bytes().chunks(4).map(word).collect()
        });
        self.counts += Counts {
            cycles: 1,
            records: last.record.is_some().into(),
            dropped: (busy && trigger.is_some()).into(),
        };
        self.push_inputs(Some(&inputs));
        self.vectors.steps.push(Step { cycle: Some(now), trigger: trigger.is_some(), ..last });
    }

    /// With no `inputs` the cycle is a reset. What is not valid carries noise, as in a real core:
    /// every port in a reset, and otherwise a port's first lane that is not valid.
    fn push_inputs(&mut self, inputs: Option<&Inputs>) {
        let (machine, words) = (&self.interface.machine, &mut self.vectors.inputs);
        words.push(inputs.is_none().into());
        for port in &self.interface.ports {
            let (start, bits) = (words.len(), port.bits.on(machine) as usize);
            words.resize(start + port.words(machine), 0);
            for lane in 0..port.lanes.on(machine) as usize {
                let valid = inputs.and_then(|inputs| (port.read)(inputs, lane));
                let value = valid.unwrap_or_else(|| self.random.random::<u64>() >> (64 - bits));
                let mut shifted = u128::from(value) << (lane * bits % 32);
                for word in words[start + lane * bits / 32..].iter_mut().take(3) {
                    *word |= shifted as u32;
                    shifted >>= 32;
                }
                if valid.is_none() && inputs.is_some() {
                    break;
                }
            }
        }
    }
}
