//! What is told of a pane, and which events lie between two such tellings.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::mux::{Session, Window};
use crate::protocol::{AgentState, Name, PaneId};
use crate::supervisor::{Pane, PaneStatus};

/// The fields of a pane's events.
#[derive(Clone, PartialEq, Serialize)]
pub struct Facts {
    #[serde(flatten)]
    pub whereabouts: Location,
    #[serde(flatten)]
    pub status: Arc<PaneStatus>,
}

/// Where a pane is, and what it is called.
#[derive(Clone, PartialEq, Serialize)]
pub struct Location {
    pane: String,
    name: Option<Name>,
    session: Name,
    window: u32,
    window_name: Option<Name>,
    focused: bool,
    cwd: PathBuf,
}

impl Location {
    /// `pane` is `None` for one that closed in the same step as it opened.
    pub fn of(session: &Session, window: &Window, id: PaneId, pane: Option<&Pane>) -> Self {
        Self {
            pane: id.to_string(),
            name: pane.and_then(|pane| pane.name.clone()),
            session: session.name.clone(),
            window: window.index,
            window_name: window.name.clone(),
            focused: window.focus == id,
            cwd: pane.map_or(&*session.cwd, Pane::folder).into(),
        }
    }
}

/// An event of a pane.
#[derive(Serialize)]
pub struct PaneEvent<'a> {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(flatten)]
    facts: &'a Facts,
    /// What the field that the event is about held before.
    #[serde(skip_serializing_if = "Option::is_none")]
    previous: Option<Value>,
}

impl PaneEvent<'_> {
    /// Whether it tells again, after a restart, how a turn ended. No hook runs for that twice.
    pub fn is_repeat(&self) -> bool {
        let status = &self.facts.status;
        status.is_carried_over && status.state.is_some_and(|state| state.name() == self.name)
    }
}

pub fn changes<'a>(before: Option<&'a Facts>, now: Option<&'a Facts>) -> Vec<PaneEvent<'a>> {
    match (before, now) {
        (Some(before), Some(now)) => {
            let event = |(name, previous)| PaneEvent { name, facts: now, previous: Some(previous) };
            differences(before, now).into_iter().map(event).collect()
        }
        (None, Some(facts)) => vec![PaneEvent { name: "opened", facts, previous: None }],
        (Some(facts), None) => vec![PaneEvent { name: "closed", facts, previous: None }],
        (None, None) => Vec::new(),
    }
}

fn differences(before: &Facts, now: &Facts) -> Vec<(&'static str, Value)> {
    let mut events = Vec::new();
    let was_focused = before.whereabouts.focused;
    if before.whereabouts != (Location { focused: was_focused, ..now.whereabouts.clone() }) {
        events.push(("changed", Value::Null));
    }
    if now.whereabouts.focused && !was_focused {
        events.push(("focused", Value::Null));
    }

    let before = &before.status;
    let now = &now.status;
    if before.account_id.is_some() && now.account_id.is_some() && before.account_id != now.account_id {
        events.push(("moved", json!(before.account)));
    }
    if before.conversation != now.conversation && now.conversation.is_some() {
        events.push(("conversation", json!(before.conversation)));
    }
    if before.kept_on != now.kept_on && now.provider.is_some() {
        events.push((if now.kept_on.is_some() { "kept" } else { "released" }, json!(before.kept_on)));
    }
    if before.process != now.process || before.reason != now.reason {
        events.push((now.process.name(), json!(before.process)));
    }
    let id_of = |status: &PaneStatus| status.question.as_ref().map(|question| question.id.clone());
    if before.state != now.state || (now.question.is_some() && id_of(before) != id_of(now)) {
        events.push((now.state.map_or("ended", AgentState::name), json!(before.state)));
    } else if before.waits && !now.waits {
        events.push(("seen", Value::Null));
    }
    events
}
