//! Differences in the unified and context formats, worded as Python's `difflib` words them.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;

use super::matcher::Run;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Unified,
    Context,
}

type Lines<'a> = Vec<Cow<'a, [u8]>>;

/// The lines of the left file and those of the right file that replace them.
type Change = [Range<usize>; 2];

pub fn render(
    style: Style,
    names: &[PathBuf; 2],
    files: &[Lines; 2],
    runs: &[Run],
    context: usize,
) -> String {
    let marks = if style == Style::Unified { ["---", "+++"] } else { ["***", "---"] };
    let mut out =
        format!("{} {}\n{} {}\n", marks[0], names[0].display(), marks[1], names[1].display());
    let changes = changes_between(runs, [files[0].len(), files[1].len()]);
    for hunk in changes.chunk_by(|change, next| next[0].start - change[0].end <= 2 * context) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let before = context.min(first[0].start);
        let after = context.min(files[0].len() - last[0].end);
        let spans = [0, 1].map(|side| first[side].start - before..last[side].end + after);
        match style {
            Style::Unified => unified_hunk(&mut out, files, hunk, &spans),
            Style::Context => context_hunk(&mut out, files, hunk, &spans),
        }
    }
    out
}

fn changes_between(runs: &[Run], [left, right]: [usize; 2]) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut done = [0, 0];
    for run in runs.iter().chain([&Run { left, right, length: 0 }]) {
        if done != [run.left, run.right] {
            changes.push([done[0]..run.left, done[1]..run.right]);
        }
        done = [run.left + run.length, run.right + run.length];
    }
    changes
}

fn unified_hunk(out: &mut String, files: &[Lines; 2], hunk: &[Change], spans: &Change) {
    let [left, right] = spans.each_ref().map(|span| match span.len() {
        0 => format!("{},0", span.start),
        1 => span.end.to_string(),
        length => format!("{},{length}", span.start + 1),
    });
    *out += &format!("@@ -{left} +{right} @@\n");
    let mut done = spans[0].start;
    for [removed, added] in hunk {
        push_lines(out, " ", &files[0][done..removed.start]);
        push_lines(out, "-", &files[0][removed.clone()]);
        push_lines(out, "+", &files[1][added.clone()]);
        done = removed.end;
    }
    push_lines(out, " ", &files[0][done..spans[0].end]);
}

fn context_hunk(out: &mut String, files: &[Lines; 2], hunk: &[Change], spans: &Change) {
    *out += "***************\n";
    for (side, opening, closing, mark) in [(0, "***", "****", "- "), (1, "---", "----", "+ ")] {
        let span = &spans[side];
        let first = if span.len() > 1 { format!("{},", span.start + 1) } else { String::new() };
        *out += &format!("{opening} {first}{} {closing}\n", span.end);
        if hunk.iter().all(|change| change[side].is_empty()) {
            continue;
        }
        let mut done = span.start;
        for change in hunk {
            push_lines(out, "  ", &files[side][done..change[side].start]);
            let mark = if change[1 - side].is_empty() { mark } else { "! " };
            push_lines(out, mark, &files[side][change[side].clone()]);
            done = change[side].end;
        }
        push_lines(out, "  ", &files[side][done..span.end]);
    }
}

/// As in lit, a last line that lacks its newline is not given one.
fn push_lines(out: &mut String, mark: &str, lines: &[Cow<[u8]>]) {
    for line in lines {
        *out += mark;
        for chunk in line.utf8_chunks() {
            *out += chunk.valid();
            out.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
        }
    }
}
