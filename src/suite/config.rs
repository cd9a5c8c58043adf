//! The settings of a folder of tests, whichever kind of config made them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

pub type Environment = BTreeMap<OsString, OsString>;
pub type Features = BTreeSet<String>;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub enum Finder {
    /// The config has no format: only a file that is named directly is a test.
    #[default]
    Nothing,
    /// One test for each file with one of the suffixes.
    Suffixes,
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
    /// Seconds for each test; 0 is no limit. `--timeout` has been applied.
    pub timeout: u64,
    /// `--max-retries-per-test` has been applied.
    pub retries: usize,
    pub parallelism_group: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub enum Format {
    /// The config set no format, so its tests are UNRESOLVED.
    #[default]
    Missing,
    Sh(ShFormat),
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
}
