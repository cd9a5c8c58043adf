//! `.lit_test_times.txt`: how long each test last took, negated if it failed. lit shares the file.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use indexmap::IndexMap;

use crate::diagnostics::Diagnostics;
use crate::files::write_atomically;
use crate::suite::{Suite, Test};

const FILE_NAME: &str = ".lit_test_times.txt";

/// The seconds that each test last took; negative after a failure, and 0 if unknown.
pub fn previous(tests: &[Test]) -> Vec<f64> {
    let mut texts: HashMap<&Path, String> = HashMap::new();
    for run in tests.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.suite, &b.suite)) {
        texts.entry(&run[0].suite.exec_root).or_insert_with(|| read(&run[0].suite));
    }
    let tables: Vec<(&Path, HashMap<&str, f64>)> =
        texts.iter().map(|(root, text)| (*root, parse(text).collect())).collect();
    let time_of = |test: &Test| {
        let (_, table) =
            tables.iter().find(|(root, _)| root.as_os_str() == test.suite.exec_root.as_os_str())?;
        table.get(&*test.path).copied()
    };
    tests.iter().map(|test| time_of(test).unwrap_or(0.0)).collect()
}

/// Takes each test with its seconds and whether it failed. Other tests keep their entries, which
/// are read again now because another shard may have written meanwhile.
pub fn record<'a>(runs: impl Iterator<Item = (&'a Test, f64, bool)>, diagnostics: &Diagnostics) {
    let mut by_root: HashMap<&std::ffi::OsStr, (&Suite, BTreeMap<&str, f64>)> = HashMap::new();
    for (test, seconds, failed) in runs {
        let root = by_root.entry(test.suite.exec_root.as_os_str());
        let time =
            root.or_insert((&test.suite, BTreeMap::new())).1.entry(&test.path).or_insert(0.0);
        // Under `--matrix` a test runs several times, and any failure counts.
        let seconds = seconds.max(time.abs()).max(1e-6);
        *time = if failed || *time < 0.0 { -seconds } else { seconds };
    }
    for (suite, times) in by_root.into_values() {
        let old_text = read(suite);
        let mut merged: IndexMap<&str, f64> = parse(&old_text).collect();
        merged.extend(times);
        let written = write_atomically(&suite.exec_root.join(FILE_NAME), |out| {
            merged.into_iter().try_for_each(|(path, time)| {
                let scientific = format!("{time:.6e}");
                let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
                writeln!(out, "{digits}e{:+03} {path}", exponent.parse().unwrap_or(0))
            })
        });
        if let Err(error) = written {
            diagnostics.warning(format_args!("Could not save test time: {error:#}"));
        }
    }
}

fn read(suite: &Suite) -> String {
    let read_in = |root: &Path| crate::files::read_text(&root.join(FILE_NAME));
    read_in(&suite.exec_root).or_else(|_| read_in(&suite.source_root)).unwrap_or_default()
}

/// Damaged lines are passed over: the file only affects the order.
pub fn parse(text: &str) -> impl Iterator<Item = (&str, f64)> {
    text.lines().filter_map(|line| {
        let (time, path) = line.trim_start().split_once([' ', '\t'])?;
        Some((path.trim_start(), time.parse().ok().filter(|time: &f64| time.is_finite())?))
    })
}
