//! The results file that every run writes as it goes, one JSON object a line, so that a run that
//! is killed loses nothing. `docs/running.md` specifies it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::outcome::TestResult;

pub const FORMAT_VERSION: u32 = 1;
const NAME_START: &str = "results-";
/// How many runs' files stay in a state folder. Shards that share one each count as a run.
const KEPT_RUNS: usize = 32;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "nearly every line is a result")]
pub enum Line {
    /// The first line.
    Start {
        fastlit_results: u32,
        planned: usize,
        /// The working folder that each `rerun` is for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        folder: Option<String>,
    },
    /// A later result for the same test replaces an earlier one.
    Result(Record),
    /// The last line of a run that was not killed.
    End { run_seconds: f64 },
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub suite: String,
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<String>,
    pub code: String,
    /// Given so that codes which a Python format declared can be understood.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failure: bool,
    /// Microseconds since 1970.
    pub start: u64,
    pub microseconds: u64,
    pub worker: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// lit's transcript, for each result whose outcome the run keeps.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// For a failure, a command that runs it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// Under `--repeat`: how often it ran, and the code and transcript of each run that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_runs: Vec<(String, String)>,
}

pub struct Journal {
    path: PathBuf,
    /// After an error nothing more is written: trouble with recording must not stop a run.
    file: io::Result<BufWriter<File>>,
    output_limit: usize,
}

impl Journal {
    pub fn create(path: PathBuf, planned: usize, output_limit: usize, folder: &Path) -> Self {
        let file = File::create(&path).map(|file| BufWriter::with_capacity(1 << 16, file));
        let mut journal = Self { path, file, output_limit };
        let folder = folder.to_str().map(Into::into);
        journal.write(&Line::Start { fastlit_results: FORMAT_VERSION, planned, folder });
        journal.flush();
        journal
    }

    /// A new file's name in a state folder, from which the oldest files are removed.
    pub fn path_in(folder: &Path) -> PathBuf {
        let earlier = files_in(folder);
        earlier.iter().rev().skip(KEPT_RUNS - 1).for_each(|old| _ = fs::remove_file(old));
        let now =
            humantime::format_rfc3339_micros(SystemTime::now()).to_string().replace([':', '-'], "");
        folder.join(format!("{NAME_START}{now}-{}.jsonl", std::process::id()))
    }

    pub fn record(&mut self, result: &TestResult) {
        let Some(timing) = result.timing else { return };
        let source = result.outcome.as_ref().and_then(|outcome| outcome.source.as_ref());
        let repeat = result.outcome.as_ref().and_then(|outcome| outcome.repeat.as_ref());
        let failed_runs = (repeat.iter().flat_map(|repeat| &repeat.failures))
            .map(|run| (run.verdict.name().into(), run.transcript(self.output_limit)))
            .collect();
        self.write(&Line::Result(Record {
            suite: result.name.suite.to_string(),
            path: result.name.path.to_string(),
            variant: result.name.variant.as_deref().map(Into::into),
            cell: result.name.cell.as_deref().map(Into::into),
            code: result.verdict.name().into(),
            failure: result.verdict.is_failure(),
            start: timing
                .start
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
                .as_micros() as u64,
            microseconds: timing.elapsed.as_micros() as u64,
            worker: timing.worker,
            source: source.map(|source| source.display().to_string()),
            output: result.transcript(self.output_limit),
            rerun: result.outcome.as_ref().and_then(|outcome| outcome.rerun.clone()),
            runs: repeat.map(|repeat| repeat.runs),
            failed_runs,
        }));
    }

    pub fn flush(&mut self) {
        self.attempt(|file| file.flush());
    }

    pub fn close(mut self, run_seconds: f64) -> Result<(), String> {
        self.write(&Line::End { run_seconds });
        self.flush();
        self.file
            .map(drop)
            .map_err(|error| format!("cannot record results in '{}': {error}", self.path.display()))
    }

    fn write(&mut self, line: &Line) {
        self.attempt(|file| {
            serde_json::to_writer(&mut *file, line)
                .map_err(Into::into)
                .and_then(|()| writeln!(file))
        });
    }

    fn attempt(&mut self, action: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Ok(Err(error)) = self.file.as_mut().map(action) {
            self.file = Err(error);
        }
    }
}

/// The results files in a state folder, oldest first.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(NAME_START));
    let mut files: Vec<PathBuf> = ours.map(|entry| entry.path()).collect();
    files.sort();
    files
}
