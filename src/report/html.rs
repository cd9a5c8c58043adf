//! Writes findings as one HTML page that needs nothing else. The results go in as JSON, and
//! `page.html` draws only the rows in view, so that its size does not slow it down.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::SystemTime;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::json;

use super::findings::Findings;
use crate::outcome::{TestResult, Verdict};
use crate::text::plain_text;

const PAGE: &str = include_str!("page.html");
const DATA_MARK: &str = "/*DATA*/";

/// Short keys and indices into shared lists keep the page small.
#[derive(Serialize)]
struct Entry<'a> {
    #[serde(rename = "t")]
    test: usize,
    #[serde(rename = "c")]
    column: usize,
    #[serde(rename = "v")]
    verdict: usize,
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    seconds: Option<f32>,
    /// The worker's lane, and the start in seconds.
    #[serde(rename = "w", skip_serializing_if = "Option::is_none")]
    slot: Option<(usize, f32)>,
    #[serde(flatten)]
    failure: Option<Explained<'a>>,
    #[serde(rename = "o", skip_serializing_if = "String::is_empty")]
    output: String,
}

#[derive(Serialize)]
struct Explained<'a> {
    group: usize,
    what: &'a str,
    at: String,
    detail: Option<String>,
    rerun: Option<&'a str>,
}

pub fn write(out: &mut dyn Write, findings: &Findings<'_>) -> io::Result<()> {
    let mut explained: HashMap<_, _> = HashMap::new();
    for (index, group) in findings.groups.iter().enumerate() {
        explained
            .extend(group.failures.iter().map(|failure| (&failure.result.name, (index, failure))));
    }
    let mut results = findings.results.to_vec();
    results.sort_by(|a, b| a.name.cmp_by_folder(&b.name));
    let start_of = |result: &TestResult| {
        result.timing.map(|timing| timing.start).filter(|start| *start > SystemTime::UNIX_EPOCH)
    };
    let first_start = results.iter().filter_map(|result| start_of(result)).min();
    let (mut tests, mut columns) = (IndexSet::new(), IndexSet::new());
    let (mut verdicts, mut workers) = (IndexSet::new(), IndexSet::new());
    let entries = Vec::from_iter(results.iter().map(|result| {
        let name = &result.name;
        let start = start_of(result)
            .zip(first_start)
            .and_then(|(own, first)| own.duration_since(first).ok());
        let is_telling = !matches!(result.verdict, Verdict::Pass | Verdict::XFail);
        Entry {
            test: tests.insert_full((&*name.suite, &*name.path)).0,
            column: columns.insert_full((name.variant.as_deref(), name.cell.as_deref())).0,
            verdict: verdicts.insert_full((result.verdict.name(), result.verdict.is_failure())).0,
            seconds: result.seconds().map(|seconds| seconds as f32),
            slot: start
                .zip(result.timing)
                .map(|(start, timing)| (workers.insert_full(timing.worker).0, start.as_secs_f32())),
            failure: explained.get(name).map(|&(group, failure)| Explained {
                group,
                what: &failure.cause.what,
                at: failure.whereabouts(),
                detail: failure.cause.particulars(),
                rerun: failure.rerun(),
            }),
            output: if is_telling {
                plain_text(&result.transcript(usize::MAX)).into()
            } else {
                String::new()
            },
        }
    }));
    let groups = findings.groups.iter().map(|group| {
        let (folders, variants) = (group.folders(), group.variants());
        json!({"count": group.failures.len(), "title": group.title(), "folders": folders, "variants": variants})
    });
    let unsteady = findings.unsteady.iter().map(|test| {
        let causes = test.causes.iter().map(|(count, cause)| format!("{count} × {cause}"));
        json!({"title": format!("{} {}", test.test, test.how), "items": Vec::from_iter(causes)})
    });
    let lists = findings.comparisons.iter().map(|section| {
        json!({"title": format!("{} ({})", section.title, section.tests.len()), "items": section.tests})
    });
    let overview = json!({
        "headline": findings.headline(),
        "totals": findings.totals(),
        "caveats": findings.caveats,
        "groups": Vec::from_iter(groups),
        "lists": Vec::from_iter(lists.chain(unsteady)),
        "columns": columns,
        "verdicts": verdicts,
        "workers": workers.len(),
    });
    let data = serde_json::to_string(&(overview, tests, entries))?;
    let (before, after) = PAGE.split_once(DATA_MARK).expect("the page has its mark");
    // `<` occurs only in strings, and without it nothing can end the script element.
    write!(out, "{before}{}{after}", data.replace('<', "\\u003c"))
}
