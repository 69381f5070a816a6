//! ChampSim's records, and the faults of the two tools that wrote the public ones.

use super::crack::Operation;
use super::record::{FLAGS, Form, Record, Register, Unread, named};
use crate::micro_op::Class;

const SP: Register = 6;
const IP: Register = 26;

/// The converter's numbers for x0 and x30, and what it gives each indirect branch to read.
const X0: Register = 67;
const LINK: Register = 30;
const PLACEHOLDER: Register = 56;

/// The full register for each of Pin's numbers from 27 on, which name parts of registers: AL, AH,
/// AX, CL and so on up to R15D. Vector registers follow.
#[rustfmt::skip]
const FULL: [Register; 56] = [
    10, 10, 10, 9, 9, 9, 8, 8, 8, 7, 7, 7, 5, 4, 3, SP, FLAGS, IP, 3, 3, 4, 4, 5, 5, SP, SP, 7, 8, 9, 10, FLAGS, IP,
    11, 11, 11, 12, 12, 12, 13, 13, 13, 14, 14, 14, 15, 15, 15, 16, 16, 16, 17, 17, 17, 18, 18, 18,
];

/// What wrote a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tracer {
    /// ChampSim's Pin tool, on x86.
    Pin,
    /// A converter of CVP-1 traces, which are of AArch64.
    Converter,
    Unknown,
}

/// The record at the start of `bytes`, and its size. It has 2 `DESTINATIONS`, or 4 for cloudsuite.
#[inline(always)]
pub(super) fn parse<const DESTINATIONS: usize>(bytes: &[u8]) -> Result<(Record, usize), Unread> {
    let (size, first_store) = if DESTINATIONS == 2 { (64, 2) } else { (96, 3) };
    let bytes = bytes.get(..size).ok_or(Unread::Short)?;
    let words = bytes.as_chunks().0;
    let mut record = Record::new(u64::from_le_bytes(words[0]))?;
    if record.pc < 4096 {
        return Err(Unread::Wrong("its address is below 4,096"));
    } else if bytes[8] | bytes[9] > 1 {
        return Err(Unread::Wrong("its branch flags are neither 0 nor 1"));
    }
    let Record { form, addresses, .. } = &mut record;
    // Whole words are quicker to compare than bytes that were copied one by one.
    let registers = u128::from_le_bytes(bytes[10..].as_chunks().0[0]);
    form.destinations = (registers as u64 & !(u64::MAX << (8 * DESTINATIONS))).to_le_bytes();
    form.sources = u64::from((registers >> (8 * DESTINATIONS)) as u32).to_le_bytes();
    let (stores, loads) = words[first_store..][..DESTINATIONS + 4].split_at(DESTINATIONS);
    let mut filled = 0;
    for (slots, count) in [(loads, &mut form.loads), (stores, &mut form.stores)] {
        for address in slots.iter().map(|&it| u64::from_le_bytes(it)) {
            addresses[filled] = address;
            (filled, *count) =
                (filled + usize::from(address != 0), *count + u8::from(address != 0));
        }
    }
    if form.destinations[..DESTINATIONS].contains(&IP) {
        // A longer record of the standard layout has its sources where cloudsuite's has destinations.
        if DESTINATIONS == 4 && form.destinations.iter().filter(|&&it| it == IP).count() > 1 {
            return Err(Unread::Wrong("it writes the instruction pointer twice"));
        }
        form.class = branch_kind(form);
        record.taken = bytes[9] == 1 || !matches!(form.class, Class::Branch | Class::SystemCall);
    }
    Ok((record, size))
}

/// ChampSim tells the kind of a branch by its registers.
fn branch_kind(form: &Form) -> Class {
    let [sp, ip, flags] = [SP, IP, FLAGS].map(|it| form.sources.contains(&it));
    let other = form.sources.iter().any(|it| ![0, SP, IP, FLAGS].contains(it));
    match (sp, ip, flags, other, form.destinations.contains(&SP)) {
        (false, _, false, false, _) => Class::Jump,
        (false, false, false, true, _) => Class::IndirectJump,
        (false, true, _, _, false) => Class::Branch,
        (true, true, false, false, true) => Class::Call,
        (true, true, false, true, true) => Class::IndirectCall,
        (true, false, _, _, true) => Class::Return,
        _ => Class::SystemCall,
    }
}

