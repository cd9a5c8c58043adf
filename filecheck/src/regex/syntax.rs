//! Parses POSIX extended regexes, accepting and refusing what LLVM's `regcomp` does.

use super::bracket;
use super::set::ByteSet;
use crate::cursor::Cursor;
use crate::limits::MAX_NESTING;

const MAX_COUNT: usize = 255;
/// The `max` of a repetition that has none.
pub(crate) const UNBOUNDED: usize = usize::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SyntaxError {
    #[error("invalid collating element")]
    CollatingElement,
    #[error("invalid character class")]
    Class,
    #[error("trailing backslash (\\)")]
    TrailingBackslash,
    #[error("invalid backreference number")]
    BackReference,
    #[error("brackets ([ ]) not balanced")]
    Brackets,
    #[error("parentheses not balanced")]
    Parentheses,
    #[error("braces not balanced")]
    Braces,
    #[error("invalid repetition count(s)")]
    Count,
    #[error("invalid character range")]
    Range,
    #[error("repetition-operator operand invalid")]
    NothingToRepeat,
    #[error("empty (sub)expression")]
    Empty,
    #[error("groups nest more than {MAX_NESTING} deep")]
    TooDeep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assertion {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

impl Assertion {
    #[inline]
    pub fn holds(self, haystack: &[u8], at: usize) -> bool {
        let (before, after) = (haystack[..at].last(), haystack.get(at));
        let in_word =
            |byte: Option<&u8>| byte.is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_');
        match self {
            Self::LineStart => matches!(before, None | Some(b'\n')),
            Self::LineEnd => matches!(after, None | Some(b'\n')),
            Self::WordStart => !in_word(before) && in_word(after),
            Self::WordEnd => in_word(before) && !in_word(after),
        }
    }

    /// In a regex with back-references, LLVM sees no line after the input's last newline.
    pub fn holds_with_back_references(self, haystack: &[u8], at: usize) -> bool {
        let is_past_last_line = matches!(self, Self::LineStart) && at == haystack.len() && at > 0;
        !is_past_last_line && self.holds(haystack, at)
    }

    pub fn is_about_words(self) -> bool {
        matches!(self, Self::WordStart | Self::WordEnd)
    }
}

/// A group is no node, only two marks in its sequence: LLVM divides a match among the elements of
/// a sequence without regard to the parentheses around them.
#[derive(Debug)]
pub(crate) enum Node {
    /// Stands for both cases of a letter when case is ignored.
    Byte(u8),
    Set(ByteSet),
    Assert(Assertion),
    Open(usize),
    Close(usize),
    Either(Vec<Vec<Node>>),
    Repeat {
        body: Vec<Node>,
        min: usize,
        max: usize,
    },
    BackReference(usize),
}

#[derive(Debug, Default)]
pub(crate) struct Syntax {
    pub nodes: Vec<Node>,
    pub groups: usize,
    pub can_match_newline: bool,
    pub has_back_references: bool,
    /// How many `^` and `$` it is written with.
    pub line_starts: usize,
    pub line_ends: usize,
}

impl Syntax {
    pub fn parse(text: &[u8], ignore_case: bool) -> Result<Self, SyntaxError> {
        let mut parser = Parser {
            cursor: Cursor::new(text, 0..text.len()),
            ignore_case,
            open_groups: Vec::new(),
            syntax: Self::default(),
        };
        let mut nodes = Vec::with_capacity(text.len());
        parser.alternatives(&mut nodes)?;
        Ok(Self { nodes, ..parser.syntax })
    }
}

/// Appends a regex that matches `text`, spelt as LLVM spells it.
pub(crate) fn escape(text: &[u8], regex: &mut Vec<u8>) {
    for &byte in text {
        if matches!(byte, b'('..=b'+' | b'['..=b'^' | b'{'..=b'}' | b'$' | b'?' | b'.' | 0) {
            regex.push(b'\\');
        }
        regex.push(byte);
    }
}

struct Parser<'t> {
    cursor: Cursor<'t>,
    ignore_case: bool,
    open_groups: Vec<usize>,
    syntax: Syntax,
}

impl Parser<'_> {
    fn alternatives(&mut self, nodes: &mut Vec<Node>) -> Result<(), SyntaxError> {
        let start = nodes.len();
        let mut branches = Vec::new();
        loop {
            while let Some(byte) = self.cursor.peek()
                && byte != b'|'
                && (byte != b')' || self.open_groups.is_empty())
            {
                self.cursor.advance(1);
                let atom = nodes.len();
                self.atom(byte, nodes)?;
                if self.at_repetition() {
                    if byte == b'^' {
                        return Err(SyntaxError::NothingToRepeat);
                    }
                    let (min, max) = self.repetition()?;
                    let body = nodes.split_off(atom);
                    if max > 0 {
                        nodes.push(Node::Repeat { body, min, max });
                    }
                }
            }
            if nodes.len() == start {
                return Err(SyntaxError::Empty);
            }
            if !self.cursor.eat(b"|") {
                break;
            }
            branches.push(nodes.split_off(start));
        }
        if !branches.is_empty() {
            branches.push(nodes.split_off(start));
            nodes.push(Node::Either(branches));
        }
        Ok(())
    }

    fn atom(&mut self, first: u8, nodes: &mut Vec<Node>) -> Result<(), SyntaxError> {
        let node = match first {
            b'(' => self.group(nodes)?,
            b')' => return Err(SyntaxError::Parentheses),
            b'*' | b'+' | b'?' => return Err(SyntaxError::NothingToRepeat),
            b'{' if self.at_digit() => return Err(SyntaxError::NothingToRepeat),
            b'^' => Node::Assert(Assertion::LineStart),
            b'$' => Node::Assert(Assertion::LineEnd),
            b'.' => Node::Set(ByteSet::ALL_BUT_NEWLINE),
            b'[' if self.cursor.eat(b"[:<:]]") => Node::Assert(Assertion::WordStart),
            b'[' if self.cursor.eat(b"[:>:]]") => Node::Assert(Assertion::WordEnd),
            b'[' => Node::Set(bracket::parse(&mut self.cursor, self.ignore_case)?),
            b'\\' => match self.cursor.take().ok_or(SyntaxError::TrailingBackslash)? {
                digit @ b'1'..=b'9' => self.back_reference(usize::from(digit - b'0'))?,
                byte => Node::Byte(byte),
            },
            byte => Node::Byte(byte),
        };
        self.syntax.line_starts += usize::from(first == b'^');
        self.syntax.line_ends += usize::from(first == b'$');
        self.syntax.can_match_newline |= match node {
            Node::Byte(byte) => byte == b'\n',
            Node::Set(set) => set.contains(b'\n'),
            _ => false,
        };
        nodes.push(node);
        Ok(())
    }

    /// Appends all of a group but its closing mark, which it returns.
    fn group(&mut self, nodes: &mut Vec<Node>) -> Result<Node, SyntaxError> {
        if self.open_groups.len() == MAX_NESTING {
            return Err(SyntaxError::TooDeep);
        }
        self.syntax.groups += 1;
        let group = self.syntax.groups;
        nodes.push(Node::Open(group));
        if !matches!(self.cursor.peek(), None | Some(b')')) {
            self.open_groups.push(group);
            self.alternatives(nodes)?;
            self.open_groups.pop();
        }
        if self.cursor.eat(b")") { Ok(Node::Close(group)) } else { Err(SyntaxError::Parentheses) }
    }

    fn back_reference(&mut self, group: usize) -> Result<Node, SyntaxError> {
        if group > self.syntax.groups || self.open_groups.contains(&group) {
            return Err(SyntaxError::BackReference);
        }
        self.syntax.has_back_references = true;
        Ok(Node::BackReference(group))
    }

    fn at_digit(&self) -> bool {
        matches!(self.cursor.peek(), Some(b'0'..=b'9'))
    }

    fn at_repetition(&self) -> bool {
        matches!(self.cursor.rest(), [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repetition(&mut self) -> Result<(usize, usize), SyntaxError> {
        match self.cursor.take() {
            Some(b'*') => return Ok((0, UNBOUNDED)),
            Some(b'+') => return Ok((1, UNBOUNDED)),
            Some(b'?') => return Ok((0, 1)),
            _ => {}
        }
        let min = self.count()?;
        let max = if !self.cursor.eat(b",") {
            min
        } else if self.at_digit() {
            self.count()?
        } else {
            UNBOUNDED
        };
        if min <= max && self.cursor.eat(b"}") {
            Ok((min, max))
        } else if min > max || self.cursor.rest().contains(&b'}') {
            Err(SyntaxError::Count)
        } else {
            Err(SyntaxError::Braces)
        }
    }

    fn count(&mut self) -> Result<usize, SyntaxError> {
        self.cursor.decimal().filter(|&count| count <= MAX_COUNT).ok_or(SyntaxError::Count)
    }
}
