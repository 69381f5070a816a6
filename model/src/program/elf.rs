//! Reads an ELF file and checks that it is an RV64 executable for Linux.

use std::{ffi::OsStr, fs::File, io::Read, os::unix::ffi::OsStrExt, path::Path};

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, Object, elf};

use super::error::{Problem, ProgramError};
use super::{Layout, Permissions, Program, Segment};
use crate::emulator::STACK_BOTTOM;

/// Linkers make two to four.
const MAX_SEGMENTS: usize = 64;
/// Where a dynamically linked, position-independent executable goes. Null pointers then fault, and
/// the low digits of an address are those that `objdump` shows.
const DYNAMIC_BASE: u64 = 1 << 32;
/// Where memory starts on Spike and most boards. Their programs end by writing to `tohost`.
const BARE_METAL_MEMORY: u64 = 0x8000_0000;

pub(super) fn read(path: &Path) -> Result<Vec<u8>, ProgramError> {
    let read = || {
        let mut file = File::open(path)?.take(elf::ELFMAG.len() as u64);
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if !Program::is_elf(&bytes) {
            return Err(Problem::NotElf);
        }
        if file.get_ref().metadata()?.len() > Program::MAX_FILE_BYTES {
            return Err(Problem::TooLarge);
        }
        // A pipe has no length to check.
        file.set_limit(Program::MAX_FILE_BYTES);
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|problem| problem.of(path.display()))
}

/// The layout of a program, at the addresses where it runs.
pub(super) fn executable(bytes: &[u8]) -> Result<Layout, Problem> {
    let (header, endian) = rv64_header(bytes)?;
    let (kind, layout) = (header.e_type(endian), layout(bytes)?);
    if !matches!(kind, elf::ET_EXEC | elf::ET_DYN) || layout.entry == 0 {
        return Err(Problem::NotExecutable);
    }
    if layout.entry >= BARE_METAL_MEMORY
        && object::File::parse(bytes).is_ok_and(|file| file.symbol_by_name("tohost").is_some())
    {
        return Err(Problem::BareMetal);
    }
    // A static position-independent executable relocates itself. It stays at its link addresses,
    // so that a profile's addresses are those that `objdump` shows.
    let moves = kind == elf::ET_DYN && layout.interpreter.is_some();
    let layout = layout.moved_by(if moves { DYNAMIC_BASE } else { 0 });
    match layout.segments.iter().find(|segment| segment.address + segment.size > STACK_BOTTOM) {
        Some(segment) => Err(Problem::OutOfRange(segment.address)),
        None => Ok(layout),
    }
}

/// The layout of an executable or a library, at its link addresses.
pub(super) fn layout(bytes: &[u8]) -> Result<Layout, Problem> {
    let (header, endian) = rv64_header(bytes)?;
    let headers = header.program_headers(endian, bytes)?;
    let interpreter = headers.iter().find_map(|h| h.interpreter(endian, bytes).transpose());
    let mut layout = Layout {
        entry: header.e_entry(endian),
        headers: (0, headers.len() as u64),
        interpreter: interpreter
            .transpose()?
            .map(|name| Path::new("/").join(OsStr::from_bytes(name))),
        executes_stack: (headers.iter())
            .any(|h| h.p_type(endian) == elf::PT_GNU_STACK && h.p_flags(endian) & elf::PF_X != 0),
        ..Layout::default()
    };
    for load in headers.iter().filter(|header| header.p_type(endian) == elf::PT_LOAD) {
        let (address, size) = (load.p_vaddr(endian), load.p_memsz(endian));
        let (offset, length) = load.file_range(endian);
        if load.data(endian, bytes).is_err() || length > size {
            return Err(Problem::Damaged(format!("the segment at {address:#x} is incomplete")));
        }
        if address.saturating_add(size) > STACK_BOTTOM {
            return Err(Problem::OutOfRange(address));
        }
        if layout.segments.len() == MAX_SEGMENTS {
            return Err(Problem::Damaged(format!("more than {MAX_SEGMENTS} segments")));
        }
        if let Some(within) = header.e_phoff(endian).checked_sub(offset).filter(|&at| at < length) {
            layout.headers.0 = address + within;
        }
        let flag = |flag| load.p_flags(endian) & flag != 0;
        let permissions =
            Permissions { read: flag(elf::PF_R), write: flag(elf::PF_W), execute: flag(elf::PF_X) };
        let contents = if length == 0 { 0..0 } else { offset as usize..(offset + length) as usize };
        layout.segments.push(Segment { address, size, permissions, contents });
    }
    Ok(layout)
}

fn rv64_header(bytes: &[u8]) -> Result<(&elf::FileHeader64<Endianness>, Endianness), Problem> {
    if !Program::is_elf(bytes) {
        return Err(Problem::NotElf);
    }
    let endian = Endianness::Little;
    match elf::FileHeader64::<Endianness>::parse(bytes) {
        Ok(header) if header.is_little_endian() && header.e_machine(endian) == elf::EM_RISCV => {
            Ok((header, endian))
        }
        _ => Err(Problem::Foreign(format!("{:?}", object::File::parse(bytes)?.architecture()))),
    }
}
