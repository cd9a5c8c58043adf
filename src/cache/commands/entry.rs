//! One recorded run of a pipeline, and whether it still holds.

use std::time::Duration;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::digests::{Contents, Digest, digest_of};
use super::outputs::{Made, Output};
use super::state::{self, FileState, Listing, Rights, Sight, State, Time};
use super::{Cache, Reason};
use crate::outcome::{Captured, CommandRecord, Ending};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub setting: Setting,
    /// Each path is free of links, and comes after its folder.
    pub dependencies: Vec<Dependency>,
    pub outputs: Vec<Output>,
    pub stages: Vec<StageResult>,
    /// Whether it wrote a program, a library or an object.
    pub is_build: bool,
    pub duration: Duration,
}

/// What a command was given besides its words. Variables may be secret, so only digests are kept.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub machine: Digest,
    pub variables: Vec<(BString, Digest)>,
}

#[derive(Serialize, Deserialize)]
pub struct Dependency {
    pub path: BString,
    pub expected: Expected,
    /// Whether the command wrote there. Its folder's listing then leaves the name out.
    pub is_written: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Expected {
    State(State),
    Contents(FileState, Contents),
    Listing(Rights, Digest),
    /// A file from an earlier run of the test, which the command replaces without reading.
    Leftover {
        or_missing: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct StageResult {
    /// Before `not` is applied, after which it is 0.
    status: i64,
    streams: [(BString, u64, BString); 2],
}

impl Entry {
    /// Files that are older than `attempt_began` are not of this attempt's making.
    pub fn validate(&self, cache: &Cache, attempt_began: Time) -> Result<(), Reason> {
        for dependency in &self.dependencies {
            let path = cache.to_actual(&dependency.path);
            let sight = Sight::of(&path);
            let complaint = match (&dependency.expected, &sight.state) {
                (Expected::State(then), now) if then == now => continue,
                (Expected::Contents(then, contents), State::File(now)) if then == now => {
                    if contents.proof == Some(sight.stamp)
                        || cache.digests.of(&cache.store, &path, &sight)?.digest == contents.digest
                    {
                        continue;
                    }
                    "{} has changed"
                }
                (Expected::Listing(then, digest), State::Folder(now)) if then == now => {
                    let listing = state::list(&path)?;
                    if digest_listing(&dependency.path, listing, &self.dependencies) == *digest {
                        continue;
                    }
                    "the list of files in {} has changed"
                }
                (Expected::Leftover { or_missing: true }, State::Missing) => continue,
                (Expected::Leftover { .. }, State::File(now)) => {
                    if sight.is_left_from_before(attempt_began) || self.wrote(&dependency.path, now)
                    {
                        continue;
                    }
                    "an earlier command has written {}"
                }
                (Expected::State(State::Missing), _) => "{} has appeared",
                (_, State::Missing) => "{} has gone",
                (Expected::State(State::Link(_)), State::Link(_)) => "the link {} has changed",
                (
                    Expected::State(State::File(then)) | Expected::Contents(then, _),
                    State::File(now),
                ) if (FileState { modified: now.modified, ..*then }) == *now => {
                    "{} has a new modification time"
                }
                _ => "{} has changed",
            };
            return Err(Reason::about(complaint, &path));
        }
        Ok(())
    }

    /// Whether `file` is this very entry's output, which a quick retry cannot tell by its age.
    fn wrote(&self, path: &BString, file: &FileState) -> bool {
        let is_it = |output: &Output| match &output.made {
            Made::File(made) => output.path == *path && made.modified == file.modified,
            _ => false,
        };
        file.is_replaceable() && self.outputs.iter().any(is_it)
    }
}

/// `folder` is spelled as `dependencies` spell it.
pub fn digest_listing(folder: &[u8], mut listing: Listing, dependencies: &[Dependency]) -> Digest {
    let written = dependencies.iter().filter(|dependency| dependency.is_written);
    let written = written.map(|dependency| state::split(&dependency.path));
    let mut names: Vec<&[u8]> =
        written.filter(|(parent, _)| *parent == folder).map(|(_, name)| name).collect();
    names.sort_unstable();
    listing.retain(|(name, _)| names.binary_search(&name.as_slice()).is_err());
    digest_of(&listing)
}

impl Setting {
    /// How this differs from a setting that it does not equal.
    pub fn difference(&self, recorded: &Self) -> Reason {
        let only_in = |left: &Self, right: &Self| {
            let variable = left.variables.iter().find(|one| !right.variables.contains(one))?;
            Some(Reason::about("the variable {} has changed", &variable.0))
        };
        only_in(self, recorded).or_else(|| only_in(recorded, self)).unwrap_or_else(|| {
            Reason::new("the machine, the user, a resource limit or fastlit itself has changed")
        })
    }
}

impl StageResult {
    /// None unless the stage succeeded in the ordinary way.
    pub fn of(record: &CommandRecord) -> Option<Self> {
        let Ending::Exited(status) = record.ending else { return None };
        let streams = [&record.stdout, &record.stderr]
            .map(|stream| (stream.head.clone().into(), stream.omitted, stream.tail.clone().into()));
        let is_plain = record.exit_code == 0 && !record.timed_out && record.notes.is_empty();
        is_plain.then_some(Self { status, streams })
    }

    pub fn into_record(self) -> CommandRecord {
        let [stdout, stderr] = (self.streams).map(|(head, omitted, tail)| Captured {
            head: head.into(),
            omitted,
            tail: tail.into(),
        });
        let ending = Ending::Exited(self.status);
        CommandRecord { ending, stdout, stderr, ..CommandRecord::default() }
    }
}
