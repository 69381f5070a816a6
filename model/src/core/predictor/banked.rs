//! A branch target buffer like BOOM's two (`ifu/bpd/btb.scala`, `ifu/bpd/faubtb.scala`).
//!
//! A row stands for one bank of code, and has a column for each place where a transfer may lie in
//! it. A new transfer takes the way that others of its bank have, or else one that a hash picks.

use wide::u32x4;

const COLUMNS: usize = 4;
const VACANT: u32 = u32::MAX;

#[derive(Clone)]
pub(super) struct Banked<T> {
    /// By set, then column, then way. A column fills `vectors` vector registers.
    tags: Box<[u32x4]>,
    vectors: usize,
    values: Box<[T]>,
    /// For each set, the exclusive or of its tags.
    hashes: Box<[u32]>,
    ways: usize,
}

impl<T: Copy + Default> Banked<T> {
    /// `entries` is a power of two times `ways`.
    pub fn new(entries: u32, ways: u32) -> Banked<T> {
        let (sets, ways) = ((entries / ways).div_ceil(COLUMNS as u32) as usize, ways as usize);
        Banked {
            tags: vec![u32x4::splat(VACANT); sets * COLUMNS * ways.div_ceil(4)].into(),
            vectors: ways.div_ceil(4),
            values: vec![T::default(); sets * COLUMNS * ways].into(),
            hashes: vec![0; sets].into(),
            ways,
        }
    }

    /// One that holds transfers of so many `rows`, half of them from even banks and half from odd.
    pub fn fully_associative(rows: u32) -> Banked<T> {
        let ways = rows.div_ceil(2);
        Banked::new(2 * COLUMNS as u32 * ways, ways)
    }

    /// The number of an address's column among those of all sets, and its tag.
    #[inline(always)]
    fn locate(&self, address: u64) -> (usize, u32) {
        let columns = self.hashes.len() * COLUMNS;
        (
            address as usize & (columns - 1),
            (address >> columns.trailing_zeros()) as u32 & VACANT >> 1,
        )
    }

    #[inline(always)]
    fn way(&self, column: usize, tag: u32) -> Option<usize> {
        let vectors = self.tags[column * self.vectors..][..self.vectors].iter().zip(0..);
        let mut hits = vectors.map(|(tags, at)| (tags.simd_eq(u32x4::splat(tag)).to_bitmask(), at));
        hits.find(|&(hits, _)| hits != 0).map(|(hits, at)| 4 * at + hits.trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn get(&self, address: u64) -> Option<T> {
        let (column, tag) = self.locate(address);
        self.way(column, tag).map(|way| self.values[column * self.ways + way])
    }

    /// The entry of an address, and whether it had one. A new one keeps the value of the one it evicts.
    #[inline(always)]
    pub fn entry(&mut self, address: u64) -> (&mut T, bool) {
        let (column, tag) = self.locate(address);
        let known = self.way(column, tag);
        let way = known.unwrap_or_else(|| self.allocate(column, tag));
        (&mut self.values[column * self.ways + way], known.is_some())
    }

    #[inline(never)]
    fn allocate(&mut self, column: usize, tag: u32) -> usize {
        let set = column / COLUMNS;
        let shared = (0..COLUMNS).filter_map(|other| self.way(set * COLUMNS + other, tag)).min();
        let way = shared.unwrap_or_else(|| {
            let (mut hash, mut bits) = (self.hashes[set] ^ tag, u32::BITS);
            while bits > 1 && 1 << (bits / 2) >= self.ways {
                bits /= 2;
                hash ^= hash >> bits;
            }
            hash as usize % (1 << bits) % self.ways
        });
        let entry = &mut self.tags[column * self.vectors + way / 4].as_mut_array()[way % 4];
        self.hashes[set] ^= tag ^ if *entry == VACANT { 0 } else { *entry };
        *entry = tag;
        way
    }
}
