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

pub use calls::Server;
pub use host::{Exited, Finished, Host};
pub use wire::OsText;
pub use workers::cancel_all;
