//! A policy's registers as bits. One declaration gives their storage, packs them and unpacks them.

use crate::{About, Causes, Encoding, FetchTag, FlushKind, Machine, Pc, Policy, Position, State};

/// A list of registers, for [`Bits::table`]. It is used as a `Vec` is, and up to four entries cost no
/// allocation, which matters when a capture is armed in every cycle.
pub type Table<T> = smallvec::SmallVec<[T; 4]>;

/// A value that a register can hold.
///
/// Implemented for `&mut` of `bool`, `u32`, [`Pc`], [`Position`], [`FetchTag`], [`State`], [`FlushKind`]
/// and an `Option` of any of those (one valid bit more); for `(&mut u32, bits)`; and for
/// `(&mut Causes, possible)`, with one bit for each possible cause.
pub trait Field {
    /// Passes the value through [`Bits::raw`], and keeps what comes back.
    fn exchange(self, bits: &mut Bits);

    /// What its bits mean.
    #[doc(hidden)]
    fn encoding(&self) -> Encoding {
        Encoding::Number
    }
}

impl Field for &mut bool {
    fn exchange(self, bits: &mut Bits) {
        *self = bits.raw((*self).into(), 1) == 1;
    }
}

impl Field for &mut u32 {
    fn exchange(self, bits: &mut Bits) {
        *self = bits.raw((*self).into(), u32::BITS) as u32;
    }
}

impl Field for &mut Pc {
    fn exchange(self, bits: &mut Bits) {
        self.0 = bits.raw(self.0, bits.machine.address_bits);
    }
}

impl Field for &mut Position {
    fn exchange(self, bits: &mut Bits) {
        let machine = bits.machine;
        *self =
            Position::new(bits.raw(self.index(&machine) as u64, machine.position_bits()), &machine);
    }
}

impl Field for &mut FetchTag {
    fn exchange(self, bits: &mut Bits) {
        *self = FetchTag::new(
            bits.raw((self.0 >> (u32::BITS - FetchTag::BITS)).into(), FetchTag::BITS),
        );
    }
}

impl Field for &mut State {
    fn exchange(self, bits: &mut Bits) {
        bits.one_of(self, &State::ALL);
    }

    fn encoding(&self) -> Encoding {
        Encoding::State
    }
}

impl Field for &mut FlushKind {
    fn exchange(self, bits: &mut Bits) {
        use FlushKind::{Exception, Mispredict, Replay, Serialize, Unknown};
        bits.one_of(self, &[Mispredict, Replay, Exception, Serialize, Unknown]);
    }

    fn encoding(&self) -> Encoding {
        Encoding::FlushKind
    }
}

impl<T: Default> Field for &mut Option<T>
where
    for<'a> &'a mut T: Field,
{
    fn exchange(self, bits: &mut Bits) {
        let mut valid = self.is_some();
        let mut value = self.take().unwrap_or_default();
        <&mut bool>::exchange(&mut valid, bits);
        <&mut T>::exchange(&mut value, bits);
        *self = valid.then_some(value);
    }

    fn encoding(&self) -> Encoding {
        Encoding::Optional(Box::new(<&mut T>::encoding(&&mut T::default())))
    }
}

impl Field for (&mut u32, u32) {
    fn exchange(self, bits: &mut Bits) {
        *self.0 = bits.raw((*self.0).into(), self.1) as u32;
    }
}

impl Field for (&mut Causes, Causes) {
    fn exchange(self, bits: &mut Bits) {
        let (causes, possible) = self;
        let before = *causes;
        *causes = possible
            .iter()
            .filter(|&cause| bits.raw(before.contains(cause).into(), 1) == 1)
            .collect();
    }

    fn encoding(&self) -> Encoding {
        Encoding::Causes(self.1)
    }
}

/// One named register, or one column of a table of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Register {
    /// Its name.
    pub name: &'static str,
    /// Its bits, over all entries.
    pub bits: u64,
    /// Whether it is written to the sample record.
    pub reported: bool,
}

/// What a policy's registers cost on one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage {
    registers: Vec<Register>,
    pipeline_bits: u64,
    in_memory: u64,
}

