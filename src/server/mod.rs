//! The server: one task that owns the panes' terminals and the clients, and carries out what the supervisor decides.
//!
//! Its parts are in layers. Each owns its state, and imports only from the layers below it:
//!
//! 1. `event_loop`
//! 2. `commands`
//! 3. `preview` and `reports`, which also answer when no server runs
//! 4. `clients`, `feed`, `holders`, `snapshots`, `storage` and `workers`
//! 5. `workspace` and `projects`
//! 6. `ptys` and `connections`
//! 7. `events`

mod clients;
mod commands;
mod connections;
mod event_loop;
mod events;
mod feed;
mod holders;
pub mod preview;
mod projects;
mod ptys;
pub mod reports;
mod snapshots;
mod storage;
mod workers;
mod workspace;

pub use event_loop::main;
#[cfg(any(test, fuzzing))]
pub use ptys::{LeftJournal, LeftTerminal};
pub use storage::{SavedSessions, read_ledger};
