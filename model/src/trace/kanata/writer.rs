//! Writes an execution as a Kanata log.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Write};

use cyclestack_spec::{Cycle, Lifetime, Machine, Pc, Sink, SourceError};
use rustc_hash::FxHashMap;

use super::dialect::DISPATCH;
use super::stated::{LifetimeLabel, MachineLabel};

/// What happens to an instruction after its fetch, in the order that it does within a cycle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Wait,
    Dispatch,
    Issue,
    Complete,
    Commit,
    Squash,
}

/// A [`Sink`] that streams a Kanata log, which Konata opens and [`Trace`](crate::trace::Trace)
/// reads back as the same execution.
///
/// What is written cannot be taken back, so a source may not start again once it has given records.
/// Play a trace once beforehand, and it will not.
pub struct KanataWriter<'a, W: Write> {
    out: BufWriter<W>,
    disassembly: Box<dyn FnMut(Pc) -> Option<String> + 'a>,
    /// The address and text of each instruction so far.
    labels: FxHashMap<Pc, String>,
    machine: Option<Machine>,
    /// The steps that lie after the latest fetch, each with its instruction's id.
    steps: BinaryHeap<Reverse<(Cycle, u64, Step)>>,
    now: Cycle,
    fetched: u64,
    committed: u64,
}

impl<'a, W: Write> KanataWriter<'a, W> {
    /// A writer to `out` that labels each instruction with its `disassembly`.
    pub fn new(out: W, disassembly: impl FnMut(Pc) -> Option<String> + 'a) -> Self {
        KanataWriter {
            out: BufWriter::with_capacity(1 << 16, out),
            disassembly: Box::new(disassembly),
            labels: FxHashMap::default(),
            machine: None,
            steps: BinaryHeap::new(),
            now: Cycle(0),
            fetched: 0,
            committed: 0,
        }
    }

    /// Writes the rest of the log, and returns `out` flushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_steps(Cycle::NEVER)?;
        self.out.flush()?;
        Ok(self.out.into_inner()?)
    }

    fn write(&mut self, life: &Lifetime) -> io::Result<()> {
        let id = self.fetched;
        self.fetched += 1;
        if id == 0 {
            self.now = life.fetched;
            writeln!(self.out, "Kanata\t0004\nC=\t{}", self.now)?;
        }
        self.write_steps(life.fetched)?;
        self.advance(life.fetched)?;
        let label = self.labels.entry(life.pc).or_insert_with(|| {
            let text = (self.disassembly)(life.pc).unwrap_or_default();
            format!("{:08x}: {}", life.pc.0, text.replace(char::is_control, " "))
        });
        writeln!(self.out, "I\t{id}\t{id}\t0\nL\t{id}\t0\t{label}")?;
        if let Some(machine) = self.machine.take() {
            writeln!(self.out, "L\t{id}\t1\t{}", MachineLabel(&machine))?;
        }
        writeln!(self.out, "L\t{id}\t1\t{}\nS\t{id}\t0\tF", LifetimeLabel(life))?;

        let in_window = life.dispatched..=life.left;
        let steps = [
            (life.arrived, Step::Wait, life.arrived < life.dispatched),
            (life.dispatched, Step::Dispatch, life.dispatched != Cycle::NEVER),
            (life.issued, Step::Issue, in_window.contains(&life.issued)),
            (life.completed, Step::Complete, in_window.contains(&life.completed)),
            (life.left, if life.committed() { Step::Commit } else { Step::Squash }, true),
        ];
        let taken = steps.into_iter().filter(|&(.., taken)| taken);
        self.steps.extend(taken.map(|(cycle, step, _)| Reverse((cycle, id, step))));
        Ok(())
    }

    /// Writes the steps up to and including cycle `until`.
    fn write_steps(&mut self, until: Cycle) -> io::Result<()> {
        while let Some(&Reverse((cycle, id, step))) = self.steps.peek()
            && cycle <= until
        {
            self.steps.pop();
            self.advance(cycle)?;
            match step {
                Step::Wait => writeln!(self.out, "S\t{id}\t0\tWt"),
                Step::Dispatch => writeln!(self.out, "S\t{id}\t0\t{DISPATCH}"),
                Step::Issue => writeln!(self.out, "S\t{id}\t0\tX"),
                Step::Complete => writeln!(self.out, "S\t{id}\t0\tCm"),
                Step::Commit => writeln!(self.out, "R\t{id}\t{}\t0", self.committed),
                Step::Squash => writeln!(self.out, "R\t{id}\t{}\t1", self.committed),
            }?;
            self.committed += u64::from(step == Step::Commit);
        }
        Ok(())
    }

    fn advance(&mut self, cycle: Cycle) -> io::Result<()> {
        if cycle > self.now {
            writeln!(self.out, "C\t{}", cycle - self.now)?;
            self.now = cycle;
        }
        Ok(())
    }
}

impl<W: Write> Sink for KanataWriter<'_, W> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        if self.fetched > 0 {
            return Err("the execution started again after part of its log was written".into());
        }
        self.machine = Some(*machine);
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Ok(lifetimes.iter().try_for_each(|life| self.write(life))?)
    }
}
