//! Combs: a trigger takes several single slots, so far apart that each tells something new. Each keeps
//! a short address, which software widens against the code.

use cyclestack_spec::{
    About, Bits, Causes, Charges, Committed, Component, Field, Granularity, LastFlush, Machine,
    Owner, Parameters, Pc, Policy, Profile, Signals, Stage, State, StaticCode, Wait, commit_share,
};

use super::dip::{FLUSHES, Slot};
use super::{Buffer, YES_OR_NO, bits_for};

#[derive(Clone)]
pub(super) struct Comb {
    stage: Stage,
    shots: u32,
    gap: u32,
    /// 0 keeps whole addresses.
    address_bits: u32,
    causes: bool,
    pools: bool,
    buffer: Buffer,
}

pub(super) const DIP_COMB: Comb = Comb {
    stage: Stage::Dispatch,
    shots: 12,
    gap: 512,
    address_bits: 25,
    causes: false,
    pools: true,
    buffer: Buffer::NONE,
};

pub(super) const TIP_COMB: Comb = Comb { stage: Stage::Commit, shots: 13, ..DIP_COMB };

/// At commit, pooling counts as so many shots on each instruction of a block.
const PRIOR_SHOTS: u64 = 4;

/// A multiple of the choices that lead to one instruction, wherever that does not divide the width. It
/// makes the weights at commit whole numbers, on a core that is up to 21 wide.
const UNIT: u64 = 2520;

/// A commit group of up to so many shares a cycle evenly.
const EVEN_GROUP: u32 = 16;

/// The most instructions in a [`Run`].
const RUN: u32 = 4;

/// Instructions of a commit group that follow each other in memory. Below a leading 1, it has a bit for
/// each step to the next, which is set for 4 bytes and clear for 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run(u32);

impl Default for Run {
    fn default() -> Run {
        Run(1)
    }
}

impl Run {
    /// The run that holds the instruction at `index`, and its first address. None crosses a multiple of
    /// [`RUN`], so each of its instructions leads to the same run.
    #[inline(always)]
    fn around(group: &[Committed], index: usize) -> (Pc, Run) {
        let step = |to: usize| {
            let bytes = group.get(to)?.pc.0.wrapping_sub(group[to - 1].pc.0);
            (!to.is_multiple_of(RUN as usize) && matches!(bytes, 2 | 4)).then_some(bytes as u32 / 4)
        };
        let first = (1..=index).rfind(|&at| step(at).is_none()).unwrap_or(0);
        (group[first].pc, Run((first + 1..).map_while(step).fold(1, |run, bit| run << 1 | bit)))
    }

    #[inline(always)]
    fn len(self) -> u32 {
        bits_for(self.0)
    }

