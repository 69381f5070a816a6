//! A decoded instruction, and the micro-op that it is to the core.

use super::reg::FIRST_FLOAT;
use super::{FloatOp, Op};
use crate::micro_op::{Class, MicroOp, Reg, Shape, Step, Writes, division_steps};

/// A decoded instruction. Registers are 0 to 31 for `x0` to `x31`, then 32 to 63 for `f0` to `f31`.
/// An unused field is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub(crate) op: Op,
    pub(crate) rd: u8,
    pub(crate) rs1: u8,
    pub(crate) rs2: u8,
    pub(crate) rs3: u8,
    /// A float's rounding mode, an atomic's ordering bits, or the immediate of `fli` or a CSR instruction.
    pub(crate) mode: u8,
    /// Whether a float or atomic operation is on 64 bits.
    pub(crate) double: bool,
    /// The immediate, a CSR's number, or an illegal instruction's bits.
    pub(crate) imm: i32,
    len: u8,
    class: Class,
    shape: Shape,
    access_bytes: u8,
}

impl Inst {
    /// An illegal instruction, to fill storage with.
    pub(crate) const BLANK: Inst = Inst::new(Op::Illegal, 2);

    /// An instruction of `len` bytes whose operands are yet to be filled in.
    pub(super) const fn new(op: Op, len: u8) -> Self {
        let (class, access_bytes) = (Class::Illegal, 0);
        Self {
            op,
            rd: 0,
            rs1: 0,
            rs2: 0,
            rs3: 0,
            mode: 0,
            double: false,
            imm: 0,
            len,
            class,
            shape: Step::BLANK.op.shape,
            access_bytes,
        }
    }

    pub(super) fn illegal(bits: u32, len: u8) -> Self {
        Self { imm: bits as i32, ..Self::new(Op::Illegal, len) }
    }

    /// Its length in bytes.
    #[inline]
    pub(crate) fn len(&self) -> u64 {
        self.len.into()
    }

    #[inline]
    pub(crate) fn class(&self) -> Class {
        self.class
    }

    /// Every instruction is one micro-op. This is its step at `pc`, if it neither jumps nor accesses memory.
    #[inline(always)]
    pub(crate) fn step(&self, pc: u64) -> Step {
        let op = MicroOp {
            class: self.class,
            shape: self.shape,
            destinations: [self.rd, 0].map(Reg),
            sources: [self.rs1, self.rs2, self.rs3, 0].map(Reg),
            length: self.len,
            access_bytes: self.access_bytes,
            continues: false,
            division_steps: 0,
            offset: self.imm,
        };
        Step { pc, next_pc: pc.wrapping_add(self.len()), address: 0, op }
    }

    /// As [`division_steps`], for a division whose source registers hold these values.
    pub(crate) fn division_steps(&self, operands: [u64; 2]) -> u8 {
        use Op::*;
        let [dividend, divisor] = operands.map(|value| match self.op {
            Div | Rem => i128::from(value as i64),
            Divw | Remw => i128::from(value as i32),
            Divuw | Remuw => i128::from(value as u32),
            _ => i128::from(value),
        });
        division_steps(dividend, divisor, matches!(self.op, Rem | Remu | Remw | Remuw))
    }

    /// Where a branch, jump or call at `pc` goes, if the encoding says.
    #[inline]
    pub(crate) fn target(&self, pc: u64) -> Option<u64> {
        self.step(pc).target()
    }

    fn measure_access(self) -> u8 {
        match self.op {
            Op::Lb | Op::Lbu | Op::Sb | Op::CboZero => 1,
            Op::Lh | Op::Lhu | Op::Sh | Op::Flh | Op::Fsh => 2,
            Op::Lw | Op::Lwu | Op::Sw | Op::Flw | Op::Fsw => 4,
            Op::Ld | Op::Sd | Op::Fld | Op::Fsd => 8,
            Op::Atomic(_) => 4 << u8::from(self.double),
            _ => 0,
        }
    }

    /// Fills in the class and the size of the access, once the operands are known.
    pub(super) fn classified(self) -> Self {
        use Op::*;
        // The ISA's hints for return stacks: `ra` and `t0` are the link registers.
        let is_link = |number| number == 1 || number == 5;
        let class = match self.op {
            Illegal | Ebreak => Class::Illegal,
            Jal if is_link(self.rd) => Class::Call,
            Jal => Class::Jump,
            Jalr if is_link(self.rd) => Class::IndirectCall,
            Jalr if is_link(self.rs1) => Class::Return,
            Jalr => Class::IndirectJump,
            Beq | Bne | Blt | Bge | Bltu | Bgeu => Class::Branch,
            Lb | Lh | Lw | Ld | Lbu | Lhu | Lwu | Flh | Flw | Fld => Class::Load,
            Sb | Sh | Sw | Sd | CboZero => Class::Store,
            Fsh | Fsw | Fsd => Class::FloatStore,
            Auipc => Class::ReadPc,
            Atomic(_) => Class::Atomic,
            Fence => Class::Fence,
            FenceI => Class::CodeFence,
            Ecall => Class::SystemCall,
            Csr(_) | M5 => Class::Csr,
            Mul | Mulh | Mulhsu | Mulhu | Mulw => Class::Mul,
            Div | Divu | Rem | Remu | Divw | Divuw | Remw | Remuw => Class::Div,
            Clz | Clzw | Ctz | Ctzw | Cpop | Cpopw => Class::BitCount,
            Float(FloatOp::Add | FloatOp::Sub) => Class::FpAdd,
            Float(FloatOp::Mul) => Class::FpMul,
            Float(FloatOp::Madd | FloatOp::Msub | FloatOp::Nmsub | FloatOp::Nmadd) => Class::FpFma,
            Float(FloatOp::Div) => Class::FpDiv,
            Float(FloatOp::Sqrt) => Class::FpSqrt,
            Float(_) if self.rd < FIRST_FLOAT => Class::FloatToInt,
            Float(_) if self.rs1 < FIRST_FLOAT => Class::IntToFloat,
            Float(_) | Fli => Class::FpMisc,
            _ => Class::Alu,
        };
        let writes = Writes {
            integers: (1..FIRST_FLOAT).contains(&self.rd).into(),
            floats: (self.rd >= FIRST_FLOAT).into(),
        };
        Self {
            class,
            shape: Shape::new(class, writes),
            access_bytes: self.measure_access(),
            ..self
        }
    }
}
