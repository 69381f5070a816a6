//! Keeps marks and names from hiding each other.

use super::LETTER;
use super::marks::Pixel;

/// The room that a mark takes, either way.
pub(super) const MARK: i32 = 20;
/// The height of a line of text.
const LINE: i32 = 26;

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

/// Where a dot's name stands.
pub(super) struct Name {
    pub centre: Pixel,
    /// The end of a line from the dot, if the name is not right beside it.
    pub pointer: Option<Pixel>,
}

/// Puts each name at the nearest free place to its dot, within the plot if it can.
pub(super) fn names(
    dots: &[(Pixel, &str)],
    (left, right): (i32, i32),
    (bottom, top): (i32, i32),
) -> Vec<Name> {
    const DIRECTIONS: [Pixel; 8] =
        [(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)];
    // Each is a centre, and half a width and a height.
    let mut taken: Vec<_> = dots.iter().map(|&(dot, _)| (dot, (MARK / 2, MARK / 2))).collect();
    let place = |&(dot @ (x, y), name): &(Pixel, &str)| {
        let half = (LETTER * name.chars().count() as i32 / 2 + 3, LINE / 2);
        let towards = |distance: i32, (across, down): Pixel| {
            let end = (x + across * distance, y + down * distance);
            let centre = (end.0 + across * half.0, end.1 + down * half.1);
            Name { centre, pointer: (distance > MARK / 2).then_some(end) }
        };
        let free = |&Name { centre: (x, y), .. }: &Name| {
            let hit = |&(at, size): &(Pixel, Pixel)| {
                (x - at.0).abs() < half.0 + size.0 && (y - at.1).abs() < half.1 + size.1
            };
            // Right beside another dot, it would be read as that one's name.
            let beside = |&(other, _): &(Pixel, &str)| other != dot && hit(&(other, (MARK, MARK)));
            !dots.iter().any(beside)
                && (left + half.0..right + MARK - half.0).contains(&x)
                && (top + half.1..bottom - half.1).contains(&y)
                && !taken.iter().any(hit)
        };
        let distances = (MARK / 2..bottom - top).step_by(LINE as usize / 2);
        let mut places = distances.flat_map(|distance| DIRECTIONS.map(|to| towards(distance, to)));
        let name = places.find(free).unwrap_or(towards(MARK / 2, DIRECTIONS[0]));
        taken.push((name.centre, half));
        name
    };
    dots.iter().map(place).collect()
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
    fn the_names_of_one_dot_stand_apart_and_within_the_plot() {
        let names = names(&[((5, 5), "abcd"); 6], (0, 600), (400, 0));
        for (index, Name { centre: (x, y), .. }) in names.iter().enumerate() {
            assert!(*x >= 2 * LETTER && *y >= LINE / 2);
            let clear = |other: &Name| {
                (x - other.centre.0).abs() >= 4 * LETTER || (y - other.centre.1).abs() >= LINE
            };
            assert!(names[..index].iter().all(clear));
        }
    }
}
