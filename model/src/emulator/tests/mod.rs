//! Tests of the emulator, and what they share.

mod executables;
mod machine;
mod operands;
mod qemu;
mod system_calls;

use super::{Environment, Output};
use crate::program::{Data, Program};

const CODE: u64 = 0x1_0000;
const DATA: u64 = 0x2_0000;
const ECALL: u32 = 0x73;

fn capturing() -> Environment {
    Environment { output: Output::Capture, ..Environment::default() }
}

/// These 32-bit instructions at [`CODE`], with four pages of zeros at [`DATA`].
fn program(instructions: &[u32]) -> Program {
    let code = instructions.iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let data = Data { address: DATA, bytes: Vec::new(), size: 0x4000 };
    Program::from_image("test", CODE, code, vec![data], Vec::new())
}
