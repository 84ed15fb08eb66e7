//! Prompts that were typed during a turn. Earlier releases recorded only that they joined a queue, and left it.

use std::collections::VecDeque;

use serde_json::Value;

use crate::agents::transcript::{Message, Role, all_text};

/// A queued prompt that has a record of its own is among this many that follow it.
const REMEMBERED_PROMPTS: usize = 32;

/// What a walk from the end of a transcript has seen of the queue.
#[derive(Default)]
pub struct Queue {
    /// How many prompts were taken into a turn, and have not been seen to join yet.
    taken: usize,
    later_prompts: VecDeque<String>,
}

impl Queue {
    pub fn note_prompts(&mut self, messages: &[Message]) {
        for prompt in messages.iter().filter(|message| message.role == Role::User) {
            self.later_prompts.push_front(prompt.text.clone());
        }
        self.later_prompts.truncate(REMEMBERED_PROMPTS);
    }

    /// The prompt of a `queue-operation`, if the agent got it and no other record has it.
    pub fn prompt_recorded_only_in(&mut self, operation: &Value) -> Option<String> {
        // Releases that give a reason also give the prompt a record.
        if operation["operation"] == "remove" && operation["reason"].is_null() {
            self.taken += 1;
        }
        if operation["operation"] != "enqueue" {
            return None;
        }
        self.taken = self.taken.checked_sub(1)?;
        let prompt = all_text(&operation["content"]);
        let is_recorded = self.later_prompts.iter().any(|later| later.contains(prompt.trim()));
        // Notices wait in the same queue, and are wrapped in tags.
        if is_recorded || prompt.is_empty() || prompt.starts_with('<') { None } else { Some(prompt) }
    }
}
