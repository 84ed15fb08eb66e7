//! The course of one chat: lines from the CLI and the user's wishes in, effects out.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use super::{Ask, ChatPlan, Conclusion, Decision, Dialect, Happening, Model, Outgoing};
use crate::agents::cli;
use crate::agents::transcript::{Message, Role, harmless};
use crate::protocol::message::{HookEvent, ModelChoice, Report};
use crate::protocol::{ConversationId, RunId};

/// Ids from here on are no transcript's offsets.
const FIRST_LIVE_ID: u64 = 1 << 62;
/// More of one message is in the transcript only.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum TalkEffect {
    ToAgent(Value),
    /// The body of an OSC 7501 report.
    Status(String),
    Report(Report),
    Show(Message),
    Present(u64),
    /// Another conversation has begun.
    Clear,
    Fail(String),
}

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
    asks: VecDeque<Ask>,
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
    messages: HashMap<String, Message>,
    /// Keys of the messages that have grown since they were last shown.
    grown: Vec<String>,
}

impl Talk {
    pub fn new(plan: &ChatPlan, gateway_key: Option<String>) -> Self {
        let mut talk = Self {
            dialect: cli(plan.provider).dialect(plan, gateway_key.clone()),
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
        talk
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn ask(&self) -> Option<&Ask> {
        self.asks.front()
    }

    /// Text from the agent, fit to be shown.
    pub fn harmless(&self, text: &str) -> String {
        harmless(text, self.gateway_key.as_slice())
    }

    pub fn take_effects(&mut self) -> Vec<TalkEffect> {
        self.show_grown(true);
        std::mem::take(&mut self.effects)
    }

    pub fn hear(&mut self, line: &Value) {
        self.with_dialect(|dialect, out| dialect.hear(line, out));
    }

    pub fn prompt(&mut self, text: &str) {
        self.begin_turn(Some(text.into()));
        self.show_new(Role::User, text);
        self.with_dialect(|dialect, out| dialect.prompt(text, out));
    }

    pub fn answer(&mut self, answer: Decision) {
        if let Some(ask) = self.asks.pop_front() {
            self.with_dialect(|dialect, out| dialect.answer(&ask.request, answer, out));
            self.report_asks();
        }
    }

    pub fn interrupt(&mut self) {
        if self.is_in_turn() {
            self.with_dialect(|dialect, out| dialect.interrupt(out));
        }
    }

    pub fn choose(&mut self, choice: ModelChoice) {
        self.with_dialect(|dialect, out| dialect.choose(&choice, out));
        self.report(Report { choice: Some(choice.clone()), ..Report::new(self.run, HookEvent::Other) });
        self.choice = choice;
    }

    fn with_dialect(&mut self, act: impl FnOnce(&mut dyn Dialect, &mut Outgoing)) {
        let mut out = Outgoing::default();
        act(&mut *self.dialect, &mut out);
        self.effects.extend(out.lines.into_iter().map(TalkEffect::ToAgent));
        out.happenings.into_iter().for_each(|happening| self.on(happening));
    }

    fn on(&mut self, happening: Happening) {
        match happening {
            Happening::Ready => self.on_ready(),
            Happening::Identified(id, transcript) if self.conversation.as_ref() != Some(&id) => {
                self.effects.extend(self.conversation.replace(id.clone()).map(|_| TalkEffect::Clear));
                self.report(Report { conversation: Some(id), transcript, ..Report::new(self.run, HookEvent::Opened) });
            }
            Happening::Identified(..) => {}
            Happening::Models(models) => self.models = models,
            Happening::TurnBegan => self.begin_turn(None),
            Happening::Said(key, said) => {
                self.change_message(&key, |message| *message = Message { id: message.id, ..said });
                self.show_grown(false);
            }
            Happening::Added(key, more) => self.change_message(&key, |message| message.text.push_str(&more)),
            Happening::Asked(ask) => self.on_ask(ask),
            Happening::Withdrawn(id) => {
                let before = self.asks.len();
                self.asks.retain(|ask| *self.dialect.request_id(&ask.request) != id);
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

    fn on_ask(&mut self, ask: Ask) {
        if self.gateway_key.as_ref().is_some_and(|key| holds(&ask.request, key)) {
            self.with_dialect(|dialect, out| dialect.answer(&ask.request, Decision::Deny(HOLDS_KEY.into()), out));
            return self.show_new(Role::Notice, HOLDS_KEY);
        }
        self.asks.push_back(ask);
        if self.asks.len() == 1 {
            self.report_asks();
        }
    }

    fn report_asks(&mut self) {
        // What is to be allowed must be in full view.
        let permission = self.asks.front().filter(|ask| ask.questions.is_empty());
        let call = permission.and_then(|ask| self.turn.as_ref()?.messages.get(&ask.call));
        self.effects.extend(call.map(|call| TalkEffect::Present(call.id)));
        match self.ask() {
            Some(ask) if ask.questions.is_empty() => self.status("blocked:kind=permission"),
            Some(_) => self.status("blocked:kind=question"),
            None => self.status(if self.is_in_turn() { "working" } else { "idle" }),
        }
    }

    fn begin_turn(&mut self, prompt: Option<String>) {
        if self.turn.is_none() {
            self.turn = Some(TurnUnderWay { unanswered: prompt, ..TurnUnderWay::default() });
            self.report(Report::new(self.run, HookEvent::TurnBegan));
            self.status("working");
        }
    }

    fn end_turn(&mut self, ending: Conclusion) {
        self.show_grown(false);
        let Some(TurnUnderWay { unanswered, reply, mut messages, .. }) = self.turn.take() else { return };
        self.asks.clear();
        self.went_well = ending == Conclusion::Finished;
        let (event, text, state) = match ending {
            Conclusion::Finished => {
                (HookEvent::TurnEnded, reply.and_then(|key| Some(messages.remove(&key)?.text)), "done")
            }
            Conclusion::Failed(why) => (HookEvent::TurnFailed, Some(why), "error"),
            Conclusion::Limited(why) => (HookEvent::HitLimit, Some(why), "error"),
            Conclusion::Interrupted => {
                self.show_new(Role::Notice, "The turn was interrupted.");
                return self.status("idle");
            }
        };
        text.iter().filter(|_| event != HookEvent::TurnEnded).for_each(|why| self.show_new(Role::Notice, why));
        let text = text.map(|text| self.harmless(&text));
        let unanswered = unanswered.filter(|_| event == HookEvent::HitLimit);
        self.report(Report { text, unanswered, ..Report::new(self.run, event) });
        self.status(state);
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
        turn.grown.retain(|key| {
            let Some(message) = turn.messages.get(key) else { return false };
            let mut text = harmless(&message.text, keys);
            let begun = keys.iter().filter(|_| may_go_on).find_map(|key| {
                key.char_indices().rev().map(|(length, _)| length).find(|&length| text.ends_with(&key[..length]))
            });
            text.truncate(text.len() - begun.unwrap_or(0));
            self.effects.push(TalkEffect::Show(Message {
                id: message.id,
                role: message.role,
                title: harmless(&message.title, keys),
                text: text.trim_end().into(),
            }));
            begun.is_some_and(|length| length > 0)
        });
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
        self.effects.push(TalkEffect::Report(report));
    }
}

pub const HOLDS_KEY: &str = "The tool call was denied, because it holds the gateway's key.";

pub fn holds(value: &Value, key: &str) -> bool {
    match value {
        Value::String(text) => text.contains(key),
        Value::Array(items) => items.iter().any(|item| holds(item, key)),
        Value::Object(fields) => fields.iter().any(|(name, field)| name.contains(key) || holds(field, key)),
        _ => false,
    }
}