impl Storage {
    /// The always-on registers of `policy` and one set of capture registers.
    pub fn of<P: Policy>(policy: &P, machine: &Machine) -> Storage {
        let About { shots, gap, buffer, buffer_on_chip, .. } = policy.about();
        let mut bits =
            Bits { copies: shots.into(), ..Bits::new(machine, Job::Measure, Part::State) };
        policy.declare(&mut P::AlwaysOn::default(), &mut P::Capture::default(), &mut bits);
        if shots > 1 {
            let bits_for = |most: u32| u32::BITS - most.leading_zeros();
            bits.share("shots taken", (&mut 0, bits_for(shots)));
            bits.share("gap timer", (&mut 0, bits_for(gap.saturating_add(gap / 2))));
        }
        let record: u64 = bits.registers.iter().filter(|it| it.reported).map(|it| it.bits).sum();
        let buffered = if buffer > 1 { record.saturating_mul(buffer.into()) } else { 0 };
        let on_chip = Register { name: "sample buffer", bits: buffered, reported: false };
        bits.registers.extend((buffer_on_chip && buffered > 0).then_some(on_chip));
        let in_memory = if buffer_on_chip || buffer < 2 {
            0
        } else {
            record.div_ceil(8).saturating_mul(buffer.into())
        };
        let events = bits.carried_events.len() as u64 * u64::from(machine.window);
        Storage {
            registers: bits.registers,
            in_memory,
            pipeline_bits: bits.carried_bits.saturating_add(events),
        }
    }

    /// The registers, in the order of their declaration.
    pub fn registers(&self) -> &[Register] {
        &self.registers
    }

    /// The bytes of all registers, rounded up.
    pub fn bytes(&self) -> u64 {
        self.registers.iter().map(|register| register.bits).sum::<u64>().div_ceil(8)
    }

    /// The bytes that the core must carry for the signals that the policy reads, rounded up. They
    /// are not part of [`Storage::bytes`].
    pub fn pipeline_bytes(&self) -> u64 {
        self.pipeline_bits.div_ceil(8)
    }

    /// The bytes of its sample buffer, if that is in memory. One on the chip is part of [`Storage::bytes`].
    pub fn memory_bytes(&self) -> u64 {
        self.in_memory
    }

    /// The bytes of one sample record, rounded up.
    pub fn sample_bytes(&self) -> u64 {
        self.registers
            .iter()
            .filter(|r| r.reported)
            .map(|register| register.bits)
            .sum::<u64>()
            .div_ceil(8)
    }
}

/// Registers packed bit for bit, least significant first, in the order of their declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed(Vec<u8>);

impl Packed {
    /// The sample record of a trigger's captures: the reported registers of each shot in turn.
    pub fn record<P: Policy>(policy: &P, machine: &Machine, shots: &[P::Capture]) -> Packed {
        let mut bits = Bits::new(machine, Job::Pack, Part::Record);
        for shot in shots {
            policy.declare(&mut P::AlwaysOn::default(), &mut shot.clone(), &mut bits);
        }
        Packed(bits.bytes)
    }

    /// The first capture that software reads from this record. Registers that are not reported are clear.
    pub fn decode<P: Policy>(&self, policy: &P, machine: &Machine) -> P::Capture {
        self.unpack(policy, machine, Part::Record).1
    }

    /// The name, bits and encoding of each field of a sample record, lowest first.
    pub fn fields<P: Policy>(policy: &P, machine: &Machine) -> Vec<(&'static str, u64, Encoding)> {
        let mut bits = Bits::new(machine, Job::Measure, Part::Record);
        for _ in 0..policy.about().shots {
            policy.declare(&mut P::AlwaysOn::default(), &mut P::Capture::default(), &mut bits);
        }
        bits.fields
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// What is left of a policy's whole state after it is packed and unpacked.
    pub(crate) fn round_trip<P: Policy>(
        policy: &P,
        machine: &Machine,
        mut state: Registers<P>,
    ) -> Registers<P> {
        let mut bits = Bits::new(machine, Job::Pack, Part::State);
        policy.declare(&mut state.0, &mut state.1, &mut bits);
        Packed(bits.bytes).unpack(policy, machine, Part::State)
    }

    fn unpack<P: Policy>(&self, policy: &P, machine: &Machine, part: Part) -> Registers<P> {
        let mut bits = Bits { bytes: self.0.clone(), ..Bits::new(machine, Job::Unpack, part) };
        let mut state = Registers::<P>::default();
        policy.declare(&mut state.0, &mut state.1, &mut bits);
        state
    }
}

type Registers<P> = (<P as Policy>::AlwaysOn, <P as Policy>::Capture);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Job {
    Measure,
    Pack,
    Unpack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    State,
    Record,
}

/// What [`Policy::declare`] names its registers to.
#[derive(Debug)]
pub struct Bits {
    machine: Machine,
    job: Job,
    part: Part,
    registers: Vec<Register>,
    fields: Vec<(&'static str, u64, Encoding)>,
    bytes: Vec<u8>,
    /// The bits passed so far.
    cursor: u64,
    carried_events: Causes,
    carried_bits: u64,
    /// How many there are of each register.
    copies: u64,
}

impl Bits {
    fn new(machine: &Machine, job: Job, part: Part) -> Bits {
        Bits {
            machine: *machine,
            job,
            part,
            registers: Vec::new(),
            fields: Vec::new(),
            bytes: Vec::new(),
            cursor: 0,
            carried_events: Causes::NONE,
            carried_bits: 0,
            copies: 1,
        }
    }

