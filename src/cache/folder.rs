//! The folder where runs keep what they can make again.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// A writable folder that no other user controls: the system's cache folder, or where that is
/// read-only, one among the temporary files.
pub fn folder() -> io::Result<PathBuf> {
    let user_cache = if cfg!(windows) {
        env::var_os("LOCALAPPDATA").map(PathBuf::from)
    } else {
        let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        named.filter(|path| path.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache")))
    };
    match user_cache.map(|base| claim(&base.join("fastlit"))) {
        Some(Ok(folder)) => Ok(folder),
        _ => claim(&env::temp_dir().join(name_among_temporary_files())),
    }
}

#[cfg(unix)]
fn name_among_temporary_files() -> String {
    format!("fastlit-{}", rustix::process::geteuid().as_raw())
}

#[cfg(windows)]
fn name_among_temporary_files() -> String {
    "fastlit-cache".to_owned()
}

/// Code is run from the folder, so one that someone else could write to is refused.
#[cfg(unix)]
fn claim(folder: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let user = rustix::process::geteuid().as_raw();
    let (link, found) = (fs::symlink_metadata(folder)?, fs::metadata(folder)?);
    if link.uid() != user || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("others can write to {}", folder.display())));
    }
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?;
    std::path::absolute(folder)
}

#[cfg(windows)]
fn claim(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    std::path::absolute(folder)
}
