//! A profiler's interrupt handler: RISC-V code that saves the registers, copies sample records from
//! the hardware's buffer to a ring in memory, restores the registers and returns.
//!
//! It runs in an emulator of its own, whose addresses are moved above those of any program.

use std::ops::Range;

use cyclestack_spec::{Cycle, Pc, SourceError};

use crate::assembler::{Assembler, Csr, If, Imm, Op, Size, X};
use crate::core::{Feed, Interrupts};
use crate::emulator::{Emulator, Environment, Fault};
use crate::micro_op::Step;
use crate::program::{Data, Program};

/// What is added to every address of the handler's.
const KERNEL: u64 = 1 << 46;
const TEXT: u64 = 0x1_0000;
pub(super) const CODE: Range<Pc> = Pc(KERNEL + TEXT)..Pc(KERNEL + TEXT + 0x1000);

/// The most bytes that one interrupt copies.
pub(super) const MAX_BYTES: u32 = 16 << 20;
/// The size of the ring, which is Linux perf's default.
const RING_BYTES: u64 = 512 << 10;

/// The handler's data: two variables with the saved registers after them, the ring, the hardware's
/// buffer, and a list of each interrupt's bytes.
const STATE: u64 = 0x10_0000;
const RING: u64 = STATE + 0x1000;
const BUFFER: u64 = RING + RING_BYTES;
const SIZES: u64 = 0x1000_0000;

/// Offsets from `STATE`: the bytes in the buffer, and the place in the ring.
const FILLED: i32 = 0;
const RING_HEAD: i32 = 8;

struct Handler {
    emulator: Emulator,
    /// The handler proper, without the code that stands in for the hardware.
    body: Range<u64>,
    running: bool,
}

/// Each interrupt is a cycle, in ascending order, and at most [`MAX_BYTES`] to copy.
pub(super) fn interrupts(interrupts: &[(Cycle, u32)]) -> Result<Interrupts, Fault> {
    let (code, body) = assemble();
    let sizes = interrupts.iter().flat_map(|(_, bytes)| bytes.to_le_bytes()).collect();
    let data = vec![
        Data { address: STATE, bytes: Vec::new(), size: BUFFER + u64::from(MAX_BYTES) - STATE },
        Data { address: SIZES, bytes: sizes, size: 0 },
    ];
    let program = Program::from_image("handler", TEXT, code, data, Vec::new());
    let environment = Environment { instruction_limit: u64::MAX, ..Environment::default() };
    let emulator = Emulator::new(&program, &environment)?;
    Ok(Interrupts {
        raised: interrupts.iter().map(|&(cycle, _)| cycle).collect(),
        handler: Box::new(Handler { emulator, body, running: false }),
        code: CODE,
    })
}

/// A step of the handler's own emulator, as the core sees it.
fn moved(step: Step) -> Step {
    let [pc, next_pc, address] =
        [step.pc, step.next_pc, step.address].map(|a| a.wrapping_add(KERNEL));
    Step { pc, next_pc, address, ..step }
}

impl Feed for Handler {
    fn allow(&mut self, _: u64) {
        self.running = true;
    }

    fn advance(&mut self, steps: &mut [Step]) -> Result<usize, SourceError> {
        let mut filled = 0;
        while self.running
            && filled < steps.len()
            && let Some(executed) = self.emulator.step()?
        {
            if self.body.contains(&executed.pc) {
                self.running = executed.next_pc != self.body.end;
                steps[filled] = moved(executed.step());
                filled += 1;
            }
        }
        Ok(filled)
    }

    fn has_ended(&self) -> bool {
        !self.running
    }

    fn code_at(&mut self, pc: u64, steps: &mut Vec<Step>) {
        let pc = pc.wrapping_sub(KERNEL);
        let inst = self.emulator.inst_at(pc).filter(|_| self.body.contains(&pc));
        steps.extend(inst.map(|inst| moved(inst.step(pc))));
    }
}

/// The code, and the addresses of the handler proper within it.
fn assemble() -> (Vec<u8>, Range<u64>) {
    let [state, size, from, end, ring, head, mask, word, to] =
        [2, 31, 5, 6, 7, 10, 11, 12, 13].map(X);
    let saved = || (1..32).map(X).filter(|&register| register != state);
    let slot = |register: X| RING_HEAD + 8 * i32::from(register.0);
    let mut asm = Assembler::default();

    // The hardware's part, which the core never sees: it says how full the buffer is.
    asm.li(state, STATE as i64);
    asm.li(size, SIZES as i64);
    let raise = asm.here();
    asm.load(Size::Word, word, size, 0);
    asm.store(Size::Double, word, state, FILLED);
    asm.imm(Imm::Add, size, size, 4);

    let entry = TEXT + asm.offset();
    saved().for_each(|register| asm.store(Size::Double, register, state, slot(register)));
    asm.li(from, BUFFER as i64);
    asm.li(ring, RING as i64);
    asm.li(mask, RING_BYTES as i64 - 1);
    asm.load(Size::Double, end, state, FILLED);
    asm.load(Size::Double, head, state, RING_HEAD);
    asm.op(Op::Add, end, end, from);
    let copied = asm.label();
    asm.branch(If::Geu, from, end, copied);
    let copy = asm.here();
    asm.load(Size::Double, word, from, 0);
    asm.op(Op::Add, to, ring, head);
    asm.store(Size::Double, word, to, 0);
    asm.imm(Imm::Add, head, head, 8);
    asm.op(Op::And, head, head, mask);
    asm.imm(Imm::Add, from, from, 8);
    asm.branch(If::Ltu, from, end, copy);
    asm.bind(copied);
    asm.store(Size::Double, head, state, RING_HEAD);
    saved().for_each(|register| asm.load(Size::Double, register, state, slot(register)));
    // User mode has no `sret`. A write to a CSR serialises and flushes as that would.
    asm.write_csr(Csr::FloatFlags, X::ZERO);
    let body = entry..TEXT + asm.offset();

    asm.jal(X::ZERO, raise);
    (asm.finish(), body)
}
