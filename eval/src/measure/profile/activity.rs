//! What the stacks leave out, counted for each static instruction: how often it ran and flushed,
//! how late it retired, who fed it, and who held it at dispatch.

use std::cmp::Reverse;

use cyclestack_spec::{
    Attempts, Cause, Causes, Cycle, FlushKind, Kind, Lifetime, Machine, Pc, SourceError, Weight,
};
use rustc_hash::FxHashMap;

use crate::measure::experiment::Beside;

/// Totals over the committed executions of one static instruction.
#[derive(Clone, Debug, Default)]
pub(crate) struct Activity {
    pub kind: Kind,
    pub executions: u64,
    /// Its commit cycle minus its predecessor's.
    pub retire_delay: u64,
    /// Where the source does not say what refused it: the cycles for which it was held at dispatch
    /// before an empty window, with no flush to blame.
    pub kept_out: u64,
    /// Cycles from dispatch to issue, and from issue to result, where the source gives them.
    pub queued: u64,
    pub latency: u64,
    /// Flushes of the window after it: mispredictions, or of a kind that the source does not give.
    pub mispredictions: u64,
    /// Redirects in the front end that no such flush followed.
    pub redirects: u64,
    /// Exceptions and serialising flushes.
    pub traps: u64,
    pub replays: u64,
    pub dcache_misses: u64,
    pub llc_misses: u64,
    pub dtlb_misses: u64,
    /// The producer of its last operand, if one accounts for half of its time in the issue queue.
    pub feeder: Option<Pc>,
}

impl Activity {
    /// One of its totals, for each execution.
    pub fn mean(&self, total: u64) -> f64 {
        total as f64 / self.executions.max(1) as f64
    }
}

/// The dispatch time that one instruction lost waiting for another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hold {
    pub waiter: Pc,
    pub holder: Pc,
    /// Those that refused the waiter longest, and that the holder freed.
    pub resources: Causes,
    pub cycles: f64,
}

/// All that was counted; nothing if counting was not asked for.
#[derive(Default)]
pub(crate) struct Activities {
    index_of: FxHashMap<Pc, u32>,
    all: Vec<Activity>,
    idle: Activity,
    /// In order of waiter, then longest first.
    pub holds: Vec<Hold>,
}

impl Activities {
    /// Adds those of a region of the same run.
    pub fn add(&mut self, region: Activities, weight: Weight) {
        for (pc, index) in region.index_of {
            let at = *self.index_of.entry(pc).or_insert_with(|| {
                self.all.push(Activity::default());
                self.all.len() as u32 - 1
            });
            let (sum, more) = (&mut self.all[at as usize], &region.all[index as usize]);
            if weight.times(more.queued) >= sum.queued {
                (sum.kind, sum.feeder) = (more.kind, more.feeder);
            }
            macro_rules! add {
                ($($total:ident)*) => { $(sum.$total += weight.times(more.$total);)* };
            }
            add!(
                executions retire_delay kept_out queued latency mispredictions redirects traps
                replays dcache_misses llc_misses dtlb_misses
            );
        }
        let ratio = weight.ratio();
        self.holds.extend(region.holds.iter().map(|it| Hold { cycles: it.cycles * ratio, ..*it }));
        let key = |hold: &Hold| (hold.waiter, hold.holder, hold.resources);
        self.holds.sort_by_key(key);
        self.holds.dedup_by(|later, first| {
            (key(later) == key(first)).then(|| first.cycles += later.cycles).is_some()
        });
        self.holds.sort_by(|a, b| a.waiter.cmp(&b.waiter).then(b.cycles.total_cmp(&a.cycles)));
    }

    pub fn at(&self, pc: Pc) -> &Activity {
        self.index_of.get(&pc).map_or(&self.idle, |&index| &self.all[index as usize])
    }

    pub fn holds_of(&self, waiter: Pc) -> &[Hold] {
        let start = self.holds.partition_point(|hold| hold.waiter < waiter);
        &self.holds[start..self.holds.partition_point(|hold| hold.waiter <= waiter)]
    }

