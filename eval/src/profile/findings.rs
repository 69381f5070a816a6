//! What costs most, and which instruction is behind it. [`wording`](super::wording) says why.

use std::collections::BTreeMap;

use cyclestack_spec::{Cause, Causes, Pc, Stage, State};

use super::Profiled;
use super::activity::{Activity, Hold};
use super::places::{By, Place, rank};
use super::stack::Part;

/// The least share of a stage's time that is reported, in percent.
const NOTABLE_PCT: f64 = 1.0;
/// The same, where one of DCPI's rules of thumb is met.
const SUSPECT_PCT: f64 = 0.1;
/// What rests on fewer samples is not significant.
pub(super) const SIGNIFICANT: u64 = 100;

/// A kind of lost time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Problem {
    /// Dispatch slots on the wrong path after it.
    Mispredictions,
    /// Dispatch slots lost to fetching it again.
    Replays,
    /// Dispatch slots lost to its exceptions and serialising flushes.
    Traps,
    /// Commit stalls with it at the head of the window.
    RetireDelay,
    /// Dispatch stalls that it ends, and that no other finding explains.
    Holder,
    /// Dispatch starves in its function.
    FrontEnd,
}

impl Problem {
    /// The stage at which its cost is measured.
    pub fn stage(self) -> Stage {
        if self == Problem::RetireDelay { Stage::Commit } else { Stage::Dispatch }
    }

    /// Whether time in this part of an instruction's own stack is its cost.
    fn costs(self, part: Part) -> bool {
        let replay = part.causes.contains(Cause::Replay);
        let trap = !(part.causes & Causes::of(&[Cause::Exception, Cause::Serialize])).is_empty();
        let flush = part.state == Some(State::Flush);
        match self {
            Problem::Mispredictions => flush && !replay && !trap,
            Problem::Replays => flush && replay,
            Problem::Traps => flush && trap,
            Problem::RetireDelay => part.state == Some(State::Stall),
            Problem::FrontEnd => part.state == Some(State::Starved),
            Problem::Holder => false,
        }
    }

    /// Whether DCPI's rule of thumb suspects an instruction: mispredicted over 10% of the time,
    /// under 100 retires for each replay trap, or a mean retire delay over 20 cycles.
    fn suspects(self, activity: &Activity) -> bool {
        match self {
            Problem::Mispredictions => activity.mean(activity.mispredictions) > 0.1,
            Problem::Replays => activity.mean(activity.replays) > 0.01,
            Problem::RetireDelay => activity.mean(activity.retire_delay) > 20.0,
            Problem::Traps | Problem::Holder | Problem::FrontEnd => false,
        }
    }
}

/// One instruction's part in one kind of lost time.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub problem: Problem,
    pub pc: Pc,
    /// Its cost at [`Problem::stage`], and that in percent of the stage's time.
    pub cycles: f64,
    pub percent: f64,
    /// The largest part of that cost.
    pub causes: Causes,
    /// Whether it meets DCPI's rule of thumb.
    pub suspect: bool,
    /// The executions on which it rests.
    pub samples: u64,
    /// The dispatch stalls that end with its progress, or with that of what it feeds; longest first.
    pub holds: Vec<Hold>,
    /// What each policy that samples its stage makes of its place.
    pub sightings: Vec<Sighting>,
}

/// A place's time as one policy sees it.
#[derive(Clone, Debug, serde::Serialize)]
pub(super) struct Sighting {
    pub policy: String,
    pub seen_pct: f64,
    pub exact_pct: f64,
    /// The policy's samples times the share that it sees.
    pub samples: u64,
    pub significant: bool,
}

impl Finding {
    pub fn significant(&self) -> bool {
        self.samples >= SIGNIFICANT
    }
}

