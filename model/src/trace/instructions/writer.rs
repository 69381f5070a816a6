//! Writes a program's run as an instruction trace, so that its real wrong path can be held against
//! the one that is rebuilt.

use std::io::Write;

use cyclestack_spec::{Kind, SourceError};

use super::cvp::{CLASSES, FIRST_OWN, OWN_CLASSES, VECTORS, ZERO};
use crate::emulator::{Emulator, Environment};
use crate::micro_op::{Class, Reg, Step};
use crate::{Program, Span};

/// How operations are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Classes {
    /// Each has the nearest of CBP2025's classes.
    Cbp2025,
    /// Those that CBP2025 has no class for have one of ours.
    Own,
}

/// Writes a span of a run in CBP2025's records, with the program's own addresses and no values.
pub fn write_cbp2025(
    (program, environment): (&Program, &Environment),
    span: Span,
    classes: Classes,
    out: &mut dyn Write,
) -> Result<(), SourceError> {
    let (mut emulator, mut steps) = (Emulator::new(program, environment)?, [Step::BLANK]);
    emulator.run_to(span.range().start)?;
    while emulator.instructions() < span.range().end && emulator.steps_into(&mut steps)? > 0 {
        out.write_all(&record(&steps[0], classes))?;
    }
    Ok(())
}

fn record(step: &Step, classes: Classes) -> Vec<u8> {
    let (op, class) = (step.op, step.op.class);
    let nearest = match class.kind() {
        _ if class.transfers_control() => class,
        Kind::Load => Class::Load,
        Kind::Store => Class::Store,
        Kind::Float => Class::FpAdd,
        Kind::Multiply | Kind::Divide => Class::Mul,
        _ => Class::Alu,
    };
    let own = OWN_CLASSES.iter().position(|&it| it == class && classes == Classes::Own);
    let number = own.map(|at| FIRST_OWN + at).or(CLASSES.iter().position(|&it| it == nearest));
    let mut bytes = [&step.pc.to_le_bytes()[..], &[number.unwrap_or(0) as u8]].concat();
    if class == Class::Div {
        bytes.extend(own.map(|_| op.division_steps));
    } else if class.accesses() {
        bytes.extend(step.address.to_le_bytes().into_iter().chain([op.access_bytes, 0]));
        bytes.extend(class.stores().then_some(0));
    } else if class.transfers_control() {
        let taken = class != Class::Branch || step.next_pc != step.end();
        bytes.push(taken.into());
        bytes.extend(step.next_pc.to_le_bytes().into_iter().filter(|_| taken));
    }
    for registers in [&op.sources[..], &op.destinations] {
        let count = registers.iter().rposition(|&it| it != Reg::NONE).map_or(0, |last| last + 1);
        bytes.push(count as u8);
        bytes.extend(registers[..count].iter().map(|it| if it.0 == 0 { ZERO } else { it.0 }));
    }
    let Reg(result) = op.destinations[0];
    bytes.extend(&[0; 16][..8 * (usize::from(result > 0) + usize::from(result >= VECTORS))]);
    bytes
}
