//! The result of a test, as data. Every report is a rendering of these types.

mod record;
mod verdict;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use record::{Attempt, Captured, CommandRecord, Ending, Line, LineRecord};
pub use verdict::{CustomVerdict, Verdict};

/// Shown as `SUITE :: path [variant] [cell]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestName {
    pub suite: Arc<str>,
    /// Relative to the suite's root, with `/` on every system.
    pub path: Arc<str>,
    pub variant: Option<Arc<str>>,
    /// The `--matrix` cell, as `NAME=value` pairs joined by commas.
    pub cell: Option<Arc<str>>,
}

impl TestName {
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
#[derive(Clone, Debug)]
pub struct TestResult {
    pub name: TestName,
    pub verdict: Verdict,
    /// None for a test that was not attempted, or a result read from a log.
    pub timing: Option<Timing>,
    /// None where there is nothing to tell, or no report will ask.
    pub outcome: Option<Box<Outcome>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub start: SystemTime,
    pub elapsed: Duration,
    pub worker: u32,
}

/// All that is known about why a test got its verdict.
#[derive(Clone, Debug, Default)]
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
    pub source: Option<PathBuf>,
    /// The REQUIRES expressions that were false.
    pub missing_features: Vec<String>,
    /// Remarks of ours on the verdict, such as the reason given in a list file.
    pub notes: Vec<String>,
    pub metrics: BTreeMap<String, Metric>,
    /// lit's micro-results; each name's path is the micro-test's own name.
    pub micro_results: Vec<TestResult>,
}

impl Outcome {
    pub fn from_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Metric {
    /// As the console shows it.
    pub shown: String,
    pub value: serde_json::Value,
}
