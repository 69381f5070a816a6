//! A loop predictor like BOOM's. It counts the runs of a branch between its mispredictions, and once
//! that count has repeated often enough, it reverses TAGE's prediction for the run that is due.

use crate::core::ring::Ring;

/// The mispredictions in a row, at one count, after which an entry predicts.
const CONFIDENT: u8 = 7;
/// How many mispredictions of other branches an entry survives without being used.
const YOUNG: u8 = 7;
/// A count has ten bits.
const COUNTS: u16 = 1 << 10;

#[derive(Clone, Copy)]
struct Entry {
    address: u64,
    /// The runs since the last exit, counted at fetch.
    runs: u16,
    /// The value of `runs` at the last misprediction.
    exit: u16,
    confidence: u8,
    age: u8,
}

/// Direct-mapped, by the branch's address.
#[derive(Clone)]
pub(super) struct Loops(Ring<Entry>);

/// What a branch's entry had counted when the branch was fetched.
#[derive(Clone, Copy)]
pub(super) struct Count {
    address: u64,
    runs: u16,
}

impl Loops {
    pub fn new(entries: u32) -> Loops {
        Loops(Ring::new(
            entries,
            Entry { address: u64::MAX, runs: 0, exit: 0, confidence: 0, age: 0 },
        ))
    }

    /// Counts a run of the branch at `address`, if it has an entry, and reverses `taken` at its exit.
    #[inline]
    pub fn predict(&mut self, address: u64, taken: &mut bool) -> Option<Count> {
        let entry = Some(&mut self.0[address]).filter(|entry| entry.address == address)?;
        let runs = entry.runs;
        let exits = (entry.confidence == CONFIDENT) & (runs == entry.exit);
        *taken ^= exits;
        entry.runs = if exits { 0 } else { (runs + 1) % COUNTS };
        entry.age = (entry.age + 1).min(YOUNG);
        Some(Count { address, runs })
    }

    /// Takes back a run that was squashed.
    #[inline]
    pub fn rewind(&mut self, Count { address, runs }: Count) {
        let entry = &mut self.0[address];
        if entry.address == address {
            entry.runs = runs;
        }
    }

    /// Learns from a misprediction of the branch at `address`.
    pub fn correct(&mut self, address: u64, count: Option<Count>) {
        let (entry, exit) = (&mut self.0[address], count.map_or(0, |count| count.runs));
        let confidence = match entry.confidence {
            CONFIDENT if entry.address == address => 0,
            CONFIDENT => return,
            times if entry.address == address => u8::from(entry.exit == exit) * (times + 1),
            1.. if entry.age > 0 => return entry.age -= 1,
            _ => 1,
        };
        *entry = Entry { address, runs: 0, exit, confidence, age: YOUNG };
    }
}
