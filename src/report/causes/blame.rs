//! Picks the command that decided a failure, and says what happened to it.

use super::evidence::{self, Evidence};
use super::status::{BROKEN_PIPE, NOT_FOUND, crash_name};
use super::words::Words;
use crate::outcome::{Attempt, Captured, CommandRecord, Ending, LineRecord};
use crate::text::{file_name, plain_text};

/// What happened, and the part of that which must not be normalised away.
pub struct Finding {
    pub subject: String,
    pub evidence: Evidence,
}

impl From<Evidence> for Finding {
    fn from(evidence: Evidence) -> Self {
        Self { subject: String::new(), evidence }
    }
}

impl Finding {
    pub fn of(subject: impl Into<String>, detail: Option<&str>) -> Self {
        Self { subject: subject.into(), evidence: Evidence::default().with_detail(detail) }
    }
}

/// `line` is the last that ran. Only its last pipeline has a say: what failed before a `;` or a
/// `||` was allowed to. In a pipeline, a failure explains those further down.
pub fn explain(attempt: &Attempt, line: &LineRecord) -> Finding {
    let commands = &line.commands[..];
    let start = commands.iter().rposition(|command| !command.continues_pipeline).unwrap_or(0);
    let first = |is_to_blame: fn(&CommandRecord) -> bool| {
        (start..commands.len()).find(|&index| is_to_blame(&commands[index]))
    };
    let blamed = first(|command| command.timed_out)
        .or_else(|| first(|command| ![0, BROKEN_PIPE].contains(&command.exit_code)))
        .or_else(|| first(|command| command.exit_code != 0));
    if attempt.reached_timeout.is_some() {
        let command = commands.get(blamed.unwrap_or(start));
        let words = Words::read(command.map_or(&[], |command| &command.words));
        let output = command.map(output_of).unwrap_or_default();
        return Finding::of(format!("timeout in {}", words.program()), last_words(&output));
    }
    match (blamed, attempt.notes.first()) {
        (Some(index), _) => explain_command(commands, index),
        (None, Some(note)) => Evidence::new(note).into(),
        (None, None) => {
            let status = attempt.exit_code;
            let status = crash_name(status).unwrap_or_else(|| format!("exit status {status}"));
            Finding::of(format!("{status}; the transcript ends before it says where"), None)
        }
    }
}

fn explain_command(commands: &[CommandRecord], index: usize) -> Finding {
    let command = &commands[index];
    let words = Words::read(&command.words);
    let (program, mut output) = (words.program(), output_of(command));
    if let Some(lack) = command.notes.iter().find(|note| note.starts_with("the internal shell has"))
    {
        return Evidence::new(lack).into();
    }
    if let Some(missing) = evidence::missing(&output)
        .filter(|_| NOT_FOUND.contains(&command.exit_code) || words.expects_crash)
    {
        // Its name is the cause, digits and all; but a program that the test built is any other.
        let is_built = missing.message.contains(".tmp");
        return if is_built { missing.into() } else { Finding::of(missing.message, None) };
    }
    if words.is_filecheck() && !words.is_negated && crash_name(command.exit_code).is_none() {
        let earlier = commands[..index].iter().map(|command| Words::read(&command.words));
        let start = commands[..=index].iter().rposition(|command| !command.continues_pipeline);
        // The head of its pipeline, or else the command before it, which wrote a file.
        let head = start.filter(|start| *start < index).unwrap_or(index.saturating_sub(1));
        let producer =
            earlier.skip(head).find(|words| !words.rest.is_empty() && !words.is_filecheck());
        if let Some(found) = evidence::filecheck(&output, producer.map(|words| words.program())) {
            return found.into();
        }
    }
    if let Some(next) = commands.get(index + 1).filter(|_| output.trim().is_empty()) {
        output = evidence::dumped_input(&text_of(&next.stderr));
    }

    let status = match command.ending {
        Ending::Signaled(signal) => -i64::from(signal),
        Ending::Exited(status) if crash_name(status).is_some() => status,
        _ => command.exit_code,
    };
    let crash =
        crash_name(status).or_else(|| output.contains("Stack dump:").then(|| "a crash".into()));
    if let Some(report) = evidence::fatal_report(&output) {
        let ending = crash.map(|crash| format!("{crash} in {program}"));
        return report.with_detail(ending.as_deref()).into();
    }
    if let Some(crash) = crash {
        let said = output.split("PLEASE submit a bug report").next().and_then(last_words);
        return Finding::of(format!("{crash} in {program}"), said);
    }
    // `not` gives 1 for a success. Any other status is the shell's, for a program that never started.
    if words.is_negated && command.exit_code == 1 {
        let expected = if words.expects_crash { "crash" } else { "fail" };
        return Finding::of(format!("{program} was expected to {expected}, and did not"), None);
    }
    let evidence = match (program, status) {
        ("diff" | "cmp", 1) if command.stderr.total_len() == 0 => {
            let mut changes = output.lines().filter(|line| {
                line.starts_with(['-', '+', '!', '<', '>'])
                    && !line.starts_with("---")
                    && !line.starts_with("+++")
            });
            Some(Evidence::new("the files differ").with_detail(changes.next()))
        }
        ("grep", 1) => Some(Evidence::new("no line matches")),
        ("count", 1) => last_words(&output).map(Evidence::new),
        _ => evidence::error(&output),
    };
    // An unworded complaint is still better than a bare status, if it is all that was printed.
    let stderr = text_of(&command.stderr);
    let complaint = Some(stderr.trim()).filter(|text| text.lines().count() == 1);
    let complaint = complaint.map(|text| match text.split_once(": ") {
        Some((speaker, rest)) if file_name(speaker) == program => rest,
        _ => text,
    });
    match evidence.or(complaint.map(Evidence::new)) {
        Some(evidence) => Finding { subject: format!("{program}: "), evidence },
        None => Finding::of(format!("{program} exited with status {status}"), last_words(&output)),
    }
}

fn text_of(captured: &Captured) -> String {
    plain_text(&captured.text()).into_owned()
}

/// Standard error comes last, since it has the last word.
fn output_of(command: &CommandRecord) -> String {
    let files = command.redirected.iter().map(|(_, contents)| contents);
    let all = files.chain([&command.stdout, &command.stderr]).map(text_of);
    Vec::from_iter(all.filter(|text| !text.trim().is_empty())).join("\n")
}

pub fn last_words(output: &str) -> Option<&str> {
    output.lines().rfind(|line| !line.trim().is_empty())
}

/// The variables on the last line that tell it from the others. The `env` nearest the program is
/// a launcher's, which names the device: it counts even if every line has it.
pub fn environment(lines: &[LineRecord], has_variant: bool) -> (Option<String>, Option<String>) {
    fn variables(line: &LineRecord) -> Vec<Vec<&str>> {
        let each = line.commands.iter().map(|command| Words::read(&command.words).environments);
        each.into_iter().find(|lists| !lists.is_empty()).unwrap_or_default()
    }
    let Some((last, earlier)) = lines.split_last() else { return (None, None) };
    let mut own = variables(last);
    let device = own.pop().filter(|_| !has_variant);
    let others = Vec::from_iter(earlier.iter().map(|line| variables(line).concat()));
    let is_common = |variable: &&str| {
        let mut with_any = others.iter().filter(|others| !others.is_empty()).peekable();
        with_any.peek().is_some() && with_any.all(|others| others.contains(variable))
    };
    let apart = Vec::from_iter(own.into_iter().flatten().filter(|variable| !is_common(variable)));
    (device.map(|list| list.join(" ")), (!apart.is_empty()).then(|| apart.join(" ")))
}
