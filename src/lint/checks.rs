//! Finds the lines of a check file that look like FileCheck's directives, and that it never reads.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use indexmap::IndexMap;
use strsim::osa_distance;

use super::Remark;
use super::commands::{Commands, FileCheckRun};
use super::comments::{Lead, leads};
use crate::script::KEYWORDS;

const DEFAULT_PREFIX: &str = "CHECK";
const SUFFIXES: [&str; 6] = ["-NEXT", "-SAME", "-EMPTY", "-NOT", "-DAG", "-LABEL"];
/// A prefix with one of these in it was switched off on purpose.
const SWITCHES_OFF: [&str; 9] =
    ["FIXME", "TODO", "DISABLE", "BROKEN", "XFAIL", "XXX", "XCHECK", "CHECKX", "NOCHECK"];
/// After `CHECK`, these show a sentence and not a pattern.
const PROSE: [&str; 12] = [
    "that",
    "the",
    "whether",
    "we",
    "is",
    "are",
    "line",
    "lines",
    "should",
    "directive",
    "directives",
    "and",
];

/// Those who read a check file.
#[derive(Default)]
pub struct Users<'a> {
    /// Empty for a file that is no test. Then tests that we were not given may use it too.
    pub own: Vec<&'a Commands>,
    pub runs: Vec<&'a FileCheckRun>,
}

impl Users<'_> {
    fn prefixes(&self) -> BTreeSet<&str> {
        let mut prefixes = BTreeSet::new();
        for run in &self.runs {
            prefixes.extend(run.options.check_prefixes.iter().map(String::as_str));
            prefixes.extend(run.options.check_prefixes.is_empty().then_some(DEFAULT_PREFIX));
        }
        prefixes
            .extend(self.own.iter().any(|own| own.may_hide_filecheck).then_some(DEFAULT_PREFIX));
        prefixes
    }
}

pub fn unused(text: &[u8], users: &Users<'_>) -> Vec<Remark> {
    let enabled = users.prefixes();
    let mut remarks = Vec::new();
    let mut strangers: IndexMap<&str, Vec<Lead<'_>>> = IndexMap::new();
    let mut last_directive = (0, "");
    for lead in leads(text) {
        let (prefix, _) = split(lead.word);
        let own = [lead.word, prefix].into_iter().find(|prefix| enabled.contains(prefix));
        match own {
            Some(prefix) if lead.has_colon() => last_directive = (lead.line, prefix),
            Some(prefix)
                if lacks_colon(&lead, prefix, last_directive == (lead.line - 1, prefix)) =>
            {
                let message =
                    format!("'{}' needs a colon right after it to be a directive", lead.word);
                remarks.push((lead.line, message));
            }
            None if lead.has_colon() => strangers.entry(prefix).or_default().push(lead),
            _ => {}
        }
    }
    for (prefix, all) in strangers {
        let is_named = |word: &str| users.own.iter().any(|own| own.may_name(word));
        let is_lits = KEYWORDS.iter().any(|keyword| keyword.strip_suffix(':') == Some(prefix));
        let is_spoken_for = is_lits
            || SWITCHES_OFF.iter().any(|word| prefix.to_uppercase().contains(word))
            || is_named(prefix)
            || all.iter().any(|lead| is_named(lead.word));
        if is_spoken_for {
            continue;
        }
        let first = &all[0];
        let is_dead =
            || !users.own.is_empty() && all.iter().any(|lead| is_directive(lead, &enabled));
        let why = match meant_by(first, &enabled) {
            Some(meant) => format!("; did you mean '{meant}:'?"),
            None if first
                .word
                .strip_suffix("-COUNT")
                .is_some_and(|prefix| enabled.contains(prefix)) =>
            {
                format!("; it needs a number, as in '{}-2:'", first.word)
            }
            None if !is_dead() => continue,
            None if users.runs.is_empty() => ": no RUN line runs FileCheck on this file".into(),
            None => ": no RUN line enables that prefix".into(),
        };
        let these = match all.len() {
            1 => "is".to_owned(),
            count => format!("and {} more like it are", count - 1),
        };
        remarks.push((first.line, format!("'{}:' {these} never checked{why}", first.word)));
    }
    remarks
}

/// A directive's prefix, and its suffix if it has one.
fn split(word: &str) -> (&str, &str) {
    let count = word.rfind("-COUNT-").filter(|&at| word[at + 7..].parse::<u32>().is_ok());
    let suffix = SUFFIXES.iter().find_map(|suffix| word.strip_suffix(suffix).map(str::len));
    word.split_at(count.or(suffix).unwrap_or(word.len()))
}

fn lacks_colon(lead: &Lead<'_>, prefix: &str, follows_directive: bool) -> bool {
    let after = lead.rest.trim_ascii_start();
    if !lead.is_in_comment && !follows_directive || after.starts_with(b"::") {
        return false;
    }
    if after.starts_with(b":") {
        return true;
    }
    let first_word = after.fields().next().unwrap_or_default();
    let is_apart = lead.rest.first().is_none_or(|byte| b" \t;".contains(byte));
    let is_sentence = after.fields().count() > 3
        && after.iter().all(|byte| byte.is_ascii_lowercase() || b" .,".contains(byte));
    let is_prose = is_sentence || PROSE.iter().any(|word| word.as_bytes() == first_word);
    let is_code = after.iter().any(|byte| b"{[(%@=<".contains(byte));
    let is_marked = lead.word != prefix || prefix.starts_with(DEFAULT_PREFIX) && !after.is_empty();
    is_apart && !is_prose && (is_marked || follows_directive && is_code)
}

/// The enabled directive that is one slip away. Digits are no slip: they tell prefixes apart.
fn meant_by(lead: &Lead<'_>, enabled: &BTreeSet<&str>) -> Option<String> {
    let digits = |word: &str| String::from_iter(word.chars().filter(char::is_ascii_digit));
    let is_shouted = lead.word.bytes().filter(u8::is_ascii_uppercase).count() > 1;
    if !is_shouted || lead.rest.trim_ascii_end() == b":" && !lead.is_in_comment {
        return None;
    }
    let written = lead.word.to_uppercase().replace('_', "-");
    let spellings = enabled.iter().flat_map(|prefix| {
        [""].into_iter().chain(SUFFIXES).map(move |suffix| [prefix, suffix].concat())
    });
    let near =
        spellings.filter(|known| known.len() >= 5 && known.len().abs_diff(written.len()) <= 1);
    let scored =
        near.map(|known| (osa_distance(&written, &known.to_uppercase().replace('_', "-")), known));
    let (_, known) = scored
        .filter(|(distance, known)| *distance <= 1 && digits(known) == digits(&written))
        .min()?;
    Some(known)
}

/// Whether a word with a colon is a directive, rather than a label or a `NOTE:`.
fn is_directive(lead: &Lead<'_>, enabled: &BTreeSet<&str>) -> bool {
    let (prefix, suffix) = split(lead.word);
    let is_shouted = !prefix.bytes().any(|byte| byte.is_ascii_lowercase());
    let extends =
        |known: &&str| prefix.strip_prefix(*known).is_some_and(|rest| rest.starts_with('-'));
    let has_pattern = lead.rest.contains_str("{{") || lead.rest.contains_str("[[");
    !suffix.is_empty()
        || prefix == DEFAULT_PREFIX
        || lead.is_in_comment
            && (prefix.starts_with(DEFAULT_PREFIX)
                || enabled.iter().any(extends)
                || is_shouted && has_pattern && !enabled.is_empty())
}
