//! FileCheck's command line, as a function from arguments and files to an exit code and text.

use std::ffi::{OsStr, OsString};
use std::io;

/// Everything FileCheck needs from outside.
pub trait Host {
    /// Opens a file. The host resolves relative paths and `/dev/stdin`.
    fn open_file(&mut self, path: &OsStr) -> io::Result<Box<dyn io::Read + '_>>;
    /// Opens standard input. A host that holds the bytes already returns them as a slice or cursor.
    fn open_stdin(&mut self) -> io::Result<Box<dyn io::Read + '_>>;
    /// Whether diagnostics are coloured when no flag says.
    fn stderr_is_terminal(&self) -> bool;
}

/// What a run printed, and how it ended.
#[derive(Debug, Default)]
pub struct Output {
    pub exit_code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The check file has `PREFIX-WORD:` with a word that a newer FileCheck might know.
    pub resembles_unknown_directive: bool,
}

/// A command line that FileCheck refuses. Each holds the whole message.
#[derive(Debug)]
pub enum UsageError {
    UnknownFlag(String),
    Invalid(String),
}

impl UsageError {
    pub fn into_output(self) -> Output {
        let (Self::UnknownFlag(message) | Self::Invalid(message)) = self;
        Output { exit_code: 1, stderr: message.into_bytes(), ..Output::default() }
    }
}

/// A parsed command line.
#[derive(Debug)]
pub struct Invocation {}

impl Invocation {
    /// `args[0]` is the program's name, as it appears in messages.
    pub fn parse(args: &[OsString], _filecheck_opts: Option<&OsStr>) -> Result<Self, UsageError> {
        Err(UsageError::UnknownFlag(format!("unknown arguments: {args:?}\n")))
    }

    /// Whether this is `--help` or `--version`.
    pub fn prints_about_itself(&self) -> bool {
        false
    }

    pub fn run(&self, _host: &mut dyn Host, _interrupted: &(dyn Fn() -> bool + Sync)) -> Output {
        Output { exit_code: 2, ..Output::default() }
    }
}
