//! Takes the plan through its stages: probing, building and running. Each waits for the last.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};

use super::jobs::{Jobs, News};
use super::protocol::{Task, Work};
use crate::outcome::{Outcome, TestName, TestResult, Timing, Verdict};
use crate::run::{Completed, CutShort, Observer, Run, StopReason};
use crate::select::{Planned, Stage, balance};
use crate::suite::{Phase, Resources};
use crate::text::counted;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Tasks, by the kind of node that they need.
type Queues = BTreeMap<Resources, Vec<Task>>;

pub struct Stages<'a> {
    run: &'a Run<'a>,
    tests: &'a [Planned],
    jobs: Jobs<'a>,
    observer: &'a mut dyn Observer,
    shards: usize,
    one_at_a_time: bool,
    /// For each test, the results so far. They are reported once all have come.
    gathered: Vec<Gathered>,
    next_stage: Queues,
    completed: Completed,
    failures: usize,
}

#[derive(Clone, Default)]
struct Gathered {
    results: Vec<TestResult>,
    /// From its first start, with the time of all its tasks.
    timing: Option<Timing>,
}

impl<'a> Stages<'a> {
    pub fn new(
        run: &'a Run<'a>,
        tests: &'a [Planned],
        jobs: Jobs<'a>,
        observer: &'a mut dyn Observer,
        shards: usize,
        one_at_a_time: bool,
    ) -> Self {
        Self {
            run,
            tests,
            jobs,
            observer,
            shards,
            one_at_a_time,
            gathered: vec![Gathered::default(); tests.len()],
            next_stage: Queues::new(),
            completed: Completed { results: vec![Vec::new(); tests.len()], cut_short: None },
            failures: 0,
        }
    }

    /// `to_survey` are the kinds of node that have variants to probe.
    pub fn execute(mut self, to_survey: BTreeSet<Resources>) -> Result<Completed> {
        (0..self.tests.len()).for_each(|test| self.queue_first_stage(test));
        // A device that Slurm does not have should be known before anything is built for it.
        let variants = self.tests.iter().filter(|planned| builds_apart(planned));
        let variants = variants.flat_map(|planned| planned.variants().flatten());
        let kinds = variants.map(|variant| &variant.resources).chain(self.next_stage.keys());
        BTreeSet::from_iter(kinds).into_iter().try_for_each(|kind| self.jobs.check(kind))?;

        for resources in to_survey {
            let id = self.jobs.submit(&resources, &[Work::Survey(resources.clone())])?;
            self.note(&format!("job {id} probes the variants{}", wording(&resources)));
        }
        self.wait()?;
        let mut is_first = true;
        while !self.next_stage.is_empty() && self.completed.cut_short.is_none() {
            for (resources, tasks) in std::mem::take(&mut self.next_stage) {
                match self.submit(&resources, &tasks) {
                    Ok(()) => {}
                    Err(error) if is_first => return Err(error),
                    // The results so far must still be reported.
                    Err(error) => self.lose(tasks, &format!("{error:#}")),
                }
            }
            is_first = false;
            self.wait()?;
        }
        for test in 0..self.tests.len() {
            if !self.gathered[test].results.is_empty() {
                self.finish(test);
            }
        }
        Ok(self.completed.with_the_rest_skipped(self.tests))
    }

    fn queue_first_stage(&mut self, test: usize) {
        let planned = &self.tests[test];
        if builds_apart(planned) {
            let task = self.task(test, planned.names().collect(), Stage::Build);
            self.next_stage.entry(Resources::new()).or_default().push(task);
        } else {
            self.queue(test, planned.names().map(|name| (name, Stage::Whole)).collect());
        }
    }

    /// Makes one task for each kind of node that the named variants need.
    fn queue(&mut self, test: usize, variants: Vec<(TestName, Stage)>) {
        let planned = &self.tests[test];
        let needs_device = planned.test.config.extras.variants.phase != Phase::BuildOnly;
        let mut tasks: BTreeMap<Resources, Task> = BTreeMap::new();
        for (name, stage) in variants {
            let variant = (planned.variants().flatten())
                .find(|variant| needs_device && Some(&variant.name) == name.variant.as_ref());
            let resources = variant.map(|variant| variant.resources.clone()).unwrap_or_default();
            let task = tasks.entry(resources).or_insert_with(|| self.task(test, Vec::new(), stage));
            task.names.push(name);
        }
        for (resources, task) in tasks {
            self.next_stage.entry(resources).or_default().push(task);
        }
    }

    fn task(&self, test: usize, names: Vec<TestName>, stage: Stage) -> Task {
        Task { test, exec_root: self.tests[test].test.suite.exec_root.clone().into(), names, stage }
    }

