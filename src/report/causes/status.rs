//! Names the statuses that mean a crash, whichever system the log came from.

const SIGNALS: [(i64, &str); 16] = [
    (1, "SIGHUP (hangup)"),
    (2, "SIGINT (interrupt)"),
    (3, "SIGQUIT (quit)"),
    (4, "SIGILL (illegal instruction)"),
    (5, "SIGTRAP (trap or breakpoint)"),
    (6, "SIGABRT (abort)"),
    (7, "SIGBUS (bus error)"),
    (8, "SIGFPE (arithmetic error)"),
    (9, "SIGKILL (killed, often for lack of memory)"),
    (10, "SIGUSR1 (on macOS SIGBUS, a bus error)"),
    (11, "SIGSEGV (segmentation fault)"),
    (13, "SIGPIPE (broken pipe)"),
    (14, "SIGALRM (alarm)"),
    (15, "SIGTERM (terminated)"),
    (24, "SIGXCPU (processor time limit)"),
    (25, "SIGXFSZ (file size limit)"),
];

const WINDOWS_STATUSES: [(u32, &str, &str); 22] = [
    (0x8000_0003, "STATUS_BREAKPOINT", "a trap or breakpoint"),
    (0xc000_0005, "STATUS_ACCESS_VIOLATION", "a bad memory access"),
    (0xc000_0006, "STATUS_IN_PAGE_ERROR", "a mapped file could not be read"),
    (0xc000_0008, "STATUS_INVALID_HANDLE", "a bad handle was used"),
    (0xc000_0017, "STATUS_NO_MEMORY", "out of memory"),
    (0xc000_001d, "STATUS_ILLEGAL_INSTRUCTION", "an illegal instruction or a trap"),
    (0xc000_0022, "STATUS_ACCESS_DENIED", "access was denied"),
    (0xc000_007b, "STATUS_INVALID_IMAGE_FORMAT", "a DLL is damaged or for another processor"),
    (0xc000_008e, "STATUS_FLOAT_DIVIDE_BY_ZERO", "a division by zero"),
    (0xc000_0094, "STATUS_INTEGER_DIVIDE_BY_ZERO", "a division by zero"),
    (0xc000_0095, "STATUS_INTEGER_OVERFLOW", "an integer overflow"),
    (0xc000_0096, "STATUS_PRIVILEGED_INSTRUCTION", "a privileged instruction"),
    (0xc000_00fd, "STATUS_STACK_OVERFLOW", "a stack overflow"),
    (0xc000_0135, "STATUS_DLL_NOT_FOUND", "a DLL is missing"),
    (0xc000_0139, "STATUS_ENTRYPOINT_NOT_FOUND", "a DLL lacks a function"),
    (0xc000_013a, "STATUS_CONTROL_C_EXIT", "interrupted"),
    (0xc000_0142, "STATUS_DLL_INIT_FAILED", "a DLL failed to start"),
    (0xc000_0374, "STATUS_HEAP_CORRUPTION", "the heap is corrupt"),
    (0xc000_0409, "STATUS_STACK_BUFFER_OVERRUN", "also how abort() ends"),
    (0xc000_0417, "STATUS_INVALID_CRUNTIME_PARAMETER", "a bad argument to the C library"),
    (0xc000_0420, "STATUS_ASSERTION_FAILURE", "an assertion failed"),
    (0xe06d_7363, "an uncaught C++ exception", "Visual C++'s code for one"),
];

pub const BROKEN_PIPE: i64 = -13;
/// What a POSIX shell, and cmd, give for a program that is not there.
pub const NOT_FOUND: [i64; 2] = [127, 9009];

/// `status` is minus a signal's number, or a Windows status, signed or not.
pub fn crash_name(status: i64) -> Option<String> {
    if (-64..0).contains(&status) {
        let known = SIGNALS.iter().find(|(number, _)| *number == -status);
        return Some(
            known.map_or_else(|| format!("signal {}", -status), |(_, name)| (*name).into()),
        );
    }
    let code = status as u32;
    match WINDOWS_STATUSES.iter().find(|(known, ..)| *known == code) {
        Some((_, name, meaning)) => Some(format!("{name} ({code:#x}, {meaning})")),
        None => (code >> 28 == 0xc).then(|| format!("Windows status {code:#x}")),
    }
}

/// A POSIX shell reports a signal as 128 more than its number.
pub fn from_shell(status: i64) -> i64 {
    let is_signal = SIGNALS.iter().any(|(number, _)| number + 128 == status);
    if is_signal { 128 - status } else { status }
}
