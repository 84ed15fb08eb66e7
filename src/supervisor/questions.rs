//! Works out what an agent asks just now: from its requests, else from its screen.

use std::sync::Arc;
use std::time::Duration;

use super::activity::last_input;
use super::clock::Monotonic;
use super::fleet::Fleet;
use super::life::Life;
use super::requests::{RequestNews, Requests, SETTLING, Stage};
use super::resident::Resident;
use super::step::Step;
use crate::agents::dialog::{self, Moment, ShownPart};
use crate::agents::transcript::revealed;
use crate::protocol::question::{AskingId, Question, QuestionKind, Route};
use crate::protocol::{AgentState, PaneId, RunId};

/// A CLI says that it is blocked at about the time that its hook says on what, and that it draws its dialog.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);
const SCREEN_RECHECK: Duration = Duration::from_millis(25);
const UNREADABLE: &str = "It asks something in its pane.";

/// The moment that a terminal agent is at, if it can have a dialog open then that it does not report.
pub fn quiet_moment(agent: &Resident) -> Option<Moment> {
    let moment = match agent.turn.state {
        AgentState::Starting => Moment::Start,
        AgentState::Done => Moment::AfterTurn,
        // Any key makes it idle, even one that only moves the dialog's cursor.
        AgentState::Idle if agent.stint.requests.question.is_some() || agent.attention.has_finished_unseen() => {
            Moment::AfterTurn
        }
        AgentState::Idle
        | AgentState::Working
        | AgentState::Blocked
        | AgentState::Error
        | AgentState::Limited
        | AgentState::Unknown => {
            return None;
        }
    };
    dialog::of(agent.provider).may_hide_one_at(moment).then_some(moment)
}

pub fn take_news(fleet: &mut Fleet, step: &mut Step<'_>, run: RunId, news: RequestNews) {
    let Some(id) = fleet.pane_of_agent(run) else { return };
    let now = step.now.steady;
    let Some(Questioning { agent: Resident { stint, turn, .. }, .. }) = Questioning::of(fleet, step, id) else {
        return;
    };
    match news {
        RequestNews::Made(asking) => {
            stint.requests.add(&asking, turn.state == AgentState::Blocked, stint.gateway_key.as_slice());
        }
        RequestNews::Delivered(request) => stint.requests.on_delivered(request, now),
        RequestNews::Abandoned(request) => stint.requests.on_abandoned(request),
    }
    refresh(fleet, step, id);
}

/// Brings a pane's question up to date.
pub fn refresh(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) {
    if let Some(mut questioning) = Questioning::of(fleet, step, id) {
        questioning.drop_settled();
        questioning.release_hidden();
        let question = questioning.find();
        questioning.agent.stint.requests.question = question;
    }
}

struct Questioning<'a, 's> {
    id: PaneId,
    agent: &'a mut Resident,
    is_chat: bool,
    typed_at: Option<Monotonic>,
    step: &'a mut Step<'s>,
}

impl<'a, 's> Questioning<'a, 's> {
    /// `None` unless the pane's agent has a process that is staying.
    fn of(fleet: &'a mut Fleet, step: &'a mut Step<'s>, id: PaneId) -> Option<Self> {
        let is_chat = fleet.is_chat(id);
        let pane = fleet.panes.get_mut(&id)?;
        if !matches!(pane.life, Life::Spawning(..) | Life::Running(_)) {
            return None;
        }
        let typed_at = last_input(id, pane, step);
        Some(Self { id, agent: pane.agent.as_mut()?, is_chat, typed_at, step })
    }

    fn requests(&mut self) -> &mut Requests {
        &mut self.agent.stint.requests
    }

    fn is_blocked(&self) -> bool {
        self.agent.turn.state == AgentState::Blocked
    }

    fn drop_settled(&mut self) {
        let is_blocked = self.is_blocked();
        let requests = &mut self.agent.stint.requests;
        let mut settled = Vec::new();
        for request in &requests.open {
            let is_settled = match request.stage {
                // Among several, the CLI stays blocked, and does not say which it has done with.
                Stage::Delivered(_) if request.route == Route::HeldUnseen || !is_blocked || requests.open.len() > 1 => {
                    true
                }
                Stage::Released(_) if request.was_shown => false,
                _ => request.stage.since().is_some_and(|since| self.step.has_passed(since, SETTLING)),
            };
            if is_settled {
                settled.push(request.id);
            }
        }
        requests.close(|request| settled.contains(&request.id));
    }

    /// Whoever looks at the pane must find a dialog there.
    fn release_hidden(&mut self) {
        for request in &mut self.agent.stint.requests.open {
            if request.route == Route::HeldUnseen
                && request.stage == Stage::Open
                && (!request.can_be_answered() || !self.step.glance.prominence(self.id).is_hidden)
            {
                request.release(self.step.now.steady);
            }
        }
    }

