//! The instructions that took the wrong time.

use std::collections::BTreeMap;

use cyclestack_spec::{CodeMap, Component, Granularity, Pc, Profile, Shares};

use crate::run::Run;

/// How many places are named.
const SHOWN: usize = 6;

/// The places that add most to an error, the greatest first.
pub(crate) struct Blame(pub Vec<Culprit>);

pub(crate) struct Culprit {
    pub address: String,
    pub function: String,
    /// The disassembly, and by component the state and causes.
    pub what: String,
    pub exact_pct: f64,
    pub seen_pct: f64,
    /// Half the mean distance between the two shares. Over all places these sum to the error.
    pub error_pct: f64,
}

/// What profiles are held against.
pub(super) struct Inquiry<'a> {
    pub exact: &'a Profile,
    pub granularity: Granularity,
    pub code: &'a CodeMap,
    pub run: &'a Run<'a>,
}

impl Inquiry<'_> {
    /// Where these profiles, one for each seed, are wrong on average.
    pub fn blame(&self, profiles: impl IntoIterator<Item = Profile>) -> Blame {
        let shares = |profile: &Profile| Shares::new(profile, self.granularity, self.code);
        let exact = shares(self.exact);
        let (mut sums, mut count) = (BTreeMap::<Component, (f64, f64, f64)>::new(), 0.0);
        for profile in profiles {
            count += 1.0;
            for (key, exact, seen) in exact.beside(&shares(&profile)) {
                let sum = sums.entry(key).or_default();
                *sum = (exact, sum.1 + seen, sum.2 + (seen - exact).abs() / 2.0);
            }
        }
        let mut places: Vec<_> = sums.into_iter().filter(|(_, sum)| sum.2 > 0.0).collect();
        places.sort_by(|(_, a), (_, b)| b.2.total_cmp(&a.2));
        let culprits = places.into_iter().take(SHOWN).map(|(key, (exact, seen, error))| {
            let (address, function) = match self.granularity {
                Granularity::State => ("all".into(), None),
                // By function, all code outside the known ones has this address.
                _ if key.pc == Pc(u64::MAX) => ("elsewhere".into(), None),
                _ => (key.pc.to_string(), self.code.function(key.pc)),
            };
            Culprit {
                address,
                function: function.map(|function| function.name.clone()).unwrap_or_default(),
                what: self.describe(key),
                exact_pct: 100.0 * exact,
                seen_pct: 100.0 * seen / count,
                error_pct: 100.0 * error / count,
            }
        });
        Blame(culprits.collect())
    }

    fn describe(&self, key: Component) -> String {
        let text = self.run.disassembly(key.pc).unwrap_or_default();
        match self.granularity {
            Granularity::Function => String::new(),
            Granularity::State => format!("all ({})", key.state),
            Granularity::Block => format!("block from {text}"),
            Granularity::Component if key.causes.is_empty() => format!("{text} ({})", key.state),
            Granularity::Component => format!("{text} ({}: {})", key.state, key.causes),
            _ => text,
        }
    }
}
