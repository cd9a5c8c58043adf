//! Runs expanded lines in a shell, with retries. Every format that has a script comes here.

use std::path::Path;
use std::time::Duration;

use super::{Context, LineRun, Parsed, Shell, Stop};
use crate::outcome::{Attempt, Line, Outcome, Verdict};

pub struct ScriptRun<'a> {
    pub context: Context<'a>,
    /// `%t` without its `.tmp`.
    pub temp_base: &'a Path,
    pub external_shell: bool,
    /// Seconds for each attempt; 0 is no limit.
    pub timeout: u64,
    pub retries: usize,
}

impl ScriptRun<'_> {
    /// The verdict is before XFAIL is applied, and SKIPPED if the whole run was cancelled.
    pub fn run(&self, lines: &[Line]) -> (Verdict, Outcome) {
        if lines.is_empty() {
            return (
                Verdict::Unresolved,
                Outcome::from_text("The test's format gave it no commands to run"),
            );
        }
        if let Err(unresolved) = self.create_output_folder() {
            return (Verdict::Unresolved, *unresolved);
        }
        let mut outcome = self.empty_outcome();
        loop {
            let (verdict, attempt) = match self.attempt(lines) {
                Ok(attempted) => attempted,
                Err(unresolved) => return (Verdict::Unresolved, *unresolved),
            };
            outcome.attempts.push(attempt);
            if verdict != Verdict::Fail || outcome.attempts.len() > self.retries {
                return (after_retries(verdict, &outcome), outcome);
            }
        }
    }

    /// Runs the script once. The error is the outcome of a script that the shell cannot parse.
    pub fn attempt(&self, lines: &[Line]) -> Result<(Verdict, Attempt), Box<Outcome>> {
        let covered: Vec<Line>;
        let mut lines = lines;
        if self.context.switches.per_test_coverage {
            covered = lines
                .iter()
                .enumerate()
                .map(|(index, line)| self.with_profile_file(line, index))
                .collect();
            lines = &covered;
        }
        let (mut attempt, mut budget) = (Attempt::default(), self.budget());
        if self.external_shell {
            let run = super::run_external(self.context.clone(), lines, self.temp_base, &mut budget);
            (attempt.exit_code, attempt.notes) = (run.record.exit_code, run.notes);
            attempt.external = Some(run.record);
            return Ok((self.verdict(&mut attempt, run.stop), attempt));
        }
        let parsed = lines.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let mut shell = Shell::new(self.context.clone());
        let mut verdict = Verdict::Pass;
        for (line, parsed) in lines.iter().zip(&parsed) {
            verdict = self.add_line(&mut attempt, shell.run(line, parsed, &mut budget));
            if verdict != Verdict::Pass {
                break;
            }
        }
        attempt.notes.extend(shell.finish());
        Ok((verdict, attempt))
    }

    /// Records a line in `attempt`. The script goes on only if the verdict is PASS.
    pub fn add_line(&self, attempt: &mut Attempt, run: LineRun) -> Verdict {
        attempt.exit_code = run.record.exit_code;
        attempt.lines.push(run.record);
        self.verdict(attempt, run.stop)
    }

    pub fn budget(&self) -> Option<Duration> {
        (self.timeout > 0).then(|| Duration::from_secs(self.timeout))
    }

    pub fn empty_outcome(&self) -> Outcome {
        Outcome {
            allowed_attempts: self.retries.saturating_add(1),
            had_time_limit: self.timeout > 0,
            ..Outcome::default()
        }
    }

    pub fn create_output_folder(&self) -> Result<(), Box<Outcome>> {
        let folder = self.temp_base.parent().unwrap_or(self.temp_base);
        if folder.is_dir() {
            return Ok(());
        }
        std::fs::create_dir_all(folder).map_err(|error| {
            Outcome::from_text(format!("cannot create the folder '{}': {error}", folder.display()))
                .into()
        })
    }

    /// `--per-test-coverage` gives each line a profile of its own.
    pub fn with_profile_file(&self, line: &Line, index: usize) -> Line {
        let test = self.context.test_path.replace('/', "_");
        let command =
            format!(" export LLVM_PROFILE_FILE={test}-%p-%m{index}.profraw; {}", line.command);
        Line { origin: line.origin.clone(), command }
    }

    fn verdict(&self, attempt: &mut Attempt, stop: Option<Stop>) -> Verdict {
        match stop {
            None if attempt.exit_code == 0 => Verdict::Pass,
            None => Verdict::Fail,
            Some(Stop::Cancelled) => Verdict::Skipped,
            Some(Stop::Timeout) => {
                attempt.reached_timeout = Some(self.timeout);
                Verdict::Timeout
            }
            Some(Stop::Unresolved(why)) => {
                attempt.notes.push(why);
                Verdict::Unresolved
            }
        }
    }
}

pub fn after_retries(verdict: Verdict, outcome: &Outcome) -> Verdict {
    if verdict == Verdict::Pass && outcome.attempts.len() > 1 {
        Verdict::FlakyPass
    } else {
        verdict
    }
}

/// The error is worded as lit words it, with our reason as a note.
pub fn parse(line: &Line) -> Result<Parsed, Box<Outcome>> {
    super::parse(line).map_err(|reason| {
        let (origin, command) = (&line.origin, line.command.trim_start());
        let text = format!(
            "Exit Code: 1\n\nCommand Output (stdout):\n--\n# shell parser error on {origin}: {command}\n\n--\n"
        );
        Outcome { notes: vec![reason.to_string()], ..Outcome::from_text(text) }.into()
    })
}
