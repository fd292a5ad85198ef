//! The integration tests, in one binary so that they link once.

mod lab;
mod leaks;
mod runs;
mod specs;
