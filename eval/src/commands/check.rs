//! `check`: the gate for CI.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::Result;
use crate::measure::check::{self, Baseline, Measurements, Outcome};
use crate::report;
use crate::run::{Percent, Setup, Subject, distinct, output, stored};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  cyclestack check bounds.toml --junit report.xml
  cyclestack check --baseline main.json --format markdown

A bounds file is a list of these:
  [[bound]]
  policy = "dip"
  inputs = ["random:1", "traces/run.o3.zst"]   # default: the built-in suite
  max_mean_error_pct = 5.2

The other limits are max_error_pct, max_bias_pct, max_storage_bytes and better_than. Other keys are
named as eval's flags are. A caveat stops a bound, unless that lists it: allow = ["truncated"].
Exit status: 0 every bound holds, 1 one fails, 2 one cannot be judged."#)]
pub(super) struct Args {
    /// The bounds file
    #[arg(value_name = "BOUNDS.toml", default_value = "bounds.toml")]
    bounds: PathBuf,
    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also fail on a significant regression from these results of --save, eval or sweep
    #[arg(long, value_name = "RESULTS.json")]
    baseline: Option<PathBuf>,
    /// The growth over the baseline that is no regression, in percentage points
    #[arg(long, value_name = "POINTS", default_value_t = 0.0, requires = "baseline", value_parser = points)]
    tolerance: f64,
    /// What may differ from the baseline, since that is the change to be judged
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        requires = "baseline",
        ignore_case = true
    )]
    changed: Vec<Subject>,
    /// Store the results in this file, as a later baseline
    #[arg(long, value_name = "RESULTS.json")]
    save: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
}

fn points(text: &str) -> Result<f64, String> {
    text.parse::<Percent>().map(|percent| percent.0)
}

/// Replaces an earlier JUnit report with one that has no pass in it. Any other file is left alone:
/// the bounds, which have not been read yet, may name it.
pub(super) fn withdraw_report(path: &Path, cause: &dyn std::fmt::Display) {
    let report = || stored::text(path, 64).is_ok_and(|text| text.contains("<testsuite"));
    if !path.exists() || path.is_file() && report() {
        // If it cannot be written, the check says so when it has verdicts to write.
        output::write(Some(path), |out| report::junit::unfinished(&cause.to_string(), out)).ok();
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let base = Setup { stores: self.save.is_some(), runs_on: true, ..context.base.clone() };
        let bounds = check::read(&self.bounds, context.policies, &base)?;
        let plans = bounds.chunk_by(|a, b| Arc::ptr_eq(&a.plan, &b.plan)).map(|same| &same[0].plan);
        context.outputs.spare(plans.flat_map(|plan| plan.all_files()))?;
        if self.baseline.is_some() || self.save.is_some() {
            check::refuse_ambiguous_names(&bounds)?;
        }
        let baseline = self
            .baseline
            .as_deref()
            .map(|path| Baseline::read(path, &bounds, &self.changed))
            .transpose()?;

        let compared = self.baseline.is_some() || self.save.is_some();
        let measurements = Measurements::of(&bounds, compared, self.jobs.get(), &context.progress)?;
        let measured = measurements.by_bound(&bounds);
        let mut verdicts: Vec<_> = measured.iter().flat_map(check::judge).collect();
        verdicts
            .extend(baseline.iter().flat_map(|baseline| baseline.judge(&measured, self.tolerance)));
        let mut notes = baseline.map(|baseline| baseline.notes).unwrap_or_default();
        notes.extend(report::caveats::remarks(measured.iter().flat_map(|it| it.scores())));
        if !self.table.format.for_people() {
            notes.iter().for_each(|note| context.progress.note(note));
        }
        let holds = verdicts.iter().all(|verdict| verdict.outcome() == Outcome::Pass);
        let failed = verdicts.iter().any(|verdict| verdict.outcome() == Outcome::Fail);
        let refused = verdicts.iter().any(|verdict| !verdict.refused().is_empty());

        self.table.output.write(report::check::render(&verdicts, &notes, self.table.format))?;
        if let Some(path) = &self.junit {
            output::write(Some(path), |out| report::junit::junit(&verdicts, &notes, out))?;
        }
        match &self.save {
            // A second run would otherwise pass, against the regression itself.
            Some(path) if !holds && self.is_baseline(path) => {
                context.progress.note("the check did not pass, so the baseline is left as it was");
            }
            Some(path) => output::write_bytes(Some(path), check::to_json(&measured))?,
            None => {}
        }
        let doubts = distinct(verdicts.iter().filter_map(report::check::doubt));
        doubts.iter().for_each(|doubt| context.progress.note(format!("error: {doubt}")));
        Ok(match (holds, failed && !refused) {
            (true, _) => Status::Fine,
            (false, true) => Status::Failed,
            (false, false) => Status::Doubtful,
        })
    }

    fn is_baseline(&self, path: &Path) -> bool {
        let baseline = self.baseline.as_ref().and_then(|path| path.canonicalize().ok());
        baseline.is_some() && baseline == path.canonicalize().ok()
    }
}
