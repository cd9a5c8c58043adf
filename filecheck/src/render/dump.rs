//! Prints the input with its annotations.

use std::ops::Range;

use super::marks::Mark;
use super::printer::{BOLD, GRAY, ON_CYAN, Printer, RESET};
use super::source::Source;
use super::{Dump, DumpFilter, Style};

const ELLIPSIS_LINES: usize = 3;

pub(super) fn print(
    printer: &mut Printer,
    input: &Source,
    marks: &[Mark],
    style: &Style,
    is_verbose: bool,
    interrupted: &dyn Fn() -> bool,
) {
    printer.write("Input was:\n<<<<<<\n");
    printer.paint(BOLD, "");

    let mut upcoming: Vec<_> = (0..marks.len()).collect();
    upcoming.sort_by_key(|&index| std::cmp::Reverse(marks[index].start.line));
    let widest_label = marks.iter().map(|mark| mark.label.len()).max().unwrap_or(0);
    let width = widest_label.max(input.line_count().to_string().len()) + 3;
    let mut dumper =
        Dumper { printer, input, marks, upcoming, current: Vec::new(), width, is_verbose };

    // A mark at the very end lies on a line of its own.
    let end = marks.iter().map(Mark::last_line).fold(input.line_count(), usize::max) + 1;
    let mut next = 1;
    for selected in selected_lines(marks, style, end) {
        let first = selected.start.saturating_sub(style.dump_context).max(next);
        dumper.elide(next..first);
        next = selected.end.saturating_add(style.dump_context).clamp(first, end);
        for line in first..next {
            if line % 1024 == 0 && interrupted() {
                return;
            }
            dumper.line(line);
        }
    }
    dumper.elide(next..end);
    printer.write(">>>>>>\n");
}

/// The lines that the filter asks for, in order of their start.
fn selected_lines(marks: &[Mark], style: &Style, end: usize) -> Vec<Range<usize>> {
    let default = if style.dump == Dump::Always { DumpFilter::All } else { DumpFilter::Error };
    let first_line = |mark: &Mark| mark.start.line..mark.start.line + 1;
    let mut lines: Vec<_> = match style.dump_filter.unwrap_or(default) {
        DumpFilter::All => std::iter::once(1..end).collect(),
        DumpFilter::AnnotationFull => {
            marks.iter().map(|mark| mark.start.line..mark.last_line() + 1).collect()
        }
        DumpFilter::Annotation => marks.iter().map(first_line).collect(),
        DumpFilter::Error => marks.iter().filter(|mark| mark.is_error).map(first_line).collect(),
    };
    lines.sort_by_key(|lines| lines.start);
    lines
}

struct Dumper<'d> {
    printer: &'d mut Printer,
    input: &'d Source<'d>,
    marks: &'d [Mark<'d>],
    /// The marks that start after the last line printed, the earliest last.
    upcoming: Vec<usize>,
    /// The marks on that line, in the order in which they were made.
    current: Vec<usize>,
    width: usize,
    is_verbose: bool,
}

impl Dumper<'_> {
    /// Prints an ellipsis, or the lines themselves if they take no more room.
    fn elide(&mut self, lines: Range<usize>) {
        let before = self.printer.output.len();
        if lines.len() <= ELLIPSIS_LINES {
            lines.for_each(|line| self.line(line));
            if memchr::memchr_iter(b'\n', &self.printer.output[before..]).count() <= ELLIPSIS_LINES
            {
                return;
            }
        }
        self.printer.output.truncate(before);
        for _ in 0..ELLIPSIS_LINES {
            self.printer.paint(GRAY, format!("{:>1$}", '.', self.width));
            self.printer.write("\n");
        }
    }

    fn line(&mut self, line: usize) {
        let marks = self.marks;
        while let Some(index) = self.upcoming.pop_if(|index| marks[*index].start.line <= line) {
            self.current.push(index);
        }
        self.current.retain(|&index| marks[index].last_line() >= line);
        self.current.sort_unstable();

        let text = &self.input.text[self.input.line(line)];
        self.printer.paint(GRAY, format!("{line:>0$}: ", self.width));
        self.printer.set_color(BOLD);
        if self.is_verbose && self.printer.color {
            self.highlight_unmatched(line, text);
        } else {
            self.input_text(text);
        }
        self.printer.set_color(RESET);
        self.printer.write("\n");
        for position in 0..self.current.len() {
            self.annotation(&marks[self.current[position]], line, text.len());
        }
    }

    /// A newline shows as a space, so that it can be marked.
    fn input_text(&mut self, text: &[u8]) {
        match text.strip_suffix(b"\n") {
            Some(text) => {
                self.printer.write(text);
                self.printer.write(" ");
            }
            None => self.printer.write(text),
        }
    }

    fn highlight_unmatched(&mut self, line: usize, text: &[u8]) {
        let mut is_matched = vec![false; text.len()];
        for mark in
            self.current.iter().map(|&index| &self.marks[index]).filter(|mark| mark.is_good_match)
        {
            let columns = mark.columns(line);
            is_matched
                .iter_mut()
                .take(columns.end - 1)
                .skip(columns.start - 1)
                .for_each(|cell| *cell = true);
        }
        self.printer.set_color(ON_CYAN);
        let mut at = 0;
        for run in is_matched.chunk_by(bool::eq) {
            if run[0] || at > 0 {
                self.printer.set_color(if run[0] { RESET } else { ON_CYAN });
            }
            self.input_text(&text[at..at + run.len()]);
            at += run.len();
        }
    }

    fn annotation(&mut self, mark: &Mark, line: usize, line_width: usize) {
        let (columns, is_first) = (mark.columns(line), line == mark.start.line);
        let mut row = format!("{:1$}", mark.label, self.width + 2).into_bytes();
        let margin = row.len();
        row.resize(margin + columns.start - 1, b' ');
        row.push(if is_first { mark.lead } else { b'~' });
        row.resize(row.len().max(margin + line_width.min(columns.end - 1)), b'~');
        if is_first && !mark.note.is_empty() {
            row.resize(row.len().max(margin + line_width) + 1, b' ');
            row.extend(&mark.note);
        }
        row.push(b'\n');
        self.printer.paint(mark.color, row);
    }
}
