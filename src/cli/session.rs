//! A test run from discovery to its last result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;

use super::conclude::Conclusion;
use super::options::Options;
use super::reporters::Reporters;
use super::temp_folder::TempFolder;
use super::{inspect, retry_alone};
use crate::diagnostics::say;
use crate::discovery::{Catalog, discover};
use crate::engine::Engine;
use crate::process;
use crate::report::console::{Console, RETRY_HEADING};
use crate::report::files::ReportFile;
use crate::report::journal::Journal;
use crate::report::output::Output;
use crate::run::{Completed, Events, Run};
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
    let events = Events::listening_for_signals();
    let (mut catalog, temp_folder) =
        find_tests(&options, &engine, (!only_inspects).then_some(&events))?;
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
    let _temp_folder = prepare(&mut options.expectations, &engine, &catalog, &tests, temp_folder)?;
    let plan = options.selection.plan(tests, diagnostics)?;
    if plan.runs.is_empty() {
        return Ok(explain_empty(&plan, args.execution.allow_empty_runs));
    }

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

/// `run` has the events of the run that is to follow, if one is.
pub fn find_tests(
    options: &Options,
    engine: &Arc<Engine>,
    run: Option<&Events>,
) -> Result<(Catalog, Option<TempFolder>)> {
    let temp_folder = if run.is_some() { TempFolder::choose()? } else { None };
    let temp_path = temp_folder.as_ref().map(TempFolder::path);
    let catalog = discover(engine, &options.args.test_paths, &options.cells, temp_path);
    run.inspect(|events| events.queue_signals());
    Ok((catalog?, temp_folder))
}

/// Readies this process for tests. Keep the result until they have ended.
pub fn prepare(
    expectations: &mut Expectations,
    engine: &Engine,
    catalog: &Catalog,
    tests: &[Test],
    temp_folder: Option<TempFolder>,
) -> Result<Option<TempDir>> {
    // Under lit, configs run in the runner's own process, and what they change there lasts.
    if let Some(inherited) = &catalog.inherited {
        inherited.adopt()?;
    }
    expectations.prepare_for(tests, &engine.diagnostics)?;
    if let Some(cache) = &engine.cache {
        cache.begin_run(temp_folder.as_ref().map(TempFolder::path))?;
    }
    temp_folder.map(TempFolder::create).transpose()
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
        retry_alone::run(plan, &mut completed, |failed| {
            writeln!(out, "{RETRY_HEADING}");
            run_and_report(failed, 1, true, out)
        })?;
    }
    process::warm::close();
    process::kill_strays();
    let elapsed = started.elapsed();
    if let Some(Err(problem)) = journal.map(|journal| journal.close(elapsed.as_secs_f64())) {
        engine.diagnostics.warning(problem);
    }
    Ok((completed, elapsed))
}
