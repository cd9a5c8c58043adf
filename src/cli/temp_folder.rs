//! The run's own temporary folder, with which goes all that tests leave there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// Configs are told its name first. It is made only once signals are caught, so that Ctrl-C
/// during discovery leaves nothing behind.
pub struct TempFolder(PathBuf);

impl TempFolder {
    /// None if the user wants tests to have the system's folder.
    pub fn choose() -> Result<Option<Self>> {
        if std::env::var_os("LIT_PRESERVES_TMP").is_some() {
            return Ok(None);
        }
        let word = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(8));
        let base = std::path::absolute(std::env::temp_dir()).context(CANNOT_CREATE)?;
        Ok(Some(Self(base.join(format!("lit-tmp-{word}")))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Fails if the name has been taken. Dropping the result removes the folder.
    pub fn create(self) -> Result<TempDir> {
        let (base, name) = self.0.parent().zip(self.0.file_name()).context(CANNOT_CREATE)?;
        tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in(base).context(CANNOT_CREATE)
    }
}

const CANNOT_CREATE: &str = "cannot create a temporary folder";
