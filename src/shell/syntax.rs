//! A command line as pipelines joined by `;`, `&&` and `||`, which all have one precedence.

use super::lexer::{self, Token, Word};
use crate::outcome::Line;

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub(super) pipelines: Vec<(Condition, Vec<Command>)>,
    /// What lit's parser accepts, and its shell then breaks on.
    pub(super) unsupported: Option<&'static str>,
}

/// When a pipeline runs, by the status of what came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Clone, Debug)]
pub(super) struct Command {
    /// Never empty.
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Debug)]
pub(super) struct Redirect {
    pub operator: &'static str,
    pub descriptor: Option<u32>,
    pub target: Word,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("the quote {0} is never closed")]
    UnclosedQuote(char),
    #[error("the line ends with a backslash that escapes nothing")]
    TrailingEscape,
    #[error("the word '{0}' has wildcards both inside and outside quotes")]
    MixedWildcards(String),
    #[error("a command is missing before '{0}'")]
    NoCommandBefore(&'static str),
    #[error("a command is missing after '{0}'")]
    NoCommandAfter(&'static str),
    #[error("a command's name is empty")]
    EmptyName,
    #[error("a file name is missing after '{0}'")]
    NoTarget(&'static str),
}

pub fn parse(line: &Line) -> Result<Parsed, ParseError> {
    let mut tokens = lexer::tokens(&line.command, !cfg!(windows))?.into_iter();
    let mut parsed = Parsed::default();
    let (mut condition, mut stages) = (Condition::Always, Vec::new());
    let mut last_operator = None;
    loop {
        let words = match (tokens.next(), last_operator) {
            (None, None) => return Ok(parsed),
            (None, Some(operator)) => return Err(ParseError::NoCommandAfter(operator)),
            (Some(Token::Word(name)), _) if name.text.is_empty() => {
                return Err(ParseError::EmptyName);
            }
            (Some(Token::Word(name)), _) => vec![name],
            (Some(Token::Control(operator) | Token::Redirect(operator, _)), _) => {
                return Err(ParseError::NoCommandBefore(operator));
            }
        };
        let mut command = Command { words, redirects: Vec::new() };
        last_operator = parsed.finish_command(&mut command, &mut tokens)?;
        stages.push(command);
        if last_operator == Some("|") {
            continue;
        }
        parsed.pipelines.push((condition, std::mem::take(&mut stages)));
        condition = match last_operator {
            Some("&&") => Condition::AfterSuccess,
            Some("||") => Condition::AfterFailure,
            _ => Condition::Always,
        };
        if last_operator == Some("&") {
            parsed.unsupported =
                Some("the internal shell cannot run commands in the background with '&'");
        }
    }
}

/// A pipeline, for code that reads a line without running it.
pub struct PipelineWords {
    pub condition: Condition,
    pub stages: Vec<Vec<String>>,
}

impl Parsed {
    pub fn words(&self) -> impl Iterator<Item = PipelineWords> {
        self.pipelines.iter().map(|(condition, commands)| PipelineWords {
            condition: *condition,
            stages: commands.iter().map(Command::written_words).collect(),
        })
    }

    /// Explains each piece of syntax in the line that only a POSIX shell understands.
    pub fn foreign_syntax(&self) -> impl Iterator<Item = String> {
        let commands = self.pipelines.iter().flat_map(|(_, commands)| commands);
        let unsupported = self.unsupported.map(str::to_owned);
        unsupported.into_iter().chain(commands.filter_map(Command::foreign_syntax))
    }

    /// Reads a command's arguments and redirections, and returns the operator that ends it.
    fn finish_command(
        &mut self,
        command: &mut Command,
        tokens: &mut impl Iterator<Item = Token>,
    ) -> Result<Option<&'static str>, ParseError> {
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) => command.words.push(word),
                Token::Control(operator) => return Ok(Some(operator)),
                Token::Redirect(operator, descriptor) => match tokens.next() {
                    Some(Token::Word(target)) if !target.text.is_empty() => {
                        command.redirects.push(Redirect { operator, descriptor, target });
                    }
                    Some(Token::Word(_)) | None => return Err(ParseError::NoTarget(operator)),
                    Some(_) => {
                        self.unsupported = Some(
                            "a redirection is followed by another operator; the internal shell has no \
                             '<<', '<<<', '&>>' or '>|'",
                        );
                    }
                },
            }
        }
        Ok(None)
    }
}

impl Command {
    pub fn written_words(&self) -> Vec<String> {
        self.words.iter().map(|word| word.text.clone()).collect()
    }

    /// Explains syntax in the command that only a POSIX shell understands.
    pub fn foreign_syntax(&self) -> Option<String> {
        let name = self.words[0].text.as_str();
        let is_identifier =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let lacks = |what: &str| Some(format!("the internal shell has no {what}"));
        if name.starts_with('(') || name == "{" {
            return lacks(&format!("subshells or groups, so '{name}' is taken for a program"));
        }
        if ["if", "for", "while", "until", "case", "unset", "set", "source"].contains(&name) {
            return lacks(&format!("'{name}' command"));
        }
        if name.split_once('=').is_some_and(|(variable, _)| is_identifier(variable)) {
            return lacks(&format!("assignments; write 'env {name} ...' or 'export {name}'"));
        }
        // The argument of `sh -c` is meant for a shell that does expand it.
        let own_words =
            self.words.iter().take_while(|word| !["sh", "bash"].contains(&word.text.as_str()));
        let targets = self.redirects.iter().map(|redirect| &redirect.target);
        let word = own_words.chain(targets).find(|word| word.looks_expandable)?;
        lacks(&format!(
            "variables or command substitution, so '{}' is passed as written",
            word.text
        ))
    }
}
