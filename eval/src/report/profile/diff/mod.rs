//! What changed between two executions, place by place.

mod formats;

use std::collections::{BTreeMap, BTreeSet};

use cyclestack_model::original_name;
use cyclestack_spec::{Granularity, Pc, Shares, Stage};

use crate::error::{Error, Result};
use crate::measure::profile::locations::{SourceAge, file_name};
use crate::measure::profile::places::{NO_FUNCTION, Place, rank};
use crate::measure::profile::stack::{Part, Stack};
use crate::measure::profile::{By, Profiled};
use crate::run::distinct;

/// Two profiles: before, and after.
pub(crate) struct Diff {
    sides: [Profiled; 2],
    /// The finest places that are compared.
    by: By,
    /// Whether some address holds another instruction after than before.
    edited: bool,
    /// Whether their addresses can be matched.
    same_code: bool,
}

/// What a place is known by on both sides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Address(Pc),
    Function(Option<&'a str>),
    /// A function, a file's name and a line number.
    Line(Option<&'a str>, Option<(&'a str, u32)>),
    /// A function, and the text of a line.
    Text(Option<&'a str>, &'a str),
}

/// The cycles before and after, for each part at each stage.
#[derive(Default)]
struct Changes(BTreeMap<(Stage, Part), [f64; 2]>);

impl Changes {
    fn add(&mut self, side: usize, stage: Stage, stack: &Stack) {
        for (part, cycles) in stack.parts() {
            self.0.entry((stage, part)).or_default()[side] += cycles;
        }
    }

    fn parts(&self, stage: Stage) -> impl Iterator<Item = (Part, [f64; 2])> {
        let at_stage = self.0.iter().filter(move |((at, _), _)| *at == stage);
        at_stage.map(|(&(_, part), &cycles)| (part, cycles))
    }

    fn at(&self, stage: Stage) -> [f64; 2] {
        self.parts(stage).fold([0.0; 2], |sum, (_, part)| [sum[0] + part[0], sum[1] + part[1]])
    }

    /// The part that changed most at a stage.
    fn largest(&self, stage: Stage) -> Option<(Part, [f64; 2])> {
        self.parts(stage).max_by(|a, b| change(a.1).abs().total_cmp(&change(b.1).abs()))
    }
}

fn change([before, after]: [f64; 2]) -> f64 {
    after - before
}

/// One place on both sides.
#[derive(Default)]
struct Row {
    /// Its short name on each side where it ran.
    labels: [Option<String>; 2],
    function: String,
    /// Its source or disassembly.
    text: String,
    /// Whether a side's source is newer than its executable, so that no text holds for both.
    outdated: bool,
    changes: Changes,
}

impl Diff {
    /// Compares by `by`, or else by the finest of line, function and address that both sides know.
    pub fn new(mut sides: [Profiled; 2], by: Option<By>) -> Result<Diff> {
        let known = |&by: &By| sides.iter().all(|side| side.knows(by));
        let by = by.or([By::Line, By::Function].into_iter().find(known)).unwrap_or(By::Instruction);
        let [before, after] = &sides;
        // A trace and our disassembler spell the same instruction differently.
        let comparable = before.core.is_some() == after.core.is_some();
        let common =
            || before.locations.iter().filter_map(|(pc, at)| Some((at, after.locations.get(pc)?)));
        let edited = common().any(|(ours, theirs)| {
            let texts = ours.disassembly.as_ref().zip(theirs.disassembly.as_ref());
            comparable && texts.is_some_and(|(ours, theirs)| ours != theirs)
        });
        let same_code = !edited && common().next().is_some();
        if matches!(by, By::Instruction | By::Block) && !same_code {
            return Err(Error::new(format!(
                "{} and {} run different code, so their addresses cannot be matched; use --by line \
                 or --by function, with symbols for both (--elf A,B for traces)",
                before.name, after.name
            )));
        }
        if edited {
            notice_quick_edits(&mut sides);
        }
        Ok(Diff { sides, by, edited, same_code })
    }

    /// For each side that has them, the source files that are newer than its executable, in words.
    pub fn remarks(&self) -> Vec<String> {
        distinct(
            self.sides.iter().flat_map(|it| it.remarks.iter().cloned().chain(it.newer_sources())),
        )
    }

