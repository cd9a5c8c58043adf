//! All spawning and killing. This is the only module with `unsafe` code.

#[cfg(any(warm_tools, all(target_os = "linux", target_arch = "x86_64")))]
mod bpf;
mod capture;
mod inherited;
mod lookup;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub mod trace;
mod tree;
pub mod warm;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use capture::{Capture, Sink};
pub use inherited::Inherited;
pub use lookup::find_program;
pub use os::{
    KILLED, Limit, LockFile, command, ending_of, exec_restricted, is_shortage, kill_strays,
    link_program, on_interrupt, open_unless_halted, prepare, prevent_core_files, remove,
    signal_description,
};
pub use tree::{Halt, PipeId, ProcessId, Start, Tree};

use crate::outcome::{Captured, Ending};
use crate::suite::Environment;

/// How much of each end of an output is kept when the caller wants all of it.
pub const GENEROUS_CAPTURE: usize = 32 << 20;

/// The variable that names the running test, by which its detached processes are recognised.
pub const TEST_VARIABLE: &str = "LIT_CURRENT_TESTCASE";

static CANCELLED: AtomicBool = AtomicBool::new(false);

/// A request from outside to stop the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupt {
    signal: u8,
}

impl Interrupt {
    /// The status that shells give a process which this signal ended.
    pub fn exit_code(self) -> u8 {
        128 + self.signal
    }
}

/// Kills every test's processes, and makes every present and future wait end with
/// [`Halt::Cancelled`].
pub fn cancel_all() {
    CANCELLED.store(true, Ordering::SeqCst);
    os::cancel_all();
}

/// Says whether work that must end by `deadline` has to stop now.
pub fn halt_due(deadline: Option<Instant>) -> Option<Halt> {
    if CANCELLED.load(Ordering::SeqCst) {
        return Some(Halt::Cancelled);
    }
    deadline.is_some_and(|deadline| Instant::now() >= deadline).then_some(Halt::Deadline)
}

/// The time at which `limit` runs out, if it ever does.
pub fn deadline_after(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}

/// Whether two names mean the same environment variable.
pub fn same_variable(left: &OsStr, right: &OsStr) -> bool {
    if cfg!(windows) { left.eq_ignore_ascii_case(right) } else { left == right }
}

/// A program to start.
pub struct Launch<'a> {
    /// An absolute path, which keeps the standard library on `posix_spawn`.
    pub program: &'a Path,
    /// Starts with the name that the program sees as its own.
    pub args: &'a [OsString],
    pub environment: Vec<(&'a OsStr, &'a OsStr)>,
    pub cwd: &'a Path,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub timed_out: bool,
    pub cancelled: bool,
    pub stdout: Captured,
    pub stderr: Captured,
    /// Remarks on the processes that the command left behind.
    pub notes: Vec<String>,
}

/// What becomes of a captured command's standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stderr {
    Apart,
    WithStdout,
}

/// Runs one command to its end or its time limit. A bare `program` is looked up in the `PATH` of
/// `environment`, and `args` do not include it.
pub fn run_captured(
    program: &Path,
    args: &[OsString],
    environment: &Environment,
    cwd: &Path,
    time_limit: Option<Duration>,
    stderr: Stderr,
) -> io::Result<Finished> {
    let environment: Vec<_> = environment.iter().map(|(name, value)| (&**name, &**value)).collect();
    let path = environment.iter().find(|(name, _)| same_variable(name, "PATH".as_ref()));
    let is_bare = program.parent() == Some(Path::new(""));
    let named = if is_bare { program.to_owned() } else { std::path::absolute(cwd.join(program))? };
    let found = find_program(named.as_os_str(), path.map(|(_, value)| *value))
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "command not found"))?;
    let args = [&[program.into()], args].concat();
    let launch = Launch { program: &found, args: &args, environment, cwd };
    launch.run(Vec::new(), stderr, GENEROUS_CAPTURE, deadline_after(time_limit))
}

impl Launch<'_> {
    /// Runs the program in a tree of its own, and keeps `kept` bytes at each end of its outputs.
    pub fn run(
        &self,
        input: Vec<u8>,
        stderr: Stderr,
        kept: usize,
        deadline: Option<Instant>,
    ) -> io::Result<Finished> {
        let test = self.environment.iter().find(|(name, _)| *name == TEST_VARIABLE);
        let mut tree = Tree::new(test.and_then(|(_, value)| value.to_str()));
        let stdin = if input.is_empty() { empty_input()? } else { pipe_holding(input)? };
        let (out, out_writer) = tree.capture(kept)?;
        let (err, mut err_writer) = tree.capture(kept)?;
        if stderr == Stderr::WithStdout {
            err_writer = out_writer.try_clone()?;
        }
        let process =
            tree.spawn(self, [stdin.into(), out_writer.into(), err_writer.into()], Start::Cold)?;
        let mut halt = None;
        while tree.ending(process).is_none() && halt.is_none() {
            halt = tree.wait(deadline).err();
        }
        if halt.is_some() {
            tree.kill();
        }
        tree.settle(&[out, err]);
        let ending = tree.ending(process).unwrap_or(os::KILLED);
        let (stdout, stderr) =
            (tree.take(out).into_captured(kept), tree.take(err).into_captured(kept));
        Ok(Finished {
            ending,
            timed_out: halt == Some(Halt::Deadline),
            cancelled: halt_due(None).is_some(),
            stdout,
            stderr,
            notes: tree.finish(),
        })
    }
}

/// A pipe that is already at its end, which is what lit gives a command to read.
pub fn empty_input() -> io::Result<PipeReader> {
    static EMPTY: OnceLock<PipeReader> = OnceLock::new();
    if let Some(empty) = EMPTY.get() {
        return empty.try_clone();
    }
    let (reader, _) = io::pipe()?;
    EMPTY.get_or_init(|| reader).try_clone()
}

fn pipe_holding(bytes: Vec<u8>) -> io::Result<PipeReader> {
    let (reader, writer) = io::pipe()?;
    feed(writer, bytes)?;
    Ok(reader)
}

/// Sends `bytes` down an empty pipe and closes it, without waiting for the reader.
pub fn feed(mut pipe: PipeWriter, bytes: Vec<u8>) -> io::Result<()> {
    const SMALLEST_PIPE: usize = 4096;
    let fits = bytes.len() <= SMALLEST_PIPE;
    // Writing fails only when the reader has gone, and then nobody wants the rest.
    let mut write = move || drop(pipe.write_all(&bytes));
    if fits {
        write();
        return Ok(());
    }
    spawn_small_thread(write)
}

fn spawn_small_thread(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).map(drop)
}

#[cfg(unix)]
pub type Stream = std::os::fd::OwnedFd;
#[cfg(windows)]
pub type Stream = std::os::windows::io::OwnedHandle;

/// A child's standard input, output and error.
pub type Streams = [Stream; 3];

/// The path of the running executable, which also serves as each built-in tool.
pub fn own_program() -> io::Result<&'static Path> {
    static OWN: OnceLock<std::path::PathBuf> = OnceLock::new();
    if let Some(own) = OWN.get() {
        return Ok(own);
    }
    let found = std::env::current_exe()?;
    Ok(OWN.get_or_init(|| found))
}
