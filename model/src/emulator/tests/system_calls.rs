//! System calls, made directly: what may be written, and what a second run sees.

use std::{fs, os::unix::fs::symlink, path::Path};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

use super::{CODE, DATA, capturing, operands, program};
use crate::emulator::{Emulator, Environment, Output};

const OPENAT: u64 = 56;
const READ: u64 = 63;
const WRITE: u64 = 64;
const EXIT: u64 = 93;
const MREMAP: u64 = 216;
const MMAP: u64 = 222;
const CREATE_AND_APPEND: u64 = 0o2102;

pub(super) struct Process(pub(super) Emulator);

impl Process {
    pub(super) fn new(environment: &Environment) -> Self {
        Self(Emulator::new(&program(&[]), environment).unwrap())
    }

    pub(super) fn call(&mut self, number: u64, arguments: &[u64]) -> Result<u64, String> {
        self.0.hart.registers[17] = number;
        self.0.hart.registers[10..10 + arguments.len()].copy_from_slice(arguments);
        self.0.system_call(CODE).map_err(|trap| trap.to_string())?;
        Ok(self.0.hart.registers[10])
    }

    pub(super) fn open(&mut self, path: &Path, flags: u64) -> Result<u64, String> {
        self.0.hart.memory.write(DATA, format!("{}\0", path.display()).as_bytes()).unwrap();
        self.call(OPENAT, &[-100i64 as u64, DATA, flags, 0o666])
    }

    fn write(&mut self, descriptor: u64, text: &str) {
        self.0.hart.memory.write(DATA, text.as_bytes()).unwrap();
        assert_eq!(self.call(WRITE, &[descriptor, DATA, text.len() as u64]), Ok(text.len() as u64));
    }

    pub(super) fn read(&mut self, descriptor: u64) -> Vec<u8> {
        let mut bytes = vec![0; self.call(READ, &[descriptor, DATA, 64]).unwrap() as usize];
        self.0.hart.memory.read(DATA, &mut bytes).unwrap();
        bytes
    }
}

fn writing_under(directory: &Path) -> Environment {
    Environment { writable: Some(directory.into()), ..capturing() }
}

#[test]
fn by_default_a_file_can_be_read_but_not_written() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("input");
    fs::write(&path, "text").unwrap();
    let mut process = Process::new(&capturing());
    let descriptor = process.open(&path, 0).unwrap();
    assert_eq!(process.read(descriptor), b"text");
    assert_eq!(process.call(WRITE, &[descriptor, DATA, 1]), Ok(-9i64 as u64));
    assert!(process.open(&path, CREATE_AND_APPEND).unwrap_err().contains("tried to change"));
}

#[test]
fn links_and_dots_do_not_lead_out_of_the_writable_directory() {
    let directory = TempDir::new().unwrap();
    let inside = directory.path().join("out");
    fs::create_dir(&inside).unwrap();
    fs::create_dir(directory.path().join("outer")).unwrap();
    fs::write(directory.path().join("kept"), "kept").unwrap();
    symlink("..", inside.join("up")).unwrap();
    symlink("../new", inside.join("dangling")).unwrap();
    fs::hard_link(directory.path().join("kept"), inside.join("hard")).unwrap();

    let environment = writing_under(&inside);
    let mut process = Process::new(&environment);
    for name in ["../new", "../outer/new", "up/new", "up/kept", "dangling"] {
        assert!(process.open(&inside.join(name), CREATE_AND_APPEND).is_err(), "{name}");
    }
    let descriptor = process.open(&inside.join("up/out/hard"), CREATE_AND_APPEND).unwrap();
    process.write(descriptor, "!");
    assert!(process.open(&directory.path().join("kept"), 0).unwrap_err().contains("hard link"));
    process.call(EXIT, &[0]).unwrap();
    environment.save_files().unwrap();
    assert_eq!(fs::read(inside.join("hard")).unwrap(), b"kept!");
    assert_eq!(fs::read(directory.path().join("kept")).unwrap(), b"kept");
    assert!(!directory.path().join("new").exists());
}

#[test]
fn a_second_run_finds_the_files_and_the_input_that_the_first_found() {
    let directory = TempDir::new().unwrap();
    let [log, new] = ["log", "new"].map(|name| directory.path().join(name));
    fs::write(&log, "old").unwrap();
    let environment = Environment { input: Some(log.clone()), ..writing_under(directory.path()) };
    for _ in 0..2 {
        let mut process = Process::new(&environment.clone());
        assert_eq!(process.read(0), b"old");
        assert_eq!(process.open(&new, 0), Ok(-2i64 as u64));
        for path in [&log, &new] {
            let descriptor = process.open(path, CREATE_AND_APPEND).unwrap();
            process.write(descriptor, "+");
        }
        process.call(EXIT, &[0]).unwrap();
    }
    environment.save_files().unwrap();
    assert_eq!([&log, &new].map(|path| fs::read_to_string(path).unwrap()), ["old+", "+"]);
}

