//! Searches for literal text.

use memchr::{memchr, memchr2, memmem, memrchr};

use super::chain::Link;

#[inline]
pub(super) fn starts_with(haystack: &[u8], needle: &[u8], ignore_case: bool) -> bool {
    match haystack.get(..needle.len()) {
        Some(start) if ignore_case => start.eq_ignore_ascii_case(needle),
        Some(start) => start == needle,
        None => false,
    }
}

/// `needle` must not be empty.
#[inline]
pub(super) fn find(haystack: &[u8], needle: &[u8], ignore_case: bool) -> Option<usize> {
    if ignore_case {
        return find_in_either_case(haystack, needle);
    }
    // Most needles are a few bytes ahead, nearer than it takes to set up a proper search.
    const QUICK_TRIES: usize = 3;
    let mut at = 0;
    for _ in 0..QUICK_TRIES {
        at += memchr(needle[0], &haystack[at..])?;
        if haystack[at..].starts_with(needle) {
            return Some(at);
        }
        at += 1;
    }
    memmem::find(&haystack[at..], needle).map(|offset| at + offset)
}

fn find_in_either_case(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let folded = needle.to_ascii_lowercase();
    let rare =
        memchr::arch::all::packedpair::Pair::new(&folded).map_or(0, |pair| pair.index1().into());
    let (lower, upper) = (folded[rare], folded[rare].to_ascii_uppercase());
    let mut at = 0;
    loop {
        at += memchr2(lower, upper, haystack.get(at + rare..)?)?;
        if starts_with(&haystack[at..], needle, true) {
            return Some(at);
        }
        at += 1;
    }
}

/// Passes over the lines that lack any of a pattern's literals. Each literal in turn moves the
/// position to its next line, so the rarest sets the pace, whichever that is.
pub(super) struct Sieve<'s> {
    /// Empty if a match could span lines.
    links: &'s [Link<'s>],
    haystack: &'s [u8],
    ignore_case: bool,
    /// Asking again before this position would find the same literals.
    next_round: usize,
}

impl<'s> Sieve<'s> {
    pub fn new(links: &'s [Link<'s>], haystack: &'s [u8], ignore_case: bool) -> Self {
        Self { links, haystack, ignore_case, next_round: 0 }
    }

    /// No match starts between `at` and the result.
    #[inline]
    pub fn advance(&mut self, mut at: usize) -> Option<usize> {
        if at < self.next_round {
            return Some(at);
        }
        for link in self.links {
            if let Link::Literal(text) = link {
                let found = at + find(&self.haystack[at..], text, self.ignore_case)?;
                at = line_start(self.haystack, at, found);
                self.next_round = self.next_round.max(found + 1);
            }
        }
        Some(at)
    }
}

/// The start of the line that has `position`, or `floor` if that is later.
pub(super) fn line_start(haystack: &[u8], floor: usize, position: usize) -> usize {
    memrchr(b'\n', &haystack[floor..position]).map_or(floor, |offset| floor + offset + 1)
}
