//! The data that crosses the channel. `lit/_fastlit/export.py` is the other side.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use bstr::{BString, ByteVec};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::suite::{self, Features, ShFormat, googletest};

/// A path or a variable: a string, or a list of bytes where it is not UTF-8.
#[derive(Clone, Debug)]
pub struct OsText(pub OsString);

impl OsText {
    pub fn new(text: impl AsRef<OsStr>) -> Self {
        Self(text.as_ref().to_owned())
    }
}

impl From<OsText> for PathBuf {
    fn from(text: OsText) -> Self {
        text.0.into()
    }
}

impl Serialize for OsText {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => out.serialize_str(text),
            None => out.serialize_bytes(self.0.as_encoded_bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for OsText {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::from(BString::deserialize(input)?).into_os_string_lossy()))
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Environment(Vec<(OsText, OsText)>);

impl From<Environment> for suite::Environment {
    fn from(pairs: Environment) -> Self {
        pairs.0.into_iter().map(|(name, value)| (name.0, value.0)).collect()
    }
}

impl From<suite::Environment> for Environment {
    fn from(map: suite::Environment) -> Self {
        Self(map.into_iter().map(|(name, value)| (OsText(name), OsText(value))).collect())
    }
}

#[derive(Debug, Deserialize)]
pub struct Listing {
    name: String,
    source_root: Option<OsText>,
    exec_root: Option<OsText>,
    suffixes: Vec<String>,
    excludes: BTreeSet<String>,
    standalone_tests: bool,
    finder: Finder,
}

#[derive(Debug, Deserialize)]
enum Finder {
    Nothing,
    Suffixes,
    Python,
    GoogleTest {
        folders: Vec<String>,
        suffixes: Vec<String>,
        prefixes: Vec<String>,
        launcher: Launcher,
        environment: Environment,
    },
}

#[derive(Debug, Deserialize)]
pub struct Launcher {
    program: Vec<OsText>,
    script: Vec<OsText>,
    is_sharded: bool,
}

impl From<Launcher> for googletest::Launcher {
    fn from(launcher: Launcher) -> Self {
        let words = |texts: Vec<OsText>| texts.into_iter().map(|text| text.0).collect();
        Self {
            program: words(launcher.program),
            script: words(launcher.script),
            is_sharded: launcher.is_sharded,
        }
    }
}

impl From<Listing> for suite::Listing {
    fn from(listing: Listing) -> Self {
        Self {
            name: listing.name,
            source_root: listing.source_root.map(PathBuf::from),
            exec_root: listing.exec_root.map(PathBuf::from),
            suffixes: listing.suffixes,
            excludes: listing.excludes,
            standalone_tests: listing.standalone_tests,
            finder: match listing.finder {
                Finder::Nothing => suite::Finder::Nothing,
                Finder::Suffixes => suite::Finder::Suffixes,
                Finder::Python => suite::Finder::Python,
                Finder::GoogleTest { folders, suffixes, prefixes, launcher, environment } => {
                    let (launcher, environment) = (launcher.into(), environment.into());
                    suite::Finder::GoogleTest(
                        googletest::Search { folders, suffixes, prefixes, launcher, environment }
                            .into(),
                    )
                }
            },
        }
    }
}

/// For each, the pattern, the replacement, and whether the replacement refers to groups.
#[derive(Debug, Deserialize)]
pub struct Substitutions(Vec<(String, String, bool)>);

impl From<Substitutions> for Vec<suite::Substitution> {
    fn from(all: Substitutions) -> Self {
        let one = |(pattern, replacement, expands_groups)| suite::Substitution {
            pattern,
            replacement,
            expands_groups,
            applies_once: false,
        };
        all.0.into_iter().map(one).collect()
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Missing,
    Sh { external_shell: bool, preamble: Vec<String> },
    GoogleTest(Launcher),
    Python,
}

/// In the order of the fields of `suite::Switches`, as a format sends them with every script.
#[derive(Debug, Deserialize)]
pub struct Switches(bool, bool, Vec<String>, Option<OsText>);

impl From<Switches> for suite::Switches {
    fn from(Switches(no_execute, per_test_coverage, valgrind, bash): Switches) -> Self {
        Self { no_execute, per_test_coverage, valgrind, bash: bash.map(Into::into) }
    }
}

#[derive(Debug, Deserialize)]
pub struct Config {
    pub name: String,
    pub format: Format,
    environment: Environment,
    features: Features,
    substitutions: Substitutions,
    recursion_limit: Option<u32>,
    unsupported: bool,
    limit_to_features: Features,
    pipefail: bool,
    warm_tools: Option<bool>,
    timeout: u64,
    retries: usize,
    parallelism_group: Option<String>,
    switches: Switches,
}

impl Config {
    pub fn runs_in_python(&self) -> bool {
        matches!(self.format, Format::Python)
    }

    pub fn resolve(self) -> suite::Config {
        suite::Config {
            extras: Default::default(),
            format: match self.format {
                Format::Missing => suite::Format::Missing,
                Format::Sh { external_shell, preamble } => {
                    suite::Format::Sh(ShFormat { external_shell, preamble })
                }
                Format::GoogleTest(launcher) => suite::Format::GoogleTest(launcher.into()),
                Format::Python => suite::Format::Python,
            },
            environment: self.environment.into(),
            features: self.features,
            substitutions: self.substitutions.into(),
            recursion_limit: self.recursion_limit,
            unsupported: self.unsupported,
            limit_to_features: self.limit_to_features,
            pipefail: self.pipefail,
            warm_tools: self.warm_tools,
            timeout: self.timeout,
            retries: self.retries,
            parallelism_group: self.parallelism_group,
            switches: self.switches.into(),
        }
    }
}

/// The host's state once discovery has ended.
#[derive(Debug, Deserialize)]
pub struct Summary {
    pub configs: Vec<Config>,
    pub parallelism_groups: BTreeMap<String, usize>,
    /// The configs whose parallelism group is a function of the test.
    pub callable_groups: BTreeSet<u32>,
    pub cwd: OsText,
    pub umask: Option<u32>,
    pub limits: Vec<(i32, i64, i64)>,
    pub has_exit_handlers: bool,
}
