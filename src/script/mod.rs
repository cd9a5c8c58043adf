//! From a test file to the command lines that it stands for.

mod conditional;
mod directives;
mod expand;
mod paths;
mod scan;

use std::fmt::Display;

pub use directives::{
    Action, Condition, KEYWORDS, Script, Step, definition, fill_line_numbers, mark,
};
pub use expand::{Expander, unmark};
pub use paths::TestPaths;
pub use scan::Scanner;

use crate::features::ExpressionError;
use crate::pattern::PatternError;

/// Why a test is UNRESOLVED before it runs.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScriptError(pub String);

impl ScriptError {
    fn in_directive(why: impl Display, keyword: &str, line: u32) -> Self {
        Self(format!("{why}\nin {keyword} directive on test line {line}"))
    }
}

impl From<PatternError> for ScriptError {
    fn from(error: PatternError) -> Self {
        Self(error.to_string())
    }
}

impl From<ExpressionError> for ScriptError {
    fn from(error: ExpressionError) -> Self {
        Self(error.to_string())
    }
}
