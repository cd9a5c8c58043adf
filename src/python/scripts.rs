//! The engine call that runs a script. `lit/_fastlit/scripts.py` is the other side.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::calls::Server;
use super::wire::{self, OsText};
use crate::outcome::{Attempt, Captured, CommandRecord, Line, Outcome, Verdict};
use crate::script::unmark;
use crate::shell::script_run::ScriptRun;
use crate::shell::{self, Context};
use crate::suite::Environment;

#[derive(Deserialize)]
pub struct RunScript {
    lines: Vec<String>,
    name: String,
    path: String,
    cwd: OsText,
    temp_base: OsText,
    external_shell: bool,
    pipefail: bool,
    switches: Option<wire::Switches>,
    warm_tools: Option<bool>,
    timeout: u64,
    report: Report,
    #[serde(default)]
    retries: usize,
    /// Whether Python is making another attempt at the script that it ran last.
    #[serde(default)]
    is_retry: bool,
    /// Whether to describe each command, for test updaters.
    #[serde(default)]
    commands: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
enum Report {
    /// A test's verdict and transcript.
    Result,
    /// What lit calls the script's two streams.
    Trace,
    /// What the commands themselves printed.
    Raw,
}

#[derive(Default, Serialize)]
pub struct Ran {
    verdict: String,
    attempts: usize,
    output: String,
    stdout: String,
    stderr: String,
    exit_code: i64,
    timeout: Option<String>,
    /// Why the script could not be run to its end, which no exit code may hide.
    fatal: Option<String>,
    commands: Vec<(Vec<String>, String, String, i64)>,
}

impl RunScript {
    pub fn answer(mut self, environment: &Environment, server: &mut Server) -> Ran {
        let lines: Vec<Line> = self.lines.iter().map(|line| unmark(line)).collect();
        let temp_base = PathBuf::from(&self.temp_base.0);
        let settings = &server.engine.settings;
        let switches = self.switches.take().map(Into::into).unwrap_or_default();
        let script = ScriptRun {
            context: Context {
                tools: &server.engine.tools,
                settings,
                environment,
                cwd: PathBuf::from(&self.cwd.0),
                pipefail: self.pipefail,
                switches: &switches,
                warm_tools: settings.warms_tools(self.warm_tools),
                test_name: &self.name,
                test_path: &self.path,
                keep_all_output: self.report == Report::Raw || self.commands,
                gate: server.gate,
                cache: server.cache,
            },
            temp_base: &temp_base,
            external_shell: self.external_shell,
            timeout: self.timeout,
            retries: self.retries,
        };
        let (verdict, outcome) = script.run(&lines);
        let mut ran = self.describe(&outcome, settings.output_limit);
        ran.verdict = verdict.name().to_owned();
        if matches!(verdict, Verdict::Unresolved | Verdict::Skipped) {
            let whole = || outcome.transcript(settings.output_limit);
            ran.fatal = Some(self.parse_error(&lines).unwrap_or_else(whole));
        }

        let kept = &mut server.last_script;
        if !self.is_retry {
            kept.attempts.clear();
        }
        kept.attempts.extend(outcome.attempts);
        kept.had_time_limit = outcome.had_time_limit;
        ran
    }

    fn describe(&self, outcome: &Outcome, limit: usize) -> Ran {
        let Some(last) = outcome.attempts.last() else {
            return Ran { output: outcome.transcript(limit), exit_code: 1, ..Ran::default() };
        };
        let text = |output: &Captured| output.text().into_owned();
        let (stdout, stderr) = match self.report {
            Report::Result if !self.commands => Default::default(),
            Report::Result | Report::Trace => last.streams(limit, outcome.had_time_limit),
            Report::Raw => commands(last).map(|run| (text(&run.stdout), text(&run.stderr))).unzip(),
        };
        let described = commands(last).filter(|_| self.commands);
        Ran {
            attempts: outcome.attempts.len(),
            output: match self.report {
                Report::Result => outcome.transcript_of(last, limit),
                Report::Trace | Report::Raw => String::new(),
            },
            stdout,
            stderr,
            exit_code: last.exit_code,
            timeout: last.timeout_message(),
            commands: described
                .map(|run| (run.words.clone(), text(&run.stdout), text(&run.stderr), run.exit_code))
                .collect(),
            ..Ran::default()
        }
    }

    fn parse_error(&self, lines: &[Line]) -> Option<String> {
        let line = lines.iter().find(|line| !self.external_shell && shell::parse(line).is_err())?;
        Some(format!("shell parser error on {}: {}\n", line.origin, line.command.trim_start()))
    }
}

fn commands(attempt: &Attempt) -> impl Iterator<Item = &CommandRecord> {
    attempt.lines.iter().flat_map(|line| &line.commands)
}
