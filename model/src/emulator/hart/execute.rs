//! The meaning of each instruction. One flat `match` makes dispatch a single table jump.

use super::{Hart, atomic, csr, float};
use crate::emulator::fault::{Trap, Trapping};
use crate::isa::{BLOCK_BYTES, Inst, Op::*};

/// Sign-extends the low 32 bits.
pub(super) fn word(value: u64) -> u64 {
    value as i32 as u64
}

/// Zero-extends the low 32 bits.
fn unsigned_word(value: u64) -> u64 {
    value as u32 as u64
}

fn bit(index: u64) -> u64 {
    1 << (index % 64)
}

fn divide(a: u64, b: u64) -> u64 {
    if b == 0 { u64::MAX } else { (a as i64).wrapping_div(b as i64) as u64 }
}

fn remainder(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { (a as i64).wrapping_rem(b as i64) as u64 }
}

impl Hart {
    /// Returns where it jumps, if it does.
    #[inline(always)]
    pub fn execute(&mut self, pc: u64, inst: &Inst) -> Trapping<Option<u64>> {
        let a = self.registers[usize::from(inst.rs1)];
        let b = self.registers[usize::from(inst.rs2)];
        let imm = inst.imm as u64;
        let address = a.wrapping_add(imm);
        let relative = || pc.wrapping_add(imm);
        let memory = &mut self.memory;

        // An instruction without a result has `x0` for its destination.
        let result = match inst.op {
            Lui => imm,
            Auipc => relative(),
            Jal => return Ok(self.jump(pc, inst, relative())),
            Jalr => return Ok(self.jump(pc, inst, address & !1)),
            Beq => return Ok((a == b).then(relative)),
            Bne => return Ok((a != b).then(relative)),
            Blt => return Ok(((a as i64) < b as i64).then(relative)),
            Bge => return Ok((a as i64 >= b as i64).then(relative)),
            Bltu => return Ok((a < b).then(relative)),
            Bgeu => return Ok((a >= b).then(relative)),

            Lb => memory.load::<1>(address)? as i8 as u64,
            Lh => memory.load::<2>(address)? as i16 as u64,
            Lw => word(memory.load::<4>(address)?),
            Lbu => memory.load::<1>(address)?,
            Lhu => memory.load::<2>(address)?,
            Lwu => memory.load::<4>(address)?,
            Ld | Fld => memory.load::<8>(address)?,
            Flw => memory.load::<4>(address)? | float::NAN_BOX,
            Flh => memory.load::<2>(address)? | float::HALF_BOX,
            Sb => memory.store::<1>(address, b).map(|()| 0)?,
            Sh | Fsh => memory.store::<2>(address, b).map(|()| 0)?,
            Sw | Fsw => memory.store::<4>(address, b).map(|()| 0)?,
            Sd | Fsd => memory.store::<8>(address, b).map(|()| 0)?,

            Addi => a.wrapping_add(imm),
            Slti => u64::from((a as i64) < imm as i64),
            Sltiu => u64::from(a < imm),
            Xori => a ^ imm,
            Ori => a | imm,
            Andi => a & imm,
            Slli => a << (imm % 64),
            Srli => a >> (imm % 64),
            Srai => (a as i64 >> (imm % 64)) as u64,
            Addiw => word(a.wrapping_add(imm)),
            Slliw => word(a << (imm % 32)),
            Srliw => word(unsigned_word(a) >> (imm % 32)),
            Sraiw => (a as i32 >> (imm % 32)) as u64,
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Slt => u64::from((a as i64) < b as i64),
            Sltu => u64::from(a < b),
            Xor => a ^ b,
            Or => a | b,
            And => a & b,
            Sll => a << (b % 64),
            Srl => a >> (b % 64),
            Sra => (a as i64 >> (b % 64)) as u64,
            Addw => word(a.wrapping_add(b)),
            Subw => word(a.wrapping_sub(b)),
            Sllw => word(a << (b % 32)),
            Srlw => word(unsigned_word(a) >> (b % 32)),
            Sraw => (a as i32 >> (b % 32)) as u64,

            Mul => a.wrapping_mul(b),
            Mulh => ((a as i64 as i128 * b as i64 as i128) >> 64) as u64,
            Mulhsu => ((a as i64 as i128 * b as i128) >> 64) as u64,
            Mulhu => ((a as u128 * b as u128) >> 64) as u64,
            Mulw => word(a.wrapping_mul(b)),
            Div => divide(a, b),
            Divu => a.checked_div(b).unwrap_or(u64::MAX),
            Rem => remainder(a, b),
            Remu => a.checked_rem(b).unwrap_or(a),
            Divw => word(divide(word(a), word(b))),
            Divuw => word((a as u32).checked_div(b as u32).map_or(u64::MAX, u64::from)),
            Remw => word(remainder(word(a), word(b))),
            Remuw => word((a as u32).checked_rem(b as u32).map_or(a, u64::from)),

            AddUw => b.wrapping_add(unsigned_word(a)),
            Sh1add => b.wrapping_add(a << 1),
            Sh2add => b.wrapping_add(a << 2),
            Sh3add => b.wrapping_add(a << 3),
            Sh1addUw => b.wrapping_add(unsigned_word(a) << 1),
            Sh2addUw => b.wrapping_add(unsigned_word(a) << 2),
            Sh3addUw => b.wrapping_add(unsigned_word(a) << 3),
            SlliUw => unsigned_word(a) << (imm % 64),

            Andn => a & !b,
            Orn => a | !b,
            Xnor => !(a ^ b),
            Clz => a.leading_zeros().into(),
            Clzw => (a as u32).leading_zeros().into(),
            Ctz => a.trailing_zeros().into(),
            Ctzw => (a as u32).trailing_zeros().into(),
            Cpop => a.count_ones().into(),
            Cpopw => (a as u32).count_ones().into(),
            Max => (a as i64).max(b as i64) as u64,
            Maxu => a.max(b),
            Min => (a as i64).min(b as i64) as u64,
            Minu => a.min(b),
            SextB => a as i8 as u64,
            SextH => a as i16 as u64,
            ZextH => a as u16 as u64,
            Rol => a.rotate_left(b as u32),
            Rolw => (a as i32).rotate_left(b as u32) as u64,
            Ror => a.rotate_right(b as u32),
            Rorw => (a as i32).rotate_right(b as u32) as u64,
            Rori => a.rotate_right(imm as u32),
            Roriw => (a as i32).rotate_right(imm as u32) as u64,
            OrcB => u64::from_le_bytes(a.to_le_bytes().map(|byte| 0xff * u8::from(byte != 0))),
            Rev8 => a.swap_bytes(),

            Bclr => a & !bit(b),
            Bclri => a & !bit(imm),
            Bext => u64::from(a & bit(b) != 0),
            Bexti => u64::from(a & bit(imm) != 0),
            Binv => a ^ bit(b),
            Binvi => a ^ bit(imm),
            Bset => a | bit(b),
            Bseti => a | bit(imm),

            CzeroEqz => a * u64::from(b != 0),
            CzeroNez => a * u64::from(b == 0),

            Float(_) | Atomic(_) | Csr(_) | Fli | CboInval | CboClean | CboFlush | CboZero => {
                self.execute_group(inst, a, b)?
            }
            // A wait on a reservation may end at any time.
            Fence | WrsNto | WrsSto | MopR | MopRr => 0,
            FenceI => {
                self.code.flush();
                0
            }
            Ebreak => Trap::Breakpoint.raise()?,
            // The first two are the operating system's to carry out.
            Ecall | M5 | Illegal => Trap::illegal(inst.imm as u32).raise()?,
        };
        self.write_back(inst, result);
        Ok(None)
    }

