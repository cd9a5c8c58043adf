//! Reads a list of tests as people really make one: typed, pasted from a bug report, or cut from
//! a CI log. `docs/lists.md` has the rules.

use std::borrow::Cow;

use crate::features::{Expression, ExpressionError};
use crate::outcome::Verdict;
use crate::suite::ListKind;
use crate::text::without_log_decoration;

#[derive(Debug)]
pub struct Entry {
    /// From 0.
    pub line: usize,
    /// The suite's name, after whatever else the line starts with.
    pub suite: Option<String>,
    /// With `/`; may be a glob.
    pub path: String,
    /// Variants and matrix cells, all of which must apply.
    pub labels: Vec<String>,
    pub condition: Option<Expression>,
    pub reason: Option<String>,
    /// A line that reads like prose. It counts if it is exactly a test's path, and is never stale.
    pub may_be_prose: bool,
}

#[derive(Debug, Default)]
pub struct Parsed {
    pub entries: Vec<Entry>,
    /// Whether a name added at the end would fall under a heading that hides it.
    pub ends_under_heading: bool,
}

const SEPARATOR: &str = " :: ";

/// An error comes with the index of its line.
pub fn parse(text: &str, kind: ListKind) -> Result<Parsed, (usize, ExpressionError)> {
    let mut entries = Vec::new();
    // How many of the coming names a heading such as `Passed Tests (3):` keeps out.
    let mut hidden = 0;
    for (index, line) in text.lines().enumerate() {
        let line = without_log_decoration(line);
        let line = if line.contains(['\t', '\u{a0}']) {
            line.replace(['\t', '\u{a0}'], " ").into()
        } else {
            line
        };
        let line = line.trim().trim_start_matches('\u{feff}');
        if let Some((verdict, count)) = closing_heading(line) {
            hidden = if counts_in(kind, &verdict) { 0 } else { count };
        } else if hidden > 0 && line.contains(SEPARATOR) {
            hidden -= 1;
        } else if !line.trim_matches(['>', ' ']).is_empty() && !line.contains("```") {
            hidden = 0;
            parse_line(line, index, kind, &mut entries).map_err(|error| (index, error))?;
        }
    }
    Ok(Parsed { entries, ends_under_heading: hidden > 0 })
}

/// The verdict and count of `Failed Tests (3):`.
pub fn summary_heading(line: &str) -> Option<(Verdict, usize)> {
    let (label, count) = line.strip_suffix("):")?.split_once(" Tests (")?;
    Verdict::BUILT_IN.into_iter().find(|verdict| verdict.label() == label).zip(count.parse().ok())
}

/// The same, behind whatever Markdown or a log puts before it.
fn closing_heading(line: &str) -> Option<(Verdict, usize)> {
    let line = line.trim_end_matches(['*', '`', '_']);
    let starts = line.ends_with("):").then(|| line.match_indices(char::is_uppercase))?;
    starts.into_iter().find_map(|(start, _)| summary_heading(&line[start..]))
}

/// Whether a name that lit reported with this verdict belongs in a list of this kind.
fn counts_in(kind: ListKind, verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Fail | Verdict::XFail | Verdict::Timeout | Verdict::Unresolved)
        || (kind == ListKind::Unsupported && *verdict == Verdict::Unsupported)
}

