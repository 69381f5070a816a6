//! The functions of an ELF file, from its symbols and its unwinding tables.

use std::{borrow::Cow, cmp::Reverse, ops::Range};

use addr2line::gimli::{self, UnwindSection};
use cyclestack_spec::{Function, Pc};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use rustc_hash::FxHashMap;

use super::error::Problem;

/// The functions of the symbol table, the preferred name first among those of one address.
pub(super) fn named(bytes: &[u8]) -> Result<Vec<Function>, Problem> {
    let file = object::File::parse(bytes)?;
    // Bit 0 of an Arm function's address marks Thumb code.
    let address_mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
    // Dynamic symbols are only some of the functions, so the next one does not say where one ends.
    let exported = file.dynamic_symbols().filter(|symbol| symbol.size() > 0);
    let mut found: Vec<_> = (file.symbols().chain(exported))
        .filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let name = symbol.name().ok().filter(|name| !name.is_empty())?;
            // Assembly often declares no type or size. Such a label reaches to the next symbol.
            let is_label = symbol.kind() == SymbolKind::Unknown
                && section.kind() == SectionKind::Text
                && !name.starts_with(['$', '.']);
            let start = symbol.address() & address_mask;
            let end = match symbol.size() {
                0 => section.address().saturating_add(section.size()),
                size => start.saturating_add(size),
            };
            let rank = (symbol.size() == 0, name.len() - name.trim_start_matches('_').len());
            (symbol.kind() == SymbolKind::Text || is_label).then_some((start, rank, name, end))
        })
        .collect();
    found.sort_by_key(|&(start, rank, name, end)| (start, rank, name.len(), name, Reverse(end)));

    // A label inside a function of known size is no function.
    let mut sized_end = 0;
    found.retain(|&(start, (is_unsized, _), _, end)| {
        if !is_unsized {
            sized_end = sized_end.max(end);
        }
        !is_unsized || start >= sized_end
    });
    let function = |(start, _, name, end)| {
        Function::new(
            addr2line::demangle_auto(Cow::Borrowed(name), None).into_owned(),
            Pc(start)..Pc(end),
        )
    };
    Ok(found.into_iter().map(function).collect())
}

/// A symbol without the suffix that a compiler gives to its copies and parts of a function.
pub fn original_name(symbol: &str) -> &str {
    const SUFFIXES: [&str; 7] =
        [" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".cold"];
    &symbol
        [..SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix)).min().unwrap_or(symbol.len())]
}

/// The functions of these objects, no two with one name. A name that an earlier object has is
/// qualified, as in `libc.so.6:free`. Within an object, the second `helper` is `helper#2`.
pub(super) fn distinct<'a>(
    objects: impl Iterator<Item = (&'a str, Vec<Function>)>,
) -> Vec<Function> {
    let (mut all, mut uses) = (Vec::new(), FxHashMap::<String, (usize, u32)>::default());
    for (index, (object, functions)) in objects.enumerate() {
        for Function { mut name, range, .. } in functions {
            if uses.get(&name).is_some_and(|&(owner, _)| owner != index) {
                name = format!("{object}:{name}");
            }
            let (_, count) = uses.entry(name.clone()).or_insert((index, 0));
            *count += 1;
            if *count > 1 {
                name.insert_str(original_name(&name).len(), &format!("#{count}"));
            }
            all.push(Function::new(name, range));
        }
    }
    disjoint(all)
}

/// Keeps the first function at each address, and ends each where the next one starts.
pub(super) fn disjoint(mut functions: Vec<Function>) -> Vec<Function> {
    functions.retain(|function| !function.range.is_empty());
    functions.sort_by_key(|function| function.range.start);
    functions.dedup_by_key(|function| function.range.start);
    let mut next_start = Pc(u64::MAX);
    for Function { range, .. } in functions.iter_mut().rev() {
        range.end = range.end.min(next_start);
        next_start = range.start;
    }
    functions
}

/// Adds to the disjoint `functions` of an object the code that only `.eh_frame` knows, under names
/// such as `libc.so.6+0x1f2a0`, and the stubs through which it calls other objects.
pub(super) fn with_unnamed(
    mut functions: Vec<Function>,
    bytes: &[u8],
    object: &str,
) -> Vec<Function> {
    let Ok(file) = object::File::parse(bytes) else { return functions };
    let function = |name, range: Range<u64>| Function::new(name, Pc(range.start)..Pc(range.end));
    let stubs = file.section_by_name(".plt").map(|plt| {
        let end = plt.address().saturating_add(plt.size());
        function(format!("{object}+plt"), plt.address()..end)
    });
    let unwound = unwound_ranges(&file).unwrap_or_default().into_iter();
    let unwound = unwound.map(|range| function(format!("{object}+{:#x}", range.start), range));
    let unnamed = (stubs.into_iter().chain(unwound))
        .filter(|function| containing(&functions, function.range.start).is_none())
        .collect::<Vec<_>>();
    functions.extend(unnamed);
    disjoint(functions)
}

fn unwound_ranges(file: &object::File) -> Option<Vec<Range<u64>>> {
    let section = file.section_by_name(".eh_frame")?;
    let frames = gimli::EhFrame::new(section.data().ok()?, gimli::LittleEndian);
    let bases = gimli::BaseAddresses::default().set_eh_frame(section.address());
    let (mut entries, mut ranges) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let gimli::CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(gimli::EhFrame::cie_from_offset)
        {
            ranges.push(entry.initial_address()..entry.end_address());
        }
    }
    Some(ranges)
}

/// The one of the disjoint `functions` that holds `pc`.
pub(super) fn containing(functions: &[Function], pc: Pc) -> Option<&Function> {
    let index = functions.partition_point(|function| function.range.end <= pc);
    functions.get(index).filter(|function| function.range.contains(&pc))
}
