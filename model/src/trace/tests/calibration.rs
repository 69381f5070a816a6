//! The period, the depth and the width hold over the whole trace, whatever its start suggests.

use cyclestack_spec::{Cycle, Lifetime, Machine, Sink, Source, SourceError};

use super::*;
use crate::trace::Setting;
use crate::trace::pass::{FILE_PREFIX, PIPE_PREFIX};

/// Counts how often it is started.
struct Starts(u32);

impl Sink for Starts {
    fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
        self.0 += 1;
        Ok(())
    }

    fn accept(&mut self, _: &[Lifetime]) -> Result<(), SourceError> {
        Ok(())
    }
}

/// Records that suggest a width of 1, a depth of 4 and twice the period, then two that disprove it.
fn misleading(count: usize) -> String {
    let slow = |n| op(n, 0x100, [2 * n, 2 * n + 8, 2 * n + 10]);
    let (count, end) = (count as u64, 2 * count as u64 + 9);
    let mut ops: Vec<_> = (1..=count).map(slow).collect();
    ops.extend([1, 2].map(|n| op(count + n, 0x104, [end, end + 3, end + 4])));
    o3(&ops)
}

#[test]
fn any_period_gives_the_same_cycles() {
    let ops = steady(1_000_003, 200);
    for period in [1, 7, 313, 333, 1000, 41_667] {
        let (execution, summary) = read(o3_at(period, &ops));
        assert_eq!(execution, read(o3(&ops)).0);
        assert_eq!(
            (summary.tick_period, summary.warnings),
            (Some(Setting::Inferred(period)), vec![])
        );
    }
}

#[test]
fn a_clock_need_not_start_at_a_multiple_of_its_period() {
    let ticks = |op: &Op| Op { times: op.times.map(|cycle| cycle * 333 + 100), ..*op };
    let shifted: Vec<_> = steady(5, 9).iter().map(ticks).collect();
    assert_eq!(read(o3_at(1, &shifted)).0, read(o3(&steady(5, 9))).0);
}

#[test]
fn a_clock_that_changes_gets_a_warning() {
    let (_, summary) = read(o3_at(400, &steady(1, 60)) + &o3_at(500, &steady(61, 60)));
    assert_warns(&summary, "period of 100 ticks is doubtful");
}

#[test]
fn a_period_that_other_ticks_speak_against_gets_a_warning() {
    let text = o3(&[op(1, 0x100, [2, 6, 10])]).replace("issue:3000", "issue:3500");
    assert_warns(
        &read(text).1,
        "2000 ticks is doubtful, as issue ticks or squashed records suggest 500",
    );
}

#[test]
fn flags_override_what_is_inferred_and_are_doubted_where_the_trace_disagrees() {
    let (execution, summary) = read_with(o3(&steady(1, 200)), |o| {
        (o.tick_period, o.frontend_depth, o.width) = (Some(250), Some(3), Some(6));
    });
    let first = execution.lifetimes[0];
    assert_eq!([first.fetched, first.arrived, first.dispatched], [2, 5, 10].map(Cycle));
    assert_eq!((execution.machine.width, summary.width), (6, Setting::Given(6)));
    assert_warns(&summary, "--tick-period is 250, but the trace's ticks suggest 500");
    let (_, summary) = read_with(o3(&steady(1, 9)), |o| o.frontend_depth = Some(9));
    assert_warns(&summary, "--frontend-depth is 9, but a record dispatches 4 cycles");
}

#[test]
fn squashed_records_count_toward_the_width() {
    let text = o3(&[op(1, 0x100, [1, 3, 5]), op(2, 0x104, [1, 3, 0]), op(3, 0x140, [6, 8, 9])]);
    assert_eq!(read(&text).1.width, Setting::Inferred(2));
    let message = refusal_with(&text, |o| o.width = Some(1));
    assert_says(&message, "t:8: 2 records dispatch in one cycle, more than --width 1");
}

#[test]
fn a_width_past_the_limit_is_refused() {
    let ops: Vec<_> = (1..300).map(|n| op(n, 0x100, [1, 2, 3])).collect();
    assert_says(&refusal(o3(&ops)), "257 records dispatch in one cycle, more than the limit");
}

#[test]
fn a_file_whose_start_misleads_is_read_again_once_and_never_after() {
    let mut trace = in_memory(misleading(FILE_PREFIX + 9), TraceOptions::default());
    let mut starts = Starts(0);
    trace.play(&mut starts).unwrap();
    assert_eq!(starts.0, 2);
    trace.play(&mut starts).unwrap();
    assert_eq!(starts.0, 3);
    let (execution, summary) = play(trace).unwrap();
    assert_eq!(summary.tick_period, Some(Setting::Inferred(500)));
    assert_eq!((execution.machine.width, execution.lifetimes[0].arrived), (2, Cycle(5)));
}

#[test]
fn a_pipe_whose_start_misleads_names_the_flags_to_give() {
    let text = misleading(PIPE_PREFIX + 9);
    let error = piped(&text, TraceOptions::default()).play(&mut Starts(0)).unwrap_err();
    assert_says(&error.to_string(), "give --tick-period 500 --frontend-depth 3");
    let told = options(|o| (o.tick_period, o.frontend_depth) = (Some(500), Some(3)));
    let error = piped(&text, told.clone()).play(&mut Starts(0)).unwrap_err();
    assert_says(&error.to_string(), "give --width 2");
    piped(&text, TraceOptions { width: Some(2), ..told }).play(&mut Starts(0)).unwrap();
}

#[test]
fn a_stage_that_appears_late_can_change_the_producer() {
    let start: String = (0..12_000).map(|id| through(id, "F D E W")).collect();
    let text = log(&(start + &through(12_000, "F D Rn E W")));
    assert_says(&refusal(text), "ambiguous: the lane-0 stages are F, D, E, W, Rn");
}

#[test]
fn a_clock_that_halves_for_a_while_gets_a_warning() {
    let mut ops = steady(1, 6000);
    ops.iter_mut().step_by(100).for_each(|op| op.times[2] = 0);
    assert_eq!(read(o3(&ops)).1.warnings, [""; 0]);
    let (_, summary) = read(o3(&ops[..3000]) + &o3_at(1000, &ops[3000..]));
    assert_warns(&summary, "the clock seems to change: a cycle is taken as 500 ticks");
    assert_warns(&summary, "only every 1000");
}

#[test]
fn a_front_end_depth_that_would_overflow_is_refused() {
    let options = options(|o| o.frontend_depth = Some(u64::MAX));
    let error = Trace::from_bytes("t", Vec::new().into(), options).err().unwrap();
    assert_says(&error.to_string(), "--frontend-depth must be at most");
}
