//! The fastlit test runner. `docs/architecture.md` is the map; this library is not a stable API.

pub mod diagnostics;

pub mod outcome;

pub mod process;

pub mod settings;

pub mod shell;

pub mod suite;

pub mod tools;
