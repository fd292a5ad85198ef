//! Folds, metrics and tests of significance, as pure functions.

mod calibration;
mod confusion;
mod folds;
mod metrics;
mod ranking;
mod significance;

pub use calibration::{Bin, calibration_error, reliability};
pub use folds::stratified_folds;
pub use metrics::{Metric, Predictions, mean_and_deviation, measure};
pub use ranking::{average_precision, pr_curve};
pub use significance::{Difference, LEVEL, corrected_t_test, holm};
