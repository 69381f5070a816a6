//! Decides whether a policy is exact in every run of a small machine. `spec/README.md` states the theorem.

mod registers;
mod search;

use cyclestack_spec::laws::Violation;
use cyclestack_spec::small::Scope;
use cyclestack_spec::{Execution, Granularity, Machine, Policy};

use search::Search;

/// What is to be proved, and with what means.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The machine.
    pub scope: Scope,
    /// The granularity at which there is to be no bias.
    pub granularity: Granularity,
    /// The most bytes that the search may hold.
    pub memory: u64,
    /// Is told now and then how many states were explored, and how many found.
    pub progress: &'a dyn Fn(usize, usize),
}

/// How a search ended.
#[derive(Clone, Debug)]
pub enum Proof {
    /// Every sample of every run names the rule's owners, in time.
    Proved {
        /// How many states were explored.
        states: usize,
    },
    /// A run has bias.
    Refuted(Refutation),
    /// Neither is known.
    Undecided(Obstacle),
}

/// An execution on which a policy has bias.
#[derive(Clone, Debug)]
pub struct Refutation {
    /// The execution.
    pub execution: Execution,
    /// Its bias.
    pub violation: Violation,
    /// A machine on which no run of fewer cycles has bias, if one is known.
    pub shortest_on: Option<Scope>,
}

/// Why a policy is neither proved nor refuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its description")]
pub enum Obstacle {
    #[error("it reads the cycle counter, which a machine with finitely many states does not have")]
    Clock,
    #[error(
        "it reads fetches, tags or kinds of instruction, which the small machine does not have"
    )]
    Fetch,
    #[error("its software works on all samples together, and the proof is about one at a time")]
    Software,
    #[error("its samples span many cycles, so it is exact on average at best")]
    LongSamples,
    #[error(
        "some samples are not the owners of their cycle, though no execution that was tried has bias; \
         it is exact on average at best"
    )]
    Average,
    #[error(
        "a sample may be unfinished when its owners have committed, though no execution that was tried has bias"
    )]
    Late,
    #[error("the search reached its limit of memory after {states} states")]
    Memory { states: usize },
}

/// An execution of more cycles than this is not worth a search for a shorter one on the whole machine.
const SHORT: u64 = 8;

pub(crate) fn prove<P: Policy>(policy: &P, goal: &Goal) -> Proof {
    match policy.about() {
        about if about.reads_code => return Proof::Undecided(Obstacle::Software),
        about if about.seldom_repeats => return Proof::Undecided(Obstacle::LongSamples),
        _ => (),
    }
    let search = |scope, cycles| Search::new(policy, &Goal { scope, ..*goal }).run(cycles);
    // Smaller machines, with one cause at a time, take little work. So a fault that needs hundreds
    // of cycles is found soon, and in a plain execution.
    let whole = goal.scope;
    let Machine { width, window, .. } = whole.machine;
    let mut shapes = vec![(1, 1), (width, width.min(window)), (width, window)];
    shapes.dedup();
    let smaller = shapes.into_iter().flat_map(|(width, window)| {
        whole.causes.iter().map(move |it| Scope::new(width, window, whole.addresses, it.into()))
    });
    let mut proofs = smaller.map(|scope| search(scope, u64::MAX));
    match proofs.find(|proof| !matches!(proof, Proof::Proved { .. })) {
        None => search(whole, u64::MAX),
        Some(Proof::Refuted(found)) => {
            let last_cycle = found.execution.lifetimes.last().map_or(0, |life| life.left.0);
            // At least one cycle, so that the policy is probed with every cause.
            match (last_cycle < SHORT).then(|| search(whole, last_cycle.max(1))) {
                Some(Proof::Proved { .. }) => {
                    Proof::Refuted(Refutation { shortest_on: Some(whole), ..found })
                }
                Some(Proof::Undecided(beyond @ (Obstacle::Clock | Obstacle::Fetch))) => {
                    Proof::Undecided(beyond)
                }
                Some(shorter @ Proof::Refuted(_)) => shorter,
                _ => Proof::Refuted(found),
            }
        }
        Some(undecided) => undecided,
    }
}
