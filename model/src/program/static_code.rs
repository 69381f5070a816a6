//! The code of executables, decoded from start to end as a disassembler would.

use cyclestack_spec::{Function, Pc, StaticCode, StaticInstruction};
use object::{Architecture, Object, ObjectSection, SectionKind};

use super::{Image, Program};
use crate::isa;

/// The code of these objects, at the addresses of a run. None if none of it is RV64.
pub(super) fn decode<'a>(
    objects: impl Iterator<Item = &'a Program>,
    functions: &[Function],
) -> Option<StaticCode> {
    let mut instructions = Vec::new();
    let entries = functions.iter().map(|function| function.range.start);
    for (mut pc, mut bytes) in objects.flat_map(|object| text(&object.0)) {
        while !bytes.is_empty() {
            let bits =
                bytes.iter().take(4).rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let inst = isa::decode(bits);
            let plain = StaticInstruction::new(Pc(pc), inst.len() as u8, inst.class().kind());
            instructions.push(inst.target(pc).map_or(plain, |it| plain.with_target(Pc(it))));
            pc = pc.wrapping_add(inst.len());
            bytes = bytes.get(inst.len() as usize..).unwrap_or_default();
        }
    }
    (!instructions.is_empty()).then(|| StaticCode::new(instructions, entries))
}

/// The address and bytes of each section of code; without a section table, of each such segment.
fn text(image: &Image) -> Vec<(u64, &[u8])> {
    let file = object::File::parse(&image.bytes[..]).ok();
    let riscv = file.iter().filter(|file| file.architecture() == Architecture::Riscv64);
    let sections: Vec<_> = (riscv.flat_map(|file| file.sections()))
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|section| {
            Some((section.address().wrapping_add(image.layout.bias), section.data().ok()?))
        })
        .collect();
    if !sections.is_empty() {
        return sections;
    }
    let segments = image.layout.segments.iter().filter(|segment| segment.permissions.execute);
    segments.map(|segment| (segment.address, &image.bytes[segment.contents.clone()])).collect()
}
