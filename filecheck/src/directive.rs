//! Finds the directives in a check file.

use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2};

use crate::cursor::{Cursor, is_space};
use crate::options::Options;
use crate::problem::{Parsed, bytes, refuse};

/// What a directive asks of the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `CHECK:`, and `CHECK-COUNT-1:`.
    Plain,
    /// `CHECK-NEXT:`
    Next,
    /// `CHECK-SAME:`
    Same,
    /// `CHECK-EMPTY:`
    Empty,
    /// `CHECK-NOT:`
    Not,
    /// `CHECK-DAG:`
    Dag,
    /// `CHECK-LABEL:`
    Label,
    /// `CHECK-COUNT-n:`, for `n` above one.
    Count(u32),
}

impl Kind {
    /// What follows the prefix, such as `-NEXT`, without any count.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Next => "-NEXT",
            Self::Same => "-SAME",
            Self::Empty => "-EMPTY",
            Self::Not => "-NOT",
            Self::Dag => "-DAG",
            Self::Label => "-LABEL",
            Self::Count(_) => "-COUNT",
        }
    }
}

/// A directive in a check file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Directive {
    /// Such as `CHECK`. An `--implicit-check-not` pattern has `IMPLICIT-CHECK`.
    pub prefix: String,
    /// What its suffix asks for.
    pub kind: Kind,
    /// Counted from one.
    pub line: usize,
}

/// Lists the directives that have one of the options' check prefixes, as FileCheck finds them.
/// It does not look at their patterns, and passes over malformed ones such as `CHECK_NEXT:`.
pub fn directives(text: &[u8], options: &Options) -> Vec<Directive> {
    let prefixes = options.effective_check_prefixes();
    let describe = |found: Found| Directive {
        prefix: prefixes[found.prefix].to_owned(),
        kind: found.kind,
        line: found.line,
    };
    Scanner::new(text, options).flatten().map(describe).collect()
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub(crate) struct Found<'t> {
    /// An index into the check prefixes.
    pub prefix: usize,
    pub kind: Kind,
    pub is_literal: bool,
    pub line: usize,
    /// Where the prefix starts.
    pub start: usize,
    pub pattern: Cursor<'t>,
}

enum Suffix {
    Directive { kind: Kind, is_literal: bool },
    Comment,
    BadCount,
    BadNot,
}

pub(crate) struct Scanner<'t> {
    text: &'t [u8],
    /// The check prefixes and then the comment prefixes, each with its next occurrence.
    prefixes: Vec<(Finder<'t>, Option<usize>)>,
    check_prefixes: usize,
    keeps_outer_blanks: bool,
    /// The end of the last word or directive that had a prefix in it.
    pub at: usize,
    line: usize,
    pub saw_unknown_suffix: bool,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t [u8], options: &'t Options) -> Self {
        let mut prefixes = options.effective_check_prefixes();
        let check_prefixes = prefixes.len();
        prefixes.extend(options.effective_comment_prefixes());
        let locate = |prefix: &'t str| {
            let finder = Finder::new(prefix);
            let first = finder.find(text).filter(|_| !prefix.is_empty());
            (finder, first)
        };
        Self {
            text,
            prefixes: prefixes.into_iter().map(locate).collect(),
            check_prefixes,
            keeps_outer_blanks: options.keeps_outer_blanks(),
            at: 0,
            line: 1,
            saw_unknown_suffix: false,
        }
    }

    /// The start and the index of the first prefix ahead; of several at one place, the longest.
    fn next_prefix(&mut self) -> Option<(usize, usize)> {
        let mut best: Option<(usize, usize, usize)> = None;
        for (index, (finder, next)) in self.prefixes.iter_mut().enumerate() {
            if next.is_some_and(|start| start < self.at) {
                *next = finder.find(&self.text[self.at..]).map(|offset| self.at + offset);
            }
            let (Some(start), length) = (*next, finder.needle().len()) else { continue };
            if best.is_none_or(|(first, longest, _)| {
                start < first || (start == first && length > longest)
            }) {
                best = Some((start, length, index));
            }
        }
        best.map(|(start, _, index)| (start, index))
    }
}

impl<'t> Iterator for Scanner<'t> {
    type Item = Parsed<Found<'t>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (start, prefix) = self.next_prefix()?;
            self.line += count_newlines(&self.text[self.at..start]);
            let name = &self.text[start..][..self.prefixes[prefix].0.needle().len()];
            let mut after_prefix = Cursor::new(self.text, start + name.len()..self.text.len());
            let mut cursor = after_prefix;
            let suffix = if self.text[..start].last().is_some_and(|&byte| is_word_byte(byte)) {
                None
            } else if prefix >= self.check_prefixes {
                cursor.eat(b":").then_some(Suffix::Comment)
            } else {
                let suffix = parse_suffix(&mut cursor);
                self.saw_unknown_suffix |= suffix.is_none() && resembles_suffix(after_prefix);
                suffix
            };
            let Some(suffix) = suffix else {
                after_prefix.take_while(is_word_byte);
                self.at = after_prefix.at;
                continue;
            };

