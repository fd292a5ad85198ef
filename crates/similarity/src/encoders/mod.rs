//! Encoders, which turn one program into a vector: their settings, training and saved form.

mod encoder;
mod fitting;
mod flow;
mod kind;
mod log;
pub mod mixture;
mod neural;
mod roles;
mod settings;
mod terms;
mod tfidf;
mod variables;
mod vocabulary;
mod whitening;

pub use encoder::Encoder;
pub use fitting::Fitting;
pub use kind::{JoinedSpec, Kind, is_zero};
pub use log::Log;
pub use mixture::TrainingSet;
pub use settings::{PairSpec, Reads, TrainingSpec};
