//! The dispatcher: it owns a run's results, hears from the workers, and tells the reporters.

mod locks;
mod scheduler;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::Scope;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam::channel::{Receiver, Sender, unbounded};

use crate::discovery::Catalog;
use crate::engine::Engine;
use crate::formats::gate::{Claim, Limit};
use crate::outcome::{TestName, TestResult, Verdict};
use crate::process::{self, Interrupt};
use crate::select::{Expectations, Planned};
use crate::threads::lock;
use locks::TestLocks;
use scheduler::Scheduler;
use worker::Worker;

/// How often reporters hear of a run in which nothing finishes.
const TICK: Duration = Duration::from_millis(200);
/// While many tests remain, results are gathered for this long: waking for each would cost more
/// than a trivial test does.
const BATCH_TIME: Duration = Duration::from_millis(2);
const BATCH_WHILE_LEFT: usize = 256;

pub struct Run<'a> {
    pub engine: &'a Engine,
    pub catalog: &'a Catalog,
    pub expectations: &'a Expectations,
    pub limits: &'a [Limit],
    pub repeat: Option<usize>,
    pub max_failures: Option<usize>,
    pub deadline: Option<Instant>,
    pub events: &'a Events,
}

/// Consumes what happens in a run.
pub trait Observer {
    /// The results of one test. It may drop the outcomes that no later report will need.
    fn finished(&mut self, planned: &Planned, results: &mut [TestResult]);
    /// Nothing more has finished for now. `running` gives the tests under way, with their starts.
    fn idle(&mut self, running: &dyn Fn() -> Vec<(TestName, Instant)>);
    /// Lets `print` write whole lines without disturbing a progress bar.
    fn interject(&mut self, print: &dyn Fn()) {
        print();
    }
}

pub struct Completed {
    /// For each planned test, in the plan's order.
    pub results: Vec<Vec<TestResult>>,
    pub cut_short: Option<CutShort>,
}

impl Completed {
    pub fn with_the_rest_skipped(mut self, tests: &[Planned]) -> Self {
        for (results, planned) in
            self.results.iter_mut().zip(tests).filter(|(results, _)| results.is_empty())
        {
            results.extend(planned.names().map(|name| TestResult::bare(name, Verdict::Skipped)));
        }
        self
    }
}

pub struct CutShort {
    pub reason: StopReason,
    pub were_running: Vec<TestName>,
}

#[derive(Clone, Copy)]
pub enum StopReason {
    Interrupted(Interrupt),
    MaxFailures,
    MaxTime,
}

pub enum Event {
    Finished(usize, Vec<TestResult>),
    ThreadWanted,
    ThreadEnded,
    Interrupted(Interrupt),
}

/// The dispatcher's inbox.
pub struct Events {
    sender: Sender<Event>,
    receiver: Receiver<Event>,
    queues_signals: Arc<Mutex<bool>>,
}

impl Events {
    /// At first a signal ends the process, once it has killed the probes and scripts of configs.
    pub fn listening_for_signals() -> Self {
        let (sender, receiver) = unbounded();
        let queues_signals = Arc::new(Mutex::new(false));
        let (signals, queues) = (sender.clone(), queues_signals.clone());
        process::on_interrupt(move |interrupt| {
            let queues = lock(&queues);
            if !*queues {
                process::cancel_all();
                std::process::exit(interrupt.exit_code().into());
            }
            let _ = signals.send(Event::Interrupted(interrupt));
        });
        Self { sender, receiver, queues_signals }
    }

    /// From now on signals arrive here. If one came earlier, this never returns, so that the death
    /// of what it killed is not reported as an error.
    pub fn queue_signals(&self) {
        *lock(&self.queues_signals) = true;
    }

    /// Waits for a signal, while no test runs on this machine.
    pub fn interrupt_within(&self, time: Duration) -> Option<Interrupt> {
        match self.receiver.recv_timeout(time) {
            Ok(Event::Interrupted(interrupt)) => Some(interrupt),
            _ => None,
        }
    }

    /// A signal that came after the last test had ended.
    pub fn late_interrupt(&self) -> Option<Interrupt> {
        self.receiver.try_iter().find_map(|event| match event {
            Event::Interrupted(interrupt) => Some(interrupt),
            _ => None,
        })
    }
}

