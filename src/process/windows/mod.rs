//! Windows: command lines, console events and locks.

mod family;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::iter::repeat_n;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::FileTypeExt;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{self, Path};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use windows_sys::Win32::Foundation as foundation;
use windows_sys::Win32::Storage::FileSystem as files;
use windows_sys::Win32::System::Console as console;
use windows_sys::Win32::System::Diagnostics::Debug as debug;
use windows_sys::core::BOOL;

pub use family::kill_strays;
pub(super) use family::{Family, cancel_all};

use super::{Halt, Interrupt};
use crate::outcome::Ending;
use crate::threads::lock;

/// The status that psutil gives the processes that it kills for lit.
const KILLED_STATUS: u32 = 15;

/// How a process ends when its tree is killed.
pub const KILLED: Ending = Ending::Exited(KILLED_STATUS as i64);

/// Readies this process to run tests, and returns how many of `jobs` it can run at once.
pub fn prepare(jobs: usize) -> usize {
    // Children inherit this, so that a missing DLL is a failure and not a dialog box.
    // SAFETY: this sets flags on the process.
    unsafe { debug::SetErrorMode(debug::SEM_FAILCRITICALERRORS | debug::SEM_NOOPENFILEERRORBOX) };
    jobs
}

/// Calls `handler`, on a thread of its own, for Ctrl-C, Ctrl-Break and the console's closing.
pub fn on_interrupt(handler: impl Fn(Interrupt) + Send + 'static) {
    type Handler = Box<dyn Fn(Interrupt) + Send>;
    static HANDLER: OnceLock<Mutex<Handler>> = OnceLock::new();
    extern "system" fn relay(event: u32) -> BOOL {
        // The numbers of SIGINT and SIGHUP.
        let is_key = matches!(event, console::CTRL_C_EVENT | console::CTRL_BREAK_EVENT);
        let interrupt = Interrupt { signal: if is_key { 2 } else { 1 } };
        if let Some(handler) = HANDLER.get() {
            lock(handler)(interrupt);
        }
        // After any other event, Windows ends the process as soon as this returns.
        if !is_key {
            std::thread::sleep(std::time::Duration::MAX);
        }
        foundation::TRUE
    }
    if HANDLER.set(Mutex::new(Box::new(handler))).is_ok() {
        // SAFETY: `relay` lives as long as the process.
        unsafe { console::SetConsoleCtrlHandler(Some(relay), foundation::TRUE) };
    }
}

/// A command that runs `program` with `args`, which start with its name. Windows has no place for
/// that name apart from the program's path.
pub fn command(program: &Path, args: &[OsString]) -> Command {
    // cmd would take a forward slash in its own path for an option.
    let mut command = Command::new(path::absolute(program).as_deref().unwrap_or(program));
    for arg in args.iter().skip(1) {
        command.raw_arg(quoted(arg));
    }
    command
}

/// Quotes as lit's `quote_windows_command` does: for the C runtime, and also wherever MSYS
/// programs would split or expand an argument.
fn quoted(arg: &OsStr) -> OsString {
    const BACKSLASH: u16 = b'\\' as u16;
    const QUOTE: u16 = b'"' as u16;
    if !arg.is_empty() && !arg.as_encoded_bytes().iter().any(|byte| b" \t\"[;".contains(byte)) {
        return arg.to_owned();
    }
    let mut units = vec![QUOTE];
    let mut backslashes = 0;
    for unit in arg.encode_wide() {
        if unit == QUOTE {
            units.extend(repeat_n(BACKSLASH, backslashes + 1));
        }
        backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
        units.push(unit);
    }
    units.extend(repeat_n(BACKSLASH, backslashes).chain([QUOTE]));
    OsString::from_wide(&units)
}

/// Gives a program a second name. Links would need a privilege, or pin the running executable.
pub fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    fs::copy(program, link).map(drop)
}

