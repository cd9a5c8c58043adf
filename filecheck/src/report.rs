//! The result of a check.

use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;

use crate::check_file::CheckFile;
use crate::directive::Directive;
use crate::finding::{Finding, Verdict};
use crate::render::{self, Source, Style};
use crate::text::Text;

/// The verdict on one input. `Display` gives what FileCheck prints by default.
#[derive(Debug)]
pub struct Report<'f> {
    pub(crate) file: &'f CheckFile,
    pub(crate) input_name: Vec<u8>,
    pub(crate) input: Text,
    pub(crate) findings: Vec<Finding<'f>>,
}

/// A directive that the input did not satisfy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// Its line is zero for an `--implicit-check-not` pattern.
    pub directive: Directive,
    /// Such as `CHECK-NEXT: is not on the line after the previous match`.
    pub message: String,
    /// The line of the input where the wrong match, or the fruitless search, starts.
    pub input_line: usize,
}

impl Report<'_> {
    /// Whether the input satisfied every directive.
    pub fn passed(&self) -> bool {
        !self.findings.iter().any(|finding| finding.verdict.is_failure())
    }

    /// The failures, in the order in which FileCheck prints them.
    pub fn failures(&self) -> Vec<Failure> {
        let input = self.input_source();
        let describe = |finding: &Finding| Failure {
            directive: self.file.directive(finding.check),
            message: match &finding.verdict {
                Verdict::WrongLine { previous_end } => {
                    finding.line_summary(self.file, &self.input[*previous_end..finding.range.start])
                }
                Verdict::Invalid(problems) => {
                    let messages = problems.iter().map(|problem| &problem.message);
                    bstr::join("; ", messages).to_str_lossy().into_owned()
                }
                _ => finding.search_summary(self.file),
            },
            input_line: input.locate(finding.range.start).line,
        };
        self.findings.iter().filter(|finding| finding.verdict.is_failure()).map(describe).collect()
    }

    /// What FileCheck prints on standard error, byte for byte.
    pub fn render(&self, style: &Style) -> Vec<u8> {
        render::report(self, &self.file.name, style, &|| false)
    }

    pub(crate) fn input_source(&self) -> Source<'_> {
        Source::new(&self.input_name, &self.input)
    }

    pub(crate) fn input(&self, range: Range<usize>) -> &[u8] {
        &self.input[range]
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.render(&Style::default()).as_bstr().fmt(formatter)
    }
}
