//! What a check file means, and how much a check records.

use crate::problem::{Parsed, Problem};

/// Each field is the FileCheck flag of the same name.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `CHECK` if empty.
    pub check_prefixes: Vec<String>,
    /// `COM` and `RUN` if empty.
    pub comment_prefixes: Vec<String>,
    /// Patterns that must not occur between any two matches.
    pub implicit_check_not: Vec<Vec<u8>>,
    /// What follows each `-D`: `NAME=text` or `#NAME=expression`.
    pub defines: Vec<Vec<u8>>,
    /// Accept an input of no bytes.
    pub allow_empty: bool,
    /// Accept a check prefix that no directive has, if another is used.
    pub allow_unused_prefixes: bool,
    /// Let the matches of one `CHECK-DAG` group overlap.
    pub allow_deprecated_dag_overlap: bool,
    /// Forget variables at each `CHECK-LABEL`, but for those whose names start with `$`.
    pub enable_var_scope: bool,
    /// Match ASCII letters in either case.
    pub ignore_case: bool,
    /// Make every pattern but a `CHECK-NOT` cover a whole line.
    pub match_full_lines: bool,
    /// Do not treat a run of spaces and tabs as one space.
    pub strict_whitespace: bool,
    /// `-v` and `-vv`.
    pub verbosity: Verbosity,
}

/// What a report records beside failures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    /// Nothing.
    #[default]
    Failures,
    /// Each match, as with `-v`.
    Matches,
    /// Each search, as with `-vv`.
    Searches,
}

impl Options {
    pub(crate) fn effective_check_prefixes(&self) -> Vec<&str> {
        or_default(&self.check_prefixes, &["CHECK"])
    }

    pub(crate) fn effective_comment_prefixes(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    /// Whether the blanks around a pattern are part of it.
    pub(crate) fn keeps_outer_blanks(&self) -> bool {
        self.strict_whitespace && self.match_full_lines
    }

    /// Finds the errors that LLVM reports before it opens the check file.
    pub(crate) fn validate(&self) -> Parsed<()> {
        let problems: Vec<_> = self.defines.iter().filter_map(|define| malformed(define)).collect();
        if !problems.is_empty() {
            return Err(problems);
        }

        let mut taken = Vec::new();
        if self.check_prefixes.is_empty() {
            taken.extend(self.effective_check_prefixes());
        }
        if self.comment_prefixes.is_empty() {
            taken.extend(self.effective_comment_prefixes());
        }
        for (kind, prefixes) in
            [("check", &self.check_prefixes), ("comment", &self.comment_prefixes)]
        {
            for prefix in prefixes {
                let rule = if prefix.is_empty() {
                    "not be the empty string".to_owned()
                } else if !prefix.bytes().all(crate::directive::is_word_byte) {
                    format!(
                        "start with a letter and contain only alphanumeric characters, hyphens, \
                         and underscores: '{prefix}'"
                    )
                } else if taken.contains(&prefix.as_str()) {
                    format!("be unique among check and comment prefixes: '{prefix}'")
                } else {
                    taken.push(prefix);
                    continue;
                };
                let message = format!("error: supplied {kind} prefix must {rule}");
                return Err(vec![Problem::unlocated(message)]);
            }
        }
        Ok(())
    }
}

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(String::as_str).collect() }
}

fn malformed(define: &[u8]) -> Option<Problem> {
    let missing = match memchr::memchr(b'=', define) {
        None => "equal sign",
        Some(0) => "variable name",
        Some(_) => return None,
    };
    let message =
        crate::problem::bytes!["Missing ", missing, " in command-line definition '-D", define, "'"];
    Some(Problem::unlocated(message))
}
