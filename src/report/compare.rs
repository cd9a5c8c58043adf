//! Compares results with a baseline, and runs or variants with each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::causes::{Cause, one_line, short_name};
use crate::outcome::{TestName, TestResult, Verdict};

/// The key in a name's cell that holds the label of its run.
const RUN_KEY: &str = "run=";
const NEWLY_FAILING: &str = "Newly failing";

pub struct Section {
    pub title: String,
    /// Names, some with a remark; never empty.
    pub tests: Vec<String>,
}

impl Section {
    pub fn is_regression(&self) -> bool {
        self.title == NEWLY_FAILING
    }
}

/// Makes the label a part of the name, so that it stays in merged files.
pub fn add_label(name: &mut TestName, label: &str) {
    let earlier = name.cell.as_ref().map(|cell| format!("{cell},")).unwrap_or_default();
    name.cell = Some(format!("{earlier}{RUN_KEY}{label}").into());
}

/// A name's cell without the label of its run, and that label.
fn split_label(name: &TestName) -> (Option<&str>, Option<&str>) {
    let cell = name.cell.as_deref().unwrap_or_default();
    let (before, last) = cell.rsplit_once(',').unwrap_or(("", cell));
    let label = last.strip_prefix(RUN_KEY);
    (Some(if label.is_some() { before } else { cell }).filter(|cell| !cell.is_empty()), label)
}

/// The name and verdict that a result had in its own run.
pub fn without_label(result: &TestResult) -> TestResult {
    let cell = split_label(&result.name).0.map(Into::into);
    TestResult::bare(TestName { cell, ..result.name.clone() }, result.verdict.clone())
}

fn has_passed(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Pass | Verdict::FlakyPass | Verdict::Fixed)
}

fn shown(name: &TestName) -> String {
    let path = short_name(name);
    format!("{} :: {path}", one_line(&name.suite))
}

/// A baseline without labels stands for each labelled run.
pub fn with_baseline(now: &[&TestResult], baseline: &[TestResult]) -> Vec<Section> {
    let before: HashMap<&TestName, &TestResult> =
        baseline.iter().map(|old| (&old.name, old)).collect();
    // A log made with `-s` names only failures, so its silence about a test is no news.
    let names_all_now = now.iter().any(|result| !result.verdict.is_failure());
    let named_all_before = baseline.iter().any(|old| !old.verdict.is_failure());
    let mut unmet: BTreeSet<&TestName> = baseline
        .iter()
        .filter(|old| old.verdict.is_failure() || names_all_now && old.verdict.was_attempted())
        .map(|old| &old.name)
        .collect();
    let [mut broken, mut fixed, mut still, mut gone, mut other] = [const { Vec::new() }; 5];
    for result in now {
        let old = before.get(&result.name).or_else(|| before.get(&without_label(result).name));
        let name = || shown(&result.name);
        let failed_before = old.filter(|old| old.verdict.is_failure());
        old.inspect(|old| _ = unmet.remove(&old.name));
        match (failed_before, result.verdict.is_failure()) {
            (None, false) => match old.map(|old| &old.verdict) {
                Some(was) if *was != result.verdict => other.push(format!(
                    "{} (was {}, now {})",
                    name(),
                    one_line(was.name()),
                    one_line(result.verdict.name())
                )),
                None if named_all_before && result.verdict.was_attempted() => {
                    other.push(name() + " (not in the baseline)")
                }
                _ => {}
            },
            (None, true) if old.is_none() => broken.push(name() + " (not in the baseline)"),
            (None, true) => broken.push(name()),
            (Some(old), true) => {
                // Only a cause that comes from a failed command is worded alike by every runner.
                let [then, now] = [old, result]
                    .map(|it| Some(Cause::of(it)).filter(|cause| cause.run_line.is_some()));
                let has_changed =
                    then.zip(now).is_some_and(|(then, now)| then.general != now.general);
                still.push(name() + if has_changed { " (with another cause)" } else { "" });
            }
            (Some(_), false) if has_passed(&result.verdict) => fixed.push(name()),
            (Some(_), false) => {
                gone.push(format!("{} (now {})", name(), one_line(result.verdict.name())))
            }
        }
    }
    for name in unmet {
        let list = if before[name].verdict.is_failure() { &mut gone } else { &mut other };
        list.push(shown(name) + " (no result now)");
    }
    let sections = [
        (NEWLY_FAILING, broken),
        ("Newly passing", fixed),
        ("Still failing", still),
        ("No longer failing, but not seen to pass", gone),
        ("Other changes", other),
    ];
    let sections = sections.into_iter().filter(|(_, tests)| !tests.is_empty());
    Vec::from_iter(sections.map(|(title, mut tests)| {
        tests.sort();
        Section { title: title.into(), tests }
    }))
}

