//! The state of a process that its children start with.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::os;

/// As another process had it. What is left out stays as it is here.
#[derive(Debug, Default)]
pub struct Inherited {
    pub cwd: PathBuf,
    pub umask: Option<u32>,
    /// Each resource's number with its soft and hard limits, where -1 is none.
    pub limits: Vec<(i32, i64, i64)>,
}

impl Inherited {
    /// Call this before any test starts.
    pub fn adopt(&self) -> Result<()> {
        std::env::set_current_dir(&self.cwd)
            .with_context(|| format!("cannot enter '{}'", self.cwd.display()))?;
        os::restrict_self(self.umask, &self.limits)
            .context("cannot set the resource limits that a config chose")
    }
}
