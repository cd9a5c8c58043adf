//! `--write-xfail-file`: brings a list into line with a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Entry, List};
use crate::files::{read_text, write_atomically};
use crate::outcome::{TestName, TestResult, Verdict};
use crate::suite::{ListKind, Phase, Test};

/// What became of the tests that an entry applies to.
#[derive(Clone, Copy, Default)]
struct Evidence {
    passed: bool,
    /// Some did not run, or may lie outside the folders that ran.
    incomplete: bool,
}

/// Adds new failures and removes entries that now pass; every other line stays as it is. Returns
/// how many entries were added and removed.
pub fn update_xfail_file<'a>(
    file: &Path,
    results: impl Iterator<Item = (&'a Test, &'a TestResult)>,
) -> Result<(usize, usize)> {
    update(file, results, true)
}

/// The same for results read from a file, of whose tests only the names are known.
pub fn update_xfail_file_by_name(file: &Path, results: &[&TestResult]) -> Result<(usize, usize)> {
    let tests = Vec::from_iter(results.iter().map(|result| Test::named(&result.name)));
    update(file, tests.iter().zip(results.iter().copied()), false)
}

fn update<'a>(
    file: &Path,
    results: impl Iterator<Item = (&'a Test, &'a TestResult)>,
    knows_features: bool,
) -> Result<(usize, usize)> {
    let text = if file.exists() { read_text(file)? } else { String::new() };
    ensure!(
        !text.contains(char::REPLACEMENT_CHARACTER),
        "'{}' is neither UTF-8 nor UTF-16, so rewriting it would damage it",
        file.display()
    );
    let list = List::parse(file, &text, ListKind::XFail)?;
    let mut evidence = vec![Evidence::default(); list.entries.len()];
    let mut failures = Vec::new();
    for (test, result) in results {
        // A GoogleTest case goes by its own path, not its shard's.
        let test = &Test { path: result.name.path.clone(), ..test.clone() };
        let variant = test
            .variants()
            .flatten()
            .find(|variant| Some(&variant.name) == result.name.variant.as_ref());
        let entries: Vec<usize> = list.applying(test, variant).collect();
        let was_only_built = test.config.extras.variants.phase == Phase::BuildOnly;
        for &index in &entries {
            let evidence = &mut evidence[index];
            evidence.incomplete |= list.entries[index].is_glob() && !test.suite.is_whole;
            evidence.incomplete |= list.entries[index].condition.is_some() && !knows_features;
            evidence.incomplete |=
                list.entries[index].labels.is_empty() && test.config.extras.variants.is_narrowed;
            match result.verdict {
                Verdict::Pass | Verdict::XPass if !was_only_built => evidence.passed = true,
                Verdict::Fail | Verdict::XFail | Verdict::Unsupported => {}
                _ => evidence.incomplete = true,
            }
        }
        // An XFAIL that this list does not cause has its own directive, or another list.
        if result.verdict == Verdict::Fail
            || (result.verdict == Verdict::XFail && !entries.is_empty())
        {
            failures.push((&result.name, entries));
        }
    }

    // An entry that is now too wide gives way to entries for just what still fails.
    let is_dropped = |index: usize| evidence[index].passed && !evidence[index].incomplete;
    let mut additions: BTreeMap<&TestName, Option<&Entry>> = BTreeMap::new();
    for (name, entries) in failures {
        if entries.iter().all(|&index| is_dropped(index)) {
            additions.insert(name, entries.first().map(|&index| &list.entries[index]));
        }
    }
    let dropped: Vec<usize> = (0..list.entries.len()).filter(|&index| is_dropped(index)).collect();
    let changed_lines: BTreeSet<usize> =
        dropped.iter().map(|&index| list.entries[index].line).collect();

    let mut lines: Vec<String> = Vec::new();
    for (number, line) in text.lines().enumerate() {
        if !changed_lines.contains(&number) {
            lines.push(line.into());
            continue;
        }
        let first = list.entries.partition_point(|entry| entry.line < number);
        let on_line = list
            .entries
            .iter()
            .enumerate()
            .skip(first)
            .take_while(|(_, entry)| entry.line == number);
        lines.extend(on_line.filter(|(index, _)| !is_dropped(*index)).map(|(_, entry)| {
            let suite = entry.suite.iter().map(|suite| format!("{suite} :: "));
            let labels = entry.labels.iter().map(|label| format!(" [{label}]"));
            suite.chain([entry.path.clone()]).chain(labels).collect::<String>() + &qualifiers(entry)
        }));
    }
    if list.ends_under_heading && !additions.is_empty() {
        lines.push("# Expected failures".into());
    }
    lines.extend(
        additions.iter().map(|(name, replaced)| {
            format!("{name}{}", replaced.map(qualifiers).unwrap_or_default())
        }),
    );

    if !(additions.is_empty() && dropped.is_empty() && file.exists()) {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        write_atomically(file, |out| {
            lines.iter().try_for_each(|line| write!(out, "{line}{newline}"))
        })?;
    }
    Ok((additions.len(), dropped.len()))
}

fn qualifiers(entry: &Entry) -> String {
    let condition = entry.condition.iter().map(|condition| format!(" if {}", condition.text()));
    condition.chain(entry.reason.iter().map(|reason| format!("  # {reason}"))).collect()
}
