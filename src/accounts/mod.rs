//! Accounts, keeps, launch records and usage, and the decisions about who runs where. Nothing here does I/O.

mod account;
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
pub use kept::{Keep, Kept, KeptIndex};
pub use ledger::{KeepStatus, Ledger};
pub use record::{Archive, ChatRecord, LaunchRecord, LaunchRecords};
pub use resolver::{Disk, Opening, Reason, Resolved, Start, Transcript, resolve};
