//! Waiting for any of several descriptors: `ppoll`, `pselect6` and `epoll`.

use std::time::Duration;

use super::descriptors::{MAX_DESCRIPTORS, StreamKey};
use super::stream::{NONBLOCKING, Node};
use super::{Errno, Files, Memory, Reply};
use super::{channel::Channel, pipe::PIPE_BYTES};
use crate::emulator::linux::threads::Reason;
use crate::emulator::linux::{Call, get, put};

// The bits of `poll`, which `epoll` shares.
// Reading and writing each have a second bit, for "normal" data.
const IN: u32 = 0x41;
const OUT: u32 = 0x104;
const READ_HANG_UP: u32 = 0x2000;
const ERROR: u32 = 0x8;
const HANG_UP: u32 = 0x10;
const INVALID: u32 = 0x20;
const ALWAYS: u32 = ERROR | HANG_UP | INVALID;
const ONE_SHOT: u32 = 1 << 30;
const EDGE_TRIGGERED: u32 = 1 << 31;

/// What an `epoll` descriptor watches. Those that were reported longest ago come first.
pub(super) type Interests = Vec<Interest>;

#[derive(Clone, Copy)]
pub struct Interest {
    descriptor: u32,
    stream: StreamKey,
    events: u32,
    data: u64,
    /// The stream's readiness and activity when it was last reported.
    reported: Option<(u32, u64)>,
}

/// The reply of a call that has found `ready` descriptors.
fn found(ready: u64, call: Call, remainder: u64, deadline: Option<Duration>) -> Reply {
    if ready > 0 || call.timed_out {
        Ok(ready)
    } else {
        Reason::Event { remainder }.until(deadline)
    }
}

impl Files {
    /// What can be done with a stream without blocking. `depth` bounds `epoll`s that watch others.
    fn readiness(&self, key: StreamKey, depth: u32) -> u32 {
        let Some(stream) = self.descriptors.peek(key) else { return INVALID };
        let bit = |condition, bit| if condition { bit } else { 0 };
        let writable = bit(stream.may_write(), OUT);
        match &stream.node {
            Node::Channel(Channel::Pipe(pipe)) => {
                let state = match self.peer_of(pipe) {
                    Some(peer) => {
                        bit(peer.received.len() < PIPE_BYTES, writable)
                            | bit(pipe.is_shut, IN | READ_HANG_UP)
                            | bit(pipe.is_shut && peer.is_shut, HANG_UP)
                    }
                    None if !stream.may_write() => HANG_UP,
                    None if !stream.may_read() => OUT | ERROR,
                    None => IN | OUT | HANG_UP | READ_HANG_UP | bit(pipe.is_reset, ERROR),
                };
                state | bit(!pipe.received.is_empty(), IN)
            }
            Node::Channel(Channel::Counter { value, .. }) => {
                bit(*value < u64::MAX - 1, OUT) | bit(*value > 0, IN)
            }
            Node::Channel(Channel::Timer(timer)) => {
                bit(timer.deadline.is_some_and(|deadline| deadline <= self.now), IN)
            }
            Node::Channel(Channel::Epoll(interests)) => {
                bit(depth > 0 && interests.iter().any(|i| self.news(i, depth - 1).is_some()), IN)
            }
            _ if stream.node.is_sequential() => writable,
            _ => IN | OUT,
        }
    }

    fn poll(&self, descriptor: u32) -> u32 {
        self.descriptors.key(descriptor.into()).map_or(INVALID, |key| self.readiness(key, 1))
    }

    /// The readiness and activity of a watched stream, if they are to be reported.
    fn news(&self, interest: &Interest, depth: u32) -> Option<(u32, u64)> {
        let activity = self.descriptors.peek(interest.stream)?.activity;
        let ready = self.readiness(interest.stream, depth) & (interest.events | ALWAYS);
        let is_stale = interest.reported.is_some_and(|reported| {
            interest.events & ONE_SHOT != 0
                || interest.events & EDGE_TRIGGERED != 0 && reported == (ready, activity)
        });
        (ready != 0 && !is_stale).then_some((ready, activity))
    }

    pub fn ppoll(&self, call: Call, deadline: Option<Duration>, memory: &mut Memory) -> Reply {
        let [requests, count, timeout, ..] = call.arguments;
        if count > MAX_DESCRIPTORS.into() {
            return Err(Errno::Invalid.into());
        }
        let mut ready = 0;
        for address in (0..count).map(|index| requests.wrapping_add(8 * index)) {
            let [request] = get(memory, address)?;
            let (descriptor, wanted) = (request as u32, u32::from((request >> 32) as u16));
            let events =
                if (descriptor as i32) < 0 { 0 } else { self.poll(descriptor) & (wanted | ALWAYS) };
            memory.store::<2>(address + 6, events.into())?;
            ready += u64::from(events != 0);
        }
        found(ready, call, timeout, deadline)
    }

