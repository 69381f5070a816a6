//! Files, pipes and compression, and input that is no trace.

use std::io::Write;

use cyclestack_spec::{Source, generators};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::trace::{Compression, Format, Producer};

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_real_trace_gives_the_core_and_the_replays_that_gem5_reports() {
    let trace = Trace::open(LATE_STORE, TraceOptions::default()).unwrap();
    let progress = trace.progress();
    let (_, summary) = play(trace).unwrap();
    assert_eq!(Some(progress.read()), progress.total());
    assert_eq!((summary.compression, *summary.width.value()), (Compression::Zstd, 4));
    let clock = [summary.tick_period, summary.frontend_depth].map(|it| *it.unwrap().value());
    assert_eq!(clock, [500, 4]);
    assert_eq!((summary.counts.instructions, summary.counts.replays), (4892, 8));
}

#[test]
fn compression_is_told_from_the_content() {
    let text = o3(&steady(1, 50));
    let (execution, summary) = read(gzipped(&text));
    assert_eq!((execution, summary.compression), (read(&text).0, Compression::Gzip));
}

#[test]
fn a_compressed_stream_that_breaks_off_gives_its_records_and_a_warning() {
    let bytes = gzipped(&o3(&steady(1, 5000)));
    let (execution, summary) = read(&bytes[..bytes.len() / 2]);
    assert!((1000..4000).contains(&execution.lifetimes.len()));
    assert_warns(&summary, "cut short");
}

#[test]
fn a_pipe_is_played_only_once() {
    let mut trace = piped(o3(&steady(1, 5)), TraceOptions::default());
    assert!(!trace.restartable());
    Execution::record(&mut trace).unwrap();
    assert_says(&play(trace).unwrap_err(), "a pipe can be read only once");
}

#[test]
fn a_missing_empty_or_foreign_file_gets_its_cause() {
    let unopened = |path| Trace::open(path, TraceOptions::default()).err().unwrap().to_string();
    assert_says(&unopened("no-such-trace"), "no-such-trace: ");
    assert_says(&unopened("."), "this is a folder");
    assert_says(&refusal(""), "t: it is empty");
    assert_says(&refusal("\n\n\n\n\n\n"), "t: it is empty");
    assert_says(&refusal("pc,weight\n0x100,3\n"), "t: not a gem5 O3PipeView or Kanata trace");
    assert_says(&refusal(vec![0; 3 << 20]), "t: not a gem5 O3PipeView or Kanata trace");
    assert_says(
        &refusal("// f = fetch, d = decode, n = rename\n"),
        "the trace that it was drawn from",
    );
    assert_says(&refusal(o3(&[op(1, 0x100, [1, 2, 0])])), "t: no instruction commits");
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let text = o3(&steady(1, 1)) + &"x".repeat(2 << 20);
    assert_says(&refusal(text), "t:8: the line is longer than");
}

#[test]
fn a_given_format_finds_records_after_a_long_preamble() {
    let text = "some other debug output\n".repeat(50_000) + &o3(&steady(1, 5));
    assert_says(&refusal(&text), "--trace-format");
    assert_eq!(read_with(&text, |o| o.format = Some(Format::Gem5)).0.lifetimes.len(), 5);
}

#[test]
fn an_option_that_does_not_apply_is_an_error() {
    let message = refusal_with(o3(&steady(1, 2)), |o| o.thread = Some(0));
    assert_says(&message, "--thread applies to Kanata traces");
    let message = refusal_with(log(&through(0, "F Ds")), |o| o.tick_period = Some(1));
    assert_says(&message, "--tick-period applies to gem5 O3PipeView traces");
    for bad in [options(|o| o.width = Some(0)), options(|o| o.tick_period = Some(0))] {
        assert_says(&Trace::stdin(bad).err().unwrap().to_string(), "must be");
    }
}

#[test]
fn choices_are_parsed_by_the_names_that_they_print() {
    assert_eq!(Producer::InOrder.to_string().to_uppercase().parse(), Ok(Producer::InOrder));
    assert_says(&"boom".parse::<Producer>().unwrap_err(), "`coreblocks`");
}

#[test]
fn a_trace_can_move_to_another_thread() {
    let trace = in_memory(o3(&steady(1, 2)), TraceOptions::default());
    assert!(std::thread::spawn(|| play(trace)).join().unwrap().is_ok());
}

/// `play` checks that what is accepted is well formed, and that a refusal is one line.
#[test]
fn a_damaged_trace_is_well_formed_or_refused() {
    let commands: String = (0..4).map(|id| through(id, "F Ds")).collect();
    let traces = vec![
        log(&commands.replace("R 1 1 0", "R 1 1 1")),
        o3(&steady(1, 4)).replace("retire:4500", "retire:0"),
    ];
    let edit = (any::<Index>(), "[0-9]{0,2}|[-:\t\n]|[0-9]{17,19}");
    let damage = |(mut text, edits): (String, Vec<(Index, String)>)| {
        for (index, replacement) in edits {
            let digits: Vec<_> = text.match_indices(char::is_numeric).map(|(at, _)| at).collect();
            let at = *index.get(&digits);
            text.replace_range(at..=at, &replacement);
        }
        if let Err(message) = play(in_memory(text, TraceOptions::default())) {
            prop_assert!(message.starts_with("t:"));
        }
        Ok(())
    };
    let cases = (select(traces), prop::collection::vec(edit, 1..4));
    generators::runner(1, 1000).run(&cases, damage).unwrap();
}

#[test]
fn an_endless_stream_of_other_lines_is_refused() {
    struct Chatter;
    impl std::io::Read for Chatter {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            buffer.fill(b'#');
            buffer[0] = b'\n';
            Ok(buffer.len())
        }
    }
    for (start, line) in [(o3(&steady(1, 2)), 8), (log(&through(0, "F Ds")), 2)] {
        let input = Input::pipe(std::io::Read::chain(Cursor::new(start), Chatter));
        let trace = Trace::new("t".into(), input, TraceOptions::default()).unwrap();
        assert_says(&play(trace).unwrap_err(), &format!("t:{line}: more than 256 MiB of text"));
    }
}
