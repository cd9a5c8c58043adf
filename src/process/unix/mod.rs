//! Unix: signals, limits and locks.

mod family;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::ffi::{CStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

pub use family::kill_strays;
pub(super) use family::{Family, cancel_all};

use super::{Halt, Interrupt, Sink, Tree, spawn_small_thread};
use crate::outcome::Ending;

/// How a process ends when its tree is killed.
pub const KILLED: Ending = Ending::Signaled(libc::SIGKILL);

/// Readies this process to run tests, and returns how many of `jobs` its descriptors allow.
pub fn prepare(jobs: usize) -> usize {
    const RESERVED: libc::rlim_t = 32;
    const PER_JOB: libc::rlim_t = 16;
    family::adopt_orphans();
    hide_inherited_descriptors();
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) } != 0 {
        return jobs;
    }
    // Tests inherit the limit, so it rises no further than it must.
    let wanted = (jobs as libc::rlim_t).saturating_mul(PER_JOB).saturating_add(RESERVED);
    let raised = libc::rlimit { rlim_cur: wanted.min(limit.rlim_max), ..limit };
    // SAFETY: `raised` is initialised.
    if wanted > limit.rlim_cur && unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raised) } == 0 {
        limit = raised;
    }
    jobs.min((limit.rlim_cur.saturating_sub(RESERVED) / PER_JOB).max(1) as usize)
}

/// lit's commands get no descriptor but the standard three.
fn hide_inherited_descriptors() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in numbers.filter(|number: &i32| *number > 2) {
        // SAFETY: this only sets a flag, and fails harmlessly on a closed descriptor.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Calls `handler`, on a thread of its own, for each SIGINT, SIGTERM, SIGHUP and SIGQUIT.
pub fn on_interrupt(handler: impl Fn(Interrupt) + Send + 'static) {
    let caught = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].into_iter();
    // `nohup` asks for hang-ups to be ignored.
    let caught = caught.filter(|signal| *signal != libc::SIGHUP || !is_ignored(*signal));
    // Should either step fail, signals keep their default effect.
    let Ok(mut signals) = signal_hook::iterator::Signals::new(caught) else { return };
    let _ = std::thread::Builder::new().spawn(move || {
        signals.forever().for_each(|signal| handler(Interrupt { signal: signal as u8 }));
    });
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// A command that runs `program` with `args`, which start with the name that it sees as its own.
pub fn command(program: &Path, args: &[OsString]) -> Command {
    let mut command = Command::new(program);
    if let Some((name, args)) = args.split_first() {
        command.arg0(name).args(args);
    }
    command
}

/// Gives a program a second name.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Removes a file, a link or a whole folder. Only Windows needs `force` for read-only files.
pub fn remove(path: &Path, kind: fs::FileType, _force: bool) -> io::Result<()> {
    if kind.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

pub fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code) => Ending::Exited(code.into()),
        None => status.signal().map_or(KILLED, Ending::Signaled),
    }
}

/// The C library's words for the signal that ended a process, such as `Aborted`.
pub fn signal_description(status: ExitStatus) -> Option<String> {
    // SAFETY: `strsignal` returns a C string for any number, and it is copied at once.
    let words = unsafe { CStr::from_ptr(libc::strsignal(status.signal()?)) }.to_string_lossy();
    Some(format!("{words}{}", if status.core_dumped() { " (core dumped)" } else { "" }))
}

/// Whether an error says that the machine ran short of something, and nothing about the test.
pub fn is_shortage(error: &io::Error) -> bool {
    use libc::{EAGAIN, EDQUOT, EMFILE, ENFILE, ENOMEM, ENOSPC};
    matches!(error.raw_os_error(), Some(EMFILE | ENFILE | EAGAIN | ENOMEM | ENOSPC | EDQUOT))
}

