//! The tools that run inside the runner, and which program a name means.

mod cat;
mod check;
mod count;
mod diff;
mod io;
mod not;
pub(crate) mod python_style;
mod split_file;
mod standalone;
mod toolbox;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub(crate) use check::SecondOpinion;
pub(crate) use io::{Input, Io, read_plain_file};
pub(crate) use standalone::{Restrictions, args_to_run, lacks_llvm_tools};
pub use standalone::{folder_of_stand_ins, is_named_lit, run_as_program};
pub(crate) use toolbox::Choice;
pub use toolbox::Toolbox;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    FileCheck,
    Not,
    Count,
    SplitFile,
    Cat,
    Diff,
}

impl Tool {
    /// The tools that stand in for LLVM's programs. `cat` and `diff` belong to lit's shell.
    const STAND_INS: [Self; 4] = [Self::FileCheck, Self::Not, Self::Count, Self::SplitFile];

    fn name(self) -> &'static str {
        match self {
            Self::FileCheck => "FileCheck",
            Self::Not => "not",
            Self::Count => "count",
            Self::SplitFile => "split-file",
            Self::Cat => "cat",
            Self::Diff => "diff",
        }
    }

    /// The tool of lit's shell that a command word names.
    pub fn of_shell(word: &OsStr) -> Option<Self> {
        [Self::Cat, Self::Diff].into_iter().find(|tool| word == tool.name())
    }

    /// The LLVM tool that a program's file is named after.
    fn named_by(program: &OsStr) -> Option<Self> {
        let program = Path::new(program);
        if cfg!(windows) {
            let is_exe = program.extension().is_none_or(|end| end.eq_ignore_ascii_case("exe"));
            let stem = program.file_stem().filter(|_| is_exe)?;
            return Self::STAND_INS.into_iter().find(|tool| stem.eq_ignore_ascii_case(tool.name()));
        }
        let name = program.file_name()?;
        Self::STAND_INS.into_iter().find(|tool| name == tool.name())
    }

    /// Whether the built-in knows all of these arguments, which start with the program's name.
    fn understands(self, args: &[OsString], filecheck_opts: Option<&OsStr>) -> bool {
        match self {
            Self::FileCheck => check::understands(args, filecheck_opts),
            Self::SplitFile => split_file::understands(args),
            _ => true,
        }
    }

    /// Runs the tool and returns its exit status. `args` start with the program's name.
    pub fn run(self, args: &[OsString], io: &mut Io) -> i32 {
        let result = match self {
            Self::FileCheck => check::run(args, io),
            Self::Not => not::run(args, io),
            Self::Count => count::run(args, io),
            Self::SplitFile => split_file::run(args, io),
            Self::Cat => cat::run(args, io),
            Self::Diff => diff::run(args, io),
        };
        result.unwrap_or_else(|error| {
            let _ = writeln!(io.stderr, "{}: error: {error}", self.name());
            io.note_shortage(&error);
            1
        })
    }
}
