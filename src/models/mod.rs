//! models

pub mod checkpoint;

pub mod linear;
