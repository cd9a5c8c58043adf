//! Finds the tests to lint: by their suite's config where there is one, or else by their RUN lines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::discovery::{Cell, discover, is_in_a_suite};
use crate::engine::Engine;
use crate::paths::canonical;
use crate::suite::{Format, Suite, Test};

const NEVER_SEARCHED: [&str; 2] = ["Output", "Inputs"];

pub fn find_tests(engine: &Arc<Engine>, paths: &[PathBuf]) -> Result<Vec<Test>> {
    let mut configured = Vec::new();
    let mut tests = Vec::new();
    for path in paths {
        if is_in_a_suite(engine, &canonical(&std::path::absolute(path)?)) {
            configured.push(path.clone());
        } else {
            tests.extend(without_config(path)?);
        }
    }
    let cell = Cell { label: None, params: engine.settings.params.clone() };
    match discover(engine, &configured, &[cell], None) {
        Ok(catalog) => tests.extend(catalog.tests),
        // LLVM's configs work only through a build's site config, yet its sources are worth linting.
        Err(error) if error.is::<crate::python::Exited>() => {
            engine.diagnostics.warning("the config failed, so the tests are read without it");
            for path in &configured {
                tests.extend(without_config(path)?);
            }
        }
        Err(error) => return Err(error),
    }
    tests.retain(|test| {
        !matches!(test.config.format, Format::GoogleTest(_)) && test.source_path().is_file()
    });
    ensure!(!tests.is_empty(), "did not discover any tests for provided path(s)");
    Ok(tests)
}

fn without_config(path: &Path) -> Result<Vec<Test>> {
    let root =
        dunce::canonicalize(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    let folder = if root.is_dir() { &root } else { root.parent().unwrap_or(&root) };
    let suite = Arc::new(Suite {
        source_root: folder.into(),
        exec_root: folder.into(),
        ..Suite::default()
    });
    let entries = WalkDir::new(&root).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || NEVER_SEARCHED.contains(&&*name))
    });
    let mut tests = Vec::new();
    for entry in entries {
        let entry = entry?;
        let has_run_line = || {
            anyhow::Ok(memchr::memmem::find(&super::read_file(entry.path())?, b"RUN:").is_some())
        };
        if entry.file_type().is_file() && (entry.depth() == 0 || has_run_line()?) {
            let parts = entry.path().iter().skip(folder.iter().count());
            let path = Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/").into();
            tests.push(Test {
                suite: suite.clone(),
                config: suite.config.clone(),
                path,
                python: None,
            });
        }
    }
    Ok(tests)
}