    fn submit(&mut self, resources: &Resources, tasks: &[Task]) -> Result<()> {
        let mut tasks: Vec<&Task> = tasks.iter().collect();
        tasks.sort_by_key(|task| task.test);
        let seconds =
            Vec::from_iter(tasks.iter().map(|task| self.tests[task.test].previous_seconds));
        let mut shards = vec![Vec::new(); self.shards.min(tasks.len())];
        for (task, shard) in tasks.iter().zip(balance::assign(&seconds, self.shards)) {
            shards[shard].push((*task).clone());
        }
        let one_at_a_time = self.one_at_a_time;
        let shards =
            Vec::from_iter(shards.into_iter().map(|tasks| Work::Tests { tasks, one_at_a_time }));
        let id = self.jobs.submit(resources, &shards)?;
        let only_builds = tasks.iter().all(|task| matches!(task.stage, Stage::Build));
        self.note(&format!(
            "job {id} {} {} in {}{}",
            if only_builds { "builds" } else { "runs" },
            counted(tasks.len(), "test"),
            counted(shards.len(), "shard"),
            wording(resources)
        ));
        Ok(())
    }

    /// Returns when no job is left, or the run is cut short.
    fn wait(&mut self) -> Result<()> {
        while !self.jobs.is_empty() && self.completed.cut_short.is_none() {
            let interrupt = self.run.events.interrupt_within(POLL_INTERVAL);
            for news in self.jobs.poll() {
                match news {
                    News::Results(test, results) => self.gather(test, results),
                    News::Lost(Work::Tests { tasks, .. }, why) => self.lose(tasks, &why),
                    News::Lost(Work::Survey(_), why) => bail!("{why}"),
                    News::Note(note) => self.note(&note),
                }
            }
            self.observer.idle(&|| self.jobs.running());
            let has_work = !self.jobs.is_empty() || !self.next_stage.is_empty();
            let is_late = self.run.deadline.is_some_and(|deadline| deadline <= Instant::now());
            let has_failed = self.run.max_failures.is_some_and(|most| self.failures >= most);
            let reason = (interrupt.map(StopReason::Interrupted))
                .or(has_failed.then_some(StopReason::MaxFailures))
                .or((is_late && has_work).then_some(StopReason::MaxTime));
            self.completed.cut_short = reason.map(|reason| {
                let were_running = self.jobs.running().into_iter().map(|(name, _)| name).collect();
                CutShort { reason, were_running }
            });
        }
        Ok(())
    }

    fn lose(&mut self, tasks: Vec<Task>, why: &str) {
        for task in tasks {
            let source = Some(self.tests[task.test].test.source_path());
            self.gather(task.test, task.unresolved(Outcome { source, ..Outcome::from_text(why) }));
        }
    }

    fn gather(&mut self, test: usize, results: Vec<TestResult>) {
        let gathered = &mut self.gathered[test];
        if let Some(timing) = results.iter().find_map(|result| result.timing) {
            let so_far =
                gathered.timing.get_or_insert(Timing { elapsed: Duration::ZERO, ..timing });
            so_far.elapsed += timing.elapsed;
        }
        let mut built = Vec::new();
        for mut result in results {
            match result.outcome.as_mut().and_then(|outcome| outcome.handover.take()) {
                Some(handover) => built.push((result.name, Stage::Run(handover.into()))),
                None => gathered.results.push(result),
            }
        }
        if gathered.results.len() == self.tests[test].variants().count() {
            self.finish(test);
        }
        self.queue(test, built);
    }

    /// Reports a test. Variants that the run did not reach are SKIPPED.
    fn finish(&mut self, test: usize) {
        let Gathered { results: mut arrived, timing } = std::mem::take(&mut self.gathered[test]);
        // The results file takes only results that have a time.
        let untimed = Timing { start: SystemTime::now(), elapsed: Duration::ZERO, worker: 0 };
        let timing = Some(timing.unwrap_or(untimed));
        let in_order = self.tests[test].names().map(|name| {
            match arrived.iter().position(|result| result.name == name) {
                Some(position) => TestResult { timing, ..arrived.swap_remove(position) },
                None => TestResult::bare(name, Verdict::Skipped),
            }
        });
        let mut results: Vec<TestResult> = in_order.collect();
        self.observer.finished(&self.tests[test], &mut results);
        self.failures += results.iter().filter(|result| result.verdict.is_failure()).count();
        self.completed.results[test] = results;
    }

    fn note(&mut self, text: &str) {
        let diagnostics = &self.run.engine.diagnostics;
        self.observer.interject(&|| diagnostics.note(text));
    }
}

/// Whether the test is built on an ordinary node, and run on others.
fn builds_apart(planned: &Planned) -> bool {
    planned.test.config.extras.variants.phase == Phase::Full
        && planned.variants().flatten().any(|variant| !variant.resources.is_empty())
}

fn wording(resources: &Resources) -> String {
    resources.iter().map(|(key, value)| format!(", {key}={value}")).collect()
}
