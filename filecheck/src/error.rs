//! The error for a check that cannot be carried out.

use std::fmt;

use bstr::ByteSlice;

use crate::problem::{Manner, Problem};
use crate::render::{Printer, Sources};

/// Why there is no verdict. `Display` gives FileCheck's message.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    line: Option<usize>,
    exit_code: i32,
    plain: Vec<u8>,
    colored: Vec<u8>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The check file or the options are not valid.
    Invalid,
    /// The input is empty, and [`Options::allow_empty`](crate::Options::allow_empty) is not set.
    EmptyInput,
    /// A text could not be read or held in memory.
    Unreadable,
    /// A pattern would take too much time or memory.
    Limit,
    /// The caller asked for the check to stop.
    Interrupted,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, problems: &[Problem], sources: &Sources) -> Self {
        let render = |color| {
            let mut printer = Printer::new(color);
            printer.problems(problems, sources);
            printer.output
        };
        let exits_with_one = problems.iter().any(|problem| problem.manner == Manner::ExitsWithOne);
        Self {
            kind,
            line: problems.last().and_then(|problem| sources.check_file_line(problem.at?)),
            exit_code: if exits_with_one { 1 } else { 2 },
            plain: render(false),
            colored: render(true),
        }
    }

    pub(crate) fn unlocated(kind: ErrorKind, message: impl Into<Vec<u8>>) -> Self {
        Self::new(kind, &[Problem::unlocated(message)], &Sources::default())
    }

    pub(crate) fn interrupted() -> Self {
        Self::unlocated(ErrorKind::Interrupted, "FileCheck error: interrupted")
    }

    /// `role` is `check` or `input`.
    pub(crate) fn unreadable(role: &str, name: &[u8], error: &std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::Interrupted {
            return Self::interrupted();
        }
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default();
        let message =
            crate::problem::bytes!["Could not open ", role, " file '", name, "': ", reason];
        Self::unlocated(ErrorKind::Unreadable, message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of the check file at fault, if one is.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(crate) fn exit_code(&self) -> i32 {
        self.exit_code
    }

    /// FileCheck's message, byte for byte.
    pub fn render(&self, color: bool) -> &[u8] {
        if color { &self.colored } else { &self.plain }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.plain.trim_ascii_end().as_bstr().fmt(formatter)
    }
}

impl std::error::Error for Error {}
