//! The commands that show, read and type into terminals.

use clap::{Args, ValueEnum};

use super::On;

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct AttachArgs {
    #[command(flatten)]
    pub on: On,
    /// Detach the session's other clients
    #[arg(short)]
    pub detach_others: bool,
    /// Look, but do not type
    #[arg(short)]
    pub read_only: bool,
    /// This client is coming back after the server changed.
    #[arg(long, hide = true)]
    pub again: bool,
    /// What its user was in the middle of then.
    #[arg(long, hide = true)]
    pub amid: Option<Amid>,
    /// Whether it had the sidebar then.
    #[arg(long, hide = true)]
    pub sidebar: Option<Toggle>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct DetachArgs {
    #[command(flatten)]
    pub on: On,
    /// Detach all but this client
    #[arg(long)]
    pub others: bool,
}

/// Something that takes a client's next keys, which are therefore not meant for the pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Amid {
    Prefix,
    Dialog,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct SendKeysArgs {
    #[command(flatten)]
    pub on: On,
    /// Send every word as text
    #[arg(short)]
    pub literal: bool,
    /// tmux's key names (Enter, C-c, M-x, S-Enter); other words are sent as text
    #[arg(required = true, value_name = "KEY")]
    pub keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct CaptureArgs {
    #[command(flatten)]
    pub on: On,
    /// Begin with the scrollback
    #[arg(long)]
    pub history: bool,
    /// Join wrapped lines
    #[arg(long)]
    pub join: bool,
    /// Keep colours, styles and links
    #[arg(long)]
    pub ansi: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct CopyModeArgs {
    #[command(flatten)]
    pub on: On,
    /// Begin a page up
    #[arg(long)]
    pub page_up: bool,
    /// Begin on the line with this number, as "search --json" gives it
    #[arg(long, value_name = "N")]
    pub line: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Toggle {
    On,
    Off,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct SidebarArgs {
    #[command(flatten)]
    pub on: On,
    /// [default: the other way]
    pub toggle: Option<Toggle>,
}

/// What `show` can open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum View {
    /// Every key binding
    Help,
    /// A line for any command
    Palette,
    /// The sessions
    Sessions,
    /// All sessions, windows and panes
    Windows,
    /// A number on each pane, to go to it
    Numbers,
    /// What can be done with the pane
    Menu,
    /// The account switcher
    Accounts,
    /// The form for a new agent
    Launcher,
    /// Every agent, those that wait first
    Agents,
    /// What the agent asks, to read and answer
    Answer,
    /// Past conversations
    History,
    /// The accounts on which the agent could continue
    Move,
    /// The accounts on which all agents of its account could continue
    MoveAll,
    /// Recent messages
    Messages,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct ShowArgs {
    #[command(flatten)]
    pub on: On,
    pub view: View,
}
