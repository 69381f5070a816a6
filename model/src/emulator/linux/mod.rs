//! The Linux system calls that a static, single-threaded program makes.
//!
//! No answer depends on the host's clock, randomness or terminal, or on an earlier run.

mod errno;
mod fs;
mod loader;
mod mapping;
mod process;
mod time;

use super::fault::{Trap, Trapping};
use super::memory::Memory;
use super::{Context, Environment, SP};
use crate::program::Program;
use errno::{Errno, Failure, Reply};
pub(crate) use fs::Originals;
use fs::{At, Files};
use loader::Interpreter;
use mapping::Heap;
use process::Process;
use time::Clock;

const USER_ID: u64 = 1000;
const PROCESS_ID: u64 = 100;

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) number: u64,
    pub(super) arguments: [u64; 6],
    /// How many instructions came before it, which is the only source of time.
    pub(super) instructions: u64,
}

#[derive(Clone)]
pub(super) struct Linux {
    pub(super) files: Files,
    interpreter: Interpreter,
    heap: Heap,
    process: Process,
    clock: Clock,
    exit_status: Option<u8>,
}

impl Linux {
    /// Starts a process, and returns its registers too.
    pub(super) fn start(
        program: &Program,
        environment: &Environment,
        memory: &mut Memory,
    ) -> Trapping<(Self, Context)> {
        let mut files = Files::new(program, environment)?;
        let start = loader::load(program, environment, &mut files, memory)?;
        let mut context = Context { registers: [0; 64], pc: start.pc, fcsr: Default::default() };
        context.registers[SP] = start.stack_pointer;
        let linux = Self {
            files,
            interpreter: start.interpreter,
            heap: Heap::at(start.heap),
            process: Process::new(environment.memory_limit),
            clock: Clock::default(),
            exit_status: None,
        };
        Ok((linux, context))
    }

    /// Returns the value for `a0`.
    pub(super) fn call(&mut self, pc: u64, call: Call, memory: &mut Memory) -> Trapping<u64> {
        self.clock.advance_to(call.instructions);
        self.interpreter.observe(pc, call, &self.files, memory)?;
        let reply = self.dispatch(call.number, call.arguments, memory);
        self.files.release_unnamed(memory)?;
        match reply {
            Ok(value) => Ok(value),
            Err(Failure::Errno(errno)) => Ok((errno as u64).wrapping_neg()),
            Err(Failure::Trap(trap)) => Err(trap),
        }
    }

