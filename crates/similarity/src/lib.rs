//! The study of code similarity: do two C or C++ programs solve the same problem?
//!
//! An *encoder* turns a program into a [`Vector`], and the score of a pair is the cosine of its two
//! vectors, which a model may scale by where they lie. An [`Experiment`] trains and tests encoders. A [`Model`] is what it exports for
//! `catchwise similar`: one or more encoders, and the threshold above which a pair is similar.
//!
//! This crate knows nothing of the other studies, of drawing or of the terminal.
//!
//! Encoders read only the code that `main` can reach, so a shared contest template does not count:
//!
//! ```
//! let source = "int unused; int main() { return 0; }";
//! let tokens = similarity::cpp::boilerplate::strip(source);
//! let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
//! assert_eq!(texts.join(" "), "int main ( ) { return 0 ; }");
//! ```

pub mod answers;
pub mod authors;
mod closest;
mod contest;
pub mod cost;
pub mod cpp;
mod dataset;
mod encoders;
mod evaluation;
mod listing;
mod model;
mod pairs;
pub mod parts;
mod plan;
pub mod programs;
mod published;
pub mod recording;
mod scaling;
mod spec;
mod study;
mod vector_file;
mod vectors;

pub use closest::closest;
pub use contest::Contest;
pub use model::Model;
pub use spec::Experiment;
pub use vectors::{DECIMALS, Vector};