            let spelling = &self.text[start..cursor.at];
            // LLVM takes a suffix that ends the file for the pattern.
            if cursor.is_empty() {
                cursor = after_prefix;
            }
            let after_suffix = cursor.at;
            if !self.keeps_outer_blanks {
                cursor.skip_blanks();
            }
            let length = memchr2(b'\n', b'\r', cursor.rest()).unwrap_or(cursor.rest().len());
            let pattern = cursor.split_off(length);
            self.at = cursor.at;

            return Some(match suffix {
                Suffix::Comment => continue,
                _ if after_prefix.peek() == Some(b'_') => {
                    refuse(start, bytes!["misspelled directive '", spelling, "'"])
                }
                Suffix::BadNot => {
                    refuse(after_suffix, bytes!["unsupported -NOT combo on prefix '", name, "'"])
                }
                Suffix::BadCount => refuse(
                    after_suffix,
                    bytes!["invalid count in -COUNT specification on prefix '", name, "'"],
                ),
                Suffix::Directive { kind, is_literal } => {
                    Ok(Found { prefix, kind, is_literal, line: self.line, start, pattern })
                }
            });
        }
    }
}

fn count_newlines(text: &[u8]) -> usize {
    // Directives are mostly a few bytes apart, too few to be worth a call.
    if text.len() < 16 {
        text.iter().filter(|&&byte| byte == b'\n').count()
    } else {
        memchr_iter(b'\n', text).count()
    }
}

fn parse_suffix(cursor: &mut Cursor) -> Option<Suffix> {
    let kind = if !cursor.eat(b"-") && !cursor.eat(b"_") {
        Kind::Plain
    } else if cursor.eat(b"COUNT-") {
        match parse_count(cursor) {
            Some(1) => Kind::Plain,
            Some(count) => Kind::Count(count),
            None => return Some(Suffix::BadCount),
        }
    } else {
        let words = *cursor;
        let kind = parse_kind(cursor)?;
        if cursor.eat(b"-") {
            let ((Kind::Not, other) | (other, Kind::Not)) = (kind, parse_kind(cursor)?) else {
                return None;
            };
            let is_combination = !matches!(other, Kind::Not | Kind::Label) && cursor.eat(b":");
            *cursor = words;
            return is_combination.then_some(Suffix::BadNot);
        }
        kind
    };

    let is_literal = cursor.eat(b"{");
    if is_literal {
        loop {
            cursor.take_while(is_space);
            cursor.eat(b"LITERAL").then_some(())?;
            cursor.take_while(is_space);
            if !cursor.eat(b",") {
                break;
            }
        }
        cursor.eat(b"}").then_some(())?;
    }
    cursor.eat(b":").then_some(Suffix::Directive { kind, is_literal })
}

fn parse_kind(cursor: &mut Cursor) -> Option<Kind> {
    Some(match cursor.take_while(|byte| byte.is_ascii_uppercase()) {
        b"NEXT" => Kind::Next,
        b"SAME" => Kind::Same,
        b"EMPTY" => Kind::Empty,
        b"NOT" => Kind::Not,
        b"DAG" => Kind::Dag,
        b"LABEL" => Kind::Label,
        _ => return None,
    })
}

/// On failure, leaves the cursor where LLVM points its error.
fn parse_count(cursor: &mut Cursor) -> Option<u32> {
    let mut ahead = *cursor;
    if ahead.eat(b"-") {
        if ahead.decimal::<i64>().is_some() {
            *cursor = ahead;
        }
        return None;
    }
    let count = i32::try_from(cursor.decimal::<u64>()?).ok()?;
    (count > 0 && matches!(cursor.peek(), Some(b':' | b'{'))).then_some(count.cast_unsigned())
}

/// Whether this is `-WORD:`, `{WORD}:` or both, which a newer FileCheck might know.
fn resembles_suffix(mut cursor: Cursor) -> bool {
    if matches!(cursor.rest(), [b'-', b'A'..=b'Z', ..]) {
        cursor.take_while(is_word_byte);
    }
    if cursor.eat(b"{") {
        cursor.take_while(|byte| is_word_byte(byte) || matches!(byte, b',' | b' '));
        return cursor.eat(b"}:");
    }
    cursor.eat(b":")
}
