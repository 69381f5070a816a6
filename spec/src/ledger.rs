//! The reference's sums. Each static instruction has a dense index, and all else is in flat arrays.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code_map::Flow;
use crate::{Causes, Component, Lifetime, Machine, Pc, Profile, Stage, State};

/// An index into one of a [`Ledger`]'s arrays. Memory runs out long before these do.
pub(crate) type Index = u32;
const NONE: Index = Index::MAX;

/// What has been charged. The common components have counters in their static instruction.
#[derive(Default)]
pub(crate) struct Ledger {
    statics: Vec<Account>,
    /// For each of them, whether it transfers control.
    transfers: Vec<bool>,
    index_of: FxHashMap<Pc, Index>,
    /// Pairs that committed one after the other, besides those in [`Account::successors`].
    edges: FxHashSet<(Index, Index)>,
    others: Vec<Other>,
}

/// A static instruction, and what is charged to it. It fills one line of the host's cache.
#[repr(align(64))]
pub(crate) struct Account {
    pc: Pc,
    /// The last two that followed it, which nearly always save a look-up.
    successors: [Index; 2],
    /// For each stage, the first of its other components.
    others: [Index; 2],
    pub dispatch_base: u64,
    /// Commit's `base` and `stall` ticks without events.
    pub commit_base: u128,
    pub commit_stall: u128,
}

/// One of an instruction's components, in a list with the latest to be charged first.
#[repr(Rust, packed(8))]
struct Other {
    ticks: u128,
    /// [`Component::tag`]
    tag: u32,
    next: Index,
}

impl Ledger {
    #[inline]
    pub fn at(&mut self, index: Index) -> &mut Account {
        &mut self.statics[index as usize]
    }

    /// The index of the instruction that commits after the one of index `prev`.
    #[inline]
    pub fn index_after(&mut self, prev: Index, life: &Lifetime) -> Index {
        let guess = self.statics.get(prev as usize).map_or(NONE, |prev| prev.successors[0]);
        let index = if self.is_at(guess, life.pc) { guess } else { self.look_up(prev, life.pc) };
        // A micro-coded instruction transfers control if any of its micro-ops does.
        self.transfers[index as usize] |= life.kind.transfers_control();
        index
    }

    #[inline]
    fn is_at(&self, index: Index, pc: Pc) -> bool {
        self.statics.get(index as usize).is_some_and(|known| known.pc == pc)
    }

    fn look_up(&mut self, prev: Index, pc: Pc) -> Index {
        let new = self.statics.len() as Index;
        let [last, earlier] = self.statics.get(prev as usize).map_or([NONE; 2], |p| p.successors);
        let index =
            if self.is_at(earlier, pc) { earlier } else { *self.index_of.entry(pc).or_insert(new) };
        if let Some(account) = self.statics.get_mut(prev as usize) {
            account.successors = [index, last];
            if earlier != index && earlier != NONE {
                self.edges.insert((prev, earlier));
            }
        }
        if index == new {
            self.transfers.push(false);
            self.statics.push(Account {
                pc,
                successors: [NONE; 2],
                others: [NONE; 2],
                dispatch_base: 0,
                commit_base: 0,
                commit_stall: 0,
            });
        }
        index
    }

    #[inline]
    pub fn charge(
        &mut self,
        stage: Stage,
        index: Index,
        state: State,
        causes: Causes,
        ticks: u128,
    ) {
        if ticks == 0 {
            return;
        }
        let tag = Component { state, causes, ..Component::default() }.tag();
        let first = &mut self.statics[index as usize].others[stage as usize];
        let (mut before, mut at) = (NONE, *first);
        while let Some(other) = self.others.get_mut(at as usize) {
            if other.tag == tag {
                other.ticks += ticks;
                if before != NONE {
                    let rest = std::mem::replace(&mut other.next, std::mem::replace(first, at));
                    self.others[before as usize].next = rest;
                }
                return;
            }
            (before, at) = (at, other.next);
        }
        let next = std::mem::replace(first, self.others.len() as Index);
        self.others.push(Other { ticks, tag, next });
    }

    /// The profile of each of [`Stage::BOTH`], and where control went.
    pub fn finish(self, machine: &Machine) -> ([Profile; 2], Flow) {
        let Ledger { statics, transfers, edges, others, index_of } = self;
        let mut order: Vec<(Pc, Index)> = index_of.into_iter().collect();
        order.sort_unstable();
        let profiles = Stage::BOTH.map(|stage| {
            let charges = order.iter().flat_map(|&(pc, index)| {
                let (account, others) = (&statics[index as usize], &others);
                let (base, stall) = match stage {
                    Stage::Dispatch => (account.dispatch_base.into(), 0),
                    Stage::Commit => (account.commit_base, account.commit_stall),
                };
                let plain = [(State::Base, base), (State::Stall, stall)]
                    .map(|(state, ticks)| (Component { pc, state, causes: Causes::NONE }, ticks));
                let first = others.get(account.others[stage as usize] as usize);
                let rest = std::iter::successors(first, |other| others.get(other.next as usize));
                plain.into_iter().chain(rest.map(move |o| (Component::tagged(pc, o.tag), o.ticks)))
            });
            Profile::new(stage, machine, charges)
        });
        let recent =
            statics.iter().zip(0..).flat_map(|(a, from)| a.successors.map(|to| (from, to)));
        let pc = |index: Index| statics[index as usize].pc;
        let edges = recent.filter(|&(_, to)| to != NONE).chain(edges);
        let flow = Flow::new(
            &order.iter().map(|&(pc, _)| pc).collect::<Vec<_>>(),
            statics.iter().zip(transfers).filter_map(|(it, transfers)| transfers.then_some(it.pc)),
            edges.map(|(from, to)| (pc(from), pc(to))),
        );
        (profiles, flow)
    }
}
