//! Finds the first match of one directive's pattern, by the cheapest means that is exact.

mod chain;
mod literal;
mod values;

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::check_file::{Check, CheckFile};
use crate::directive::Kind;
use crate::limits::{Budget, Stop};
use crate::pattern::{Pattern, Piece};
use crate::problem::Problem;
use crate::regex::Regex;
pub(crate) use chain::Fragment;
use chain::{Chain, Link, Outcome};
use literal::Sieve;
pub(crate) use values::Values;

const MAX_CACHED_REGEXES: usize = 64;

/// When one way of searching gives way to another. No setting changes a result.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tuning {
    /// If not, every regex goes straight to the general matcher.
    pub uses_shortcuts: bool,
    /// The steps after which a chain hands over to the general matcher.
    pub chain_steps: usize,
    /// The steps after which the general matcher builds a DFA.
    pub nfa_steps: usize,
    /// A `CHECK-DAG` group of this size is indexed...
    pub indexed_group: usize,
    /// ...once its searches have passed over this many bytes for each of its directives.
    pub indexed_distance: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            uses_shortcuts: true,
            chain_steps: 200_000,
            nfa_steps: 20_000,
            indexed_group: 128,
            indexed_distance: 4000,
        }
    }
}

/// Why a search has no result.
#[derive(Debug)]
pub(crate) enum Miss {
    Absent,
    /// A substitution has no value.
    Invalid(Vec<Problem>),
    Stopped(Stop),
}

impl From<Stop> for Miss {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

pub(crate) struct Searcher<'a> {
    file: &'a CheckFile,
    input: &'a [u8],
    tuning: Tuning,
    budget: Budget<'a>,
    pub values: Values<'a>,
    /// After a match, what each piece that defines a variable captured.
    pub captures: Vec<Range<usize>>,
    // These are kept for their allocations.
    substitutions: Vec<Cow<'a, [u8]>>,
    links: Vec<Link<'a>>,
    boundaries: Vec<usize>,
    regexes: FxHashMap<Vec<u8>, Option<Regex>>,
}

/// What the links of a pattern say about it.
struct Shape {
    /// They are all of it, and not just its literals.
    is_chain: bool,
    /// A match has all of its literals on one line.
    is_tame: bool,
    has_back_references: bool,
}

impl<'a> Searcher<'a> {
    pub fn new(
        file: &'a CheckFile,
        input: &'a [u8],
        tuning: Tuning,
        interrupted: &'a dyn Fn() -> bool,
    ) -> Self {
        Self {
            file,
            input,
            tuning,
            budget: Budget::new(interrupted),
            values: Values::new(file),
            captures: Vec::new(),
            substitutions: Vec::new(),
            links: Vec::new(),
            boundaries: Vec::new(),
            regexes: FxHashMap::default(),
        }
    }

    /// Finds a check's first match in a region of the input, and sets the variables it defines.
    /// The caller may know that some literal text of the pattern is nowhere before `literal_floor`.
    #[inline]
    pub fn find(
        &mut self,
        check: &Check,
        region: Range<usize>,
        literal_floor: usize,
    ) -> Result<Range<usize>, Miss> {
        let haystack = &self.input[region.clone()];
        let floor = literal_floor.clamp(region.start, region.end) - region.start;
        self.budget.renew(haystack.len());
        let found = match check.pattern {
            Pattern::End => Some(haystack.len()..haystack.len()),
            Pattern::Fixed(span) => {
                let text = &self.file.text[span.range()];
                let offset = literal::find(&haystack[floor..], text, self.file.options.ignore_case);
                offset.map(|offset| floor + offset..floor + offset + text.len())
            }
            Pattern::Pieces(_) => self.find_pieces(check, region.start, haystack, floor)?,
        };
        self.budget.spend(32 + found.as_ref().map_or(haystack.len(), |found| found.end) / 16)?;
        let found = found.ok_or(Miss::Absent)?;
        // The newline that `CHECK-EMPTY` matches ends the line before.
        let start = found.start + usize::from(check.kind == Kind::Empty);
        Ok(region.start + start..region.start + found.end)
    }

