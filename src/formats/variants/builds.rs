//! Remembers the build lines that have passed, so that a retry or a repeat can skip them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::files::{Stamp, stamp};
use crate::outcome::LineRecord;
use crate::shell::State;

/// By the index of the line.
#[derive(Default)]
pub struct Builds(BTreeMap<usize, Built>);

pub struct Built {
    pub state_after: State,
    pub record: LineRecord,
    /// The files that the line wrote or names, as the run line after it found them.
    files: BTreeMap<PathBuf, Option<Stamp>>,
    is_sealed: bool,
}

impl Builds {
    pub fn add(
        &mut self,
        line: usize,
        state_after: State,
        record: LineRecord,
        files: impl Iterator<Item = PathBuf>,
    ) {
        let files = files.map(|path| (path, None)).collect();
        self.0.insert(line, Built { state_after, record, files, is_sealed: false });
    }

    /// Call this before each run line. Build lines that follow each other, as a compile and a
    /// strip do, count as one.
    pub fn seal(&mut self) {
        for built in self.0.values_mut().filter(|built| !built.is_sealed) {
            built.files.iter_mut().for_each(|(path, recorded)| *recorded = stamp(path));
            built.is_sealed = true;
        }
    }

    /// The earlier run of a line, if its files are as they were. Otherwise the line must run again,
    /// and so must the later ones, which may depend on it.
    pub fn standing(
        &mut self,
        line: usize,
        is_variants_own: impl Fn(&PathBuf) -> bool,
    ) -> Option<&Built> {
        let is_unchanged = |(path, recorded): (&PathBuf, &Option<Stamp>)| {
            is_variants_own(path) || stamp(path) == *recorded
        };
        let built = self.0.get(&line)?;
        if !built.is_sealed || !built.files.iter().all(is_unchanged) {
            self.0.split_off(&line);
        }
        self.0.get(&line)
    }
}
