//! What listing commands print. The same functions answer from the files when no server runs.

mod accounts;
mod conversations;
mod table;
mod worktrees;

use jiff::Timestamp;

pub use accounts::{AgentCount, account, accounts, usage};
pub use conversations::{history, kept, refused};
pub use table::{Listing, one};
pub use worktrees::{changed_files, worktrees};

/// The columns of `panes --all-hosts`. Plain `panes` leaves out the first.
pub static PANE_COLUMNS: [&str; 11] = [
    "host",
    "id",
    "session",
    "window",
    "name",
    "process",
    "agent.provider",
    "agent.state",
    "agent.account",
    "agent.keep",
    "cwd",
];

fn to_second(time: Timestamp) -> String {
    format!("{time:.0}")
}
