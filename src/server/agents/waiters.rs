//! Commands that wait for an agent: `wait`, `prompt`, and the end of a `move`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::agents::{Agent, TurnEnd};
use crate::input::encode_paste;
use crate::protocol::command::{PromptArgs, Until, WaitArgs, spelled};
use crate::protocol::{AgentState, Failure, PaneId};
use crate::server::commands::{Call, DONE, Outcome, Reply};
use crate::server::events::Timer;
use crate::server::panes::Process;
use crate::server::{ConnectionId, Server};
use crate::terminal::Modes;

const MAX_PROMPT_BYTES: usize = 1 << 20;
/// An agent that has not reported by then is showing something that reports nothing, such as a sign-in.
const START_PATIENCE: Duration = Duration::from_secs(60);
/// An agent can report `idle` before it has drawn its composer.
const DRAFT_PATIENCE: Duration = Duration::from_secs(2);
const DRAFT_RECHECK: Duration = Duration::from_millis(25);
const BEGIN_PATIENCE: Duration = Duration::from_secs(15);
/// The hook with a turn's reply can come a little after the turn's end.
const REPLY_PATIENCE: Duration = Duration::from_secs(5);

pub struct Waiter {
    call: Call,
    pane: PaneId,
    goal: Goal,
    deadline: Option<Instant>,
    /// When it was first held up by what holds it up now.
    stuck_since: Option<Instant>,
}

enum Goal {
    State(Vec<Until>),
    Send {
        text: String,
        wait: bool,
    },
    /// The prompt has been typed, and should become this turn.
    Turn {
        number: u64,
        wait: bool,
    },
    Moved,
}

impl Waiter {
    pub fn connection(&self) -> ConnectionId {
        self.call.connection
    }

    /// The turn that it waits for is sent again, as the first of the pane's next process.
    pub fn follow_retry(&mut self, pane: PaneId) {
        if let (true, Goal::Turn { number, .. }) = (self.pane == pane, &mut self.goal) {
            (*number, self.stuck_since) = (1, None);
        }
    }

    pub fn is_prompting(&self, pane: PaneId) -> bool {
        self.pane == pane && matches!(self.goal, Goal::Send { .. } | Goal::Turn { .. })
    }
}

/// Starts the clock on a hold-up if it is not running. Gives the time that is left, if any is.
fn patience_left(stuck_since: &mut Option<Instant>, patience: Duration) -> Option<Duration> {
    patience.checked_sub(stuck_since.get_or_insert_with(Instant::now).elapsed())
}

fn check_prompt(text: &str, is_chat: bool) -> Result<(), Failure> {
    let fault = match text.trim_start().chars().next() {
        None => "the prompt is empty",
        _ if text.len() > MAX_PROMPT_BYTES => "the prompt is over the limit of 1 MiB; put it in a file, and name that",
        Some('!') if !is_chat => {
            "an agent runs a line that begins with \"!\" as a shell command; reword it, or use send-keys if that is what you want"
        }
        _ => return Ok(()),
    };
    Err(Failure::usage(fault))
}

impl Server {
    fn add_waiter(&mut self, call: &Call, pane: PaneId, goal: Goal, timeout: Option<Duration>) -> Reply {
        self.waiters.push(Waiter {
            call: Arc::clone(call),
            pane,
            goal,
            deadline: timeout.map(|timeout| Instant::now() + timeout),
            stuck_since: None,
        });
        self.advance_waiters();
        Ok(Outcome::Later)
    }

    pub(in crate::server) fn wait(&mut self, call: &Call, wait: WaitArgs) -> Reply {
        // A quick command's pane may have closed before anyone could wait for it.
        let closed = wait.on.target.as_ref().and_then(|text| text.parse().ok()).filter(|&id| self.mux.has_had(id));
        let id = closed.map_or_else(|| self.pane_of(self.named_target(call, &wait.on)?), Ok)?;
        self.resume_with(call.connection, call.args.clone());
        self.add_waiter(call, id, Goal::State(wait.until), wait.timeout)
    }

    pub(in crate::server) fn prompt(&mut self, call: &Call, prompt: PromptArgs) -> Reply {
        let id = self.target_agent(call, &prompt.on)?;
        if let Some(number) = prompt.sent_as {
            self.resume_with(call.connection, call.args.clone());
            return self.add_waiter(call, id, Goal::Turn { number, wait: prompt.wait }, prompt.timeout);
        }
        let text = if prompt.text == "-" { call.stdin.clone().unwrap_or_default() } else { prompt.text };
        check_prompt(&text, self.is_chat(id))?;
        if matches!(self.pane(id)?.process, Process::Sleeping | Process::Queued) {
            self.environment_near(id, &call.env);
            self.start(id, None);
        }
        self.add_waiter(call, id, Goal::Send { text: text.trim().into(), wait: prompt.wait }, prompt.timeout)
    }

