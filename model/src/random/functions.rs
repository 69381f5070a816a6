//! The shape of a random program: `main` calls loops, which call helpers, which call leaves.
//!
//! Every loop is counted, every other branch goes forward and every call goes down a level, so
//! the program ends. Its length comes from adding up what each piece is expected to execute.

use std::ops::RangeInclusive;

use cyclestack_spec::{Function, Pc};
use rand::{Rng, seq::IndexedRandom};

use super::generator::{ADDRESS, Generator, HEAP, Operation, TEMPORARY, TRIP};
use super::knobs::Id;
use crate::assembler::{If, Imm, Label, Op, Size, X};
use crate::program::{Data, Program};

const CODE: u64 = 0x1_0000;
/// The tables of indirect calls.
const TABLES: u64 = 0x100_0000;
/// Room after the footprint for accesses at an offset from its last address.
const HEAP_SLACK: u64 = 64;

const PASSES: X = X(9);

/// A function that has been emitted.
#[derive(Clone, Copy)]
struct Callee {
    entry: Label,
    address: u64,
    /// The instructions that a call is expected to execute.
    cost: f64,
}

/// A forward branch whose target is still to come.
struct Skip {
    target: Label,
    chance: f64,
    operations_left: u32,
    from: u64,
}

impl Generator {
    pub(super) fn program(mut self, name: &str) -> Program {
        let main = self.code.label();
        self.initialize_registers();
        self.code.jal(X::ZERO, main);
        self.name_function("_start".into(), 0);

        let size = self.settings[Id::Code];
        let mut callees = Vec::new();
        if self.settings[Id::Calls] > 0 {
            callees = self.level("leaf", size / 8, |this| this.body(4..=24, &[]));
            let helpers = self.level("helper", size / 4, |this| {
                this.saving_return_address(|this| this.body(8..=48, &callees))
            });
            callees.extend(helpers);
        }
        let loops = self.level("loop", size, |this| {
            this.saving_return_address(|this| this.counted_loop(&callees))
        });
        self.code.bind(main);
        self.main(&loops);

        let size = self.settings[Id::Footprint] + HEAP_SLACK;
        let mut data = vec![Data { address: HEAP, bytes: Vec::new(), size }];
        if !self.tables.is_empty() {
            data.push(Data { address: TABLES, size: self.tables.len() as u64, bytes: self.tables });
        }
        Program::from_image(name, CODE, self.code.finish(), data, self.functions)
    }

    /// Calls the loops in turn, again and again, and ends part of the way through a last pass.
    fn main(&mut self, loops: &[Callee]) {
        let start = self.code.offset();
        let length = self.settings[Id::Instructions] as f64;
        let pass: f64 = loops.iter().map(|callee| callee.cost + 1.0).sum::<f64>() + 3.0;
        if length >= pass {
            self.code.li(PASSES, (length / pass) as i64);
            let (top, done) = (self.code.here(), self.code.label());
            loops.iter().for_each(|callee| self.code.jal(X::RA, callee.entry));
            self.code.imm(Imm::Add, PASSES, PASSES, -1);
            // The top may be beyond a branch's reach.
            self.code.branch(If::Eq, PASSES, X::ZERO, done);
            self.code.jal(X::ZERO, top);
            self.code.bind(done);
        }
        let mut left = length % pass;
        for callee in loops {
            if left < callee.cost / 2.0 {
                break;
            }
            self.code.jal(X::RA, callee.entry);
            left -= callee.cost + 1.0;
        }
        self.code.exit();
        self.name_function("main".into(), start);
    }

    /// Emits at least one function, and more until the code is `until` bytes long.
    /// `contents` emits a function up to its return, and gives its cost.
    fn level(
        &mut self,
        kind: &str,
        until: u64,
        contents: impl Fn(&mut Self) -> f64,
    ) -> Vec<Callee> {
        let mut level = Vec::new();
        while level.is_empty() || self.code.offset() < until {
            let (entry, start) = (self.code.here(), self.code.offset());
            let cost = contents(self) + 1.0;
            self.code.jalr(X::ZERO, X::RA);
            self.name_function(format!("{kind}_{}", level.len()), start);
            level.push(Callee { entry, address: CODE + start, cost });
        }
        level
    }

    fn saving_return_address(&mut self, contents: impl Fn(&mut Self) -> f64) -> f64 {
        self.code.imm(Imm::Add, X::SP, X::SP, -16);
        self.code.store(Size::Double, X::RA, X::SP, 0);
        let cost = contents(self);
        self.code.load(Size::Double, X::RA, X::SP, 0);
        self.code.imm(Imm::Add, X::SP, X::SP, 16);
        cost + 4.0
    }

