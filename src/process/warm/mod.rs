//! Warm tools: often-used programs are stopped just before `main`, and forked for each command.
//! `docs/warm-tools.md` says when that is sound.

#[cfg(warm_tools)]
mod elf_file;
#[cfg(warm_tools)]
mod files;
#[cfg(warm_tools)]
mod parked;
#[cfg_attr(not(warm_tools), path = "unsupported.rs")]
mod pool;
// Only the preloaded library holds this code. It is named here to be linted.
#[cfg(all(warm_tools, clippy))]
mod preload;
#[cfg(warm_tools)]
mod protocol;
#[cfg(warm_tools)]
mod reason;
#[cfg(warm_tools)]
mod request;
mod tally;
#[cfg(warm_tools)]
mod trial;

#[cfg(unix)]
pub(super) use pool::fork;
pub use pool::{close, count_external_shell, open, tally};
pub use tally::Tally;

pub const IS_SUPPORTED: bool = cfg!(warm_tools);
