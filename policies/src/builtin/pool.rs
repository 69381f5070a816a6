//! Pooling, a software step at dispatch. Each execution of an instruction has one slot of `base`
//! time, and all instructions of a basic block run equally often. So they have the same `base`
//! time, and the samples of the whole block tell it better than an instruction's own.

use cyclestack_spec::{Component, Profile, State, StaticCode};

/// Every weight is multiplied by this, so that what a division loses does not count.
const SCALE: u128 = 1 << 32;

/// Spreads each block's `base` time evenly over it. Addresses outside the code keep their own.
pub(super) fn pooled(sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
    let mut charges = Vec::new();
    let mut rest =
        sampled.ticks().map(|(key, ticks)| (key, ticks.saturating_mul(SCALE))).peekable();
    while let Some(&(Component { pc, .. }, _)) = rest.peek() {
        let Some(block) = code.block(pc) else {
            charges.extend(rest.next());
            continue;
        };
        let (start, mut base) = (charges.len(), 0u128);
        let within =
            |(key, _): &(Component, u128)| block.last().is_some_and(|last| key.pc <= last.pc);
        while let Some((component, ticks)) = rest.next_if(within) {
            match component.state {
                State::Base => base = base.saturating_add(ticks),
                _ => charges.push((component, ticks)),
            }
        }
        let share = base / block.len() as u128;
        charges.extend(
            block.iter().map(|it| (Component { pc: it.pc, ..Component::default() }, share)),
        );
        charges[start..].sort_unstable();
    }
    charges
}
