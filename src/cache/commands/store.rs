//! Files named by digests, in a bounded space.
//!
//! Each file appears by a rename and is checked when read, so that no lock is needed, and a kill
//! or a damaged file costs only a miss.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::digests::Digest;

/// Changes whenever a stored type or its meaning does. Other versions' files age out.
const VERSION: &str = "v1";
/// Space is counted in these.
const BLOCK: u64 = 4096;
/// A file's time says when it was last used, to within this.
const USE_PRECISION: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Shelf {
    Entries,
    Outputs,
    Digests,
    /// The keys of commands that a trace may have caused to fail.
    Fragile,
    /// Symbolic links to programs. Each stays for as long as its program does.
    Built,
}

pub struct Store {
    root: PathBuf,
    /// Has a byte for each block in use, so that concurrent runs can count by appending.
    ledger: File,
    most_blocks: u64,
    evicting: Mutex<()>,
}

impl Store {
    pub fn open(root: PathBuf, size: u64) -> io::Result<Self> {
        make_private_folder(&root)?;
        let ledger = File::options().append(true).create(true).open(root.join("ledger"))?;
        let store = Self { root, ledger, most_blocks: size / BLOCK, evicting: Mutex::default() };
        store.make_room(0)?;
        Ok(store)
    }

    /// The most that one command's outputs may take up. They pass through memory.
    pub fn largest_output(&self) -> u64 {
        (self.most_blocks * BLOCK / 4).min(512 << 20)
    }

    pub fn load<T: DeserializeOwned>(&self, shelf: Shelf, key: &Digest) -> Option<T> {
        let bytes = self.read(shelf, key)?;
        let (checksum, encoded) = bytes.split_first_chunk::<32>()?;
        (blake3::keyed_hash(key, encoded) == *checksum)
            .then(|| postcard::from_bytes(encoded).ok())?
    }

    pub fn save(&self, shelf: Shelf, key: &Digest, value: &impl Serialize) -> io::Result<()> {
        let encoded = postcard::to_stdvec(value).map_err(io::Error::other)?;
        let checksum = blake3::keyed_hash(key, &encoded);
        self.write(shelf, key, &[checksum.as_bytes(), &encoded[..]].concat())
    }

    pub fn load_output(&self, digest: &Digest) -> Option<Vec<u8>> {
        self.read(Shelf::Outputs, digest).filter(|bytes| blake3::hash(bytes) == *digest)
    }

    pub fn save_output(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = blake3::hash(bytes).into();
        if self.read(Shelf::Outputs, &digest).is_none_or(|stored| stored != bytes) {
            self.write(Shelf::Outputs, &digest, bytes)?;
        }
        Ok(digest)
    }

    pub fn link(&self, shelf: Shelf, key: &Digest, target: &Path) -> io::Result<()> {
        self.make_room(1)?;
        make_private_folder(&self.folder(shelf))?;
        std::os::unix::fs::symlink(target, self.path(shelf, key))
    }

    pub fn keys(&self, shelf: Shelf) -> impl Iterator<Item = Digest> {
        let entries = fs::read_dir(self.folder(shelf)).into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            Some(blake3::Hash::from_hex(entry.file_name().as_encoded_bytes()).ok()?.into())
        })
    }

    fn folder(&self, shelf: Shelf) -> PathBuf {
        self.root.join(VERSION).join(match shelf {
            Shelf::Entries => "entries",
            Shelf::Outputs => "outputs",
            Shelf::Digests => "digests",
            Shelf::Fragile => "fragile",
            Shelf::Built => "built",
        })
    }

    fn path(&self, shelf: Shelf, key: &Digest) -> PathBuf {
        self.folder(shelf).join(blake3::Hash::from(*key).to_hex().as_str())
    }

    fn read(&self, shelf: Shelf, key: &Digest) -> Option<Vec<u8>> {
        let file = File::open(self.path(shelf, key)).ok()?;
        let found = file.metadata().ok()?;
        if found.modified().ok()?.elapsed().is_ok_and(|unused| unused > USE_PRECISION) {
            let _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(found.len() as usize).ok()?;
        file.take(found.len()).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    fn write(&self, shelf: Shelf, key: &Digest, bytes: &[u8]) -> io::Result<()> {
        self.make_room(blocks(bytes.len() as u64))?;
        let folder = self.folder(shelf);
        let mut file = tempfile::NamedTempFile::new_in(&folder).or_else(|_| {
            make_private_folder(&folder)?;
            tempfile::NamedTempFile::new_in(&folder)
        })?;
        file.write_all(bytes)?;
        file.persist(self.path(shelf, key)).map(drop).map_err(|failure| failure.error)
    }

    /// Space is counted before it is taken, so that a kill can only make the count too high.
    fn make_room(&self, wanted: u64) -> io::Result<()> {
        if self.ledger.metadata()?.len() + wanted > self.most_blocks
            && let Ok(_one_thread) = self.evicting.try_lock()
            && self.ledger.try_lock().is_ok()
        {
            let evicted = self.evict((self.most_blocks / 5 * 4).saturating_sub(wanted));
            self.ledger.unlock().and(evicted)?;
        }
        (&self.ledger).write_all(&vec![0; wanted as usize])
    }

    /// Keeps the most recently used files that fit in `room` blocks.
    fn evict(&self, room: u64) -> io::Result<()> {
        let counted = self.ledger.metadata()?.len();
        let mut files = Vec::new();
        for entry in WalkDir::new(&self.root).min_depth(2).into_iter().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            if found.is_file() {
                files.push((found.modified()?, blocks(found.len()), entry.into_path()));
            } else if found.is_symlink() && !entry.path().exists() {
                let _ = fs::remove_file(entry.path());
            }
        }
        files.sort_unstable();
        let mut used: u64 = files.iter().map(|(_, blocks, _)| blocks).sum();
        for (_, blocks, path) in files {
            if used > room && fs::remove_file(path).is_ok() {
                used -= blocks;
            }
        }
        let added_meanwhile = self.ledger.metadata()?.len().saturating_sub(counted);
        self.ledger.set_len(used + added_meanwhile)
    }
}

fn blocks(size: u64) -> u64 {
    size.div_ceil(BLOCK).max(1)
}

fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
