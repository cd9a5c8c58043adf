//! The settings of a folder of tests, whichever kind of config made them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use super::Variants;
use super::googletest;
use crate::features::{Expression, Features};

pub type Environment = BTreeMap<OsString, OsString>;

/// What discovery needs from a config, as soon as it has been evaluated.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub name: String,
    pub source_root: Option<PathBuf>,
    pub exec_root: Option<PathBuf>,
    pub suffixes: Vec<String>,
    pub excludes: BTreeSet<String>,
    pub standalone_tests: bool,
    pub finder: Finder,
}

/// What decides which tests a folder holds.
#[derive(Clone, Debug, Default)]
pub enum Finder {
    /// The config has no format: only a file that is named directly is a test.
    #[default]
    Nothing,
    /// One test for each file with one of the suffixes.
    Suffixes,
    GoogleTest(Arc<googletest::Search>),
    /// The format's own `getTestsInDirectory` and `getTestsForPath`.
    Python,
}

/// What running a test needs from its config. Final once discovery has ended.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub format: Format,
    pub environment: Environment,
    pub features: Features,
    /// In the order applied; a format's extra substitutions come first.
    pub substitutions: Vec<Substitution>,
    pub recursion_limit: Option<u32>,
    pub unsupported: bool,
    pub limit_to_features: Features,
    pub pipefail: bool,
    /// None leaves it to the command line.
    pub warm_tools: Option<bool>,
    /// Seconds for each test; 0 is no limit. `--timeout` has been applied.
    pub timeout: u64,
    /// `--max-retries-per-test` has been applied.
    pub retries: usize,
    pub parallelism_group: Option<String>,
    pub switches: Switches,
    /// Only a `lit.yaml` sets these.
    pub extras: Extras,
}

/// The options of the command line that a Python config can change through `lit_config`.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    pub no_execute: bool,
    pub per_test_coverage: bool,
    /// The words that go before an external shell or a GoogleTest program.
    pub valgrind: Vec<String>,
    /// The external shell. It is empty if the config found none, and None if it has not looked.
    pub bash: Option<PathBuf>,
}

/// The settings that lit's configs have no counterpart for.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub variants: Variants,
    /// Feature expressions that every test has, as if on REQUIRES lines.
    pub requires: Vec<Expression>,
    /// Directives of another runner. A test that has one is UNRESOLVED, not run in part.
    pub refused_directives: Vec<String>,
    pub lists: Vec<(ListKind, PathBuf)>,
}

/// What a list file says about the tests that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    XFail,
    Unsupported,
}

#[derive(Clone, Debug, Default)]
pub enum Format {
    /// The config set no format, so its tests are UNRESOLVED.
    #[default]
    Missing,
    Sh(ShFormat),
    GoogleTest(googletest::Launcher),
    /// The format's `execute()` runs in a Python worker.
    Python,
}

#[derive(Clone, Debug, Default)]
pub struct ShFormat {
    pub external_shell: bool,
    pub preamble: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Substitution {
    /// A Python regular expression. A compiled pattern's flags are written inline, as `(?i)`.
    pub pattern: String,
    pub replacement: String,
    /// Whether `\1` and `\g<name>` in the replacement refer to groups (`SubstituteCaptures`).
    pub expands_groups: bool,
    /// Whether later rounds of recursive expansion leave it out.
    pub applies_once: bool,
}

impl Substitution {
    /// Replaces the plain text `key`. The pattern of `%{name}` is the key itself, as REDEFINE needs.
    pub fn literal(key: &str, replacement: &str) -> Self {
        let mut pattern = String::new();
        for (index, c) in key.char_indices() {
            let starts_count =
                c == '{' && key[index + 1..].starts_with(|c| matches!(c, '0'..='9' | ','));
            if starts_count || r"\.+*?()|[]^$".contains(c) {
                pattern.push('\\');
            }
            pattern.push(c);
        }
        // A bare name, such as a tool's, must not match inside a path or in its own value.
        let is_bare = key.starts_with(char::is_alphanumeric);
        if is_bare {
            pattern = format!(r"(?<![\w./\\-]){pattern}(?![\w./\\+-])");
        }
        let applies_once = is_bare || replacement.contains(key);
        Self { pattern, replacement: replacement.into(), expands_groups: false, applies_once }
    }
}
