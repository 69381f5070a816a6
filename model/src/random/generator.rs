//! Emits the operations that random programs are made of, each a few instructions.
//!
//! Any value is valid in any data register or heap word, so a branch may skip any operation.

use cyclestack_spec::Function;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::knobs::{Id, Settings};
use crate::assembler::{Assembler, Csr, F, Float, If, Imm, Label, Op, Size, X};

pub(super) const HEAP: u64 = 0x1000_0000;
/// Dead between operations.
pub(super) const TEMPORARY: X = X(6);
/// Dead between operations.
pub(super) const ADDRESS: X = X(7);
/// The trips that the running loop has left.
pub(super) const TRIP: X = X(8);
/// The value of the last load.
const LOADED: X = X(11);
/// The address of the last stream or random access.
const POINTER: X = X(12);
/// Grows by [`ODD`] for each random number, which is its square. Unlike a congruential
/// generator, this puts no multiplication in a chain through the whole program.
const COUNTER: X = X(13);
/// How far through the footprint the stream is, as a fraction of 2^64.
const STREAM: X = X(14);
/// The first of the registers that integer chains take in turn.
const FIRST_CHAIN: u8 = 18;
const CHAINS: u8 = 8;

// Constants.
const ODD: X = X(28);
const BASE: X = X(29);
const FOOTPRINT: X = X(30);
const STREAM_STEP: X = X(31);
/// Close to 1, so that long chains stay finite.
const FACTOR: F = F(31);

/// The stream's step in bytes.
const STRIDE: u64 = 16;
const GETPID: i64 = 172;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Integer,
    Divide,
    Float,
    Load,
    Store,
    Branch,
    Call,
    SaveFlags,
    SystemCall,
}

/// The dependence chain that arithmetic is being added to.
#[derive(Default)]
struct Chain {
    register: u8,
    left: u64,
}

impl Chain {
    /// The register of the next operation, and whether that starts a new chain.
    fn extend(&mut self, length: u64) -> (u8, bool) {
        let starts = self.left == 0;
        if starts {
            *self = Self { register: (self.register + 1) % CHAINS, left: length };
        }
        self.left -= 1;
        (self.register, starts)
    }
}

pub(super) struct Generator {
    pub settings: Settings,
    pub rng: ChaCha8Rng,
    pub code: Assembler,
    pub tables: Vec<u8>,
    pub functions: Vec<Function>,
    integer_chain: Chain,
    float_chain: Chain,
    /// Whether no arithmetic has used the last load's value yet.
    load_unused: bool,
}

impl Generator {
    pub(super) fn new(settings: Settings, rng: ChaCha8Rng) -> Self {
        let (code, tables, functions, integer_chain, float_chain, load_unused) = Default::default();
        Self { settings, rng, code, tables, functions, integer_chain, float_chain, load_unused }
    }

    pub(super) fn initialize_registers(&mut self) {
        let footprint = self.settings[Id::Footprint];
        self.code.li(ODD, 0x9e37_79b9_7f4a_7c15_u64 as i64);
        self.code.li(COUNTER, self.rng.random());
        self.code.li(BASE, HEAP as i64);
        self.code.li(POINTER, HEAP as i64);
        self.code.li(FOOTPRINT, footprint as i64);
        self.code.li(STREAM_STEP, (u64::MAX / footprint * STRIDE) as i64);
        for (register, value) in [(F(0), 1024), (FACTOR, 1025)] {
            self.code.li(TEMPORARY, value);
            self.code.convert(register, TEMPORARY);
        }
        self.code.float(Float::Div, FACTOR, FACTOR, F(0));
    }

    pub(super) fn draw_operation(&mut self) -> Operation {
        let rare = [(Id::Syscalls, Operation::SystemCall), (Id::Serialize, Operation::SaveFlags)];
        let common = [
            (Id::Loads, Operation::Load),
            (Id::Stores, Operation::Store),
            (Id::Branches, Operation::Branch),
            (Id::Calls, Operation::Call),
            (Id::Float, Operation::Float),
            (Id::Divides, Operation::Divide),
        ];
        self.pick(&rare, 1000).or_else(|| self.pick(&common, 100)).unwrap_or(Operation::Integer)
    }

    /// One of the operations, each as many times in `out_of` as its knob says.
    fn pick(&mut self, choices: &[(Id, Operation)], out_of: u64) -> Option<Operation> {
        let (roll, mut below) = (self.rng.random_range(0..out_of), 0);
        choices.iter().find_map(|&(knob, operation)| {
            below += self.settings[knob];
            (roll < below).then_some(operation)
        })
    }

    /// True as often as a percentage knob says.
    pub(super) fn chance(&mut self, knob: Id) -> bool {
        self.rng.random_range(0..100) < self.settings[knob]
    }

