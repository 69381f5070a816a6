//! Register values that favour the corners of arithmetic.

use rand::{Rng, seq::IndexedRandom};

use crate::emulator::hart::float::{HALF_BOX, NAN_BOX};
use crate::isa::{FloatOp::*, Inst, Op};

pub(super) fn integer(rng: &mut impl Rng) -> u64 {
    let value = match rng.random_range(0..4) {
        0 => rng.random(),
        1 => rng.random::<u64>() >> rng.random_range(0..64),
        2 => (1u64 << rng.random_range(0..64)).wrapping_add_signed(rng.random_range(-2..3)),
        _ => *[0, 1, 2, 1 << 31, 1 << 32, 1 << 63].choose(rng).unwrap(),
    };
    if rng.random() { value } else { value.wrapping_neg() }
}

pub(super) fn float(double: bool, rng: &mut impl Rng) -> u64 {
    let (fraction_bits, top) = if double { (52, 2047) } else { (23, 255) };
    let exponent: u64 = match rng.random_range(0..6) {
        0 => *[0, 0, 1, 2, top - 1, top].choose(rng).unwrap(),
        1 => rng.random_range(0..=top),
        2 => top / 2 + rng.random_range(0..66),
        _ => top / 2 + rng.random_range(0..5) - 2,
    };
    let fraction = match rng.random_range(0..4) {
        0 => 0,
        1 => rng.random::<u64>() << rng.random_range(0..fraction_bits),
        _ => integer(rng),
    };
    let sign = rng.random_range(0..2) * (top + 1);
    let bits = (sign | exponent) << fraction_bits | fraction & ((1 << fraction_bits) - 1);
    if double || rng.random_ratio(1, 50) { bits } else { bits | NAN_BOX }
}

/// Three source values, often such that the result cancels or lies at an edge of the normal range.
pub(super) fn for_float(inst: Inst, rng: &mut impl Rng) -> [u64; 3] {
    let Op::Float(op) = inst.op else { panic!("not a float operation") };
    let double = inst.double || matches!(op, Narrow | DoubleToHalf | ToI32Modular);
    let [a, b, c] = [(); 3].map(|()| float(double, rng));
    let value =
        |bits| if double { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
    let nudge = rng.random_range(-2..3);
    let near = |x: f64| match double {
        true => x.to_bits().wrapping_add_signed(nudge),
        false => u64::from((x as f32).to_bits()).wrapping_add_signed(nudge) | NAN_BOX,
    };
    let edges = match inst.double {
        true => [f64::MIN_POSITIVE, f64::MAX, -f64::MAX, 0.0],
        false => [f32::MIN_POSITIVE, f32::MAX, -f32::MAX, 0.0].map(f64::from),
    };
    let edge = *edges.choose(rng).unwrap();
    match (op, rng.random_range(0..4)) {
        (FromI32 | FromU32 | FromI64 | FromU64 | FromBits | HalfFromBits, _) => {
            [integer(rng), b, c]
        }
        (FromHalf | HalfToBits, 1..) => [rng.random::<u64>() | HALF_BOX, b, c],
        // A multiple of half a unit in the last place of a half, up to just beyond the largest.
        (SingleToHalf | DoubleToHalf, 1..) => {
            let units = [rng.random_range(0..4097), 2047, 4095].choose(rng).copied().unwrap();
            let scale = [rng.random_range(-26..6), -26, -25, 4].choose(rng).copied().unwrap();
            [near(f64::from(units) * 2f64.powi(scale) * value(b).signum()), b, c]
        }
        (Narrow, 0) => {
            [near(edge * (1.0 + f64::from(rng.random_range(-8..8)) / f64::from(1 << 26))), b, c]
        }
        (Sqrt, 0) => [near(value(b) * value(b)), b, c],
        (Add | Sub | Min | Max | Eq | Lt | Le | Minimum | Maximum | LtQuiet | LeQuiet, 0) => {
            [near(edge + value(b)), b, c]
        }
        (Div, 0) => [near(edge * value(b)), b, c],
        (Mul | Madd | Msub | Nmsub | Nmadd, 0) => [near(edge / value(b)), b, near(0.0)],
        (Madd | Msub | Nmsub | Nmadd, 1) => [a, b, near(edge + value(a) * value(b))],
        _ => [a, b, c],
    }
}
