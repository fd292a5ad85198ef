//! Code as text: its tokens, its copies, and the features that models read.

mod checkpoint;
mod copies;
mod tfidf;
mod tokenizer;
mod words;

pub use copies::{CopyThresholds, clusters};
pub use tfidf::{SparseRow, TfIdf};
pub use tokenizer::Tokenizer;
pub use words::{identifier_parts, parts, tokens};
