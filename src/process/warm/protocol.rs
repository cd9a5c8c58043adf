//! What the runner and the preloaded library say to each other, in packets on a socket.
//!
//! The runner's first packet is a seccomp filter, which makes the process a trial, or [`PARK`].
//! The library answers with a report: two words, a finding and its detail. A parked copy then takes
//! requests. Each is three words (the process group and the numbers of arguments and variables),
//! then the folder, the arguments and the variables as C strings. It comes with the three standard
//! streams and a socket, on which the fork sends two words: its pid, and 1 if it is entering `main`.

/// Words are `i32`s in the machine's byte order.
pub const WORD: usize = 4;

/// The socket is the process's standard input.
pub const SOCKET: i32 = 0;

/// Where a trial holds `/proc/self/maps` open.
pub const MAPS: i32 = 9;

pub const PARK: &[u8] = b"p";

/// The kernel's limit on one argument, which also fits a socket's default buffer.
pub const LARGEST_PACKET: usize = 128 << 10;

/// How many stand-in arguments a process is started with. A fork lays out its own arguments and
/// variables in their place. The number is one that memory is unlikely to hold by chance.
pub const ARGUMENT_COUNT: usize = 1531;

/// The process has reached `main`. A trial adds its libraries' paths, as C strings.
pub const READY: i32 = 0;
/// The detail is the call's number.
pub const MAKES_CALL: i32 = 1;
pub const READS_ARGUMENTS: i32 = 2;
pub const KEEPS_ARGUMENTS: i32 = 3;
pub const READS_CLOCK: i32 = 4;
pub const CHANGES_ENVIRONMENT: i32 = 5;
pub const HOLDS_MUCH_MEMORY: i32 = 6;
pub const STARTS_EARLIER: i32 = 7;
pub const UNFAMILIAR_LIBC: i32 = 8;
pub const KERNEL_REFUSES: i32 = 9;
