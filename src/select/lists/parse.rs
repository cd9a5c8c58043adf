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
        if let Some((label, count)) = summary_heading(line) {
            hidden = if counts_in(kind, |verdict| verdict.label() == label) { 0 } else { count };
        } else if hidden > 0 && line.contains("::") {
            hidden -= 1;
        } else if !line.is_empty() {
            hidden = 0;
            parse_line(line, index, kind, &mut entries).map_err(|error| (index, error))?;
        }
    }
    Ok(Parsed { entries, ends_under_heading: hidden > 0 })
}

/// The label and count of `Failed Tests (3):`.
pub fn summary_heading(line: &str) -> Option<(&str, usize)> {
    let (label, count) = line.strip_suffix("):")?.split_once(" Tests (")?;
    let is_lits = Verdict::BUILT_IN.iter().any(|verdict| verdict.label() == label);
    Some((label, count.parse().ok().filter(|_| is_lits)?))
}

/// Whether a name that lit reported with a verdict belongs in a list of this kind.
fn counts_in(kind: ListKind, is_reported_as: impl Fn(&Verdict) -> bool) -> bool {
    [Verdict::Fail, Verdict::XFail, Verdict::Timeout, Verdict::Unresolved]
        .iter()
        .any(&is_reported_as)
        || (kind == ListKind::Unsupported && is_reported_as(&Verdict::Unsupported))
}

fn parse_line(
    line: &str,
    index: usize,
    kind: ListKind,
    entries: &mut Vec<Entry>,
) -> Result<(), ExpressionError> {
    // `::` starts a command to GitHub Actions.
    if line.starts_with('#') || line.starts_with("****") || line.starts_with("::") {
        return Ok(());
    }
    let (line, reason) = match line.split_once(" #") {
        Some((before, comment)) => (before.trim_end(), Some(comment.trim())),
        None => (line, None),
    };
    let line = without_markdown(line);
    let mut line = &*line;
    if let Some((word, rest)) = line.split_once(": ").filter(|(_, rest)| rest.contains(SEPARATOR)) {
        let is_timing =
            word.strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok());
        if is_timing || Verdict::from_name(word).is_some() {
            if !counts_in(kind, |verdict| verdict.name() == word) {
                return Ok(());
            }
            line = rest
                .rsplit_once(" (")
                .filter(|(_, count)| count.contains(" of "))
                .map_or(rest, |(name, _)| name);
        }
    }
    let mut add = |suite: Option<&str>, text: &str| {
        entry(index, suite, text.trim(), reason).map(|found| entries.extend(found))
    };
    let Some((mut suite, mut rest)) =
        line.split_once("::").map(|(suite, rest)| (suite.trim(), rest))
    else {
        return add(None, line);
    };
    // Pasting can join two lines.
    while let Some((before, after)) = rest.split_once(SEPARATOR) {
        let Some(split) = before.strip_suffix(suite).map(str::len).or_else(|| before.rfind(' '))
        else {
            break;
        };
        add(Some(suite), before[..split].trim_end_matches([' ', ',', ';']))?;
        (suite, rest) = (before[split..].trim(), after);
    }
    add(Some(suite), rest)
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
            && !text.ends_with(':')
            && !text.contains("://")
            && (!is_emphasis || text.contains(['/', '.']))
    };
    let is_prose = |suite: &str| suite.contains([':', '\'', '<', '(']);
    let (mut name, mut condition) = (text, None);
    if let Some((before, expression)) = text.split_once(" if ")
        && (suite.is_some_and(|suite| !is_prose(suite))
            || looks_like_path(before.split(" [").next().unwrap_or(before).trim_end()))
    {
        (name, condition) = (before.trim_end(), Some(Expression::parse(expression.trim())?));
    }
    let mut labels = Vec::new();
    while let Some((before, label)) = name.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["))
    {
        labels.push(label.trim().to_owned());
        name = before.trim_end();
    }
    let mut reason = reason.filter(|reason| !reason.is_empty());
    // In `SUITE :: a.cpp (flaky)`, the remark serves as the reason.
    if suite.is_some()
        && let Some((path, remark)) = name.split_once(' ')
        && path.rsplit(['/', '\\']).next().is_some_and(|file| file.contains('.'))
        && remark.trim_start().starts_with(['(', '-', '–', '—'])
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
        may_be_prose: suite.map_or_else(|| !looks_like_path(name), is_prose),
    }))
}
