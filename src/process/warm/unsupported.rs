//! Systems on which every tool starts normally.

use super::Tally;

pub const IS_SUPPORTED: bool = false;

pub fn open() {}

pub fn close() {}

pub fn tally() -> Tally {
    Tally::default()
}

#[cfg(unix)]
pub fn fork(
    _launch: &crate::process::Launch,
    _streams: &crate::process::Streams,
    _group: libc::pid_t,
    _deadline: Option<std::time::Instant>,
) -> Option<libc::pid_t> {
    None
}