    /// The machine for which the registers are sized.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// A register that stays in the hardware. Registers of one name add up.
    pub fn keep(&mut self, name: &'static str, field: impl Field) {
        if self.part == Part::State {
            self.register(name, false, field);
        }
    }

    /// As [`Bits::keep`], for an always-on register. A policy that takes several
    /// [shots](crate::About::shots()) has one of these, and one of every other register for each shot.
    pub fn share(&mut self, name: &'static str, field: impl Field) {
        let copies = std::mem::replace(&mut self.copies, 1);
        self.keep(name, field);
        self.copies = copies;
    }

    /// A capture register that is also written to the sample record, for the software step.
    pub fn report(&mut self, name: &'static str, field: impl Field) {
        self.register(name, true, field);
    }

    /// The policy reads these events of committing instructions, so each entry of the window has a
    /// bit for each. An event that is named twice counts once.
    pub fn carry_events(&mut self, events: Causes) {
        self.carried_events |= events & Causes::EVENTS;
    }

    /// The core holds so many further bits, in all, for the signals that the policy reads.
    pub fn carry(&mut self, bits: u64) {
        self.carried_bits = self.carried_bits.saturating_add(bits);
    }

    /// A table of `capacity` entries, of which `entries` holds those in use. `declare` names the
    /// registers of one entry. The number in use is a register called `name`. It is reported, unless
    /// all the registers of an entry are kept.
    pub fn table<T: Default, C: Default + IntoIterator<Item = T> + FromIterator<T>>(
        &mut self,
        name: &'static str,
        entries: &mut C,
        capacity: u32,
        mut declare: impl FnMut(&mut T, &mut Bits),
    ) {
        let mut all: Vec<T> = std::mem::take(entries).into_iter().collect();
        let mut used = u32::try_from(all.len()).unwrap_or(u32::MAX);
        let mut entry = Bits::new(&self.machine, Job::Measure, Part::State);
        declare(&mut T::default(), &mut entry);
        let count = (&mut used, u32::BITS - capacity.leading_zeros());
        if !entry.registers.is_empty() && entry.registers.iter().all(|register| !register.reported)
        {
            self.keep(name, count);
        } else {
            self.report(name, count);
        }
        if (self.job, self.part) == (Job::Measure, Part::State)
            && capacity > Machine::MAX_WIDTH << 4
        {
            // A machine of unknown shape has room for a million entries.
            self.copies *= u64::from(capacity);
            declare(&mut T::default(), self);
            return self.copies /= u64::from(capacity);
        }
        all.resize_with(capacity as usize, T::default);
        all.iter_mut().for_each(|entry| declare(entry, self));
        *entries = all.into_iter().take(used as usize).collect();
    }

    /// Passes the low `width` bits of `value`, at most 64, and gives the register's value.
    /// This is for implementations of [`Field`].
    pub fn raw(&mut self, value: u64, width: u32) -> u64 {
        let (start, width) = (self.cursor, width.min(u64::BITS));
        self.cursor += u64::from(width);
        let (first, end) = ((start / 8) as usize, self.cursor.div_ceil(8) as usize);
        let mask = (1u128 << width) - 1;
        match self.job {
            Job::Measure => value,
            Job::Pack => {
                self.bytes.resize(end, 0);
                let shifted = ((u128::from(value) & mask) << (start % 8)).to_le_bytes();
                self.bytes[first..].iter_mut().zip(shifted).for_each(|(byte, bits)| *byte |= bits);
                value
            }
            Job::Unpack => {
                let bytes = self.bytes.get(first..end).unwrap_or_default();
                let shifted = bytes.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte));
                (shifted >> (start % 8) & mask) as u64
            }
        }
    }

    fn one_of<T: Copy + PartialEq>(&mut self, value: &mut T, all: &[T]) {
        let index = all.iter().position(|one| one == value).unwrap_or_default();
        let index = self.raw(index as u64, all.len().next_power_of_two().ilog2());
        *value = all.get(index as usize).copied().unwrap_or(*value);
    }

    fn register(&mut self, name: &'static str, reported: bool, field: impl Field) {
        let start = self.cursor;
        let encoding =
            (self.job == Job::Measure && self.part == Part::Record).then(|| field.encoding());
        field.exchange(self);
        let bits = self.cursor - start;
        self.fields.extend(encoding.map(|encoding| (name, bits, encoding)));
        if self.job == Job::Measure && bits > 0 {
            let bits = bits * self.copies;
            match self.registers.iter_mut().find(|r| r.name == name && r.reported == reported) {
                Some(register) => register.bits += bits,
                None => self.registers.push(Register { name, bits, reported }),
            }
        }
    }
}
