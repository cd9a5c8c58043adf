//! The annotations of the input dump.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::printer::{CYAN, GREEN, MAGENTA, RED};
use super::source::{Place, Source, Sources};
use crate::check_file::Check;
use crate::directive::Kind;
use crate::finding::{Finding, Verdict};
use crate::pattern::Pattern;

pub(super) struct Mark<'f> {
    check: &'f Check,
    /// Such as `next:12'0`.
    pub label: String,
    pub start: Place,
    pub end: Place,
    /// Drawn before the tildes.
    pub lead: u8,
    pub color: &'static str,
    pub note: Vec<u8>,
    pub is_error: bool,
    pub is_good_match: bool,
}

impl Mark<'_> {
    pub fn last_line(&self) -> usize {
        let ends_with_newline = self.end.line > self.start.line && self.end.column == 1;
        self.end.line - usize::from(ends_with_newline)
    }

    /// The columns marked on one of its lines. An empty mark takes one, so as to be seen.
    pub fn columns(&self, line: usize) -> Range<usize> {
        let start = if line == self.start.line { self.start.column } else { 1 };
        let end = if line == self.end.line { self.end.column } else { usize::MAX };
        start..end.max(start + 1)
    }
}

/// Adds a mark for a finding, and one for each of its notes.
pub(super) fn add<'f>(
    marks: &mut Vec<Mark<'f>>,
    finding: &Finding<'f>,
    guess: Option<usize>,
    input: &Source,
) {
    let (lead, color, verdict) = match finding.verdict {
        Verdict::Found => (b'^', GREEN, ""),
        Verdict::Excluded => (b'!', RED, "error: no match expected"),
        Verdict::WrongLine { .. } => (b'!', RED, "error: match on wrong line"),
        Verdict::Discarded { .. } => (b'!', CYAN, "discard: overlaps earlier match"),
        Verdict::Absent => (b'X', GREEN, ""),
        Verdict::Missing => (b'X', RED, "error: no match found"),
        Verdict::Invalid(_) => (b'X', RED, "error: match failed for invalid pattern"),
    };
    let mark = |range: Range<usize>, note: &[u8]| Mark {
        check: finding.check,
        label: String::new(),
        start: input.locate(range.start),
        end: input.locate(range.end),
        lead,
        color,
        note: note.to_vec(),
        is_error: finding.verdict.is_failure(),
        is_good_match: matches!(finding.verdict, Verdict::Found),
    };
    let note = |range: Range<usize>, text: &[u8]| {
        let mark = mark(range, text);
        Mark { lead: if mark.start == mark.end { b' ' } else { lead }, ..mark }
    };

    marks.push(mark(finding.range.clone(), verdict.as_bytes()));
    let start = finding.range.start;
    if let Verdict::Invalid(problems) = &finding.verdict {
        marks.extend(problems.iter().map(|problem| note(start..start, &problem.message)));
    }
    marks.extend(finding.substitutions.iter().map(|text| note(start..start, text)));
    marks.extend(
        finding
            .captures
            .iter()
            .map(|(name, range)| note(range.clone(), &super::capture_note(name))),
    );
    marks.extend(guess.map(|at| Mark {
        lead: b'?',
        color: MAGENTA,
        ..mark(at..at, b"possible intended match")
    }));
}

/// Names each mark after its pattern, and numbers those of a pattern that has several.
pub(super) fn label(marks: &mut [Mark], sources: &Sources) {
    let mut counts = FxHashMap::<usize, (usize, usize)>::default();
    for mark in marks.iter() {
        counts.entry(mark.check.at()).or_default().0 += 1;
    }
    for mark in marks {
        let kind = match (mark.check.pattern, mark.check.kind) {
            (Pattern::End, _) => "eof".to_owned(),
            (_, Kind::Plain) => "check".to_owned(),
            (_, kind) => kind.suffix()[1..].to_ascii_lowercase(),
        };
        mark.label = format!("{kind}:{}", sources.pattern_name(mark.check.at()));
        if let Some((2.., next)) = counts.get_mut(&mark.check.at()) {
            mark.label += &format!("'{next}");
            *next += 1;
        }
    }
}
