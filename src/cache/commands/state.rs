//! What a path holds, as far as `lstat` can tell.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::{BString, ByteSlice};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Nanoseconds since 1970.
pub type Time = i128;

pub const SECOND: Time = 1_000_000_000;

/// The part that a command's result may depend on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Missing,
    /// A folder's times and size change with every neighbour, and are left out.
    Folder(Rights),
    File(FileState),
    Link(BString),
    /// A device, a named pipe or a socket.
    Special(Rights),
    Unreachable {
        error: i32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rights {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileState {
    pub rights: Rights,
    pub size: u64,
    /// Tools copy this into their output, as Clang does into a precompiled header.
    pub modified: Time,
    pub has_other_names: bool,
}

/// The part that no program can set, which changes whenever the contents do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub changed: Time,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sight {
    pub state: State,
    pub stamp: Stamp,
}

impl Sight {
    pub fn of(path: &[u8]) -> Self {
        let path = as_path(path);
        let seen = fs::symlink_metadata(path).and_then(|found| {
            let mut sight = Self::from(&found);
            if found.is_symlink() {
                sight.state = State::Link(fs::read_link(path)?.into_os_string().into_vec().into());
            }
            Ok(sight)
        });
        seen.unwrap_or_else(|error| {
            let state = match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => State::Missing,
                _ => State::Unreachable { error: error.raw_os_error().unwrap_or(0) },
            };
            Self { state, stamp: Stamp::default() }
        })
    }

    pub fn file(&self) -> Option<FileState> {
        if let State::File(file) = self.state { Some(file) } else { None }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.state, State::Folder(_))
    }

    /// Whether this is a plain file that nothing has touched since `time`.
    pub fn is_left_from_before(&self, time: Time) -> bool {
        // Some file systems round their times down, by as much as two seconds.
        let doubt = if self.stamp.changed % SECOND == 0 { 2 * SECOND } else { 0 };
        self.file().is_some_and(FileState::is_replaceable) && self.stamp.changed + doubt < time
    }
}

impl FileState {
    pub fn is_replaceable(self) -> bool {
        self.rights.mode & 0o200 != 0 && !self.has_other_names
    }
}

impl From<&fs::Metadata> for Sight {
    fn from(found: &fs::Metadata) -> Self {
        let rights = Rights { mode: found.mode(), user: found.uid(), group: found.gid() };
        let changed = time(found.ctime(), found.ctime_nsec());
        let mut stamp = Stamp { device: found.dev(), inode: found.ino(), changed };
        let state = if found.is_dir() {
            stamp.changed = 0;
            State::Folder(rights)
        } else if found.is_file() {
            let modified = time(found.mtime(), found.mtime_nsec());
            let has_other_names = found.nlink() > 1;
            State::File(FileState { rights, size: found.len(), modified, has_other_names })
        } else {
            State::Special(rights)
        };
        Self { state, stamp }
    }
}

fn time(seconds: i64, nanoseconds: i64) -> Time {
    Time::from(seconds) * SECOND + Time::from(nanoseconds)
}

/// No file that has been written so far has a later time.
pub fn now() -> Time {
    let now = clock_gettime(ClockId::Realtime);
    time(now.tv_sec, now.tv_nsec)
}

/// No file that is written from now on gets an earlier time.
pub fn last_tick() -> Time {
    let tick = clock_gettime(ClockId::RealtimeCoarse);
    time(tick.tv_sec, tick.tv_nsec)
}

pub fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// A path's folder and its last name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match path.rsplit_once_str("/") {
        Some(([], name)) => (b"/", name),
        Some(parts) => parts,
        None => (b"", path),
    }
}

/// What `path` has after `folder`, if it is that folder or lies in it.
pub fn within<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let folder = folder.strip_suffix(b"/").unwrap_or(folder);
    path.strip_prefix(folder).filter(|rest| matches!(rest, [] | [b'/', ..]))
}

/// The names in a folder, in order, each with a letter for its kind.
pub type Listing = Vec<(BString, u8)>;

pub fn list(folder: &[u8]) -> io::Result<Listing> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let kind = entry.file_type()?;
        let kinds = [(kind.is_dir(), b'd'), (kind.is_file(), b'f'), (kind.is_symlink(), b'l')];
        let letter = kinds.iter().find(|(is, _)| *is).map_or(b's', |(_, letter)| *letter);
        Ok((entry.file_name().into_vec().into(), letter))
    };
    let mut listing =
        fs::read_dir(as_path(folder))?.map(describe).collect::<io::Result<Listing>>()?;
    listing.sort_unstable();
    Ok(listing)
}