/// A result's run, variant and matrix cell.
type Column<'a> = [Option<&'a str>; 3];

/// Groups the tests that fail somewhere by where they fail and where they pass.
pub fn side_by_side(results: &[&TestResult]) -> Vec<Section> {
    fn test_of(result: &TestResult) -> (&str, &str) {
        (&result.name.suite, &result.name.path)
    }
    let failed = results.iter().filter(|result| result.verdict.is_failure());
    let mut rows: BTreeMap<_, Vec<(Column<'_>, &Verdict)>> =
        failed.map(|result| (test_of(result), Vec::new())).collect();
    let mut all_runs = BTreeSet::new();
    for result in results {
        let (cell, run) = split_label(&result.name);
        all_runs.extend(run);
        if let Some(row) = rows.get_mut(&test_of(result)) {
            row.push(([run, result.name.variant.as_deref(), cell], &result.verdict));
        }
    }
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for ((suite, path), row) in rows {
        if row.len() > 1 || all_runs.len() > 1 {
            let name = format!("{} :: {}", one_line(suite), one_line(path));
            groups.entry(describe(&row, &all_runs)).or_default().push(name);
        }
    }
    let mut sections =
        Vec::from_iter(groups.into_iter().map(|(title, tests)| Section { title, tests }));
    sections.sort_by_key(|section| std::cmp::Reverse(section.tests.len()));
    sections
}

fn describe(row: &[(Column<'_>, &Verdict)], all_runs: &BTreeSet<&str>) -> String {
    let wording = |verdict: &Verdict| match verdict {
        Verdict::XPass => (1, "unexpectedly passes"),
        _ if verdict.is_failure() => (0, "fails"),
        _ if has_passed(verdict) => (2, "passes"),
        Verdict::XFail => (3, "expectedly fails"),
        _ => (4, "does not run"),
    };
    let places_by = |axes: &[usize]| {
        let mut places: BTreeMap<(u8, &str), BTreeSet<String>> = BTreeMap::new();
        for (column, verdict) in row {
            let place = Vec::from_iter(axes.iter().filter_map(|&axis| column[axis])).join(" ");
            places.entry(wording(verdict)).or_default().insert(one_line(&place));
        }
        // Where a test does not run matters only if that is all there is to compare with.
        if places.len() > 2 {
            places.retain(|(rank, _), _| *rank < 4);
        }
        places
    };
    // One of run, variant and cell alone often tells the outcomes apart.
    let tells_apart = |places: &BTreeMap<_, BTreeSet<String>>| {
        let distinct = BTreeSet::from_iter(places.values().flatten());
        distinct.len() == places.values().map(BTreeSet::len).sum::<usize>()
            && !distinct.contains(&String::new())
    };
    let mut by_one_axis = (0..3).map(|axis| places_by(&[axis]));
    let places = by_one_axis.find(tells_apart).unwrap_or_else(|| places_by(&[0, 1, 2]));
    let unheard =
        all_runs.iter().filter(|run| row.iter().all(|(column, _)| column[0] != Some(run)));
    let unheard = Vec::from_iter(unheard.map(|run| one_line(run)));

    let list = |places: &BTreeSet<String>| Vec::from_iter(places.iter().cloned()).join(" and ");
    let mut clauses = match Vec::from_iter(&places)[..] {
        [((0, _), failing), ((2, _), passing)] if failing.len() == 1 && passing.len() > 1 => {
            vec![format!("fails only on {}", list(failing))]
        }
        ref all => Vec::from_iter(
            all.iter().map(|((_, verb), places)| format!("{verb} on {}", list(places))),
        ),
    };
    clauses
        .extend((!unheard.is_empty()).then(|| format!("no result on {}", unheard.join(" and "))));
    let title = clauses.join(", ");
    title[..1].to_uppercase() + &title[1..]
}
