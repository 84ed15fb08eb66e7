//! Opening, restarting, waking, moving and converting a pane at the user's request, and putting it to sleep.

use super::activity::{activity, check_has_terminal};
use super::decide::Decided;
use super::draft::{Draft, new_chat};
use super::errands::Asker;
use super::fleet::Fleet;
use super::life::{Attempt, Cause, Mover};
use super::lives::{Admission, Lives};
use super::pane::Pane;
use super::pending::Handling;
use super::refusal::Refusal;
use super::request::Manner;
use super::resident::{AfterSwitch, Offer};
use super::saved::{Restored, SavedPane};
use super::step::Step;
use super::ticket::{Answer, Halt, Ticket};
use super::tracking::check_can_come_back;
use super::waiters::Goal;
use crate::agents::abilities::{Ability, require};
use crate::protocol::command::OpenAs;
use crate::protocol::{AccountId, AgentState, PaneId, Program};

const WHAT_IS_LOST: &str = "What it is doing now, and anything typed into it, is lost.";

/// Carries out one request about one pane.
pub struct Controls<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub ticket: Ticket,
    pub id: PaneId,
}

/// Adds a pane that has not started.
pub fn add_pane(fleet: &mut Fleet, id: PaneId, draft: &Draft) {
    fleet.panes.insert(id, draft.to_pane());
    if let Some(record) = &draft.record {
        fleet.ledger.open(id, record.clone());
    }
}

