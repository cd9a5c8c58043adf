//! Serves the calls that Python makes into the engine while it works on a request.

use std::io;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::channel::Channel;
use super::directives::{BuiltInSubstitutions, Expand, ParseScript, Scan};
use super::memory::Shared;
use super::scripts::RunScript;
use super::wire::{self, OsText};
use crate::cache;
use crate::engine::Engine;
use crate::outcome::{Outcome, frame_transcript};
use crate::shell::Gate;
use crate::{script, suite, tools};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Incoming<T> {
    Done(T),
    Exited(i32),
    /// Diagnostics that Python has printed. It expects no answer.
    Count {
        warnings: usize,
        errors: usize,
    },
    Call(Box<Call>),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    DefaultEnvironment { path: Vec<OsText>, own: wire::Environment },
    FolderOfStandIns {},
    ValgrindCommand {},
    Scan(Scan),
    ParseScript(ParseScript),
    Definition { text: String },
    FillLineNumbers { text: String, line: u32 },
    BuiltInSubstitutions(BuiltInSubstitutions),
    Expand(Expand),
    Transcript { stdout: String, stderr: String, status: i64, timeout: Option<String> },
    RunScript { script: RunScript, environment: Shared<wire::Environment> },
}

/// How a request ended.
pub(super) enum Reply<T> {
    Done(T),
    /// Python code ended the run, and has printed why.
    Exited(i32),
}

pub struct Server<'a> {
    pub(super) engine: &'a Engine,
    pub(super) gate: Option<&'a dyn Gate>,
    pub cache: Option<cache::Scope<'a>>,
    /// As in lit, what a format reports while it runs a test does not affect the exit code.
    counts_diagnostics: bool,
    /// What the shell saw of the last script that Python had it run.
    pub last_script: Outcome,
}

impl<'a> Server<'a> {
    pub(super) fn for_configs(engine: &'a Engine) -> Self {
        Self { counts_diagnostics: true, ..Self::for_test(engine, None) }
    }

    pub fn for_test(engine: &'a Engine, gate: Option<&'a dyn Gate>) -> Self {
        Self {
            engine,
            gate,
            cache: None,
            counts_diagnostics: false,
            last_script: Outcome::default(),
        }
    }

    /// Sends a request, and serves calls until its reply comes.
    pub(super) fn request<T: DeserializeOwned>(
        &mut self,
        channel: &mut Channel,
        request: &Value,
    ) -> io::Result<Reply<T>> {
        channel.send(request)?;
        loop {
            match channel.receive()? {
                Incoming::Done(value) => return Ok(Reply::Done(value)),
                Incoming::Exited(code) => return Ok(Reply::Exited(code)),
                Incoming::Count { warnings, errors } if self.counts_diagnostics => {
                    self.engine.diagnostics.count(warnings, errors);
                }
                Incoming::Count { .. } => {}
                Incoming::Call(call) => self.answer(*call, channel)?,
            }
        }
    }

    fn answer(&mut self, call: Call, channel: &mut Channel) -> io::Result<()> {
        match call {
            Call::DefaultEnvironment { path, own } => {
                let path: Vec<_> = path.into_iter().map(Into::into).collect();
                let defaults = suite::default_environment(&path, &own.into());
                channel.answer(Ok(wire::Environment::from(defaults)))
            }
            Call::FolderOfStandIns {} => {
                channel.answer(Ok(tools::folder_of_stand_ins().ok().map(OsText::new)))
            }
            Call::ValgrindCommand {} => channel.answer(Ok(self.engine.settings.valgrind_command())),
            Call::Scan(call) => channel.answer(call.answer()),
            Call::ParseScript(call) => channel.answer(call.answer()),
            Call::Definition { text } => channel.answer(script::definition(&text)),
            Call::FillLineNumbers { text, line } => {
                channel.answer(Ok(script::fill_line_numbers(&text, line)))
            }
            Call::BuiltInSubstitutions(call) => {
                let pairs = call.answer(&mut channel.memory);
                channel.answer(Ok(pairs))
            }
            Call::Expand(call) => {
                let lines = call.answer(&mut channel.memory);
                channel.answer(lines)
            }
            Call::Transcript { stdout, stderr, status, timeout } => {
                channel.answer(Ok(frame_transcript(status, timeout, [stdout, stderr])))
            }
            Call::RunScript { script, environment } => {
                let environment = channel.memory.environments.get(environment);
                let ran = environment.map(|environment| script.answer(environment, self));
                channel.answer(ran)
            }
        }
    }
}
