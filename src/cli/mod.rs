//! The command line: picks the command, and turns its end into an exit code.

mod args;
mod conclude;
mod inspect;
mod lint;
mod options;
mod report;
mod reporters;
mod retry_alone;
mod session;
mod shims;
mod slurm;
mod temp_folder;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::error::{ContextKind, ContextValue};
use clap::{Args, Command, FromArgMatches, Subcommand};
use clap_mangen::Man;

use crate::LIT_VERSION;
use crate::diagnostics::say;
use crate::python::Exited;
use crate::report::output::Output;
use args::RunArgs;
use options::Options;

#[derive(clap::Subcommand)]
enum Tool {
    /// Run LLVM's FileCheck; `fastlit filecheck --help` has its options
    Filecheck,
    /// Explain, merge or compare results and CI logs
    Report(report::ReportArgs),
    /// Find checks that never run
    Lint(lint::LintArgs),
    /// Write llvm-lit, lit, FileCheck, not, count and split-file into a folder
    Shims(shims::Arguments),
    /// Run tests on a Slurm cluster
    Slurm(slurm::SlurmArgs),
    #[command(hide = true, name = crate::slurm::NODE_COMMAND)]
    SlurmNode { job: PathBuf },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

impl Tool {
    fn run(self, out: &mut Output) -> Result<u8> {
        match self {
            Self::Report(arguments) => report::run(&arguments, out),
            Self::Lint(arguments) => lint::run(&arguments, out),
            Self::Shims(arguments) => shims::run(&arguments, out).map(|()| 0),
            Self::Slurm(arguments) => slurm::submit(arguments, out),
            Self::SlurmNode { job } => slurm::serve(&job),
            Self::Completions { shell } => print_generated(out, |mut command, text| {
                clap_complete::generate(shell, &mut command, "fastlit", text);
                Ok(())
            }),
            Self::Man => print_generated(out, |command, text| Man::new(command).render(text)),
            Self::Filecheck => unreachable!("built-in tools run before the command line is parsed"),
        }
    }
}

fn print_generated(
    out: &mut Output,
    generate: impl FnOnce(Command, &mut Vec<u8>) -> std::io::Result<()>,
) -> Result<u8> {
    let mut text = Vec::new();
    generate(command("fastlit"), &mut text)?;
    write!(out, "{}", String::from_utf8_lossy(&text));
    Ok(0)
}

pub fn main(arguments: &[OsString]) -> ExitCode {
    if let Some(code) = crate::tools::run_as_program(arguments) {
        return code;
    }
    let (program, typed) = arguments
        .split_first()
        .map_or((Path::new("fastlit"), arguments), |(program, typed)| (Path::new(program), typed));
    let name = program.file_stem().unwrap_or_default().display().to_string();
    let mut out = Output::stdout();
    let result = dispatch(&name, typed, &mut out);
    let closed = out.close();
    ExitCode::from(result.and_then(|code| closed.map(|()| code)).unwrap_or_else(|error| {
        if let Some(Exited { code }) = error.downcast_ref() {
            return *code as u8;
        }
        if let Some(usage) = error.downcast_ref::<clap::Error>() {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
        say(format_args!("{name}: error: {error:#}"));
        2
    }))
}

/// The whole command line. Under lit's own names there are no subcommands.
pub fn command(name: &str) -> Command {
    let lit_version = LIT_VERSION.map(|part| part.to_string()).join(".");
    let own_version = env!("CARGO_PKG_VERSION");
    let is_lit = crate::tools::is_named_lit(name.as_ref());
    let command = if is_lit {
        Command::new("lit").version(format!("{lit_version} (fastlit {own_version})"))
    } else {
        Tool::augment_subcommands(Command::new("fastlit"))
            .version(format!("{own_version} (compatible with lit {lit_version})"))
            .args_conflicts_with_subcommands(true)
            .subcommand_negates_reqs(true)
            .disable_help_subcommand(true)
    };
    RunArgs::augment_args(command)
        .about("Run lit test suites, fast")
        .override_usage(format!(
            "{} [-h] [OPTIONS] TEST_PATH...",
            if is_lit { "lit" } else { "fastlit" }
        ))
        .help_template("usage: {usage}\n\n{about}\n\n{all-args}{after-help}")
        .after_help(
            "Options in LIT_OPTS are read after the command line. Long options may be abbreviated.",
        )
        .infer_long_args(true)
        .args_override_self(true)
        .no_binary_name(true)
}

fn dispatch(name: &str, typed: &[OsString], out: &mut Output) -> Result<u8> {
    let command = command(name);
    if typed.first().is_some_and(|first| command.find_subcommand(first).is_some()) {
        let typed = if typed[0] == "slurm" { slurm::sorted(typed) } else { typed.to_vec() };
        return Tool::from_arg_matches(&command.try_get_matches_from(typed)?)?.run(out);
    }
    let words = words::gather(typed, &command)?;
    session::run(run_options(name, command, &words)?, None, out)
}

fn run_options(name: &str, command: Command, words: &[OsString]) -> Result<Options> {
    let matches = command.try_get_matches_from(words).map_err(in_lits_words)?;
    let args = RunArgs::from_arg_matches(&matches)?;
    Options::resolve(name.into(), args, &matches)
}

/// An option's bad value is reported as lit reports it; clap words all other errors.
fn in_lits_words(error: clap::Error) -> anyhow::Error {
    match (error.get(ContextKind::InvalidArg), std::error::Error::source(&error)) {
        (Some(ContextValue::String(usage)), Some(reason)) => {
            anyhow!("argument {}: {reason}", usage.split([' ', '[']).next().unwrap_or(usage))
        }
        _ => error.into(),
    }
}
