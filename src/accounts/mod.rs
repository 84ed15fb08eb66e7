//! Accounts, keeps, launch records and usage, and the decisions about who runs where. Nothing here does I/O.

#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod account;
mod archive;
pub mod balance;
pub mod gate;
mod kept;
mod ledger;
mod record;
pub mod refused;
mod resolver;
pub mod switching;
#[cfg(test)]
mod tests;
pub mod usage;

pub use account::{Account, AccountKey, Accounts, Gateway, Login, Sharing};
pub use archive::Archive;
pub use kept::{Keep, KeptIndex};
pub use ledger::{KeepStatus, Ledger};
pub use record::{ChatRecord, LaunchRecord, LaunchRecords, SessionSettings};
pub use resolver::{Chosen, CliTraits, Disk, Opening, Reason, Resolved, Start, Transcript, choose, resolve};
