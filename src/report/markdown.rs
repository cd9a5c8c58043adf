//! Writes findings as Markdown, for a bug report or a GitHub job summary.
//!
//! Whatever a test printed or is called goes in a code span or block, where nothing is markup, a
//! link or a mention.

use std::io::{self, Write};

use super::causes::Group;
use super::findings::Findings;
use crate::text::{counted, plain_text};

/// With these limits the whole stays far below the 1 MiB of a job summary.
const GROUP_LIMIT: usize = 30;
const NAME_LIMIT: usize = 50;
const TRANSCRIPT_LIMIT: usize = 4000;

pub fn write(out: &mut dyn Write, findings: &Findings<'_>) -> io::Result<()> {
    writeln!(out, "## {}\n\n{}\n", findings.headline(), span(&findings.totals()))?;
    for caveat in &findings.caveats {
        writeln!(out, "> Incomplete: {}\n", span(caveat))?;
    }
    for section in findings.comparisons.iter().take(GROUP_LIMIT) {
        writeln!(out, "### {} ({})\n", span(&section.title), section.tests.len())?;
        write_list(out, section.tests.iter().map(|test| span(test)))?;
    }
    for group in findings.groups.iter().take(GROUP_LIMIT) {
        write_group(out, group)?;
    }
    if let Some(rest) = findings.groups.get(GROUP_LIMIT..).filter(|rest| !rest.is_empty()) {
        writeln!(out, "### {}\n", counted(rest.len(), "more cause"))?;
        let line = |group: &Group<'_>| format!("{}: {}", group.failures.len(), span(group.title()));
        write_list(out, rest.iter().map(line))?;
    }
    if !findings.unsteady.is_empty() {
        writeln!(out, "### How often tests failed\n")?;
        write_list(
            out,
            findings.unsteady.iter().map(|test| {
                let causes = test.causes.iter().map(|(count, cause)| {
                    format!("\n  - {}: {}", counted(*count, "time"), span(cause))
                });
                format!("{} {}{}", span(&test.test), test.how, String::from_iter(causes))
            }),
        )?;
    }
    Ok(())
}

fn write_group(out: &mut dyn Write, group: &Group<'_>) -> io::Result<()> {
    let example = &group.failures[0];
    writeln!(out, "### {}: {}\n", counted(group.failures.len(), "test"), span(group.title()))?;
    let fields = [
        ("Folders", group.folders()),
        ("Variants", group.variants()),
        ("Example", Some(example.whereabouts())),
        ("Detail", example.cause.particulars()),
        ("Rerun", example.rerun().map(Into::into)),
    ];
    for (label, value) in fields {
        value.iter().try_for_each(|value| writeln!(out, "- {label}: {}", span(value)))?;
    }
    writeln!(out)?;
    if group.failures.len() > 1 {
        writeln!(out, "<details><summary>The tests</summary>\n")?;
        write_list(
            out,
            group.failures.iter().map(|failure| span(&failure.result.name.to_string())),
        )?;
        writeln!(out, "</details>\n")?;
    }
    let transcript = example.result.transcript(TRANSCRIPT_LIMIT);
    let transcript = plain_text(transcript.trim_end());
    if !transcript.is_empty() {
        let start =
            transcript.ceil_char_boundary(transcript.len().saturating_sub(TRANSCRIPT_LIMIT));
        let (cut, fence) = (if start > 0 { "...\n" } else { "" }, fence_for(&transcript, 3));
        writeln!(out, "<details><summary>The example's transcript</summary>\n")?;
        writeln!(out, "{fence}text\n{cut}{}\n{fence}\n\n</details>\n", &transcript[start..])?;
    }
    Ok(())
}

fn write_list(out: &mut dyn Write, items: impl ExactSizeIterator<Item = String>) -> io::Result<()> {
    let rest = items.len().saturating_sub(NAME_LIMIT);
    let items = items.take(NAME_LIMIT).chain((rest > 0).then(|| format!("and {rest} more")));
    items.into_iter().try_for_each(|item| writeln!(out, "- {item}"))?;
    writeln!(out)
}

/// A run of backticks longer than any in `text`.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn span(text: &str) -> String {
    let (fence, text) = (fence_for(text, 1), text.replace(char::is_control, " "));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
