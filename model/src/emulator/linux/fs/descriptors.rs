//! The table of file descriptors. Duplicates share one stream, and so one position.

use std::collections::BTreeMap;

use super::{Errno, Reply, channel::Channel, stream::Node, stream::Stream};

pub const MAX_DESCRIPTORS: u32 = 1024;

/// Names a stream. No two ever have the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamKey(u64);

#[derive(Clone)]
pub struct Descriptors {
    keys: BTreeMap<u32, StreamKey>,
    streams: BTreeMap<StreamKey, Stream>,
    next_key: u64,
    /// The bytes in pipes that were closed, which the memory limit is yet to be relieved of.
    pub(super) discarded: u64,
}

impl Descriptors {
    pub(super) fn key(&self, descriptor: u64) -> Reply<StreamKey> {
        Ok(*self.keys.get(&(descriptor as u32)).ok_or(Errno::BadDescriptor)?)
    }

    fn lowest_free(&self, from: u64) -> Reply<u32> {
        let free = (from as u32..MAX_DESCRIPTORS).find(|number| !self.keys.contains_key(number));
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

    /// The standard streams, as descriptors 0, 1 and 2.
    pub fn standard(streams: [Stream; 3]) -> Self {
        let keys = [0, 1, 2].map(StreamKey);
        let streams = keys.into_iter().zip(streams).collect();
        Self { keys: (0..).zip(keys).collect(), streams, next_key: 3, discarded: 0 }
    }

    pub fn open(&mut self, stream: Stream) -> Reply {
        let descriptor = self.lowest_free(0)?;
        self.keys.insert(descriptor, StreamKey(self.next_key));
        self.streams.insert(StreamKey(self.next_key), stream);
        self.next_key += 1;
        Ok(descriptor.into())
    }

    /// Makes a duplicate with the lowest free number from `from`.
    pub fn duplicate(&mut self, descriptor: u64, from: u64) -> Reply {
        let (key, new) = (self.key(descriptor)?, self.lowest_free(from)?);
        self.keys.insert(new, key);
        Ok(new.into())
    }

    /// Makes a duplicate with the number `new`, in place of what had it.
    pub fn replace(&mut self, descriptor: u64, new: u64) -> Reply {
        if new >= MAX_DESCRIPTORS.into() {
            return Err(Errno::BadDescriptor.into());
        }
        if let Some(replaced) = self.keys.insert(new as u32, self.key(descriptor)?) {
            self.release(replaced);
        }
        Ok(new)
    }

    pub fn close(&mut self, descriptor: u64) -> Reply {
        let key = self.keys.remove(&(descriptor as u32)).ok_or(Errno::BadDescriptor)?;
        self.release(key);
        Ok(0)
    }

    fn release(&mut self, key: StreamKey) {
        if !self.keys.values().any(|&other| other == key)
            && let Some(Stream { node: Node::Channel(Channel::Pipe { received, .. }), .. }) =
                self.streams.remove(&key)
        {
            self.discarded += received.len() as u64;
        }
    }
}
