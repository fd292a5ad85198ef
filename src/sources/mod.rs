//! Wheels, folders, archives, git repositories, tables and the model hub, to files.

mod archive;
mod corpus;
mod download;
mod files;
pub mod git;
mod http;
pub mod hub;
pub mod links;
pub mod records;
mod table;
mod tarball;
mod wheel;

pub use corpus::{Package, read_corpus};
pub use download::Download;
pub use files::{
    Files, Mapped, Unreadable, fingerprint, is_archive, is_python, read_file, read_within_limit,
};
pub use table::{Line, Table, find_column};
pub use wheel::Wheel;
