//! The seccomp program: calls that are known to stay inside the traced tree pass, and every other
//! one is announced, those of future kernels included.

use std::mem::offset_of;
use std::sync::LazyLock;

use libc::*;

use crate::process::bpf::{ALLOW, LOAD_NUMBER, argument, decide, jump, load};

pub const NATIVE_ARCHITECTURE: u32 = 0xc000_003e;

#[rustfmt::skip]
const SELF_CONTAINED: &[c_long] = &[
    // Descriptors that are already open. Opening them was reported.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
    SYS_preadv2, SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup2, SYS_dup3,
    SYS_fstat, SYS_fstatfs, SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_fadvise64,
    SYS_readahead, SYS_sendfile, SYS_splice, SYS_tee, SYS_copy_file_range, SYS_fchdir,
    SYS_getsockname, SYS_getpeername,
    // Channels that only relatives can share, and waiting on them.
    SYS_pipe, SYS_pipe2, SYS_eventfd2, SYS_memfd_create, SYS_poll, SYS_ppoll, SYS_select,
    SYS_pselect6, SYS_epoll_create, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_wait,
    SYS_epoll_pwait, SYS_futex,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock,
    SYS_munlock, SYS_membarrier, SYS_get_mempolicy,
    // Its own threads and children.
    SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_wait4, SYS_waitid, SYS_pidfd_open, SYS_exit,
    SYS_exit_group, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_arch_prctl, SYS_setpgid,
    SYS_setsid, SYS_sched_yield, SYS_restart_syscall,
    // Its own signals.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_rt_sigpending,
    SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_pause, SYS_alarm, SYS_setitimer, SYS_getitimer,
    // Its own settings, and the machine's.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getpgrp, SYS_getsid, SYS_getuid,
    SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_getcwd,
    SYS_umask, SYS_getrlimit, SYS_setrlimit, SYS_getrusage, SYS_getpriority, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_getcpu, SYS_uname, SYS_sysinfo,
    // The clock and randomness.
    SYS_time, SYS_times, SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_getrandom,
];

/// `fcntl` commands that tell nothing about other processes, as those for locks do.
const PLAIN_CONTROLS: [c_int; 8] =
    [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETPIPE_SZ, F_SETPIPE_SZ];

const ANNOUNCE: sock_filter = decide(SECCOMP_RET_USER_NOTIF);

pub fn program() -> &'static [sock_filter] {
    static PROGRAM: LazyLock<Vec<sock_filter>> = LazyLock::new(assemble);
    &PROGRAM
}

fn assemble() -> Vec<sock_filter> {
    let mut code = vec![load(offset_of!(seccomp_data, arch))];
    code.extend([jump(BPF_JEQ, NATIVE_ARCHITECTURE, 1, 0), ANNOUNCE]);
    code.push(LOAD_NUMBER);

    let mut when = |number: c_long, then: &[sock_filter]| {
        code.push(jump(BPF_JEQ, number as u32, 0, then.len()));
        code.extend(then);
    };
    // Only a file that is mapped as code is news.
    let (is_code, is_anonymous) =
        (jump(BPF_JSET, PROT_EXEC as u32, 0, 2), jump(BPF_JSET, MAP_ANONYMOUS as u32, 0, 1));
    when(SYS_mmap, &[argument(2), is_code, argument(3), is_anonymous, ALLOW, ANNOUNCE]);
    when(SYS_prlimit64, &allow_if_among(0, &[0]));
    when(SYS_fcntl, &allow_if_among(1, &PLAIN_CONTROLS));

    let mut numbers: Vec<u32> = SELF_CONTAINED.iter().map(|number| *number as u32).collect();
    numbers.sort_unstable();
    // The kernel compiles the program for every command, and ranges keep it short.
    let ranges: Vec<&[u32]> = numbers.chunk_by(|left, right| left + 1 == *right).collect();
    for (index, range) in ranges.iter().enumerate() {
        let to_end = 2 * (ranges.len() - 1 - index);
        code.push(jump(BPF_JGT, range[range.len() - 1], 1, 0));
        code.push(jump(BPF_JGE, range[0], to_end + 1, to_end));
    }
    code.extend([ANNOUNCE, ALLOW]);
    code
}

fn allow_if_among(index: usize, values: &[c_int]) -> Vec<sock_filter> {
    let tests = values.iter().enumerate();
    let tests = tests.map(|(at, value)| jump(BPF_JEQ, *value as u32, values.len() - at, 0));
    [argument(index)].into_iter().chain(tests).chain([ANNOUNCE, ALLOW]).collect()
}
