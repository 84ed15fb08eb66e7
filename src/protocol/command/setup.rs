//! The commands about orca-tui itself: its config, its manual and its binary.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

// The subcommands of `config`.
#[derive(Clone, Debug, PartialEq, Subcommand)]
pub enum ConfigCommand {
    /// Report the first mistake in a config or a project's dotfile
    Check {
        /// [default: the config]
        file: Option<PathBuf>,
    },
    /// Print where the config is read from
    Path,
    /// Print the default config, with comments
    Default,
    /// Print a config made from a .tmux.conf, and the lines that could not be carried over
    ImportTmux {
        /// [default: ~/.tmux.conf, else tmux/tmux.conf in $XDG_CONFIG_HOME]
        file: Option<PathBuf>,
    },
    /// Apply the config to the running server
    Reload,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct UpgradeArgs {
    /// The process that began the upgrade, which the new server answers for.
    #[arg(long, hide = true)]
    pub from: Option<u32>,
}

/// A shell for which there are completions and functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// A manual page other than the one for the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ManPage {
    Config,
}
