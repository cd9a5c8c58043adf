//! What a tool gets in place of a process's folder, environment and streams.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Instant;

use crate::process;

pub enum Input {
    Bytes(Vec<u8>),
    /// Text of which only the number of newlines is known. Only `count` gets this.
    Lines(u64),
    /// The standard input of this process, when it is the tool.
    Inherited,
}

impl Input {
    /// Takes what has not been read yet.
    pub fn reader(&mut self) -> Box<dyn Read> {
        match std::mem::replace(self, Self::Bytes(Vec::new())) {
            Self::Bytes(bytes) => Box::new(io::Cursor::new(bytes)),
            Self::Lines(count) => Box::new(io::repeat(b'\n').take(count)),
            Self::Inherited => Box::new(io::stdin()),
        }
    }

    pub fn into_unread(self) -> Vec<u8> {
        if let Self::Bytes(bytes) = self { bytes } else { Vec::new() }
    }

    pub fn read_all(&mut self) -> io::Result<Vec<u8>> {
        if let Self::Bytes(bytes) = self {
            return Ok(std::mem::take(bytes));
        }
        let mut bytes = Vec::new();
        self.reader().read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub struct Io<'a> {
    pub cwd: &'a Path,
    pub stdin: Input,
    pub stdout: &'a mut dyn Write,
    pub stderr: &'a mut dyn Write,
    pub filecheck_opts: Option<&'a OsStr>,
    pub deadline: Option<Instant>,
    /// Whether the tool has a process to itself, which can be killed if it blocks.
    pub is_standalone: bool,
    /// Set if the machine ran short of something. The tool's status then says nothing.
    pub shortage: Option<String>,
    /// Set if FileCheck saw what may be a directive of a later version.
    pub saw_unknown_directive: bool,
}

impl<'a> Io<'a> {
    pub fn new(
        cwd: &'a Path,
        stdin: Input,
        stdout: &'a mut dyn Write,
        stderr: &'a mut dyn Write,
    ) -> Self {
        Self {
            cwd,
            is_standalone: matches!(stdin, Input::Inherited),
            stdin,
            stdout,
            stderr,
            filecheck_opts: None,
            deadline: None,
            shortage: None,
            saw_unknown_directive: false,
        }
    }

    pub fn open(&mut self, path: impl AsRef<Path>) -> io::Result<File> {
        let path = self.cwd.join(path);
        let opened = if self.is_standalone { File::open(path) } else { open_plain_file(&path) };
        opened.inspect_err(|error| self.note_shortage(error))
    }

    pub fn read(&mut self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        read_to_end(self.open(path)?)
    }

    /// Reads a file, or standard input for `-`.
    pub fn read_operand(&mut self, operand: &OsStr) -> io::Result<Vec<u8>> {
        if operand == "-" { self.stdin.read_all() } else { self.read(operand) }
    }

    pub fn note_shortage(&mut self, error: &io::Error) {
        if process::is_shortage(error) {
            self.shortage = Some(error.to_string());
        }
    }

    /// Prints `message` as it is, and gives the status of a failure.
    pub fn fail(&mut self, message: impl AsRef<str>) -> io::Result<i32> {
        self.stderr.write_all(message.as_ref().as_bytes())?;
        Ok(1)
    }
}

/// Reads a file that cannot keep its reader waiting, as a device or a named pipe could.
pub fn read_plain_file(path: &Path) -> io::Result<Vec<u8>> {
    read_to_end(open_plain_file(path)?)
}

fn open_plain_file(path: &Path) -> io::Result<File> {
    let metadata = fs::metadata(path)?;
    if metadata.is_file() || metadata.is_dir() || path == Path::new("/dev/null") {
        return File::open(path);
    }
    Err(io::Error::other("not a regular file"))
}

fn read_to_end(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
