//! `fastlit report`: explains, merges and compares results that are in files.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::diagnostics::say;
use crate::files::write_atomically;
use crate::outcome::TestResult;
use crate::report::block::{self, Extent};
use crate::report::compare::{self, Section};
use crate::report::files::{Coverage, Kind, Report, ReportFile};
use crate::report::findings::Findings;
use crate::report::merge::merge;
use crate::report::output::Output;
use crate::report::read::{self, Run};
use crate::report::{html, markdown};
use crate::select::lists::update_xfail_file_by_name;
use crate::text::counted;

const CONFLICTS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// JSON, JUnit, a CI log, a folder that tests ran in, or - for standard input. LABEL=FILE sets
    /// runs side by side
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Compare with these earlier results, and exit with 1 if a test is or may be newly failing
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// Name every test, not just the first few of each group
    #[arg(short, long)]
    all: bool,
    /// Merge the results into lit's JSON, or into JUnit if PATH ends in .xml
    #[arg(short, long, value_name = "PATH")]
    output: Vec<PathBuf>,
    /// Write Markdown for a bug report or a job summary; - prints it instead of the text
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
    /// Add the failures to the list in FILE, and remove what passes
    #[arg(long, value_name = "FILE")]
    write_xfail_file: Option<PathBuf>,
}

pub fn run(args: &ReportArgs, out: &mut Output) -> Result<u8> {
    for path in &args.output {
        let is_page = path
            .extension()
            .is_some_and(|end| ["html", "md"].iter().any(|page| end.eq_ignore_ascii_case(page)));
        ensure!(
            !is_page,
            "-o writes JSON or JUnit; for '{}', use --html or --markdown",
            path.display()
        );
    }
    let read_all = |files: &[PathBuf]| {
        files.iter().map(|file| read_labelled(file)).collect::<Result<Vec<_>>>()
    };
    let (mut runs, mut earlier) = (read_all(&args.files)?, read_all(&args.baseline)?);
    args.refuse_to_replace(runs.iter().chain(&earlier))?;
    read::restore_names(runs.iter_mut().chain(&mut earlier));
    keep_workers_apart(&mut runs);
    let merged = merge(&mut runs);
    refuse_or_warn(&merged.conflicts, !args.output.is_empty())?;

    let results: Vec<&TestResult> = merged.results.iter().collect();
    let mut findings = Findings::of(&results);
    let gaps = gaps_in(&runs);
    findings.caveats = [gaps.clone(), gaps_in(&earlier)].concat();
    if !earlier.is_empty() {
        findings.comparisons = compare::with_baseline(&results, &merge(&mut earlier).results);
    }
    findings.comparisons.extend(compare::side_by_side(&results));

    match args.markdown.as_deref() {
        Some(path) if path == Path::new("-") => {
            let mut text = Vec::new();
            markdown::write(&mut text, &findings)?;
            write!(out, "{}", String::from_utf8_lossy(&text));
        }
        path => {
            writeln!(out, "{}", findings.totals());
            findings.caveats.iter().for_each(|caveat| writeln!(out, "note: {caveat}"));
            block::print(out, &findings, if args.all { Extent::ALL } else { Extent::REPORT });
            out.flush();
            write_page(path, markdown::write, &findings)?;
        }
    }
    write_page(args.html.as_deref(), html::write, &findings)?;
    // Shards run at the same time, so the longest stands for all.
    let elapsed = runs.iter().map(|run| run.elapsed).max().unwrap_or_default();
    for path in &args.output {
        let is_xml =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"));
        let kind = if is_xml { Kind::JUnit } else { Kind::Json };
        let report = Report {
            results: &results,
            elapsed,
            output_limit: usize::MAX,
            coverage: Coverage {
                cut_short: (!gaps.is_empty()).then(|| gaps.join("; ")),
                shard: None,
            },
        };
        ReportFile { kind, path: path.clone(), is_unique: false }.write(&report)?;
    }
    if let Some(file) = &args.write_xfail_file {
        let unlabelled = Vec::from_iter(merged.results.iter().map(compare::without_label));
        let (added, removed) = update_xfail_file_by_name(file, &Vec::from_iter(&unlabelled))?;
        say(format_args!("note: {}: {added} added, {removed} removed", file.display()));
    }
    // A run that stopped early cannot show that nothing is newly failing.
    let is_unproven = !earlier.is_empty() && !gaps.is_empty();
    Ok((is_unproven || findings.comparisons.iter().any(Section::is_regression)).into())
}

