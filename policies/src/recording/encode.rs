//! From signals to chunks.

use std::collections::VecDeque;

use cyclestack_spec::{Announced, FlushKind, Pc, Signals};
use rustc_hash::FxHashMap;

use super::{Chunk, Flush, Path, RARE, Shape, Sparse, Start, Turn, fetches_until};
use crate::evaluator::{Evaluate, Evaluator, SamplingError};
use crate::{Stretch, Stretches};

/// What is given the chunks of an execution, in order.
pub trait Chunks: Send + 'static {
    /// A chunk ends when its fetches and stretches come to so many, which is at most 2^23. Larger ones
    /// compress better.
    const SIZE: u64;

    /// Takes the next.
    fn take(&mut self, chunk: &Chunk) -> std::io::Result<()>;
}

/// Encodes the signals that it is fed, and in the end gives back what it gave the chunks to.
pub type Encoder<C> = Evaluator<C>;

impl<C: Chunks> Encoder<C> {
    /// One that gives its chunks to `chunks`.
    pub fn encoding(chunks: C) -> Encoder<C> {
        Evaluator(Box::new(Encoding { chunks, open: None }))
    }
}

struct Encoding<C> {
    chunks: C,
    open: Option<Open>,
}

impl<C: Chunks> Evaluate<C> for Encoding<C> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        let Some(first) = stretches.first() else { return Ok(()) };
        let start = Start { cycle: first.first(), ..Start::default() };
        let open = self.open.get_or_insert_with(|| Open::new(start, &[Pc(0)], &[]));
        for stretch in stretches.iter() {
            if open.size >= C::SIZE || open.chunk.shapes.len() > u16::MAX.into() {
                self.chunks.take(open.close())?;
                let [window, front_end] = [&open.window, &open.front_end]
                    .map(|list| Vec::from_iter(list.iter().map(|&index| open.path.pc(index))));
                *open = Open::new(open.now, &window, &front_end);
            }
            open.add(stretch).ok_or(SamplingError::Unrecordable(stretch.signals.now))?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<C, SamplingError> {
        self.open.iter_mut().try_for_each(|open| self.chunks.take(open.close()))?;
        Ok(self.chunks)
    }
}

/// The chunk that is being written. Instructions are held as the indices of their addresses.
struct Open {
    chunk: Chunk,
    size: u64,
    now: Start,
    path: Path,
    index_of: FxHashMap<Pc, u32>,
    shapes: FxHashMap<Shape, u16>,
    stretches: Vec<u16>,
    /// It starts with the last to have committed.
    window: VecDeque<u32>,
    front_end: VecDeque<u32>,
    /// For each sparse column, the items since its last value.
    gaps: [u32; 5],
}

#[inline(always)]
fn put<T>(column: &mut Sparse<T>, gap: &mut u32, value: Option<T>) {
    match value {
        Some(value) => column.push((std::mem::take(gap), value)),
        None => *gap += 1,
    }
}

fn difference(pc: Pc, expected: Pc) -> i64 {
    pc.0.wrapping_sub(expected.0).cast_signed()
}

impl Open {
    fn new(start: Start, window: &[Pc], front_end: &[Pc]) -> Open {
        let (in_window, in_front_end) = (window.len() as u32 - 1, front_end.len() as u32);
        let mut open = Open {
            chunk: Chunk { start, in_window, in_front_end, ..Chunk::default() },
            size: 0,
            now: start,
            path: Path::new(),
            index_of: FxHashMap::default(),
            shapes: FxHashMap::default(),
            stretches: Vec::new(),
            window: VecDeque::new(),
            front_end: VecDeque::new(),
            gaps: [0; 5],
        };
        open.window = window.iter().filter_map(|&pc| open.fetch(pc)).collect();
        open.front_end = front_end.iter().filter_map(|&pc| open.fetch(pc)).collect();
        open
    }

