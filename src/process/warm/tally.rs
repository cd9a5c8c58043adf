//! How the commands that could have been warm were started.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub warm: usize,
    /// How often each program started normally, for each reason.
    pub cold: BTreeMap<(PathBuf, String), usize>,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.warm + self.cold.values().sum::<usize>()
    }
}
