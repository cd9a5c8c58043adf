//! The limits that keep a hostile pattern from taking unbounded time or memory.

/// How deep the groups of a regex, or the parentheses of an expression, may nest.
pub(crate) const MAX_NESTING: usize = 200;
/// How many states counted repetitions and back-references may add to a regex.
pub(crate) const MAX_ADDED_STATES: usize = 100_000;
/// The size of the largest product, in bits.
pub(crate) const MAX_NUMBER_BITS: u64 = 1 << 20;
/// The largest precision of a numeric format.
pub(crate) const MAX_PRECISION: u32 = 1 << 20;
/// How many choices a match with back-references may have open at once.
pub(crate) const MAX_OPEN_CHOICES: usize = 4_000_000;

const STEPS_PER_SEARCH: usize = 100_000_000;
const STEPS_PER_BYTE: usize = 100;
const STEPS_BETWEEN_POLLS: usize = 1 << 16;

/// Why a search ended with no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    Interrupted,
    TooManyStates,
    TooManySteps,
}

/// Counts the work of a search, and asks now and then whether to go on.
pub(crate) struct Budget<'a> {
    interrupted: &'a dyn Fn() -> bool,
    spent: usize,
    next_poll: usize,
    limit: usize,
}

impl<'a> Budget<'a> {
    pub fn new(interrupted: &'a dyn Fn() -> bool) -> Self {
        Self { interrupted, spent: 0, next_poll: STEPS_BETWEEN_POLLS, limit: usize::MAX }
    }

    /// Grants the allowance for one search through `length` bytes.
    pub fn renew(&mut self, length: usize) {
        self.next_poll -= self.spent.min(self.next_poll);
        self.spent = 0;
        self.limit = length.saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_PER_SEARCH);
    }

    /// The steps taken by the current search.
    pub fn spent(&self) -> usize {
        self.spent
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent < self.next_poll { Ok(()) } else { self.poll() }
    }

    #[cold]
    fn poll(&mut self) -> Result<(), Stop> {
        self.next_poll = self.spent.saturating_add(STEPS_BETWEEN_POLLS);
        if (self.interrupted)() {
            Err(Stop::Interrupted)
        } else if self.spent > self.limit {
            Err(Stop::TooManySteps)
        } else {
            Ok(())
        }
    }
}
