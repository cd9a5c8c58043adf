//! Runs a plan on a Slurm cluster. `docs/clusters.md` has the rules.
//!
//! The submitter is an ordinary run whose results come from jobs instead of threads. It and the
//! nodes talk through files in the exec root.

mod client;
mod jobs;
pub mod node;
mod protocol;
mod stages;

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::run::{Completed, Observer, Run};
use crate::select::Planned;
use crate::suite::{Probed, Role, Survey};
use client::Client;
use jobs::Jobs;
use protocol::Invocation;

/// The hidden subcommand that each job runs.
pub const NODE_COMMAND: &str = "slurm-node";

pub struct Cluster {
    client: Client,
    invocation: Invocation,
    /// The most jobs in one array.
    shards: usize,
    pub survey: Arc<Survey>,
}

impl Cluster {
    /// `words` are the run's arguments.
    pub fn new(shards: usize, sbatch_options: Vec<OsString>, words: Vec<OsString>) -> Result<Self> {
        let cwd = std::env::current_dir().context("cannot find the working folder")?;
        let cores = crate::threads::cores();
        Ok(Self {
            client: Client::new(sbatch_options, cwd.clone())?,
            invocation: Invocation { words, cwd: cwd.into(), cores },
            shards,
            survey: Survey::new(Role::Submitter, cores, Probed::new()).into(),
        })
    }

    /// As `Run::execute`, but on the nodes.
    pub fn execute(
        &self,
        run: &Run<'_>,
        tests: &[Planned],
        one_at_a_time: bool,
        observer: &mut dyn Observer,
    ) -> Result<Completed> {
        let suite = &tests.first().context("there are no tests to submit")?.test.suite;
        let folder = suite.state_folder().with_context(|| {
            format!("cannot write in '{}', which the nodes must share", suite.exec_root.display())
        })?;
        let jobs = Jobs::new(&self.client, &self.invocation, &self.survey, run.engine, &folder)?;
        let shards = if one_at_a_time { 1 } else { self.shards };
        let stages = stages::Stages::new(run, tests, jobs, observer, shards, one_at_a_time);
        stages.execute(self.survey.take_wanted())
    }
}
