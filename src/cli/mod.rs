//! cli

pub mod mine;
