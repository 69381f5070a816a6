//! A breadth-first search of the small machine, together with a policy's registers and the owners of
//! the cycle that it samples.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use cyclestack_spec::laws::a_time_proportional_policy_has_no_bias;
use cyclestack_spec::small::{Excerpt, Pipeline, Transcript, Transition};
use cyclestack_spec::{
    Component, Cycle, Execution, Lifetime, Pc, Policy, Stage, Table, every_trigger,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::registers::{Registers, by_key};
use super::{Goal, Obstacle, Proof, Refutation};

/// A wrong sample need not be bias, as another may make up for it. So many executions of each length
/// that have one are tried for bias, for so many lengths.
const SUSPECTS: usize = 2000;
const LENGTHS: u32 = 4;

/// How far a run has come with its one sampled cycle. A run ends when its sample proves right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Before(Excerpt),
    Sampling(Excerpt),
    /// The sample was wrong or late, and it remains to bring the execution to an end.
    Missed,
}

/// The number of [`Phase::Missed`].
const MISSED: u32 = 0;

/// A state of the search. Each part is a number in a list of its own.
#[derive(Clone, Copy)]
struct Node {
    pipeline: u32,
    registers: u32,
    phase: u32,
    /// How it was first reached.
    from: Option<Edge>,
}

/// A node, and the index of one of its pipeline's transitions.
type Edge = (u32, u64);

/// A cycle's owners with their ticks, if those are certain.
type Owners = Option<Vec<(Component, u64)>>;

pub(super) struct Search<'a, P: Policy> {
    policy: &'a P,
    goal: Goal<'a>,
    pipelines: IndexSet<Pipeline, FxBuildHasher>,
    registers: Registers<'a, P>,
    /// Each phase with its owners: if the run goes on, and if it ends.
    phases: IndexMap<Phase, [Owners; 2], FxBuildHasher>,
    nodes: Vec<Node>,
    /// The pipelines that occur with each outline, registers and phase.
    seen: FxHashMap<[u32; 3], Table<u32>>,
    /// For registers, a phase and whether the run ends: whether the sample is right.
    verdicts: FxHashMap<(u32, u32, bool), bool>,
    /// At each stage: the weight that the policy gives to so many ticks.
    units: [(u128, u128); 2],
    /// What was amiss with the first sample that missed.
    first_miss: Option<Obstacle>,
    /// The last cycles of runs that have just ended after a miss.
    suspects: Vec<Edge>,
    explored: usize,
}

impl<'a, P: Policy> Search<'a, P> {
    pub fn new(policy: &'a P, goal: &Goal<'a>) -> Self {
        // Weights have no unit, so the run of one instruction sets it for all samples.
        let life = Lifetime::committing(Pc(0), Cycle(0), Cycle(0), Cycle(0));
        let single = Execution { machine: goal.scope.machine, lifetimes: vec![life] };
        let unit = |stage| {
            let samples = every_trigger(policy, &single, stage);
            let charges = samples.iter().flat_map(|sample| sample.charges.as_slice());
            let weight: u128 = charges.map(|&(_, weight)| u128::from(weight)).sum();
            (weight.max(1), cyclestack_spec::rule::stacks(&single, stage).total_ticks())
        };
        let mut phases = IndexMap::from_iter([(Phase::Missed, [None, None])]);
        let nodes = policy.about().stages.iter().map(|&stage| {
            let phase =
                phases.insert_full(Phase::Before(Excerpt::new(stage)), [None, None]).0 as u32;
            Node { pipeline: 0, registers: 0, phase, from: None }
        });
        Search {
            policy,
            goal: *goal,
            pipelines: IndexSet::from_iter([Pipeline::default()]),
            registers: Registers::new(policy),
            nodes: nodes.collect(),
            phases,
            seen: FxHashMap::default(),
            verdicts: FxHashMap::default(),
            units: Stage::BOTH.map(unit),
            first_miss: None,
            suspects: Vec::new(),
            explored: 0,
        }
    }

