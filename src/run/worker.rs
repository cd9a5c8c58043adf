//! A worker thread: takes tests from the scheduler and sends their results to the dispatcher.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Instant, SystemTime};

use crossbeam::channel::Sender;

use super::locks::TestLocks;
use super::scheduler::Scheduler;
use super::{Event, Run};
use crate::formats::gate::TestGate;
use crate::formats::{self, Job};
use crate::outcome::{Outcome, TestResult, Timing, Verdict};
use crate::select::Planned;

#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub run: &'a Run<'a>,
    pub tests: &'a [Planned],
    pub scheduler: &'a Scheduler<'a>,
    pub locks: &'a TestLocks<'a>,
    pub events: &'a Sender<Event>,
    pub is_cancelled: &'a AtomicBool,
    pub number: u32,
}

impl Worker<'_> {
    pub fn work(self) {
        let mut previous = None;
        while let Some(ticket) = self.scheduler.next(previous.take()) {
            let results = self.run_test(&self.tests[ticket.index]);
            let failures = results.iter().filter(|result| result.verdict.is_failure()).count();
            let _ = self.events.send(Event::Finished(ticket.index, results));
            previous = Some((ticket, failures));
        }
        let _ = self.events.send(Event::ThreadEnded);
    }

    fn run_test(&self, planned: &Planned) -> Vec<TestResult> {
        let is_cancelled = || self.is_cancelled.load(Ordering::Relaxed);
        let _lock = self.locks.lock(&planned.test, is_cancelled);
        if is_cancelled() {
            return Vec::new();
        }
        let gate = TestGate::new(self.scheduler, self.run.limits);
        let job = Job {
            engine: self.run.engine,
            planned,
            expectations: self.run.expectations,
            gate: &gate,
            host: self.run.catalog.hosts.get(&planned.test.suite.cell),
            repeat: self.run.repeat,
        };
        let (start, clock) = (SystemTime::now(), Instant::now());
        let mut results =
            catch_unwind(AssertUnwindSafe(|| formats::run(&job))).unwrap_or_else(|_| {
                let text =
                    "fastlit has a bug that this test triggers; the panic is on standard error";
                job.same_for_all(Verdict::Unresolved, Outcome::from_text(text))
            });
        let timing = Timing {
            start,
            elapsed: clock.elapsed().saturating_sub(gate.waited()),
            worker: self.number,
        };
        for result in results.iter_mut().filter(|result| result.verdict != Verdict::Skipped) {
            result.timing = Some(timing);
            if let Some(outcome) = result.outcome.as_mut().filter(|_| result.verdict.is_failure()) {
                outcome.source.get_or_insert_with(|| planned.test.source_path());
            }
        }
        results
    }
}
