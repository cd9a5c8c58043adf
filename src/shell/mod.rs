//! lit's internal shell, and the script for an external one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::outcome::{CommandRecord, Line, LineRecord};
use crate::settings::Settings;
use crate::suite::Environment;
use crate::tools::Toolbox;

#[derive(Clone)]
pub struct Context<'a> {
    pub tools: &'a Toolbox,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub cwd: PathBuf,
    pub pipefail: bool,
    pub test_name: &'a str,
    pub test_path: &'a str,
    pub keep_all_output: bool,
    pub gate: Option<&'a dyn Gate>,
}

pub trait Gate: Sync {
    fn enter(&self, stages: &[Vec<String>]);
    fn leave(&self);
}

#[derive(Clone, Debug)]
pub struct Parsed;

#[derive(Debug, thiserror::Error)]
#[error("the shell cannot parse yet")]
pub struct ParseError;

pub fn parse(_line: &Line) -> Result<Parsed, ParseError> {
    Err(ParseError)
}

#[derive(Clone, Debug)]
pub struct State;

impl State {
    /// Sets a variable for the commands that follow, as `export` does.
    pub fn export(&mut self, _name: &std::ffi::OsStr, _value: &std::ffi::OsStr) {}
}

pub struct Shell<'a> {
    pub state: State,
    pub context: Context<'a>,
}

pub struct LineRun {
    pub record: LineRecord,
    pub stop: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Cancelled,
    Unresolved(String),
}

impl<'a> Shell<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self { state: State, context }
    }

    pub fn run(&mut self, line: &Line, _: &Parsed, _: &mut Option<Duration>) -> LineRun {
        let record =
            LineRecord { line: line.clone(), variant: None, commands: Vec::new(), exit_code: 1 };
        LineRun { record, stop: Some(Stop::Cancelled) }
    }

    pub fn finish(self) -> Vec<String> {
        Vec::new()
    }
}

pub struct ExternalRun {
    pub record: CommandRecord,
    pub stop: Option<Stop>,
    pub notes: Vec<String>,
}

pub fn run_external(_: Context, _: &[Line], _: &Path, _: &mut Option<Duration>) -> ExternalRun {
    ExternalRun { record: CommandRecord::default(), stop: Some(Stop::Cancelled), notes: Vec::new() }
}