    /// The operations with a second dispatch. Inlined, their operands would be loaded for all.
    #[inline(never)]
    fn execute_group(&mut self, inst: &Inst, a: u64, b: u64) -> Trapping<u64> {
        match inst.op {
            Float(op) => {
                let c = self.registers[usize::from(inst.rs3)];
                float::execute(op, inst.double, inst.mode, [a, b, c], &mut self.fcsr)
            }
            Atomic(op) => {
                atomic::execute(op, inst.double, a, b, &mut self.memory, &mut self.reservation)
            }
            Csr(op) => {
                // The unused one of the register and the immediate is zero.
                let (operand, has_operand) = (a | u64::from(inst.mode), inst.rs1 | inst.mode != 0);
                csr::execute(op, inst.imm, operand, has_operand, &mut self.fcsr, self.instructions)
            }
            Fli => Ok(float::constant(inst.mode, inst.double)),
            CboZero => {
                self.memory.store::<1>(a, 0)?;
                self.memory.write(a - a % BLOCK_BYTES, &[0; BLOCK_BYTES as usize]).map(|()| 0)
            }
            // Memory is coherent, so all that they can do is fault.
            CboInval | CboClean | CboFlush => self.memory.load::<1>(a),
            _ => unreachable!("{:?} has no second dispatch", inst.op),
        }
    }

    fn jump(&mut self, pc: u64, inst: &Inst, target: u64) -> Option<u64> {
        self.write_back(inst, pc + inst.len());
        Some(target)
    }

    pub fn write_back(&mut self, inst: &Inst, result: u64) {
        self.registers[usize::from(inst.rd)] = result;
        self.registers[0] = 0;
    }
}
