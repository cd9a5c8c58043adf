//! `--show-suites`, `--show-tests` and `--show-used-features`.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::outcome::TestName;
use crate::report::output::Output;
use crate::script::Script;
use crate::suite::{Suite, Test};

pub fn show_suites(out: &mut Output, tests: &[Test]) {
    let mut suites: Vec<(&Suite, usize)> = Vec::new();
    for run in tests.chunk_by(|a, b| Arc::ptr_eq(&a.suite, &b.suite)) {
        match suites.iter_mut().find(|(suite, _)| std::ptr::eq(*suite, &*run[0].suite)) {
            Some((_, count)) => *count += run.len(),
            None => suites.push((&run[0].suite, run.len())),
        }
    }
    suites.sort_by_key(|(suite, _)| &suite.name);
    writeln!(out, "-- Test Suites --");
    for (suite, count) in suites {
        let cell = suite.cell.as_ref().map(|cell| format!(" [{cell}]")).unwrap_or_default();
        writeln!(out, "  {}{cell} - {count} tests", suite.name);
        writeln!(out, "    Source Root: {}", suite.source_root.display());
        writeln!(out, "    Exec Root  : {}", suite.exec_root.display());
        writeln!(out, "    Available Features: {}", spaced(&suite.config.features));
        let mut rules: Vec<_> = suite
            .config
            .substitutions
            .iter()
            .map(|rule| (&rule.pattern, &rule.replacement))
            .collect();
        rules.sort();
        let rules: Vec<String> =
            rules.iter().map(|(pattern, value)| format!("{pattern} => {value}")).collect();
        writeln!(out, "    Available Substitutions: {}", rules.join(&format!("{:30}", "\n")));
        for variant in &suite.config.extras.variants.selected {
            writeln!(
                out,
                "    Variant {}: {}",
                variant.name,
                spaced(&(&variant.features - &suite.config.features))
            );
        }
    }
}

pub fn show_tests(out: &mut Output, tests: &[Test]) {
    let mut names: Vec<TestName> = tests
        .iter()
        .flat_map(|test| test.variants().map(|variant| test.name_on(variant)))
        .collect();
    names.sort_by(TestName::cmp_by_folder);
    writeln!(out, "-- Available Tests --");
    names.iter().for_each(|name| writeln!(out, "  {name}"));
}

pub fn show_used_features(out: &mut Output, tests: &[Test]) -> Result<()> {
    let mut used = BTreeSet::new();
    // Some formats make up tests that have no file.
    for file in tests.iter().map(Test::source_path).filter(|file| file.is_file()) {
        let script = std::fs::read(&file)
            .map_err(anyhow::Error::from)
            .and_then(|source| Ok(Script::parse(&source, false)?));
        let script = script.with_context(|| file.display().to_string())?;
        used.extend(
            script
                .conditions()
                .flat_map(|condition| condition.expression.terms())
                .map(|term| term.text.clone()),
        );
    }
    writeln!(out, "{}", spaced(&used));
    Ok(())
}

fn spaced(words: &BTreeSet<String>) -> String {
    Vec::from_iter(words.iter().map(String::as_str)).join(" ")
}
