//! Absolute paths, spelled as lit spells them.

use std::path::{Component, Path, PathBuf};

/// Joins `path` to `base` and removes `.` and `..`, without asking the file system.
pub fn normalize(base: &Path, path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}

/// Resolves the links in as much of an absolute path as exists.
pub fn resolve_links(path: &Path) -> PathBuf {
    path.ancestors()
        .find_map(|existing| {
            let missing = path.strip_prefix(existing).ok()?;
            Some(normalize(&dunce::canonicalize(existing).ok()?, missing))
        })
        .unwrap_or_else(|| path.to_owned())
}

/// The one spelling of an absolute path that identifies a folder. On Windows links stay, because
/// resolving them undoes the substitute drives that people use to keep paths short.
pub fn canonical(path: &Path) -> PathBuf {
    if cfg!(windows) { normalize(path, Path::new("")) } else { resolve_links(path) }
}
