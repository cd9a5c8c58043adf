//! Why a test failed, worked out from its `Outcome`, whether that is live or read from a file.

mod blame;
mod evidence;
mod external;
mod groups;
mod normalize;
mod status;
mod words;

pub use evidence::Place;
pub use groups::{Failure, Group, group};
pub use normalize::{one_line, short_name};

use super::read::transcript;
use crate::outcome::{Attempt, Outcome, TestResult, Verdict};
use crate::text::plain_text;
use blame::Finding;
use evidence::Evidence;
use normalize::{brief, general};

#[derive(Clone, Debug, Default)]
pub struct Cause {
    /// What happened.
    pub what: String,
    /// The same without paths, addresses and numbers. Failures that share it have one cause.
    pub general: String,
    pub run_line: Option<u32>,
    /// The directive, assertion or line of source that the message names.
    pub place: Option<Place>,
    /// The directive's text, or the program's last words.
    pub detail: Option<String>,
    /// For a test without variants, the variables that its launcher set.
    pub device: Option<String>,
    /// Other variables that set the failed line apart from those before it.
    pub environment: Option<String>,
}

impl Cause {
    /// The cause of a failure, or of the last failed attempt of a test that passed on a retry.
    pub fn of(result: &TestResult) -> Self {
        if result.verdict == Verdict::XPass {
            return Finding::of("passed, but is expected to fail", None).into();
        }
        let no_outcome = Outcome::default();
        let outcome = result.outcome.as_deref().unwrap_or(&no_outcome);
        let text = outcome.text.as_deref().unwrap_or_default();
        let from_text =
            if outcome.attempts.is_empty() { transcript::parse(text) } else { Vec::new() };
        let attempts = outcome.attempts.iter().chain(&from_text);
        let has_failed = |attempt: &&Attempt| result.verdict.is_failure() || attempt.exit_code != 0;
        match attempts.rev().find(has_failed) {
            Some(attempt) if attempt.external.is_some() || !attempt.lines.is_empty() => {
                Self::of_attempt(attempt, result.name.variant.is_some())
            }
            attempt => of_text(&plain_text(text), attempt, &result.verdict).into(),
        }
    }

    fn of_attempt(attempt: &Attempt, has_variant: bool) -> Self {
        let script = attempt.external.as_ref();
        let traced = script.map(|script| external::last_line(script, attempt.exit_code));
        let lines = if traced.is_some() { traced.as_slice() } else { &attempt.lines };
        let Some(last) = lines.last() else { return Self::default() };
        let (device, environment) = blame::environment(lines, has_variant);
        Self {
            run_line: last.line.number(),
            device: device.as_deref().map(brief),
            environment: environment.as_deref().map(brief),
            ..blame::explain(attempt, last).into()
        }
    }

    /// The place and the detail, as in `a.cpp:23: CHECK-NOT: error`.
    pub fn particulars(&self) -> Option<String> {
        let parts = self.place.iter().map(|place| one_line(&place.to_string()));
        let parts = Vec::from_iter(parts.chain(self.detail.clone()));
        (!parts.is_empty()).then(|| parts.join(": "))
    }
}

impl From<Finding> for Cause {
    fn from(Finding { subject, evidence }: Finding) -> Self {
        let titled = |message: String| one_line(&format!("{subject}{message}"));
        Self {
            what: titled(brief(&evidence.message)),
            general: titled(general(&evidence.message)),
            place: evidence.place,
            detail: evidence.detail.as_deref().map(brief),
            ..Self::default()
        }
    }
}

/// For a result with no commands: one that could not run, or one of a format that is not a script.
fn of_text(text: &str, attempt: Option<&Attempt>, verdict: &Verdict) -> Finding {
    if *verdict == Verdict::Timeout {
        return Finding::of("timeout", None);
    }
    if let Some((_, line)) = text.split_once("shell parser error on") {
        return Finding::of("the shell cannot parse a RUN line", line.lines().next());
    }
    let reported = evidence::fatal_report(text).or_else(|| evidence::error(text));
    let first_line = text.lines().find(|line| !line.trim().is_empty());
    match (reported, attempt, first_line) {
        (Some(evidence), ..) => evidence.into(),
        (_, Some(&Attempt { exit_code, .. }), _) => {
            let crash = status::crash_name(exit_code);
            Finding::of(crash.unwrap_or_else(|| format!("exit status {exit_code}")), None)
        }
        (.., Some(line)) if *verdict == Verdict::Unresolved => Evidence::new(line).into(),
        (.., Some(_)) => Evidence::new(blame::last_words(text).unwrap_or_default()).into(),
        _ => Finding::of("unknown, as there is no transcript (lit prints them with -v)", None),
    }
}
