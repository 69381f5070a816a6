//! Counts in flags and files.

/// A count as people type it: `187500`, `187_500`, `2e6`, `10M`.
pub fn count(text: &str) -> Result<u64, String> {
    let digits = text.trim().replace('_', "").to_lowercase();
    if let Some((1..1000, "000")) = digits.split_once('.').map(|(a, b)| (a.parse().unwrap_or(0), b))
    {
        return Err("is that point a thousands separator? Write the number without it".into());
    }
    let scientific = [("k", "e3"), ("m", "e6"), ("g", "e9")]
        .iter()
        .find_map(|(suffix, power)| Some(digits.strip_suffix(suffix)?.to_owned() + power));
    let whole = |value: &f64| value.fract() == 0.0 && (0.0..9e15).contains(value);
    let value = scientific.as_ref().unwrap_or(&digits).parse().ok();
    let scaled = value.filter(whole).map(|value| value as u64);
    let prefixed = |(prefix, radix)| u64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok();
    let plain = [("", 10), ("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(prefixed);
    plain.or(scaled).ok_or_else(|| "give a whole number, such as 187500 or 10M".into())
}

/// A period: a [`count`], or a number with a fraction.
pub fn period(text: &str) -> Result<f64, String> {
    let period = text.trim().replace('_', "").parse().or_else(|_| count(text).map(|n| n as f64));
    period.map_err(|_| "give a number, such as 0.5, 100 or 10k".into())
}

#[cfg(test)]
mod tests {
    use super::{count, period};

    #[test]
    fn a_count_is_read_as_people_type_it() {
        let typed = ["187500", "187_500", "187.5k", "1.875e5"];
        assert_eq!(typed.map(count), [const { Ok(187_500) }; 4]);
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        assert!(
            ["", "-1", "1.5", "nan", "1e30", "ten", "100.000"]
                .iter()
                .all(|text| count(text).is_err())
        );
    }

    #[test]
    fn a_period_is_a_count_or_has_a_fraction() {
        assert_eq!(["0.5", "10k", "1_000"].map(period), [0.5, 1e4, 1e3].map(Ok));
        assert!(period("often").is_err());
    }
}
