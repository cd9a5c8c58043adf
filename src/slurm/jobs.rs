//! Keeps track of the submitted jobs, and replaces those that end with work undone.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::client::{Client, Status};
use super::protocol::{Complaints, Invocation, JobFiles, Message, Order, Work, read_messages};
use crate::engine::Engine;
use crate::files::{read_text, write_atomically};
use crate::outcome::{TestName, TestResult};
use crate::suite::{Resources, Survey};

/// Work is given up when this many jobs in a row have finished none of it.
const FRUITLESS_LIMIT: usize = 3;
/// Results come through files, and `squeue` only reveals lost jobs. Its manual asks for few calls.
const QUERY_INTERVALS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// How long the controller may be away, as for a restart.
const OUTAGE_LIMIT: Duration = Duration::from_secs(600);
const PENDING_NOTE_AFTER: Duration = Duration::from_secs(10);
const LOG_LINES_SHOWN: usize = 20;

pub enum News {
    /// For the test at this position in the plan.
    Results(usize, Vec<TestResult>),
    /// Work that will never be done, and why.
    Lost(Work, String),
    /// Something for the user to know.
    Note(String),
}

/// Dropping it cancels the jobs that remain.
pub struct Jobs<'a> {
    client: &'a Client,
    invocation: &'a Invocation,
    survey: &'a Survey,
    engine: &'a Engine,
    folder: TempDir,
    arrays: usize,
    live: Vec<Job>,
    /// A row of the time trace for each worker of each job.
    workers: HashMap<(String, u32), u32>,
    last_submitted: Instant,
    last_queried: Instant,
    failing_since: Option<Instant>,
    noted_reasons: BTreeSet<String>,
    news: Vec<News>,
}

struct Job {
    array: u64,
    /// `ARRAY_INDEX`, as Slurm names it.
    id: String,
    files: JobFiles,
    resources: Resources,
    /// What it has yet to answer for.
    owed: Option<Work>,
    /// How many jobs in a row, with this one, have finished none of the work.
    fruitless: usize,
    read_up_to: u64,
    running: Vec<(TestName, Instant)>,
    has_complained: bool,
}

impl<'a> Jobs<'a> {
    pub fn new(
        client: &'a Client,
        invocation: &'a Invocation,
        survey: &'a Survey,
        engine: &'a Engine,
        state_folder: &Path,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("slurm-").tempdir_in(state_folder);
        let jobs = Self {
            client,
            invocation,
            survey,
            engine,
            folder: folder.context("cannot create a folder for the jobs' files")?,
            arrays: 0,
            live: Vec::new(),
            workers: HashMap::new(),
            last_submitted: Instant::now(),
            last_queried: Instant::now(),
            failing_since: None,
            noted_reasons: BTreeSet::new(),
            news: Vec::new(),
        };
        write_atomically(&jobs.script(), |out| out.write_all(Client::script().as_bytes()))?;
        Ok(jobs)
    }

    fn script(&self) -> std::path::PathBuf {
        self.folder.path().join("job.sh")
    }

    pub fn check(&self, resources: &Resources) -> Result<()> {
        self.client.check(resources, &self.script())
    }

    /// Submits one array, with a job for each of `shards`. Returns its id.
    pub fn submit(&mut self, resources: &Resources, shards: &[Work]) -> Result<u64> {
        self.arrays += 1;
        let (folder, name) = (self.folder.path(), format!("{}-", self.arrays));
        let files_of = |index: usize| JobFiles(folder.join(format!("{name}{index}")));
        for (index, work) in shards.iter().cloned().enumerate() {
            let order =
                Order { invocation: self.invocation.clone(), probed: self.survey.probed(), work };
            let files = files_of(index);
            write_atomically(&files.order(), |out| Ok(serde_json::to_writer(out, &order)?))?;
            // NFS would remember for a while that the file was absent.
            File::create(files.answer()).context("cannot create a file for a job's results")?;
        }
        let array =
            self.client.submit(resources, shards.len(), &self.script(), &folder.join(&name))?;
        self.live.extend(shards.iter().enumerate().map(|(index, work)| Job {
            array,
            id: format!("{array}_{index}"),
            files: files_of(index),
            resources: resources.clone(),
            owed: Some(work.clone()),
            fruitless: 1,
            read_up_to: 0,
            running: Vec::new(),
            has_complained: false,
        }));
        (self.last_submitted, self.last_queried) = (Instant::now(), Instant::now());
        Ok(array)
    }

    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn running(&self) -> Vec<(TestName, Instant)> {
        self.live.iter().flat_map(|job| job.running.iter().cloned()).collect()
    }

    pub fn poll(&mut self) -> Vec<News> {
        // Slurm is asked first, so that all which an ended job wrote is read before it is judged.
        let statuses = self.query();
        for mut job in std::mem::take(&mut self.live) {
            if self.read(&mut job) {
                continue;
            }
            match statuses.as_ref().map(|all| all.as_ref().map(|all| all.get(&job.id))) {
                None => self.live.push(job),
                Some(Ok(Some(status))) if !status.has_ended() => {
                    self.note_pending(&job, status);
                    self.live.push(job);
                }
                Some(Ok(status)) => self.replace(job, status),
                Some(Err(error)) => {
                    let _ = self.client.cancel(&[job.array]);
                    self.give_up(job, &format!("could not be watched: {error:#}"));
                }
            }
        }
        std::mem::take(&mut self.news)
    }

