//! The comparison that ends a `--matrix` run.

use std::collections::{BTreeMap, BTreeSet};

use super::output::Output;
use crate::outcome::{TestName, TestResult, Verdict};

/// For each value of each parameter, lists what fails only under it, and what passes only under it.
pub fn print(out: &mut Output, results: &[&TestResult]) {
    // For each test and parameter, the values under which it passed and those under which it failed.
    let mut seen: BTreeMap<(TestName, &str), [BTreeSet<&str>; 2]> = BTreeMap::new();
    for result in results {
        let failed = match &result.verdict {
            Verdict::Pass | Verdict::FlakyPass | Verdict::XPass => false,
            verdict if verdict.is_failure() || *verdict == Verdict::XFail => true,
            _ => continue,
        };
        for setting in result.name.cell.iter().flat_map(|cell| cell.split(',')) {
            let param = setting.split('=').next().unwrap_or(setting);
            let test = TestName { cell: None, ..result.name.clone() };
            seen.entry((test, param)).or_default()[usize::from(failed)].insert(setting);
        }
    }
    let mut groups: BTreeMap<(&str, &str), Vec<&TestName>> = BTreeMap::new();
    for ((test, _), [passed, failed]) in &seen {
        for (wording, these, others) in [("Fails", failed, passed), ("Passes", passed, failed)] {
            if let (1, Some(&only)) = (these.len(), these.first())
                && others.iter().any(|other| *other != only)
            {
                groups.entry((wording, only)).or_default().push(test);
            }
        }
    }
    if groups.is_empty() {
        writeln!(
            out,
            "********************\nNo test fails only, or passes only, under one --matrix value.\n"
        );
    }
    for ((wording, setting), tests) in groups {
        writeln!(out, "********************\n{wording} only under {setting} ({}):", tests.len());
        // Not in lit's `SUITE :: path` form, which scripts and list files take for a failure.
        tests
            .iter()
            .for_each(|test| writeln!(out, "  {}: {}{}", test.suite, test.path, test.labels()));
        writeln!(out);
    }
}
