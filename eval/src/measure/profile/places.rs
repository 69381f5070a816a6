//! Gathers instructions into places: lines, blocks or functions, each with its stacks.

use std::collections::BTreeMap;

use cyclestack_spec::{Causes, Pc, Stage};

use super::Profiled;
use super::activity::Hold;
use super::columns::Column;
use super::stack::Stack;
use crate::error::{Error, Result};

/// What stands for code outside every known function.
pub(crate) const NO_FUNCTION: &str = "(no symbol)";

/// What counts as one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum By {
    #[value(alias = "component")]
    Instruction,
    Line,
    Block,
    Function,
}

impl By {
    pub(crate) fn name(self) -> &'static str {
        match self {
            By::Instruction => "instruction",
            By::Line => "line",
            By::Block => "block",
            By::Function => "function",
        }
    }
}

/// Some instructions, and their time in every column.
pub(crate) struct Place {
    pub by: By,
    /// Its lowest address.
    pub pc: Pc,
    /// Ascending.
    pub members: Vec<Pc>,
    stacks: Vec<Stack>,
}

impl Place {
    pub fn stack(&self, column: &Column) -> &Stack {
        &self.stacks[column.index]
    }

    pub fn exact(&self, stage: Stage) -> &Stack {
        &self.stacks[stage as usize]
    }

    /// Its share of a column.
    pub fn percent(&self, column: &Column) -> f64 {
        column.percent(self.stack(column).cycles())
    }

    /// Its largest share of any of these columns.
    pub fn weight<'a>(&self, columns: impl IntoIterator<Item = &'a Column>) -> f64 {
        columns.into_iter().map(|column| self.percent(column)).fold(0.0, f64::max)
    }
}

/// Sorts by `weight`, largest first; equals keep their order.
pub(crate) fn rank<T>(items: &mut [T], weight: impl Fn(&T) -> f64) {
    // The bits of a float that is not negative are ordered as it is.
    items.sort_by_cached_key(|item| std::cmp::Reverse(weight(item).abs().to_bits()));
}

impl Profiled {
    /// Whether the input says enough to tell such places apart.
    pub(crate) fn knows(&self, by: By) -> bool {
        match by {
            By::Instruction | By::Block => true,
            By::Line => self.locations.values().any(|location| location.line().is_some()),
            By::Function => self.code.has_functions(),
        }
    }

    /// Refuses places that the input cannot tell apart.
    pub(crate) fn require(&self, by: By) -> Result<()> {
        let advice = match (&self.core, by) {
            _ if self.knows(by) => return Ok(()),
            (None, By::Line) => "give the traced executable, built with -g, with --elf",
            (None, _) => "give the traced executable, not stripped, with --elf",
            (Some(_), By::Line) => "give an executable built with -g, or use --by function",
            (Some(_), _) => "give an executable that is not stripped, or use --by block",
        };
        Err(Error::new(format!("no {}s are known; {advice}", by.name())).about(&self.name))
    }

    /// Every place that some column charges, in order of address.
    pub(crate) fn places(&self, by: By) -> Vec<Place> {
        let mut places: BTreeMap<_, Place> = BTreeMap::new();
        for column in &self.columns {
            for charge in &column.charges {
                let function = || self.code.function(charge.pc).map(|f| f.range.start);
                let key = match by {
                    By::Instruction => (Some(charge.pc), None),
                    By::Line => (function(), self.location(charge.pc).line()),
                    By::Block => (Some(self.code.block(charge.pc)), None),
                    By::Function => (function(), None),
                };
                let place = places.entry(key).or_insert_with(|| Place {
                    by,
                    pc: charge.pc,
                    members: Vec::new(),
                    stacks: self.columns.iter().map(|column| column.total.emptied()).collect(),
                });
                place.pc = place.pc.min(charge.pc);
                place.members.push(charge.pc);
                place.stacks[column.index].add(charge.part, charge.ticks);
            }
        }
        let mut places: Vec<_> = places.into_values().collect();
        for place in &mut places {
            place.members.sort();
            place.members.dedup();
        }
        places.sort_by_key(|place| place.pc);
        places
    }

    /// The places, costliest first by the exact stacks that are shown.
    pub(crate) fn ranked(&self, by: By) -> Vec<Place> {
        let mut places = self.places(by);
        rank(&mut places, |place| place.weight(self.stages.iter().map(|&stage| self.exact(stage))));
        places
    }

    /// As in `0x10162 ld a3,8(a5)`.
    pub(crate) fn instruction(&self, pc: Pc) -> String {
        match &self.location(pc).disassembly {
            Some(text) => format!("{pc} {text}"),
            None => pc.to_string(),
        }
    }

    /// A short name for a place.
    pub(crate) fn label(&self, place: &Place) -> String {
        let location = self.location(place.pc);
        let function = || location.function.as_deref().unwrap_or(NO_FUNCTION);
        match place.by {
            By::Instruction => self.instruction(place.pc),
            By::Line => location.short_line().unwrap_or_else(|| "(no line)".into()),
            By::Block => format!("{}..{}", place.pc, place.members.last().unwrap_or(&place.pc)),
            By::Function => function().into(),
        }
    }

    /// What else tells a reader where the place is.
    pub(crate) fn context(&self, place: &Place) -> String {
        let location = self.location(place.pc);
        match (place.by, &location.source) {
            (By::Function, _) => String::new(),
            (By::Line, Some(source)) => format!("{}: {source}", location.callers().join(" > ")),
            (By::Line, None) => location.callers().join(" > "),
            (By::Instruction | By::Block, _) => location.whereabouts(),
        }
    }

    /// For whom the place waited at dispatch, longest first.
    pub(crate) fn holders(&self, place: &Place) -> Vec<Hold> {
        let mut cycles: BTreeMap<(Pc, Causes), f64> = BTreeMap::new();
        for hold in place.members.iter().flat_map(|&pc| self.activities.holds_of(pc)) {
            *cycles.entry((hold.holder, hold.resources)).or_default() += hold.cycles;
        }
        let hold =
            |((holder, resources), cycles)| Hold { waiter: place.pc, holder, resources, cycles };
        let mut holds: Vec<_> = cycles.into_iter().map(hold).collect();
        rank(&mut holds, |hold| hold.cycles);
        holds
    }
}
