//! What an agent has changed: a patch as files and lines, the words that differ, and the user's comments. No I/O.

mod comments;
mod patch;
#[cfg(test)]
mod tests;
pub mod words;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use comments::{Comment, Lines, OpenComment, PROMPT_OPENING, Stage, as_prompt};
pub use patch::{Content, FileChange, Line, LineKind, Patch, Status};

/// A file that is larger is listed, and never compared line by line.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// How many lines were added and removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub added: u64,
    pub removed: u64,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        let add = |sum: Self, one: Self| Self { added: sum.added + one.added, removed: sum.removed + one.removed };
        counts.fold(Self::default(), add)
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "+{} -{}", self.added, self.removed)
    }
}

/// A patch, with all that a reader is told about it.
#[derive(Default)]
pub struct Changes {
    /// The checkout, from which its paths start.
    pub root: PathBuf,
    /// What it is measured from, to follow "Changes".
    pub span: String,
    /// Why it may hold more than the agent's own work.
    pub caveat: Option<String>,
    pub patch: Patch,
}
