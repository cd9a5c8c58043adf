//! lit's commands are Python, and their options, paths and messages show it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::paths;
use crate::text::python_repr;

/// A command line as `getopt.gnu_getopt` splits it.
pub struct Options<'a> {
    /// Each option's letter or full name, with its value if it takes one.
    pub given: Vec<(String, String)>,
    pub operands: Vec<&'a OsStr>,
}

impl<'a> Options<'a> {
    /// In `letters`, a colon follows each option that takes a value. No long option does.
    pub fn parse(args: &'a [OsString], letters: &str, long: &[&str]) -> Result<Self, String> {
        let mut options = Self { given: Vec::new(), operands: Vec::new() };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let text = arg.to_string_lossy();
            if text == "--" {
                options.operands.extend(args.by_ref().map(OsString::as_os_str));
            } else if let Some(written) = text.strip_prefix("--") {
                options.given.push((long_option(written, long)?.to_owned(), String::new()));
            } else if let Some(cluster) = text.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                let mut cluster = cluster.chars();
                while let Some(letter) = cluster.next() {
                    let known = letters.split_once(letter).filter(|_| letter != ':');
                    let (_, after) = known.ok_or(format!("option -{letter} not recognized"))?;
                    let mut value = String::new();
                    if after.starts_with(':') {
                        value = cluster.by_ref().collect();
                        if value.is_empty() {
                            let next =
                                args.next().ok_or(format!("option -{letter} requires argument"))?;
                            value = next.to_string_lossy().into_owned();
                        }
                    }
                    options.given.push((letter.to_string(), value));
                }
            } else {
                options.operands.push(arg);
            }
        }
        Ok(options)
    }

    pub fn has(&self, name: &str) -> bool {
        self.last(name).is_some()
    }

    pub fn last(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }
}

fn long_option<'a>(written: &str, known: &[&'a str]) -> Result<&'a str, String> {
    let name = written.split('=').next().unwrap_or(written);
    let found = known.iter().find(|known| known.starts_with(name));
    let found = found.ok_or(format!("option --{name} not recognized"))?;
    if name != written {
        return Err(format!("option --{found} must not have an argument"));
    }
    Ok(found)
}

/// An error as Python's `OSError` words it.
pub fn os_error(error: &io::Error, path: impl AsRef<Path>) -> String {
    let path = python_repr(&path.as_ref().to_string_lossy());
    let words = system_words(error);
    match error.raw_os_error() {
        Some(code) if cfg!(unix) => format!("[Errno {code}] {words}: {path}"),
        _ if error.kind() == io::ErrorKind::NotFound => {
            format!("[Errno 2] No such file or directory: {path}")
        }
        Some(code) => format!("[WinError {code}] {}: {path}", words.trim_end_matches('.')),
        None => format!("{words}: {path}"),
    }
}

/// The system's own description of an error, without its number.
pub fn system_words(error: &io::Error) -> String {
    let mut words = error.to_string();
    words.truncate(words.find(" (os error ").unwrap_or(words.len()));
    words
}

/// `path` made absolute as `lit.util.abs_path_preserve_drive` does it: on Unix, a relative path has
/// its links resolved as far as it exists.
pub fn resolved(cwd: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if path.is_absolute() {
        return path.to_owned();
    }
    paths::canonical(&cwd.join(path))
}

/// Whether Python's `str.isspace` holds.
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

/// Turns `\r\n` and `\r` into `\n`, as reading in text mode does.
pub fn universal_newlines(bytes: &mut Vec<u8>) {
    if memchr::memchr(b'\r', bytes).is_none() {
        return;
    }
    let mut after_return = false;
    bytes.retain_mut(|byte| {
        let is_kept = !(after_return && *byte == b'\n');
        after_return = *byte == b'\r';
        if after_return {
            *byte = b'\n';
        }
        is_kept
    });
}
