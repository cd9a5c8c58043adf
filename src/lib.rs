//! The fastlit test runner. `docs/architecture.md` is the map; this library is not a stable API.

pub mod diagnostics;

pub mod outcome;

pub mod settings;

pub mod suite;