/// The one instruction that these are, if they are an access and its base update. The repaired
/// converter writes those as two records, 2 bytes apart.
#[inline]
pub(super) fn folded(first: &Record, second: &Record) -> Option<Record> {
    if second.pc != first.pc + 2 || !first.pc.is_multiple_of(4) {
        return None;
    }
    let (access, update) =
        if first.form.accesses() > 0 { (first, second) } else { (second, first) };
    let plain = [first, second].iter().all(|it| it.form.class == Class::Alu);
    let form = Form { updated: update.form.destinations[0], ..access.form };
    let folds = plain && access.form.accesses() > 0 && update.form.accesses() == 0;
    folds.then_some(Record { pc: first.pc, form, ..*access })
}

/// What an instruction does, as far as its record allows to tell.
pub(super) fn operation(form: &Form, tracer: Tracer) -> Operation {
    let full = |register: Register| match FULL.get(usize::from(register).wrapping_sub(27)) {
        Some(&full) if tracer == Tracer::Pin => full,
        _ => register,
    };
    let [sources, destinations] =
        [form.sources, form.destinations].map(|slots| named(slots.map(full)));
    let relative = sources.contains(&IP);
    let floats = match tracer {
        Tracer::Pin => 83..256,
        Tracer::Converter => 32..64,
        Tracer::Unknown => 0..0,
    };
    let mut it = Operation { sources, destinations, ..Operation::new(form, floats) };
    it.sources.retain(|&register| register != IP);
    it.destinations.retain(|&register| register != IP);
    it.class = match form.class {
        // `jmp [rip+x]` and `call [rip+x]` read no register that would mark them as indirect.
        Class::Jump if form.loads > 0 => Some(Class::IndirectJump),
        Class::Call if form.loads > 0 => Some(Class::IndirectCall),
        // `syscall` saves its address in a register, which no conditional branch does.
        Class::SystemCall if it.destinations.is_empty() => Some(Class::Branch),
        _ => it.class,
    };
    match tracer {
        Tracer::Converter => mend_converted(&mut it),
        _ => tell_x86_operands(&mut it, relative),
    }
    it
}

fn mend_converted(it: &mut Operation) {
    if let Some(class) = it.class.filter(|class| class.transfers_control()) {
        // The stack pointer only marks calls and returns. They use the link register.
        let invented = |register: Register| register == SP || register == PLACEHOLDER;
        it.sources.retain(|&register| !invented(register));
        it.destinations.retain(|&register| !invented(register));
        it.sources.extend((class == Class::Return).then_some(LINK));
        it.destinations.extend(matches!(class, Class::Call | Class::IndirectCall).then_some(LINK));
    } else if it.stores > 0 {
        // A store with no result is made to write x0. Any other that it also reads is its base.
        it.destinations.retain(|&register| register != X0);
        if let Some(&base) = it.sources.first().filter(|base| it.destinations.contains(base)) {
            it.updated = base;
        }
    }
    it.tell_aarch64_operands(1);
}

/// Tells the registers of an address from those of the data. `relative` says that the address is
/// taken from the instruction's own.
fn tell_x86_operands(it: &mut Operation, relative: bool) {
    if it.loads + it.stores == 0 {
        return;
    }
    // A stack engine moves the stack pointer for a push, a pop, a call or a return.
    let pushes = it.destinations.contains(&SP);
    it.destinations.retain(|&register| register != SP);
    let mut address = it.sources.clone();
    address.retain(|&register| register != FLAGS && !it.is_float(register));
    let computes = match it.stores {
        0 => it.destinations.contains(&FLAGS) || address.len() < it.sources.len(),
        _ => it.loads > 0 || !it.destinations.is_empty(),
    };
    it.class = it.class.or(computes.then_some(Class::Alu));
    if relative && !pushes {
        address.clear();
    } else if computes && address.iter().any(|register| !it.destinations.contains(register)) {
        // As in `add rax, [rbx]`, whose load does not wait for rax.
        address.retain(|register| !it.destinations.contains(register));
    }
    it.store_address = if pushes { vec![SP] } else { address.clone() };
    if it.class.is_none() && it.stores > 0 {
        // Pin lists the registers of a store's address before its data.
        if address.len() == it.sources.len() && it.store_address.len() > 1 {
            it.store_address.pop();
        }
        it.sources.retain(|register| !it.store_address.contains(register));
    }
    it.load_address = address;
}