    #[inline(always)]
    fn addresses(self, first: Pc) -> impl Iterator<Item = Pc> {
        (0..self.len()).rev().scan(first, move |next, left| {
            let bytes = 2 << (self.0 << 1 >> left & 1);
            Some(std::mem::replace(next, Pc(next.0.wrapping_add(bytes))))
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shot {
    slot: Slot,
    /// At commit, in the state `base`: the size of the owner's group, the run that it starts, and whether
    /// it is the oldest of an uneven group.
    group: u32,
    run: Run,
    oldest: bool,
}

impl Comb {
    #[inline(always)]
    fn kept(&self, at: Stage, causes: Causes) -> Causes {
        if self.causes && self.stage == at { causes } else { Causes::NONE }
    }

    #[inline(always)]
    fn events(&self) -> Causes {
        self.kept(Stage::Dispatch, Causes::FETCH_MISSES) | self.kept(Stage::Commit, Causes::EVENTS)
    }

    #[inline(always)]
    fn short(&self, pc: Pc) -> Pc {
        if self.address_bits == 0 { pc } else { pc.shortened(self.address_bits) }
    }

    /// How many different runs a shot can note in a group. It has room for one instruction's causes.
    #[inline(always)]
    fn runs(&self, group: u32) -> u32 {
        if self.causes || group > EVEN_GROUP { 1 } else { (1 << group.min(RUN)) - 1 }
    }

    /// Passes an address through so many bits of a register, and gives their number.
    fn exchange(&self, pc: &mut Pc, bits: &mut Bits) -> u32 {
        let (shift, width) = match self.address_bits {
            0 => (0, bits.machine().address_bits),
            short => (1, short.max(8)),
        };
        pc.0 = bits.raw(pc.0 >> shift, width) << shift;
        width
    }
}

/// The register that holds a shot. A code says what its other bits are: with 0 a state and a position, and
/// else an address, whose state, or group and run, the code gives.
struct Entry<'a>(&'a Comb, &'a mut Shot);

impl Field for Entry<'_> {
    fn exchange(self, bits: &mut Bits) {
        let Entry(comb, Shot { slot: Slot { owner, .. }, group, run, oldest }) = self;
        let groups = if comb.stage == Stage::Commit { bits.machine().commit_width } else { 1 };
        let codes_below = |group| 3 + (1..group).map(|it| comb.runs(it)).sum::<u32>();
        let code = match (owner.pc, owner.state) {
            (None, _) => 0,
            (_, State::Base) => codes_below(*group) + run.0,
            (_, state) => state as u32,
        };
        let code = bits.raw(code.into(), bits_for(codes_below(groups + 1))) as u32;
        if groups > EVEN_GROUP {
            oldest.exchange(bits);
        }
        let following = 2 + bits.machine().position_bits();
        let whole = bits.machine().address_bits;
        let address = if comb.address_bits == 0 { whole } else { comb.address_bits.max(8) };
        let used = if code == 0 {
            owner.state.exchange(bits);
            owner.position.exchange(bits);
            following
        } else {
            owner.state = State::ALL.get(code as usize).copied().unwrap_or(State::Base);
            let mut sizes = (1..=groups).filter(|_| comb.stage == Stage::Commit);
            let size = sizes.rfind(|&it| codes_below(it) < code);
            (*group, *run) =
                size.map_or_else(Default::default, |it| (it, Run(code - codes_below(it))));
            comb.exchange(owner.pc.get_or_insert_default(), bits)
        };
        bits.raw(0, following.max(address) - used);
    }
}

struct Address<'a>(&'a Comb, &'a mut Pc);

impl Field for Address<'_> {
    fn exchange(self, bits: &mut Bits) {
        self.0.exchange(self.1, bits);
    }
}

impl Policy for Comb {
    type AlwaysOn = LastFlush;
    type Capture = Shot;

    fn about(&self) -> About {
        let (name, summary, stages): (_, _, &[_]) = match self.stage {
            Stage::Dispatch => (
                "dip-comb",
                "dip-1 several times over, far apart, with short addresses",
                &[Stage::Dispatch],
            ),
            Stage::Commit => ("tip-comb", "dip-comb's counterpart at commit", &[Stage::Commit]),
        };
        let reads_code = self.pools || self.address_bits > 0;
        let about = About::new(name, summary, stages).shots(self.shots, self.gap).states_at(stages);
        let about = about
            .timer(0)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
            .reads_code(reads_code);
        let (about, finest) = match self.causes {
            true => (
                about.causes_at(stages).needs(self.kept(Stage::Commit, Causes::EVENTS)),
                Granularity::Component,
            ),
            false => (about, Granularity::Instruction),
        };
        if reads_code { about } else { about.exact(finest) }
    }

    fn declare(&self, last_flush: &mut LastFlush, shot: &mut Shot, bits: &mut Bits) {
        bits.carry_events(self.events());
        bits.report("entry", Entry(self, shot));
        bits.report("events", (&mut shot.slot.owner.events, self.events()));
        let causes = self.kept(Stage::Dispatch, Causes::RESOURCES | FLUSHES);
        bits.report("causes", (&mut shot.slot.causes, causes));
        bits.share("last flush: kind", &mut last_flush.kind);
        bits.share("last flush: address", Address(self, &mut last_flush.pc));
        bits.share(
            "last flush: events",
            (&mut last_flush.events, self.kept(Stage::Commit, Causes::EVENTS)),
        );
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        parameters.number("shots", "the slots that a trigger takes", &mut self.shots, 1..=1024);
        parameters.number("gap", "the mean cycles between them", &mut self.gap, 1..=1 << 20);
        let help = "the bits that are kept of an address, at least 8; 0 keeps all";
        parameters.number("address-bits", help, &mut self.address_bits, 0..=63);
        parameters.choice("causes", "whether it records causes", &mut self.causes, &YES_OR_NO);
        let help = "whether software pools base time in each basic block";
        parameters.choice("pool", help, &mut self.pools, &YES_OR_NO);
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, _: &LastFlush, _: &Signals, _: usize) -> Shot {
        Shot::default()
    }

    fn choices(&self, machine: &Machine) -> u32 {
        if self.stage == Stage::Dispatch { machine.width } else { machine.commit_width }
    }

    #[inline(always)]
    fn choose(&self, last_flush: &LastFlush, shot: &mut Shot, signals: &Signals, choice: u32) {
        let group = signals.committed.len() as u32;
        match self.stage {
            Stage::Dispatch => {
                let dispatched = signals.dispatched.get(choice as usize);
                shot.slot =
                    dispatched.map_or_else(|| Slot::empty(last_flush, signals), Slot::filled);
            }
            _ if group == 0 && signals.oldest.is_some() => {
                shot.slot.owner = Owner::at(State::Stall, signals.head);
            }
            _ if group == 0 => shot.slot.owner = last_flush.owner(signals).0,
            // Equally many choices lead to each of the group. Those that are left over are lost.
            _ => {
                let index = choice / (signals.machine.commit_width / group).max(1);
                if let Some(op) = signals.committed.get(index as usize) {
                    (shot.slot.owner.pc, shot.slot.owner.events) =
                        (Some(op.pc), op.events & self.events());
                    (shot.group, shot.oldest) = (group, index == 0 && group > EVEN_GROUP);
                    if self.runs(group) > 1 {
                        let (first, run) = Run::around(signals.committed, index as usize);
                        (shot.slot.owner.pc, shot.run) = (Some(first), run);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn advance(&self, _: &LastFlush, Shot { slot, .. }: &mut Shot, signals: &Signals) -> Wait {
        if self.stage == Stage::Commit && slot.owner == Owner::default() {
            return Wait::Done;
        }
        if let Some(flush) = slot.owner.follow(signals, self.events()) {
            slot.causes = flush.cause().into();
        }
        slot.causes = self.kept(Stage::Dispatch, slot.causes);
        slot.owner.wait().unwrap_or_else(|| {
            (slot.owner.position, slot.owner.pc) =
                (Default::default(), slot.owner.pc.map(|pc| self.short(pc)));
            Wait::Done
        })
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, self.kept(Stage::Commit, Causes::EVENTS));
        last_flush.pc = self.short(last_flush.pc);
    }

    #[inline(always)]
    fn attribute(&self, shot: &Shot, machine: &Machine, charges: &mut Charges) {
        let Owner { state, pc: Some(pc), events, .. } = shot.slot.owner else { return };
        let weight = match (self.stage, shot.group) {
            (Stage::Dispatch, _) if self.causes => return shot.slot.charge(1, charges),
            (Stage::Dispatch, _) => 1,
            (_, 0) => commit_share(0, 1) * UNIT,
            (_, group) => {
                let (width, share) =
                    (machine.commit_width, commit_share(usize::from(!shot.oldest), group as usize));
                share * u64::from(width) * UNIT / u64::from((width / group).max(1))
            }
        };
        for pc in shot.run.addresses(pc) {
            let component = Component { pc: self.short(pc), state, causes: events };
            charges.component(component, weight / u64::from(shot.run.len()));
        }
    }

    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
        let mut profile = sampled.clone();
        if self.address_bits > 0 {
            profile = profile.widened(code, self.address_bits);
        }
        match self.stage {
            _ if !self.pools => profile,
            Stage::Dispatch => profile.pooled(code),
            Stage::Commit => {
                let grown = profile.total_ticks() as f64 / sampled.total_ticks().max(1) as f64;
                profile.smoothed(code, (PRIOR_SHOTS * commit_share(0, 1) * UNIT) as f64 * grown)
            }
        }
        .ticks()
        .collect()
    }
}
