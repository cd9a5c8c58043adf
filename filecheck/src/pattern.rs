//! Parses the pattern of a directive into text, regexes and variables.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memchr2;
use rustc_hash::FxHashMap;

use crate::cursor::{Cursor, is_blank};
use crate::directive::Kind;
use crate::numeric::NumericBlock;
use crate::options::Options;
use crate::problem::{Manner, Parsed, Problem, Span, bytes, refuse};
use crate::regex::{self, SyntaxError};
use crate::search::Fragment;
use crate::variables::{Name, Variable, Variables};

/// The fragment with no text, which is always the first.
const NO_REGEX: u32 = 0;
const MAX_BACK_REFERENCE: usize = 9;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Pattern {
    Fixed(Span),
    /// A range of `Patterns::pieces`.
    Pieces(Span),
    /// The end of the input, which bounds the last `CHECK-NOT`s.
    End,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Piece {
    Text(Span),
    Regex {
        fragment: u32,
        is_grouped: bool,
    },
    Define {
        variable: Variable,
        fragment: u32,
    },
    Use {
        variable: Variable,
        name: Span,
    },
    /// A use of what an earlier piece of the same pattern defines.
    Reuse {
        capture: u8,
        group: u8,
    },
    Number {
        block: u32,
        wildcard: u32,
    },
}

/// The parts of all of a file's patterns, kept together so that a pattern needs no allocation and
/// each distinct regex is parsed once.
#[derive(Debug)]
pub(crate) struct Patterns {
    pieces: Vec<Piece>,
    fragments: Vec<Fragment>,
    numbers: Vec<NumericBlock>,
}

impl Patterns {
    pub fn pieces(&self, pattern: Pattern) -> &[Piece] {
        match pattern {
            Pattern::Pieces(span) => &self.pieces[span.range()],
            Pattern::Fixed(_) | Pattern::End => &[],
        }
    }

    pub fn fragment(&self, index: u32) -> &Fragment {
        &self.fragments[index as usize]
    }

    pub fn number(&self, index: u32) -> &NumericBlock {
        &self.numbers[index as usize]
    }

    /// Whether a piece stands for the value of a variable or an expression.
    pub fn is_substitution(&self, piece: Piece) -> bool {
        match piece {
            Piece::Use { .. } => true,
            Piece::Number { block, .. } => self.number(block).expression.is_some(),
            _ => false,
        }
    }

    /// Writes pieces as the one regex that LLVM makes of them, with `values` for the substitutions.
    /// Also returns the group of each piece that defines a variable.
    pub fn to_regex(
        &self,
        pieces: &[Piece],
        text: &[u8],
        values: &[Cow<[u8]>],
    ) -> (Vec<u8>, Vec<usize>) {
        let (mut regex, mut captures, mut groups) = (Vec::with_capacity(128), Vec::new(), 0);
        let mut values = values.iter();
        for &piece in pieces {
            let (fragment, is_grouped, is_capture) = match piece {
                Piece::Text(span) => {
                    regex::escape(&text[span.range()], &mut regex);
                    continue;
                }
                Piece::Reuse { group, .. } => {
                    regex.extend([b'\\', b'0' + group]);
                    continue;
                }
                Piece::Regex { fragment, is_grouped } => (fragment, is_grouped, false),
                Piece::Define { fragment, .. } => (fragment, true, true),
                Piece::Use { .. } => (NO_REGEX, false, false),
                Piece::Number { block, wildcard } => {
                    let defines = self.number(block).defines.is_some();
                    (wildcard, defines, defines)
                }
            };
            groups += usize::from(is_grouped);
            captures.extend(is_capture.then_some(groups));
            regex.extend(is_grouped.then_some(b'('));
            regex.extend(&self.fragment(fragment).text);
            if self.is_substitution(piece)
                && let Some(value) = values.next()
            {
                regex::escape(value, &mut regex);
            }
            regex.extend(is_grouped.then_some(b')'));
            groups += self.fragment(fragment).groups;
        }
        (regex, captures)
    }
}

pub(crate) struct PatternParser<'t> {
    options: &'t Options,
    pub patterns: Patterns,
    pub variables: Variables<'t>,
    fragments: FxHashMap<Cow<'t, [u8]>, u32>,
    /// The groups of the current pattern so far, and how many of them define variables.
    groups: usize,
    captures: usize,
    /// The string variables that it defines, with their captures and groups.
    defined: Vec<(Variable, usize, usize)>,
}

