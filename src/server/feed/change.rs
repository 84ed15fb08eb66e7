//! What is told of a pane, and which events lie between two such tellings.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::accounts::KeepStatus;
use crate::mux::{Session, Window};
use crate::protocol::{AccountId, AgentState, ConversationId, Name, PaneId, Provider};
use crate::server::Server;
use crate::server::panes::Process;
use crate::ui::ProcessState;

#[derive(Clone, PartialEq, Serialize)]
pub struct Facts {
    pane: String,
    name: Option<Name>,
    session: Name,
    window: u32,
    window_name: Option<Name>,
    focused: bool,
    cwd: PathBuf,
    process: ProcessState,
    /// Why it was refused, or how it exited.
    reason: Option<String>,
    provider: Option<Provider>,
    state: Option<AgentState>,
    conversation: Option<ConversationId>,
    account: Option<String>,
    /// A renamed account is still the same one.
    #[serde(skip)]
    account_id: Option<AccountId>,
    keep: Option<KeepStatus>,
    kept_on: Option<String>,
}

impl Server {
    pub(super) fn facts(&self, session: &Session, window: &Window, id: PaneId) -> Option<Facts> {
        let (pane, ledger) = (self.panes.get(&id)?, &self.ledger);
        let record = ledger.record(id).filter(|_| pane.agent.is_some());
        let account_id = record.and_then(|record| record.account.clone());
        Some(Facts {
            pane: id.to_string(),
            name: pane.saved.name.clone(),
            session: session.name.clone(),
            window: window.index,
            window_name: window.name.clone(),
            focused: window.focus == id,
            cwd: pane.cwd().into(),
            process: pane.state(),
            reason: if let Process::Refused(why) | Process::Exited(why) = &pane.process {
                Some(why.clone())
            } else {
                None
            },
            provider: record.map(|record| record.provider),
            state: pane.agent.as_ref().map(|agent| agent.state),
            conversation: record.and_then(|record| record.conversation.clone()),
            account: account_id.as_ref().and_then(|id| ledger.accounts.name(id)).map(String::from),
            account_id,
            keep: record.map(|record| ledger.keep_status(record, pane.has_process())),
            kept_on: record.and_then(|record| ledger.keep_of(record)).map(|keep| ledger.kept_on_name(keep).into()),
        })
    }
}

/// Each event's name, and its fields.
pub fn changes(before: Option<&Facts>, now: Option<&Facts>) -> Vec<(&'static str, Value)> {
    let (before, now) = match (before, now) {
        (Some(before), Some(now)) if before != now => (before, now),
        (None, Some(now)) => return vec![("opened", json!(now))],
        (Some(before), None) => return vec![("closed", json!(before))],
        _ => return Vec::new(),
    };
    let place = |facts: &Facts| json!([facts.name, facts.session, facts.window, facts.window_name, facts.cwd]);
    let has_moved = before.account_id.is_some() && now.account_id.is_some() && before.account_id != now.account_id;
    let events = [
        (place(before) != place(now)).then_some(("changed", Value::Null)),
        (now.focused && !before.focused).then_some(("focused", Value::Null)),
        has_moved.then(|| ("moved", json!(before.account))),
        (before.conversation != now.conversation && now.conversation.is_some())
            .then(|| ("conversation", json!(before.conversation))),
        (before.kept_on != now.kept_on && now.provider.is_some())
            .then(|| (if now.kept_on.is_some() { "kept" } else { "released" }, json!(before.kept_on))),
        (before.process != now.process || before.reason != now.reason)
            .then(|| (now.process.name(), json!(before.process))),
        (before.state != now.state).then(|| (now.state.map_or("ended", AgentState::name), json!(before.state))),
    ];
    let with_facts = |(event, previous)| {
        let mut fields = json!(now);
        fields["previous"] = previous;
        (event, fields)
    };
    events.into_iter().flatten().map(with_facts).collect()
}
