//! Descriptors on which a thread can block: pipes, socket pairs, event counters and timers.

use std::{collections::VecDeque, time::Duration};

use super::descriptors::StreamKey;
use super::poll::Interests;
use super::stream::{NONBLOCKING, Node, READ_WRITE, Stream, WRITE_ONLY};
use super::{Errno, Failure, Files, Memory, Reply};
use crate::emulator::linux::threads::Reason;
use crate::emulator::linux::time::Timer;
use crate::emulator::linux::{get, put};

/// A pipe that holds this much blocks its writers.
pub(super) const PIPE_BYTES: usize = 1 << 16;
/// A blocking write goes in whole once there is any room, up to this size. A larger one is cut short.
const MAX_WRITE: u64 = 16 << 20;

#[derive(Clone)]
pub enum Channel {
    /// One end of a pipe or of a pair of sockets.
    Pipe {
        received: VecDeque<u8>,
        peer: StreamKey,
    },
    Counter {
        value: u64,
        is_semaphore: bool,
    },
    Timer(Timer),
    Epoll(Interests),
}

fn stream(channel: Channel, flags: u64) -> Stream {
    Stream::new(Node::Channel(channel), "/proc/channel", flags)
}

/// What a call gives that cannot go on yet.
fn not_ready(flags: u64) -> Reply {
    if flags & NONBLOCKING == 0 { Reason::Transfer.until(None) } else { Err(Errno::Again.into()) }
}

impl Files {
    pub(super) fn open_channel(&mut self, channel: Channel, flags: u64) -> Reply {
        self.descriptors.open(stream(channel, READ_WRITE | flags & NONBLOCKING))
    }

    pub fn eventfd(&mut self, value: u64, flags: u64) -> Reply {
        let (value, is_semaphore) = ((value as u32).into(), flags & 1 != 0);
        self.open_channel(Channel::Counter { value, is_semaphore }, flags)
    }

    pub fn timerfd_create(&mut self, clock: u64, flags: u64) -> Reply {
        self.open_channel(Channel::Timer(Timer::new(clock)), flags)
    }

