//! Where a command's three streams go.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::syntax::Redirect;
use super::{Abort, glob};
use crate::process;
use crate::text::python_repr;

/// The destination of standard output or standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Where standard output goes by default: the next stage, or the transcript.
    Out,
    /// The transcript's standard error.
    Err,
    /// An index into [`Redirections::files`].
    File(usize),
}

pub struct Redirections {
    pub input: Option<File>,
    /// For standard output and standard error.
    pub routes: [Route; 2],
    pub files: Vec<OutputFile>,
}

pub struct OutputFile {
    pub written_name: String,
    pub path: PathBuf,
    /// None once the command has it: a named pipe does not end while the runner holds it too.
    pub file: Option<File>,
}

impl OutputFile {
    pub fn take(&mut self) -> io::Result<File> {
        self.file.take().ok_or_else(|| io::ErrorKind::BrokenPipe.into())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Abort> {
        let written = self.file.iter().try_for_each(|mut file| file.write_all(bytes));
        written.map_err(|error| Abort::cannot("write", &error, &self.path))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Read,
    Write,
    Append,
}

impl Redirections {
    /// Opens only the files that are still in use after the last redirection, as lit does.
    pub fn open(
        redirects: &[Redirect],
        cwd: &Path,
        deadline: Option<Instant>,
    ) -> Result<Self, Abort> {
        let mut source = None;
        let mut routes = [Route::Out, Route::Err];
        for (index, redirect) in redirects.iter().enumerate() {
            match (redirect.operator, redirect.descriptor, redirect.target.text.as_str()) {
                ("<", None | Some(0), _) => source = Some(redirect),
                (">" | ">>", None | Some(1), _) => routes[0] = Route::File(index),
                (">" | ">>", Some(2), _) => routes[1] = Route::File(index),
                (">&", None | Some(1), "1") | (">&", Some(2), "2") => {}
                (">&", None | Some(1), "2") => routes[0] = routes[1],
                (">&", Some(2), "1") => routes[1] = routes[0],
                (">&" | "&>", None, _) => routes = [Route::File(index); 2],
                _ => return Err(unsupported(redirect)),
            }
        }
        let input = source.map(|redirect| open(redirect, Mode::Read, cwd, deadline)).transpose()?;
        let mut opened = Self { input: input.map(|(_, file)| file), routes, files: Vec::new() };
        for (stream, route) in routes.into_iter().enumerate() {
            let Route::File(index) = route else { continue };
            if stream == 0 || route != routes[0] {
                let redirect = &redirects[index];
                let mode = if redirect.operator == ">>" { Mode::Append } else { Mode::Write };
                let (path, file) = open(redirect, mode, cwd, deadline)?;
                opened.files.push(OutputFile {
                    written_name: redirect.target.text.clone(),
                    path,
                    file: Some(file),
                });
            }
            opened.routes[stream] = Route::File(opened.files.len() - 1);
        }
        Ok(opened)
    }
}

fn unsupported(redirect: &Redirect) -> Abort {
    let descriptor = redirect.descriptor.map(|number| format!(" {number}")).unwrap_or_default();
    let (operator, target) = (redirect.operator, python_repr(&redirect.target.text));
    Abort::refusal(format!("Unsupported redirect: (('{operator}',{descriptor}), {target})"))
}

fn open(
    redirect: &Redirect,
    mode: Mode,
    cwd: &Path,
    deadline: Option<Instant>,
) -> Result<(PathBuf, File), Abort> {
    let [name] = &glob::expand(&redirect.target, cwd)[..] else {
        return Err(Abort::refusal("Unsupported: glob in redirect expanded to multiple files"));
    };
    let path = if cfg!(windows) && name == "/dev/tty" { "CON".into() } else { cwd.join(name) };
    let failed = |error: io::Error| {
        Abort::cannot(&format!("redirect with '{}'", redirect.operator), &error, &path)
    };
    // LLVM's tools take `NUL` for a console, and will not write binary output to it.
    if cfg!(windows) && name == "/dev/null" {
        return Ok((PathBuf::new(), tempfile::tempfile().map_err(failed)?));
    }
    let mut options = File::options();
    match mode {
        Mode::Read => options.read(true),
        Mode::Write => options.write(true).create(true).truncate(true),
        // MSYS programs cannot write to a handle that may only append.
        Mode::Append => options.write(true).create(true).append(cfg!(unix)),
    };
    let mut file = process::open_unless_halted(&options, &path, deadline).map_err(failed)??;
    if mode == Mode::Append {
        // Pipes and terminals have no end to seek to.
        let _ = file.seek(SeekFrom::End(0));
    } else if mode == Mode::Read && file.metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return Err(failed(io::ErrorKind::IsADirectory.into()));
    }
    Ok((path, file))
}
