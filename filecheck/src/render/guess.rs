//! Finds the "possible intended match" for a pattern that had none.

use std::borrow::Cow;

use rapidfuzz::distance::levenshtein::{Args, BatchComparator};

use crate::check_file::{Check, CheckFile};
use crate::pattern::Pattern;

/// How far into the region to look.
const WINDOW: usize = 4096;
/// A guess costs its edit distance, and a hundredth for each line that it skips.
const MAX_COST: usize = 50;
/// LLVM does not look if the window times the pattern is larger.
const MAX_AREA: usize = WINDOW * 2048;

/// Returns an offset in `region`, other than its start, which the message shows already.
pub(super) fn intended_match(file: &CheckFile, check: &Check, region: &[u8]) -> Option<usize> {
    // The text of a regex stands in for what it would match.
    let example: Cow<[u8]> = match check.pattern {
        Pattern::Fixed(span) => file.text[span.range()].into(),
        pattern => {
            let patterns = &file.contents.patterns;
            patterns.to_regex(patterns.pieces(pattern), &file.text, &[]).0.into()
        }
    };
    let window = &region[..region.len().min(WINDOW)];
    if window.len() * example.len() > MAX_AREA {
        return None;
    }

    let comparator = BatchComparator::new(example.iter().copied());
    let (mut best, mut best_cost, mut lines) = (None, MAX_COST as f64, 0.0);
    for (at, byte) in window.iter().enumerate() {
        match byte {
            b' ' | b'\t' => continue,
            b'\n' => lines += 1.0,
            _ => {}
        }
        let candidate = &region[at..region.len().min(at + example.len())];
        let candidate = &candidate[..memchr::memchr(b'\n', candidate).unwrap_or(candidate.len())];
        let cutoff = Args::default().score_cutoff(best_cost as usize);
        if let Some(distance) = comparator.distance_with_args(candidate.iter().copied(), &cutoff) {
            let cost = distance as f64 + lines / 100.0;
            if cost < best_cost {
                (best, best_cost) = (Some(at), cost);
            }
        }
    }
    best.filter(|&at| at > 0)
}
