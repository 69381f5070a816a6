//! What an instruction does, apart from its operands.

/// An operation. A compressed instruction has that of its expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A plain leading tag lets the emulator dispatch with one table jump.
#[repr(u8)]
#[rustfmt::skip]
pub(crate) enum Op {
    Illegal,
    // I
    Lui, Auipc, Jal, Jalr, Beq, Bne, Blt, Bge, Bltu, Bgeu,
    Lb, Lh, Lw, Ld, Lbu, Lhu, Lwu, Sb, Sh, Sw, Sd,
    Addi, Slti, Sltiu, Xori, Ori, Andi, Slli, Srli, Srai, Addiw, Slliw, Srliw, Sraiw,
    Add, Sub, Sll, Slt, Sltu, Xor, Srl, Sra, Or, And, Addw, Subw, Sllw, Srlw, Sraw,
    Fence, FenceI, Ecall, Ebreak,
    Csr(CsrOp),
    // M
    Mul, Mulh, Mulhsu, Mulhu, Mulw, Div, Divu, Rem, Remu, Divw, Divuw, Remw, Remuw,
    // A
    Atomic(AtomicOp),
    // F and D
    Flw, Fld, Fsw, Fsd,
    Float(FloatOp),
    // Zba
    AddUw, Sh1add, Sh2add, Sh3add, Sh1addUw, Sh2addUw, Sh3addUw, SlliUw,
    // Zbb
    Andn, Orn, Xnor, Clz, Clzw, Ctz, Ctzw, Cpop, Cpopw, Max, Maxu, Min, Minu,
    SextB, SextH, ZextH, Rol, Rolw, Ror, Rorw, Rori, Roriw, OrcB, Rev8,
    // Zbs
    Bclr, Bclri, Bext, Bexti, Binv, Binvi, Bset, Bseti,
    // Zicond, Zicbom, Zicboz, Zawrs, Zimop, Zfa and Zfhmin
    CzeroEqz, CzeroNez, CboInval, CboClean, CboFlush, CboZero, WrsNto, WrsSto, MopR, MopRr,
    Fli, Flh, Fsh,
    // gem5
    M5,
}

/// How a CSR is changed, by a register or by an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum CsrOp { Write, Set, Clear, WriteImm, SetImm, ClearImm }

/// An atomic operation on a word or a doubleword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum AtomicOp {
    LoadReserved, StoreConditional, Swap, Add, Xor, And, Or, Min, Max, Minu, Maxu,
}

/// A floating-point operation in either precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum FloatOp {
    Add, Sub, Mul, Div, Sqrt, Madd, Msub, Nmsub, Nmadd,
    Sgnj, Sgnjn, Sgnjx, Min, Max, Eq, Lt, Le, Classify,
    ToI32, ToU32, ToI64, ToU64, FromI32, FromU32, FromI64, FromU64,
    ToBits, FromBits, Narrow, Widen,
    Minimum, Maximum, Integral, IntegralExact, ToI32Modular, LeQuiet, LtQuiet,
    HalfToBits, HalfFromBits, FromHalf, SingleToHalf, DoubleToHalf,
}
