//! What one command leaves for the next.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::lexer::Word;
use crate::process::same_variable;
use crate::suite::Environment;
use crate::tools::Restrictions;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub(super) cwd: PathBuf,
    pub(super) folder_stack: Vec<PathBuf>,
    pub(super) variables: Variables,
    pub(super) restrictions: Restrictions,
}

impl State {
    pub(super) fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            folder_stack: Vec::new(),
            variables: Variables::default(),
            restrictions: Restrictions::default(),
        }
    }

    pub fn cwd(&self) -> &std::path::Path {
        &self.cwd
    }

    /// Sets a variable for the commands that follow, as `export` does.
    pub fn export(&mut self, name: &OsStr, value: &OsStr) {
        self.variables.set(name, Some(value));
    }
}

/// The changes made to a config's environment, which is never copied.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Variables {
    cleared: bool,
    changes: Vec<(OsString, Option<OsString>)>,
}

impl Variables {
    fn set(&mut self, name: &OsStr, value: Option<&OsStr>) {
        self.changes.retain(|(changed, _)| !same_variable(changed, name));
        self.changes.push((name.to_owned(), value.map(OsStr::to_owned)));
    }

    fn change_to(&self, name: &OsStr) -> Option<&Option<OsString>> {
        self.changes
            .iter()
            .find(|(changed, _)| same_variable(changed, name))
            .map(|(_, value)| value)
    }

    pub fn get<'a>(&'a self, base: &'a Environment, name: &str) -> Option<&'a OsStr> {
        let name = OsStr::new(name);
        match self.change_to(name) {
            Some(value) => value.as_deref(),
            None if self.cleared => None,
            None => {
                base.iter().find(|(known, _)| same_variable(known, name)).map(|(_, value)| &**value)
            }
        }
    }

    pub fn all<'a>(&'a self, base: &'a Environment) -> Vec<(&'a OsStr, &'a OsStr)> {
        let kept = base.iter().filter(|(name, _)| !self.cleared && self.change_to(name).is_none());
        let set = self.changes.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        kept.chain(set).map(|(name, value)| (&**name, &**value)).collect()
    }

    /// Applies the leading arguments of `env` or `export`, and returns how many there were.
    pub fn apply(&mut self, words: &[Word]) -> usize {
        let mut unsets = false;
        for (index, word) in words.iter().enumerate() {
            match (word.text.as_str(), word.text.split_once('=')) {
                ("-u", _) => unsets = true,
                ("-i", _) => *self = Self { cleared: true, changes: Vec::new() },
                (name, _) if std::mem::take(&mut unsets) => self.set(name.as_ref(), None),
                (_, Some((name, value))) => self.set(name.as_ref(), Some(value.as_ref())),
                (_, None) => return index,
            }
        }
        words.len()
    }
}
