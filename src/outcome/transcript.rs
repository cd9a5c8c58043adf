//! Renders an `Outcome` as lit's transcript. What we add is always a whole `# note:` line or an
//! "Earlier Attempt" block.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Attempt, Captured, CommandRecord, LineRecord, Outcome};
use crate::text::shell_quote;

const RESET_COLOR: &str = "\x1b[0m";

impl Outcome {
    /// `limit` bounds the characters shown of each command's output.
    pub fn transcript(&self, limit: usize) -> String {
        self.transcript_with(&self.notes, limit)
    }

    /// The transcript with `notes` in place of the outcome's own.
    pub fn transcript_with(&self, notes: &[String], limit: usize) -> String {
        let mut out = match (&self.text, self.attempts.last()) {
            (Some(text), _) => text.clone(),
            (None, Some(last)) => self.transcript_of(last, limit),
            (None, None) => String::new(),
        };
        let earlier = self.attempts.split_last().map_or(&[][..], |(_, earlier)| earlier);
        if !(out.is_empty() || out.ends_with('\n') || notes.is_empty() && earlier.is_empty()) {
            out.push('\n');
        }
        write_notes(&mut out, notes);
        for (index, attempt) in earlier.iter().enumerate() {
            let _ =
                writeln!(out, "Earlier Attempt ({} of {}):\n--", index + 1, self.attempts.len());
            // Quoted, so that nothing that reads logs takes it for the deciding attempt.
            for line in self.transcript_of(attempt, limit).lines() {
                let _ = writeln!(out, "> {line}");
            }
            out.push_str("--\n");
        }
        out
    }

    /// The transcript of one attempt alone.
    pub fn transcript_of(&self, attempt: &Attempt, limit: usize) -> String {
        let streams = attempt.streams(limit, self.had_time_limit).into();
        let mut out = frame(attempt.exit_code, attempt.timeout_message(), streams);
        write_notes(&mut out, attempt.external.iter().flat_map(|shell| &shell.notes));
        write_notes(&mut out, &attempt.notes);
        out
    }
}

/// lit's headings around a script's standard output and error.
pub fn frame(exit_code: i64, timeout: Option<String>, streams: [String; 2]) -> String {
    let mut out = format!("Exit Code: {exit_code}\n");
    out.extend(timeout.map(|message| format!("Timeout: {message}\n")));
    out.push('\n');
    for (stream, text) in ["stdout", "stderr"].into_iter().zip(streams) {
        if !text.is_empty() {
            let _ = write!(out, "Command Output ({stream}):\n--\n{text}\n--\n");
        }
    }
    out
}

impl Attempt {
    pub fn timeout_message(&self) -> Option<String> {
        self.reached_timeout.map(|seconds| format!("Reached timeout of {seconds} seconds"))
    }

    /// What lit calls the script's standard output and error: the internal shell's trace, or what
    /// an external shell printed.
    pub fn streams(&self, limit: usize, had_time_limit: bool) -> (String, String) {
        if let Some(shell) = &self.external {
            return (shell.stdout.text().into_owned(), shell.stderr.text().into_owned());
        }
        let mut trace = Trace { out: String::new(), limit, had_time_limit };
        self.lines.iter().for_each(|line| trace.line(line));
        (trace.out, String::new())
    }
}

impl Captured {
    /// All that was kept, with a line where some was not.
    pub fn text(&self) -> Cow<'_, str> {
        let (head, tail) =
            (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(&self.tail));
        if self.omitted == 0 {
            return head + tail;
        }
        format!("{head}\n... ({} bytes left out)\n{tail}", self.omitted).into()
    }

    fn is_blank(&self) -> bool {
        self.omitted == 0 && self.text().trim().is_empty()
    }
}

struct Trace {
    out: String,
    limit: usize,
    had_time_limit: bool,
}

