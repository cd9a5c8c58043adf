//! Joins the results of several files, such as shards, into one result for each test.

use std::path::Path;

use indexmap::IndexMap;

use super::causes::{Cause, short_name};
use super::read::Run;
use crate::outcome::{Repeat, TestName, TestResult, Verdict};

pub struct Merged {
    pub results: Vec<TestResult>,
    /// A sentence for each test that has different verdicts.
    pub conflicts: Vec<String>,
}

/// Takes the results out of `runs`. A result of a test that ran replaces a note that it did not.
/// Of several others a failure is kept, and counts how often the test failed.
pub fn merge(runs: &mut [Run]) -> Merged {
    let mut by_name: IndexMap<TestName, Vec<(&Path, TestResult)>> = IndexMap::new();
    for Run { file, results, .. } in runs {
        by_name.reserve(results.len());
        for result in results.drain(..) {
            by_name
                .entry(result.name.clone())
                .or_insert_with(|| Vec::with_capacity(1))
                .push((file, result));
        }
    }
    let mut conflicts = Vec::new();
    let results = by_name.into_values().map(|mut all| {
        if all.iter().any(|(_, result)| result.verdict.was_attempted()) {
            all.retain(|(_, result)| result.verdict.was_attempted());
        }
        let (file, first) = &all[0];
        let other = all.iter().find(|(_, other)| other.verdict != first.verdict);
        let other = other.filter(|_| first.verdict.was_attempted());
        conflicts.extend(other.map(|(other_file, other)| {
            format!(
                "'{}' is {} in '{}' but {} in '{}'",
                short_name(&first.name),
                first.verdict.name(),
                file.display(),
                other.verdict.name(),
                other_file.display()
            )
        }));
        one_of(all.into_iter().map(|(_, result)| result).collect())
    });
    Merged { results: results.collect(), conflicts }
}

fn one_of(mut all: Vec<TestResult>) -> TestResult {
    if all.len() == 1 {
        return all.swap_remove(0);
    }
    let runs = all.iter().filter(|result| result.verdict != Verdict::Unsupported).count();
    all.sort_by_key(|result| (!result.verdict.is_failure(), result.outcome.is_none()));
    let mut kept = all[0].clone();
    all.retain(|result| result.verdict.is_failure());
    let cause = Cause::of(&kept).general;
    // The same run given twice, perhaps in two forms, is no news.
    let differs = |other: &TestResult| other.outcome.is_some() && Cause::of(other).general != cause;
    if !all.is_empty() && (all.len() < runs || all.iter().any(differs)) {
        kept.outcome.get_or_insert_default().repeat = Some(Repeat { runs, failures: all });
    }
    kept
}
