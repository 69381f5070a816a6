//! Small traces of each format that are made here, and the real ones of `shared/`.

mod files;
mod micro_ops;
mod paths;
mod shared;

use cyclestack_spec::{Execution, Lifetime};

use super::Contents;
use crate::trace::TraceFile;
use crate::{CoreConfig, Simulation, Span, Summary};

const SP: u8 = 6;
const FLAGS: u8 = 25;
const IP: u8 = 26;

/// A record of ChampSim's.
#[derive(Clone, Copy, Default)]
struct ChampSim<'a> {
    pc: u64,
    taken: bool,
    writes: &'a [u8],
    reads: &'a [u8],
    stores: &'a [u64],
    loads: &'a [u64],
}

fn op<'a>(pc: u64, writes: &'a [u8], reads: &'a [u8]) -> ChampSim<'a> {
    ChampSim { pc, writes, reads, ..ChampSim::default() }
}

fn branch(pc: u64, taken: bool) -> ChampSim<'static> {
    ChampSim { taken, ..op(pc, &[IP], &[IP, FLAGS]) }
}

fn jump(pc: u64) -> ChampSim<'static> {
    op(pc, &[IP], &[])
}

fn call(pc: u64) -> ChampSim<'static> {
    op(pc, &[IP, SP], &[IP, SP])
}

fn ret(pc: u64) -> ChampSim<'static> {
    op(pc, &[IP, SP], &[SP])
}

/// In the layout that has so many destinations.
fn champsim_with(destinations: usize, records: &[ChampSim]) -> Vec<u8> {
    let mut all = Vec::new();
    for it in records {
        let mut put = |bytes: Vec<u8>, size: usize| {
            all.extend(bytes.into_iter().chain(std::iter::repeat(0)).take(size));
        };
        let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        put(words(&[it.pc]), 8);
        put(vec![0, it.taken.into()], 2);
        put(it.writes.into(), destinations);
        put(it.reads.into(), if destinations == 2 { 4 } else { 10 });
        put(words(it.stores), 8 * destinations);
        put(words(it.loads), if destinations == 2 { 32 } else { 40 });
    }
    all
}

fn champsim(records: &[ChampSim]) -> Vec<u8> {
    champsim_with(2, records)
}

/// A record of CVP-1 or CBP2025. `fields` are those of an access or a branch.
fn cvp(pc: u64, class: u8, fields: &[u8], reads: &[u8], writes: &[(u8, u64)]) -> Vec<u8> {
    let mut bytes = [&pc.to_le_bytes()[..], &[class], fields, &[reads.len() as u8], reads].concat();
    bytes.push(writes.len() as u8);
    bytes.extend(writes.iter().map(|&(register, _)| register));
    for &(register, value) in writes {
        bytes.extend(value.to_le_bytes().repeat(1 + usize::from((32..64).contains(&register))));
    }
    bytes
}

fn access(address: u64, rest: &[u8]) -> Vec<u8> {
    [&address.to_le_bytes(), rest].concat()
}

/// With a target that no reader should use.
const TAKEN: &[u8] = &[1, 0, 0, 0, 0, 0, 0, 0, 0];

/// An execution that has been found well formed.
struct Played {
    lifetimes: Vec<Lifetime>,
    summary: Summary,
    contents: Contents,
}

fn simulation(bytes: &[u8], span: Span) -> Simulation {
    Simulation::of_trace(TraceFile::from_bytes("t", bytes.into()), CoreConfig::default(), span)
}

fn try_play(bytes: &[u8], span: Span) -> Result<Played, String> {
    let mut simulation = simulation(bytes, span);
    let execution = Execution::record(&mut simulation).map_err(|error| error.to_string())?;
    execution.check().unwrap();
    let (summary, contents) = (simulation.summary().unwrap(), simulation.contents().unwrap());
    Ok(Played { lifetimes: execution.lifetimes, summary, contents: contents.clone() })
}

fn play(bytes: &[u8]) -> Played {
    try_play(bytes, Span::default()).unwrap()
}

/// A loop of a load, an addition, a store and a branch, on x86.
fn x86_loop(rounds: usize) -> Vec<ChampSim<'static>> {
    let body = [
        ChampSim { loads: &[0x8000], ..op(0x1000, &[3], &[4]) },
        op(0x1003, &[3, FLAGS], &[3]),
        ChampSim { stores: &[0x9000], ..op(0x1007, &[], &[5, 3]) },
        branch(0x100a, true),
    ];
    body.repeat(rounds)
}