/// Removes a file, a link or a whole folder; with `force`, read-only ones too.
pub fn remove(path: &Path, kind: fs::FileType, force: bool) -> io::Result<()> {
    let attempt = || match kind {
        _ if kind.is_dir() => fs::remove_dir_all(path),
        _ if kind.is_symlink_dir() => fs::remove_dir(path),
        _ => fs::remove_file(path),
    };
    match attempt() {
        // lit removes a folder's read-only files whether or not it is forced to.
        Err(_) if force || kind.is_dir() => {
            let entries =
                walkdir::WalkDir::new(path).follow_root_links(false).into_iter().flatten();
            for entry in entries.filter(|entry| !entry.path_is_symlink()) {
                let mut permissions = entry.path().metadata()?.permissions();
                #[expect(clippy::permissions_set_readonly_false, reason = "a hazard only on Unix")]
                permissions.set_readonly(false);
                fs::set_permissions(entry.path(), permissions)?;
            }
            attempt()
        }
        result => result,
    }
}

pub fn ending_of(status: ExitStatus) -> Ending {
    status.code().map_or(KILLED, |code| Ending::Exited(code.cast_unsigned().into()))
}

pub fn signal_description(_status: ExitStatus) -> Option<String> {
    None
}

/// Whether an error says that the machine ran short of something, and nothing about the test.
pub fn is_shortage(error: &io::Error) -> bool {
    const EXHAUSTED: [u32; 3] = [
        foundation::ERROR_TOO_MANY_OPEN_FILES,
        foundation::ERROR_NO_SYSTEM_RESOURCES,
        foundation::ERROR_COMMITMENT_LIMIT,
    ];
    use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull};
    matches!(error.kind(), OutOfMemory | QuotaExceeded | StorageFull)
        || error.raw_os_error().is_some_and(|code| EXHAUSTED.contains(&code.cast_unsigned()))
}

/// Opens a file, which never waits on Windows.
pub fn open_unless_halted(
    options: &OpenOptions,
    path: &Path,
    _deadline: Option<Instant>,
) -> io::Result<Result<File, Halt>> {
    options.open(path).map(Ok)
}

/// Windows has no resource that `ulimit` could restrict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {}

impl Limit {
    pub fn from_option(_option: &str) -> Option<Self> {
        None
    }

    pub fn option(self) -> String {
        match self {}
    }
}

pub(super) fn restrict_self(_umask: Option<u32>, _limits: &[(i32, i64, i64)]) -> io::Result<()> {
    Ok(())
}

pub fn exec_restricted(
    _umask: Option<u32>,
    _limits: &[(Limit, u64)],
    _program: &Path,
    _args: &[OsString],
) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

/// Keeps this process's children from opening a crash dialog.
pub fn prevent_core_files() {
    // SAFETY: this sets flags on the process.
    unsafe { debug::SetErrorMode(debug::SEM_FAILCRITICALERRORS | debug::SEM_NOGPFAULTERRORBOX) };
}

/// Numbered locks that exclude other processes. Children inherit none.
pub struct LockFile(File);

impl LockFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().write(true).create(true).truncate(false).open(path).map(Self)
    }

    pub fn try_lock(&self, key: u64) -> io::Result<bool> {
        let (low, high) = offset_of(key);
        // SAFETY: the handle is open.
        match checked(unsafe { files::LockFile(self.0.as_raw_handle(), low, high, 1, 0) }) {
            Err(error) if error.raw_os_error() == Some(foundation::ERROR_LOCK_VIOLATION as i32) => {
                Ok(false)
            }
            other => other.map(|()| true),
        }
    }

    pub fn unlock(&self, key: u64) {
        let (low, high) = offset_of(key);
        // SAFETY: the handle is open. A lock that stays now goes when the process does.
        unsafe { files::UnlockFile(self.0.as_raw_handle(), low, high, 1, 0) };
    }
}

fn offset_of(key: u64) -> (u32, u32) {
    let offset = key % i64::MAX as u64;
    (offset as u32, (offset >> 32) as u32)
}

fn checked(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
