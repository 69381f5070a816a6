//! A small RV64 assembler, for code that is generated rather than compiled.
//!
//! Each operation's discriminant is its encoding with the operand fields zero. Only this crate's
//! own generators call it, so an operand that does not fit is a bug and panics.

/// An integer register, `x0` to `x31`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct X(pub(crate) u8);

impl X {
    pub(crate) const ZERO: X = X(0);
    pub(crate) const RA: X = X(1);
    pub(crate) const SP: X = X(2);
    pub(crate) const A0: X = X(10);
    pub(crate) const A7: X = X(17);
}

/// A floating-point register, `f0` to `f31`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct F(pub(crate) u8);

/// `rd = rs1 op rs2`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Op {
    Add = 0x0000_0033,
    Sub = 0x4000_0033,
    Sll = 0x0000_1033,
    Xor = 0x0000_4033,
    Or = 0x0000_6033,
    And = 0x0000_7033,
    Mul = 0x0200_0033,
    Mulhu = 0x0200_3033,
    Divu = 0x0200_5033,
    /// `amoadd.d`: adds `rs2` to the doubleword at `rs1`, and leaves its old value in `rd`.
    AtomicAdd = 0x0000_302f,
}

/// `rd = rs1 op immediate`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Imm {
    Add = 0x0013,
    Sll = 0x1013,
    Srl = 0x5013,
    And = 0x7013,
}

/// The bit counts of Zbb.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Count {
    LeadingZeros = 0x6000_1013,
    Ones = 0x6020_1013,
}

/// The size of a memory access. Loads extend the sign.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Size {
    Byte = 0x0000,
    Word = 0x2000,
    Double = 0x3000,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) enum If {
    Eq = 0x0063,
    Ne = 0x1063,
    Ltu = 0x6063,
    Geu = 0x7063,
}

/// `rd = rs1 op rs2` in double precision, with the dynamic rounding mode.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Float {
    Add = 0x0200_7053,
    Sub = 0x0a00_7053,
    Mul = 0x1200_7053,
    Div = 0x1a00_7053,
}

/// A control and status register.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Csr {
    FloatFlags = 0x001,
}

/// A place in the code, which may be named before it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(usize);

/// How an instruction holds the distance to its label.
enum Reach {
    Branch,
    Jump,
    /// An `auipc`, and the low twelve bits in the instruction after it.
    Pair,
}

/// Position-independent code in the making. Every instruction is four bytes.
#[derive(Default)]
pub(crate) struct Assembler {
    words: Vec<u32>,
    /// The index in `words` of each bound label.
    labels: Vec<Option<usize>>,
    uses: Vec<(usize, Reach, Label)>,
}

impl Assembler {
    /// The bytes emitted so far: the offset of the next instruction.
    pub(crate) fn offset(&self) -> u64 {
        4 * self.words.len() as u64
    }

    /// A label to [`bind`](Self::bind) later.
    pub(crate) fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub(crate) fn bind(&mut self, label: Label) {
        assert!(self.labels[label.0].replace(self.words.len()).is_none(), "{label:?} bound twice");
    }

    /// A label for the next instruction.
    pub(crate) fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub(crate) fn op(&mut self, op: Op, rd: X, rs1: X, rs2: X) {
        self.emit(op as u32, rd.0, rs1.0, rs2.0);
    }

    pub(crate) fn imm(&mut self, op: Imm, rd: X, rs1: X, value: i32) {
        assert!(!matches!(op, Imm::Sll | Imm::Srl) || (0..64).contains(&value), "shift by {value}");
        self.emit(op as u32 | signed(value.into(), 12) << 20, rd.0, rs1.0, 0);
    }

    pub(crate) fn count(&mut self, op: Count, rd: X, rs1: X) {
        self.emit(op as u32, rd.0, rs1.0, 0);
    }

    /// Loads any constant, in one to eight instructions.
    pub(crate) fn li(&mut self, rd: X, value: i64) {
        let low = (value << 52 >> 52) as i32;
        let high = value.wrapping_sub(low.into());
        if high == 0 {
            return self.imm(Imm::Add, rd, X::ZERO, low);
        }
        if let Ok(high) = i32::try_from(high) {
            self.emit(0x37 | high as u32, rd.0, 0, 0);
        } else {
            self.li(rd, high >> 12);
            self.imm(Imm::Sll, rd, rd, 12);
        }
        if low != 0 {
            self.imm(Imm::Add, rd, rd, low);
        }
    }