    /// Searches the runs of up to so many cycles.
    pub fn run(mut self, cycles: u64) -> Proof {
        let (mut start, mut lengths) = (0, 0);
        for _ in 0..cycles {
            let mut level: Vec<_> = (start as u32..).zip(self.nodes[start..].to_vec()).collect();
            start = self.nodes.len();
            level.retain(|(_, node)| !self.is_covered(node));
            if level.is_empty() || lengths == LENGTHS {
                break;
            }
            level.sort_by_key(|(_, node)| (node.pipeline, node.phase));
            for group in level.chunk_by(|a, b| a.1.pipeline == b.1.pipeline) {
                if let Break(obstacle) = self.explore(group) {
                    return Proof::Undecided(obstacle);
                }
                self.explored += group.len();
            }
            if !self.suspects.is_empty() {
                if let Some(refutation) = self.convict(lengths == 0) {
                    return Proof::Refuted(refutation);
                }
                lengths += 1;
            }
        }
        // With a bound on the cycles, a miss counts only if its run ends within it.
        match self.first_miss.filter(|_| lengths > 0 || cycles == u64::MAX) {
            Some(obstacle) => Proof::Undecided(obstacle),
            None => Proof::Proved { states: self.explored },
        }
    }

    /// Whether another node has every run that this one has.
    fn is_covered(&mut self, node: &Node) -> bool {
        let outline = self.pipelines[node.pipeline as usize].outline();
        let key = [self.number(&outline), node.registers, node.phase];
        let pipeline = |number: u32| &self.pipelines[number as usize];
        let mut others = self.seen.get(&key).into_iter().flatten();
        others.any(|&it| it != node.pipeline && pipeline(it).covers(pipeline(node.pipeline)))
    }

    /// Takes nodes that share a pipeline through each of its next cycles.
    fn explore(&mut self, group: &[(u32, Node)]) -> ControlFlow<Obstacle> {
        let (scope, mut index) = (self.goal.scope, 0);
        self.pipelines[group[0].1.pipeline as usize].clone().transitions(&scope, |cycle| {
            let next = [cycle.next, &cycle.next.outline()].map(|it| self.number(it));
            for nodes in group.chunk_by(|a, b| a.1.phase == b.1.phase) {
                for (phase, fire) in self.next_phases(nodes[0].1.phase, cycle).into_iter().flatten()
                {
                    for &(from, node) in nodes {
                        let registers = match phase {
                            MISSED => 0,
                            _ => match self.registers.step(node.registers, &cycle.signals, fire) {
                                Ok(registers) => registers,
                                Err(obstacle) => return Break(obstacle),
                            },
                        };
                        let node =
                            Node { pipeline: next[0], registers, phase, from: Some((from, index)) };
                        self.reach(node, next[1], cycle.may_end);
                    }
                }
            }
            if index % 4096 == 0 {
                (self.goal.progress)(self.explored, self.nodes.len());
            }
            index += 1;
            match self.bytes() <= self.goal.memory {
                true => Continue(()),
                false => Break(Obstacle::Memory { states: self.nodes.len() }),
            }
        })
    }

    fn number(&mut self, pipeline: &Pipeline) -> u32 {
        let known = self.pipelines.get_index_of(pipeline);
        known.unwrap_or_else(|| self.pipelines.insert_full(pipeline.clone()).0) as u32
    }

    /// The phases that may follow, each with whether the triggers fire in this cycle.
    fn next_phases(&mut self, phase: u32, cycle: &Transition) -> [Option<(u32, bool)>; 2] {
        let (unfired, fired) = match self.phases.keys()[phase as usize].clone() {
            Phase::Before(past) => {
                (Phase::Before(past.skip(&cycle.signals)), past.open(&cycle.signals))
            }
            Phase::Sampling(mut excerpt) => {
                excerpt.follow(&cycle.signals);
                (Phase::Sampling(excerpt), None)
            }
            Phase::Missed => (Phase::Missed, None),
        };
        let machine = &self.goal.scope.machine;
        let mut number = |phase| {
            let entry = self.phases.entry(phase);
            let number = entry.index() as u32;
            entry.or_insert_with_key(|phase| match phase {
                Phase::Sampling(excerpt) => {
                    [false, true].map(|ended| excerpt.owners(machine, ended))
                }
                _ => [None, None],
            });
            number
        };
        [Some((number(unfired), false)), fired.map(|it| (number(Phase::Sampling(it)), true))]
    }

