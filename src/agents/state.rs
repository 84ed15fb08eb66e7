//! What a running agent is doing, from its OSC 7501 reports and its hooks.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::protocol::AgentState;
use crate::protocol::message::{HookEvent, Report};

const MAX_BACKGROUND_TASKS: usize = 256;
/// The task as which a worktree's setup reports, before the agent itself runs.
pub const SETUP_TASK: &str = "orca-tui-setup";

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnEnd {
    Replied(String),
    Failed(String),
    Interrupted,
}

/// An agent tells of a turn in two ways, and either can overtake the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Channel {
    Hook,
    Status,
}

/// What one process of an agent has reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub state: AgentState,
    /// It has been ready for a prompt, so its start or resume went through.
    pub was_ready: bool,
    /// It was started with a prompt, so its first `idle` is only a pause.
    pub expects_turn: bool,
    /// It has come to that pause.
    pub has_paused: bool,
    /// How many turns this process has begun.
    pub turns: u64,
    /// When the latest did.
    pub began_at: Option<Timestamp>,
    pub idle_since: Option<Timestamp>,
    /// A variable gives it a login other than its home's.
    pub uses_key: bool,
    /// The last usage report's stamp: the same one again is no new reading.
    pub usage_stamp: Option<u64>,
    /// A chat tells this itself.
    pub has_draft: bool,
    /// A chat's prompt that the limit refused before any work began.
    pub unanswered: Option<String>,
    /// What it says that it is blocked on.
    pub blocked_on: Option<String>,
    in_turn: bool,
    /// Which word of the latest turn's beginning is still on its way.
    unheard: Option<Channel>,
    /// The latest turn was over by then.
    ended_by: Option<Timestamp>,
    hit_limit: bool,
    end: Option<TurnEnd>,
    /// Why a model request failed. The turn may yet recover.
    error: Option<String>,
    background_tasks: BTreeSet<String>,
}

impl Agent {
    pub fn new(expects_turn: bool, uses_key: bool) -> Self {
        Self { expects_turn, uses_key, ..Self::default() }
    }

    pub fn has_background_task(&self) -> bool {
        !self.background_tasks.is_empty()
    }

    pub fn is_being_set_up(&self) -> bool {
        self.background_tasks.contains(SETUP_TASK)
    }

    /// How the latest turn ended, once the agent has also come to rest.
    pub fn turn_end(&self) -> Option<&TurnEnd> {
        if self.state.is_between_turns() || self.has_background_task() { self.end.as_ref() } else { None }
    }

    pub fn is_in_turn(&self) -> bool {
        self.in_turn
    }

    /// Whether ending it would cut anything off.
    pub fn is_at_work(&self) -> bool {
        self.in_turn || self.state == AgentState::Working
    }

    pub fn stop_at_limit(&mut self, now: Timestamp) {
        self.come_to_rest(AgentState::Limited, None);
        self.idle_since = Some(now);
    }

    /// Its first prompt has begun no turn, as a slash command does not.
    pub fn stop_expecting_turn(&mut self, now: Timestamp) {
        self.come_to_rest(AgentState::Idle, None);
        self.idle_since = Some(now);
    }

    /// Its CLI does not say what it is doing.
    pub fn lose_track(&mut self) {
        self.come_to_rest(AgentState::Unknown, None);
        self.idle_since = None;
    }

