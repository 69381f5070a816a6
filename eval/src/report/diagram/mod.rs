//! A few cycles of an execution, with the owner of every slot under the rule and under policies.

mod excerpt;
mod text;

use std::ops::RangeInclusive;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::{
    Component, Counter, Cycle, Execution, Granularity, Sample, Stage, State, rule,
};

pub(crate) use excerpt::Around;

use crate::report::table::{Cell, Table};

/// Records, and for each view who owns each of their cycles.
pub(crate) struct Diagram<'a> {
    execution: &'a Execution,
    cycles: RangeInclusive<Cycle>,
    views: Vec<View>,
}

/// The owners at one stage, by the rule or by a policy.
struct View {
    stage: Stage,
    name: String,
    /// Whether its owners come with states, and whether with causes too.
    states: bool,
    causes: bool,
    /// What a row of it is: a slot, a share of a cycle, or a counted op.
    row: &'static str,
    /// For each cycle, its rows.
    cycles: Vec<Vec<Slot>>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// None where a sample was lost.
    owner: Option<Component>,
    /// Whether the rule gives the slot to another.
    wrong: bool,
}

impl<'a> Diagram<'a> {
    /// `execution` must hold every record that bears on `cycles`.
    pub fn new(execution: &'a Execution, cycles: RangeInclusive<Cycle>) -> Diagram<'a> {
        Diagram { execution, cycles, views: Vec::new() }
    }

    fn each_cycle(&self) -> impl Iterator<Item = Cycle> + use<> {
        (self.cycles.start().0..=self.cycles.end().0).map(Cycle)
    }

    fn exact(&self, stage: Stage, cycle: Cycle) -> Vec<Component> {
        rule::owners(self.execution, stage, cycle)
            .into_iter()
            .map(|owner| owner.component)
            .collect()
    }

    fn row_of(stage: Stage) -> &'static str {
        match stage {
            Stage::Dispatch => "slot",
            Stage::Commit => "share",
        }
    }

    /// Adds the owners that the rule gives.
    pub fn add_exact(&mut self, stage: Stage) {
        let slots = |cycle| {
            self.exact(stage, cycle)
                .into_iter()
                .map(|owner| Slot { owner: Some(owner), wrong: false })
                .collect()
        };
        let cycles = self.each_cycle().map(slots).collect();
        self.views.push(View {
            stage,
            name: "exact".into(),
            states: true,
            causes: true,
            row: Diagram::row_of(stage),
            cycles,
        });
    }

    /// Adds whom a policy blames for each trigger.
    pub fn add_policy(&mut self, policy: &AnyPolicy, stage: Stage, samples: &[Sample]) {
        let about = policy.about();
        // The sample of a burst is not of its trigger's cycle.
        let by_cycle = about.counter == Counter::Cycles && !about.seldom_repeats;
        let causes = about.causes_at.contains(&stage);
        let mut charges = samples.iter().flat_map(|sample| sample.charges.as_slice());
        let states = causes || charges.any(|(owner, _)| owner.state != State::Base);
        let strict = about.exact == Some(Granularity::Component);
        let choices = policy.choices(&self.execution.machine) as usize;
        let recorded = |component: Component| component.as_recorded(stage, &self.execution.machine);
        let slots = |cycle| {
            let samples = samples
                .iter()
                .filter(|sample| sample.triggered == cycle)
                .map(|sample| sample.charges.as_slice());
            let exact = self.exact(stage, cycle);
            let rows = if by_cycle { exact.len().div_ceil(choices) } else { 1 };
            let slots = samples.flat_map(|charges| spread(charges, rows)).enumerate().map(
                |(row, owner)| {
                    let (owner, truth) =
                        (owner.map(recorded), exact.get(row).or(exact.last()).copied());
                    let same = owner == truth
                        || !strict && owner.map(|owner| owner.pc) == truth.map(|truth| truth.pc);
                    Slot { owner, wrong: by_cycle && !same }
                },
            );
            slots.collect()
        };
        let cycles = self.each_cycle().map(slots).collect();
        let row = match about.counter {
            _ if by_cycle => Diagram::row_of(stage),
            Counter::Cycles => "charge",
            _ => "op",
        };
        self.views.push(View { stage, name: policy.to_string(), states, causes, row, cycles });
    }

    /// One row for each slot of each view.
    pub fn table(&self) -> Table {
        let mut table = Table::new(["stage", "view", "cycle", "slot", "pc", "state", "causes"]);
        for view in &self.views {
            for (cycle, slots) in self.each_cycle().zip(&view.cycles) {
                for (slot, Slot { owner, .. }) in (1..).zip(slots) {
                    let place = [
                        Cell::text(view.stage),
                        Cell::text(&view.name),
                        Cell::Integer(cycle.0),
                        Cell::Integer(slot),
                    ];
                    let names = [
                        owner.map(|o| o.pc.to_string()),
                        owner.filter(|_| view.states).map(|o| o.state.to_string()),
                        owner.filter(|_| view.causes).map(|o| o.causes.to_string()),
                    ];
                    table.push(
                        place
                            .into_iter()
                            .chain(names.map(|name| name.map_or(Cell::Blank, Cell::Text))),
                    );
                }
            }
        }
        table
    }
}

/// A sample's charges over `rows` rows, or over one each if they are more, in proportion to their weights.
fn spread(charges: &[(Component, u64)], rows: usize) -> Vec<Option<Component>> {
    if charges.len() >= rows.max(1) {
        return charges.iter().map(|&(component, _)| Some(component)).collect();
    }
    let total: u128 = charges.iter().map(|&(_, weight)| u128::from(weight)).sum();
    let at_middle_of = |row: usize| {
        let mut so_far = 0;
        charges.iter().find_map(|&(component, weight)| {
            so_far += u128::from(weight);
            (2 * so_far * rows as u128 >= (2 * row as u128 + 1) * total).then_some(component)
        })
    };
    (0..rows).map(at_middle_of).collect()
}
