//! Linux: adopting orphans, and finding them in `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::{Child, Command, ExitStatus};
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::Duration;

use super::family::{Pid, Status, exit_status, wait_for};
use crate::process::{TEST_VARIABLE, spawn_small_thread};
use crate::threads::lock;

static OWN_PID: LazyLock<Pid> = LazyLock::new(|| std::process::id() as Pid);

/// The children that this process had before it began to adopt.
static ELDERS: OnceLock<Vec<Pid>> = OnceLock::new();

/// The kernel gives orphans to the main thread. These are the children that it started itself.
static MAIN_THREAD_CHILDREN: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

static SPARE_ANCHORS: Mutex<Vec<Anchor>> = Mutex::new(Vec::new());

thread_local! {
    // SAFETY: `gettid` takes no arguments and cannot fail.
    static IS_MAIN_THREAD: bool = unsafe { libc::syscall(libc::SYS_gettid) } as Pid == *OWN_PID;
}

/// A dead child that is never waited for, whose process group a test's commands join.
///
/// Under lit no command leads a group. One that did could not call `setsid`, and the `setsid`
/// program would return before its command had run.
pub struct Anchor(Pid);

impl Anchor {
    pub fn take() -> Option<Self> {
        extern "C" fn lead_group(_: *mut libc::c_void) -> libc::c_int {
            // SAFETY: a bare system call, which is all that a child sharing our memory may make.
            unsafe { libc::syscall(libc::SYS_setpgid, 0, 0) as libc::c_int }
        }
        if let Some(spare) = lock(&SPARE_ANCHORS).pop() {
            return Some(spare);
        }
        let mut stack = Vec::<u128>::with_capacity(1024);
        // With no exit signal among the flags, ordinary waits do not see the child.
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::CLONE_FS;
        // SAFETY: this thread is suspended until the child has left `stack`, and the child runs no
        // handler of ours, since it starts with every signal blocked.
        let pid = unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let top = stack.as_mut_ptr().add(stack.capacity());
            let pid = libc::clone(lead_group, top.cast(), flags, std::ptr::null_mut());
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
            pid
        };
        (pid > 0).then_some(Self(pid))
    }

    pub fn group(&self) -> Pid {
        self.0
    }

    /// Whether a live child of ours, started or adopted, is in the group.
    pub fn has_company(&self) -> bool {
        loop {
            match wait_for(libc::P_PGID, self.0, libc::WNOHANG) {
                Ok(true) => {}
                found => return found.is_ok(),
            }
        }
    }

    /// Hands the group on to a later test, unless a process that would not die may be in it.
    pub fn release(self, had_leaks: bool) {
        if had_leaks && self.has_company() {
            self.reap();
        } else {
            lock(&SPARE_ANCHORS).push(self);
        }
    }

    fn reap(self) {
        let _ = wait_for(libc::P_PID, self.0, libc::__WALL);
    }
}

/// Makes this process the parent of every process that a test orphans.
pub fn adopt_orphans() {
    if ELDERS.set(children_of_thread(*OWN_PID, *OWN_PID)).is_err() {
        return;
    }
    // SAFETY: this sets a flag on the process.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
    // A test may be waiting for an orphan's pid to vanish. Waiting for any child here would take
    // the statuses of other threads' children.
    let _ = spawn_small_thread(|| {
        loop {
            std::thread::sleep(Duration::from_millis(50));
            reap_orphans();
        }
    });
}

fn reap_orphans() {
    for pid in orphans(&BTreeSet::new()) {
        let _ = wait_for(libc::P_PID, pid, libc::WNOHANG);
    }
}

/// Leaves no zombie to a parent that may never wait for it, as in a container.
pub fn reap_leftovers() {
    reap_orphans();
    lock(&SPARE_ANCHORS).drain(..).for_each(Anchor::reap);
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    if !IS_MAIN_THREAD.with(|is_main| *is_main) {
        return command.spawn();
    }
    let mut started = lock(&MAIN_THREAD_CHILDREN);
    command.spawn().inspect(|child| started.push(child.id() as Pid))
}

pub fn reap(child: Pid) -> io::Result<ExitStatus> {
    let status = exit_status(child);
    if IS_MAIN_THREAD.with(|is_main| *is_main) {
        lock(&MAIN_THREAD_CHILDREN).retain(|pid| *pid != child);
    }
    status
}

/// A descriptor that becomes readable when the child ends. Kernels before 5.3 have none.
pub fn exit_descriptor(pid: Pid) -> Option<OwnedFd> {
    // SAFETY: the call touches no memory, and a descriptor that it returns is ours alone.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as i32))
    }
}

/// The processes that tests have orphaned, in any group.
pub fn orphans(_groups: &BTreeSet<Pid>) -> Vec<Pid> {
    let Some(elders) = ELDERS.get() else { return Vec::new() };
    let started = lock(&MAIN_THREAD_CHILDREN);
    let mut children = children_of_thread(*OWN_PID, *OWN_PID);
    // SAFETY: `getpgid` touches no memory.
    let group = |pid| unsafe { libc::getpgid(pid) };
    children
        .retain(|pid| !elders.contains(pid) && !started.contains(pid) && group(*pid) != group(0));
    children
}

pub fn children(pid: Pid) -> Vec<Pid> {
    threads(pid).flat_map(|thread| children_of_thread(pid, thread)).collect()
}

fn threads(pid: Pid) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn children_of_thread(pid: Pid, thread: Pid) -> Vec<Pid> {
    let listed = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children"));
    listed.unwrap_or_default().split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

pub fn status(pid: Pid) -> Option<Status> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = fields.split(' ');
    // A process whose first thread has ended looks dead while its other threads run.
    let is_zombie = matches!(fields.next()?, "Z" | "X") && threads(pid).count() <= 1;
    Some(Status { name: name.to_owned(), group: fields.nth(1)?.parse().ok()?, is_zombie })
}

/// Whether a process has the environment of `test`, or holds one of the pipes with these inodes.
pub fn bears_mark(pid: Pid, test: Option<&str>, pipes: &[u64]) -> bool {
    let has_variable = test.is_some_and(|test| {
        let variable = format!("{TEST_VARIABLE}={test}");
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|entry| entry == variable.as_bytes())
    });
    let inode = |entry: fs::DirEntry| {
        let target = fs::read_link(entry.path()).ok()?;
        target.to_str()?.strip_prefix("pipe:[")?.strip_suffix(']')?.parse::<u64>().ok()
    };
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    has_variable || descriptors.filter_map(inode).any(|held| pipes.contains(&held))
}
