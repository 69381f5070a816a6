//! The front end's depth: the least time in which a committed record reaches dispatch. That is the
//! true depth only if some record did not wait on its way, so the evidence for that is kept too.

use super::raw::{NEVER, Tick};

/// The cycles from fetch to dispatch in gem5's default core, which few cores undercut.
const GEM5_DEPTH: u64 = 4;
/// The most cycles that one stage plausibly takes when nothing waits in it.
const LONGEST_STAGE: u64 = 4;
/// So many records do not all find the front end empty, and then wait equally long, by chance.
const ENOUGH_UNHINDERED: u64 = 8;

/// The times that committed records took from one front-end stage to dispatch.
#[derive(Clone, Copy)]
pub(super) struct Transit {
    pub records: u64,
    /// The least time, in the calibrator's units.
    pub least: u64,
    /// The records that took that time, and those of them that had no older record ahead.
    fastest: u64,
    unhindered: u64,
}

impl Transit {
    pub const NONE: Transit = Transit { records: 0, least: NEVER, fastest: 0, unhindered: 0 };

    /// Counts a record, and says whether it is the fastest so far.
    #[inline]
    pub fn observe(&mut self, time: u64, unhindered: bool) -> bool {
        self.records += 1;
        let faster = time < self.least;
        if faster {
            (self.least, self.fastest, self.unhindered) = (time, 0, 0);
        }
        if time == self.least {
            self.fastest += 1;
            self.unhindered += u64::from(unhindered);
        }
        faster
    }

    /// Whether the fastest records did not wait, if their slowest stage took `longest` cycles.
    pub fn is_free_of_waiting(&self, longest: u64) -> bool {
        self.unhindered >= ENOUGH_UNHINDERED
            || longest <= LONGEST_STAGE && (self.unhindered > 0 || self.fastest > self.records / 2)
    }
}

/// gem5: the least ticks that any record took from fetch to decode, to rename, and to dispatch.
#[derive(Clone, Copy)]
pub(super) struct StageTimes([Tick; 3]);

impl StageTimes {
    pub const NONE: StageTimes = StageTimes([NEVER; 3]);

    /// Takes in a record's ticks at fetch, decode, rename and dispatch.
    pub fn observe(&mut self, ticks: [Tick; 4]) {
        if ticks.is_sorted() && ticks[3] != NEVER {
            for (least, pair) in self.0.iter_mut().zip(ticks.windows(2)) {
                *least = (pair[1] - pair[0]).min(*least);
            }
        }
    }

    /// Why `depth`, which is the least time of `transit` in cycles, may be too large.
    pub fn doubt(&self, transit: &Transit, depth: u64, period: Tick) -> Option<String> {
        let stages = if self.0[0] == NEVER { [depth, 0, 0] } else { self.0.map(|it| it / period) };
        let (sum, longest) = (stages.iter().sum::<u64>(), stages.into_iter().fold(0, u64::max));
        let evidence = if sum < depth {
            format!("its stages can be passed in {sum}")
        } else if depth > GEM5_DEPTH && !transit.is_free_of_waiting(longest) {
            "even the fastest instruction may have waited".to_owned()
        } else {
            return None;
        };
        Some(format!(
            "the front end's depth is taken as {depth} cycles, but {evidence}; too large a depth \
             shows back-end stalls as `starved`, so give --frontend-depth ({GEM5_DEPTH} for gem5's \
             default core) or a longer trace"
        ))
    }
}
