//! Finds lines that were meant as lit's own directives, and that lit takes for comments.

use bstr::ByteSlice;
use strsim::osa_distance;

use super::Remark;
use super::commands::Commands;
use super::comments::{Lead, leads};
use crate::features::Expression;

const CONDITIONS: [&str; 4] = ["REQUIRES", "UNSUPPORTED", "XFAIL", "ALLOW_RETRIES"];

pub fn misspelt(text: &[u8], commands: &Commands) -> Vec<Remark> {
    let remark = |lead: Lead<'_>| {
        let meant = meant(&lead).filter(|_| !commands.may_name(lead.word))?;
        let written = if lead.has_colon() { ":" } else { "" };
        Some((
            lead.line,
            format!("'{}{written}' is not a directive; did you mean '{meant}:'?", lead.word),
        ))
    };
    leads(text).filter_map(remark).collect()
}

fn meant(lead: &Lead<'_>) -> Option<&'static str> {
    let word = lead.word;
    let after = lead.rest.trim_ascii_start();
    if (2..=3).contains(&word.len()) {
        let command = after.strip_prefix(b":").or(after.strip_prefix(b";")).unwrap_or(after);
        let is_command = command.trim_ascii_start().starts_with(b"%") && command.contains_str("%s")
            || command.contains_str("| FileCheck");
        // `RxN:` is how some switch a line off.
        let is_near =
            || osa_distance(&word.to_uppercase(), "RUN") <= 1 && !word.contains(['x', 'X']);
        let is_read = word == "RUN" && lead.has_colon() || lead.rest.contains_str("RUN:");
        return (is_command && !is_read && is_near()).then_some("RUN");
    }
    let is_condition = |text: &str| text.trim() == "*" || Expression::parse(text.trim()).is_ok();
    if let Some(keyword) = CONDITIONS.into_iter().find(|keyword| *keyword == word)
        && lead.is_in_comment
        && lead.rest.starts_with(b" ")
        && str::from_utf8(after).is_ok_and(is_condition)
    {
        return Some(keyword);
    }
    if !after.starts_with(b":") || !word.starts_with(['R', 'U', 'X', 'A']) {
        return None;
    }
    // lit finds a keyword at the end of a longer word too.
    let is_read = |keyword: &str| lead.has_colon() && word.ends_with(keyword);
    CONDITIONS.into_iter().find(|keyword| !is_read(keyword) && osa_distance(word, keyword) <= 1)
}
