//! The three instructions that the emulator's kernel adds to a program with threads or signals.

use cyclestack_spec::{Function, Pc};

use super::Program;
use crate::assembler::{Assembler, X};
use crate::emulator::MAPPINGS_END;

/// Where a signal handler returns to. Unwinders know this code by its bytes.
pub(crate) const SIGNAL_RETURN: u64 = MAPPINGS_END;
/// An `ecall` that stands for the kernel's taking over unasked, to change threads or to start a
/// signal handler. Its flush is thus charged to no instruction of the program.
pub(crate) const CONTEXT_SWITCH: u64 = SIGNAL_RETURN + 8;

pub(crate) fn code() -> Program {
    const RT_SIGRETURN: i64 = 139;
    let mut asm = Assembler::default();
    asm.li(X::A7, RT_SIGRETURN);
    asm.ecall();
    asm.ecall();
    let functions = vec![
        Function::new("[signal return]".into(), Pc(SIGNAL_RETURN)..Pc(CONTEXT_SWITCH)),
        Function::new("[context switch]".into(), Pc(CONTEXT_SWITCH)..Pc(CONTEXT_SWITCH + 4)),
    ];
    Program::from_image("[kernel]", SIGNAL_RETURN, asm.finish(), Vec::new(), functions)
}