    fn find_pieces(
        &mut self,
        check: &Check,
        offset: usize,
        haystack: &'a [u8],
        floor: usize,
    ) -> Result<Option<Range<usize>>, Miss> {
        let patterns = &self.file.contents.patterns;
        let pieces = patterns.pieces(check.pattern);
        self.substitute(check, pieces)?;
        let shape = self.link(pieces);
        // LLVM would compile the empty regex, which is invalid.
        if self.links.is_empty() && pieces.iter().all(|piece| matches!(piece, Piece::Use { .. })) {
            return Ok(None);
        }
        let found = self.find_links(pieces, &shape, haystack, floor)?;
        if found.is_some() {
            let mut captures = self.captures.iter_mut();
            let mut next_capture = || {
                let range = captures.next()?;
                *range = offset + range.start..offset + range.end;
                Some(&self.input[range.clone()])
            };
            for &piece in pieces {
                match piece {
                    Piece::Define { variable, .. } => {
                        self.values.set_string(variable, next_capture().unwrap_or_default())
                    }
                    Piece::Number { block, .. }
                        if let Some(variable) = patterns.number(block).defines =>
                    {
                        let value =
                            patterns.number(block).format.read(next_capture().unwrap_or_default());
                        self.values.set_number(variable, value);
                    }
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    fn substitute(&mut self, check: &Check, pieces: &[Piece]) -> Result<(), Miss> {
        self.substitutions.clear();
        let mut problems = Vec::new();
        for &piece in
            pieces.iter().filter(|&&piece| self.file.contents.patterns.is_substitution(piece))
        {
            if check.line != 0 {
                self.values.line = Some(check.line as usize);
            }
            match self.values.substitute(piece) {
                Some((_, Ok(value))) => self.substitutions.push(value),
                Some((_, Err(more))) => problems.extend(more),
                None => {}
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(Miss::Invalid(problems)) }
    }

    /// Fills `links`, and `captures` with ranges of them.
    fn link(&mut self, pieces: &[Piece]) -> Shape {
        let (file, patterns) = (self.file, &self.file.contents.patterns);
        let text: &'a [u8] = &file.text;
        let mut shape = Shape { is_chain: true, is_tame: true, has_back_references: false };
        let mut substitutions = self.substitutions.iter();
        self.links.clear();
        self.captures.clear();
        for &piece in pieces {
            let first = self.links.len();
            let (fragment, defines) = match piece {
                Piece::Text(span) => {
                    self.links.push(Link::Literal(text[span.range()].into()));
                    continue;
                }
                Piece::Reuse { capture, .. } => {
                    let captured = self.captures[usize::from(capture)].clone();
                    // LLVM applies a group's anchors to its back-references too.
                    shape.is_chain &= !self.links[captured.clone()]
                        .iter()
                        .any(|link| matches!(link, Link::Assert(_)));
                    shape.has_back_references = true;
                    self.links.push(Link::Again(captured));
                    continue;
                }
                Piece::Regex { fragment, .. } => (Some(fragment), false),
                Piece::Define { fragment, .. } => (Some(fragment), true),
                Piece::Use { .. } => (None, false),
                Piece::Number { block, wildcard } => {
                    (Some(wildcard), patterns.number(block).defines.is_some())
                }
            };
            if let Some(fragment) = fragment.map(|fragment| patterns.fragment(fragment)) {
                shape.is_chain &= fragment.links.is_some();
                shape.is_tame &= fragment.is_tame;
                self.links.extend(fragment.links.iter().flatten().map(Link::borrowed));
            }
            if patterns.is_substitution(piece)
                && let Some(value) = substitutions.next().filter(|value| !value.is_empty())
            {
                shape.is_tame &= !value.contains(&b'\n');
                self.links.push(Link::Literal(value.clone()));
            }
            if defines {
                self.captures.push(first..self.links.len());
            }
        }
        shape
    }

    /// Leaves in `captures` ranges of the haystack.
    fn find_links(
        &mut self,
        pieces: &[Piece],
        shape: &Shape,
        haystack: &[u8],
        floor: usize,
    ) -> Result<Option<Range<usize>>, Stop> {
        let ignore_case = self.file.options.ignore_case;
        let can_sift = shape.is_tame && self.tuning.uses_shortcuts;
        let mut sieve = Sieve::new(if can_sift { &self.links } else { &[] }, haystack, ignore_case);
        let mut from = if can_sift { literal::line_start(haystack, 0, floor) } else { 0 };

        if shape.is_chain && self.tuning.uses_shortcuts {
            let mut chain = Chain {
                links: &self.links,
                haystack,
                ignore_case,
                has_back_references: shape.has_back_references,
                max_steps: self.tuning.chain_steps,
                boundaries: &mut self.boundaries,
            };
            match chain.find(from, &mut sieve, &mut self.budget)? {
                Outcome::Absent => return Ok(None),
                Outcome::GaveUp(start) => from = start,
                Outcome::Found => {
                    let span = |links: &Range<usize>| {
                        self.boundaries[links.start]..self.boundaries[links.end]
                    };
                    self.captures.iter_mut().for_each(|capture| *capture = span(capture));
                    return Ok(Some(span(&(0..self.links.len()))));
                }
            }
        }

        let Some(from) = sieve.advance(from) else { return Ok(None) };
        let (text, groups) =
            self.file.contents.patterns.to_regex(pieces, &self.file.text, &self.substitutions);
        if self.regexes.len() == MAX_CACHED_REGEXES {
            self.regexes.clear();
        }
        let regex = match self.regexes.entry(text) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let regex = Regex::new(entry.key(), ignore_case, self.tuning.nfa_steps)?;
                entry.insert(regex)
            }
        };
        // Valid parts can make an invalid whole, which LLVM takes for one that never matches.
        let Some(regex) = regex else { return Ok(None) };
        let found = regex.find(
            haystack,
            from,
            !groups.is_empty(),
            &mut |at| sieve.advance(at),
            &mut self.budget,
        )?;
        Ok(found.map(|found| {
            for (capture, group) in self.captures.iter_mut().zip(groups) {
                *capture = found.group(group).unwrap_or(found.span.start..found.span.start);
            }
            found.span
        }))
    }
}
