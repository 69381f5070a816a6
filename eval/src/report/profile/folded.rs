//! Folded stacks, for flame graphs: stage, function, inlined calls, line, instruction, and part.

use std::fmt::Write;

use super::Rounder;
use crate::measure::profile::places::{NO_FUNCTION, Place};
use crate::measure::profile::{By, Profiled};
use crate::report::printable;

pub(super) fn render(profiled: &Profiled, by: By) -> String {
    let places = profiled.places(by);
    // The format has no comments, so each caveat is a stack that takes no time.
    let line = |caveat: &String| format!("{} 0\n", printable(caveat).replace(';', ":"));
    let mut text: String = profiled.doubts().iter().map(line).collect();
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
                    cycles => writeln!(text, "{} {cycles}", frames.join(";")).unwrap_or_default(),
                }
            }
        }
    }
    text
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
