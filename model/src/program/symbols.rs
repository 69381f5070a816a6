//! Function names and source lines of an ELF file of any architecture.

use std::{borrow::Cow, cmp::Reverse, path::Path, sync::Arc};

use addr2line::gimli::{self, EndianSlice, RunTimeEndian};
use cyclestack_spec::{Function, Pc};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::error::{Problem, ProgramError};
use super::{Image, Layout, Program, elf};

/// A place in the source. Debug information may leave out any part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The demangled name of the function, which may have been inlined.
    pub function: Option<String>,
    /// The source file, as the compiler recorded it.
    pub file: Option<String>,
    /// The line, counted from 1.
    pub line: Option<u32>,
}

/// The names of a program's addresses.
#[derive(Clone)]
pub struct Symbols {
    image: Arc<Image>,
    functions: Vec<Function>,
}

impl Symbols {
    /// Those of a program; none if it is stripped or its section table is damaged.
    pub fn of(program: &Program) -> Self {
        let image = program.0.clone();
        let functions = image.functions.clone().or_else(|| functions(&image.bytes).ok());
        Self { functions: disjoint(functions.unwrap_or_default()), image }
    }

    /// Those of any ELF file, foreign and dynamically linked ones too, at their link addresses.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProgramError> {
        let name = path.as_ref().display().to_string();
        let bytes = elf::read(path.as_ref())?;
        let functions = disjoint(functions(&bytes).map_err(|problem| problem.of(&name))?);
        let layout = Layout { entry: 0, segments: Vec::new(), headers: (0, 0) };
        let image = Image { name, bytes: bytes.into(), layout, functions: None };
        Ok(Self { image: Arc::new(image), functions })
    }

    /// The functions in address order. Their ranges do not overlap.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The instructions of every object, as a tool would read them; none if they are not RV64.
    #[doc(hidden)]
    pub fn static_code(&self) -> Option<cyclestack_spec::StaticCode> {
        super::static_code::decode([(&*self.image, 0)], &self.functions)
    }

    /// The function that holds `pc`.
    #[doc(hidden)]
    pub fn function_at(&self, pc: Pc) -> Option<&Function> {
        let index = self.functions.partition_point(|function| function.range.end <= pc);
        self.functions.get(index).filter(|function| function.range.contains(&pc))
    }

    /// For each address, its place in the source and then the calls that it was inlined through,
    /// innermost first; nothing where DWARF does not say. Each call parses the DWARF anew.
    pub fn locate_all(&self, pcs: &[Pc]) -> Vec<Vec<Frame>> {
        locate(&self.image.bytes, pcs).unwrap_or_else(|| vec![Vec::new(); pcs.len()])
    }
}

/// The functions of the symbol table, the preferred name first among those of one address.
fn functions(bytes: &[u8]) -> Result<Vec<Function>, Problem> {
    let file = object::File::parse(bytes)?;
    // Bit 0 of an Arm function's address marks Thumb code.
    let address_mask = if file.architecture() == Architecture::Arm { !1 } else { !0 };
    let mut found: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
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

/// Keeps the first function at each address, and ends each where the next one starts.
fn disjoint(mut functions: Vec<Function>) -> Vec<Function> {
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

fn locate(bytes: &[u8], pcs: &[Pc]) -> Option<Vec<Vec<Frame>>> {
    let file = object::File::parse(bytes).ok()?;
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let sections = gimli::DwarfSections::load(|id| {
        let Some(section) = file.section_by_name(id.name()) else { return Ok(Cow::default()) };
        let data = section.compressed_data()?;
        if data.uncompressed_size > Program::MAX_FILE_BYTES {
            return Err(Problem::TooLarge);
        }
        Ok(data.decompress()?)
    })
    .ok()?;
    let dwarf = sections.borrow(|section| EndianSlice::new(section, endian));
    let context = addr2line::Context::from_dwarf(dwarf).ok()?;

    let frames_at = |pc: &Pc| {
        let mut frames = context.find_frames(pc.0).skip_all_loads().ok()?;
        let chain = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
            function: frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned())),
            file: frame.location.as_ref().and_then(|at| at.file).map(String::from),
            line: frame.location.and_then(|at| at.line),
        });
        Some(chain.collect())
    };
    Some(pcs.iter().map(|pc| frames_at(pc).unwrap_or_default()).collect())
}
