//! What a policy's module looks like from outside: its parameters, its ports and its record.

use cyclestack_policies::{AnyPolicy, Firing};
use cyclestack_spec::{Causes, Counter, Encoding, FetchTag, Machine, Position, Signals};

use super::machines;
use super::sources::Top;
use crate::error::{Error, Result};

/// The fetches of one cycle whose addresses are on the ports. `Machine` has no fetch width.
pub(crate) const FETCH_LANES: u32 = 16;

/// A number of bits or lanes, as SystemVerilog writes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    Fixed(u32),
    Width,
    CommitWidth,
    Window,
    AddressBits,
    PositionBits,
}

impl Size {
    /// The parameters that a module must have.
    pub const PARAMETERS: [Size; 4] =
        [Size::Width, Size::CommitWidth, Size::Window, Size::AddressBits];

    pub fn on(self, machine: &Machine) -> u32 {
        match self {
            Size::Fixed(size) => size,
            Size::Width => machine.width,
            Size::CommitWidth => machine.commit_width,
            Size::Window => machine.window,
            Size::AddressBits => machine.address_bits,
            Size::PositionBits => machine.position_bits(),
        }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Size::Fixed(size) => size.fmt(f),
            Size::Width => f.pad("WIDTH"),
            Size::CommitWidth => f.pad("COMMIT_WIDTH"),
            Size::Window => f.pad("WINDOW"),
            Size::AddressBits => f.pad("ADDRESS_BITS"),
            Size::PositionBits => f.pad("POSITION_BITS"),
        }
    }
}

/// What a module is given in one cycle.
pub(crate) struct Inputs<'a> {
    pub signals: Signals<'a>,
    pub trigger: Option<Firing>,
}

impl Inputs<'_> {
    fn index(&self, position: Position) -> Option<u64> {
        Some(position.index(self.signals.machine) as u64)
    }
}

/// An input other than `clk` and `reset`.
#[derive(Clone)]
pub(crate) struct Port {
    pub name: &'static str,
    pub lanes: Size,
    /// The bits of one lane.
    pub bits: Size,
    pub about: &'static str,
    /// A lane's value; none if it is not valid.
    pub read: fn(&Inputs, usize) -> Option<u64>,
}

impl Port {
    pub fn total_bits(&self, machine: &Machine) -> usize {
        self.lanes.on(machine) as usize * self.bits.on(machine) as usize
    }

    /// In a vector, each port has 32-bit words of its own.
    pub fn words(&self, machine: &Machine) -> usize {
        self.total_bits(machine).div_ceil(32)
    }
}

fn bits_of(causes: Causes, possible: Causes) -> Option<u64> {
    Some(possible.iter().zip(0..).map(|(cause, i)| u64::from(causes.contains(cause)) << i).sum())
}

