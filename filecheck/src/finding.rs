//! What a check records: each failure and, if it is verbose, each match or search.

use std::ops::Range;

use crate::check_file::{Check, CheckFile};
use crate::directive::Kind;
use crate::pattern::Pattern;
use crate::problem::Problem;

#[derive(Debug)]
pub(crate) struct Finding<'f> {
    pub check: &'f Check,
    /// Which match of a `CHECK-COUNT`, from one.
    pub nth: u32,
    pub verdict: Verdict,
    /// The match, or the region that had none.
    pub range: Range<usize>,
    /// The value of each substitution, as a note.
    pub substitutions: Vec<Vec<u8>>,
    /// The name and the text of each variable that the match defined.
    pub captures: Vec<(&'f [u8], Range<usize>)>,
}

#[derive(Debug)]
pub(crate) enum Verdict {
    Found,
    /// A `CHECK-NOT` matched.
    Excluded,
    WrongLine {
        previous_end: usize,
    },
    /// A `CHECK-DAG` matched where an earlier one had.
    Discarded {
        earlier: Range<usize>,
    },
    /// A `CHECK-NOT` did not match.
    Absent,
    Missing,
    Invalid(Vec<Problem>),
}

impl Verdict {
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Found | Self::Discarded { .. } | Self::Absent)
    }

    pub fn is_match(&self) -> bool {
        !matches!(self, Self::Absent | Self::Missing | Self::Invalid(_))
    }
}

impl Finding<'_> {
    /// Such as `CHECK-NEXT: expected string not found in input`.
    pub fn search_summary(&self, file: &CheckFile) -> String {
        let Check { kind, is_literal, pattern, .. } = *self.check;
        let directive = match pattern {
            Pattern::End => "implicit EOF".to_owned(),
            _ => {
                [file.prefix(self.check), kind.suffix(), if is_literal { "{LITERAL}" } else { "" }]
                    .concat()
            }
        };
        let wish = if kind == Kind::Not { "excluded" } else { "expected" };
        let result = if self.verdict.is_match() { "found" } else { "not found" };
        let count = if let Kind::Count(count) = kind {
            format!(" ({} out of {count})", self.nth)
        } else {
            String::new()
        };
        format!("{directive}: {wish} string {result} in input{count}")
    }

    /// The complaint about a match that follows `skipped`.
    pub fn line_summary(&self, file: &CheckFile, skipped: &[u8]) -> String {
        let complaint = match (self.check.kind, after_line_break(skipped)) {
            (Kind::Same, _) => "is not on the same line as the previous match",
            (_, None) => "is on the same line as previous match",
            (_, Some(_)) => "is not on the line after the previous match",
        };
        format!("{}{}: {complaint}", file.prefix(self.check), self.check.kind.suffix())
    }
}

/// What follows the first line break, which is LF, CR, or one of each in either order.
#[inline]
pub(crate) fn after_line_break(text: &[u8]) -> Option<&[u8]> {
    let start = text.iter().position(|byte| matches!(byte, b'\n' | b'\r'))?;
    match &text[start..] {
        [b'\n', b'\r', rest @ ..] | [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => Some(rest),
        [] => None,
    }
}
