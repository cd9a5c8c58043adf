//! Starting, watching and killing one test's processes, on the test's own thread.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::{LazyLock, Mutex, Once};
use std::time::{Duration, Instant};

pub(super) use system::adopt_orphans;

use super::{KILLED, ending_of, is_ignored, system};
use crate::process::tree::{Event, GRACE};
use crate::process::{Launch, PipeId, ProcessId, Start, Streams, spawn_small_thread, warm};
use crate::threads::lock;

pub(super) type Pid = libc::pid_t;

/// The process groups of all running tests.
static GROUPS: Mutex<BTreeSet<Pid>> = Mutex::new(BTreeSet::new());

/// Becomes readable, for good, when the run is cancelled.
static ALARM: LazyLock<Option<(PipeReader, PipeWriter)>> = LazyLock::new(|| io::pipe().ok());

/// What the system says about a process.
pub(super) struct Status {
    pub name: String,
    pub group: Pid,
    pub is_zombie: bool,
}

struct Running {
    id: ProcessId,
    pid: Pid,
    /// Readable once the child has ended.
    ended: OwnedFd,
}

pub struct Family {
    test: Option<String>,
    /// The group that all commands join. Without one, each command leads a group of its own.
    anchor: Option<system::Anchor>,
    groups: Vec<Pid>,
    running: Vec<Running>,
    pipes: Vec<(PipeId, PipeReader)>,
    buffer: Vec<u8>,
}

impl Family {
    pub fn new(test: Option<&str>) -> Self {
        Self {
            test: test.map(str::to_owned),
            anchor: None,
            groups: Vec::new(),
            running: Vec::new(),
            pipes: Vec::new(),
            buffer: Vec::new(),
        }
    }

    pub fn open_group(&mut self) {
        if self.groups.is_empty() {
            self.anchor = system::Anchor::take();
            if let Some(anchor) = &self.anchor {
                self.add_group(anchor.group());
            }
        }
    }

