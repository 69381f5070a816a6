//! One of several equal parts of a sweep.

use std::str::FromStr;

/// Every `count`th job, from the one at `index`. Jobs are dealt in turn, which spreads slow cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    /// From 0, although users count from 1.
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 0, count: 1 };

    pub fn of<T>(self, jobs: &[T]) -> impl Iterator<Item = &T> {
        jobs.iter().skip(self.index).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse = || {
            let (number, count) = text.split_once('/')?;
            let (number, count): (usize, usize) =
                (number.trim().parse().ok()?, count.trim().parse().ok()?);
            (1..=count).contains(&number).then(|| Shard { index: number - 1, count })
        };
        parse().ok_or("give I/N with I from 1 to N, such as 1/3")
    }
}
