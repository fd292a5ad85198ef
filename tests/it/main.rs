//! The integration tests, in one binary so that they link once.

#[cfg(unix)]
mod corpus;
mod cuda;
#[cfg(unix)]
mod differences;
mod docs;
mod host;
mod lab;
mod leaks;
#[cfg(unix)]
mod manual;
mod mining;
mod roberta_base;
mod runs;
mod score;
mod slurm;
mod sources;
mod specs;
mod splits;
#[cfg(unix)]
mod store;
mod sweeps;
