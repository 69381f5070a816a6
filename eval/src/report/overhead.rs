//! Costs as tables: every one for scripts, and for people a summary by policy.

use cyclestack_spec::{Granularity, Stage, Storage};
use indicatif::HumanCount;

use crate::measure::overhead::{Cost, Effect, Method, Study, mean_of, measured};
use crate::measure::{Estimate, Score, SuiteScore, summarise};
use crate::report::{Cell, Format, Table, caveats, render_all};
use crate::run::grouped;

const UNCOUNTED: &str = "Storage leaves out the trigger counter, and a sample buffer that is in memory. Pipeline bytes are what the core carries for the policy besides: a bit in each window entry for each event that it reads.";

/// A study's results.
pub(crate) struct Report<'a> {
    pub study: &'a Study,
    pub costs: &'a [Cost],
    pub scores: &'a [Score],
}

impl<'a> Report<'a> {
    pub fn render(&self, format: Format) -> String {
        if !format.for_people() {
            return self.every_cost().render(format);
        }
        render_all(&[self.hardware(), self.slowdown()], format)
    }

    /// For each policy and rate, its cost on every input.
    pub fn by_setting(&self) -> Vec<Vec<&'a Cost>> {
        grouped(self.costs.iter(), |&cost| (&cost.policy, cost.rate))
    }

    /// The mean error by instruction of these costs' policy, at their rate and on their inputs.
    pub fn error(&self, costs: &[&Cost], stage: Stage) -> Option<Estimate> {
        let first = costs.first()?;
        let setting = (stage, Granularity::Instruction, self.study.samples(first.rate));
        let scores = self.scores.iter().filter(|score| {
            (score.stage, score.granularity, score.rate) == setting
                && score.policy == first.policy
                && costs.iter().any(|cost| cost.workload == score.workload)
        });
        summarise(scores).first().and_then(SuiteScore::error)
    }

    /// One row for each cost.
    pub fn every_cost(&self) -> Table {
        let rows: Vec<_> = self.costs.iter().map(|cost| self.columns(cost)).collect();
        let mut table = Table::new(rows.first().into_iter().flatten().map(|(name, _)| name));
        rows.into_iter().for_each(|row| table.push(row.into_iter().map(|(_, cell)| cell)));
        table
    }

    fn columns(&self, cost: &Cost) -> Vec<(&'static str, Cell)> {
        let exact = |value: Option<f64>| significant(value, 6);
        let mean =
            |figure: fn(&Effect) -> Option<f64>| exact(measured(&[cost], figure).map(|e| e.mean));
        let slowdown = measured(&[cost], |effect| effect.slowdown_pct);
        let (low, high) = slowdown.and_then(Estimate::limits).unzip();
        let total = slowdown.zip(cost.assumed_os_pct).map(|(own, os)| own.mean + os);
        let errors = Stage::BOTH.map(|stage| self.error(&[cost], stage));
        let method = match self.study.method {
            Method::Scaled => "scaled",
            Method::Direct => "direct",
        };
        vec![
            ("workload", Cell::text(&cost.workload)),
            ("policy", Cell::text(&cost.policy)),
            ("storage_bytes", Cell::Integer(cost.storage.bytes())),
            ("sample_bytes", Cell::Integer(cost.storage.sample_bytes())),
            ("slowdown_pct", exact(slowdown.map(|slowdown| slowdown.mean))),
            ("ci_low_pct", exact(low)),
            ("ci_high_pct", exact(high)),
            ("rate_hz", Cell::Integer(cost.rate.0)),
            ("buffer_samples", Cell::Integer(cost.buffer.into())),
            ("memory_bytes", Cell::Integer(cost.storage.memory_bytes())),
            ("interrupts_hz", exact(cost.interrupts_hz())),
            ("bytes_per_second", exact(cost.bytes_per_second())),
            ("cycles_per_interrupt", mean(|effect| Some(effect.cycles_per_interrupt))),
            ("interrupts_measured", mean(|effect| Some(effect.interrupts as f64))),
            ("method", slowdown.map_or(Cell::Blank, |_| Cell::text(method))),
            ("assumed_os_cycles", Cell::Integer(self.study.os_cycles)),
            ("assumed_os_pct", exact(cost.assumed_os_pct)),
            ("assumed_total_pct", exact(total)),
            ("dispatch_disturbance_pct", mean(|effect| Some(effect.disturbance_pct?[0]))),
            ("commit_disturbance_pct", mean(|effect| Some(effect.disturbance_pct?[1]))),
            ("dispatch_error_pct", exact(errors[0].map(|error| error.mean))),
            ("dispatch_error_margin_pct", exact(errors[0].and_then(Estimate::margin))),
            ("commit_error_pct", exact(errors[1].map(|error| error.mean))),
            ("commit_error_margin_pct", exact(errors[1].and_then(Estimate::margin))),
            ("core", cost.core.as_ref().map_or(Cell::Blank, Cell::text)),
            ("note", cost.effects.as_ref().err().map_or(Cell::Blank, Cell::text)),
            ("pipeline_bytes", Cell::Integer(cost.storage.pipeline_bytes())),
            ("caveats", caveats::cell(&cost.caveats)),
            ("stretch_instructions", cost.stretch.into()),
        ]
    }

    /// Each policy's storage on each machine, with that machine's name: a core's, or a trace's.
    pub fn storages(&self) -> Vec<(&'a str, &'a str, &'a Storage)> {
        let storages = self.costs.iter().map(|cost| {
            (cost.core.as_deref().unwrap_or(&cost.workload), cost.policy.as_str(), &cost.storage)
        });
        grouped(storages, |&storage| storage).into_iter().map(|same| same[0]).collect()
    }

    /// One row for each policy and machine, which names its registers.
    pub fn hardware(&self) -> Table {
        let header =
            ["machine", "policy", "bytes", "pipeline", "in memory", "sample", "bits by register"];
        let mut table = Table::new(header).titled("Storage, and the bytes of one sample");
        for (machine, policy, storage) in self.storages() {
            let registers = storage.registers().iter().map(|register| {
                format!(
                    "{}{} {}",
                    register.name,
                    if register.reported { "*" } else { "" },
                    register.bits
                )
            });
            table.push([
                Cell::text(machine),
                Cell::text(policy),
                Cell::Integer(storage.bytes()),
                Cell::Integer(storage.pipeline_bytes()),
                Cell::Integer(storage.memory_bytes()),
                Cell::Integer(storage.sample_bytes()),
                Cell::text(registers.collect::<Vec<_>>().join(", ")),
            ]);
        }
        table.notes = vec!["* marks what is written to the sample.".into(), UNCOUNTED.into()];
        table
    }

    /// One row for each policy and rate.
    pub fn slowdown(&self) -> Table {
        let mut table = Table::new([
            "policy",
            "rate",
            "kB/s",
            "cycles/interrupt",
            "slowdown %",
            "OS % (assumed)",
            "disturbance %",
            "dispatch error %",
            "commit error %",
        ]);
        let settings = self.by_setting();
        for costs in &settings {
            let worse_stage = |effect: &Effect| {
                effect.disturbance_pct.map(|[dispatch, commit]| dispatch.max(commit))
            };
            let cycles = measured(costs, |effect| effect.cycles_per_interrupt);
            let mut row = vec![
                Cell::text(&costs[0].policy),
                Cell::Figure(costs[0].rate.to_string()),
                significant(mean_of(costs, Cost::bytes_per_second).map(|bytes| bytes / 1e3), 1),
                Cell::figure(cycles.map(|cycles| format!("{cycles:.0}"))),
                Cell::figure(measured(costs, |effect| effect.slowdown_pct).map(with_interval)),
                significant(mean_of(costs, |cost| cost.assumed_os_pct), 2),
                significant(measured(costs, worse_stage).map(|worse| worse.mean), 2),
            ];
            row.extend(Stage::BOTH.map(|at| Cell::figure(self.error(costs, at))));
            table.push(row);
        }
        let seconds = self.study.seconds;
        let columns = vec![
            "Disturbance is how far the interrupts move the program's exact stacks, at the worse stage; chance makes it an overestimate.".into(),
            format!("Error is by instruction, with the samples that {seconds} seconds give at that rate."),
        ];
        table.caveats = self.caveats();
        table.notes = [self.method(), columns, self.blanks()].concat();
        table.titled(match settings.first().map_or(&[][..], Vec::as_slice) {
            [only] => format!("Overhead and error: {}", only.workload),
            costs => format!("Overhead and error: mean of {} workloads", costs.len()),
        })
    }

    pub fn caveats(&self) -> Vec<String> {
        let inputs = self.costs.iter().map(|cost| (cost.workload.as_str(), &cost.caveats[..]));
        let remarks = caveats::remarks(self.scores.iter());
        [stretches(self.costs, "slowdown is measured"), caveats::words(inputs), remarks].concat()
    }

    /// What of the slowdown was measured, and what is assumed.
    pub fn method(&self) -> Vec<String> {
        let Study { os_cycles, method, experiment, .. } = self.study;
        if self.costs.iter().all(|cost| cost.assumed_os_pct.is_none()) {
            return Vec::new();
        }
        let how = match method {
            Method::Scaled => {
                "Slowdown is the cycles per interrupt, as timed after each, times the policy's own interrupt rate."
            }
            Method::Direct => {
                "Slowdown is measured with the policy's own interrupts, the first of which finds its handler in no cache."
            }
        };
        let mut notes = vec![how.to_owned()];
        let seeds = experiment.seeds.clone().count();
        notes.extend((seeds > 1).then(|| format!("Its ± is the 95% interval over {seeds} seeds.")));
        notes.push(format!(
            "The OS's share is not measured: it assumes {os_cycles} more cycles for each interrupt."
        ));
        if *os_cycles == Study::OS_CYCLES {
            notes.push("That default comes from the DIP paper, so a total that agrees with the paper's confirms nothing.".into());
        }
        notes
    }

    /// Why figures are missing: each reason once, with the policies and an input that it holds for.
    pub fn blanks(&self) -> Vec<String> {
        let blanks =
            self.costs.iter().filter_map(|cost| Some((cost.effects.as_ref().err()?, cost)));
        let note = |same: Vec<(&String, &Cost)>| {
            let names = |name: fn(&Cost) -> &String| {
                let names = grouped(same.iter().map(|(_, cost)| name(cost)), |&name| name);
                match &names[..] {
                    [only] => only[0].clone(),
                    [first, second] => format!("{} and {}", first[0], second[0]),
                    _ => format!("{} and {} more", names[0][0], names.len() - 1),
                }
            };
            let (policies, workloads) = (names(|cost| &cost.policy), names(|cost| &cost.workload));
            format!("No slowdown for {policies} on {workloads}: {}.", same[0].0)
        };
        grouped(blanks, |&(why, _)| why).into_iter().map(note).collect()
    }
}

