//! The options of a test run, as typed. `options.rs` resolves them.

use std::path::PathBuf;

use crate::formats::gate::Limit;
use crate::pattern::Pattern;
use crate::report::console::Shown;
use crate::select::Order;
use crate::settings::Level;

/// The heading of the options that lit does not have.
pub const OWN_HEADING: &str = "Beyond lit";

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    /// Test files or folders, in the source tree or the build tree; @FILE reads arguments from FILE
    #[arg(required = true, value_name = "TEST_PATH")]
    pub test_paths: Vec<PathBuf>,
    /// How many tests run at once [default: the number of cores]
    #[arg(short = 'j', long = "workers", visible_alias = "threads", value_name = "N", env = "LIT_MAX_WORKERS", value_parser = positive)]
    pub workers: Option<usize>,
    /// Look for NAME.cfg and NAME.yaml in place of lit.cfg and lit.yaml
    #[arg(long, value_name = "NAME")]
    pub config_prefix: Option<String>,
    /// Give configs a parameter
    #[arg(short = 'D', long = "param", value_name = "NAME=VAL")]
    pub params: Vec<String>,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub execution: ExecutionArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub inspection: InspectionArgs,
    #[command(flatten)]
    pub own: OwnArgs,
}

/// Where these options disagree, the last one wins; `options.rs` replays them in order.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Which tests' transcripts to print [default: off]
    #[arg(long, value_name = "WHICH")]
    pub test_output: Vec<Shown>,
    /// Which tests' result lines to print [default: all]
    #[arg(long, value_name = "WHICH")]
    pub print_result_after: Vec<Shown>,
    /// The least severe diagnostics to print [default: note]
    #[arg(long, value_name = "LEVEL")]
    pub diagnostic_level: Option<Level>,
    /// Count only failures in the summary, and leave out the time
    #[arg(long)]
    pub terse_summary: bool,
    /// Print the whole summary (the default)
    #[arg(long)]
    pub no_terse_summary: bool,
    /// Print only failures' names, errors and a terse summary
    #[arg(short, long)]
    pub quiet: bool,
    /// Show a progress bar, and result lines only for failures
    #[arg(short, long)]
    pub succinct: bool,
    /// Print the transcript of each failure (also -vv)
    #[arg(short, long, visible_alias = "echo-all-commands")]
    pub verbose: bool,
    /// Print the transcript of every test
    #[arg(short = 'a', long)]
    pub show_all: bool,
    /// List tests in the summary by their paths from the working folder
    #[arg(short, long)]
    pub relative_paths: bool,
    /// Write the results as JSON
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Show a progress bar
    #[arg(long)]
    pub progress_bar: bool,
    /// Show no progress bar (the default)
    #[arg(long)]
    pub no_progress_bar: bool,
    /// Redraw the progress bar at most once in this many seconds
    #[arg(long, value_name = "INTERVAL", value_parser = seconds)]
    pub min_output_interval: Option<std::time::Duration>,
    /// List excluded tests in the summary
    #[arg(long)]
    pub show_excluded: bool,
    /// List skipped tests in the summary
    #[arg(long)]
    pub show_skipped: bool,
    /// List unsupported tests in the summary
    #[arg(long)]
    pub show_unsupported: bool,
    /// List passed tests in the summary
    #[arg(long)]
    pub show_pass: bool,
    /// List tests that passed on a retry in the summary
    #[arg(long)]
    pub show_flakypass: bool,
    /// List tests that passed after an update in the summary
    #[arg(long)]
    pub show_fixed: bool,
    /// List expected failures in the summary
    #[arg(long)]
    pub show_xfail: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionArgs {
    /// Run GoogleTest programs in shards (the default)
    #[arg(long, overrides_with = "no_gtest_sharding")]
    pub gtest_sharding: bool,
    /// Run each GoogleTest program as one test
    #[arg(long)]
    pub no_gtest_sharding: bool,
    /// Search this folder for programs before PATH
    #[arg(long, value_name = "DIR")]
    pub path: Vec<PathBuf>,
    /// Run external shells and GoogleTest programs under valgrind, and add the feature "valgrind"
    #[arg(long)]
    pub vg: bool,
    /// Have valgrind check for leaks
    #[arg(long)]
    pub vg_leak: bool,
    /// Give valgrind an argument
    #[arg(long, value_name = "ARG")]
    pub vg_arg: Vec<String>,
    /// Read the tests but run nothing; those that would run pass
    #[arg(long)]
    pub no_execute: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "PATH")]
    pub xunit_xml_output: Option<PathBuf>,
    /// Put only failures in report files
    #[arg(long)]
    pub report_failures_only: bool,
    /// Write the results as LUCI ResultDB JSON
    #[arg(long, value_name = "PATH")]
    pub resultdb_output: Option<PathBuf>,
    /// Write a Chrome trace of when each test ran
    #[arg(long, value_name = "PATH")]
    pub time_trace_output: Option<PathBuf>,
    /// Put a unique word in each report file's name, so that none is replaced
    #[arg(long)]
    pub use_unique_output_file_name: bool,
    /// Kill a test, and all that it started, after this many seconds; 0 is no limit
    #[arg(long, value_name = "SECONDS", value_parser = non_negative, allow_negative_numbers = true)]
    pub timeout: Option<u64>,
    /// Retry a failed test up to N times, unless the test or its config says otherwise
    #[arg(long, value_name = "N", value_parser = positive)]
    pub max_retries_per_test: Option<usize>,
    /// Stop after N failures
    #[arg(long, value_name = "N", value_parser = positive)]
    pub max_failures: Option<usize>,
    /// Succeed even if the filters leave no test
    #[arg(long)]
    pub allow_empty_runs: bool,
    /// Give each RUN line its own LLVM_PROFILE_FILE
    #[arg(long)]
    pub per_test_coverage: bool,
    /// Exit with 0 even if tests fail
    #[arg(long)]
    pub ignore_fail: bool,
    /// Update failing tests' expected output, where an updater can
    #[arg(long)]
    pub update_tests: bool,
    /// Do not update .lit_test_times.txt
    #[arg(long, conflicts_with = "time_tests")]
    pub skip_test_time_recording: bool,
    /// Print the N slowest tests, or all, and a histogram of times
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "20", value_parser = count_or_all)]
    pub time_tests: Option<usize>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct SelectionArgs {
    /// Run at most N tests
    #[arg(long, value_name = "N", value_parser = positive)]
    pub max_tests: Option<usize>,
    /// Stop the run after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    pub max_time: Option<usize>,
    /// The order in which tests start [default: smart]
    #[arg(long, overrides_with = "shuffle")]
    pub order: Option<Order>,
    /// The same as --order=random
    #[arg(long)]
    pub shuffle: bool,
    /// Deprecated: the default order already runs failed tests first
    #[arg(short, long)]
    pub incremental: bool,
    /// Run only tests whose names match, in any case
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER")]
    pub filter: Option<String>,
    /// Leave out tests whose names match, in any case
    #[arg(long, value_name = "REGEX", env = "LIT_FILTER_OUT")]
    pub filter_out: Option<String>,
    /// Run only tests that failed last time
    #[arg(long)]
    pub filter_failed: bool,
    /// Expect these tests to fail; separate names with ;
    #[arg(long, value_name = "LIST", env = "LIT_XFAIL")]
    pub xfail: Option<String>,
    /// Do not expect these tests to fail, whatever else says so
    #[arg(long, value_name = "LIST", env = "LIT_XFAIL_NOT")]
    pub xfail_not: Option<String>,
    /// Leave out tests that are expected to fail
    #[arg(long)]
    pub exclude_xfail: bool,
    /// Make these tests UNSUPPORTED
    #[arg(long, value_name = "LIST", env = "LIT_UNSUPPORTED")]
    pub unsupported: Option<String>,
    /// Ignore these tests' UNSUPPORTED lines
    #[arg(long, value_name = "LIST", env = "LIT_UNSUPPORTED_NOT")]
    pub unsupported_not: Option<String>,
    /// Split the tests into M shards
    #[arg(long, value_name = "M", env = "LIT_NUM_SHARDS", value_parser = positive)]
    pub num_shards: Option<usize>,
    /// Run shard N, counting from 1
    #[arg(long, value_name = "N", env = "LIT_RUN_SHARD", value_parser = positive)]
    pub run_shard: Option<usize>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Inspection")]
pub struct InspectionArgs {
    /// Say which configs are loaded, and other decisions
    #[arg(long)]
    pub debug: bool,
    /// List the suites with their features and substitutions, and exit
    #[arg(long)]
    pub show_suites: bool,
    /// List the tests, and exit
    #[arg(long)]
    pub show_tests: bool,
    /// List the features that the tests' directives name, and exit
    #[arg(long)]
    pub show_used_features: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = OWN_HEADING)]
