//! Executables: the image that the emulator runs, and the names of the addresses in it.

mod debug_file;
mod dwarf;
mod elf;
mod error;
mod functions;
pub(crate) mod kernel;
mod opened;
mod static_code;
mod symbols;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{borrow::Cow, fmt, ops::Range};

use cyclestack_spec::{Function, Pc};

use crate::{Digest, isa};
pub(crate) use error::BUILD_FOR_LINUX;
pub use error::ProgramError;
#[doc(hidden)]
pub use functions::original_name;
pub(crate) use opened::CodeMapping;
pub use opened::OpenedFiles;
pub use symbols::{Frame, Symbols};

/// What may be done with a range of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Permissions {
    pub(crate) read: bool,
    pub(crate) write: bool,
    pub(crate) execute: bool,
}

impl Permissions {
    pub(crate) const CODE: Self = Self { read: true, write: false, execute: true };
    pub(crate) const DATA: Self = Self { read: true, write: true, execute: false };
}

/// Memory at the start of a run: `contents`, then zeros up to `size`.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) permissions: Permissions,
    /// Where in [`Image::bytes`] its first bytes are.
    contents: Range<usize>,
}

impl Segment {
    /// Its place in the file.
    pub(crate) fn offset(&self) -> u64 {
        self.contents.start as u64
    }
}

/// Writable memory of a generated program: `bytes`, then zeros up to `size`.
pub(crate) struct Data {
    pub(crate) address: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) size: u64,
}

/// Where the entry point and the segments are.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    pub(crate) entry: u64,
    pub(crate) segments: Vec<Segment>,
    /// The address and number of the ELF program headers, by which glibc finds thread-local data.
    pub(crate) headers: (u64, u64),
    /// The program that loads the libraries of a dynamically linked one.
    pub(crate) interpreter: Option<PathBuf>,
    pub(crate) executes_stack: bool,
    /// How far these addresses lie above those that it was linked for.
    bias: u64,
}

impl Layout {
    fn moved_by(mut self, bias: u64) -> Self {
        let addresses = self.segments.iter_mut().map(|segment| &mut segment.address);
        for address in addresses.chain([&mut self.entry, &mut self.headers.0, &mut self.bias]) {
            *address = address.wrapping_add(bias);
        }
        self
    }
}

#[derive(Default)]
struct Image {
    name: String,
    /// Without links.
    path: Option<PathBuf>,
    bytes: Cow<'static, [u8]>,
    layout: Layout,
    /// A generated program's functions; `None` if `bytes` is an ELF file, which has its own.
    functions: Option<Vec<Function>>,
    digest: OnceLock<Digest>,
}

/// An RV64 Linux executable, ready to run. Clones share one copy.
#[derive(Clone)]
pub struct Program(Arc<Image>);

impl Program {
    /// The largest ELF file that is read, in bytes.
    pub(crate) const MAX_FILE_BYTES: u64 = 2 << 30;

    /// Whether a file that starts with these bytes is an ELF file, of any architecture.
    #[doc(hidden)]
    pub fn is_elf(first_bytes: &[u8]) -> bool {
        first_bytes.starts_with(&object::elf::ELFMAG)
    }

    /// Reads an executable, and names it by its file name.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ProgramError> {
        let path = path.as_ref();
        let bytes = elf::read(path)?;
        let layout = elf::executable(&bytes).map_err(|problem| problem.of(path.display()))?;
        Ok(Self::from_file(path, bytes, layout))
    }

    fn from_file(path: &Path, bytes: Vec<u8>, layout: Layout) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let path = path.canonicalize().ok();
        Self(Arc::new(Image { name, path, bytes: bytes.into(), layout, ..Image::default() }))
    }

    /// An executable that is already in memory.
    pub fn from_elf(name: &str, bytes: Cow<'static, [u8]>) -> Result<Self, ProgramError> {
        let layout = elf::executable(&bytes).map_err(|problem| problem.of(name))?;
        Ok(Self(Arc::new(Image { name: name.into(), bytes, layout, ..Image::default() })))
    }

    /// A generated program that starts at the first byte of `code`, which lies at `address`.
    pub(crate) fn from_image(
        name: &str,
        address: u64,
        code: Vec<u8>,
        data: Vec<Data>,
        functions: Vec<Function>,
    ) -> Self {
        let mut bytes = code;
        let (size, contents) = (bytes.len() as u64, 0..bytes.len());
        let mut segments =
            vec![Segment { address, size, permissions: Permissions::CODE, contents }];
        for Data { address, bytes: initial, size } in data {
            let contents = bytes.len()..bytes.len() + initial.len();
            let size = size.max(initial.len() as u64);
            segments.push(Segment { address, size, permissions: Permissions::DATA, contents });
            bytes.extend(initial);
        }
        let layout = Layout { entry: address, segments, ..Layout::default() };
        let functions = Some(functions);
        Self(Arc::new(Image {
            name: name.into(),
            bytes: bytes.into(),
            layout,
            functions,
            ..Image::default()
        }))
    }

    /// The same executable where a trace with these addresses has it. A position-independent one is
    /// where a run puts it, or else at its link addresses, as in gem5.
    pub(crate) fn placed_at(&self, mut addresses: impl Iterator<Item = Pc>) -> Self {
        let Image { name, path, bytes, layout, .. } = &*self.0;
        if layout.bias == 0 || addresses.any(|pc| self.holds(pc)) {
            return self.clone();
        }
        let layout = layout.clone().moved_by(layout.bias.wrapping_neg());
        let (name, path, bytes) = (name.clone(), path.clone(), bytes.clone());
        Self(Arc::new(Image { name, path, bytes, layout, ..Image::default() }))
    }

    /// Whether `pc` lies in its code.
    fn holds(&self, pc: Pc) -> bool {
        let segments = &self.layout().segments;
        segments.iter().any(|s| s.permissions.execute && pc.0.wrapping_sub(s.address) < s.size)
    }

    /// Its name, which is also its `argv[0]`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The address of its own first instruction, which runs once.
    pub fn entry(&self) -> Pc {
        Pc(self.0.layout.entry)
    }

    /// The assembly text of the instruction at `pc`, or `None` outside the executable's code.
    pub fn disassemble(&self, pc: Pc) -> Option<String> {
        let mut code = self.layout().segments.iter().filter(|segment| segment.permissions.execute);
        code.find_map(|segment| {
            let offset = usize::try_from(pc.0.checked_sub(segment.address)?).ok()?;
            let rest = self.contents(segment).get(offset..)?;
            let bits = rest.iter().take(4).rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let inst = isa::decode(bits);
            (inst.len() <= rest.len() as u64).then(|| inst.disassemble(pc.0))
        })
    }

    /// Of its file, or of a generated program's code and data.
    pub fn digest(&self) -> Digest {
        *self.0.digest.get_or_init(|| Digest::of(&self.0.bytes))
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub(crate) fn contents(&self, segment: &Segment) -> &[u8] {
        &self.0.bytes[segment.contents.clone()]
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}
