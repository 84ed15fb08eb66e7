//! The words that every part shares: ids, keys, the one `Command` type, and the messages on the socket.

pub mod command;
pub mod descriptor;
mod extent;
mod failure;
mod ids;
pub mod images;
mod key;
pub mod message;
mod provider;
pub mod question;
pub mod replies;
mod size;
pub mod wire;

pub use extent::Extent;
pub use failure::{Failure, FailureKind, OrFail, near_miss, nearest};
pub use ids::{
    AccountId, AgentState, Conversation, ConversationId, HostName, Name, PaneId, ProcessState, RunId, SessionId,
    WindowId,
};
pub use key::{Chord, Code, Key, Mods};
pub use message::{Env, Program};
pub use provider::Provider;
pub use size::Size;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