    /// The status report for a turn that is over with no reply.
    pub fn status_of_stop(&self) -> &'static str {
        if self.error.is_some() { "state=error" } else { "state=idle" }
    }

    /// For a CLI that tells only that a turn is done.
    pub fn end_without_words(&mut self) {
        if self.state == AgentState::Done && self.end.is_none() {
            self.end = Some(TurnEnd::Replied(String::new()));
        }
    }

    /// For an agent with no process.
    pub fn rest(&mut self) {
        self.state = AgentState::Idle;
        self.in_turn = false;
    }

    /// The user has looked at the pane.
    pub fn mark_seen(&mut self) {
        if self.state == AgentState::Done {
            self.state = AgentState::Idle;
        }
    }

    pub fn on_status(&mut self, body: &str, now: Timestamp) {
        let field = |name: &str| body.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let message = field("msg")
            .and_then(|text| BASE64_STANDARD.decode(text).ok())
            .and_then(|bytes| String::from_utf8(bytes).ok());
        self.has_draft = field("draft").map_or(self.has_draft, |draft| draft == "true");
        let before = self.state;
        let was_in_turn = self.in_turn;
        match (field("state").unwrap_or_default(), field("id")) {
            ("blocked", _) => {
                self.state = AgentState::Blocked;
                self.blocked_on = message;
            }
            ("working", Some(task)) if self.background_tasks.len() < MAX_BACKGROUND_TASKS => {
                self.background_tasks.insert(task.into());
            }
            (_, Some(task)) => {
                self.background_tasks.remove(task);
                if before == AgentState::Blocked && !self.was_ready {
                    self.state = AgentState::Starting;
                }
            }
            ("working", None) => {
                if self.unheard == Some(Channel::Status) {
                    self.unheard = None;
                } else if before != AgentState::Working && (self.was_ready || self.expects_turn) {
                    self.begin_turn(Channel::Hook, Some(now));
                }
                self.state = if self.was_ready { AgentState::Working } else { AgentState::Starting };
            }
            ("idle", None) if self.expects_turn => {
                self.state = AgentState::Starting;
                self.has_paused = true;
            }
            // The hook of a new turn can overtake the `idle` that came just before it.
            ("idle", None) if self.in_turn && self.unheard == Some(Channel::Status) => self.state = AgentState::Idle,
            ("idle", None) if before == AgentState::Limited => {}
            ("idle", None) => self.come_to_rest(AgentState::Idle, Some(TurnEnd::Interrupted)),
            ("done", None) => self.come_to_rest(AgentState::Done, None),
            ("error", None) => {
                self.hit_limit |=
                    message.as_ref().is_some_and(|text| text.contains("hit your") && text.contains("limit"));
                let cause = self.error.take().or(message).unwrap_or("the agent gave no reason".into());
                self.come_to_rest(
                    if self.hit_limit { AgentState::Limited } else { AgentState::Error },
                    Some(TurnEnd::Failed(cause)),
                );
            }
            _ => {}
        }
        if self.state != AgentState::Blocked {
            self.blocked_on = None;
        }
        if was_in_turn && !self.in_turn {
            self.ended_by = Some(now);
        }
        if self.state.is_between_turns() != before.is_between_turns() {
            self.idle_since = self.state.is_between_turns().then_some(now);
        }
    }

    pub fn on_report(&mut self, report: &Report) {
        self.usage_stamp = report.usage_stamp.or(self.usage_stamp);
        match report.event {
            HookEvent::TurnBegan if self.is_late_for_its_turn(report) => self.unheard = None,
            HookEvent::TurnBegan => self.begin_turn(Channel::Status, report.sent_at),
            HookEvent::TurnEnded => {
                self.end = Some(TurnEnd::Replied(report.text.clone().unwrap_or_default()));
                self.in_turn = false;
                self.ended_by = self.ended_by.or(report.sent_at);
                self.hit_limit = false;
            }
            HookEvent::TurnFailed | HookEvent::HitLimit => {
                self.error.clone_from(&report.text);
                self.hit_limit = report.event == HookEvent::HitLimit;
                self.unanswered.clone_from(&report.unanswered);
                if self.hit_limit && self.state == AgentState::Error {
                    self.state = AgentState::Limited;
                }
            }
            _ => {}
        }
    }

    /// Whether this hook tells of a beginning that a status has told of.
    fn is_late_for_its_turn(&self, report: &Report) -> bool {
        let was_sent_before_end = report.sent_at.zip(self.ended_by).is_some_and(|(sent, ended)| sent <= ended);
        self.unheard == Some(Channel::Hook) && (self.in_turn || was_sent_before_end)
    }

    fn begin_turn(&mut self, unheard: Channel, at: Option<Timestamp>) {
        self.expects_turn = false;
        self.was_ready = true;
        if self.in_turn {
            return;
        }
        self.in_turn = true;
        self.turns += 1;
        self.began_at = at;
        self.unheard = Some(unheard);
        self.ended_by = None;
        self.hit_limit = false;
        self.end = None;
        self.error = None;
        self.unanswered = None;
    }

    /// `otherwise` is how the turn ended if no hook has said.
    fn come_to_rest(&mut self, state: AgentState, otherwise: Option<TurnEnd>) {
        if self.in_turn && self.end.is_none() {
            self.end = otherwise;
        }
        if self.unheard == Some(Channel::Status) {
            self.unheard = None;
        }
        self.in_turn = false;
        self.state = state;
        self.was_ready = true;
        self.expects_turn = false;
    }
}
