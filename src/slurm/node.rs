//! A job's side: runs exactly the tests of its order, and writes down their results.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::protocol::{Complaints, JobFiles, Message, Task, Work};
use crate::engine::Engine;
use crate::outcome::{Outcome, TestName, TestResult};
use crate::process;
use crate::run::{Observer, Run};
use crate::select::Planned;
use crate::suite::{Role, Survey, Test};

/// Slurm ends a job by signalling each of its processes, so a test can die of that just before we
/// hear of it. A result counts only if we are still running this long after it.
const HOLD_TIME: Duration = Duration::from_millis(300);
const SEND_INTERVAL: Duration = Duration::from_millis(100);

pub struct Node {
    pub words: Vec<OsString>,
    pub cwd: OsString,
    pub survey: Arc<Survey>,
    work: Work,
    answer: File,
}

impl Node {
    /// `job` is the path of the job's files, without an extension.
    pub fn open(job: &Path) -> Result<Self> {
        let files = JobFiles(job.into());
        let order = files.read_order()?;
        let role = match &order.work {
            Work::Survey(resources) => Role::Surveyor(resources.clone()),
            Work::Tests { .. } => Role::Runner,
        };
        let answer = File::options().append(true).open(files.answer());
        Ok(Self {
            words: order.invocation.words,
            cwd: order.invocation.cwd,
            survey: Survey::new(role, order.invocation.cores, order.probed).into(),
            work: order.work,
            answer: answer
                .with_context(|| format!("cannot write '{}'", files.answer().display()))?,
        })
    }

    /// Does the job's work. `found` are all the tests that this node sees.
    pub fn work(&self, run: &Run<'_>, found: &[Test], jobs: usize) -> Result<()> {
        let Work::Tests { tasks, one_at_a_time } = &self.work else {
            return Ok(self.send([Message::Probed(self.survey.probed())])?);
        };
        let by_name: HashMap<_, &Test> = found
            .iter()
            .map(|test| ((test.suite.exec_root.as_os_str(), test.name()), test))
            .collect();
        let (mut runs, mut positions, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for task in tasks {
            let name = TestName { variant: None, ..task.names[0].clone() };
            match by_name.get(&(&*task.exec_root, name)).and_then(|test| planned(test, task)) {
                Some(planned) => {
                    runs.push(planned);
                    positions.push(task.test);
                }
                None => {
                    let why =
                        "The node's config does not have this test, although the submitter's does";
                    absent.push(Message::Results(
                        task.test,
                        task.unresolved(Outcome::from_text(why)),
                    ));
                }
            }
        }
        self.send(absent)?;
        if runs.is_empty() {
            return Ok(());
        }
        let mut sender = Sender {
            node: self,
            engine: run.engine,
            runs: &runs,
            positions,
            held: VecDeque::new(),
            running: Vec::new(),
            counted: complaints(run.engine),
            last_sent: Instant::now(),
            trouble: Ok(()),
        };
        let completed = run.execute(&runs, if *one_at_a_time { 1 } else { jobs }, &mut sender)?;
        if completed.cut_short.is_none() && run.events.interrupt_within(HOLD_TIME).is_none() {
            sender.send(Vec::new());
        }
        sender.trouble.context("cannot write the results")
    }

    /// Says the job's last word.
    pub fn close(self, ending: &Result<()>) -> io::Result<()> {
        self.send([match ending {
            Ok(()) => Message::Done,
            Err(error) => Message::Failed(format!("{error:#}")),
        }])
    }

    fn send(&self, messages: impl IntoIterator<Item = Message>) -> io::Result<()> {
        let mut lines = Vec::new();
        for message in messages {
            serde_json::to_writer(&mut lines, &message)?;
            lines.push(b'\n');
        }
        if lines.is_empty() {
            return Ok(());
        }
        (&self.answer).write_all(&lines)?;
        // A network file system would keep the lines on this node, and lose them with it.
        self.answer.sync_data()
    }
}

fn planned(test: &Test, task: &Task) -> Option<Planned> {
    let mut planned = Planned::new(test.clone(), 0.0).narrowed(|name| task.names.contains(name))?;
    planned.stage = task.stage.clone();
    (planned.variants().count() == task.names.len()).then_some(planned)
}

fn complaints(engine: &Engine) -> Complaints {
    Complaints {
        warnings: engine.diagnostics.warnings(),
        errors: engine.diagnostics.errors(),
        disagreements: engine.tools.disagreements(),
    }
}

struct Sender<'a> {
    node: &'a Node,
    engine: &'a Engine,
    runs: &'a [Planned],
    /// Where each of `runs` is in the submitter's plan.
    positions: Vec<usize>,
    held: VecDeque<(Instant, Message)>,
    running: Vec<(TestName, Instant)>,
    /// The submitter has read the same configs, and counted what they said.
    counted: Complaints,
    last_sent: Instant,
    trouble: io::Result<()>,
}

impl Sender<'_> {
    fn send(&mut self, running: Vec<(TestName, Instant)>) {
        let (now, mut messages) = (complaints(self.engine), Vec::new());
        let before = std::mem::replace(&mut self.counted, now);
        if now != before {
            messages.push(Message::Complaints(Complaints {
                warnings: now.warnings - before.warnings,
                errors: now.errors - before.errors,
                disagreements: now.disagreements - before.disagreements,
            }));
        }
        let ripe = self.held.partition_point(|(ended, _)| ended.elapsed() >= HOLD_TIME);
        messages.extend(self.held.drain(..ripe).map(|(_, message)| message));
        if running != self.running {
            let times = running.iter().map(|(name, since)| (name.clone(), since.elapsed()));
            messages.push(Message::Running(times.collect()));
            self.running = running;
        }
        if self.trouble.is_ok() {
            self.trouble = self.node.send(messages);
        }
        self.last_sent = Instant::now();
    }
}

impl Observer for Sender<'_> {
    fn finished(&mut self, planned: &Planned, results: &mut [TestResult]) {
        if let Some(index) = self.runs.element_offset(planned) {
            let message = Message::Results(self.positions[index], results.to_vec());
            self.held.push_back((Instant::now(), message));
        }
    }

    fn idle(&mut self, running: &dyn Fn() -> Vec<(TestName, Instant)>) {
        let is_cancelled = process::halt_due(None).is_some();
        if !is_cancelled && self.last_sent.elapsed() >= SEND_INTERVAL {
            self.send(running());
        }
    }
}
