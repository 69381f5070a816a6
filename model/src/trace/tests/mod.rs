//! The readers and the writer, tried as a user would: from bytes to lifetimes and messages.

mod calibration;
mod cases;
mod export;
mod files;
mod gem5;
mod kanata;
mod shared;

use std::io::Cursor;

use cyclestack_spec::{Caveat, Execution, Pc, Source};

use super::input::Input;
use super::{KanataWriter, Summary, Trace, TraceOptions};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../golden");
const LATE_STORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../golden/traces/late_store.o3.zst");

fn options(set: impl FnOnce(&mut TraceOptions)) -> TraceOptions {
    let mut options = TraceOptions::default();
    set(&mut options);
    options
}

fn in_memory(text: impl AsRef<[u8]>, options: TraceOptions) -> Trace {
    Trace::from_bytes("t", text.as_ref().to_vec().into(), options).unwrap()
}

fn piped(text: impl AsRef<[u8]>, options: TraceOptions) -> Trace {
    Trace::new("t".into(), Input::pipe(Cursor::new(text.as_ref().to_vec())), options).unwrap()
}

/// The well-formed execution of a trace, or the one line that refuses it.
fn play(mut trace: Trace) -> Result<(Execution, Summary), String> {
    let execution = Execution::record(&mut trace).map_err(|error| error.to_string());
    let execution =
        execution.inspect_err(|message| assert!(!message.contains('\n'), "{message}"))?;
    execution.check().unwrap();
    Ok((execution, trace.summary().unwrap().clone()))
}

#[track_caller]
fn read_with(text: impl AsRef<[u8]>, set: impl FnOnce(&mut TraceOptions)) -> (Execution, Summary) {
    play(in_memory(text, options(set))).unwrap()
}

#[track_caller]
fn read(text: impl AsRef<[u8]>) -> (Execution, Summary) {
    read_with(text, |_| {})
}

#[track_caller]
fn refusal_with(text: impl AsRef<[u8]>, set: impl FnOnce(&mut TraceOptions)) -> String {
    play(in_memory(text, options(set))).map(|(_, summary)| summary).unwrap_err()
}

#[track_caller]
fn refusal(text: impl AsRef<[u8]>) -> String {
    refusal_with(text, |_| {})
}

#[track_caller]
fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}

#[track_caller]
fn assert_warns(summary: &Summary, words: &str) {
    assert_says(&summary.warnings.join("; "), words);
}

/// The summary has this caveat alone.
#[track_caller]
fn assert_caveat(summary: &Summary, caveat: Caveat, words: &str) {
    let (found, sentences): (Vec<_>, Vec<_>) = summary.caveats().unzip();
    assert_eq!(found, [caveat], "{summary}");
    assert_says(&sentences[0], words);
}

fn export(source: &mut dyn Source, disassembly: impl FnMut(Pc) -> Option<String>) -> String {
    let mut writer = KanataWriter::new(Vec::new(), disassembly);
    source.play(&mut writer).unwrap();
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

/// A gem5 record. Its times are cycles of fetch, dispatch and retirement; 0 is never.
#[derive(Clone, Copy)]
struct Op {
    number: u64,
    pc: u64,
    micro_op: u32,
    text: &'static str,
    times: [u64; 3],
}

fn op(number: u64, pc: u64, times: [u64; 3]) -> Op {
    Op { number, pc, micro_op: 0, text: "add a0, a0, a1", times }
}

/// `count` instructions from number `first` on, of which one commits in each cycle.
fn steady(first: u64, count: u64) -> Vec<Op> {
    (first..first + count).map(|n| op(n, 0x100 + n % 8 * 4, [n, n + 4, n + 7])).collect()
}

fn o3_at(period: u64, ops: &[Op]) -> String {
    let record = |&Op { number, pc, micro_op, text, times }: &Op| {
        let [fetch, dispatch, retire] = times.map(|cycle| cycle * period);
        format!(
            "O3PipeView:fetch:{fetch}:0x{pc:08x}:{micro_op}:{number}:{text}\nO3PipeView:decode:0\n\
             O3PipeView:rename:0\nO3PipeView:dispatch:{dispatch}\nO3PipeView:issue:{dispatch}\n\
             O3PipeView:complete:0\nO3PipeView:retire:{retire}:store:0\n"
        )
    };
    ops.iter().map(record).collect()
}

fn o3(ops: &[Op]) -> String {
    o3_at(500, ops)
}

/// A Kanata log from commands separated by `;`, with spaces for the tabs before the fourth field.
fn log(commands: &str) -> String {
    let line = |command: &str| command.trim().splitn(4, ' ').collect::<Vec<_>>().join("\t") + "\n";
    "Kanata\t0004\n".to_owned() + &commands.split(';').map(line).collect::<String>()
}

/// The commands of one instruction that spends a cycle in each stage, and then retires.
fn through(id: u64, stages: &str) -> String {
    let stages: String = stages.split(' ').map(|stage| format!("S {id} 0 {stage}; C 1;")).collect();
    format!("I {id} {id} 0; L {id} 0 {:x}: nop; {stages} R {id} {id} 0;", 0x100 + id % 8 * 4)
}
