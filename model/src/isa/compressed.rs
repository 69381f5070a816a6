//! The C, Zcb and Zcmop extensions: each 16-bit encoding, decoded as the instruction that it expands to.

use super::{Inst, Op, Op::*, encoding::field, reg::FIRST_FLOAT};

const ZERO: u8 = 0;
const RA: u8 = 1;
const SP: u8 = 2;

fn expansion(op: Op, rd: u8, rs1: u8, rs2: u8, imm: i32) -> Inst {
    let mut inst = Inst::new(op, 2);
    (inst.rd, inst.rs1, inst.rs2, inst.imm) = (rd, rs1, rs2, imm);
    inst
}

/// `None` for a reserved encoding.
pub(super) fn decode(bits: u32) -> Option<Inst> {
    let f = |high, low| field(bits, high, low);
    let bit = |at| f(at, at);
    let sign = -bit(12);
    let (rd, rs2) = (f(11, 7) as u8, f(6, 2) as u8);
    // The three-bit register fields, which name x8 to x15.
    let (high, low) = (8 + f(9, 7) as u8, 8 + f(4, 2) as u8);

    let imm = sign << 5 | f(6, 2);
    let shift = imm & 63;
    let word = bit(5) << 6 | f(12, 10) << 3 | bit(6) << 2;
    let double = f(6, 5) << 6 | f(12, 10) << 3;
    let stack_load = f(4, 2) << 6 | bit(12) << 5 | f(6, 5) << 3;
    let stack_store = f(9, 7) << 6 | f(12, 10) << 3;
    let branch = sign << 8 | f(6, 5) << 6 | bit(2) << 5 | f(11, 10) << 3 | f(4, 3) << 1;

    Some(match (f(1, 0), f(15, 13)) {
        (0, 0) if f(12, 5) != 0 => {
            let offset = f(10, 7) << 6 | f(12, 11) << 4 | bit(5) << 3 | bit(6) << 2;
            expansion(Addi, low, SP, 0, offset)
        }
        (0, 1) => expansion(Fld, FIRST_FLOAT + low, high, 0, double),
        (0, 2) => expansion(Lw, low, high, 0, word),
        (0, 3) => expansion(Ld, low, high, 0, double),
        (0, 4) => match (f(12, 10), bit(6), bit(5) << 1) {
            (0, odd, even) => expansion(Lbu, low, high, 0, even | odd),
            (1, signed, even) => expansion([Lhu, Lh][signed as usize], low, high, 0, even),
            (2, odd, even) => expansion(Sb, 0, high, low, even | odd),
            (3, 0, even) => expansion(Sh, 0, high, low, even),
            _ => return None,
        },
        (0, 5) => expansion(Fsd, 0, high, FIRST_FLOAT + low, double),
        (0, 6) => expansion(Sw, 0, high, low, word),
        (0, 7) => expansion(Sd, 0, high, low, double),

        (1, 0) => expansion(Addi, rd, rd, 0, imm),
        (1, 1) if rd != ZERO => expansion(Addiw, rd, rd, 0, imm),
        (1, 2) => expansion(Addi, rd, ZERO, 0, imm),
        (1, 3) if imm != 0 && rd == SP => {
            let offset = sign << 9 | f(4, 3) << 7 | bit(5) << 6 | bit(2) << 5 | bit(6) << 4;
            expansion(Addi, SP, SP, 0, offset)
        }
        (1, 3) if imm != 0 => expansion(Lui, rd, 0, 0, imm << 12),
        // `c.mop`, which does nothing.
        (1, 3) if rd % 2 == 1 && rd < 16 => expansion(Addi, ZERO, ZERO, 0, 0),
        (1, 4) => match f(11, 10) {
            0 => expansion(Srli, high, high, 0, shift),
            1 => expansion(Srai, high, high, 0, shift),
            2 => expansion(Andi, high, high, 0, imm),
            _ => {
                match [Sub, Xor, Or, And, Subw, Addw, Mul].get((bit(12) << 2 | f(6, 5)) as usize) {
                    Some(&op) => expansion(op, high, high, low, 0),
                    None => {
                        let unary = [
                            (Andi, 255),
                            (SextB, 0),
                            (ZextH, 0),
                            (SextH, 0),
                            (AddUw, 0),
                            (Xori, -1),
                        ];
                        let &(op, imm) = unary.get(f(4, 2) as usize)?;
                        expansion(op, high, high, ZERO, imm)
                    }
                }
            }
        },
        (1, 5) => {
            let upper = sign << 11 | bit(8) << 10 | f(10, 9) << 8 | bit(6) << 7 | bit(7) << 6;
            expansion(Jal, ZERO, 0, 0, upper | bit(2) << 5 | bit(11) << 4 | f(5, 3) << 1)
        }
        (1, 6) => expansion(Beq, 0, high, ZERO, branch),
        (1, 7) => expansion(Bne, 0, high, ZERO, branch),

        (2, 0) => expansion(Slli, rd, rd, 0, shift),
        (2, 1) => expansion(Fld, FIRST_FLOAT + rd, SP, 0, stack_load),
        (2, 2) if rd != ZERO => {
            expansion(Lw, rd, SP, 0, f(3, 2) << 6 | bit(12) << 5 | f(6, 4) << 2)
        }
        (2, 3) if rd != ZERO => expansion(Ld, rd, SP, 0, stack_load),
        (2, 4) => match (bit(12), rd, rs2) {
            (0, ZERO, ZERO) => return None,
            (0, _, ZERO) => expansion(Jalr, ZERO, rd, 0, 0),
            (0, _, _) => expansion(Add, rd, ZERO, rs2, 0),
            (_, ZERO, ZERO) => expansion(Ebreak, 0, 0, 0, 0),
            (_, _, ZERO) => expansion(Jalr, RA, rd, 0, 0),
            _ => expansion(Add, rd, rd, rs2, 0),
        },
        (2, 5) => expansion(Fsd, 0, SP, FIRST_FLOAT + rs2, stack_store),
        (2, 6) => expansion(Sw, 0, SP, rs2, f(8, 7) << 6 | f(12, 9) << 2),
        (2, 7) => expansion(Sd, 0, SP, rs2, stack_store),
        _ => return None,
    })
}
