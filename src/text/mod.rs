//! Code as text: its tokens, its copies, and the features that models read.

pub mod boilerplate;
mod checkpoint;
mod copies;
pub mod cpp;
mod declarations;
mod tfidf;
mod tokenizer;
mod views;
mod words;

pub use checkpoint::read_model_file;
pub use copies::{CopyThresholds, clusters};
pub use tfidf::{SparseRow, TfIdf, terms};
pub use tokenizer::Tokenizer;
pub use views::{ViewTfIdf, Views, stable_hash};
pub use words::{identifier_parts, parts, tokens};
