//! Folds and metrics, as pure functions.

mod folds;
mod metrics;
mod ranking;

pub use folds::stratified_folds;
pub use metrics::{Metric, Predictions, mean_and_deviation, measure};
pub use ranking::{average_precision, pr_curve};
