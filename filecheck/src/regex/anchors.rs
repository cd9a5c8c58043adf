//! Which assertions a path may pass at one position.
//!
//! LLVM tests the line anchors first and the word boundaries after, so `[[:>:]]$` never matches.
//! In a small regex it also makes just one test for each line anchor as written, and one for word
//! boundaries. A path that needs more, as `(^a*)\1` does on an empty match, goes no further.

use super::program::State;
use super::syntax::{Assertion, Syntax};

/// How far through the tests at one position a path has got. Less leaves it more ways to go on.
pub(super) type Stage = usize;

const AFTER_WORD: Stage = usize::MAX;
/// The most states, as LLVM counts them, of a small regex.
const SMALL: usize = 64;

#[derive(Debug, Clone, Copy)]
pub(super) struct Anchors {
    /// For a small regex, how many `^` and `$` it has.
    counts: Option<(usize, usize)>,
}

impl Anchors {
    pub const UNLIMITED: Self = Self { counts: None };

    pub fn new(syntax: &Syntax, states: &[State]) -> Self {
        let llvm_states = |(index, state): (usize, &State)| match *state {
            State::Fork(ahead) => match states[index + 1..index + ahead] {
                [State::EnterLoop { .. }, ..] | [.., State::Jump(_)] => 1,
                _ => 3,
            },
            State::Join | State::BackReference { .. } => 2,
            _ => 1,
        };
        let size = 2 + states.iter().enumerate().take(SMALL).map(llvm_states).sum::<usize>();
        Self { counts: (size <= SMALL).then_some((syntax.line_starts, syntax.line_ends)) }
    }

    /// The stage after an assertion, if it holds and may still be tested.
    #[inline]
    pub fn pass(
        self,
        assertion: Assertion,
        stage: Stage,
        haystack: &[u8],
        at: usize,
    ) -> Option<Stage> {
        if !assertion.holds(haystack, at) {
            None
        } else if assertion.is_about_words() {
            (stage != AFTER_WORD || self.counts.is_none()).then_some(AFTER_WORD)
        } else {
            (stage != AFTER_WORD).then(|| self.count_line_test(stage, haystack, at))?
        }
    }

    /// The same for a path followed from its end, whose stage is 1 after a word boundary, and more
    /// after a line anchor.
    pub fn pass_backwards(
        self,
        assertion: Assertion,
        stage: Stage,
        haystack: &[u8],
        at: usize,
    ) -> Option<Stage> {
        if !assertion.holds(haystack, at) {
            None
        } else if assertion.is_about_words() {
            (stage <= usize::from(self.counts.is_none())).then_some(1)
        } else {
            self.count_line_test(stage.saturating_sub(1), haystack, at).map(|tests| tests + 1)
        }
    }

    fn count_line_test(self, tests: usize, haystack: &[u8], at: usize) -> Option<usize> {
        let Some((starts, ends)) = self.counts else { return Some(1) };
        let available = starts * usize::from(Assertion::LineStart.holds(haystack, at))
            + ends * usize::from(Assertion::LineEnd.holds(haystack, at));
        (tests < available).then_some(tests + 1)
    }
}
