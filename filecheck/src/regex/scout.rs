//! Finds where a match might start, with a lazy DFA. One takes as long to build as a few hundred
//! small searches take to run, so it is for long inputs only.

use regex_automata::{Input, meta};
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, Look, Repetition};

use super::set::ByteSet;
use super::syntax::{Assertion, Node, Syntax, UNBOUNDED};

/// The DFA's compiler recurses, with large frames.
const MAX_DEPTH: usize = 20;

#[derive(Debug)]
pub(super) struct Scout(meta::Regex);

impl Scout {
    /// Fails if the regex is too large or too deep.
    pub fn new(syntax: &Syntax, ignore_case: bool) -> Option<Self> {
        let hir = Translator { syntax, ignore_case }.sequence(&syntax.nodes, 0)?;
        let config = meta::Config::new().utf8_empty(false);
        meta::Builder::new().configure(config).build_from_hir(&hir).ok().map(Self)
    }

    /// No match starts between `from` and the result.
    pub fn first_start(&self, haystack: &[u8], from: usize) -> Option<usize> {
        self.0.find(Input::new(haystack).range(from..)).map(|found| found.start())
    }
}

/// Writes a regex that matches all that the original does, and perhaps more.
struct Translator<'a> {
    syntax: &'a Syntax,
    ignore_case: bool,
}

impl Translator<'_> {
    fn sequence(&self, nodes: &[Node], depth: usize) -> Option<Hir> {
        if depth > MAX_DEPTH {
            return None;
        }
        nodes.iter().map(|node| self.node(node, depth + 1)).collect::<Option<_>>().map(Hir::concat)
    }

    fn node(&self, node: &Node, depth: usize) -> Option<Hir> {
        Some(match node {
            Node::Byte(byte) if self.ignore_case => class(ByteSet::of(*byte).with_both_cases()),
            Node::Byte(byte) => Hir::literal([*byte]),
            Node::Set(set) => class(*set),
            Node::Assert(Assertion::LineStart) => Hir::look(Look::StartLF),
            Node::Assert(Assertion::LineEnd) => Hir::look(Look::EndLF),
            Node::Assert(Assertion::WordStart) => Hir::look(Look::WordStartAscii),
            Node::Assert(Assertion::WordEnd) => Hir::look(Look::WordEndAscii),
            Node::Open(_) | Node::Close(_) => Hir::empty(),
            Node::Either(branches) => Hir::alternation(
                branches
                    .iter()
                    .map(|branch| self.sequence(branch, depth))
                    .collect::<Option<_>>()?,
            ),
            Node::Repeat { body, min, max } => repeat(self.sequence(body, depth)?, *min, *max),
            // Anything could run to the end of the input from each start, which is no help.
            Node::BackReference(_) if self.syntax.can_match_newline => return None,
            Node::BackReference(_) => repeat(class(ByteSet::ALL_BUT_NEWLINE), 0, UNBOUNDED),
        })
    }
}

fn class(set: ByteSet) -> Hir {
    let members = (0..=u8::MAX).filter(|&byte| set.contains(byte));
    Hir::class(Class::Bytes(ClassBytes::new(members.map(|byte| ClassBytesRange::new(byte, byte)))))
}

fn repeat(body: Hir, min: usize, max: usize) -> Hir {
    let max = (max != UNBOUNDED).then_some(max as u32);
    // Only the start is wanted, and a lazy repetition ends the search sooner.
    Hir::repetition(Repetition { min: min as u32, max, greedy: false, sub: Box::new(body) })
}
