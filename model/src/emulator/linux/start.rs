//! The memory image with which Linux starts a process.

use super::super::fault::Trapping;
use super::super::memory::{Memory, PAGE, page_start};
use super::super::{ADDRESS_END, STACK_BOTTOM};
use super::USER_ID;
use crate::program::{Permissions, Program};
use std::ffi::OsString;

const AT_NULL: u64 = 0;
const AT_PHDR: u64 = 3;
const AT_PHENT: u64 = 4;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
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

const PROGRAM_HEADER_BYTES: u64 = 56;

/// Maps the program's segments, and returns the start of its heap.
pub(super) fn load_segments(program: &Program, memory: &mut Memory) -> Trapping<u64> {
    let mut heap = 0;
    for segment in &program.layout().segments {
        let end = (segment.address + segment.size).next_multiple_of(PAGE);
        memory.protect(page_start(segment.address)..end, segment.permissions);
        memory.initialise(segment.address, program.contents(segment))?;
        heap = heap.max(end);
    }
    Ok(heap)
}

/// Lays out the arguments, an empty environment and the auxiliary vector; returns the stack pointer.
pub(super) fn build_stack(
    program: &Program,
    arguments: &[OsString],
    memory: &mut Memory,
) -> Trapping<u64> {
    memory.protect(STACK_BOTTOM..ADDRESS_END, Permissions::DATA);
    let mut top = ADDRESS_END;
    let mut push = |bytes: &[u8], alignment: u64| {
        top = top.saturating_sub(bytes.len() as u64) / alignment * alignment;
        memory.write(top, bytes).map(|()| top)
    };

    // The strings get a page of their own, so that renaming a program does not move its stack.
    let mut strings = [program.name().as_bytes(), b"\0"].concat();
    let mut offsets = vec![0];
    for argument in arguments {
        offsets.push(strings.len() as u64);
        strings.extend(argument.as_encoded_bytes().iter().chain(b"\0"));
    }
    let strings = push(&strings, PAGE)?;
    let random = push(b"sixteen of them.", 16)?;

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
        [AT_RANDOM, random],
        [AT_EXECFN, strings],
        [AT_NULL, 0],
    ];
    let mut words = vec![offsets.len() as u64];
    words.extend(offsets.iter().map(|offset| strings + offset));
    // The ends of the arguments and of the environment.
    words.extend([0, 0]);
    words.extend(auxiliary.as_flattened());
    push(&words.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>(), 16)
}
