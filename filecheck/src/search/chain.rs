//! Matches the commonest patterns directly, with nothing to compile: literals joined by runs of
//! one class of bytes, as in `%[[R:[0-9]+]] = load {{.*}}, align 4`.
//!
//! The ways in which such a chain can match from one start are closed under taking the later of
//! each boundary. So the first that greedy backtracking finds is also the longest, and gives each
//! run the most it can have: POSIX's answer. A back-reference breaks that, and then all are tried.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use super::literal::{self, Sieve};
use crate::limits::{Budget, Stop};
use crate::regex::{Assertion, ByteSet, Node, Syntax, SyntaxError, UNBOUNDED};

/// One regex of a check file, as written between braces or after a variable's name.
#[derive(Debug)]
pub(crate) struct Fragment {
    pub text: Box<[u8]>,
    pub groups: usize,
    /// `None` if it needs the general matcher.
    pub(super) links: Option<Vec<Link<'static>>>,
    /// Whether a pattern with it still lies on one line, and contains all of its literal text.
    pub(super) is_tame: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Link<'a> {
    /// Never empty.
    Literal(Cow<'a, [u8]>),
    Run {
        set: ByteSet,
        min: usize,
        max: usize,
    },
    Assert(Assertion),
    /// The text that a range of earlier links matched.
    Again(Range<usize>),
}

impl Link<'_> {
    #[inline]
    pub fn borrowed(&self) -> Link<'_> {
        match self {
            Link::Literal(text) => Link::Literal(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

impl Fragment {
    pub fn empty() -> Self {
        Self { text: Box::default(), groups: 0, links: Some(Vec::new()), is_tame: true }
    }

    pub fn new(text: &[u8], ignore_case: bool) -> Result<Self, SyntaxError> {
        let syntax = Syntax::parse(text, ignore_case)?;
        // A bare brace at the end starts a count if the pattern goes on with a digit.
        let is_open = text.strip_suffix(b"{").is_some_and(|before| {
            before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
        });
        Ok(Self {
            text: text.into(),
            groups: syntax.groups,
            links: to_links(&syntax.nodes, ignore_case).filter(|_| !is_open),
            is_tame: !syntax.can_match_newline && !is_open,
        })
    }
}

fn to_links(nodes: &[Node], ignore_case: bool) -> Option<Vec<Link<'static>>> {
    let mut links = Vec::new();
    for node in nodes {
        let link = match *node {
            Node::Open(_) | Node::Close(_) => continue,
            Node::Byte(byte) => match links.last_mut() {
                Some(Link::Literal(text)) => {
                    text.to_mut().push(byte);
                    continue;
                }
                _ => Link::Literal(vec![byte].into()),
            },
            Node::Set(set) => Link::Run { set, min: 1, max: 1 },
            Node::Assert(assertion) if !assertion.is_about_words() => Link::Assert(assertion),
            Node::Repeat { ref body, min, max } => match body[..] {
                [Node::Set(set)] => Link::Run { set, min, max },
                [Node::Byte(byte)] if ignore_case => {
                    Link::Run { set: ByteSet::of(byte).with_both_cases(), min, max }
                }
                [Node::Byte(byte)] => Link::Run { set: ByteSet::of(byte), min, max },
                _ => return None,
            },
            _ => return None,
        };
        links.push(link);
    }
    Some(links)
}

pub(super) enum Outcome {
    /// The boundaries are filled in.
    Found,
    Absent,
    /// It was taking too long. No match starts before this position.
    GaveUp(usize),
}

pub(super) struct Chain<'c> {
    pub links: &'c [Link<'c>],
    pub haystack: &'c [u8],
    pub ignore_case: bool,
    pub has_back_references: bool,
    pub max_steps: usize,
    /// Where each link starts, and where the last ends.
    pub boundaries: &'c mut Vec<usize>,
}

