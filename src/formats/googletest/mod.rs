//! GoogleTest: each shard of a program runs as one test, and ends as a result for each of its cases.

mod report;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::Job;
use crate::outcome::{Ending, Outcome, TestResult, Timing, Verdict};
use crate::process::{self, Stderr};
use crate::select::{Expected, Reason};
use crate::suite::googletest::{Launcher, case_prefix};
use crate::suite::{Test, below};
use report::{Case, Report};

pub fn run(job: &Job<'_>, launcher: &Launcher) -> Vec<TestResult> {
    let (test, expected) = (&job.planned.test, job.expected(None));
    if let Some(refusal) = job.refusal_by_list(&expected) {
        return refusal;
    }
    if test.config.unsupported {
        return job.same_for_all(Verdict::Unsupported, Outcome::from_text("Test is unsupported"));
    }
    job.repeated(|| {
        let (verdict, mut outcome) = match case_prefix(test) {
            None => (Verdict::Fail, Outcome::from_text("")),
            Some(_) if test.config.switches.no_execute => (Verdict::Pass, Outcome::default()),
            Some(prefix) => Shard::new(job, launcher, prefix, &expected).run(),
        };
        vec![TestResult::new(test.name(), apply(&expected, verdict, &mut outcome), outcome)]
    })
}

fn expects_failure(expected: &Expected) -> bool {
    expected.xfail.is_some() && !expected.xfail_not
}

fn apply(expected: &Expected, verdict: Verdict, outcome: &mut Outcome) -> Verdict {
    if !expects_failure(expected) {
        return verdict;
    }
    outcome.notes.extend(expected.xfail.as_ref().and_then(Reason::note));
    verdict.when_failure_expected()
}

