//! An axis: its range, fitted to the data, and its ticks.

use std::ops::Range;

use crate::report::printable;

/// The most characters of a row's name.
const NAME: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Axis {
    /// From 0.
    Linear(&'static str),
    /// From 0 to 100.
    Whole(&'static str),
    /// Logarithmic, with a tick at each power of this base, and between powers of ten if they are few.
    Log(&'static str, f64),
    /// Names from the top down. Each has its index as its value.
    Rows(Vec<String>),
}

/// An axis that knows its range.
#[derive(Clone, Debug)]
pub(super) struct Fitted {
    range: Range<f64>,
    logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn rows(names: impl IntoIterator<Item = impl ToString>) -> Axis {
        Axis::Rows(names.into_iter().map(|name| name.to_string()).collect())
    }

    pub(super) fn label(&self) -> &'static str {
        match self {
            Axis::Linear(label) | Axis::Whole(label) | Axis::Log(label, _) => label,
            Axis::Rows(_) => "",
        }
    }

    /// The axis that holds `values`, and reaches to `room` times the greatest.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, room: f64) -> Fitted {
        let positive: Vec<f64> = values.filter(|value| value.is_finite() && *value > 0.0).collect();
        let extreme = |pick| positive.iter().copied().reduce(pick).unwrap_or(1.0);
        let (least, most) = (extreme(f64::min as fn(f64, f64) -> f64), extreme(f64::max));
        let linear = |end: f64| {
            // The least round step that gives at most eight ticks.
            let steps = [0.2, 0.5, 1.0, 2.0].map(|step| step * 10f64.powf(end.log10().floor()));
            let step = steps.into_iter().find(|step| end / step < 8.0).unwrap_or(end);
            let ticks = (0..=(end / step) as u32).map(|index| f64::from(index) * step);
            (0.0..end, ticks.map(|tick| (tick, number(tick))).collect())
        };
        let (range, ticks) = match self {
            Axis::Linear(_) => linear(most * room),
            Axis::Whole(_) => linear(100.0),
            &Axis::Log(_, base) => {
                // A little past the data, and over a whole power, so that it holds two ticks.
                let (low, high) = (least.log(base) - 0.15, (most * room).log(base) + 0.15);
                let short = (1.0 - (high - low)).max(0.0) / 2.0;
                let (low, high) = (low - short, high + short);
                let range = base.powf(low)..base.powf(high);
                let steps: &[f64] =
                    if base == 10.0 && high - low < 2.75 { &[1.0, 3.0] } else { &[1.0] };
                let powers =
                    (low.floor() as i32..=high.ceil() as i32).map(|power| base.powi(power));
                let ticks = powers.flat_map(|power| steps.iter().map(move |step| step * power));
                let ticks =
                    ticks.filter(|tick| (range.start * 0.999..range.end * 1.001).contains(tick));
                (range.clone(), ticks.map(|tick| (tick, number(tick))).collect())
            }
            Axis::Rows(names) => {
                let ticks =
                    names.iter().enumerate().map(|(row, name)| (row as f64, shortened(name)));
                (names.len() as f64 - 0.4..-0.6, ticks.collect())
            }
        };
        Fitted { range, logarithmic: matches!(self, Axis::Log(..)), ticks }
    }
}

/// A tick's value without the dust of binary fractions.
fn number(value: f64) -> String {
    match value {
        1e6.. => format!("{}M", number(value / 1e6)),
        1e3.. => format!("{}k", number(value / 1e3)),
        _ => format!("{value:.10}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// Names differ at their ends, so a long one loses its middle.
pub(super) fn shortened(name: &str) -> String {
    let letters: Vec<char> = printable(name).chars().collect();
    if letters.len() <= NAME {
        return letters.into_iter().collect();
    }
    letters[..NAME / 2]
        .iter()
        .chain(&['…'])
        .chain(&letters[letters.len() - NAME / 2 + 1..])
        .collect()
}

impl Fitted {
    /// The characters of its longest tick.
    pub fn longest(&self) -> usize {
        self.ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0)
    }

    pub fn holds(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.logarithmic)
    }

    /// The pixel of `value`, where the axis runs from one pixel to another.
    pub fn pixel(&self, value: f64, (from, to): (i32, i32)) -> i32 {
        let place =
            |value: f64| if self.logarithmic { value.max(f64::MIN_POSITIVE).ln() } else { value };
        let (start, end) = (place(self.range.start), place(self.range.end));
        let along = ((place(value) - start) / (end - start)).clamp(0.0, 1.0);
        from + (along * f64::from(to - from)).round() as i32
    }
}
