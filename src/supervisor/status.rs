//! What is told of a pane. Changes are found by comparing it with what was told last, so no change can go untold.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::effect::Effect;
use super::life::Life;
use super::pane::Pane;
use super::resident::Resident;
use crate::accounts::{KeepStatus, Ledger};
use crate::agents::registry;
use crate::protocol::question::Question;
use crate::protocol::{AccountId, AgentState, ConversationId, PaneId, ProcessState, Provider};

/// A pane's process and agent, with the names that `events` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PaneStatus {
    pub process: ProcessState,
    /// Why it was refused, or how it exited.
    pub reason: Option<String>,
    pub provider: Option<Provider>,
    pub state: Option<AgentState>,
    pub conversation: Option<ConversationId>,
    pub account: Option<String>,
    /// A renamed account is still the same one.
    #[serde(skip)]
    pub account_id: Option<AccountId>,
    pub keep: Option<KeepStatus>,
    pub kept_on: Option<String>,
    pub task: Option<String>,
    pub waits: bool,
    #[serde(serialize_with = "as_scripts_read_it")]
    pub question: Option<Arc<Question>>,
    /// Its state was told of before, under an earlier process.
    #[serde(skip)]
    pub is_carried_over: bool,
    /// Its present process has begun a turn.
    #[serde(skip)]
    pub has_worked: bool,
}

#[expect(clippy::ref_option, reason = "serde passes the field so")]
fn as_scripts_read_it<S: Serializer>(question: &Option<Arc<Question>>, serializer: S) -> Result<S::Ok, S::Error> {
    question.as_deref().map(Question::as_json).serialize(serializer)
}

impl PaneStatus {
    pub fn of(id: PaneId, pane: &Pane, ledger: &Ledger) -> Self {
        let reason = match &pane.life {
            Life::Refused(why) | Life::Exited(why) => Some(why.clone()),
            _ => None,
        };
        let agent = pane.agent.as_ref();
        let record = if pane.agent.is_some() { ledger.record(id) } else { None };
        let account_id = record.and_then(|record| record.account.clone());
        let keep = record.and_then(|record| ledger.keep_of(record));
        Self {
            process: pane.life.state(),
            reason,
            provider: record.map(|record| record.provider),
            state: agent.map(Resident::state),
            conversation: record.and_then(|record| record.conversation.clone()),
            account: account_id.as_ref().and_then(|id| ledger.accounts.name(id)).map(String::from),
            account_id,
            keep: record.map(|record| ledger.keep_status(record, pane.life.run().is_some())),
            kept_on: keep.map(|keep| ledger.kept_on_name(keep).into()),
            task: agent.and_then(|agent| agent.gist.task()).map(String::from),
            waits: agent.is_some_and(Resident::waits),
            question: agent.and_then(Resident::question).cloned(),
            is_carried_over: agent.is_some_and(Resident::is_carried_over),
            has_worked: agent.is_some_and(|agent| agent.turn.turns > 0),
        }
    }
}

/// What was last told.
#[derive(Default)]
pub struct Told {
    panes: BTreeMap<PaneId, Arc<PaneStatus>>,
    selected: BTreeMap<Provider, AccountId>,
}

impl Told {
    pub fn status(&self, pane: PaneId) -> Option<&Arc<PaneStatus>> {
        self.panes.get(&pane)
    }

    /// Adds an effect for each difference between then and now.
    pub fn catch_up(&mut self, panes: &BTreeMap<PaneId, Pane>, ledger: &Ledger, effects: &mut Vec<Effect>) {
        for (pane, before) in self.panes.extract_if(.., |id, _| !panes.contains_key(id)) {
            effects.push(Effect::Changed { pane, before: Some(before), now: None });
        }
        for (&id, pane) in panes {
            let status = PaneStatus::of(id, pane, ledger);
            if self.panes.get(&id).is_none_or(|before| **before != status) {
                let now = Arc::new(status);
                let before = self.panes.insert(id, Arc::clone(&now));
                effects.push(Effect::Changed { pane: id, before, now: Some(now) });
            }
        }
        for provider in registry::with_accounts(&ledger.accounts) {
            let selected = ledger.accounts.selected(provider);
            let before = self.selected.insert(provider, selected.clone());
            if before.is_some_and(|before| before != selected) {
                effects.push(Effect::Selected(provider, ledger.accounts.name(&selected).map(String::from)));
            }
        }
    }
}
