//! Source lines and inlined calls, from DWARF that may be spread over several files.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path, rc::Rc};

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use cyclestack_spec::Pc;
use gimli::{
    AttributeValue, Dwarf, DwarfPackage, EndianRcSlice, Reader, RunTimeEndian, Section as _,
    SectionId, Unit,
};
use object::{Object, ObjectSection};

use super::debug_file::{self, read};
use super::{Frame, Program};

type Section = EndianRcSlice<RunTimeEndian>;

/// Gives the sections of a file. One that is missing, damaged or too large is empty.
fn sections<'a>(
    file: &'a object::File,
    name: fn(SectionId) -> Option<&'static str>,
) -> impl Fn(SectionId) -> gimli::Result<Section> + 'a {
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let bytes = move |id| {
        let data = file.section_by_name(name(id)?)?.compressed_data().ok()?;
        (data.uncompressed_size <= Program::MAX_FILE_BYTES).then(|| data.decompress().ok())?
    };
    move |id| Ok(Section::new(Rc::from(bytes(id).unwrap_or_default()), endian))
}

/// The frames at each of these link addresses. `bytes` are those of the file at `path`, which is the
/// `object` itself or its debug file. `length_of` gives the length of the function at an address.
pub(super) fn locate(
    bytes: &[u8],
    [path, object, sysroot]: [Option<&Path>; 3],
    length_of: impl Fn(u64) -> Option<u64>,
    pcs: &[Pc],
) -> Option<Vec<Vec<Frame>>> {
    let file = object::File::parse(bytes).ok()?;
    let mut dwarf = Dwarf::load(sections(&file, |id| Some(id.name()))).ok()?;
    if let Some(shared) = debug_file::shared(&file, path, sysroot) {
        dwarf
            .load_sup(sections(&object::File::parse(&*shared).ok()?, |id| Some(id.name())))
            .ok()?;
    }
    let context = addr2line::Context::from_dwarf(dwarf).ok()?;
    let package = object.and_then(|object| {
        let bytes = read(&object.with_added_extension("dwp"))?;
        let file = object::File::parse(&*bytes).ok()?;
        let empty = sections(&file, |_| None)(SectionId::DebugInfo).ok()?;
        DwarfPackage::load(sections(&file, SectionId::dwo_name), empty).ok()
    });

    let frames_at = |pc: &Pc| {
        let mut lookup = context.find_frames(pc.0);
        let mut frames = loop {
            match lookup {
                LookupResult::Output(frames) => break frames.ok()?,
                LookupResult::Load { load, continuation } => {
                    let packed = package
                        .as_ref()
                        .and_then(|it| it.find_cu(load.dwo_id, &load.parent).ok()?);
                    let mut unit = packed.or_else(|| split_unit(&load, object));
                    unit.as_mut().and_then(|unit| restore_lengths(unit, &load, &length_of));
                    lookup = continuation.resume(unit.map(Into::into));
                }
            }
        };
        let chain = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
            function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
            file: frame.location.as_ref().and_then(|at| at.file).map(String::from),
            line: frame.location.and_then(|at| at.line),
        });
        Some(chain.collect())
    };
    Some(pcs.iter().map(|pc| frames_at(pc).unwrap_or_default()).collect())
}

/// The `.dwo` file of this very build: where the compiler wrote it, or else beside the object.
fn split_unit(load: &SplitDwarfLoad<Section>, object: Option<&Path>) -> Option<Dwarf<Section>> {
    let path = |text: &Option<Section>| {
        Some(Path::new(OsStr::from_bytes(&text.as_ref()?.to_slice().ok()?)).to_owned())
    };
    let name = path(&load.path)?;
    let written = path(&load.comp_dir).unwrap_or_default().join(&name);
    let beside = object.and_then(|object| Some(object.with_file_name(name.file_name()?)));
    [written].into_iter().chain(beside).find_map(|place| {
        let bytes = read(&place)?;
        let file = object::File::parse(&*bytes).ok()?;
        let mut dwarf = Dwarf::load(sections(&file, SectionId::dwo_name)).ok()?;
        dwarf.make_dwo(&load.parent);
        unit_of(&dwarf, load).map(|_| dwarf)
    })
}

fn unit_of(dwarf: &Dwarf<Section>, load: &SplitDwarfLoad<Section>) -> Option<Unit<Section>> {
    let mut headers = dwarf.units();
    std::iter::from_fn(|| dwarf.unit(headers.next().ok()??).ok())
        .find(|unit| unit.dwo_id == Some(load.dwo_id))
}

/// On RISC-V only the linker knows a function's length, so GCC leaves it 0 in a `.dwo` file.
fn restore_lengths(
    split: &mut Dwarf<Section>,
    load: &SplitDwarfLoad<Section>,
    length_of: impl Fn(u64) -> Option<u64>,
) -> Option<()> {
    let mut unit = unit_of(split, load)?;
    unit.copy_relocated_attributes(&unit_of(&load.parent, load)?);
    let mut bytes = split.debug_info.reader().to_vec();
    let (mut entries, mut start) = (unit.entries_raw(None).ok()?, None);
    while !entries.is_empty() {
        let Some(entry) = entries.read_abbreviation().ok()? else { continue };
        for &field in entry.attributes() {
            let at = entries.next_offset().to_debug_info_offset(&unit.header)?.0;
            match (entry.tag(), field.name(), entries.read_attribute(field).ok()?.raw_value()) {
                (_, gimli::DW_AT_low_pc, value) => start = split.attr_address(&unit, value).ok()?,
                (gimli::DW_TAG_subprogram, gimli::DW_AT_high_pc, AttributeValue::Data8(0)) => {
                    let length = start.and_then(&length_of).unwrap_or(0);
                    bytes.get_mut(at..at + 8)?.copy_from_slice(&length.to_le_bytes());
                }
                _ => {}
            }
        }
    }
    split.debug_info = Section::new(bytes.into(), split.debug_info.reader().endian()).into();
    Some(())
}
