//! Finds the user's Python and starts it.

use std::env::{self, consts::EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::Context;

use super::channel::Channel;
use super::package;
use crate::suite::below;

/// Starts the package's entry script, and returns once it listens.
pub fn start(python: &Path) -> anyhow::Result<(Child, Channel)> {
    let package = package::unpack().context("cannot unpack the lit package into a cache folder")?;
    let mut command = Command::new(python);
    command.arg(below(&package, package::ENTRY));
    Channel::spawn(command).with_context(|| {
        format!(
            "cannot start Python '{}'; FASTLIT_PYTHON can name another, of version 3.8 or later",
            python.display()
        )
    })
}

/// A Python beside our own binary comes before `PATH`: it is the one that installed our wheel.
pub fn interpreter() -> anyhow::Result<PathBuf> {
    if let Some(named) = env::var_os("FASTLIT_PYTHON").filter(|name| !name.is_empty()) {
        return Ok(named.into());
    }
    let own_folder = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    find_in(own_folder.as_slice()).or_else(|| find_in(&path)).context(
        "this suite has a Python config, but there is no python3 or python on PATH; \
         install Python 3.8 or later, or name it in FASTLIT_PYTHON",
    )
}

fn find_in(folders: &[PathBuf]) -> Option<PathBuf> {
    // On Windows, `python3` is usually a stub that opens the store.
    let names = if cfg!(windows) { ["python", "py"] } else { ["python3", "python"] };
    names
        .iter()
        .flat_map(|name| folders.iter().map(move |dir| dir.join(format!("{name}{EXE_SUFFIX}"))))
        .find(|path| Path::is_file(path))
}
