//! Test formats: each turns a test into its results.

pub mod gate;
mod googletest;
mod judge;
mod python;
mod sh;
mod variants;

use crate::cache;
use crate::engine::Engine;
use crate::outcome::{Outcome, Repeat, TestResult, Verdict};
use crate::python::Host;
use crate::script::Script;
use crate::select::{Expectations, Expected, Planned};
use crate::suite::{Format, Variant};
use gate::TestGate;
use judge::Judge;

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
        Format::GoogleTest(launcher) => googletest::run(job, launcher),
        Format::Python => python::run(job),
        Format::Missing => job.same_for_all(
            Verdict::Unresolved,
            Outcome::from_text("The suite's config sets no test_format"),
        ),
    }
}

impl Job<'_> {
    pub fn cache(&self) -> Option<cache::Scope<'_>> {
        let exec_root = &self.planned.test.suite.exec_root;
        self.engine.cache.as_ref().map(|cache| cache::Scope { cache, exec_root })
    }

    pub fn expected(&self, variant: Option<&Variant>) -> Expected {
        self.expectations.of(&self.planned.test, variant)
    }

    pub fn same_for_all(&self, verdict: Verdict, outcome: Outcome) -> Vec<TestResult> {
        self.planned
            .names()
            .map(|name| TestResult::new(name, verdict.clone(), outcome.clone()))
            .collect()
    }

    /// For a format whose directives we do not read: the results of a test that `--unsupported`,
    /// `--exclude-xfail` or a list file keeps from running.
    fn refusal_by_list(&self, expected: &Expected) -> Option<Vec<TestResult>> {
        let config = &*self.planned.test.config;
        let script = &Script::default();
        let judge = Judge { config, features: &config.features, script, expected };
        let is_kept_out = expected.unsupported.is_some() && !expected.unsupported_not
            || expected.exclude_xfail && judge.expects_failure();
        let (verdict, outcome) = is_kept_out.then(|| judge.refusal())??;
        Some(self.same_for_all(verdict, outcome))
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
