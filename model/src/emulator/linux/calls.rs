//! The table of system calls, by their numbers on RISC-V. `exit`, `sched_yield` and `rt_sigreturn`
//! change the running code, and so are the scheduler's.

use std::time::Duration;

use super::fs::{At, Files};
use super::threads::{CloneArguments, Reason};
use super::{Call, Errno, Failure, Linux, Memory, PROCESS_ID, Reply, Trap, USER_ID};
use super::{get, mapping, process, put, time};

impl Linux {
    pub(super) fn dispatch(&mut self, call: Call, memory: &mut Memory) -> Reply {
        let reply = self.answer(call, memory);
        // A file that is sought in vain shows in nothing but the answer.
        let answer = match &reply {
            Ok(value) => *value,
            Err(Failure::Errno(errno)) => (*errno as u64).wrapping_neg(),
            Err(_) => return reply,
        };
        self.files.opened.add_answer(answer.to_le_bytes());
        reply
    }

    fn answer(&mut self, call: Call, memory: &mut Memory) -> Reply {
        let Self { files, heap, threads, signals, timers, clock, .. } = self;
        let [a, b, c, d, e, f] = call.arguments;
        let at = At { directory: a, name: b };
        files.now = clock.elapsed();
        match call.number {
            17 => files.getcwd(a, b, memory),
            23 => files.descriptors.duplicate(a, 0),
            24 => files.descriptors.replace(a, b),
            25 => files.fcntl(a, b, c, memory),
            34 => files.mkdirat(at, memory),
            35 => files.unlinkat(at, c, memory),
            46 => files.ftruncate(a, b, memory),
            48 | 439 => files.faccessat(at, memory),
            49 => files.chdir(a, memory),
            56 => files.openat(at, c, d, memory),
            57 => files.descriptors.close(a),
            61 => files.getdents64(a, b, c, memory),
            62 => files.lseek(a, b, c),
            63 => files.read(a, b, c, None, memory),
            64 => files.write(a, b, c, None, memory),
            65 => files.vectored(Files::read, [a, b, c], None, memory),
            66 => files.vectored(Files::write, [a, b, c], None, memory),
            67 => files.read(a, b, c, Some(d), memory),
            68 => files.write(a, b, c, Some(d), memory),
            78 => files.readlinkat(at, c, d, memory),
            79 => files.fstatat(at, c, d, memory),
            80 => files.fstat(a, b, memory),
            276 => files.renameat2(at, At { directory: c, name: d }, e, memory),
            29 => files.ioctl(a, b, c, memory),
            45 => files.truncate(a, b, memory),
            50 => files.fchdir(a),
            69 => files.vectored(Files::read, [a, b, c], Some(d), memory),
            70 => files.vectored(Files::write, [a, b, c], Some(d), memory),
            291 => files.statx(at, c, e, memory),
            279 => files.memfd_create(),
            // mknodat, symlinkat, linkat
            33 => files.refuse_to_make(at, memory),
            36 => files.refuse_to_make(At { directory: b, name: c }, memory),
            37 => files.refuse_to_make(At { directory: c, name: d }, memory),
            // utimensat on a descriptor; fchmodat, fchownat, utimensat
            88 if b == 0 => files.descriptors.get(a).map(|_| 0),
            53 | 54 | 88 => files.change_attributes(at, memory),
            // flock, fchmod, fchown, fsync, fdatasync, sync_file_range, readahead, fadvise64, syncfs
            32 | 52 | 55 | 82..=84 | 213 | 223 | 267 => files.descriptors.get(a).map(|_| 0),
            // umask
            166 => Ok(0o022),

            19 => files.eventfd(a, b),
            20 => files.epoll_create(),
            21 => files.epoll_ctl([a, b, c, d], memory),
            22 => {
                threads.running.signals.mask_during_call(e, memory)?;
                let timeout = u64::try_from(d as i32).ok().map(Duration::from_millis);
                files.epoll_wait(call, timeout.map(|time| files.now.saturating_add(time)), memory)
            }
            59 => files.pipe(a, b, memory),
            72 => {
                let [mask] = if f == 0 { [0] } else { get(memory, f)? };
                threads.running.signals.mask_during_call(mask, memory)?;
                files.pselect(call, clock.after(e, memory)?, memory)
            }
            73 => {
                threads.running.signals.mask_during_call(d, memory)?;
                files.ppoll(call, clock.after(c, memory)?, memory)
            }
            199 => files.socketpair(a, b, d, memory),
            206 | 207 => files.exchange(call.number == 206, [a, b, c, d], memory),

            214 => Ok(heap.brk(a, memory)),
            215 => mapping::munmap(a, b, memory),
            216 => mapping::mremap(a, b, c, d, memory),
            222 => mapping::mmap([a, b, c, d, e, f], files, memory),
            226 => mapping::mprotect(a, b, c, memory),
            233 => mapping::madvise(a, b, c, memory),
            259 => mapping::riscv_flush_icache(memory),

            85 => files.timerfd_create(a, b),
            86 => files.timer(a)?.settime(b, c, d, clock, memory),
            87 => files.timer(a)?.settime(0, 0, b, clock, memory),
            101 => clock.clock_nanosleep([time::MONOTONIC, 0, a, b], memory),
            102 => timers.setitimer(a, 0, b, clock, memory),
            103 => timers.setitimer(a, b, c, clock, memory),
            107 => timers.create(a, b, c, memory),
            108 => timers.get(a)?.settime(0, 0, b, clock, memory),
            // timer_getoverrun
            109 => timers.get(a).map(|_| 0),
            110 => timers.get(a)?.settime(b, c, d, clock, memory),
            111 => timers.delete(a),
            113 => clock.clock_gettime(a, b, memory),
            114 => time::clock_getres(b, memory),
            115 => clock.clock_nanosleep([a, b, c, d], memory),
            153 => clock.times(a, memory),
            165 => clock.getrusage(b, memory),
            169 => clock.gettimeofday(a, memory),

            // The last thread's exit; exit_group
            93 | 94 => {
                self.exit(a as u8);
                Ok(0)
            }
            // set_tid_address; gettid
            96 => {
                threads.running.id_to_clear = a;
                Ok(threads.running.id)
            }
            178 => Ok(threads.running.id),
            98 => threads.futex(call.arguments, clock, memory),
            220 => {
                let arguments = CloneArguments {
                    flags: a,
                    stack: b,
                    parent_id: c,
                    local_storage: d,
                    child_id: e,
                };
                threads.spawn(arguments, memory)
            }
            435 => threads.spawn(CloneArguments::read(a, memory)?, memory),
            // execve, execveat; waitid, wait4
            221 | 281 => Err(Trap::Process("run another program").into()),
            95 | 260 => Err(Errno::NoChild.into()),

            // kill, tkill, tgkill
            129 => signals.kill(b),
            130 => threads.kill(a, b),
            131 => threads.kill(b, c),
            132 => threads.sigaltstack(a, b, memory),
            // rt_sigsuspend
            133 => {
                threads.running.signals.mask_during_call(a, memory).and(Reason::Event.until(None))
            }
            134 => signals.sigaction(a, b, c, memory),
            135 => threads.running.signals.sigprocmask(a, b, c, memory),
            136 => signals.sigpending(&threads.running.signals, a, memory),
            137 => signals.sigtimedwait(&mut threads.running.signals, call, clock, memory),

            // sched_getparam; sched_getaffinity, getcpu: there is one processor.
            121 => process::put_integers(&[b], 0, memory),
            123 => put(memory, c, &[1]).map(|_| 8),
            168 => process::put_integers(&[a, b], 0, memory),
            // getpriority, which is 20 less the nice value
            141 => Ok(20),
            160 => process::uname(a, memory),
            163 => process::getrlimit(a, b, memory),
            261 => process::getrlimit(b, d, memory),
            179 => process::sysinfo(self.memory_limit, a, memory),
            258 => process::riscv_hwprobe(a, b, e, memory),
            278 => files.getrandom(a, b, memory),
            // getpgid, getsid, getpid; getppid; getuid, geteuid, getgid, getegid; getresuid, getresgid
            155 | 156 | 172 => Ok(PROCESS_ID),
            173 => Ok(1),
            174..=177 => Ok(USER_ID),
            148 | 150 => process::put_integers(&[a, b, c], USER_ID, memory),

            // What makes no difference here, or has the answer 0: sync, personality, set_robust_list,
            // the scheduling policies and their priorities, sched_setaffinity, setpriority, setpgid,
            // getgroups, setrlimit, msync, and mlock to munlockall.
            81 | 92 | 99 | 118..=120 | 122 | 125 | 126 | 140 | 154 | 158 | 164 | 227..=231 => Ok(0),
            // socket: there is no network, and no other process to talk to. The calls on sockets.
            198 => Err(Errno::Access.into()),
            200..=205 | 208..=212 | 242 => {
                files.check_socket(a).and(Err(Errno::NotSupported.into()))
            }
            // The calls that change the user, the groups or the session; ptrace, unshare, chroot.
            143..=147 | 149 | 151 | 152 | 157 | 159 | 117 | 97 | 51 => {
                Err(Errno::NotPermitted.into())
            }
            // Extended attributes; fallocate.
            5..=16 | 47 => Err(Errno::NotSupported.into()),
            number if PROBES.contains(&number) => Err(Errno::NoSystemCall.into()),
            number => Err(Trap::SystemCall(number).into()),
        }
    }
}

/// What libraries try, and do without.
#[rustfmt::skip]
const PROBES: &[u64] = &[
    26, 30, 31,             // inotify_init1, ioprio_set, ioprio_get
    43, 44, 437, 452,       // statfs, fstatfs, openat2, fchmodat2
    71, 75, 76, 77, 285,    // sendfile, vmsplice, splice, tee, copy_file_range
    286, 287, 436, 441,     // preadv2, pwritev2, close_range, epoll_pwait2
    74, 425, 434,           // signalfd4, io_uring_setup, pidfd_open
    90, 91, 167, 277, 444,  // capget, capset, prctl, seccomp, landlock_create_ruleset
    100, 283, 293, 449,     // get_robust_list, membarrier, rseq, futex_waitv
    186, 190, 194,          // msgget, semget, shmget
    232, 282, 284, 462,     // mincore, userfaultfd, mlock2, mseal
    235, 236, 237, 239,     // mbind, get_mempolicy, set_mempolicy, move_pages
    241, 274, 275,          // perf_event_open, sched_setattr, sched_getattr
    280, 288, 289,          // bpf, pkey_mprotect, pkey_alloc
];
