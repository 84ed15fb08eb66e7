//! Every command, for the shell, key bindings, the palette and menus. Help, the man page and completions come from here.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use serde::Deserialize;

use super::{AgentState, Conversation, ConversationId, Failure, Name, Provider, Size};

const MAX_TIMEOUT_SECONDS: f64 = 365.0 * 86400.0;

/// A terminal multiplexer for Claude Code and Codex agents on several accounts.
///
/// With no command, attach to the latest session. If no server runs, restore the saved sessions, else start those of
/// the config, else open a shell. Inside, press C-b ? for the keys and C-b d to detach.
#[derive(Clone, Debug, Parser)]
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
}

/// In its right place, `--remote` is taken off before the arguments are parsed.
fn misplaced_remote(_: &str) -> Result<String, &'static str> {
    Err("in a shell, put --remote before every other argument")
}

impl Invocation {
    pub fn attaches(&self) -> bool {
        self.command.as_ref().is_none_or(Command::attaches)
    }

    pub fn from_args(args: &[String]) -> Result<Self, Failure> {
        Self::try_parse_from(std::iter::once("orca-tui").chain(args.iter().map(String::as_str))).map_err(|error| {
            let text = error.to_string();
            let before_usage =
                text.lines().take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
            let lines: Vec<&str> = before_usage.map(str::trim).filter(|line| !line.is_empty()).collect();
            Failure::usage(lines.join(" ").trim_start_matches("error: "))
        })
    }
}

#[derive(Clone, Debug, Subcommand)]
pub enum Command {
    /// Start a session
    New(New),
    /// Open a window, and print its pane's id
    NewWindow(NewWindow),
    /// Split a pane, and print the new pane's id
    Split(Split),
    /// Show a session in this terminal
    Attach(Attach),
    /// Detach the clients of a session, and leave everything running
    Detach(On),
    /// Start the sessions of a dotfile that are not running yet
    Up(Up),
    /// Print a session as a dotfile that makes it again
    Export(On),
    /// For .profile: attach if this is an SSH login on a terminal, outside any multiplexer
    Autostart,
    /// List the sessions
    Ls,
    /// List the panes, or those of one session or window
    Panes(Panes),
    /// Describe the server
    Status,
    /// End a session, a window or a pane; with --yes, remove its agents' finished worktrees too
    Kill(Kill),
    /// Rename a session, a window or a pane
    Rename(Rename),
    /// Move the focus to another pane
    Focus(Focus),
    /// Show another window of the session
    Window(Step),
    /// Show another session
    Session(Step),
    /// Resize a pane
    Resize(Resize),
    /// Let a pane fill its window, or put it back
    Zoom(On),
    /// Exchange two panes
    Swap(Swap),
    /// Arrange a window's panes
    Layout(Layout),
    /// Move a pane to a window of its own
    Break(On),
    /// Move a pane beside another
    Join(Join),
    /// Save the sessions, and stop the server and every pane
    KillServer,
    /// Start the server, and restore the saved sessions
    StartServer,
    /// Hand the running panes to the binary that is now on disk
    Upgrade(Upgrade),
    /// Type into a pane
    SendKeys(SendKeys),
    /// Print a pane's screen
    Capture(Capture),
    /// Scroll, search and copy in a pane's history
    CopyMode(CopyMode),
    /// Paste what was last copied
    Paste(On),
    /// Open a list, a menu or a prompt in the attached terminal
    Show(Show),
    /// Keep an agent's conversation on its account
    Keep(Keep),
    /// Let a kept conversation follow the selected account again
    Release(Subject),
    /// List the kept conversations
    Kept,
    /// Start a pane's program again; an agent goes on with its conversation
    Restart(Restart),
    /// End an agent's process, and hold its place
    Sleep(On),
    /// Start a sleeping agent again
    Wake(On),
    /// Continue an agent's conversation on another account
    Move(Move),
    /// Turn a terminal agent into a chat, or back, on the same conversation
    Convert(Convert),
    /// List, add, select and remove accounts
    #[command(subcommand)]
    Account(AccountCommand),
    /// Show how much of each account's limits is used
    Usage,
    /// List past conversations of both providers, newest first
    History(History),
    /// Print a conversation as Markdown; from a key, open it to read and answer
    Transcript(Subject),
    /// List the restores that a limit held back
    Refused,
    /// Send a prompt to an agent
    Prompt(Prompt),
    /// Wait until an agent is in a state, or a pane's program has exited
    Wait(Wait),
    /// Print every change as a line of JSON, until the server stops
    Events {
        /// This reader is coming back after the server changed.
        #[arg(long, hide = true)]
        again: bool,
    },
    /// Remove agents' git worktrees
    #[command(subcommand)]
    Worktree(WorktreeCommand),
    /// Run an agent in this terminal, on the right account
    Run(Run),
    /// Print the claude and codex functions that call "orca-tui run"
    ShellInit { shell: Shell },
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ManPage {
    Config,
}

#[derive(Clone, Debug, Subcommand)]
pub enum WorktreeCommand {
    /// Remove worktrees that hold no uncommitted or unmerged work; their branches stay
    Remove {
        /// The worktrees' folders
        #[arg(required = true, value_name = "FOLDER")]
        folders: Vec<PathBuf>,
    },
}

impl Command {
    pub fn attaches(&self) -> bool {
        matches!(
            self,
            Self::Attach(_)
                | Self::New(New { detached: false, .. })
                | Self::Up(Up { detached: false, dry_run: false, .. })
        )
    }

