//! Keeps apart the files that variants write.
//!
//! All variants of a test share `%t`. So what a variant's line changes is moved aside afterwards,
//! and put back only for that variant's later lines.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::mentions::{Mention, Role, starts_with_text};
use crate::hash::hash_of;
use crate::script::TestPaths;

/// File times tick only every few milliseconds, so small files are also told apart by content.
const HASHED_SIZE: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stamp {
    Folder,
    Link(PathBuf),
    File { len: u64, modified: SystemTime, hash: u64 },
}

pub type Snapshot = BTreeMap<PathBuf, Stamp>;

/// A version of a path. Unless it is a folder or absent, it lies in the store as `stored`.
#[derive(Clone)]
struct Version {
    stamp: Option<Stamp>,
    stored: PathBuf,
}

pub struct Files {
    /// The test's own file.
    source: PathBuf,
    /// `%t`. Everything that starts with it belongs to the test.
    temp_name: PathBuf,
    /// Files elsewhere that the script names.
    named: BTreeSet<PathBuf>,
    /// Files that the rest of the script only appends to. They stay common to all variants.
    logs: BTreeSet<PathBuf>,
    store: PathBuf,
    stored_count: usize,
    /// False for a lone variant, whose files can stay where they are.
    keeps_apart: bool,
    /// Copies of the files that all variants start from.
    shared: BTreeMap<PathBuf, Version>,
    /// Those files as the last shared line left them, which is also how each variant leaves them.
    shared_snapshot: Option<Snapshot>,
    /// What each variant has changed.
    overlays: BTreeMap<usize, BTreeMap<PathBuf, Version>>,
    /// The paths that variants made, as opposed to changed.
    created: BTreeSet<PathBuf>,
}

impl Files {
    pub fn new(paths: &TestPaths, keeps_apart: bool) -> Self {
        let files = Self {
            source: paths.source.clone(),
            temp_name: paths.temp_base.with_added_extension("tmp"),
            named: BTreeSet::new(),
            logs: BTreeSet::new(),
            store: paths.temp_base.with_added_extension("variants"),
            stored_count: 0,
            keeps_apart,
            shared: BTreeMap::new(),
            shared_snapshot: None,
            overlays: BTreeMap::new(),
            created: BTreeSet::new(),
        };
        files.remove_earlier_outputs();
        files
    }

    /// Takes in what the `current` line and the `later` ones name. The program may write a file
    /// without being told its name, so all of them are watched. `read_later` are named by lines that
    /// may judge a file, and `run_later` by the rest.
    pub fn look_ahead(
        &mut self,
        current: &[Mention],
        read_later: &[Mention],
        run_later: &[Mention],
    ) {
        let all = || current.iter().chain(read_later).chain(run_later);
        let is_read_later = |path: &PathBuf| read_later.iter().any(|other| other.path == *path);
        // Any other path is outside the test's own space, and may be shared on purpose.
        let own = all()
            .filter(|mention| self.is_within_reach(mention) || mention.role == Role::Overwritten);
        // Each watched file is copied, and a compiler that two lines name is no output.
        let is_given =
            |path: &PathBuf| *path == self.source || path.is_dir() || which::which(path).is_ok();
        let passed_on = current.iter().filter(|it| is_read_later(&it.path) && !is_given(&it.path));
        let watched: Vec<PathBuf> =
            own.chain(passed_on).map(|mention| mention.path.clone()).collect();
        let known = self.named.len();
        self.named.extend(watched);

        let is_read = |file: &Path| {
            all().any(|mention| mention.role == Role::Argument && mention.may_refer_to(file))
        };
        let appended = all().filter(|mention| mention.role == Role::AppendedTo);
        let (read, logs): (BTreeSet<_>, _) =
            appended.map(|mention| mention.path.clone()).partition(|file| is_read(file));
        self.named.extend(read);
        if self.named.len() != known || self.logs != logs {
            self.shared_snapshot = None;
        }
        self.logs = logs;
    }

    pub fn expect_shared_changes(&mut self) {
        self.shared_snapshot = None;
    }

    fn output_folder(&self) -> &Path {
        self.temp_name.parent().unwrap_or(&self.temp_name)
    }

    fn is_within_reach(&self, mention: &Mention) -> bool {
        mention.is_relative || mention.path.starts_with(self.output_folder())
    }

    fn is_temporary(&self, path: &Path) -> bool {
        starts_with_text(path, &self.temp_name)
    }

    /// The paths that variants have changed.
    pub fn changed(&self) -> impl Iterator<Item = &PathBuf> {
        self.overlays.values().flat_map(BTreeMap::keys)
    }

