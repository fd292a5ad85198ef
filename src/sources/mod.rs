//! Wheels, folders and the model hub, to files.

mod archive;
mod corpus;
mod files;
pub mod hub;
mod wheel;

pub use corpus::{Package, read_corpus};
pub use files::{Files, Mapped, Unreadable, fingerprint};
pub use wheel::Wheel;