impl Run<'_> {
    pub fn execute(
        &self,
        tests: &[Planned],
        jobs: usize,
        observer: &mut dyn Observer,
    ) -> Result<Completed> {
        let claims_of = |index: usize| self.claims_of(&tests[index]);
        let add_thread = || _ = self.events.sender.send(Event::ThreadWanted);
        let seats = jobs.min(tests.len());
        let scheduler =
            Scheduler::new(tests.len(), seats, self.max_failures, &claims_of, &add_thread);
        let (locks, is_cancelled) = (TestLocks::new(tests), AtomicBool::new(false));
        let mut dispatcher = Dispatcher {
            worker: Worker {
                run: self,
                tests,
                scheduler: &scheduler,
                locks: &locks,
                events: &self.events.sender,
                is_cancelled: &is_cancelled,
                number: 0,
            },
            completed: Completed { results: vec![Vec::new(); tests.len()], cut_short: None },
            live_threads: 0,
            unfinished: tests.len(),
            failures: 0,
        };
        std::thread::scope(|scope| dispatcher.dispatch(scope, seats, observer))?;
        Ok(dispatcher.completed.with_the_rest_skipped(tests))
    }

    /// A test takes turns with others that have its `%t`, such as its other `--matrix` cells.
    fn claims_of(&self, Planned { test, .. }: &Planned) -> Vec<Claim> {
        let group = test.config.parallelism_group.as_ref();
        let group = group.and_then(|name| {
            Some(Claim::new(("group", name), *self.catalog.parallelism_groups.get(name)?))
        });
        group
            .into_iter()
            .chain([Claim::new((test.suite.exec_root.as_os_str(), &test.path), 1)])
            .collect()
    }
}

struct Dispatcher<'a> {
    /// The model for the next thread.
    worker: Worker<'a>,
    completed: Completed,
    live_threads: usize,
    unfinished: usize,
    failures: usize,
}

impl<'a> Dispatcher<'a> {
    fn dispatch<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        seats: usize,
        observer: &mut dyn Observer,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let Worker { run, tests, scheduler, .. } = self.worker;
        // With fewer threads than asked for, the run is only slower.
        self.spawn(scope).context("cannot start a thread")?;
        (1..seats).for_each(|_| _ = self.spawn(scope));
        while self.live_threads > 0 {
            let until_deadline = run.deadline.filter(|_| self.completed.cut_short.is_none());
            let until_deadline =
                until_deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let first = run.events.receiver.recv_timeout(until_deadline.unwrap_or(TICK).min(TICK));
            let queued = run.events.receiver.len();
            for event in first.into_iter().chain(run.events.receiver.try_iter().take(queued)) {
                match event {
                    Event::Finished(index, results) => self.record(index, results, observer),
                    Event::ThreadWanted => _ = self.spawn(scope),
                    Event::ThreadEnded => self.live_threads -= 1,
                    Event::Interrupted(interrupt) => {
                        self.cancel(StopReason::Interrupted(interrupt))
                    }
                }
            }
            if until_deadline == Some(Duration::ZERO) && self.unfinished > 0 {
                self.cancel(StopReason::MaxTime);
            }
            observer.idle(&|| {
                scheduler
                    .running()
                    .into_iter()
                    .map(|(index, since)| (tests[index].test.name(), since))
                    .collect()
            });
            if self.unfinished > BATCH_WHILE_LEFT {
                std::thread::sleep(BATCH_TIME);
            }
        }
        Ok(())
    }

    fn spawn<'scope>(&mut self, scope: &'scope Scope<'scope, '_>) -> std::io::Result<()>
    where
        'a: 'scope,
    {
        self.worker.number += 1;
        let worker = self.worker;
        std::thread::Builder::new().spawn_scoped(scope, move || worker.work())?;
        self.live_threads += 1;
        Ok(())
    }

    fn record(&mut self, index: usize, mut results: Vec<TestResult>, observer: &mut dyn Observer) {
        observer.finished(&self.worker.tests[index], &mut results);
        self.failures += results.iter().filter(|result| result.verdict.is_failure()).count();
        self.completed.results[index] = results;
        self.unfinished -= 1;
        if self.worker.run.max_failures.is_some_and(|most| self.failures >= most) {
            self.cancel(StopReason::MaxFailures);
        }
    }

    fn cancel(&mut self, reason: StopReason) {
        let running = self
            .worker
            .scheduler
            .stop()
            .into_iter()
            .filter(|&index| self.completed.results[index].is_empty());
        let were_running = running.map(|index| self.worker.tests[index].test.name()).collect();
        self.worker.is_cancelled.store(true, Ordering::Relaxed);
        process::cancel_all();
        crate::python::cancel_all();
        let cut_short = self.completed.cut_short.get_or_insert(CutShort { reason, were_running });
        // A signal decides the exit code, whatever came before it.
        if let StopReason::Interrupted(_) = reason {
            cut_short.reason = reason;
        }
    }
}
