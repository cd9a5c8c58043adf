//! Works out the last line of an external shell's script from the shell's trace.
//!
//! Such a script has one status and one pair of streams, so each is given to the command that it
//! most likely came from. After that, the line is judged like one of the internal shell's.

use super::words::Words;
use super::{evidence, status};
use crate::outcome::{CommandRecord, Line, LineRecord};
use crate::shell;
use crate::text::{plain_text, static_regex};

pub fn last_line(script: &CommandRecord, exit_code: i64) -> LineRecord {
    let stderr = script.stderr.text();
    let stderr = plain_text(&stderr);
    // As lit 13 to 17, lit 18 and 19, and later releases announce a line.
    let announcement = static_regex!(
        r"(?m)^\+ : '(?<bare>RUN: at line \d+)'$|^(?<before>RUN: at line \d+): (?<rest>.*)|^(?<start>.*) # (?<after>RUN: at line \d+)$"
    );
    let last = announcement.find_iter(&stderr).last();
    let found = last.and_then(|last| announcement.captures(last.as_str()));
    let group = |names: &[&str]| {
        let text = names.iter().find_map(|name| found.as_ref()?.name(name));
        text.map_or("", |text| text.as_str()).to_owned()
    };
    let line =
        Line { origin: group(&["bare", "before", "after"]), command: group(&["rest", "start"]) };
    let trace = &stderr[last.map_or(0, |last| last.end())..];
    let mut commands = started(&line, trace);
    // The trace, and bash's list of a pipeline's stages after a crash.
    let from_shell = static_regex!(r"^\++ |\.script: line \d+: +\d+ |^ +\d+ [A-Z].* \| ");
    let printed = Vec::from_iter(trace.lines().filter(|line| !from_shell.is_match(line)));
    let printed = printed.join("\n");
    let checker = commands.iter().rposition(|command| Words::read(&command.words).is_filecheck());
    let checker = checker.or((commands[0].words.is_empty()).then_some(1));
    let split = checker.zip(evidence::start_of_filecheck(&printed));
    let (others, own) = printed.split_at(split.map_or(printed.len(), |(_, start)| start));
    if let Some((index, _)) = split {
        if index == commands.len() {
            commands.push(record(vec!["FileCheck".into()], true));
        }
        (commands[index].stderr, commands[index].exit_code) = (own.into(), 1);
    }

    let last_pipeline = commands.iter().rposition(|command| !command.continues_pipeline);
    let suspect = &mut commands[last_pipeline.unwrap_or(0)];
    let has_complained = evidence::fatal_report(others)
        .or_else(|| evidence::missing(others))
        .or_else(|| evidence::error(others).filter(|_| !Words::read(&suspect.words).is_negated))
        .is_some();
    if suspect.exit_code == 0 && (split.is_none() || has_complained) {
        // Where FileCheck failed too, the script's status is FileCheck's.
        let is_missing = split.is_some() && evidence::missing(others).is_some();
        suspect.exit_code =
            if is_missing { status::NOT_FOUND[0] } else { status::from_shell(exit_code) };
        suspect.timed_out = script.timed_out;
        (suspect.stdout, suspect.stderr) = (script.stdout.clone(), others.into());
    }
    LineRecord { line, variant: None, commands, exit_code }
}

/// The line's commands up to the last that the shell started; never empty.
fn started(line: &Line, trace: &str) -> Vec<CommandRecord> {
    let (mut commands, mut rest) = (Vec::new(), trace);
    // The stages of a pipeline are traced in any order, and even in the middle of a line of output,
    // so the RUN line itself is the better source.
    for pipeline in shell::parse(line).unwrap_or_default().words() {
        let traced_at = |words: &Vec<String>| rest.find(&format!("+ {}", words[0]));
        let latest = pipeline.stages.iter().filter_map(traced_at).max();
        if commands.is_empty() || latest.is_some() {
            rest = &rest[latest.map_or(0, |start| start + 1)..];
            let stages = pipeline.stages.into_iter().enumerate();
            commands.extend(stages.map(|(index, words)| record(words, index > 0)));
        }
    }
    if commands.is_empty() {
        let mut all =
            Vec::from_iter(trace.lines().filter_map(|line| shlex::split(line.strip_prefix("+ ")?)));
        let checker = all.iter().rposition(|words| Words::read(words).is_filecheck());
        let checker = checker.map(|index| all.remove(index));
        commands.push(record(all.pop().unwrap_or_default(), false));
        commands.extend(checker.map(|words| record(words, true)));
    }
    commands
}

fn record(words: Vec<String>, continues_pipeline: bool) -> CommandRecord {
    CommandRecord { words, continues_pipeline, ..CommandRecord::default() }
}
