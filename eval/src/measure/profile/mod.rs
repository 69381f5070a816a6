//! Profiles for people: the stacks of one execution, with names, holders and findings.

pub(crate) mod activity;
pub(crate) mod columns;
pub(crate) mod findings;
pub(crate) mod locations;
pub(crate) mod places;
pub(crate) mod stack;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use cyclestack_model::Summary;
use cyclestack_spec::{Caveat, CodeMap, Pc, Stacks, Stage, State};

pub(crate) use places::By;

use crate::error::Result;
use crate::measure::Experiment;
use crate::measure::experiment::play_together;
use crate::run::{Input, Played, TOP_DOWN, in_order};
use activity::{Activities, Activity, Counter};
use columns::Column;
use locations::Location;

/// What to find out about an execution.
pub(crate) struct Request {
    /// The stages that are shown.
    pub stages: Vec<Stage>,
    /// The places that were asked for, which the input must be able to tell apart.
    pub by: Option<By>,
    /// The policies whose views stand beside the exact stacks, at one rate.
    pub sampling: Option<Experiment>,
    /// Whether to count what findings and holders need.
    pub activity: bool,
    pub threads: NonZeroUsize,
}

/// One execution's stacks, and all that is known of its instructions.
pub(crate) struct Profiled {
    pub name: String,
    /// The core's name and its counters; none for a trace.
    pub core: Option<(String, Summary)>,
    pub stacks: Stacks,
    pub code: CodeMap,
    pub caveats: Vec<Caveat>,
    pub coverage_pct: Option<f64>,
    pub remarks: Vec<String>,
    /// Whether flushes and replays were worked out from squashed records, and not recorded.
    pub flushes_inferred: bool,
    pub stages: Vec<Stage>,
    /// The exact stacks in the order of [`Stage::BOTH`], then the policies' views.
    pub columns: Vec<Column>,
    /// Every address that a column or a hold names.
    pub locations: BTreeMap<Pc, Location>,
    pub activities: Activities,
    /// Whether it is a recording, which holds no activities and no source lines.
    pub recorded: bool,
}

impl Profiled {
    /// Runs `input`.
    pub fn of(input: &Input, request: &Request) -> Result<Profiled> {
        request.sampling.iter().try_for_each(Experiment::validate)?;
        let mut run = input.open(request.threads)?;
        let (exact, mut activities) = (Experiment::new(Vec::new()), Activities::default());
        let mut gather = |counter: Counter, weight| match weight {
            Some(weight) => activities.add(counter.finish(), weight),
            None => activities = counter.finish(),
        };
        let beside = request.activity.then_some(&mut gather as _);
        let experiment = request.sampling.as_ref().unwrap_or(&exact);
        let (mut seen, played) = play_together(&[experiment], &mut run, request.threads, beside)?;
        let observation = seen.remove(0);
        let columns = columns::of(&observation, experiment).map_err(|it| it.about(input.name()))?;
        let Played { code, caveats, coverage_pct, flushes_inferred, remarks, .. } = played;
        let caveats = in_order(caveats.into_iter().chain(experiment.caveats(&observation)?));

        let charged = columns.iter().flat_map(|column| column.charges.iter().map(|c| c.pc));
        let pcs: BTreeSet<Pc> =
            charged.chain(activities.holds.iter().map(|hold| hold.holder)).collect();
        let profiled = Profiled {
            name: input.name().into(),
            core: input.core_name().map(String::from).zip(run.counters()),
            locations: locations::describe(&run, &code, pcs),
            stacks: observation.stacks,
            stages: request.stages.clone(),
            code,
            caveats,
            coverage_pct,
            remarks,
            flushes_inferred,
            columns,
            activities,
            recorded: input.recording().is_some(),
        };
        request.by.map_or(Ok(()), |by| profiled.require(by))?;
        run.tell();
        Ok(profiled)
    }

    /// The input and its core.
    pub fn title(&self) -> String {
        match &self.core {
            Some((core, _)) => format!("{} on {core}", self.name),
            None => self.name.clone(),
        }
    }

    /// The length of the run: the time of the commit stage.
    pub fn cycles(&self) -> f64 {
        self.exact(Stage::Commit).cycles
    }

    /// Whether both committed each address equally often.
    pub fn ran_the_same_as(&self, other: &Profiled) -> bool {
        let [ours, theirs] = [self, other].map(|side| {
            let slots = side.stacks.at(Stage::Dispatch).ticks();
            slots.filter(|(key, _)| key.state == State::Base)
        });
        ours.eq(theirs)
    }

    pub fn ipc(&self) -> f64 {
        self.stacks.instructions() as f64 / self.cycles()
    }

    pub fn exact(&self, stage: Stage) -> &Column {
        &self.columns[stage as usize]
    }

    /// The columns of the stages that are shown.
    pub fn shown(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| self.stages.contains(&column.stage))
    }

    /// The policies' columns.
    pub fn views(&self) -> &[Column] {
        &self.columns[Stage::BOTH.len()..]
    }

    /// The policies' columns, or with none the exact ones: what a format with one value holds.
    pub fn subjects(&self) -> impl Iterator<Item = &Column> {
        self.shown().filter(|column| column.view.is_some() || self.views().is_empty())
    }

    /// Each top-down share's name, state and percentage.
    pub fn top_down(&self) -> [(&'static str, State, f64); 4] {
        let dispatch = self.exact(Stage::Dispatch);
        TOP_DOWN.map(|(name, state)| (name, state, dispatch.percent(dispatch.total.within(state))))
    }

    pub fn location(&self, pc: Pc) -> &Location {
        self.locations.get(&pc).unwrap_or(Location::UNKNOWN)
    }

    pub fn activity(&self, pc: Pc) -> &Activity {
        self.activities.at(pc)
    }
}
