//! Study 1: which exceptions should a try statement catch?
//!
//! A [`Spec`] becomes a [`Plan`] of steps. A [`Recorder`] turns finished steps into [`Results`],
//! and the [`Report`] is drawn from those alone.

mod corpus;
mod dataset;
mod figures;
mod labels;
mod mining;
mod plan;
mod predictions;
pub mod predictors;
mod recorder;
mod report;
mod results;
mod spec;
mod split;
mod tables;
pub mod text;
mod tuning;

pub use plan::{Plan, Planner, Row, Selection};
pub use recorder::Recorder;
pub use report::Report;
pub use results::Results;
pub use spec::{Experiment, Spec};
pub use split::{Example, Fitted, Input, Learner, Split};
pub use tuning::Tuning;
