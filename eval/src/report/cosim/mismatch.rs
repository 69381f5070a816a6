//! Describes a mismatch: when, in which registers, and what the pipeline was doing.

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::{Causes, Cycle, Encoding, Pc, Source, State};

use super::{FLUSH_KINDS, hex};
use crate::measure::cosim::stream::HISTORY_CYCLES;
use crate::measure::cosim::{Difference, Failure, Mismatch, RecordField, Stimulus};
use crate::report::diagram::{Around, Diagram};
use crate::report::{Cell, Format, Table};

/// At least so many cycles of an input are drawn.
const LEAST_CYCLES: u64 = 16;

pub(crate) fn describe(
    policy: &AnyPolicy,
    Failure { mismatch, execution, stimulus }: &Failure,
    disassembly: impl Fn(Pc) -> Option<String>,
) -> String {
    let Mismatch { cycle, triggered, triggers, difference } = mismatch;
    let trigger = triggered.map(|at| format!("the trigger in cycle {at}")).unwrap_or_default();
    let (what, expected, found) = match difference {
        Difference::Wrong { expected, found } => {
            (format!("the record of {trigger} is wrong"), Some(expected), Some(found))
        }
        Difference::Missing { expected } => {
            (format!("the record of {trigger} is due, and is missing"), Some(expected), None)
        }
        Difference::Late { expected, cycles } => {
            let comes = *cycle + *cycles as u64;
            (
                format!("the record of {trigger} is due, and comes late, in cycle {comes}"),
                Some(expected),
                None,
            )
        }
        Difference::Assertion => ("an assertion of the module fails".into(), None, None),
        Difference::Extra { found } if triggered.is_some() => (
            format!("the module gives an extra record, while {trigger} still waits"),
            None,
            Some(found),
        ),
        Difference::Extra { found } => (
            "the module gives an extra record, with no capture under way".into(),
            None,
            Some(found),
        ),
    };

    let mut registers = Table::new(["register", "bits", policy.label(), "module", "differs"]);
    for field in RecordField::all(policy, &execution.machine) {
        let [ours, theirs] = [expected, found].map(|record| {
            record.map(|record| value(record, field.offset, field.bits, &field.encoding))
        });
        let differs = expected.zip(found).is_some() && ours != theirs;
        let names = [field.name(), field.range()].map(Cell::Text);
        let values = [ours, theirs, differs.then(|| "*".into())]
            .map(|it| it.map_or(Cell::Blank, Cell::Text));
        registers.push(names.into_iter().chain(values));
    }

    let registers = match difference {
        Difference::Assertion => String::new(),
        _ => registers.render(Format::Table) + "\n",
    };
    let (origin, first) = match *stimulus {
        Stimulus::Recording => {
            let advice = "A recording holds no lifetimes. To see these cycles, give the program or trace itself.";
            return format!("Mismatch in cycle {cycle}: {what}.\n\n{registers}{advice}\n");
        }
        Stimulus::Input => {
            let shown =
                triggered.map_or(0, |at| *cycle - at + 2).clamp(LEAST_CYCLES, HISTORY_CYCLES);
            (String::new(), cycle.0.saturating_sub(shown - 1))
        }
        Stimulus::Random { interrupted } => {
            let count = execution.lifetimes.len();
            let plural = if count == 1 { "" } else { "s" };
            let reset = interrupted.map(|cycles| {
                format!(
                    "It follows a reset that cut off the same execution after cycle {}.\n",
                    cycles - 1
                )
            });
            let shrunk =
                format!("The random execution was shrunk to {count} instruction{plural}.\n");
            (shrunk + &reset.unwrap_or_default(), cycle.0.saturating_sub(4 * HISTORY_CYCLES))
        }
    };
    let cycles = Cycle(first)..=*cycle;
    let fired: Vec<String> =
        triggers.iter().filter(|at| cycles.contains(at)).map(Cycle::to_string).collect();
    let fired = if fired.is_empty() { "none".into() } else { fired.join(", ") };
    let mut around = Around::new(cycles.clone());
    execution.clone().play(&mut around).ok();
    let mut diagram = Diagram::new(&around.kept, cycles);
    policy.about().stages.iter().for_each(|&stage| diagram.add_exact(stage));
    format!(
        "Mismatch in cycle {cycle}: {what}.\n\n{registers}{origin}Triggers in the cycles drawn: {fired}.\n\n{}",
        diagram.draw(disassembly),
    )
}

/// A register's bits, and what they mean.
fn value(record: &[u32], offset: usize, bits: usize, encoding: &Encoding) -> String {
    let digits = hex(record, offset, bits);
    let number = usize::from_str_radix(&digits, 16).unwrap_or(usize::MAX);
    let meaning = match encoding {
        Encoding::Optional(inner) => {
            let inner = value(record, offset + 1, bits - 1, inner);
            return if hex(record, offset, 1) == "1" {
                inner
            } else {
                format!("not valid, {inner}")
            };
        }
        Encoding::Number => None,
        Encoding::State => State::ALL.get(number).map(State::to_string),
        Encoding::FlushKind => FLUSH_KINDS.get(number).map(|&name| name.into()),
        Encoding::Causes(possible) => {
            let set = possible.iter().enumerate().filter(|(bit, _)| number >> bit & 1 == 1);
            (number > 0).then(|| set.map(|(_, cause)| cause).collect::<Causes>().to_string())
        }
    };
    meaning.map_or(format!("0x{digits}"), |meaning| format!("0x{digits} {meaning}"))
}
