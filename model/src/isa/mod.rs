//! The scalar part of RVA23: encodings, decoded instructions and their assembly text.
//!
//! Each extension is a table of [`Encoding`]s, which drives both the decoder and the disassembler.

mod atomic;
mod base;
mod bitmanip;
mod compressed;
mod disassemble;
mod encoding;
mod float;
mod inst;
mod m5;
mod missing;
mod multiply;
mod op;
mod reg;
mod rva23;
#[cfg(test)]
pub(crate) mod tests;

use encoding::Encoding;
pub(crate) use inst::Inst;
pub(crate) use missing::extension_of;
pub(crate) use op::{AtomicOp, CsrOp, FloatOp, Op};
#[cfg(test)]
pub(crate) use reg::FIRST_FLOAT;
pub(crate) use rva23::{BLOCK_BYTES, CONSTANTS};

fn encodings() -> impl Iterator<Item = &'static Encoding> {
    [base::ENCODINGS, multiply::ENCODINGS, float::ENCODINGS, bitmanip::ENCODINGS, atomic::ENCODINGS]
        .into_iter()
        .flatten()
        .chain(rva23::ENCODINGS)
}

/// Whether the instruction that starts with these bits is two bytes long.
pub(crate) fn is_compressed(bits: u32) -> bool {
    bits & 3 != 3
}

/// Decodes the instruction in `bits`. A compressed one ignores the upper half.
pub(crate) fn decode(bits: u32) -> Inst {
    if is_compressed(bits) {
        let bits = bits & 0xffff;
        compressed::decode(bits).unwrap_or(Inst::illegal(bits, 2))
    } else {
        let standard = encodings().find_map(|encoding| encoding.decode(bits));
        standard.or_else(|| m5::decode(bits)).unwrap_or(Inst::illegal(bits, 4))
    }
    .classified()
}
