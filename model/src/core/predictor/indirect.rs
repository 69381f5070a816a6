//! The targets of indirect jumps and calls, predicted from the path that led to them.

use crate::core::config::parameters;
use crate::core::ring::Ring;
use crate::core::sets::Sets;
use crate::micro_op::Class;

/// The bits of the path that each table sees. The longest one with a match predicts.
const PATH_BITS: [u32; 2] = [12, 36];

/// The latest transfers. For [`Tagged`], a bit for each branch and four for each indirect target.
/// For [`Hashed`], three indirect targets of 16 bits each, above the directions of 16 transfers.
#[derive(Clone, Copy, Default)]
pub(super) struct Path(u64);

impl Path {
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

/// Two tables, which see a short and a long path.
#[derive(Clone)]
pub(super) struct Tagged {
    tables: [Ring<Entry>; PATH_BITS.len()],
}

impl Tagged {
    fn new(entries: u32) -> Tagged {
        let vacant = Entry { key: u64::MAX, target: 0, confident: false };
        Tagged { tables: PATH_BITS.map(|_| Ring::new(entries, vacant)) }
    }

    /// The table that predicts this jump, and its key there.
    fn provider(&self, pc: u64, path: Path) -> Option<(usize, u64)> {
        (0..PATH_BITS.len())
            .map(|table| (table, path.key(pc, table)))
            .rfind(|&(table, key)| self.tables[table][key].key == key)
    }

    fn predict(&self, pc: u64, path: Path) -> Option<u64> {
        self.provider(pc, path).map(|(table, key)| self.tables[table][key].target)
    }

    /// A mistake also claims an entry that sees more of the path.
    fn train(&mut self, pc: u64, path: Path, target: u64, mispredicted: bool) {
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

/// One table like gem5's. The address, the directions and the targets together pick a set, and the
/// address alone is the tag.
#[derive(Clone)]
pub(super) struct Hashed {
    targets: Sets<u64>,
    set_bits: u32,
    shift: u32,
}

impl Hashed {
    const DIRECTIONS: u64 = (1 << 13) - 1;
    const TARGETS: u32 = 3;

    fn key(&self, pc: u64, Path(path): Path) -> u64 {
        // An older target counts with higher bits.
        let target =
            |age| (path >> (16 + 16 * age) & 0xffff) >> (age * (self.set_bits / Self::TARGETS));
        let address = pc >> self.shift;
        let set = (0..Self::TARGETS)
            .fold(address ^ path & Self::DIRECTIONS, |set, age| set ^ target(age));
        (address & 0xffff) << self.set_bits | set & ((1 << self.set_bits) - 1)
    }
}

#[derive(Clone)]
pub(super) enum Indirect {
    Tagged(Tagged),
    Hashed(Box<Hashed>),
}

impl Indirect {
    pub fn new(predictor: &parameters::Predictor) -> Option<Indirect> {
        let (entries, shift) = (predictor.indirect_entries, predictor.address_shift);
        (entries > 0).then(|| match predictor.indirect_ways.min(entries) {
            0 => Indirect::Tagged(Tagged::new(entries)),
            ways => {
                let (targets, set_bits) = (Sets::new(entries, ways), (entries / ways).ilog2());
                Indirect::Hashed(Box::new(Hashed { targets, set_bits, shift }))
            }
        })
    }

    /// The path after a transfer that goes to `next`.
    #[inline]
    pub fn follow(&self, Path(path): Path, class: Class, taken: bool, next: u64) -> Path {
        let indirect = matches!(class, Class::IndirectJump | Class::IndirectCall);
        Path(match self {
            Indirect::Tagged(_) if class == Class::Branch => path << 1 | u64::from(taken),
            Indirect::Tagged(_) if indirect => path << 4 | scramble(next) >> 28,
            Indirect::Tagged(_) => path,
            Indirect::Hashed(table) => {
                let (targets, latest) = (path >> 16, next >> table.shift & 0xffff);
                let targets = if indirect { targets << 16 | latest } else { targets };
                targets << 16 | path << 1 & 0xffff | u64::from(taken)
            }
        })
    }

    pub fn predict(&mut self, pc: u64, path: Path) -> Option<u64> {
        match self {
            Indirect::Tagged(tables) => tables.predict(pc, path),
            Indirect::Hashed(table) => table.targets.peek(table.key(pc, path)).copied(),
        }
    }

    pub fn train(&mut self, pc: u64, path: Path, target: u64, mispredicted: bool) {
        match self {
            Indirect::Tagged(tables) => tables.train(pc, path, target, mispredicted),
            Indirect::Hashed(table) if mispredicted => {
                let key = table.key(pc, path);
                match table.targets.peek(key) {
                    Some(known) => *known = target,
                    None => _ = table.targets.insert(key, target),
                }
            }
            Indirect::Hashed(_) => {}
        }
    }
}
