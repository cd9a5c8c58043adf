//! Runs a suite's own Python: its configs in one host process, and its formats in workers.
//! `docs/python.md` describes the design.

mod calls;
mod channel;
mod host;
mod launch;
mod package;
mod wire;

pub use host::{Exited, Finished, Found, Host, Loaded};