#[test]
fn a_directory_can_take_the_place_of_the_file_that_moves_into_it() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("a"), "contents").unwrap();
    let here = Some(directory.path().to_owned());
    let environment = Environment { directory: here, ..writing_under(directory.path()) };
    let mut process = Process::new(&environment);
    process.0.hart.memory.write(DATA, b"a\0b\0a/a\0").unwrap();
    let (at, [a, b, within]) = (-100i64 as u64, [DATA, DATA + 2, DATA + 4]);
    for (call, arguments) in
        [(276, [at, a, at, b, 0]), (34, [at, a, 0o777, 0, 0]), (276, [at, b, at, within, 0])]
    {
        assert_eq!(process.call(call, &arguments), Ok(0));
    }
    process.call(EXIT, &[0]).unwrap();
    environment.save_files().unwrap();
    assert_eq!(fs::read(directory.path().join("a/a")).unwrap(), b"contents");
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_written_file_counts_against_the_memory_limit() {
    let directory = TempDir::new().unwrap();
    let mut process = Process::new(&writing_under(directory.path()));
    let descriptor = process.open(&directory.path().join("huge"), CREATE_AND_APPEND).unwrap();
    let ftruncate = process.call(46, &[descriptor, 1 << 50]);
    assert!(ftruncate.unwrap_err().contains("memory limit"));
}

#[test]
fn a_mapping_keeps_its_contents_when_it_moves_and_loses_its_old_place() {
    let mut process = Process::new(&capturing());
    let old = process.call(MMAP, &[0, 8192, 3, 0x22, 0, 0]).unwrap();
    process.0.hart.memory.store::<8>(old + 4096, 42).unwrap();
    let new = process.call(MREMAP, &[old, 8192, 1 << 30, 1]).unwrap();
    assert_eq!(process.0.hart.memory.load::<8>(new + 4096).unwrap(), 42);
    assert!(process.0.hart.memory.load::<8>(old + 4096).is_err());
    assert_eq!(process.call(MMAP, &[0, 1 << 40, 3, 0x22, 0, 0]), Ok(-12i64 as u64));
}

#[test]
fn any_calls_with_any_arguments_are_answered_alike_in_every_run() {
    let answers = || {
        let mut rng = ChaCha8Rng::seed_from_u64(5);
        let mut answers = Vec::new();
        for _ in 0..100 {
            let mut process = Process::new(&Environment { memory_limit: 1 << 20, ..capturing() });
            for _ in 0..1000 {
                let arguments = [(); 6].map(|()| match rng.random_range(0..4) {
                    0 => operands::integer(&mut rng),
                    1 => DATA + rng.random_range(0..4) * 4096,
                    _ => rng.random_range(0..4),
                });
                answers.push(process.call(rng.random_range(0..300), &arguments));
                answers
                    .push(process.0.hart.memory.load::<8>(DATA).map_err(|trap| trap.to_string()));
            }
        }
        answers
    };
    assert!(answers() == answers());
}

#[test]
fn a_program_that_prints_for_ever_is_stopped() {
    let mut process = Process::new(&Environment { output: Output::Discard, ..capturing() });
    for _ in 0..(256 << 20) / 0x4000 {
        assert_eq!(process.call(WRITE, &[1, DATA, 0x4000]), Ok(0x4000));
    }
    assert!(process.call(WRITE, &[2, DATA, 1]).unwrap_err().contains("limit of 256 MiB"));
}

#[test]
fn a_file_that_the_host_has_no_memory_for_stops_the_program_and_not_the_host() {
    const TEMPORARY: u64 = 0o20_200_002;
    const FTRUNCATE: u64 = 46;
    let mut process = Process::new(&Environment { memory_limit: u64::MAX, ..capturing() });
    let descriptor = process.open(Path::new("/"), TEMPORARY).unwrap();
    assert!(process.call(FTRUNCATE, &[descriptor, 1 << 62]).unwrap_err().contains("has no memory"));
}

