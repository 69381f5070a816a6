//! From what an instruction does to the micro-ops that do it.

use std::ops::Range;

use smallvec::SmallVec;

use super::record::{FLAGS, Form, Register, named};
use crate::micro_op::{Class, MicroOp, Reg, Shape, Step, Writes};

/// Carries a value from one micro-op of an instruction to the next. It has the number of ChampSim's
/// instruction pointer, which carries none.
const TEMPORARY: Register = 26;

/// Those of one instruction.
pub(super) type MicroOps = SmallVec<[MicroOp; 2]>;

/// An instruction of any instruction set.
pub(super) struct Operation {
    /// What it does besides loading and storing, if anything.
    pub class: Option<Class>,
    /// For a store that does nothing else: its data, one register for each store.
    pub sources: Vec<Register>,
    pub destinations: Vec<Register>,
    pub loads: usize,
    pub stores: usize,
    pub load_address: Vec<Register>,
    pub store_address: Vec<Register>,
    /// As in a [`Form`].
    pub updated: Register,
    pub bytes: u8,
    /// The floating-point and vector registers.
    pub floats: Range<u16>,
}

impl Operation {
    /// What the record says, with no register yet known to be part of an address.
    pub fn new(form: &Form, floats: Range<u16>) -> Operation {
        Operation {
            class: (form.accesses() == 0 || form.class != Class::Alu).then_some(form.class),
            sources: named(form.sources),
            destinations: named(form.destinations),
            loads: form.loads.into(),
            stores: form.stores.into(),
            load_address: Vec::new(),
            store_address: Vec::new(),
            updated: form.updated,
            bytes: form.bytes,
            floats,
        }
    }

    pub fn is_float(&self, register: Register) -> bool {
        self.floats.contains(&register.into())
    }

    /// A load reads its address alone. A store reads `address` registers for that, and then its data.
    pub fn tell_aarch64_operands(&mut self, address: usize) {
        self.destinations.retain(|&register| register != self.updated);
        self.load_address = self.sources.clone();
        if self.stores > 0 {
            self.store_address = self.sources.drain(..address.min(self.sources.len())).collect();
            self.stores = self.stores.max(self.sources.len());
            self.class = self.class.or((!self.destinations.is_empty()).then_some(Class::Alu));
        }
    }

    /// Loads come first, then the operation, the stores and the base update. A transfer comes last.
    pub fn micro_ops(&self) -> MicroOps {
        let transfer = self.class.filter(|class| class.may_lead_elsewhere());
        let work = self.class.filter(|_| transfer.is_none());
        let (mut ops, mut sources) = (MicroOps::new(), self.sources.clone());
        let passes_on = self.class.is_some() || self.stores > 0;
        // A micro-op must not overwrite what a later one of the same instruction reads.
        let mut loaded = if passes_on { vec![TEMPORARY] } else { self.destinations.clone() };
        loaded.sort_by_key(|result| self.load_address.contains(result));
        loaded.resize(loaded.len().max(self.loads), loaded.last().copied().unwrap_or(0));
        for load in 0..self.loads {
            let results =
                if load + 1 < self.loads { &loaded[load..=load] } else { &loaded[load..] };
            ops.push(self.micro_op(Class::Load, &self.load_address, results));
        }
        if self.loads > 0 {
            sources.insert(0, TEMPORARY);
        }
        if let Some(class) = work {
            let mut results = self.destinations.clone();
            results.extend((self.stores > 0).then_some(TEMPORARY));
            results.sort_by_key(|result| sources.contains(result));
            let pairs = results.chunks(2).chain(results.is_empty().then_some(&[][..]));
            ops.extend(pairs.map(|results| self.micro_op(class, &sources, results)));
            sources = vec![TEMPORARY; self.stores];
        }
        for store in 0..self.stores {
            let data = sources.get(store).copied().filter(|_| transfer.is_none()).unwrap_or(0);
            let mut operands = self.store_address.clone();
            operands.resize(operands.len().max(1), 0);
            operands.insert(1, data);
            let class = if self.is_float(data) { Class::FloatStore } else { Class::Store };
            ops.push(self.micro_op(class, &operands, &[]));
        }
        if self.updated != 0 {
            ops.push(self.micro_op(Class::Alu, &[self.updated], &[self.updated]));
        }
        ops.extend(transfer.map(|class| self.micro_op(class, &sources, &self.destinations)));
        ops.iter_mut().skip(1).for_each(|op| op.continues = true);
        ops
    }

    /// The flags are renamed, but take no register of either file.
    fn micro_op(&self, class: Class, sources: &[Register], results: &[Register]) -> MicroOp {
        let written = results.iter().take(2).filter(|&&it| it != 0 && it != FLAGS);
        let floats = written.clone().filter(|&&it| self.is_float(it)).count() as u8;
        let writes = Writes { integers: written.count() as u8 - floats, floats };
        MicroOp {
            destinations: slots(results),
            sources: slots(sources),
            access_bytes: self.bytes,
            division_steps: if class == Class::Div { self.bytes } else { 0 },
            ..plain(class, writes)
        }
    }
}

/// A micro-op that depends on nothing, and on which nothing depends.
pub(super) const fn plain(class: Class, writes: Writes) -> MicroOp {
    MicroOp { class, shape: Shape::new(class, writes), ..Step::BLANK.op }
}

fn slots<const N: usize>(registers: &[Register]) -> [Reg; N] {
    std::array::from_fn(|slot| registers.get(slot).map_or(Reg::NONE, |&it| Reg(it)))
}
