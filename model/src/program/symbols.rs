//! Function names and source lines of an ELF file of any architecture.

use std::{borrow::Cow, collections::BTreeSet, path::Path, sync::Arc};

use addr2line::gimli::{self, EndianSlice, RunTimeEndian};
use cyclestack_spec::{Function, Pc};
use object::{Object, ObjectSection};

use super::error::{Problem, ProgramError};
use super::functions::{containing, disjoint, named, with_unnamed};
use super::{CodeMapping, Image, Layout, OpenedFiles, Program, debug_file, elf, kernel};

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
    /// The executable comes first.
    objects: Vec<LoadedObject>,
    functions: Vec<Function>,
}

/// An executable or a library, at its place in a run.
#[derive(Clone)]
struct LoadedObject {
    /// Its segments are at the run's addresses.
    image: Program,
    debug_file: Option<Arc<Vec<u8>>>,
}

impl LoadedObject {
    fn new(image: Program, sysroot: Option<&Path>) -> Self {
        let debug_file = debug_file::find(&image.0.bytes, image.path(), sysroot).map(Arc::new);
        Self { image, debug_file }
    }

    /// `None` if what was mapped is no code of an ELF file, or can no longer be read.
    fn library(mapping: &CodeMapping) -> Option<Program> {
        let bytes = elf::read(&mapping.path).ok()?;
        let layout = elf::layout(&bytes).ok()?;
        let length = mapping.addresses.end - mapping.addresses.start;
        let mut code = layout.segments.iter().filter(|segment| segment.permissions.execute);
        let bias = code.find_map(|segment| {
            let within = segment.offset().checked_sub(mapping.offset).filter(|&at| at < length)?;
            Some((mapping.addresses.start + within).wrapping_sub(segment.address))
        })?;
        Some(Program::from_file(&mapping.path, bytes, layout.moved_by(bias)))
    }

    /// At the run's addresses.
    fn functions(&self, unnamed_too: bool) -> Vec<Function> {
        let Image { name, bytes, layout, functions, .. } = &*self.image.0;
        let files = self.debug_file.iter().map(|debug| &debug[..]).chain([&bytes[..]]);
        let from_symbols = || files.flat_map(|bytes| named(bytes).unwrap_or_default()).collect();
        let mut functions = disjoint(functions.clone().unwrap_or_else(from_symbols));
        if unnamed_too {
            functions = with_unnamed(functions, bytes, name);
        }
        for Function { range, .. } in &mut functions {
            let [start, end] =
                [range.start, range.end].map(|pc| Pc(pc.0.wrapping_add(layout.bias)));
            *range = start..end;
        }
        functions
    }

    fn holds(&self, pc: Pc) -> bool {
        let segments = &self.image.layout().segments;
        segments.iter().any(|s| s.permissions.execute && pc.0.wrapping_sub(s.address) < s.size)
    }
}

impl Symbols {
    /// Those of a program's executable; none if it is stripped or its section table is damaged.
    pub fn of(program: &Program) -> Self {
        Self::of_run(program, &OpenedFiles::default())
    }

    /// Those of a program and of every library that a run of it has loaded, with what their debug
    /// files add. In a dynamically linked program, a function that has no symbol but an entry in
    /// `.eh_frame` is named by its object and link address, as in `libc.so.6+0x1f2a0`.
    #[doc(hidden)]
    pub fn of_run(program: &Program, files: &OpenedFiles) -> Self {
        let mut seen = BTreeSet::new();
        let libraries = (files.code.iter().filter_map(LoadedObject::library))
            .filter(|library| seen.insert(library.layout().bias));
        let kernel = files.has_kernel_code.then(|| kernel::CODE.clone());
        let objects: Vec<_> = ([program.clone()].into_iter().chain(libraries).chain(kernel))
            .map(|image| LoadedObject::new(image, files.sysroot.as_deref()))
            .collect();
        let dynamic = program.layout().interpreter.is_some();
        let functions = objects.iter().flat_map(|object| object.functions(dynamic)).collect();
        Self { functions: disjoint(functions), objects }
    }

    /// Those of any ELF file, foreign and dynamically linked ones too, at their link addresses.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProgramError> {
        let path = path.as_ref();
        let bytes = elf::read(path)?;
        let functions = disjoint(named(&bytes).map_err(|problem| problem.of(path.display()))?);
        let image = Program::from_file(path, bytes, Layout::default());
        Ok(Self { objects: vec![LoadedObject { image, debug_file: None }], functions })
    }

    /// The functions in address order. Their ranges do not overlap.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The instructions of every object, as a tool would read them; none if they are not RV64.
    #[doc(hidden)]
    pub fn static_code(&self) -> Option<cyclestack_spec::StaticCode> {
        super::static_code::decode(self.objects.iter().map(|object| &object.image), &self.functions)
    }

    /// The function that holds `pc`.
    #[doc(hidden)]
    pub fn function_at(&self, pc: Pc) -> Option<&Function> {
        containing(&self.functions, pc)
    }

    /// The file name of the executable or library whose code holds `pc`. Symbols from
    /// [`Symbols::load`] know no objects.
    #[doc(hidden)]
    pub fn object_at(&self, pc: Pc) -> Option<&str> {
        Some(self.objects[self.index_at(pc)?].image.name())
    }

    /// The path of the executable or library in which [`Symbols::locate_all`] looks `pc` up.
    #[doc(hidden)]
    pub fn path_at(&self, pc: Pc) -> Option<&Path> {
        self.objects.get(self.index_at(pc).unwrap_or(0))?.image.path()
    }

    /// As [`Program::disassemble`], in any object.
    #[doc(hidden)]
    pub fn disassemble(&self, pc: Pc) -> Option<String> {
        self.objects[self.index_at(pc)?].image.disassemble(pc)
    }

    fn index_at(&self, pc: Pc) -> Option<usize> {
        self.objects.iter().position(|object| object.holds(pc))
    }

    /// For each address, its place in the source and then the calls that it was inlined through,
    /// innermost first; nothing where DWARF does not say. Each call parses the DWARF anew.
    pub fn locate_all(&self, pcs: &[Pc]) -> Vec<Vec<Frame>> {
        let mut by_object = vec![Vec::new(); self.objects.len()];
        for (index, &pc) in pcs.iter().enumerate() {
            by_object[self.index_at(pc).unwrap_or(0)].push(index);
        }
        let mut all = vec![Vec::new(); pcs.len()];
        for (object, indices) in self.objects.iter().zip(by_object).filter(|(_, i)| !i.is_empty()) {
            let Image { bytes, layout, .. } = &*object.image.0;
            let bytes = object.debug_file.as_ref().map_or(&bytes[..], |debug| debug);
            let linked: Vec<_> =
                indices.iter().map(|&i| Pc(pcs[i].0.wrapping_sub(layout.bias))).collect();
            for (index, frames) in
                indices.into_iter().zip(locate(bytes, &linked).unwrap_or_default())
            {
                all[index] = frames;
            }
        }
        all
    }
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