#[rustfmt::skip]
fn ports(policy: &AnyPolicy, machine: &Machine) -> Vec<Port> {
    use Size::{AddressBits, CommitWidth, Fixed, PositionBits, Width};
    let port = |name, lanes, bits, about, read| Port { name, lanes, bits, about, read };
    let (one, tag) = (Fixed(1), Fixed(FetchTag::BITS));
    let [resources, events] = [Causes::RESOURCES, Causes::EVENTS].map(|all| Fixed(all.len() as u32));

    let mut ports = vec![port("trigger", one, one, "take a sample of this cycle", |i, _| Some(i.trigger.is_some().into()))];
    if policy.about().counter == Counter::Ops {
        ports.push(port("trigger_op", one, Fixed(32), "on this counted op, from 0", |i, _| Some(i.trigger?.op as u64)));
    }
    // A module keeps this port on a machine that leaves it only one choice.
    if machines().iter().chain([machine]).any(|machine| policy.circuit(machine).choices() > 1) {
        ports.push(port("trigger_choice", one, Fixed(32), "with this random choice, from 0", |i, _| Some(i.trigger?.choice.into())));
    }
    ports.extend([
        port("now", one, Fixed(64), "the cycle counter", |i, _| Some(i.signals.now.0)),

        port("fetch_count", one, Fixed(32), "how many instructions are fetched", |i, _| Some(i.signals.fetched.len() as u64)),
        port("fetch_tag", one, tag, "the first one's tag; the others count up", |i, _| Some(i.signals.fetched.first()?.tag.index().into())),
        port("fetch_pc", Fixed(FETCH_LANES), AddressBits, "their addresses", |i, n| Some(i.signals.fetched.get(n)?.pc.0)),

        port("dispatch_valid", Width, one, "the lanes that enter the window", |i, n| Some((n < i.signals.dispatched.len()).into())),
        port("dispatch_pc", Width, AddressBits, "their addresses", |i, n| Some(i.signals.dispatched.get(n)?.pc.0)),
        port("dispatch_tag", Width, tag, "their tags", |i, n| Some(i.signals.dispatched.get(n)?.tag.index().into())),
        port("dispatch_position", Width, PositionBits, "their positions", |i, n| i.index(i.signals.dispatched.get(n)?.position)),
        port("dispatch_kind", Width, Fixed(4), "their instruction kinds", |i, n| Some(i.signals.dispatched.get(n)?.kind as u64)),

        port("held_valid", one, one, "an instruction is refused a free slot", |i, _| Some(i.signals.held.is_some().into())),
        port("held_pc", one, AddressBits, "its address", |i, _| Some(i.signals.held?.pc.0)),
        port("held_by", one, resources, "the resources that refuse it", |i, _| bits_of(i.signals.held?.by, Causes::RESOURCES)),

        port("commit_valid", CommitWidth, one, "the lanes that commit", |i, n| Some((n < i.signals.committed.len()).into())),
        port("commit_pc", CommitWidth, AddressBits, "their addresses", |i, n| Some(i.signals.committed.get(n)?.pc.0)),
        port("commit_position", CommitWidth, PositionBits, "their positions", |i, n| i.index(i.signals.committed.get(n)?.position)),
        port("commit_events", CommitWidth, events, "their events", |i, n| bits_of(i.signals.committed.get(n)?.events, Causes::EVENTS)),

        port("window_tail", one, PositionBits, "next to dispatch, after this cycle's", |i, _| i.index(i.signals.tail)),
        port("window_head", one, PositionBits, "next to commit, after this cycle's", |i, _| i.index(i.signals.head)),

        port("oldest_valid", one, one, "an instruction stands at window_head", |i, _| Some(i.signals.oldest.is_some().into())),
        port("oldest_pc", one, AddressBits, "its address", |i, _| Some(i.signals.oldest?.0)),

        port("flush_valid", one, one, "a flush ends this cycle", |i, _| Some(i.signals.flush.is_some().into())),
        port("flush_kind", one, Fixed(3), "its flush kind", |i, _| Some(i.signals.flush?.kind as u64)),
        port("flush_first_removed", one, PositionBits, "the first position that it removes", |i, _| i.index(i.signals.flush?.first_removed)),
        port("flush_cause_valid", one, one, "its cause has not committed", |i, _| Some(i.signals.flush?.cause.is_some().into())),
        port("flush_cause", one, PositionBits, "if so, the cause's position", |i, _| i.index(i.signals.flush?.cause?)),
        port("flush_pc", one, AddressBits, "the cause's address", |i, _| Some(i.signals.flush?.pc.0)),
        port("flush_events", one, events, "the cause's events, as far as known", |i, _| bits_of(i.signals.flush?.events, Causes::EVENTS)),
        port("flush_front_end", one, one, "it is a redirect in the front end", |i, _| Some(i.signals.flush?.front_end.into())),
    ]);
    ports
}

/// One register in the record.
#[derive(Clone)]
pub(crate) struct RecordField {
    pub register: &'static str,
    /// Its place among the fields of that name, if there are several.
    pub entry: Option<usize>,
    pub offset: usize,
    pub bits: usize,
    pub encoding: Encoding,
}