    /// None if there is nothing new to go by.
    fn query(&mut self) -> Option<Result<HashMap<String, Status>>> {
        let (least, most) = QUERY_INTERVALS;
        if self.last_queried.elapsed() < (self.last_submitted.elapsed() / 10).clamp(least, most) {
            return None;
        }
        let statuses = self.client.statuses(&self.live_arrays());
        self.last_queried = Instant::now();
        let Err(error) = &statuses else {
            self.failing_since = None;
            return Some(statuses);
        };
        if self.failing_since.is_none() {
            self.news
                .push(News::Note(format!("squeue failed, and will be tried again: {error:#}")));
        }
        let since = self.failing_since.get_or_insert(self.last_queried);
        (since.elapsed() > OUTAGE_LIMIT).then_some(statuses)
    }

    fn live_arrays(&self) -> Vec<u64> {
        BTreeSet::from_iter(self.live.iter().map(|job| job.array)).into_iter().collect()
    }

    /// Returns whether the job has said its last.
    fn read(&mut self, job: &mut Job) -> bool {
        let mut answered = BTreeSet::new();
        let mut failure = None;
        let mut is_done = false;
        for message in read_messages(&job.files.answer(), &mut job.read_up_to) {
            match message {
                Message::Probed(probed) => {
                    self.survey.add(probed);
                    job.owed = None;
                }
                Message::Results(test, mut results) => {
                    for timing in results.iter_mut().filter_map(|result| result.timing.as_mut()) {
                        let (key, next) = ((job.id.clone(), timing.worker), self.workers.len() + 1);
                        timing.worker = *self.workers.entry(key).or_insert(next as u32);
                    }
                    answered.insert(test);
                    self.news.push(News::Results(test, results));
                }
                Message::Running(running) => {
                    let since =
                        |time| Instant::now().checked_sub(time).unwrap_or_else(Instant::now);
                    job.running =
                        running.into_iter().map(|(name, time)| (name, since(time))).collect();
                }
                Message::Complaints(complaints) => self.count(job, complaints),
                Message::Failed(why) => failure = Some(why),
                Message::Done => is_done = true,
            }
        }
        if let Some(Work::Tests { tasks, .. }) = job.owed.as_mut().filter(|_| !answered.is_empty())
        {
            job.fruitless = 0;
            tasks.retain(|task| !answered.contains(&task.test));
            if tasks.is_empty() {
                job.owed = None;
            }
        }
        let Some(why) = failure else { return is_done && job.owed.is_none() };
        let why = format!("Slurm job {} could not start its work: {why}", job.id);
        self.news.extend(job.owed.take().map(|work| News::Lost(work, why)));
        true
    }

    fn count(&mut self, job: &mut Job, complaints: Complaints) {
        self.engine.diagnostics.count(complaints.warnings, complaints.errors);
        (0..complaints.disagreements).for_each(|_| self.engine.tools.count_disagreement());
        if !std::mem::replace(&mut job.has_complained, true) {
            self.folder.disable_cleanup(true);
            let log = job.files.log();
            let note = format!("job {} has warnings or errors in '{}'", job.id, log.display());
            self.news.push(News::Note(note));
        }
    }

    fn note_pending(&mut self, job: &Job, Status { state, reason, .. }: &Status) {
        let is_stuck = state == "PENDING" && self.last_submitted.elapsed() > PENDING_NOTE_AFTER;
        if is_stuck && self.noted_reasons.insert(reason.clone()) {
            self.news.push(News::Note(format!("job {} is waiting: {reason}", job.id)));
        }
    }

    fn replace(&mut self, mut job: Job, status: Option<&Status>) {
        let Some(work) = &mut job.owed else { return };
        let ending = match status {
            Some(Status { state, nodes, .. }) if nodes.is_empty() => format!("ended as {state}"),
            Some(Status { state, nodes, .. }) => format!("ended as {state} on {nodes}"),
            None => "left the queue".into(),
        };
        // Someone meant a cancelled job to stop.
        let is_cancelled = status.is_some_and(|status| status.state == "CANCELLED");
        if is_cancelled || job.fruitless >= FRUITLESS_LIMIT {
            return self.give_up(job, &ending);
        }
        // The tests that were under way go last, in case one of them is what ends jobs.
        if let Work::Tests { tasks, .. } = work {
            tasks.reverse();
        }
        match self.submit(&job.resources, std::slice::from_ref(work)) {
            Ok(array) => {
                let note = format!("job {} {ending}; job {array} takes over what is left", job.id);
                self.news.push(News::Note(note));
                self.live.last_mut().into_iter().for_each(|new| new.fruitless += job.fruitless);
            }
            Err(error) => self.give_up(job, &format!("{ending}, and then {error:#}")),
        }
    }

    fn give_up(&mut self, job: Job, ending: &str) {
        let Some(work) = job.owed else { return };
        self.folder.disable_cleanup(true);
        let mut why = format!("No result came from Slurm: the job {ending}.\n");
        let log = job.files.log();
        if let Ok(text) = read_text(&log) {
            let lines: Vec<&str> = text.lines().collect();
            let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
            why += &format!("Job {} has its log in '{}'.\n{last}", job.id, log.display());
        } else {
            let folder = self.folder.path().display();
            why += &format!("Job {} wrote no log. Every node must share '{folder}'.", job.id);
        }
        self.news.push(News::Lost(work, why));
    }
}

impl Drop for Jobs<'_> {
    fn drop(&mut self) {
        let arrays = self.live_arrays();
        if let Some(Err(error)) = (!arrays.is_empty()).then(|| self.client.cancel(&arrays)) {
            self.engine
                .diagnostics
                .warning(format_args!("cannot cancel jobs {arrays:?}: {error:#}"));
        }
    }
}
