//! Turns one command of a pipeline into what will run for it, and opens its files.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::ByteSlice;
use tempfile::TempPath;

use super::prefixes::{Negation, Prefixes};
use super::redirects::Redirections;
use super::state::Variables;
use super::syntax::Command;
use super::{Abort, Context, State, glob};
use crate::process::{self, Launch};
use crate::text::python_repr;
use crate::tools::{self, Choice, Restrictions, SecondOpinion, Tool};

/// A tool that is given more than this in files streams them from a process of its own.
const LARGEST_INPUT: u64 = 16 << 20;

pub enum Action {
    Spawn(PathBuf),
    /// Runs on the test's thread, once its input is complete.
    Tool(Tool, Option<SecondOpinion>),
    Print(Vec<u8>),
}

pub struct Stage<'a> {
    pub command: &'a Command,
    pub action: Action,
    pub args: Vec<OsString>,
    pub negation: Negation,
    pub redirections: Redirections,
    /// Under `ulimit`, lit reports a signal as the status of the wrapper that saw it.
    pub hides_signals: bool,
    own_variables: Option<Variables>,
    state: &'a State,
    pub context: &'a Context<'a>,
    /// The files that replace `/dev/null` on Windows.
    null_files: Vec<TempPath>,
}

impl<'a> Stage<'a> {
    /// `follows_process` says whether the stage before this one has a process.
    pub fn plan(
        command: &'a Command,
        prefixes: Prefixes,
        follows_process: bool,
        (context, state): (&'a Context<'a>, &'a State),
        deadline: Option<Instant>,
    ) -> Result<Self, Abort> {
        let mut restrictions = state.restrictions.clone();
        if prefixes.variables.is_some() {
            // lit's `env` keeps the umask but forgets the limits.
            restrictions.limits.clear();
        }
        let mut stage = Self {
            command,
            action: Action::Print(Vec::new()),
            args: Vec::new(),
            negation: prefixes.negation(),
            redirections: Redirections::open(&command.redirects, &state.cwd, deadline)?,
            hides_signals: !restrictions.limits.is_empty(),
            own_variables: None,
            state,
            context,
            null_files: Vec::new(),
        };
        let crash_words =
            if prefixes.expects_crash() { prefixes.negations.clone() } else { Vec::new() };
        stage.own_variables = prefixes.variables;
        let Some((name, arguments)) = prefixes.rest.split_first() else {
            stage.action = Action::Print(stage.listed_variables());
            return Ok(stage);
        };
        stage.args.push(glob::expand(name, &state.cwd).swap_remove(0));
        stage.args.extend(glob::expand_all(arguments, &state.cwd));
        if cfg!(windows) {
            stage.replace_null_device()?;
        }
        if !crash_words.is_empty() {
            stage.hand_to_not(&crash_words)?;
        }
        stage.action = stage.choose_action(follows_process, &restrictions)?;
        Ok(stage)
    }

    pub fn cwd(&self) -> &'a Path {
        &self.state.cwd
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables().get(self.context.environment, name)
    }

    pub fn launch<'b>(&'b self, program: &'b Path) -> Launch<'b> {
        let environment = self.variables().all(self.context.environment);
        Launch { program, args: &self.args, environment, cwd: self.cwd() }
    }

