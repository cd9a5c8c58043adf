//! Resolves a run's arguments into what each part of the runner needs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, ValueEnum};

use super::args::{Axis, OutputArgs, RunArgs};
use crate::discovery::Cell;
use crate::outcome::Verdict;
use crate::paths::normalize;
use crate::report::console::{ConsoleOptions, Shown};
use crate::report::files::{Kind, ReportFile};
use crate::report::read;
use crate::report::rerun::Rerun;
use crate::report::summary::SummaryOptions;
use crate::select::lists::List;
use crate::select::{Expectations, Filter, Names, Order, Selection, Shard};
use crate::settings::{CacheSettings, Level, Settings};
use crate::suite::ListKind;
use crate::threads;

const DEFAULT_OUTPUT_LIMIT: usize = 10240;
const CELL_LIMIT: usize = 256;

pub struct Options {
    pub args: RunArgs,
    pub settings: Settings,
    pub cells: Vec<Cell>,
    pub selection: Selection,
    pub expectations: Expectations,
    pub console: ConsoleOptions,
    pub summary: SummaryOptions,
    pub reports: Vec<ReportFile>,
    pub rerun: Rerun,
}

impl Options {
    pub fn resolve(program_name: String, mut args: RunArgs, matches: &ArgMatches) -> Result<Self> {
        let cwd = std::env::current_dir().context("cannot find the working folder")?;
        let absolute = |path: &PathBuf| normalize(&cwd, path);
        // Python configs may change the working folder before these are written.
        for path in
            [&mut args.own.write_xfail_file, &mut args.own.results_file].into_iter().flatten()
        {
            *path = absolute(path);
        }
        let params = parse_params(&args.params);
        let output_limit = match params.get("output_limit") {
            Some(text) => text
                .trim()
                .parse()
                .with_context(|| format!("output_limit must be a whole number, not '{text}'"))?,
            None => DEFAULT_OUTPUT_LIMIT,
        };
        let verbosity = Verbosity::replay(&args.output, matches);
        let selection = selection(&args)?;
        let execution = &args.execution;
        let settings = Settings {
            program_name,
            path: execution.path.iter().map(absolute).collect(),
            config_prefix: args.config_prefix.clone().unwrap_or_else(|| "lit".into()),
            llvm_lit: args.own.llvm_lit.as_ref().map(absolute),
            diagnostic_level: verbosity.level,
            debug: args.inspection.debug,
            order: selection
                .order
                .to_possible_value()
                .map(|value| value.get_name().into())
                .unwrap_or_default(),
            jobs: args.workers.unwrap_or_else(threads::cores),
            no_execute: execution.no_execute,
            timeout: execution.timeout,
            max_retries: execution.max_retries_per_test,
            valgrind: execution.vg,
            valgrind_leak_check: execution.vg_leak,
            valgrind_args: execution.vg_arg.clone(),
            per_test_coverage: execution.per_test_coverage,
            gtest_sharding: !execution.no_gtest_sharding,
            update_tests: execution.update_tests,
            external_tools: args.own.external_tools,
            verify_tools: args.own.verify_tools,
            cache: (args.own.cache || args.own.explain_cache).then(|| CacheSettings {
                size: (args.own.cache_size as u64).saturating_mul(1 << 20),
                explains: args.own.explain_cache,
                replays_only_builds: args.own.repeat.is_some(),
            }),
            warm_tools: (args.own.warm_tools || args.own.no_warm_tools)
                .then_some(args.own.warm_tools),
            output_limit,
            params,
            survey: None,
        };
        Ok(Self {
            cells: cells(&settings.params, &args.own.matrix)?,
            settings,
            selection,
            expectations: expectations(&args)?,
            console: ConsoleOptions {
                result_lines: verbosity.result_lines,
                transcripts: verbosity.transcripts,
                progress_bar: verbosity.progress_bar,
                progress_interval: args.output.min_output_interval.unwrap_or(Duration::ZERO),
                output_limit,
            },
            summary: SummaryOptions {
                listed: listed_verdicts(&args.output),
                is_terse: verbosity.is_terse,
            },
            reports: reports(&args),
            rerun: Rerun::new(cwd, rerun_options(matches)),
            args,
        })
    }
}

