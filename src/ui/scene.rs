//! What the screen is drawn from.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use crate::accounts::usage::Usage;
use crate::accounts::{AccountKey, KeepStatus, Ledger};
use crate::agents::history::Past;
use crate::agents::registry;
use crate::changes::{Counts, OpenComment};
use crate::config::Config;
use crate::mux::{Mux, Names};
use crate::protocol::command::Command;
use crate::protocol::question::Question;
use crate::protocol::{AgentState, Conversation, PaneId, ProcessState, Provider, WindowId};
use crate::terminal::Screen;

/// All that drawing reads, borrowed from the server for one frame.
pub struct Scene<'a> {
    pub mux: &'a Mux,
    pub config: &'a Config,
    pub ledger: &'a Ledger,
    pub usage: &'a Usage,
    pub panes: &'a dyn Panes,
    /// As much of the past conversations as has been read.
    pub history: &'a [Past],
    pub said: &'a SaidSearch,
    pub hosts: &'a [FarHost],
    /// The agent CLIs that were found when they were last looked for.
    pub installed: &'a [Provider],
    pub messages: &'a [(Timestamp, String)],
    /// What the commands in the user's formats last printed.
    pub outputs: &'a HashMap<String, String>,
    /// Something wrong that lasts, such as a file that cannot be saved.
    pub trouble: Option<&'a str>,
    /// The client is as narrow as a phone.
    pub narrow: bool,
    pub home: &'a Path,
    pub now: Timestamp,
}

/// The past conversations in which some words were said, as far as they have been searched.
#[derive(Default)]
pub struct SaidSearch {
    pub query: String,
    pub found: HashSet<Conversation>,
    pub is_under_way: bool,
}

/// Another host of the config, and what it last said.
pub struct FarHost {
    pub name: crate::protocol::HostName,
    /// `None` until it has answered; else its agents, or why it is down.
    pub agents: Option<Result<Vec<FarAgent>, String>>,
}

/// In that host's own words, since it may run another version.
pub struct FarAgent {
    pub id: PaneId,
    pub place: String,
    pub state: String,
    pub account: String,
    pub keep: String,
    pub cwd: String,
    pub name: Option<String>,
    pub provider: String,
    pub branch: Option<String>,
    pub task: Option<String>,
    pub doing: Option<String>,
    pub question: Option<Arc<Question>>,
    pub since: Option<Timestamp>,
    pub waits: bool,
    pub is_cut_off: bool,
    pub context_percent: Option<u8>,
    pub counts: Option<Counts>,
}

/// What drawing may ask about a pane.
pub trait Panes: Names {
    fn view(&self, pane: PaneId) -> Option<PaneView<'_>>;
    /// Whoever draws has brought the shown panes' screens up to date first.
    fn screen(&self, pane: PaneId) -> Option<Screen<'_>>;
    fn banner(&self, pane: PaneId) -> Option<Banner>;
    fn needs_status(&self, pane: PaneId) -> bool;
    /// Those of a review, which its agent has not got yet.
    fn comments(&self, pane: PaneId) -> &[OpenComment];

    /// A variable or an option of tmux's. `shown` is the window that counts as current, if not its session's.
    fn variable(&self, pane: PaneId, shown: Option<WindowId>, name: &str) -> Option<String>;
    /// Whether its agent wants a person.
    fn waits(&self, pane: PaneId) -> bool;
}

/// What is shown of a pane, apart from its screen.
#[derive(Clone, Debug)]
pub struct PaneView<'a> {
    pub id: PaneId,
    /// Its name, else its program's.
    pub label: &'a str,
    pub cwd: &'a Path,
    pub process: ProcessState,
    pub agent: Option<AgentView<'a>>,
    /// What was last done to it automatically, and why.
    pub note: Option<&'a str>,
    pub rang_bell: bool,
    pub has_activity: bool,
}

/// What is shown of a pane's agent.
#[derive(Clone, Debug)]
pub struct AgentView<'a> {
    pub provider: Provider,
    pub state: AgentState,
    /// `None` if no account owns its folder, or it has not started yet.
    pub account: Option<AccountKey>,
    pub account_label: &'a str,
    pub uses_key: bool,
    /// Of the linked worktree that it is in.
    pub branch: Option<&'a str>,
    pub is_chat: bool,
    /// Who is signed in to its account in place of the owner.
    pub stranger: Option<&'a str>,
    /// The word for an agent that is not kept, and yet does not follow the selection.
    pub stays: Option<&'static str>,
    /// Its last turn never ended.
    pub was_cut_off: bool,
    pub task: Option<&'a str>,
    pub since: Option<Timestamp>,
    pub waits: bool,
    pub waits_since: Option<Timestamp>,
    pub doing: Option<&'a str>,
    pub question: Option<&'a Arc<Question>>,
    pub reply: Option<&'a str>,
    pub context_percent: Option<u8>,
    /// How much its checkout has changed.
    pub counts: Option<Counts>,
    /// The branch of its folder, in any kind of checkout.
    pub checked_out: Option<&'a str>,
    pub keep: KeepStatus,
    pub kept_on: Option<&'a str>,
}

impl PaneView<'_> {
    pub fn waits(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.waits)
    }

    /// How much its state calls for the user, the most first, whether or not they have looked. `None` if it does not.
    pub fn attention(&self) -> Option<u8> {
        match (self.process, self.agent.as_ref()?.state) {
            (ProcessState::Running, AgentState::Blocked) => Some(0),
            (ProcessState::Running | ProcessState::Sleeping, AgentState::Error | AgentState::Limited) => Some(1),
            (ProcessState::Running | ProcessState::Sleeping, AgentState::Done) => Some(2),
            (ProcessState::Refused | ProcessState::Exited, _) => Some(3),
            _ => self.agent.as_ref()?.was_cut_off.then_some(2),
        }
    }
}

/// A notice on a pane, which takes no keys of its own from a running program.
#[derive(Clone, Debug, PartialEq)]
pub struct Banner {
    pub title: String,
    pub text: String,
    pub choices: Vec<BannerChoice>,
    pub is_error: bool,
}

/// One of the things that a banner offers.
#[derive(Clone, Debug, PartialEq)]
pub struct BannerChoice {
    pub keys: String,
    pub label: &'static str,
    /// What a click runs.
    pub command: Option<Command>,
}

impl Scene<'_> {
    /// Every pane that has an agent, in every session.
    pub fn agents(&self) -> impl Iterator<Item = PaneView<'_>> {
        self.mux.panes().filter_map(|(_, _, pane)| self.panes.view(pane)).filter(|view| view.agent.is_some())
    }

    /// How many of these panes' agents want a person.
    pub fn count_waiting(&self, panes: impl IntoIterator<Item = PaneId>) -> usize {
        panes.into_iter().filter(|&pane| self.panes.waits(pane)).count()
    }

    /// How many agents are on an account, and how many of those are kept.
    pub fn agents_on(&self, key: &AccountKey) -> (usize, usize) {
        let on_it = self.agents().filter_map(|view| view.agent).filter(|agent| agent.account.as_ref() == Some(key));
        on_it.fold((0, 0), |(all, kept), agent| (all + 1, kept + usize::from(agent.keep != KeepStatus::Follows)))
    }
}

impl Scene<'_> {
    /// The CLIs to choose from, which are never none. Choosing one that is not installed tells how to get it.
    pub fn offered_clis(&self) -> Vec<Provider> {
        let mut offered = registry::all();
        if offered.iter().any(|provider| self.installed.contains(provider)) {
            offered.retain(|provider| self.installed.contains(provider));
        }
        offered
    }
}
