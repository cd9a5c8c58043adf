//! Which file a program's name means.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;

const DEFAULT_PATH: &str = if cfg!(windows) { r".;C:\bin" } else { "/bin:/usr/bin" };

static EXTENSIONS: LazyLock<Vec<OsString>> = LazyLock::new(|| {
    let listed = env::var("PATHEXT").ok().filter(|_| cfg!(windows)).unwrap_or_default();
    let extensions = listed.split(';').map(|extension| extension.to_lowercase().into());
    extensions.collect()
});

/// Finds a program as `lit.util.which` does: any file will do, executable or not, and a relative
/// name with folders in it is still searched for along `search_path`.
pub fn find_program(name: &OsStr, search_path: Option<&OsStr>) -> Option<PathBuf> {
    if Path::new(name).is_absolute() && Path::new(name).is_file() {
        return Some(name.into());
    }
    let search_path = search_path.filter(|path| !path.is_empty());
    for mut candidate in env::split_paths(search_path.unwrap_or(DEFAULT_PATH.as_ref())) {
        candidate.push(name);
        for extension in EXTENSIONS.iter() {
            let mut file = candidate.clone();
            file.as_mut_os_string().push(extension);
            if file.is_file() {
                return path::absolute(file).ok();
            }
        }
    }
    None
}
