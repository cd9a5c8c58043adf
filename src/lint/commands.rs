//! Reads a test's RUN lines: how they run FileCheck, and what in them cannot work.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use filecheck::cli::Invocation;

use super::Remark;
use super::comments::is_word_byte;
use crate::outcome::Line;
use crate::paths::normalize;
use crate::script::{Action, Expander, Script, ScriptError, Step, TestPaths};
use crate::shell::{self, Parsed};
use crate::suite::{Format, Test};
use crate::text::{file_name, static_regex};

#[derive(Default)]
pub struct Commands {
    pub filecheck_runs: Vec<FileCheckRun>,
    /// Whether a script or a substitution that we cannot see into may run FileCheck too.
    pub may_hide_filecheck: bool,
    /// Each `%{name}` that is left after expansion, with its line.
    pub unknown_substitutions: Vec<(u32, String)>,
    /// The substitutions that the test defines itself.
    pub defined: Vec<String>,
    /// Whether the config that we have is all that the test runs with.
    pub is_settled: bool,
    pub remarks: Vec<Remark>,
    /// The words with capitals on its RUN lines.
    words: HashSet<String>,
    /// Words that a substitution completes, as in `CHECK-%os`.
    word_starts: Vec<String>,
}

pub struct FileCheckRun {
    pub options: filecheck::Options,
    /// The check file, if it is another file of the source tree.
    pub other_file: Option<PathBuf>,
    /// False for a check file that the test makes, which most likely comes from its own text.
    pub is_file_known: bool,
}

impl Commands {
    pub fn read(test: &Test, script: &Script, text: &[u8]) -> Self {
        let config = &*test.config;
        let paths = TestPaths::new(test.source_path(), &test.exec_path(), false);
        let has_requirements =
            || script.requires.iter().all(|it| it.expression.holds(&config.features));
        let has_variants = !config.extras.variants.selected.is_empty();
        let is_settled = matches!(config.format, Format::Sh(_))
            && !config.unsupported
            && (has_variants || has_requirements());
        let mut commands = Self { is_settled, ..Self::default() };
        let needs_shell = script.requires.iter().any(|it| it.expression.text().contains("shell"));
        let is_internal = !matches!(&config.format, Format::Sh(format) if format.external_shell);

        let steps =
            Vec::from_iter(script.steps.iter().map(|step| commands.with_every_branch(step)));
        let expander = Expander::new(&config.substitutions, Some(&paths), config.recursion_limit);
        let Ok(mut expander) = expander else { return commands };
        for (step, written) in steps.iter().zip(&script.steps) {
            let line = match expander.follow(step, &config.features) {
                Ok(Some(marked)) => crate::script::unmark(&marked),
                Ok(None) => continue,
                Err(error) => {
                    commands
                        .remarks
                        .extend(is_settled.then(|| (step.first_line, unresolved(&error).1)));
                    commands.may_hide_filecheck = true;
                    continue;
                }
            };
            let parsed = shell::parse(&line);
            commands.add_words(&line.command);
            commands.add_filecheck_runs(&line, parsed.as_ref().ok(), &paths);
            // Branches side by side need not make a command, nor one that this config is meant for.
            if !text_of(written).contains("%if ") {
                commands.add_unknown_substitutions(step.first_line, &line.command);
                if is_internal && !needs_shell {
                    let problem = parsed
                        .map_or_else(|error| Some(error.to_string()), |parsed| lack_in(&parsed));
                    commands.remarks.extend(problem.map(|problem| (step.first_line, problem)));
                }
            }
        }
        // A format written in Python may have directives of its own that run commands.
        if !matches!(config.format, Format::Sh(_)) {
            for line in text.lines().filter(|line| line.contains_str("RUN-IF:")) {
                commands.add_words(&line.to_str_lossy());
                commands.may_hide_filecheck = true;
            }
        }
        commands
    }

    /// Whether a RUN line has the word, and so may give it to something as a prefix.
    pub fn may_name(&self, word: &str) -> bool {
        self.words.contains(word) || self.word_starts.iter().any(|start| word.starts_with(start))
    }

