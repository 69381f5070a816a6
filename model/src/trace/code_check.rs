//! Holds a trace's addresses and disassembly against the code of an executable.
//!
//! Disassemblers spell one instruction in many ways, so only what all spellings share is compared.

use std::collections::BTreeMap;

use cyclestack_spec::{Kind, Pc};

use super::listing::{Entry, Listing};
use super::mnemonic;
use crate::Program;

/// The contradictions that are described.
const SHOWN: usize = 3;
/// Patched code, or a wrong path that lands inside an instruction, contradicts the right executable
/// too. One address in this many may do so: among those with a disassembly, and those without.
const TOLERATED: [usize; 2] = [100, 10];

pub(super) fn contradictions(listing: &Listing, program: &Program) -> Vec<String> {
    let traced: BTreeMap<Pc, &Entry> = listing.instructions().collect();
    let mut tallies = [(0, Vec::new()), (0, Vec::new())];
    for (&pc, entry) in &traced {
        // Libraries and firmware lie outside its code, and our decoder lacks some extensions.
        let Some(own) = program.disassemble(pc).filter(|own| !own.starts_with(".insn")) else {
            continue;
        };
        let length = length(program, pc);
        let has_text = words(&entry.text).skip(1).any(is_register);
        let fault = if has_text {
            differs(&entry.text, &own, length).then(|| format!("has `{}`", entry.text))
        } else if length == 4 && traced.contains_key(&Pc(pc.0.wrapping_add(2))) {
            Some("has another instruction two bytes later".to_owned())
        } else {
            let next = successor(pc, &own, length).filter(|_| entry.commits);
            next.filter(|next| !traced.contains_key(next))
                .map(|next| format!("never goes on to {next}"))
        };
        let (compared, faults) = &mut tallies[usize::from(!has_text)];
        *compared += 1;
        faults.extend(
            fault.map(|fault| format!("at {pc} the executable has `{own}`, but the trace {fault}")),
        );
    }
    if !traced.is_empty() && traced.keys().all(|&pc| program.disassemble(pc).is_none()) {
        return vec!["no address of the trace lies in the executable's code".to_owned()];
    }
    // The trace's last instruction has no successor.
    let allowances = tallies.into_iter().zip(TOLERATED).zip([0, 1]);
    let excessive = allowances
        .filter(|(((compared, faults), one_in), spare)| faults.len() > compared / one_in + spare);
    excessive.flat_map(|(((_, faults), _), _)| faults).take(SHOWN).collect()
}

/// The bytes of the instruction at `pc`, which lies in the program's code.
fn length(program: &Program, pc: Pc) -> u64 {
    let first = program.layout().segments.iter().find_map(|segment| {
        program.contents(segment).get(usize::try_from(pc.0.checked_sub(segment.address)?).ok()?)
    });
    if first.is_some_and(|&byte| crate::isa::is_compressed(byte.into())) { 2 } else { 4 }
}

/// The address that must run after our instruction `own`, if there is only one.
fn successor(pc: Pc, own: &str, length: u64) -> Option<Pc> {
    match mnemonic::kind(own) {
        Kind::Jump => u64::from_str_radix(own.rsplit_once("0x")?.1, 16).ok().map(Pc),
        kind if kind.transfers_control() || kind == Kind::System => None,
        _ => Some(Pc(pc.0.wrapping_add(length))),
    }
}

/// Whether the trace's text cannot be a spelling of our instruction `own`, or of a part of it.
fn differs(traced: &str, own: &str, length: u64) -> bool {
    let class = |text| match mnemonic::kind(text) {
        Kind::Indirect | Kind::Return => Kind::Jump,
        Kind::Float => Kind::Unknown,
        kind => kind,
    };
    let split_freely = ["amo", "lr.", "sc."].iter().any(|atomic| own.starts_with(atomic));
    if split_freely || class(own) == Kind::System {
        return false;
    }
    let compressed = traced.starts_with("c_") || traced.starts_with("c.");
    // Pseudo-instructions leave out `zero` and `ra`, and gem5 may print a float register as an integer one.
    let register = words(traced).skip(1).find(|word| is_register(word));
    let register =
        register.filter(|name| name.starts_with(['a', 's', 't']) && !own.starts_with('f'));
    class(traced) != class(own)
        || compressed && length != 2
        || register.is_some_and(|name| words(own).all(|word| word != name))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '(', ')', '[', ']', ':'])
}

fn is_register(word: &str) -> bool {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    match word.len() - name.len() {
        0 => matches!(name, "zero" | "ra" | "sp" | "gp" | "tp"),
        1 | 2 => matches!(name, "x" | "a" | "s" | "t" | "f" | "fa" | "fs" | "ft"),
        _ => false,
    }
}
