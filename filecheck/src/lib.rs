//! LLVM's FileCheck as a library: the verdicts and messages of FileCheck 22, with no I/O of its own.
//!
//! Parse a [`CheckFile`] once, and check any number of inputs against it.
//!
//! ```
//! use filecheck::{CheckFile, Kind, Options};
//!
//! let checks = "\
//!     CHECK: [[REG:r[0-9]+]] = load
//!     CHECK-NEXT: store [[REG]]";
//! let file = CheckFile::parse("checks", checks, &Options::default())?;
//!
//! let report = file.check("good", "r7 = load p\nstore r7\n")?;
//! assert!(report.passed(), "{report}");
//!
//! let report = file.check("bad", "r7 = load p\nstore r8\n")?;
//! let failure = &report.failures()[0];
//! assert_eq!((failure.directive.kind, failure.directive.line), (Kind::Next, 2));
//! assert_eq!(failure.message, "CHECK-NEXT: expected string not found in input");
//! # Ok::<(), filecheck::Error>(())
//! ```
//!
//! [`directives`] lists what a check file asks for, and [`cli`] is the whole command line.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod check_file;
mod checker;
pub mod cli;
mod cursor;
mod dag_index;
mod defines;
mod directive;
mod error;
mod finding;
mod limits;
mod numeric;
mod options;
mod pattern;
mod problem;
mod regex;
mod render;
mod report;
mod search;
#[cfg(test)]
mod tests;
mod text;
mod variables;

pub use check_file::CheckFile;
pub use directive::{Directive, Kind, directives};
pub use error::{Error, ErrorKind};
pub use options::{Options, Verbosity};
pub use render::{Dump, DumpFilter, Style};
pub use report::{Failure, Report};