    pub(super) fn integer(&mut self) {
        const OPS: [Op; 8] =
            [Op::Add, Op::Add, Op::Add, Op::Sub, Op::Xor, Op::Or, Op::Sll, Op::Mul];
        let op = OPS[self.rng.random_range(0..OPS.len())];
        let operand = if std::mem::take(&mut self.load_unused) { LOADED } else { ODD };
        self.extend_integer_chain(op, operand);
    }

    pub(super) fn divide(&mut self) {
        self.extend_integer_chain(Op::Divu, FOOTPRINT);
    }

    fn extend_integer_chain(&mut self, op: Op, operand: X) {
        let (_, starts) = self.integer_chain.extend(self.settings[Id::Chain]);
        let result = self.latest_result();
        self.code.op(op, result, if starts { ODD } else { result }, operand);
    }

    fn latest_result(&self) -> X {
        X(FIRST_CHAIN + self.integer_chain.register)
    }

    pub(super) fn float(&mut self) {
        let op = match self.rng.random_range(0..32) {
            0 => Float::Div,
            1..12 => Float::Mul,
            12..18 => Float::Sub,
            _ => Float::Add,
        };
        match self.float_chain.extend(self.settings[Id::Chain]) {
            (register, false) => self.code.float(op, F(register), F(register), FACTOR),
            (register, true) if std::mem::take(&mut self.load_unused) => {
                self.code.convert(F(register), LOADED);
            }
            (register, true) => self.code.float(op, F(register), FACTOR, FACTOR),
        }
    }

    pub(super) fn load(&mut self) {
        let offset = self.move_pointer();
        self.code.load(Size::Double, LOADED, POINTER, offset);
        self.load_unused = true;
    }

    pub(super) fn store(&mut self) {
        let value = self.latest_result();
        if self.chance(Id::Aliasing) {
            // The load's address is ready at once; the store goes there half of the time.
            self.random_bits(1);
            self.code.imm(Imm::Sll, TEMPORARY, TEMPORARY, 3);
            self.code.op(Op::Add, ADDRESS, BASE, TEMPORARY);
            self.code.store(Size::Double, value, ADDRESS, 0);
            self.code.load(Size::Double, LOADED, BASE, 0);
            self.load_unused = true;
        } else {
            let offset = self.move_pointer();
            self.code.store(Size::Double, value, POINTER, offset);
        }
    }

    /// Moves [`POINTER`] at random, along the stream or not at all, and gives an offset from it.
    fn move_pointer(&mut self) -> i32 {
        let fraction = if self.chance(Id::Scatter) {
            self.random_number();
            TEMPORARY
        } else if self.rng.random_ratio(1, 4) {
            self.code.op(Op::Add, STREAM, STREAM, STREAM_STEP);
            STREAM
        } else {
            return 8 * self.rng.random_range(0..4);
        };
        self.code.op(Op::Mulhu, TEMPORARY, fraction, FOOTPRINT);
        self.code.imm(Imm::And, TEMPORARY, TEMPORARY, -8);
        self.code.op(Op::Add, POINTER, BASE, TEMPORARY);
        0
    }

    /// Emits a conditional branch, and gives the chance that it is taken.
    pub(super) fn branch(&mut self, target: Label) -> f64 {
        let (tested, chance_of_zero) = if !self.chance(Id::Predictable) {
            let bits = self.rng.random_range(1..=3);
            self.random_bits(bits);
            (TEMPORARY, 1.0 / f64::from(1 << bits))
        } else if self.rng.random_ratio(1, 4) {
            self.code.imm(Imm::And, TEMPORARY, TRIP, 1);
            (TEMPORARY, 0.5)
        } else {
            (TRIP, 0.0)
        };
        let if_zero = self.rng.random();
        self.code.branch(if if_zero { If::Eq } else { If::Ne }, tested, X::ZERO, target);
        if if_zero { chance_of_zero } else { 1.0 - chance_of_zero }
    }

    pub(super) fn save_flags(&mut self) {
        self.code.read_csr(TEMPORARY, Csr::FloatFlags);
        self.float();
        self.code.write_csr(Csr::FloatFlags, TEMPORARY);
    }

    pub(super) fn system_call(&mut self) {
        self.code.li(X::A7, GETPID);
        self.code.ecall();
    }

    /// Leaves a random number of `bits` bits in [`TEMPORARY`].
    pub(super) fn random_bits(&mut self, bits: i32) {
        self.random_number();
        self.code.imm(Imm::Srl, TEMPORARY, TEMPORARY, 64 - bits);
    }

    /// Leaves a number with random high bits in [`TEMPORARY`].
    fn random_number(&mut self) {
        self.code.op(Op::Add, COUNTER, COUNTER, ODD);
        let mut factor = COUNTER;
        if self.chance(Id::Chase) {
            self.code.op(Op::Add, TEMPORARY, COUNTER, LOADED);
            factor = TEMPORARY;
        }
        self.code.op(Op::Mul, TEMPORARY, factor, COUNTER);
    }
}
