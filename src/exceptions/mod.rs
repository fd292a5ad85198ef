//! Study 1: which exceptions should a try statement catch?
//!
//! A [`Spec`] becomes a [`Plan`] of steps. A [`Recorder`] turns finished steps into [`Results`],
//! and the [`Report`] is drawn from those alone.

mod corpus;
mod dataset;
mod fetching;
mod figures;
mod labels;
mod links;
mod lock;
mod mining;
mod plan;
pub mod predictions;
pub mod predictors;
mod recorder;
mod report;
mod results;
mod samples;
mod spec;
mod split;
mod tables;
pub mod text;
mod tuning;

pub use fetching::fetch;
pub use plan::{Plan, Planner, Row, Selection};
pub use recorder::Recorder;
pub use report::Report;
pub use results::Results;
pub use spec::{Experiment, Spec};
pub use split::{Example, Fitted, Input, Learner, Split};
pub use tuning::Tuning;
