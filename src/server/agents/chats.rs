//! What the server does for chats alone: `convert`, the retry at a limit, and the offer after a turn was cut off.

use jiff::Timestamp;

use super::Offer;
use crate::accounts::{ChatRecord, balance};
use crate::input::encode_paste;
use crate::protocol::command::{ConvertArgs, OpenAs};
use crate::protocol::message::ModelChoice;
use crate::protocol::{AgentState, Failure, PaneId, Provider};
use crate::server::Server;
use crate::server::commands::{Call, Outcome, Reply};
use crate::terminal::Modes;
use crate::ui::words;

impl Server {
    pub(in crate::server) fn is_chat(&self, id: PaneId) -> bool {
        self.panes.get(&id).is_some_and(|pane| pane.agent.is_some())
            && self.ledger.record(id).is_some_and(|record| record.chat.is_some())
    }

    /// The config's model and effort, but for those that the agent's own arguments set.
    pub(in crate::server) fn new_chat(&self, provider: Provider, args: &[String]) -> ChatRecord {
        let (config, given) =
            (self.config.agents.of(provider), crate::agents::cli(provider).read_arguments(args).choice);
        let choice =
            ModelChoice { model: given.model.or(config.model.clone()), effort: given.effort.or(config.effort.clone()) };
        ChatRecord { choice, in_turn: false }
    }

    pub(in crate::server) fn convert(&mut self, call: &Call, convert: &ConvertArgs) -> Reply {
        let id = self.target_agent(call, &convert.on)?;
        self.environment_near(id, &call.env);
        let before = self.ledger.record(id).cloned().ok_or(Failure::refused(format!("{id} has no launch record")))?;
        let to_chat = convert.mode.asked().map_or(before.chat.is_none(), |mode| mode == OpenAs::Chat);
        if to_chat == before.chat.is_some() {
            return Ok(Outcome::Said(format!("{id} is a {} already.", if to_chat { "chat" } else { "terminal" })));
        }
        self.check_conversation_is_known(id)?;
        if !call.confirmed && self.activity(id).is_some_and(|activity| activity.busy().is_some()) {
            return Ok(Outcome::Ask(format!(
                "Convert {id}? What it is doing now, and anything typed into it, is lost."
            )));
        }
        let chat = to_chat.then(|| self.new_chat(before.provider, &before.args));
        if let Some(record) = self.ledger.record_mut(id) {
            (record.chat, record.pinned) = (chat, record.account.clone());
        }
        if let Err(refusal) = self.admit_again(id, None) {
            self.ledger.record_mut(id).into_iter().for_each(|record| *record = before.clone());
            return Err(refusal);
        }
        self.start_again(id, None)?;
        self.answer_when_started(call, id)
    }

    /// Saved, so that after a power cut the user can be told which chats were at work.
    pub(in crate::server) fn note_chat_turn(&mut self, id: PaneId, in_turn: bool) {
        if self.ledger.record(id).and_then(|record| record.chat.as_ref()).is_some_and(|chat| chat.in_turn != in_turn) {
            self.ledger
                .record_mut(id)
                .and_then(|record| record.chat.as_mut())
                .into_iter()
                .for_each(|chat| chat.in_turn = in_turn);
            self.changed = true;
        }
    }

    /// A chat's turn begins before its CLI has stored it, so one that dies in its first may have no transcript to lose.
    pub(in crate::server) fn on_chat_died(&mut self, id: PaneId) {
        let in_first_turn = self
            .panes
            .get(&id)
            .and_then(|pane| pane.agent.as_ref())
            .is_some_and(|agent| agent.turns == 1 && agent.is_in_turn());
        if let Some(record) = (in_first_turn && self.is_chat(id)).then(|| self.ledger.record_mut(id)).flatten() {
            record.had_turn &= record.transcript.as_ref().is_some_and(|transcript| transcript.is_file());
        }
    }

    /// As a paste with no Enter, which also suits an agent that has become a terminal.
    pub(super) fn give_back_draft(&mut self, id: PaneId) {
        if let Some(draft) = self.panes.get_mut(&id).and_then(|pane| pane.plans.draft.take()) {
            let _ = self.type_into(id, &encode_paste(&draft, &Modes { bracketed_paste: true, ..Modes::default() }));
        }
    }

    /// For when a restore is over.
    pub(in crate::server) fn cut_off_chats(&self, among: &[PaneId]) -> Option<String> {
        let offered =
            self.panes.iter().filter(|(id, pane)| among.contains(id) && pane.plans.offer == Some(Offer::Continue));
        let ids: Vec<String> = offered.map(|(id, _)| id.to_string()).collect();
        Some(format!(
            "{} cut off in mid-turn: {}. Nothing was sent again; \"orca-tui prompt -t {} continue\" goes on.",
            words::count(ids.len(), "chat"),
            ids.join(", "),
            ids.first()?
        ))
    }

    /// Whether a prompt that the limit refused may yet be sent on another account.
    pub(super) fn awaits_retry(&self, id: PaneId) -> bool {
        self.config.balance.retry_on_limit
            && self.panes.get(&id).is_some_and(|pane| {
                pane.live_agent().is_some_and(|agent| {
                    let was_the_retry = pane.plans.is_retry && agent.turns == 1;
                    agent.state == AgentState::Limited && agent.unanswered.is_some() && !was_the_retry
                })
            })
    }

    pub(super) fn review_retry(&mut self, id: PaneId, now: Timestamp) {
        let Some(provider) = self.ledger.record(id).map(|record| record.provider).filter(|_| self.awaits_retry(id))
        else {
            return;
        };
        let mut tenant = self.tenant(id, now).filter(|tenant| !tenant.bound);
        // A chat's draft goes with it.
        tenant.iter_mut().for_each(|tenant| tenant.activity.has_draft = false);
        if tenant.is_some() && self.decision_awaits_readings(provider, true) {
            return;
        }
        let candidates = self.candidates(provider, self.panes.get(&id).map_or(&[], |pane| &pane.plans.refused_by));
        let to = tenant
            .as_ref()
            .and_then(|tenant| balance::destination(tenant, &candidates, &self.config.balance, now))
            .cloned();
        let prompt = self.panes.get_mut(&id).and_then(|pane| pane.agent.as_mut()?.unanswered.take());
        self.changed = true;
        let Some((to, tenant)) = to.zip(tenant) else { return };
        let accounts = &self.ledger.accounts;
        let note = format!("retried on {}: {} hit its limit", accounts.label(&to), accounts.label(&tenant.account));
        if self.act(id, note, |server| server.start_again(id, Some(to))) {
            self.panes
                .get_mut(&id)
                .into_iter()
                .for_each(|pane| (pane.first.prompt, pane.plans.retries_next) = (prompt.clone(), true));
            self.waiters.iter_mut().for_each(|waiter| waiter.follow_retry(id));
        }
    }
}
