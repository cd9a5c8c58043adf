//! LLVM's `split-file`, which writes each `#--- name` part of a file to a file of that name.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::Path;

use bstr::ByteSlice;

use super::Io;
use super::python_style::system_words;

const USAGE: &str = "usage: split-file [--leading-lines | --no-leading-lines] FILE FOLDER\n";

struct Request<'a> {
    keeps_line_numbers: bool,
    operands: Vec<&'a OsStr>,
}

struct Part<'a> {
    name: &'a [u8],
    lines_before: usize,
    text: std::ops::Range<usize>,
}

pub fn understands(args: &[OsString]) -> bool {
    parse(args).is_ok_and(|request| request.operands.len() <= 2)
}

fn parse(args: &[OsString]) -> Result<Request<'_>, &OsStr> {
    let mut request = Request { keeps_line_numbers: false, operands: Vec::new() };
    let mut args = args[1..].iter().map(OsString::as_os_str);
    while let Some(arg) = args.next() {
        match arg.as_encoded_bytes() {
            b"--" => request.operands.extend(args.by_ref()),
            b"--leading-lines" | b"-leading-lines" => request.keeps_line_numbers = true,
            b"--no-leading-lines" | b"-no-leading-lines" => {}
            [b'-', _, ..] => return Err(arg),
            _ => request.operands.push(arg),
        }
    }
    Ok(request)
}

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let request = match parse(args) {
        Ok(request) => request,
        Err(flag) if flag == "--help" => return io.stdout.write_all(USAGE.as_bytes()).map(|()| 0),
        Err(flag) => {
            return io.fail(format!(
                "split-file: error: unknown argument '{}'\n{USAGE}",
                flag.display()
            ));
        }
    };
    let result = match request.operands[..] {
        [] => Err(fatal("input filename is not specified")),
        [_] => Err(fatal("output directory is not specified")),
        [input, folder] => split(input, folder, request.keeps_line_numbers, io),
        _ => Err(fatal("too many positional arguments")),
    };
    result.map_or_else(|message| io.fail(message), |()| Ok(0))
}

fn fatal(message: impl std::fmt::Display) -> String {
    format!("split-file: error: {message}\n")
}

fn failure(path: &OsStr, error: &io::Error) -> String {
    fatal(format_args!("{}: {}", path.display(), system_words(error)))
}

fn split(
    input: &OsStr,
    output: &OsStr,
    keeps_line_numbers: bool,
    io: &mut Io,
) -> Result<(), String> {
    let text = io.read_operand(input).map_err(|error| failure(input, &error))?;
    let folder = io.cwd.join(output);
    make_way(&folder).map_err(|error| failure(output, &error))?;
    let parts = find_parts(&text, input)?;
    let line_end = line_ending(&text);
    for part in parts {
        let mut contents = line_end.repeat(if keeps_line_numbers { part.lines_before } else { 0 });
        contents.extend_from_slice(&text[part.text]);
        let name = part.name.trim_start_with(std::path::is_separator).to_path_lossy();
        write_with_folders(&folder.join(name), &contents).map_err(|error| {
            io.note_shortage(&error);
            failure(input, &error)
        })?;
    }
    Ok(())
}

/// Removes a file that stands where the output folder will be.
fn make_way(folder: &Path) -> io::Result<()> {
    match fs::metadata(folder) {
        Ok(found) if found.is_dir() => Ok(()),
        Ok(found) if found.is_file() => fs::remove_file(folder),
        Ok(_) => Err(io::Error::other("output cannot be a special file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

fn write_with_folders(path: &Path, contents: &[u8]) -> io::Result<()> {
    match (fs::write(path, contents), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            fs::write(path, contents)
        }
        (result, _) => result,
    }
}

/// The line ending that the first carriage return belongs to.
fn line_ending(text: &[u8]) -> &'static [u8] {
    match text.find_byte(b'\r') {
        None => b"\n",
        Some(at) if text.get(at + 1) == Some(&b'\n') => b"\r\n",
        Some(at) if text[..at].ends_with(b"\n") => b"\n\r",
        Some(_) => b"\r",
    }
}

fn find_parts<'a>(text: &'a [u8], input: &OsStr) -> Result<Vec<Part<'a>>, String> {
    let mut parts: Vec<Part> = Vec::new();
    let mut names = HashSet::new();
    let mut errors = String::new();
    let mut end = 0;
    // LLVM stops looking for separators at a NUL, and gives the rest to the last part.
    let searched = &text[..text.find_byte(0).unwrap_or(text.len())];
    for (number, whole_line) in (1..).zip(searched.lines_with_terminator()) {
        let start = end;
        end += whole_line.len();
        let line = whole_line.lines().next().unwrap_or_default();
        let Some(name) = part_name(line) else { continue };
        let is_space =
            |byte: Option<&u8>| byte.is_some_and(|byte| b" \t\n\x0b\x0c\r".contains(byte));
        let problem = if name.is_empty() {
            "empty part name".to_owned()
        } else if is_space(name.first()) || is_space(name.last()) {
            "part name cannot have leading or trailing space".to_owned()
        } else if !names.insert(name) {
            format!("'{}' occurs more than once", line.as_bstr())
        } else {
            if let Some(previous) = parts.last_mut() {
                previous.text.end = start;
            }
            let lines_before = number - usize::from(!whole_line.ends_with(b"\n"));
            let text = if end == searched.len() { end..end } else { end..text.len() };
            parts.push(Part { name, lines_before, text });
            continue;
        };
        errors += &format!("{}:{number}: error: {problem}\n", input.display());
    }
    if parts.is_empty() {
        errors += &fatal(format_args!("{}: no part separator was found", input.display()));
    }
    if errors.is_empty() { Ok(parts) } else { Err(errors) }
}

/// What follows a separator: `//` or any one byte, then `--- `.
fn part_name(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"//").or(line.get(1..))?.strip_prefix(b"--- ")
}
