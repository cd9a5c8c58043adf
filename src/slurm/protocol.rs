//! What the submitter and a node tell each other, through files. Both are the same program.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, TestName, TestResult, Verdict};
use crate::select::Stage;
use crate::suite::{Probed, Resources};

/// How the run was started.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    /// With `@FILE`s and lit's variables written out.
    pub words: Vec<OsString>,
    pub cwd: OsString,
    pub cores: usize,
}

/// All that one job is to do.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub invocation: Invocation,
    pub probed: Probed,
    pub work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    /// Probe the variants that have these resources.
    Survey(Resources),
    Tests {
        tasks: Vec<Task>,
        one_at_a_time: bool,
    },
}

/// A stage of one test, on some of its variants.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    /// The test's position in the plan.
    pub test: usize,
    /// Tells apart suites that have one name.
    pub exec_root: OsString,
    pub names: Vec<TestName>,
    pub stage: Stage,
}

impl Task {
    pub fn unresolved(&self, outcome: Outcome) -> Vec<TestResult> {
        let result = |name| TestResult::new(name, Verdict::Unresolved, outcome.clone());
        self.names.iter().cloned().map(result).collect()
    }
}

/// A line of a job's answer.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Probed(Probed),
    /// For the task with this `test`.
    Results(usize, Vec<TestResult>),
    /// The tests under way, and how long they have run.
    Running(Vec<(TestName, Duration)>),
    /// More of what affects the exit code. The job's log has the words.
    Complaints(Complaints),
    /// The job cannot do its work, and another would do no better.
    Failed(String),
    Done,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Complaints {
    pub warnings: usize,
    pub errors: usize,
    pub disagreements: usize,
}

/// The files of one job, which differ only in their extensions.
pub struct JobFiles(pub PathBuf);

impl JobFiles {
    pub fn order(&self) -> PathBuf {
        self.0.with_extension("order")
    }

    pub fn answer(&self) -> PathBuf {
        self.0.with_extension("answer")
    }

    pub fn log(&self) -> PathBuf {
        self.0.with_extension("log")
    }

    pub fn read_order(&self) -> Result<Order> {
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(self.order())?)?);
        read().with_context(|| format!("cannot read '{}'", self.order().display()))
    }
}

/// The whole lines from `offset` on, which is moved past them.
pub fn read_messages(answer: &Path, offset: &mut u64) -> Vec<Message> {
    // NFS shows another machine's writes only to those who open the file afterwards.
    let open = || {
        let mut file = File::open(answer)?;
        file.seek(SeekFrom::Start(*offset))?;
        io::Result::Ok(BufReader::new(file))
    };
    let Ok(mut reader) = open() else { return Vec::new() };
    let (mut messages, mut line) = (Vec::new(), Vec::new());
    while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
        // Pages can arrive out of order, so a line that makes no sense is read again later.
        let Ok(message) = serde_json::from_slice(&line) else { break };
        messages.push(message);
        *offset += line.len() as u64;
        line.clear();
    }
    messages
}
