//! sources

pub mod hub;
