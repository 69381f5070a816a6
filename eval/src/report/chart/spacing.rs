//! Keeps marks and names from hiding each other.

/// The room that a mark takes, either way.
pub(super) const MARK: i32 = 20;
/// The height of a line of text.
pub(super) const LINE: i32 = 30;

/// Each mark is on a line, at a pixel along it. Gives how far each must be set off its line.
pub(super) fn apart(marks: &[(i32, i32)]) -> Vec<i32> {
    let mut order = Vec::from_iter(0..marks.len());
    order.sort_by_key(|&index| marks[index]);
    let touch = |a: usize, b: usize| marks[a].0 == marks[b].0 && marks[b].1 - marks[a].1 < MARK;
    let mut offsets = vec![0; marks.len()];
    for cluster in order.chunk_by(|&a, &b| touch(a, b)) {
        // The last mark of each track beside the line.
        let mut tracks: Vec<usize> = Vec::new();
        for &index in cluster {
            let track = tracks.iter().position(|&last| !touch(last, index)).unwrap_or(tracks.len());
            tracks.resize(tracks.len().max(track + 1), index);
            (tracks[track], offsets[index]) = (index, track as i32 * MARK);
        }
        cluster.iter().for_each(|&index| offsets[index] -= (tracks.len() as i32 - 1) * MARK / 2);
    }
    offsets
}

/// The heights of names in a column: near the `wanted` ones, which ascend, and a line apart.
pub(super) fn column(wanted: impl Iterator<Item = i32>, (bottom, top): (i32, i32)) -> Vec<i32> {
    // Each run of names with no gap between them: its first height, their number, and the sum of
    // the first heights that they would like.
    let mut runs: Vec<(i32, i32, i32)> = Vec::new();
    for y in wanted {
        let (mut count, mut sum) = (1, y);
        let start = |count: i32, sum: i32| (sum / count).min(bottom - LINE * (count - 1)).max(top);
        while let Some((_, above, theirs)) =
            runs.pop_if(|it| it.0 + LINE * it.1 > start(count, sum))
        {
            (count, sum) = (above + count, theirs + sum - LINE * above * count);
        }
        runs.push((start(count, sum), count, sum));
    }
    runs.into_iter().flat_map(|(y, count, _)| (0..count).map(move |row| y + LINE * row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marks_that_would_overlap_leave_their_line() {
        let marks = [(0, 100), (0, 105), (0, 121), (0, 200), (1, 100)];
        assert_eq!(apart(&marks), [-10, 10, -10, 0, 0]);
    }

    #[test]
    fn names_spread_around_their_dots_and_stay_within_the_plot() {
        let heights = column([0, 5, 200, 200, 200, 390, 400].into_iter(), (400, 0));
        assert_eq!(heights, [0, 30, 170, 200, 230, 370, 400]);
    }
}
