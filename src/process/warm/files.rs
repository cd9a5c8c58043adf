//! Whether starting a tool now would load the same files as its parked copies did.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::time::{ClockId, clock_gettime};

/// A time on the clock that stamps files, which runs a little behind the exact one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileTime(i64, i64);

impl FileTime {
    pub fn now() -> Self {
        let now = clock_gettime(ClockId::RealtimeCoarse);
        Self(now.tv_sec, now.tv_nsec)
    }

    /// Whether the file, or the link to it, has been made or changed since this time.
    pub fn precedes(self, path: &Path) -> bool {
        let found = [path.metadata(), path.symlink_metadata()];
        found.iter().flatten().any(|metadata| Stamp::from(metadata).changed >= self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    device: u64,
    inode: u64,
    changed: FileTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }
}

impl From<&Metadata> for Stamp {
    fn from(found: &Metadata) -> Self {
        Self {
            device: found.dev(),
            inode: found.ino(),
            changed: FileTime(found.ctime(), found.ctime_nsec()),
        }
    }
}

type Stamped = (PathBuf, Option<Stamp>);

fn stamped(path: PathBuf) -> Stamped {
    let stamp = Stamp::of(&path);
    (path, stamp)
}

fn is_as_stamped((path, stamp): &Stamped) -> bool {
    Stamp::of(path) == *stamp
}

/// A folder in which a new library would be found first.
struct Folder {
    /// None if its stamp cannot vouch for it: it is relative, or it is being written to.
    itself: Option<Stamped>,
    /// Each library's name in the folder.
    places: Vec<Stamped>,
}

pub struct Files {
    loaded: Vec<Stamped>,
    folders: Vec<Folder>,
}

impl Files {
    /// None if one of them is younger than the run, which began at `outset`.
    pub fn note(
        program: &Path,
        libraries: Vec<PathBuf>,
        search_path: Vec<PathBuf>,
        outset: FileTime,
    ) -> Option<Self> {
        let names = || libraries.iter().filter_map(|library| library.file_name());
        let folder = |path: PathBuf| {
            let place = |name| {
                if path.is_absolute() { stamped(path.join(name)) } else { (path.join(name), None) }
            };
            let places = names().map(place).collect();
            let itself = Some(stamped(path))
                .filter(|(path, _)| path.is_absolute() && !outset.precedes(path));
            Folder { itself, places }
        };
        let folders: Vec<_> = search_path.into_iter().map(folder).collect();
        let settings = ["/etc/ld.so.cache", "/etc/ld.so.preload"].map(PathBuf::from);
        let loaded: Vec<_> = [program.to_owned()]
            .into_iter()
            .chain(libraries)
            .chain(settings)
            .map(stamped)
            .collect();
        let places = folders.iter().flat_map(|folder| &folder.places);
        let is_young = loaded
            .iter()
            .chain(places)
            .any(|(path, stamp)| stamp.is_some() && outset.precedes(path));
        (!is_young).then_some(Self { loaded, folders })
    }

    /// `cwd` is where the command starts.
    pub fn are_unchanged(&self, cwd: &Path) -> bool {
        let has_no_newcomer = |folder: &Folder| {
            folder.itself.as_ref().is_some_and(is_as_stamped)
                || folder.places.iter().all(|(path, stamp)| Stamp::of(&cwd.join(path)) == *stamp)
        };
        self.loaded.iter().all(is_as_stamped) && self.folders.iter().all(has_no_newcomer)
    }
}
