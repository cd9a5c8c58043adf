//! LLVM's `not`. It always has a process of its own: the shell inverts a plain `not` itself.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::python_style::system_words;
use super::{Io, Tool, args_to_run};
use crate::outcome::Ending;
use crate::process;

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let expects_crash = args.get(1).is_some_and(|flag| flag == "--crash");
    let words = &args[1 + usize::from(expects_crash)..];
    let Some(name) = words.first() else { return Ok(1) };
    let mut command = match (locate(Path::new(name)), Tool::named_by(name)) {
        (Some(program), _) => process::command(&program, words),
        (None, Some(tool)) => process::command(process::own_program()?, &args_to_run(tool, words)),
        (None, None) => {
            let reason = "No such file or directory";
            return io
                .fail(format!("error: unable to find `{}' in PATH: {reason}\n", name.display()));
        }
    };
    if expects_crash {
        make_crash_quiet(&mut command);
    }
    let crash = match command.status() {
        Ok(status) => match crash_report(status, expects_crash) {
            Some(report) => report,
            None => return Ok(i32::from(expects_crash || status.success())),
        },
        Err(error) if process::is_shortage(&error) => return Err(error),
        Err(error) => format!("posix_spawn failed: {}", system_words(&error)),
    };
    writeln!(io.stderr, "error: {crash}")?;
    Ok(i32::from(!expects_crash))
}

fn locate(name: &Path) -> Option<PathBuf> {
    if name.parent() != Some(Path::new("")) {
        return Some(name.to_owned());
    }
    let path = env::var_os("PATH")?;
    let without_extension = name.file_stem().filter(|_| cfg!(windows));
    process::find_program(name.as_os_str(), Some(&path))
        .or_else(|| process::find_program(without_extension?, Some(&path)))
}

/// Spares an expected crash its backtrace, report and core file.
fn make_crash_quiet(command: &mut Command) {
    for variable in ["LLVM_DISABLE_CRASH_REPORT", "LLVM_DISABLE_SYMBOLIZATION"] {
        if cfg!(windows) || env::var_os(variable).is_none() {
            command.env(variable, "1");
        }
    }
    process::prevent_core_files();
}

/// What LLVM says of a status that it takes for a crash.
fn crash_report(status: ExitStatus, expects_crash: bool) -> Option<String> {
    const ABORTED_ON_WINDOWS: i64 = 3;
    match process::ending_of(status) {
        Ending::Exited(code) if cfg!(windows) => {
            let is_exception = code & 0xbfff_0000 == 0x8000_0000;
            let aborted = expects_crash && code == ABORTED_ON_WINDOWS;
            (is_exception || aborted).then(String::new)
        }
        Ending::Exited(126) => Some("Program could not be executed".to_owned()),
        Ending::Exited(127) => Some("No such file or directory".to_owned()),
        _ => process::signal_description(status),
    }
}
