//! The targets of indirect jumps and calls, predicted from the path that led to them.

use crate::core::ring::Ring;

/// The bits of the path that each table sees. The longest one with a match predicts.
const PATH_BITS: [u32; 2] = [12, 36];

/// The latest conditional outcomes, a bit each, and indirect targets, four bits each.
#[derive(Clone, Copy, Default)]
pub(super) struct Path(u64);

impl Path {
    #[inline]
    pub fn after_branch(self, taken: bool) -> Path {
        Path(self.0 << 1 | u64::from(taken))
    }

    #[inline]
    pub fn after_jump(self, target: u64) -> Path {
        Path(self.0 << 4 | scramble(target) >> 28)
    }

    /// Its low bits index a table, and all of it is the tag.
    #[inline]
    fn key(self, pc: u64, table: usize) -> u64 {
        scramble(pc ^ self.0 << (u64::BITS - PATH_BITS[table]))
    }
}

/// A 32-bit hash.
#[inline]
fn scramble(value: u64) -> u64 {
    (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    target: u64,
    /// It was right when last used, and so survives one mistake.
    confident: bool,
}

pub(super) struct Indirect {
    tables: [Ring<Entry>; PATH_BITS.len()],
}

impl Indirect {
    pub fn new(entries: u32) -> Indirect {
        let vacant = Entry { key: u64::MAX, target: 0, confident: false };
        Indirect { tables: PATH_BITS.map(|_| Ring::new(entries, vacant)) }
    }

    /// The table that predicts this jump, and its key there.
    fn provider(&self, pc: u64, path: Path) -> Option<(usize, u64)> {
        (0..PATH_BITS.len())
            .map(|table| (table, path.key(pc, table)))
            .rfind(|&(table, key)| self.tables[table][key].key == key)
    }

    pub fn predict(&self, pc: u64, path: Path) -> Option<u64> {
        self.provider(pc, path).map(|(table, key)| self.tables[table][key].target)
    }

    /// A mistake also claims an entry that sees more of the path.
    pub fn train(&mut self, pc: u64, path: Path, target: u64, mispredicted: bool) {
        let provider = self.provider(pc, path);
        if let Some((table, key)) = provider {
            let entry = &mut self.tables[table][key];
            let right = entry.target == target;
            if !entry.confident {
                entry.target = target;
            }
            entry.confident = right;
        }
        let longer = provider.map_or(0, |(table, _)| table + 1);
        if mispredicted && longer < PATH_BITS.len() {
            let key = path.key(pc, longer);
            match &mut self.tables[longer][key] {
                entry if entry.confident => entry.confident = false,
                entry => *entry = Entry { key, target, confident: false },
            }
        }
    }
}
