//! The fastlit test runner. `docs/architecture.md` is the map; this library is not a stable API.

pub mod cache;

pub mod cli;

pub mod diagnostics;

pub mod discovery;

pub mod engine;

pub mod features;

pub mod files;

pub mod formats;

pub mod lint;

pub mod outcome;

pub mod paths;

pub mod pattern;

pub mod process;

pub mod python;

pub mod report;

pub mod run;

pub mod script;

pub mod select;

pub mod settings;

pub mod shell;

pub mod slurm;

pub mod suite;

pub mod text;

pub mod tools;

pub mod yaml;

/// The release of lit whose behaviour and report formats we match.
pub const LIT_VERSION: [u32; 3] = [23, 1, 8];