    fn find(&mut self) -> Option<Arc<Question>> {
        let is_blocked = self.is_blocked();
        let moment = if self.is_chat { None } else { quiet_moment(self.agent) };
        let requests = self.requests();
        let mut held = requests.open.iter().filter(|request| request.route != Route::Keys);
        let held = held.find(|request| is_blocked || request.route == Route::HeldUnseen);
        let held = held.and_then(|request| request.next_part()).cloned();
        if held.is_some() || !is_blocked {
            requests.unknown_since = None;
            requests.is_awaited = false;
            requests.on_screen = None;
        }
        if held.is_some() || (!is_blocked && moment.is_none()) {
            requests.read_at = None;
            requests.lost_at = None;
            return held;
        }

        let revision = self.step.glance.screen_revision(self.id);
        let requests = self.requests();
        if requests.read_at.replace(revision) == Some(revision) && !requests.is_awaited {
            return requests.question.clone();
        }
        let rows = self.step.glance.screen_rows(self.id);
        let question = match moment {
            Some(moment) => {
                let Some(top) = dialog::of(self.agent.provider).find_unreported(&rows, moment) else {
                    return self.await_redraw();
                };
                self.requests().lost_at = None;
                Some(self.only_for_pane(&rows[top..]))
            }
            None => self.read_dialog(&rows),
        };
        self.requests().read_at = Some(revision);
        question
    }

    /// Only a key closes a dialog. After a resize it is gone from the screen for a moment, and still open.
    fn await_redraw(&mut self) -> Option<Arc<Question>> {
        let now = self.step.now.steady;
        let question = self.requests().question.clone()?;
        let lost_at = *self.requests().lost_at.get_or_insert(now);
        let was_typed_in = self.typed_at.is_some_and(|at| now.since(at) < REQUEST_PATIENCE);
        if was_typed_in || self.step.has_passed(lost_at, REQUEST_PATIENCE) {
            self.requests().lost_at = None;
            return None;
        }
        self.requests().read_at = None;
        Some(question)
    }

    /// For a CLI that is blocked, with no request that has a holder.
    fn read_dialog(&mut self, rows: &[String]) -> Option<Arc<Question>> {
        let shown = dialog::of(self.agent.provider).find_request(rows, &self.agent.stint.requests.parts_by_keys());
        if let Some(question) = self.follow_dialog(shown) {
            self.requests().unknown_since = None;
            self.requests().is_awaited = false;
            return Some(question);
        }
        let now = self.step.now.steady;
        let since = *self.requests().unknown_since.get_or_insert(now);
        let expects_request = self.is_chat || !self.requests().calls.is_empty() || !self.requests().open.is_empty();
        let is_awaited = expects_request && !self.step.has_passed(since, REQUEST_PATIENCE);
        self.requests().is_awaited = is_awaited;
        if !is_awaited {
            let top = dialog::of(self.agent.provider).top_of_any(rows);
            return Some(self.only_for_pane(&rows[top..]));
        }
        self.step.wake_at(now.plus(SCREEN_RECHECK));
        // A dialog that is only being drawn again is still the question, unless it has been answered.
        let requests = self.requests();
        let is_open = |question: &Arc<Question>| requests.place_of(&question.id).is_some();
        requests.question.clone().filter(is_open)
    }

    /// Closes the requests that the dialog has left behind, and returns the part that it shows.
    fn follow_dialog(&mut self, shown: Option<ShownPart>) -> Option<Arc<Question>> {
        let place = shown.as_ref().map(|shown| (shown.request, shown.part));
        let requests = self.requests();
        requests.on_screen.clone_from(&shown);
        requests.close(|request| match request.stage {
            Stage::Pressed(part, _) => place != Some((request.id, part)) && part + 1 == request.parts.len(),
            _ => request.route == Route::Keys && request.was_shown && place.is_some_and(|(id, _)| id != request.id),
        });
        for request in &mut requests.open {
            if matches!(request.stage, Stage::Pressed(part, _) if place != Some((request.id, part))) {
                request.stage = Stage::Open;
                requests.question = None;
            }
        }
        let shown = shown?;
        let request = requests.get_mut(shown.request)?;
        request.was_shown = true;
        let part = request.parts.get_mut(shown.part)?;
        if part.always != shown.always {
            Arc::make_mut(part).always = shown.always;
        }
        Some(Arc::clone(part))
    }

    /// It keeps its id while its words change, since nothing is answered by that.
    fn only_for_pane(&mut self, rows: &[String]) -> Arc<Question> {
        let said = Some(dialog::text_of(rows)).filter(|text| !text.is_empty());
        let text = said.or(self.agent.turn.blocked_on.clone()).unwrap_or(UNREADABLE.into());
        let text = revealed(&text.replace('\u{a0}', " "), self.agent.stint.gateway_key.as_slice());
        let id = match &self.agent.stint.requests.question {
            Some(before) if before.kind == QuestionKind::Other => before.id.clone(),
            _ => AskingId(self.step.glance.random() as u64).of_part(0),
        };
        Arc::new(Question { id, text, ..Question::default() })
    }
}
