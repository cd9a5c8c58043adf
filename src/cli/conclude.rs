//! What follows the last test: summary, report files and the exit code.

use std::path::Path;
use std::time::Duration;

use super::options::Options;
use crate::diagnostics::say;
use crate::engine::Engine;
use crate::outcome::{TestResult, Verdict};
use crate::report::block::{self, Extent};
use crate::report::files::{Coverage, Report};
use crate::report::findings::Findings;
use crate::report::output::Output;
use crate::report::{github, matrix, summary, times, warm};
use crate::run::{Completed, CutShort, StopReason};
use crate::select::lists::update_xfail_file;
use crate::select::{self, Plan};
use crate::suite::Test;
use crate::suite::googletest;

pub struct Conclusion<'a> {
    pub options: &'a Options,
    pub engine: &'a Engine,
    pub plan: &'a Plan,
    pub completed: &'a Completed,
    pub elapsed: Duration,
}

impl Conclusion<'_> {
    /// Returns the exit code. One report that cannot be written does not cost the others.
    pub fn report(&self, out: &mut Output) -> u8 {
        self.completed.cut_short.iter().for_each(explain_stop);
        let excluded: Vec<(&Test, TestResult)> = (self.plan.excluded.iter())
            .filter(|planned| googletest::case_prefix(&planned.test).is_none())
            .flat_map(|planned| {
                planned
                    .names()
                    .map(|name| (&planned.test, TestResult::bare(name, Verdict::Excluded)))
            })
            .collect();
        let selected = self.selected();
        let selected =
            selected.flat_map(|(test, result)| result.as_reported().map(move |part| (test, part)));
        let (tests, results): (Vec<&Test>, Vec<&TestResult>) =
            selected.chain(excluded.iter().map(|(test, result)| (*test, result))).unzip();

        self.explain(out, &results);
        self.print_summary(out, &tests, &results);
        out.flush();
        // Shards' reports get merged, so each holds only its own tests.
        let reported =
            results.len() - if self.options.selection.shard.is_some() { excluded.len() } else { 0 };
        self.write_reports(&results[..reported]);
        self.update_state(&tests, &results);
        self.exit_code(results.iter().any(|result| result.verdict.is_failure()))
    }

    fn selected(&self) -> impl Iterator<Item = (&Test, &TestResult)> {
        let selected = self.plan.runs.iter().zip(&self.completed.results);
        selected.flat_map(|(planned, results)| results.iter().map(|result| (&planned.test, result)))
    }

    fn explain(&self, out: &mut Output, results: &[&TestResult]) {
        if !self.options.summary.is_terse {
            let findings = Findings::of(results);
            github::annotate(out, &findings);
            let exec_root = self.plan.outermost_suite().map(|suite| &suite.exec_root);
            let recorded_in = self.options.args.own.results_file.as_ref().or(exec_root);
            let for_more =
                || self.options.rerun.report_on(recorded_in.map_or(".".as_ref(), |path| path));
            block::print(out, &findings, Extent::after_a_run(&for_more));
        }
    }

    fn print_summary(&self, out: &mut Output, tests: &[&Test], results: &[&TestResult]) {
        let args = &self.options.args;
        if let Some(count) = args.execution.time_tests {
            times::print(out, results, count);
        }
        if !args.own.matrix.is_empty() {
            matrix::print(out, results);
        }
        let cwd = std::env::current_dir().ok().filter(|_| args.output.relative_paths);
        let relative = |index: usize, cwd: &Path| {
            let known = results[index].outcome.as_ref().and_then(|outcome| outcome.source.clone());
            pathdiff::diff_paths(known.unwrap_or_else(|| tests[index].source_path()), cwd)
        };
        let name_of = |index: usize| match cwd.as_ref().and_then(|cwd| relative(index, cwd)) {
            Some(path) => format!("{}{}", path.display(), results[index].name.labels()),
            None => results[index].name.to_string(),
        };
        summary::print(out, results, self.elapsed, &self.options.summary, &name_of);
        if let Some(cache) = self.engine.cache.as_ref().filter(|_| !self.options.summary.is_terse) {
            writeln!(out, "\n{}", cache.tally());
        }
        let Engine { settings, diagnostics, .. } = self.engine;
        if self.plan.runs.iter().any(|run| settings.warms_tools(run.test.config.warm_tools)) {
            warm::print(out, diagnostics, self.options.summary.is_terse);
        }
    }

    fn write_reports(&self, results: &[&TestResult]) {
        let failures: Vec<&TestResult> =
            results.iter().copied().filter(|result| result.verdict.is_failure()).collect();
        let report = Report {
            results: if self.options.args.execution.report_failures_only {
                &failures
            } else {
                results
            },
            elapsed: self.elapsed,
            output_limit: self.options.settings.output_limit,
            coverage: Coverage {
                cut_short: self
                    .completed
                    .cut_short
                    .as_ref()
                    .map(|_| "the run was cut short".into()),
                shard: self.options.selection.shard.map(|shard| (shard.number, shard.count)),
            },
        };
        for error in self.options.reports.iter().filter_map(|file| file.write(&report).err()) {
            self.engine.diagnostics.error(format_args!("{error:#}"));
        }
    }

    fn update_state(&self, tests: &[&Test], results: &[&TestResult]) {
        let (args, diagnostics) = (&self.options.args, &self.engine.diagnostics);
        let pairs = || tests.iter().copied().zip(results.iter().copied());
        if !args.execution.skip_test_time_recording {
            let timed = self.selected().filter_map(|(test, result)| {
                Some((test, result.seconds()?, result.verdict.is_failure()))
            });
            select::times::record(timed, diagnostics);
        }
        // Under `--no-execute` every test passes, which is no reason to empty the list.
        if let Some(file) = args
            .own
            .write_xfail_file
            .as_ref()
            .filter(|_| !tests.iter().any(|test| test.config.switches.no_execute))
        {
            match update_xfail_file(file, pairs()) {
                Ok((added, removed)) => diagnostics
                    .note(format_args!("{}: {added} added, {removed} removed", file.display())),
                Err(error) => diagnostics.error(format_args!("{error:#}")),
            }
        }
    }

    fn exit_code(&self, has_failure: bool) -> u8 {
        let (errors, warnings) =
            (self.engine.diagnostics.errors(), self.engine.diagnostics.warnings());
        if errors > 0 {
            say(format_args!("\n{errors} error(s) in tests"));
            return 2;
        }
        if warnings > 0 {
            say(format_args!("\n{warnings} warning(s) in tests"));
        }
        if let Some(CutShort { reason: StopReason::Interrupted(interrupt), .. }) =
            self.completed.cut_short
        {
            return interrupt.exit_code();
        }
        if let count @ 1.. = self.engine.tools.disagreements() {
            say(format_args!(
                "\nerror: the built-in and the installed FileCheck disagreed {count} time(s)"
            ));
            return 1;
        }
        if has_failure && self.options.args.execution.ignore_fail {
            say("\nExiting with status 0 instead of 1 because '--ignore-fail' was specified.");
            return 0;
        }
        u8::from(has_failure)
    }
}

fn explain_stop(cut_short: &CutShort) {
    let why = match cut_short.reason {
        StopReason::Interrupted(_) => "  interrupted by user",
        StopReason::MaxFailures => "warning: reached maximum number of test failures",
        StopReason::MaxTime => "warning: reached timeout",
    };
    say(format_args!("{why}, skipping remaining tests"));
    for name in &cut_short.were_running {
        say(format_args!("note: was still running: {name}"));
    }
}
