//! Slurm's commands: `sbatch`, `squeue` and `scancel`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::NODE_COMMAND;
use crate::outcome::Ending;
use crate::process::{self, Stderr};
use crate::suite::{Environment, ON_NODE_VARIABLE, Resources};

/// `sbatch` retries for two minutes when the queue is full.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Options that would break the link between a job and its shard, each with its short form.
const RESERVED: [(&str, Option<&str>); 5] = [
    ("--array", Some("-a")),
    ("--wait", Some("-W")),
    ("--clusters", Some("-M")),
    ("--wrap", None),
    ("--test-only", None),
];

/// The states that a job never leaves, from JOB STATE CODES in squeue(1).
const ENDED: &str = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY \
                     PREEMPTED REVOKED SPECIAL_EXIT TIMEOUT";

pub struct Client {
    options: Vec<OsString>,
    environment: Environment,
    cwd: PathBuf,
}

pub struct Status {
    pub state: String,
    pub nodes: String,
    /// Why a job is pending.
    pub reason: String,
}

impl Status {
    pub fn has_ended(&self) -> bool {
        ENDED.split(' ').any(|state| state == self.state)
    }
}

impl Client {
    /// `options` are the user's, for `sbatch`.
    pub fn new(options: Vec<OsString>, cwd: PathBuf) -> Result<Self> {
        for option in options.iter().map(|option| option.to_string_lossy()) {
            let name = option.split('=').next().unwrap_or_default();
            for (long, short) in RESERVED {
                ensure!(
                    name != long && !short.is_some_and(|short| name.starts_with(short)),
                    "sbatch's {long} cannot be used, as fastlit makes and watches the jobs itself"
                );
            }
        }
        for program in ["sbatch", "squeue", "scancel"] {
            ensure!(
                which::which(program).is_ok(),
                "'{program}' is not on PATH; `fastlit slurm` must run on a machine that can submit \
                 Slurm jobs"
            );
        }
        // A user's defaults for `squeue` and `scancel` are filters, which could hide our jobs.
        let is_harmful = |name: &str| {
            name.starts_with("SQUEUE_")
                || name.starts_with("SCANCEL_")
                || ["SBATCH_WAIT", "SBATCH_ARRAY_INX"].contains(&name)
        };
        let environment =
            std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_harmful));
        Ok(Self { options, environment: environment.collect(), cwd })
    }

    /// The script of every job. All that varies is in its arguments, where nothing needs quoting.
    pub fn script() -> String {
        format!(
            "#!/bin/sh\nexport {ON_NODE_VARIABLE}=1\njob=$2$SLURM_ARRAY_TASK_ID\n\
             exec \"$1\" {NODE_COMMAND} \"$job\" >\"$job.log\" 2>&1\n"
        )
    }

    /// Asks whether Slurm would accept a job, without making one.
    pub fn check(&self, resources: &Resources, script: &Path) -> Result<()> {
        self.sbatch(resources, &["--test-only".into(), script.into()]).map(drop)
    }

    /// Submits `count` jobs, whose files are `prefix` and their index. Returns the array's id.
    pub fn submit(
        &self,
        resources: &Resources,
        count: usize,
        script: &Path,
        prefix: &Path,
    ) -> Result<u64> {
        let array = format!("--array=0-{}", count - 1).into();
        let args = [array, script.into(), process::own_program()?.into(), prefix.into()];
        let printed = self.sbatch(resources, &args)?;
        // A site's wrapper may print lines of its own.
        let id = printed.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok());
        id.with_context(|| format!("sbatch printed no job id, but '{}'", printed.trim()))
    }

    /// The last of two like options wins. Slurm must not requeue a job, as it would start over.
    fn sbatch(&self, resources: &Resources, last: &[OsString]) -> Result<String> {
        let asked = Vec::from_iter(resources.iter().map(|(key, value)| format!("--{key}={value}")));
        let mut args = vec!["--job-name=fastlit".into(), "--output=/dev/null".into()];
        args.extend(self.options.iter().cloned());
        args.extend(["--parsable", "--no-requeue"].map(Into::into));
        args.extend(asked.iter().map(Into::into).chain(last.iter().cloned()));
        self.run("sbatch", &args).with_context(|| match asked.as_slice() {
            [] => "Slurm refused the job".into(),
            asked => format!("Slurm refused the job with {}", asked.join(" ")),
        })
    }

    /// By `ARRAY_INDEX`. Slurm forgets a job a few minutes after its end.
    pub fn statuses(&self, arrays: &[u64]) -> Result<HashMap<String, Status>> {
        let ids = Vec::from_iter(arrays.iter().map(u64::to_string)).join(",");
        let jobs = format!("--jobs={ids}");
        let args = ["--noheader", "--array", "--states=all", "--format=%i|%T|%N|%r", &jobs];
        let printed = match self.run("squeue", &args.map(Into::into)) {
            Err(error) if error.to_string().contains("Invalid job id") => String::new(),
            other => other?,
        };
        let statuses = printed.lines().filter_map(|line| {
            let mut fields = line.trim().splitn(4, '|').map(String::from);
            let (id, state) = (fields.next()?, fields.next()?);
            Some((id, Status { state, nodes: fields.next()?, reason: fields.next()? }))
        });
        Ok(statuses.collect())
    }

    pub fn cancel(&self, arrays: &[u64]) -> Result<()> {
        let ids = arrays.iter().map(|id| id.to_string().into());
        self.run("scancel", &Vec::from_iter(["--quiet".into()].into_iter().chain(ids))).map(drop)
    }

    /// The command is out of Ctrl-C's reach, so no job is made whose id we never learn.
    fn run(&self, program: &str, args: &[OsString]) -> Result<String> {
        let (environment, limit) = (&self.environment, Some(TIME_LIMIT));
        let finished = process::run_captured(
            program.as_ref(),
            args,
            environment,
            &self.cwd,
            limit,
            Stderr::Apart,
        )
        .with_context(|| format!("cannot run {program}"))?;
        ensure!(
            !finished.timed_out,
            "{program} did not answer in {} seconds",
            TIME_LIMIT.as_secs()
        );
        match finished.stderr.text().trim() {
            _ if finished.ending == Ending::Exited(0) => Ok(finished.stdout.text().into()),
            "" => bail!("{program} failed without a message"),
            complaint => bail!("{complaint}"),
        }
    }
}
