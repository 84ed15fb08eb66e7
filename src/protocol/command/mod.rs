//! Every command, for the shell, key bindings, the palette and menus. Help, the man page and completions come from here.
//!
//! The comment on a variant or a field is its help text. Each command's arguments are in the file of its subject.

mod accounts;
mod agents;
mod arrange;
mod create;
mod frequent;
mod habits;
mod order;
mod rules;
mod screen;
mod setup;
pub mod spelled;
mod target;
mod tasks;

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::Failure;
use crate::tmux;
pub use accounts::{AccountCommand, AddAccountArgs, NamedAccount};
pub use agents::{
    AnswerArgs, ContinueArgs, ConvertArgs, HistoryArgs, KeepArgs, MoveArgs, PromptArgs, RestartArgs, RunArgs, Until,
    WaitArgs,
};
pub use arrange::{
    BreakArgs, FocusArgs, JoinArgs, KillArgs, LayoutArgs, LayoutName, MoveWindowArgs, PanesArgs, RenameArgs,
    ResizeArgs, StepArgs, SwapArgs, SwapWindowArgs,
};
pub use create::{LaunchArgs, Mode, NewArgs, NewWindowArgs, OpenAs, Share, Side, SplitArgs, UpArgs};
pub use habits::{BufferCommand, PasteArgs, PipeArgs, PopupArgs, SetBufferArgs, SyncArgs, TmuxArgs};
pub use order::{Order, split_remote};
pub use screen::{
    Amid, AttachArgs, CaptureArgs, CopyModeArgs, DetachArgs, SendKeysArgs, ShowArgs, SidebarArgs, Toggle, View,
};
pub use setup::{ConfigCommand, ManPage, Shell, UpgradeArgs};
pub use target::{On, Scope, Subject};
pub use tasks::{AddCommentArgs, ChangesArgs, CommentsCommand, LandArgs, WorktreeCommand};

/// A terminal multiplexer for coding agents on several accounts.
///
/// With no command, attach to the latest session. If no server runs, restore the saved sessions, else start those of
/// the config, else open a shell. Inside, press C-b ? for the keys and C-b d to detach.
#[derive(Clone, Debug, PartialEq, Parser)]
#[command(name = "orca-tui", version)]
pub struct Invocation {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Read this config instead of the one in $XDG_CONFIG_HOME/orca-tui
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub config: Option<PathBuf>,
    /// Run the command on the server of this SSH host; it must come first
    #[arg(long, value_name = "HOST", help_heading = "Global options", value_parser = misplaced_remote)]
    remote: Option<String>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Answer yes to any question
    #[arg(long, global = true, help_heading = "Global options")]
    pub yes: bool,
    /// This command is coming back after the server changed, for the answer to what it asked then.
    #[arg(long, hide = true)]
    pub ticket: Option<String>,
}

impl Invocation {
    /// Whether it ends by showing a session in its caller's terminal.
    pub fn attaches(&self) -> bool {
        self.command.as_ref().is_none_or(Command::attaches)
    }

    /// Every command with its own arguments and no global ones, for the manual and the palette.
    pub fn catalogue() -> clap::Command {
        let root = Self::command();
        root.mut_subcommands(|command| {
            let mut command = command.disable_help_flag(true).disable_help_subcommand(true);
            command.build();
            command
        })
    }

    /// Parses the words after `orca-tui`.
    pub fn parse_words(args: &[String]) -> Result<Self, clap::Error> {
        match Self::parse_as_named(args) {
            Some(invocation) => Ok(invocation),
            None => Self::parse_among_all(args),
        }
    }

    fn parse_among_all(args: &[String]) -> Result<Self, clap::Error> {
        Self::try_parse_from(std::iter::once("orca-tui").chain(args.iter().map(String::as_str)))
    }

    /// A shortcut for words that begin with a command and are right. clap copies the global options into every
    /// command that it has, which is half the cost of a parse, so it is given only that one.
    fn parse_as_named(args: &[String]) -> Option<Self> {
        let name = args.first().filter(|word| !word.starts_with('-'))?;
        let root = Self::command();
        let named = root.find_subcommand(name)?.clone();
        let only_named = clap::Command::new("orca-tui").args(root.get_arguments()).subcommand(named);
        let mut matches = only_named.no_binary_name(true).try_get_matches_from(args).ok()?;
        Self::from_arg_matches_mut(&mut matches).ok()
    }

