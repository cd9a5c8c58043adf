//! Writes a report as FileCheck does: messages, and then the annotated input.

mod dump;
mod guess;
mod marks;
mod printer;
mod source;

use std::ops::Range;

use crate::directive::Kind;
use crate::finding::{Finding, Verdict, after_line_break};
use crate::options::Verbosity;
use crate::problem::bytes;
use crate::report::Report;
use printer::Severity;
pub(crate) use printer::{Printer, substitution_note};
pub(crate) use source::{Source, Sources};

/// How to render a [`Report`].
#[derive(Debug, Clone)]
pub struct Style {
    /// `--color`
    pub color: bool,
    /// `--dump-input`
    pub dump: Dump,
    /// `--dump-input-filter`. By default, `All` for [`Dump::Always`] and otherwise `Error`.
    pub dump_filter: Option<DumpFilter>,
    /// `--dump-input-context`
    pub dump_context: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { color: false, dump: Dump::Fail, dump_filter: None, dump_context: 5 }
    }
}

/// When to print the annotated input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dump {
    /// Never. What a verbose check recorded is printed as messages instead.
    Never,
    /// If the check failed.
    Fail,
    /// Whatever the verdict.
    Always,
}

/// Which lines of the annotated input to print, with their context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DumpFilter {
    /// Those where an error's annotation starts.
    Error,
    /// Those where any annotation starts.
    Annotation,
    /// Those with any part of an annotation.
    AnnotationFull,
    /// Every line.
    All,
}

/// `check_name` is the check file as the dump names it. If interrupted, returns part of the text.
pub(crate) fn report(
    report: &Report,
    check_name: &[u8],
    style: &Style,
    interrupted: &dyn Fn() -> bool,
) -> Vec<u8> {
    let wants_dump = style.dump == Dump::Always || style.dump == Dump::Fail && !report.passed();
    let warnings = &report.file.contents.warnings;
    if report.findings.is_empty() && warnings.is_empty() && !wants_dump {
        return Vec::new();
    }
    let mut renderer = Renderer {
        report,
        printer: Printer::new(style.color),
        sources: report.file.sources(),
        input: report.input_source(),
    };
    renderer.printer.problems(warnings, &renderer.sources);

    let mut marks = Vec::new();
    for finding in report.findings.iter().take_while(|_| !interrupted()) {
        let guess = (!finding.verdict.is_match() && finding.check.kind != Kind::Not)
            .then(|| {
                guess::intended_match(
                    report.file,
                    finding.check,
                    report.input(finding.range.clone()),
                )
            })
            .flatten()
            .map(|offset| finding.range.start + offset);
        renderer.messages(finding, guess, style.dump == Dump::Never);
        if wants_dump {
            marks::add(&mut marks, finding, guess, &renderer.input);
        }
    }

    let Renderer { mut printer, sources, input, .. } = renderer;
    if wants_dump {
        printer.write(bytes!["\nInput file: ", input.name, "\nCheck file: ", check_name, "\n\n"]);
        printer.write("-dump-input=help explains the following input dump.\n\n");
        marks::label(&mut marks, &sources);
        let is_verbose = report.file.options.verbosity >= Verbosity::Matches;
        dump::print(&mut printer, &input, &marks, style, is_verbose, interrupted);
    }
    printer.output
}

fn capture_note(name: &[u8]) -> Vec<u8> {
    bytes!["captured var \"", name, "\""]
}

struct Renderer<'r> {
    report: &'r Report<'r>,
    printer: Printer,
    sources: Sources<'r>,
    input: Source<'r>,
}

impl Renderer<'_> {
    /// What is no error is left to the dump, unless `prints_remarks`.
    fn messages(&mut self, finding: &Finding, guess: Option<usize>, prints_remarks: bool) {
        match &finding.verdict {
            Verdict::Excluded | Verdict::Missing | Verdict::Invalid(_) => {
                self.search(finding, Severity::Error)
            }
            Verdict::WrongLine { previous_end } => {
                if prints_remarks && self.report.file.options.verbosity >= Verbosity::Matches {
                    self.search(finding, Severity::Remark);
                }
                self.wrong_line(finding, *previous_end);
            }
            _ if !prints_remarks => {}
            Verdict::Found | Verdict::Absent => self.search(finding, Severity::Remark),
            Verdict::Discarded { earlier } => {
                self.search(finding, Severity::Remark);
                self.note(earlier.clone(), "match discarded, overlaps earlier DAG match here");
            }
        }
        if let Some(at) = guess {
            self.note(at..at, "possible intended match here");
        }
    }

    fn search(&mut self, finding: &Finding, severity: Severity) {
        let start = finding.range.start;
        if let Verdict::Invalid(problems) = &finding.verdict {
            self.printer.problems(problems, &self.sources);
        } else {
            self.about_pattern(finding, severity, &finding.search_summary(self.report.file));
            if finding.verdict.is_match() {
                self.note(finding.range.clone(), "found here");
            } else {
                self.note(start..start, "scanning from here");
            }
        }
        for note in &finding.substitutions {
            self.note(start..start, note);
        }
        for (name, range) in &finding.captures {
            self.note(range.clone(), capture_note(name));
        }
    }

    fn wrong_line(&mut self, finding: &Finding, previous_end: usize) {
        let start = finding.range.start;
        let skipped = self.report.input(previous_end..start);
        self.about_pattern(
            finding,
            Severity::Error,
            &finding.line_summary(self.report.file, skipped),
        );
        self.note(start..start, "'next' match was here");
        self.note(previous_end..previous_end, "previous match ended here");
        if let Some(rest) = after_line_break(skipped).filter(|_| finding.check.kind != Kind::Same) {
            let at = start - rest.len();
            self.note(at..at, "non-matching line after previous match is here");
        }
    }

    fn about_pattern(&mut self, finding: &Finding, severity: Severity, text: &str) {
        let (source, at) = self.sources.resolve(finding.check.at());
        self.printer.message(severity, source, at..at, text);
    }

    fn note(&mut self, range: Range<usize>, text: impl AsRef<[u8]>) {
        self.printer.message(Severity::Note, &self.input, range, text);
    }
}
