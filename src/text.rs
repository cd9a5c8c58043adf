//! Wording that several modules share.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

/// A regex that is compiled when first used. Its classes are ASCII, which compiles far sooner.
macro_rules! static_regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::ascii_regex($pattern));
        &*REGEX
    }};
}
pub(crate) use static_regex;

pub fn ascii_regex(pattern: &str) -> Regex {
    let classes = [(r"\d", "[0-9]"), (r"\w", "[0-9A-Za-z_]"), (r"\b", r"(?-u:\b)")];
    let pattern =
        classes.iter().fold(pattern.to_owned(), |all, (class, ascii)| all.replace(class, ascii));
    Regex::new(&pattern).expect("the pattern is valid")
}

/// The last part of a path from any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A program's output without its colour codes, and with plain line breaks.
pub fn plain_text(output: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\x1b', b'\r', output.as_bytes()).is_none() {
        return output.into();
    }
    static_regex!(r"\x1b\[[0-9;]*[A-Za-z]|\r+(\n)").replace_all(output, "$1")
}

/// Quotes text as Python's `repr` does, which is how lit's messages show it.
pub fn python_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            _ if c.is_control() || c == '\u{a0}' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

/// Quotes a word for a POSIX shell, exactly where and as lit's transcripts do.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_@%+=:,./-".contains(&byte);
    if !word.is_empty() && word.bytes().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r#"'"'"'"#)).into()
    }
}

/// The known name that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= name.len().div_ceil(3) && *distance < name.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// The end of a message about an unknown name: the nearest known one, or else all of them.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean '{name}'?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("expected one of: {}", known.join(", ")),
    }
}

/// A line of a CI log without its leading timestamp and its colour codes.
pub fn without_log_decoration(line: &str) -> Cow<'_, str> {
    static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"(?:\d{4}-\d\d-\d\d[T ]|\w{3}, \d\d \w{3} \d{4} )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| GMT| UTC|[+-]\d\d:?\d\d)?";
        // `gh run view --log` puts the job and the step first.
        let stamp = format!(r"^(?:[^\t]*\t[^\t]*\t)?\x{{feff}}?[ ]*(?:\[{time}\]|{time})(?: |$)");
        ascii_regex(&format!(r"{stamp}|\x1b\[[0-9;]*[A-Za-z]"))
    });
    let has_time =
        line.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b':');
    if has_time || line.contains('\x1b') { DECORATION.replace_all(line, "") } else { line.into() }
}
