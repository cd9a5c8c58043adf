//! The fastlit test runner. `docs/architecture.md` is the map; this library is not a stable API.

mod cache;
mod cli;
mod diagnostics;
mod discovery;
mod engine;
mod features;
mod files;
mod formats;
mod hash;
mod lint;
mod outcome;
mod paths;
mod pattern;
mod process;
mod python;
mod report;
mod run;
mod script;
mod select;
mod settings;
mod shell;
mod slurm;
mod suite;
mod text;
mod threads;
mod tools;
mod yaml;

pub use cli::main;

/// What the fuzz targets call.
pub mod parsers {
    pub use crate::pattern::Pattern;
    pub use crate::script::{Expander, Script, TestPaths, unmark};
    pub use crate::select::lists::List;
    pub use crate::shell::parse as parse_command;
    pub use crate::suite::ListKind;
}

/// The release of lit whose behaviour and report formats we match.
const LIT_VERSION: [u32; 3] = [23, 1, 8];
