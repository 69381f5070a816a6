//! Every part of every place's stack, one to a row.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::measure::profile::columns::Column;
use crate::measure::profile::places::Place;
use crate::measure::profile::stack::Part;
use crate::measure::profile::{By, Profiled};
use crate::report::table::write_csv;
use crate::report::{Cell, caveats};

const DECIMALS: usize = 6;

pub(super) fn write(profiled: &Profiled, by: By, out: &mut dyn Write) -> io::Result<()> {
    let sampled: &[_] = if profiled.views().is_empty() { &[] } else { &["exact_cycles", "policy"] };
    let header = [
        &["stage", "pc", "state", "causes", "cycles"],
        sampled,
        &["function", "file", "line", "disassembly", "object", "caveats", "coverage_pct"],
        &["block", "executions"],
    ];
    let places = profiled.places(by);
    let of_column = |column| places.iter().flat_map(move |place| rows(profiled, column, place));
    write_csv(&header.concat(), profiled.subjects().flat_map(of_column), out)
}

fn rows(profiled: &Profiled, column: &Column, place: &Place) -> Vec<Vec<Cell>> {
    let names = names(profiled, place);
    let in_one_block = matches!(place.by, By::Instruction | By::Block);
    let counted = place.by == By::Instruction && !profiled.recorded;
    let rest = [
        caveats::cell(&profiled.caveats),
        Cell::number(profiled.coverage_pct, DECIMALS),
        if in_one_block { Cell::text(profiled.code.block(place.pc)) } else { Cell::Blank },
        counted.then(|| profiled.activity(place.pc).executions).into(),
    ];
    let row = |(part, [cycles, exact]): (Part, [f64; 2])| {
        let key = [
            Cell::text(column.stage),
            Cell::text(place.pc),
            Cell::text(part.state_name()),
            Cell::text(part.causes),
            Cell::Number(cycles, DECIMALS),
        ];
        let view = column.view.iter();
        let view = view.flat_map(|v| [Cell::Number(exact, DECIMALS), Cell::text(&v.policy)]);
        key.into_iter().chain(view).chain(names.clone()).chain(rest.clone()).collect()
    };
    beside_the_exact(place, column).into_iter().map(row).collect()
}

/// The column's cycles and the exact ones, for each part that either has.
fn beside_the_exact(place: &Place, column: &Column) -> BTreeMap<Part, [f64; 2]> {
    let mut parts: BTreeMap<_, _> =
        place.stack(column).parts().map(|(part, cycles)| (part, [cycles, 0.0])).collect();
    for (part, cycles) in place.exact(column.stage).parts() {
        parts.entry(column.view.as_ref().map_or(part, |view| view.told(part))).or_default()[1] +=
            cycles;
    }
    parts
}

/// Function, file, line and disassembly, as far as they hold for the whole place.
fn names(profiled: &Profiled, place: &Place) -> [Cell; 5] {
    let location = profiled.location(place.pc);
    let text = |text: Option<&str>| text.map_or(Cell::Blank, Cell::text);
    let line = location.line().filter(|_| matches!(place.by, By::Instruction | By::Line));
    [
        text(location.function.as_deref()),
        text(line.map(|(file, _)| file)),
        line.map_or(Cell::Blank, |(_, line)| Cell::Integer(line.into())),
        text(location.disassembly.as_deref().filter(|_| place.by == By::Instruction)),
        text(location.object.as_deref()),
    ]
}
