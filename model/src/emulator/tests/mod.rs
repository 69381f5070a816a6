//! Tests of the emulator, and what they share.

mod checkpoints;
mod distribution;
mod executables;
mod linux;
mod machine;
mod operands;
mod qemu;
mod sysroot;
mod system_calls;
mod threads;

use super::{Checkpoint, Emulator, Environment, Output};
use crate::assembler::{Assembler, X};
use crate::program::{Data, Program};

const CODE: u64 = 0x1_0000;
const DATA: u64 = 0x2_0000;
const ECALL: u32 = 0x73;

fn capturing() -> Environment {
    Environment { output: Output::Capture, ..Environment::default() }
}

/// These 32-bit instructions at [`CODE`], with four pages of zeros at [`DATA`].
fn program(instructions: &[u32]) -> Program {
    image(instructions.iter().flat_map(|bits| bits.to_le_bytes()).collect())
}

/// As [`program`], from the assembler.
fn assembled(code: impl FnOnce(&mut Assembler)) -> Program {
    let mut asm = Assembler::default();
    code(&mut asm);
    image(asm.finish())
}

fn image(code: Vec<u8>) -> Program {
    let data = Data { address: DATA, bytes: Vec::new(), size: 0x4000 };
    Program::from_image("test", CODE, code, vec![data], Vec::new())
}

/// A system call with constants for its first arguments.
fn call(asm: &mut Assembler, number: i64, arguments: &[i64]) {
    (X::A0.0..).zip(arguments).for_each(|(register, &value)| asm.li(X(register), value));
    asm.li(X::A7, number);
    asm.ecall();
}

/// A checkpoint at each of these instructions of one run.
fn checkpoints(
    program: &Program,
    environment: &Environment,
    at: impl IntoIterator<Item = u64>,
) -> Vec<Checkpoint> {
    let mut emulator = Emulator::new(program, environment).unwrap().isolated();
    at.into_iter().map(|at| emulator.run_to(at).map(|()| emulator.checkpoint()).unwrap()).collect()
}

/// The address of each instruction up to the exit, and that of the data it accesses.
fn steps(mut emulator: Emulator) -> Vec<(u64, u64)> {
    std::iter::from_fn(|| emulator.step().unwrap().map(|step| (step.pc, step.address))).collect()
}
