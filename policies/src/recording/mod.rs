//! Signals in few bytes, as recordings hold them.
//!
//! A [`Chunk`] needs no other to be decoded. It gives each stretch's [`Shape`], and leaves out what
//! follows from the shapes: instructions dispatch in the order of their fetch, commit in the order
//! of their dispatch, and mostly follow the same instruction as the last time. Where that is not
//! so, a [`Sparse`] column says what happened.
//!
//! These types, with the order of their fields and of their enums' variants, are a stored format.

mod decode;
mod encode;

use std::hash::{Hash, Hasher};

use cyclestack_spec::{Causes, Cycle, FetchTag, FlushKind, Kind, Pc};
use serde::{Deserialize, Serialize};

pub use decode::{Damage, Decoder};
pub use encode::{Chunks, Encoder};

/// The most instructions that a chunk names, and the most stretches.
const MAX_COUNT: u64 = 1 << 24;

const RARE: u8 = u8::MAX;

/// The signals of consecutive cycles.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chunk {
    start: Start,
    /// How many instructions are in the window at its start, and how many have been fetched since
    /// the last to dispatch. `path` begins with the last one to have committed, and then these.
    in_window: u32,
    in_front_end: u32,
    shapes: Vec<Shape>,
    /// The index of each stretch's shape. The commonest shapes come first, and [`RARE`] stands for
    /// the next index of `rare`.
    #[serde(with = "serde_bytes")]
    stretches: Vec<u8>,
    rare: Vec<u16>,
    /// For each fetch: how its address differs from the likely one.
    path: Sparse<Turn>,
    /// For each dispatch: how many fetches later than expected its instruction is, and its kind if
    /// that is not the last one at its address.
    skipped: Sparse<i32>,
    kinds: Sparse<Kind>,
    /// For each stretch with a hold: its address less that of the next instruction to dispatch.
    held: Sparse<i64>,
    /// For each commit.
    events: Sparse<Causes>,
    flushes: Vec<Flush>,
}

/// The counters at the start of a chunk, which is the end of the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// The next cycle.
    pub cycle: Cycle,
    commits: u64,
    /// How many were fetched up to the last to dispatch, and before the one that is expected next.
    passed: u64,
    expected: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Shape {
    cycles: u64,
    fetched: u32,
    dispatched: u32,
    committed: u32,
    /// What refuses an instruction, if one is held.
    held: Option<Causes>,
    flush: bool,
    timed: [bool; 2],
}

/// One is looked up in every cycle, so its small fields are hashed as one word.
impl Hash for Shape {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let [flush, dispatch, commit] = [self.flush, self.timed[0], self.timed[1]].map(u32::from);
        let flags = flush | dispatch << 1 | commit << 2;
        let small = self.fetched ^ self.dispatched << 8 ^ self.committed << 16 ^ flags << 24;
        hasher.write_u64(u64::from(small) << 32 ^ self.cycles);
        self.held.unwrap_or(Causes::NONE).hash(hasher);
    }
}

/// Its cause is the youngest instruction that stays, or for a replay the oldest that goes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Flush {
    kind: FlushKind,
    front_end: bool,
    events: Causes,
    removed: u32,
}

/// A value for a few of many items. Each stands with the number of items without one before it.
type Sparse<T> = Vec<(u32, T)>;

/// Where fetch goes, if not where it went the last time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Turn {
    /// Where it went before that.
    Back,
    /// To an address that is new in this chunk, so many bytes on.
    New(i64),
    /// To the address of this index.
    Known(u32),
}

/// An address, and what was last seen of it.
#[derive(Clone, Copy, Default)]
struct Address {
    pc: Pc,
    /// The indices of the last two addresses to have followed it, the latest first.
    next: [u32; 2],
    kind: Kind,
}

/// The addresses of a chunk, in the order in which they are first fetched. The first is 0.
struct Path {
    addresses: Vec<Address>,
    at: u32,
}

impl Path {
    fn new() -> Path {
        Path { addresses: vec![Address::default()], at: 0 }
    }

    #[inline(always)]
    fn pc(&self, index: u32) -> Pc {
        self.addresses[index as usize].pc
    }

    #[inline(always)]
    fn next(&self) -> [u32; 2] {
        self.addresses[self.at as usize].next
    }

    /// Goes on by one fetch, and gives the index of its address; none if there is no such.
    #[inline(always)]
    fn go(&mut self, turn: Option<Turn>) -> Option<u32> {
        let (from, [likely, before]) = (self.at, self.next());
        self.at = match turn {
            None => {
                self.at = likely;
                return Some(likely);
            }
            Some(Turn::Back) => before,
            Some(Turn::Known(index)) => self.addresses.get(index as usize).map(|_| index)?,
            Some(Turn::New(bytes)) => {
                let pc = Pc(self.pc(from).0.wrapping_add_signed(bytes));
                self.addresses.push(Address { pc, ..Address::default() });
                self.addresses.len() as u32 - 1
            }
        };
        self.addresses[from as usize].next = [self.at, likely];
        Some(self.at)
    }
}

/// How many fetches lie from the one that has `count` older ones to that of `tag`.
#[inline(always)]
fn fetches_until(tag: FetchTag, count: u64) -> u64 {
    u64::from(tag.index()).wrapping_sub(count) % (1 << FetchTag::BITS)
}

impl Chunk {
    /// Where it starts.
    pub fn start(&self) -> Start {
        self.start
    }

    /// The first chunk of an execution, as if it followed on the `end` of another.
    pub fn after(self, end: Start) -> Chunk {
        Chunk { start: Start { expected: end.passed, ..end }, ..self }
    }
}