    /// For words that are no command of ours: the same words for the command `tmux`, if they are one of tmux's.
    pub fn as_tmux(args: &[String]) -> Option<Vec<String>> {
        let name = args.first().filter(|name| tmux::is_spelled_out(name))?;
        // These differ from tmux's commands of the same names in more than their flags.
        let clashes = ["run", "rename", "wait"].contains(&name.as_str());
        let is_tmuxs = match Self::parse_among_all(args).err()?.kind() {
            _ if !Command::has_subcommand(name) => true,
            ErrorKind::UnknownArgument | ErrorKind::MissingRequiredArgument => {
                !clashes && tmux::translate_all(args).is_ok()
            }
            _ => false,
        };
        is_tmuxs.then(|| [&["tmux".to_owned()], args].concat())
    }

    /// As [`Self::parse_words`], but a mistake is worded on one line, without the usage text.
    pub fn from_args(args: &[String]) -> Result<Self, Failure> {
        Self::parse_words(args).map_err(|error| {
            let text = error.to_string();
            let before_usage =
                text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
            let lines: Vec<&str> = before_usage.map(str::trim).filter(|line| !line.is_empty()).collect();
            Failure::usage(lines.join(" ").trim_start_matches("error: "))
        })
    }
}

/// In its right place, `--remote` is taken off before the arguments are parsed.
fn misplaced_remote(_: &str) -> Result<String, &'static str> {
    Err("in a shell, put --remote before every other argument")
}

