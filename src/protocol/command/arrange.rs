//! The commands that find, move, name and close what exists.

use clap::{ArgGroup, Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::{On, Scope, Share, Side};
use crate::protocol::{Extent, Name};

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
    /// Set the width, in cells or as a share such as 30%
    #[arg(short = 'x')]
    pub cols: Option<Extent>,
    /// Set the height, in cells or as a share
    #[arg(short = 'y')]
    pub rows: Option<Extent>,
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
    /// If the pane has the focus, leave that where it is on the screen
    #[arg(long)]
    pub stay: bool,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct SwapWindowArgs {
    #[command(flatten)]
    pub on: On,
    /// With this window
    #[arg(long, value_name = "TARGET", allow_hyphen_values = true)]
    pub with: String,
    /// Go on showing the same number, and so the other window
    #[arg(long)]
    pub stay: bool,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct MoveWindowArgs {
    #[command(flatten)]
    pub on: On,
    /// Where it goes; with no index, it takes the lowest free one
    #[arg(long, value_name = "SESSION[:INDEX]", required_unless_present = "renumber")]
    pub to: Option<String>,
    /// Do not make it that session's current window
    #[arg(short)]
    pub detached: bool,
    /// Only close the gaps in the numbers of its session's windows
    #[arg(long, conflicts_with = "to")]
    pub renumber: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct BreakArgs {
    #[command(flatten)]
    pub on: On,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
}

impl From<On> for BreakArgs {
    fn from(on: On) -> Self {
        Self { on, detached: false }
    }
}

/// tmux's ways to arrange a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayoutName {
    EvenHorizontal,
    EvenVertical,
    MainHorizontal,
    MainVertical,
    Tiled,
    MainHorizontalMirrored,
    MainVerticalMirrored,
}

impl LayoutName {
    /// Whether its main pane comes last.
    pub fn is_mirrored(self) -> bool {
        matches!(self, Self::MainHorizontalMirrored | Self::MainVerticalMirrored)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct LayoutArgs {
    #[command(flatten)]
    pub on: On,
    /// [default: the one after the window's last]
    pub name: Option<LayoutName>,
    /// Apply the window's last layout again
    #[arg(long, conflicts_with = "name")]
    pub again: bool,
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
    #[command(flatten)]
    pub share: Share,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
}
