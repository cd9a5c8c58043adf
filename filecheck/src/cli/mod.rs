//! FileCheck's command line, as a function from arguments and streams to an exit code and text.

mod flags;
mod words;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};

use bstr::ByteSlice;

use crate::check_file::CheckFile;
use crate::error::{Error, ErrorKind};
use crate::problem::bytes;
use crate::render::{self, Printer, Style};
use crate::search::Tuning;
use flags::Flags;

/// Everything FileCheck needs from outside.
pub trait Host {
    /// Opens a file. The host resolves relative paths and `/dev/stdin`.
    fn open_file(&mut self, path: &OsStr) -> io::Result<Box<dyn Read + '_>>;
    /// Opens standard input. A host that holds the bytes already returns them as a slice or cursor.
    fn open_stdin(&mut self) -> io::Result<Box<dyn Read + '_>>;
    /// Whether diagnostics are coloured when no flag says.
    fn stderr_is_terminal(&self) -> bool;
}

/// What a run printed, and how it ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Output {
    /// 0 for a pass, 1 for a failure or a bad flag, and 2 if the input could not be checked.
    pub exit_code: i32,
    /// Only help and the version go here.
    pub stdout: Vec<u8>,
    /// The diagnostics.
    pub stderr: Vec<u8>,
    /// The check file has `PREFIX-WORD:` with a word that a newer FileCheck might know.
    pub resembles_unknown_directive: bool,
}

/// A command line that FileCheck refuses. Each kind holds the whole message.
#[derive(Debug, Clone, thiserror::Error)]
pub enum UsageError {
    /// It has a flag that another version of FileCheck might know.
    #[error("{}", .0.trim_ascii_end().as_bstr())]
    UnknownFlag(Vec<u8>),
    /// Its flags are known, but misused.
    #[error("{}", .0.trim_ascii_end().as_bstr())]
    Invalid(Vec<u8>),
}

impl UsageError {
    /// How FileCheck ends on this error.
    pub fn into_output(self) -> Output {
        let (Self::UnknownFlag(stderr) | Self::Invalid(stderr)) = self;
        Output { exit_code: 1, stderr, ..Output::default() }
    }
}

/// A parsed command line.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program's name and its arguments, as given.
    command: Vec<Vec<u8>>,
    arguments: Arguments,
    pub(crate) tuning: Tuning,
}

#[derive(Debug, Clone)]
enum Arguments {
    Parsed(Box<Flags>),
    /// Parsing waits for a host that can read them.
    WithResponseFiles(Vec<Vec<u8>>),
}

impl Invocation {
    /// `args[0]` is the program's name, as it appears in messages. `filecheck_opts` is the value of
    /// the environment variable `FILECHECK_OPTS`.
    pub fn parse(args: &[OsString], filecheck_opts: Option<&OsStr>) -> Result<Self, UsageError> {
        let mut command: Vec<_> = args.iter().map(|arg| arg.as_encoded_bytes().to_vec()).collect();
        if command.is_empty() {
            command.push("FileCheck".into());
        }
        let mut words = words::split(filecheck_opts.unwrap_or_default().as_encoded_bytes());
        words.extend_from_slice(&command[1..]);
        let arguments = if words.iter().any(|word| word.starts_with(b"@")) {
            Arguments::WithResponseFiles(words)
        } else {
            Arguments::Parsed(Box::new(Flags::parse(&command[0], &words)?))
        };
        Ok(Self { command, arguments, tuning: Tuning::default() })
    }

    /// Whether it asks for help or the version, whose text is not LLVM's.
    pub fn prints_about_itself(&self) -> bool {
        matches!(&self.arguments, Arguments::Parsed(flags) if flags.about.is_some())
    }

    /// The check file's name and the options for it, unless a response file may hold them.
    pub fn check_file_and_options(&self) -> Option<(&[u8], &crate::Options)> {
        let Arguments::Parsed(flags) = &self.arguments else { return None };
        Some((&flags.check_file, &flags.options))
    }

    /// Runs the check. `interrupted` is polled in every long loop; once it is true, the run ends
    /// with exit code 2.
    pub fn run(&self, host: &mut dyn Host, interrupted: &(dyn Fn() -> bool + Sync)) -> Output {
        match &self.arguments {
            Arguments::Parsed(flags) => self.run_with(flags, host, interrupted),
            Arguments::WithResponseFiles(words) => words::expand_response_files(words, host)
                .map_err(UsageError::Invalid)
                .and_then(|words| Flags::parse(&self.command[0], &words))
                .map_or_else(UsageError::into_output, |flags| {
                    self.run_with(&flags, host, interrupted)
                }),
        }
    }

    fn run_with(
        &self,
        flags: &Flags,
        host: &mut dyn Host,
        interrupted: &dyn Fn() -> bool,
    ) -> Output {
        if let Some(text) = flags.about {
            return Output { stdout: text.into(), ..Output::default() };
        }
        let default = Style::default();
        let style = Style {
            color: flags.color.unwrap_or_else(|| host.stderr_is_terminal()),
            dump: flags.dump.unwrap_or(default.dump),
            dump_filter: flags.dump_filter,
            dump_context: flags.dump_context.unwrap_or(default.dump_context),
        };
        let mut output = Output::default();
        if let Err(error) = self.check(flags, &style, host, interrupted, &mut output) {
            output.exit_code = error.exit_code();
            output.stderr.extend(error.render(style.color));
            if error.kind() == ErrorKind::EmptyInput {
                output.stderr.extend(bytes![
                    "FileCheck command line:  ",
                    self.command.join(&b' '),
                    "\n"
                ]);
            }
        }
        output
    }

    fn check(
        &self,
        flags: &Flags,
        style: &Style,
        host: &mut dyn Host,
        interrupted: &dyn Fn() -> bool,
        output: &mut Output,
    ) -> Result<(), Error> {
        if flags.check_file.is_empty() {
            return Err(Error::unlocated(ErrorKind::Invalid, "<check-file> not specified"));
        }
        CheckFile::validate(&flags.options)?;
        let file = {
            let (name, mut reader) = open(host, "check", &flags.check_file)?;
            CheckFile::read(name, &mut reader, &flags.options, interrupted)?
        };
        output.resembles_unknown_directive = file.contents.saw_unknown_suffix;

        let report = open(host, "input", flags.input_file.as_deref().unwrap_or(b"-"))
            .and_then(|(name, mut reader)| {
                file.check_reader(name, &mut reader, self.tuning, interrupted)
            })
            .inspect_err(|_| {
                let mut printer = Printer::new(style.color);
                printer.problems(&file.contents.warnings, &file.sources());
                output.stderr = printer.output;
            })?;
        let stderr = render::report(&report, &flags.check_file, style, interrupted);
        if !stderr.is_empty() && interrupted() {
            return Err(Error::interrupted());
        }
        (output.exit_code, output.stderr) = (i32::from(!report.passed()), stderr);
        Ok(())
    }
}

/// Also returns the name that messages give the file.
fn open<'h, 'p>(
    host: &'h mut dyn Host,
    role: &str,
    path: &'p [u8],
) -> Result<(&'p [u8], Box<dyn Read + 'h>), Error> {
    let (name, reader) = match path {
        b"-" => (&b"<stdin>"[..], host.open_stdin()),
        _ => (path, host.open_file(&path.to_os_str_lossy())),
    };
    Ok((name, reader.map_err(|error| Error::unreadable(role, name, &error))?))
}