impl Profiled {
    /// The findings, costliest first.
    pub(super) fn findings(&self) -> Vec<Finding> {
        use Problem::{FrontEnd, Holder, Mispredictions, Replays, RetireDelay, Traps};
        let notable = |finding: &Finding| {
            finding.percent >= if finding.suspect { SUSPECT_PCT } else { NOTABLE_PCT }
        };
        let instructions = self.places(By::Instruction);
        let mut findings: Vec<_> = (instructions.iter())
            .flat_map(|place| {
                [Mispredictions, Replays, Traps, RetireDelay].map(|p| self.finding(p, place))
            })
            .filter(notable)
            .collect();

        // Starved time is spread thin, so it is summed first, and shown at its worst instruction.
        let instruction = |pc: Pc| instructions.binary_search_by_key(&pc, |place| place.pc).ok();
        let starved =
            |&index: &usize| instructions[index].exact(Stage::Dispatch).within(State::Starved);
        let regions = if self.knows(By::Function) { By::Function } else { By::Block };
        for region in self.places(regions) {
            let members = region.members.iter().filter_map(|&pc| instruction(pc));
            let worst = members.max_by(|a, b| starved(a).total_cmp(&starved(b)));
            let pc = worst.map_or(region.pc, |index| instructions[index].pc);
            findings
                .extend(Some(Finding { pc, ..self.finding(FrontEnd, &region) }).filter(notable));
        }

        for (holder, holds) in self.holds_by_holder() {
            let chain = std::iter::once(holder).chain(self.activities.feeders(holder));
            let delay_of =
                |pc| findings.iter().position(|f| f.problem == RetireDelay && f.pc == pc);
            let cycles = holds.iter().map(|hold| hold.cycles).sum();
            if let Some(index) = chain.into_iter().find_map(delay_of) {
                findings[index].holds.extend(holds);
                rank(&mut findings[index].holds, |hold| hold.cycles);
                continue;
            }
            let finding = Finding {
                problem: Holder,
                pc: holder,
                cycles,
                percent: self.exact(Stage::Dispatch).percent(cycles),
                causes: holds.first().map(|hold| hold.resources).unwrap_or_default(),
                suspect: false,
                samples: self.activity(holder).executions,
                holds,
                sightings: Vec::new(),
            };
            findings.extend(Some(finding).filter(notable));
        }
        rank(&mut findings, |finding| finding.percent);
        findings
    }

    fn finding(&self, problem: Problem, place: &Place) -> Finding {
        let exact = self.exact(problem.stage());
        let stack = place.stack(exact);
        let cycles = stack.sum(|part| problem.costs(part));
        let parts = stack.parts().filter(|&(part, _)| problem.costs(part));
        let largest = parts.max_by(|a, b| a.1.total_cmp(&b.1));
        let views = self.views().iter().filter(|column| column.stage == exact.stage);
        let sightings = views.filter_map(|column| {
            let (view, seen_pct) = (column.view.as_ref()?, place.percent(column));
            let samples = (view.samples as f64 * seen_pct / 100.0).round() as u64;
            Some(Sighting {
                policy: view.policy.clone(),
                seen_pct,
                exact_pct: place.percent(exact),
                samples,
                significant: samples >= SIGNIFICANT,
            })
        });
        Finding {
            problem,
            pc: place.pc,
            cycles,
            percent: exact.percent(cycles),
            causes: largest.map(|(part, _)| part.causes).unwrap_or_default(),
            suspect: problem.suspects(self.activity(place.pc)),
            samples: place.members.iter().map(|&pc| self.activity(pc).executions).sum(),
            holds: Vec::new(),
            sightings: sightings.collect(),
        }
    }

    /// Each holder's holds, longest first.
    pub(super) fn holds_by_holder(&self) -> BTreeMap<Pc, Vec<Hold>> {
        let mut holders: BTreeMap<Pc, Vec<Hold>> = BTreeMap::new();
        for &hold in &self.activities.holds {
            holders.entry(hold.holder).or_default().push(hold);
        }
        holders.values_mut().for_each(|holds| rank(holds, |hold| hold.cycles));
        holders
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_of_thumb_is_met_just_past_its_threshold() {
        let ran = |mispredictions, replays, retire_delay| {
            let activity = Activity {
                executions: 1000,
                mispredictions,
                replays,
                retire_delay,
                ..Activity::default()
            };
            [Problem::Mispredictions, Problem::Replays, Problem::RetireDelay]
                .map(|problem| problem.suspects(&activity))
        };
        assert_eq!(ran(100, 10, 20_000), [false; 3]);
        assert_eq!(ran(101, 11, 20_001), [true; 3]);
    }
}
