//! Finds GoogleTest programs, and divides each one's tests into shards.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::engine::Engine;
use crate::outcome::Ending;
use crate::process::{self, Stderr};
use crate::suite::googletest::{Search, UNLISTED};
use crate::text::python_repr;
use crate::threads;

const LARGEST_SHARD: usize = 512;

/// The programs that belong to `folder`, each with its path from there as tests' names spell it.
pub fn programs_of(search: &Search, folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut programs = Vec::new();
    for subfolder in search.folders.iter().filter(|subfolder| folder.join(subfolder).is_dir()) {
        for entry in fs::read_dir(folder.join(subfolder))? {
            let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            let name = name.to_string_lossy();
            if search.names_a_program(&name) && !path.is_dir() {
                programs.push((format!("{subfolder}/{name}"), path));
            }
        }
    }
    programs.sort();
    Ok(programs)
}

/// The paths of the tests that `program` becomes, whose own path in the suite is `path`.
pub fn shards(search: &Search, program: &Path, path: &str, engine: &Engine) -> Vec<String> {
    match count_tests(search, program) {
        Ok(count) if search.launcher.is_sharded => {
            let shards =
                shard_count(count, engine.settings.survey.as_ref().map(|survey| survey.cores));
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

fn count_tests(search: &Search, program: &Path) -> Result<usize, String> {
    let mut command = search.launcher.command(program);
    command.extend(["--gtest_list_tests", "--gtest_filter=-*DISABLED_*"].map(OsString::from));
    let (first, rest) = (command[0].as_ref(), &command[1..]);
    let listed =
        process::run_captured(first, rest, &search.environment, ".".as_ref(), None, Stderr::Apart)
            .map_err(|error| error.to_string())?;
    if listed.ending != Ending::Exited(0) {
        let (status, output) =
            (listed.ending.status(), listed.stdout.text() + listed.stderr.text());
        return Err(format!("it exited with status {status}. Process output: {output}"));
    }
    Ok(listed.stdout.text().lines().filter(|line| line.starts_with("  ")).count())
}

/// Shards are halved until there is one for each core. Their number is a part of their names.
fn shard_count(tests: usize, submitters_cores: Option<usize>) -> usize {
    let cores = submitters_cores.unwrap_or_else(threads::cores);
    let mut counts =
        (0..=LARGEST_SHARD.ilog2()).map(|halvings| tests.div_ceil(LARGEST_SHARD >> halvings));
    counts.find(|&count| count >= cores).unwrap_or(tests)
}
