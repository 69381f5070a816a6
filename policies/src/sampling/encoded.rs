//! A sample as a few words, so that millions of distinct ones fit in memory and compare quickly.
//!
//! Each charge has one word: its state and causes, its weight, the step from the address before it,
//! and three flags. An address or weight that does not fit follows in a word of its own, as the first
//! address always does. No charges are one word of 0. So no sample's words begin with those of another.

use cyclestack_spec::{Component, Pc};

/// The charges of one sample.
pub(super) type SampleCharges = [(Component, u64)];

/// The flags: another charge follows, the address does, and the weight does.
const MORE: u64 = 1;
const FAR: u64 = 2;
const HEAVY: u64 = 4;

/// The lowest bit of each other field. A step is a signed byte.
const STEP: u32 = 3;
const WEIGHT: u32 = STEP + i8::BITS;
const TAG: u32 = 32;
const MOST_WEIGHT: u64 = (1 << (TAG - WEIGHT)) - 1;

/// Gives `put` each word.
#[inline(always)]
pub(super) fn encode(sample: &SampleCharges, mut put: impl FnMut(u64)) {
    if sample.is_empty() {
        put(0);
    }
    let mut last = None;
    for (&(component, weight), left) in sample.iter().zip((0..sample.len()).rev()) {
        let pc = component.pc.0;
        let step = last.replace(pc).and_then(|it| i8::try_from(pc.wrapping_sub(it) as i64).ok());
        let word = u64::from(component.tag()) << TAG | if left > 0 { MORE } else { 0 };
        match step {
            _ if weight > MOST_WEIGHT => {
                [word | FAR | HEAVY, pc, weight].into_iter().for_each(&mut put)
            }
            Some(step) => put(word | weight << WEIGHT | u64::from(step as u8) << STEP),
            None => [word | weight << WEIGHT | FAR, pc].into_iter().for_each(&mut put),
        }
    }
}

/// The words of the sample at the start of these.
#[inline(always)]
pub(super) fn first_of(words: &[u64]) -> &[u64] {
    let mut end = 0;
    while let Some(word) = words.get(end) {
        end += 1 + (word & (FAR | HEAVY)).count_ones() as usize;
        if word & MORE == 0 {
            break;
        }
    }
    words.get(..end).unwrap_or(words)
}

/// The charges of one sample's words.
#[inline]
pub(super) fn decode(words: &[u64]) -> impl Iterator<Item = (Component, u64)> {
    let (mut words, mut pc) = (if words == [0] { &[] } else { words }.iter().copied(), 0u64);
    std::iter::from_fn(move || {
        let word = words.next()?;
        let step = i64::from((word >> STEP) as i8);
        pc = if word & FAR == 0 { pc.wrapping_add_signed(step) } else { words.next()? };
        let weight = if word & HEAVY == 0 { word >> WEIGHT & MOST_WEIGHT } else { words.next()? };
        Some((Component::tagged(Pc(pc), (word >> TAG) as u32), weight))
    })
}

/// What sorts samples by their content alone. Those that differ only in states and causes become
/// neighbours, because these come last. It is a list of variable-length integers.
pub(super) fn sort_key(sample: &[u64]) -> Vec<u8> {
    let places = decode(sample).scan(0, |last, (Component { pc, .. }, weight)| {
        let step = pc.0.wrapping_sub(std::mem::replace(last, pc.0));
        Some([step << 1 ^ (step.cast_signed() >> 63).cast_unsigned(), weight])
    });
    let tags = decode(sample).map(|(component, _)| component.tag().into());
    let mut key = Vec::with_capacity(32);
    for mut value in [decode(sample).count() as u64].into_iter().chain(places.flatten()).chain(tags)
    {
        while value >= 0x80 {
            key.push(value as u8 | 0x80);
            value >>= 7;
        }
        key.push(value as u8);
    }
    key
}
