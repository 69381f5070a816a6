//! Folded stacks, for flame graphs: stage, function, inlined calls, line, instruction, and part.

use std::io::{self, Write};

use super::Rounder;
use crate::measure::profile::places::{NO_FUNCTION, Place};
use crate::measure::profile::{By, Profiled};
use crate::report::printable;

pub(super) fn write(profiled: &Profiled, by: By, out: &mut dyn Write) -> io::Result<()> {
    let places = profiled.places(by);
    // The format has no comments, so each caveat is a stack that takes no time.
    for caveat in profiled.doubts() {
        writeln!(out, "{} 0", printable(&caveat).replace(';', ":"))?;
    }
    for column in profiled.subjects() {
        let mut rounder = Rounder::default();
        for place in &places {
            let frames = frames(profiled, place);
            for (part, cycles) in place.stack(column).parts() {
                let leaf = Some(part.label()).filter(|label| !label.is_empty());
                let frames = [column.name()].into_iter().chain(frames.clone()).chain(leaf);
                // The format has no way to quote its separator.
                let frames: Vec<_> =
                    frames.map(|name| printable(&name).replace(';', ":")).collect();
                match rounder.whole(cycles) {
                    0 => {}
                    cycles => writeln!(out, "{} {cycles}", frames.join(";"))?,
                }
            }
        }
    }
    Ok(())
}

fn frames(profiled: &Profiled, place: &Place) -> Vec<String> {
    let location = profiled.location(place.pc);
    let mut frames = vec![location.function.as_deref().unwrap_or(NO_FUNCTION).to_owned()];
    if matches!(place.by, By::Instruction | By::Line) {
        frames.extend(location.callers().into_iter().skip(1).map(String::from));
        frames.extend(location.short_line());
    }
    if matches!(place.by, By::Instruction | By::Block) {
        frames.push(profiled.label(place));
    }
    frames
}
