//! What a command left behind: taking it into the store, and putting it back.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use bstr::BString;
use rustix::fs::{Timespec, Timestamps, UTIME_OMIT};
use serde::{Deserialize, Serialize};

use super::digests::{Digest, read_unchanged};
use super::state::{SECOND, Sight, State, Time, as_path};
use super::{Cache, Reason, programs};

#[derive(Serialize, Deserialize)]
pub struct Output {
    pub path: BString,
    pub made: Made,
}

#[derive(Serialize, Deserialize)]
pub enum Made {
    Nothing,
    Folder { mode: u32 },
    Link(BString),
    File(MadeFile),
}

#[derive(Serialize, Deserialize)]
pub struct MadeFile {
    mode: u32,
    /// Kept by a replay, so that the commands which read the file can be replayed in turn.
    pub modified: Time,
    /// Whether that is just when the file was written, and not a time that the command chose.
    is_time_incidental: bool,
    pub digest: Digest,
    pub is_code: bool,
}

impl Output {
    /// Stores what `path` holds after a command that ran `during` a span of time.
    pub fn take(
        cache: &Cache,
        path: &[u8],
        sight: &Sight,
        during: &RangeInclusive<Time>,
    ) -> Result<Self, Reason> {
        // Next time the folder has another name, and a later command would look in the old one.
        let stale_name = || Reason::about("{} names the run's temporary folder", path);
        let made = match &sight.state {
            State::Missing => Made::Nothing,
            State::Folder(rights) => Made::Folder { mode: rights.mode },
            State::Link(target) if cache.names_temp_folder(target) => return Err(stale_name()),
            State::Link(target) => Made::Link(target.clone()),
            State::File(file) if !file.has_other_names => {
                let mut bytes = Vec::with_capacity(file.size as usize + 1);
                read_unchanged(path, sight, |reader| Ok(reader.read_to_end(&mut bytes)? as u64))?;
                // Debugging information names temporary sources, and nothing goes looking for them.
                if !programs::is_code(0, &bytes) && cache.names_temp_folder(&bytes) {
                    return Err(stale_name());
                }
                Made::File(MadeFile {
                    mode: file.rights.mode,
                    modified: file.modified,
                    is_time_incidental: during.contains(&file.modified),
                    digest: cache.store.save_output(&bytes)?,
                    is_code: programs::is_code(file.rights.mode, &bytes),
                })
            }
            _ => return Err(Reason::about("it writes {}, which is no plain file", path)),
        };
        Ok(Self { path: cache.to_stored(path), made })
    }

    pub fn file(&self) -> Option<&MadeFile> {
        if let Made::File(file) = &self.made { Some(file) } else { None }
    }
}

/// When the files among `outputs` were written.
pub fn writing_times(outputs: &[Output]) -> impl Iterator<Item = Time> {
    let files = outputs.iter().filter_map(Output::file);
    files.filter(|file| file.is_time_incidental).map(|file| file.modified)
}

/// Each output's contents. All are fetched before anything is touched, so that a miss is clean.
pub fn fetch(cache: &Cache, outputs: &[Output]) -> Result<Vec<Vec<u8>>, Reason> {
    let contents = outputs.iter().map(|output| match output.file() {
        None => Ok(Vec::new()),
        Some(file) => cache.store.load_output(&file.digest).ok_or_else(|| {
            Reason::about("the copy of {} is damaged or has been evicted", &output.path)
        }),
    });
    contents.collect()
}

/// Puts back `outputs`, which are in the order of their paths. With `renews_times`, files get the
/// present time in place of an incidental one, and `outputs` is updated to match.
pub fn restore(
    cache: &Cache,
    outputs: &mut [Output],
    contents: Vec<Vec<u8>>,
    renews_times: bool,
) -> io::Result<()> {
    let at = |stored: &BString, step: &mut dyn FnMut(&[u8]) -> io::Result<()>| {
        let path = cache.to_actual(stored);
        step(&path).map_err(|error| io::Error::new(error.kind(), format!("'{path}': {error}")))
    };
    for output in outputs.iter().rev() {
        at(&output.path, &mut |path| clear(path, &output.made))?;
    }
    let mut files = Vec::new();
    for (Output { path, made }, contents) in outputs.iter_mut().zip(contents) {
        match made {
            Made::Nothing => {}
            Made::Folder { .. } => at(path, &mut |path| fs::create_dir_all(as_path(path)))?,
            Made::Link(target) => {
                at(path, &mut |path| std::os::unix::fs::symlink(as_path(target), as_path(path)))?;
            }
            Made::File(file) => files.push((&*path, file, contents)),
        }
    }
    files.sort_by_key(|(_, file, _)| file.modified);
    for (path, file, contents) in files {
        at(path, &mut |path| write(path, file, &contents, renews_times))?;
    }
    for output in outputs.iter().rev() {
        if let Made::Folder { mode } = output.made {
            let permissions = || Permissions::from_mode(mode);
            at(&output.path, &mut |path| fs::set_permissions(as_path(path), permissions()))?;
        }
    }
    Ok(())
}

fn clear(path: &[u8], made: &Made) -> io::Result<()> {
    match (Sight::of(path).state, made) {
        (State::Missing, _) | (State::Folder(_), Made::Folder { .. }) => Ok(()),
        (State::Folder(_), _) => fs::remove_dir(as_path(path)),
        // In a folder that is read-only, a file can still be overwritten.
        (State::File(_), Made::File(_)) => fs::remove_file(as_path(path)).or(Ok(())),
        _ => fs::remove_file(as_path(path)),
    }
}

fn write(path: &[u8], made: &mut MadeFile, contents: &[u8], renews_time: bool) -> io::Result<()> {
    let mut file = File::create(as_path(path))?;
    file.write_all(contents)?;
    let found = file.metadata()?;
    if found.mode() != made.mode {
        file.set_permissions(Permissions::from_mode(made.mode))?;
    }
    if renews_time && made.is_time_incidental {
        made.modified = Sight::from(&found).file().map_or(made.modified, |file| file.modified);
        return Ok(());
    }
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec {
            tv_sec: made.modified.div_euclid(SECOND) as i64,
            tv_nsec: made.modified.rem_euclid(SECOND) as i64,
        },
    };
    Ok(rustix::fs::futimens(&file, &times)?)
}