impl RecordField {
    /// The fields of `policy`'s record on `machine`, lowest first.
    pub fn all(policy: &AnyPolicy, machine: &Machine) -> Vec<RecordField> {
        let mut declared = policy.circuit(machine).fields();
        declared.retain(|&(_, bits, _)| bits > 0);
        let mut offset = 0;
        let place =
            |(index, (register, bits, encoding)): (usize, &(&'static str, u64, Encoding))| {
                let named =
                    |fields: &[(&str, _, _)]| fields.iter().filter(|f| f.0 == *register).count();
                let entry = (named(&declared) > 1).then(|| named(&declared[..index]));
                let (bits, encoding) = (*bits as usize, encoding.clone());
                offset += bits;
                RecordField { register, entry, offset: offset - bits, bits, encoding }
            };
        declared.iter().enumerate().map(place).collect()
    }

    /// Its bits in the record, as in `[7:4]`.
    pub fn range(&self) -> String {
        format!("[{}:{}]", self.offset + self.bits - 1, self.offset)
    }

    pub fn name(&self) -> String {
        self.entry.map_or(self.register.into(), |entry| format!("{}[{entry}]", self.register))
    }
}

/// The module of one policy on one machine.
#[derive(Clone)]
pub(crate) struct Interface {
    pub policy: AnyPolicy,
    pub machine: Machine,
    pub ports: Vec<Port>,
    pub fields: Vec<RecordField>,
}

impl Interface {
    pub fn new(policy: &AnyPolicy, machine: &Machine) -> Result<Interface> {
        if let Some(why) = policy.lacks(machine) {
            return Err(Error::new(format!("{policy} is unavailable: {why}")));
        }
        if machine.commit_width > Machine::MAX_WIDTH {
            return Err(Error::new(format!(
                "its commit width is unknown or over {}, so the ports have no size; \
                 give a long trace as a file, since a pipe does not tell that width in time",
                Machine::MAX_WIDTH
            )));
        }
        let fields = RecordField::all(policy, machine);
        if fields.is_empty() {
            return Err(Error::new(format!("{policy} reports no register, so it has no record")));
        }
        Ok(Interface {
            policy: policy.clone(),
            machine: *machine,
            ports: ports(policy, machine),
            fields,
        })
    }

    /// The name that the policy's module has unless the user gives another.
    pub fn module_name(policy: &AnyPolicy) -> String {
        policy.about().name.replace('-', "_")
    }

    /// The values of [`Size::PARAMETERS`]. Machines that agree in these have the same module.
    pub fn parameters(&self) -> [u32; 4] {
        Size::PARAMETERS.map(|parameter| parameter.on(&self.machine))
    }

    /// Those values, by name.
    pub fn settings(&self) -> String {
        Size::PARAMETERS.map(|size| format!("{size}={}", size.on(&self.machine))).join(" ")
    }

    pub fn record_bits(&self) -> usize {
        self.fields.iter().map(|field| field.bits).sum()
    }

    pub fn record_words(&self) -> usize {
        self.record_bits().div_ceil(32)
    }

    /// The words of one cycle's inputs: one for `reset`, and then each port's.
    pub fn input_words(&self) -> usize {
        1 + self.ports.iter().map(|port| port.words(&self.machine)).sum::<usize>()
    }

    /// SystemVerilog that declares a signal for each port, and connects the module `top` to them.
    /// With `.*`, the module may leave out the inputs that it does not read.
    pub fn instance(&self, Top { name: top, parameters: own }: &Top) -> String {
        let signal = |bits: usize, name: &str| format!("  logic [{}:0] {name};\n", bits - 1);
        let inputs =
            self.ports.iter().map(|port| signal(port.total_bits(&self.machine), port.name));
        let parameters =
            Size::PARAMETERS.map(|size| format!(".{size}({})", size.on(&self.machine)));
        let own = own.iter().map(|(name, value)| format!(".{name}({value})"));
        format!(
            "  logic clk, reset, record_valid;\n{}{}\n  {top} #({}) dut (\n      \
             .clk(clk), .reset(reset), .trigger(trigger), .record_valid(record_valid), .record(record), .*);\n",
            inputs.collect::<String>(),
            signal(self.record_bits(), "record"),
            parameters.into_iter().chain(own).collect::<Vec<_>>().join(", "),
        )
    }
}
