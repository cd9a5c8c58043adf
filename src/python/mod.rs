//! Runs a suite's own Python: its configs in one host process, and its formats in workers.
//! `docs/python.md` describes the design.

mod calls;
mod channel;
mod directives;
mod host;
mod launch;
mod memory;
mod package;
mod scripts;
mod wire;
mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use calls::Server;
pub use host::{Exited, Finished, Found, Host, Loaded};
pub use wire::OsText;
pub use workers::cancel_all;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
