//! Measures the clock and the machine over a trace's records, and checks their order.

use std::collections::VecDeque;

use cyclestack_spec::{Caveat, Machine};

use super::depth::{StageTimes, Transit};
use super::error::Fault;
use super::plausibility::Plausibility;
use super::raw::{NEVER, RawLifetime, Tick, gcd};
use super::{Summary, TraceOptions};

/// A trace shows only how full the window got, so its size is rounded up to the most that its
/// positions' bits can count, and to at least this. A window that fills late then rarely costs a pass.
const SMALLEST_WINDOW: u32 = 255;
/// The address bits of a machine whose addresses all fit them.
const USUAL_ADDRESS_BITS: u32 = 48;
/// With fewer committed records, it may be chance that no two are a single cycle apart.
const ENOUGH_RECORDS: u64 = 100;
/// A stage from which under one record in this many dispatches does not bear on the figures.
const RARE_STAGE: u64 = 100;

/// What must be known before the first lifetime can be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Calibration {
    pub period: Tick,
    /// For each [front-end stage](RawLifetime::front_stage), the cycles from its start to arrival.
    pub depths: Vec<u64>,
    pub machine: Machine,
}

/// The extremes of the records so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Extremes {
    /// The greatest common divisor of the distances between committed records' times.
    grid: Tick,
    width: u32,
    commit_width: u32,
    window: u32,
    wide_addresses: bool,
}

/// The latest time at which records passed a stage, and how many did.
#[derive(Default)]
struct Group {
    time: u64,
    size: u32,
}

impl Group {
    /// The group's size with one more record; none if that one comes too early.
    #[inline]
    fn join(&mut self, time: u64) -> Option<u32> {
        self.size = if time == self.time { self.size.saturating_add(1) } else { 1 };
        (time >= std::mem::replace(&mut self.time, time)).then_some(self.size)
    }
}

pub(super) struct Calibrator<'a> {
    options: &'a TraceOptions,
    /// Whether times are ticks, rather than cycles.
    ticks: bool,
    extremes: Extremes,
    fetch: Group,
    dispatch: Group,
    commit: Group,
    /// When the committed records in the window leave it.
    window: VecDeque<u64>,
    /// The last committed record's fetch, dispatch and commit.
    last: Option<[Tick; 3]>,
    /// The least time, other than none, in which a stage passed two committed records.
    shortest_step: Tick,
    /// The greatest common divisor of the times from fetch to dispatch and issue, in every record.
    /// It does not decide the period, but can speak against it.
    other_grid: Tick,
    committed: u64,
    /// By front-end stage.
    transits: Vec<Transit>,
    pub stage_times: StageTimes,
    plausibility: Plausibility,
}

