//! Suites and tests: plain data, fixed once discovery has ended.

mod config;
mod default_environment;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use config::{Config, Environment, Features, Finder, Format, Listing, ShFormat, Substitution};
pub use default_environment::default_environment;

use crate::outcome::TestName;

#[derive(Debug)]
pub struct Suite {
    pub name: Arc<str>,
    pub source_root: PathBuf,
    pub exec_root: PathBuf,
    pub config: Arc<Config>,
    /// The `--matrix` cell that the suite was configured for.
    pub cell: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub suite: Arc<Suite>,
    pub config: Arc<Config>,
    /// Relative to the suite's roots, with `/` on every system.
    pub path: Arc<str>,
    /// Set when a Python config gave the test its settings.
    pub python: Option<PythonIds>,
}

/// The numbers under which the config host keeps a test's Python objects.
#[derive(Clone, Copy, Debug)]
pub struct PythonIds {
    /// The suite goes by the number of its root config.
    pub suite: u32,
    pub config: u32,
    /// Set when the format's own discovery made the `Test` object.
    pub test: Option<u32>,
}

impl Test {
    pub fn name(&self) -> TestName {
        TestName {
            suite: self.suite.name.clone(),
            path: self.path.clone(),
            variant: None,
            cell: self.suite.cell.clone(),
        }
    }

    pub fn source_path(&self) -> PathBuf {
        below(&self.suite.source_root, &self.path)
    }

    pub fn exec_path(&self) -> PathBuf {
        below(&self.suite.exec_root, &self.path)
    }
}

/// Joins a `/`-separated path to `root` with the system's own separator.
pub fn below(root: &Path, path: &str) -> PathBuf {
    let mut joined = root.to_owned();
    joined.extend(path.split('/').filter(|part| !part.is_empty()));
    joined
}