    /// Judges a node's sample, and keeps the node if it is new and there is more to learn from it.
    fn reach(&mut self, mut node: Node, outline: u32, may_end: bool) {
        match self.verdict(&node, false) {
            Some(true) => return,
            Some(false) => (node.registers, node.phase) = (0, MISSED),
            None => (),
        }
        if may_end && self.verdict(&node, true) == Some(false) && self.suspects.len() < SUSPECTS {
            self.suspects.extend(node.from);
        }
        let seen = self.seen.entry([outline, node.registers, node.phase]).or_default();
        let pipeline = |number: u32| &self.pipelines[number as usize];
        if !seen.contains(&node.pipeline)
            && !seen.iter().any(|&it| pipeline(it).covers(pipeline(node.pipeline)))
        {
            seen.push(node.pipeline);
            self.nodes.push(node);
        }
    }

    /// Whether the sample is finished and names its cycle's owners, once those have all committed.
    /// When a run has `ended`, software takes an unfinished sample as it is.
    fn verdict(&mut self, node: &Node, ended: bool) -> Option<bool> {
        let (phase, owners) = self.phases.get_index(node.phase as usize)?;
        let Phase::Sampling(excerpt) = phase else {
            return (node.phase == MISSED).then_some(false);
        };
        let owners = owners[usize::from(ended)].as_ref().filter(|owners| !owners.is_empty())?;
        let verdict =
            self.verdicts.entry((node.registers, node.phase, ended)).or_insert_with(|| {
                let (machine, stage) = (&self.goal.scope.machine, excerpt.stage());
                let charges = self.registers.charges(node.registers, stage, machine);
                let (weight, ticks) = self.units[stage as usize];
                let keyed = |amounts| by_key(amounts, stage, machine, self.goal.granularity);
                let miss = if !ended && !self.registers.finished(node.registers) {
                    Some(Obstacle::Late)
                } else {
                    (keyed((&charges, ticks)) != keyed((owners, weight)))
                        .then_some(Obstacle::Average)
                };
                self.first_miss = self.first_miss.or(miss);
                miss.is_none()
            });
        Some(*verdict)
    }

    /// The plainest suspect that has bias.
    fn convict(&mut self, shortest: bool) -> Option<Refutation> {
        let suspects = std::mem::take(&mut self.suspects);
        let mut executions: Vec<_> =
            suspects.into_iter().map(|last| self.execution(last)).collect();
        executions.sort_by_cached_key(|Execution { lifetimes, .. }| {
            let odd =
                |life: &&Lifetime| !life.all_events().is_empty() || life.arrived != life.dispatched;
            let addresses: BTreeSet<_> = lifetimes.iter().map(|life| life.pc).collect();
            (lifetimes.len(), lifetimes.iter().filter(odd).count(), usize::MAX - addresses.len())
        });
        executions.into_iter().find_map(|execution| {
            let law = a_time_proportional_policy_has_no_bias;
            let violation = law(self.policy, &execution, self.goal.granularity).err()?;
            let shortest_on = shortest.then_some(self.goal.scope);
            Some(Refutation { execution, violation, shortest_on })
        })
    }

    /// The run that ends with this edge.
    fn execution(&self, last: Edge) -> Execution {
        let node = |number: u32| self.nodes[number as usize];
        let path: Vec<_> = std::iter::successors(Some(last), |edge| node(edge.0).from).collect();
        let mut transcript = Transcript::default();
        for (from, taken) in path.into_iter().rev() {
            let mut indices = 0..;
            let pipeline = &self.pipelines[node(from).pipeline as usize];
            let _ = pipeline.transitions(&self.goal.scope, |cycle| {
                if indices.next() != Some(taken) {
                    return Continue(());
                }
                transcript.push(&cycle.signals);
                Break(())
            });
        }
        transcript.finish(&self.goal.scope.machine)
    }

    /// The memory in use. A table may be half empty, and is held twice while it grows.
    fn bytes(&self) -> u64 {
        let entries = self.pipelines.len() * size_of::<(Pipeline, u64, u64)>()
            + self.phases.len() * size_of::<(Phase, [Owners; 4])>()
            + self.nodes.len() * size_of::<Node>()
            + self.seen.len() * size_of::<([u32; 3], Table<u32>)>()
            + self.verdicts.len() * size_of::<[u32; 4]>()
            + self.registers.bytes;
        3 * entries as u64
    }
}