// One thing that orca-tui can be told to do.
//
// Only the command that is named has its arguments built, which saves a millisecond. They are built last, so a doc
// comment on their type would take the place of the command's own help.
#[derive(Clone, Debug, PartialEq, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a session
    New(NewArgs),
    /// Open a window, and print its pane's id
    NewWindow(NewWindowArgs),
    /// Split a pane, and print the new pane's id
    Split(SplitArgs),
    /// Show a session in this terminal
    Attach(AttachArgs),
    /// Detach the clients of a session, and leave everything running
    Detach(DetachArgs),
    /// Start the sessions of a dotfile that are not running yet
    Up(UpArgs),
    /// Print a session as a dotfile that makes it again
    Export(On),
    /// For .profile: attach if this is an SSH login on a terminal, outside any multiplexer
    Autostart,
    /// List the sessions
    Ls,
    /// List the panes, or those of one session or window
    Panes(PanesArgs),
    /// Describe the server
    Status,
    /// End a session, a window or a pane; with --yes, remove its agents' finished worktrees too
    Kill(KillArgs),
    /// Rename a session, a window or a pane
    Rename(RenameArgs),
    /// Move the focus to another pane
    Focus(FocusArgs),
    /// Show another window of the session
    Window(StepArgs),
    /// Show another session
    Session(StepArgs),
    /// Resize a pane
    Resize(ResizeArgs),
    /// Let a pane fill its window, or put it back
    Zoom(On),
    /// Exchange two panes
    Swap(SwapArgs),
    /// Arrange a window's panes
    Layout(LayoutArgs),
    /// Move a pane to a window of its own
    Break(BreakArgs),
    /// Move a pane beside another
    Join(JoinArgs),
    /// Give a window another number, or move it to another session
    MoveWindow(MoveWindowArgs),
    /// Exchange two windows
    SwapWindow(SwapWindowArgs),
    /// Run a command in a floating pane, and exit with its status
    Popup(PopupArgs),
    /// Save the sessions, and stop the server and every pane
    KillServer,
    /// Start the server, and restore the saved sessions
    StartServer,
    /// Hand the running panes to the binary that is now on disk
    Upgrade(UpgradeArgs),
    /// Type into a pane
    SendKeys(SendKeysArgs),
    /// Print a pane's screen
    Capture(CaptureArgs),
    /// Scroll, search and copy in a pane's history
    CopyMode(CopyModeArgs),
    /// Paste what was last copied
    Paste(PasteArgs),
    /// From a key, give the focused pane the image on your own machine's clipboard
    PasteImage,
    /// List, fill, print and delete what can be pasted
    #[command(subcommand)]
    Buffer(BufferCommand),
    /// Send the prefix key to a pane
    SendPrefix {
        #[command(flatten)]
        on: On,
        /// Send the second prefix
        #[arg(long)]
        second: bool,
    },
    /// Type into every pane of a window at once, or stop that
    Sync(SyncArgs),
    /// Copy a pane's output to a command, or stop that
    Pipe(PipeArgs),
    /// Find text in every pane's history
    Search {
        /// Case counts only if it has a capital; a key binding without it prompts for it
        text: Option<String>,
    },
    /// Forget a pane's history
    ClearHistory(On),
    /// Look the next key up in a table of the config
    Table { name: String },
    /// Run commands as tmux writes them
    Tmux(TmuxArgs),
    /// Open a list, a menu or a prompt in the attached terminal
    Show(ShowArgs),
    /// Dock the list of agents beside the panes, or take it away
    Sidebar(SidebarArgs),
    /// Keep an agent's conversation on its account
    Keep(KeepArgs),
    /// Let a kept conversation follow the selected account again
    Release(Subject),
    /// List the kept conversations
    Kept,
    /// Start a pane's program again; an agent goes on with its conversation
    Restart(RestartArgs),
    /// End an agent's process, and hold its place
    Sleep(On),
    /// Start a sleeping agent again
    Wake(On),
    /// Continue an agent's conversation on another account
    Move(MoveArgs),
    /// Turn a terminal agent into a chat, or back, on the same conversation
    Convert(ConvertArgs),
    /// List, add, select and remove accounts
    #[command(subcommand)]
    Account(AccountCommand),
    /// List the agent CLIs, and what can be done with each
    Agents,
    /// Show how much of each account's limits is used
    Usage,
    /// List past conversations of all providers, newest first
    History(HistoryArgs),
    /// Print a conversation as Markdown; from a key, open it to read and answer
    Transcript(Subject),
    /// List the restores that a limit held back
    Refused,
    /// Send a prompt to an agent
    Prompt(PromptArgs),
    /// Answer an agent's permission request or choice, without going to its pane
    Answer(AnswerArgs),
    /// Tell agents that were cut off, by a reboot, a limit or a move, to go on
    Continue(ContinueArgs),
    /// Wait until an agent is in a state, or a pane's program has exited
    Wait(WaitArgs),
    /// Print every change as a line of JSON, until the server stops
    Events {
        /// This reader is coming back after the server changed.
        #[arg(long, hide = true)]
        again: bool,
    },
    /// Print what has changed in a pane's checkout, as a patch; from a key, open the review
    Changes(ChangesArgs),
    /// Collect comments on an agent's changes, and send them to it
    #[command(subcommand)]
    Comments(CommentsCommand),
    /// Commit what is left in an agent's worktree, run the project's check, and merge its branch
    Land(LandArgs),
    /// List and remove agents' git worktrees
    #[command(subcommand)]
    Worktree(WorktreeCommand),
    /// Run an agent in this terminal, on the right account
    Run(RunArgs),
    /// Print the functions, named after the agent CLIs, that call "orca-tui run"
    ShellInit {
        shell: Shell,
        /// Print those for the paths of CLIs in the aliases and functions on stdin.
        #[arg(long, hide = true)]
        paths: bool,
    },
    /// Check, find, print or reload the config
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Print completions for a shell
    Completions { shell: Shell },
    /// Check the set-up, and say how to fix what is wrong
    Doctor,
    /// Print the manual page
    Man {
        /// [default: the one for the commands]
        page: Option<ManPage>,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_parsed_alone_as_it_is_among_all() {
        let tails = ["", "--json", "-t a --yes", "x --config y", "list --json", "-- a --json", "--help", "--ticket=1"];
        let mut parsed = 0;
        for command in Invocation::command().get_subcommands() {
            for name in command.get_all_aliases().chain([command.get_name()]) {
                for tail in tails {
                    let args = shlex::split(&format!("{name} {tail}")).unwrap();
                    let alone = Invocation::parse_as_named(&args);
                    assert_eq!(alone, Invocation::parse_among_all(&args).ok(), "{args:?}");
                    parsed += usize::from(alone.is_some());
                }
            }
        }
        assert!(parsed > 100, "{parsed}");
    }
}
