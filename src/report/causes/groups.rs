//! Sorts failures into groups that share a cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Cause, one_line, short_name};
use crate::outcome::TestResult;

/// How many folders or variants a group names.
const TALLY_LIMIT: usize = 4;

pub struct Failure<'a> {
    pub result: &'a TestResult,
    pub cause: Cause,
}

pub struct Group<'a> {
    /// By name; never empty.
    pub failures: Vec<Failure<'a>>,
}

/// The failures among `results`, largest group first.
pub fn group<'a>(results: impl IntoIterator<Item = &'a TestResult>) -> Vec<Group<'a>> {
    let mut by_cause: BTreeMap<String, Vec<Failure<'a>>> = BTreeMap::new();
    for result in results.into_iter().filter(|result| result.verdict.is_failure()) {
        let cause = Cause::of(result);
        by_cause.entry(cause.general.clone()).or_default().push(Failure { result, cause });
    }
    let mut groups = Vec::from_iter(by_cause.into_values().map(|failures| Group { failures }));
    for group in &mut groups {
        group.failures.sort_by_key(|failure| &failure.result.name);
    }
    groups.sort_by_key(|group| Reverse(group.failures.len()));
    groups
}

impl Group<'_> {
    /// The exact words where all the failures have them.
    pub fn title(&self) -> &str {
        let first = &self.failures[0].cause;
        let all_agree = self.failures.iter().all(|failure| failure.cause.what == first.what);
        if all_agree { &first.what } else { &first.general }
    }

    pub fn folders(&self) -> Option<String> {
        self.tally(|failure| {
            let path = &failure.result.name.path;
            Some(path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned())
        })
    }

    pub fn variants(&self) -> Option<String> {
        self.tally(|Failure { result, cause }| {
            let name = &result.name;
            let labels = [name.variant.as_deref(), cause.device.as_deref(), name.cell.as_deref()];
            let labels = Vec::from_iter(labels.into_iter().flatten());
            (!labels.is_empty()).then(|| labels.join(" "))
        })
    }

    /// The commonest values with their counts, as in `USM (12), Basic (3)`.
    fn tally(&self, value_of: impl Fn(&Failure<'_>) -> Option<String>) -> Option<String> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for value in self.failures.iter().filter_map(value_of) {
            *counts.entry(value).or_default() += 1;
        }
        // What few of the failures have says nothing about the group.
        if counts.values().sum::<usize>() * 2 <= self.failures.len() {
            return None;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| Reverse(*count));
        let named = counts.iter().take(TALLY_LIMIT);
        let named = named.map(|(value, count)| format!("{} ({count})", one_line(value)));
        let rest =
            (counts.len() > TALLY_LIMIT).then(|| format!("{} more", counts.len() - TALLY_LIMIT));
        Some(Vec::from_iter(named.chain(rest)).join(", "))
    }
}

impl Failure<'_> {
    /// The test and where it failed, as in `USM/pool.cpp [hip], RUN line 22, with POOL=2M`.
    pub fn whereabouts(&self) -> String {
        let (name, cause) = (&self.result.name, &self.cause);
        let mut text = short_name(name);
        text.extend(cause.run_line.map(|line| format!(", RUN line {line}")));
        let variables = Vec::from_iter(cause.environment.iter().chain(&cause.device).cloned());
        if !variables.is_empty() {
            text += &format!(", with {}", variables.join(" "));
        }
        text
    }

    pub fn rerun(&self) -> Option<&str> {
        self.result.outcome.as_ref()?.rerun.as_deref()
    }
}
