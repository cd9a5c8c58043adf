//! Reads results back from files: our own, lit's JSON and JUnit, and CI logs.

mod json;
mod junit;
mod log;
pub mod transcript;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

use super::journal;
use crate::files::read_text;
use crate::outcome::{CustomVerdict, Outcome, TestName, TestResult, Timing, Verdict};
use crate::suite::STATE_FOLDER;
pub use junit::restore_names;

/// What one file holds. A test can be in it more than once.
#[derive(Default)]
pub struct Run {
    pub file: PathBuf,
    pub label: Option<String>,
    pub results: Vec<TestResult>,
    pub elapsed: Duration,
    /// Why results may be missing.
    pub cut_short: Option<String>,
    /// Its number, and how many there are.
    pub shard: Option<(usize, usize)>,
    /// Only our own results say when each test started, and on which worker.
    pub has_timeline: bool,
    /// JUnit replaces the dots in the names of suites and folders.
    pub has_altered_names: bool,
}

/// `path` is a file of any kind, `-` for standard input, or a folder that tests have run in.
pub fn read(path: &Path) -> Result<Run> {
    let file = if path.is_dir() { newest_under(path)? } else { path.to_owned() };
    let text = if file == Path::new("-") {
        let mut bytes = Vec::new();
        std::io::copy(&mut std::io::stdin(), &mut bytes).context("cannot read standard input")?;
        crate::files::decode(&bytes)
    } else {
        read_text(&file)?
    };
    let start = text.trim_start();
    let first_key = start.strip_prefix('{').map_or("", str::trim_start);
    let run = if first_key.starts_with("\"fastlit_results\"") {
        json::read_journal(start)
    } else if first_key.starts_with('"') {
        json::read_lits(&text)
    } else if start.starts_with("<?xml") || start.starts_with("<testsuite") {
        junit::read(start)
    } else {
        let run = log::read(&text);
        ensure!(
            !run.results.is_empty() || run.cut_short.is_none(),
            "'{}' holds no test results; expected lit's JSON or JUnit, or a log with lines such as \
             'FAIL: suite :: path (1 of 2)'",
            file.display()
        );
        Ok(run)
    };
    let run = run.with_context(|| format!("cannot read the results in '{}'", file.display()))?;
    Ok(Run { file, ..run })
}

/// The seconds that each test took, by its path, from results in JSON or a `.lit_test_times.txt`.
pub fn times(file: &Path) -> Result<HashMap<String, f64>> {
    let text = read_text(file)?;
    if text.trim_start().starts_with('{') {
        let mut times = HashMap::new();
        for result in read(file)?.results {
            let longest: &mut f64 = times.entry(result.name.path.to_string()).or_default();
            *longest = longest.max(result.seconds().unwrap_or(0.0));
        }
        return Ok(times);
    }
    let times: HashMap<_, _> =
        crate::select::times::parse(&text).map(|(path, time)| (path.into(), time)).collect();
    ensure!(
        !times.is_empty() || text.trim().is_empty(),
        "'{}' holds no times; expected results in JSON, or lines such as '1.5 folder/test.cpp'",
        file.display()
    );
    Ok(times)
}

/// The exec root is often a little below the folder that was given to the run, as `build/test` is.
fn newest_under(folder: &Path) -> Result<PathBuf> {
    let folders = walkdir::WalkDir::new(folder).max_depth(2).into_iter();
    let folders = folders.filter_entry(|entry| entry.depth() == 0 || entry.file_type().is_dir());
    let nested = folders.flatten().map(|entry| entry.path().join(STATE_FOLDER));
    let files = nested.chain([folder.to_owned()]).flat_map(|state| journal::files_in(&state));
    files.max_by(|a, b| a.file_name().cmp(&b.file_name())).with_context(|| {
        format!("no run has left its results in '{}'", folder.join(STATE_FOLDER).display())
    })
}

/// Splits `SUITE :: path [variant] [cell]`. A cell is told from a variant by its `=`.
fn parse_name(text: &str) -> Option<TestName> {
    let (suite, mut path) = text.trim().split_once(" :: ")?;
    let mut take_label = |is_cell: bool| {
        let (before, label) = path.strip_suffix(']')?.rsplit_once(" [")?;
        (label.contains('=') == is_cell).then(|| {
            path = before;
            Arc::from(label)
        })
    };
    let (cell, variant) = (take_label(true), take_label(false));
    Some(TestName { suite: suite.into(), path: path.replace('\\', "/").into(), variant, cell })
}

/// A code that lit does not have counts as `is_failure` says.
fn verdict_named(name: &str, is_failure: bool) -> Verdict {
    Verdict::from_name(name).unwrap_or_else(|| {
        let (name, label) = (name.to_owned(), name.to_owned());
        Verdict::Custom(Arc::new(CustomVerdict { rank: 0, name, label, is_failure }))
    })
}

fn result_with(
    name: TestName,
    verdict: Verdict,
    output: String,
    seconds: Option<f64>,
) -> TestResult {
    let elapsed = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    TestResult {
        name,
        verdict,
        timing: elapsed.map(|elapsed| Timing { start: SystemTime::UNIX_EPOCH, elapsed, worker: 0 }),
        outcome: (!output.is_empty()).then(|| Box::new(Outcome::from_text(output))),
    }
}

/// Lets the lone run of `--retry-alone` replace the parallel run's result.
fn replace_by_retry(parallel: &mut TestResult, mut alone: TestResult) {
    if alone.verdict == Verdict::FlakyPass {
        alone.outcome = parallel.outcome.take();
        alone.outcome.get_or_insert_default().fails_only_under_load = true;
    }
    *parallel = alone;
}
