//! From a chunk to signals. Whatever the chunk holds, they are those of some machine, or it is refused.

use cyclestack_spec::{
    Announced, Causes, Committed, Cycle, Dispatched, FetchTag, Fetched, FlushKind, Held, Kind,
    Machine, Pc, Position, Signals,
};

use super::{Chunk, Flush, MAX_COUNT, Path, RARE, Shape, Sparse, Start, Turn, fetches_until};
use crate::{Stretch, Stretches};

/// The stretches that are decoded at a time. Many more would outgrow the host's caches.
const SLICE: usize = if cfg!(test) { 7 } else { 1024 };

/// A chunk that no execution gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its signals contradict each other")]
pub struct Damage;

/// Reads a [`Sparse`] column item by item.
struct Column<'a, T> {
    gap: u32,
    rest: &'a [(u32, T)],
}

impl<'a, T: Copy> Column<'a, T> {
    fn new(values: &'a Sparse<T>) -> Self {
        Column { gap: values.first().map_or(u32::MAX, |first| first.0), rest: values }
    }

    /// Passes up to `most` items that have no value, and gives their number.
    #[inline(always)]
    fn pass(&mut self, most: usize) -> usize {
        let passed = most.min(self.gap as usize);
        self.gap -= passed as u32;
        passed
    }

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        if self.gap > 0 {
            self.gap -= 1;
            return None;
        }
        let &(_, value) = self.rest.split_off_first()?;
        self.gap = self.rest.first().map_or(u32::MAX, |next| next.0);
        Some(value)
    }
}

/// Gives the stretches of one chunk, some at a time.
pub struct Decoder<'a> {
    machine: &'a Machine,
    shapes: &'a [Shape],
    stretches: &'a [u8],
    rare: &'a [u16],
    turns: Column<'a, Turn>,
    skipped: Column<'a, i32>,
    kinds: Column<'a, Kind>,
    held: Column<'a, i64>,
    events: Column<'a, Causes>,
    flushes: &'a [Flush],
    now: Start,
    path: Path,
    /// As the encoder's, but for those that have left since the last slice.
    window: Vec<u32>,
    front_end: Vec<u32>,
    /// How many those are.
    left: (usize, usize),
    fetched: Vec<Fetched>,
    dispatched: Vec<Dispatched>,
    committed: Vec<Committed>,
}