    pub fn timer(&mut self, descriptor: u64) -> Reply<&mut Timer> {
        let stream = self.descriptors.get(descriptor)?;
        stream.activity += 1;
        match &mut stream.node {
            Node::Channel(Channel::Timer(timer)) => Ok(timer),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub fn timer_deadlines(&self) -> impl Iterator<Item = Duration> {
        self.descriptors.streams().filter_map(|stream| match &stream.node {
            Node::Channel(Channel::Timer(timer)) => timer.deadline,
            _ => None,
        })
    }

    pub fn pipe(&mut self, result: u64, flags: u64, memory: &mut Memory) -> Reply {
        self.open_pair([0, WRITE_ONLY].map(|access| access | flags & NONBLOCKING), result, memory)
    }

    /// Only a pair of local stream sockets, which is a pipe in both directions.
    pub fn socketpair(
        &mut self,
        domain: u64,
        kind: u64,
        result: u64,
        memory: &mut Memory,
    ) -> Reply {
        const LOCAL: u64 = 1;
        const STREAM: u64 = 1;
        if (domain, kind & 0xf) != (LOCAL, STREAM) {
            return Err(Errno::Access.into());
        }
        self.open_pair([READ_WRITE | kind & NONBLOCKING; 2], result, memory)
    }

    fn open_pair(&mut self, flags: [u64; 2], result: u64, memory: &mut Memory) -> Reply {
        let end = |peer, flags| stream(Channel::Pipe { received: VecDeque::new(), peer }, flags);
        let [first, second] = self.descriptors.next_keys();
        let first_descriptor = self.descriptors.open(end(second, flags[0]))?;
        let second_descriptor = self.descriptors.open(end(first, flags[1]));
        let second_descriptor =
            second_descriptor.inspect_err(|_| drop(self.descriptors.close(first_descriptor)))?;
        put(memory, result, &[first_descriptor | second_descriptor << 32])
    }

    pub fn check_socket(&mut self, descriptor: u64) -> Reply<()> {
        let stream = self.descriptors.get(descriptor)?;
        match stream.node {
            Node::Channel(Channel::Pipe { .. }) if stream.flags & READ_WRITE != 0 => Ok(()),
            _ => Err(Errno::NotSocket.into()),
        }
    }

    /// `sendto` or `recvfrom`.
    pub fn exchange(
        &mut self,
        sends: bool,
        [descriptor, address, length, flags]: [u64; 4],
        memory: &mut Memory,
    ) -> Reply {
        const DO_NOT_WAIT: u64 = 0x40;
        self.check_socket(descriptor)?;
        let transfer = if sends { Self::write } else { Self::read };
        match transfer(self, descriptor, address, length, None, memory) {
            Err(Failure::Wait(_)) if flags & DO_NOT_WAIT != 0 => Err(Errno::Again.into()),
            reply => reply,
        }
    }

    pub(super) fn read_channel(
        &mut self,
        descriptor: u64,
        address: u64,
        length: u64,
        memory: &mut Memory,
    ) -> Reply {
        let Stream { node, flags, activity, .. } = self.descriptors.get(descriptor)?;
        let flags = *flags;
        let count = match node {
            Node::Channel(Channel::Pipe { received, peer }) => {
                let (count, peer) = (length.min(received.len() as u64), *peer);
                memory.write(
                    address,
                    &received.range(..count as usize).copied().collect::<Vec<_>>(),
                )?;
                received.drain(..count as usize);
                memory.charge(count, 0)?;
                return match self.descriptors.by_key(peer) {
                    Some(_) if count == 0 && length > 0 => not_ready(flags),
                    writer => {
                        writer.into_iter().for_each(|writer| writer.activity += 1);
                        self.count(count)
                    }
                };
            }
            _ if length < 8 => return Err(Errno::Invalid.into()),
            Node::Channel(Channel::Counter { value, is_semaphore }) => {
                let taken = if *is_semaphore { (*value).min(1) } else { *value };
                *value -= taken;
                taken
            }
            Node::Channel(Channel::Timer(timer)) => timer.take_expirations(self.now),
            _ => return Err(Errno::Invalid.into()),
        };
        if count == 0 {
            return not_ready(flags);
        }
        *activity += 1;
        put(memory, address, &[count]).map(|_| 8)
    }

    pub(super) fn write_channel(
        &mut self,
        descriptor: u64,
        address: u64,
        length: u64,
        memory: &mut Memory,
    ) -> Reply {
        let Stream { node, flags, activity, .. } = self.descriptors.get(descriptor)?;
        let flags = *flags;
        match node {
            &mut Node::Channel(Channel::Pipe { peer, .. }) => {
                self.write_pipe(peer, flags, address, length, memory)
            }
            Node::Channel(Channel::Counter { value, .. }) if length >= 8 => {
                let [added] = get(memory, address)?;
                let Some(sum) = value.checked_add(added).filter(|&sum| sum < u64::MAX) else {
                    return not_ready(flags);
                };
                (*value, *activity) = (sum, *activity + 1);
                Ok(8)
            }
            _ => Err(Errno::Invalid.into()),
        }
    }

    fn write_pipe(
        &mut self,
        reader: StreamKey,
        flags: u64,
        address: u64,
        length: u64,
        memory: &mut Memory,
    ) -> Reply {
        /// POSIX's `PIPE_BUF`: a write of this size is never split.
        const ATOMIC: usize = 4096;
        let Some(Stream { node: Node::Channel(Channel::Pipe { received, .. }), activity, .. }) =
            self.descriptors.by_key(reader)
        else {
            return Err(Errno::BrokenPipe.into());
        };
        let most = match PIPE_BYTES.saturating_sub(received.len()) {
            0 if length > 0 => return not_ready(flags),
            room if flags & NONBLOCKING != 0 => room.max(ATOMIC) as u64,
            _ => MAX_WRITE,
        };
        let mut bytes = vec![0; length.min(most) as usize];
        memory.read(address, &mut bytes)?;
        memory.charge(0, bytes.len() as u64)?;
        received.try_reserve(bytes.len()).map_err(|_| memory.exhausted())?;
        received.extend(&bytes);
        *activity += 1;
        self.count(bytes.len() as u64)
    }
}
