//! A policy as a clocked circuit with one set of capture registers for each shot: what its RTL is compared with.

use cyclestack_spec::{Encoding, Machine, Packed, Policy, Signals, Wait, choices_of};

/// A trigger, with all that comes with it. Each shot of a comb is one: the gaps are timed outside.
#[derive(Clone, Copy, Debug)]
pub struct Firing {
    /// Which of the cycle's counted ops it fires on; 0 if the policy counts cycles.
    pub op: usize,
    /// Its random choice, below [`Circuit::choices`].
    pub choice: u32,
}

/// A policy's registers, and the logic around them.
pub trait Circuit {
    /// The name, bits and encoding of each field of its record, lowest first.
    fn fields(&self) -> Vec<(&'static str, u64, Encoding)>;

    /// How many ops it counts in this cycle.
    fn count(&self, signals: &Signals) -> usize;

    /// How many random choices a trigger has.
    fn choices(&self) -> u32;

    /// Whether the capture registers are all in use, so that a trigger would be dropped.
    fn busy(&self) -> bool;

    /// Takes in one cycle, and gives the record if its last capture finishes in it.
    fn clock(&mut self, signals: &Signals, trigger: Option<Firing>) -> Option<Packed>;
}

/// The circuit of `policy`, just after a reset.
pub(crate) fn circuit<P: Policy>(policy: P, machine: &Machine) -> Box<dyn Circuit> {
    let (always_on, shots) = (P::AlwaysOn::default(), policy.about().shots as usize);
    Box::new(Clocked { policy, machine: *machine, always_on, shots, taken: Vec::new() })
}

struct Clocked<P: Policy> {
    policy: P,
    machine: Machine,
    always_on: P::AlwaysOn,
    shots: usize,
    /// Each capture, and whether it is finished.
    taken: Vec<(P::Capture, bool)>,
}

impl<P: Policy> Circuit for Clocked<P> {
    fn fields(&self) -> Vec<(&'static str, u64, Encoding)> {
        Packed::fields(&self.policy, &self.machine)
    }

    fn count(&self, signals: &Signals) -> usize {
        self.policy.count(&self.always_on, signals)
    }

    fn choices(&self) -> u32 {
        choices_of(&self.policy, &self.machine)
    }

    fn busy(&self) -> bool {
        self.taken.len() == self.shots
    }

    fn clock(&mut self, signals: &Signals, trigger: Option<Firing>) -> Option<Packed> {
        let Clocked { policy, machine, always_on, shots, taken } = self;
        if let Some(Firing { op, choice }) = trigger.filter(|_| taken.len() < *shots) {
            let mut armed = policy.arm(always_on, signals, op);
            policy.choose(always_on, &mut armed, signals, choice);
            taken.push((armed, false));
        }
        for (capture, finished) in taken.iter_mut().filter(|(_, finished)| !finished) {
            *finished = policy.advance(always_on, capture, signals) == Wait::Done;
        }
        policy.observe(always_on, signals);
        (taken.len() == *shots && taken.iter().all(|&(_, finished)| finished)).then(|| {
            Packed::record(policy, machine, &Vec::from_iter(taken.drain(..).map(|(it, _)| it)))
        })
    }
}