    /// Whether a read-only client may run it.
    pub fn only_looks(&self) -> bool {
        self.leaves_size() && !matches!(self, Self::NewWindow(_)) || matches!(self, Self::Focus(_) | Self::CopyMode(_))
    }

    /// Leaving a window, or looking at a list, is no use of it, and does not give it the client's size.
    pub fn leaves_size(&self) -> bool {
        matches!(
            self,
            Self::Detach(_)
                | Self::Window(_)
                | Self::NewWindow(_)
                | Self::Session(_)
                | Self::Show(_)
                | Self::Transcript(_)
        )
    }
}

#[derive(Clone, Debug, Args)]
pub struct Panes {
    #[command(flatten)]
    pub on: On,
    /// Those of every host in the config too
    #[arg(long, conflicts_with = "target")]
    pub all_hosts: bool,
}

#[derive(Clone, Debug, Default, Args)]
pub struct On {
    /// A pane (%3, or its name), a window (api:1, api:tests) or a session (api)
    #[arg(short, long)]
    pub target: Option<String>,
}

#[derive(Clone, Debug, Default, Args)]
pub struct Launch {
    /// Start in this folder
    #[arg(short, long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Name the pane
    #[arg(long)]
    pub name: Option<Name>,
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
    /// The command to run instead of a shell, or the agent's arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub words: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenAs {
    #[default]
    Terminal,
    Chat,
}

#[derive(Clone, Copy, Debug, Default, Args)]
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
    pub fn asked(self) -> Option<OpenAs> {
        self.chat.then_some(OpenAs::Chat).or(self.terminal.then_some(OpenAs::Terminal))
    }
}

#[derive(Clone, Debug, Args)]
pub struct Convert {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub mode: Mode,
}

#[derive(Clone, Debug, Default, Args)]
pub struct New {
    /// Stay detached, and print the pane's id
    #[arg(short)]
    pub detached: bool,
    /// Attach if the session exists
    #[arg(short = 'A')]
    pub attach_if_exists: bool,
    /// Name the session
    #[arg(short, value_name = "NAME")]
    pub session: Option<Name>,
    /// Width until a client attaches
    #[arg(short = 'x', value_parser = clap::value_parser!(u16).range(1..=i64::from(Size::MAX.cols)))]
    pub cols: Option<u16>,
    /// Height until a client attaches
    #[arg(short = 'y', value_parser = clap::value_parser!(u16).range(1..=i64::from(Size::MAX.rows)))]
    pub rows: Option<u16>,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Clone, Debug, Args)]
pub struct NewWindow {
    #[command(flatten)]
    pub on: On,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
    /// Name the window
    #[arg(short = 'n', value_name = "NAME")]
    pub window_name: Option<Name>,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Clone, Copy, Debug, Args)]
