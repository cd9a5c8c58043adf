//! lit's closing lists and counts. CI scripts search for these headings.

use std::collections::BTreeMap;
use std::time::Duration;

use super::output::Output;
use crate::outcome::{TestResult, Verdict};

#[derive(Clone, Debug, Default)]
pub struct SummaryOptions {
    /// Verdicts to list beside the failures.
    pub listed: Vec<Verdict>,
    pub is_terse: bool,
}

/// `name_of` words a listed result, by its position in `results`.
pub fn print(
    out: &mut Output,
    results: &[&TestResult],
    elapsed: Duration,
    options: &SummaryOptions,
    name_of: &dyn Fn(usize) -> String,
) {
    let mut groups: BTreeMap<&Verdict, Vec<usize>> = BTreeMap::new();
    for (index, result) in results.iter().enumerate() {
        groups.entry(&result.verdict).or_default().push(index);
    }
    for (verdict, members) in &mut groups {
        if verdict.is_failure() || options.listed.contains(verdict) {
            members.sort_by_key(|&index| &results[index].name);
            writeln!(out, "********************\n{} Tests ({}):", verdict.label(), members.len());
            members.iter().for_each(|&index| writeln!(out, "  {}", name_of(index)));
            writeln!(out);
        }
    }
    if !options.is_terse {
        writeln!(out, "\nTesting Time: {:.2}s", elapsed.as_secs_f64());
    }
    writeln!(out, "\nTotal Discovered Tests: {}", results.len());
    groups.retain(|verdict, _| verdict.is_failure() || !options.is_terse);
    let label_width =
        groups.keys().map(|verdict| verdict.label().chars().count()).max().unwrap_or(0);
    let count_width =
        groups.values().map(|members| members.len().to_string().len()).max().unwrap_or(0);
    for (verdict, members) in groups {
        let (label, count) = (verdict.label(), members.len());
        let percent = count as f64 / results.len() as f64 * 100.0;
        writeln!(out, "  {label:label_width$}: {count:count_width$} ({percent:.2}%)");
    }
}
