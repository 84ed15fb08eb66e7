//! How a command says what it acts on.

use std::fmt::Display;

use clap::Args;

use crate::protocol::Conversation;

// What a command acts on. With no target, that is where its caller is.
#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct On {
    /// A pane (%3, or its name), a window (api:1, api:tests) or a session (api)
    #[arg(short, long)]
    pub target: Option<String>,
}

impl On {
    /// Where the caller is.
    pub const HERE: Self = Self { target: None };

    /// The pane, window or session with this id.
    pub fn id(id: impl Display) -> Self {
        Self { target: Some(id.to_string()) }
    }
}

// Widens a target from its pane to what holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Args)]
#[group(multiple = false)]
pub struct Scope {
    /// Act on the target's window
    #[arg(long)]
    pub window: bool,
    /// Act on the target's session
    #[arg(long)]
    pub session: bool,
}

impl Scope {
    pub const PANE: Self = Self { window: false, session: false };
    pub const WINDOW: Self = Self { window: true, session: false };
    pub const SESSION: Self = Self { window: false, session: true };
}

// A conversation: that of a pane's agent, or one given by its id.
#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct Subject {
    #[command(flatten)]
    pub on: On,
    /// A conversation, which need not be open
    #[arg(long, value_name = "PROVIDER:ID", conflicts_with = "target")]
    pub conversation: Option<Conversation>,
}

impl From<On> for Subject {
    fn from(on: On) -> Self {
        Self { on, conversation: None }
    }
}
