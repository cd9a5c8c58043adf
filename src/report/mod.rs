//! Everything that is printed or written about results.

pub mod block;
pub mod causes;
pub mod compare;
pub mod console;
pub mod files;
pub mod findings;
pub mod github;
pub mod html;
pub mod journal;
mod json;
mod junit;
pub mod markdown;
pub mod matrix;
pub mod merge;
pub mod output;
mod progress;
pub mod read;
pub mod rerun;
pub mod summary;
pub mod times;
pub mod warm;
