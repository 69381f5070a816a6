//! Building blocks for [`Policy::redistribute`](crate::Policy::redistribute): pooling, and short
//! addresses. Each turns a profile into another, whose weights have a new unit.

use rustc_hash::FxHashMap;

use crate::{Component, Pc, Profile, State, StaticCode};

/// The weights are scaled to a total of so many bits, so that what a division loses does not count.
const TOTAL_BITS: u32 = 100;

/// Addresses are neighbours if they agree above these bits. The wider ring counts for less.
const RINGS: [(u32, f64); 2] = [(7, 1.0), (14, 1e-4)];

impl Pc {
    /// The address in `bits` bits, from 8 to 63: bit 0 is then clear, and so is all above bit `bits`.
    /// That tells apart the instructions in 2<sup>`bits` + 1</sup> bytes of RISC-V or Arm code.
    /// Bit 0 goes into the top bit, so that half as much x86 code is told apart too.
    #[inline(always)]
    pub fn shortened(self, bits: u32) -> Pc {
        let bits = bits.clamp(8, 63);
        Pc((self.0 ^ (self.0 & 1) << bits) & u64::MAX >> (63 - bits) & !1)
    }
}

impl Profile {
    /// What scales its weights to [`TOTAL_BITS`].
    fn scale(&self) -> impl Fn(u128) -> u128 + Copy {
        let bits = u128::BITS - self.total_ticks().leading_zeros();
        move |it| it << TOTAL_BITS.saturating_sub(bits) >> bits.saturating_sub(TOTAL_BITS)
    }

    /// Spreads each block's `base` time evenly over its micro-ops. Addresses outside the code keep their own.
    ///
    /// At dispatch, each micro-op takes one slot of `base` time, and the instructions of a block run
    /// equally often. So the samples of the whole block tell that time better than an instruction's own.
    pub fn pooled(&self, code: &StaticCode) -> Profile {
        self.shared_out(code, None)
    }

    /// Moves each block's `base` time towards an even spread, as if each of its instructions had been
    /// charged `prior` more. That fades as samples grow, so it suits commit, where the spread is uneven.
    pub fn smoothed(&self, code: &StaticCode, prior: f64) -> Profile {
        let total = self.total_ticks().max(1);
        self.shared_out(code, Some(prior.max(0.0) * (self.scale()(total) as f64 / total as f64)))
    }

    fn shared_out(&self, code: &StaticCode, prior: Option<f64>) -> Profile {
        let (mut charges, mut own, scale) = (Vec::new(), Vec::new(), self.scale());
        let mut rest = self.ticks().map(|(key, it)| (key, scale(it))).peekable();
        while let Some(&(Component { pc, .. }, _)) = rest.peek() {
            let Some(block @ [.., last]) = code.block(pc) else {
                charges.extend(rest.next());
                continue;
            };
            let start = charges.len();
            own.clear();
            while let Some(charge) = rest.next_if(|(key, _)| key.pc <= last.pc) {
                if charge.0.state == State::Base { &mut own } else { &mut charges }.push(charge);
            }
            let base = own.iter().fold(0u128, |sum, &(_, ticks)| sum.saturating_add(ticks));
            let kept =
                prior.map_or(0.0, |it| base as f64 / (base as f64 + it * block.len() as f64));
            charges.extend(own.iter().map(|&(key, ticks)| (key, (ticks as f64 * kept) as u128)));
            let each = block.iter().map(|it| (it.pc, 1 + u128::from(it.later_micro_ops)));
            let all: u128 = each.clone().map(|(_, micro_ops)| micro_ops).sum();
            let share = base.saturating_sub((base as f64 * kept) as u128) / all;
            let key = |pc| Component { pc, ..Component::default() };
            charges.extend(each.map(|(pc, micro_ops)| (key(pc), share * micro_ops)));
            charges[start..].sort_unstable();
        }
        self.with(charges)
    }

