//! The fastlit test runner. `docs/architecture.md` is the map; this library is not a stable API.

pub mod cache;

pub mod diagnostics;

pub mod engine;

pub mod outcome;

pub mod paths;

pub mod pattern;

pub mod process;

pub mod python;

pub mod script;

pub mod settings;

pub mod shell;

pub mod suite;

pub mod text;

pub mod tools;
