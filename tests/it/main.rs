//! The integration tests, in one binary so that they link once.

mod cuda;
mod lab;
mod leaks;
mod mining;
mod runs;
mod sources;
mod specs;
