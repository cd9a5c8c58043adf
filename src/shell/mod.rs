//! lit's internal shell, and the script for an external one.

mod builtins;
mod cached;
mod escapes;
mod external;
mod glob;
mod in_thread;
mod lexer;
mod pipeline;
mod prefixes;
mod redirects;
pub mod script_run;
mod stage;
mod state;
mod syntax;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use external::run_external;
pub use state::State;
pub use syntax::{Condition, ParseError, Parsed, parse};

use crate::cache;
use crate::outcome::{CommandRecord, Ending, Line, LineRecord};
use crate::process::{self, Capture, Halt, Tree};
use crate::settings::Settings;
use crate::suite::{Environment, Switches};
use crate::tools::Toolbox;
use crate::tools::python_style::os_error;
use pipeline::{Pipeline, Ran};
use prefixes::Prefixes;
use stage::{Action, Stage};
use syntax::Command;

#[derive(Clone)]
pub struct Context<'a> {
    pub tools: &'a Toolbox,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub cwd: PathBuf,
    pub pipefail: bool,
    pub switches: &'a Switches,
    /// Whether programs may be forked from parked copies.
    pub warm_tools: bool,
    /// The value of `LIT_CURRENT_TESTCASE`.
    pub test_name: &'a str,
    /// The path in the suite. A test in a folder named after a tool gets the installed tool.
    pub test_path: &'a str,
    /// For callers that parse a script's output. [`process::GENEROUS_CAPTURE`] still bounds it.
    pub keep_all_output: bool,
    pub gate: Option<&'a dyn Gate>,
    pub cache: Option<cache::Scope<'a>>,
}

/// Admits each pipeline. Time spent waiting here does not count toward the time limit.
pub trait Gate: Sync {
    /// Called with each stage's words before a pipeline starts. May block.
    fn enter(&self, stages: &[Vec<String>]);
    fn leave(&self);
}

pub struct Shell<'a> {
    pub state: State,
    pub context: Context<'a>,
    /// Set for lines that run on a device, which are never replayed.
    pub is_on_device: bool,
    tree: Tree,
    cache: Option<cache::Session<'a>>,
}

pub struct LineRun {
    pub record: LineRecord,
    pub stop: Option<Stop>,
}

/// Why a line has no ordinary status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Cancelled,
    /// The line could not be run, as with a redirection into a missing folder.
    Unresolved(String),
}

/// What ends a line in the middle of a pipeline.
#[derive(Debug)]
enum Abort {
    /// The shell will not run a command. No `not` or `||` can make up for that.
    Refused {
        words: Vec<String>,
        message: String,
    },
    Unresolved(String),
    Halted(Halt),
}

impl Context<'_> {
    /// How many bytes are kept at each end of an output.
    fn kept(&self) -> usize {
        const LONGEST_CHARACTER: usize = 4;
        let least = if self.keep_all_output { process::GENEROUS_CAPTURE } else { 64 << 10 };
        self.settings.output_limit.saturating_mul(LONGEST_CHARACTER).max(least)
    }

    /// Runs `work` inside the gate.
    fn gated<T>(
        gate: Option<&dyn Gate>,
        stages: impl FnOnce() -> Vec<Vec<String>>,
        work: impl FnOnce() -> T,
    ) -> T {
        struct Inside<'a>(&'a dyn Gate);
        impl Drop for Inside<'_> {
            fn drop(&mut self) {
                self.0.leave();
            }
        }
        let _inside = gate.inspect(|gate| gate.enter(&stages())).map(Inside);
        work()
    }
}

