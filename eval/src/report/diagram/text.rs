//! Draws a diagram in plain text: cycles across, instructions and then slots down.

use std::collections::BTreeMap;

use cyclestack_spec::{Causes, Cycle, FlushKind, Lifetime, Pc, State};

use super::{Diagram, Slot};
use crate::report::table::printable;

/// The cycles side by side.
const BAND: usize = 16;

const LEGEND: &str = "\
instructions: . in the front end, h offered to dispatch, D dispatch, = in the window, C commit, x squash, ! flush
owners: a letter names an address; s stall, f flush, e starved (empty), else base; - lost sample, * not the exact owner
";

impl Diagram<'_> {
    /// The drawing, with its legend.
    pub fn draw(&self, disassembly: impl Fn(Pc) -> Option<String>) -> String {
        let cycles: Vec<Cycle> = self.each_cycle().collect();
        let mut letters = Letters::default();
        let bands = cycles
            .chunks(BAND)
            .enumerate()
            .map(|(index, band)| self.band(band, index * BAND, &mut letters, &disassembly));
        bands.chain([LEGEND.to_owned()]).collect::<Vec<_>>().join("\n")
    }

    /// `band` starts `offset` cycles into the diagram.
    fn band(
        &self,
        band: &[Cycle],
        offset: usize,
        letters: &mut Letters,
        disassembly: &impl Fn(Pc) -> Option<String>,
    ) -> String {
        let slots = || {
            self.views
                .iter()
                .flat_map(|view| view.cycles[offset..offset + band.len()].iter().flatten())
        };
        // Only the first cycle is given in full.
        let numbers = band.iter().map(|cycle| (cycle.0 % 1000).to_string());
        let mut rows =
            vec![(format!("cycle {}", band[0]), numbers.collect::<Vec<_>>(), String::new())];
        let owns = |life: &Lifetime| {
            life.committed()
                && slots().any(|slot| slot.owner.is_some_and(|owner| owner.pc == life.pc))
        };
        for life in &self.execution.lifetimes {
            let marks: Vec<String> = band.iter().map(|&cycle| mark(life, cycle)).collect();
            let moves = marks.iter().any(|mark| {
                mark.contains(['D', 'C', '!']) || mark == "x" && life.arrived != Cycle::NEVER
            });
            let unnamed_owner = || {
                owns(life)
                    && life.left >= band[0]
                    && rows.iter().all(|row| !row.0.ends_with(&format!(" {}", life.pc)))
            };
            if moves || unnamed_owner() {
                let text = disassembly(life.pc).map(|text| printable(&text));
                let notes: Vec<String> = text.into_iter().chain(notes(life)).collect();
                rows.push((
                    format!("{:<3} {}", letters.of(life.pc), life.pc),
                    marks,
                    notes.join("; "),
                ));
            }
        }
        // An owner that left before the band, or that a policy names from further on.
        for pc in slots().filter_map(|slot| Some(slot.owner?.pc)) {
            let name = format!("{:<3} {pc}", letters.of(pc));
            if rows.iter().all(|row| row.0 != name) {
                rows.push((
                    name,
                    vec![String::new(); band.len()],
                    disassembly(pc).map(|text| printable(&text)).unwrap_or_default(),
                ));
            }
        }
        for view in &self.views {
            let cycles = &view.cycles[offset..offset + band.len()];
            rows.push((format!("{}, {}", view.stage, view.name), Vec::new(), String::new()));
            for row in 0..cycles.iter().map(Vec::len).max().unwrap_or(0) {
                let cells = cycles.iter().map(|slots| {
                    slots.get(row).map(|slot| letters.owner(slot, view.states)).unwrap_or_default()
                });
                rows.push((format!("  {} {}", view.row, row + 1), cells.collect(), String::new()));
            }
        }
        let left =
            rows.iter().filter(|row| !row.1.is_empty()).map(|row| row.0.len()).max().unwrap_or(0);
        let width = rows.iter().flat_map(|row| &row.1).map(String::len).fold(2, usize::max) + 1;
        let line = |(name, cells, note): &(String, Vec<String>, String)| {
            let cells: String = cells.iter().map(|cell| format!("{cell:<width$}")).collect();
            format!("{name:<left$}  {cells} {note}").trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }
}

/// What an instruction does in a cycle.
fn mark(life: &Lifetime, cycle: Cycle) -> String {
    let end = if life.committed() { "C" } else { "x" };
    let marks = [
        (cycle == life.dispatched, "D"),
        (cycle == life.left, end),
        (life.flush.is_some_and(|flush| flush.at == cycle), "!"),
    ];
    let marks: String =
        marks.iter().filter(|(happens, _)| *happens).map(|(_, mark)| *mark).collect();
    let waits = [(life.dispatched, "="), (life.arrived, "h"), (life.fetched, ".")];
    let waiting = waits
        .iter()
        .find(|(since, _)| (*since..life.left).contains(&cycle))
        .map_or("", |(_, mark)| mark);
    if marks.is_empty() { waiting.into() } else { marks }
}

fn notes(life: &Lifetime) -> impl Iterator<Item = String> {
    let flush = |what: &str, kind: FlushKind| match kind {
        FlushKind::Unknown => what.to_owned(),
        kind => format!("{what}: {}", kind.cause()),
    };
    let refusing: Causes = life.refused_until().map(|(resource, _)| resource).collect();
    let events =
        life.events - life.flush_kind().map(FlushKind::cause).into_iter().collect::<Causes>();
    [
        (!life.committed()).then(|| "squashed".to_owned()),
        life.redirect.map(|kind| flush("redirects the front end", kind)),
        life.flush.map(|caused| flush("flushes", caused.kind)),
        (!refusing.is_empty()).then(|| format!("refused by {refusing}")),
        (!events.is_empty()).then(|| events.to_string()),
    ]
    .into_iter()
    .flatten()
}

/// Names addresses A, B, … Z, AA, … in the order in which they appear.
#[derive(Default)]
struct Letters(BTreeMap<Pc, usize>);

impl Letters {
    fn of(&mut self, pc: Pc) -> String {
        fn spell(index: usize) -> String {
            let before = (index / 26).checked_sub(1).map(spell).unwrap_or_default();
            format!("{before}{}", char::from(b'A' + (index % 26) as u8))
        }
        let next = self.0.len();
        spell(*self.0.entry(pc).or_insert(next))
    }

    fn owner(&mut self, slot: &Slot, states: bool) -> String {
        let Some(owner) = slot.owner else { return "-".into() };
        let state = match owner.state {
            State::Stall if states => "s",
            State::Flush if states => "f",
            State::Starved if states => "e",
            _ => "",
        };
        format!("{}{state}{}", self.of(owner.pc), if slot.wrong { "*" } else { "" })
    }
}
