//! Everything that is printed or written about results.

pub mod console;
pub mod files;
pub mod journal;
mod json;
mod junit;
pub mod matrix;
pub mod output;
mod progress;
pub mod summary;
pub mod times;
pub mod warm;
