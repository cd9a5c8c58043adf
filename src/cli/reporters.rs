//! Hands each result of a run to the console and the results file.

use std::time::Instant;

use super::retry_alone;
use crate::outcome::{TestName, TestResult, Verdict};
use crate::report::console::Console;
use crate::report::journal::Journal;
use crate::report::rerun::Rerun;
use crate::run::Observer;
use crate::select::Planned;

pub struct Reporters<'a> {
    pub console: Console<'a>,
    pub journal: &'a mut Option<Journal>,
    pub keeps_every_outcome: bool,
    pub is_retry: bool,
    pub rerun: &'a Rerun,
}

impl Observer for Reporters<'_> {
    fn finished(&mut self, planned: &Planned, results: &mut [TestResult]) {
        if self.is_retry {
            results.iter_mut().for_each(retry_alone::judge);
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
