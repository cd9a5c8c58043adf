//! The digests of files' contents, remembered by all that `stat` says of the file.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::Reason;
use super::state::{self, FileState, SECOND, Sight, Stamp, Time, as_path};
use super::store::{Shelf, Store};
use crate::threads::lock;

pub type Digest = [u8; 32];

/// A file that changed this recently could change again and keep its times, which are coarse.
const SETTLING_TIME: Time = 3 * SECOND;
/// From this size on, reading a remembered digest from the store beats making it again.
const LARGE: u64 = 1 << 20;
const LARGEST: u64 = 4 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub digest: Digest,
    /// A file with this stamp has these contents. None if the file had not settled.
    pub proof: Option<Stamp>,
}

#[derive(Default)]
pub struct Digests(Mutex<HashMap<(FileState, Stamp), Digest>>);

impl Digests {
    /// The contents of a file that was just seen as `sight`. It is an error if it has changed.
    pub fn of(&self, store: &Store, path: &[u8], sight: &Sight) -> Result<Contents, Reason> {
        let file = sight.file().ok_or_else(|| changed(path))?;
        if file.size > LARGEST {
            return Err(Reason::about("{} is larger than 4 GiB", path));
        }
        if sight.stamp.changed + SETTLING_TIME > state::now() {
            return Ok(Contents { digest: hash(path, sight)?, proof: None });
        }
        let signature = (file, sight.stamp);
        let contents = |digest| Contents { digest, proof: Some(sight.stamp) };
        if let Some(known) = lock(&self.0).get(&signature) {
            return Ok(contents(*known));
        }
        let key = (file.size >= LARGE).then(|| digest_of(&signature));
        let digest = match key.and_then(|key| store.load(Shelf::Digests, &key)) {
            Some(stored) => stored,
            None => {
                let digest = hash(path, sight)?;
                // If it cannot be saved, it is made again next time.
                let _ = key.map(|key| store.save(Shelf::Digests, &key, &digest));
                digest
            }
        };
        lock(&self.0).insert(signature, digest);
        Ok(contents(digest))
    }
}

pub fn digest_of(value: &impl Serialize) -> Digest {
    blake3::hash(&postcard::to_stdvec(value).expect("plain data can be serialised")).into()
}

pub fn changed(path: &[u8]) -> Reason {
    Reason::about("{} changed while it ran", path)
}

fn hash(path: &[u8], sight: &Sight) -> Result<Digest, Reason> {
    let mut hasher = blake3::Hasher::new();
    read_unchanged(path, sight, |file| Ok(hasher.update_reader(file)?.count()))?;
    Ok(hasher.finalize().into())
}

/// Has `read` read a file and count its bytes, and makes sure that it is the file of `sight`.
pub fn read_unchanged(
    path: &[u8],
    sight: &Sight,
    read: impl FnOnce(&mut dyn Read) -> std::io::Result<u64>,
) -> Result<(), Reason> {
    let size = sight.file().ok_or_else(|| changed(path))?.size;
    let attempt = || {
        // By now the name may be a pipe's, whose opening would wait.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(as_path(path))?;
        let count = read(&mut (&file).take(size + 1))?;
        std::io::Result::Ok(count == size && Sight::from(&file.metadata()?) == *sight)
    };
    match attempt() {
        Ok(true) => Ok(()),
        Ok(false) => Err(changed(path)),
        Err(error) => Err(Reason::about(&format!("{{}} cannot be read: {error}"), path)),
    }
}
