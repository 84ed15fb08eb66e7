//! The course of one chat: lines from the CLI and the user's wishes in, effects out.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use serde_json::Value;

use super::{Ask, ChatPlan, Conclusion, Decision, Dialect, Happening, Model, Outgoing};
use crate::agents::transcript::{Message, Role, harmless};
use crate::agents::{cli, gist};
use crate::protocol::message::{HookEvent, ModelChoice, Report};
use crate::protocol::question::ToolCall;
use crate::protocol::{ConversationId, RunId};

/// Ids from here on are no transcript's offsets.
const FIRST_LIVE_ID: u64 = 1 << 62;
/// More of one message is in the transcript only.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const NOT_SHOWN: &str = "A request was denied, because the agent did not say what it is for.";
const LINE_LOST: &str =
    "A message from the agent was too large or damaged. If the turn does not go on, interrupt it or restart.";

/// Something for the chat's process to do.
#[derive(Debug, PartialEq)]
pub enum TalkEffect {
    ToAgent(Value),
    /// The body of an OSC 7501 report.
    Status(String),
    Report(Box<Report>),
    Show(Message),
    /// Bring the message with this id into view.
    Present(u64),
    /// Another conversation has begun.
    Clear,
    Fail(String),
}

/// The state of one chat. It does no I/O.
pub struct Talk {
    dialect: Box<dyn Dialect>,
    run: RunId,
    gateway_key: Option<String>,
    conversation: Option<ConversationId>,
    first_prompt: Option<String>,
    pub is_ready: bool,
    /// No turn has ended, or the last one finished.
    pub went_well: bool,
    turn: Option<TurnUnderWay>,
    /// Each with the id of the message that shows its call.
    asks: VecDeque<(Ask, Option<u64>)>,
    pub models: Vec<Model>,
    pub choice: ModelChoice,
    next_id: u64,
    effects: Vec<TalkEffect>,
}

#[derive(Default)]
struct TurnUnderWay {
    /// Until the agent has done anything with it.
    unanswered: Option<String>,
    reply: Option<String>,
    has_call: bool,
    messages: HashMap<String, Message>,
    /// Keys of the messages that have grown since they were last shown.
    grown: Vec<String>,
}

