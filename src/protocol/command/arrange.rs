//! The commands that find, move, name and close what exists.

use clap::{ArgGroup, Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{On, Scope, Side};
use crate::protocol::Name;

#[derive(Clone, Debug, PartialEq, Args)]
pub struct PanesArgs {
    #[command(flatten)]
    pub on: On,
    /// Those of every host in the config too
    #[arg(long, conflicts_with = "target")]
    pub all_hosts: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct KillArgs {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub scope: Scope,
    /// Ask first
    #[arg(long)]
    pub ask: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct RenameArgs {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub scope: Scope,
    /// The new name; a key binding without one prompts for it
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(group(ArgGroup::new("which").args(["left", "right", "up", "down", "next", "previous", "last", "attention"])))]
#[command(arg_required_else_help = true)]
pub struct FocusArgs {
    #[command(flatten)]
    pub on: On,
    /// The pane to the left
    #[arg(long)]
    pub left: bool,
    /// The pane to the right
    #[arg(long)]
    pub right: bool,
    /// The pane above
    #[arg(long)]
    pub up: bool,
    /// The pane below
    #[arg(long)]
    pub down: bool,
    /// The window's next pane
    #[arg(long)]
    pub next: bool,
    /// The window's previous pane
    #[arg(long)]
    pub previous: bool,
    /// The pane that had the focus before
    #[arg(long)]
    pub last: bool,
    /// The next agent that wants attention, in any session
    #[arg(long)]
    pub attention: bool,
}

// The arguments of `window` and `session`.
#[derive(Clone, Debug, PartialEq, Args)]
pub struct StepArgs {
    #[command(flatten)]
    pub on: On,
    /// "next", "previous", "last", or a number or name
    pub which: String,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(group(ArgGroup::new("how").required(true).multiple(true).args(["left", "right", "up", "down", "cols", "rows"])))]
pub struct ResizeArgs {
    #[command(flatten)]
    pub on: On,
    /// Move the pane's edge left
    #[arg(long, value_name = "N")]
    pub left: Option<u16>,
    /// Move the pane's edge right
    #[arg(long, value_name = "N")]
    pub right: Option<u16>,
    /// Move the pane's edge up
    #[arg(long, value_name = "N")]
    pub up: Option<u16>,
    /// Move the pane's edge down
    #[arg(long, value_name = "N")]
    pub down: Option<u16>,
    /// Set the width
    #[arg(short = 'x')]
    pub cols: Option<u16>,
    /// Set the height
    #[arg(short = 'y')]
    pub rows: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(group(ArgGroup::new("other").required(true).args(["with", "next", "previous"])))]
pub struct SwapArgs {
    #[command(flatten)]
    pub on: On,
    /// With this pane
    #[arg(long, value_name = "TARGET")]
    pub with: Option<String>,
    /// With the window's next pane
    #[arg(long)]
    pub next: bool,
    /// With the window's previous pane
    #[arg(long)]
    pub previous: bool,
}

/// tmux's five ways to arrange a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayoutName {
    EvenHorizontal,
    EvenVertical,
    MainHorizontal,
    MainVertical,
    Tiled,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct LayoutArgs {
    #[command(flatten)]
    pub on: On,
    /// [default: the one after the window's last]
    pub name: Option<LayoutName>,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct JoinArgs {
    #[command(flatten)]
    pub on: On,
    /// The pane to split
    #[arg(long, value_name = "TARGET")]
    pub to: String,
    #[command(flatten)]
    pub side: Side,
}
