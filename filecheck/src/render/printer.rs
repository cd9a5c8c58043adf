//! Writes messages as LLVM's tools do: a place, the text, the quoted line and a caret.

use std::ops::Range;

use super::source::{Place, Source, Sources};
use crate::problem::{Manner, Problem, bytes};

pub(super) const RESET: &str = "\x1b[0m";
pub(super) const BOLD: &str = "\x1b[1m";
pub(super) const GRAY: &str = "\x1b[0;1;30m";
pub(super) const RED: &str = "\x1b[0;1;31m";
pub(super) const GREEN: &str = "\x1b[0;1;32m";
const BLUE: &str = "\x1b[0;1;34m";
pub(super) const MAGENTA: &str = "\x1b[0;1;35m";
pub(super) const CYAN: &str = "\x1b[0;1;36m";
pub(super) const ON_CYAN: &str = "\x1b[0;1;46m";
const TAB_STOP: usize = 8;

#[derive(Debug, Clone, Copy)]
pub(super) enum Severity {
    Error,
    Note,
    Remark,
}

pub(crate) struct Printer {
    pub output: Vec<u8>,
    pub(super) color: bool,
}

impl Printer {
    pub fn new(color: bool) -> Self {
        Self { output: Vec::new(), color }
    }

    pub(super) fn write(&mut self, text: impl AsRef<[u8]>) {
        self.output.extend_from_slice(text.as_ref());
    }

    pub(super) fn set_color(&mut self, color: &str) {
        if self.color {
            self.write(color);
        }
    }

    pub(super) fn paint(&mut self, color: &str, text: impl AsRef<[u8]>) {
        self.set_color(color);
        self.write(text);
        self.set_color(RESET);
    }

    pub fn problems(&mut self, problems: &[Problem], sources: &Sources) {
        problems.iter().for_each(|problem| self.problem(problem, sources));
    }

    fn problem(&mut self, problem: &Problem, sources: &Sources) {
        match problem.at.map(|at| sources.resolve(at)) {
            Some((source, at)) => self.message(Severity::Error, source, at..at, &problem.message),
            None => self.write(&problem.message),
        }
        if problem.at.is_none() || problem.manner == Manner::BlankLineAfter {
            self.write("\n");
        }
    }

    /// Puts the caret at the start of `range`, and underlines the rest of it on that line.
    pub(super) fn message(
        &mut self,
        severity: Severity,
        source: &Source,
        range: Range<usize>,
        text: impl AsRef<[u8]>,
    ) {
        let Place { line, column } = source.locate(range.start);
        self.paint(BOLD, bytes![source.name, format!(":{line}:{column}: ")]);
        match severity {
            Severity::Error => self.paint(RED, "error: "),
            Severity::Note => self.paint(GRAY, "note: "),
            Severity::Remark => self.paint(BLUE, "remark: "),
        }
        self.paint(BOLD, bytes![text, "\n"]);

        let quoted = range.start + 1 - column..source.quote_end(range.start);
        let quote = &source.text[quoted.clone()];
        self.write(expand_tabs(
            quote,
            quote.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }),
        ));
        // Columns of other characters have no known width.
        if quote.is_ascii() {
            let mut marks = vec![b' '; column - 1];
            marks.push(b'^');
            marks.resize(column.max(range.end.min(quoted.end) - quoted.start), b'~');
            self.paint(GREEN, expand_tabs(quote, marks.into_iter()));
        }
    }
}

/// Makes a line of `cells`, repeating up to a tab stop each one that is under a tab of `quote`.
fn expand_tabs(quote: &[u8], cells: impl Iterator<Item = u8>) -> Vec<u8> {
    let mut line = Vec::with_capacity(quote.len() + 1);
    for (index, cell) in cells.enumerate() {
        line.push(cell);
        if quote.get(index) == Some(&b'\t') {
            line.resize(line.len().next_multiple_of(TAB_STOP), cell);
        }
    }
    line.push(b'\n');
    line
}

/// Such as `with "X" equal to "4"`.
pub(crate) fn substitution_note(written: &[u8], value: &[u8]) -> Vec<u8> {
    // A value whose only oddity is a backslash, as in a Windows path, is easier to read as it is.
    if value.iter().all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"') {
        bytes!["with \"", escape(written), "\" equal to \"", value, "\""]
    } else {
        bytes!["with \"", escape(written), "\" equal to \"", escape(value), "\" (escaped value)"]
    }
}

fn escape(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in text {
        match byte {
            b'\\' | b'"' | b'\t' | b'\n' => escaped.extend(byte.escape_ascii()),
            b' '..=b'~' => escaped.push(byte),
            _ => escaped.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    escaped
}
