//! `fastlit slurm`, and the command that its jobs run.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::args::positive;
use super::{command, run_options, session, words};
use crate::engine::Engine;
use crate::process;
use crate::report::output::Output;
use crate::run::{Events, Run};
use crate::slurm::Cluster;
use crate::slurm::node::Node;

const NAME: &str = "fastlit";
const USAGE: &str = "fastlit slurm [--shards N] [SBATCH_OPTIONS] -- [RUN_OPTIONS] TEST_PATH...";

#[derive(clap::Args)]
#[command(override_usage = USAGE, args_override_self = true)]
pub struct SlurmArgs {
    /// How many jobs share the tests, on each kind of node
    #[arg(long, value_name = "N", default_value = "8", value_parser = positive)]
    shards: usize,
    /// Options for sbatch, such as --partition=cpu --cpus-per-task=16; then --; then the options
    /// and paths of a local run
    #[arg(value_name = "WORDS")]
    words: Vec<OsString>,
}

/// Moves our own options ahead of a `--`, so that clap takes all other words as they are.
pub fn sorted(typed: &[OsString]) -> Vec<OsString> {
    let end = typed.iter().position(|word| word == "--").unwrap_or(typed.len());
    let is_own = |index: usize| {
        let name = typed[index].to_str().and_then(|word| word.split('=').next());
        index == 0
            || typed[index - 1] == "--shards"
            || matches!(name, Some("--shards" | "-h" | "--help"))
    };
    let (own, other): (Vec<usize>, Vec<usize>) =
        (0..typed.len()).partition(|&index| index < end && is_own(index));
    let words = |indices: Vec<usize>| indices.into_iter().map(|index| typed[index].clone());
    words(own).chain(["--".into()]).chain(words(other)).collect()
}

/// Returns the exit code.
pub fn submit(args: SlurmArgs, out: &mut Output) -> Result<u8> {
    let end = args.words.iter().position(|word| word == "--");
    let end = end.with_context(|| format!("`--` must come before the tests: {USAGE}"))?;
    let command = command(NAME);
    let mut words = options_in_variables(&command);
    words.extend(words::gather(&args.words[end + 1..], &command)?);
    let mut options = run_options(NAME, command, &words)?;
    let cluster = Cluster::new(args.shards, args.words[..end].to_vec(), words)?;

    let settings = &mut options.settings;
    settings.survey = Some(cluster.survey.clone());
    settings.jobs = args.shards;
    // No test runs here.
    (settings.cache, settings.warm_tools) = (None, Some(false));
    let declines_bar = options.args.output.no_progress_bar || options.summary.is_terse;
    options.console.progress_bar |= std::io::stdout().is_terminal() && !declines_bar;
    session::run(options, Some(&cluster), out)
}

/// Variables such as `LIT_XFAIL` must count on the nodes, whatever `--export` says.
fn options_in_variables(command: &clap::Command) -> Vec<OsString> {
    let options = command.get_arguments().filter_map(|arg| {
        let mut option = OsString::from(format!("--{}=", arg.get_long()?));
        option.push(std::env::var_os(arg.get_env()?)?);
        Some(option)
    });
    options.collect()
}

/// Runs one job. Returns the exit code.
pub fn serve(job: &Path) -> Result<u8> {
    let node = Node::open(job)?;
    let ending = work(&node);
    node.close(&ending).context("cannot write the results")?;
    ending.map(|()| 0)
}

fn work(node: &Node) -> Result<()> {
    std::env::set_current_dir(&node.cwd)
        .with_context(|| format!("cannot enter '{}'", node.cwd.display()))?;
    let mut options = run_options(NAME, command(NAME), &node.words)?;
    let allotted = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|cpus| positive(&cpus).ok());
    options.settings.jobs = options.args.workers.or(allotted).unwrap_or(options.settings.jobs);
    options.settings.survey = Some(node.survey.clone());

    let engine = Arc::new(Engine::new(options.settings.clone()));
    let events = Events::listening_for_signals();
    let (catalog, temp_folder) = session::find_tests(&options, &engine, Some(&events))?;
    ensure!(engine.diagnostics.errors() == 0, "the configs have errors on the node");
    let _temp_folder = session::prepare(
        &mut options.expectations,
        &engine,
        &catalog,
        &catalog.tests,
        temp_folder,
    )?;
    // The submitter decides when the run as a whole stops.
    let run = Run {
        engine: &engine,
        catalog: &catalog,
        expectations: &options.expectations,
        limits: &options.args.own.limit,
        repeat: options.args.own.repeat,
        max_failures: None,
        deadline: None,
        events: &events,
    };

    let jobs = process::prepare(options.settings.jobs);
    process::warm::open();
    let ending = node.work(&run, &catalog.tests, jobs);
    process::warm::close();
    process::kill_strays();
    ending
}
