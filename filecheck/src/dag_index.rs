//! Locates the literal text of a large `CHECK-DAG` group in one pass. Each of its directives
//! searches from the group's start, which would otherwise take quadratic time.

use std::ops::Range;

use aho_corasick::automaton::OverlappingState;
use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};
use rustc_hash::FxHashMap;

use crate::check_file::{Check, CheckFile};
use crate::pattern::{Pattern, Piece};

pub(crate) struct DagIndex<'a> {
    file: &'a CheckFile,
    region: Input<'a>,
    literals: FxHashMap<&'a [u8], usize>,
    automaton: AhoCorasick,
    /// The pass goes only as far as the questions so far have needed.
    progress: OverlappingState,
    first_starts: Vec<Option<usize>>,
}

impl<'a> DagIndex<'a> {
    pub fn new(
        file: &'a CheckFile,
        group: &[Check],
        input: &'a [u8],
        region: Range<usize>,
    ) -> Option<Self> {
        let mut literals = FxHashMap::default();
        let mut list = Vec::new();
        for literal in group.iter().flat_map(|check| literals_of(file, check)) {
            literals.entry(literal).or_insert_with(|| {
                list.push(literal);
                list.len() - 1
            });
        }
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .ascii_case_insensitive(file.options.ignore_case)
            .prefilter(false)
            .build(&list)
            .ok()?;
        Some(Self {
            file,
            region: Input::new(input).range(region),
            literals,
            automaton,
            progress: OverlappingState::start(),
            first_starts: vec![None; list.len()],
        })
    }

    /// A position before which some literal of the check does not occur.
    pub fn literal_floor(&mut self, check: &Check) -> usize {
        let starts =
            literals_of(self.file, check).map(|literal| self.first_start(self.literals[literal]));
        starts.max().unwrap_or(0)
    }

    fn first_start(&mut self, literal: usize) -> usize {
        loop {
            if let Some(start) = self.first_starts[literal] {
                return start;
            }
            self.automaton.find_overlapping(self.region.clone(), &mut self.progress);
            let Some(found) = self.progress.get_match() else { return self.region.end() };
            self.first_starts[found.pattern().as_usize()].get_or_insert(found.start());
        }
    }
}

fn literals_of<'a>(file: &'a CheckFile, check: &Check) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let fixed = if let Pattern::Fixed(span) = check.pattern { Some(span) } else { None };
    let pieces = file.contents.patterns.pieces(check.pattern).iter();
    let spans =
        pieces.filter_map(|piece| if let Piece::Text(span) = piece { Some(*span) } else { None });
    spans.chain(fixed).map(|span| &file.text[span.range()])
}
