//! Pipes, and pairs of local stream sockets, which are pipes in both directions.

use std::collections::VecDeque;

use super::channel::{Channel, not_ready, stream};
use super::descriptors::StreamKey;
use super::stream::{CLOSE_ON_EXEC, NONBLOCKING, Node, READ_WRITE, Stream, WRITE_ONLY};
use super::{Errno, Failure, Files, Memory, Reply, Trap};
use crate::emulator::linux::put;

/// A pipe that holds this much blocks its writers.
pub(super) const PIPE_BYTES: usize = 1 << 16;
/// A blocking write goes in whole once there is any room, up to this size. A larger one is cut short.
const MAX_WRITE: u64 = 16 << 20;

// The flags of `send` and `recv`.
const PEEK: u64 = 0x2;
const DO_NOT_WAIT: u64 = 0x40;
const WAIT_FOR_ALL: u64 = 0x100;
const NO_SIGNAL: u64 = 0x4000;
const MORE: u64 = 0x8000;

/// One end.
#[derive(Clone)]
pub struct Pipe {
    pub(super) received: VecDeque<u8>,
    pub(super) peer: StreamKey,
    /// Whether `shutdown` has ended what comes to this end.
    pub(super) is_shut: bool,
    /// Whether the peer was closed with bytes unread, which the program is yet to be told.
    pub(super) is_reset: bool,
}

impl Files {
    /// Packet mode is refused, as by a kernel that lacks it.
    pub fn pipe(&mut self, result: u64, flags: u64, memory: &mut Memory) -> Reply {
        Errno::Invalid.unless(flags & !(NONBLOCKING | CLOSE_ON_EXEC) == 0)?;
        self.open_pair([flags, flags | WRITE_ONLY], result, memory)
    }

    pub fn socketpair(&mut self, [domain, kind, result]: [u64; 3], memory: &mut Memory) -> Reply {
        const LOCAL: u64 = 1;
        const STREAM: u64 = 1;
        let flags = kind & (NONBLOCKING | CLOSE_ON_EXEC);
        Errno::Access.unless((domain, kind - flags) == (LOCAL, STREAM))?;
        self.open_pair([READ_WRITE | flags; 2], result, memory)
    }

    fn open_pair(&mut self, flags: [u64; 2], result: u64, memory: &mut Memory) -> Reply {
        let end = |peer, flags| {
            let pipe = Pipe { received: VecDeque::new(), peer, is_shut: false, is_reset: false };
            stream(Channel::Pipe(pipe), flags)
        };
        let low = self.descriptors.lowest_free(0)?;
        let high = self.descriptors.lowest_free(u64::from(low) + 1)?;
        put(memory, result, &[u64::from(low) | u64::from(high) << 32])?;
        let [first, second] = self.descriptors.next_keys();
        self.descriptors.open(end(second, flags[0]))?;
        self.descriptors.open(end(first, flags[1])).map(|_| 0)
    }

    /// The end, unless it is closed. This counts as activity on it.
    fn end(&mut self, key: StreamKey) -> Option<&mut Pipe> {
        let Stream { node, activity, .. } = self.descriptors.by_key(key)?;
        let Node::Channel(Channel::Pipe(pipe)) = node else { return None };
        *activity += 1;
        Some(pipe)
    }

    pub(super) fn peer_of(&self, pipe: &Pipe) -> Option<&Pipe> {
        match &self.descriptors.peek(pipe.peer)?.node {
            Node::Channel(Channel::Pipe(peer)) => Some(peer),
            _ => None,
        }
    }

    /// Returns the key of its peer.
    pub fn check_socket(&mut self, descriptor: u64) -> Reply<StreamKey> {
        let stream = self.descriptors.get(descriptor)?;
        match &stream.node {
            Node::Channel(Channel::Pipe(pipe)) if stream.flags & READ_WRITE != 0 => Ok(pipe.peer),
            _ => Err(Errno::NotSocket.into()),
        }
    }

    pub fn shutdown(&mut self, descriptor: u64, how: u64) -> Reply {
        let ends = [self.descriptors.key(descriptor)?, self.check_socket(descriptor)?];
        let directions = [&ends[..1], &ends[1..], &ends];
        for &key in *directions.get(how as usize).ok_or(Errno::Invalid)? {
            self.end(key).into_iter().for_each(|end| end.is_shut = true);
        }
        Ok(0)
    }

