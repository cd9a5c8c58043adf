//! List files: which tests their entries name.

mod parse;
mod update;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use globset::{GlobBuilder, GlobMatcher};

use crate::diagnostics::Diagnostics;
use crate::features::{Features, system_features};
use crate::files::read_text;
use crate::suite::googletest::case_prefix;
use crate::suite::{ListKind, Suite, Test, Variant, below};
use crate::text::suggestion;
pub use parse::{Entry, summary_heading};
pub use update::{update_xfail_file, update_xfail_file_by_name};

pub struct List {
    pub file: PathBuf,
    pub kind: ListKind,
    entries: Vec<Entry>,
    ends_under_heading: bool,
    by_path: HashMap<String, Vec<usize>>,
    /// Globs by the folder that they start with, so that a test meets few of them.
    globs: HashMap<String, Vec<Glob>>,
    system: Features,
}

struct Glob {
    entry: usize,
    matcher: OnceLock<Option<GlobMatcher>>,
}

impl Entry {
    fn is_for(&self, suite: &Suite) -> bool {
        self.suite.as_ref().is_none_or(|lead| {
            let before = lead.strip_suffix(&*suite.name);
            before.is_some_and(|before| {
                before.is_empty() || before.ends_with([' ', ']', ':']) && !before.ends_with(":: ")
            })
        })
    }

    fn is_glob(&self) -> bool {
        !self.may_be_prose
            && (self.literal_start().len() < self.path.len() || self.path.ends_with('/'))
    }

    /// Whether it may name a path that starts with `prefix`.
    fn may_reach(&self, prefix: &str) -> bool {
        self.path.starts_with(prefix) || self.is_glob() && prefix.starts_with(self.literal_start())
    }

    fn literal_start(&self) -> &str {
        self.path.split(['*', '?', '[', '{']).next().unwrap_or_default()
    }

    /// The folder that holds all that a glob can match, with its slash.
    fn literal_folder(&self) -> &str {
        let start = self.literal_start();
        &start[..start.rfind('/').map_or(0, |slash| slash + 1)]
    }
}

impl Glob {
    fn matches(&self, entry: &Entry, path: &str) -> bool {
        let compile = || {
            // `Dir/` and `Dir/*` mean the whole folder, as they do to git.
            let folder = entry.path.strip_suffix("/*").or(entry.path.strip_suffix('/'));
            let glob = folder.map_or_else(|| entry.path.clone(), |folder| format!("{folder}/**"));
            Some(GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher())
        };
        path.starts_with(entry.literal_start())
            && self.matcher.get_or_init(compile).as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

impl List {
    pub fn read(file: &Path, kind: ListKind) -> Result<Self> {
        Self::parse(file, &read_text(file)?, kind)
    }

    pub fn parse(file: &Path, text: &str, kind: ListKind) -> Result<Self> {
        let start = text.trim_start();
        let is_json =
            start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        ensure!(
            !is_json && !start.starts_with("<?xml"),
            "'{}' holds results, not a list; `fastlit report --write-xfail-file` makes a list from them",
            file.display()
        );
        let parsed = parse::parse(text, kind).map_err(|(line, error)| {
            anyhow!(
                "{}:{}: the condition after 'if' is malformed: {error}",
                file.display(),
                line + 1
            )
        })?;
        let mut by_path: HashMap<String, Vec<usize>> = HashMap::with_capacity(parsed.entries.len());
        let mut globs: HashMap<String, Vec<Glob>> = HashMap::new();
        for (index, entry) in parsed.entries.iter().enumerate() {
            by_path.entry(entry.path.clone()).or_default().push(index);
            if entry.is_glob() {
                let glob = Glob { entry: index, matcher: OnceLock::new() };
                globs.entry(entry.literal_folder().into()).or_default().push(glob);
            }
        }
        let parse::Parsed { entries, ends_under_heading } = parsed;
        Ok(Self {
            file: file.into(),
            kind,
            entries,
            ends_under_heading,
            by_path,
            globs,
            system: system_features(),
        })
    }

    /// The indices of the entries that name `test`, whatever their labels and conditions.
    fn naming<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = usize> + 'a {
        let path = without_dot(&test.path);
        let folders =
            std::iter::once("").chain(path.match_indices('/').map(|(slash, _)| &path[..=slash]));
        let globs = folders.filter_map(|folder| self.globs.get(folder)).flatten();
        let globs = globs.filter(|glob| glob.matches(&self.entries[glob.entry], path));
        (self.by_path.get(path).into_iter().flatten().copied())
            .chain(globs.map(|glob| glob.entry))
            .filter(|&index| self.entries[index].is_for(&test.suite))
    }

    fn applying<'a>(
        &'a self,
        test: &'a Test,
        variant: Option<&'a Variant>,
    ) -> impl Iterator<Item = usize> + 'a {
        let features = variant.map_or(&test.config.features, |variant| &variant.features);
        let is_set = |pair: &str| {
            let (name, value) = pair.trim().split_once('=')?;
            Some(test.suite.params.get(name)?.eq_ignore_ascii_case(value))
        };
        let has_label = move |label: &String| {
            variant.is_some_and(|variant| *variant.name == **label)
                || label.split(',').all(|pair| is_set(pair) == Some(true))
        };
        self.naming(test).filter(move |&index| {
            let Entry { labels, condition, .. } = &self.entries[index];
            labels.iter().all(has_label)
                && condition.as_ref().is_none_or(|condition| {
                    condition.judge(&|term| Some(term.is_in(features) || term.is_in(&self.system)))
                        == Some(true)
                })
        })
    }

    /// If the list names the test on this variant: where, and the reason that it gives.
    pub fn reason_for(&self, test: &Test, variant: Option<&Variant>) -> Option<String> {
        let entry = &self.entries[self.applying(test, variant).min()?];
        let reason = entry.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        Some(format!("{}:{}{reason}", self.file.display(), entry.line + 1))
    }

    /// Warns of each entry that names nothing. `tests` may be only a part of their suites.
    pub fn warn_of_stale_entries(&self, tests: &[Test], diagnostics: &Diagnostics) {
        let mut suites: Vec<&Suite> = Vec::new();
        let mut named: Vec<Option<&Test>> = vec![None; self.entries.len()];
        for test in tests {
            if !suites.iter().rev().any(|suite| std::ptr::eq(*suite, &*test.suite)) {
                suites.push(&test.suite);
            }
            self.naming(test).for_each(|index| named[index] = Some(test));
        }
        // The cases of a GoogleTest program are known only once it has run.
        let case_prefixes: BTreeSet<&str> =
            tests.iter().filter_map(case_prefix).map(without_dot).collect();
        let paths = LazyCell::new(|| BTreeSet::from_iter(tests.iter().map(|test| &*test.path)));
        for (entry, test) in self.entries.iter().zip(named) {
            let problem = match test {
                Some(test) => unknown_label(entry, test),
                None if entry.may_be_prose => missed_in_prose(&entry.path, &paths),
                None if case_prefixes.iter().any(|prefix| entry.may_reach(prefix)) => None,
                None => why_stale(entry, &suites),
            };
            if let Some(problem) = problem {
                diagnostics.warning(format_args!(
                    "{}:{}: {problem}",
                    self.file.display(),
                    entry.line + 1
                ));
            }
        }
    }
}

