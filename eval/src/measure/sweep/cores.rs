//! The `[vary]` table: parameters of the core, and the values that each takes.

use cyclestack_model::CoreConfig;
use cyclestack_model::toml_file::{self, Entry, MAX_VALUES, Value};

use crate::error::{Error, Result};
use crate::run::{number, repeated};

/// More than a core has.
const MAX_FIELDS: usize = 200;

/// Every combination of the values of some parameters.
pub(super) struct Grid(Vec<Axis>);

struct Axis {
    /// Several move together: `"width, commit_width" = [2, 4]`.
    fields: Vec<String>,
    values: Vec<f64>,
}

/// A core at one point of the grid.
pub(super) struct Variant {
    pub core: CoreConfig,
    /// As `boom:rob=96:l1d.kib=64`.
    pub label: String,
    /// One for each of [`Grid::columns`].
    pub values: Vec<toml::Value>,
}

impl Grid {
    pub fn read<'a>(tables: impl Iterator<Item = &'a Entry>) -> Result<Grid, toml_file::Error> {
        let mut grid = Grid(Vec::new());
        for table in tables {
            if !matches!(table.value, Value::Table(_)) {
                return Err(table.error("give a table, with keys of its own"));
            }
            grid.add("", table)?;
            if let Some(field) = repeated(grid.columns()) {
                return Err(table.place.error(format!("`{field}` is varied twice; keep one")));
            }
        }
        Ok(grid)
    }

    fn add(&mut self, prefix: &str, table: &Entry) -> Result<(), toml_file::Error> {
        for entry in table.fields() {
            let fields =
                entry.key.split(',').map(|name| format!("{prefix}{}", name.trim())).collect();
            let values = match entry.value {
                Value::Table(_) if entry.get("from").or(entry.get("to")).is_some() => range(entry)?,
                Value::Table(_) => {
                    self.add(&format!("{prefix}{}.", entry.key), entry)?;
                    continue;
                }
                _ => listed(entry)?,
            };
            if let Some(bits) = repeated(values.iter().map(|value| value.to_bits())) {
                return Err(entry.place.error(format!("{} comes twice", f64::from_bits(bits))));
            }
            self.0.push(Axis { fields, values });
            if self.columns().len() > MAX_FIELDS {
                return Err(entry.place.error(format!("at most {MAX_FIELDS} fields can vary")));
            }
            if self.points() > super::MAX_JOBS {
                let most = super::MAX_JOBS;
                return Err(entry
                    .place
                    .error(format!("a sweep has at most {most} jobs; split this one")));
            }
        }
        Ok(())
    }

    /// The parameters that vary, in the order of the file.
    pub fn columns(&self) -> Vec<&str> {
        self.0.iter().flat_map(|axis| &axis.fields).map(String::as_str).collect()
    }

    pub fn points(&self) -> usize {
        self.0.iter().map(|axis| axis.values.len()).fold(1, usize::saturating_mul)
    }

    /// Each core at each point. The last parameter changes fastest.
    pub fn variants(&self, cores: &[CoreConfig]) -> Result<Vec<Variant>> {
        let columns = self.columns();
        let variant = |base: &CoreConfig, point| {
            let values = self.values_at(point);
            let changes = columns.iter().copied().zip(values.iter().cloned());
            let settings: String =
                changes.clone().map(|(field, value)| format!(":{field}={value}")).collect();
            let label = format!("{}{settings}", base.name());
            let core = base
                .with_all(changes)
                .map_err(|e| Error::new(format!("[vary] gives {label}, where {e}")))?;
            Ok(Variant { core, label, values })
        };
        let all = cores.iter().flat_map(|base| (0..self.points()).map(move |point| (base, point)));
        all.map(|(base, point)| variant(base, point)).collect()
    }

    fn values_at(&self, point: usize) -> Vec<toml::Value> {
        let (mut values, mut stride) = (Vec::new(), self.points());
        for axis in &self.0 {
            stride /= axis.values.len();
            let value = axis.values[point / stride % axis.values.len()];
            let whole = value.fract() == 0.0 && value.abs() < 1e15;
            let value: toml::Value = if whole { (value as i64).into() } else { value.into() };
            values.extend(std::iter::repeat_n(value, axis.fields.len()));
        }
        values
    }
}

fn listed(entry: &Entry) -> Result<Vec<f64>, toml_file::Error> {
    if !(1..=MAX_VALUES).contains(&entry.items().len()) {
        return Err(entry.error(format!("list 1 to {MAX_VALUES} values, or leave the key out")));
    }
    entry.items().iter().map(|item| item.parsed(number)).collect()
}

/// `{ from = 64, to = 256, step = 64 }`, or with `times = 2`. Both ends count.
fn range(table: &Entry) -> Result<Vec<f64>, toml_file::Error> {
    table.only(&["from", "to", "step", "times"])?;
    let get = |key| table.get(key).map(|entry| entry.parsed(number)).transpose();
    let (from, to, step, times) = (get("from")?, get("to")?, get("step")?, get("times")?);
    let refuse = |cause: &str| Err(table.place.error(cause));
    let Some((from, to)) = from.zip(to).filter(|(from, to)| from <= to) else {
        return refuse("a range needs `from`, and a `to` that is no less");
    };
    let nth: &dyn Fn(f64) -> f64 = match (step, times) {
        (Some(step), None) if step > 0.0 => &move |n| from + n * step,
        (None, Some(times)) if times > 1.0 && from > 0.0 => &move |n| from * times.powf(n),
        _ => {
            return refuse(
                "a range needs either a `step` over 0, or `times` over 1 and `from` over 0",
            );
        }
    };
    // Three steps of 0.1 come to 0.3, as the user means them to.
    let tidy = |value: f64| (value * 1e9).round() / 1e9;
    let values =
        (0..=MAX_VALUES).map(|n| tidy(nth(n as f64))).take_while(|&value| value <= tidy(to));
    match values.collect::<Vec<_>>() {
        values if (1..=MAX_VALUES).contains(&values.len()) => Ok(values),
        _ => refuse(&format!("a range has 1 to {MAX_VALUES} values")),
    }
}
