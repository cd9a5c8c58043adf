//! `--retry-alone`: runs failed tests again, one at a time, to tell load from a fault.

use anyhow::Result;

use crate::outcome::{TestName, TestResult, Verdict};
use crate::run::Completed;
use crate::select::{Plan, Planned};

/// Has `run_alone` run the tests that failed, if any did, and updates `completed`.
pub fn run(
    plan: &Plan,
    completed: &mut Completed,
    run_alone: impl FnOnce(&[Planned]) -> Result<Completed>,
) -> Result<()> {
    let (positions, failed): (Vec<usize>, Vec<Planned>) = failed_tests(plan, completed).unzip();
    if failed.is_empty() {
        return Ok(());
    }
    let retried = run_alone(&failed)?;
    completed.cut_short = retried.cut_short;
    for (position, results) in positions.into_iter().zip(retried.results) {
        results.into_iter().for_each(|alone| merge(&mut completed.results[position], alone));
    }
    Ok(())
}

/// A lone run that passes does not undo the failure before it.
pub fn judge(alone: &mut TestResult) {
    if let Verdict::Pass | Verdict::FlakyPass = alone.verdict {
        alone.verdict = Verdict::FlakyPass;
        alone.outcome.get_or_insert_default().fails_only_under_load = true;
    }
}

/// Each test that load could have made fail, with its position in the plan.
fn failed_tests<'a>(
    plan: &'a Plan,
    completed: &'a Completed,
) -> impl Iterator<Item = (usize, Planned)> {
    plan.runs.iter().zip(&completed.results).enumerate().filter_map(
        |(position, (planned, results))| {
            let failed = |name: &TestName| {
                results.iter().any(|result| {
                    result.name == *name
                        && matches!(result.verdict, Verdict::Fail | Verdict::Timeout)
                })
            };
            Some((position, planned.narrowed(failed)?))
        },
    )
}

/// The lone run decides, and keeps the parallel run's attempts before its own.
fn merge(results: &mut [TestResult], mut alone: TestResult) {
    let Some(parallel) = results.iter_mut().find(|result| result.name == alone.name) else {
        return;
    };
    if alone.verdict.was_attempted() {
        let outcome = alone.outcome.get_or_insert_default();
        outcome.attempts.splice(0..0, parallel.attempts().iter().cloned());
        outcome.allowed_attempts *= 2;
        *parallel = alone;
    }
}
