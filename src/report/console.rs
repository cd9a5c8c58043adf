//! What is printed while tests run.

use std::time::{Duration, Instant};

use super::output::Output;
use super::progress::Progress;
use crate::outcome::{Outcome, TestName, TestResult, Verdict};
use crate::select::Planned;

/// Stands between the parallel run and the lone runs of `--retry-alone`.
pub const RETRY_HEADING: &str = "-- Running the failed tests again, one at a time --";

/// Which results something is printed for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Shown {
    #[default]
    Off,
    Failed,
    FailedOrFlaky,
    All,
}

impl Shown {
    fn includes(self, result: &TestResult) -> bool {
        match self {
            Self::Off => false,
            Self::Failed => result.verdict.is_failure(),
            Self::FailedOrFlaky => result.verdict.is_failure() || result.attempts().len() > 1,
            Self::All => true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ConsoleOptions {
    pub result_lines: Shown,
    pub transcripts: Shown,
    pub progress_bar: bool,
    pub progress_interval: Duration,
    pub output_limit: usize,
}

pub struct Console<'a> {
    out: &'a mut Output,
    options: ConsoleOptions,
    progress: Option<Progress>,
    total: usize,
    done: usize,
    failed: usize,
}

impl<'a> Console<'a> {
    /// Prints the header. `discovered` counts results, as does every number that users see.
    pub fn start(
        out: &'a mut Output,
        options: ConsoleOptions,
        runs: &[Planned],
        discovered: usize,
        jobs: usize,
    ) -> Self {
        let total = runs.iter().map(|run| run.variants().count()).sum();
        if options.result_lines != Shown::Off || options.progress_bar {
            let of_all =
                if total == discovered { String::new() } else { format!(" of {discovered}") };
            writeln!(out, "-- Testing: {total}{of_all} tests, {} workers --", jobs.min(runs.len()));
        }
        let mut progress =
            options.progress_bar.then(|| Progress::new(runs, total, options.progress_interval));
        progress.iter_mut().for_each(|progress| progress.extend_row(out));
        out.flush();
        Self { out, options, progress, total, done: 0, failed: 0 }
    }

    pub fn finished(&mut self, planned: &Planned, results: &[TestResult]) {
        let mut shown_shared_failure = None;
        for result in results.iter().filter(|result| result.verdict != Verdict::Skipped) {
            self.done += 1;
            self.failed += usize::from(result.verdict.is_failure());
            if !self.options.result_lines.includes(result) {
                continue;
            }
            let transcript = self.options.transcripts.includes(result).then(|| {
                let shared = failed_shared_line(result);
                match (shared, shown_shared_failure) {
                    (Some(origin), Some(first)) => {
                        format!("# {origin} failed for every variant; see '{first}' above\n")
                    }
                    _ => {
                        shown_shared_failure =
                            shown_shared_failure.or(shared.and(Some(&result.name)));
                        let outcome = result.outcome.as_ref();
                        outcome
                            .map(|outcome| outcome.transcript_with(&[], self.options.output_limit))
                            .unwrap_or_default()
                    }
                }
            });
            let (done, total) = (self.done, self.total);
            let print = |out: &mut Output| print_result(out, result, (done, total), transcript);
            match &mut self.progress {
                Some(progress) => progress.print(self.out, print),
                None => print(self.out),
            }
        }
        if let (Some(progress), Some(seconds)) =
            (&mut self.progress, results.iter().find_map(TestResult::seconds))
        {
            progress.count(planned, seconds);
            progress.extend_row(self.out);
        }
    }

    pub fn idle(&mut self, running: &dyn Fn() -> Vec<(TestName, Instant)>) {
        self.out.flush();
        if let Some(progress) = &mut self.progress {
            progress.draw(self.done, self.failed, running);
        }
    }

    pub fn interject(&mut self, print: &dyn Fn()) {
        let print = |out: &mut Output| {
            out.flush();
            print();
        };
        match &mut self.progress {
            Some(progress) => progress.print(self.out, print),
            None => print(self.out),
        }
    }

    pub fn end(mut self) {
        self.progress.iter_mut().for_each(|progress| progress.clear(self.out));
        self.out.flush();
    }
}

/// The origin of the line that a variant failed on, if that line was shared with the others.
fn failed_shared_line(result: &TestResult) -> Option<&str> {
    let line = result.attempts().last()?.lines.last()?;
    let is_shared = result.name.variant.is_some() && line.variant.is_none();
    (is_shared && matches!(result.verdict, Verdict::Fail | Verdict::Timeout))
        .then_some(&line.line.origin)
}

fn print_result(
    out: &mut Output,
    result: &TestResult,
    (done, total): (usize, usize),
    transcript: Option<String>,
) {
    let name = &result.name;
    let empty = Outcome::default();
    let outcome = result.outcome.as_deref().unwrap_or(&empty);
    let attempts = outcome.attempts.len();
    write!(out, "{}: {name} ({done} of {total}", result.verdict.name());
    if attempts > 1 {
        write!(out, ", {attempts} of {} attempts", outcome.allowed_attempts);
    }
    writeln!(out, ")");
    if let Some(repeat) = &outcome.repeat {
        writeln!(out, "  failed {} of {}", repeat.failures.len(), repeat.runs);
    }

    let banner = format!("{0} TEST '{name}' FAILED {0}\n", "*".repeat(20));
    let banner = if result.verdict.is_failure() { &banner } else { "" };
    let sections = [
        transcript.map(|transcript| format!("{banner}{transcript}\n")).unwrap_or_default(),
        updates_section(outcome),
        metrics_section(name, outcome),
        micro_section(outcome),
    ];
    let sections: Vec<String> =
        sections.into_iter().filter(|section| !section.is_empty()).collect();
    if !sections.is_empty() {
        writeln!(out, "{}********************", sections.join("**********\n"));
    }
    // These show with or without the transcript, and leave lit's block whole.
    for line in outcome.notes.iter().flat_map(|note| note.lines()) {
        writeln!(out, "  # note: {line}");
    }
}

fn updates_section(outcome: &Outcome) -> String {
    let updates = outcome.attempts.iter().enumerate().filter_map(|(index, attempt)| {
        let heading = if outcome.attempts.len() > 1 {
            format!("[Attempt {}]\n", index + 1)
        } else {
            String::new()
        };
        Some(format!("{heading}{}\n", attempt.update.as_ref()?))
    });
    updates.collect()
}

fn metrics_section(name: &TestName, outcome: &Outcome) -> String {
    let heading = (!outcome.metrics.is_empty())
        .then(|| format!("********** TEST '{name}' RESULTS **********\n"));
    heading
        .into_iter()
        .chain(outcome.metrics.iter().map(|(name, metric)| format!("{name}: {} \n", metric.shown)))
        .collect()
}

fn micro_section(outcome: &Outcome) -> String {
    let mut micro_results: Vec<&TestResult> = outcome.micro_results.iter().collect();
    micro_results.sort_by_key(|micro| &micro.name.path);
    let mut section = String::new();
    for micro in micro_results {
        section += &format!("*** MICRO-TEST: {}\n", micro.name.path);
        for (name, metric) in micro.outcome.iter().flat_map(|outcome| &outcome.metrics) {
            section += &format!("    {name}:  {} \n", metric.shown);
        }
    }
    section
}
