//! Samples that something else took, read from CSV and rated against the exact stacks.

mod read;

use std::collections::{BTreeMap, HashSet};

use cyclestack_spec::{
    Causes, CodeMap, Component, Granularity, Pc, Profile, Shares, Stacks, Stage, State,
};

use crate::error::{Error, Result};
use crate::measure::{NO_SYMBOLS, Rate, Score};

/// An address as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    hex: Option<Pc>,
    /// What it would be in decimal, if it has digits alone.
    decimal: Option<Pc>,
}

/// What a row charges. One without a stage counts at both.
type Key = (Option<Stage>, Address, State, Causes);

/// The rows of a file, summed.
pub(crate) struct Samples {
    /// The file's name.
    name: String,
    sums: BTreeMap<Key, Sum>,
    has_states: bool,
    has_causes: bool,
    /// The weight of the rows that their writer could charge to no instruction.
    lost: f64,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    weight: f64,
    rows: u64,
}

impl Samples {
    /// Those of `stages` that the file has rows for.
    pub fn stages(&self, stages: &[Stage]) -> Result<Vec<Stage>> {
        let has = |stage: &Stage| {
            self.sums.is_empty() || self.sums.keys().any(|key| key.0.is_none_or(|at| at == *stage))
        };
        let found: Vec<Stage> = stages.iter().copied().filter(has).collect();
        if found.is_empty() {
            return Err(Error::new("no row is of the stage that --stage names").about(&self.name));
        }
        Ok(found)
    }

    /// Whether addresses are decimal. Only a file in which every address has digits alone leaves a
    /// doubt, and the execution's own addresses settle it.
    fn is_decimal(&self, executed: &HashSet<Pc>) -> Result<bool> {
        let addresses = || self.sums.keys().map(|key| key.1);
        if addresses().any(|address| address.decimal.is_none())
            || addresses().all(|address| address.decimal == address.hex)
        {
            return Ok(false);
        }
        let fits = |read: fn(Address) -> Option<Pc>| {
            2 * addresses().filter_map(read).filter(|pc| executed.contains(pc)).count()
                > self.sums.len()
        };
        match (fits(|address| address.hex), fits(|address| address.decimal)) {
            (hex, decimal) if hex != decimal => Ok(decimal),
            _ => Err(Error::new(format!(
                "{}: the addresses may be hex or decimal, and the execution does not settle it; write them as 0x…",
                self.name
            ))),
        }
    }

    /// One score for each granularity, and the share of the weight at addresses that never commit.
    pub fn score(
        &self,
        workload: &str,
        stacks: &Stacks,
        code: &CodeMap,
        stage: Stage,
        granularities: &[Granularity],
    ) -> Result<(Vec<Score>, f64)> {
        let executed: HashSet<Pc> = stacks.at(stage).ticks().map(|(key, _)| key.pc).collect();
        let decimal = self.is_decimal(&executed)?;
        let at_stage = self.sums.iter().filter(|(key, _)| key.0.is_none_or(|at| at == stage));
        let (weight, rows) = at_stage
            .clone()
            .fold((0.0, 0), |(weight, rows), (_, sum)| (weight + sum.weight, rows + sum.rows));
        if rows > 0 && weight == 0.0 {
            return Err(Error::new(format!("every weight at {stage} is 0, which is no profile"))
                .about(&self.name));
        }
        let charges = at_stage.map(|(&(_, address, state, causes), sum)| {
            let pc = if decimal { address.decimal } else { address.hex };
            // Scaled to where whole ticks lose nothing of a float's precision.
            (
                Component { pc: pc.unwrap_or(Pc(u64::MAX)), state, causes },
                (sum.weight / weight * 2f64.powi(100)) as u128,
            )
        });
        let profile = Profile::new(stage, stacks.machine(), charges);
        let score = |&granularity: &Granularity| {
            let blank = Score::blank(workload, &self.name, stage, granularity, Rate::Samples(rows));
            let note = match granularity {
                Granularity::Component | Granularity::State if !self.has_states => {
                    "not every row of the file has a `state`"
                }
                Granularity::Component
                    if !self.has_causes && !stacks.machine().records.is_empty() =>
                {
                    "the file has no `causes` column"
                }
                Granularity::Function if !code.has_functions() => NO_SYMBOLS,
                _ => {
                    let shares = |profile| Shares::new(profile, granularity, code);
                    let error = shares(&profile).error(&shares(stacks.at(stage)));
                    let (samples, lost_pct) = (Some(rows), self.lost_pct());
                    return Score { samples, lost_pct, ..blank.with_errors(vec![100.0 * error]) };
                }
            };
            Score { note: Some(note.into()), ..blank }
        };
        let shares = Shares::new(&profile, Granularity::Instruction, code);
        let foreign = shares.iter().filter(|(key, _)| !executed.contains(&key.pc));
        let foreign = foreign.map(|(_, share)| share).sum();
        Ok((granularities.iter().map(score).collect(), foreign))
    }

    /// The share of the weight that is left out, in percent, if any is.
    pub fn lost_pct(&self) -> Option<f64> {
        let kept: f64 = self.sums.values().map(|sum| sum.weight).sum();
        (self.lost > 0.0).then(|| 100.0 * self.lost / (self.lost + kept))
    }

    /// Whether the file has a header and no more.
    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }
}
