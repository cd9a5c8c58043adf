//! Why a command starts normally.

use std::io;

use super::protocol;

/// Each text follows "not warm, as".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("too few tests had used it yet")]
    FirstUses,
    #[error("its trial was still under way")]
    OnTrial,
    #[error("its environment or its kind of standard error differs from the parked copy's")]
    OtherEnvironment,
    #[error("its standard error is not a pipe, an empty file or /dev/null")]
    OddStderr,
    #[error("it is built in, or runs under ulimit, umask or not --crash")]
    OwnHelper,
    #[error("it runs a whole test, as the external shell")]
    ExternalShell,
    #[error("its arguments and environment are too long, or hold a NUL")]
    OddRequest,
    #[error("it or one of its libraries was built or changed during the run")]
    Changed,
    #[error("it is a script, or not a glibc program for this machine")]
    Foreign,
    #[error("it is linked statically")]
    Static,
    #[error("it is setuid or setgid, or has capabilities")]
    Privileged,
    #[error("it is instrumented for a sanitizer or for coverage")]
    Instrumented,
    #[error("it has the Go runtime")]
    Go,
    #[error("{0} changes how it is loaded")]
    Loader(String),
    #[error("it {0} before main")]
    BeforeMain(String),
    #[error("it ends before main")]
    Silent,
    #[error("it needs glibc 2.34 or later, as released")]
    UnfamiliarLibc,
    #[error("the kernel refuses seccomp, PR_SET_MM_MAP or the preloaded library")]
    Kernel,
    #[error("the test had used every parked copy of it")]
    CopiesUsedUp,
    #[error("the parked copies were at their limit")]
    Full,
    #[error("there was no time to wait for it")]
    NoTime,
    #[error("its parked copy had ended")]
    CopyGone,
    #[error("the fork could not enter its folder or group")]
    ForkFailed,
    #[error("of an error ({0})")]
    Error(String),
}

impl Reason {
    /// Whether it says more about the moment than about the tool.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::NoTime | Self::Error(_))
    }

    /// What the preloaded library has reported.
    pub fn of_finding(finding: i32, detail: i32) -> Self {
        Self::BeforeMain(match finding {
            protocol::UNFAMILIAR_LIBC => return Self::UnfamiliarLibc,
            protocol::KERNEL_REFUSES => return Self::Kernel,
            protocol::MAKES_CALL => describe_call(detail),
            protocol::READS_ARGUMENTS => "reads its arguments or the test's name".into(),
            protocol::KEEPS_ARGUMENTS => "captures its arguments or environment".into(),
            protocol::READS_CLOCK => "reads the clock".into(),
            protocol::CHANGES_ENVIRONMENT => "changes its environment".into(),
            protocol::HOLDS_MUCH_MEMORY => "takes much memory".into(),
            protocol::STARTS_EARLIER => "has a library that insists on starting first".into(),
            _ => "talks on its standard input".into(),
        })
    }
}

fn describe_call(number: i32) -> String {
    let deed = match number.into() {
        libc::SYS_openat => "opens a file",
        libc::SYS_write | libc::SYS_writev => "writes output",
        libc::SYS_fstat | libc::SYS_newfstatat | libc::SYS_lseek | libc::SYS_ioctl => {
            "examines a file or a stream"
        }
        // The C library blocks signals while it starts a thread.
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_rt_sigprocmask => {
            "starts a thread or a process, or blocks signals,"
        }
        libc::SYS_getpid | libc::SYS_gettid => "asks for its pid",
        libc::SYS_getcwd => "asks for its folder",
        libc::SYS_getrandom => "draws random numbers",
        libc::SYS_clock_gettime | libc::SYS_gettimeofday => "reads the clock",
        _ => return format!("makes system call {number}"),
    };
    deed.into()
}

impl From<io::Error> for Reason {
    fn from(error: io::Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl From<rustix::io::Errno> for Reason {
    fn from(error: rustix::io::Errno) -> Self {
        io::Error::from(error).into()
    }
}