struct Shard<'a> {
    job: &'a Job<'a>,
    expected: &'a Expected,
    case_prefix: &'a str,
    program: PathBuf,
    command: Vec<OsString>,
    report_file: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl<'a> Shard<'a> {
    fn new(
        job: &'a Job<'a>,
        launcher: &Launcher,
        case_prefix: &'a str,
        expected: &'a Expected,
    ) -> Self {
        let (test, settings) = (&job.planned.test, &job.engine.settings);
        let position =
            test.path[case_prefix.len()..].split_once('/').filter(|_| launcher.is_sharded);
        let program = below(
            &test.suite.source_root,
            if position.is_some() { case_prefix } else { &test.path },
        );

        // Beside the program is the one place that any `run_under` is sure to share with us.
        // Other machines may share it too, so the process id alone is not unique.
        let mut report_file = program.clone().into_os_string();
        report_file.push(format!("-{}-{}.json", std::process::id(), fastrand::u64(..)));
        let mut variables = vec![
            ("GTEST_OUTPUT", format!("json:{}", report_file.display())),
            ("GTEST_SHUFFLE", u8::from(settings.order == "random").to_string()),
        ];
        if let Some((index, count)) = position {
            // A user reruns one shard by setting these.
            let own_or =
                |name, value: &str| (name, std::env::var(name).unwrap_or_else(|_| value.into()));
            variables
                .extend([own_or("GTEST_TOTAL_SHARDS", count), own_or("GTEST_SHARD_INDEX", index)]);
        }
        let valgrind = test.config.switches.valgrind.iter().map(OsString::from);
        let command = valgrind.chain(launcher.command(&program)).collect();
        Self {
            job,
            expected,
            case_prefix,
            program,
            command,
            report_file: report_file.into(),
            variables,
        }
    }

    fn run(mut self) -> (Verdict, Outcome) {
        let start = SystemTime::now();
        let finished = match self.start_and_wait() {
            Ok(finished) if finished.cancelled => return (Verdict::Skipped, Outcome::default()),
            Ok(finished) => finished,
            Err(error) => {
                let text = format!("{}cannot run the command: {error}", self.heading());
                return (Verdict::Unresolved, Outcome::from_text(text));
            }
        };
        let output = finished.stdout.text();
        let whole_output = format!("\n{output}\n--\nexit: {}\n--\n", finished.ending.status());
        let mut outcome = Outcome {
            source: Some(self.program.clone()),
            notes: finished.notes.clone(),
            ..Outcome::default()
        };
        let report = match self.read_report() {
            Ok(report) if !finished.timed_out => report,
            unusable => {
                let (verdict, why) = match unusable {
                    Err(why) if !finished.timed_out => (Verdict::Fail, why),
                    _ => (
                        Verdict::Timeout,
                        format!(
                            "Reached timeout of {} seconds",
                            self.job.planned.test.config.timeout
                        ),
                    ),
                };
                outcome.text = Some(self.heading() + &whole_output + &why);
                outcome.notes.extend(report::unfinished_test(&output).map(|name| {
                    format!("{name} was running, and the shard's later tests did not run\nto run it alone: {} --gtest_filter={name}", self.command_line())
                }));
                return (verdict, outcome);
            }
        };

        let parts = &*outcome.parts.insert(self.results(&report, start));
        let has = |wanted: Verdict| parts.iter().any(|part| part.verdict == wanted);
        let is_clean = finished.ending == Ending::Exited(0);
        let verdict = match finished.ending {
            _ if has(Verdict::Fail) || has(Verdict::Unresolved) => Verdict::Fail,
            // Any other status is not that of failed assertions.
            Ending::Exited(0 | 1) if has(Verdict::XPass) && (is_clean || has(Verdict::XFail)) => {
                Verdict::XPass
            }
            Ending::Exited(1) if has(Verdict::XFail) => Verdict::XFail,
            _ if is_clean => return (Verdict::Pass, outcome),
            _ => Verdict::Fail,
        };
        if self.job.engine.settings.order == "random" {
            self.variables.push(("GTEST_RANDOM_SEED", report.random_seed.to_string()));
        }
        let mut text = self.heading() + "\n" + &self.describe_failures(&report, &output);
        // A sanitizer can fail a program whose tests all pass.
        if !has(Verdict::Fail) && verdict == Verdict::Fail {
            text += &whole_output;
        }
        let passed = parts.iter().filter(|part| part.verdict == Verdict::XPass);
        outcome.notes.extend(passed.map(|part| format!("{} was expected to fail", part.name)));
        outcome.text = Some(text);
        (verdict, outcome)
    }

    fn start_and_wait(&self) -> std::io::Result<process::Finished> {
        let config = &self.job.planned.test.config;
        let mut environment = config.environment.clone();
        environment.extend(self.variables.iter().map(|(name, value)| (name.into(), value.into())));
        let limit = (config.timeout > 0).then(|| Duration::from_secs(config.timeout));
        let gate = self.job.gate.if_limited();
        let words = self.command.iter().map(|word| word.display().to_string());
        gate.inspect(|gate| gate.enter(&[words.collect()]));
        let (program, args) = (self.command[0].as_ref(), &self.command[1..]);
        let finished = process::run_captured(
            program,
            args,
            &environment,
            ".".as_ref(),
            limit,
            Stderr::WithStdout,
        );
        gate.inspect(|gate| gate.leave());
        finished
    }

    fn read_report(&self) -> Result<Report, String> {
        let file = self.report_file.display();
        let json = fs::read(&self.report_file)
            .map_err(|_| format!("shard JSON output does not exist: {file}"))?;
        serde_json::from_str(&String::from_utf8_lossy(&json))
            .map_err(|error| format!("shard JSON output is malformed: {file}: {error}"))
    }

    /// The report gives no starting times, so the cases are laid end to end from `start`.
    fn results(&self, report: &Report, mut start: SystemTime) -> Vec<TestResult> {
        let results = report.cases().map(|(group, case)| {
            let timing = Timing { start, elapsed: case.elapsed(), worker: 0 };
            start = start.checked_add(timing.elapsed).unwrap_or(start);
            TestResult { timing: Some(timing), ..self.result(group, case) }
        });
        results.collect()
    }

    fn result(&self, group: &str, case: &Case) -> TestResult {
        let path = format!("{}{group}/{}", self.case_prefix, case.name).into();
        let test = Test { path, ..self.job.planned.test.clone() };
        let mut outcome = Outcome::default();
        if case.verdict().is_failure() {
            outcome.text =
                Some(script(&self.program.display().to_string(), group, case) + &case.complaints());
            outcome.source = Some(self.program.clone());
        }
        let verdict =
            match apply(&self.job.expectations.of(&test, None), case.verdict(), &mut outcome) {
                Verdict::Fail if expects_failure(self.expected) => Verdict::XFail,
                verdict => verdict,
            };
        let has_story = outcome.text.is_some() || !outcome.notes.is_empty();
        TestResult {
            outcome: has_story.then(|| outcome.into()),
            ..TestResult::bare(test.name(), verdict)
        }
    }

    fn describe_failures(&self, report: &Report, output: &str) -> String {
        let mut text = String::new();
        for (group, case) in report.cases().filter(|(_, case)| case.verdict().is_failure()) {
            text += &script(&self.command_line(), group, case);
            if case.verdict() == Verdict::Unresolved {
                text += &case.complaints();
                continue;
            }
            let printed = report::output_of(&format!("{group}.{}", case.name), output);
            let gap = if printed.is_empty() { "" } else { "\n\n" };
            text.extend([&printed, gap, &case.complaints(), "\n"]);
        }
        text
    }

    fn heading(&self) -> String {
        let variables: String =
            self.variables.iter().map(|(name, value)| format!("{name}={value} ")).collect();
        format!("Script(shard):\n--\n{variables}{}\n--\n", self.command_line())
    }

    fn command_line(&self) -> String {
        self.command.join(" ".as_ref() as &std::ffi::OsStr).display().to_string()
    }
}

impl Drop for Shard<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.report_file);
    }
}

fn script(command: &str, group: &str, case: &Case) -> String {
    format!("Script:\n--\n{command} --gtest_filter={group}.{}\n--\n", case.name)
}
