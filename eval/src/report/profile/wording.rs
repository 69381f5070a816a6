//! Findings and summaries in plain words. What the source does not record is never guessed.

use std::collections::BTreeMap;

use cyclestack_spec::{Cause, Causes, Kind, Pc, Stage, State};

use crate::measure::profile::Profiled;
use crate::measure::profile::activity::Activity;
use crate::measure::profile::findings::{Finding, Problem, SIGNIFICANT, Sighting};
use crate::measure::profile::locations::{SourceAge, file_name};

/// As in `1,234,567`.
pub(crate) fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Cycles, to the nearest whole one.
pub(crate) fn whole(cycles: f64) -> String {
    count(cycles.round() as u64)
}

/// As in `1 run` or `1,200 runs`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// How often something befalls an instruction, as in `50%` or `0.3%`.
fn frequency(times: u64, activity: &Activity) -> String {
    match 100.0 * activity.mean(times) {
        ..0.1 => "under 0.1%".into(),
        percent @ ..10.0 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// As in `300 of 600 runs (50%)`.
fn rate(times: u64, activity: &Activity) -> String {
    let runs = counted(activity.executions, "run");
    format!("{} of {runs} ({})", count(times), frequency(times, activity))
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Multiply => "multiply",
        Kind::Divide => "divide",
        Kind::Float => "floating-point operation",
        Kind::Load => "load",
        Kind::Store => "store",
        Kind::Branch => "branch",
        Kind::Jump => "jump",
        Kind::Indirect => "indirect jump or call",
        Kind::Return => "return",
        Kind::System => "system instruction",
        _ => "instruction",
    }
}

/// What refused dispatch, as in `a full issue queue`.
fn obstacle(resources: Causes) -> String {
    let words = resources.iter().map(|resource| match resource {
        Cause::Rob => "a full reorder buffer",
        Cause::IssueQueue => "a full issue queue",
        Cause::LoadQueue => "a full load queue",
        Cause::StoreQueue => "a full store queue",
        Cause::Registers => "a lack of registers",
        Cause::BranchTags => "a lack of branch tags",
        Cause::Serialize => "serialisation",
        Cause::Recovery => "recovery from a flush",
        _ => "an unknown resource",
    });
    words.collect::<Vec<_>>().join(" and ")
}

/// What a policy makes of a finding's place.
pub(super) fn sighting(finding: &Finding, seen: &Sighting) -> String {
    let Sighting { policy, seen_pct, exact_pct, .. } = seen;
    let mut samples = counted(seen.samples, "sample");
    if seen.samples < SIGNIFICANT {
        samples += &format!(" where it should have {}", count(seen.expected_samples));
    }
    let place = if finding.chain.is_empty() { "here" } else { "in the chain" };
    let doubt = if seen.significant { "" } else { ": not significant" };
    format!("{policy} sees {seen_pct:.1}% {place}, of a true {exact_pct:.1}% ({samples}{doubt}).")
}

impl Profiled {
    /// The size of the run, on one line.
    pub(crate) fn totals(&self) -> String {
        let instructions = counted(self.stacks.instructions(), "instruction");
        format!("{instructions} in {} cycles, IPC {:.2}", whole(self.cycles()), self.ipc())
    }

    /// What every summary says under the totals. The first line has the top-down shares.
    pub(crate) fn summary(&self) -> Vec<String> {
        let shares = self.top_down().map(|(name, _, percent)| format!("{name} {percent:.1}%"));
        let lines = [format!("Top-down: {}", shares.join(", "))].into_iter();
        lines.chain(self.unknown_shares()).chain(self.doubts()).chain(self.provenance()).collect()
    }

    /// Its caveats in words, how much of the code its regions saw, and which source is left out.
    pub(crate) fn doubts(&self) -> Vec<String> {
        let mut words = crate::report::caveats::words([(self.name.as_str(), &self.caveats[..])]);
        let seen = self.coverage_pct.filter(|&seen| seen < 100.0);
        words.extend(
            seen.map(|it| format!("The regions saw {it:.1}% of the run's distinct instructions.")),
        );
        words.extend(self.remarks.iter().cloned().chain(self.newer_sources()));
        words
    }

    /// That some source files may have been edited since they were compiled.
    pub(crate) fn newer_sources(&self) -> Option<String> {
        const NAMED: usize = 3;
        let paths = self.sources(SourceAge::Newer);
        let named = paths.iter().take(NAMED).map(|&path| file_name(path).to_owned());
        let rest = (paths.len() > NAMED).then(|| format!("{} more", paths.len() - NAMED));
        let names = named.chain(rest).reduce(|names, name| format!("{names}, {name}"))?;
        Some(format!(
            "{}: source newer than the executable ({names}). Its text is left out, and its lines may \
             have moved. Rebuild, or touch the executable if the source is unchanged.",
            self.name
        ))
    }

    /// The share of each stage's time that is lost for a cause that the source does not record.
    fn unknown_shares(&self) -> Option<String> {
        let [dispatch, commit] = Stage::BOTH.map(|stage| {
            let column = self.exact(stage);
            column.percent(column.total.sum(|part| {
                part.state != Some(State::Base) && part.causes.contains(Cause::Unknown)
            }))
        });
        (dispatch + commit > 0.0).then(|| {
            format!("Cause unknown: {dispatch:.1}% of the time at dispatch, {commit:.1}% at commit")
        })
    }

    /// What the core's counters would show, or what a trace leaves open.
    fn provenance(&self) -> Option<String> {
        let Some((_, counters)) = &self.core else {
            let caveat = "Flushes and replays are inferred from squashed records. \
                          A state with no cause is one whose cause the trace does not record.";
            return self.flushes_inferred.then(|| caveat.into());
        };
        let shares = [
            ("dispatch stall", counters.dispatch_stall_cycles),
            ("scheduler full", counters.scheduler_full_cycles),
            ("decoder empty", counters.decoder_empty_cycles),
            ("fetch stall", counters.fetch_stall_cycles),
        ];
        let shares = shares.map(|(name, cycles)| {
            format!("{name} {:.1}%", 100.0 * cycles as f64 / counters.cycles.max(1) as f64)
        });
        Some(format!("Counters: {}", shares.join(", ")))
    }

    /// A finding's name, in a few words.
    pub(crate) fn headline(&self, finding: &Finding) -> String {
        let kind = self.micro_op(finding).map_or(self.activity(finding.pc).kind, |part| part.0);
        let (noun, has) = (noun(kind), |cause| finding.causes.contains(cause));
        let inferred = if self.flushes_inferred { " (inferred)" } else { "" };
        let spread = finding.spread_over.is_some();
        match finding.problem {
            Problem::Mispredictions if spread && has(Cause::Unknown) => {
                format!("Flushes{inferred}")
            }
            Problem::Mispredictions if spread => format!("Mispredictions{inferred}"),
            Problem::Replays if spread => format!("Replays{inferred}"),
            Problem::RetireDelay if spread => "Commit stalls".into(),
            Problem::FrontEnd if spread => "Starved dispatch".into(),
            Problem::Mispredictions if has(Cause::Unknown) => {
                format!("Flushes after this {noun}{inferred}")
            }
            Problem::Mispredictions => format!("Mispredicted {noun}{inferred}"),
            Problem::Replays => format!("Replayed {noun}{inferred}"),
            Problem::Traps if has(Cause::Exception) => format!("Exceptions{inferred}"),
            Problem::Traps => format!("Serialising flushes{inferred}"),
            Problem::RetireDelay if has(Cause::StoreQueue) => {
                "Stores that fill the store queue".into()
            }
            Problem::RetireDelay if self.is_kept_out(finding) => {
                format!("{}{} held at dispatch", noun[..1].to_uppercase(), &noun[1..])
            }
            Problem::RetireDelay if has(Cause::DcacheMiss) || has(Cause::LlcMiss) => {
                "Data cache misses".into()
            }
            Problem::RetireDelay if has(Cause::DtlbMiss) => "Data TLB misses".into(),
            Problem::RetireDelay if has(Cause::IcacheMiss) || has(Cause::ItlbMiss) => {
                "Slow restart after a fetch miss".into()
            }
            Problem::RetireDelay if self.is_in_a_chain(finding.pc) => {
                format!("Dependence chain through this {noun}")
            }
            Problem::RetireDelay => format!("Slow {noun}"),
            Problem::Holder => format!("Dispatch held by {}", obstacle(finding.causes)),
            Problem::FrontEnd if has(Cause::IcacheMiss) => "Instruction cache misses".into(),
            Problem::FrontEnd if has(Cause::ItlbMiss) => "Instruction TLB misses".into(),
            Problem::FrontEnd if has(Cause::Bubble) => "Fetch bubbles".into(),
            Problem::FrontEnd => "Starved dispatch".into(),
        }
    }

    /// The evidence for a finding, and what each policy makes of it.
    pub(crate) fn explanation(&self, finding: &Finding) -> String {
        let sightings = finding.sightings.iter().map(|seen| sighting(finding, seen));
        sightings.fold(self.exact_explanation(finding), |text, more| text + " " + &more)
    }

    /// The evidence alone, in a few sentences.
    pub(super) fn exact_explanation(&self, finding: &Finding) -> String {
        let mut sentences = vec![self.evidence(finding)];
        let waits = matches!(finding.problem, Problem::RetireDelay | Problem::Holder);
        if !finding.chain.is_empty() {
            sentences.push(self.members(finding));
        } else if waits && finding.spread_over.is_none() {
            sentences.extend(self.dependence(finding.pc));
        }
        if finding.problem != Problem::Holder {
            sentences.extend(self.backlog(finding));
        }
        if !finding.significant() {
            sentences.push(format!("Not significant: under {SIGNIFICANT} runs."));
        }
        sentences.join(" ")
    }

    fn evidence(&self, finding: &Finding) -> String {
        let activity = self.activity(finding.pc);
        let subject = match self.micro_op(finding) {
            Some((_, text)) => format!("`{text}` ({})", finding.pc),
            None => self.quoted(finding.pc),
        };
        if let Some(instructions) = finding.spread_over {
            let instructions = counted(instructions as u64, "instruction");
            let causes = Some(finding.causes - Cause::Unknown).filter(|causes| !causes.is_empty());
            let why = causes.map(|causes| format!(", mostly to {causes}")).unwrap_or_default();
            return format!("{instructions} lose under 1% each{why}. The largest is {subject}.");
        }
        match finding.problem {
            Problem::Mispredictions => format!("{subject} {}.", self.flushes(finding)),
            Problem::Replays => format!(
                "{subject} is thrown away and fetched again {} in {}.",
                counted(activity.replays, "time"),
                counted(activity.executions, "run"),
            ),
            Problem::Traps => {
                format!("{subject} empties the pipeline in {}.", rate(activity.traps, activity))
            }
            Problem::RetireDelay => format!(
                "{subject} {}; mean retire delay {:.1} cycles.",
                self.slowness(finding),
                activity.mean(activity.retire_delay)
            ),
            Problem::Holder => {
                let waiter = finding.holds.first().map_or(finding.pc, |hold| hold.waiter);
                format!("{subject} is the holder, and mostly {} waits.", self.quoted(waiter))
            }
            Problem::FrontEnd => format!("The front end delivers nothing before {subject}."),
        }
    }

    /// The micro-op that a finding is about, where a trace splits its instruction and names the parts.
    fn micro_op(&self, finding: &Finding) -> Option<&(Kind, String)> {
        let at_fault = |kind: Kind| match finding.problem {
            Problem::Mispredictions => kind.transfers_control(),
            Problem::Replays => matches!(kind, Kind::Load | Kind::Store),
            Problem::Traps => kind == Kind::System,
            Problem::RetireDelay | Problem::Holder => true,
            Problem::FrontEnd => false,
        };
        let found = self.location(finding.pc).micro_ops.iter().find(|(kind, _)| at_fault(*kind));
        found.filter(|(_, text)| !text.is_empty())
    }

    /// Whether most of a retire delay passes before the instruction enters the window.
    fn is_kept_out(&self, finding: &Finding) -> bool {
        self.activity(finding.pc).kept_out as f64 > finding.cycles / 2.0
    }

    /// As in `` `ld a3,8(a5)` (0x10162) ``.
    fn quoted(&self, pc: Pc) -> String {
        match &self.location(pc).disassembly {
            Some(text) => format!("`{text}` ({pc})"),
            None => pc.to_string(),
        }
    }

    fn flushes(&self, finding: &Finding) -> String {
        let activity = self.activity(finding.pc);
        let verb = match finding.causes.contains(Cause::Unknown) {
            true => "is followed by a flush",
            false => "is mispredicted",
        };
        let ways = [(verb, activity.mispredictions), ("redirects fetch", activity.redirects)];
        let ways = ways.iter().filter(|(_, times)| *times > 0);
        let ways = ways.map(|&(verb, times)| format!("{verb} in {}", rate(times, activity)));
        ways.reduce(|first, second| format!("{first} and {second}")).unwrap_or(verb.into())
    }

    /// Why an instruction is late to commit.
    fn slowness(&self, finding: &Finding) -> String {
        let activity = self.activity(finding.pc);
        let misses = [
            ("L1", Cause::DcacheMiss, activity.dcache_misses),
            ("every cache", Cause::LlcMiss, activity.llc_misses),
            ("the TLB", Cause::DtlbMiss, activity.dtlb_misses),
        ];
        let frequent: Vec<_> = (misses.iter())
            .filter(|&&(_, cause, times)| {
                times > 0 && (finding.causes.contains(cause) || activity.mean(times) >= 0.01)
            })
            .map(|&(level, _, times)| format!("{level} in {}", frequency(times, activity)))
            .collect();
        if self.is_kept_out(finding) {
            "waits at dispatch while the window is empty, and the trace does not record for what"
                .into()
        } else if !frequent.is_empty() {
            format!("misses {} of {}", frequent.join(", "), counted(activity.executions, "run"))
        } else if self.flushes_inferred
            || activity.latency == 0
            || !self.stacks.machine().records.contains(Cause::DcacheMiss)
        {
            "holds up commit, and the trace does not record why".into()
        } else {
            let latency = counted(activity.mean(activity.latency).round() as u64, "cycle");
            let missed = misses.iter().any(|&(.., times)| times > 0);
            format!(
                "takes {latency}, {}",
                if missed { "and seldom misses" } else { "with no cache miss" }
            )
        }
    }

    fn is_in_a_chain(&self, pc: Pc) -> bool {
        self.activities.feeders(pc).last() == Some(&pc)
    }

    /// The nearest load, multiply or divide among an instruction's feeders.
    pub(crate) fn origin(&self, pc: Pc) -> Option<Pc> {
        let slow = |&feeder: &Pc| {
            matches!(self.activity(feeder).kind, Kind::Load | Kind::Multiply | Kind::Divide)
        };
        self.activities.feeders(pc).into_iter().find(slow)
    }

    /// What kind of dependence a load is in: on a store, or on a loop-carried load for its address.
    fn pattern(&self, pc: Pc) -> Option<&'static str> {
        let is = |kind, pc| self.activity(pc).kind == kind;
        let feeder = self.activity(pc).feeder.filter(|_| is(Kind::Load, pc))?;
        if is(Kind::Store, feeder) {
            return Some("a chain through a store and a load of one address");
        }
        let origin = self.origin(pc).filter(|&it| is(Kind::Load, it) && self.is_in_a_chain(it));
        origin.map(|_| "a pointer chase")
    }

    /// The costliest members of a finding's chain, each with its share.
    fn members(&self, finding: &Finding) -> String {
        const NAMED: usize = 4;
        let share = |members: &[(Pc, f64)]| {
            self.exact(Stage::Commit).percent(members.iter().map(|(_, cycles)| cycles).sum())
        };
        let (named, rest) = finding.chain.split_at(NAMED.min(finding.chain.len()));
        let named = named.iter().map(|it| format!("{} {:.1}%", self.quoted(it.0), share(&[*it])));
        let rest = (!rest.is_empty()).then(|| format!("{} more {:.1}%", rest.len(), share(rest)));
        let pattern = finding.chain.iter().find_map(|&(member, _)| self.pattern(member));
        format!(
            "It is in a loop-carried chain of {} instructions{}: {}.",
            finding.chain.len(),
            pattern.map(|pattern| format!(", {pattern}")).unwrap_or_default(),
            named.chain(rest).collect::<Vec<_>>().join(", "),
        )
    }

    /// What an instruction waits for before it can issue.
    fn dependence(&self, pc: Pc) -> Option<String> {
        let (feeders, origin) = (self.activities.feeders(pc), self.origin(pc));
        let chase = self.pattern(pc).map(|pattern| format!(": {pattern}")).unwrap_or_default();
        if feeders.last() == Some(&pc) && origin.is_none_or(|origin| origin == pc) {
            let chain = counted(feeders.len() as u64, "instruction");
            return Some(format!("It waits for its own last result, through {chain}{chase}."));
        }
        let source = origin.or(feeders.first().copied())?;
        let noun = noun(self.activity(source).kind);
        Some(format!("It is fed by the {noun} {}{chase}.", self.quoted(source)))
    }

    /// The dispatch stalls behind an instruction, and their main holder.
    fn backlog(&self, finding: &Finding) -> Option<String> {
        let mut by_holder: BTreeMap<(Causes, Pc), f64> = BTreeMap::new();
        for hold in &finding.holds {
            *by_holder.entry((hold.resources, hold.holder)).or_default() += hold.cycles;
        }
        let percent = self.exact(Stage::Dispatch).percent(by_holder.values().sum());
        let (&(resources, holder), _) = by_holder.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        let itself = holder == finding.pc && finding.chain.is_empty();
        let holder = if itself { "itself".into() } else { self.quoted(holder) };
        let obstacle = obstacle(resources);
        (percent >= 0.5).then(|| {
            format!(
                "Behind it, dispatch stalls {percent:.1}%, mostly for {obstacle} (holder: {holder})."
            )
        })
    }
}
