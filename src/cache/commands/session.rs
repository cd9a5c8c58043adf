//! The cache's part in one attempt at one test: which pipelines may be replayed, and recording
//! the rest.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};

use super::digests::{Digest, digest_of};
use super::entry::{Entry, Setting, StageResult};
use super::recorder::Recorder;
use super::state::{self, Time};
use super::store::Shelf;
use super::{Cache, Reason, outputs};
use crate::cache::{Lookup, Request, Scope};
use crate::diagnostics::say;
use crate::outcome::CommandRecord;
use crate::paths::resolve_links;
use crate::process::Tree;
use crate::process::trace::{self, Gap};
use crate::threads::lock;

/// How many settings of one command are kept, for those who go back and forth between a few.
const MOST_SETTINGS: usize = 4;

pub struct Session<'a> {
    cache: &'a Cache,
    exec_root: &'a Path,
    began: Time,
    /// The pipelines so far. The same one may come twice, and mean something else the second time.
    seen: Vec<Digest>,
    is_retry: bool,
    /// The latest time among the files that the attempt's recorded pipelines have written.
    last_write: Time,
}

/// A pipeline that has to run.
pub struct Miss {
    /// The test and the command, if reasons are to be given.
    label: Option<String>,
    reason: Reason,
    /// None if it is not to be recorded.
    slot: Option<Box<Slot>>,
}

/// Where a pipeline's entry belongs.
struct Slot {
    key: Digest,
    setting: Setting,
    /// Its entries for other settings, latest first.
    others: Vec<Entry>,
}

impl<'a> Session<'a> {
    pub fn new(Scope { cache, exec_root }: Scope<'a>, tree: &mut Tree) -> Self {
        // The group's leader outlives every pipeline, so no traced thread may start it.
        tree.open_group();
        Self {
            cache,
            exec_root,
            began: state::last_tick(),
            seen: Vec::new(),
            is_retry: cache.options.replays_only_builds,
            last_write: 0,
        }
    }

    /// An error means that some outputs may be back in place and others not.
    pub fn look_up(&mut self, request: &Request) -> io::Result<Lookup> {
        let clock = Instant::now();
        let key = self.key(request);
        self.is_retry |= !lock(&self.cache.asked).insert(key);
        if let Some(what) = request.must_run {
            return Ok(self.miss(request, Reason::new(format!("it {what}")), None));
        }
        let others = self.cache.store.load(Shelf::Entries, &key).unwrap_or_default();
        let mut slot = Slot { key, setting: self.setting(request), others };
        let found = slot.take_entry().and_then(|entry| {
            self.admit(&entry, request)?;
            Ok((outputs::fetch(self.cache, &entry.outputs)?, entry))
        });
        let (contents, mut entry) = match found {
            Ok(found) => found,
            Err(reason) => {
                return Ok(match self.foregone_conclusion(request, &key) {
                    Some(reason) => self.miss(request, reason, None),
                    None => self.miss(request, reason, Some(slot)),
                });
            }
        };
        // A file must not be older than one that the test wrote before it.
        let renews_times = outputs::writing_times(&entry.outputs).any(|at| at < self.last_write);
        outputs::restore(self.cache, &mut entry.outputs, contents, renews_times)?;
        self.note_writes(&entry);
        if renews_times {
            // The old entry would do, at the price of misses for the commands that follow.
            let _ = slot.save(self.cache, &entry);
        }
        let mut tally = lock(&self.cache.tally);
        tally.replayed += 1;
        tally.saved += entry.duration.saturating_sub(clock.elapsed());
        drop(tally);
        let note = format!("replayed from the cache, in place of {:.2?}", entry.duration);
        let records = entry.stages.into_iter().map(StageResult::into_record);
        let marked = |record| CommandRecord { notes: vec![note.clone()], ..record };
        Ok(Lookup::Replayed(records.map(marked).collect()))
    }

    /// Calls `run`. `records` finds the stages' records in its result, if it ran to its end.
    pub fn record<T: Send>(
        &mut self,
        Miss { label, reason, slot }: Miss,
        run: impl FnOnce() -> T + Send,
        records: impl FnOnce(&mut T) -> Option<&mut [CommandRecord]>,
    ) -> T {
        let explain = |more: &str| {
            label
                .iter()
                .for_each(|label| say(format_args!("{label} ran because {}{more}", reason.0)));
        };
        let Some(slot) = slot else {
            explain("");
            return run();
        };
        let exec_root = resolve_links(self.exec_root);
        let mut recorder = Recorder::new(self.cache, state::bytes(&exec_root));
        let (clock, mut understood) = (Instant::now(), Ok(()));
        let (mut result, completeness) = trace::observe(run, &mut |caller, call| {
            understood = recorder.note(caller, call);
            understood.is_ok()
        });
        let duration = clock.elapsed();
        let mut records = records(&mut result);
        if recorder.denied_privileges || matches!(completeness, Err(Gap::Interrupted)) {
            self.take_blame(&slot.key, records.as_deref_mut().unwrap_or_default());
        }
        let kept = understood.and_then(|()| {
            completeness?;
            self.keep(*slot, recorder, records.as_deref(), duration)
        });
        match kept {
            Ok(()) => explain(""),
            Err(Reason(why)) => explain(&format!(", and was not recorded because {why}")),
        }
        result
    }

