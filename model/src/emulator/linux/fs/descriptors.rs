//! The table of file descriptors. Duplicates share one stream, and so one position.

use std::collections::{BTreeMap, BTreeSet};

use super::stream::{CLOSE_ON_EXEC, Node, Stream};
use super::{Errno, Reply, channel::Channel};

pub const MAX_DESCRIPTORS: u32 = 1024;

/// Names a stream. No two ever have the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamKey(pub(super) u64);

#[derive(Clone)]
pub struct Descriptors {
    keys: BTreeMap<u32, StreamKey>,
    streams: BTreeMap<StreamKey, Stream>,
    next_key: u64,
    closed_on_exec: BTreeSet<u32>,
    /// No new descriptor has this number or a higher one.
    pub limit: u32,
    /// The bytes in pipes that were closed, which the memory limit is yet to be relieved of.
    pub(super) discarded: u64,
}

impl Descriptors {
    pub(super) fn key(&self, descriptor: u64) -> Reply<StreamKey> {
        Ok(*self.keys.get(&(descriptor as u32)).ok_or(Errno::BadDescriptor)?)
    }

    pub(super) fn lowest_free(&self, from: u64) -> Reply<u32> {
        let free = (from as u32..self.limit).find(|number| !self.keys.contains_key(number));
        Ok(free.ok_or(Errno::TooManyFiles)?)
    }

    pub fn get(&mut self, descriptor: u64) -> Reply<&mut Stream> {
        let key = self.key(descriptor)?;
        Ok(self.streams.get_mut(&key).ok_or(Errno::BadDescriptor)?)
    }

    /// `None` once the stream is closed.
    pub(super) fn by_key(&mut self, key: StreamKey) -> Option<&mut Stream> {
        self.streams.get_mut(&key)
    }

    pub(super) fn peek(&self, key: StreamKey) -> Option<&Stream> {
        self.streams.get(&key)
    }

    /// Those of the next two streams to be opened.
    pub(super) fn next_keys(&self) -> [StreamKey; 2] {
        [self.next_key, self.next_key + 1].map(StreamKey)
    }

    pub(super) fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.streams.values()
    }

    pub(super) fn streams_mut(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.streams.values_mut()
    }

    pub(super) fn is_closed_on_exec(&self, descriptor: u64) -> bool {
        self.closed_on_exec.contains(&(descriptor as u32))
    }

    /// Sets that flag of a descriptor, and passes the descriptor on.
    pub(super) fn close_on_exec(&mut self, descriptor: u64, closes: bool) -> u64 {
        let (set, number) = (&mut self.closed_on_exec, descriptor as u32);
        _ = if closes { set.insert(number) } else { set.remove(&number) };
        number.into()
    }

    /// The standard streams, as descriptors 0, 1 and 2.
    pub fn standard(streams: [Stream; 3]) -> Self {
        let keys = [0, 1, 2].map(StreamKey);
        let streams = keys.into_iter().zip(streams).collect();
        let (keys, closed_on_exec) = ((0..).zip(keys).collect(), BTreeSet::new());
        Self { keys, streams, next_key: 3, closed_on_exec, limit: MAX_DESCRIPTORS, discarded: 0 }
    }

    pub fn open(&mut self, mut stream: Stream) -> Reply {
        let (descriptor, closes) = (self.lowest_free(0)?, stream.flags & CLOSE_ON_EXEC != 0);
        stream.flags &= !CLOSE_ON_EXEC;
        self.keys.insert(descriptor, StreamKey(self.next_key));
        self.streams.insert(StreamKey(self.next_key), stream);
        self.next_key += 1;
        Ok(self.close_on_exec(descriptor.into(), closes))
    }

    /// Makes a duplicate with the lowest free number from `from`.
    pub fn duplicate(&mut self, descriptor: u64, from: u64, closes: bool) -> Reply {
        let (key, new) = (self.key(descriptor)?, self.lowest_free(from)?);
        self.keys.insert(new, key);
        Ok(self.close_on_exec(new.into(), closes))
    }

    /// Makes a duplicate with the number `new`, in place of what had it.
    pub fn replace(&mut self, descriptor: u64, new: u64, flags: u64) -> Reply {
        Errno::Invalid.unless(flags & !CLOSE_ON_EXEC == 0 && new as u32 != descriptor as u32)?;
        Errno::BadDescriptor.unless((new as u32) < self.limit)?;
        if let Some(replaced) = self.keys.insert(new as u32, self.key(descriptor)?) {
            self.release(replaced);
        }
        Ok(self.close_on_exec(new, flags != 0))
    }

    pub fn close(&mut self, descriptor: u64) -> Reply {
        let key = self.keys.remove(&(descriptor as u32)).ok_or(Errno::BadDescriptor)?;
        self.release(key);
        Ok(0)
    }

    fn release(&mut self, key: StreamKey) {
        if !self.keys.values().any(|&other| other == key)
            && let Some(Stream { node: Node::Channel(Channel::Pipe(pipe)), .. }) =
                self.streams.remove(&key)
        {
            self.discarded += pipe.received.len() as u64;
            if let Some(peer) = self.streams.get_mut(&pipe.peer).filter(|peer| peer.may_read())
                && let Node::Channel(Channel::Pipe(peer)) = &mut peer.node
            {
                peer.is_reset = !pipe.received.is_empty();
            }
        }
    }
}
