//! The commands that make sessions, windows and panes.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::On;
use crate::protocol::{ConversationId, Extent, Name, Provider, Size};

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct NewArgs {
    /// Stay detached, and print the pane's id
    #[arg(short)]
    pub detached: bool,
    /// Attach if the session exists
    #[arg(short = 'A')]
    pub attach_if_exists: bool,
    /// Name the session
    #[arg(short, value_name = "NAME")]
    pub session: Option<Name>,
    /// Name its window
    #[arg(short = 'n', value_name = "NAME")]
    pub window_name: Option<Name>,
    /// Width until a client attaches
    #[arg(short = 'x', value_parser = clap::value_parser!(u16).range(1..=i64::from(Size::MAX.cols)))]
    pub cols: Option<u16>,
    /// Height until a client attaches
    #[arg(short = 'y', value_parser = clap::value_parser!(u16).range(1..=i64::from(Size::MAX.rows)))]
    pub rows: Option<u16>,
    #[command(flatten)]
    pub launch: LaunchArgs,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct NewWindowArgs {
    #[command(flatten)]
    pub on: On,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
    /// Name the window
    #[arg(short = 'n', value_name = "NAME")]
    pub window_name: Option<Name>,
    /// Open it in this session, with this number
    #[arg(long, value_name = "SESSION[:INDEX]", conflicts_with = "target")]
    pub to: Option<String>,
    /// Put it right after the target's window
    #[arg(long, conflicts_with = "to")]
    pub after: bool,
    #[command(flatten)]
    pub launch: LaunchArgs,
}

impl NewWindowArgs {
    /// For a window that orca-tui opens for a moment's work, and names itself.
    pub fn named(name: &'static str, on: On, launch: LaunchArgs) -> Self {
        Self { on, window_name: name.parse().ok(), launch, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct SplitArgs {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub side: Side,
    #[command(flatten)]
    pub share: Share,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
    #[command(flatten)]
    pub launch: LaunchArgs,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct UpArgs {
    /// The dotfile [default: .orca-tui.toml here, else the config]
    pub file: Option<PathBuf>,
    /// Start only this session
    #[arg(short, value_name = "NAME")]
    pub session: Option<String>,
    /// Stay detached
    #[arg(short)]
    pub detached: bool,
    /// Start nothing; show each pane's account, and why
    #[arg(long)]
    pub dry_run: bool,
}

// Where a pane goes, seen from the one that is split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Args)]
#[group(multiple = false)]
pub struct Side {
    /// To the right
    #[arg(long)]
    pub right: bool,
    /// Below (the default)
    #[arg(long)]
    pub down: bool,
}

impl Side {
    pub const RIGHT: Self = Self { right: true, down: false };
    pub const DOWN: Self = Self { right: false, down: true };
}

// How much room a pane takes, and from what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Args)]
pub struct Share {
    /// To the left, or above
    #[arg(long)]
    pub before: bool,
    /// Along the whole of the window's edge
    #[arg(long)]
    pub full: bool,
    /// In cells, or as a share such as 30% [default: half]
    #[arg(long)]
    pub size: Option<Extent>,
}

pub(super) fn variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty() && !text.contains('\0'));
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write a variable as NAME=VALUE")
}

// What to run in a new pane.
#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct LaunchArgs {
    /// Start in this folder
    #[arg(short, long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Name the pane
    #[arg(long)]
    pub name: Option<Name>,
    /// Give it a variable, which is saved with the pane
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Run an agent
    #[arg(long, value_name = "PROVIDER")]
    pub agent: Option<Provider>,
    /// Run the agent on this account, and keep it there
    #[arg(long)]
    pub account: Option<String>,
    /// Keep the agent on the account that it starts on
    #[arg(long)]
    pub keep: bool,
    /// Go on with this conversation
    #[arg(long, value_name = "ID")]
    pub resume: Option<ConversationId>,
    /// Go on in a copy of the conversation
    #[arg(long, requires = "resume")]
    pub fork: bool,
    #[command(flatten)]
    pub mode: Mode,
    /// Run the agent in this branch's own git worktree, made if need be
    #[arg(long, value_name = "BRANCH")]
    pub worktree: Option<String>,
    /// Where that branch begins, if it is new [default: the main checkout's HEAD]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The branch's name is only a proposal, and gets a number if it is taken.
    #[arg(skip)]
    pub wants_new_branch: bool,
    /// Give the agent its first prompt; - reads it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// Take from [presets.NAME] in the config whatever is not given here
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// A form has shown the preset's other settings, so only its arguments and variables are taken.
    #[arg(skip)]
    pub is_from_form: bool,
    /// The command to run instead of a shell, or the agent's arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub words: Vec<String>,
}

/// Whether an agent shows its own interface, or is a chat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenAs {
    #[default]
    Terminal,
    Chat,
}

// The two flags that choose an [`OpenAs`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Args)]
#[group(multiple = false)]
pub struct Mode {
    /// As a chat, which orca-tui draws itself
    #[arg(long)]
    pub chat: bool,
    /// In the agent's own terminal interface
    #[arg(long)]
    pub terminal: bool,
}

impl Mode {
    /// `None` if neither flag was given.
    pub fn asked(self) -> Option<OpenAs> {
        if self.chat {
            Some(OpenAs::Chat)
        } else if self.terminal {
            Some(OpenAs::Terminal)
        } else {
            None
        }
    }
}

impl From<OpenAs> for Mode {
    fn from(open_as: OpenAs) -> Self {
        Self { chat: open_as == OpenAs::Chat, terminal: open_as == OpenAs::Terminal }
    }
}