impl Chain<'_> {
    pub fn find(
        &mut self,
        mut at: usize,
        sieve: &mut Sieve,
        budget: &mut Budget,
    ) -> Result<Outcome, Stop> {
        self.boundaries.clear();
        self.boundaries.resize(self.links.len() + 1, 0);
        loop {
            let Some(start) = self.next_start(at) else { return Ok(Outcome::Absent) };
            match self.match_at(start, budget)? {
                Outcome::Absent => {}
                outcome => return Ok(outcome),
            }
            at = start + 1;
            // A later start within a leading run could only end where this one could.
            if let Some(Link::Run { set, max: UNBOUNDED, .. }) = self.links.first()
                && !self.has_back_references
            {
                at += set.leading(&self.haystack[start..]);
            }
            if at > self.haystack.len() {
                return Ok(Outcome::Absent);
            }
            match sieve.advance(at) {
                Some(candidate) => at = candidate,
                None => return Ok(Outcome::Absent),
            }
            // Finding a start costs about as much as this many steps.
            budget.spend(16)?;
        }
    }

    fn next_start(&self, at: usize) -> Option<usize> {
        let rest = &self.haystack[at..];
        let offset = match self.links.first() {
            Some(Link::Literal(text)) => literal::find(rest, text, self.ignore_case)?,
            Some(Link::Run { set, min: 1.., .. }) => {
                rest.iter().position(|&byte| set.contains(byte))?
            }
            Some(Link::Assert(Assertion::LineStart))
                if !Assertion::LineStart.holds(self.haystack, at) =>
            {
                memchr(b'\n', rest)? + 1
            }
            _ => 0,
        };
        Some(at + offset)
    }

    fn match_at(&mut self, start: usize, budget: &mut Budget) -> Result<Outcome, Stop> {
        let mut longest: Option<Vec<usize>> = None;
        let mut next = 0;
        self.boundaries[0] = start;
        loop {
            if budget.spent() >= self.max_steps {
                return Ok(Outcome::GaveUp(start));
            }
            let mut steps = 1;
            while let Some(length) =
                self.links.get(next).and_then(|link| self.length(link, self.boundaries[next]))
            {
                self.boundaries[next + 1] = self.boundaries[next] + length;
                next += 1;
                steps += 1 + length / 8;
            }
            budget.spend(steps)?;
            if next == self.links.len() {
                if !self.has_back_references {
                    return Ok(Outcome::Found);
                }
                if longest.as_ref().is_none_or(|longest| longest.last() < self.boundaries.last()) {
                    longest = Some(self.boundaries.clone());
                }
            }
            match self.shorten_a_run(next) {
                Some(after_run) => next = after_run,
                None => break,
            }
        }
        let Some(longest) = longest else { return Ok(Outcome::Absent) };
        *self.boundaries = longest;
        Ok(Outcome::Found)
    }

    /// The most that a link can match at a position.
    #[inline]
    fn length(&self, link: &Link, at: usize) -> Option<usize> {
        let rest = &self.haystack[at..];
        match link {
            Link::Literal(text) => {
                literal::starts_with(rest, text, self.ignore_case).then_some(text.len())
            }
            Link::Run { set, min, max } => {
                Some(set.leading(&rest[..rest.len().min(*max)])).filter(|length| length >= min)
            }
            Link::Assert(assertion) if self.has_back_references => {
                assertion.holds_with_back_references(self.haystack, at).then_some(0)
            }
            Link::Assert(assertion) => assertion.holds(self.haystack, at).then_some(0),
            Link::Again(links) => {
                let text = &self.haystack[self.boundaries[links.start]..self.boundaries[links.end]];
                rest.starts_with(text).then_some(text.len())
            }
        }
    }

    /// Takes bytes from the last run before `failed` that can spare some. Returns the link after it.
    fn shorten_a_run(&mut self, failed: usize) -> Option<usize> {
        (0..failed).rev().find_map(|index| {
            let Link::Run { min, .. } = self.links[index] else { return None };
            let shortest = self.boundaries[index] + min;
            let spare = &self.haystack[shortest..self.boundaries[index + 1]];
            let kept = match self.links.get(index + 1) {
                Some(Link::Literal(text)) if !self.ignore_case => {
                    spare.iter().rposition(|&byte| byte == text[0])?
                }
                _ => spare.len().checked_sub(1)?,
            };
            self.boundaries[index + 1] = shortest + kept;
            Some(index + 1)
        })
    }
}
