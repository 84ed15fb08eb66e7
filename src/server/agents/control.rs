//! `restart`, `sleep`, `wake` and `move`.

use std::sync::Arc;

use super::Offer;
use crate::config::OnSwitch;
use crate::protocol::command::{MoveArgs, On, RestartArgs, ShowArgs, View};
use crate::protocol::{AccountId, Failure, PaneId};
use crate::server::Server;
use crate::server::commands::{Call, DONE, Outcome, Reply};
use crate::server::panes::{Admitted, AfterEnd, Kind, Process};

impl Server {
    pub(in crate::server) fn restart(&mut self, call: &Call, restart: &RestartArgs) -> Reply {
        let id = self.pane_of(self.named_target(call, &restart.on)?)?;
        self.environment_near(id, &call.env);
        let is_offered = self.pane(id)?.plans.offer == Some(Offer::Switch);
        if restart.always {
            return if is_offered {
                self.always_restart(call)
            } else {
                Err(Failure::failed(format!("{id} shows no \"Account switched\" prompt")))
            };
        }
        if is_offered && call.by_key {
            self.consider_switch(&[id], OnSwitch::Restart);
            return DONE;
        }
        if let Some(question) = self.what_would_be_lost(call, id, "Restart") {
            return Ok(Outcome::Ask(question));
        }
        self.pane_mut(id)?.plans.follows_switch |= is_offered;
        self.start_again(id, None)?;
        self.answer_when_started(call, id)
    }

    /// A key is easily pressed by mistake, so it asks before it ends anything that is under way.
    fn what_would_be_lost(&mut self, call: &Call, id: PaneId, verb: &str) -> Option<String> {
        let is_busy =
            self.panes.get(&id)?.is_running() && self.activity(id).is_none_or(|activity| activity.busy().is_some());
        let label = self.panes.get(&id)?.label();
        (call.by_key && !call.confirmed && is_busy)
            .then(|| format!("{verb} {label:?}? What it is doing now, and anything typed into it, is lost."))
    }

    fn always_restart(&mut self, call: &Call) -> Reply {
        self.config.agents.on_switch = OnSwitch::Restart;
        let asked: Vec<PaneId> =
            self.panes.iter().filter(|(_, pane)| pane.plans.offer == Some(Offer::Switch)).map(|(&id, _)| id).collect();
        self.consider_switch(&asked, OnSwitch::Restart);
        let (file, call) = (self.config_file.clone(), Arc::clone(call));
        let said = format!("Set on_switch = \"restart\" in {}.", file.path.display());
        self.events.offload(
            move || file.set_always_restart(),
            move |server, written| server.answer(&call, written.map(|()| Outcome::Said(said))),
        );
        Ok(Outcome::Later)
    }

    /// The start is admitted before the old process is ended. With no process, a refusal stays on the pane.
    pub(super) fn start_again(&mut self, id: PaneId, moving_to: Option<AccountId>) -> Result<(), Failure> {
        match self.admit_again(id, moving_to.as_ref()) {
            Ok(_) => self.end_process(id, AfterEnd::Start { moving_to }),
            Err(refusal) => {
                if !self.pane(id)?.has_process() && moving_to.is_none() {
                    self.refuse(id, refusal.clone());
                }
                return Err(refusal);
            }
        }
        Ok(())
    }

    pub(in crate::server) fn sleep(&mut self, call: &Call, on: &On) -> Reply {
        let id = self.target_agent(call, on)?;
        if let Some(question) = self.what_would_be_lost(call, id, "Put to sleep") {
            return Ok(Outcome::Ask(question));
        }
        self.end_process(id, AfterEnd::Sleep);
        self.answer_when_started(call, id)
    }

    pub(in crate::server) fn wake(&mut self, call: &Call, on: &On) -> Reply {
        let id = self.target_agent(call, on)?;
        self.environment_near(id, &call.env);
        let pane = self.pane(id)?;
        if !pane.is_running() && !matches!(pane.process, Process::Starting(_)) {
            self.start_again(id, None)?;
        }
        self.answer_when_started(call, id)
    }

    pub(super) fn check_conversation_is_known(&self, id: PaneId) -> Result<(), Failure> {
        if self.ledger.record(id).is_some_and(|record| record.conversation.is_none())
            && self.pane(id)?.agent.as_ref().is_some_and(|agent| agent.turns > 0)
        {
            return Err(Failure::refused(format!(
                "the conversation of {id} is not known, so it cannot be continued; are its hooks turned off?"
            )));
        }
        Ok(())
    }

    pub(in crate::server) fn move_agent(&mut self, call: &Call, to: &MoveArgs) -> Reply {
        let id = self.target_agent(call, &to.on)?;
        self.environment_near(id, &call.env);
        let (pane, record) = (self.pane(id)?, self.ledger.record(id).cloned());
        let account = match (&to.account, &pane.plans.offer, &pane.saved.kind) {
            (Some(name), _, Kind::Agent { provider, .. }) => self.ledger.accounts.named(*provider, name)?,
            (None, Some(Offer::Move(account) | Offer::Back(account)), _) => account.clone(),
            _ if call.by_key => return self.show(call, &ShowArgs { on: to.on.clone(), view: View::Move }),
            _ => return Err(Failure::usage("name the account with --account; \"orca-tui account list\" lists them")),
        };
        let stays = |record: &crate::accounts::LaunchRecord| {
            record.account.as_ref() == Some(&account)
                && self.ledger.keep_of(record).is_none_or(|keep| keep.account == account)
        };
        if pane.is_running() && record.as_ref().is_some_and(stays) {
            return Ok(Outcome::Said(format!("{id} is on {} already.", self.ledger.accounts.label(&account))));
        }
        self.check_conversation_is_known(id)?;
        let Admitted::Agent(admitted) = self.admit_again(id, Some(&account))? else { return DONE };
        let gateway = Self::first_gateway(record.as_ref(), &admitted.0)
            .filter(|_| !call.confirmed && (call.by_key || call.terminal.is_some()));
        let question = gateway.map(|host| format!("{host} will receive this whole conversation. Continue there?"));
        if let Some(question) = question.or_else(|| self.what_would_be_lost(call, id, "Move")) {
            return Ok(Outcome::Ask(question));
        }
        let was_limited =
            self.pane(id)?.live_agent().is_some_and(|agent| agent.state == crate::protocol::AgentState::Limited);
        let plans = &mut self.pane_mut(id)?.plans;
        plans.continue_when_ready = was_limited && plans.offer == Some(Offer::Move(account.clone()));
        self.end_process(id, AfterEnd::Start { moving_to: Some(account) });
        self.wait_for_move(call, id)
    }
}
