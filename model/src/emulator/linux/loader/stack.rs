//! The stack with which Linux starts a process.

use std::collections::BTreeMap;

use crate::emulator::environment::Environment;
use crate::emulator::fault::Trapping;
use crate::emulator::linux::USER_ID;
use crate::emulator::memory::{ADDRESS_END, STACK_BOTTOM};
use crate::emulator::memory::{Memory, PAGE, Region};
use crate::program::{Permissions, Program, kernel};

const AT_NULL: u64 = 0;
const AT_PHDR: u64 = 3;
const AT_PHENT: u64 = 4;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
const AT_BASE: u64 = 7;
const AT_ENTRY: u64 = 9;
const AT_UID: u64 = 11;
const AT_EUID: u64 = 12;
const AT_GID: u64 = 13;
const AT_EGID: u64 = 14;
const AT_HWCAP: u64 = 16;
const AT_CLKTCK: u64 = 17;
const AT_SECURE: u64 = 23;
const AT_RANDOM: u64 = 25;
const AT_EXECFN: u64 = 31;
const AT_SYSINFO_EHDR: u64 = 33;

const PROGRAM_HEADER_BYTES: u64 = 56;

/// Lays out the arguments, the variables and the auxiliary vector; returns the stack pointer.
pub(super) fn build(
    program: &Program,
    interpreter_base: Option<u64>,
    environment: &Environment,
    memory: &mut Memory,
) -> Trapping<u64> {
    let may = Permissions { execute: program.layout().executes_stack, ..Permissions::DATA };
    memory.map(STACK_BOTTOM..ADDRESS_END, Region { may, ..Region::DATA });
    let mut top = ADDRESS_END;
    let mut push = |bytes: &[u8], alignment: u64| {
        top = top.saturating_sub(bytes.len() as u64) / alignment * alignment;
        memory.write(top, bytes).map(|()| top)
    };

    // The strings get a page of their own, so that renaming a program does not move its stack.
    let mut strings = Vec::new();
    let mut add = |parts: &[&[u8]]| {
        let offset = strings.len() as u64;
        strings.extend(parts.concat().iter().chain(b"\0"));
        offset
    };
    let mut arguments = vec![add(&[program.name().as_bytes()])];
    arguments.extend(environment.arguments.iter().map(|text| add(&[text.as_encoded_bytes()])));
    let variables: BTreeMap<_, _> = environment.variables.iter().cloned().collect();
    let variables: Vec<_> = (variables.iter())
        .map(|(name, value)| add(&[name.as_encoded_bytes(), b"=", value.as_encoded_bytes()]))
        .collect();
    let random = add(&[b"sixteen of them."]);
    let strings = push(&strings, PAGE)?;

    let layout = program.layout();
    let extensions = b"imafdc".iter().map(|letter| 1 << (letter - b'a')).sum();
    let auxiliary = [
        [AT_PHDR, layout.headers.0],
        [AT_PHENT, PROGRAM_HEADER_BYTES],
        [AT_PHNUM, layout.headers.1],
        [AT_PAGESZ, PAGE],
        [AT_ENTRY, layout.entry],
        [AT_UID, USER_ID],
        [AT_EUID, USER_ID],
        [AT_GID, USER_ID],
        [AT_EGID, USER_ID],
        [AT_HWCAP, extensions],
        [AT_CLKTCK, 100],
        [AT_SECURE, 0],
        [AT_RANDOM, strings + random],
        [AT_EXECFN, strings],
        [AT_SYSINFO_EHDR, kernel::VDSO.start],
        [AT_NULL, 0],
    ];
    let mut words = vec![arguments.len() as u64];
    for list in [arguments, variables] {
        words.extend(list.iter().map(|offset| strings + offset).chain([0]));
    }
    words.extend(interpreter_base.into_iter().flat_map(|base| [AT_BASE, base]));
    words.extend(auxiliary.as_flattened());
    push(&words.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>(), 16)
}