impl ReportArgs {
    /// What is written holds less than a log does, so it must not take an input's place. Only a
    /// list may be both, as it is updated and not replaced.
    fn refuse_to_replace<'a>(&self, inputs: impl Iterator<Item = &'a Run>) -> Result<()> {
        let inputs = Vec::from_iter(inputs.filter_map(|run| dunce::canonicalize(&run.file).ok()));
        for path in self.output.iter().chain(&self.markdown).chain(&self.html) {
            let is_input = dunce::canonicalize(path).is_ok_and(|path| inputs.contains(&path));
            ensure!(!is_input, "'{}' is one of the inputs, and would be replaced", path.display());
        }
        Ok(())
    }
}

/// Why results may be missing: a run stopped early, or a shard's file was not given.
fn gaps_in(runs: &[Run]) -> Vec<String> {
    let stopped = runs
        .iter()
        .filter_map(|run| Some(format!("{}: {}", run.file.display(), run.cut_short.as_ref()?)));
    let mut given: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (run, (number, count)) in runs.iter().filter_map(|run| Some((run, run.shard?))) {
        given.entry((&run.label, count)).or_default().insert(number);
    }
    let missing = given.into_iter().filter(|((_, count), numbers)| numbers.len() < *count).map(
        |((label, count), numbers)| {
            let numbers = Vec::from_iter(numbers.iter().map(usize::to_string)).join(", ");
            let label = label.iter().map(|label| format!("{label}: "));
            format!("{}of {count} shards, only these are here: {numbers}", String::from_iter(label))
        },
    );
    stopped.chain(missing).collect()
}

fn read_labelled(word: &Path) -> Result<Run> {
    let labelled = word.to_str().and_then(|word| word.split_once('=')).filter(|_| !word.exists());
    let Some((label, file)) = labelled else { return read::read(word) };
    ensure!(
        !label.is_empty() && !label.contains([',', '[', ']']),
        "the label in '{}' must not be empty, nor have commas or brackets",
        word.display()
    );
    let mut run = read::read(Path::new(file))?;
    run.results.iter_mut().for_each(|result| compare::add_label(&mut result.name, label));
    Ok(Run { label: Some(label.into()), ..run })
}

/// Every run numbers its workers from the start.
fn keep_workers_apart(runs: &mut [Run]) {
    let mut taken = 0u32;
    for run in runs.iter_mut().filter(|run| run.has_timeline) {
        let first = taken;
        for timing in run.results.iter_mut().filter_map(|result| result.timing.as_mut()) {
            timing.worker = timing.worker.saturating_add(first);
            taken = taken.max(timing.worker.saturating_add(1));
        }
    }
}

fn refuse_or_warn(conflicts: &[String], is_merging: bool) -> Result<()> {
    let level = if is_merging { "conflict" } else { "warning" };
    conflicts
        .iter()
        .take(CONFLICTS_SHOWN)
        .for_each(|conflict| say(format_args!("{level}: {conflict}")));
    if is_merging && !conflicts.is_empty() {
        bail!(
            "nothing was written, as the verdicts of {} conflict; to keep both, label the runs as \
             in 'linux=a.json windows=b.json'",
            counted(conflicts.len(), "test")
        );
    }
    Ok(())
}

fn write_page(
    path: Option<&Path>,
    write: fn(&mut dyn Write, &Findings<'_>) -> io::Result<()>,
    findings: &Findings<'_>,
) -> Result<()> {
    path.map_or(Ok(()), |path| write_atomically(path, |out| write(out, findings)))
}
