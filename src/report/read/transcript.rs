//! Reads a transcript back into attempts: ours, and those of lit 13 to 23 with either shell.

use crate::outcome::{Attempt, Captured, CommandRecord, Ending, Line, LineRecord};
use crate::shell::{self, Condition};
use crate::text::plain_text;

const NOTE: &str = "# note: ";
const NO_OUTPUT: &str = "command had no output on stdout or stderr";

/// The attempts in order, the deciding one last. There are none in text that is no transcript.
pub fn parse(text: &str) -> Vec<Attempt> {
    let text = plain_text(text);
    let mut parts = text.split("\nEarlier Attempt (");
    let deciding = parts.next().unwrap_or_default();
    let earlier = parts.filter_map(|block| {
        let quoted = block.lines().filter_map(|line| line.strip_prefix('>'));
        attempt(&Vec::from_iter(quoted.map(|line| line.strip_prefix(' ').unwrap_or(line))))
    });
    earlier.chain(attempt(&Vec::from_iter(deciding.lines()))).collect()
}

fn attempt(lines: &[&str]) -> Option<Attempt> {
    let heading = |stream: &str| {
        let heading = format!("Command Output ({stream}):");
        lines.iter().position(|line| line.trim_end() == heading)
    };
    let (stdout_at, stderr_at) = (heading("stdout"), heading("stderr"));
    let head = &lines[..stdout_at.or(stderr_at).unwrap_or(lines.len())];
    let field = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let exit_code = field("Exit Code: ").and_then(status);
    let stdout_end = stderr_at.filter(|at| Some(*at) > stdout_at).unwrap_or(lines.len());
    // A pasted transcript may have lost its start.
    let stdout = stdout_at.map_or(head, |at| &lines[at + 1..stdout_end]);

    let mut trace = Trace::default();
    stdout.iter().for_each(|line| trace.read(line));
    let mut attempt = Attempt {
        exit_code: exit_code.or(trace.last_command().map(|command| command.exit_code))?,
        reached_timeout: field("Timeout: Reached timeout of ")
            .and_then(|rest| rest.split(' ').next()?.parse().ok()),
        notes: trace.notes,
        lines: trace.lines,
        ..Attempt::default()
    };
    let script = || head.iter().filter_map(|line| line.strip_prefix(": '")?.split_once("'; "));
    for record in &mut attempt.lines {
        // Up to lit 17 the lines stand above the trace.
        if let Some((_, command)) = script().find(|(origin, _)| *origin == record.line.origin) {
            record.line.command = command.into();
        }
        join_pipelines(record);
    }
    let is_unparsed = stdout.iter().any(|line| line.starts_with("# shell parser error on "));
    if attempt.lines.is_empty() && stdout_at.or(stderr_at).is_some() && !is_unparsed {
        attempt.external = Some(CommandRecord {
            stdout: stdout_at.map(|_| section(stdout)).unwrap_or_default(),
            stderr: stderr_at.map(|at| section(&lines[at + 1..])).unwrap_or_default(),
            ..CommandRecord::default()
        });
    }
    // A log that was cut in the middle of a complaint lacks the status that followed it.
    let last = attempt.lines.last_mut().and_then(|line| line.commands.last_mut());
    if let Some(last) = last.filter(|last| !trace.has_ended && last.stderr.total_len() > 0)
        && last.exit_code == 0
    {
        last.exit_code = attempt.exit_code;
    }
    Some(attempt)
}

/// What lies between a heading's two rules.
fn section(lines: &[&str]) -> Captured {
    let lines = lines.strip_prefix(&["--"]).unwrap_or(lines);
    lines[..lines.iter().rposition(|line| *line == "--").unwrap_or(lines.len())].join("\n").into()
}

