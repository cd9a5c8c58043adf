//! Turns a test file's directives into a `Script`. Errors are worded as lit words them.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::ScriptError;
use super::scan::{END, Occurrence, Scanner};
use crate::features::Expression;

const RUN: &str = "RUN:";
const DEFINE: &str = "DEFINE:";
const REDEFINE: &str = "REDEFINE:";
const XFAIL: &str = "XFAIL:";
const REQUIRES: &str = "REQUIRES:";
const UNSUPPORTED: &str = "UNSUPPORTED:";
const ALLOW_RETRIES: &str = "ALLOW_RETRIES:";
pub const KEYWORDS: [&str; 8] =
    [RUN, XFAIL, REQUIRES, UNSUPPORTED, ALLOW_RETRIES, END, DEFINE, REDEFINE];

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub xfails: Vec<Condition>,
    pub requires: Vec<Condition>,
    pub unsupported: Vec<Condition>,
    pub allowed_retries: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub line: u32,
    pub expression: Expression,
}

/// A RUN, DEFINE or REDEFINE directive, with its continuation lines joined.
#[derive(Clone, Debug)]
pub struct Step {
    pub first_line: u32,
    pub last_line: u32,
    pub action: Action,
}

#[derive(Clone, Debug, serde::Deserialize)]
pub enum Action {
    /// The command behind its `%dbg(RUN: at line N)` mark, which substitutions can see and erase.
    Run(String),
    Define {
        name: String,
        value: String,
    },
    Redefine {
        name: String,
        value: String,
    },
}

impl Step {
    pub fn keyword(&self) -> &'static str {
        match self.action {
            Action::Run(_) => RUN,
            Action::Define { .. } => DEFINE,
            Action::Redefine { .. } => REDEFINE,
        }
    }

    pub fn location(&self) -> String {
        location(self.first_line, self.last_line)
    }
}

fn location(first_line: u32, last_line: u32) -> String {
    if first_line == last_line {
        format!("at line {first_line}")
    } else {
        format!("from line {first_line} to {last_line}")
    }
}

/// Marks a command with its origin, in the form that Python formats pass around.
pub fn mark(origin: &str, command: &str) -> String {
    format!("%dbg({origin}) {command}")
}

impl Script {
    pub fn parse(source: &[u8], needs_run_line: bool) -> Result<Self, ScriptError> {
        static SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(&KEYWORDS));
        Self::from_occurrences(source, SCANNER.scan(source), needs_run_line)
    }

    /// For a caller that scans `source` itself, to find other keywords beside ours.
    pub fn from_occurrences<'a>(
        source: &[u8],
        occurrences: impl Iterator<Item = Result<Occurrence<'a>, ScriptError>>,
        needs_run_line: bool,
    ) -> Result<Self, ScriptError> {
        let mut reader = Reader::default();
        for occurrence in occurrences {
            let occurrence = occurrence?;
            if occurrence.keyword == END && occurrence.text.trim().is_empty() {
                break;
            }
            reader.read(&occurrence).map_err(|why| {
                ScriptError::in_directive(why, occurrence.keyword, occurrence.line)
            })?;
        }
        if needs_run_line && !reader.has_run_line {
            let is_utf16 = matches!(source, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            let hint = if is_utf16 { "\n# note: the file is UTF-16; save it as UTF-8" } else { "" };
            return Err(ScriptError(format!("Test has no 'RUN:' line{hint}")));
        }
        reader.finish().map_err(ScriptError)
    }

    /// The conditions of every XFAIL, REQUIRES and UNSUPPORTED line.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.xfails.iter().chain(&self.requires).chain(&self.unsupported)
    }
}

#[derive(Default)]
struct Reader<'a> {
    script: Script,
    has_run_line: bool,
    retry_lines: usize,
    /// The step whose last line ended in a backslash.
    open_step: Option<OpenStep<'a>>,
    /// The first step that a directive of another kind cut short.
    cut_step: Option<OpenStep<'a>>,
    /// For XFAIL, REQUIRES and UNSUPPORTED: the start of an expression that ended in a backslash.
    open_conditions: [Option<String>; 3],
}

struct OpenStep<'a> {
    keyword: &'a str,
    first_line: u32,
    last_line: u32,
    /// Without the backslash.
    text: String,
}

impl<'a> Reader<'a> {
    fn read(&mut self, found: &Occurrence<'a>) -> Result<(), String> {
        let (script, [open_xfail, open_requires, open_unsupported]) =
            (&mut self.script, &mut self.open_conditions);
        match found.keyword {
            XFAIL => read_conditions(found, open_xfail, &mut script.xfails),
            REQUIRES => read_conditions(found, open_requires, &mut script.requires),
            UNSUPPORTED => read_conditions(found, open_unsupported, &mut script.unsupported),
            ALLOW_RETRIES => {
                script.allowed_retries = Some(found.text.trim().parse().map_err(|_| {
                    format!(
                        "INTEGER parser requires the input to be an integer (got {})",
                        found.text
                    )
                })?);
                self.retry_lines += 1;
                Ok(())
            }
            END => Ok(()),
            _ => self.read_step(found),
        }
    }