    fn stages(&self) -> &[Stage] {
        &self.sides[0].stages
    }

    /// How many times as fast the run has become, in cycles.
    fn speed_up(&self) -> f64 {
        self.sides[0].cycles() / self.sides[1].cycles()
    }

    /// The percentage of the time that the sides put on different instructions, if they ran the same code.
    fn distance_pct(&self, stage: Stage) -> Option<f64> {
        let shares = |side: &Profiled| {
            Shares::new(side.stacks.at(stage), Granularity::Instruction, &side.code)
        };
        self.same_code.then(|| 100.0 * shares(&self.sides[0]).error(&shares(&self.sides[1])))
    }

    fn totals(&self) -> Changes {
        let mut changes = Changes::default();
        for (index, side) in self.sides.iter().enumerate() {
            side.shown().for_each(|column| changes.add(index, column.stage, &column.total));
        }
        changes
    }

    /// Every place of either side, the most changed first.
    fn rows(&self, by: By) -> Vec<Row> {
        let shared = self.shared_files();
        let readable =
            |side: &Profiled| side.locations.values().any(|location| location.source().is_some());
        let by_text = |path: &str| !shared.contains(path) && self.sides.iter().all(readable);
        let mut rows: BTreeMap<Key, Row> = BTreeMap::new();
        for (index, side) in self.sides.iter().enumerate() {
            for place in side.places(by) {
                let row = rows.entry(key(side, &place, by_text)).or_default();
                let location = side.location(place.pc);
                row.function =
                    location.function.as_deref().map_or(NO_FUNCTION, original_name).into();
                row.labels[index].get_or_insert_with(|| match by {
                    By::Function => row.function.clone(),
                    By::Instruction => place.pc.to_string(),
                    By::Line | By::Block => side.label(&place),
                });
                let text = match by {
                    By::Instruction => location.disassembly.as_deref(),
                    By::Line => location.source(),
                    By::Block | By::Function => None,
                };
                row.outdated |= by == By::Line && location.source_age == SourceAge::Newer;
                match text {
                    _ if row.outdated => row.text.clear(),
                    Some(text) => text.clone_into(&mut row.text),
                    None => {}
                }
                self.stages()
                    .iter()
                    .for_each(|&stage| row.changes.add(index, stage, place.exact(stage)));
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rank(&mut rows, |row| self.weight(row));
        rows
    }

    /// The paths of the source files that both sides name.
    fn shared_files(&self) -> BTreeSet<&str> {
        let [before, after] = self.sides.each_ref().map(files);
        &before & &after
    }

    /// A row's largest change at any stage, in cycles.
    fn weight(&self, row: &Row) -> f64 {
        self.stages().iter().map(|&stage| change(row.changes.at(stage)).abs()).fold(0.0, f64::max)
    }
}

/// A file that was written between two builds of different code has been edited, however soon
/// after the first.
fn notice_quick_edits(sides: &mut [Profiled; 2]) {
    for (side, other) in [(0, 1), (1, 0)] {
        let between =
            &sides[side].sources(SourceAge::Alike) & &sides[other].sources(SourceAge::Older);
        let between: BTreeSet<String> = between.into_iter().map(String::from).collect();
        for location in sides[side].locations.values_mut() {
            if location.line().is_some_and(|(path, _)| between.contains(path)) {
                location.source_age = SourceAge::Newer;
            }
        }
    }
}

fn files(side: &Profiled) -> BTreeSet<&str> {
    side.locations.values().filter_map(|location| Some(location.line()?.0)).collect()
}

/// An edit moves the lines after it, so in a file that `by_text` names, lines go by their text.
fn key<'a>(side: &'a Profiled, place: &Place, by_text: impl Fn(&str) -> bool) -> Key<'a> {
    let location = side.location(place.pc);
    let function = location.function.as_deref().map(original_name);
    match (place.by, location.line(), location.source()) {
        (By::Instruction | By::Block, ..) => Key::Address(place.pc),
        (By::Function, ..) => Key::Function(function),
        (By::Line, Some((path, _)), Some(text)) if by_text(path) => Key::Text(function, text),
        (By::Line, line, _) => {
            Key::Line(function, line.map(|(path, line)| (file_name(path), line)))
        }
    }
}
