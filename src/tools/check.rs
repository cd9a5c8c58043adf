//! The embedded FileCheck, and when the installed one has a say.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use filecheck::cli::{Host, Invocation};

use super::Io;
use crate::process;

/// The version of FileCheck that the built-in behaves as.
pub const VERSION: u32 = 22;

/// An installed FileCheck that may have to run on the same input as the built-in.
#[derive(Clone, Debug)]
pub struct SecondOpinion {
    pub program: PathBuf,
    pub(super) version: u32,
    /// Set by `--verify-tools`.
    pub always: bool,
}

impl SecondOpinion {
    /// Whether the installed program's result counts in place of the built-in's.
    pub fn overrules(&self, status: i32, saw_unknown_directive: bool) -> bool {
        self.version != VERSION && (status != 0 || self.version > VERSION && saw_unknown_directive)
    }
}

pub fn understands(args: &[OsString], filecheck_opts: Option<&OsStr>) -> bool {
    Invocation::parse(args, filecheck_opts).is_ok_and(|parsed| !parsed.prints_about_itself())
}

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let deadline = io.deadline;
    let output = match Invocation::parse(args, io.filecheck_opts) {
        Ok(invocation) => invocation.run(io, &|| process::halt_due(deadline).is_some()),
        Err(error) => error.into_output(),
    };
    io.saw_unknown_directive = output.resembles_unknown_directive;
    io.stdout.write_all(&output.stdout)?;
    io.stderr.write_all(&output.stderr)?;
    Ok(output.exit_code)
}

impl Host for Io<'_> {
    fn open_file(&mut self, path: &OsStr) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.open(path)?))
    }

    fn open_stdin(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(self.stdin.reader())
    }

    fn stderr_is_terminal(&self) -> bool {
        self.is_standalone && io::stderr().is_terminal()
    }
}
