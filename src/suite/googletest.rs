//! The settings of the GoogleTest format, and how its tests are named.

use std::ffi::OsString;
use std::path::Path;

use super::{Environment, Format, Test};

/// Ends the name of the test that stands for a program which cannot list its tests.
pub const UNLISTED: &str = "failed_to_discover_tests_from_gtest";

/// How test programs are run. Before each go the format's `run_under`, and Python for a script.
#[derive(Clone, Debug)]
pub struct Launcher {
    pub program: Vec<OsString>,
    pub script: Vec<OsString>,
    pub is_sharded: bool,
}

impl Launcher {
    pub fn command(&self, program: &Path) -> Vec<OsString> {
        let is_script = program.extension().is_some_and(|extension| extension == "py");
        let before = if is_script { &self.script } else { &self.program };
        before.iter().cloned().chain([program.into()]).collect()
    }
}

/// Where test programs are, and how to ask them for their tests.
#[derive(Clone, Debug)]
pub struct Search {
    /// The subfolders of each folder that hold programs, such as `.` or `Release`.
    pub folders: Vec<String>,
    pub suffixes: Vec<String>,
    pub prefixes: Vec<String>,
    pub launcher: Launcher,
    pub environment: Environment,
}

impl Search {
    pub fn names_a_program(&self, name: &str) -> bool {
        !name.starts_with('.')
            && self.prefixes.iter().any(|prefix| name.starts_with(prefix))
            && self.suffixes.iter().any(|suffix| name.ends_with(suffix))
    }
}

/// For a shard, what the paths of its cases start with. lit drops the last two parts of its path.
pub fn case_prefix(test: &Test) -> Option<&str> {
    let Format::GoogleTest(_) = test.config.format else { return None };
    let end = test.path.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
    (!test.path.ends_with(UNLISTED)).then(|| &test.path[..end])
}
