//! Splits a command line into words and operators, with the oddities of lit's `ShLexer`.

use std::iter::Peekable;
use std::str::Chars;

use super::ParseError;
use crate::tools::python_style::is_space;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// With quotes and escapes removed.
    pub text: String,
    pub is_glob: bool,
    /// Whether a POSIX shell would have expanded part of it, as in `$NAME` or `$(command)`.
    pub looks_expandable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Word(Word),
    /// One of `|`, `;`, `&`, `&&` and `||`.
    Control(&'static str),
    /// A redirection's operator, with the descriptor written before it.
    Redirect(&'static str, Option<u32>),
}

/// `escapes` is false on Windows, where a backslash outside quotes is an ordinary character.
pub fn tokens(line: &str, escapes: bool) -> Result<Vec<Token>, ParseError> {
    let mut lexer = Lexer { rest: line.chars().peekable(), escapes };
    let mut tokens = Vec::new();
    while let Some(first) = lexer.rest.next() {
        if !is_space(first) {
            tokens.push(lexer.token(first)?);
        }
    }
    Ok(tokens)
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    escapes: bool,
}

impl Lexer<'_> {
    fn token(&mut self, first: char) -> Result<Token, ParseError> {
        Ok(match first {
            ';' => Token::Control(";"),
            '|' if self.eat('|') => Token::Control("||"),
            '|' => Token::Control("|"),
            '&' if self.eat('&') => Token::Control("&&"),
            '&' if self.eat('>') => Token::Redirect("&>", None),
            '&' => Token::Control("&"),
            '<' | '>' => Token::Redirect(self.redirect(first), None),
            _ => return self.word(first),
        })
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.next_if_eq(&expected).is_some()
    }

    fn redirect(&mut self, first: char) -> &'static str {
        match first {
            '>' if self.eat('&') => ">&",
            '>' if self.eat('>') => ">>",
            '>' => ">",
            _ if self.eat('&') => "<&",
            _ if self.eat('>') => "<<",
            _ => "<",
        }
    }

    /// lit takes a word's first character as it is: a backslash there escapes nothing, and a `*`
    /// there makes a glob only of a word that has no quotes or escapes and touches no operator.
    fn word(&mut self, first: char) -> Result<Token, ParseError> {
        let mut word = Word::default();
        let mut is_simple = !matches!(first, '\'' | '"' | '\\');
        let mut has_quoted_wildcard = false;
        match first {
            '\'' | '"' => self.quoted(first, &mut word)?,
            _ => self.push_active(first, &mut word),
        }
        while let Some(next) =
            self.rest.next_if(|next| !is_space(*next) && !"|&;<>".contains(*next))
        {
            is_simple &= !matches!(next, '\'' | '"' | '\\');
            match next {
                '\'' | '"' => {
                    let start = word.text.len();
                    self.quoted(next, &mut word)?;
                    has_quoted_wildcard |= word.text[start..].contains(is_wildcard);
                }
                '\\' if self.escapes => {
                    word.text.push(self.rest.next().ok_or(ParseError::TrailingEscape)?)
                }
                _ => {
                    word.is_glob |= is_wildcard(next);
                    self.push_active(next, &mut word);
                }
            }
        }
        let is_number =
            !word.text.is_empty() && word.text.bytes().all(|byte| byte.is_ascii_digit());
        if let Some(operator) = self.rest.next_if(|next| is_number && matches!(next, '<' | '>')) {
            let descriptor = word.text.parse().unwrap_or(u32::MAX);
            return Ok(Token::Redirect(self.redirect(operator), Some(descriptor)));
        }
        if word.is_glob && has_quoted_wildcard {
            return Err(ParseError::MixedWildcards(word.text));
        }
        is_simple &= self.rest.peek().is_none_or(|next| is_space(*next));
        word.is_glob |= is_simple && is_wildcard(first);
        Ok(Token::Word(word))
    }

    fn quoted(&mut self, quote: char, word: &mut Word) -> Result<(), ParseError> {
        loop {
            match self.rest.next().ok_or(ParseError::UnclosedQuote(quote))? {
                next if next == quote => return Ok(()),
                next if quote == '\'' => word.text.push(next),
                '\\' => word
                    .text
                    .push(self.rest.next_if(|next| "\"\\$".contains(*next)).unwrap_or('\\')),
                next => self.push_active(next, word),
            }
        }
    }

    /// Adds a character that stands where a POSIX shell would give `$` and `` ` `` a meaning.
    fn push_active(&mut self, character: char, word: &mut Word) {
        let starts_name = |next: &char| next.is_ascii_alphabetic() || "_{(?".contains(*next);
        word.looks_expandable |=
            character == '`' || character == '$' && self.rest.peek().is_some_and(starts_name);
        word.text.push(character);
    }
}

fn is_wildcard(character: char) -> bool {
    matches!(character, '*' | '?')
}
