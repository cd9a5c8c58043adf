//! What the command line and list files say about a test, beside its own directives.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, PathBuf};

use anyhow::Result;

use super::lists::List;
use crate::diagnostics::Diagnostics;
use crate::suite::{ListKind, Test, Variant};

#[derive(Default)]
pub struct Expectations {
    pub xfail: Names,
    pub xfail_not: Names,
    pub unsupported: Names,
    pub unsupported_not: Names,
    pub exclude_xfail: bool,
    /// From the command line, for every suite.
    pub lists: Vec<List>,
    /// From configs, each for the tests of the configs that name it.
    pub config_lists: Vec<List>,
}

/// For one test on one variant.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// Why the test is expected to fail, whatever its directives say.
    pub xfail: Option<Reason>,
    pub xfail_not: bool,
    pub unsupported: Option<Reason>,
    pub unsupported_not: bool,
    pub exclude_xfail: bool,
}

#[derive(Clone, Debug)]
pub enum Reason {
    CommandLine,
    /// The entry's place, and its comment.
    Listed(String),
}

impl Reason {
    /// The remark to put on the test's result.
    pub fn note(&self) -> Option<String> {
        match self {
            Self::CommandLine => None,
            Self::Listed(entry) => Some(format!("listed in {entry}")),
        }
    }
}

/// The `;`-separated names of `--xfail` and its like.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn new(list: Option<&str>) -> Self {
        let names = list.unwrap_or_default().split(';').filter(|name| !name.is_empty());
        Self(names.map(|name| name.replace(MAIN_SEPARATOR, "/")).collect())
    }

    fn contains(&self, test: &Test, variant: Option<&Variant>) -> bool {
        !self.0.is_empty() && {
            let (path, full) =
                (test.path.to_string(), format!("{} :: {}", test.suite.name, test.path));
            let labels = test.name_on(variant).labels();
            [path, full]
                .into_iter()
                .any(|name| self.0.contains(&name) || self.0.contains(&(name + &labels)))
        }
    }
}

impl Expectations {
    /// Reads the lists that the tests' configs name, and warns of stale entries in all lists.
    pub fn prepare_for(&mut self, tests: &[Test], diagnostics: &Diagnostics) -> Result<()> {
        let mut seen: Vec<&(ListKind, PathBuf)> = Vec::new();
        for named @ (kind, file) in tests.iter().flat_map(|test| &test.config.extras.lists) {
            if !seen.contains(&named) {
                seen.push(named);
                self.config_lists.push(List::read(file, *kind)?);
            }
        }
        for list in self.lists.iter().chain(&self.config_lists) {
            list.warn_of_stale_entries(tests, diagnostics);
        }
        Ok(())
    }

    pub fn of(&self, test: &Test, variant: Option<&Variant>) -> Expected {
        let reason = |names: &Names, kind: ListKind| {
            let is_own =
                |list: &&List| test.config.extras.lists.iter().any(|(_, file)| *file == list.file);
            let lists = self.lists.iter().chain(self.config_lists.iter().filter(is_own));
            let listed = lists
                .filter(|list| list.kind == kind)
                .find_map(|list| list.reason_for(test, variant));
            listed
                .map(Reason::Listed)
                .or_else(|| names.contains(test, variant).then_some(Reason::CommandLine))
        };
        Expected {
            xfail: reason(&self.xfail, ListKind::XFail),
            xfail_not: self.xfail_not.contains(test, variant),
            unsupported: reason(&self.unsupported, ListKind::Unsupported),
            unsupported_not: self.unsupported_not.contains(test, variant),
            exclude_xfail: self.exclude_xfail,
        }
    }
}
