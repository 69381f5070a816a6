//! The disassembly that a trace carries, kept once for each static micro-op.

use std::hash::BuildHasher;

use cyclestack_spec::{Kind, Pc};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::error::Fault;
use super::mnemonic;
use super::raw::RawLifetime;
use crate::isa;

/// The bytes of a disassembly that are kept.
pub(super) const MAX_TEXT: usize = 512;
/// The most static micro-ops. Memory follows their number, here and in every profile.
const MAX_ENTRIES: usize = 1 << 22;
/// The micro-ops of one instruction that can be looked up.
const LONGEST_MICROCODE: u32 = 128;

#[derive(Default)]
pub(super) struct Listing(FxHashMap<(Pc, u32), Entry>);

pub(super) struct Entry {
    pub text: String,
    hash: u64,
    pub kind: Kind,
    /// Whether it is known to commit. gem5 gives the text before the fate, so there it never is.
    pub commits: bool,
}

#[inline]
pub(super) fn hash(text: &[u8]) -> u64 {
    FxBuildHasher.hash_one(text)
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
        let hash = hash(text);
        let entry =
            self.0.entry((pc, record.micro_op)).or_insert_with(|| Entry::new(pc, text, hash));
        if entry.hash != hash && !text.is_empty() {
            *entry = Entry::new(pc, text, hash);
        }
        entry.commits |= record.commits();
        (record.pc, record.text, record.kind) = (Some(pc), hash, entry.kind);
        Ok(())
    }

    /// The text of the instruction at `pc`, or of its first micro-op.
    pub fn text(&self, pc: Pc) -> Option<&str> {
        self.0.get(&(pc, 0)).map(|entry| entry.text.as_str()).filter(|text| !text.is_empty())
    }

    /// The first micro-op at each address.
    pub fn instructions(&self) -> impl Iterator<Item = (Pc, &Entry)> {
        self.0.iter().filter(|((_, number), _)| *number == 0).map(|(&(pc, _), entry)| (pc, entry))
    }

    pub fn is_split(&self, pc: Pc) -> bool {
        self.0.contains_key(&(pc, 1))
    }

    /// The micro-ops at `pc`, with their numbers, apart from those in gem5's microcode ROM.
    pub fn micro_ops(&self, pc: Pc) -> impl Iterator<Item = (u32, &Entry)> {
        (0..LONGEST_MICROCODE).filter_map(move |number| Some((number, self.0.get(&(pc, number))?)))
    }
}

impl Entry {
    #[cold]
    fn new(pc: Pc, text: &[u8], hash: u64) -> Entry {
        let text = String::from_utf8_lossy(&text[..text.len().min(MAX_TEXT)]);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let text = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let text = decoded(pc, &text).unwrap_or(text);
        Entry { kind: mnemonic::kind(&text), text, hash, commits: false }
    }
}

/// BOOM and Sargantana print an instruction's bits as `DASM(00150513)`, for `spike-dasm` to replace.
fn decoded(pc: Pc, text: &str) -> Option<String> {
    let bits = text.split_once("DASM(")?.1.split_once(')')?.0.trim_start_matches("0x");
    Some(isa::decode(u32::from_str_radix(bits, 16).ok()?).disassemble(pc.0))
}
