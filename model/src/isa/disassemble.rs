//! Assembly text, with ABI register names and the usual pseudo-instructions.

use super::encoding::Operand::{self, *};
use super::{CONSTANTS, CsrOp, FloatOp, Inst, Op, encodings, reg::NAMES};

impl Inst {
    /// Its text when it stands at `pc`.
    pub(crate) fn disassemble(self, pc: u64) -> String {
        if let (Op::Ori, 0, kind @ (0 | 1 | 3)) = (self.op, self.rd, self.imm & 31) {
            let mnemonic = ["prefetch.i", "prefetch.r", "", "prefetch.w"][kind as usize];
            let mut prefetch = self;
            prefetch.imm -= kind;
            return prefetch.text(mnemonic, &[LoadAddress], pc);
        }
        match self.pseudo_instruction() {
            Some((mnemonic, operands)) => self.text(mnemonic, operands, pc),
            None => self.disassemble_plainly(pc),
        }
    }

    /// Its text without pseudo-instructions.
    pub(super) fn disassemble_plainly(self, pc: u64) -> String {
        match encodings().find(|encoding| encoding.op == self.op) {
            Some(encoding) => self.text(encoding.mnemonic, encoding.operands, pc),
            None if self.op == Op::M5 => format!("m5op {:#x}", self.imm),
            None => format!(".insn {:#01$x}", self.imm, 2 + 2 * self.len() as usize),
        }
    }

    fn pseudo_instruction(self) -> Option<(&'static str, &'static [Operand])> {
        let same_sources = self.rs1 == self.rs2;
        Some(match (self.op, self.rd, self.rs1, self.rs2, self.imm) {
            (Op::Addi, 0, 0, _, 0) => ("nop", &[]),
            (Op::Addi, _, 0, _, _) => ("li", &[Xd, Imm]),
            (Op::Addi, _, _, _, 0) => ("mv", &[Xd, Xs1]),
            (Op::Add, _, 0, _, _) => ("mv", &[Xd, Xs2]),
            (Op::Addiw, _, _, _, 0) => ("sext.w", &[Xd, Xs1]),
            (Op::AddUw, _, _, 0, _) => ("zext.w", &[Xd, Xs1]),
            (Op::Xori, _, _, _, -1) => ("not", &[Xd, Xs1]),
            (Op::Sub, _, 0, _, _) => ("neg", &[Xd, Xs2]),
            (Op::Subw, _, 0, _, _) => ("negw", &[Xd, Xs2]),
            (Op::Sltiu, _, _, _, 1) => ("seqz", &[Xd, Xs1]),
            (Op::Sltu, _, 0, _, _) => ("snez", &[Xd, Xs2]),
            (Op::Beq, _, _, 0, _) => ("beqz", &[Xs1, BranchTarget]),
            (Op::Bne, _, _, 0, _) => ("bnez", &[Xs1, BranchTarget]),
            (Op::Blt, _, _, 0, _) => ("bltz", &[Xs1, BranchTarget]),
            (Op::Bge, _, _, 0, _) => ("bgez", &[Xs1, BranchTarget]),
            (Op::Blt, _, 0, _, _) => ("bgtz", &[Xs2, BranchTarget]),
            (Op::Bge, _, 0, _, _) => ("blez", &[Xs2, BranchTarget]),
            (Op::Jal, 0, ..) => ("j", &[JumpTarget]),
            (Op::Jal, 1, ..) => ("jal", &[JumpTarget]),
            (Op::Jalr, 0, 1, _, 0) => ("ret", &[]),
            (Op::Jalr, 0, _, _, 0) => ("jr", &[Xs1]),
            (Op::Jalr, 1, _, _, 0) => ("jalr", &[Xs1]),
            (Op::Csr(CsrOp::Set), _, 0, _, 1) => ("frflags", &[Xd]),
            (Op::Csr(CsrOp::Write), 0, _, _, 1) => ("fsflags", &[Xs1]),
            (Op::Csr(CsrOp::Set), _, 0, _, _) => ("csrr", &[Xd, CsrNumber]),
            (Op::Csr(CsrOp::Write), 0, ..) => ("csrw", &[CsrNumber, Xs1]),
            (Op::Float(FloatOp::Sgnj), ..) if same_sources => ("fmv.#", &[Fd, Fs1]),
            (Op::Float(FloatOp::Sgnjn), ..) if same_sources => ("fneg.#", &[Fd, Fs1]),
            (Op::Float(FloatOp::Sgnjx), ..) if same_sources => ("fabs.#", &[Fd, Fs1]),
            _ => return None,
        })
    }

    fn text(self, mnemonic: &str, operands: &[Operand], pc: u64) -> String {
        let (precision, size) = if self.double { ("d", "d") } else { ("s", "w") };
        let mut text = mnemonic.replace('#', precision).replace('@', size);
        text = text.replace('%', &self.imm.to_string());
        if operands.contains(&AtomicAddress) {
            text += ["", ".rl", ".aq", ".aqrl"][usize::from(self.mode)];
        }
        for (index, operand) in operands.iter().filter_map(|&o| self.operand(o, pc)).enumerate() {
            text += if index == 0 { " " } else { ", " };
            text += &operand;
        }
        text
    }

    fn operand(self, operand: Operand, pc: u64) -> Option<String> {
        let name = |number: u8| NAMES[usize::from(number)];
        Some(match operand {
            Xd | Fd => name(self.rd).into(),
            Xs1 | Fs1 => name(self.rs1).into(),
            Xs2 | Fs2 => name(self.rs2).into(),
            Fs3 => name(self.rs3).into(),
            Imm | Shift | WordShift => self.imm.to_string(),
            UpperImm => format!("{:#x}", self.imm as u32 >> 12),
            LoadAddress | StoreAddress => format!("{}({})", self.imm, name(self.rs1)),
            AtomicAddress | BlockAddress => format!("({})", name(self.rs1)),
            BranchTarget | JumpTarget => format!("{:#x}", self.target(pc)?),
            // The dynamic mode goes without saying.
            Rounding | TowardZero => {
                (*["rne", "rtz", "rdn", "rup", "rmm"].get(usize::from(self.mode))?).into()
            }
            CsrNumber => match self.imm {
                0x001 => "fflags".into(),
                0x002 => "frm".into(),
                0x003 => "fcsr".into(),
                0xc00 => "cycle".into(),
                0xc01 => "time".into(),
                0xc02 => "instret".into(),
                number => format!("{number:#x}"),
            },
            CsrImm => self.mode.to_string(),
            Constant if self.mode == 1 => "min".into(),
            Constant => format!("{:?}", CONSTANTS[usize::from(self.mode)]).to_lowercase(),
            Precision | Ignored | MopNumber | MopPairNumber => return None,
        })
    }
}