    /// Gives the time of each [shortened](Pc::shortened) address to the instruction that has it. If
    /// several do, they share it as their neighbours share the time that is not in doubt. If none does,
    /// it stays where it is.
    pub fn widened(&self, code: &StaticCode, bits: u32) -> Profile {
        let (all, top) = (code.instructions(), bits.clamp(8, 63));
        let low = u64::MAX >> (63 - top);
        // The code, cut where the bits above the short address change.
        let (mut windows, mut rest) = (Vec::new(), all);
        while let Some(first) = rest.first() {
            let length = rest.partition_point(|it| it.pc.0 | low == first.pc.0 | low);
            windows.extend(rest.split_off(..length).map(|it| (first.pc.0 & !low, it)));
        }
        let odd = all.iter().any(|it| it.pc.0 & 1 == 1);
        let candidates = |short: Pc| {
            let lows = [short.0, short.0 ^ 1 << top | 1].into_iter().take(1 + usize::from(odd));
            let found = lows.flat_map(|low| {
                windows.iter().filter_map(move |(high, code)| {
                    let pc = Pc(high | low);
                    code.binary_search_by_key(&pc, |it| it.pc).ok().map(|_| pc)
                })
            });
            found.collect::<smallvec::SmallVec<[Pc; 2]>>()
        };
        let (mut charges, mut doubtful, scale) = (Vec::new(), Vec::new(), self.scale());
        let mut certain = FxHashMap::<(u32, u64), f64>::default();
        for (key, ticks) in self.ticks() {
            match candidates(key.pc) {
                found if found.len() > 1 => doubtful.push((key, ticks, found)),
                found => {
                    let pc = found.first().copied().unwrap_or(key.pc);
                    for (bits, _) in RINGS {
                        *certain.entry((bits, pc.0 >> bits)).or_default() += ticks as f64;
                    }
                    charges.push((Component { pc, ..key }, scale(ticks)));
                }
            }
        }
        for (key, ticks, found) in doubtful {
            let ring = |pc: Pc, (bits, weight): (u32, f64)| {
                weight * certain.get(&(bits, pc.0 >> bits)).copied().unwrap_or(1e-6)
            };
            let evidence = |pc: Pc| RINGS.into_iter().map(|it| ring(pc, it)).sum::<f64>();
            let each = scale(ticks) as f64 / found.iter().copied().map(evidence).sum::<f64>();
            let share = |pc| (Component { pc, ..key }, (each * evidence(pc)) as u128);
            charges.extend(found.into_iter().map(share));
        }
        self.with(charges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Causes, Kind, Machine, Stage, StaticInstruction};

    fn code(addresses: &[u64], entries: &[u64]) -> StaticCode {
        let instruction = |&pc| StaticInstruction::new(Pc(pc), 4, Kind::Integer);
        StaticCode::new(
            addresses.iter().map(instruction).collect(),
            entries.iter().copied().map(Pc),
        )
    }

    fn profile(charges: &[(u64, State, u128)]) -> Profile {
        let charge = |&(pc, state, it)| (Component { pc: Pc(pc), state, causes: Causes::NONE }, it);
        Profile::new(Stage::Dispatch, &Machine::of_width(1), charges.iter().map(charge))
    }

    /// Scaled to this total.
    fn weights(profile: Profile, total: f64) -> Vec<(u64, u128)> {
        let each = total / profile.total_ticks() as f64;
        let rounded =
            profile.ticks().map(|(key, it)| (key.pc.0, (it as f64 * each).round() as u128));
        rounded.filter(|&(_, weight)| weight > 0).collect()
    }

    #[test]
    fn pooling_spreads_base_time_over_a_block_and_leaves_the_rest() {
        use State::{Base, Stall};
        let sampled = profile(&[(4, Base, 6), (4, Stall, 5), (8, Base, 1), (100, Base, 2)]);
        let code = code(&[0, 4, 8], &[8]);
        assert_eq!(
            weights(sampled.pooled(&code), 14.0),
            [(0, 3), (4, 3), (4, 5), (8, 1), (100, 2)]
        );
        // The first block is shared out as 0 + 30 to 60 + 30 is, and the second has one instruction.
        let sampled = profile(&[(4, Base, 60), (8, Base, 1)]);
        assert_eq!(weights(sampled.smoothed(&code, 30.0), 61.0), [(0, 15), (4, 45), (8, 1)]);
    }

    #[test]
    fn a_short_address_goes_to_its_instruction_and_in_doubt_to_the_one_whose_neighbours_ran() {
        let code = code(&[0x1_0010, 0x1_0014, 0x1_0111, 0x7f00_0010], &[]);
        let short = |pc| (Pc(pc).shortened(12).0, State::Base, 10);
        let sampled = profile(&[0x1_0010, 0x1_0014, 0x1_0111, 0x40].map(short));
        let expected = [(0x40, 10), (0x1_0010, 10), (0x1_0014, 10), (0x1_0111, 10)];
        assert_eq!(weights(sampled.widened(&code, 12), 40.0), expected);
        let alone = profile(&[short(0x1_0010)]).widened(&code, 12);
        assert_eq!(weights(alone, 10.0), [(0x1_0010, 5), (0x7f00_0010, 5)]);
    }
}
