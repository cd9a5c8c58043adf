//! How many commands ran warm, and why the others did not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::output::Output;
use crate::diagnostics::Diagnostics;
use crate::process::warm;

pub fn print(out: &mut Output, diagnostics: &Diagnostics, is_terse: bool) {
    let tally = warm::tally();
    if warm::IS_SUPPORTED && !is_terse {
        writeln!(out, "\nWarm Starts: {} of {} commands", tally.warm, tally.total());
    }
    out.flush();
    if !warm::IS_SUPPORTED {
        diagnostics.note("warm tools need Linux with glibc; every tool started normally");
    }
    for (reason, programs) in &tally.cold {
        diagnostics.debug(format_args!("not warm, as {reason}: {}", commonest(programs)));
    }
}

fn commonest(programs: &BTreeMap<String, usize>) -> String {
    const MOST_NAMED: usize = 10;
    let mut counts: Vec<_> = programs.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    let named = counts.iter().take(MOST_NAMED).map(|(name, count)| format!("{name} ({count})"));
    let unnamed = counts.len().saturating_sub(MOST_NAMED);
    let rest = (unnamed > 0).then(|| format!("and {unnamed} more"));
    named.chain(rest).collect::<Vec<_>>().join(", ")
}
