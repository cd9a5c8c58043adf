//! Turns offsets into lines and columns.

use std::cell::OnceCell;
use std::ops::Range;

use memchr::{memchr_iter, memchr2, memrchr2};

/// A named text that messages quote.
pub(crate) struct Source<'a> {
    pub name: &'a [u8],
    pub text: &'a [u8],
    newlines: OnceCell<Vec<usize>>,
}

/// Both count from one. As in LLVM, a lone CR restarts the column but not the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    pub line: usize,
    pub column: usize,
}

impl<'a> Source<'a> {
    pub fn new(name: &'a [u8], text: &'a [u8]) -> Self {
        Self { name, text, newlines: OnceCell::new() }
    }

    fn newlines(&self) -> &[usize] {
        self.newlines.get_or_init(|| memchr_iter(b'\n', self.text).collect())
    }

    pub fn locate(&self, at: usize) -> Place {
        let line = self.newlines().partition_point(|&newline| newline < at) + 1;
        let start = memrchr2(b'\n', b'\r', &self.text[..at]).map_or(0, |end| end + 1);
        Place { line, column: at - start + 1 }
    }

    /// The end of what a message about a position quotes.
    pub fn quote_end(&self, at: usize) -> usize {
        memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |length| at + length)
    }

    pub fn line_count(&self) -> usize {
        self.newlines().len() + usize::from(self.text.last().is_some_and(|&last| last != b'\n'))
    }

    /// A line with its newline. The one after the last is empty.
    pub fn line(&self, line: usize) -> Range<usize> {
        let end_of = |line: usize| match line.checked_sub(1) {
            None => 0,
            Some(index) => {
                self.newlines().get(index).map_or(self.text.len(), |newline| newline + 1)
            }
        };
        end_of(line - 1)..end_of(line)
    }
}

/// The check file, the `-D` listing and each implicit pattern, by their offsets in one text.
#[derive(Default)]
pub(crate) struct Sources<'a>(pub Vec<(usize, Source<'a>)>);

impl<'a> Sources<'a> {
    const FIRST_IMPLICIT: usize = 2;

    fn index(&self, at: usize) -> usize {
        self.0.partition_point(|(start, _)| *start <= at) - 1
    }

    /// The source that has an offset, and the offset within it.
    pub fn resolve(&self, at: usize) -> (&Source<'a>, usize) {
        let (start, source) = &self.0[self.index(at)];
        (source, at - start)
    }

    pub fn check_file_line(&self, at: usize) -> Option<usize> {
        (self.index(at) == 0).then(|| self.0[0].1.locate(at).line)
    }

    /// How the input dump names the pattern at an offset: by its line, or as `imp1`.
    pub fn pattern_name(&self, at: usize) -> String {
        match self.check_file_line(at) {
            Some(line) => line.to_string(),
            None => format!("imp{}", self.index(at) + 1 - Self::FIRST_IMPLICIT),
        }
    }
}