#[test]
fn select_and_poll_without_descriptors_sleep() {
    const CLOCK_GETTIME: u64 = 113;
    let mut process = Process::new(&capturing());
    for (call, arguments) in [(72, [0, 0, 0, 0, DATA]), (73, [0, 0, DATA, 0, 0])] {
        process.0.hart.memory.store::<8>(DATA, 3).unwrap();
        assert_eq!(process.call(call, &arguments), Ok(0));
        assert_eq!(process.0.hart.memory.load::<8>(DATA).unwrap(), 0, "the time that is left");
    }
    process.call(CLOCK_GETTIME, &[1, DATA]).unwrap();
    assert_eq!(process.0.hart.memory.load::<8>(DATA).unwrap(), 6);
}

#[test]
fn a_socket_is_refused_and_the_standard_streams_can_be_polled() {
    let mut process = Process::new(&capturing());
    assert_eq!(process.call(198, &[2, 1, 0]), Ok(-13i64 as u64));
    (0..3).for_each(|stream| process.0.hart.memory.store::<8>(DATA + 8 * stream, stream).unwrap());
    assert_eq!(process.call(73, &[DATA, 3, DATA + 64, 0]), Ok(0));
}

#[test]
fn a_closed_file_without_a_name_and_a_closed_pipe_free_their_memory() {
    let mut process = Process::new(&Environment { memory_limit: 1 << 20, ..capturing() });
    for _ in 0..100 {
        assert_eq!(process.call(279, &[DATA, 0]), Ok(3));
        assert_eq!(process.call(59, &[DATA, 0]), Ok(0));
        for descriptor in [3, 5] {
            assert_eq!(process.call(WRITE, &[descriptor, DATA, 0x4000]), Ok(0x4000));
        }
        (3..6).for_each(|descriptor| assert_eq!(process.call(57, &[descriptor]), Ok(0)));
    }
}

#[test]
fn a_reservation_may_be_larger_than_the_ordinary_address_space() {
    let mut process = Process::new(&capturing());
    let middle = process.call(MMAP, &[0, 1 << 40, 0, 0x22, 0, 0]).unwrap() + (1 << 39);
    assert!(process.0.hart.memory.store::<8>(middle, 1).is_err());
    assert_eq!(process.call(226, &[middle, 4096, 3]), Ok(0));
    assert!(process.0.hart.memory.store::<8>(middle, 1).is_ok());
}

#[test]
fn what_is_not_modelled_stops_the_program() {
    let shared = [0, 4096, 3, 1, 3, 0];
    for (call, arguments, message) in [
        (MMAP, shared, "a file that it has mapped twice"),
        (MMAP, [0, 4096, 3, 0x122, 0, 0], "memory that grows down"),
        (98, [DATA, 5, 1, 1, DATA, 0], "two futexes"),
        (107, [3, 0, DATA, 0, 0, 0], "one thread's processor time"),
        (220, [0x1_0900, 0, 0, 0, 0, 0], "files of its own"),
    ] {
        let mut process = Process::new(&capturing());
        assert_eq!(process.call(279, &[DATA, 0]), Ok(3));
        process.call(MMAP, &shared).unwrap();
        assert!(process.call(call, &arguments).unwrap_err().contains(message), "{message}");
    }
}

#[test]
fn hwprobe_names_the_extensions_that_run_and_no_other() {
    let mut process = Process::new(&capturing());
    let keys = [4u64, 0, 6, 0, 999, 0].map(u64::to_le_bytes);
    process.0.hart.memory.write(DATA, keys.as_flattened()).unwrap();
    assert_eq!(process.call(258, &[DATA, 3, 0, 0, 0]), Ok(0));
    let [extensions, block, unknown] =
        [8, 24, 32].map(|at| process.0.hart.memory.load::<8>(DATA + at).unwrap());
    assert_eq!((block, unknown), (64, u64::MAX));
    // V, Zbb, Zicboz, Zbc, Zfh, Zfhmin, Zfa, Zacas, Zicond, Zimop, Zcb, Zcmop, Zawrs and Zicbom.
    #[rustfmt::skip]
    let samples = [
        (2, 0xcd02_7057), (4, 0x6000_1013), (6, 0x0040_200f), (7, 0x0a00_1033), (27, 0x0400_0053),
        (28, 0x1007), (32, 0xf010_0053), (34, 0x2800_202f), (35, 0x0e00_5033), (42, 0x81c0_4073),
        (44, 0x8000), (47, 0x6081), (48, 0x00d0_0073), (55, 0x0020_200f),
    ];
    for (bit, instruction) in samples {
        let runs = crate::isa::decode(instruction).op != crate::isa::Op::Illegal;
        assert_eq!(extensions >> bit & 1 == 1, runs, "bit {bit}");
    }
}