impl<'s> Controls<'_, 's> {
    fn lives(&mut self) -> Lives<'_, 's> {
        Lives { fleet: self.fleet, step: self.step }
    }

    fn admit(&mut self, cause: &Cause) -> Result<Admission, Halt> {
        let id = self.id;
        check_has_terminal(self.fleet, self.step, id)?;
        let asker = Asker::Ticket(self.ticket);
        self.lives().admit(id, asker, cause)
    }

    /// Returns the attempt that is to be waited for.
    fn carry_out(&mut self, admission: Admission, cause: Cause) -> Ticket {
        let id = self.id;
        let attempt = Attempt::new(self.ticket, cause);
        self.lives().carry_out(id, admission, attempt)
    }

    fn start(&mut self, admission: Admission, cause: Cause) -> Handling {
        Handling::Waits(Goal::Started(self.id, self.carry_out(admission, cause)))
    }

    pub fn open(&mut self, draft: &Draft) -> Handling {
        add_pane(self.fleet, self.id, draft);
        self.fleet.publish(&mut self.step.effects);
        self.start(Admission::Begin(None), Cause::New)
    }

    pub fn open_sign_in(&mut self, program: &Program) -> Handling {
        let saved = SavedPane::new(None, self.step.settings.home.clone(), Restored::SignIn);
        self.fleet.panes.insert(self.id, Pane::new(saved));
        self.start(Admission::Begin(None), Cause::SignIn(program.clone()))
    }

    pub fn reopen(&mut self, draft: &Draft) -> Result<Handling, Halt> {
        self.fleet.agent(self.id)?;
        let record = draft.record.clone().ok_or(Refusal::RecordLost)?;
        let cause = Cause::Reopen(Box::new(record));
        let admission = self.admit(&cause)?;
        let agent = self.fleet.agent_mut(self.id)?;
        agent.first = draft.first.clone();
        agent.first_prompt = draft.prompt.clone().or(agent.first_prompt.take());
        Ok(self.start(admission, cause))
    }

    pub fn wake(&mut self) -> Result<Handling, Halt> {
        let Self { id, ticket, .. } = *self;
        Ok(Handling::Waits(Goal::Started(id, self.lives().wake(id, ticket)?)))
    }

    fn shows_switch_prompt(&self) -> bool {
        self.fleet.agent(self.id).is_ok_and(|agent| agent.offer == Some(Offer::Switch))
    }

    pub fn restart(&mut self, manner: Manner) -> Result<Handling, Halt> {
        self.check_can_come_back(manner)?;
        let follows_switch = self.shows_switch_prompt();
        if follows_switch && manner.by_key {
            self.fleet.agent_mut(self.id)?.restart_when_free();
            return Ok(Handling::Repeatable(Answer::Done));
        }
        if let Some(question) = self.question_of_loss(manner, "Restart") {
            return Ok(question);
        }
        let cause = if follows_switch { Cause::Switch } else { Cause::Restart };
        let admission = self.admit(&cause)?;
        Ok(self.start(admission, cause))
    }

    pub fn restart_all_asked(&mut self) -> Result<Handling, Halt> {
        if !self.shows_switch_prompt() {
            return Err(Refusal::NoSwitchPrompt(self.id).into());
        }
        for agent in self.fleet.panes.values_mut().filter_map(|pane| pane.agent.as_mut()) {
            if agent.offer == Some(Offer::Switch) || agent.after_switch == Some(AfterSwitch::Ask) {
                agent.restart_when_free();
            }
        }
        Ok(Handling::Repeatable(Answer::Done))
    }

    fn is_busy(&mut self) -> bool {
        let is_running = self.fleet.pane(self.id).is_ok_and(|pane| pane.life.is_running());
        is_running && activity(self.fleet, self.step, self.id).is_none_or(|activity| activity.busy().is_some())
    }

    /// A key is easily pressed by mistake, so it asks before it ends anything that is under way.
    fn question_of_loss(&mut self, manner: Manner, verb: &str) -> Option<Handling> {
        if !manner.by_key || manner.confirmed || !self.is_busy() {
            return None;
        }
        let foreground = self.step.glance.foreground_job(self.id);
        let label = self.fleet.pane(self.id).ok()?.label(foreground.as_deref());
        Some(Handling::Repeatable(Answer::Question(format!("{verb} {label:?}? {WHAT_IS_LOST}"))))
    }

    pub fn sleep(&mut self, manner: Manner) -> Result<Handling, Halt> {
        let id = self.id;
        self.fleet.agent(id)?;
        check_has_terminal(self.fleet, self.step, id)?;
        self.check_can_come_back(manner)?;
        if let Some(question) = self.question_of_loss(manner, "Put to sleep") {
            return Ok(question);
        }
        self.lives().sleep(id)?;
        Ok(Handling::Waits(Goal::Asleep(id)))
    }

    fn check_can_come_back(&self, manner: Manner) -> Result<(), Refusal> {
        if manner.confirmed && !manner.by_key { Ok(()) } else { check_can_come_back(self.fleet, self.id) }
    }

    pub fn move_to(&mut self, name: Option<&str>, manner: Manner) -> Result<Handling, Halt> {
        let id = self.id;
        let agent = self.fleet.agent(id)?;
        let ledger = &self.fleet.ledger;
        let to = match (name, &agent.offer) {
            (Some(name), _) => ledger.accounts.named(agent.provider, name)?,
            (None, Some(Offer::Move(account) | Offer::Back(account))) => account.clone(),
            (None, _) if manner.by_key => return Ok(Handling::Repeatable(Answer::ChooseAccount(id))),
            (None, _) => return Err(Refusal::AccountNotNamed.into()),
        };
        let takes_offer = agent.state() == AgentState::Limited && agent.offer == Some(Offer::Move(to.clone()));
        self.move_onto(to, takes_offer, manner)
    }

    /// If it `continues`, it is told to go on once it is there.
    pub fn move_onto(&mut self, to: AccountId, continues: bool, manner: Manner) -> Result<Handling, Halt> {
        let id = self.id;
        let ledger = &self.fleet.ledger;
        let stays = ledger.record(id).is_some_and(|record| {
            record.account.as_ref() == Some(&to) && ledger.keep_of(record).is_none_or(|keep| keep.account == to)
        });
        if stays && let Some(process) = self.fleet.live_agent(id).and(self.fleet.pane(id)?.life.process()) {
            if process.is_arriving {
                return Ok(Handling::Waits(Goal::Resumed(id, process.attempt)));
            }
            return Ok(Handling::Repeatable(Answer::Said(format!(
                "{id} is on {} already.",
                ledger.accounts.label(&to)
            ))));
        }
        let under_way = self.fleet.pane(id)?.life.attempt().map(|attempt| &attempt.cause);
        if self.fleet.ledger.record(id).is_some_and(|record| record.had_turn && record.account.as_ref() != Some(&to)) {
            require(self.fleet.agent(id)?.provider, Ability::Move)?;
        }
        let then_continue = continues || matches!(under_way, Some(Cause::Move { then_continue: true, .. }));
        check_can_come_back(self.fleet, id)?;

        let cause = Cause::Move { to, by: Mover::User, then_continue };
        let admission = self.admit(&cause)?;
        if let Some(question) =
            question_of_gateway(&admission, manner).or_else(|| self.question_of_loss(manner, "Move"))
        {
            return Ok(question);
        }
        Ok(Handling::Waits(Goal::Resumed(id, self.carry_out(admission, cause))))
    }

    pub fn convert(&mut self, mode: Option<OpenAs>, manner: Manner) -> Result<Handling, Halt> {
        let id = self.id;
        self.fleet.agent(id)?;
        // What it is cannot be told while a start may be changing that.
        if self.fleet.pane(id)?.life.attempt().is_some() {
            return Err(Halt::Waits);
        }
        let record = self.fleet.ledger.record(id).ok_or(Refusal::NoRecord(id))?;
        let is_chat = record.chat.is_some();
        let to_chat = mode.map_or(!is_chat, |mode| mode == OpenAs::Chat);
        if to_chat == is_chat {
            let kind = if is_chat { "chat" } else { "terminal" };
            return Ok(Handling::Repeatable(Answer::Said(format!("{id} is a {kind} already."))));
        }
        require(record.provider, Ability::Chat)?;
        let chat = to_chat.then(|| new_chat(self.step.config(), record.provider, &record.args));
        check_can_come_back(self.fleet, id)?;
        if !manner.confirmed && self.is_busy() {
            return Ok(Handling::Repeatable(Answer::Question(format!("Convert {id}? {WHAT_IS_LOST}"))));
        }
        let cause = Cause::Convert(chat);
        let admission = self.admit(&cause)?;
        Ok(self.start(admission, cause))
    }
}

/// A script that names a gateway is told what that means, but not asked.
fn question_of_gateway(admission: &Admission, manner: Manner) -> Option<Handling> {
    let Some(Decided::Agent(agent)) = admission.decision() else { return None };
    if manner.confirmed || !(manner.by_key || manner.has_terminal) {
        return None;
    }
    let question = format!("{} will receive this whole conversation. Continue there?", agent.new_gateway()?);
    Some(Handling::Repeatable(Answer::Question(question)))
}