impl<'a> Decoder<'a> {
    /// Starts on a chunk of an execution of `machine`, which must be sound. Each stage's time has at
    /// most so many `cycles`.
    pub fn new(
        chunk: &'a Chunk,
        machine: &'a Machine,
        cycles: [u64; 2],
    ) -> Result<Decoder<'a>, Damage> {
        let mut decoder = Decoder {
            machine,
            shapes: &chunk.shapes,
            stretches: &chunk.stretches,
            rare: &chunk.rare,
            turns: Column::new(&chunk.path),
            skipped: Column::new(&chunk.skipped),
            kinds: Column::new(&chunk.kinds),
            held: Column::new(&chunk.held),
            events: Column::new(&chunk.events),
            flushes: &chunk.flushes,
            now: chunk.start,
            path: Path::new(),
            window: Vec::new(),
            front_end: Vec::new(),
            left: (0, 0),
            fetched: Vec::new(),
            dispatched: Vec::new(),
            committed: Vec::new(),
        };
        decoder.begin(chunk, cycles).ok_or(Damage).map(|()| decoder)
    }

    /// Checks all that bounds the work and the counters, and reads what is in flight.
    fn begin(&mut self, chunk: &Chunk, cycles: [u64; 2]) -> Option<()> {
        let (Machine { width, commit_width, window, .. }, start) = (*self.machine, chunk.start);
        let possible = |it: &Shape| {
            let idle = it.fetched | it.dispatched | it.committed == 0 && !it.flush;
            (it.cycles == 1 || idle && it.cycles > 0)
                && it.dispatched <= width - u32::from(it.held.is_some())
                && it.committed <= commit_width
        };
        (self.stretches.len() as u64 <= MAX_COUNT).then_some(())?;
        let mut uses = vec![0u32; self.shapes.len().max(1 << u8::BITS)];
        self.stretches.iter().for_each(|&index| uses[usize::from(index)] += 1);
        (std::mem::take(&mut uses[usize::from(RARE)]) as usize == self.rare.len()).then_some(())?;
        for &index in self.rare {
            *uses.get_mut(usize::from(index))? += 1;
        }
        uses.iter().skip(self.shapes.len()).all(|&uses| uses == 0).then_some(())?;
        let sum = |of: &dyn Fn(&Shape) -> u64| -> u128 {
            self.shapes.iter().zip(&uses).map(|(it, &n)| u128::from(of(it)) * u128::from(n)).sum()
        };
        let timed = |at: usize| sum(&|it| it.cycles * u64::from(it.timed[at])) <= cycles[at].into();
        let end = u128::from(start.cycle.0) + sum(&|it| it.cycles);
        let sound = self.shapes.iter().all(possible)
            && (0..2).all(timed)
            && sum(&|it| it.fetched.into()) + u128::from(chunk.in_front_end) <= MAX_COUNT.into()
            && end.max(start.commits.max(start.passed).into()) <= u128::from(Cycle::LAST.0) + 1
            && start.expected.wrapping_sub(start.passed) <= chunk.in_front_end.into()
            && chunk.in_window <= window;
        sound.then_some(())?;
        let mut listed = |count| (0..count).map(|_| self.path.go(self.turns.next())).collect();
        let lists: [Option<_>; 2] = [chunk.in_window + 1, chunk.in_front_end].map(&mut listed);
        let [window, front_end] = lists;
        (self.window, self.front_end) = (window?, front_end?);
        Some(())
    }

    /// How far it has read. At its end, that is where the next chunk starts.
    pub fn now(&self) -> Start {
        self.now
    }

    /// The next stretches, if there are any. Unless they are `timed`, they lie in no stage's time.
    pub fn next(&mut self, timed: bool) -> Result<Option<Stretches<'_>>, Damage> {
        let count = self.stretches.len().min(SLICE);
        let Some(slice) = self.stretches.split_off(..count).filter(|_| count > 0) else {
            return Ok(None);
        };
        let (window, front_end) = std::mem::take(&mut self.left);
        self.window.drain(..window);
        self.front_end.drain(..front_end);
        self.fetched.clear();
        self.dispatched.clear();
        self.committed.clear();

        let mut shape = |&index: &u8| {
            let rare = if index == RARE { self.rare.split_off_first().copied() } else { None };
            &self.shapes[usize::from(rare.unwrap_or(index.into()))]
        };
        let shapes: Vec<&'a Shape> = slice.iter().map(&mut shape).collect();
        let mut all = Vec::with_capacity(count);
        for segment in shapes.split_inclusive(|shape| shape.flush) {
            self.segment(segment.iter().copied(), timed, &mut all).ok_or(Damage)?;
        }
        let (mut fetched, mut dispatched) = (&self.fetched[..], &self.dispatched[..]);
        let mut committed = &self.committed[..];
        for (Stretch { signals, .. }, shape) in all.iter_mut().zip(shapes) {
            (signals.fetched, fetched) = fetched.split_at(shape.fetched as usize);
            (signals.dispatched, dispatched) = dispatched.split_at(shape.dispatched as usize);
            (signals.committed, committed) = committed.split_at(shape.committed as usize);
        }
        Ok(Some(Stretches::new(all)))
    }

    /// Decodes stretches of which only the last can have a flush, but leaves their lists empty.
    /// Each list is made in one loop, since a loop for each cycle would be mispredicted.
    #[inline(always)]
    fn segment<'s>(
        &mut self,
        shapes: impl Iterator<Item = &'a Shape> + Clone,
        timed: bool,
        all: &mut Vec<Stretch<'s>>,
    ) -> Option<()>
    where
        'a: 's,
    {
        let [fetches, dispatches, commits] = shapes.clone().fold([0; 3], |[f, d, c], it| {
            [f + it.fetched as usize, d + it.dispatched as usize, c + it.committed as usize]
        });
        let Decoder { path, window, front_end, now, .. } = self;
        let (stride, before) = (Position::new(1, self.machine), *now);
        // The counts of the first entries of `window` and `front_end`.
        let (oldest, first) =
            (now.commits.wrapping_sub(self.left.0 as u64 + 1), now.passed - self.left.1 as u64);
        let (mut head, mut tail) = (self.left.0 + 1, window.len());
        let (mut fetched, mut dispatched) = (front_end.len(), self.dispatched.len());
        let position = |place: usize| stride.times(oldest.wrapping_add(place as u64));

        while front_end.len() < fetched + fetches {
            let (run, mut at) = (self.turns.pass(fetched + fetches - front_end.len()), path.at);
            front_end.extend((0..run).map(|_| {
                at = path.addresses[at as usize].next[0];
                at
            }));
            path.at = at;
            if front_end.len() < fetched + fetches {
                front_end.push(path.go(self.turns.next())?);
            }
        }
        let new = front_end[fetched..].iter().enumerate();
        self.fetched.extend(new.map(|(nth, &index)| {
            Fetched::new(path.pc(index), FetchTag::new(first + (fetched + nth) as u64))
        }));
        while window.len() < tail + dispatches {
            let count = now.expected.checked_add_signed(self.skipped.next().unwrap_or(0).into())?;
            let run = 1 + self.skipped.pass(tail + dispatches - window.len() - 1);
            (count >= now.passed).then_some(())?;
            (now.passed, now.expected) = (count + run as u64, count + run as u64);
            let entering = front_end.get((count - first) as usize..)?.get(..run)?;
            let (place, kinds) = (window.len(), &mut self.kinds);
            window.extend_from_slice(entering);
            self.dispatched.extend(entering.iter().enumerate().map(|(nth, &index)| {
                let address = &mut path.addresses[index as usize];
                if let Some(kind) = kinds.next() {
                    address.kind = kind;
                }
                let tag = FetchTag::new(count + nth as u64);
                Dispatched::new(address.pc, tag, position(place + nth), address.kind)
            }));
        }
        let leaving = window.get(head..head + commits)?.iter().zip(head..);
        self.committed.extend(leaving.map(|(&index, place)| {
            Committed::new(path.pc(index), position(place), self.events.next().unwrap_or_default())
        }));

        let (blank, earlier, mut flushes) = (Signals::blank(self.machine), dispatched, false);
        for shape in shapes {
            let mut signals = blank;
            fetched += shape.fetched as usize;
            dispatched += shape.dispatched as usize;
            tail += shape.dispatched as usize;
            (tail - head <= self.machine.window as usize).then_some(())?;
            head += shape.committed as usize;
            (head <= tail).then_some(())?;
            now.cycle.0 += shape.cycles;
            (signals.now, flushes) = (Cycle(now.cycle.0 - 1), shape.flush);
            (signals.head, signals.tail) = (position(head), position(tail));
            signals.oldest = (head < tail).then_some(path.pc(window[head.min(tail - 1)]));
            if let Some(by) = shape.held {
                let next = match self.dispatched[earlier..dispatched].last() {
                    Some(last) => fetches_until(last.tag, first) + 1,
                    None => before.expected - first,
                };
                let pc = front_end[..fetched].get(next as usize).map_or(0, |&it| path.pc(it).0);
                let pc = pc.wrapping_add_signed(self.held.next().unwrap_or(0));
                signals.held = Some(Held::new(Pc(pc), by));
            }
            let (commits, timed) =
                (oldest.wrapping_add(head as u64), shape.timed.map(|it| it & timed));
            all.push(Stretch { signals, cycles: shape.cycles, commits, timed });
        }
        now.commits += commits as u64;
        self.left = (head - 1, (now.passed - first) as usize);

        if flushes {
            let &Flush { kind, front_end: redirect, events, removed } =
                self.flushes.split_off_first()?;
            let kept = tail.checked_sub(removed as usize).filter(|&kept| kept >= head)?;
            let cause = kept - usize::from(kind != FlushKind::Replay);
            let pc = path.pc(*window.get(cause)?);
            let cause = (cause >= head).then(|| position(cause));
            all.last_mut()?.signals.flush =
                Some(Announced::new(kind, position(kept), cause, pc, events, redirect));
            window.truncate(kept);
            if !redirect {
                (path.at, now.expected) = (window[kept - 1], first + fetched as u64);
            }
        }
        Some(())
    }
}
