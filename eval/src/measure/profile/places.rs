//! Gathers instructions into places: lines, blocks or functions, each with its stacks.

use std::collections::BTreeMap;

use cyclestack_spec::{Causes, Pc, Stage};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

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
    pub members: SmallVec<[Pc; 1]>,
    stacks: Box<[Stack]>,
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
            (_, By::Line) if self.recorded => "a recording holds none, so give the program itself",
            (None, By::Line) => "give the traced executable, built with -g, with --elf",
            (None, _) => "give the traced executable, not stripped, with --elf",
            (Some(_), By::Line) => "give an executable built with -g, or use --by function",
            (Some(_), _) => "give an executable that is not stripped, or use --by block",
        };
        Err(Error::new(format!("no {}s are known; {advice}", by.name())).about(&self.name))
    }

    /// Every place that some column charges, in order of address.
    pub(crate) fn places(&self, by: By) -> Vec<Place> {
        let (mut places, mut index_of) = (Vec::<Place>::new(), FxHashMap::default());
        let mut unread: Vec<_> = self.columns.iter().map(|column| &column.charges[..]).collect();
        while let Some(pc) = unread.iter().filter_map(|charges| Some(charges.first()?.pc)).min() {
            let function = || self.code.function(pc).map(|function| function.range.start);
            let key = match by {
                By::Instruction => None,
                By::Line => Some((function(), self.location(pc).line())),
                By::Block => Some((Some(self.code.block(pc)), None)),
                By::Function => Some((function(), None)),
            };
            let index =
                key.map_or(places.len(), |key| *index_of.entry(key).or_insert(places.len()));
            match places.get_mut(index) {
                Some(place) => place.members.push(pc),
                None => {
                    let stacks = self.columns.iter().map(|it| it.total.emptied()).collect();
                    places.push(Place { by, pc, members: smallvec![pc], stacks });
                }
            }
            for (stack, charges) in places[index].stacks.iter_mut().zip(&mut unread) {
                let (own, rest) =
                    charges.split_at(charges.iter().take_while(|it| it.pc == pc).count());
                own.iter().for_each(|charge| stack.add(charge.part, charge.ticks));
                *charges = rest;
            }
        }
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
        match (place.by, location.source()) {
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