impl<'t> PatternParser<'t> {
    pub fn new(options: &'t Options) -> Self {
        Self {
            options,
            patterns: Patterns {
                pieces: Vec::new(),
                fragments: vec![Fragment::empty()],
                numbers: Vec::new(),
            },
            variables: Variables::default(),
            fragments: FxHashMap::default(),
            groups: 0,
            captures: 0,
            defined: Vec::new(),
        }
    }

    pub fn parse(
        &mut self,
        mut cursor: Cursor<'t>,
        prefix: &str,
        kind: Kind,
        is_literal: bool,
        line: Option<usize>,
    ) -> Parsed<Pattern> {
        if !self.options.keeps_outer_blanks() {
            cursor.trim_end();
        }
        if cursor.is_empty() != (kind == Kind::Empty) {
            let what = if cursor.is_empty() {
                "empty check string"
            } else {
                "non-empty check string for empty check"
            };
            return refuse(cursor.at, format!("found {what} with prefix '{prefix}:'"));
        }
        let covers_line = self.options.match_full_lines && kind != Kind::Not;
        if kind != Kind::Empty
            && (is_literal || !covers_line && find_block(cursor.rest()).is_none())
        {
            return Ok(Pattern::Fixed(cursor.range().into()));
        }

        let first = self.patterns.pieces.len();
        (self.groups, self.captures) = (0, 0);
        self.defined.clear();
        if kind == Kind::Empty {
            self.regex(b"(\n$)", cursor.at, false)?;
        } else if covers_line {
            let strict = self.options.strict_whitespace;
            self.regex(if strict { b"^" } else { b"^ *" }, cursor.at, false)?;
            self.pieces(cursor, line)?;
            self.regex(if strict { b"$" } else { b" *$" }, cursor.at, false)?;
        } else {
            self.pieces(cursor, line)?;
        }
        Ok(Pattern::Pieces((first..self.patterns.pieces.len()).into()))
    }

    fn pieces(&mut self, mut cursor: Cursor<'t>, line: Option<usize>) -> Parsed<()> {
        // LLVM puts a regex in a group if there is a bar anywhere after its start.
        let last_bar = cursor.rest().rfind_byte(b'|').map(|offset| cursor.at + offset);
        while !cursor.is_empty() {
            let start = cursor.at;
            if cursor.eat(b"{{") {
                let Some(length) = cursor.rest().array_windows().position(|pair| pair == b"}}")
                else {
                    return refuse(start, "found start of regex string with no end '}}'");
                };
                let regex = cursor.split_off(length);
                self.regex(regex.rest(), regex.at, last_bar > Some(start))?;
                cursor.advance(2);
            } else if !cursor.rest().starts_with(b"[[[") && cursor.eat(b"[[") {
                let length = block_length(cursor)?;
                self.block(cursor.split_off(length), line)?;
                cursor.advance(2);
            } else {
                cursor.advance(1);
                cursor.advance(find_block(cursor.rest()).unwrap_or(cursor.rest().len()));
                self.patterns.pieces.push(Piece::Text((start..cursor.at).into()));
            }
        }
        Ok(())
    }

    fn regex(&mut self, text: &'t [u8], at: usize, is_grouped: bool) -> Parsed<()> {
        self.groups += usize::from(is_grouped);
        let fragment = self.fragment(text.into(), at)?;
        self.patterns.pieces.push(Piece::Regex { fragment, is_grouped });
        Ok(())
    }

    fn fragment(&mut self, text: Cow<'t, [u8]>, at: usize) -> Parsed<u32> {
        let index = match self.fragments.get(&text) {
            Some(&index) => index,
            None => {
                let invalid = |error: SyntaxError| refuse(at, format!("invalid regex: {error}"));
                let fragment = Fragment::new(&text, self.options.ignore_case).or_else(invalid)?;
                let index = self.patterns.fragments.len() as u32;
                self.patterns.fragments.push(fragment);
                self.fragments.insert(text, index);
                index
            }
        };
        self.groups += self.patterns.fragment(index).groups;
        Ok(index)
    }

