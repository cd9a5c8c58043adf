//! Reads lit's JSON, and the results file that our runs keep.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{Run, parse_name, replace_by_retry, result_with, verdict_named};
use crate::outcome::{Metric, Repeat, TestName, TestResult, Timing};
use crate::report::journal::{FORMAT_VERSION, Line, Record};
use crate::report::rerun;

#[derive(Deserialize)]
struct Document {
    elapsed: Option<f64>,
    tests: Vec<Entry>,
    fastlit_cut_short: Option<String>,
    fastlit_shard: Option<(usize, usize)>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    code: String,
    elapsed: Option<f64>,
    output: Option<String>,
    #[serde(default)]
    metrics: BTreeMap<String, serde_json::Value>,
}

pub fn read_lits(text: &str) -> Result<Run> {
    let document: Document = serde_json::from_str(text)?;
    let results = document.tests.into_iter().map(|entry| {
        let name = parse_name(&entry.name)
            .with_context(|| format!("the name '{}' is not 'suite :: path'", entry.name))?;
        // The file does not say whether a format's own code is a failure; hiding one would be worse.
        let verdict = verdict_named(&entry.code, true);
        let mut result =
            result_with(name, verdict, entry.output.unwrap_or_default(), entry.elapsed);
        for (name, value) in entry.metrics {
            let metric = Metric { shown: value.to_string(), value };
            result.outcome.get_or_insert_default().metrics.insert(name, metric);
        }
        Ok(result)
    });
    Ok(Run {
        results: results.collect::<Result<_>>()?,
        elapsed: seconds(document.elapsed.unwrap_or(0.0)),
        cut_short: document.fastlit_cut_short,
        shard: document.fastlit_shard,
        ..Run::default()
    })
}

pub fn read_journal(text: &str) -> Result<Run> {
    let mut run = Run { has_timeline: true, ..Run::default() };
    let (mut expected, mut has_ended, mut started_in) = (0, false, None);
    let mut positions: HashMap<TestName, usize> = HashMap::new();
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let parsed =
            serde_json::from_str(line).map(Line::Result).or_else(|_| serde_json::from_str(line));
        match parsed {
            Ok(Line::Start { fastlit_results, planned, folder }) => {
                ensure!(fastlit_results <= FORMAT_VERSION, "a newer fastlit wrote them");
                (expected, has_ended, started_in) = (expected + planned, false, folder);
                positions.clear();
            }
            Ok(Line::Result(record)) => {
                let result = result_of(record, started_in.as_deref());
                match positions.get(&result.name) {
                    Some(&position) => replace_by_retry(&mut run.results[position], result),
                    None => {
                        positions.insert(result.name.clone(), run.results.len());
                        run.results.push(result);
                    }
                }
            }
            Ok(Line::End { run_seconds }) => {
                (run.elapsed, has_ended) = (seconds(run_seconds), true)
            }
            // A run that is killed can stop in the middle of a line.
            Err(_) if !line.ends_with('\n') || line.trim().is_empty() => {}
            Err(_) => bail!("line {} is not a result", index + 1),
        }
    }
    let count = run.results.len();
    if count < expected || !has_ended {
        let how = if has_ended { "was cut short" } else { "was cut short, or is still going" };
        run.cut_short = Some(format!("the run {how}: it has {count} of {expected} results"));
    }
    Ok(run)
}

fn result_of(record: Record, started_in: Option<&str>) -> TestResult {
    let name = TestName {
        suite: record.suite.into(),
        path: record.path.into(),
        variant: record.variant.map(Into::into),
        cell: record.cell.map(Into::into),
    };
    let verdict = verdict_named(&record.code, record.failure);
    let mut result = result_with(name, verdict, record.output, None);
    result.timing = Some(Timing {
        start: SystemTime::UNIX_EPOCH
            .checked_add(Duration::from_micros(record.start))
            .unwrap_or(SystemTime::UNIX_EPOCH),
        elapsed: Duration::from_micros(record.microseconds),
        worker: record.worker,
    });
    if record.failure {
        let failures = record.failed_runs.into_iter().map(|(code, output)| {
            result_with(result.name.clone(), verdict_named(&code, true), output, None)
        });
        let repeat = record.runs.map(|runs| Repeat { runs, failures: failures.collect() });
        let outcome = result.outcome.get_or_insert_default();
        (outcome.repeat, outcome.source) = (repeat, record.source.map(Into::into));
        outcome.rerun = record.rerun.map(|command| match started_in {
            Some(folder) => rerun::from_here(command, Path::new(folder)),
            None => command,
        });
    }
    result
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