    fn counted_loop(&mut self, callees: &[Callee]) -> f64 {
        // The number of trips depends on the body's cost, so the code that sets it comes after.
        let (set_up, done) = (self.code.label(), self.code.label());
        self.code.jal(X::ZERO, set_up);
        let top = self.code.here();
        let longest = (self.settings[Id::Code] / 16).min(256);
        let trip = self.body(16..=longest, callees) + 2.0;
        self.code.imm(Imm::Add, TRIP, TRIP, -1);
        self.code.branch(If::Ne, TRIP, X::ZERO, top);
        self.code.jal(X::ZERO, done);

        let drawn = self.rng.random_range(1..2 * self.settings[Id::Trips]);
        let trips = drawn.min((self.most_per_call() / trip) as u64).max(1);
        self.code.bind(set_up);
        self.code.li(TRIP, trips as i64);
        self.code.jal(X::ZERO, top);
        self.code.bind(done);
        trips as f64 * trip + 4.0
    }

    /// Emits random operations, about `length` instructions of them, and gives their cost.
    fn body(&mut self, length: RangeInclusive<u64>, callees: &[Callee]) -> f64 {
        let start = self.code.offset();
        let length = self.rng.random_range(length) as f64;
        // What callees add to the instructions in sight, less what branches skip.
        let mut unseen = 0.0;
        let mut skip: Option<Skip> = None;
        while self.emitted_since(start) < length && unseen < self.most_per_call() {
            let operation = self.draw_operation();
            let transfers = matches!(operation, Operation::Branch | Operation::Call);
            if let Some(skip) = skip.take_if(|skip| transfers || skip.operations_left == 0) {
                unseen -= self.land(skip);
            }
            if let Some(skip) = &mut skip {
                skip.operations_left -= 1;
            }
            match operation {
                Operation::Branch => skip = Some(self.start_skip()),
                Operation::Call => unseen += self.call(callees),
                Operation::Load => self.load(),
                Operation::Store => self.store(),
                Operation::Integer => self.integer(),
                Operation::Divide => self.divide(),
                Operation::Float => self.float(),
                Operation::SaveFlags => self.save_flags(),
                Operation::SystemCall => self.system_call(),
            }
        }
        unseen -= skip.map_or(0.0, |skip| self.land(skip));
        self.emitted_since(start) + unseen
    }

    fn start_skip(&mut self) -> Skip {
        let target = self.code.label();
        let chance = self.branch(target);
        let from = self.code.offset();
        // A branch to the next instruction could not go the wrong way.
        self.integer();
        Skip { target, chance, operations_left: self.rng.random_range(0..4), from }
    }

    /// Binds a branch's target, and gives the instructions that it is expected to skip.
    fn land(&mut self, skip: Skip) -> f64 {
        self.code.bind(skip.target);
        skip.chance * self.emitted_since(skip.from)
    }

    /// Emits a call, if there is a level below, and gives the callee's cost.
    fn call(&mut self, callees: &[Callee]) -> f64 {
        let targets: Vec<_> = (0..4).filter_map(|_| callees.choose(&mut self.rng)).collect();
        let Some(first) = targets.first() else {
            self.integer();
            return 0.0;
        };
        if !self.chance(Id::Indirect) {
            self.code.jal(X::RA, first.entry);
            return first.cost;
        }
        let table = TABLES + self.tables.len() as u64;
        self.tables.extend(targets.iter().flat_map(|callee| callee.address.to_le_bytes()));
        self.code.li(ADDRESS, table as i64);
        let mut cost = first.cost;
        if !self.chance(Id::Predictable) {
            self.random_bits(2);
            self.code.imm(Imm::Sll, TEMPORARY, TEMPORARY, 3);
            self.code.op(Op::Add, ADDRESS, ADDRESS, TEMPORARY);
            cost = targets.iter().map(|callee| callee.cost).sum::<f64>() / 4.0;
        }
        self.code.load(Size::Double, ADDRESS, ADDRESS, 0);
        self.code.jalr(X::RA, ADDRESS);
        cost
    }

    /// `main` can stop only between calls, so each must be a small part of the run.
    fn most_per_call(&self) -> f64 {
        self.settings[Id::Instructions] as f64 / 32.0
    }

    fn emitted_since(&self, offset: u64) -> f64 {
        ((self.code.offset() - offset) / 4) as f64
    }

    fn name_function(&mut self, name: String, start: u64) {
        let range = Pc(CODE + start)..Pc(CODE + self.code.offset());
        self.functions.push(Function::new(name, range));
    }
}