/// Says on which inputs only a stretch of the run was used, and for `what`.
pub(crate) fn stretches(costs: &[Cost], what: &str) -> Vec<String> {
    let stretches = costs.iter().filter_map(|cost| Some((&*cost.workload, cost.stretch?)));
    let sentence = |same: Vec<(&str, u64)>| {
        let (names, length) = (caveats::names(same.iter().map(|it| it.0)), HumanCount(same[0].1));
        format!("On {names}, {what} on {length} instructions from the middle of the run.")
    };
    grouped(stretches, |&(_, length)| length).into_iter().map(sentence).collect()
}

/// One row for each register, from a machine's name, a policy's, and its storage there.
pub(crate) fn registers(storages: &[(&str, &str, &Storage)]) -> Table {
    let header = ["machine", "policy", "register", "bits", "in_sample"];
    let mut table = Table::new(header).titled("Storage by register");
    for (machine, policy, storage) in storages {
        for register in storage.registers() {
            let names = [machine, policy, register.name].map(Cell::text);
            let reported = Cell::text(if register.reported { "yes" } else { "no" });
            table.push(names.into_iter().chain([Cell::Integer(register.bits), reported]));
        }
    }
    table.notes.push(UNCOUNTED.into());
    table
}

/// The decimals that show three digits of `value`, and at least `least`: a small cost is not none.
pub(crate) fn decimals(value: f64, least: usize) -> usize {
    // What rounds up to a power of ten is shown as that is.
    let magnitude = (value.abs() * 1.0005).log10().floor();
    if value == 0.0 { least } else { ((2.0 - magnitude) as usize).clamp(least, 15) }
}

pub(crate) fn significant(value: Option<f64>, least: usize) -> Cell {
    value.map_or(Cell::Blank, |value| Cell::Number(value, decimals(value, least)))
}

pub(crate) fn with_interval(estimate: Estimate) -> String {
    format!("{estimate:.*}", decimals(estimate.mean, 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_slowdown_keeps_its_digits() {
        let shown = |values: [f64; 2]| with_interval(Estimate::of(&values).unwrap());
        assert_eq!(shown([0.000_30, 0.000_32]), "0.000310 ± 0.000127");
        assert_eq!(shown([12.0, 12.0]), "12.00 ± 0.00");
    }
}
