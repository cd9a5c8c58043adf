//! All that there is to say about a set of results. The console, Markdown and HTML each render it.

use std::collections::BTreeMap;

use super::causes::{self, Cause, Failure, Group, one_line, short_name};
use super::compare::Section;
use crate::outcome::{TestResult, Verdict};
use crate::text::counted;

pub struct Findings<'a> {
    pub results: &'a [&'a TestResult],
    pub groups: Vec<Group<'a>>,
    pub unsteady: Vec<Unsteady>,
    pub comparisons: Vec<Section>,
    /// Why results may be missing.
    pub caveats: Vec<String>,
}

/// A test that was repeated and failed, or that passed once it ran alone.
pub struct Unsteady {
    /// `failed 3 of 50`, or `fails only under load`.
    pub how: String,
    pub test: String,
    /// Each distinct cause with its count, commonest first.
    pub causes: Vec<(usize, String)>,
}

impl<'a> Findings<'a> {
    pub fn of(results: &'a [&'a TestResult]) -> Self {
        let mut unsteady = Vec::from_iter(results.iter().filter_map(|result| Unsteady::of(result)));
        unsteady.sort_by(|a, b| a.test.cmp(&b.test));
        let groups = causes::group(results.iter().copied());
        Self { results, groups, unsteady, comparisons: Vec::new(), caveats: Vec::new() }
    }

    /// `3 failures with 2 causes`.
    pub fn headline(&self) -> String {
        match self.groups.iter().map(|group| group.failures.len()).sum() {
            0 => "No failures".into(),
            failures => {
                format!(
                    "{} with {}",
                    counted(failures, "failure"),
                    counted(self.groups.len(), "cause")
                )
            }
        }
    }

    /// `5 results: 3 passed, 2 failed`.
    pub fn totals(&self) -> String {
        let mut counts: BTreeMap<&Verdict, usize> = BTreeMap::new();
        self.results.iter().for_each(|result| *counts.entry(&result.verdict).or_default() += 1);
        let each = counts.iter().map(|(verdict, count)| {
            format!("{count} {}", one_line(&verdict.label().to_lowercase()))
        });
        let total = counted(self.results.len(), "result");
        if counts.is_empty() {
            total
        } else {
            format!("{total}: {}", Vec::from_iter(each).join(", "))
        }
    }
}

impl Unsteady {
    fn of(result: &TestResult) -> Option<Self> {
        let outcome = result.outcome.as_ref()?;
        let (how, causes) = match &outcome.repeat {
            _ if outcome.fails_only_under_load => {
                let failure = Failure { result, cause: Cause::of(result) };
                (
                    "fails only under load".into(),
                    vec![counted_cause(&Group { failures: vec![failure] })],
                )
            }
            Some(repeat) if !repeat.failures.is_empty() => (
                format!("failed {} of {}", repeat.failures.len(), repeat.runs),
                causes::group(&repeat.failures).iter().map(counted_cause).collect(),
            ),
            _ => return None,
        };
        let test = short_name(&result.name);
        Some(Self { how, test, causes })
    }
}

fn counted_cause(group: &Group<'_>) -> (usize, String) {
    let line = group.failures[0].cause.run_line.map(|line| format!(", RUN line {line}"));
    (group.failures.len(), format!("{}{}", group.title(), line.unwrap_or_default()))
}
