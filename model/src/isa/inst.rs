//! A decoded instruction, and what a timing model asks of it.

use super::reg::FIRST_FLOAT;
use super::{FloatOp, Op, Reg};

/// The kind of work an instruction is, as a timing model sees it. Those that a stage treats alike
/// stand together, so that one comparison finds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Alu,
    /// `clz`, `ctz` and `cpop`.
    BitCount,
    Mul,
    FpAdd,
    FpMul,
    FpFma,
    /// Comparisons, conversions, sign injections and moves.
    FpMisc,
    Div,
    FpDiv,
    FpSqrt,
    Store,
    Load,
    Atomic,
    Branch,
    Jump,
    Call,
    IndirectJump,
    IndirectCall,
    Return,
    Csr,
    Fence,
    FenceI,
    Ecall,
    /// Stops the program if executed: an unknown encoding or `ebreak`.
    Illegal,
}

impl Class {
    #[inline]
    pub(crate) fn loads(self) -> bool {
        matches!(self, Class::Load | Class::Atomic)
    }

    #[inline]
    pub(crate) fn divides(self) -> bool {
        matches!(self, Class::Div | Class::FpDiv | Class::FpSqrt)
    }

    #[inline]
    pub(crate) fn transfers_control(self) -> bool {
        use Class::*;
        matches!(self, Branch | Jump | Call | IndirectJump | IndirectCall | Return)
    }

    #[inline]
    pub(crate) fn is_system(self) -> bool {
        use Class::*;
        matches!(self, Csr | Fence | FenceI | Ecall | Illegal)
    }
}

/// The register file that an instruction writes to.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    None,
    Integer,
    Float,
}

/// A class and a destination in one number, by which a timing model looks up what an instruction needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u8);

impl Shape {
    /// The length of a table that any shape indexes with no check of bounds.
    pub(crate) const INDICES: usize = 1 << u8::BITS;

    pub(crate) const fn new(class: Class, destination: Destination) -> Shape {
        Shape(class as u8 * 3 + destination as u8)
    }

    pub(crate) fn all() -> impl Iterator<Item = (Class, Destination)> {
        use Class::*;
        let integer = [Alu, BitCount, Mul, Div, Load, Store, Atomic];
        let float = [FpAdd, FpMul, FpFma, FpDiv, FpSqrt, FpMisc];
        let control = [Branch, Jump, Call, IndirectJump, IndirectCall, Return];
        let system = [Csr, Fence, FenceI, Ecall, Illegal];
        let destinations = [Destination::None, Destination::Integer, Destination::Float];
        let classes = [&integer[..], &float, &control, &system].concat();
        classes.into_iter().flat_map(move |class| destinations.map(|it| (class, it)))
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// A decoded instruction. Registers are numbered as in [`Reg::index`]; an unused field is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Inst {
    pub(crate) op: Op,
    pub(crate) rd: u8,
    pub(crate) rs1: u8,
    pub(crate) rs2: u8,
    pub(crate) rs3: u8,
    /// A float's rounding mode, an atomic's ordering bits, or a CSR instruction's immediate.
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
            shape: Shape::new(class, Destination::None),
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

    #[inline]
    pub(crate) const fn shape(&self) -> Shape {
        self.shape
    }

    #[inline]
    pub(crate) fn dest(&self) -> Option<Reg> {
        Reg::new(self.rd)
    }

    /// The registers it reads. For a memory access the first is the address base.
    #[inline]
    pub(crate) fn sources(&self) -> [Option<Reg>; 3] {
        [Reg::new(self.rs1), Reg::new(self.rs2), Reg::new(self.rs3)]
    }

    /// Where a branch, jump or call at `pc` goes, if the encoding says.
    #[inline]
    pub(crate) fn target(&self, pc: u64) -> Option<u64> {
        matches!(self.class, Class::Branch | Class::Jump | Class::Call)
            .then(|| pc.wrapping_add_signed(self.imm.into()))
    }

    /// The size of its memory access, or 0 if it makes none.
    #[inline]
    pub(crate) fn access_bytes(&self) -> u8 {
        self.access_bytes
    }

    fn measure_access(self) -> u8 {
        match self.op {
            Op::Lb | Op::Lbu | Op::Sb => 1,
            Op::Lh | Op::Lhu | Op::Sh => 2,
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
            Lb | Lh | Lw | Ld | Lbu | Lhu | Lwu | Flw | Fld => Class::Load,
            Sb | Sh | Sw | Sd | Fsw | Fsd => Class::Store,
            Atomic(_) => Class::Atomic,
            Fence => Class::Fence,
            FenceI => Class::FenceI,
            Ecall => Class::Ecall,
            Csr(_) | M5 => Class::Csr,
            Mul | Mulh | Mulhsu | Mulhu | Mulw => Class::Mul,
            Div | Divu | Rem | Remu | Divw | Divuw | Remw | Remuw => Class::Div,
            Clz | Clzw | Ctz | Ctzw | Cpop | Cpopw => Class::BitCount,
            Float(FloatOp::Add | FloatOp::Sub) => Class::FpAdd,
            Float(FloatOp::Mul) => Class::FpMul,
            Float(FloatOp::Madd | FloatOp::Msub | FloatOp::Nmsub | FloatOp::Nmadd) => Class::FpFma,
            Float(FloatOp::Div) => Class::FpDiv,
            Float(FloatOp::Sqrt) => Class::FpSqrt,
            Float(_) => Class::FpMisc,
            _ => Class::Alu,
        };
        let destination = match self.rd {
            0 => Destination::None,
            1..FIRST_FLOAT => Destination::Integer,
            _ => Destination::Float,
        };
        Self {
            class,
            shape: Shape::new(class, destination),
            access_bytes: self.measure_access(),
            ..self
        }
    }
}
