//! The general matcher: POSIX extended regexes on bytes, with the captures that LLVM gives.

mod anchors;
mod backtrack;
mod bracket;
mod nfa;
mod program;
mod scout;
mod set;
mod syntax;

use std::cell::OnceCell;
use std::ops::Range;

use crate::limits::{Budget, Stop};
use nfa::Nfa;
use program::Program;
use scout::Scout;
pub(crate) use set::ByteSet;
pub(crate) use syntax::{Assertion, Node, Syntax, SyntaxError, UNBOUNDED, escape};

#[derive(Debug)]
pub(crate) struct Regex {
    syntax: Syntax,
    program: Program,
    ignore_case: bool,
    /// The steps that searches may yet take before a scout is built.
    patience: usize,
    scout: OnceCell<Option<Scout>>,
}

#[derive(Debug)]
pub(crate) struct Match {
    pub span: Range<usize>,
    slots: Vec<Option<usize>>,
}

impl Match {
    /// What a group matched. It is known for groups outside alternations and repetitions.
    pub fn group(&self, group: usize) -> Option<Range<usize>> {
        Some((*self.slots.get(2 * group)?)?..self.slots[2 * group + 1]?)
    }
}

impl Regex {
    /// Returns `None` if `text` is not a valid regex.
    pub fn new(text: &[u8], ignore_case: bool, patience: usize) -> Result<Option<Self>, Stop> {
        let Ok(syntax) = Syntax::parse(text, ignore_case) else { return Ok(None) };
        let program = Program::compile(&syntax, text.len(), ignore_case)?;
        Ok(Some(Self { syntax, program, ignore_case, patience, scout: OnceCell::new() }))
    }

    /// Finds the leftmost, longest match that starts at or after `from`. `skip` moves a position
    /// forward over text where the caller knows that none starts.
    pub fn find(
        &mut self,
        haystack: &[u8],
        from: usize,
        wants_groups: bool,
        skip: &mut dyn FnMut(usize) -> Option<usize>,
        budget: &mut Budget,
    ) -> Result<Option<Match>, Stop> {
        let mut skip = |at, budget: &Budget| {
            // What a blind spot hides depends on threads that a scout would pass over.
            let scout = (budget.spent() >= self.patience && self.program.blind_spots.is_empty())
                .then(|| self.scout.get_or_init(|| Scout::new(&self.syntax, self.ignore_case)));
            match scout {
                Some(Some(scout)) => scout.first_start(haystack, at),
                _ => skip(at),
            }
        };
        let found = self.search(haystack, from, wants_groups, &mut skip, budget);
        self.patience = self.patience.saturating_sub(budget.spent());
        found
    }

    fn search(
        &self,
        haystack: &[u8],
        mut from: usize,
        wants_groups: bool,
        skip: &mut nfa::Skip,
        budget: &mut Budget,
    ) -> Result<Option<Match>, Stop> {
        let mut nfa = Nfa::new(&self.program, haystack);
        while let Some(span) = nfa.find(from, skip, budget)? {
            let mut slots = vec![None; 2 * (self.syntax.groups + 1)];
            if !self.syntax.has_back_references {
                if wants_groups {
                    nfa.capture(span.clone(), &mut slots, budget)?;
                }
                return Ok(Some(Match { span, slots }));
            }
            // The automaton takes a back-reference for a copy of its group, so it only proposes.
            let mut ends = Vec::new();
            nfa.ends(0..self.program.states.len(), span.clone(), budget, |end| ends.push(end))?;
            for span in ends.into_iter().rev().map(|end| span.start..end) {
                if backtrack::matches(&self.program, haystack, span.clone(), &mut slots, budget)? {
                    return Ok(Some(Match { span, slots }));
                }
            }
            from = span.start + 1;
        }
        Ok(None)
    }
}
