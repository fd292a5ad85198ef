//! Loads specs, and runs graphs of cached steps. It knows no study.

mod document;
mod executor;
pub mod files;
mod graph;
mod ordered;
mod provenance;
mod store;
#[cfg(test)]
mod tests;

pub use document::{Document, Override, Section, nearest};
pub use executor::{Event, Outcome, execute, survey};
pub use graph::{Context, Graph, Step, StepId, Unavailable};
pub use ordered::Ordered;
pub use provenance::Origin;
pub use store::{Output, Store};