    /// A check that only another machine runs is in use, so both sides of each `%if` are kept.
    fn with_every_branch(&mut self, step: &Step) -> Step {
        let text = text_of(step);
        let completed = static_regex!(r"([A-Z][\w-]*[-_])%");
        if text.contains("prefix") {
            self.word_starts.extend(completed.captures_iter(text).map(|found| found[1].to_owned()));
        }
        let mut text = text.replace("%%", "__");
        if text.contains("%if ") {
            text =
                static_regex!(r"%if .*?%\{|%\}(?:\s*%else\s*%\{)?").replace_all(&text, " ").into();
        }
        let action = match &step.action {
            Action::Run(_) => Action::Run(text),
            Action::Define { name, .. } => {
                self.defined.push(name.clone());
                Action::Define { name: name.clone(), value: text }
            }
            Action::Redefine { name, .. } => Action::Redefine { name: name.clone(), value: text },
        };
        Step { action, ..*step }
    }

    fn add_words(&mut self, command: &str) {
        let words = command.as_bytes().split(|&byte| !is_word_byte(byte));
        for word in words.filter(|word| word.first().is_some_and(u8::is_ascii_uppercase)) {
            self.words.insert(word.to_str_lossy().into_owned());
        }
    }

    fn add_unknown_substitutions(&mut self, line: u32, command: &str) {
        if command.contains("%{") {
            let names = static_regex!(r"%\{[A-Za-z_/][\w:/-]*\}").find_iter(command);
            let unknown =
                names.map(|name| name.as_str()).filter(|name| !name.starts_with("%{readfile:"));
            self.unknown_substitutions.extend(unknown.map(|name| (line, name.to_owned())));
        }
    }

    fn add_filecheck_runs(&mut self, line: &Line, parsed: Option<&Parsed>, paths: &TestPaths) {
        let count_before = self.filecheck_runs.len();
        for words in parsed.into_iter().flat_map(Parsed::words).flat_map(|pipeline| pipeline.stages)
        {
            let name_of = |word: &String| file_name(word).to_ascii_lowercase();
            let is_filecheck = |word: &String| {
                name_of(word).trim_start_matches(['%', '{']).starts_with("filecheck")
                    && Path::new(word) != paths.source
                    && !file_name(word).contains(".tmp")
            };
            if let Some(start) = words.iter().position(is_filecheck) {
                let run = FileCheckRun::parse(&words[start..], paths);
                self.may_hide_filecheck |= run.is_none();
                self.filecheck_runs.extend(run);
                continue;
            }
            let program = words
                .iter()
                .find(|word| !word.contains('=') && !matches!(&*name_of(word), "env" | "not"));
            let name = program.map(name_of).unwrap_or_default();
            let is_script = name.contains("python")
                || matches!(name.rsplit('.').next(), Some("py" | "sh" | "bash" | "pl" | "perl"));
            let is_wrapper =
                name.starts_with('%') && (name.contains("check") || name.contains("test"));
            self.may_hide_filecheck |= is_script || is_wrapper;
        }
        let is_unseen =
            self.filecheck_runs.len() == count_before && line.command.contains("FileCheck");
        self.may_hide_filecheck |= is_unseen;
    }
}

impl FileCheckRun {
    fn parse(words: &[String], paths: &TestPaths) -> Option<Self> {
        let words = Vec::from_iter(words.iter().map(OsString::from));
        let invocation = Invocation::parse(&words, None).ok()?;
        let (check_file, options) = invocation.check_file_and_options()?;
        let file = normalize(Path::new(""), check_file.to_path().ok()?);
        let is_own = file == paths.source;
        let is_other =
            !is_own && file.is_absolute() && !file.starts_with(&paths.temp_dir) && file.is_file();
        Some(Self {
            options: options.clone(),
            other_file: is_other.then_some(file),
            is_file_known: is_own || is_other,
        })
    }
}

fn text_of(step: &Step) -> &str {
    match &step.action {
        Action::Run(text)
        | Action::Define { value: text, .. }
        | Action::Redefine { value: text, .. } => text,
    }
}

/// A `$` is common in the names of symbols, and linkers take `$ORIGIN` as it is.
fn lack_in(parsed: &Parsed) -> Option<String> {
    let expansion = static_regex!(r"`|\$[(?]|(?:^|[ '=:/])\$\{?[A-Z][A-Z_]+\b");
    parsed.foreign_syntax().find(|lack| {
        !lack.contains("has no variables") || expansion.is_match(lack) && !lack.contains("ORIGIN")
    })
}

/// An error that makes the test UNRESOLVED, on the line that it names.
pub fn unresolved(error: &ScriptError) -> Remark {
    let place = static_regex!(r"(?:on test|at|from) line (\d+)").captures(&error.0);
    let why = error.0.lines().next().unwrap_or_default();
    (
        place.and_then(|found| found[1].parse().ok()).unwrap_or(1),
        format!("the test cannot run: {why}"),
    )
}
