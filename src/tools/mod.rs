//! The tools that run inside the runner, and which program a name means.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::settings::Settings;

pub struct Toolbox;

impl Toolbox {
    pub fn new(_: &Settings) -> Self {
        Self
    }

    pub fn disagreements(&self) -> usize {
        0
    }
}

/// `args[0]` is the name that the process was started under.
pub fn run_as_program(_args: &[OsString]) -> Option<ExitCode> {
    None
}

pub fn folder_of_stand_ins() -> io::Result<PathBuf> {
    Err(io::ErrorKind::Unsupported.into())
}
