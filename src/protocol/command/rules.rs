//! What holds for each command, whoever runs it. A new command has to be given its place in each `match`.

use super::{AccountCommand, Command, LaunchArgs, NewArgs, UpArgs};
use crate::protocol::Provider;

impl Command {
    /// Whether it ends by showing a session in its caller's terminal.
    pub fn attaches(&self) -> bool {
        matches!(
            self,
            Self::Attach(_)
                | Self::New(NewArgs { detached: false, .. })
                | Self::Up(UpArgs { detached: false, dry_run: false, .. })
        )
    }

    /// Whether its caller's environment may go to a pane or to a CLI.
    pub fn may_run_programs(&self) -> bool {
        matches!(
            self,
            Self::New(_)
                | Self::NewWindow(_)
                | Self::Split(_)
                | Self::Attach(_)
                | Self::Up(_)
                | Self::StartServer
                | Self::Restart(_)
                | Self::Wake(_)
                | Self::Move(_)
                | Self::Convert(_)
                | Self::Prompt(_)
                | Self::Continue(_)
                | Self::Land(_)
                | Self::Popup(_)
                | Self::Account(_)
                | Self::Usage
                | Self::Agents
                | Self::Doctor
        )
    }

    /// What it runs in a new pane, if it makes one.
    pub fn launch(&self) -> Option<&LaunchArgs> {
        match self {
            Self::New(new) => Some(&new.launch),
            Self::NewWindow(new) => Some(&new.launch),
            Self::Split(split) => Some(&split.launch),
            _ => None,
        }
    }

    /// The provider whose CLI it names.
    pub fn provider(&self) -> Option<Provider> {
        match self {
            Self::Account(AccountCommand::Add(add)) => Some(add.provider),
            _ => self.launch()?.agent,
        }
    }

    /// Whether a read-only client may run it. Such a client changes nothing but what it is looking at.
    pub fn only_looks(&self) -> bool {
        match self {
            // These move the client.
            Self::Window(_) | Self::Session(_) | Self::Focus(_) | Self::Table { .. } => true,
            Self::Detach(detach) => !detach.others,
            // Each of its commands is asked about by itself.
            Self::Tmux(_) => true,
            // These open something that only this client sees.
            Self::Show(_) | Self::Sidebar(_) | Self::Transcript(_) | Self::CopyMode(_) | Self::Search { .. } => true,
            Self::Changes(changes) => !changes.pager,
            Self::New(_)
            | Self::NewWindow(_)
            | Self::Split(_)
            | Self::Attach(_)
            | Self::Up(_)
            | Self::Export(_)
            | Self::Autostart
            | Self::Ls
            | Self::Panes(_)
            | Self::Status
            | Self::Kill(_)
            | Self::Rename(_)
            | Self::Resize(_)
            | Self::Zoom(_)
            | Self::Swap(_)
            | Self::Layout(_)
            | Self::Break(_)
            | Self::Join(_)
            | Self::MoveWindow(_)
            | Self::SwapWindow(_)
            | Self::Popup(_)
            | Self::Buffer(_)
            | Self::SendPrefix { .. }
            | Self::Sync(_)
            | Self::Pipe(_)
            | Self::ClearHistory(_)
            | Self::KillServer
            | Self::StartServer
            | Self::Upgrade(_)
            | Self::SendKeys(_)
            | Self::Capture(_)
            | Self::Paste(_)
            | Self::PasteImage
            | Self::Keep(_)
            | Self::Release(_)
            | Self::Kept
            | Self::Restart(_)
            | Self::Sleep(_)
            | Self::Wake(_)
            | Self::Move(_)
            | Self::Convert(_)
            | Self::Account(_)
            | Self::Usage
            | Self::History(_)
            | Self::Refused
            | Self::Prompt(_)
            | Self::Answer(_)
            | Self::Continue(_)
            | Self::Wait(_)
            | Self::Events { .. }
            | Self::Comments(_)
            | Self::Land(_)
            | Self::Worktree(_)
            | Self::Run(_)
            | Self::ShellInit { .. }
            | Self::Config(_)
            | Self::Completions { .. }
            | Self::Agents
            | Self::Doctor
            | Self::Man { .. } => false,
        }
    }

    /// Whether its key leaves the window at the size that it has. Any other key gives it the size of the client.
    pub fn leaves_size(&self) -> bool {
        match self {
            // Leaving a window is no use of it.
            Self::Detach(_) | Self::Window(_) | Self::NewWindow(_) | Self::Session(_) => true,
            // Nor is looking at something that covers it.
            Self::Show(_) | Self::Transcript(_) | Self::Changes(_) | Self::Search { .. } | Self::Table { .. } => true,
            // These are about other panes, or see to the size themselves.
            Self::Answer(_) | Self::Continue(_) | Self::Sidebar(_) => true,
            Self::New(_)
            | Self::Split(_)
            | Self::Attach(_)
            | Self::Up(_)
            | Self::Export(_)
            | Self::Autostart
            | Self::Ls
            | Self::Panes(_)
            | Self::Status
            | Self::Kill(_)
            | Self::Rename(_)
            | Self::Focus(_)
            | Self::Resize(_)
            | Self::Zoom(_)
            | Self::Swap(_)
            | Self::Layout(_)
            | Self::Break(_)
            | Self::Join(_)
            | Self::MoveWindow(_)
            | Self::SwapWindow(_)
            | Self::Popup(_)
            | Self::Buffer(_)
            | Self::SendPrefix { .. }
            | Self::Sync(_)
            | Self::Pipe(_)
            | Self::ClearHistory(_)
            | Self::KillServer
            | Self::StartServer
            | Self::Upgrade(_)
            | Self::SendKeys(_)
            | Self::Capture(_)
            | Self::CopyMode(_)
            | Self::Tmux(_)
            | Self::Paste(_)
            | Self::PasteImage
            | Self::Keep(_)
            | Self::Release(_)
            | Self::Kept
            | Self::Restart(_)
            | Self::Sleep(_)
            | Self::Wake(_)
            | Self::Move(_)
            | Self::Convert(_)
            | Self::Account(_)
            | Self::Usage
            | Self::History(_)
            | Self::Refused
            | Self::Prompt(_)
            | Self::Wait(_)
            | Self::Events { .. }
            | Self::Comments(_)
            | Self::Land(_)
            | Self::Worktree(_)
            | Self::Run(_)
            | Self::ShellInit { .. }
            | Self::Config(_)
            | Self::Completions { .. }
            | Self::Agents
            | Self::Doctor
            | Self::Man { .. } => false,
        }
    }
}