/// GoogleTest programs in a suite's root have `./` in their names, which entries do not keep.
fn without_dot(path: &str) -> &str {
    path.strip_prefix("./").unwrap_or(path)
}

/// Prose that starts with a test's path, or is a folder's, was probably meant as an entry.
fn missed_in_prose(prose: &str, paths: &BTreeSet<&str>) -> Option<String> {
    let first = prose.split(' ').next()?.trim_end_matches([',', ';', ':']);
    if paths.contains(first) {
        return Some(format!(
            "'{prose}' is taken for prose; write one test a line, and a reason after #"
        ));
    }
    let folder = format!("{prose}/");
    let next = paths.range(&*folder..).next()?;
    next.starts_with(&folder)
        .then(|| format!("'{prose}' is taken for a heading; for the folder, write '{folder}'"))
}

fn unknown_label(entry: &Entry, test: &Test) -> Option<String> {
    // Only a YAML config declares its parameters.
    let params = &test.suite.params;
    let settings =
        entry.labels.iter().flat_map(|label| label.split(',')).filter(|_| test.python.is_none());
    let mut names = settings.filter_map(|setting| Some(setting.trim().split_once('=')?.0));
    if let Some(name) = names.find(|name| !params.contains_key(*name)) {
        return Some(format!(
            "unknown parameter '{name}'; {}",
            suggestion(name, params.keys().map(String::as_str))
        ));
    }
    let variants = &test.config.extras.variants;
    // Variants differ from phase to phase, and one list serves them all.
    let is_checked = variants.phase != crate::suite::Phase::BuildOnly;
    let label = entry
        .labels
        .iter()
        .find(|label| is_checked && !label.contains('=') && !variants.declared.contains(label))?;
    let hint = suggestion(label, variants.declared.iter().map(String::as_str));
    Some(format!("'{}' has no variant '{label}'; {hint}", test.path))
}

fn why_stale(entry: &Entry, suites: &[&Suite]) -> Option<String> {
    let literal = if entry.is_glob() { entry.literal_folder() } else { &entry.path };
    let exists_in = |suite: &&Suite| below(&suite.source_root, literal).exists();
    let is_meant = |suite: &&&Suite| entry.is_for(suite);
    let mut meant = suites.iter().filter(is_meant).peekable();
    if let (Some(name), None) = (&entry.suite, meant.peek()) {
        // Otherwise the entry may be for a suite that this run did not reach.
        let is_wrong = suites.iter().all(|suite| suite.is_whole) || suites.iter().any(exists_in);
        let hint = suggestion(name, suites.iter().map(|suite| &*suite.name));
        return is_wrong.then(|| format!("no suite is named '{name}'; {hint}"));
    }
    let is_elsewhere = meant.any(|suite| !suite.is_whole && exists_in(suite));
    (!is_elsewhere).then(|| format!("'{}' names no test", entry.path))
}