    /// Puts the shapes in their order, which makes the chunk complete.
    fn close(&mut self) -> &Chunk {
        let Chunk { shapes, stretches, rare, .. } = &mut self.chunk;
        let mut uses = vec![0u32; shapes.len()];
        self.stretches.iter().for_each(|&index| uses[usize::from(index)] += 1);
        let (mut order, mut ranks) = (Vec::from_iter(0..shapes.len()), vec![0; shapes.len()]);
        order.sort_by_key(|&index| std::cmp::Reverse(uses[index]));
        order.iter().zip(0..=u16::MAX).for_each(|(&index, rank)| ranks[index] = rank);
        *shapes = order.iter().map(|&index| shapes[index]).collect();
        let ranked = self.stretches.iter().map(|&index| ranks[usize::from(index)]);
        stretches.extend(ranked.clone().map(|rank| rank.min(RARE.into()) as u8));
        rare.extend(ranked.filter(|&rank| rank >= RARE.into()));
        &self.chunk
    }

    #[inline(always)]
    fn fetch(&mut self, pc: Pc) -> Option<u32> {
        let ([likely, before], path) = (self.path.next(), &mut self.path);
        let turn = (path.pc(likely) != pc).then(|| {
            if path.pc(before) == pc {
                return Turn::Back;
            }
            let new = path.addresses.len() as u32;
            match *self.index_of.entry(pc).or_insert(new) {
                index if index == new => Turn::New(difference(pc, path.pc(path.at))),
                index => Turn::Known(index),
            }
        });
        put(&mut self.chunk.path, &mut self.gaps[0], turn);
        path.go(turn)
    }

    #[cold]
    fn new_shape(&mut self, shape: Shape) -> u16 {
        let index = self.chunk.shapes.len() as u16;
        self.chunk.shapes.push(shape);
        self.shapes.insert(shape, index);
        index
    }

    /// None if the signals are not those of a well-formed execution.
    #[inline(always)]
    fn add(&mut self, stretch: &Stretch) -> Option<()> {
        let signals = &stretch.signals;
        let shape = Shape {
            cycles: stretch.cycles,
            fetched: signals.fetched.len() as u32,
            dispatched: signals.dispatched.len() as u32,
            committed: signals.committed.len() as u32,
            held: signals.held.map(|held| held.by),
            flush: signals.flush.is_some(),
            timed: stretch.timed,
        };
        let index = self.shapes.get(&shape).copied().unwrap_or_else(|| self.new_shape(shape));
        self.stretches.push(index);
        self.size += 1 + u64::from(shape.fetched);
        (self.now.cycle, self.now.commits) = (signals.now + 1, stretch.commits);

        for op in signals.fetched {
            let index = self.fetch(op.pc)?;
            self.front_end.push_back(index);
        }
        let Open { chunk, now, path, window, front_end, gaps, .. } = self;
        for op in signals.dispatched {
            let dropped = fetches_until(op.tag, now.passed);
            let index = (0..=dropped).map(|_| front_end.pop_front()).last()??;
            now.passed += dropped + 1;
            let skipped = (now.passed - 1).wrapping_sub(now.expected) as i32;
            now.expected = now.passed;
            put(&mut chunk.skipped, &mut gaps[1], (skipped != 0).then_some(skipped));
            let last = std::mem::replace(&mut path.addresses[index as usize].kind, op.kind);
            put(&mut chunk.kinds, &mut gaps[2], (last != op.kind).then_some(op.kind));
            window.push_back(index);
        }
        if let Some(held) = signals.held {
            let next = front_end.get((now.expected - now.passed) as usize);
            let off = difference(held.pc, next.map_or(Pc(0), |&index| path.pc(index)));
            put(&mut chunk.held, &mut gaps[3], (off != 0).then_some(off));
        }
        for op in signals.committed {
            window.pop_front();
            put(&mut chunk.events, &mut gaps[4], (!op.events.is_empty()).then_some(op.events));
        }
        (window.len() == signals.commits_before(signals.tail) + 1).then_some(())?;
        signals.flush.map_or(Some(()), |flush| self.flush(&flush, signals))
    }

    fn flush(&mut self, flush: &Announced, signals: &Signals) -> Option<()> {
        let &Announced { kind, front_end, events, .. } = flush;
        let kept = signals.commits_before(flush.first_removed) + 1;
        let cause = *self.window.get(kept - usize::from(kind != FlushKind::Replay))?;
        let removed = self.window.len().checked_sub(kept)? as u32;
        (self.path.pc(cause) == flush.pc).then_some(())?;
        self.chunk.flushes.push(Flush { kind, front_end, events, removed });
        self.window.truncate(kept);
        if !front_end {
            self.path.at = self.window[kept - 1];
            self.now.expected = self.now.passed + self.front_end.len() as u64;
        }
        Some(())
    }
}