    /// Whether a variant has changed what `mention` may refer to, or something in that folder.
    pub fn is_variants_own(&self, mention: &Mention) -> bool {
        let may_be_folder = self.is_within_reach(mention);
        let reaches_one = |mention: &Mention| {
            self.changed().any(|file| {
                mention.may_refer_to(file) || (may_be_folder && file.starts_with(&mention.path))
            })
        };
        self.changed().next().is_some()
            && (reaches_one(mention) || reaches_one(&mention.through_links()))
    }

    /// Whether a line's result can depend on what `mention` names, as far as we keep track.
    pub fn tracks(&self, mention: &Mention) -> bool {
        (self.named.contains(&mention.path) || self.is_temporary(&mention.path))
            && !self.logs.contains(&mention.path)
    }

    pub fn snapshot(&self) -> Snapshot {
        let output_folder = self.output_folder();
        // The folder holds the files of thousands of tests, so no path is built for theirs.
        let start = Path::new(self.temp_name.file_name().unwrap_or_default());
        let entries = fs::read_dir(output_folder).into_iter().flatten().flatten();
        let temporary = entries.filter(|entry| starts_with_text(entry.file_name().as_ref(), start));
        // Folders that hold other tests' files are never looked into.
        let roots = self
            .named
            .iter()
            .filter(|path| !output_folder.starts_with(path) && !self.is_temporary(path));
        let walks = temporary.map(|entry| entry.path()).chain(roots.cloned()).flat_map(|root| {
            let walk = WalkDir::new(root).follow_root_links(false).into_iter();
            walk.filter_entry(|entry| Some(entry.file_name()) != output_folder.file_name())
        });
        let paths = walks.flatten().map(walkdir::DirEntry::into_path);
        let stamped =
            paths.filter(|path| !self.logs.contains(path)).map(|path| (stamp(&path), path));
        stamped.filter_map(|(stamp, path)| Some((path, stamp?))).collect()
    }

    /// Runs `action` among `variant`'s files.
    pub fn as_variant<T>(
        &mut self,
        variant: usize,
        may_write: bool,
        action: impl FnOnce() -> T,
    ) -> io::Result<T> {
        let before = self.shared_snapshot.take().unwrap_or_else(|| self.snapshot());
        let mut after = before.clone();
        if self.keeps_apart {
            self.back_up(&before)?;
            let overlay = self.overlays.remove(&variant).unwrap_or_default();
            apply(&overlay, move_file)?;
            for (path, version) in overlay {
                match version.stamp {
                    Some(stamp) => after.insert(path, stamp),
                    None => after.remove(&path),
                };
            }
        }
        let result = action();
        // Listing a folder that thousands of tests share takes longer than a check does.
        if may_write {
            after = self.snapshot();
        }
        let changed: BTreeSet<&PathBuf> = before
            .keys()
            .chain(after.keys())
            .filter(|path| before.get(*path) != after.get(*path))
            .collect();
        let mut originals = BTreeMap::new();
        for path in changed {
            let version =
                Version { stamp: after.get(path).cloned(), stored: self.new_stored_name() };
            if !before.contains_key(path) {
                self.created.insert(path.clone());
            }
            if self.keeps_apart {
                if let Some(Stamp::File { .. }) = version.stamp {
                    move_file(path, &version.stored)?;
                }
                let absent = || Version { stamp: None, stored: PathBuf::new() };
                originals
                    .insert(path.clone(), self.shared.get(path).cloned().unwrap_or_else(absent));
            }
            self.overlays.entry(variant).or_default().insert(path.clone(), version);
        }
        apply(&originals, copy_file)?;
        self.shared_snapshot = Some(before).filter(|_| self.keeps_apart);
        Ok(result)
    }

