//! A test run from discovery to its last result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::conclude::Conclusion;
use super::inspect;
use super::options::Options;
use crate::diagnostics::{Diagnostics, say};
use crate::discovery::{Catalog, discover};
use crate::engine::Engine;
use crate::outcome::{TestName, TestResult, Verdict};
use crate::process;
use crate::report::console::{Console, RETRY_HEADING};
use crate::report::files::ReportFile;
use crate::report::journal::Journal;
use crate::report::output::Output;
use crate::report::rerun::Rerun;
use crate::run::{Completed, Events, Observer, Run};
use crate::select::{Expectations, Plan, Planned};
use crate::slurm::Cluster;
use crate::suite::Test;

/// Returns the exit code. With a `cluster`, the tests run there.
pub fn run(mut options: Options, cluster: Option<&Cluster>, out: &mut Output) -> Result<u8> {
    let engine = Arc::new(Engine::new(options.settings.clone()));
    let (args, diagnostics) = (&options.args, &engine.diagnostics);
    if args.selection.incremental {
        writeln!(out, "WARNING: --incremental is deprecated. Failing tests now always run first.");
    }
    let inspection = &args.inspection;
    let only_inspects =
        inspection.show_suites || inspection.show_tests || inspection.show_used_features;
    let (mut catalog, _temp_dir) = find_tests(&options, &engine, !only_inspects)?;
    let tests = std::mem::take(&mut catalog.tests);
    if diagnostics.errors() > 0 {
        say(format_args!("{} errors, exiting.", diagnostics.errors()));
        return Ok(2);
    }
    if tests.is_empty() {
        say("error: did not discover any tests for provided path(s)");
        return Ok(2);
    }
    if only_inspects {
        if inspection.show_suites {
            inspect::show_suites(out, &tests);
        }
        if inspection.show_tests {
            inspect::show_tests(out, &tests);
        } else if !inspection.show_suites {
            inspect::show_used_features(out, &tests)?;
        }
        return Ok(0);
    }
    prepare(&mut options.expectations, &catalog, &tests, diagnostics)?;
    let plan = options.selection.plan(tests, diagnostics)?;
    if plan.runs.is_empty() {
        return Ok(explain_empty(&plan, args.execution.allow_empty_runs));
    }
    let events = Events::listening_for_signals();
    let (completed, elapsed) = execute(&options, &engine, &catalog, &plan, &events, cluster, out)?;
    let code = Conclusion {
        options: &options,
        engine: &engine,
        plan: &plan,
        completed: &completed,
        elapsed,
    }
    .report(out);
    Ok(events.late_interrupt().map_or(code, |interrupt| interrupt.exit_code()))
}

pub fn find_tests(
    options: &Options,
    engine: &Arc<Engine>,
    will_run: bool,
) -> Result<(Catalog, Option<TempDir>)> {
    // Tests get a temporary folder of their own, so that what they leave there is removed.
    let temp_dir = (will_run && std::env::var_os("LIT_PRESERVES_TMP").is_none())
        .then(|| tempfile::Builder::new().prefix("lit-tmp-").rand_bytes(8).tempdir())
        .transpose()
        .context("cannot create a temporary folder")?;
    if let Some((cache, folder)) = engine.cache.as_ref().zip(temp_dir.as_ref()) {
        cache.set_temp_folder(folder.path());
    }

    let catalog = discover(
        engine,
        &options.args.test_paths,
        &options.cells,
        temp_dir.as_ref().map(|dir| dir.path()),
    )?;
    Ok((catalog, temp_dir))
}

pub fn prepare(
    expectations: &mut Expectations,
    catalog: &Catalog,
    tests: &[Test],
    diagnostics: &Diagnostics,
) -> Result<()> {
    // As under lit, relative report paths and PATH entries follow a config that changes folder.
    if let Some(cwd) = &catalog.cwd {
        std::env::set_current_dir(cwd)
            .with_context(|| format!("cannot enter '{}'", cwd.display()))?;
    }
    expectations.prepare_for(tests, diagnostics)
}

fn explain_empty(plan: &Plan, is_allowed: bool) -> u8 {
    if plan.admitted > 0 {
        say(
            "warning: shard does not contain any tests.  Consider decreasing the number of shards.",
        );
        return 0;
    }
    let (advice, code) = if is_allowed {
        ("Suppressing error because '--allow-empty-runs' was specified.", 0)
    } else {
        ("Use '--allow-empty-runs' to suppress this error.", 2)
    };
    let discovered = result_count(&plan.excluded);
    say(format_args!(
        "error: filter did not match any tests (of {discovered} discovered).  {advice}"
    ));
    code
}