    /// `sendto` or `recvfrom`.
    pub fn exchange(
        &mut self,
        sends: bool,
        [descriptor, address, length, flags, name, name_length]: [u64; 6],
        memory: &mut Memory,
    ) -> Reply {
        self.check_socket(descriptor)?;
        if flags & !(PEEK | DO_NOT_WAIT | WAIT_FOR_ALL | NO_SIGNAL | MORE) != 0
            || flags & WAIT_FOR_ALL != 0 && length > PIPE_BYTES as u64
            || sends && name != 0
        {
            return Err(Trap::Unmodelled("use a pair of sockets as more than a pipe").into());
        }
        if name != 0 {
            memory.store::<4>(name_length, 0)?;
        }
        let transfer = if sends { Self::write_pipe } else { Self::read_pipe };
        match transfer(self, descriptor, [address, length, flags], memory) {
            // As a result, and not as a failure, it raises no signal.
            Err(Failure::Errno(errno)) if flags & NO_SIGNAL != 0 => Ok(errno.as_result()),
            reply => reply,
        }
    }

    /// A descriptor's key and end, and its flags with `MSG_DONTWAIT` applied.
    fn pipe_at(&self, descriptor: u64, how: u64) -> Reply<(StreamKey, &Pipe, u64)> {
        let key = self.descriptors.key(descriptor)?;
        match self.descriptors.peek(key) {
            Some(Stream { node: Node::Channel(Channel::Pipe(pipe)), flags, .. }) => {
                Ok((key, pipe, flags | if how & DO_NOT_WAIT == 0 { 0 } else { NONBLOCKING }))
            }
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub(super) fn read_pipe(
        &mut self,
        descriptor: u64,
        [address, length, how]: [u64; 3],
        memory: &mut Memory,
    ) -> Reply {
        let (key, pipe, flags) = self.pipe_at(descriptor, how)?;
        let (count, peer) = (length.min(pipe.received.len() as u64), pipe.peer);
        let needs_all = how & WAIT_FOR_ALL != 0 && flags & NONBLOCKING == 0;
        let least = if needs_all { length } else { length.min(1) };
        if count < least && !pipe.is_shut && self.peer_of(pipe).is_some() {
            return not_ready(flags);
        }
        memory.write(address, &Vec::from_iter(pipe.received.range(..count as usize).copied()))?;
        let taken = if how & PEEK == 0 { count } else { 0 };
        if let Some(Node::Channel(Channel::Pipe(pipe))) =
            self.descriptors.by_key(key).map(|stream| &mut stream.node)
        {
            Errno::Reset.unless(count > 0 || length == 0 || !std::mem::take(&mut pipe.is_reset))?;
            pipe.received.drain(..taken as usize);
        }
        memory.charge(taken, 0)?;
        self.end(peer);
        self.count(count)
    }

    pub(super) fn write_pipe(
        &mut self,
        descriptor: u64,
        [address, length, how]: [u64; 3],
        memory: &mut Memory,
    ) -> Reply {
        /// POSIX's `PIPE_BUF`: a write of this size is never split.
        const ATOMIC: usize = 4096;
        let (_, pipe, flags) = self.pipe_at(descriptor, how)?;
        if length == 0 && flags & READ_WRITE == 0 {
            return Ok(0);
        }
        let reader = self.peer_of(pipe).filter(|it| !it.is_shut).ok_or(Errno::BrokenPipe)?;
        let most = match PIPE_BYTES.saturating_sub(reader.received.len()) {
            0 if length > 0 => return not_ready(flags),
            room if flags & NONBLOCKING != 0 => room.max(ATOMIC) as u64,
            _ => MAX_WRITE,
        };
        let mut bytes = vec![0; length.min(most) as usize];
        memory.read(address, &mut bytes)?;
        memory.charge(0, bytes.len() as u64)?;
        let received = &mut self.end(pipe.peer).ok_or(Errno::BrokenPipe)?.received;
        received.try_reserve(bytes.len()).map_err(|_| memory.exhausted())?;
        received.extend(&bytes);
        self.count(bytes.len() as u64)
    }
}
