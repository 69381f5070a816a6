//! Main memory.

use cyclestack_spec::Cycle;

use crate::core::config::parameters::{self, LINE_BYTES};

/// One channel, which moves a line at a time in the order of the requests.
#[derive(Clone)]
pub(super) struct Dram {
    latency: u64,
    /// How long a line occupies the channel, and when that is free, in [`TICKS`] of a cycle.
    line_ticks: u64,
    free_tick: u64,
    /// Consecutive rows lie in consecutive banks.
    banks: Box<[Bank]>,
    /// How long a row takes to open or to close.
    row_ticks: u64,
    duplex: bool,
}

#[derive(Clone, Copy, Default)]
struct Bank {
    open_row: Option<u64>,
    opened_tick: u64,
}

/// A row of a DDR3 rank holds 8 KiB.
const ROW_LINES: u64 = 8192 / LINE_BYTES;

/// The parts of a cycle in which the channel is timed, so that a fast one keeps its bandwidth.
const TICKS: u64 = 256;

impl Dram {
    pub fn new(dram: &parameters::Dram, clock_ghz: f64) -> Dram {
        let line_ns = LINE_BYTES as f64 / dram.gb_per_s;
        let ticks = |ns: f64| (ns * clock_ghz * TICKS as f64).round() as u64;
        Dram {
            latency: (dram.latency_ns * clock_ghz).round() as u64,
            line_ticks: ticks(line_ns),
            free_tick: 0,
            banks: vec![Bank::default(); dram.banks as usize].into(),
            row_ticks: ticks(dram.row_ns),
            duplex: dram.duplex,
        }
    }

    pub fn write(&mut self, number: u64, at: Cycle) {
        if !self.duplex {
            self.transfer(number, at);
        }
    }

    /// Moves the line of that number, and returns when it has come.
    pub fn transfer(&mut self, number: u64, at: Cycle) -> Cycle {
        let start = self.free_tick.max(at.0 * TICKS);
        self.free_tick = start + self.line_ticks;
        let opened = self.open(number / ROW_LINES, at.0 * TICKS);
        Cycle(start.max(opened).div_ceil(TICKS)) + self.latency
    }

    /// When a row is open that is asked for in `tick`.
    fn open(&mut self, row: u64, tick: u64) -> u64 {
        let Some(bank) = row.checked_rem(self.banks.len() as u64) else { return tick };
        let Bank { open_row, opened_tick } = &mut self.banks[bank as usize];
        if *open_row != Some(row) {
            let steps = 1 + u64::from(open_row.replace(row).is_some());
            *opened_tick = tick.max(*opened_tick) + steps * self.row_ticks;
        }
        *opened_tick
    }
}
