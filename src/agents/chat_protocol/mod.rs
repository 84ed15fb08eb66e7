//! Chats: an agent in its structured mode, in words that are the same for both providers.

mod talk;
#[cfg(test)]
pub mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::transcript::{Message, records};
use crate::config::Theme;
use crate::protocol::message::{ModelChoice, UsageWindow};
use crate::protocol::question::{Pick, Question, QuestionKind, Verdict};
use crate::protocol::{ConversationId, Provider, RunId};
pub use talk::{HOLDS_KEY, Talk, TalkEffect, holds};

/// The first argument with which the binary is started as a chat. A [`ChatPlan`] follows, and then the CLI's command.
pub const CHAT_ROLE: &str = "--chat-pane";

/// What a chat's process is told at its start.
///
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
    /// Only a server of version 0.1.0 gives one, which may start this binary before it is upgraded.
    pub prompt: Option<String>,
    pub choice: ModelChoice,
    pub theme: Theme,
}

#[cfg(any(test, fuzzing))]
impl ChatPlan {
    /// A new chat that names no folder.
    pub fn blank(provider: Provider) -> Self {
        Self {
            provider,
            run: RunId(1),
            state_dir: PathBuf::new(),
            cwd: PathBuf::new(),
            earlier: None,
            is_fork: false,
            transcript: None,
            prompt: None,
            choice: ModelChoice::default(),
            theme: Theme::default(),
        }
    }
}

/// A model that the user can choose.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    pub id: String,
    pub description: String,
    pub efforts: Vec<String>,
}

/// One question that an agent puts to the user, with answers to choose from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    pub text: String,
    /// Each with its label and what it means.
    pub options: Vec<(String, String)>,
    pub takes_several: bool,
}

impl Choice {
    pub fn as_question(&self) -> Question {
        let (options, meanings) = self.options.iter().cloned().unzip();
        let text = self.text.clone();
        Question {
            kind: QuestionKind::Choice,
            text,
            options,
            meanings,
            multiple: self.takes_several,
            ..Question::default()
        }
    }
}

/// Something that the agent waits for the user to decide.
#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    /// The CLI's own message, which the answer is made from.
    pub request: Value,
    /// The key of the tool call that it is about.
    pub call: String,
    /// That call, as the user is to see it. Permission is not asked without it.
    pub shown: Option<Message>,
    /// With none, it asks for permission.
    pub questions: Vec<Choice>,
}

impl Ask {
    /// What the user is asked.
    pub fn parts(&self) -> Vec<Question> {
        match &self.shown {
            Some(call) if self.questions.is_empty() => vec![call.as_question()],
            _ => self.questions.iter().map(Choice::as_question).collect(),
        }
    }
}

/// What the model is told of a denial with no reason.
pub const DENIED: &str = "The user denied this tool call.";

/// The user's answer to an [`Ask`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Deny(String),
    /// A denial with the user's own reason.
    Redirect(String),
    /// For each question, the labels that were chosen or the text that was typed.
    Chosen(Vec<Vec<String>>),
}

impl Decision {
    /// A verdict that was given outside the pane, on a request with these choices.
    pub fn of(verdict: Verdict, choices: &[Choice]) -> Self {
        let labels = |(pick, choice): (Pick, &Choice)| match pick {
            Pick::Options(chosen) => {
                chosen.into_iter().filter_map(|index| Some(choice.options.get(index)?.0.clone())).collect()
            }
            Pick::Text(text) => vec![text],
        };
        match verdict {
            Verdict::Allow | Verdict::AllowAlways => Self::Allow,
            Verdict::Deny(None) => Self::Deny(DENIED.into()),
            Verdict::Deny(Some(reason)) => Self::Redirect(denial_with(&reason)),
            Verdict::Picked(picks) => Self::Chosen(picks.into_iter().zip(choices).map(labels).collect()),
        }
    }
}

/// What the model is told of a denial with a reason.
pub fn denial_with(reason: &str) -> String {
    format!("{DENIED} They said: {reason}")
}

/// How a turn ended, with the CLI's reason if it went wrong.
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
    /// More of a reply.
    Added(String, String),
    /// More of a tool's output.
    Printed(String, String),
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

/// What a [`Dialect`] has for the CLI and for the chat, after one step.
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
    /// Says what begins the chat.
    fn open(&mut self, out: &mut Outgoing);
    /// Takes one line from the CLI.
    fn hear(&mut self, line: &Value, out: &mut Outgoing);
    fn prompt(&mut self, text: &str, out: &mut Outgoing);
    /// Answers the request of an [`Ask`].
    fn answer(&mut self, request: &Value, answer: Decision, out: &mut Outgoing);
    fn interrupt(&mut self, out: &mut Outgoing);
    /// Sets the model and the effort of the turns to come.
    fn choose(&mut self, choice: &ModelChoice, out: &mut Outgoing);
    /// The id by which a request can be withdrawn.
    fn request_id<'a>(&self, request: &'a Value) -> &'a Value;
}

/// One line of a CLI's output, if it is JSON.
pub fn parse_line(line: &[u8]) -> Option<Value> {
    records::parse(line)
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub(super) fn items_of(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A question, in the shape that both CLIs give it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct QuestionAsked {
    question: String,
    options: Option<Vec<OptionOffered>>,
    multi_select: Option<bool>,
}

#[derive(Deserialize)]
struct OptionOffered {
    label: String,
    description: Option<String>,
}

impl From<QuestionAsked> for Choice {
    fn from(asked: QuestionAsked) -> Self {
        let options = asked.options.unwrap_or_default().into_iter();
        Self {
            text: asked.question,
            options: options.map(|option| (option.label, option.description.unwrap_or_default())).collect(),
            takes_several: asked.multi_select.unwrap_or(false),
        }
    }
}

/// What the user is told of a line that lacks a field which a decision rests on.
pub(super) fn unreadable(what: &str, error: &serde_json::Error) -> String {
    format!("Cannot read {what}: {}. \"orca-tui doctor\" checks the CLI's version.", super::fault_in(error))
}
