//! What costs most, and which instruction is behind it. The reports say why.

use std::collections::BTreeMap;

use cyclestack_spec::{Cause, Causes, Pc, Stage, State};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Profiled;
use super::activity::{Activity, Hold};
use super::places::{By, Place, rank};
use super::stack::Part;

/// The least share of a stage's time that is reported, in percent.
const NOTABLE_PCT: f64 = 1.0;
/// The same, where one of DCPI's rules of thumb is met.
const SUSPECT_PCT: f64 = 0.1;
/// The same, for what is left of one kind of loss when its findings are taken away.
const SPREAD_PCT: f64 = 5.0;
/// What rests on fewer samples is not significant.
pub(crate) const SIGNIFICANT: u64 = 100;

/// A kind of lost time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Problem {
    /// Dispatch slots on the wrong path after it.
    Mispredictions,
    /// Dispatch slots lost to fetching it again.
    Replays,
    /// Dispatch slots lost to its exceptions and serialising flushes.
    Traps,
    /// Commit stalls for it, or starves while it is kept out of the window: by a full store queue,
    /// or by what a trace does not record.
    RetireDelay,
    /// Dispatch stalls that it ends, and that no other finding explains.
    Holder,
    /// Dispatch starves before it.
    FrontEnd,
}

impl Problem {
    /// The stage at which its cost is measured.
    pub fn stage(self) -> Stage {
        if self == Problem::RetireDelay { Stage::Commit } else { Stage::Dispatch }
    }

    /// The cycles that it costs one instruction, with their causes.
    fn cost(self, place: &Place, activity: &Activity) -> impl Iterator<Item = (Causes, f64)> {
        let parts = place.exact(self.stage()).parts();
        let own = parts.filter(move |&(part, _)| self.costs(part, activity));
        let kept_out = (self == Problem::RetireDelay).then_some(activity.kept_out as f64);
        own.map(|(part, cycles)| (part.causes, cycles)).chain(kept_out.map(|it| (Causes::NONE, it)))
    }

    /// Whether time in this part of an instruction's own stack is its cost.
    fn costs(self, part: Part, activity: &Activity) -> bool {
        if part.state == Some(State::Flush) && part.causes.contains(Cause::Unknown) {
            return self == Problem::of_inferred_flushes(activity);
        }
        let replay = part.causes.contains(Cause::Replay);
        let trap = !(part.causes & Causes::of(&[Cause::Exception, Cause::Serialize])).is_empty();
        let flush = part.state == Some(State::Flush);
        match self {
            Problem::Mispredictions => flush && !replay && !trap,
            Problem::Replays => flush && replay,
            Problem::Traps => flush && trap,
            Problem::RetireDelay => {
                let kept_out = part.causes.contains(Cause::StoreQueue)
                    && (part.causes & Causes::FETCH_MISSES).is_empty();
                // A replayed load runs again in an empty window, where even a hit stalls commit.
                let misses = Causes::of(&[Cause::DcacheMiss, Cause::DtlbMiss]);
                let rerun = replay && (part.causes & misses).is_empty();
                part.state == Some(State::Stall) && !rerun
                    || part.state == Some(State::Starved) && kept_out
            }
            Problem::FrontEnd => part.state == Some(State::Starved),
            Problem::Holder => false,
        }
    }

