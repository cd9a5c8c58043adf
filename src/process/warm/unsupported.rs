//! Systems on which every tool starts normally.

use super::Tally;

pub fn open() {}

pub fn close() {}

pub fn count_external_shell(_shell: &std::path::Path) {}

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