pub struct OwnArgs {
    /// Expect the tests listed in FILE to fail
    #[arg(long, value_name = "FILE")]
    pub xfail_file: Vec<PathBuf>,
    /// Make the tests listed in FILE UNSUPPORTED
    #[arg(long, value_name = "FILE")]
    pub unsupported_file: Vec<PathBuf>,
    /// Leave out tests whose names match a regex in FILE, one a line
    #[arg(long, value_name = "FILE")]
    pub filter_out_file: Vec<PathBuf>,
    /// Add this run's failures to the list in FILE, and remove what now passes
    #[arg(long, value_name = "FILE")]
    pub write_xfail_file: Option<PathBuf>,
    /// Balance --num-shards by the times in FILE: a .lit_test_times.txt, or results in JSON
    #[arg(long, value_name = "FILE", requires = "num_shards")]
    pub shard_times: Option<PathBuf>,
    /// Run the tests once for each value of a parameter, and compare
    #[arg(long, value_name = "NAME=A,B", value_parser = axis)]
    pub matrix: Vec<Axis>,
    /// Let at most N commands that match REGEX run at once
    #[arg(long, value_name = "REGEX=N", value_parser = limit)]
    pub limit: Vec<Limit>,
    /// Run each test N times, and say how often it failed
    #[arg(long, value_name = "N", value_parser = positive)]
    pub repeat: Option<usize>,
    /// Afterwards, run each failed test again alone; one that passes then is FLAKYPASS
    #[arg(long, conflicts_with = "repeat")]
    pub retry_alone: bool,
    /// Run the installed FileCheck, not, count and split-file, never the built-in ones
    #[arg(long)]
    pub external_tools: bool,
    /// Run the installed FileCheck beside the built-in one, and fail if they ever disagree
    #[arg(long, conflicts_with = "external_tools")]
    pub verify_tools: bool,
    /// Fork often-used tools from copies parked just before `main` (Linux with glibc)
    #[arg(long, overrides_with = "no_warm_tools")]
    pub warm_tools: bool,
    /// Start every tool normally, whatever the configs say
    #[arg(long)]
    pub no_warm_tools: bool,
    /// Replay commands whose inputs have not changed since they last succeeded (Linux)
    #[arg(long)]
    pub cache: bool,
    /// Let the cache hold at most this many MiB
    #[arg(long, value_name = "MIB", default_value = "5120", value_parser = positive)]
    pub cache_size: usize,
    /// Use the cache, and say why each command that runs was not replayed
    #[arg(long)]
    pub explain_cache: bool,
    /// Take the config map and built-in parameters from a build's llvm-lit script
    #[arg(long, value_name = "FILE")]
    pub llvm_lit: Option<PathBuf>,
    /// Record results here as they come [default: a new file in EXEC_ROOT/.fastlit]
    #[arg(long, value_name = "FILE")]
    pub results_file: Option<PathBuf>,
}