fn result_count(tests: &[Planned]) -> usize {
    tests.iter().map(|planned| planned.variants().count()).sum()
}

fn execute(
    options: &Options,
    engine: &Engine,
    catalog: &Catalog,
    plan: &Plan,
    events: &Events,
    cluster: Option<&Cluster>,
    out: &mut Output,
) -> Result<(Completed, Duration)> {
    let (args, jobs) = (&options.args, process::prepare(options.settings.jobs));
    if jobs < options.settings.jobs.min(plan.runs.len()) {
        engine.diagnostics.note(format_args!(
            "running {jobs} tests at a time, since the limit on open files allows no more"
        ));
    }
    process::warm::open();
    let started = Instant::now();
    let run = Run {
        engine,
        catalog,
        expectations: &options.expectations,
        limits: &args.own.limit,
        repeat: args.own.repeat,
        max_failures: args.execution.max_failures,
        deadline: args
            .selection
            .max_time
            .and_then(|seconds| started.checked_add(Duration::from_secs(seconds as u64))),
        events,
    };
    let planned_count = result_count(&plan.runs);
    let in_state_folder = || Some(Journal::path_in(&plan.outermost_suite()?.state_folder().ok()?));
    let journal_path = args.own.results_file.clone().or_else(in_state_folder);
    let mut journal = journal_path.map(|path| {
        Journal::create(path, planned_count, options.settings.output_limit, &options.rerun.folder)
    });

    let mut run_and_report = |tests: &[Planned], jobs: usize, is_retry: bool, out: &mut Output| {
        let discovered = planned_count + result_count(&plan.excluded);
        let mut reporters = Reporters {
            console: Console::start(out, options.console, tests, discovered, jobs),
            journal: &mut journal,
            keeps_every_outcome: options.reports.iter().any(ReportFile::shows_every_transcript),
            is_retry,
            rerun: &options.rerun,
        };
        let completed = match cluster {
            Some(cluster) => cluster.execute(&run, tests, is_retry, &mut reporters),
            None => run.execute(tests, jobs, &mut reporters),
        };
        reporters.console.end();
        completed
    };
    let mut completed = run_and_report(&plan.runs, jobs, false, out)?;
    if args.own.retry_alone && completed.cut_short.is_none() {
        let (positions, failed): (Vec<usize>, Vec<Planned>) =
            failed_tests(plan, &completed).unzip();
        if !failed.is_empty() {
            writeln!(out, "{RETRY_HEADING}");
            let retried = run_and_report(&failed, 1, true, out)?;
            completed.cut_short = retried.cut_short;
            for (position, alone) in positions.into_iter().zip(retried.results) {
                alone
                    .into_iter()
                    .for_each(|alone| merge_retry(&mut completed.results[position], alone));
            }
        }
    }
    process::warm::close();
    process::kill_strays();
    let elapsed = started.elapsed();
    if let Some(Err(problem)) = journal.map(|journal| journal.close(elapsed.as_secs_f64())) {
        engine.diagnostics.warning(problem);
    }
    Ok((completed, elapsed))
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
fn merge_retry(results: &mut [TestResult], mut alone: TestResult) {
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

struct Reporters<'a> {
    console: Console<'a>,
    journal: &'a mut Option<Journal>,
    keeps_every_outcome: bool,
    is_retry: bool,
    rerun: &'a Rerun,
}

impl Observer for Reporters<'_> {
    fn finished(&mut self, planned: &Planned, results: &mut [TestResult]) {
        for result in results.iter_mut().filter(|_| self.is_retry) {
            if let Verdict::Pass | Verdict::FlakyPass = result.verdict {
                result.verdict = Verdict::FlakyPass;
                result.outcome.get_or_insert_default().fails_only_under_load = true;
            }
        }
        self.console.finished(planned, results);
        for result in results {
            // Memory must not grow with the output of tests that pass.
            let is_plain = matches!(result.verdict, Verdict::Pass | Verdict::XFail);
            let has_parts = result.outcome.as_ref().is_some_and(|outcome| outcome.parts.is_some());
            if is_plain && !has_parts && !self.keeps_every_outcome {
                result.outcome = None;
            }
            self.rerun.add_to(result, &planned.test);
            if let Some(journal) = self.journal {
                result.as_reported().for_each(|result| journal.record(result));
            }
        }
    }

    fn idle(&mut self, running: &dyn Fn() -> Vec<(TestName, Instant)>) {
        self.journal.iter_mut().for_each(Journal::flush);
        self.console.idle(running);
    }

    fn interject(&mut self, print: &dyn Fn()) {
        self.console.interject(print);
    }
}
