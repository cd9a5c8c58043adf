//! The resolved options that configs and running tests can observe.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::suite::Survey;

/// The least severe kind of diagnostic that is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Level {
    Error,
    Warning,
    #[default]
    Note,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The name that starts each diagnostic.
    pub program_name: String,
    pub params: BTreeMap<String, String>,
    /// Absolute folders from `--path`, searched before `PATH`.
    pub path: Vec<PathBuf>,
    /// `lit`, unless `--config-prefix` is given.
    pub config_prefix: String,
    /// An LLVM build's `llvm-lit` script, from `--llvm-lit`.
    pub llvm_lit: Option<PathBuf>,
    pub diagnostic_level: Level,
    pub debug: bool,
    /// `smart`, `lexical` or `random`.
    pub order: String,
    pub jobs: usize,
    pub no_execute: bool,
    pub timeout: Option<u64>,
    pub max_retries: Option<usize>,
    pub valgrind: bool,
    pub valgrind_leak_check: bool,
    pub valgrind_args: Vec<String>,
    pub per_test_coverage: bool,
    pub gtest_sharding: bool,
    pub update_tests: bool,
    pub external_tools: bool,
    pub verify_tools: bool,
    /// None without `--cache`.
    pub cache: Option<CacheSettings>,
    /// None leaves it to each config.
    pub warm_tools: Option<bool>,
    /// How many characters of each command's output a transcript shows.
    pub output_limit: usize,
    /// Set in a run on a cluster.
    pub survey: Option<Arc<Survey>>,
}

impl Settings {
    /// Either the command line or a config can ask for warm tools, and either can forbid them.
    pub fn warms_tools(&self, configured: Option<bool>) -> bool {
        [self.warm_tools, configured].into_iter().flatten().min().unwrap_or(false)
    }

    /// The words that `--vg` puts before a command; none without it.
    pub fn valgrind_command(&self) -> Vec<String> {
        if !self.valgrind {
            return Vec::new();
        }
        let fixed = "valgrind -q --run-libc-freeres=no --tool=memcheck --trace-children=yes \
                     --error-exitcode=123";
        let leaks = if self.valgrind_leak_check { "--leak-check=full" } else { "--leak-check=no" };
        let words = fixed.split(' ').chain([leaks]).map(str::to_owned);
        words.chain(self.valgrind_args.iter().cloned()).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CacheSettings {
    /// The most that the store may hold, in bytes.
    pub size: u64,
    /// Whether to say why each command that runs could not be replayed.
    pub explains: bool,
    /// Set by `--repeat`, whose every round must be a real one.
    pub replays_only_builds: bool,
}
