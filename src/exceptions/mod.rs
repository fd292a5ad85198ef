//! Study 1: which exceptions should a try statement catch?
//!
//! A [`Spec`] becomes a [`Plan`] of steps. A [`Recorder`] turns finished steps into [`Results`],
//! and the [`Report`] is drawn from those alone.

mod context;
mod corpus;
mod curves;
mod dataset;
mod diagnostics;
mod differences;
mod fetching;
mod figures;
mod history;
mod labels;
mod links;
mod lock;
mod mining;
pub mod owner;
mod plan;
mod pool;
pub mod predictions;
pub mod predictors;
mod recorder;
mod report;
mod results;
mod samples;
mod spec;
mod split;
mod sweep;
mod sweep_curves;
mod sweep_report;
mod tables;
pub mod text;
mod thinning;
mod tuning;

pub use fetching::fetch;
pub use history::{compare_runs, list_runs};
pub use plan::{Plan, Planner, Row, Selection};
pub use recorder::Recorder;
pub use report::Report;
pub use results::Results;
pub use spec::{Experiment, Spec};
pub use split::{Example, Fitted, Input, Learner, Split};
pub use sweep::Sweep;
pub use sweep_report::SweepReport;
pub use tuning::Tuning;
