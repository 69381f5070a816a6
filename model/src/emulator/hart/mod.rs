//! A hart: its registers, its memory, and what each instruction does to them. It knows no
//! operating system.

mod atomic;
mod csr;
mod execute;
pub(super) mod float;

use super::code::Code;
use super::memory::Memory;
use crate::isa::Inst;
pub(super) use float::Status;

pub(super) const SP: usize = 2;
pub(super) const A0: usize = 10;

/// The registers of a thread.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// Indexed as in [`Inst`].
    pub registers: [u64; 64],
    pub pc: u64,
    pub fcsr: float::Status,
}

pub(super) struct Hart {
    /// Indexed as in [`Inst`]; there are 256 so that a `u8` needs no bounds check.
    pub registers: [u64; 256],
    pub pc: u64,
    pub fcsr: float::Status,
    /// The address of the last `lr`, until an `sc`.
    pub reservation: Option<u64>,
    pub memory: Memory,
    pub code: Code,
    /// How many it has executed.
    pub instructions: u64,
}

impl Hart {
    pub fn new(memory: Memory) -> Hart {
        let (registers, fcsr, code) = ([0; 256], Status::default(), Code::new());
        Hart { registers, pc: 0, fcsr, reservation: None, memory, code, instructions: 0 }
    }

    pub fn context(&self) -> Context {
        let registers = std::array::from_fn(|index| self.registers[index]);
        Context { registers, pc: self.pc, fcsr: self.fcsr }
    }

    pub fn switch_to(&mut self, context: &Context) {
        self.registers[..context.registers.len()].copy_from_slice(&context.registers);
        (self.pc, self.fcsr) = (context.pc, context.fcsr);
    }

    /// Where `inst` accesses memory, if it does.
    #[inline(always)]
    pub fn address(&self, inst: &Inst) -> u64 {
        self.registers[usize::from(inst.rs1)].wrapping_add_signed(inst.imm.into())
    }
}
