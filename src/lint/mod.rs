//! Finds checks that never run, without running any test. `docs/lint.md` lists the rules.

mod checks;
mod commands;
mod comments;
mod keywords;
mod names;
mod subjects;
mod weak;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::script::Script;
use crate::suite::{Format, Test};
use crate::threads::{cores, in_parallel};
use commands::Commands;
pub use subjects::find_tests;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub file: PathBuf,
    pub line: u32,
    pub message: String,
}

/// A finding in a file that is known from the context: its line and its message.
type Remark = (u32, String);

/// What one test says, before it is set beside the others.
struct Reading<'a> {
    test: &'a Test,
    file: PathBuf,
    script: Script,
    commands: Commands,
    remarks: Vec<Remark>,
}

/// Sorted by file and line.
pub fn lint(tests: &[Test]) -> Result<Vec<Finding>> {
    let readings = in_parallel(tests, cores(), read).into_iter().collect::<Result<Vec<_>>>()?;
    // One test may enable the prefixes of another, or of a file that is no test.
    let mut check_files: BTreeMap<&Path, checks::Users<'_>> = BTreeMap::new();
    for reading in &readings {
        if !reading.script.steps.is_empty() {
            check_files.entry(&reading.file).or_default().own.push(&reading.commands);
        }
        for run in &reading.commands.filecheck_runs {
            let file = run.other_file.as_ref().unwrap_or(&reading.file);
            check_files.entry(file).or_default().runs.push(run);
        }
    }
    let check_files = Vec::from_iter(check_files);
    let checked = in_parallel(&check_files, cores(), |(file, users)| {
        let text = read_file(file)?;
        Ok([checks::unused(&text, users), weak::weaker_than_it_seems(&text, &users.runs)].concat())
    });

    let mut findings = Vec::new();
    let mut add = |file: &Path, remarks: Vec<Remark>| {
        findings.extend(remarks.into_iter().map(|(line, message)| Finding {
            file: file.into(),
            line,
            message,
        }));
    };
    for ((file, _), remarks) in check_files.iter().zip::<Vec<Result<_>>>(checked) {
        add(file, remarks?);
    }
    let vocabulary = names::Vocabulary::of(&readings);
    for reading in &readings {
        add(&reading.file, [reading.remarks.clone(), vocabulary.near_misses(reading)].concat());
    }
    findings.sort();
    findings.dedup();
    Ok(findings)
}

fn read(test: &Test) -> Result<Reading<'_>> {
    let file = test.source_path();
    let text = read_file(&file)?;
    let needs_run_line =
        matches!(&test.config.format, Format::Sh(format) if format.preamble.is_empty());
    let mut remarks = Vec::new();
    let script =
        Script::parse(&text, needs_run_line && !test.config.unsupported).unwrap_or_else(|error| {
            remarks.push(commands::unresolved(&error));
            Script::default()
        });
    let mut commands = Commands::read(test, &script, &text);
    remarks.append(&mut commands.remarks);
    remarks.extend(keywords::misspelt(&text, &commands));
    Ok(Reading { test, file, script, commands, remarks })
}

fn read_file(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read '{}'", file.display()))
}