    pub fn spawn(
        &mut self,
        id: ProcessId,
        launch: &Launch,
        streams: Streams,
        start: Start,
    ) -> io::Result<()> {
        keep_exit_statuses();
        self.open_group();
        let group = self.anchor.as_ref().map_or(0, system::Anchor::group);
        let forked = match start {
            Start::Warm { deadline } => warm::fork(launch, &streams, group, deadline),
            Start::Cold => None,
        };
        let pid = forked.map_or_else(|| start_cold(launch, streams, group), Ok)?;
        if self.anchor.is_none() {
            self.add_group(pid);
        }
        match system::exit_descriptor(pid).map_or_else(|| exit_pipe(pid), Ok) {
            Ok(ended) => self.running.push(Running { id, pid, ended }),
            Err(error) => {
                signal(pid, libc::SIGKILL);
                let _ = system::reap(pid);
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn watch(&mut self, id: PipeId, reader: PipeReader) -> io::Result<()> {
        self.pipes.push((id, reader));
        Ok(())
    }

    pub fn close(&mut self, pipe: PipeId) {
        self.pipes.retain(|(id, _)| *id != pipe);
    }

    /// Reports what has happened, waiting for something to if need be.
    pub fn poll(&mut self, deadline: Option<Instant>, report: &mut dyn FnMut(Event)) {
        let pipes = self.pipes.iter().map(|(_, reader)| reader.as_raw_fd());
        let children = self.running.iter().map(|running| running.ended.as_raw_fd());
        let alarm = ALARM.iter().map(|(reader, _)| reader.as_raw_fd());
        let mut ready = wait_readable(pipes.chain(children).chain(alarm), deadline).into_iter();
        let mut is_ready = || ready.next().is_some_and(|entry| entry.revents != 0);
        self.pipes.retain(|(id, reader)| {
            if !is_ready() {
                return true;
            }
            match read_some(reader, &mut self.buffer) {
                Ok([]) => {}
                Ok(bytes) => {
                    report(Event::Data(*id, bytes));
                    return true;
                }
                Err(_) => return true,
            }
            report(Event::Closed(*id));
            false
        });
        self.running.retain_mut(|running| {
            if !is_ready() {
                return true;
            }
            report(Event::Ended(running.id, system::reap(running.pid).map_or(KILLED, ending_of)));
            false
        });
        if self.anchor.is_none() {
            self.forget_empty_groups();
        }
    }

    pub fn kill(&mut self) {
        self.kill_members(self.test.as_deref());
    }

    /// Kills what is left in the test's group or holds its output, and names it. A daemon that has
    /// let go of both may be serving other tests, so it lives until the run ends.
    pub fn kill_leaks(&mut self) -> Vec<String> {
        let has_members =
            self.anchor.as_ref().map_or(!self.groups.is_empty(), system::Anchor::has_company);
        let leaked = has_members || !self.pipes.is_empty();
        let killed = if leaked { self.kill_members(None) } else { Vec::new() };
        self.pipes.clear();
        for group in self.groups.drain(..) {
            lock(&GROUPS).remove(&group);
        }
        if let Some(anchor) = self.anchor.take() {
            anchor.release(leaked);
        }
        killed
    }

    fn kill_members(&self, test: Option<&str>) -> Vec<String> {
        let inode = |(_, reader): &(PipeId, PipeReader)| {
            Some(File::from(OwnedFd::from(reader.try_clone().ok()?)).metadata().ok()?.ino())
        };
        let pipes: Vec<u64> = self.pipes.iter().filter_map(inode).collect();
        kill_trees(self.groups.iter().copied().collect(), |groups| {
            let mut roots = system::orphans(groups);
            roots.retain(|pid| {
                system::status(*pid).is_some_and(|status| groups.contains(&status.group))
                    || system::bears_mark(*pid, test, &pipes)
            });
            roots.extend(self.running.iter().map(|running| running.pid));
            roots
        })
    }

    fn add_group(&mut self, group: Pid) {
        self.groups.push(group);
        lock(&GROUPS).insert(group);
    }

    /// The number of an empty group may be given to a stranger.
    fn forget_empty_groups(&mut self) {
        for group in self.groups.extract_if(.., |group| !signal(-*group, 0)) {
            lock(&GROUPS).remove(&group);
        }
    }
}

pub fn cancel_all() {
    if let Some((_, alarm)) = &*ALARM {
        let _ = (&*alarm).write(b"!");
    }
    kill_all_tests();
}

/// Kills whatever the run's tests have left behind. Call it once, as the run ends.
pub fn kill_strays() {
    kill_all_tests();
    system::reap_leftovers();
}

fn kill_all_tests() {
    let groups = lock(&GROUPS).clone();
    kill_trees(groups, system::orphans);
}

/// Kills `groups`, and the processes that `roots` finds with all their descendants. Returns names.
fn kill_trees(
    mut groups: BTreeSet<Pid>,
    roots: impl Fn(&BTreeSet<Pid>) -> Vec<Pid>,
) -> Vec<String> {
    let deadline = Instant::now() + GRACE;
    let mut killed = BTreeMap::new();
    loop {
        // Each process is stopped before its children are listed, so that it can make no more.
        let mut alive = BTreeSet::new();
        let mut pending = roots(&groups);
        while let Some(pid) = pending.pop() {
            let Some(status) = system::status(pid).filter(|status| !status.is_zombie) else {
                continue;
            };
            if alive.insert(pid) {
                signal(pid, libc::SIGSTOP);
                pending.extend(system::children(pid));
                groups.extend((status.group == pid).then_some(pid));
                killed.insert(pid, status.name);
            }
        }
        for target in groups.iter().map(|group| -group).chain(alive.iter().copied()) {
            signal(target, libc::SIGKILL);
        }
        if alive.is_empty() || Instant::now() >= deadline {
            return killed.into_iter().map(|(pid, name)| format!("{name} (pid {pid})")).collect();
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn start_cold(launch: &Launch, [stdin, stdout, stderr]: Streams, group: Pid) -> io::Result<Pid> {
    let mut command = super::command(launch.program, launch.args);
    command.current_dir(launch.cwd).env_clear().envs(launch.environment.iter().copied());
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(group);
    Ok(spawn_when_not_busy(&mut command)?.id() as Pid)
}

/// A file that one thread has just written stays open in another thread's child until that child
/// has started its program, and cannot be run meanwhile.
fn spawn_when_not_busy(command: &mut Command) -> io::Result<Child> {
    let mut pause = Duration::from_millis(1);
    loop {
        match system::spawn(command) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && pause < GRACE => {
                std::thread::sleep(pause);
                pause *= 2;
            }
            result => return result,
        }
    }
}

/// Where SIGCHLD was inherited as ignored, the system would discard every child's status.
fn keep_exit_statuses() {
    static CHECKED: Once = Once::new();
    CHECKED.call_once(|| {
        if is_ignored(libc::SIGCHLD) {
            // SAFETY: the default action runs no code of ours.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        }
    });
}

/// A pipe that closes when a child ends, for systems with no descriptor for that.
fn exit_pipe(pid: Pid) -> io::Result<OwnedFd> {
    let (reader, writer) = io::pipe()?;
    spawn_small_thread(move || {
        while wait_for(libc::P_PID, pid, libc::WNOWAIT)
            .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
        {}
        drop(writer);
    })?;
    Ok(reader.into())
}

/// Waits for a child to end.
pub(super) fn exit_status(pid: Pid) -> io::Result<ExitStatus> {
    let mut status = 0;
    loop {
        // SAFETY: `status` is a valid place for the result.
        match super::checked(unsafe { libc::waitpid(pid, &mut status, 0) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            waited => return waited.map(|()| ExitStatus::from_raw(status)),
        }
    }
}

/// Calls `waitid` for children that have ended, and says whether it found one.
pub(super) fn wait_for(kind: libc::idtype_t, id: Pid, flags: libc::c_int) -> io::Result<bool> {
    // SAFETY: all zeros is a valid `siginfo_t`, and it is a valid place for the result.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        super::checked(libc::waitid(kind, id as libc::id_t, &mut info, libc::WEXITED | flags))?;
        Ok(info.si_signo != 0)
    }
}

fn wait_readable(
    descriptors: impl Iterator<Item = RawFd>,
    deadline: Option<Instant>,
) -> Vec<libc::pollfd> {
    let mut entries: Vec<_> =
        descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 }).collect();
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let milliseconds = left.map_or(-1, |left| {
        left.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(libc::c_int::MAX)
    });
    // SAFETY: the pointer and length are those of `entries`. After an error none is marked ready.
    unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as libc::nfds_t, milliseconds) };
    entries
}

/// Reads into `buffer` without the cost of clearing it first.
fn read_some<'a>(reader: &PipeReader, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    buffer.clear();
    buffer.reserve(64 << 10);
    // SAFETY: `read` writes at most the capacity, and says how many bytes it has initialised.
    unsafe {
        let count = libc::read(reader.as_raw_fd(), buffer.as_mut_ptr().cast(), buffer.capacity());
        buffer.set_len(usize::try_from(count).map_err(|_| io::Error::last_os_error())?);
    }
    Ok(buffer)
}

/// Signals a process, or a group if `target` is negative, and says whether there was one.
fn signal(target: Pid, signal: libc::c_int) -> bool {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(target, signal) == 0 }
}
