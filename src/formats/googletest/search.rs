//! Finds GoogleTest programs, and divides each one's tests into shards.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

use crate::engine::Engine;
use crate::outcome::Ending;
use crate::process::{self, Stderr};
use crate::python::{OsText, Variables};
use crate::text::python_repr;

/// Ends the name of the test that stands for a program which cannot list its tests.
pub(super) const UNLISTED: &str = "failed_to_discover_tests_from_gtest";
const LARGEST_SHARD: usize = 512;

/// The words that go before a test program: the format's `run_under`, and Python for a script.
#[derive(Clone, Debug, Deserialize)]
pub struct Launcher {
    program: Vec<OsText>,
    script: Vec<OsText>,
}

impl Launcher {
    pub(super) fn command(&self, program: &Path) -> Vec<OsString> {
        let is_script = program.extension().is_some_and(|extension| extension == "py");
        let before = if is_script { &self.script } else { &self.program };
        before.iter().map(|word| word.0.clone()).chain([program.into()]).collect()
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Search {
    /// The subfolders of each folder that hold programs, such as `.` or `Release`.
    folders: Vec<String>,
    suffixes: Vec<String>,
    prefixes: Vec<String>,
    launcher: Launcher,
    environment: Variables,
}

impl Search {
    /// The programs that belong to `folder`, each with its path from there as tests' names spell it.
    pub fn programs_of(&self, folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
        let mut programs = Vec::new();
        for subfolder in self.folders.iter().filter(|subfolder| folder.join(subfolder).is_dir()) {
            for entry in fs::read_dir(folder.join(subfolder))? {
                let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
                let name = name.to_string_lossy();
                if self.names_a_program(&name) && !path.is_dir() {
                    programs.push((format!("{subfolder}/{name}"), path));
                }
            }
        }
        programs.sort();
        Ok(programs)
    }

    pub fn names_a_program(&self, name: &str) -> bool {
        !name.starts_with('.')
            && self.prefixes.iter().any(|prefix| name.starts_with(prefix))
            && self.suffixes.iter().any(|suffix| name.ends_with(suffix))
    }

    /// The paths of the tests that `program` becomes, whose own path in the suite is `path`.
    pub fn shards(&self, program: &Path, path: &str, engine: &Engine) -> Vec<String> {
        match self.count_tests(program) {
            Ok(count) if engine.settings.gtest_sharding => {
                let shards = shard_count(count);
                (0..shards).map(|index| format!("{path}/{index}/{shards}")).collect()
            }
            Ok(_) => vec![path.to_owned()],
            Err(why) => {
                let program = python_repr(&program.to_string_lossy());
                engine
                    .diagnostics
                    .warning(format_args!("unable to discover google-tests in {program}: {why}"));
                vec![format!("{path}/{UNLISTED}")]
            }
        }
    }

    fn count_tests(&self, program: &Path) -> Result<usize, String> {
        let mut command = self.launcher.command(program);
        command.extend(["--gtest_list_tests", "--gtest_filter=-*DISABLED_*"].map(OsString::from));
        let (first, rest) = (command[0].as_ref(), &command[1..]);
        let environment = self.environment.clone().into();
        let listed =
            process::run_captured(first, rest, &environment, ".".as_ref(), None, Stderr::Apart)
                .map_err(|error| error.to_string())?;
        if listed.ending != Ending::Exited(0) {
            let (status, output) =
                (super::exit_code(listed.ending), listed.stdout.text() + listed.stderr.text());
            return Err(format!("it exited with status {status}. Process output: {output}"));
        }
        Ok(listed.stdout.text().lines().filter(|line| line.starts_with("  ")).count())
    }
}

/// Shards are halved until there is one for each core. Their number is a part of their names.
fn shard_count(tests: usize) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut counts =
        (0..=LARGEST_SHARD.ilog2()).map(|halvings| tests.div_ceil(LARGEST_SHARD >> halvings));
    counts.find(|&count| count >= cores).unwrap_or(tests)
}