    pub(super) fn wait_for_move(&mut self, call: &Call, id: PaneId) -> Reply {
        self.add_waiter(call, id, Goal::Moved, None)
    }

    pub(super) fn fail_moves(&mut self, id: PaneId, why: &str) {
        let failed: Vec<Waiter> =
            self.waiters.extract_if(.., |waiter| waiter.pane == id && matches!(waiter.goal, Goal::Moved)).collect();
        failed.iter().for_each(|waiter| {
            self.answer(&waiter.call, Err(Failure::refused(format!("{why}; it stays where it was"))))
        });
    }

    /// One paste and Enter. The space keeps a last word such as `$name` from opening a completion that takes the Enter.
    pub(super) fn submit(&mut self, id: PaneId, text: &str) -> Result<(), Failure> {
        let ends_in_mention = text.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with(['$', '@']));
        let text = format!("{text}{}", if ends_in_mention { " " } else { "" });
        let paste = encode_paste(&text, &Modes { bracketed_paste: true, ..Modes::default() });
        self.type_into(id, &[&paste, &b"\r"[..]].concat())
    }

    pub(in crate::server) fn advance_waiters(&mut self) {
        // Advancing one can change an agent and so come back here; the list is out of reach meanwhile.
        let mut waiting: Vec<Waiter> = Vec::new();
        for mut waiter in std::mem::take(&mut self.waiters) {
            let is_behind = waiting.iter().any(|earlier| earlier.is_prompting(waiter.pane));
            let left = waiter.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            match self.advance(&mut waiter, is_behind) {
                Some(reply) => self.answer(&waiter.call, reply),
                None if left.is_some_and(|left| left.is_zero()) => {
                    self.answer(&waiter.call, Err(self.timeout_of(&waiter)))
                }
                None => {
                    left.into_iter().for_each(|left| self.timers.set_within(Timer::Waiters, left));
                    waiting.push(waiter);
                }
            }
        }
        self.waiters.splice(0..0, waiting);
    }

    fn timeout_of(&self, waiter: &Waiter) -> Failure {
        let (id, pane) = (waiter.pane, self.panes.get(&waiter.pane));
        let state =
            pane.map_or("closed", |pane| pane.live_agent().map_or(pane.state().name(), |agent| agent.state.name()));
        let sent = match waiter.goal {
            Goal::Send { .. } => "; the prompt was not sent",
            Goal::Turn { .. } => "; the prompt was sent, and its turn goes on",
            _ => "",
        };
        Failure::timed_out(format!("timed out while {id} is {state}{sent}"))
    }

    /// Why a pane will never have what a waiter wants.
    fn dead_end(&self, id: PaneId) -> Option<Failure> {
        match self.panes.get(&id).map(|pane| (&pane.process, pane.agent.is_some())) {
            None => Some(Failure::failed(format!("{id} has closed"))),
            Some((Process::Refused(why), _)) => Some(Failure::refused(format!("{id} was refused: {why}"))),
            Some((Process::Exited(how), _)) => Some(Failure::failed(format!("{id} has ended: {how}"))),
            Some(_) => None,
        }
    }

    fn advance(&mut self, waiter: &mut Waiter, is_behind: bool) -> Option<Reply> {
        let (id, dead_end) = (waiter.pane, self.dead_end(waiter.pane));
        if let Goal::State(wanted) = &waiter.goal {
            let pane = self.panes.get(&id);
            let state = pane
                .filter(|_| dead_end.is_none())
                .and_then(|pane| pane.agent.as_ref())
                .map(|agent| Until::State(agent.state));
            let now =
                state.or(pane.is_none_or(|pane| matches!(pane.process, Process::Exited(_))).then_some(Until::Exited));
            return match now.filter(|now| wanted.contains(now)) {
                Some(reached) => Some(Ok(waiter.call.line("state", reached.name()))),
                None => dead_end.map(Err),
            };
        }
        let Some(pane) = self.panes.get(&id).filter(|_| dead_end.is_none()) else { return dead_end.map(Err) };
        let Some(agent) = pane.agent.clone().filter(|_| pane.has_process()) else {
            return Some(Err(Failure::failed(format!("the agent in {id} has ended"))));
        };
        match waiter.goal {
            Goal::Moved => {
                let is_over = agent.state != AgentState::Starting || self.holds_on(waiter, BEGIN_PATIENCE).is_none();
                is_over.then(|| self.tell_note(&waiter.call, id)).map(|()| DONE)
            }
            Goal::Send { .. } if !is_behind => self.try_to_send(waiter, &agent).transpose().map(|sent| sent.and(DONE)),
            Goal::Turn { number, wait } => self.follow_turn(waiter, &agent, number, wait),
            _ => None,
        }
    }

    fn holds_on(&mut self, waiter: &mut Waiter, patience: Duration) -> Option<()> {
        patience_left(&mut waiter.stuck_since, patience).map(|left| self.timers.set_within(Timer::Waiters, left))
    }

    /// `Ok(None)` while the waiter goes on, whether or not the prompt has been typed.
    fn try_to_send(&mut self, waiter: &mut Waiter, agent: &Agent) -> Result<Option<()>, Failure> {
        let id = waiter.pane;
        match agent.state {
            AgentState::Blocked => {
                return Err(Failure::refused(format!(
                    "{id} is blocked on a question, where Enter would answer it; answer it first"
                )));
            }
            AgentState::Starting if waiter.deadline.is_none() => {
                let since =
                    self.pane(id)?.plans.started_at.map(|at| jiff::Timestamp::now().duration_since(at).unsigned_abs());
                let left =
                    START_PATIENCE.checked_sub(since.unwrap_or_default()).ok_or_else(|| self.timeout_of(waiter))?;
                self.timers.set_within(Timer::Waiters, left);
                return Ok(None);
            }
            _ if !agent.state.is_between_turns() || agent.is_in_turn() => {
                waiter.stuck_since = None;
                return Ok(None);
            }
            _ => {}
        }
        self.ledger.record(id).map_or(Ok(()), |record| self.check_not_open(record, Some(id)))?;
        if !self.can_take_prompt(id) {
            self.timers.set_within(Timer::Waiters, DRAFT_RECHECK);
            let refusal = || {
                Failure::refused(format!(
                    "{id} holds a draft, or shows something other than its composer; send or clear that first"
                ))
            };
            return patience_left(&mut waiter.stuck_since, DRAFT_PATIENCE).map(|_| None).ok_or_else(refusal);
        }
        let Goal::Send { text, wait } = &waiter.goal else { return Ok(None) };
        let (number, wait) = (agent.turns + 1, *wait);
        self.submit(id, text)?;
        if self.is_chat(id) && matches!(text.split_whitespace().next(), Some("/model" | "/effort" | "/exit" | "/quit"))
        {
            return Ok(Some(()));
        }
        let time_left = waiter.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let again = spelled::prompt_sent_as(id, number, wait, waiter.call.json, time_left);
        self.resume_with(waiter.connection(), again);
        (waiter.goal, waiter.stuck_since) = (Goal::Turn { number, wait }, None);
        self.holds_on(waiter, BEGIN_PATIENCE);
        Ok(None)
    }

    fn follow_turn(&mut self, waiter: &mut Waiter, agent: &Agent, number: u64, wait: bool) -> Option<Reply> {
        let id = waiter.pane;
        let failed = |why: String| Some(Err(Failure::failed(why)));
        let is_retried = self.panes.get(&id).is_some_and(|pane| pane.plans.retries_next || pane.plans.is_retry);
        if wait && (self.awaits_retry(id) || (is_retried && number == 1 && agent.turns == 0)) {
            return None;
        }
        if agent.state == AgentState::Starting && agent.turns == 0 {
            return failed(format!("the agent in {id} was started again before its turn ended"));
        }
        if agent.turns < number {
            let why = format!("the prompt was typed into {id}, but no turn began; a slash command begins none");
            return self.holds_on(waiter, BEGIN_PATIENCE).map_or(failed(why), |()| None);
        }
        match agent.turn_end().filter(|_| agent.turns == number) {
            // Until its state says so too, a `wait` that came next could take the last turn's state for this one's.
            None if !wait && agent.is_in_turn() && agent.state.is_between_turns() => {
                self.holds_on(waiter, BEGIN_PATIENCE).map_or(Some(DONE), |()| None)
            }
            _ if !wait => Some(DONE),
            Some(TurnEnd::Replied(reply)) => Some(Ok(waiter.call.line("reply", &self.masked(id, reply)))),
            Some(TurnEnd::Failed(why)) => failed(format!("the turn failed: {}", self.masked(id, why))),
            Some(TurnEnd::Interrupted) => failed("the turn was interrupted".into()),
            None if agent.turns > number => {
                failed(format!("{id} began another turn before this one's reply was heard"))
            }
            None if agent.state.is_between_turns() && !agent.is_in_turn() => self
                .holds_on(waiter, REPLY_PATIENCE)
                .map_or(failed(format!("the turn ended, but no hook of {id} told its reply")), |()| None),
            None => {
                waiter.stuck_since = None;
                None
            }
        }
    }

    /// Text from an agent, with no gateway key and no control sequence in it.
    fn masked(&self, id: PaneId, text: &str) -> String {
        crate::agents::transcript::harmless(text, self.panes.get(&id).map_or(&[], |pane| pane.gateway_key.as_slice()))
    }
}
