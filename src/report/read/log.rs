//! Reads what lit or fastlit printed, as it comes from a CI server or out of a bug report.

use std::collections::HashSet;
use std::time::Duration;

use super::{Run, parse_name, replace_by_retry, result_with, verdict_named};
use crate::outcome::{Repeat, TestName, TestResult, Verdict};
use crate::report::console::RETRY_HEADING;
use crate::select::lists::summary_heading;
use crate::text::without_log_decoration;

pub fn read(text: &str) -> Run {
    let mut reader = Reader::default();
    for line in text.lines() {
        let line = without_log_decoration(line.trim_end_matches('\r'));
        reader.read(&line);
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    results: Vec<TestResult>,
    /// The last result's transcript while it lasts, and the width of the margin before its lines.
    open: Option<(String, usize)>,
    follows_result_line: bool,
    /// Set while a transcript holds the output of another run of lit.
    is_nested: bool,
    /// Where in `results` the lone runs of `--retry-alone` start.
    retries_from: Option<usize>,
    /// The summary's heading that the coming names stand under.
    heading: Option<Verdict>,
    listed: Vec<TestResult>,
    /// Names under no heading. They are taken for failures if the file has nothing else.
    loose: Vec<TestName>,
    /// The numbers in the last `(3 of 50)`.
    progress: Option<(usize, usize)>,
    elapsed: Duration,
    has_summary: bool,
    was_stopped: bool,
}

impl Reader {
    fn read(&mut self, whole: &str) {
        // A progress bar leaves its old states before the line.
        let whole = whole.rsplit('\r').next().unwrap_or(whole);
        let line = whole.trim_start_matches(is_margin);
        let (margin, line) = (whole[..whole.len() - line.len()].chars().count(), line.trim_end());
        let follows_result_line = std::mem::take(&mut self.follows_result_line);
        if let Some((transcript, own_margin)) = &mut self.open {
            let is_summary =
                line.starts_with("Testing Time: ") || line.starts_with("Total Discovered");
            let ends = !self.is_nested
                && margin <= *own_margin
                && (is_rule(line) || result_line(line).is_some() || is_summary);
            if !ends {
                self.is_nested =
                    (self.is_nested || line.starts_with("-- Testing: ")) && !is_summary;
                transcript.extend(whole.chars().skip(margin.min(*own_margin)).chain(['\n']));
                return;
            }
            self.close_transcript();
        }

        if let Some((result, progress)) = result_line(line) {
            self.results.push(result);
            (self.follows_result_line, self.has_summary, self.heading) = (true, false, None);
            self.progress = progress.or(self.progress);
        } else if let Some(name) = banner(line) {
            match self
                .results
                .last_mut()
                .filter(|last| last.name == name && text_of(last).is_none())
            {
                // Only failures have a banner, which settles it for a format's own code.
                Some(last) => last.verdict = verdict_named(last.verdict.name(), true),
                None => self.results.push(TestResult::bare(name, Verdict::Fail)),
            }
            self.open = Some((String::new(), margin));
        } else if follows_result_line && (line.starts_with("Exit Code: ") || line == "Script:") {
            self.open = Some((format!("{line}\n"), margin));
        } else if follows_result_line && let Some((failed, runs)) = repeat_line(line) {
            self.add_repeat(failed, runs);
            self.follows_result_line = true;
        } else {
            self.read_summary(line);
        }
    }

    fn read_summary(&mut self, line: &str) {
        let older = line.replace("Failing Tests", "Failed Tests");
        if let Some((verdict, _)) = summary_heading(&older) {
            self.heading = Some(verdict);
        } else if let Some(time) = line.strip_prefix("Testing Time: ") {
            let seconds = time.trim_end_matches('s').parse().unwrap_or(0.0);
            self.elapsed = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            self.end_run();
        } else if line.starts_with("Total Discovered Tests: ") {
            self.end_run();
        } else if line == RETRY_HEADING {
            self.retries_from = Some(self.results.len());
        } else if line.ends_with(", skipping remaining tests") {
            self.was_stopped = true;
        } else if let Some(name) = parse_name(line).filter(|name| !name.suite.contains([':', '#']))
        {
            match &self.heading {
                Some(verdict) => self.listed.push(TestResult::bare(name, verdict.clone())),
                None => self.loose.push(name),
            }
        } else if !line.is_empty() {
            self.heading = None;
        }
    }

    /// The log has only the first failure's transcript; the others' causes stay unknown.
    fn add_repeat(&mut self, failed: usize, runs: usize) {
        if let Some(last) =
            self.results.last_mut().filter(|_| (1..=runs.min(1 << 20)).contains(&failed))
        {
            let failures = vec![TestResult::bare(last.name.clone(), last.verdict.clone()); failed];
            last.outcome.get_or_insert_default().repeat = Some(Repeat { runs, failures });
        }
    }

    fn close_transcript(&mut self) {
        let Some(((mut text, _), (last, earlier))) =
            self.open.take().zip(self.results.split_last_mut())
        else {
            return;
        };
        // The console ends a transcript with a line break of its own.
        text.pop();
        let pointer = text.split_once(" failed for every variant; see '").map(|(_, rest)| rest);
        let shown_under = pointer.and_then(|rest| parse_name(rest.rsplit_once("' above")?.0));
        let first = shown_under.and_then(|name| earlier.iter().rfind(|result| result.name == name));
        let text = first.and_then(text_of).map_or(text, Into::into);
        let outcome = last.outcome.get_or_insert_default();
        if let Some(first) = outcome.repeat.as_mut().and_then(|repeat| repeat.failures.first_mut())
        {
            *first = result_with(first.name.clone(), first.verdict.clone(), text.clone(), None);
        }
        outcome.text = Some(text);
    }

    fn end_run(&mut self) {
        (self.has_summary, self.heading) = (true, None);
        let retries = self.retries_from.take().map(|start| self.results.split_off(start));
        for alone in retries.into_iter().flatten() {
            match self.results.iter_mut().rfind(|result| result.name == alone.name) {
                Some(parallel) => replace_by_retry(parallel, alone),
                None => self.results.push(alone),
            }
        }
    }

    fn finish(mut self) -> Run {
        self.close_transcript();
        let has_summary = self.has_summary;
        self.end_run();
        let mut results = self.results;
        let key = |result: &TestResult| (result.name.clone(), result.verdict.clone());
        let mut seen: HashSet<_> = results.iter().map(key).collect();
        results.extend(self.listed.into_iter().filter(|result| seen.insert(key(result))));
        if results.is_empty() {
            results
                .extend(self.loose.into_iter().map(|name| TestResult::bare(name, Verdict::Fail)));
        }
        let cut_short = match (has_summary, self.progress) {
            (true, _) => self.was_stopped.then(|| "the run was cut short".to_owned()),
            (false, Some((done, total))) => Some(format!(
                "the log ends without a summary, at result {done} of {total}; more may have failed"
            )),
            (false, None) => Some("the log has no summary; more tests may have failed".into()),
        };
        Run { results, elapsed: self.elapsed, cut_short, ..Run::default() }
    }
}

/// Indentation, and the marks of a quotation in Markdown or in mail.
fn is_margin(c: char) -> bool {
    c == '>' || c == '\u{feff}' || c.is_whitespace()
}

fn text_of(result: &TestResult) -> Option<&str> {
    result.outcome.as_ref()?.text.as_deref()
}

/// `FAIL: suite :: path (3 of 50)`, perhaps with attempts after the count, or with no count.
fn result_line(line: &str) -> Option<(TestResult, Option<(usize, usize)>)> {
    let (code, rest) = line.split_once(": ")?;
    if code.is_empty() || !code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_') {
        return None;
    }
    let counted = rest.strip_suffix(')').and_then(|rest| {
        let (name, counts) = rest.rsplit_once(" (")?;
        Some((name, pair(counts.split(',').next()?)?))
    });
    let (name, progress) = counted.map_or((rest, None), |(name, counts)| (name, Some(counts)));
    let name =
        parse_name(name).filter(|_| progress.is_some() || Verdict::from_name(code).is_some())?;
    Some((TestResult::bare(name, verdict_named(code, false)), progress))
}

fn banner(line: &str) -> Option<TestName> {
    let name = line.strip_prefix('*')?.trim_start_matches('*').strip_prefix(" TEST '")?;
    parse_name(name.trim_end_matches('*').strip_suffix("' FAILED ")?)
}

/// `failed 3 of 50`.
fn repeat_line(line: &str) -> Option<(usize, usize)> {
    pair(line.strip_prefix("failed ")?)
}

fn pair(text: &str) -> Option<(usize, usize)> {
    let (first, second) = text.split_once(" of ")?;
    first.parse().ok().zip(second.parse().ok())
}

/// What ends a transcript: lit's row of 20 stars, the 10 before metrics, or the next banner.
fn is_rule(line: &str) -> bool {
    let is_stars = matches!(line.len(), 10 | 20) && line.bytes().all(|byte| byte == b'*');
    is_stars || banner(line).is_some()
}
