//! Function names and source lines of an ELF file of any architecture.

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, sync::Arc};

use cyclestack_spec::{Function, Pc};

use super::error::ProgramError;
use super::functions::{containing, disjoint, distinct, named, with_unnamed};
use super::{CodeMapping, Image, OpenedFiles, Program, debug_file, dwarf, elf, kernel};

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
    sysroot: Option<PathBuf>,
}

/// An executable or a library, at its place in a run.
#[derive(Clone)]
struct LoadedObject {
    /// Its segments are at the run's addresses.
    image: Program,
    debug_file: Option<Arc<(PathBuf, Vec<u8>)>>,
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
        let files = self.debug_file.iter().map(|debug| &debug.1[..]).chain([&bytes[..]]);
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
        let mut images: Vec<_> = [program.clone()].into_iter().chain(libraries).collect();
        // The interpreter is loaded first, and has its own copies of functions of the C library.
        let interpreters = usize::from(program.layout().interpreter.is_some() && images.len() > 1);
        images[1..].rotate_left(interpreters);
        images.extend(files.has_kernel_code.then(|| kernel::CODE.clone()));
        Self::of_images(images, files.sysroot.clone())
    }

    fn of_images(images: Vec<Program>, sysroot: Option<PathBuf>) -> Self {
        let dynamic = images.iter().any(|image| image.layout().interpreter.is_some());
        let objects: Vec<_> =
            images.into_iter().map(|image| LoadedObject::new(image, sysroot.as_deref())).collect();
        let mut functions =
            distinct(objects.iter().map(|it| (it.image.name(), it.functions(dynamic))));
        // A stripped executable has no functions, even if it reads the clock.
        let is_elf = objects[0].image.0.functions.is_none();
        if is_elf && functions.iter().all(|it| kernel::VDSO.contains(&it.range.start.0)) {
            functions.clear();
        }
        Self { objects, functions, sysroot }
    }

    /// Those of any ELF file, with what its debug file adds. One that can run here is at the addresses
    /// of a run, and any other at its link addresses.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProgramError> {
        let path = path.as_ref();
        let bytes = elf::read(path)?;
        named(&bytes).map_err(|problem| problem.of(path.display()))?;
        let layout = elf::executable(&bytes).unwrap_or_default();
        Ok(Self::of(&Program::from_file(path, bytes, layout)))
    }

    /// Those of the same executable in a trace with these addresses, with the debug files of `sysroot`.
    #[doc(hidden)]
    pub fn of_trace(&self, addresses: &[Pc], sysroot: Option<&Path>) -> Self {
        let executable = self.objects[0].image.placed_at(addresses.iter().copied());
        let runs_vdso = addresses.iter().any(|&pc| kernel::CODE.holds(pc));
        let kernel = (runs_vdso && executable.layout().entry != 0).then(|| kernel::CODE.clone());
        Self::of_images([executable].into_iter().chain(kernel).collect(), sysroot.map(Into::into))
    }

    /// The functions in address order. Their ranges do not overlap, and their names differ.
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

    /// The file name of the executable or library whose code holds `pc`.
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
        self.objects.iter().position(|object| object.image.holds(pc))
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
            let (path, bytes) = match object.debug_file.as_deref() {
                Some((path, debug)) => (Some(&**path), &debug[..]),
                None => (object.image.path(), &bytes[..]),
            };
            let length_of = |address: u64| {
                let start = Pc(address.wrapping_add(layout.bias));
                self.function_at(start).map(|function| function.range.end.0 - start.0)
            };
            let places = [path, object.image.path(), self.sysroot.as_deref()];
            let linked: Vec<_> =
                indices.iter().map(|&i| Pc(pcs[i].0.wrapping_sub(layout.bias))).collect();
            for (index, frames) in indices
                .into_iter()
                .zip(dwarf::locate(bytes, places, length_of, &linked).unwrap_or_default())
            {
                all[index] = frames;
            }
        }
        all
    }
}
