//! Suites and tests: plain data, fixed once discovery has ended.

mod config;
mod default_environment;
pub mod googletest;
mod survey;
mod variant;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use config::{
    Config, Environment, Finder, Format, ListKind, Listing, ShFormat, Substitution, Switches,
};
pub use default_environment::{ON_NODE_VARIABLE, default_environment};
pub use survey::{Probed, Role, Survey};
pub use variant::{Phase, RUN_KEY, Resources, Slots, Variant, Variants};

pub use crate::features::Features;

use crate::outcome::TestName;

#[derive(Debug, Default)]
pub struct Suite {
    pub name: Arc<str>,
    /// Where its config was found. A test's path below this folder names it on a command line.
    pub found_in: PathBuf,
    pub source_root: PathBuf,
    pub exec_root: PathBuf,
    pub config: Arc<Config>,
    /// The `--matrix` cell that the suite was configured for.
    pub cell: Option<Arc<str>>,
    /// The parameters that it was configured with, the cell's among them.
    pub params: BTreeMap<String, String>,
    /// Whether the run was given the suite's root, and so found all of its tests.
    pub is_whole: bool,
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
    /// A test of which nothing is known but its name.
    pub fn named(name: &TestName) -> Self {
        let mut config = Config::default();
        let variant = name.variant.clone().map(|name| Variant { name, ..Variant::default() });
        config.extras.variants.selected.extend(variant);
        let pairs = name
            .cell
            .iter()
            .flat_map(|cell| cell.split(','))
            .filter_map(|pair| pair.split_once('='));
        let params = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let suite =
            Suite { name: name.suite.clone(), cell: name.cell.clone(), params, ..Suite::default() };
        Self { suite: suite.into(), config: config.into(), path: name.path.clone(), python: None }
    }

    pub fn name(&self) -> TestName {
        TestName {
            suite: self.suite.name.clone(),
            path: self.path.clone(),
            variant: None,
            cell: self.suite.cell.clone(),
        }
    }

    pub fn name_on(&self, variant: Option<&Variant>) -> TestName {
        TestName { variant: variant.map(|variant| variant.name.clone()), ..self.name() }
    }

    /// What the test has a result for: each of its variants, or else `None` once.
    pub fn variants(&self) -> impl Iterator<Item = Option<&Variant>> {
        let variants = &self.config.extras.variants.selected;
        variants.iter().map(Some).chain(variants.is_empty().then_some(None))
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

/// The folder in an exec root that holds our locks and results.
pub const STATE_FOLDER: &str = ".fastlit";

impl Suite {
    /// Creates the state folder if need be. It hides itself from git, as suites often run in place.
    pub fn state_folder(&self) -> std::io::Result<PathBuf> {
        let folder = self.exec_root.join(STATE_FOLDER);
        if !folder.is_dir() {
            std::fs::create_dir_all(&folder)?;
            std::fs::write(folder.join(".gitignore"), "*\n")?;
        }
        Ok(folder)
    }
}
