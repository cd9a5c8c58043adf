//! The report files that a run can write.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::{json, junit};
use crate::files::write_atomically;
use crate::outcome::TestResult;

pub struct Report<'a> {
    pub results: &'a [&'a TestResult],
    pub elapsed: Duration,
    pub output_limit: usize,
    pub coverage: Coverage,
}

/// What JSON says beyond lit's keys, so that a part of a run is not taken for the whole.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    /// Why results may be missing.
    #[serde(rename = "fastlit_cut_short", skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<String>,
    /// Its number, and how many there are.
    #[serde(rename = "fastlit_shard", skip_serializing_if = "Option::is_none")]
    pub shard: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Json,
    JUnit,
    ResultDb,
    TimeTrace,
}

#[derive(Clone, Debug)]
pub struct ReportFile {
    pub kind: Kind,
    pub path: PathBuf,
    /// Whether to put a unique word before the extension, and so never replace a file.
    pub is_unique: bool,
}

impl ReportFile {
    /// Whether the file holds the output of tests that pass.
    pub fn shows_every_transcript(&self) -> bool {
        matches!(self.kind, Kind::Json | Kind::ResultDb)
    }

    pub fn write(&self, report: &Report<'_>) -> Result<()> {
        let mut path = self.path.clone();
        if self.is_unique {
            let word: String = std::iter::repeat_with(fastrand::lowercase).take(12).collect();
            path = path
                .with_extension(word)
                .with_added_extension(self.path.extension().unwrap_or_default());
        }
        write_atomically(&path, |out| match self.kind {
            Kind::Json => json::write_lit_json(out, report),
            Kind::JUnit => junit::write(out, report),
            Kind::ResultDb => json::write_resultdb(out, report),
            Kind::TimeTrace => json::write_time_trace(out, report),
        })
    }
}
