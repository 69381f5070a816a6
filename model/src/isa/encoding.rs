//! One row of an extension's table: fixed bits, and the operands that fill the others.

use super::{Inst, Op, reg::FIRST_FLOAT};

/// A field of a 32-bit instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Operand {
    Xd, Xs1, Xs2, Fd, Fs1, Fs2, Fs3,
    Imm, UpperImm, Shift, WordShift,
    /// A base register and an offset, as a load or `jalr` has them.
    LoadAddress,
    StoreAddress,
    /// A base register, with the size and ordering bits that every atomic has.
    AtomicAddress,
    BlockAddress,
    BranchTarget, JumpTarget,
    Precision, Rounding,
    /// A rounding mode that is part of the fixed bits.
    TowardZero,
    /// An index into `fli`'s table.
    Constant,
    /// Which may-be-operation it is, of those with one source and of those with two.
    MopNumber, MopPairNumber,
    CsrNumber, CsrImm,
    /// A fence's fields, which one hart may ignore.
    Ignored,
}

impl Operand {
    const fn mask(self) -> u32 {
        use Operand::*;
        match self {
            Xd | Fd => 0x0000_0f80,
            Xs1 | Fs1 | CsrImm | BlockAddress | Constant => 0x000f_8000,
            Xs2 | Fs2 | WordShift => 0x01f0_0000,
            Fs3 => 0xf800_0000,
            Imm | CsrNumber => 0xfff0_0000,
            UpperImm | JumpTarget => 0xffff_f000,
            Shift => 0x03f0_0000,
            LoadAddress => 0xffff_8000,
            StoreAddress => 0xfe0f_8f80,
            AtomicAddress => 0x060f_9000,
            BranchTarget => 0xfe00_0f80,
            Precision => 0x0200_0000,
            Rounding => 0x0000_7000,
            TowardZero => 0,
            MopNumber => 0x4c30_0000,
            MopPairNumber => 0x4c00_0000,
            Ignored => 0xffff_8f80,
        }
    }

    fn extract(self, bits: u32, inst: &mut Inst) {
        use Operand::*;
        let field = |high, low| field(bits, high, low);
        let register = |low| field(low + 4, low) as u8;
        let sign = bits as i32 >> 31;
        match self {
            Xd => inst.rd = register(7),
            Xs1 | BlockAddress => inst.rs1 = register(15),
            Xs2 => inst.rs2 = register(20),
            Fd => inst.rd = FIRST_FLOAT + register(7),
            Fs1 => inst.rs1 = FIRST_FLOAT + register(15),
            Fs2 => inst.rs2 = FIRST_FLOAT + register(20),
            Fs3 => inst.rs3 = FIRST_FLOAT + register(27),
            Imm => inst.imm = bits as i32 >> 20,
            UpperImm => inst.imm = (bits & self.mask()) as i32,
            Shift | WordShift | CsrNumber => inst.imm = ((bits & self.mask()) >> 20) as i32,
            LoadAddress => (inst.rs1, inst.imm) = (register(15), bits as i32 >> 20),
            StoreAddress => {
                inst.rs1 = register(15);
                inst.imm = sign << 11 | field(30, 25) << 5 | field(11, 7);
            }
            AtomicAddress => {
                inst.rs1 = register(15);
                inst.double = field(12, 12) == 1;
                inst.mode = field(26, 25) as u8;
            }
            BranchTarget => {
                inst.imm = sign << 12 | field(7, 7) << 11 | field(30, 25) << 5 | field(11, 8) << 1;
            }
            JumpTarget => {
                inst.imm =
                    sign << 20 | field(19, 12) << 12 | field(20, 20) << 11 | field(30, 21) << 1;
            }
            Precision => inst.double = field(25, 25) == 1,
            Rounding | TowardZero => inst.mode = field(14, 12) as u8,
            CsrImm | Constant => inst.mode = register(15),
            MopNumber => inst.imm = field(30, 30) << 4 | field(27, 26) << 2 | field(21, 20),
            MopPairNumber => inst.imm = field(30, 30) << 2 | field(27, 26),
            Ignored => {}
        }
    }
}

/// Bits `high` down to `low`.
pub(super) fn field(bits: u32, high: u32, low: u32) -> i32 {
    (bits >> low & ((2 << (high - low)) - 1)) as i32
}

pub(super) struct Encoding {
    /// `#` stands for `s` or `d`, and `@` for `w` or `d`, according to [`Inst::double`].
    /// `%` stands for the immediate.
    pub(super) mnemonic: &'static str,
    pub(super) op: Op,
    /// In assembly order.
    pub(super) operands: &'static [Operand],
    pub(super) fixed_bits: u32,
    pub(super) fixed_mask: u32,
}

/// The instruction that is `fixed_bits` when all its operand fields are zero.
pub(super) const fn row(
    mnemonic: &'static str,
    fixed_bits: u32,
    op: Op,
    operands: &'static [Operand],
) -> Encoding {
    let (mut fixed_mask, mut index) = (u32::MAX, 0);
    while index < operands.len() {
        fixed_mask &= !operands[index].mask();
        index += 1;
    }
    assert!(fixed_bits & !fixed_mask == 0, "an operand overlaps the fixed bits");
    Encoding { mnemonic, op, operands, fixed_bits, fixed_mask }
}

/// The operands of most instructions.
pub(super) const REGISTERS: &[Operand] = &[Operand::Xd, Operand::Xs1, Operand::Xs2];

impl Encoding {
    pub(super) fn decode(&self, bits: u32) -> Option<Inst> {
        if bits & self.fixed_mask != self.fixed_bits {
            return None;
        }
        let mut inst = Inst::new(self.op, 4);
        for operand in self.operands {
            operand.extract(bits, &mut inst);
        }
        let reserved = self.operands.contains(&Operand::Rounding) && matches!(inst.mode, 5 | 6);
        (!reserved).then_some(inst)
    }
}