impl<'a> Shell<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let mut state = State::new(context.cwd.clone());
        state.export(process::TEST_VARIABLE.as_ref(), context.test_name.as_ref());
        let mut tree = Tree::new(Some(context.test_name));
        let cache = context.cache.map(|scope| cache::Session::new(scope, &mut tree));
        Self { state, context, is_on_device: false, tree, cache }
    }

    /// Runs a line, and takes the time it used from `budget`. A timeout kills all of the test's
    /// processes; more lines can still be run, with a new budget.
    pub fn run(&mut self, line: &Line, parsed: &Parsed, budget: &mut Option<Duration>) -> LineRun {
        let mut record =
            LineRecord { line: line.clone(), variant: None, commands: Vec::new(), exit_code: 0 };
        let stop = self.run_pipelines(parsed, budget, &mut record).err().flatten();
        if stop.is_some() && record.exit_code == 0 {
            record.exit_code = 1;
        }
        LineRun { record, stop }
    }

    /// Kills what the test left running, and returns notes that name it.
    pub fn finish(self) -> Vec<String> {
        self.tree.finish()
    }

    /// An error ends the line early, with or without a [`Stop`].
    fn run_pipelines(
        &mut self,
        parsed: &Parsed,
        budget: &mut Option<Duration>,
        line: &mut LineRecord,
    ) -> Result<(), Option<Stop>> {
        if let Some(reason) = parsed.unsupported {
            return Err(Some(Stop::Unresolved(reason.to_owned())));
        }
        if let Err(abort) = self.announce(&mut line.line) {
            let (records, flow) = self.conclude(Err(abort), &[]);
            (line.exit_code, line.commands) = (Ending::NotStarted.status(), records);
            return flow;
        }
        for (condition, commands) in &parsed.pipelines {
            let skipped =
                if line.exit_code == 0 { Condition::AfterFailure } else { Condition::AfterSuccess };
            if *condition == skipped {
                continue;
            }
            let words = || commands.iter().map(Command::written_words).collect();
            let result = Context::gated(self.context.gate, words, || {
                let deadline = process::deadline_after(*budget);
                let result = self.run_or_replay(commands, deadline);
                if let Some(deadline) = deadline {
                    let ended = result.as_ref().map_or_else(|_| Instant::now(), |ran| ran.ended);
                    *budget = Some(deadline.saturating_duration_since(ended));
                }
                result
            });
            let (mut records, flow) = self.conclude(result, commands);
            let mut statuses = records.iter().rev().map(|record| record.exit_code);
            let status = statuses.find(|status| *status != 0 || !self.context.pipefail);
            line.exit_code = status.filter(|status| *status != 0).unwrap_or(flow.is_err().into());
            if line.exit_code != 0
                && let Some(failed) = records.iter_mut().find(|record| record.exit_code != 0)
            {
                failed.notes.extend(commands.iter().find_map(Command::foreign_syntax));
            }
            line.commands.append(&mut records);
            flow?;
        }
        Ok(())
    }

    /// lit prints each line with a command of its shell, `@echo`, unless the caller wants bare
    /// output. So `%{readfile:}` shows expanded, and its file must exist before the line starts.
    fn announce(&self, line: &mut Line) -> Result<(), Abort> {
        if !self.context.keep_all_output && line.command.contains(prefixes::READFILE) {
            let words = || vec!["@echo".to_owned(), line.command.trim_start().to_owned()];
            line.command = prefixes::with_files_read(&line.command, &self.state.cwd)
                .map_err(|abort| abort.blaming(words))?;
        }
        Ok(())
    }

    /// A pipeline's records, and whether its line goes on.
    fn conclude(
        &mut self,
        result: Result<Ran, Abort>,
        commands: &[Command],
    ) -> (Vec<CommandRecord>, Result<(), Option<Stop>>) {
        let lone = |words, ending| CommandRecord {
            words,
            ending,
            exit_code: ending.status(),
            ..CommandRecord::default()
        };
        match result {
            Ok(ran) if ran.timed_out => (ran.records, Err(Some(Stop::Timeout))),
            Ok(ran) if ran.overflowed => (ran.records, Err(None)),
            Ok(ran) => (ran.records, Ok(())),
            Err(Abort::Refused { words, message }) => (
                vec![CommandRecord { stderr: message.into(), ..lone(words, Ending::NotStarted) }],
                Err(None),
            ),
            Err(Abort::Unresolved(mut reason)) => {
                reason.extend(
                    commands
                        .iter()
                        .find_map(Command::foreign_syntax)
                        .map(|note| format!("; {note}")),
                );
                (Vec::new(), Err(Some(Stop::Unresolved(reason))))
            }
            Err(Abort::Halted(halt)) => {
                self.tree.kill();
                if halt == Halt::Cancelled {
                    return (Vec::new(), Err(Some(Stop::Cancelled)));
                }
                let record = CommandRecord {
                    timed_out: true,
                    ..lone(commands[0].written_words(), process::KILLED)
                };
                (vec![record], Err(Some(Stop::Timeout)))
            }
        }
    }

    /// Every pipeline that really runs passes through here.
    fn run_pipeline(
        &mut self,
        commands: &[Command],
        deadline: Option<Instant>,
    ) -> Result<Ran, Abort> {
        process::halt_due(deadline).map_or(Ok(()), Err)?;
        if let [command] = commands
            && let Some(record) = self.run_if_builtin(command, deadline)?
        {
            return Ok(Ran {
                records: vec![record],
                timed_out: false,
                overflowed: false,
                ended: Instant::now(),
            });
        }
        let mut stages: Vec<Stage> = Vec::with_capacity(commands.len());
        for command in commands {
            let follows_process =
                stages.last().is_some_and(|last| matches!(last.action, Action::Spawn(_)));
            let planned =
                prefixes::expand_readfiles(&command.words, &self.state.cwd).and_then(|words| {
                    let prefixes = Prefixes::read(&words, &self.state)?;
                    if let Some(name) = prefixes.builtin_name().filter(|name| *name != "echo") {
                        prefixes.allow_builtin(name)?;
                        return Err(Abort::refusal(format!(
                            "Unsupported: '{name}' cannot be part of a pipeline"
                        )));
                    }
                    Stage::plan(
                        command,
                        prefixes,
                        follows_process,
                        (&self.context, &self.state),
                        deadline,
                    )
                });
            stages.push(planned.map_err(|abort| abort.blaming(|| command.written_words()))?);
        }
        Pipeline::new(stages, &mut self.tree, self.context.kept(), deadline).run()
    }

    fn run_if_builtin(
        &mut self,
        command: &Command,
        deadline: Option<Instant>,
    ) -> Result<Option<CommandRecord>, Abort> {
        let blame = |abort: Abort| abort.blaming(|| command.written_words());
        let words = prefixes::expand_readfiles(&command.words, &self.state.cwd).map_err(blame)?;
        let prefixes = Prefixes::read(&words, &self.state).map_err(blame)?;
        let Some(name) = prefixes.builtin_name() else { return Ok(None) };
        prefixes.allow_builtin(name).map_err(blame)?;
        let call = builtins::Call {
            name,
            args: &prefixes.rest[1..],
            redirects: &command.redirects,
            state: &mut self.state,
            deadline,
        };
        // A built-in's own refusal is shown without the `not` before it.
        let own_words = || prefixes.rest.iter().map(|word| word.text.clone()).collect();
        let reply = builtins::run(call).map_err(|abort| abort.blaming(own_words))?;
        let kept = self.context.kept();
        Ok(Some(CommandRecord {
            words: command.written_words(),
            ending: Ending::Exited(reply.failed.into()),
            exit_code: prefixes.negation().apply(reply.failed.into()),
            stdout: Capture::of_bytes(reply.stdout.into_bytes(), kept),
            stderr: Capture::of_bytes(reply.stderr.into_bytes(), kept),
            ..CommandRecord::default()
        }))
    }
}

impl Abort {
    fn refusal(message: impl Into<String>) -> Self {
        Self::Refused { words: Vec::new(), message: message.into() }
    }

    fn cannot(action: &str, error: &io::Error, path: &Path) -> Self {
        Self::Unresolved(format!("cannot {action}: {}", os_error(error, path)))
    }

    /// Names the command that was refused.
    fn blaming(self, words: impl FnOnce() -> Vec<String>) -> Self {
        match self {
            Self::Refused { message, .. } => Self::Refused { words: words(), message },
            other => other,
        }
    }
}

impl From<Halt> for Abort {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

impl From<io::Error> for Abort {
    fn from(error: io::Error) -> Self {
        Self::Unresolved(format!("cannot run the command: {error}"))
    }
}
