//! What an agent asks its user, and what the user decides.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::RunId;

/// A longer question is left to its pane.
pub const MAX_QUESTION_BYTES: usize = 256 << 10;
const MAX_HEADLINE_CHARS: usize = 200;

/// How a question can be answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QuestionKind {
    Permission,
    Choice,
    /// Only in its pane.
    #[default]
    #[serde(other)]
    Other,
}

/// One thing for the user to decide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// No other question has it, even one with the same words.
    pub id: String,
    pub kind: QuestionKind,
    /// The whole command, diff or question.
    pub text: String,
    pub options: Vec<String>,
    pub multiple: bool,
    /// What allowing it always would allow, in words.
    pub always: Option<String>,
    /// What each option means.
    pub meanings: Vec<String>,
    /// Why the agent asks, in its own words.
    pub reason: String,
}

impl Question {
    pub fn permission(text: String) -> Self {
        Self { kind: QuestionKind::Permission, text, ..Self::default() }
    }

    /// As scripts read it.
    pub fn as_json(&self) -> Value {
        let Self { id, kind, text, options, multiple, always, .. } = self;
        json!({"id": id, "kind": kind, "text": text, "options": options, "multiple": multiple, "always": always})
    }

    /// One line that stands for it in a list or a notice. It ends in `…` if the question has more.
    pub fn headline(&self) -> String {
        let lines = || self.text.lines().map(str::trim).filter(|line| !line.is_empty());
        if self.kind == QuestionKind::Other
            && let Some(asked) = lines().find(|line| line.ends_with('?'))
        {
            return asked.chars().take(MAX_HEADLINE_CHARS).collect();
        }
        let first = lines().next().unwrap_or_default();
        let mut headline: String = first.chars().take(MAX_HEADLINE_CHARS).collect();
        if headline.len() < first.len() || lines().nth(1).is_some() {
            headline.push_str(" …");
        }
        headline
    }
}

/// Names one [`Asking`]. It is random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AskingId(pub u64);

impl AskingId {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().as_u64_pair().1)
    }

    /// The id of one of its questions.
    pub fn of_part(self, part: usize) -> String {
        format!("q{:012x}{part}", self.0 & 0xffff_ffff_ffff)
    }
}

/// One request of an agent: a permission, or some choices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asking {
    pub id: AskingId,
    pub run: RunId,
    /// The server gives them their ids.
    pub parts: Vec<Question>,
    /// The [`ToolCall::key`] of the call that waits for it.
    pub call: Option<u64>,
    pub route: Route,
}

/// How an answer reaches the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Whoever reported the request waits for the verdict, while the pane shows its own dialog.
    Held,
    /// As `Held`, but the pane shows no dialog until the waiting is over.
    HeldUnseen,
    /// By the keys of the pane's dialog.
    Keys,
}

/// What the user has decided about an [`Asking`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Allow,
    AllowAlways,
    /// With the reason, if the user gave one.
    Deny(Option<String>),
    /// One for each part.
    Picked(Vec<Pick>),
}

/// The answer to one choice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    /// Counted from zero.
    Options(Vec<usize>),
    Text(String),
}

/// A tool call, as a hook tells of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The same at its beginning, in its request for permission, and at its end. A request has no id to go by.
    pub key: u64,
    pub line: String,
}