impl<'a> Calibrator<'a> {
    pub fn new(options: &'a TraceOptions, ticks: bool) -> Calibrator<'a> {
        Calibrator {
            options,
            ticks,
            extremes: Extremes::default(),
            fetch: Group::default(),
            dispatch: Group::default(),
            commit: Group::default(),
            window: VecDeque::new(),
            last: None,
            shortest_step: NEVER,
            other_grid: 0,
            committed: 0,
            transits: vec![Transit::NONE; if ticks { 1 } else { 1 << u8::BITS }],
            stage_times: StageTimes::NONE,
            plausibility: Plausibility::default(),
        }
    }

    /// Takes in a committed record and the squashed ones before it, and says whether the
    /// calibration may have changed.
    #[inline]
    pub fn observe(&mut self, squashed: &[RawLifetime], next: &RawLifetime) -> Result<bool, Fault> {
        let before = self.extremes;
        let mut doomed = 0;
        for record in squashed {
            doomed += u32::from(record.dispatched != NEVER);
            self.enter(record, doomed)?;
        }
        let older_dispatch = self.dispatch.time;
        self.enter(next, 1)?;
        let [entered, dispatched, committed] =
            [next.entered, next.dispatched, next.committed].map(|tick| self.unit(tick));
        if committed < dispatched {
            return Err(self.disorder(next, "commits before it dispatches"));
        }
        let group = self.commit.join(committed);
        let group = group.ok_or_else(|| self.disorder(next, "commits before an older one"))?;
        self.window.push_back(committed);
        let unhindered = self.committed > 0 && entered > older_dispatch;
        let faster = next.entered != NEVER
            && self.transits[usize::from(next.front_stage)]
                .observe(dispatched - entered, unhindered);
        self.committed += 1;
        self.extremes.commit_width = self.extremes.commit_width.max(group);
        if self.ticks {
            self.time([next.fetched, next.dispatched, next.committed]);
        }
        self.plausibility.observe(next, !squashed.is_empty(), self.extremes.grid.max(1));
        Ok(faster || self.extremes != before)
    }

    /// A time in units that are equal within a cycle: cycles if the period is given, else ticks.
    #[inline]
    fn unit(&self, tick: Tick) -> u64 {
        self.options.tick_period.map_or(tick, |period| tick / period)
    }

    /// Follows a record into the window, where it makes `more` beside the committed ones.
    #[inline]
    fn enter(&mut self, record: &RawLifetime, more: u32) -> Result<(), Fault> {
        let fetched = self.unit(record.fetched);
        if self.fetch.join(fetched).is_none() {
            return Err(self.disorder(record, "is fetched before an older one"));
        }
        self.extremes.wide_addresses |= record.pc.is_some_and(|pc| pc.0 >> USUAL_ADDRESS_BITS != 0);
        if record.dispatched == NEVER {
            return Ok(());
        }
        let dispatched = self.unit(record.dispatched);
        if dispatched < fetched {
            return Err(self.disorder(record, "dispatches before it is fetched"));
        }
        for tick in [record.dispatched, record.issued] {
            if self.ticks && tick != NEVER {
                self.other_grid = gcd(tick.abs_diff(record.fetched), self.other_grid);
            }
        }
        let group = self.dispatch.join(dispatched);
        let group = group.ok_or_else(|| self.dispatch_disorder(record))?;
        if group > self.options.width.unwrap_or(Machine::MAX_WIDTH) {
            return Err(self.too_wide(record, group));
        }
        while self.window.pop_front_if(|left| *left < dispatched).is_some() {}
        let held = self.window.len() as u32 + more;
        if held > Machine::MAX_IN_FLIGHT {
            let limit = Machine::MAX_IN_FLIGHT;
            return Err(Fault::at(record.line, format!("more than {limit} records are in flight")));
        }
        self.extremes.width = self.extremes.width.max(group);
        self.extremes.window = self.extremes.window.max(held);
        Ok(())
    }

    #[inline]
    fn time(&mut self, ticks: [Tick; 3]) {
        let last = self.last.replace(ticks);
        for (tick, earlier) in ticks.into_iter().zip(last.unwrap_or([ticks[0]; 3])) {
            let step = tick.abs_diff(earlier);
            if step != 0 {
                self.shortest_step = self.shortest_step.min(step);
                if step != self.extremes.grid {
                    self.extremes.grid = gcd(step, self.extremes.grid);
                }
            }
        }
    }

    /// What the records so far and the options give together.
    pub fn calibration(&self) -> Calibration {
        let Extremes { width, commit_width, window, wide_addresses, .. } = self.extremes;
        let mut machine = Machine::of_width(self.options.width.unwrap_or(width));
        machine.commit_width = commit_width;
        machine.window =
            ((window + 1).next_power_of_two() - 1).clamp(SMALLEST_WINDOW, Machine::MAX_IN_FLIGHT);
        machine.address_bits = if wide_addresses { u64::BITS } else { USUAL_ADDRESS_BITS };
        let depth = |transit| self.options.frontend_depth.unwrap_or(self.depth(transit));
        Calibration {
            period: self.period(),
            depths: self.transits.iter().map(depth).collect(),
            machine,
        }
    }

    pub fn period(&self) -> Tick {
        self.options.tick_period.unwrap_or(self.extremes.grid.max(1))
    }

    /// The least time of `transit` in cycles. A Kanata stage takes at least one.
    fn depth(&self, transit: &Transit) -> u64 {
        let units = if self.options.tick_period.is_some() { 1 } else { self.period() };
        let least = if transit.records == 0 { 0 } else { transit.least / units };
        least.max(u64::from(!self.ticks))
    }

    /// The depth that holds for the most records.
    pub fn usual_depth(&self) -> u64 {
        self.transits.iter().max_by_key(|transit| transit.records).map_or(0, |it| self.depth(it))
    }

    /// Why an inferred depth may be too large, by the records so far.
    pub fn depth_doubt(&self) -> Option<String> {
        if self.options.frontend_depth.is_some() {
            return None;
        }
        if self.ticks {
            return self.stage_times.doubt(&self.transits[0], self.usual_depth(), self.period());
        }
        let common = self.transits.iter().filter(|it| it.records > self.committed / RARE_STAGE);
        let mut depths = common.map(|transit| (self.depth(transit), transit));
        let (depth, _) = depths.find(|&(depth, it)| depth > 1 && !it.is_free_of_waiting(depth))?;
        Some(format!(
            "the stage before dispatch is taken to last {depth} cycles, but even the fastest \
             instruction may have waited in it; too long a time shows back-end stalls as `starved`, \
             so give its cycles with --frontend-depth, or a longer log"
        ))
    }

    /// Warns of all in which the trace, which goes on until `end`, speaks against its reading.
    pub fn warn(&self, end: Tick, summary: &mut Summary) {
        let depth = self.usual_depth();
        let start = if self.ticks { "its fetch" } else { "entering the stage before" };
        let too_deep = self.options.frontend_depth.filter(|&given| given > depth).map(|given| {
            format!(
                "--frontend-depth is {given}, but a record dispatches {depth} cycles after {start}"
            )
        });
        let doubts = [
            (self.options.tick_period.is_none().then_some(Caveat::Clock), self.clock_doubt()),
            (None, too_deep),
            (Some(Caveat::Depth), self.depth_doubt()),
            (Some(Caveat::Hang), self.plausibility.hang(end, self.period())),
            (Some(Caveat::Ambiguous), self.plausibility.no_addresses().filter(|_| !self.ticks)),
        ];
        for (caveat, doubt) in doubts {
            doubt.into_iter().for_each(|doubt| summary.warn(caveat, doubt));
        }
    }

    fn clock_doubt(&self) -> Option<String> {
        let (grid, step) = (self.extremes.grid, self.shortest_step);
        let enough = self.ticks && self.committed >= ENOUGH_RECORDS;
        match self.options.tick_period {
            Some(given) if grid % given != 0 || (enough && grid != given) => {
                Some(format!("--tick-period is {given}, but the trace's ticks suggest {grid}"))
            }
            None if enough && step != grid && step != NEVER => Some(format!(
                "the inferred period of {grid} ticks is doubtful, as no stage moves twice within \
                 {step} ticks: the clock changes or ticks are off its grid; check --tick-period"
            )),
            None if grid != 0 && !self.other_grid.is_multiple_of(grid) => Some(format!(
                "the inferred period of {grid} ticks is doubtful, as issue ticks or squashed \
                 records suggest {}; check --tick-period",
                gcd(grid, self.other_grid)
            )),
            _ if self.ticks => self.plausibility.slower_clock(grid),
            _ => None,
        }
    }

    #[cold]
    fn dispatch_disorder(&self, record: &RawLifetime) -> Fault {
        if !self.ticks || self.options.dispatch_stage.as_deref() == Some("rename") {
            return self.disorder(record, "dispatches before an older one");
        }
        let message = "out of order: this instruction dispatches before an older one; a core with \
                       dispatch queues, such as XiangShan's gem5, stamps `dispatch` when an \
                       instruction leaves its queue: give --dispatch-stage rename, unless the trace \
                       mixes several threads";
        Fault::at(record.line, message)
    }

    #[cold]
    fn disorder(&self, record: &RawLifetime, what: &str) -> Fault {
        let remedy = if self.ticks {
            "trace one core with one thread, and one run to a file"
        } else {
            "check --dispatch-stage and --commit-stage, and that `I` lines are in program order \
             and name their thread"
        };
        Fault::at(record.line, format!("out of order: this instruction {what}; {remedy}"))
    }

    #[cold]
    fn too_wide(&self, record: &RawLifetime, group: u32) -> Fault {
        let remedy = match self.options.width {
            Some(width) => format!("more than --width {width}; raise it or leave it out"),
            None if self.ticks => "more than the limit; check --tick-period".to_owned(),
            None => "more than the limit; check --dispatch-stage and the `C` lines".to_owned(),
        };
        Fault::at(record.line, format!("{group} records dispatch in one cycle, {remedy}"))
    }
}