    /// The feeder of `pc`, that one's feeder, and so on, each once. It ends with `pc` itself if
    /// the chain is carried round a loop.
    pub fn feeders(&self, pc: Pc) -> Vec<Pc> {
        const LONGEST: usize = 256;
        let mut chain = Vec::new();
        let mut at = pc;
        while let Some(feeder) = self.at(at).feeder
            && !chain.contains(&feeder)
            && chain.len() < LONGEST
        {
            chain.push(feeder);
            at = feeder;
        }
        chain
    }
}

impl Beside for Counter {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        *self = Counter {
            width: machine.width,
            dispatched: Cycle::NEVER,
            committed: Cycle::NEVER,
            unexplained: !machine.records.contains(Cause::StoreQueue),
            flushed: true,
            ..Counter::default()
        };
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime], mut indices: &[u32]) -> Result<(), SourceError> {
        for life in lifetimes {
            if life.committed()
                && let Some(&index) = indices.split_off_first()
            {
                self.commit(life, index as usize);
            } else {
                self.attempts.note(life);
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Counter {
    width: u32,
    /// For each static instruction, in the order in which they first ran.
    entries: Vec<Entry>,
    kinds: Vec<Kind>,
    activities: Vec<Activity>,
    /// Dispatch slots, by waiter, holder and resources.
    holds: FxHashMap<(Pc, Pc, Causes), u128>,
    /// When the last instruction dispatched, the slots then taken, and when it committed.
    dispatched: Cycle,
    slots: u32,
    committed: Cycle,
    attempts: Attempts,
    /// Whether the source leaves out what refuses dispatch, and whether the last instruction flushed.
    unexplained: bool,
    flushed: bool,
}

/// The part of an [`Activity`] that every execution adds to. It fills one line of the host's cache.
#[derive(Default)]
#[repr(align(64))]
struct Entry {
    pc: Pc,
    vote: Vote,
    executions: u64,
    retire_delay: u64,
    queued: u64,
    latency: u64,
}

/// Boyer and Moore's majority vote among an instruction's feeders, weighted by the cycles waited.
#[derive(Default)]
struct Vote {
    leader: Pc,
    lead: u64,
    /// The cycles waited for the leader since it took the lead: never more than its true total.
    cycles: u64,
}

impl Vote {
    #[inline]
    fn cast(&mut self, feeder: Pc, cycles: u64) {
        if feeder == self.leader {
            self.lead = self.lead.saturating_add(cycles);
            self.cycles = self.cycles.saturating_add(cycles);
        } else if cycles <= self.lead {
            self.lead -= cycles;
        } else {
            *self = Vote { leader: feeder, lead: cycles - self.lead, cycles };
        }
    }
}

impl Counter {
    #[inline]
    fn commit(&mut self, life: &Lifetime, index: usize) {
        if let Some(holder) = life.holder {
            self.hold(life, holder);
        }
        if index == self.entries.len() {
            self.entries.push(Entry { pc: life.pc, ..Entry::default() });
            self.kinds.push(Kind::default());
            self.activities.push(Activity::default());
        }
        let entry = &mut self.entries[index];
        let queued = life.issued.known().map_or(0, |issued| issued - life.dispatched);
        let latency = life.completed.known().map_or(0, |completed| completed - life.issued);
        entry.executions += u64::from(!life.continues);
        entry.retire_delay += life.left - self.committed;
        entry.queued = entry.queued.saturating_add(queued);
        entry.latency = entry.latency.saturating_add(latency);
        if let Some(feeder) = life.feeder {
            entry.vote.cast(feeder, queued);
        }
        if !life.continues || life.kind.transfers_control() {
            self.kinds[index] = life.kind;
        }
        if life.flush_kind().is_some() || !life.events.is_empty() || self.attempts.count > 0 {
            count_mishaps(&mut self.activities[index], life, self.attempts.count);
        }
        if self.unexplained {
            if !self.flushed && self.attempts.count == 0 {
                let kept_out = life.dispatched - life.arrived.max(self.committed + 1);
                self.activities[index].kept_out += kept_out;
            }
            self.flushed = life.flush_kind().is_some();
        }

        self.slots = if life.dispatched == self.dispatched { self.slots + 1 } else { 1 };
        (self.dispatched, self.committed) = (life.dispatched, life.left);
        self.attempts = Attempts::after(life);
    }

    /// Gives `holder` the slots that the rule charges to `life` as a stall.
    #[inline]
    fn hold(&mut self, life: &Lifetime, holder: Pc) {
        let from = life.arrived.max(self.dispatched);
        let taken = if from == self.dispatched { self.slots } else { 0 };
        let slots = u128::from(life.dispatched - from) * u128::from(self.width);
        if slots > taken.into() {
            let (resources, _) = life.refused_in(Cycle(life.dispatched.0 - 1));
            *self.holds.entry((life.pc, holder, resources)).or_default() +=
                slots - u128::from(taken);
        }
    }

    pub fn finish(mut self) -> Activities {
        let index_of = self.entries.iter().map(|entry| entry.pc).zip(0..).collect();
        for ((activity, entry), kind) in
            self.activities.iter_mut().zip(self.entries).zip(self.kinds)
        {
            let Entry { vote, executions, retire_delay, queued, latency, .. } = entry;
            let feeder = (vote.cycles > queued / 2).then_some(vote.leader);
            *activity =
                Activity { kind, executions, retire_delay, queued, latency, feeder, ..*activity };
        }
        let mut holds: Vec<_> = self.holds.into_iter().collect();
        holds.sort_by_key(|&(key, slots)| (key.0, Reverse(slots), key));
        let holds = holds.into_iter().map(|((waiter, holder, resources), slots)| Hold {
            waiter,
            holder,
            resources: resources.or(Cause::Unknown),
            cycles: slots as f64 / f64::from(self.width),
        });
        Activities {
            index_of,
            all: self.activities,
            holds: holds.collect(),
            idle: Activity::default(),
        }
    }
}

fn count_mishaps(activity: &mut Activity, life: &Lifetime, replays: u64) {
    activity.replays += replays;
    match (life.flush_kind(), life.flush) {
        (None, _) => {}
        (Some(FlushKind::Exception | FlushKind::Serialize), _) => activity.traps += 1,
        (Some(_), Some(_)) => activity.mispredictions += 1,
        (Some(_), None) => activity.redirects += 1,
    }
    activity.dcache_misses += u64::from(life.events.contains(Cause::DcacheMiss));
    activity.llc_misses += u64::from(life.events.contains(Cause::LlcMiss));
    activity.dtlb_misses += u64::from(life.events.contains(Cause::DtlbMiss));
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::generators::{executions, runner};
    use cyclestack_spec::{Stage, State};

    use super::*;
    use crate::measure::experiment::pass;

    #[test]
    fn holds_add_up_to_the_dispatch_stalls_and_retire_delays_to_the_run() {
        let outcome = runner(1, 500).run(&executions(), |mut execution| {
            execution.lifetimes.iter_mut().for_each(|life| life.holder = Some(Pc(2)));
            let (mut counter, threads) = (Counter::default(), std::num::NonZeroUsize::MIN);
            let passed = pass::<()>(&mut execution, Some(&mut counter), threads, |_| vec![]);
            let (stacks, counted) = (passed.unwrap().stacks, counter.finish());
            for &pc in counted.index_of.keys() {
                let stalls = stacks.at(Stage::Dispatch).cycles();
                let stalls = stalls.filter(|(key, _)| key.pc == pc && key.state == State::Stall);
                let held: f64 = counted.holds_of(pc).iter().map(|hold| hold.cycles).sum();
                assert!((stalls.map(|(_, cycles)| cycles).sum::<f64>() - held).abs() < 1e-6);
            }
            let total = |field: fn(&Activity) -> u64| counted.all.iter().map(field).sum::<u64>();
            let (first, last) = stacks.time(Stage::Commit).into_inner();
            assert_eq!(last - first, total(|activity| activity.retire_delay));
            assert_eq!(stacks.instructions(), total(|activity| activity.executions));
            Ok(())
        });
        outcome.unwrap();
    }
}
