//! How many commands ran warm, and why the others did not.

use super::output::Output;
use crate::diagnostics::Diagnostics;
use crate::process::warm;

pub fn print(out: &mut Output, diagnostics: &Diagnostics, is_terse: bool) {
    if !warm::IS_SUPPORTED {
        out.flush();
        return diagnostics.note("warm tools need Linux with glibc; every tool started normally");
    }
    let tally = warm::tally();
    if !is_terse {
        writeln!(out, "\nWarm Starts: {} of {} commands", tally.warm, tally.total());
    }
    out.flush();
    for ((program, reason), count) in &tally.cold {
        let program = program.display();
        diagnostics.debug(format_args!("{count} normal start(s) of {program}: {reason}"));
    }
}