/// Opens a file. For a named pipe that means waiting for its other end, which may never come.
pub fn open_unless_halted(
    options: &OpenOptions,
    path: &Path,
    deadline: Option<Instant>,
) -> io::Result<Result<File, Halt>> {
    if !fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return options.open(path).map(Ok);
    }
    let mut waiter = Tree::new(None);
    let (reader, still_opening) = io::pipe()?;
    let opening = waiter.read(reader, Sink::Discard, 0)?;
    let (sender, opened) = crossbeam::channel::bounded(1);
    let (options, fifo) = (options.clone(), path.to_owned());
    spawn_small_thread(move || {
        let _ = sender.send(options.open(fifo));
        drop(still_opening);
    })?;
    while waiter.is_open(opening) {
        if let Err(halt) = waiter.wait(deadline) {
            // Being the other end for a moment releases the thread.
            let _ =
                File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path);
            return Ok(Err(halt));
        }
    }
    opened.recv().map_err(io::Error::other)?.map(Ok)
}

/// A resource that `ulimit` can restrict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit(char);

impl Limit {
    /// The limit with this `ulimit` option, such as `-n`.
    pub fn from_option(option: &str) -> Option<Self> {
        option.strip_prefix('-')?.parse().ok().filter(|letter| "vnsf".contains(*letter)).map(Self)
    }

    pub fn option(self) -> String {
        format!("-{}", self.0)
    }

    fn resource(self) -> i32 {
        (match self.0 {
            'v' => libc::RLIMIT_AS,
            'n' => libc::RLIMIT_NOFILE,
            's' => libc::RLIMIT_STACK,
            _ => libc::RLIMIT_FSIZE,
        }) as _
    }
}

/// Each of `limits` is a resource with its soft and hard limits, where -1 is none.
pub(super) fn restrict_self(umask: Option<u32>, limits: &[(i32, i64, i64)]) -> io::Result<()> {
    if let Some(umask) = umask {
        // SAFETY: `umask` cannot fail.
        unsafe { libc::umask(umask as libc::mode_t) };
    }
    let amount = |value: i64| if value == -1 { libc::RLIM_INFINITY } else { value as libc::rlim_t };
    limits.iter().try_for_each(|&(resource, soft, hard)| {
        let limit = libc::rlimit { rlim_cur: amount(soft), rlim_max: amount(hard) };
        // SAFETY: `limit` is initialised.
        checked(unsafe { libc::setrlimit(resource as _, &limit) })
    })
}

/// Becomes `program`, under a umask and limits. `args` start with its name. Returns only on failure.
pub fn exec_restricted(
    umask: Option<u32>,
    limits: &[(Limit, u64)],
    program: &Path,
    args: &[OsString],
) -> io::Error {
    let mut command = command(program, args);
    let limits = limits
        .iter()
        .map(|(limit, value)| (limit.resource(), value.cast_signed(), value.cast_signed()));
    match restrict_self(umask, &Vec::from_iter(limits)) {
        Ok(()) => command.exec(),
        Err(error) => error,
    }
}

/// Keeps this process's children from dumping core.
pub fn prevent_core_files() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for both calls.
    unsafe {
        libc::getrlimit(libc::RLIMIT_CORE, &mut limit);
        // Linux ignores a limit of 0 when cores go to a program, but honours a limit of 1.
        limit.rlim_cur = limit.rlim_max.min(cfg!(target_os = "linux").into());
        libc::setrlimit(libc::RLIMIT_CORE, &limit);
    }
}

/// Numbered locks that exclude other processes, but not other threads. Children inherit none.
/// Open each file only once: closing any descriptor for it releases all of its locks.
pub struct LockFile(File);

impl LockFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().write(true).create(true).truncate(false).open(path).map(Self)
    }

    pub fn try_lock(&self, key: u64) -> io::Result<bool> {
        match self.set(key, libc::F_WRLCK as _) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Ok(false)
            }
            other => other.map(|()| true),
        }
    }

    pub fn unlock(&self, key: u64) {
        // A lock that cannot be released now goes when the process does.
        let _ = self.set(key, libc::F_UNLCK as _);
    }

    fn set(&self, key: u64, kind: libc::c_short) -> io::Result<()> {
        // SAFETY: all zeros is a valid `flock`.
        let mut range: libc::flock = unsafe { std::mem::zeroed() };
        range.l_type = kind;
        range.l_start = (key % libc::off_t::MAX as u64) as libc::off_t;
        range.l_len = 1;
        // SAFETY: the descriptor is open and `range` is initialised.
        checked(unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_SETLK, &range) })
    }
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
