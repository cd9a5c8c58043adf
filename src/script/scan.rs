//! Finds the lines of a test file that hold a keyword.

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr, memchr_iter};

use super::ScriptError;

pub const END: &str = "END.";

pub struct Scanner {
    keywords: Vec<String>,
    searcher: AhoCorasick,
}

/// The first keyword on a line, wherever it stands, and the rest of that line.
pub struct Occurrence<'a> {
    pub line: u32,
    pub keyword: &'a str,
    pub text: &'a str,
}

impl Scanner {
    pub fn new<S: AsRef<str>>(keywords: &[S]) -> Self {
        let keywords: Vec<String> = keywords.iter().map(|word| word.as_ref().into()).collect();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .build(&keywords)
            .expect("a few keywords are far below the automaton's size limit");
        Self { keywords, searcher }
    }

    /// Only the text after a keyword has to be UTF-8; tests often hold other bytes on purpose.
    pub fn scan<'a>(
        &'a self,
        source: &'a [u8],
    ) -> impl Iterator<Item = Result<Occurrence<'a>, ScriptError>> {
        let (mut position, mut line) = (0, 1);
        std::iter::from_fn(move || {
            loop {
                let rest = &source[position..];
                let found = self.searcher.find(rest)?;
                let (before, after) = (&rest[..found.start()], &rest[found.end()..]);
                let text = &after[..memchr(b'\n', after).unwrap_or(after.len())];
                line += memchr_iter(b'\n', before).count() as u32;
                position += found.end() + text.len();
                let keyword = self.keywords[found.pattern()].as_str();
                // lit stops reading at a comment that ends in "BACKEND.", and passes the test
                // without running the rest.
                let ends_a_word = before.last().is_some_and(|b| b.is_ascii_alphanumeric());
                if keyword != END || !ends_a_word {
                    return Some(self.occurrence(line, keyword, text));
                }
            }
        })
    }

    fn occurrence<'a>(
        &self,
        line: u32,
        keyword: &'a str,
        text: &'a [u8],
    ) -> Result<Occurrence<'a>, ScriptError> {
        let refuse = |why| ScriptError::in_directive(why, keyword, line);
        let text = str::from_utf8(text).map_err(|_| refuse("the line is not valid UTF-8"))?;
        let text = text.trim_end_matches('\r');
        // Read as one line, later directives would become arguments of the first and never run.
        if text.split_once('\r').is_some_and(|(_, later)| self.searcher.is_match(later)) {
            return Err(refuse("lines end in a bare carriage return; save them with LF or CRLF"));
        }
        Ok(Occurrence { line, keyword, text })
    }
}
