//! What lit reads off the front of a command before it looks for a program: `env`, `not` and `!`.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use super::lexer::Word;
use super::state::Variables;
use super::{Abort, State, builtins};
use crate::tools::python_style::universal_newlines;
use crate::tools::read_plain_file;

pub const READFILE: &str = "%{readfile:";

pub struct Prefixes<'a> {
    /// The words `not`, `--crash` and `!`, in order.
    pub negations: Vec<&'a str>,
    /// The variables, if `env` has been at them.
    pub variables: Option<Variables>,
    /// The command itself. Empty when `env` is to print the variables.
    pub rest: &'a [Word],
}

/// How a command's own status becomes the one that counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negation {
    None,
    /// A single `not`, which still fails on a crash.
    Strict,
    /// `!`, or any odd number of negations.
    Odd,
    Even,
}

impl<'a> Prefixes<'a> {
    pub fn read(words: &'a [Word], state: &State) -> Result<Self, Abort> {
        let mut read = Self { negations: Vec::new(), variables: None, rest: words };
        while let Some((first, mut rest)) = read.rest.split_first() {
            match first.text.as_str() {
                "env" => {
                    let variables = read.variables.get_or_insert_with(|| state.variables.clone());
                    rest = &rest[variables.apply(rest)..];
                }
                negation @ ("not" | "!") => {
                    read.negations.push(negation);
                    if negation == "not" && rest.first().is_some_and(|next| next.text == "--crash")
                    {
                        read.negations.push("--crash");
                        rest = &rest[1..];
                    }
                    if rest.is_empty() {
                        return Err(Abort::refusal(format!(
                            "Error: '{negation}' requires a subcommand"
                        )));
                    }
                }
                _ => break,
            }
            read.rest = rest;
        }
        Ok(read)
    }

    /// If so, the `not` program runs the command, and does all the negating.
    pub fn expects_crash(&self) -> bool {
        self.negations.contains(&"--crash")
    }

    /// The command's name, if it is one of the shell's own.
    pub fn builtin_name(&self) -> Option<&'a str> {
        Some(self.rest.first()?.text.as_str()).filter(|name| builtins::exists(name))
    }

    /// Refuses the prefixes that need a process to act on.
    pub fn allow_builtin(&self, name: &str) -> Result<(), Abort> {
        let prefix = self
            .variables
            .as_ref()
            .map(|_| "env")
            .or(self.expects_crash().then_some("not --crash"));
        prefix.map_or(Ok(()), |prefix| {
            Err(Abort::refusal(format!("Error: '{prefix}' cannot call '{name}'")))
        })
    }

    pub fn negation(&self) -> Negation {
        match self.negations[..] {
            [] => Negation::None,
            ["not"] => Negation::Strict,
            _ if self.expects_crash() => Negation::None,
            _ if self.negations.len() % 2 == 1 => Negation::Odd,
            _ => Negation::Even,
        }
    }
}

impl Negation {
    pub fn apply(self, status: i64) -> i64 {
        match self {
            Self::None => status,
            Self::Strict => (status <= 0).into(),
            Self::Odd => (status == 0).into(),
            Self::Even => (status != 0).into(),
        }
    }
}

/// Replaces each `%{readfile:PATH}` in `text` with what `replacement` gives for its path.
pub fn replace_readfiles<E>(
    mut text: &str,
    mut replacement: impl FnMut(&str) -> Result<String, E>,
) -> Result<String, E> {
    let mut replaced = String::new();
    while let Some((before, after)) = text.split_once(READFILE)
        && let Some((path, rest)) = after.split_once('}')
    {
        replaced += before;
        replaced += &replacement(path)?;
        text = rest;
    }
    Ok(replaced + text)
}

pub fn expand_readfiles<'a>(words: &'a [Word], cwd: &Path) -> Result<Cow<'a, [Word]>, Abort> {
    let mut expanded = Cow::Borrowed(words);
    for (index, word) in words.iter().enumerate() {
        if !word.is_glob && word.text.contains(READFILE) {
            expanded.to_mut()[index].text = with_files_read(&word.text, cwd)?;
        }
    }
    Ok(expanded)
}

pub fn with_files_read(text: &str, cwd: &Path) -> Result<String, Abort> {
    replace_readfiles(text, |path| read_text(&cwd.join(path)))
}

fn read_text(path: &Path) -> Result<String, Abort> {
    let text = read_plain_file(path).and_then(|mut bytes| {
        universal_newlines(&mut bytes);
        String::from_utf8(bytes).map_err(io::Error::other)
    });
    text.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Abort::refusal(format!(
            "File specified in readfile substitution does not exist: {}",
            path.display()
        )),
        _ => Abort::cannot("expand a readfile substitution", &error, path),
    })
}
