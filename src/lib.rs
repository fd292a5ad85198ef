//! Reproduces and tests a study of exception suggestion for Python.
//!
//! `docs/architecture.md` says what each module does and what it must not know.

pub mod cli;
pub mod eval;
pub mod exceptions;
pub mod hardware;
pub mod harness;
pub mod models;
pub mod ops;
pub mod python;
pub mod report;
pub mod similarity;
pub mod sources;
pub mod suggest;
pub mod tensor;
pub mod text;
pub mod train;
