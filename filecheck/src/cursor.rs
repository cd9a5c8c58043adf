//! A position in a stretch of text, for the parsers.

use std::ops::Range;
use std::str::FromStr;

/// Offsets are those of the whole text, so that they can locate a message.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor<'t> {
    text: &'t [u8],
    pub at: usize,
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], range: Range<usize>) -> Self {
        Self { text: &text[..range.end], at: range.start }
    }

    pub fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }

    pub fn range(&self) -> Range<usize> {
        self.at..self.text.len()
    }

    pub fn slice(&self, range: Range<usize>) -> &'t [u8] {
        &self.text[range]
    }

    pub fn is_empty(&self) -> bool {
        self.at == self.text.len()
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn advance(&mut self, length: usize) {
        self.at += length;
    }

    pub fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    #[inline]
    pub fn eat(&mut self, expected: &[u8]) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.at += expected.len();
        }
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t [u8] {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
        &self.text[start..self.at]
    }

    /// Splits off the next `length` bytes.
    pub fn split_off(&mut self, length: usize) -> Self {
        self.at += length;
        Self::new(self.text, self.at - length..self.at)
    }

    pub fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    pub fn trim_end(&mut self) {
        let blanks = self.rest().iter().rev().take_while(|&&byte| is_blank(byte)).count();
        self.text = &self.text[..self.text.len() - blanks];
    }

    /// Takes a decimal number, unless there is none or it does not fit.
    pub fn decimal<T: FromStr>(&mut self) -> Option<T> {
        let mut ahead = *self;
        let digits = ahead.take_while(|byte| byte.is_ascii_digit());
        let number = str::from_utf8(digits).ok()?.parse().ok()?;
        *self = ahead;
        Some(number)
    }
}
