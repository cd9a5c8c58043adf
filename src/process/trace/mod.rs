//! Watches the system calls of one thread and of all that it starts, by seccomp notification.
//!
//! A filter belongs to a thread and is inherited. So work that runs on a filtered thread is seen
//! whole, built-in tools and redirections included, and programs still start by `posix_spawn`.

mod calls;
mod filter;
mod listener;

use std::io;
use std::time::Duration;

pub use calls::{Access, Call};
use listener::{Listener, Readiness};

use super::spawn_small_thread;

/// The id of a thread.
pub type Task = libc::pid_t;

/// No system call has this number, by which the traced thread says that its work is done.
const FAREWELL: libc::c_long = 0x00fa_5717;

/// Who makes a call.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub task: Task,
    /// Whether it is the traced thread itself.
    pub is_runner: bool,
}

/// Why the calls that were reported may not be the whole story.
#[derive(Debug, thiserror::Error)]
pub enum Gap {
    #[error("it cannot be traced: {0}")]
    Untraced(io::Error),
    #[error("a signal interrupted one of its system calls")]
    Interrupted,
    #[error("it leaves a process running")]
    Leak,
}

/// Readies this process for [`observe`], or says why the system will not allow it.
pub fn prepare() -> io::Result<()> {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    if version[..] < [5, 9][..] {
        return Err(io::Error::other(format!("it needs Linux 5.9, and this is {release}")));
    }
    let trial = || {
        settle_allocator();
        Listener::install().map(drop)
    };
    let tried = std::thread::Builder::new().spawn(trial)?.join();
    tried
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        .map_err(|error| io::Error::other(format!("seccomp notification is refused: {error}")))
}

/// The first time that glibc shrinks a thread's heap, it opens a file while it holds that heap's
/// lock. On a traced thread, that would wait for an observer who may be waiting for the lock.
fn settle_allocator() {
    let blocks: Vec<Vec<u8>> = (0..64).map(|_| Vec::with_capacity(64 << 10)).collect();
    std::hint::black_box(blocks).into_iter().rev().for_each(drop);
}

/// Runs `work` on a thread of its own. Each call that reaches outside that thread and its
/// descendants is reported before it takes effect, until `report` returns false.
pub fn observe<T: Send>(
    work: impl FnOnce() -> T + Send,
    report: &mut dyn FnMut(Caller, Call) -> bool,
) -> (T, Result<(), Gap>) {
    let mut work = Some(work);
    let traced = std::thread::scope(|scope| {
        let (sender, installed) = crossbeam::channel::bounded(1);
        let work = &mut work;
        let thread = std::thread::Builder::new().spawn_scoped(scope, move || {
            let listener = Listener::install()?;
            let _farewell = Farewell;
            let _ = sender.send((listener, rustix::thread::gettid().as_raw_pid()));
            io::Result::Ok(work.take().map(|work| work()))
        })?;
        let completeness = installed.recv().map(|(listener, task)| serve(listener, task, report));
        let result = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        result.zip(completeness.ok()).ok_or_else(|| io::Error::other("the thread did no work"))
    });
    traced.unwrap_or_else(|error| {
        let work = work.expect("work that has begun has a result");
        (work(), Err(Gap::Untraced(error)))
    })
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        // SAFETY: the kernel has no such call.
        unsafe { libc::syscall(FAREWELL) };
    }
}

fn serve(
    listener: Listener,
    runner: Task,
    report: &mut dyn FnMut(Caller, Call) -> bool,
) -> Result<(), Gap> {
    listener.hurry();
    let (mut is_wanted, mut is_whole) = (true, true);
    let mut expected_id = None;
    loop {
        let Some(notice) = listener.receive() else { continue };
        // Notices are numbered in order, and a signal withdraws one. Its call may then have failed
        // with EINTR, as it never would untraced.
        is_whole &= expected_id.is_none_or(|expected| expected == notice.id);
        expected_id = Some(notice.id.wrapping_add(1));
        let caller = Caller { task: notice.pid as Task, is_runner: notice.pid as Task == runner };
        let is_last = caller.is_runner && libc::c_long::from(notice.data.nr) == FAREWELL;
        if is_wanted && !is_last {
            is_wanted = calls::decode(&notice).is_none_or(|call| report(caller, call));
        }
        is_whole &= listener.allow(&notice);
        if is_last {
            break;
        }
    }
    if !all_end_with(&listener, runner) {
        // With nobody listening, the survivors' calls would fail.
        let _ = spawn_small_thread(move || {
            loop {
                match listener.wait(None) {
                    Readiness::Deserted => return,
                    Readiness::Called => {
                        _ = listener.receive().map(|notice| listener.allow(&notice))
                    }
                    Readiness::Quiet => {}
                }
            }
        });
        return Err(Gap::Leak);
    }
    if is_whole { Ok(()) } else { Err(Gap::Interrupted) }
}

/// Waits for the traced thread to go, and says whether it was the filter's last user.
fn all_end_with(listener: &Listener, runner: Task) -> bool {
    const MOMENT: Duration = Duration::from_millis(2);
    let mut has_gone = false;
    loop {
        match listener.wait(Some(MOMENT)) {
            Readiness::Deserted => return true,
            Readiness::Called => {
                let notice = listener.receive().inspect(|notice| _ = listener.allow(notice));
                if notice.is_none_or(|notice| notice.pid as Task != runner) {
                    return false;
                }
            }
            Readiness::Quiet if has_gone => return false,
            // SAFETY: signal 0 only asks whether the thread exists.
            Readiness::Quiet => unsafe {
                has_gone = libc::syscall(libc::SYS_tgkill, libc::getpid(), runner, 0) != 0;
            },
        }
    }
}
