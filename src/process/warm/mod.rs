//! Warm tools: often-used programs are stopped just before `main`, and forked for each command.

mod tally;

#[path = "unsupported.rs"]
mod pool;

#[cfg(unix)]
pub(super) use pool::fork;
pub use pool::{IS_SUPPORTED, close, open, tally};
pub use tally::Tally;