fn status(text: &str) -> Option<i64> {
    match text.trim().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Reading {
    #[default]
    Nothing,
    CommandLine,
    Stdout,
    Stderr,
    File,
}

/// The internal shell's trace. Up to lit 17 it has `$ "word"` lines, and output without a margin.
#[derive(Default)]
struct Trace {
    lines: Vec<LineRecord>,
    notes: Vec<String>,
    reading: Reading,
    is_old: bool,
    has_ended: bool,
}

impl Trace {
    fn read(&mut self, line: &str) {
        if let Some(text) = line.strip_prefix("# |").filter(|_| !self.is_old) {
            return self.add_output(text.strip_prefix(' ').unwrap_or(text));
        }
        let bare = line.strip_prefix("# ").unwrap_or(line).trim_end();
        let reading = std::mem::take(&mut self.reading);
        if let Some(words) = line.strip_prefix("# executed command: ") {
            self.add_command(shlex::split(words).unwrap_or_else(|| vec![words.into()]));
        } else if let Some(words) =
            line.strip_prefix("$ \"").and_then(|rest| rest.strip_suffix('"'))
        {
            self.is_old = true;
            match words.strip_prefix(":\" \"") {
                Some(origin) => self.add_line(origin),
                None => self.add_command(words.split("\" \"").map(Into::into).collect()),
            }
        } else if !self.is_old && line.starts_with("# ") && is_origin(bare) {
            self.add_line(bare);
            self.reading = Reading::CommandLine;
        } else if let Some(next) = self.output_heading(bare).filter(|_| line.starts_with("# ")) {
            self.reading = next;
        } else if let Some(code) = bare.strip_prefix("error: command failed with exit status: ") {
            let code = status(code).unwrap_or(1);
            self.edit(|command| (command.exit_code, command.ending) = (code, Ending::Exited(code)));
        } else if bare == "error: command reached timeout: True" {
            self.edit(|command| command.timed_out = true);
        } else if bare.strip_prefix("note: ") == Some(NO_OUTPUT) {
        } else if let Some(note) = line.strip_prefix(NOTE).filter(|_| !self.is_old) {
            self.add_note(note);
        } else if let (Reading::CommandLine, Some(last)) = (reading, self.lines.last_mut()) {
            last.line.command = line.into();
        } else if bare == "--" {
            self.has_ended = !self.lines.is_empty();
        } else if self.is_old {
            self.reading = reading;
            self.add_output(line);
        }
    }

    fn output_heading(&mut self, line: &str) -> Option<Reading> {
        let title = line.strip_prefix(".---").or(Some(line).filter(|_| self.is_old))?;
        Some(match title.trim_end_matches(['-', ':']) {
            "command stdout" | "command output" => Reading::Stdout,
            "command stderr" => Reading::Stderr,
            other => {
                let name = other.strip_prefix("redirected output from ")?.trim_matches('\'');
                self.edit(|command| command.redirected.push((name.into(), Captured::default())));
                Reading::File
            }
        })
    }

    fn add_line(&mut self, origin: &str) {
        let line = Line { origin: origin.into(), command: String::new() };
        self.lines.push(LineRecord { line, variant: None, commands: Vec::new(), exit_code: 0 });
    }

    fn add_command(&mut self, words: Vec<String>) {
        if self.lines.is_empty() {
            self.add_line("command line");
        }
        self.has_ended = false;
        let command = CommandRecord { words, ..CommandRecord::default() };
        self.lines
            .last_mut()
            .into_iter()
            .zip([command])
            .for_each(|(line, new)| line.commands.push(new));
    }

    fn add_note(&mut self, note: &str) {
        if self.has_ended {
            return self.notes.push(note.into());
        }
        self.edit(|command| match CommandRecord::ending_in_note(note) {
            Some(ending) => command.ending = ending,
            None => command.notes.push(note.into()),
        });
    }

    fn add_output(&mut self, text: &str) {
        let reading = self.reading;
        self.edit(|command| {
            let stream = match (reading, command.redirected.last_mut()) {
                (Reading::Stdout, _) => &mut command.stdout,
                (Reading::Stderr, _) => &mut command.stderr,
                (Reading::File, Some((_, contents))) => contents,
                _ => return,
            };
            stream.head.extend_from_slice(text.as_bytes());
            stream.head.push(b'\n');
        });
    }

    fn last_command(&mut self) -> Option<&mut CommandRecord> {
        self.lines.last_mut()?.commands.last_mut()
    }

    fn edit(&mut self, change: impl FnOnce(&mut CommandRecord)) {
        self.last_command().map(change);
    }
}

fn is_origin(text: &str) -> bool {
    let is_numbered = text
        .split_once(": at line ")
        .is_some_and(|(keyword, number)| !keyword.contains(' ') && number.parse::<u32>().is_ok());
    is_numbered || text == "command line" || text == "preamble command line"
}

/// A trace does not show which commands formed a pipeline, so the line is followed once more.
fn join_pipelines(record: &mut LineRecord) {
    // Backslashes do not change the shape of a line from Windows, unless they are taken for escapes.
    let is_windows = record.line.command.contains(":\\");
    let command = record.line.command.replace('\\', if is_windows { "/" } else { "\\" });
    let parsed = shell::parse(&Line { command, origin: String::new() }).unwrap_or_default();
    let mut rest = &mut record.commands[..];
    for pipeline in parsed.words() {
        let has_failed = record.exit_code != 0;
        let skipped = if has_failed { Condition::AfterSuccess } else { Condition::AfterFailure };
        if pipeline.condition != skipped {
            let count = pipeline.stages.len().min(rest.len());
            let stages;
            (stages, rest) = rest.split_at_mut(count);
            stages.iter_mut().skip(1).for_each(|stage| stage.continues_pipeline = true);
            let mut statuses = stages.iter().map(|stage| stage.exit_code);
            record.exit_code = statuses.rfind(|status| *status != 0).unwrap_or(0);
        }
    }
}
