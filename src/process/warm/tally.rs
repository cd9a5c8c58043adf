//! How the commands that could have been warm were started.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub warm: usize,
    /// For each reason to start normally, how often each program did.
    pub cold: BTreeMap<String, BTreeMap<String, usize>>,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.warm + self.cold.values().flat_map(BTreeMap::values).sum::<usize>()
    }
}
