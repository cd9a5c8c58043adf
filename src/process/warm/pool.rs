//! The run's parked copies, and the choice of one for each command.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::files::{FileTime, Files};
use super::parked::Parked;
use super::reason::Reason;
use super::request::{Request, Tool};
use super::{Tally, protocol, trial};
use crate::hash::hash_of;
use crate::process::{Launch, Streams, own_program};
use crate::threads::lock;

/// How many tests start a tool normally before it is tried.
const FIRST_TESTS: usize = 2;
const MOST_COPIES_OF_A_TOOL: usize = 16;
const MOST_COPIES: usize = 128;
const MOST_MEMORY: u64 = 1 << 30;
/// After how many commands for others a copy gives up its place to a new one.
const STALE_AFTER: usize = 256;

static POOL: Mutex<Option<Pool>> = Mutex::new(None);

struct Pool {
    outset: FileTime,
    most_copies: usize,
    /// The tests that have used each tool, by its hash, until it is tried.
    first_users: HashMap<u64, Vec<u64>>,
    tools: HashMap<Tool, Standing>,
    copies: Vec<Slot>,
    commands: usize,
    tally: Tally,
}

/// What is known of a tool that has been tried.
type Standing = Result<Arc<Files>, Reason>;

/// The place of one parked copy.
struct Slot {
    /// Also tells whose copy it is.
    files: Arc<Files>,
    /// None while it starts.
    parked: Option<Arc<Parked>>,
    memory: u64,
    /// Forks share an address layout, so no test gets two of them.
    served: HashSet<u64>,
    last_used: usize,
}

/// Begins a run. Files that change from now on were changed by its tests.
pub fn open() {
    // Each copy takes a descriptor that the tests might need.
    let descriptors = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    *lock(&POOL) = Some(Pool {
        outset: FileTime::now(),
        most_copies: descriptors.map_or(MOST_COPIES, |limit| MOST_COPIES.min(limit as usize / 8)),
        first_users: HashMap::new(),
        tools: HashMap::new(),
        copies: Vec::new(),
        commands: 0,
        tally: Tally::default(),
    });
}

/// Ends every parked copy.
pub fn close() {
    let copies = with_pool(|pool| Ok(std::mem::take(&mut pool.copies))).unwrap_or_default();
    // They die side by side, and are then waited for.
    copies.iter().flat_map(|slot| &slot.parked).for_each(|parked| parked.kill());
}

pub fn tally() -> Tally {
    with_pool(|pool| Ok(pool.tally.clone())).unwrap_or_default()
}

/// Starts a command in process group `group`, unless it has to start normally.
pub fn fork(
    launch: &Launch,
    streams: &Streams,
    group: libc::pid_t,
    deadline: Option<Instant>,
) -> Option<libc::pid_t> {
    let forked = try_fork(launch, streams, group, deadline);
    count(launch.program, forked.as_ref().err());
    forked.ok()
}

/// The programs that a shell starts are out of reach.
pub fn count_external_shell(shell: &Path) {
    count(shell, Some(&Reason::ExternalShell));
}

fn count(program: &Path, why_cold: Option<&Reason>) {
    let Some(pool) = &mut *lock(&POOL) else { return };
    pool.commands += 1;
    let Some(reason) = why_cold else { return pool.tally.warm += 1 };
    let name = program.file_name().unwrap_or_default().display().to_string();
    *pool.tally.cold.entry(reason.to_string()).or_default().entry(name).or_default() += 1;
}

fn try_fork(
    launch: &Launch,
    streams: &Streams,
    group: libc::pid_t,
    deadline: Option<Instant>,
) -> Result<libc::pid_t, Reason> {
    if launch.program == own_program()? {
        return Err(Reason::OwnHelper);
    }
    let request = Request::new(launch, &streams[2], group)?;
    let files = standing(&request, deadline)?;
    let refuse = |reason: Reason| with_pool(|pool| Ok(pool.refuse(&request.tool, &files, reason)));
    // Before a copy is started, which might no longer be of the program that was tried.
    if !files.are_unchanged(launch.cwd) {
        refuse(Reason::Changed)?;
        return Err(Reason::Changed);
    }
    let parked = match with_pool(|pool| pool.choose(&files, request.test))? {
        Some(parked) => parked,
        None => park(&request, &files, deadline).inspect_err(|reason| {
            if !reason.may_pass() {
                let _ = refuse(reason.clone());
            }
        })?,
    };
    parked.fork(&request.packet, streams, deadline).inspect_err(|reason| {
        if matches!(reason, Reason::CopyGone | Reason::NoTime) {
            let _ = with_pool(|pool| Ok(pool.remove(|slot| slot.holds(&parked))));
        }
    })
}

/// Tries the tool if its turn has come.
fn standing(request: &Request, deadline: Option<Instant>) -> Standing {
    let tool = &request.tool;
    let (known, outset) = with_pool(|pool| Ok((pool.tools.get(tool).cloned(), pool.outset)))?;
    if let Some(known) = known {
        return known;
    }
    if outset.precedes(&tool.program) {
        return Err(Reason::Changed);
    }
    with_pool(|pool| pool.claim_trial(request))?;
    // A trial is extra work, so it gets only a small part of the test's time.
    let now = Instant::now();
    let deadline = deadline.map(|deadline| now + deadline.saturating_duration_since(now) / 10);
    let standing = trial::examine(tool, outset, deadline).map(Arc::new);
    with_pool(|pool| Ok(pool.tools.insert(tool.clone(), standing.clone())))?;
    standing
}