    /// Parses what lies between `[[` and `]]`.
    fn block(&mut self, mut cursor: Cursor<'t>, line: Option<usize>) -> Parsed<()> {
        if cursor.eat(b"#") {
            return self.number(cursor, false, line);
        }
        let whole = cursor;
        let stop = cursor.rest().iter().position(|&byte| byte == b':' || is_blank(byte));
        if let Some(offset) = stop.filter(|&offset| is_blank(cursor.rest()[offset])) {
            return refuse(cursor.at + offset, "unexpected whitespace");
        }
        let name = Name::parse(&mut cursor)?;
        if stop.is_some() {
            if name.is_pseudo() || !cursor.eat(b":") {
                return refuse(name.at, "invalid name in string variable definition");
            }
            self.define(name, cursor)
        } else if name.is_pseudo() {
            self.number(whole, true, line)
        } else if cursor.is_empty() {
            self.use_variable(name)
        } else {
            refuse(name.at, "invalid name in string variable use")
        }
    }

    fn define(&mut self, name: Name<'t>, regex: Cursor<'t>) -> Parsed<()> {
        let variable = self.variables.declare_string(name, Manner::Plain)?;
        self.groups += 1;
        self.defined.push((variable, self.captures, self.groups));
        self.captures += 1;
        let fragment =
            if regex.is_empty() { NO_REGEX } else { self.fragment(regex.rest().into(), regex.at)? };
        self.patterns.pieces.push(Piece::Define { variable, fragment });
        Ok(())
    }

    fn use_variable(&mut self, name: Name<'t>) -> Parsed<()> {
        let (variable, _) = self.variables.look_up(name);
        let piece = match self.defined.iter().rfind(|(defined, ..)| *defined == variable) {
            None => Piece::Use { variable, name: name.span() },
            Some(&(_, capture, group @ ..=MAX_BACK_REFERENCE)) => {
                Piece::Reuse { capture: capture as u8, group: group as u8 }
            }
            Some(_) => {
                return refuse(
                    name.at,
                    format!("Can't back-reference more than {MAX_BACK_REFERENCE} variables"),
                );
            }
        };
        self.patterns.pieces.push(piece);
        Ok(())
    }

    fn number(&mut self, cursor: Cursor<'t>, is_legacy: bool, line: Option<usize>) -> Parsed<()> {
        let number = NumericBlock::parse(cursor, is_legacy, line, &mut self.variables)?;
        if let Some(variable) = number.defines {
            self.variables.declare_numeric(variable, number.format, line);
            self.groups += 1;
            self.captures += 1;
        }
        let wildcard = match number.expression {
            Some(_) => NO_REGEX,
            None => self.fragment(bytes![number.format.wildcard()].into(), cursor.at)?,
        };
        let block = self.patterns.numbers.len() as u32;
        self.patterns.numbers.push(number);
        self.patterns.pieces.push(Piece::Number { block, wildcard });
        Ok(())
    }
}

/// Finds the first `{{` or `[[`.
fn find_block(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'{', b'[', &text[at..])?;
        if text.get(at + 1) == Some(&text[at]) {
            return Some(at);
        }
        at += 1;
    }
}

/// Finds the `]]` that ends a block, passing over escapes and balanced brackets.
fn block_length(cursor: Cursor) -> Parsed<usize> {
    let text = cursor.rest();
    let (mut at, mut depth) = (0, 0);
    while let Some(byte) = text.get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' if text.get(at + 1) == Some(&b']') => return Ok(at),
            b']' => {
                let message = "missing closing \"]\" for regex variable";
                return Err(vec![Problem::new(cursor.at + at, message, Manner::ExitsWithOne)]);
            }
            _ => {}
        }
        at += 1;
    }
    refuse(cursor.at - 2, "Invalid substitution block, no ]] found")
}
