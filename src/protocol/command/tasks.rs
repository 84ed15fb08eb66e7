//! The commands that take an agent's work from its review to its merge.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::On;
use crate::changes::Lines;

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct ChangesArgs {
    #[command(flatten)]
    pub on: On,
    /// Only those of the agent's last turn
    #[arg(long, conflicts_with = "base")]
    pub turn: bool,
    /// Since its work left this branch or commit [default: where a worktree's branch began, else HEAD]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// List the files with their counts
    #[arg(long)]
    pub stat: bool,
    /// Show them with "git diff", in your own pager
    #[arg(long, conflicts_with = "stat")]
    pub pager: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct LandArgs {
    #[command(flatten)]
    pub on: On,
    /// The branch to merge into [default: the one that --base named, else the main checkout's]
    #[arg(long, value_name = "BRANCH")]
    pub into: Option<String>,
    /// Merge it as one commit
    #[arg(long)]
    pub squash: bool,
    /// The message for what is left to commit, and for a squash [default: the agent's task]
    #[arg(short, long, allow_hyphen_values = true)]
    pub message: Option<String>,
    /// Then close the pane, and remove the worktree
    #[arg(long)]
    pub remove: bool,
    /// Push the branch and run the project's after_push, in place of merging
    #[arg(long, conflicts_with_all = ["into", "squash"])]
    pub push: bool,
}

// The subcommands of `comments`.
#[derive(Clone, Debug, PartialEq, Subcommand)]
pub enum CommentsCommand {
    /// List the comments that the agent has not got yet
    List(On),
    /// Add a comment
    Add(AddCommentArgs),
    /// Take a comment back
    Remove {
        #[command(flatten)]
        on: On,
        /// As "comments list" shows it
        id: u32,
    },
    /// Send the comments as one prompt, as soon as the agent is free
    Send(On),
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct AddCommentArgs {
    #[command(flatten)]
    pub on: On,
    /// A line or a range, such as 12-15 [default: the whole file]
    #[arg(long)]
    pub lines: Option<Lines>,
    /// The lines were removed, and are counted in the old file
    #[arg(long, requires = "lines")]
    pub removed: bool,
    /// The code to quote
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub quote: Option<String>,
    /// In place of this one
    #[arg(long, value_name = "ID")]
    pub replace: Option<u32>,
    /// From the root of the checkout
    pub file: String,
    /// What the agent is told
    pub text: String,
}

// The subcommands of `worktree`.
#[derive(Clone, Debug, PartialEq, Subcommand)]
pub enum WorktreeCommand {
    /// List the worktrees of this repository, of the panes' and of the projects'
    List,
    /// Remove worktrees that hold no uncommitted or unmerged work; their branches stay
    Remove {
        /// The worktrees' folders
        #[arg(required = true, value_name = "FOLDER")]
        folders: Vec<PathBuf>,
    },
}
