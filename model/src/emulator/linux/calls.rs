//! The table of system calls, by their numbers on RISC-V. `exit`, `sched_yield` and `rt_sigreturn`
//! change the running code, and so are the scheduler's.

use std::time::Duration;

use super::fs::{At, Files};
use super::threads::{CloneArguments, Origin, Reason};
use super::time::ClockId;
use super::{Call, Errno, Failure, Linux, Memory, PROCESS_ID, Reply, Trap, USER_ID};
use super::{get, mapping, process, put, put_unless_null, time};
use crate::emulator::memory::{page_start, within_page};

impl Linux {
    pub(super) fn dispatch(&mut self, call: Call, memory: &mut Memory) -> Reply {
        let reply = self.answer(call, memory);
        // A file that is sought in vain shows in nothing but the answer.
        let answer = match &reply {
            Ok(value) => *value,
            Err(Failure::Errno(errno)) => errno.as_result(),
            Err(_) => return reply,
        };
        self.files.opened.add_answer(answer.to_le_bytes());
        reply
    }

    fn answer(&mut self, call: Call, memory: &mut Memory) -> Reply {
        let Self { files, heap, process, threads, signals, timers, clock, .. } = self;
        let [a, b, c, d, e, f] = call.arguments;
        let at = At { directory: a, name: b };
        files.now = clock.elapsed();
        match call.number {
            17 => files.getcwd(a, b, memory),
            23 => files.descriptors.duplicate(a, 0, false),
            24 => files.descriptors.replace(a, b, c),
            25 => files.fcntl(a, b, c, memory),
            34 => files.mkdirat(at, c, memory),
            35 => files.unlinkat(at, c, memory),
            46 => files.ftruncate(a, b, memory),
            48 => files.faccessat(at, c, 0, memory),
            439 => files.faccessat(at, c, d, memory),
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
            79 => files.status_at(at, d, memory)?.put(c, memory),
            80 => files.status(a)?.put(b, memory),
            276 => files.renameat2(at, At { directory: c, name: d }, e, memory),
            29 => files.ioctl(a, b, c, memory),
            45 => files.truncate(a, b, memory),
            50 => files.opened_as(a).and_then(|found| files.enter(found)),
            69 => files.vectored(Files::read, [a, b, c], Some(d), memory),
            70 => files.vectored(Files::write, [a, b, c], Some(d), memory),
            291 => files.status_at(at, c, memory)?.put_extended(e, memory),
            279 => files.memfd_create(b),
            // mknodat, symlinkat, linkat
            33 => files.refuse_to_make(at, memory),
            36 => files.refuse_to_make(At { directory: b, name: c }, memory),
            37 => files.refuse_to_make(At { directory: c, name: d }, memory),
            52 => files.opened_as(a).and_then(|found| files.chmod(found, b, memory)),
            53 => files.find(at, 0, memory).and_then(|found| files.chmod(found, c, memory)),
            // fchownat, fchown: the one user owns every file.
            54 => files.find(at, e, memory).and(process::keep_ids(&[c, d])),
            55 => files.opened_as(a).and(process::keep_ids(&[b, c])),
            88 => {
                let found = if b == 0 { files.opened_as(a) } else { files.find(at, d, memory) };
                files.utimensat(found?, c, memory)
            }
            32 => files.flock(a, b),
            166 => files.umask(a),
            // fsync, fdatasync, readahead; sync_file_range, fadvise64; syncfs
            82 | 83 | 213 => files.require_file(a, Errno::Invalid),
            84 | 223 => files.require_file(a, Errno::IllegalSeek),
            267 => files.descriptors.get(a).map(|_| 0),

            19 => files.eventfd(a, b),
            20 => files.epoll_create(a),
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
            199 => files.socketpair([a, b, d], memory),
            206 | 207 => files.exchange(call.number == 206, call.arguments, memory),
            210 => files.shutdown(a, b),

            214 => Ok(heap.brk(a, memory)),
            215 => mapping::munmap(a, b, files, memory),
            216 => mapping::mremap([a, b, c, d, e], files, memory),
            222 => mapping::mmap(call.arguments, files, memory),
            226 => mapping::mprotect([a, b, c], files, memory),
            233 => mapping::madvise([a, b, c], files, memory),
            // msync, which cannot both wait and not wait; mlock, munlock
            227 if c >= 8 || c & 5 == 5 => Err(Errno::Invalid.into()),
            227 => mapping::require_mapped(a, b, memory),
            228 | 229 => {
                let length = b.saturating_add(within_page(a) as u64);
                mapping::require_mapped(page_start(a), length, memory)
            }
            259 => mapping::riscv_flush_icache(c, memory),

            85 => files.timerfd_create(a, b),
            86 => files.timer(a)?.settime(b, c, d, clock, memory),
            87 => files.timer(a)?.settime(0, 0, b, clock, memory),
            101 => clock.clock_nanosleep([1, 0, a, b], memory),
            102 => timers.setitimer(a, 0, b, clock, memory),
            103 => timers.setitimer(a, b, c, clock, memory),
            107 => timers.create(a, b, c, memory),
            108 => timers.get(a)?.settime(0, 0, b, clock, memory),
            109 => timers.overrun(a),
            110 => timers.get(a)?.settime(b, c, d, clock, memory),
            111 => timers.delete(a),
            // clock_gettime, clock_getres
            113 | 114 => {
                let now = match time::thread_of(a) {
                    Some(id) => threads.by_id(id).map_err(|_| Errno::Invalid)?.time,
                    None => clock.now(ClockId::new(a)?),
                };
                match call.number {
                    113 => put(memory, b, &time::to_timespec(now)),
                    _ => put_unless_null(memory, b, &[0, 1]),
                }
            }
            115 => clock.clock_nanosleep([a, b, c, d], memory),
            153 => clock.times(a, memory),
            165 => clock.getrusage(a, threads.running.time, b, memory),
            169 => clock.gettimeofday(a, b, memory),

            // The last thread's exit; exit_group
            93 | 94 => Ok(self.exit(a as u8, memory).map(|()| 0)?),
            // set_tid_address; gettid
            96 => {
                threads.running.id_to_clear = a;
                Ok(threads.running.id)
            }
            178 => Ok(threads.running.id),
            // set_robust_list
            99 => {
                threads.running.robust_list = a;
                Ok(0)
            }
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

            // kill, tkill, tgkill, rt_sigqueueinfo, rt_tgsigqueueinfo
            129 => signals.kill(a, b, Origin::PROCESS),
            130 => threads.kill([PROCESS_ID, a, b], Origin::THREAD),
            131 => threads.kill([a, b, c], Origin::THREAD),
            138 => signals.kill(a, b, Origin::read(c, memory)?),
            240 => threads.kill([a, b, c], Origin::read(d, memory)?),
            132 => threads.sigaltstack(a, b, memory),
            // rt_sigsuspend
            133 => {
                threads.running.signals.mask_during_call(a, memory)?;
                Reason::Event { remainder: 0 }.until(None)
            }
            134 => signals.sigaction([a, b, c], threads, memory),
            135 => threads.running.signals.sigprocmask(a, b, c, memory),
            136 => signals.sigpending(&threads.running.signals, a, memory),
            137 => signals.sigtimedwait(&mut threads.running.signals, call, clock, memory),

            // The calls on a thread or a process, which must be of this one.
            118..=123 | 154..=156 | 261 if threads.by_id(a).is_err() => {
                Err(Errno::NoProcess.into())
            }
            140 | 141 if threads.by_id(b).is_err() => Err(Errno::NoProcess.into()),
            // sched_setparam, sched_setscheduler, sched_getparam: only the ordinary policy is permitted.
            118 => Errno::Invalid.unless(memory.load::<4>(b)? == 0),
            119 if process::priorities(b).map(|_| b)? != 0 => Err(Errno::NotPermitted.into()),
            119 => Errno::Invalid.unless(memory.load::<4>(c)? == 0),
            121 => process::put_integers(&[b], 0, memory),
            125 => Ok(process::priorities(a)?[1]),
            126 => Ok(process::priorities(a)?[0]),
            // sched_setaffinity, sched_getaffinity, getcpu: there is one processor.
            122 => Errno::Invalid.unless(b > 0 && memory.load::<1>(c)? & 1 != 0),
            123 if b == 0 || !b.is_multiple_of(8) => Err(Errno::Invalid.into()),
            123 => put(memory, c, &[1]).map(|_| 8),
            168 => process::put_integers(&[a, b], 0, memory),
            // setpriority; getpriority, which is 20 less the nice value
            140 => process.setpriority(c),
            141 => Ok((20 - process.nice) as u64),
            // personality: addresses are not randomised, and nothing else can be chosen.
            92 => Errno::Invalid.unless(matches!(a as i32, -1 | 0x4_0000)).map(|_| 0x4_0000),
            160 => process::uname(a, memory),
            163 => process.prlimit([a, 0, b], files, memory),
            164 => process.prlimit([a, b, 0], files, memory),
            261 => process.prlimit([b, c, d], files, memory),
            179 => process.sysinfo(a, memory),
            258 => process::riscv_hwprobe(a, b, e, memory),
            278 => Errno::Invalid.unless(c < 6).and_then(|_| files.getrandom(a, b, memory)),
            // getpgid, getsid, getpid; getppid; getuid, geteuid, getgid, getegid; getresuid, getresgid
            155 | 156 | 172 => Ok(PROCESS_ID),
            173 => Ok(1),
            174..=177 => Ok(USER_ID),
            148 | 150 => process::put_integers(&[a, b, c], USER_ID, memory),

            // setregid, setreuid; setgid, setuid; setresuid, setresgid: there is one user.
            143 | 145 => process::keep_ids(&[a, b]),
            144 | 146 => process::keep_ids(&[a]),
            147 | 149 => process::keep_ids(&[a, b, c]),
            // setfsuid, setfsgid; setpgid
            151 | 152 => Ok(USER_ID),
            154 => Errno::NotPermitted.unless(b == 0 || b == PROCESS_ID),

            // What makes no difference here, or has the answer 0: sync, sched_getscheduler, getgroups,
            // mlockall and munlockall.
            81 | 120 | 158 | 230 | 231 => Ok(0),
            // socket: there is no network, and no other process to talk to. The options of a socket, and
            // the other calls on one.
            198 => Err(Errno::Access.into()),
            208 | 209 => files.check_socket(a).and(Err(Errno::NoOption.into())),
            200..=205 | 211 | 212 | 242 => {
                files.check_socket(a).and(Err(Trap::SystemCall(call.number).into()))
            }
            // setsid, setgroups, ptrace, unshare, chroot
            157 | 159 | 117 | 97 | 51 => Err(Errno::NotPermitted.into()),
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
