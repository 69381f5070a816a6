//! A small machine with finitely many states, whose runs are the well-formed executions of its
//! size. A search of its states settles a question for runs of every length.

mod excerpt;
mod pipeline;
mod transcript;

pub use excerpt::Excerpt;
pub use pipeline::{Pipeline, Transition};
pub use transcript::Transcript;

use std::fmt;

use crate::{Cause, Causes, FlushKind, Machine, Pc};

/// The size of a small machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    /// Its widths and window.
    pub machine: Machine,
    /// How many different addresses its instructions have.
    pub addresses: u32,
    /// The resources, events and kinds of flush that occur, in every combination.
    pub causes: Causes,
}

impl Scope {
    /// The causes that are covered unless others are asked for.
    pub const CAUSES: Causes = Causes::of(&[
        Cause::Rob,
        Cause::IssueQueue,
        Cause::IcacheMiss,
        Cause::Mispredict,
        Cause::Replay,
    ]);

    /// A machine that dispatches and commits up to `width` instructions in a cycle.
    pub fn new(width: u32, window: u32, addresses: u32, causes: Causes) -> Scope {
        let machine =
            Machine { width, commit_width: width, window, address_bits: 16, records: Causes::ALL };
        Scope { machine, addresses, causes }
    }

    /// The address of that index.
    pub fn address(index: u32) -> Pc {
        Pc(0x100 + 4 * u64::from(index))
    }

    fn pcs(&self) -> impl Iterator<Item = Pc> {
        (0..self.addresses).map(Scope::address)
    }

    fn flushes(&self) -> impl Iterator<Item = FlushKind> {
        use FlushKind::{Exception, Mispredict, Replay, Serialize, Unknown};
        let kinds = [Mispredict, Replay, Exception, Serialize, Unknown];
        kinds.into_iter().filter(|kind| self.causes.contains(kind.cause()))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Scope { machine: Machine { width, window, .. }, addresses, causes } = self;
        write!(f, "width {width}, window {window}, {addresses} addresses and causes {causes}")
    }
}

/// Every subset of `causes`, the empty one first.
fn subsets(causes: Causes) -> impl Iterator<Item = Causes> {
    let all = causes.bits();
    let next = move |&bits: &u32| (bits != all).then(|| bits.wrapping_sub(all) & all);
    std::iter::successors(Some(0), next).map(Causes::from_bits)
}
