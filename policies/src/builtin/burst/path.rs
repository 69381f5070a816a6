//! The addresses of consecutive committed instructions, in few bits: the last in full, and each
//! step before it in a prefix code.
//!
//! | code | step |
//! |---|---|
//! | `0`, `10` | 2 bytes on, 4 bytes on |
//! | `110` and 9 bits, `1110` and 22 bits | an even step, of up to 512 bytes or 4 MB either way |
//! | `11110` | none: a further micro-op |
//! | `111110` and 4 bits | any other of 1 to 16 bytes on |
//! | `1111110` and 23 bits | any other of up to 4 MB either way |
//! | `1111111` and an address | from that address |

use cyclestack_spec::{Bits, Field, Machine, Pc};

use super::bits_for;

/// The bits of a short and of a long step, in halfwords.
const JUMP_BITS: [u32; 2] = [9, 22];
/// The bits of an instruction's length, and of an odd step.
const LENGTH_BITS: u32 = 4;
const ODD_BITS: u32 = 23;
/// The ones that start the longest code. The others end with a zero.
const FAR: u32 = 7;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Path {
    pub addresses: Vec<Pc>,
    /// The bits that its steps take.
    used: u32,
}

/// A step's code: how many ones it starts with, and the value and bits of what follows.
#[inline(always)]
fn code(from: Pc, to: Pc, machine: &Machine) -> (u32, u64, u32) {
    let step = to.0.wrapping_sub(from.0).cast_signed();
    let fits = |bits: u32| step % 2 == 0 && (-1 << bits..1 << bits).contains(&step);
    match step {
        2 | 4 => (step as u32 / 4, 0, 0),
        0 => (4, 0, 0),
        1..=16 => (5, step.cast_unsigned() - 1, LENGTH_BITS),
        _ if fits(JUMP_BITS[0]) => (2, (step / 2).cast_unsigned(), JUMP_BITS[0]),
        _ if fits(JUMP_BITS[1]) => (3, (step / 2).cast_unsigned(), JUMP_BITS[1]),
        _ if (-1 << 22..1 << 22).contains(&step) => (6, step.cast_unsigned(), ODD_BITS),
        _ => (FAR, from.0, machine.address_bits),
    }
}

impl Path {
    /// Appends an address, unless the steps would then take more than `capacity` bits.
    #[inline(always)]
    pub fn push(&mut self, pc: Pc, capacity: u32, machine: &Machine) -> bool {
        if let Some(&last) = self.addresses.last() {
            let (ones, _, bits) = code(last, pc, machine);
            let used = self.used + (ones + 1).min(FAR) + bits;
            if used > capacity {
                return false;
            }
            self.used = used;
        }
        self.addresses.push(pc);
        true
    }

    /// The registers for at most `longest` addresses, whose steps take at most `capacity` bits.
    pub fn declare(&mut self, bits: &mut Bits, longest: u32, capacity: u32) {
        let machine = *bits.machine();
        let mut length = self.addresses.len() as u32;
        let mut last = self.addresses.last().copied().unwrap_or_default();
        let mut steps = Steps { words: vec![0; capacity.div_ceil(64) as usize], capacity, at: 0 };
        for pair in self.addresses.windows(2).rev() {
            let (ones, value, width) = code(pair[0], pair[1], &machine);
            steps.write((1 << ones) - 1, (ones + 1).min(FAR));
            steps.write(value, width);
        }
        bits.report("path: length", (&mut length, bits_for(longest)));
        bits.report("path: last address", &mut last);
        bits.report("path: steps", &mut steps);
        bits.keep("path: bits in use", (&mut self.used, bits_for(capacity)));

        steps.at = 0;
        let back = std::iter::successors(Some(last), |&pc| Some(steps.before(pc, &machine)));
        self.addresses = back.take(length as usize).collect();
        self.addresses.reverse();
    }
}

/// The codes of the steps, latest first, and a place in them.
struct Steps {
    words: Vec<u64>,
    capacity: u32,
    at: usize,
}

impl Steps {
    fn write(&mut self, value: u64, width: u32) {
        for bit in 0..width {
            self.words[self.at / 64] |= (value >> bit & 1) << (self.at % 64);
            self.at += 1;
        }
    }

    fn read(&mut self, width: u32) -> u64 {
        (0..width).fold(0, |value, bit| {
            let next = self.words.get(self.at / 64).map_or(0, |word| word >> (self.at % 64) & 1);
            self.at += 1;
            value | next << bit
        })
    }

    /// Reads a step, and gives the address from which it led to `pc`.
    fn before(&mut self, pc: Pc, machine: &Machine) -> Pc {
        let step = match (0..FAR).take_while(|_| self.read(1) == 1).count() {
            ones @ (0 | 1) => 2 << ones,
            ones @ (2 | 3) => {
                let width = JUMP_BITS[ones - 2];
                (self.read(width) << (64 - width)).cast_signed() >> (63 - width)
            }
            4 => 0,
            5 => self.read(LENGTH_BITS).cast_signed() + 1,
            6 => (self.read(ODD_BITS) << (64 - ODD_BITS)).cast_signed() >> (64 - ODD_BITS),
            _ => return Pc(self.read(machine.address_bits)),
        };
        Pc(pc.0.wrapping_sub(step.cast_unsigned()))
    }
}

impl Field for &mut Steps {
    fn exchange(self, bits: &mut Bits) {
        for (word, start) in self.words.iter_mut().zip((0..).step_by(64)) {
            *word = bits.raw(*word, (self.capacity - start).min(64));
        }
    }
}
