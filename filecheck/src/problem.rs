//! Errors in a check file or its options, before they are given lines and columns.

use std::ops::Range;

/// Joins strings and byte strings.
macro_rules! bytes {
    ($($part:expr),+ $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$part)),+].concat() };
}
pub(crate) use bytes;

/// A range of a check file's text, in half the space of a `Range<usize>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    /// Texts too long for this are refused when they are read.
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    /// An offset in the check file's text. A problem with none is printed as it is.
    pub at: Option<usize>,
    pub message: Vec<u8>,
    pub manner: Manner,
}

/// LLVM reports errors in several ways, which show in its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Plain,
    BlankLineAfter,
    ExitsWithOne,
}

pub(crate) type Parsed<T> = Result<T, Vec<Problem>>;

impl Problem {
    pub fn new(at: usize, message: impl Into<Vec<u8>>, manner: Manner) -> Self {
        Self { at: Some(at), message: message.into(), manner }
    }

    pub fn unlocated(message: impl Into<Vec<u8>>) -> Self {
        Self { at: None, message: message.into(), manner: Manner::Plain }
    }
}

pub(crate) fn refuse<T>(at: usize, message: impl Into<Vec<u8>>) -> Parsed<T> {
    Err(vec![Problem::new(at, message, Manner::Plain)])
}

/// For errors in the names of variables, in expressions and in `-D`.
pub(crate) fn refuse_spaced<T>(at: usize, message: impl Into<Vec<u8>>) -> Parsed<T> {
    Err(vec![Problem::new(at, message, Manner::BlankLineAfter)])
}
