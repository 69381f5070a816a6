//! The scores of all jobs together. Every row says which core it ran on, with which values.

use serde_json::{Value, json};

use crate::measure::summarise;
use crate::measure::sweep::Merged;
use crate::report::{Cell, Format, Table, accuracy, caveats};

impl Merged<'_> {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Csv => self.every_score().render(format),
            Format::Json => self.json(),
            _ => self.summary().render(format),
        }
    }

    /// `eval`'s columns, then one for each parameter that varies.
    fn every_score(&self) -> Table {
        let mut table = accuracy::every_score(&self.scores);
        table.header.extend(self.columns.iter().map(|field| format!("core.{field}")));
        for (row, values) in table.rows.iter_mut().zip(&self.values) {
            row.extend(values.iter().map(|value| Cell::Figure(value.to_string())));
            row.resize(table.header.len(), Cell::Blank);
        }
        table
    }

    /// What `eval` stores, with each score's parameters.
    fn json(&self) -> String {
        let mut results = json!(self.plan.results(self.scores.clone()));
        let scores = results["scores"].as_array_mut().into_iter().flatten();
        for (score, values) in scores.zip(&self.values) {
            let parameters = self.columns.iter().zip(*values).map(|(field, v)| (*field, json!(v)));
            score["core_parameters"] = Value::from_iter(parameters);
        }
        format!("{results:#}\n")
    }

    /// The mean over the inputs, for each core and setting.
    fn summary(&self) -> Table {
        let names = ["core", "stage", "policy", "granularity", "rate"];
        let figures = ["inputs", "error %", "bias %", "worst %", "on"];
        let mut table = Table::new(names.into_iter().chain(figures));
        for scores in self.scores.chunk_by(|a, b| a.core == b.core) {
            for summary in summarise(scores) {
                let worst = summary.worst();
                table.push([
                    Cell::text(scores[0].core.as_deref().unwrap_or("as traced")),
                    Cell::text(summary.stage),
                    Cell::text(summary.policy),
                    Cell::text(summary.granularity),
                    Cell::text(summary.rate),
                    Cell::Integer(summary.scores.len() as u64),
                    Cell::figure(summary.error()),
                    Cell::number(summary.mean(|score| score.bias_pct), 2),
                    Cell::number(worst.and_then(|worst| worst.error_pct), 2),
                    worst.map_or(Cell::Blank, |worst| Cell::text(&worst.workload)),
                ]);
            }
        }
        table.notes = accuracy::blanks(&self.scores);
        table.notes.sort();
        table.caveats = caveats::of_scores(&self.scores);
        table.notes.extend(caveats::remarks(self.scores.iter()));
        let seeds = self.plan.experiment.seeds.clone().count();
        table
            .notes
            .extend((seeds > 1).then(|| format!("± is the 95% interval over {seeds} seeds.")));
        table.titled("Mean error over the inputs")
    }
}
