//! The programs that tests have built outside their exec roots, in this run or an earlier one.

use std::collections::HashSet;
use std::sync::Mutex;

use super::digests::{Digest, digest_of};
use super::state::{self, Sight, Time, as_path};
use super::store::{Shelf, Store};
use crate::threads::lock;

pub struct BuiltPrograms {
    known: Mutex<HashSet<Digest>>,
    run_began: Time,
}

impl BuiltPrograms {
    pub fn load(store: &Store) -> Self {
        Self { known: Mutex::new(store.keys(Shelf::Built).collect()), run_began: state::now() }
    }

    pub fn add(&self, store: &Store, path: &[u8], contents: &Digest) {
        let key = digest_of(&(path, contents));
        if lock(&self.known).insert(key) {
            // Another run may have said the same.
            let _ = store.link(Shelf::Built, &key, as_path(path));
        }
    }

    /// Not every command is traced, so a program that appears during a run counts as a test's.
    pub fn contains(&self, store: &Store, path: &[u8], sight: &Sight, contents: &Digest) -> bool {
        let written = sight.file().map_or(0, |file| file.modified.min(sight.stamp.changed));
        if written >= self.run_began {
            self.add(store, path, contents);
        }
        let known = lock(&self.known);
        !known.is_empty() && known.contains(&digest_of(&(path, contents)))
    }
}
