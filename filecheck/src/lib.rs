//! LLVM's FileCheck as a library.

pub mod cli;
