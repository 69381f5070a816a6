//! Starts a process as Linux does: maps the executable and its interpreter, and builds the stack.

mod stack;

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{Call, Files, Memory, Trap, Trapping, fs::read_string, mapping};
use crate::emulator::environment::Environment;
use crate::emulator::memory::{Backing, PAGE, Region, page_start};
use crate::program::{CodeMapping, Program, kernel};

/// Where a process begins.
pub(super) struct Start {
    pub(super) pc: u64,
    pub(super) stack_pointer: u64,
    pub(super) heap: u64,
    pub(super) interpreter: Interpreter,
}

pub(super) fn load(
    program: &Program,
    environment: &Environment,
    files: &mut Files,
    memory: &mut Memory,
) -> Trapping<Start> {
    let heap = map_segments(program, 0, memory)?;
    map_segments(&kernel::CODE, 0, memory)?;
    let (mut pc, mut code) = (program.layout().entry, 0..0);
    if let Some(name) = &program.layout().interpreter {
        let (path, interpreter) = find_interpreter(name, files)?;
        let layout = interpreter.layout();
        let length = layout.segments.iter().map(|segment| segment.address + segment.size).max();
        code = mapping::free_pages(length.unwrap_or(PAGE), memory).map_err(|_| {
            Trap::Loader(format!("its interpreter {path:?} does not fit in memory"))
        })?;
        map_segments(&interpreter, code.start, memory)?;
        pc = code.start.wrapping_add(layout.entry);
        for segment in layout.segments.iter().filter(|segment| segment.permissions.execute) {
            let start = code.start + segment.address;
            let (addresses, offset) = (start..start + segment.size, segment.offset());
            files.opened.add_code(CodeMapping { path: path.clone(), addresses, offset });
        }
        files.opened.add_read(&path, interpreter.digest().as_ref());
    }
    let base = (!code.is_empty()).then_some(code.start);
    let stack_pointer = stack::build(program, base, environment, memory)?;
    let interpreter = Interpreter { code, ..Interpreter::default() };
    Ok(Start { pc: pc & !1, stack_pointer, heap, interpreter })
}

/// Maps the segments `bias` bytes above their addresses, and returns their end.
fn map_segments(program: &Program, bias: u64, memory: &mut Memory) -> Trapping<u64> {
    let mut highest = 0;
    for segment in &program.layout().segments {
        let start = bias + segment.address;
        let end = (start + segment.size).next_multiple_of(PAGE);
        let (may, contents) = (segment.permissions, program.contents(segment));
        let zeros = (start + contents.len() as u64).next_multiple_of(PAGE);
        memory.map(page_start(start)..zeros, Region { may, backing: Backing::Image });
        memory.map(zeros..end, Region { may, ..Region::DATA });
        memory.initialise(start, contents)?;
        highest = highest.max(end);
    }
    Ok(highest)
}

fn find_interpreter(name: &Path, files: &mut Files) -> Trapping<(PathBuf, Program)> {
    let tree = &mut files.tree;
    let path = tree.resolve_absolute(name, true).ok();
    let Some(path) = path.filter(|path| tree.existing(path).is_ok_and(|it| it.is_on_disk())) else {
        let advice = match &tree.mounts.sysroot {
            None => {
                "give --sysroot a directory that holds it and the libraries, such as /usr/riscv64-linux-gnu"
            }
            Some(root) if root.join("usr/lib").is_dir() && !root.join("lib").exists() => {
                "the sysroot has no lib, so make one in it with `ln -s usr/lib lib`"
            }
            Some(_) => "give --sysroot a directory that holds it",
        };
        let place = tree.mounts.places(name).into_iter().next().filter(|place| place != name);
        let place = place.map_or("in a sysroot".into(), |place| format!("at {place:?}"));
        let cause =
            format!("it is dynamically linked, and its interpreter {name:?} is not {place}");
        return Trap::Loader(format!("{cause}; {advice}")).raise();
    };
    let interpreter = Program::load(&path)
        .map_err(|error| Trap::Loader(format!("its interpreter is {error}")))?;
    Ok((path, interpreter))
}

fn list(places: &[PathBuf]) -> String {
    places.iter().map(|place| format!("{place:?}")).collect::<Vec<_>>().join(" or ")
}

/// Follows what the interpreter does, to say why if it gives up. The program may have no output
/// to show that, and exit status 127 would pass for its own.
#[derive(Clone, Default)]
pub(super) struct Interpreter {
    code: Range<u64>,
    /// The paths at which it has sought the latest file.
    sought: Vec<PathBuf>,
    /// Its latest message.
    message: Vec<u8>,
}

impl Interpreter {
    /// Looks at a system call before it is made.
    pub(super) fn observe(
        &mut self,
        pc: u64,
        call: Call,
        files: &Files,
        memory: &mut Memory,
    ) -> Trapping<()> {
        const MAX_KEPT: usize = 256;
        match (call.number, call.arguments) {
            _ if !self.code.contains(&pc) => {}
            // openat
            (56, [_, name, ..]) => {
                let path = PathBuf::from(read_string(name, memory).unwrap_or_default());
                self.sought.retain(|other| other.file_name() == path.file_name() && *other != path);
                self.sought.truncate(MAX_KEPT);
                self.sought.push(path);
            }
            // writev to standard error
            (66, [2, vectors, count, ..]) => {
                self.message.clear();
                for index in 0..count.min(MAX_KEPT as u64) {
                    let vector = super::get(memory, vectors.wrapping_add(16 * index));
                    let [address, length] = vector.unwrap_or_default();
                    let mut text = vec![0; length.min(PAGE) as usize];
                    memory.read(address, &mut text)?;
                    self.message.extend(text);
                }
            }
            // exit, exit_group
            (93 | 94, [status, ..]) if status != 0 && !self.message.is_empty() => {
                return Trap::Loader(self.explain(files)).raise();
            }
            _ => {}
        }
        Ok(())
    }

    fn explain(&self, files: &Files) -> String {
        let message = String::from_utf8_lossy(&self.message);
        let name = self.sought.last().and_then(|path| path.file_name());
        let Some(name) = name.filter(|_| message.contains("No such file")) else {
            let advice = "give --sysroot the libraries that it was built for";
            return format!("its interpreter says {:?}; {advice}", message.trim());
        };
        let mounts = &files.tree.mounts;
        let place = |path: &PathBuf| mounts.places(path).into_iter().next().unwrap_or(path.clone());
        let directories = self.sought.iter().filter_map(|path| Some(place(path).parent()?.into()));
        format!(
            "the library {name:?} is not in {}; add it to the --sysroot, or name its directory with --env LD_LIBRARY_PATH=DIR",
            list(&directories.collect::<Vec<_>>())
        )
    }
}
