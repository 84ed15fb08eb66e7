//! Chats: an agent in its structured mode, in words that are the same for both providers.

mod talk;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::transcript::Message;
use crate::config::Theme;
use crate::protocol::message::{ModelChoice, UsageWindow};
use crate::protocol::{ConversationId, Provider, RunId};
pub use talk::{HOLDS_KEY, Talk, TalkEffect, holds};

/// The first argument with which the binary is started as a chat. A [`ChatPlan`] follows, and then the CLI's command.
pub const CHAT_ROLE: &str = "--chat-pane";

/// The server may be older than the binary that reads this, so fields are only ever added, with defaults.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChatPlan {
    pub provider: Provider,
    pub run: RunId,
    pub state_dir: PathBuf,
    pub cwd: PathBuf,
    /// The conversation that it goes on with, or is a fork of.
    pub earlier: Option<ConversationId>,
    pub is_fork: bool,
    pub transcript: Option<PathBuf>,
    pub prompt: Option<String>,
    pub choice: ModelChoice,
    pub theme: Theme,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub description: String,
    pub efforts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    pub text: String,
    /// Each with its label and what it means.
    pub options: Vec<(String, String)>,
    pub takes_several: bool,
}

/// Something that the agent waits for the user to decide.
#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    /// The CLI's own message, which the answer is made from.
    pub request: Value,
    /// The key of the tool call that it is about.
    pub call: String,
    /// With none, it asks for permission.
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Deny(String),
    /// For each question, the labels that were chosen or the text that was typed.
    Chosen(Vec<Vec<String>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Finished,
    Interrupted,
    Failed(String),
    Limited(String),
}

/// What a CLI told. A message is known by a key, under which it can grow or be replaced.
#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    Ready,
    Identified(ConversationId, Option<PathBuf>),
    Models(Vec<Model>),
    TurnBegan,
    Said(String, Message),
    /// More of a reply, or of a tool's output.
    Added(String, String),
    Asked(Ask),
    /// The ask with this request id needs no answer any more.
    Withdrawn(Value),
    Usage(Vec<UsageWindow>),
    Task {
        id: String,
        is_running: bool,
    },
    TurnEnded(Conclusion),
    Notice(String),
    /// The chat cannot go on.
    Fatal(String),
}

#[derive(Default)]
pub struct Outgoing {
    /// For the CLI's stdin.
    pub lines: Vec<Value>,
    pub happenings: Vec<Happening>,
}

impl Outgoing {
    pub fn send(&mut self, line: Value) {
        self.lines.push(line);
    }

    pub fn tell(&mut self, happening: Happening) {
        self.happenings.push(happening);
    }
}

/// One CLI's structured protocol. It does no I/O, and skips what it does not know.
pub trait Dialect {
    fn open(&mut self, out: &mut Outgoing);
    fn hear(&mut self, line: &Value, out: &mut Outgoing);
    fn prompt(&mut self, text: &str, out: &mut Outgoing);
    fn answer(&mut self, request: &Value, answer: Decision, out: &mut Outgoing);
    fn interrupt(&mut self, out: &mut Outgoing);
    fn choose(&mut self, choice: &ModelChoice, out: &mut Outgoing);
    /// The id by which a request can be withdrawn.
    fn request_id<'a>(&self, request: &'a Value) -> &'a Value;
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub(super) fn items_of(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Both CLIs give their questions in this shape.
pub(super) fn questions_in(list: &Value) -> Vec<Question> {
    let option = |option: &Value| (text_of(&option["label"]), text_of(&option["description"]));
    let question = |question: &Value| Question {
        text: text_of(&question["question"]),
        options: items_of(&question["options"]).map(option).collect(),
        takes_several: question["multiSelect"] == true,
    };
    items_of(list).map(question).collect()
}