    /// Leaves the variants' files where the transcript says they are. Where several wrote one file,
    /// `favored`'s goes there, and the others' stay in the store under the variants' `names`. With
    /// none favored, all stay in the store.
    pub fn finish(mut self, favored: Option<usize>, names: &[&str]) -> io::Result<()> {
        if self.keeps_apart {
            let placed = favored.and_then(|favored| self.overlays.remove(&favored));
            let mut placed = placed.unwrap_or_default();
            for (variant, overlay) in std::mem::take(&mut self.overlays) {
                for (path, version) in overlay {
                    if favored.is_some()
                        && placed.get(&path).is_none_or(|placed| placed.stamp.is_none())
                    {
                        placed.insert(path, version);
                    } else if let Some(Stamp::File { .. }) = version.stamp {
                        let name = names[variant].replace(|c: char| !c.is_alphanumeric(), "_");
                        let file = path.file_name().unwrap_or_default().display();
                        fs::rename(version.stored, self.store.join(format!("{name}-{file}")))?;
                    }
                }
            }
            apply(&placed, move_file)?;
            (1..=self.stored_count)
                .for_each(|number| _ = fs::remove_file(self.store.join(number.to_string())));
            let _ = fs::remove_dir(&self.store);
        }
        let outputs = self
            .created
            .iter()
            .filter_map(|path| Some((path, fs::symlink_metadata(path).ok()?.modified().ok()?)));
        let outputs: Vec<_> = outputs.filter(|(path, _)| path.to_str().is_some()).collect();
        if outputs.is_empty() || favored.is_none() {
            return Ok(());
        }
        fs::create_dir_all(&self.store)?;
        fs::write(self.store.join("outputs.json"), serde_json::to_vec(&outputs)?)
    }

    /// An output that the last run left could be another variant's.
    fn remove_earlier_outputs(&self) {
        let listed = fs::read(self.store.join("outputs.json")).unwrap_or_default();
        let outputs: Vec<(PathBuf, SystemTime)> =
            serde_json::from_slice(&listed).unwrap_or_default();
        for (path, modified) in outputs {
            if fs::symlink_metadata(&path)
                .and_then(|now| now.modified())
                .is_ok_and(|now| now == modified)
            {
                let _ = fs::remove_file(path);
            }
        }
        let _ = fs::remove_dir_all(&self.store);
    }

    fn back_up(&mut self, current: &Snapshot) -> io::Result<()> {
        fs::create_dir_all(&self.store)?;
        self.shared.retain(|path, version| current.get(path) == version.stamp.as_ref());
        for (path, stamp) in current {
            if self.shared.contains_key(path) {
                continue;
            }
            let version = Version { stamp: Some(stamp.clone()), stored: self.new_stored_name() };
            if let Stamp::File { .. } = stamp {
                copy_file(path, &version.stored)?;
            }
            self.shared.insert(path.clone(), version);
        }
        Ok(())
    }

    fn new_stored_name(&mut self) -> PathBuf {
        self.stored_count += 1;
        self.store.join(self.stored_count.to_string())
    }
}

/// None for what is absent, and for devices, pipes and sockets.
pub fn stamp(path: &Path) -> Option<Stamp> {
    let metadata = fs::symlink_metadata(path).ok()?;
    if metadata.is_dir() {
        Some(Stamp::Folder)
    } else if metadata.is_symlink() {
        fs::read_link(path).ok().map(Stamp::Link)
    } else if metadata.is_file() {
        let content = (metadata.len() <= HASHED_SIZE).then(|| fs::read(path).ok());
        let hash = hash_of(content);
        Some(Stamp::File { len: metadata.len(), modified: metadata.modified().ok()?, hash })
    } else {
        None
    }
}

/// Makes each path be its version. The map's order puts a folder before what it holds.
fn apply(
    versions: &BTreeMap<PathBuf, Version>,
    fetch: fn(&Path, &Path) -> io::Result<()>,
) -> io::Result<()> {
    for (path, version) in versions {
        match fs::symlink_metadata(path) {
            Ok(existing) if existing.is_dir() && version.stamp == Some(Stamp::Folder) => continue,
            Ok(existing) if existing.is_dir() => fs::remove_dir_all(path)?,
            Ok(_) => fs::remove_file(path)?,
            Err(_) => {}
        }
        if let (Some(_), Some(folder)) = (&version.stamp, path.parent()) {
            fs::create_dir_all(folder)?;
        }
        match &version.stamp {
            None => {}
            Some(Stamp::Folder) => fs::create_dir(path)?,
            #[cfg(unix)]
            Some(Stamp::Link(target)) => std::os::unix::fs::symlink(target, path)?,
            #[cfg(windows)]
            Some(Stamp::Link(target)) => std::os::windows::fs::symlink_file(target, path)?,
            Some(Stamp::File { .. }) => fetch(&version.stored, path)?,
        }
    }
    Ok(())
}

/// A redirect may point to another file system, where renaming fails.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).or_else(|_| copy_file(from, to).and_then(|()| fs::remove_file(from)))
}

/// Keeps the file's time, so that the copy has the original's stamp.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let (mut source, mut copy) = (File::open(from)?, File::create(to)?);
    let metadata = source.metadata()?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(metadata.modified()?)?;
    copy.set_permissions(metadata.permissions())
}
