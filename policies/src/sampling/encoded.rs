//! A sample as a few bytes, so that millions of distinct ones fit in memory.
//!
//! The number of charges comes first, then each one's address (as a step from the one before) and
//! weight, and last each one's state and causes. All are variable-length integers. In the order of
//! their bytes, samples that differ only in states and causes are therefore neighbours.

use cyclestack_spec::{Component, Pc};

/// The charges of one sample.
pub(super) type SampleCharges = [(Component, u64)];

#[inline(always)]
pub(super) fn put(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

/// Takes a number off the front of `bytes`; 0 if they have run out.
#[inline(always)]
pub(super) fn take(bytes: &mut &[u8]) -> u64 {
    let (mut value, mut shift) = (0, 0u32);
    while let Some(&byte) = bytes.split_off_first() {
        value |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            break;
        }
        shift = shift.wrapping_add(7);
    }
    value
}

#[inline(always)]
pub(super) fn encode(sample: &SampleCharges, bytes: &mut Vec<u8>) {
    put(bytes, sample.len() as u64);
    let mut last = 0;
    for &(Component { pc, .. }, weight) in sample {
        let step = pc.0.wrapping_sub(std::mem::replace(&mut last, pc.0));
        put(bytes, step << 1 ^ (step.cast_signed() >> 63).cast_unsigned());
        put(bytes, weight);
    }
    sample.iter().for_each(|(component, _)| put(bytes, component.tag().into()));
}

/// Reads the sample at the start of `bytes` into `sample`. Gives the length of its addresses and
/// weights, and its whole length.
#[inline]
pub(super) fn decode(bytes: &[u8], sample: &mut Vec<(Component, u64)>) -> (usize, usize) {
    let (mut rest, mut last) = (bytes, 0u64);
    sample.clear();
    for _ in 0..take(&mut rest).min(bytes.len() as u64) {
        let step = take(&mut rest);
        last = last.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
        sample.push((Component { pc: Pc(last), ..Component::default() }, take(&mut rest)));
    }
    let places = bytes.len() - rest.len();
    for (component, _) in sample {
        *component = Component::tagged(component.pc, take(&mut rest) as u32);
    }
    (places, bytes.len() - rest.len())
}
