//! Words the command that runs one result's test again.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::outcome::{TestName, TestResult};
use crate::suite::{Format, Test, below};
use crate::text::shell_quote;

pub struct Rerun {
    /// Where the run was started, and so where the command works.
    pub folder: PathBuf,
    options: Vec<String>,
    program: OnceLock<String>,
}

impl Rerun {
    pub fn new(folder: PathBuf, options: Vec<String>) -> Self {
        Self { folder, options, program: OnceLock::new() }
    }

    /// Gives each failure in `result` its command.
    pub fn add_to(&self, result: &mut TestResult, test: &Test) {
        let parts = result.outcome.iter_mut().flat_map(|outcome| &mut outcome.parts);
        parts.flatten().for_each(|part| self.add_to(part, test));
        if result.verdict.is_failure() {
            result.outcome.get_or_insert_default().rerun = Some(self.command(test, &result.name));
        }
    }

    fn command(&self, test: &Test, name: &TestName) -> String {
        let mut words = vec![self.program.get_or_init(|| self.program()).clone(), "-v".into()];
        words.extend(self.options.iter().cloned());
        let settings = name.cell.iter().flat_map(|cell| cell.split(','));
        words.extend(settings.map(|setting| format!("--matrix={setting}")));
        // A test that is no file is picked out of the nearest thing that is. A GoogleTest case
        // cannot be, so its whole program runs.
        let missing = test.source_path().ancestors().take_while(|path| !path.exists()).count();
        let existing = test.path.rsplitn(missing + 1, '/').nth(missing).unwrap_or_default();
        let filter = match &name.variant {
            Some(variant) => Some(escaped(&format!("[{variant}]"))),
            None if missing == 0 || matches!(test.config.format, Format::GoogleTest(_)) => None,
            None => Some(format!(" {}$", escaped(&test.path))),
        };
        words.extend(filter.map(|filter| format!("--filter={filter}")));
        words.push(self.spell(&below(&test.suite.found_in, existing)));
        Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
    }

    /// The command that reports on the results at `path`.
    pub fn report_on(&self, path: &Path) -> String {
        let program = self.program.get_or_init(|| self.program());
        format!("{} report {}", quoted(program), quoted(&self.spell(path)))
    }

    /// The name that reaches this very program: a bare one if `PATH` leads here, or else its path.
    fn program(&self) -> String {
        let own = std::env::current_exe().and_then(dunce::canonicalize).unwrap_or_default();
        let on_path =
            which::which("fastlit").ok().and_then(|found| dunce::canonicalize(found).ok());
        if on_path.as_ref() == Some(&own) { "fastlit".into() } else { own.display().to_string() }
    }

    fn spell(&self, path: &Path) -> String {
        let text = path.strip_prefix(&self.folder).unwrap_or(path).display().to_string();
        let is_mistakable = text.is_empty() || text.starts_with(['-', '@']);
        if is_mistakable { format!("./{text}") } else { text }
    }
}

/// Makes a command for `folder` work in the working folder.
pub fn from_here(command: String, folder: &Path) -> String {
    if std::env::current_dir().is_ok_and(|cwd| cwd == folder) {
        return command;
    }
    let change = if cfg!(windows) { "pushd" } else { "cd" };
    format!("{change} {} && {command}", quoted(&folder.to_string_lossy()))
}

fn escaped(text: &str) -> String {
    // A dash needs no escape outside a class, and variants' names are full of them.
    regex::escape(text).replace(r"\-", "-")
}

fn quoted(word: &str) -> Cow<'_, str> {
    if !cfg!(windows) {
        return shell_quote(word);
    }
    // Double quotes are the ones that cmd and PowerShell share.
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || r"_-=:./\".contains(c));
    if is_plain { word.into() } else { format!("\"{}\"", word.replace('"', "\"\"")).into() }
}
