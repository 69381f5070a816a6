//! The policy's side of the search: its registers, numbered, and driven as `polling.rs` defines.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use cyclestack_spec::small::Scope;
use cyclestack_spec::{
    Charges, CodeMap, Component, Counter, Cycle, Dispatched, FetchTag, Fetched, Granularity, Kind,
    Machine, Policy, Profile, Signals, Stage, Table, Wait, choices_of,
};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Obstacle;

/// How many steps are probed for signals that the machine lacks.
const ALWAYS_PROBED: u64 = 1 << 20;
const THEN_ONE_IN: u64 = 17;

/// The always-on registers, and the captures of one cycle's triggers: one for each random choice,
/// with whether it has finished.
type State<P> = (<P as Policy>::AlwaysOn, Vec<(<P as Policy>::Capture, bool)>);

/// Every state of the registers that has occurred. Number 0 is the one before the first cycle.
pub(super) struct Registers<'a, P: Policy> {
    policy: &'a P,
    counter: Counter,
    /// Each state with those that have followed it, the latest first. A policy's registers have no
    /// hash, and comparing them with a few others is much quicker than making one.
    states: Vec<(State<P>, Vec<u32>)>,
    numbers: HashTable<(u64, u32)>,
    /// The results of the latest cycle, as it is and disguised. They are kept to spare allocations.
    results: [State<P>; 2],
    steps: u64,
    probes: u64,
    /// The size of all that.
    pub bytes: usize,
}

impl<'a, P: Policy> Registers<'a, P> {
    pub fn new(policy: &'a P) -> Self {
        let mut registers = Registers {
            policy,
            counter: policy.about().counter,
            states: Vec::new(),
            numbers: HashTable::new(),
            results: Default::default(),
            steps: 0,
            probes: 0,
            bytes: 0,
        };
        registers.number_result();
        registers
    }

    /// The state after a cycle, in which the triggers fire if `fire` says so.
    pub fn step(&mut self, from: u32, signals: &Signals, fire: bool) -> Result<u32, Obstacle> {
        self.clock(from, signals, fire, 0);
        self.steps += 1;
        if self.steps < ALWAYS_PROBED || self.steps.is_multiple_of(THEN_ONE_IN) {
            self.probe(from, signals, fire)?;
        }
        let (states, from) = (&self.states, from as usize);
        let known = states[from].1.iter().position(|&to| states[to as usize].0 == self.results[0]);
        let place = known.unwrap_or_else(|| {
            let to = self.number_result();
            self.bytes += size_of_val(&to);
            self.states[from].1.push(to);
            self.states[from].1.len() - 1
        });
        self.states[from].1[..=place].rotate_right(1);
        Ok(self.states[from].1[0])
    }

    fn clock(&mut self, from: u32, signals: &Signals, fire: bool, result: usize) {
        let (policy, before) = (self.policy, &self.states[from as usize].0);
        let (always_on, captures) = &mut self.results[result];
        always_on.clone_from(&before.0);
        captures.clone_from(&before.1);
        let triggers = match self.counter {
            _ if !fire => 0,
            Counter::Ops => policy.count(always_on, signals),
            _ => 1,
        };
        for op in 0..triggers {
            for choice in 0..choices_of(policy, signals.machine) {
                let mut capture = policy.arm(always_on, signals, op);
                policy.choose(always_on, &mut capture, signals, choice);
                captures.push((capture, false));
            }
        }
        for (capture, done) in captures.iter_mut().filter(|(_, done)| !done) {
            *done = policy.advance(always_on, capture, signals) == Wait::Done;
        }
        policy.observe(always_on, signals);
    }

    /// Shows the cycle again, with other values on the signals that the machine leaves blank. The
    /// cycle counter takes each small value in turn, and between those, values of every size.
    fn probe(&mut self, from: u32, signals: &Signals, fire: bool) -> Result<(), Obstacle> {
        use Kind::*;
        const KINDS: [Kind; 11] =
            [Integer, Multiply, Divide, Float, Load, Store, Branch, Jump, Indirect, Return, System];
        self.probes += 1;
        let noise = FxBuildHasher.hash_one(self.probes);
        let now =
            if self.probes.is_multiple_of(2) { self.probes / 2 } else { noise >> (2 + noise % 61) };
        let later = signals.at(Cycle(now));
        let disguise = |(index, op): (u64, &Dispatched)| {
            let kind = KINDS[(noise >> (8 * index)) as usize % KINDS.len()];
            Dispatched::new(op.pc, FetchTag::new(now + index), op.position, kind)
        };
        let dispatched: Table<_> = (0..).zip(signals.dispatched).map(disguise).collect();
        let fetch =
            |index| Fetched::new(Scope::address(index), FetchTag::new(now + u64::from(index)));
        let fetched: Table<_> = (0..(noise % 3) as u32).map(fetch).collect();
        let mut disguised = later;
        (disguised.dispatched, disguised.fetched) = (&dispatched, &fetched);
        let mut matters = |signals| {
            self.clock(from, signals, fire, 1);
            self.results[0] != self.results[1]
        };
        match matters(&disguised) {
            true if matters(&later) => Err(Obstacle::Clock),
            true => Err(Obstacle::Fetch),
            false => Ok(()),
        }
    }

    fn number_result(&mut self) -> u32 {
        let (state, states) = (&self.results[0], &mut self.states);
        let hash = FxBuildHasher.hash_one(format!("{state:?}"));
        let same = |&(_, number): &(u64, u32)| states[number as usize].0 == *state;
        let entry = self.numbers.entry(hash, same, |&(hash, _)| hash).or_insert_with(|| {
            self.bytes += size_of::<(State<P>, Vec<u32>, u64, u64)>() + size_of_val(&state.1[..]);
            states.push((state.clone(), Vec::new()));
            (hash, states.len() as u32 - 1)
        });
        entry.get().1
    }

    /// Whether every capture has finished.
    pub fn finished(&self, state: u32) -> bool {
        self.states[state as usize].0.1.iter().all(|&(_, done)| done)
    }

    /// What software charges for all the captures.
    pub fn charges(&self, state: u32, stage: Stage, machine: &Machine) -> Vec<(Component, u64)> {
        let charged = |(capture, _): &(P::Capture, bool)| {
            let mut charges = Charges::at(stage);
            self.policy.attribute(capture, machine, &mut charges);
            charges.as_slice().to_vec()
        };
        self.states[state as usize].0.1.iter().flat_map(charged).collect()
    }
}

/// The amounts, each times `factor`, summed by key. An instruction stands for a block or a function.
pub(super) fn by_key(
    (amounts, factor): (&[(Component, u64)], u128),
    stage: Stage,
    machine: &Machine,
    granularity: Granularity,
) -> BTreeMap<Component, u128> {
    let granularity = match granularity {
        Granularity::Block | Granularity::Function => Granularity::Instruction,
        other => other,
    };
    let scaled = amounts.iter().map(|&(key, amount)| (key, factor.saturating_mul(amount.into())));
    let mut sums = BTreeMap::new();
    for (component, ticks) in Profile::new(stage, machine, scaled).ticks() {
        let sum: &mut u128 =
            sums.entry(granularity.key(component, &CodeMap::default())).or_default();
        *sum = sum.saturating_add(ticks);
    }
    sums
}