/// One `--matrix` parameter.
#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

fn axis(text: &str) -> Result<Axis, String> {
    let (name, values) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=A,B")?;
    let values: indexmap::IndexSet<&str> = values.split(',').map(str::trim).collect();
    Ok(Axis { name: name.into(), values: values.into_iter().map(Into::into).collect() })
}

fn limit(text: &str) -> Result<Limit, String> {
    let (regex, count) = text.rsplit_once('=').ok_or("expected REGEX=N")?;
    Ok(Limit {
        pattern: Pattern::checked(regex).map_err(|error| error.to_string())?,
        count: positive(count)?,
    })
}

pub fn positive(text: &str) -> Result<usize, String> {
    let number = text.trim().parse().ok().filter(|number| *number > 0);
    number.ok_or_else(|| format!("requires positive integer, but found '{text}'"))
}

fn non_negative(text: &str) -> Result<u64, String> {
    text.trim().parse().map_err(|_| format!("requires non-negative integer, but found '{text}'"))
}

fn count_or_all(text: &str) -> Result<usize, String> {
    if text.eq_ignore_ascii_case("all") { Ok(usize::MAX) } else { positive(text) }
}

fn seconds(text: &str) -> Result<std::time::Duration, String> {
    let seconds =
        text.parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| format!("requires non-negative float, but found '{text}'"))
}
