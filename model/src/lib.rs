//! Whatever produces an execution: an out-of-order core, its RISC-V emulator, and trace readers.

#[allow(dead_code)]
mod assembler;