fn parse_line(
    line: &str,
    index: usize,
    kind: ListKind,
    entries: &mut Vec<Entry>,
) -> Result<(), ExpressionError> {
    // Docker starts each line with `#12`, and `::` starts a command to GitHub Actions.
    let is_comment =
        line.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    if is_comment
        || line.contains("****")
        || ["::", "//", "<!--"].iter().any(|start| line.starts_with(start))
    {
        return Ok(());
    }
    let row = line.strip_prefix('|').map(|row| row.trim_matches(['|', ' ']));
    let (line, reason) =
        match row.map_or_else(|| line.split_once(" #"), |row| row.split_once(" | ")) {
            Some((before, comment)) => (before.trim_end(), Some(comment.trim())),
            None => (row.unwrap_or(line), None),
        };
    let line = without_markdown(line);
    let mut add = |suite: Option<&str>, text: &str| {
        entry(index, suite, text.trim(), reason).map(|found| entries.extend(found))
    };
    let Some((lead, _)) = line.split_once(SEPARATOR) else { return add(None, &line) };
    let mut line = &*line;
    for word in lead.split(' ').filter_map(|word| word.strip_suffix(':')) {
        let is_timing = word.strip_suffix('s').is_some_and(|time| time.parse::<f64>().is_ok());
        match Verdict::from_name(word) {
            Some(verdict) if counts_in(kind, &verdict) => {
                line = line.split_once(&format!("{word}: ")).map_or(line, |(_, name)| name);
                let counted = line.rsplit_once(" (").filter(|(_, count)| count.contains(" of "));
                line = counted.map_or(line, |(name, _)| name);
            }
            None if !is_timing => {}
            _ => return Ok(()),
        }
    }
    let Some((mut suite, mut rest)) = line.split_once(SEPARATOR) else { return Ok(()) };
    while let Some((between, after)) = rest.split_once(SEPARATOR) {
        let start = line.len() - rest.len();
        // Pasting can join two lines; but a suite's own name may hold the separator too.
        match between.strip_suffix(suite).map(str::len).or_else(|| between.rfind(' ')) {
            Some(split) => {
                add(Some(suite.trim()), between[..split].trim_end_matches([' ', ',', ';']))?;
                suite = &between[split..];
            }
            None => suite = &line[start - SEPARATOR.len() - suite.len()..start + between.len()],
        }
        rest = after;
    }
    add(Some(suite.trim()), rest)
}

fn without_markdown(line: &str) -> Cow<'_, str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let mut line =
        numbered.strip_prefix(". ").filter(|_| numbered.len() < line.len()).unwrap_or(line);
    for mark in ["> ", "- ", "* ", "+ ", "• ", "[ ] ", "[x] "] {
        line = line.strip_prefix(mark).unwrap_or(line).trim_start();
    }
    if line.contains(['`', '"']) { line.replace(['`', '"'], "").into() } else { line.into() }
}

/// Parses `path [label] if condition`.
fn entry(
    line: usize,
    suite: Option<&str>,
    text: &str,
    reason: Option<&str>,
) -> Result<Option<Entry>, ExpressionError> {
    let looks_like_path = |text: &str| {
        let is_emphasis =
            text.starts_with('*') && text.trim_end_matches(':').ends_with('*') && text != "**";
        let has_shape = text.trim_end_matches('.').contains(['/', '\\', '.', '*']);
        !text.contains(' ')
            && has_shape
            && (text == "**" || text.contains(char::is_alphanumeric))
            && !text.ends_with(':')
            && !text.contains("://")
            && (!is_emphasis || text.contains(['/', '.']))
    };
    let (mut name, mut condition) = (text, None);
    if let Some((before, expression)) = text.split_once(" if ") {
        let is_entry = looks_like_path(before.split(" [").next().unwrap_or(before).trim_end());
        match Expression::parse(expression.trim()) {
            Ok(parsed) if is_entry || suite.is_some() => {
                (name, condition) = (before.trim_end(), Some(parsed))
            }
            Err(error)
                if is_entry
                    && !suite.is_some_and(|suite| suite.contains([':', '\'', '<', '('])) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    let mut labels = Vec::new();
    while let Some((before, label)) = name.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["))
    {
        labels.push(label.trim().to_owned());
        name = before.trim_end();
    }
    let mut reason = reason.filter(|reason| !reason.is_empty());
    // In `SUITE :: a.cpp (flaky)`, the remark serves as the reason.
    if let Some((path, remark)) = name.split_once(' ')
        && path.rsplit(['/', '\\']).next().is_some_and(|file| file.contains('.'))
        && (path.ends_with(':') || remark.trim_start().starts_with(['(', '-', '–', '—']))
        && let path = path.trim_end_matches(':')
        && (suite.is_some() || looks_like_path(path))
    {
        (name, reason) = (path, reason.or(Some(remark.trim())));
    }
    let path = name.trim_end_matches([',', ';']).replace('\\', "/");
    Ok((!name.is_empty()).then(|| Entry {
        line,
        suite: suite.map(str::to_owned),
        path: path.strip_prefix("./").map(str::to_owned).unwrap_or(path),
        labels,
        condition,
        reason: reason.map(str::to_owned),
        may_be_prose: !looks_like_path(name) && (suite.is_none() || name.contains(' ')),
    }))
}
