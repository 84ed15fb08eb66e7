//! What a conversation is about, in a few words.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::store;
use super::transcript::Role;
use crate::changes;
use crate::protocol::Conversation;

const MAX_LINE_CHARS: usize = 200;
/// A turn with more tool calls than this shows no prompt until the next.
const MAX_MESSAGES_READ: usize = 500;
/// The prompt that has an agent go on with its task.
pub const CONTINUE: &str = "continue";
/// How a prompt begins that asks an agent to mend what stopped a landing.
pub const LAND_OPENING: &str = "This branch cannot land yet";

/// What a transcript tells, each if it does.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gist {
    pub title: Option<String>,
    /// The first line of the latest prompt.
    pub prompt: Option<String>,
    /// It can be long, and is read again by the next server.
    #[serde(skip)]
    pub reply: Option<String>,
    /// How full the model's context is.
    pub context_percent: Option<u8>,
}

/// The first line that is not blank, cut to a length that a list can hold.
pub fn first_line(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    let Some((end, _)) = line.char_indices().nth(MAX_LINE_CHARS) else { return Some(line.into()) };
    // Half of a gateway's key could no longer be found, and masked.
    Some(format!("{}…", line[..end].trim_end_matches(|c: char| c.is_ascii_graphic())))
}

/// `None` for a prompt that sets no task: one that the CLI wrote itself, or one that only has it go on.
pub fn task_in(prompt: &str) -> Option<String> {
    let goes_on = |line: &str| line == CONTINUE || line == changes::PROMPT_OPENING || line.starts_with(LAND_OPENING);
    first_line(prompt).filter(|line| !goes_on(line) && !line.starts_with("<task-notification"))
}

/// A share, as a whole number from 0 to 100.
pub fn percent(used: f64) -> u8 {
    used.round().clamp(0.0, 100.0) as u8
}

impl Gist {
    /// Only `with_words` does it read the prompt and the reply.
    pub fn read(conversation: &Conversation, home: &Path, transcript: &Path, with_words: bool) -> Self {
        let store = store::of(conversation.provider);
        let title = store.title(home, &conversation.id, transcript);
        let mut gist = Self { title, context_percent: store.context_percent(transcript), ..Self::default() };
        if !with_words {
            return gist;
        }
        // A transcript that cannot be read says so when it is opened.
        let messages = store.messages_backwards(transcript).into_iter().flatten();
        for message in messages.take(MAX_MESSAGES_READ) {
            match message.role {
                Role::Agent if gist.reply.is_none() => gist.reply = Some(message.text),
                Role::User if let Some(task) = task_in(&message.text) => {
                    gist.prompt = Some(task);
                    break;
                }
                Role::Agent | Role::User | Role::Tool | Role::Notice => {}
            }
        }
        gist
    }

    /// Its title, else its latest prompt.
    pub fn task(&self) -> Option<&str> {
        self.title.as_deref().or(self.prompt.as_deref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_not_cut_inside_a_word() {
        let start = "a ".repeat(95);
        assert_eq!(first_line(&format!("\n{start}sk-made-up-key-0123456789")), Some(format!("{start}…")));
        assert_eq!(first_line(&"字".repeat(300)), Some("字".repeat(MAX_LINE_CHARS) + "…"));
    }
}
