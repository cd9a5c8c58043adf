//! Numeric blocks: `[[#%format,NAME:==expression]]`, where every part is optional.

mod expression;
mod format;
mod parse;

use crate::problem::Span;
use crate::variables::Variable;
pub(crate) use expression::{Expression, Fault};
pub(crate) use format::{Format, parse_integer};

#[derive(Debug)]
pub(crate) struct NumericBlock {
    /// What follows the `#`.
    pub text: Span,
    pub format: Format,
    pub defines: Option<Variable>,
    /// With none, the block matches any number.
    pub expression: Option<Expression>,
}
