//! Where things are kept, and how: versioned files that are replaced whole, and files that live only in memory.

pub mod beacon;
mod last_json;
mod memory_file;
mod paths;
mod versioned;

pub use last_json::{JsonMap, LastJson};
pub use memory_file::MemoryFile;
pub use paths::{Paths, create_private_dir, create_private_file};
pub use versioned::{
    Document, Unusable, encode, read, read_without_waiting, set_aside, set_aside_in_place_of, write_atomically,
};