pub fn parse_params(params: &[String]) -> BTreeMap<String, String> {
    let pairs = params.iter().map(|param| param.split_once('=').unwrap_or((param, "")));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

/// The options given that can change a test's verdict, or how its suite is found.
fn rerun_options(matches: &ArgMatches) -> Vec<String> {
    let switches = ["vg", "vg-leak", "no-gtest-sharding", "per-test-coverage", "external-tools"];
    let valued = "param config-prefix llvm-lit path vg-arg timeout xfail xfail-not unsupported-not \
                  xfail-file repeat";
    let id = |long: &str| if long == "param" { "params".into() } else { long.replace('-', "_") };
    let switches = switches.into_iter().filter(|long| matches.get_flag(&id(long)));
    let valued = valued.split(' ').flat_map(|long| {
        let values = matches.get_raw(&id(long)).into_iter().flatten();
        values.map(move |value| format!("--{long}={}", value.display()))
    });
    valued.chain(switches.map(|long| format!("--{long}"))).collect()
}

#[derive(Default)]
struct Verbosity {
    result_lines: Shown,
    transcripts: Shown,
    level: Level,
    is_terse: bool,
    progress_bar: bool,
}

impl Verbosity {
    /// Each of these options changes several settings, so they take effect in the order typed.
    fn replay(args: &OutputArgs, matches: &ArgMatches) -> Self {
        let mut typed: Vec<(usize, &str, usize)> = Vec::new();
        for id in matches.ids().map(clap::Id::as_str) {
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let positions = matches.indices_of(id).into_iter().flatten();
                typed.extend(
                    positions.enumerate().map(|(occurrence, position)| (position, id, occurrence)),
                );
            }
        }
        typed.sort_unstable();
        let mut now = Self { result_lines: Shown::All, ..Self::default() };
        for (_, id, occurrence) in typed {
            match id {
                "test_output" => now.show_transcripts(args.test_output[occurrence]),
                "verbose" => now.show_transcripts(Shown::Failed),
                "show_all" => now.show_transcripts(Shown::All),
                "print_result_after" => now.show_result_lines(args.print_result_after[occurrence]),
                "diagnostic_level" => now.level = args.diagnostic_level.unwrap_or_default(),
                "terse_summary" | "no_terse_summary" => now.is_terse = id == "terse_summary",
                "progress_bar" | "no_progress_bar" => now.progress_bar = id == "progress_bar",
                "succinct" => {
                    now.progress_bar = true;
                    now.show_result_lines(Shown::Failed);
                }
                "quiet" => {
                    (now.result_lines, now.transcripts) = (Shown::Failed, Shown::Off);
                    (now.level, now.is_terse) = (Level::Error, true);
                }
                _ => {}
            }
        }
        now
    }

    fn show_transcripts(&mut self, shown: Shown) {
        (self.transcripts, self.result_lines) = (shown, self.result_lines.max(shown));
    }

    fn show_result_lines(&mut self, shown: Shown) {
        (self.result_lines, self.transcripts) = (shown, self.transcripts.min(shown));
    }
}

fn selection(RunArgs { selection: args, own, .. }: &RunArgs) -> Result<Selection> {
    let shard = match (args.run_shard, args.num_shards) {
        (None, None) => None,
        (Some(number), Some(count)) if number <= count => Some(Shard { number, count }),
        (Some(_), Some(_)) => bail!("--run-shard must be between 1 and --num-shards (inclusive)"),
        _ => bail!("--num-shards and --run-shard must be used together"),
    };
    Ok(Selection {
        order: if args.shuffle { Order::Random } else { args.order.unwrap_or_default() },
        filter: Filter::new(
            args.filter.as_deref(),
            args.filter_out.as_deref(),
            &own.filter_out_file,
        )?,
        only_failed: args.filter_failed,
        shard,
        shard_times: own.shard_times.as_deref().map(read::times).transpose()?,
        max_tests: args.max_tests,
    })
}

fn expectations(RunArgs { selection, own, .. }: &RunArgs) -> Result<Expectations> {
    let xfail_lists = own.xfail_file.iter().map(|file| List::read(file, ListKind::XFail));
    let unsupported_lists =
        own.unsupported_file.iter().map(|file| List::read(file, ListKind::Unsupported));
    Ok(Expectations {
        xfail: Names::new(selection.xfail.as_deref()),
        xfail_not: Names::new(selection.xfail_not.as_deref()),
        unsupported: Names::new(selection.unsupported.as_deref()),
        unsupported_not: Names::new(selection.unsupported_not.as_deref()),
        exclude_xfail: selection.exclude_xfail,
        lists: xfail_lists.chain(unsupported_lists).collect::<Result<_>>()?,
        config_lists: Vec::new(),
    })
}

/// Every combination of the `--matrix` values.
fn cells(params: &BTreeMap<String, String>, axes: &[Axis]) -> Result<Vec<Cell>> {
    let mut cells = vec![Cell { label: None, params: params.clone() }];
    for (index, Axis { name, values }) in axes.iter().enumerate() {
        ensure!(
            axes[..index].iter().all(|axis| axis.name != *name),
            "--matrix names '{name}' twice"
        );
        ensure!(
            cells.len() * values.len() <= CELL_LIMIT,
            "--matrix makes more than {CELL_LIMIT} combinations"
        );
        let extended = |cell: &Cell, value: &String| {
            let earlier = cell.label.as_ref().map(|label| format!("{label},")).unwrap_or_default();
            let mut params = cell.params.clone();
            params.insert(name.clone(), value.clone());
            Cell { label: Some(format!("{earlier}{name}={value}").into()), params }
        };
        cells = cells
            .iter()
            .flat_map(|cell| values.iter().map(move |value| extended(cell, value)))
            .collect();
    }
    Ok(cells)
}

fn listed_verdicts(args: &OutputArgs) -> Vec<Verdict> {
    let choices = [
        (args.show_excluded, Verdict::Excluded),
        (args.show_skipped, Verdict::Skipped),
        (args.show_unsupported, Verdict::Unsupported),
        (args.show_pass, Verdict::Pass),
        (args.show_flakypass, Verdict::FlakyPass),
        (args.show_fixed, Verdict::Fixed),
        (args.show_xfail, Verdict::XFail),
    ];
    choices.into_iter().filter(|(is_listed, _)| *is_listed).map(|(_, verdict)| verdict).collect()
}

fn reports(RunArgs { output, execution, .. }: &RunArgs) -> Vec<ReportFile> {
    let paths = [
        (Kind::Json, &output.output),
        (Kind::JUnit, &execution.xunit_xml_output),
        (Kind::ResultDb, &execution.resultdb_output),
        (Kind::TimeTrace, &execution.time_trace_output),
    ];
    let is_unique = execution.use_unique_output_file_name;
    paths
        .into_iter()
        .filter_map(|(kind, path)| Some(ReportFile { kind, path: path.clone()?, is_unique }))
        .collect()
}
