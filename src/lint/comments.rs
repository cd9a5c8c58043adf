//! Finds the words that start comments, which is where people put directives.

use bstr::ByteSlice;

/// A line that starts with a word in capitals, or has one at the start of a comment.
pub struct Lead<'a> {
    pub line: u32,
    pub word: &'a str,
    /// What follows the word and any `{LITERAL}`.
    pub rest: &'a [u8],
    pub is_in_comment: bool,
}

impl Lead<'_> {
    pub fn has_colon(&self) -> bool {
        self.rest.starts_with(b":") && !self.rest.starts_with(b"::")
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub fn leads(text: &[u8]) -> impl Iterator<Item = Lead<'_>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.lines().zip(1..).filter_map(|(line, number)| {
        let first = lead(line, number);
        if first.as_ref().is_some_and(|first| first.is_in_comment || first.has_colon()) {
            return first;
        }
        let comment = memchr::memchr_iter(b'/', line).find(|&at| line[at..].starts_with(b"//"));
        comment.and_then(|start| lead(&line[start..], number)).or(first)
    })
}

fn lead(text: &[u8], line: u32) -> Option<Lead<'_>> {
    let text = text.trim_ascii_start();
    let start = text.iter().position(|byte| !b"/#;!*@<-% \t".contains(byte))?;
    let from_word = Some(&text[start..]).filter(|rest| rest[0].is_ascii_uppercase())?;
    let length = from_word.iter().position(|&byte| !is_word_byte(byte)).unwrap_or(from_word.len());
    let (word, rest) = from_word.split_at(length);
    Some(Lead {
        line,
        word: str::from_utf8(word).ok()?,
        rest: rest.strip_prefix(b"{LITERAL}").unwrap_or(rest),
        is_in_comment: text[..start].iter().any(|byte| b"/#;!*@".contains(byte)),
    })
}