impl Trace {
    fn line(&mut self, record: &LineRecord) {
        let (origin, command) = (&record.line.origin, &record.line.command);
        let _ = if command.is_empty() {
            writeln!(self.out, "# {origin} has no command after substitutions")
        } else {
            writeln!(self.out, "# {origin}\n{}", command.trim_start())
        };
        for command in &record.commands {
            self.command(command);
            write_notes(&mut self.out, command.note_on_ending().iter().chain(&command.notes));
        }
    }

    fn command(&mut self, command: &CommandRecord) {
        let bangs = command.words.iter().take_while(|word| *word == "!").count();
        let quoted: Vec<_> = command.words[bangs..].iter().map(|word| shell_quote(word)).collect();
        let _ =
            writeln!(self.out, "# executed command: {}{}", "! ".repeat(bangs), quoted.join(" "));

        let is_silent = command.stdout.is_blank() && command.stderr.is_blank();
        if is_silent && command.exit_code == 0 && !self.had_time_limit {
            return;
        }
        for (name, contents) in &command.redirected {
            self.boxed(&format!("redirected output from '{name}'"), contents);
        }
        self.boxed("command stdout", &command.stdout);
        self.boxed("command stderr", &command.stderr);
        if is_silent {
            self.out.push_str("# note: command had no output on stdout or stderr\n");
        }
        if command.exit_code != 0 {
            let status = match command.exit_code {
                code if cfg!(windows) && !(0..256).contains(&code) => format!("{:#x}", code as u32),
                code => code.to_string(),
            };
            let _ = writeln!(self.out, "# error: command failed with exit status: {status}");
        }
        if command.timed_out {
            self.out.push_str("# error: command reached timeout: True\n");
        }
    }

    fn boxed(&mut self, title: &str, output: &Captured) {
        if output.is_blank() {
            return;
        }
        let (shown, remark) = cut(output, self.limit);
        let _ = writeln!(self.out, "# .---{title:-<26}");
        // A colour that spans lines is suspended around each line's margin.
        let mut color = None;
        for line in shown.split_terminator(is_line_break) {
            let _ = match color {
                Some(color) => writeln!(self.out, "{RESET_COLOR}# | {color}{line}"),
                None => writeln!(self.out, "# | {line}"),
            };
            if let Some(last) = last_color(line) {
                color = Some(last).filter(|last| !matches!(*last, RESET_COLOR | "\x1b[m"));
            }
        }
        let reset = if color.is_some() { RESET_COLOR } else { "" };
        let _ = writeln!(self.out, "{reset}# `---{remark:-<26}");
    }
}

/// Keeps the start and the end of long output, since the cause of a failure is often last.
fn cut(output: &Captured, limit: usize) -> (String, String) {
    let text = output.text().replace("\r\n", "\n");
    let length = if output.omitted > 0 { output.total_len() } else { text.chars().count() as u64 };
    if output.omitted == 0 && length <= limit as u64 {
        return (text, String::new());
    }
    let offsets = || text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let head_end = offsets().nth(limit.div_ceil(2)).unwrap_or(text.len());
    let tail_start = offsets().nth_back(limit / 2).unwrap_or(0).max(head_end);
    (
        format!("{}\n...\n{}", &text[..head_end], &text[tail_start..]),
        format!("data was truncated ({limit}/{length}) (change limit with -D output_limit=N)"),
    )
}

/// The separators of Python's `splitlines`.
fn is_line_break(c: char) -> bool {
    matches!(
        c,
        '\n' | '\r' | '\x0b' | '\x0c' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}'
    )
}

fn last_color(line: &str) -> Option<&str> {
    let from_escape = &line[line.rfind("\x1b[")?..];
    Some(&from_escape[..=from_escape.find('m')?])
}

fn write_notes<'a>(out: &mut String, notes: impl IntoIterator<Item = &'a String>) {
    for line in notes.into_iter().flat_map(|note| note.lines()) {
        let _ = writeln!(out, "# note: {line}");
    }
}
