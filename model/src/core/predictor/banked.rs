//! A branch target buffer like BOOM's two (`ifu/bpd/btb.scala`, `ifu/bpd/faubtb.scala`).
//!
//! A row stands for one bank of code, and has a column for each place where a transfer may lie in
//! it. A new transfer takes the way that others of its bank have, or else one that a hash picks.

const COLUMNS: usize = 4;
const VACANT: u32 = 0;

pub(super) struct Banked<T> {
    /// By set, then column, then way.
    tags: Box<[u32]>,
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
            tags: vec![VACANT; sets * COLUMNS * ways].into(),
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
        (address as usize & (columns - 1), (address >> columns.trailing_zeros()) as u32)
    }

    #[inline(always)]
    fn way(&self, column: usize, tag: u32) -> Option<usize> {
        let tags = &self.tags[column * self.ways..][..self.ways];
        tags.iter().position(|&it| it == tag && tag != VACANT)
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
            let (hash, bits) =
                (self.hashes[set] ^ tag, self.ways.next_power_of_two().ilog2().max(1));
            let chunks = (0..u32::BITS).step_by(bits as usize).map(|shift| hash >> shift);
            chunks.fold(0, |fold, chunk| fold ^ chunk) as usize % (1 << bits) % self.ways
        });
        self.hashes[set] ^= std::mem::replace(&mut self.tags[column * self.ways + way], tag) ^ tag;
        way
    }
}
