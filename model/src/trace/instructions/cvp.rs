//! The records of CVP-1, and those of CBP2025, which extend them.

use super::crack::Operation;
use super::record::{FLAGS, Form, MOST, Record, Register, Unread};
use crate::micro_op::Class;

/// What each number of a class stands for. CVP-1 has the first eight.
#[rustfmt::skip]
pub(super) const CLASSES: [Class; 12] = {
    use Class::*;
    [Alu, Load, Store, Branch, Jump, IndirectJump, FpAdd, Mul, Illegal, Call, IndirectCall, Return]
};

/// Our own classes, from number [`FIRST_OWN`] on, for what CBP2025 does not tell apart. A byte with
/// the steps of a division follows the first.
#[rustfmt::skip]
pub(super) const OWN_CLASSES: [Class; 14] = {
    use Class::*;
    [
        Div, ReadPc, BitCount, FpMul, FpFma, FpMisc, IntToFloat, FloatToInt, FpDiv, FpSqrt, Csr, Fence,
        CodeFence, SystemCall,
    ]
};
pub(super) const FIRST_OWN: usize = 224;

/// The formats' numbers for the first vector register, the flags and the zero register.
pub(super) const VECTORS: u8 = 32;
const CONDITIONS: u8 = 64;
pub(super) const ZERO: u8 = 65;
/// Our numbers for x0 and x30.
const X0: Register = 128;
const LINK: Register = X0 + 30;

/// The furthest that an immediate moves a base register, in bytes.
const MAX_INDEX: u64 = 1024;

/// The record at the start of `bytes`, and its size. `CBP` says that it is CBP2025's.
#[inline]
pub(super) fn parse<const CBP: bool>(bytes: &[u8]) -> Result<(Record, usize), Unread> {
    let mut rest = Fields(bytes);
    let mut record = Record::new(rest.word()?)?;
    let class = match usize::from(rest.take(1)?[0]) {
        number @ FIRST_OWN.. if CBP => OWN_CLASSES.get(number - FIRST_OWN),
        number => CLASSES[..if CBP { 12 } else { 8 }].get(number),
    };
    let class =
        *class.filter(|&&it| it != Class::Illegal).ok_or(Unread::Wrong("its class is unknown"))?;
    let (form, accesses) = (&mut record.form, class.accesses());
    let (mut address, mut updates) = (0, false);
    if accesses {
        (address, form.bytes) = (rest.word()?, rest.take(1)?[0]);
        updates = CBP && rest.flag()?;
        form.has_offset = CBP && class.stores() && rest.flag()?;
    } else {
        form.class = class;
    }
    if class == Class::Div {
        form.bytes = rest.take(1)?[0];
    } else if class.transfers_control() {
        // The target is not used, since that of `blr x30` is wrong. The next record has it.
        let taken = rest.flag()?;
        rest.take(8 * usize::from(taken))?;
        record.taken = taken || class != Class::Branch;
    }
    let last = if CBP { ZERO } else { CONDITIONS };
    let (sources, destinations) = (rest.registers(last)?, rest.registers(last)?);
    for &result in destinations {
        let value = rest.word()?;
        rest.take(8 * usize::from((VECTORS..CONDITIONS).contains(&result)))?;
        // CVP-1 does not mark a base update, but the new base lies at or near the address.
        let moved =
            if CBP { updates } else { class.stores() || value.abs_diff(address) <= MAX_INDEX };
        let is_extra = class.stores() || class.loads() && destinations.len() > 1;
        if moved && is_extra && result < VECTORS && sources.contains(&result) {
            form.updated = register(result);
        }
    }
    for (slots, numbers) in [(&mut form.sources, sources), (&mut form.destinations, destinations)] {
        slots.iter_mut().zip(numbers).for_each(|(slot, &number)| *slot = register(number));
    }
    if accesses {
        // There is an access for each register. CVP-1 does not tell a pair from an offset and one.
        let registers = match class {
            Class::Load => destinations.len() - usize::from(form.updated != 0),
            _ if CBP => sources.len().saturating_sub(1 + usize::from(form.has_offset)),
            _ => 1,
        };
        let pieces = registers.clamp(1, MOST) as u8;
        *(if class.loads() { &mut form.loads } else { &mut form.stores }) = pieces;
        form.bytes = (if CBP { form.bytes / pieces } else { form.bytes }).max(1);
        record.addresses = std::array::from_fn(|piece| {
            address.saturating_add(piece as u64 * u64::from(form.bytes))
        });
    } else if !CBP {
        form.class = match (class, form.sources, form.destinations[0]) {
            (Class::Jump, _, LINK) => Class::Call,
            (Class::IndirectJump, _, LINK) => Class::IndirectCall,
            (Class::IndirectJump, [LINK, 0, ..], 0) => Class::Return,
            _ => class,
        };
    }
    Ok((record, bytes.len() - rest.0.len()))
}

fn register(number: u8) -> Register {
    match number {
        CONDITIONS => FLAGS,
        ZERO => 0,
        _ => X0 + number,
    }
}

/// What is left of a record.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8], Unread> {
        self.0.split_off(..bytes).ok_or(Unread::Short)
    }

    fn word(&mut self) -> Result<u64, Unread> {
        Ok(u64::from_le_bytes(self.take(8)?.as_chunks().0[0]))
    }

    fn flag(&mut self) -> Result<bool, Unread> {
        let byte = self.take(1)?[0];
        (byte < 2).then_some(byte == 1).ok_or(Unread::Wrong("a flag of it is neither 0 nor 1"))
    }

    /// A count, and so many numbers up to `last`.
    fn registers(&mut self, last: u8) -> Result<&'a [u8], Unread> {
        let count = self.take(1)?[0];
        let numbers = self.take(count.min(last).into())?;
        let exist = count <= last && numbers.iter().all(|&number| number <= last);
        exist.then_some(numbers).ok_or(Unread::Wrong("it names a register that does not exist"))
    }
}

/// What an instruction does. CVP-1 records no flags, so `implies_flags` adds the evident ones.
pub(super) fn operation(form: &Form, implies_flags: bool) -> Operation {
    let floats = u16::from(X0 + VECTORS)..u16::from(X0 + CONDITIONS);
    let mut it = Operation::new(form, floats);
    match it.class.filter(|_| implies_flags) {
        Some(Class::Alu | Class::FpAdd) if it.destinations.is_empty() && !it.sources.is_empty() => {
            it.destinations.push(FLAGS);
        }
        Some(Class::Branch) if it.sources.is_empty() => it.sources.push(FLAGS),
        _ => {}
    }
    // The zero register keeps its place among a store's sources.
    let address = form.sources[..1 + usize::from(form.has_offset)].iter().filter(|&&it| it != 0);
    it.tell_aarch64_operands(address.count());
    it
}
