//! One agent in words, wherever it runs.

use std::sync::Arc;

use jiff::Timestamp;

use crate::accounts::{Accounts, KeepStatus};
use crate::changes::Counts;
use crate::mux::{Session, Window};
use crate::protocol::command::Order;
use crate::protocol::question::Question;
use crate::protocol::{Failure, HostName, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::canvas::Piece;
use crate::ui::status_line::{account_of, keep_of, look_of, state_of};
use crate::ui::{FarAgent, FarHost, PaneView, Scene, words};

/// Where an agent is. A host that lists none has an address with no pane.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: Option<HostName>,
    pub pane: Option<PaneId>,
}

impl Address {
    /// Its pane, if that is one of this server's.
    pub fn local(&self) -> Option<PaneId> {
        if self.host.is_none() { self.pane } else { None }
    }

    /// Has its server run these words.
    pub fn order(&self, args: Vec<String>) -> Result<Order, Failure> {
        match &self.host {
            Some(host) => Ok(Order::OnHost { host: host.clone(), args }),
            None => Order::parse(&args),
        }
    }
}

/// All that is shown of one agent.
#[derive(Clone)]
pub struct Entry {
    pub address: Address,
    pub sign: &'static str,
    pub state: String,
    pub tone: Tone,
    pub since: Option<Timestamp>,
    pub waits: bool,
    waits_since: Option<Timestamp>,
    /// Its pane's name and its task, or else its provider.
    pub title: String,
    pub question: Option<Arc<Question>>,
    /// What it asks, or else what it is doing.
    pub busy_with: Option<Piece>,
    /// Its host, session and window.
    pub place: String,
    pub provider: String,
    pub account: String,
    pub keep: Piece,
    pub is_kept: bool,
    pub is_cut_off: bool,
    pub folder: String,
    pub branch: Option<String>,
    pub context_percent: Option<u8>,
    pub counts: Option<Counts>,
}

/// Those that wait come first, the longest-waiting on top. The rest are in the order of their places.
pub fn entries(scene: &Scene<'_>) -> Vec<Entry> {
    let mut all = Vec::new();
    for (session, window, pane) in scene.mux.panes() {
        if let Some(entry) = scene.panes.view(pane).and_then(|view| Entry::here(scene, session, window, &view)) {
            all.push(entry);
        }
    }
    for FarHost { name, agents } in scene.hosts {
        match agents {
            None => all.push(Entry::of_host(name, ("…", "asking", Tone::Muted), None)),
            Some(Err(why)) => all.push(Entry::of_host(name, ("✗", "down", Tone::Danger), Some(why))),
            Some(Ok(agents)) if agents.is_empty() => {
                all.push(Entry::of_host(name, ("·", "no agent", Tone::Muted), None));
            }
            Some(Ok(agents)) => all.extend(agents.iter().map(|agent| Entry::far(name, agent))),
        }
    }
    all.sort_by_key(|entry| (!entry.waits, entry.waits_since));
    all
}

fn title(name: Option<&str>, task: Option<&str>, provider: &str) -> String {
    match (name, task) {
        (Some(name), Some(task)) => format!("{name}: {task}"),
        _ => name.or(task).unwrap_or(provider).into(),
    }
}

fn busy_with(question: Option<&Question>, doing: Option<&str>) -> Option<Piece> {
    match question {
        Some(question) => Some((question.headline(), Tone::Warning)),
        None => doing.map(|doing| (doing.into(), Tone::Busy)),
    }
}

impl Entry {
    fn here(scene: &Scene<'_>, session: &Session, window: &Window, view: &PaneView<'_>) -> Option<Self> {
        let agent = view.agent.as_ref()?;
        let (sign, state, tone) = state_of(view);
        Some(Self {
            address: Address { host: None, pane: Some(view.id) },
            sign,
            state: state.into(),
            tone,
            since: agent.since,
            waits: agent.waits,
            waits_since: agent.waits_since,
            title: title(scene.panes.pane_name(view.id), agent.task, view.label),
            question: agent.question.cloned(),
            busy_with: busy_with(agent.question.map(Arc::as_ref), agent.doing),
            place: format!("{}:{}", session.name, window.index),
            provider: agent.provider.name().into(),
            account: account_of(agent).replacen(Accounts::DEFAULT_LABEL, "default", 1),
            keep: keep_of(agent, true),
            is_kept: agent.keep != KeepStatus::Follows,
            is_cut_off: agent.was_cut_off,
            folder: words::folder(view.cwd, scene.home),
            branch: agent.branch.or(agent.checked_out).map(String::from),
            context_percent: agent.context_percent,
            counts: agent.counts,
        })
    }

    fn far(host: &HostName, agent: &FarAgent) -> Self {
        let state = if agent.is_cut_off && agent.state == "idle" { "cut off" } else { &agent.state };
        let (sign, tone) = look_of(state);
        let is_kept = agent.keep.starts_with("kept");
        Self {
            address: Address { host: Some(host.clone()), pane: Some(agent.id) },
            sign,
            state: state.into(),
            tone,
            since: agent.since,
            waits: agent.waits,
            waits_since: if agent.waits { agent.since } else { None },
            title: title(agent.name.as_deref(), agent.task.as_deref(), &agent.provider),
            question: agent.question.clone(),
            busy_with: busy_with(agent.question.as_deref(), agent.doing.as_deref()),
            place: format!("{host} {}", agent.place),
            provider: agent.provider.clone(),
            account: agent.account.clone(),
            keep: (agent.keep.clone(), if is_kept { Tone::Accent } else { Tone::Muted }),
            is_kept,
            is_cut_off: agent.is_cut_off,
            folder: agent.cwd.clone(),
            branch: agent.branch.clone(),
            context_percent: agent.context_percent,
            counts: agent.counts,
        }
    }

    fn of_host(host: &HostName, (sign, state, tone): (&'static str, &str, Tone), fault: Option<&String>) -> Self {
        Self {
            address: Address { host: Some(host.clone()), pane: None },
            sign,
            state: state.into(),
            tone,
            since: None,
            waits: false,
            waits_since: None,
            title: host.to_string(),
            question: None,
            busy_with: fault.map(|fault| (fault.clone(), Tone::Muted)),
            place: String::new(),
            provider: String::new(),
            account: String::new(),
            keep: (String::new(), Tone::Muted),
            is_kept: false,
            is_cut_off: false,
            folder: String::new(),
            branch: None,
            context_percent: None,
            counts: None,
        }
    }

    /// Its title, after its host if that is another.
    pub fn heading(&self) -> String {
        match &self.address {
            Address { host: Some(host), pane: Some(_) } => format!("{host} » {}", self.title),
            _ => self.title.clone(),
        }
    }

    /// Whether each of these words, in lower case, is somewhere in it.
    pub fn matches(&self, words: &[String]) -> bool {
        let Self { state, title, place, provider, account, keep: (keep, _), folder, .. } = self;
        let busy_with = self.busy_with.as_ref().map_or("", |(text, _)| text);
        let branch = self.branch.as_deref().unwrap_or_default();
        let pane = self.address.pane.map(|pane| pane.to_string()).unwrap_or_default();
        let all = format!("{state} {title} {busy_with} {place} {pane} {provider} {account} {keep} {folder} {branch}");
        let all = all.to_lowercase();
        words.iter().all(|word| all.contains(word))
    }
}