    /// Loads a label's address, in two instructions.
    pub(crate) fn la(&mut self, rd: X, label: Label) {
        self.refer(Reach::Pair, label);
        self.emit(0x17, rd.0, 0, 0);
        self.imm(Imm::Add, rd, rd, 0);
    }

    pub(crate) fn load(&mut self, size: Size, rd: X, base: X, offset: i32) {
        self.emit(0x03 | size as u32 | signed(offset.into(), 12) << 20, rd.0, base.0, 0);
    }

    pub(crate) fn store(&mut self, size: Size, value: X, base: X, offset: i32) {
        let offset = signed(offset.into(), 12);
        self.emit(0x23 | size as u32 | (offset >> 5) << 25, offset as u8 & 31, base.0, value.0);
    }

    /// A conditional branch, which reaches 4 KiB either way.
    #[cfg(test)]
    pub(crate) fn load_float(&mut self, rd: F, base: X) {
        self.emit(0x3007, rd.0, base.0, 0);
    }

    #[cfg(test)]
    pub(crate) fn store_float(&mut self, value: F, base: X) {
        self.emit(0x3027, 0, base.0, value.0);
    }

    pub(crate) fn branch(&mut self, condition: If, rs1: X, rs2: X, target: Label) {
        self.refer(Reach::Branch, target);
        self.emit(condition as u32, 0, rs1.0, rs2.0);
    }

    /// A jump (`link` is zero) or a call (`link` is `ra`), which reaches 1 MiB either way.
    pub(crate) fn jal(&mut self, link: X, target: Label) {
        self.refer(Reach::Jump, target);
        self.emit(0x6f, link.0, 0, 0);
    }

    /// An indirect jump or call; `jalr(ZERO, RA)` returns.
    pub(crate) fn jalr(&mut self, link: X, target: X) {
        self.emit(0x67, link.0, target.0, 0);
    }

    pub(crate) fn float(&mut self, op: Float, rd: F, rs1: F, rs2: F) {
        self.emit(op as u32, rd.0, rs1.0, rs2.0);
    }

    /// `fcvt.d.l`: the double nearest to a signed integer.
    pub(crate) fn convert(&mut self, rd: F, rs1: X) {
        self.emit(0xd220_7053, rd.0, rs1.0, 0);
    }

    pub(crate) fn read_csr(&mut self, rd: X, csr: Csr) {
        self.emit(0x2073 | (csr as u32) << 20, rd.0, 0, 0);
    }

    pub(crate) fn write_csr(&mut self, csr: Csr, rs1: X) {
        self.emit(0x1073 | (csr as u32) << 20, 0, rs1.0, 0);
    }

    pub(crate) fn ecall(&mut self) {
        self.words.push(0x73);
    }

    /// Ends the program with status 0, in three instructions.
    pub(crate) fn exit(&mut self) {
        self.li(X::A0, 0);
        self.li(X::A7, 93);
        self.ecall();
    }

    /// The code, with every label resolved.
    pub(crate) fn finish(mut self) -> Vec<u8> {
        for (at, reach, label) in self.uses {
            let target = self.labels[label.0].expect("every label in use is bound");
            let distance = 4 * (target as i64 - at as i64);
            self.words[at] |= match reach {
                Reach::Branch => {
                    let d = signed(distance, 13);
                    (d >> 12) << 31 | (d & 0x7e0) << 20 | (d & 0x1e) << 7 | (d & 0x800) >> 4
                }
                Reach::Jump => {
                    let d = signed(distance, 21);
                    (d >> 20) << 31 | (d & 0x7fe) << 20 | (d & 0x800) << 9 | d & 0xff000
                }
                Reach::Pair => {
                    self.words[at + 1] |= (distance as u32) << 20;
                    signed(distance + 0x800, 32) & !0xfff
                }
            };
        }
        self.words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    fn refer(&mut self, reach: Reach, label: Label) {
        self.uses.push((self.words.len(), reach, label));
    }

    fn emit(&mut self, fixed: u32, rd: u8, rs1: u8, rs2: u8) {
        assert!(rd | rs1 | rs2 < 32, "there are 32 registers");
        self.words.push(fixed | u32::from(rd) << 7 | u32::from(rs1) << 15 | u32::from(rs2) << 20);
    }
}

/// `value` in two's complement, in a field of `bits` bits.
fn signed(value: i64, bits: u32) -> u32 {
    assert!(matches!(value >> (bits - 1), 0 | -1), "{value} does not fit {bits} bits");
    (value & ((1 << bits) - 1)) as u32
}