    fn dispatch(
        &mut self,
        number: u64,
        [a, b, c, d, e, f]: [u64; 6],
        memory: &mut Memory,
    ) -> Reply {
        let Self { files, heap, process, clock, exit_status, .. } = self;
        let at = At { directory: a, name: b };
        match number {
            17 => files.getcwd(a, b, memory),
            23 => files.descriptors.duplicate(a, 0),
            24 => files.descriptors.replace(a, b),
            25 => files.fcntl(a, b, c, memory),
            34 => files.mkdirat(at, memory),
            35 => files.unlinkat(at, c, memory),
            46 => files.ftruncate(a, b, memory),
            48 | 439 => files.faccessat(at, memory),
            49 => files.chdir(a, memory),
            56 => files.openat(at, c, memory),
            57 => files.descriptors.close(a),
            61 => files.getdents64(a, b, c, memory),
            62 => files.lseek(a, b, c),
            63 => files.read(a, b, c, None, memory),
            64 => files.write(a, b, c, None, memory),
            65 => files.vectored(Files::read, a, b, c, memory),
            66 => files.vectored(Files::write, a, b, c, memory),
            67 => files.read(a, b, c, Some(d), memory),
            68 => files.write(a, b, c, Some(d), memory),
            78 => files.readlinkat(at, c, d, memory),
            79 => files.fstatat(at, c, d, memory),
            80 => files.fstat(a, b, memory),
            276 => files.renameat2(at, At { directory: c, name: d }, e, memory),
            // ioctl: nothing is a terminal, so that buffering does not depend on the host.
            29 => files.descriptors.get(a).and(Err(Errno::NotTerminal.into())),
            // flock, fchmod, fchown, fsync, fdatasync, fadvise64
            32 | 52 | 55 | 82 | 83 | 223 => files.descriptors.get(a).map(|_| 0),
            // umask
            166 => Ok(0o022),

            214 => Ok(heap.brk(a, memory)),
            215 => mapping::munmap(a, b, memory),
            216 => mapping::mremap(a, b, c, d, memory),
            222 => mapping::mmap([a, b, c, d, e, f], files, memory),
            226 => mapping::mprotect(a, b, c, memory),
            233 => mapping::madvise(a, b, c, memory),
            259 => mapping::riscv_flush_icache(memory),

            // pselect6 and ppoll without descriptors, which is an old way to sleep.
            72 if a == 0 && e != 0 => clock.sleep(e, memory),
            73 if b == 0 && c != 0 => clock.sleep(c, memory),
            101 => clock.sleep(a, memory),
            // setitimer: no timer is running, and none will fire.
            103 => put(memory, c, &[0; 4]),
            113 => clock.clock_gettime(a, b, memory),
            114 => time::clock_getres(b, memory),
            115 => clock.clock_nanosleep(a, b, c, memory),
            153 => clock.times(a, memory),
            165 => clock.getrusage(b, memory),
            169 => clock.gettimeofday(a, memory),

            93 | 94 => {
                files.tree.save(memory)?;
                *exit_status = Some(a as u8);
                Ok(0)
            }
            98 => process::futex(a, b, c, d, clock, memory),
            // sched_getaffinity, getcpu: there is one processor.
            123 => put(memory, c, &[1]).map(|_| 8),
            168 => process::getcpu([a, b], memory),
            // kill, tkill, tgkill
            129 | 130 => process.kill(b),
            131 => process.kill(c),
            134 => process.sigaction(a, b, c, memory),
            135 => process.sigprocmask(a, b, c, memory),
            160 => process::uname(a, memory),
            163 => process::getrlimit(a, b, memory),
            261 => process::getrlimit(b, d, memory),
            179 => process.sysinfo(a, memory),
            278 => files.getrandom(a, b, memory),
            // set_tid_address, getpgid, getsid, getpid, gettid; getppid; getuid, geteuid, getgid, getegid
            96 | 155 | 156 | 172 | 178 => Ok(PROCESS_ID),
            173 => Ok(1),
            174..=177 => Ok(USER_ID),
            // wait4
            260 => Err(Errno::NoChild.into()),
            // clone, clone3; execve
            220 | 435 => Err(Trap::Concurrency("start a thread or a process").into()),
            221 => Err(Trap::Concurrency("run another program").into()),

            // What only matters among other threads, or to a signal: set_robust_list,
            // sched_setaffinity, sched_yield, sigaltstack, setpriority, setrlimit, msync, and
            // mlock to munlockall.
            99 | 122 | 124 | 132 | 140 | 164 | 227..=231 => Ok(0),
            // What libraries try, and do without: statfs, fstatfs, prctl, perf_event_open,
            // riscv_hwprobe, membarrier, statx and rseq.
            43 | 44 | 167 | 241 | 258 | 283 | 291 | 293 => Err(Errno::NoSystemCall.into()),
            _ => Err(Trap::SystemCall(number).into()),
        }
    }

    pub(super) fn exit_status(&self) -> Option<u8> {
        self.exit_status
    }
}

/// Writes a structure of 64-bit words for the program, unless the pointer is null.
fn put(memory: &mut Memory, address: u64, words: &[u64]) -> Reply {
    if address != 0 {
        for (index, &word) in (0..).zip(words) {
            memory.store::<8>(address.wrapping_add(8 * index), word)?;
        }
    }
    Ok(0)
}

/// Reads a structure of 64-bit words from the program.
fn get<const N: usize>(memory: &mut Memory, address: u64) -> Reply<[u64; N]> {
    let mut words = [[0; 8]; N];
    memory.read(address, words.as_flattened_mut())?;
    Ok(words.map(u64::from_le_bytes))
}
