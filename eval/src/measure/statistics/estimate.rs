//! A mean with its 95% t interval.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The mean of some values; none if there are none.
pub(crate) fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// What independent values say of their mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub mean: f64,
    /// 0 for one value, of which no spread is known.
    pub standard_error: f64,
    pub count: usize,
}

impl Estimate {
    pub fn of(values: &[f64]) -> Option<Estimate> {
        let (mean, count) = (mean(values)?, values.len());
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Estimate {
            mean,
            standard_error: (squares / (count * (count - 1)).max(1) as f64).sqrt(),
            count,
        })
    }

    fn distribution(self) -> Option<StudentsT> {
        StudentsT::new(0.0, 1.0, self.count as f64 - 1.0).ok()
    }

    /// Half the width of the 95% interval; none with one value.
    pub fn margin(self) -> Option<f64> {
        Some(self.distribution()?.inverse_cdf(0.975) * self.standard_error)
    }

    /// The ends of the 95% interval.
    pub fn limits(self) -> Option<(f64, f64)> {
        self.margin().map(|margin| (self.mean - margin, self.mean + margin))
    }

    /// The same for a percentage, which cannot leave 0 to 100.
    pub fn percent_limits(self) -> Option<(f64, f64)> {
        self.limits().map(|(low, high)| (low.max(0.0), high.min(100.0)))
    }

    /// The two-sided p-value of the hypothesis that the true mean is 0.
    pub fn p_value(self) -> Option<f64> {
        let t = if self.mean == 0.0 { 0.0 } else { (self.mean / self.standard_error).abs() };
        Some(2.0 * self.distribution()?.sf(t))
    }
}

/// As `1.23 ± 0.04`, to the precision that is asked for, by default two decimals.
impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals = f.precision().unwrap_or(2);
        write!(f, "{:.decimals$}", self.mean)?;
        self.margin().map_or(Ok(()), |margin| write!(f, " ± {margin:.decimals$}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_the_textbook_one() {
        // The standard error is the root of 1/2, and t(0.975) with 4 degrees of freedom is 2.776445.
        let estimate = Estimate::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert!((estimate.margin().unwrap() - 2.776_445 * 0.5f64.sqrt()).abs() < 1e-5);
        assert!((estimate.p_value().unwrap() - 0.013_236).abs() < 1e-5);
        assert_eq!(estimate.to_string(), "3.00 ± 1.96");
    }

    #[test]
    fn one_value_has_no_interval_and_equal_values_a_point() {
        assert_eq!(Estimate::of(&[4.0]).unwrap().limits(), None);
        assert_eq!(Estimate::of(&[4.0, 4.0]).unwrap().limits(), Some((4.0, 4.0)));
        assert_eq!(Estimate::of(&[4.0, 4.0]).unwrap().p_value(), Some(0.0));
        assert_eq!(Estimate::of(&[0.0, 0.0]).unwrap().p_value(), Some(1.0));
    }
}
