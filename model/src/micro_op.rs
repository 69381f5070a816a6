//! What the core runs: micro-ops of no particular instruction set.

use cyclestack_spec::Kind;

/// The kind of work that a micro-op is. Those that a stage treats alike stand together, so that one
/// comparison finds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Alu,
    /// Arithmetic on the instruction's own address.
    ReadPc,
    BitCount,
    /// Stands in for code that a trace has not shown, on a wrong path.
    Filler,
    Mul,
    FpAdd,
    FpMul,
    FpFma,
    /// The other quick operations within the floating-point registers.
    FpMisc,
    IntToFloat,
    /// Comparisons too.
    FloatToInt,
    Div,
    FpDiv,
    FpSqrt,
    Store,
    FloatStore,
    Load,
    Atomic,
    Branch,
    Jump,
    Call,
    IndirectJump,
    IndirectCall,
    Return,
    /// An access to a control register.
    Csr,
    Fence,
    /// A fence after which fetch sees what has been stored.
    CodeFence,
    SystemCall,
    /// Stops the program if executed.
    Illegal,
    /// An exception or an interrupt, which is taken after the instruction that this ends.
    Trap,
}

impl Class {
    #[rustfmt::skip]
    pub const ALL: [Class; 30] = {
        use Class::*;
        [
            Alu, ReadPc, BitCount, Mul, FpAdd, FpMul, FpFma, FpMisc, IntToFloat, FloatToInt, Div, FpDiv,
            FpSqrt, Store, FloatStore, Load, Atomic, Branch, Jump, Call, IndirectJump, IndirectCall,
            Return, Csr, Fence, CodeFence, SystemCall, Illegal, Filler, Trap,
        ]
    };

    #[inline]
    pub fn kind(self) -> Kind {
        use Class::*;
        match self {
            Alu | ReadPc | BitCount => Kind::Integer,
            Filler => Kind::Unknown,
            Mul => Kind::Multiply,
            Div => Kind::Divide,
            FpAdd | FpMul | FpFma | FpMisc | IntToFloat | FloatToInt | FpDiv | FpSqrt => {
                Kind::Float
            }
            Load | Atomic => Kind::Load,
            Store | FloatStore => Kind::Store,
            Branch => Kind::Branch,
            Jump | Call => Kind::Jump,
            IndirectJump | IndirectCall => Kind::Indirect,
            Return => Kind::Return,
            Csr | Fence | CodeFence | SystemCall | Illegal | Trap => Kind::System,
        }
    }

    #[inline]
    pub fn loads(self) -> bool {
        matches!(self, Class::Load | Class::Atomic)
    }

    #[inline]
    pub fn stores(self) -> bool {
        matches!(self, Class::Store | Class::FloatStore)
    }

    /// Whether it loads or stores.
    #[inline]
    pub fn accesses(self) -> bool {
        self.loads() || self.stores()
    }

    #[inline]
    pub fn divides(self) -> bool {
        matches!(self, Class::Div | Class::FpDiv | Class::FpSqrt)
    }

    #[inline]
    pub fn transfers_control(self) -> bool {
        use Class::*;
        matches!(self, Branch | Jump | Call | IndirectJump | IndirectCall | Return)
    }

    /// Whether it transfers control to a target that its encoding gives.
    #[inline]
    pub fn is_direct(self) -> bool {
        matches!(self, Class::Branch | Class::Jump | Class::Call)
    }

    /// Whether it transfers control, or may flush when it commits.
    #[inline]
    pub fn may_lead_elsewhere(self) -> bool {
        self == Class::Atomic || self.transfers_control() || self.is_system()
    }

    #[inline]
    pub fn is_system(self) -> bool {
        use Class::*;
        matches!(self, Csr | Fence | CodeFence | SystemCall | Illegal | Trap)
    }
}

/// An architectural register of any file, by a number that the feed chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reg(pub u8);

impl Reg {
    /// No register, or one that carries no dependence.
    pub const NONE: Reg = Reg(0);
    /// The length of a table that any register indexes.
    pub const COUNT: usize = 1 << u8::BITS;

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// How many registers of each file a micro-op writes: at most two in all.
#[derive(Clone, Copy)]
pub(crate) struct Writes {
    pub integers: u8,
    pub floats: u8,
}

/// A class and what it writes in one number, by which the core looks up what a micro-op needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u8);

impl Shape {
    /// The length of a table that any shape indexes.
    pub const COUNT: usize = 1 << u8::BITS;

    pub const fn new(class: Class, Writes { integers, floats }: Writes) -> Shape {
        Shape(class as u8 * 7 + integers * 3 + floats)
    }

    pub fn all() -> impl Iterator<Item = (Class, Writes)> {
        let writes = (0..7).map(|both| Writes { integers: both / 3, floats: both % 3 });
        Class::ALL.into_iter().flat_map(move |class| writes.clone().map(move |it| (class, it)))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// One operation, with one access to memory at most. A feed cracks an instruction that has more
/// registers or addresses into several, which all have its address and length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MicroOp {
    pub class: Class,
    pub shape: Shape,
    pub destinations: [Reg; 2],
    /// A store's data is in the second, and its address comes from the others.
    pub sources: [Reg; 4],
    /// The bytes of its instruction.
    pub length: u8,
    /// The bytes that it loads or stores.
    pub access_bytes: u8,
    /// Whether it is a later micro-op of the same instruction as the one before it.
    pub continues: bool,
    /// For an integer division whose operands are known: see [`division_steps`]. Otherwise 0.
    pub division_steps: u8,
    /// From its address to its target, if it [is direct](Class::is_direct).
    pub offset: i32,
}

/// The steps of a divider that finds one bit a step, like Rocket's and BOOM's. It skips the leading
/// zeros of the quotient, unless the divisor is the longer. Negating the operands takes a step, and
/// so does negating the result: the quotient, or else the `remainder`.
pub(crate) fn division_steps(dividend: i128, divisor: i128, remainder: bool) -> u8 {
    let top = |value: i128| value.unsigned_abs().max(1).ilog2();
    let bits = if divisor == 0 { 64 } else { top(dividend).wrapping_sub(top(divisor)) % 64 + 2 };
    let negative = (dividend < 0) ^ (divisor < 0 && !remainder);
    bits.min(64) as u8 + u8::from(dividend < 0 || divisor < 0) + u8::from(negative)
}

/// A micro-op as it runs once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub pc: u64,
    /// The address of the next micro-op. On a wrong path, that of the next one in memory.
    pub next_pc: u64,
    /// Where it loads or stores. A wrong path has no such addresses.
    pub address: u64,
    pub op: MicroOp,
}

impl Step {
    /// What fills storage that holds no step yet.
    pub const BLANK: Step = Step {
        pc: 0,
        next_pc: 0,
        address: 0,
        op: MicroOp {
            class: Class::Illegal,
            shape: Shape::new(Class::Illegal, Writes { integers: 0, floats: 0 }),
            destinations: [Reg::NONE; 2],
            sources: [Reg::NONE; 4],
            length: 1,
            access_bytes: 0,
            continues: false,
            division_steps: 0,
            offset: 0,
        },
    };

    /// The address just after its instruction.
    #[inline]
    pub fn end(&self) -> u64 {
        self.pc.wrapping_add(self.op.length.into())
    }

    #[inline]
    pub fn last_byte(&self) -> u64 {
        self.end().wrapping_sub(1)
    }

    /// Where it goes if taken, if its encoding says.
    #[inline]
    pub fn target(&self) -> Option<u64> {
        self.op.class.is_direct().then(|| self.pc.wrapping_add_signed(self.op.offset.into()))
    }
}