/// Starts a copy for the empty slot that was made for this request.
fn park(
    request: &Request,
    files: &Arc<Files>,
    deadline: Option<Instant>,
) -> Result<Arc<Parked>, Reason> {
    let started =
        Parked::start(&request.tool, protocol::PARK, deadline).map(|(it, _)| Arc::new(it));
    let memory = started.as_ref().ok().and_then(|parked| parked.memory());
    with_pool(|pool| {
        let is_ours = |slot: &Slot| {
            slot.is_of(files) && slot.parked.is_none() && slot.served.contains(&request.test)
        };
        match (pool.copies.iter().position(is_ours), &started) {
            (Some(index), Ok(parked)) => {
                let slot = &mut pool.copies[index];
                (slot.parked, slot.memory) = (Some(parked.clone()), memory.unwrap_or(slot.memory));
            }
            (Some(index), Err(_)) => drop(pool.copies.remove(index)),
            (None, _) => {}
        }
        started
    })
}

/// Scripts that configs run come before the pool is open.
fn with_pool<T>(work: impl FnOnce(&mut Pool) -> Result<T, Reason>) -> Result<T, Reason> {
    lock(&POOL).as_mut().map_or(Err(Reason::FirstUses), work)
}

impl Pool {
    /// Succeeds for the one command that is to try the tool.
    fn claim_trial(&mut self, Request { tool, test, .. }: &Request) -> Result<(), Reason> {
        if self.tools.contains_key(tool) {
            return Err(Reason::OnTrial);
        }
        let users = self.first_users.entry(hash_of(tool)).or_default();
        if !users.contains(test) {
            users.push(*test);
        }
        if users.len() > FIRST_TESTS {
            self.tools.insert(tool.clone(), Err(Reason::OnTrial));
            return Ok(());
        }
        let is_kin = |other: &Tool| other.program == tool.program && other.name == tool.name;
        let has_copies =
            self.tools.iter().any(|(other, standing)| standing.is_ok() && is_kin(other));
        Err(if has_copies { Reason::OtherEnvironment } else { Reason::FirstUses })
    }

    /// A copy that `test` has not used. None means that a slot has been made for a new one.
    fn choose(&mut self, files: &Arc<Files>, test: u64) -> Result<Option<Arc<Parked>>, Reason> {
        let unused = self
            .copies
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.is_of(files) && !slot.served.contains(&test));
        let idlest = unused
            .filter_map(|(index, slot)| Some((Arc::strong_count(slot.parked.as_ref()?) - 1, index)))
            .min();
        // A copy forks for one command at a time, so a queue is a reason to have another.
        let index = match idlest {
            Some((0 | 1, index)) => index,
            Some((_, index)) => self.add_slot(files, false).unwrap_or(index),
            None => self.add_slot(files, true)?,
        };
        let slot = &mut self.copies[index];
        slot.served.insert(test);
        slot.last_used = self.commands;
        Ok(slot.parked.clone())
    }

    fn add_slot(&mut self, files: &Arc<Files>, may_evict: bool) -> Result<usize, Reason> {
        let kin = || self.copies.iter().filter(|slot| slot.is_of(files));
        if kin().count() >= MOST_COPIES_OF_A_TOOL {
            return Err(Reason::CopiesUsedUp);
        }
        let memory = kin().map(|slot| slot.memory).max().unwrap_or(0);
        while self.copies.len() >= self.most_copies
            || memory + self.copies.iter().map(|slot| slot.memory).sum::<u64>() > MOST_MEMORY
        {
            let ages = self.copies.iter().map(|slot| self.commands - slot.last_used).zip(0..);
            let stalest = ages.max().filter(|(age, _)| may_evict && *age >= STALE_AFTER);
            self.copies.remove(stalest.ok_or(Reason::Full)?.1);
        }
        let files = files.clone();
        self.copies.push(Slot {
            files,
            parked: None,
            memory,
            served: HashSet::new(),
            last_used: 0,
        });
        Ok(self.copies.len() - 1)
    }

    /// Makes a tool start normally from now on. Returns its copies, to be ended outside the lock.
    fn refuse(&mut self, tool: &Tool, files: &Arc<Files>, reason: Reason) -> Vec<Slot> {
        self.tools.insert(tool.clone(), Err(reason));
        self.remove(|slot| slot.is_of(files))
    }

    fn remove(&mut self, is_unwanted: impl Fn(&Slot) -> bool) -> Vec<Slot> {
        self.copies.extract_if(.., |slot| is_unwanted(slot)).collect()
    }
}

impl Slot {
    fn is_of(&self, files: &Arc<Files>) -> bool {
        Arc::ptr_eq(&self.files, files)
    }

    fn holds(&self, parked: &Arc<Parked>) -> bool {
        self.parked.as_ref().is_some_and(|own| Arc::ptr_eq(own, parked))
    }
}
