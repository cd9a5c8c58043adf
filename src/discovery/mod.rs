//! Finds the suites and tests that the command line names.

mod configs;
mod googletest;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::engine::Engine;
use crate::paths::normalize;
use crate::process::Inherited;
use crate::python::{Finished, Host};
use crate::suite::{Config, Phase, PythonIds, Suite, Test};
use crate::text::suggestion;
use configs::{Configs, Source};
use walk::{FoundTest, Walker};

/// The parameters that mean something to the runner itself.
const BUILT_IN_PARAMS: [&str; 6] =
    ["output_limit", "use_normalized_slashes", "FileCheck", "not", "count", "split-file"];

/// One configuration of the suites: the whole run, or one cell of `--matrix`.
pub struct Cell {
    pub label: Option<Arc<str>>,
    pub params: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Catalog {
    pub tests: Vec<Test>,
    /// How many tests of each parallelism group may run at once.
    pub parallelism_groups: BTreeMap<String, usize>,
    /// The config hosts, by the label of their cell.
    pub hosts: BTreeMap<Option<Arc<str>>, Host>,
    /// How Python configs left their process.
    pub inherited: Option<Inherited>,
}

/// `temp_dir` becomes the temporary folder of every test.
pub fn discover(
    engine: &Arc<Engine>,
    inputs: &[PathBuf],
    cells: &[Cell],
    temp_dir: Option<&Path>,
) -> Result<Catalog> {
    let cwd = std::env::current_dir()?;
    let mut catalog = Catalog::default();
    for cell in cells {
        let mut walker = Walker::new(Configs::new(engine, &cell.params), &engine.diagnostics);
        for input in inputs {
            walker.add_input(input, &normalize(&cwd, input))?;
        }
        refuse_unknown_params(&walker.configs, &cell.params)?;
        catalog.add(walker, cell, temp_dir)?;
    }
    Ok(catalog)
}

/// Whether a config makes a suite of `absolute`, or of a folder above it.
pub fn is_in_a_suite(engine: &Arc<Engine>, absolute: &Path) -> bool {
    let configs = Configs::new(engine, &engine.settings.params);
    absolute.ancestors().any(|folder| configs.suite_file(folder).is_some())
}

/// A Python config may read any parameter, but a YAML one declares its own.
fn refuse_unknown_params(configs: &Configs<'_>, params: &BTreeMap<String, String>) -> Result<()> {
    let mut known: BTreeSet<&str> = BTreeSet::new();
    for loaded in &configs.loaded {
        match &loaded.source {
            Source::Python(_) => return Ok(()),
            Source::Yaml(evaluated) => {
                known.extend(evaluated.params().keys().map(String::as_str).chain(BUILT_IN_PARAMS))
            }
        }
    }
    match params.keys().find(|name| !known.is_empty() && !known.contains(name.as_str())) {
        Some(name) => bail!("unknown parameter '{name}'; {}", suggestion(name, known)),
        None => Ok(()),
    }
}

impl Catalog {
    /// Configs are read only now, as a local config can change the root's through `lit.llvm`.
    fn add(&mut self, walker: Walker<'_>, cell: &Cell, temp_dir: Option<&Path>) -> Result<()> {
        let Walker { mut configs, suites, tests, .. } = walker;
        let host = configs.host.take();
        let ids_of = |test: &FoundTest| {
            Some(PythonIds {
                suite: configs.python_id(suites[test.suite].config)?,
                config: configs.python_id(test.config)?,
                test: test.python_test,
            })
        };
        let mut python = Finished::default();
        if let Some(mut host) = host {
            let mut found = tests.iter().filter_map(|test| Some((ids_of(test)?, &*test.path)));
            python = host.finish(temp_dir, &mut found)?;
            self.hosts.insert(cell.label.clone(), host);
            self.parallelism_groups.append(&mut python.parallelism_groups);
            self.inherited = Some(python.inherited);
        }

        let mut names: Vec<Arc<str>> = Vec::new();
        let mut finals: Vec<Arc<Config>> = Vec::new();
        for loaded in &configs.loaded {
            let (name, config) = match &loaded.source {
                &Source::Python(id) => {
                    (&python.names[id as usize], std::mem::take(&mut python.configs[id as usize]))
                }
                Source::Yaml(evaluated) => {
                    self.parallelism_groups.extend(evaluated.parallelism_groups());
                    (&loaded.listing.name, evaluated.config(temp_dir))
                }
            };
            // The cells share `%t`, so each would run the program of the one that was built last.
            let is_split = config.extras.variants.phase != Phase::Full;
            ensure!(
                !is_split || cell.label.is_none(),
                "--matrix cannot be used with build-only or run-only; give each value its own exec root and run"
            );
            names.push(name.as_str().into());
            finals.push(Arc::new(config));
        }
        let final_suites: Vec<Arc<Suite>> = (suites.iter())
            .map(|suite| {
                Arc::new(Suite {
                    name: names[suite.config].clone(),
                    found_in: suite.found_in.clone(),
                    source_root: suite.source_root.clone(),
                    exec_root: suite.exec_root.clone(),
                    config: finals[suite.config].clone(),
                    cell: cell.label.clone(),
                    params: configs.params_of(suite.config),
                    is_whole: suite.is_whole,
                })
            })
            .collect();

        self.tests.extend(tests.into_iter().map(|found| {
            let ids = ids_of(&found);
            let mut config = finals[found.config].clone();
            let key = ids.filter(|_| !python.test_groups.is_empty());
            let key = key.map(|ids| (ids.suite, found.path.to_string()));
            if let Some(group) = key.and_then(|key| python.test_groups.get(&key)) {
                Arc::make_mut(&mut config).parallelism_group = Some(group.clone());
            }
            Test { suite: final_suites[found.suite].clone(), config, path: found.path, python: ids }
        }));
        Ok(())
    }
}
