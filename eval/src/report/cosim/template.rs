//! An empty module for a policy: its parameters, its ports, and the layout of its record.

use cyclestack_spec::{Causes, Encoding, Machine, State};

use super::FLUSH_KINDS;
use crate::measure::cosim::{Interface, KINDS, RecordField, Size, machines};

const TIMING: &str = "\
// Inputs are sampled at the rising edge of clk. A trigger starts a capture in its own cycle, unless
// one is under way: then it is dropped. A capture's record is due in the cycle after its last one,
// and a trigger in that cycle is taken. Leave out the inputs that you do not read.
//
// Lane i of a port of n-bit lanes is [i*n +: n]. Lane 0 is the oldest, and valid lanes start there.
// Within a cycle the order is dispatch, commit, flush. What is not valid may carry any value.
";

pub(crate) fn template(interface: &Interface) -> String {
    let Interface { policy, machine, ports, fields } = interface;
    let kinds = KINDS.map(|kind| format!("{kind:?}").to_lowercase());
    let encodings = [
        ("dispatch_kind", numbered(kinds)),
        ("held_by", meaning(&Encoding::Causes(Causes::RESOURCES))),
        ("commit_events and flush_events", meaning(&Encoding::Causes(Causes::EVENTS))),
        ("flush_kind", meaning(&Encoding::FlushKind)),
    ];
    let mut text = format!("// {policy}: {}.\n//\n{TIMING}//\n", policy.about().summary);
    if let shots @ 2.. = policy.about().shots {
        text += &format!(
            "// Each trigger is one shot. It is dropped only while all {shots} are in use, and the record is due\n// in the cycle after the last of them finishes.\n//\n"
        );
    }
    text.extend(encodings.map(|(ports, encoding)| comment(&format!("{ports}: {encoding}"))));

    text += &format!("module {} #(\n", Interface::module_name(policy));
    for size in Size::PARAMETERS {
        text += &format!("    parameter int {size} = {},\n", size.on(machine));
    }
    text += "    // These follow from the four above.\n";
    text += "    parameter int POSITION_BITS = $clog2(WINDOW + 1),\n";
    let registers = registers(interface);
    let terms: Option<Vec<_>> = registers.iter().map(|register| register.formula()).collect();
    text += &match terms {
        Some(terms) => format!("    parameter int RECORD_BITS = {}\n) (\n", terms.join(" + ")),
        None => format!(
            "    parameter int RECORD_BITS = {}  // at these values only\n) (\n",
            interface.record_bits()
        ),
    };

    let port = |direction: &str, bits: &str, name: &str, about: &str| {
        let range = match bits.parse::<u32>() {
            Ok(1) => String::new(),
            Ok(bits) => format!("[{}:0]", bits - 1),
            Err(_) => format!("[{bits}-1:0]"),
        };
        format!("    {direction:<6} logic {range:<32} {name:<20} // {about}\n")
    };
    text += &port("input", "1", "clk,", "the core's clock");
    text += &port("input", "1", "reset,", "synchronous, active high, for one cycle");
    for it in ports {
        let bits = product(&it.lanes.to_string(), &it.bits.to_string());
        text += &port("input", &bits, &format!("{},", it.name), it.about);
    }
    text += &port("output", "1", "record_valid,", "a capture finished in the last cycle");
    text += &port("output", "RECORD_BITS", "record", "its reported registers");

    text += ");\nendmodule\n\n// The record's registers. A value that is not valid is zero, and so is a table's unused entry.\n";
    for Register { field, bits, .. } in &registers {
        let bits = bits.clone().unwrap_or(field.bits.to_string());
        text +=
            &comment(&format!("{} (width {bits}): {}", field.register, meaning(&field.encoding)));
    }
    text += &format!("//\n// Their places with {}:\n", interface.settings());
    text.extend(
        fields.iter().map(|field| format!("//   record{:<12} {}\n", field.range(), field.name())),
    );
    text
}

fn comment(text: &str) -> String {
    textwrap::fill(
        text,
        textwrap::Options::new(100)
            .initial_indent("//   ")
            .subsequent_indent("//       ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation),
    ) + "\n"
}

fn numbered(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let names = names.into_iter().enumerate().map(|(number, name)| format!("{number}={name}"));
    names.collect::<Vec<_>>().join(", ")
}

fn meaning(encoding: &Encoding) -> String {
    match encoding {
        Encoding::Number => "a number".into(),
        Encoding::State => numbered(State::ALL),
        Encoding::FlushKind => numbered(FLUSH_KINDS),
        Encoding::Causes(possible) => format!("one bit each, {}", numbered(possible.iter())),
        Encoding::Optional(inner) => {
            format!("a valid bit, and above it {}", meaning(inner))
        }
    }
}

fn product(a: &str, b: &str) -> String {
    match (a, b) {
        ("1", other) | (other, "1") => other.into(),
        _ if b.contains(" + ") && !b.ends_with(')') => format!("{a}*({b})"),
        _ => format!("{a}*{b}"),
    }
}

/// The fields of one name, with their number and width in terms of the parameters.
struct Register<'a> {
    field: &'a RecordField,
    entries: Option<String>,
    bits: Option<String>,
}

impl Register<'_> {
    fn formula(&self) -> Option<String> {
        Some(product(self.entries.as_ref()?, self.bits.as_ref()?))
    }
}

/// `declare` gives numbers and no formulas, so these are found by trying it on several machines.
fn registers(interface: &Interface) -> Vec<Register<'_>> {
    let layout = |machine: Machine| (machine, RecordField::all(&interface.policy, &machine));
    let widths = (1..=16).map(|width| {
        let mut machine = interface.machine;
        (machine.width, machine.commit_width) = (width, 17 - width);
        machine
    });
    let layouts: Vec<_> =
        machines().into_iter().chain(widths).chain([interface.machine]).map(layout).collect();
    let mut registers = Vec::new();
    for field in interface.fields.iter().filter(|field| field.entry.unwrap_or(0) == 0) {
        let (mut entries, mut bits) = (Vec::new(), Vec::new());
        for (machine, fields) in &layouts {
            let named = fields.iter().filter(|other| other.register == field.register);
            entries.push((machine, named.clone().count()));
            bits.extend(named.map(|field| (machine, field.bits)));
        }
        registers.push(Register { field, entries: formula(&entries), bits: formula(&bits) });
    }
    registers
}

/// An expression in the parameters that has each of these values on its machine.
fn formula(values: &[(&Machine, usize)]) -> Option<String> {
    let &(machine, value) = values.first()?;
    let sizes =
        [Size::Fixed(1), Size::Width, Size::CommitWidth, Size::AddressBits, Size::PositionBits];
    sizes.into_iter().find_map(|size| {
        let on = |machine| size.on(machine) as usize;
        let fits = |f: &dyn Fn(usize) -> usize| values.iter().all(|&(m, value)| f(on(m)) == value);
        let (times, plus) = (value / on(machine), value.saturating_sub(on(machine)));
        if fits(&|size| size * times) {
            Some(product(&times.to_string(), &size.to_string()))
        } else if fits(&|size| size + plus) {
            Some(format!("{size} + {plus}"))
        } else {
            let counts = |times: &usize| {
                fits(&|size| (times * size + 1).next_power_of_two().ilog2() as usize)
            };
            let most = product(&(1..=256).find(counts)?.to_string(), &size.to_string());
            Some(format!("$clog2({most} + 1)"))
        }
    })
}
