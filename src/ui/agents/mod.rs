//! Every agent of every session and host, as the list and the sidebar both show them.

mod entry;
mod preview;
mod rows;
pub mod sidebar;

pub use entry::{Address, Entry, entries};
pub use preview::{draw_heading, what_it_last_said};
pub use rows::RowLayout;
