//! The commands that a user of tmux expects besides the basics: popups, pipes, buffers, and tmux's own command line.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::create::variable;
use super::{On, Toggle};
use crate::protocol::{Extent, PaneId};

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct TmuxArgs {
    /// tmux's commands, with ";" between them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGS")]
    pub args: Vec<String>,
    /// What the user has typed at the prompts of a `command-prompt`.
    #[arg(skip)]
    pub answers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct PopupArgs {
    /// Start in this folder
    #[arg(short, long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// In cells, or as a share of the window [default: 50%]
    #[arg(long, value_name = "W")]
    pub width: Option<Extent>,
    /// In cells, or as a share of the window [default: 50%]
    #[arg(long, value_name = "H")]
    pub height: Option<Extent>,
    /// Where its left edge is [default: it is in the middle]
    #[arg(long, value_name = "X")]
    pub left: Option<Extent>,
    /// Where its bottom edge is [default: it is in the middle]
    #[arg(long, value_name = "Y")]
    pub bottom: Option<Extent>,
    /// Write this in its border
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    /// Draw no border
    #[arg(long)]
    pub borderless: bool,
    /// Give it a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// This caller is coming back after the server changed, for the popup that it opened.
    #[arg(long, hide = true, value_parser = |id: &str| id.parse::<PaneId>().or(Err("that is no pane")))]
    pub again: Option<PaneId>,
    /// The command to run instead of a shell
    #[arg(last = true, value_name = "COMMAND")]
    pub words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct PipeArgs {
    #[command(flatten)]
    pub on: On,
    /// If the pane has a pipe already, only stop that
    #[arg(long)]
    pub toggle: bool,
    /// The command that reads the output [default: stop the pane's pipe]
    #[arg(last = true, value_name = "COMMAND")]
    pub words: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct SyncArgs {
    #[command(flatten)]
    pub on: On,
    /// [default: the other way]
    pub toggle: Option<Toggle>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct PasteArgs {
    #[command(flatten)]
    pub on: On,
    /// Paste this buffer [default: the newest copy]
    #[arg(long, value_name = "NAME")]
    pub buffer: Option<String>,
    /// Then delete the buffer
    #[arg(long)]
    pub delete: bool,
}

impl From<On> for PasteArgs {
    fn from(on: On) -> Self {
        Self { on, ..Self::default() }
    }
}

// The subcommands of `buffer`.
#[derive(Clone, Debug, PartialEq, Subcommand)]
pub enum BufferCommand {
    /// List the buffers, newest first; from a key, choose one to paste
    List,
    /// Put text in a buffer
    Set(SetBufferArgs),
    /// Print a buffer
    Show {
        /// [default: the newest copy]
        #[arg(long)]
        name: Option<String>,
        /// Write it to this file
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// Delete a buffer
    Delete {
        /// [default: the newest copy]
        #[arg(long)]
        name: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct SetBufferArgs {
    /// [default: a new one, as for a copy]
    #[arg(long)]
    pub name: Option<String>,
    /// Add to its end
    #[arg(long)]
    pub append: bool,
    /// Put it on the terminal's clipboard too
    #[arg(long)]
    pub clipboard: bool,
    /// Take the text from this file; - is stdin
    #[arg(long, required_unless_present = "text", conflicts_with = "text")]
    pub file: Option<PathBuf>,
    pub text: Option<String>,
}