    /// The whole of a redirected input, for a tool that has no process.
    pub fn read_input(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(mut file) = self.redirections.input.take() else { return Ok(None) };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    fn variables(&self) -> &Variables {
        self.own_variables.as_ref().unwrap_or(&self.state.variables)
    }

    fn listed_variables(&self) -> Vec<u8> {
        let mut variables = self.variables().all(self.context.environment);
        variables.sort();
        let lines = variables.iter().flat_map(|(name, value)| {
            [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\n"]
        });
        lines.flatten().copied().collect()
    }

    fn replace_null_device(&mut self) -> io::Result<()> {
        for arg in &mut self.args[1..] {
            if let Some(text) = arg.to_str().filter(|text| text.contains("/dev/null")) {
                let file = tempfile::NamedTempFile::new()?.into_temp_path();
                *arg = text.replace("/dev/null", &file.to_string_lossy()).into();
                self.null_files.push(file);
            }
        }
        Ok(())
    }

    fn hand_to_not(&mut self, negations: &[&str]) -> io::Result<()> {
        if let Some(tool) = Tool::of_shell(&self.args[0]) {
            self.args = tools::args_to_run(tool, &self.args);
            self.args[0] = process::own_program()?.into();
        }
        self.args.splice(..0, negations.iter().map(OsString::from));
        Ok(())
    }

    fn choose_action(
        &mut self,
        follows_process: bool,
        restrictions: &Restrictions,
    ) -> Result<Action, Abort> {
        let program = match self.choose(&self.args) {
            Choice::NotFound => {
                return Err(Abort::refusal(format!(
                    "{}: command not found",
                    python_repr(&self.args[0].to_string_lossy())
                )));
            }
            Choice::Unverifiable => {
                let why = "--verify-tools needs LLVM's FileCheck, and this test finds none but fastlit's own";
                return Err(Abort::Unresolved(why.into()));
            }
            Choice::Program(program) => {
                if self.context.tools.is_plain_echo(&program, &self.args)
                    && self.suits_thread(&[], restrictions)
                {
                    let words: Vec<_> =
                        self.args[1..].iter().map(|arg| arg.as_encoded_bytes()).collect();
                    return Ok(Action::Print([&words.join(&b' ')[..], b"\n"].concat()));
                }
                program
            }
            Choice::BuiltIn { tool, installed, second_opinion } => {
                // What `cat` relays from a process may never end, so it cannot wait for all of it.
                let streams = tool == Tool::Cat && follows_process;
                if tool != Tool::Not && !streams && self.suits_thread(&self.args[1..], restrictions)
                {
                    return Ok(Action::Tool(tool, second_opinion));
                }
                match installed.filter(|_| second_opinion.is_some()) {
                    Some(installed) => installed,
                    None => {
                        self.args = tools::args_to_run(tool, &self.args);
                        process::own_program()?.to_owned()
                    }
                }
            }
        };
        if restrictions.is_empty() {
            return Ok(Action::Spawn(program));
        }
        self.args = restrictions.args_to_run(&program, &self.args);
        Ok(Action::Spawn(process::own_program()?.to_owned()))
    }

    fn choose(&self, args: &[OsString]) -> Choice {
        let name = &args[0];
        if let Some(tool) = Tool::of_shell(name) {
            return Choice::BuiltIn { tool, installed: None, second_opinion: None };
        }
        let is_here = name.as_encoded_bytes().starts_with(b".");
        let here = is_here.then(|| self.cwd().join(name)).filter(|path| path.is_file());
        let search_path = self
            .variable("PATH")
            .or_else(|| self.state.variables.get(self.context.environment, "PATH"));
        let found = here.or_else(|| process::find_program(name, search_path));
        self.context.tools.choose(
            args,
            found,
            self.context.test_path,
            self.variable("FILECHECK_OPTS"),
        )
    }

    /// A thread cannot be killed or restricted, and shares the runner's descriptors. So a tool runs
    /// on one only if nothing that it might open could block it, flood it or mean the runner.
    fn suits_thread(&self, operands: &[OsString], restrictions: &Restrictions) -> bool {
        let size_if_plain =
            |found: Metadata| (found.is_file() || found.is_dir()).then_some(found.len());
        let operand_size = |operand: &OsString| {
            let bytes = operand.as_encoded_bytes();
            let path = match bytes.split_once_str("-file=") {
                Some((_, value)) if bytes.starts_with(b"-") => value,
                _ if bytes.starts_with(b"-") || bytes == b"/dev/null" => return Some(0),
                _ => bytes,
            };
            let is_ours = [&b"/dev/std"[..], b"/dev/fd/", b"/proc/"]
                .iter()
                .any(|prefix| path.starts_with(prefix));
            let found = self.cwd().join(path.to_path_lossy()).metadata();
            found.map_or(Some(0), size_if_plain).filter(|_| !is_ours)
        };
        let file_size = |file: &File| file.metadata().ok().and_then(size_if_plain);
        let sizes =
            operands.iter().map(operand_size).chain(self.redirections.input.iter().map(file_size));
        let mut outputs = self.redirections.files.iter();
        restrictions.is_empty()
            && sizes.sum::<Option<u64>>().is_some_and(|total| total <= LARGEST_INPUT)
            && outputs.all(|output| {
                output.written_name == "/dev/null"
                    || output.file.as_ref().and_then(file_size).is_some()
            })
            && self.cwd().is_dir()
    }
}