impl Talk {
    /// `None` for a CLI that cannot be a chat.
    pub fn new(plan: &ChatPlan, gateway_key: Option<String>) -> Option<Self> {
        let mut talk = Self {
            dialect: cli(plan.provider).dialect(plan, gateway_key.clone())?,
            run: plan.run,
            gateway_key,
            conversation: None,
            first_prompt: plan.prompt.clone(),
            is_ready: false,
            went_well: true,
            turn: None,
            asks: VecDeque::new(),
            models: Vec::new(),
            choice: plan.choice.clone(),
            next_id: FIRST_LIVE_ID,
            effects: Vec::new(),
        };
        talk.with_dialect(|dialect, out| dialect.open(out));
        Some(talk)
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// What the user has to decide next.
    pub fn ask(&self) -> Option<&Ask> {
        self.asks.front().map(|(ask, _)| ask)
    }

    /// Text from the agent, fit to be shown.
    pub fn harmless(&self, text: &str) -> String {
        harmless(text, self.gateway_key.as_slice())
    }

    /// What is to be done, in order, for all that has happened since the last call.
    pub fn take_effects(&mut self) -> Vec<TalkEffect> {
        self.show_grown(true);
        std::mem::take(&mut self.effects)
    }

    /// Takes one line from the CLI.
    pub fn hear(&mut self, line: &Value) {
        self.with_dialect(|dialect, out| dialect.hear(line, out));
    }

    /// Tells the user of a line from the CLI that could not be read.
    pub fn miss_line(&mut self) {
        self.show_new(Role::Notice, LINE_LOST);
    }

    /// Begins a turn.
    pub fn prompt(&mut self, text: &str) {
        self.begin_turn(Some(text.into()));
        self.show_new(Role::User, text);
        self.with_dialect(|dialect, out| dialect.prompt(text, out));
    }

    /// Answers [`Self::ask`].
    pub fn answer(&mut self, answer: Decision) {
        if let Some((ask, _)) = self.asks.pop_front() {
            self.with_dialect(|dialect, out| dialect.answer(&ask.request, answer, out));
            self.report_asks();
        }
    }

    pub fn interrupt(&mut self) {
        if self.is_in_turn() {
            self.with_dialect(|dialect, out| dialect.interrupt(out));
        }
    }

    /// Sets the model and the effort of the turns to come.
    pub fn choose(&mut self, choice: ModelChoice) {
        self.with_dialect(|dialect, out| dialect.choose(&choice, out));
        self.report(Report { choice: Some(choice.clone()), ..Report::new(self.run, HookEvent::Other) });
        self.choice = choice;
    }

    fn with_dialect(&mut self, act: impl FnOnce(&mut dyn Dialect, &mut Outgoing)) {
        let mut out = Outgoing::default();
        act(&mut *self.dialect, &mut out);
        self.effects.extend(out.lines.into_iter().map(TalkEffect::ToAgent));
        for happening in out.happenings {
            self.on(happening);
        }
    }

    fn on(&mut self, happening: Happening) {
        match happening {
            Happening::Ready => self.on_ready(),
            Happening::Identified(id, transcript) => self.on_identified(id, transcript),
            Happening::Models(models) => self.models = models,
            Happening::TurnBegan => self.begin_turn(None),
            Happening::Said(key, said) => {
                self.report_call(&key, &said);
                self.on_said(&key, said);
            }
            Happening::Added(key, more) => self.change_message(&key, |message| message.text.push_str(&more)),
            Happening::Printed(key, more) => {
                // A command from an earlier turn may still print. That is no part of this turn's reply.
                if self.id_of(&key).is_some() {
                    self.change_message(&key, |message| message.text.push_str(&more));
                }
            }
            Happening::Asked(ask) => self.on_ask(ask),
            Happening::Withdrawn(id) => {
                let before = self.asks.len();
                self.asks.retain(|(ask, _)| *self.dialect.request_id(&ask.request) != id);
                if self.asks.len() != before {
                    self.report_asks();
                }
            }
            Happening::Usage(windows) => {
                let usage_stamp = Some(self.take_id());
                self.report(Report { windows, usage_stamp, ..Report::new(self.run, HookEvent::Usage) });
            }
            Happening::Task { id, is_running } => {
                let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
                self.status(&format!("{}:id={id:x}", if is_running { "working" } else { "clear" }));
            }
            Happening::TurnEnded(ending) => self.end_turn(ending),
            Happening::Notice(text) => self.show_new(Role::Notice, &text),
            Happening::Fatal(why) => self.effects.push(TalkEffect::Fail(self.harmless(&why))),
        }
    }

    fn on_ready(&mut self) {
        self.is_ready = true;
        match self.first_prompt.take() {
            Some(prompt) => self.prompt(&prompt),
            None => self.status("idle"),
        }
    }

    fn on_identified(&mut self, id: ConversationId, transcript: Option<PathBuf>) {
        match &self.conversation {
            Some(known) if *known == id => return,
            Some(_) => self.effects.push(TalkEffect::Clear),
            None => {}
        }
        self.conversation = Some(id.clone());
        self.report(Report { conversation: Some(id), transcript, ..Report::new(self.run, HookEvent::Opened) });
    }

    /// A chat is not told when a call ends, so the latest counts until the agent says something else.
    fn report_call(&mut self, key: &str, said: &Message) {
        let is_call = said.role == Role::Tool;
        if is_call && self.id_of(key).is_some() {
            return;
        }
        let Some(turn) = &mut self.turn else { return };
        if std::mem::replace(&mut turn.has_call, is_call) {
            self.report(Report::new(self.run, HookEvent::CallEnded));
        }
        if is_call {
            let call = ToolCall { key: 0, line: gist::first_line(&self.harmless(&said.title)).unwrap_or_default() };
            self.report(Report { call: Some(call), ..Report::new(self.run, HookEvent::CallBegan) });
        }
    }

    fn on_said(&mut self, key: &str, said: Message) {
        self.change_message(key, |message| *message = Message { id: message.id, ..said });
        self.show_grown(false);
    }

    /// The id of the message that has this key in the turn that is under way.
    fn id_of(&self, key: &str) -> Option<u64> {
        Some(self.turn.as_ref()?.messages.get(key)?.id)
    }

    fn on_ask(&mut self, ask: Ask) {
        let shown = ask.shown.clone().and_then(|call| self.show_call(&ask.call, call));
        if self.gateway_key.as_ref().is_some_and(|key| holds(&ask.request, key)) {
            return self.deny(&ask, HOLDS_KEY);
        }
        if ask.questions.is_empty() && shown.is_none() {
            return self.deny(&ask, NOT_SHOWN);
        }
        self.asks.push_back((ask, shown));
        if self.asks.len() == 1 {
            self.report_asks();
        }
    }

    /// Returns the message's id. A sub-agent that works in the background asks between turns too.
    fn show_call(&mut self, key: &str, call: Message) -> Option<u64> {
        if self.is_in_turn() {
            self.on_said(key, call);
            return self.id_of(key);
        }
        let id = self.take_id();
        let message = Message::tool(id, self.harmless(&call.title), self.harmless(call.text.trim_end()));
        self.effects.push(TalkEffect::Show(message));
        Some(id)
    }

    fn deny(&mut self, ask: &Ask, why: &str) {
        self.with_dialect(|dialect, out| dialect.answer(&ask.request, Decision::Deny(why.into()), out));
        self.show_new(Role::Notice, why);
    }

    fn report_asks(&mut self) {
        // What is to be allowed must be in full view.
        if let Some((ask, Some(shown))) = self.asks.front()
            && ask.questions.is_empty()
        {
            self.effects.push(TalkEffect::Present(*shown));
        }
        match self.ask() {
            Some(ask) if ask.questions.is_empty() => self.status("blocked:kind=permission"),
            Some(_) => self.status("blocked:kind=question"),
            None => self.status(if self.is_in_turn() { "working" } else { "idle" }),
        }
    }

    fn begin_turn(&mut self, prompt: Option<String>) {
        if self.turn.is_none() {
            let task = prompt.as_deref().and_then(gist::task_in);
            self.turn = Some(TurnUnderWay { unanswered: prompt, ..TurnUnderWay::default() });
            self.report(Report { prompt: task, ..Report::new(self.run, HookEvent::TurnBegan) });
            self.report_asks();
        }
    }

    fn end_turn(&mut self, ending: Conclusion) {
        self.show_grown(false);
        let Some(TurnUnderWay { unanswered, reply, mut messages, .. }) = self.turn.take() else { return };
        self.went_well = ending == Conclusion::Finished;
        // What is still asked when a turn has finished is asked by a sub-agent, which goes on waiting.
        if !self.went_well {
            self.asks.clear();
        }
        match ending {
            Conclusion::Finished => {
                let reply = reply.and_then(|key| messages.remove(&key));
                let text = reply.map(|reply| self.harmless(&reply.text));
                self.report(Report { text, ..Report::new(self.run, HookEvent::TurnEnded) });
                self.status("done");
                if !self.asks.is_empty() {
                    self.report_asks();
                }
            }
            Conclusion::Failed(why) => self.end_in_error(HookEvent::TurnFailed, &why, None),
            Conclusion::Limited(why) => self.end_in_error(HookEvent::HitLimit, &why, unanswered),
            Conclusion::Interrupted => {
                self.show_new(Role::Notice, "The turn was interrupted.");
                self.status("idle");
            }
        }
    }

    fn end_in_error(&mut self, event: HookEvent, why: &str, unanswered: Option<String>) {
        self.show_new(Role::Notice, why);
        let text = Some(self.harmless(why));
        self.report(Report { text, unanswered, ..Report::new(self.run, event) });
        self.status("error");
    }

    fn change_message(&mut self, key: &str, change: impl FnOnce(&mut Message)) {
        let id = self.take_id();
        let Some(turn) = &mut self.turn else { return };
        let message = turn.messages.entry(key.into()).or_insert(Message::new(id, Role::Agent, ""));
        change(message);
        message.text.truncate(message.text.floor_char_boundary(MAX_MESSAGE_BYTES));
        turn.unanswered = None;
        if message.role == Role::Agent {
            turn.reply = Some(key.into());
        }
        if !turn.grown.iter().any(|grown| grown == key) {
            turn.grown.push(key.into());
        }
    }

    /// `may_go_on` if the text could end in the middle of the gateway's key.
    fn show_grown(&mut self, may_go_on: bool) {
        let Some(turn) = &mut self.turn else { return };
        let keys = self.gateway_key.as_slice();
        for key in std::mem::take(&mut turn.grown) {
            let Some(message) = turn.messages.get(&key) else { continue };
            let mut text = harmless(&message.text, keys);
            let held_back = match &self.gateway_key {
                Some(gateway_key) if may_go_on => length_begun(&text, gateway_key),
                _ => 0,
            };
            text.truncate(text.len() - held_back);
            self.effects.push(TalkEffect::Show(Message {
                id: message.id,
                role: message.role,
                title: harmless(&message.title, keys),
                text: text.trim_end().into(),
            }));
            if held_back > 0 {
                turn.grown.push(key);
            }
        }
    }

    fn show_new(&mut self, role: Role, text: &str) {
        self.show_grown(true);
        let message = Message::new(self.take_id(), role, self.harmless(text));
        self.effects.push(TalkEffect::Show(message));
    }

    fn take_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    fn status(&mut self, state: &str) {
        self.effects.push(TalkEffect::Status(format!("state={state}")));
    }

    fn report(&mut self, report: Report) {
        self.effects.push(TalkEffect::Report(Box::new(report)));
    }
}

/// The length of the longest beginning of `key` that `text` ends with.
fn length_begun(text: &str, key: &str) -> usize {
    let mut lengths = key.char_indices().rev().map(|(length, _)| length);
    lengths.find(|&length| text.ends_with(&key[..length])).unwrap_or(0)
}

/// Why a tool call that would give the gateway's key away is denied.
pub const HOLDS_KEY: &str = "The tool call was denied, because it holds the gateway's key.";

/// Whether `key` is in any text of a JSON value.
pub fn holds(value: &Value, key: &str) -> bool {
    match value {
        Value::String(text) => text.contains(key),
        Value::Array(items) => items.iter().any(|item| holds(item, key)),
        Value::Object(fields) => fields.iter().any(|(name, field)| name.contains(key) || holds(field, key)),
        _ => false,
    }
}
