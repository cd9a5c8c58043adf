//! lit's `diff`.

mod hunks;
mod matcher;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Io;
use super::python_style::{Options, is_space, os_error, resolved};
use crate::pattern::Pattern;
use hunks::Style;

struct Comparison {
    style: Style,
    context: usize,
    strips_returns: bool,
    /// What each run of spaces within a line becomes, under `-b` and `-w`.
    spacing: Option<&'static str>,
    ignored: Option<&'static Pattern>,
}

enum Trouble {
    Reading(io::Error, PathBuf),
    Writing(io::Error),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Writing(error)
    }
}

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let options = match Options::parse(&args[1..], "wbuI:U:r", &["strip-trailing-cr"]) {
        Ok(options) => options,
        Err(reason) => return io.fail(format!("Unsupported: 'diff': {reason}\n")),
    };
    let comparison = match Comparison::new(&options) {
        Ok(comparison) => comparison,
        Err(reason) => return io.fail(format!("Error: {reason}\n")),
    };
    let [left, right] = options.operands[..] else {
        return io.fail("Error: missing or extra operand\n");
    };
    let compared = if !options.has("r") {
        comparison.files([left, right], io)
    } else if left == "-" || right == "-" {
        return io.fail("Error: cannot recursively compare '-'\n");
    } else {
        comparison.trees([left, right].map(|path| shown_path(io.cwd, path)), io)
    };
    match compared {
        Ok(differ) => Ok(differ.into()),
        Err(Trouble::Writing(error)) => Err(error),
        Err(Trouble::Reading(error, path)) => {
            io.note_shortage(&error);
            io.fail(format!("Error: 'diff' command failed, {}\n", os_error(&error, path)))
        }
    }
}

fn shown_path(cwd: &Path, operand: &OsStr) -> PathBuf {
    if operand == "-" { operand.into() } else { resolved(cwd, operand) }
}

impl Comparison {
    fn new(options: &Options) -> Result<Self, String> {
        let context = options.last("U").map_or(Ok(3), |lines| {
            lines.trim().parse::<u32>().map_err(|_| format!("invalid '-U' argument: {lines}"))
        })?;
        let ignored = options.last("I").map(|pattern| {
            Pattern::checked(&format!(r"\A(?:{pattern})"))
                .map_err(|error| format!("invalid '-I' argument: {error}"))
        });
        Ok(Self {
            style: if options.has("u") || options.has("U") {
                Style::Unified
            } else {
                Style::Context
            },
            context: context as usize,
            strips_returns: options.has("strip-trailing-cr"),
            spacing: options.has("w").then_some("").or(options.has("b").then_some(" ")),
            ignored: ignored.transpose()?,
        })
    }

    /// Prints how two files differ, and says whether they do.
    fn files(&self, operands: [&OsStr; 2], io: &mut Io) -> Result<bool, Trouble> {
        let cwd = io.cwd;
        let mut read = |operand| {
            io.read_operand(operand)
                .map_err(|error| Trouble::Reading(error, shown_path(cwd, operand)))
        };
        let (left, right) = (read(operands[0])?, read(operands[1])?);
        if left == right {
            return Ok(false);
        }
        // Unless both files are UTF-8, lit ignores every option but `-U`.
        let (style, lines) = match (str::from_utf8(&left), str::from_utf8(&right)) {
            (Ok(left), Ok(right)) => (self.style, [left, right].map(|text| self.text_lines(text))),
            _ => {
                let lines = [&left, &right]
                    .map(|bytes| bytes.lines_with_terminator().map(Cow::from).collect());
                (Style::Unified, lines)
            }
        };
        if lines[0] == lines[1] {
            return Ok(false);
        }
        let matches = matcher::matching_runs(&lines[0], &lines[1], io.deadline);
        let names = operands.map(|operand| shown_path(cwd, operand));
        io.stdout
            .write_all(hunks::render(style, &names, &lines, &matches, self.context).as_bytes())?;
        Ok(true)
    }

    fn text_lines<'a>(&self, text: &'a str) -> Vec<Cow<'a, [u8]>> {
        let lines = text.split_inclusive('\n').filter(|line| !self.ignores(line));
        let normalised = lines.map(|line| match (self.spacing, line.strip_suffix("\r\n")) {
            (Some(spacing), _) => {
                let words: Vec<_> = line.split(is_space).filter(|word| !word.is_empty()).collect();
                (words.join(spacing) + "\n").into_bytes().into()
            }
            (None, Some(bare)) if self.strips_returns => format!("{bare}\n").into_bytes().into(),
            _ => line.as_bytes().into(),
        });
        normalised.collect()
    }

    /// In Python, `$` also matches before a line's newline.
    fn ignores(&self, line: &str) -> bool {
        let Some(pattern) = self.ignored else { return false };
        let matches = |text| pattern.is_found_in(text).unwrap_or(false);
        matches(line) || line.strip_suffix('\n').is_some_and(matches)
    }

    fn trees(&self, [left, right]: [PathBuf; 2], io: &mut Io) -> Result<bool, Trouble> {
        if crate::process::halt_due(io.deadline).is_some() {
            return Ok(true);
        }
        let (left_kind, right_kind) = (kind_of(&left)?, kind_of(&right)?);
        match (left_kind == FOLDER, right_kind == FOLDER) {
            (false, false) => return self.files([left.as_os_str(), right.as_os_str()], io),
            (true, true) => {}
            _ => {
                let (left, right) = (left.display(), right.display());
                writeln!(
                    io.stdout,
                    "File {left} is a {left_kind} while file {right} is a {right_kind}"
                )?;
                return Ok(true);
            }
        }
        let (in_left, in_right) = (names_in(&left)?, names_in(&right)?);
        let mut differ = false;
        for name in in_left.union(&in_right) {
            if in_left.contains(name) && in_right.contains(name) {
                differ |= self.trees([left.join(name), right.join(name)], io)?;
            } else {
                let folder = if in_left.contains(name) { &left } else { &right };
                writeln!(io.stdout, "Only in {}: {}", folder.display(), name.display())?;
                differ = true;
            }
        }
        Ok(differ)
    }
}

const FOLDER: &str = "directory";

fn kind_of(path: &Path) -> Result<&'static str, Trouble> {
    match fs::metadata(path).map_err(|error| Trouble::Reading(error, path.to_owned()))? {
        found if found.is_dir() => Ok(FOLDER),
        found if found.len() == 0 => Ok("regular empty file"),
        _ => Ok("regular file"),
    }
}

fn names_in(folder: &Path) -> Result<BTreeSet<OsString>, Trouble> {
    let names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    names.map_err(|error| Trouble::Reading(error, folder.to_owned()))
}
