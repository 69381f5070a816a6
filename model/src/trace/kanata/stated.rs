//! The labels in which an exported log states what Kanata's commands cannot: written and read here.
//!
//! Each is a tag and `name=value` words, and ends in Kanata's `\n`. Times are cycles as logged.

use std::fmt::{self, Display, Formatter};

use cyclestack_spec::{Cause, Causes, Cycle, Flush, FlushKind, Kind, Lifetime, Machine, Pc};

use crate::trace::error::excerpt;

/// Starts a label of the first instruction.
pub(super) const MACHINE: &str = "cyclestack-machine:";
/// Starts a label of every instruction.
pub(super) const LIFETIME: &str = "cyclestack:";
const VERSION: &str = "1";

const KINDS: [(Kind, &str); 11] = [
    (Kind::Integer, "integer"),
    (Kind::Multiply, "multiply"),
    (Kind::Divide, "divide"),
    (Kind::Float, "float"),
    (Kind::Load, "load"),
    (Kind::Store, "store"),
    (Kind::Branch, "branch"),
    (Kind::Jump, "jump"),
    (Kind::Indirect, "indirect"),
    (Kind::Return, "return"),
    (Kind::System, "system"),
];

const FLUSH_KINDS: [FlushKind; 5] = [
    FlushKind::Mispredict,
    FlushKind::Replay,
    FlushKind::Exception,
    FlushKind::Serialize,
    FlushKind::Unknown,
];

/// The label that states a machine.
pub(super) struct MachineLabel<'a>(pub &'a Machine);

impl Display for MachineLabel<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Machine { width, commit_width, window, address_bits, records, .. } = self.0;
        write!(
            f,
            "{MACHINE} version={VERSION} width={width} commit-width={commit_width} window={window} \
             address-bits={address_bits} records={records}\\n"
        )
    }
}

/// The machine that a label states after its tag.
pub(super) fn machine(label: &[u8]) -> Result<Machine, String> {
    let mut machine = Machine::of_width(0);
    read_words(label, |name, value| {
        match name {
            "version" if value == VERSION => {}
            "width" => machine.width = value.parse().ok()?,
            "commit-width" => machine.commit_width = value.parse().ok()?,
            "window" => machine.window = value.parse().ok()?,
            "address-bits" => machine.address_bits = value.parse().ok()?,
            "records" => machine.records = causes(value)?,
            _ => return None,
        }
        Some(())
    })?;
    Ok(machine)
}

/// The label that states a lifetime, apart from its address, fetch, dispatch and end.
pub(super) struct LifetimeLabel<'a>(pub &'a Lifetime);

impl Display for LifetimeLabel<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fn word(f: &mut Formatter<'_>, name: &str, value: Option<impl Display>) -> fmt::Result {
            value.map_or(Ok(()), |value| write!(f, " {name}={value}"))
        }
        let life = self.0;
        f.write_str(LIFETIME)?;
        word(f, "kind", KINDS.iter().find(|(kind, _)| *kind == life.kind).map(|(_, name)| name))?;
        word(f, "continues", life.continues.then_some(true))?;
        word(f, "arrived", life.arrived.known())?;
        for (resource, until) in life.refused_until() {
            write!(f, " refused={resource}@{until}")?;
        }
        word(f, "holder", life.holder)?;
        word(f, "issued", life.issued.known())?;
        word(f, "feeder", life.feeder)?;
        word(f, "completed", life.completed.known())?;
        word(f, "events", Some(life.events).filter(|events| !events.is_empty()))?;
        word(f, "redirect", life.redirect.map(FlushKind::cause))?;
        if let Some(Flush { kind, at, .. }) = life.flush {
            write!(f, " flush={}@{at}", kind.cause())?;
        }
        f.write_str("\\n")
    }
}

/// What a label states of a lifetime after its tag.
pub(super) fn lifetime(label: &[u8]) -> Result<Lifetime, String> {
    let cycle = |value: &str| value.parse().ok().map(Cycle).filter(|&cycle| cycle <= Cycle::LAST);
    let pc = |value: &str| u64::from_str_radix(value.strip_prefix("0x")?, 16).ok().map(Pc);
    let flush_kind = |name: &str| FLUSH_KINDS.into_iter().find(|kind| kind.cause().name() == name);
    let mut life = Lifetime::new(Pc(0), Cycle(0));
    read_words(label, |name, value| {
        match name {
            "kind" => life.kind = KINDS.iter().find(|(_, name)| *name == value)?.0,
            "continues" => life.continues = value.parse().ok()?,
            "arrived" => life.arrived = cycle(value)?,
            "refused" if life.arrived != Cycle::NEVER => {
                let (resource, until) = value.split_once('@')?;
                let resource = Cause::named(resource).filter(|&it| Causes::RESOURCES.contains(it));
                life.refuse(resource?, cycle(until)?);
            }
            "holder" => life.holder = Some(pc(value)?),
            "issued" => life.issued = cycle(value)?,
            "feeder" => life.feeder = Some(pc(value)?),
            "completed" => life.completed = cycle(value)?,
            "events" => life.events = causes(value)?,
            "redirect" => life.redirect = Some(flush_kind(value)?),
            "flush" => {
                let (kind, at) = value.split_once('@')?;
                life.flush = Some(Flush::new(flush_kind(kind)?, cycle(at)?));
            }
            _ => return None,
        }
        Some(())
    })?;
    Ok(life)
}

/// Gives `read` each word's name and value. It returns nothing for one that it does not know.
fn read_words(label: &[u8], mut read: impl FnMut(&str, &str) -> Option<()>) -> Result<(), String> {
    let label = String::from_utf8_lossy(label);
    label.trim_end_matches("\\n").split_ascii_whitespace().try_for_each(|word| {
        word.split_once('=').and_then(|(name, value)| read(name, value)).ok_or_else(|| {
            let word = excerpt(word.as_bytes());
            format!("`{word}` is not part of version {VERSION} of the export labels")
        })
    })
}

fn causes(names: &str) -> Option<Causes> {
    names.split_terminator('+').map(Cause::named).collect()
}