    pub fn pselect(&self, call: Call, deadline: Option<Duration>, memory: &mut Memory) -> Reply {
        let [count, readable, writable, exceptional, timeout, _] = call.arguments;
        Errno::Invalid.unless(count as i32 >= 0)?;
        let count = (count as u32).min(MAX_DESCRIPTORS);
        let sets = [(readable, IN | HANG_UP | ERROR), (writable, OUT | ERROR), (exceptional, 0)];
        let mut answers = Vec::new();
        for (set, wanted) in sets.into_iter().filter(|&(set, _)| set != 0) {
            for first in (0..count).step_by(64) {
                let address = set.wrapping_add((first / 8).into());
                let ([asked], mut answer) = (get(memory, address)?, 0u64);
                for bit in (0..64.min(count - first)).filter(|bit| asked >> bit & 1 != 0) {
                    match self.poll(first + bit) {
                        INVALID => return Err(Errno::BadDescriptor.into()),
                        events => answer |= u64::from(events & wanted != 0) << bit,
                    }
                }
                answers.push((address, answer));
            }
        }
        // The answers replace the question, so they are written only if the call is over.
        let ready = answers.iter().map(|(_, answer)| u64::from(answer.count_ones())).sum();
        found(ready, call, timeout, deadline)?;
        for (address, answer) in answers {
            put(memory, address, &[answer])?;
        }
        Ok(ready)
    }

    pub fn epoll_create(&mut self, flags: u64) -> Reply {
        Errno::Invalid.unless(flags & NONBLOCKING == 0)?;
        self.open_channel(Channel::Epoll(Interests::new()), flags)
    }

    fn interests(&mut self, epoll: u64) -> Reply<&mut Interests> {
        match &mut self.descriptors.get(epoll)?.node {
            Node::Channel(Channel::Epoll(interests)) => Ok(interests),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub fn epoll_ctl(
        &mut self,
        [epoll, operation, descriptor, event]: [u64; 4],
        memory: &mut Memory,
    ) -> Reply {
        const ADD: u64 = 1;
        const DELETE: u64 = 2;
        const MODIFY: u64 = 3;
        if !matches!(self.descriptors.get(descriptor)?.node, Node::Channel(_)) {
            return Err(Errno::NotPermitted.into());
        }
        let (stream, descriptor) = (self.descriptors.key(descriptor)?, descriptor as u32);
        Errno::Invalid.unless(stream != self.descriptors.key(epoll)?)?;
        let mut interests = std::mem::take(self.interests(epoll)?);
        interests.retain(|interest| self.descriptors.peek(interest.stream).is_some());
        let place =
            interests.iter().position(|it| (it.descriptor, it.stream) == (descriptor, stream));
        *self.interests(epoll)? = interests;
        let mut new = || {
            let interest = |[events, data]: [u64; 2]| Interest {
                descriptor,
                stream,
                events: events as u32,
                data,
                reported: None,
            };
            get(memory, event).map(interest)
        };
        let interests = self.interests(epoll)?;
        match (operation, place) {
            (ADD, None) => interests.push(new()?),
            (MODIFY, Some(place)) => interests[place] = new()?,
            (DELETE, Some(place)) => _ = interests.remove(place),
            (ADD, Some(_)) => return Err(Errno::Exists.into()),
            (DELETE | MODIFY, None) => return Err(Errno::NoEntry.into()),
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(0)
    }

    pub fn epoll_wait(
        &mut self,
        call: Call,
        deadline: Option<Duration>,
        memory: &mut Memory,
    ) -> Reply {
        let [epoll, results, most, ..] = call.arguments;
        if most as i32 <= 0 {
            return Err(Errno::Invalid.into());
        }
        let (mut others, mut reported) = (Vec::new(), Vec::new());
        for interest in self.interests(epoll)?.clone() {
            let ready = reported.len() as u64;
            if let Some(news @ (events, _)) = self.news(&interest, 1).filter(|_| ready < most) {
                put(memory, results.wrapping_add(16 * ready), &[events.into(), interest.data])?;
                reported.push(Interest { reported: Some(news), ..interest });
            } else {
                others.push(interest);
            }
        }
        let ready = reported.len() as u64;
        *self.interests(epoll)? = [others, reported].concat();
        found(ready, call, 0, deadline)
    }
}