    /// If a command failed after the trace got in its way, it is never traced again.
    fn take_blame(&self, key: &Digest, records: &mut [CommandRecord]) {
        if let Some(failed) = records.iter_mut().find(|record| record.exit_code != 0) {
            let note =
                "being recorded for --cache may have made this fail; next time it will not be";
            failed.notes.push(note.into());
            let _ = self.cache.store.save(Shelf::Fragile, key, &());
        }
    }

    fn keep(
        &mut self,
        slot: Slot,
        recorder: Recorder,
        records: Option<&[CommandRecord]>,
        duration: Duration,
    ) -> Result<(), Reason> {
        let stages = records.and_then(|records| records.iter().map(StageResult::of).collect());
        let Some(stages) = stages else {
            self.last_write = state::last_tick().max(self.last_write);
            return Err(Reason::new("it failed"));
        };
        let (dependencies, outputs) = recorder.finish(self.began)?;
        let is_build = outputs.iter().any(|output| output.file().is_some_and(|file| file.is_code));
        let setting = slot.setting.clone();
        let entry = Entry { setting, dependencies, outputs, stages, is_build, duration };
        self.note_writes(&entry);
        let unwritable = |error| Reason::new(format!("the store cannot be written: {error}"));
        slot.save(self.cache, &entry).map_err(unwritable)
    }

    fn note_writes(&mut self, entry: &Entry) {
        self.last_write = outputs::writing_times(&entry.outputs).fold(self.last_write, Time::max);
        for output in entry.outputs.iter().filter(|output| output.path.starts_with(b"/")) {
            if let Some(file) = output.file().filter(|file| file.is_code)
                && state::within(&output.path, state::bytes(self.exec_root)).is_none()
            {
                self.cache.built.add(&self.cache.store, &output.path, &file.digest);
            }
        }
    }

    fn key(&mut self, request: &Request) -> Digest {
        let folders = [request.cwd, self.exec_root].map(state::bytes);
        let pipeline = digest_of(&(request.test_name, &request.identity, folders));
        let occurrence = self.seen.iter().filter(|earlier| **earlier == pipeline).count();
        self.seen.push(pipeline);
        digest_of(&(pipeline, occurrence))
    }

    fn setting(&self, request: &Request) -> Setting {
        let temp = self.cache.temp.get();
        let mut variables: Vec<(BString, Digest)> = (request.environment.iter())
            .map(|(name, value)| {
                let value = value.as_bytes();
                // No variable can hold a zero byte, so this stands for nothing else.
                let value = temp.map_or(value.to_vec(), |temp| value.replace(&temp.given, b"\0"));
                (name.as_bytes().into(), blake3::hash(&value).into())
            })
            .collect();
        variables.sort_unstable();
        Setting { machine: *self.cache.machine.get().expect("the run has begun"), variables }
    }

    fn admit(&self, entry: &Entry, request: &Request) -> Result<(), Reason> {
        if self.is_retry && !entry.is_build {
            return Err(Reason::new("retries and repeats replay only builds"));
        }
        if request.deadline.is_some_and(|deadline| Instant::now() + entry.duration > deadline) {
            return Err(Reason::new("it took longer than the time limit now allows"));
        }
        entry.validate(self.cache, self.began)
    }

    /// Why a trace is known to be in vain. Most programs that use devices are thus spared one.
    fn foregone_conclusion(&self, request: &Request, key: &Digest) -> Option<Reason> {
        if self.cache.store.load::<()>(Shelf::Fragile, key).is_some() {
            return Some(Reason::new("it once failed when a trace got in its way"));
        }
        request.programs.iter().find_map(|word| {
            let program = crate::paths::normalize(request.cwd, Path::new(word));
            if program.ends_with("sleep") {
                return Some(Reason::new("it is there to let time pass"));
            }
            let is_inside = word.contains('/')
                && program.starts_with(self.exec_root)
                && resolve_links(&program).starts_with(resolve_links(self.exec_root));
            let complaint = "it runs {}, which is under the exec root";
            is_inside.then(|| Reason::about(complaint, state::bytes(&program)))
        })
    }

    fn miss(&self, request: &Request, reason: Reason, slot: Option<Slot>) -> Lookup {
        lock(&self.cache.tally).ran += 1;
        let label = self.cache.options.explains.then(|| {
            let stages: Vec<String> = request.words.iter().map(|words| words.join(" ")).collect();
            format!("cache: {}: `{}`", request.test_name, stages.join(" | "))
        });
        Lookup::Missed(Miss { label, reason, slot: slot.map(Box::new) })
    }
}

impl Miss {
    pub fn is_recorded(&self) -> bool {
        self.slot.is_some()
    }
}

impl Slot {
    fn take_entry(&mut self) -> Result<Entry, Reason> {
        match self.others.iter().position(|entry| entry.setting == self.setting) {
            Some(position) => Ok(self.others.remove(position)),
            None => Err(match self.others.first() {
                Some(latest) => self.setting.difference(&latest.setting),
                None => Reason::new("there is no recording of it"),
            }),
        }
    }

    fn save(&self, cache: &Cache, entry: &Entry) -> io::Result<()> {
        let entries: Vec<&Entry> = [entry].into_iter().chain(&self.others).collect();
        cache.store.save(Shelf::Entries, &self.key, &&entries[..entries.len().min(MOST_SETTINGS)])
    }
}
