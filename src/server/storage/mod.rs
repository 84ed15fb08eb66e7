//! What the server keeps: state files for after a reboot, and memory files for after its own crash.

mod files;
mod journal;
mod recovery;
mod saver;

pub use files::{SavedSessions, read_ledger};
pub use journal::{Journal, QUIET};
pub use recovery::Inheritance;
pub use saver::Saver;
