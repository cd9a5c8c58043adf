//! Notes, warnings and errors about the run itself. Their counts affect the exit code.

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::settings::{Level, Settings};

#[derive(Debug)]
pub struct Diagnostics {
    program_name: String,
    level: Level,
    debug: bool,
    warnings: AtomicUsize,
    errors: AtomicUsize,
}

impl Diagnostics {
    pub fn new(settings: &Settings) -> Self {
        Self {
            program_name: settings.program_name.clone(),
            level: settings.diagnostic_level,
            debug: settings.debug,
            warnings: AtomicUsize::new(0),
            errors: AtomicUsize::new(0),
        }
    }

    pub fn debug(&self, message: impl Display) {
        self.show(self.debug, "debug", message);
    }

    pub fn note(&self, message: impl Display) {
        self.show(self.level >= Level::Note, "note", message);
    }

    pub fn warning(&self, message: impl Display) {
        self.count(1, 0);
        self.show(self.level >= Level::Warning, "warning", message);
    }

    pub fn error(&self, message: impl Display) {
        self.count(0, 1);
        self.show(true, "error", message);
    }

    /// Counts diagnostics that a Python config has printed itself.
    pub fn count(&self, warnings: usize, errors: usize) {
        self.warnings.fetch_add(warnings, Ordering::Relaxed);
        self.errors.fetch_add(errors, Ordering::Relaxed);
    }

    pub fn warnings(&self) -> usize {
        self.warnings.load(Ordering::Relaxed)
    }

    pub fn errors(&self) -> usize {
        self.errors.load(Ordering::Relaxed)
    }

    fn show(&self, enabled: bool, kind: &str, message: impl Display) {
        if enabled {
            say(format_args!("{}: {kind}: {message}", self.program_name));
        }
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it survives a closed stream.
pub fn say(line: impl Display) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
