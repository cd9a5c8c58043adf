//! Under GitHub Actions, marks the failing lines with workflow commands.

use std::path::{Path, PathBuf};

use super::causes::{Failure, short_name};
use super::findings::Findings;
use super::output::Output;
use crate::paths::{canonical, normalize};

/// GitHub shows no more error annotations than this for one step.
const LIMIT: usize = 10;

pub fn annotate(out: &mut Output, findings: &Findings<'_>) {
    if findings.groups.is_empty()
        || std::env::var_os("GITHUB_ACTIONS").is_none_or(|on| on != "true")
    {
        return;
    }
    let workspace = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
    let workspace = canonical(&workspace.or(std::env::current_dir().ok()).unwrap_or_default());
    // Every cause gets its first annotation before any gets a second.
    let in_turns = (0..LIMIT)
        .flat_map(|turn| findings.groups.iter().filter_map(move |group| group.failures.get(turn)));
    // A command counts only at the start of a line, and a progress row may have been left open.
    writeln!(out);
    for failure in in_turns.take(LIMIT) {
        let name = &failure.result.name;
        let title = short_name(name);
        let lines = [Some(failure.cause.what.clone()), failure.cause.particulars()];
        let lines = lines.into_iter().flatten().chain([failure.whereabouts()]);
        let message = Vec::from_iter(lines.chain(failure.rerun().map(Into::into))).join("\n");
        let place = place(failure, &workspace).unwrap_or_default();
        writeln!(out, "::error {place}title={}::{}", property(&title), data(&message));
    }
}

/// The line that the message names if that is in the test's own file, or else the RUN line.
fn place(Failure { result, cause }: &Failure<'_>, workspace: &Path) -> Option<String> {
    let source = result.outcome.as_ref()?.source.as_ref()?;
    let own =
        cause.place.as_ref().filter(|place| normalize(source, place.file.as_ref()) == *source);
    let line = own.map(|place| place.line).or(cause.run_line).unwrap_or(1);
    let file = source.strip_prefix(workspace).unwrap_or(source).to_string_lossy();
    Some(format!("file={},line={line},", property(&file.replace(std::path::MAIN_SEPARATOR, "/"))))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
