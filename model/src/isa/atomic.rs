//! The A extension: reservations and atomic memory operations.

use super::encoding::{Encoding, Operand::*, row};
use super::{AtomicOp::*, Op::Atomic};

pub(super) const ENCODINGS: &[Encoding] = &[
    row("lr.@", 0x1000_202f, Atomic(LoadReserved), &[Xd, AtomicAddress]),
    row("sc.@", 0x1800_202f, Atomic(StoreConditional), &[Xd, Xs2, AtomicAddress]),
    row("amoswap.@", 0x0800_202f, Atomic(Swap), &[Xd, Xs2, AtomicAddress]),
    row("amoadd.@", 0x0000_202f, Atomic(Add), &[Xd, Xs2, AtomicAddress]),
    row("amoxor.@", 0x2000_202f, Atomic(Xor), &[Xd, Xs2, AtomicAddress]),
    row("amoand.@", 0x6000_202f, Atomic(And), &[Xd, Xs2, AtomicAddress]),
    row("amoor.@", 0x4000_202f, Atomic(Or), &[Xd, Xs2, AtomicAddress]),
    row("amomin.@", 0x8000_202f, Atomic(Min), &[Xd, Xs2, AtomicAddress]),
    row("amomax.@", 0xa000_202f, Atomic(Max), &[Xd, Xs2, AtomicAddress]),
    row("amominu.@", 0xc000_202f, Atomic(Minu), &[Xd, Xs2, AtomicAddress]),
    row("amomaxu.@", 0xe000_202f, Atomic(Maxu), &[Xd, Xs2, AtomicAddress]),
];
