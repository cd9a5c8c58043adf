//! Which lines of two files correspond. Tests check `diff`'s output, so this must pair the same
//! lines as Python's `difflib`: the longest common run first, then the same on either side of it.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::time::Instant;

use crate::process::halt_due;

/// `length` equal lines that start at `left` in one file and at `right` in the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    pub left: usize,
    pub right: usize,
    pub length: usize,
}

/// The runs in order, with none touching the next. Past the deadline, fewer are found.
pub fn matching_runs<T: Hash + Eq>(left: &[T], right: &[T], deadline: Option<Instant>) -> Vec<Run> {
    let places = places_of_uncommon_lines(right);
    let twins: Vec<&[usize]> =
        left.iter().map(|line| places.get(line).map_or(&[][..], Vec::as_slice)).collect();
    let mut runs = Vec::new();
    let mut regions = vec![(0..left.len(), 0..right.len())];
    while let Some((rows, columns)) = regions.pop() {
        let mut run = longest_run(&twins, &rows, &columns, deadline);
        while run.left > rows.start
            && run.right > columns.start
            && left[run.left - 1] == right[run.right - 1]
        {
            run = Run { left: run.left - 1, right: run.right - 1, length: run.length + 1 };
        }
        let following = left[run.left + run.length..rows.end]
            .iter()
            .zip(&right[run.right + run.length..columns.end]);
        run.length += following.take_while(|(left, right)| left == right).count();
        if run.length > 0 {
            regions.push((rows.start..run.left, columns.start..run.right));
            regions.push((run.left + run.length..rows.end, run.right + run.length..columns.end));
            runs.push(run);
        }
    }
    runs.sort_unstable();
    runs.dedup_by(|next, run| {
        let touches = (run.left + run.length, run.right + run.length) == (next.left, next.right);
        run.length += if touches { next.length } else { 0 };
        touches
    });
    runs
}

/// In a file of 200 lines or more, `difflib` lets no run rest on a line that fills over 1% of it.
fn places_of_uncommon_lines<T: Hash + Eq>(lines: &[T]) -> HashMap<&T, Vec<usize>> {
    let mut places: HashMap<&T, Vec<usize>> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        places.entry(line).or_default().push(index);
    }
    if lines.len() >= 200 {
        places.retain(|_, places| places.len() <= lines.len() / 100 + 1);
    }
    places
}

/// The first of the longest runs in a region. `twins[row]` lists the columns that equal that row.
fn longest_run(
    twins: &[&[usize]],
    rows: &Range<usize>,
    columns: &Range<usize>,
    deadline: Option<Instant>,
) -> Run {
    let mut best = Run { left: rows.start, right: columns.start, length: 0 };
    // The runs that end on the previous row and on this one, as (last column, length) in order.
    let (mut previous, mut current) = (Vec::<(usize, usize)>::new(), Vec::new());
    for row in rows.clone() {
        if (row - rows.start).is_multiple_of(1024) && halt_due(deadline).is_some() {
            break;
        }
        let mut earlier = previous.iter().peekable();
        let inside = &twins[row][twins[row].partition_point(|column| *column < columns.start)..];
        for &column in inside.iter().take_while(|column| **column < columns.end) {
            while earlier.next_if(|(end, _)| end + 1 < column).is_some() {}
            let length =
                1 + earlier.next_if(|(end, _)| end + 1 == column).map_or(0, |(_, length)| *length);
            current.push((column, length));
            if length > best.length {
                best = Run { left: row + 1 - length, right: column + 1 - length, length };
            }
        }
        std::mem::swap(&mut previous, &mut current);
        current.clear();
    }
    best
}