    fn read_step(&mut self, found: &Occurrence<'a>) -> Result<(), String> {
        let &Occurrence { line, keyword, text } = found;
        let text = fill_line_numbers(text, line);
        self.has_run_line |= keyword == RUN;
        if let Some(cut) = self.open_step.take_if(|open| open.keyword != keyword) {
            self.cut_step.get_or_insert(cut);
        }
        let (first_line, mut whole) = match self.open_step.take() {
            None if keyword == RUN => (line, mark(&format!("{RUN} at line {line}"), &text)),
            None => (line, text.into_owned()),
            Some(open) if keyword == RUN => (open.first_line, open.text + text.trim_end()),
            Some(_) if text.trim().is_empty() => {
                return Err("Substitution's continuation is empty".into());
            }
            Some(open) => (open.first_line, format!("{} {}", open.text.trim_end(), text.trim())),
        };
        whole.truncate(whole.trim_end().len());
        if whole.ends_with('\\') {
            whole.pop();
            self.open_step = Some(OpenStep { keyword, first_line, last_line: line, text: whole });
            return Ok(());
        }
        let action = match keyword {
            RUN => Action::Run(whole),
            DEFINE => definition(&whole).map(|(name, value)| Action::Define { name, value })?,
            _ => definition(&whole).map(|(name, value)| Action::Redefine { name, value })?,
        };
        self.script.steps.push(Step { first_line, last_line: line, action });
        Ok(())
    }

    fn finish(self) -> Result<Script, String> {
        if let Some(step) = self.cut_step.or(self.open_step) {
            let (keyword, place) = (step.keyword, location(step.first_line, step.last_line));
            return Err(format!("Test has unterminated '{keyword}' directive (with '\\') {place}"));
        }
        for (open, keyword) in self.open_conditions.iter().zip([XFAIL, REQUIRES, UNSUPPORTED]) {
            if open.is_some() {
                return Err(format!("Test has unterminated '{keyword}' lines (with '\\')"));
            }
        }
        if self.retry_lines > 1 {
            return Err("Test has more than one ALLOW_RETRIES lines".into());
        }
        Ok(self.script)
    }
}

fn read_conditions(
    found: &Occurrence<'_>,
    open: &mut Option<String>,
    conditions: &mut Vec<Condition>,
) -> Result<(), String> {
    for item in found.text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let item = open.take().unwrap_or_default() + item;
        if let Some(start) = item.strip_suffix('\\') {
            *open = Some(start.into());
            continue;
        }
        let expression = match item.as_str() {
            "*" if found.keyword == XFAIL => Expression::always(),
            "*" => return Err("'*' is only valid after XFAIL:; write 'true' here".into()),
            _ => Expression::parse(&item).map_err(|error| error.to_string())?,
        };
        conditions.push(Condition { line: found.line, expression });
    }
    Ok(())
}

/// Splits the text of a DEFINE or REDEFINE into the name and the value.
pub fn definition(text: &str) -> Result<(String, String), String> {
    let (name, value) =
        text.split_once('=').ok_or("Substitution's definition does not contain '='")?;
    let name = name.trim();
    let bare = name.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
    if !bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        || !bare.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
    {
        return Err(format!(
            "Substitution name '{name}' is malformed as it must start with '%{{', it must end \
             with '}}', and the rest must start with a letter or underscore and contain only \
             alphanumeric characters, hyphens, underscores, and colons"
        ));
    }
    Ok((name.into(), value.trim().into()))
}

/// Expands `%(line)`, `%(line+N)` and `%(line-N)`.
pub fn fill_line_numbers(text: &str, line: u32) -> Cow<'_, str> {
    const OPENING: &str = "%(line";
    let Some((start, rest)) = text.split_once(OPENING) else { return text.into() };
    let offset = |inside: &str| -> Option<i64> {
        if inside.is_empty() {
            return Some(0);
        }
        let (sign, digits) = inside.trim_start_matches(' ').split_at_checked(1)?;
        let digits = digits.trim_start_matches(' ');
        let is_offset = matches!(sign, "+" | "-") && digits.bytes().all(|b| b.is_ascii_digit());
        format!("{sign}{digits}").parse().ok().filter(|_| is_offset)
    };
    let mut filled = start.to_owned();
    for part in rest.split(OPENING) {
        match part.split_once(')').and_then(|(inside, after)| Some((offset(inside)?, after))) {
            Some((offset, after)) => {
                filled += &format!("{}{after}", offset.saturating_add(line.into()))
            }
            None => filled.extend([OPENING, part]),
        }
    }
    filled.into()
}