    /// The stacks give no cause for an inferred flush, so an instruction's commonest kind decides.
    fn of_inferred_flushes(activity: &Activity) -> Problem {
        let counts = [
            (activity.traps, Problem::Traps),
            (activity.replays, Problem::Replays),
            (activity.mispredictions + activity.redirects, Problem::Mispredictions),
        ];
        counts
            .into_iter()
            .max_by_key(|&(count, _)| count)
            .map_or(Problem::Mispredictions, |it| it.1)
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
pub(crate) struct Finding {
    pub problem: Problem,
    pub pc: Pc,
    /// If it sums instructions that are each too small to report: how many. `pc` is the largest.
    pub spread_over: Option<usize>,
    /// If it sums a loop-carried chain: each member with its cycles, costliest first. `pc` is the first.
    pub chain: Vec<(Pc, f64)>,
    /// Its cost at [`Problem::stage`], and that in percent of the stage's time.
    pub cycles: f64,
    pub percent: f64,
    /// The causes that each have a part in over half of that cost.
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
pub(crate) struct Sighting {
    pub policy: String,
    pub seen_pct: f64,
    pub exact_pct: f64,
    /// The policy's samples times the share that it sees.
    pub samples: u64,
    /// The same, times the exact share.
    pub expected_samples: u64,
    /// Whether either number is large enough: a place that a policy never sees is a certain miss.
    pub significant: bool,
}

impl Finding {
    pub fn significant(&self) -> bool {
        self.samples >= SIGNIFICANT
    }

    fn is_notable(&self) -> bool {
        self.percent >= if self.suspect { SUSPECT_PCT } else { NOTABLE_PCT }
    }

    fn is_about(&self, pc: Pc) -> bool {
        self.pc == pc || self.chain.iter().any(|&(member, _)| member == pc)
    }

    /// Whether it is the reason for holds that end with its own instruction.
    fn explains(&self, hold: &Hold) -> bool {
        match self.problem {
            Problem::Mispredictions | Problem::Replays | Problem::Traps => {
                hold.resources.contains(Cause::Recovery)
            }
            Problem::RetireDelay => !hold.resources.contains(Cause::Recovery),
            Problem::Holder | Problem::FrontEnd => false,
        }
    }
}

impl Profiled {
    /// The findings, costliest first.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        use Problem::{FrontEnd, Mispredictions, Replays, RetireDelay, Traps};
        if self.recorded {
            return Vec::new();
        }
        let instructions = self.places(By::Instruction);
        let (mut findings, mut spread) = (self.chains(&instructions), Vec::new());
        let chained: FxHashSet<Pc> =
            findings.iter().flat_map(|finding| &finding.chain).map(|&(pc, _)| pc).collect();
        let activities = Vec::from_iter(instructions.iter().map(|place| self.activity(place.pc)));
        for problem in [Mispredictions, Replays, Traps, RetireDelay, FrontEnd] {
            let (mut minor, exact) = (Vec::new(), self.exact(problem.stage()));
            let apart = |place: &Place| problem != RetireDelay || !chained.contains(&place.pc);
            for (place, activity) in instructions.iter().zip(&activities).filter(|it| apart(it.0)) {
                let cycles: f64 = problem.cost(place, activity).map(|(_, cycles)| cycles).sum();
                let large = exact.percent(cycles) >= SUSPECT_PCT;
                match large.then(|| self.finding(problem, &[place])).flatten() {
                    Some(finding) if finding.is_notable() => findings.push(finding),
                    _ if cycles > 0.0 => minor.push((place, cycles)),
                    _ => {}
                }
            }
            rank(&mut minor, |&(_, cycles)| cycles);
            let places: Vec<_> = minor.into_iter().map(|(place, _)| place).collect();
            spread.extend(self.finding(problem, &places).filter(|rest| rest.percent >= SPREAD_PCT));
        }
        let holders = self.share_out_holds(&mut findings);
        findings.extend(holders.into_iter().filter(Finding::is_notable).chain(spread));
        rank(&mut findings, |finding| finding.percent);
        findings
    }

    /// One finding for each notable loop-carried chain in which commit waits for several members.
    /// `instructions` are in order of address.
    fn chains(&self, instructions: &[Place]) -> Vec<Finding> {
        let chain = |members: Vec<Pc>| {
            let place = |pc| instructions.binary_search_by_key(pc, |place| place.pc).ok();
            let alone = |place| self.finding(Problem::RetireDelay, &[place]);
            let places = members.iter().filter_map(place).map(|index| &instructions[index]);
            let mut costs: Vec<_> = places.map(|place| (place, alone(place))).collect();
            let cycles = |own: &Option<Finding>| own.as_ref().map_or(0.0, |own| own.cycles);
            rank(&mut costs, |(_, own)| cycles(own));
            let slow = costs.iter().filter(|(_, own)| own.is_some()).map(|&(place, _)| place);
            let sum = self.finding(Problem::RetireDelay, &slow.collect::<Vec<_>>())?;
            let (Some(_), Some(first)) = (sum.spread_over, &costs[0].1) else { return None };
            Some(Finding {
                spread_over: None,
                chain: costs.iter().map(|(place, own)| (place.pc, cycles(own))).collect(),
                suspect: costs.iter().flat_map(|(_, own)| own).any(|own| own.suspect),
                samples: first.samples,
                ..sum
            })
        };
        let loops = self.feeder_loops(instructions).into_iter();
        loops.filter_map(chain).filter(Finding::is_notable).collect()
    }

    /// The members of each loop of feeders. No instruction is visited twice.
    fn feeder_loops(&self, instructions: &[Place]) -> Vec<Vec<Pc>> {
        let (mut reached_from, mut loops) = (FxHashMap::default(), Vec::new());
        for start in instructions.iter().map(|place| place.pc) {
            for pc in std::iter::successors(Some(start), |&pc| self.activity(pc).feeder) {
                if let Some(&earlier) = reached_from.get(&pc) {
                    let members = (earlier == start).then(|| self.activities.feeders(pc));
                    loops.extend(members.filter(|members| members.last() == Some(&pc)));
                    break;
                }
                reached_from.insert(pc, start);
            }
        }
        loops
    }

    /// What a problem costs these instructions, of which the first is the costliest.
    fn finding(&self, problem: Problem, places: &[&Place]) -> Option<Finding> {
        let (exact, pc) = (self.exact(problem.stage()), places.first()?.pc);
        let mut by_causes: BTreeMap<Causes, f64> = BTreeMap::new();
        for place in places {
            for (causes, cycles) in problem.cost(place, self.activity(place.pc)) {
                *by_causes.entry(causes).or_default() += cycles;
            }
        }
        let cycles = Some(by_causes.values().sum()).filter(|&cycles: &f64| cycles > 0.0)?;
        let with = |cause| by_causes.iter().filter(move |(causes, _)| causes.contains(cause));
        let dominates =
            |&cause: &Cause| with(cause).map(|(_, part)| part).sum::<f64>() > cycles / 2.0;
        let causes = by_causes.keys().flat_map(|causes| causes.iter()).filter(dominates).collect();
        // The retire delay of what follows a flush is mostly the refill, which is not its own.
        let own =
            problem != Problem::RetireDelay || cycles > self.activity(pc).retire_delay as f64 / 2.0;
        let share = |column| places.iter().map(|place| place.percent(column)).sum::<f64>();
        let views = self.views().iter().filter(|column| column.stage == exact.stage);
        let sightings = views.filter_map(|column| {
            let (view, seen_pct, exact_pct) = (column.view.as_ref()?, share(column), share(exact));
            let [samples, expected_samples] =
                [seen_pct, exact_pct].map(|pct| (view.samples as f64 * pct / 100.0).round() as u64);
            Some(Sighting {
                policy: view.policy.clone(),
                seen_pct,
                exact_pct,
                samples,
                expected_samples,
                significant: samples.max(expected_samples) >= SIGNIFICANT,
            })
        });
        Some(Finding {
            problem,
            pc,
            spread_over: (places.len() > 1).then_some(places.len()),
            chain: Vec::new(),
            cycles,
            percent: exact.percent(cycles),
            causes,
            suspect: places.len() == 1 && own && problem.suspects(self.activity(pc)),
            samples: places.iter().map(|place| self.activity(place.pc).executions).sum(),
            holds: Vec::new(),
            sightings: sightings.collect(),
        })
    }

    /// Gives each hold to the finding at its holder, or else at the nearest of the holder's
    /// feeders. Returns a finding for each holder with holds left over.
    fn share_out_holds(&self, findings: &mut [Finding]) -> Vec<Finding> {
        let mut holders = Vec::new();
        for (holder, holds) in self.holds_by_holder() {
            let chain = std::iter::once(holder).chain(self.activities.feeders(holder));
            let all = || findings.iter().enumerate();
            let nearby: Vec<usize> = chain
                .flat_map(|pc| all().filter(move |(_, finding)| finding.is_about(pc)))
                .filter(|(_, finding)| {
                    finding.pc == holder || finding.problem == Problem::RetireDelay
                })
                .map(|(index, _)| index)
                .collect();
            let mut left = Vec::new();
            for hold in holds {
                match nearby.iter().find(|&&index| findings[index].explains(&hold)) {
                    Some(&index) => findings[index].holds.push(hold),
                    None => left.push(hold),
                }
            }
            let cycles = left.iter().map(|hold| hold.cycles).sum();
            let causes = left.first().map(|hold| hold.resources);
            holders.extend(causes.map(|causes| Finding {
                problem: Problem::Holder,
                pc: holder,
                spread_over: None,
                chain: Vec::new(),
                cycles,
                percent: self.exact(Stage::Dispatch).percent(cycles),
                causes,
                suspect: false,
                samples: self.activity(holder).executions,
                holds: left,
                sightings: Vec::new(),
            }));
        }
        findings.iter_mut().for_each(|finding| rank(&mut finding.holds, |hold| hold.cycles));
        holders
    }

    /// Each holder's holds, longest first.
    pub(crate) fn holds_by_holder(&self) -> BTreeMap<Pc, Vec<Hold>> {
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
    fn a_replayed_load_is_slow_only_if_it_also_misses() {
        let slow = |causes| {
            Problem::RetireDelay.costs(
                Part { state: Some(State::Stall), causes: Causes::of(causes) },
                &Activity::default(),
            )
        };
        assert!(!slow(&[Cause::Replay]));
        assert!(slow(&[Cause::Replay, Cause::DcacheMiss]) && slow(&[]));
    }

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
