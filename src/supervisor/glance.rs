//! What the supervisor may look at in the middle of a step.

use std::sync::Arc;

use super::clock::Monotonic;
use crate::agents::Shown;
use crate::protocol::{Env, PaneId, Provider};

/// What must be true at the moment of acting, and so cannot arrive as an input. None of it may block.
pub trait Glance {
    fn composer(&mut self, pane: PaneId, provider: Provider) -> ComposerState;

    /// What the screen says, of a CLI that sends no status reports.
    fn shown_state(&mut self, pane: PaneId, provider: Provider) -> Option<Shown>;

    /// The permission mode that the agent shows, if it shows one. `before` is the one on record, of which a part may last.
    fn permission_mode(&mut self, pane: PaneId, provider: Provider, before: Option<&str>) -> Option<String>;

    /// When the user, or `send-keys`, last typed into the pane.
    fn last_input(&self, pane: PaneId) -> Option<Monotonic>;

    /// What the shell is doing in which the agent with this process id was typed.
    fn shell_jobs(&self, pane: PaneId, agent: u32) -> ShellJobs;

    /// The name of the job that has the pane's terminal.
    fn foreground_job(&self, pane: PaneId) -> Option<String>;

    /// It changes whenever the screen may have.
    fn screen_revision(&self, pane: PaneId) -> u64;

    /// The screen's text, with no blank rows at the end.
    fn screen_rows(&mut self, pane: PaneId) -> Vec<String>;

    /// The last line on the screen that is not empty.
    fn last_line(&mut self, pane: PaneId) -> String;

    /// The environment of the pane's session, or with no pane, of any.
    fn environment(&self, pane: Option<PaneId>) -> Arc<Env>;

    fn prominence(&self, pane: PaneId) -> Prominence;

    /// Why memory is critically short, if it is.
    fn memory_pressure(&self) -> Option<String>;

    fn has_light_background(&self) -> bool;

    /// Whether any client is attached.
    fn is_watched(&self) -> bool;

    fn random(&mut self) -> u128;
}

/// What a terminal agent shows where a prompt is typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComposerState {
    Empty,
    /// A draft, or something other than the composer.
    Occupied,
    LimitDialog,
    /// Nothing is known of how its CLI draws.
    Unreadable,
}

/// The other work of a shell that an agent was typed in.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShellJobs {
    /// The agent was suspended, and has left the terminal to the shell.
    pub agent_is_away: bool,
    pub has_others: bool,
}

/// How soon the user will look at a pane. A restore starts the least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prominence {
    pub is_hidden: bool,
    pub in_other_session: bool,
    pub in_other_window: bool,
    /// Its place among all panes, in the order of sessions, windows and layouts.
    pub position: usize,
}
