//! The disassembly that a trace carries, kept once for each static micro-op.

use std::hash::BuildHasher;

use cyclestack_spec::{Kind, Pc};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::error::Fault;
use super::mnemonic;
use super::raw::RawLifetime;

/// The bytes of a disassembly that are kept.
pub(super) const MAX_TEXT: usize = 512;
/// The most static micro-ops. Memory follows their number, here and in every profile.
const MAX_ENTRIES: usize = 1 << 22;

#[derive(Default)]
pub(super) struct Listing(FxHashMap<(Pc, u32), Entry>);

struct Entry {
    text: String,
    hash: u64,
    kind: Kind,
}

impl Listing {
    /// Gives `record`, whose micro-op number is set, its address and what its disassembly tells.
    /// Where the code at an address changes, the latest text stands.
    #[inline]
    pub fn describe(&mut self, record: &mut RawLifetime, pc: Pc, text: &[u8]) -> Result<(), Fault> {
        if self.0.len() > MAX_ENTRIES {
            let message =
                format!("more than {MAX_ENTRIES} different addresses; give a shorter trace");
            return Err(Fault::at(record.line, message));
        }
        let hash = FxBuildHasher.hash_one(text);
        let entry = self.0.entry((pc, record.micro_op)).or_insert_with(|| Entry::new(text, hash));
        if entry.hash != hash && !text.is_empty() {
            *entry = Entry::new(text, hash);
        }
        (record.pc, record.text, record.kind) = (Some(pc), hash, entry.kind);
        Ok(())
    }

    /// The text of the instruction at `pc`, or of its first micro-op.
    pub fn text(&self, pc: Pc) -> Option<&str> {
        self.0.get(&(pc, 0)).map(|entry| entry.text.as_str()).filter(|text| !text.is_empty())
    }

    pub fn texts(&self) -> impl Iterator<Item = (Pc, &str)> {
        let firsts = self.0.keys().filter(|&&(_, micro_op)| micro_op == 0);
        firsts.filter_map(|&(pc, _)| Some((pc, self.text(pc)?)))
    }
}

impl Entry {
    #[cold]
    fn new(text: &[u8], hash: u64) -> Entry {
        let text = String::from_utf8_lossy(&text[..text.len().min(MAX_TEXT)]);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        Entry { kind: mnemonic::kind(&text), text, hash }
    }
}
