//! Gathers a run's arguments as lit does: the command line, then `LIT_OPTS`, with `@FILE`s read
//! and abbreviations written out.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::args::OWN_HEADING;
use crate::files::read_text;

/// How deep `@FILE`s may nest. It ends cycles too.
const FILE_DEPTH_LIMIT: usize = 16;

pub fn gather(typed: &[OsString], command: &clap::Command) -> Result<Vec<OsString>> {
    let from_environment = std::env::var_os("LIT_OPTS").unwrap_or_default();
    let from_environment = shlex::split(&from_environment.to_string_lossy())
        .context("LIT_OPTS has an unclosed quote")?;
    let mut words = Vec::new();
    for word in typed.iter().cloned().chain(from_environment.into_iter().map(Into::into)) {
        push_expanded(word, &mut words, 0)?;
    }
    for word in words.iter_mut().take_while(|word| *word != "--") {
        if let Some(whole) = word.to_str().and_then(|word| written_out(word, command)) {
            *word = whole.into();
        }
    }
    Ok(words)
}

fn push_expanded(word: OsString, words: &mut Vec<OsString>, depth: usize) -> Result<()> {
    let Some(file) = word.to_str().and_then(|word| word.strip_prefix('@')) else {
        words.push(word);
        return Ok(());
    };
    ensure!(depth < FILE_DEPTH_LIMIT, "'@{file}' is nested more than {FILE_DEPTH_LIMIT} deep");
    let text = read_text(Path::new(file))?;
    text.lines()
        .filter(|line| !line.is_empty())
        .try_for_each(|line| push_expanded(line.into(), words, depth + 1))
}

/// An abbreviation that is clear to lit stays clear, although our own options may share its start.
fn written_out(word: &str, command: &clap::Command) -> Option<String> {
    let option = word.strip_prefix("--")?;
    let (start, value) = option.split_at(option.find('=').unwrap_or(option.len()));
    if command.get_arguments().any(|arg| arg.get_long() == Some(start)) {
        return None;
    }
    let lits = command.get_arguments().filter(|arg| arg.get_help_heading() != Some(OWN_HEADING));
    let mut candidates =
        lits.filter_map(clap::Arg::get_long).filter(|long| long.starts_with(start));
    let only = candidates.next().filter(|_| candidates.next().is_none())?;
    Some(format!("--{only}{value}"))
}