#[group(multiple = false)]
pub struct Side {
    /// To the right
    #[arg(long)]
    pub right: bool,
    /// Below (the default)
    #[arg(long)]
    pub down: bool,
}

#[derive(Clone, Debug, Args)]
pub struct Split {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub side: Side,
    /// Leave the focus where it is
    #[arg(short)]
    pub detached: bool,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Clone, Debug, Default, Args)]
pub struct Attach {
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
}

#[derive(Clone, Debug, Args)]
pub struct Up {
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

#[derive(Clone, Copy, Debug, Args)]
#[group(multiple = false)]
pub struct Scope {
    /// Act on the target's window
    #[arg(long)]
    pub window: bool,
    /// Act on the target's session
    #[arg(long)]
    pub session: bool,
}

#[derive(Clone, Debug, Args)]
pub struct Kill {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub scope: Scope,
    /// Ask first
    #[arg(long)]
    pub ask: bool,
}

#[derive(Clone, Debug, Args)]
pub struct Rename {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub scope: Scope,
    /// The new name; a key binding without one prompts for it
    pub name: Option<Name>,
}

#[derive(Clone, Debug, Args)]
#[command(group(ArgGroup::new("which").args(["left", "right", "up", "down", "next", "previous", "last", "attention"])))]
#[command(arg_required_else_help = true)]
pub struct Focus {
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

#[derive(Clone, Debug, Args)]
pub struct Step {
    #[command(flatten)]
    pub on: On,
    /// "next", "previous", "last", or a number or name
    pub which: String,
}

#[derive(Clone, Debug, Args)]
#[command(group(ArgGroup::new("how").required(true).multiple(true).args(["left", "right", "up", "down", "cols", "rows"])))]
pub struct Resize {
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

#[derive(Clone, Debug, Args)]
#[command(group(ArgGroup::new("other").required(true).args(["with", "next", "previous"])))]
pub struct Swap {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, serde::Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayoutName {
    EvenHorizontal,
    EvenVertical,
    MainHorizontal,
    MainVertical,
    Tiled,
}

#[derive(Clone, Debug, Args)]
pub struct Layout {
    #[command(flatten)]
    pub on: On,
    /// [default: the one after the window's last]
    pub name: Option<LayoutName>,
}

#[derive(Clone, Debug, Args)]
pub struct Join {
    #[command(flatten)]
    pub on: On,
    /// The pane to split
    #[arg(long, value_name = "TARGET")]
    pub to: String,
    #[command(flatten)]
    pub side: Side,
}

#[derive(Clone, Debug, Args)]
pub struct Upgrade {
    /// The process that began the upgrade, which the new server answers for.
    #[arg(long, hide = true)]
    pub from: Option<u32>,
}

#[derive(Clone, Debug, Args)]
pub struct SendKeys {
    #[command(flatten)]
    pub on: On,
    /// Send every word as text
    #[arg(short)]
    pub literal: bool,
    /// tmux's key names (Enter, C-c, M-x, S-Enter); other words are sent as text
    #[arg(required = true, value_name = "KEY")]
    pub keys: Vec<String>,
}

#[derive(Clone, Debug, Args)]
pub struct Capture {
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

#[derive(Clone, Debug, Args)]
pub struct CopyMode {
    #[command(flatten)]
    pub on: On,
    /// Begin a page up
    #[arg(long)]
    pub page_up: bool,
}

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
    /// Every agent, those that want attention first
    Agents,
    /// Past conversations
    History,
    /// The accounts on which the agent could continue
    Move,
    /// Recent messages
    Messages,
}

#[derive(Clone, Debug, Args)]
pub struct Show {
    #[command(flatten)]
    pub on: On,
    pub view: View,
}

#[derive(Clone, Debug, Args)]
pub struct Subject {
    #[command(flatten)]
    pub on: On,
    /// A conversation, which need not be open
    #[arg(long, value_name = "PROVIDER:ID", conflicts_with = "target")]
    pub conversation: Option<Conversation>,
}

#[derive(Clone, Debug, Args)]
pub struct Keep {
    #[command(flatten)]
    pub subject: Subject,
    /// Keep it on this account from its next start
    #[arg(long)]
    pub account: Option<String>,
}

#[derive(Clone, Debug, Args)]
pub struct Restart {
    #[command(flatten)]
    pub on: On,
    /// Answer an "Account switched" prompt with "Always restart", which sets on_switch in the config
    #[arg(long)]
    pub always: bool,
}

#[derive(Clone, Debug, Args)]
pub struct Move {
    #[command(flatten)]
    pub on: On,
    /// The account to continue on [default: the one that the pane offers]
    #[arg(long)]
    pub account: Option<String>,
}

#[derive(Clone, Debug, Subcommand)]
pub enum AccountCommand {
    /// List the accounts, with who is signed in to each
    List,
    /// Add an account, and sign in through the provider's own CLI
    Add(AddAccount),
    /// Choose the account on which agents that follow will next start
    Select {
        #[command(flatten)]
        account: NamedAccount,
        /// Restart those agents too, each as soon as it is idle
        #[arg(long)]
        restart: bool,
    },
    /// Sign in to an account
    Login {
        #[command(flatten)]
        account: NamedAccount,
        /// More arguments for the provider's sign-in
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Sign out of an account and forget it; no conversation is deleted
    Remove(NamedAccount),
    /// Rename an account
    Rename {
        #[command(flatten)]
        account: NamedAccount,
        /// The new name
        new: Name,
    },
}

#[derive(Clone, Debug, Args)]
pub struct NamedAccount {
    pub provider: Provider,
    /// The account's name
    pub name: String,
}

#[derive(Clone, Debug, Args)]
pub struct AddAccount {
    pub provider: Provider,
    /// What to call it
    pub name: Name,
    /// Do not sign in now
    #[arg(long)]
    pub no_login: bool,
    /// Adopt a folder that exists; it is separate, and never changed
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Share no conversations with other accounts
    #[arg(long)]
    pub separate: bool,
    /// Reach Claude through this gateway, with a key from stdin
    #[arg(long, value_name = "URL", conflicts_with = "home")]
    pub gateway: Option<String>,
    /// The gateway's model
    #[arg(long, requires = "gateway")]
    pub model: Option<String>,
    /// Get the gateway's key from this shell command at each launch
    #[arg(long, value_name = "CMD", requires = "gateway")]
    pub key_command: Option<String>,
    /// More arguments for the provider's sign-in
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Clone, Debug, Args)]
pub struct History {
    /// Only those begun in this folder or below it
    #[arg(long)]
    pub here: bool,
    /// Words to look for in titles and folders
    pub query: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=MAX_TIMEOUT_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0 to a year's")
}

#[derive(Clone, Debug, Args)]
pub struct Prompt {
    #[command(flatten)]
    pub on: On,
    /// Wait for the turn to end, and print the reply
    #[arg(long)]
    pub wait: bool,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The prompt was sent as this turn before the server changed.
    #[arg(long, hide = true)]
    pub sent_as: Option<u64>,
    /// The prompt, or - to read it from stdin
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    State(AgentState),
    Exited,
}

impl ValueEnum for Until {
    fn value_variants<'a>() -> &'a [Self] {
        use AgentState::*;
        &[
            Self::State(Starting),
            Self::State(Idle),
            Self::State(Working),
            Self::State(Blocked),
            Self::State(Done),
            Self::State(Error),
            Self::State(Limited),
            Self::Exited,
        ]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}

impl Until {
    pub fn name(self) -> &'static str {
        match self {
            Self::State(state) => state.name(),
            Self::Exited => "exited",
        }
    }
}

#[derive(Clone, Debug, Args)]
pub struct Wait {
    #[command(flatten)]
    pub on: On,
    /// Any of these, separated by commas
    #[arg(long, required = true, value_delimiter = ',', value_name = "STATE")]
    pub until: Vec<Until>,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, Args)]
pub struct Run {
    pub provider: Provider,
    /// Run on this account
    #[arg(long)]
    pub account: Option<String>,
    /// The agent's arguments
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Clone, Debug, Subcommand)]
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
