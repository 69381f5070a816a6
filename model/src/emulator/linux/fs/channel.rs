//! Descriptors on which a thread can block: pipes, socket pairs, event counters and timers.

use std::time::Duration;

use super::pipe::Pipe;
use super::poll::Interests;
use super::stream::{CLOSE_ON_EXEC, NONBLOCKING, Node, READ_WRITE, Stream};
use super::{Errno, Files, Memory, Reply};
use crate::emulator::linux::threads::Reason;
use crate::emulator::linux::time::{ClockId, Timer};
use crate::emulator::linux::{get, put};

#[derive(Clone)]
pub enum Channel {
    Pipe(Pipe),
    Counter { value: u64, is_semaphore: bool },
    Timer(Timer),
    Epoll(Interests),
}

pub(super) fn stream(channel: Channel, flags: u64) -> Stream {
    Stream::new(Node::Channel(channel), "/proc/channel", flags)
}

/// What a call gives that cannot go on yet.
pub(super) fn not_ready(flags: u64) -> Reply {
    if flags & NONBLOCKING == 0 { Reason::Transfer.until(None) } else { Err(Errno::Again.into()) }
}

impl Files {
    pub(super) fn open_channel(&mut self, channel: Channel, flags: u64) -> Reply {
        Errno::Invalid.unless(flags & !(NONBLOCKING | CLOSE_ON_EXEC) == 0)?;
        self.descriptors.open(stream(channel, READ_WRITE | flags))
    }

    pub fn eventfd(&mut self, value: u64, flags: u64) -> Reply {
        let (value, is_semaphore) = ((value as u32).into(), flags & 1 != 0);
        self.open_channel(Channel::Counter { value, is_semaphore }, flags & !1)
    }

    pub fn timerfd_create(&mut self, clock: u64, flags: u64) -> Reply {
        Errno::Invalid.unless(matches!(clock, 0 | 1 | 7))?;
        self.open_channel(Channel::Timer(Timer::new(ClockId::new(clock)?)), flags)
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
            Node::Channel(Channel::Pipe(_)) => {
                return self.read_pipe(descriptor, [address, length, 0], memory);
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
            Node::Channel(Channel::Pipe(_)) => {
                self.write_pipe(descriptor, [address, length, 0], memory)
            }
            Node::Channel(Channel::Counter { value, .. }) if length >= 8 => {
                let [added] = get(memory, address)?;
                Errno::Invalid.unless(added < u64::MAX)?;
                let Some(sum) = value.checked_add(added).filter(|&sum| sum < u64::MAX) else {
                    return not_ready(flags);
                };
                (*value, *activity) = (sum, *activity + 1);
                Ok(8)
            }
            _ => Err(Errno::Invalid.into()),
        }
    }
}
