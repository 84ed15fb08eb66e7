//! A terminal multiplexer for coding agents on several accounts.
//!
//! The product is the `orca-tui` binary. `docs/architecture.md` maps the code.

mod accounts;
mod agents;
mod changes;
mod chat_process;
mod cli;
mod client;
mod config;
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
mod host;
mod images;
mod input;
mod keeper;
mod mux;
mod protocol;
mod server;
mod store;
mod supervisor;
mod terminal;
mod tmux;
mod ui;

pub use cli::main;
