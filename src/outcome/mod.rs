//! The result of a test, as data. Every report is a rendering of these types.

mod record;
mod transcript;
mod verdict;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub use record::{Attempt, Captured, CommandRecord, Ending, Line, LineRecord};
pub use transcript::frame as frame_transcript;
pub use verdict::{CustomVerdict, Verdict};

/// Shown as `SUITE :: path [variant] [cell]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestName {
    pub suite: Arc<str>,
    /// Relative to the suite's root, with `/` on every system.
    pub path: Arc<str>,
    pub variant: Option<Arc<str>>,
    /// The `--matrix` cell, as `NAME=value` pairs joined by commas.
    pub cell: Option<Arc<str>>,
}

impl TestName {
    /// lit's order for listings and JUnit, which compares paths folder by folder.
    pub fn cmp_by_folder(&self, other: &Self) -> std::cmp::Ordering {
        let common = self.path.bytes().zip(other.path.bytes()).take_while(|(a, b)| a == b).count();
        let next = |name: &Self| name.path.as_bytes().get(common).map(|&byte| (byte != b'/', byte));
        self.suite.cmp(&other.suite).then_with(|| next(self).cmp(&next(other)))
    }

    /// The variant and the cell, each as ` [label]`.
    pub fn labels(&self) -> String {
        self.variant.iter().chain(&self.cell).map(|label| format!(" [{label}]")).collect()
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} :: {}{}", self.suite, self.path, self.labels())
    }
}

/// The result of one test on one variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestResult {
    pub name: TestName,
    pub verdict: Verdict,
    /// None for a test that was not attempted, or a result read from a log.
    pub timing: Option<Timing>,
    /// None where there is nothing to tell, or no report will ask.
    pub outcome: Option<Box<Outcome>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub start: SystemTime,
    pub elapsed: Duration,
    pub worker: u32,
}

/// All that is known about why a test got its verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// Output that stands in place of a transcript of `attempts`: why the test did not run, what a
    /// Python format returned, or what a log held.
    pub text: Option<String>,
    /// Every run of the script; the last one decided the verdict.
    pub attempts: Vec<Attempt>,
    /// How many attempts the test could have had; 0 if it ran no script.
    pub allowed_attempts: usize,
    /// With a time limit, lit remarks on every command that printed nothing.
    pub had_time_limit: bool,
    /// The test's file, where known.
    #[serde(serialize_with = "lossy_path")]
    pub source: Option<PathBuf>,
    /// The REQUIRES expressions that were false.
    pub missing_features: Vec<String>,
    /// Remarks of ours on the verdict, such as the reason given in a list file.
    pub notes: Vec<String>,
    pub metrics: BTreeMap<String, Metric>,
    /// lit's micro-results; each name's path is the micro-test's own name.
    pub micro_results: Vec<TestResult>,
    /// The cases of a GoogleTest shard that wrote its report.
    pub parts: Option<Vec<TestResult>>,
    pub repeat: Option<Repeat>,
    /// Set by `--retry-alone` when the test failed beside others and then passed alone.
    pub fails_only_under_load: bool,
    /// For a failure, a command that runs just this test again as it was run.
    pub rerun: Option<String>,
    /// Set when the test has only been built, and so has no verdict yet.
    pub handover: Option<Handover>,
}

/// What a machine needs to go on with a script that another has begun.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handover {
    /// The last one is unfinished.
    pub attempts: Vec<Attempt>,
    pub next_line: usize,
    /// A digest of the test's files as the build left them.
    pub files: u64,
    pub time_left: Option<Duration>,
}

/// What `--repeat` found. The result that holds it is the first failure, or else the last run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat {
    pub runs: usize,
    pub failures: Vec<TestResult>,
}

impl TestResult {
    /// The result of a test that did not run.
    pub fn bare(name: TestName, verdict: Verdict) -> Self {
        Self { name, verdict, timing: None, outcome: None }
    }

    pub fn new(name: TestName, verdict: Verdict, outcome: Outcome) -> Self {
        Self { name, verdict, timing: None, outcome: Some(Box::new(outcome)) }
    }

    /// What summaries and reports count for this result. A shard gives way to its cases, unless it
    /// failed for a reason that none of them shows.
    pub fn as_reported(&self) -> impl Iterator<Item = &Self> {
        let parts = self.outcome.as_ref().and_then(|outcome| outcome.parts.as_ref());
        let is_explained = parts.into_iter().flatten().any(|part| part.verdict.is_failure());
        let stays = parts.is_none() || self.verdict.is_failure() && !is_explained;
        parts.into_iter().flatten().chain(stays.then_some(self))
    }

    pub fn seconds(&self) -> Option<f64> {
        self.timing.map(|timing| timing.elapsed.as_secs_f64())
    }

    pub fn attempts(&self) -> &[Attempt] {
        self.outcome.as_ref().map_or(&[], |outcome| &outcome.attempts)
    }

    /// lit's output for the test, with each command's output cut to `limit` characters.
    pub fn transcript(&self, limit: usize) -> String {
        self.outcome.as_ref().map(|outcome| outcome.transcript(limit)).unwrap_or_default()
    }
}

impl Outcome {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Metric {
    /// As the console shows it.
    pub shown: String,
    pub value: serde_json::Value,
}

/// serde refuses a path that is not UTF-8.
fn lossy_path<S: serde::Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(out)
}
