//! Fused operations on packed sequences. An op is a folder: `mod.rs` holds its formula, its place
//! on the tape and its tests, and each backend's kernels stand beside it.
//!
//! A backward kernel adds to the gradients of parameters, and overwrites the buffers that it is
//! given for the gradients of its inputs.

mod adam;
mod attention;
mod bilstm;
mod binary_cross_entropy;
mod cross_entropy;
mod dropout;
mod embedding;
mod layer_norm;
mod linear;
mod pool;
#[cfg(test)]
pub(crate) mod testing;

pub use adam::Adam;
pub use attention::attention;
pub use bilstm::{LstmWeights, bilstm};
pub use binary_cross_entropy::binary_cross_entropy;
pub use cross_entropy::cross_entropy;
pub use dropout::dropout;
pub use embedding::{Lookup, embedding, select_rows};
pub use layer_norm::{NormWeights, layer_norm, residual_layer_norm};
pub use linear::{Activation, linear};
pub use pool::{Pooling, pool};
