//! Test formats: each turns a test into its results.

pub mod gate;
mod judge;
pub mod script_run;
mod sh;
mod variants;

use crate::engine::Engine;
use crate::outcome::{Outcome, Repeat, TestResult, Verdict};
use crate::python::Host;
use crate::select::{Expectations, Expected, Planned};
use crate::suite::{Format, Variant};
use gate::TestGate;

/// One test to run, and all that running it needs.
pub struct Job<'a> {
    pub engine: &'a Engine,
    pub planned: &'a Planned,
    pub expectations: &'a Expectations,
    pub gate: &'a TestGate<'a>,
    /// The config host of the test's cell, if Python configured any of it.
    pub host: Option<&'a Host>,
    /// From `--repeat`.
    pub repeat: Option<usize>,
}

/// One result for each planned variant, in order. The caller adds the timing.
pub fn run(job: &Job<'_>) -> Vec<TestResult> {
    match &job.planned.test.config.format {
        Format::Sh(format) => sh::run(job, format),
        Format::Missing | Format::Python => job.same_for_all(
            Verdict::Unresolved,
            Outcome::from_text("The suite's config sets no test_format"),
        ),
    }
}

impl Job<'_> {
    pub fn expected(&self, variant: Option<&Variant>) -> Expected {
        self.expectations.of(&self.planned.test, variant)
    }

    pub fn same_for_all(&self, verdict: Verdict, outcome: Outcome) -> Vec<TestResult> {
        self.planned
            .names()
            .map(|name| TestResult::new(name, verdict.clone(), outcome.clone()))
            .collect()
    }

    /// Calls `run_once` as often as `--repeat` asks, and sums up each variant's results.
    pub fn repeated(&self, mut run_once: impl FnMut() -> Vec<TestResult>) -> Vec<TestResult> {
        let mut latest = run_once();
        let Some(wanted) = self.repeat else { return latest };
        let mut tallies = vec![Repeat { runs: 0, failures: Vec::new() }; latest.len()];
        for round in 1..=wanted {
            if round > 1 {
                latest = run_once();
            }
            for (tally, result) in tallies.iter_mut().zip(&latest) {
                tally.runs += usize::from(result.verdict.was_attempted());
                tally.failures.extend(result.verdict.is_failure().then(|| result.clone()));
            }
            let ran = |result: &TestResult| {
                result.verdict.was_attempted() && result.verdict != Verdict::Unsupported
            };
            if !latest.iter().any(ran) {
                break;
            }
        }
        for (result, tally) in latest.iter_mut().zip(tallies) {
            if let Some(failure) = tally.failures.first() {
                *result = failure.clone();
            }
            if result.verdict != Verdict::Unsupported {
                result.outcome.get_or_insert_default().repeat = Some(tally);
            }
        }
        latest
    }
}
