//! Restores of agents that the gate held back.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::protocol::{ConversationId, Provider};
use crate::store::Document;

const MAX_ENTRIES: usize = 32;
const HELD_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedRestore {
    pub provider: Provider,
    pub conversation: ConversationId,
    pub cwd: PathBuf,
    pub reason: String,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedRestores {
    /// Oldest first.
    refused: Vec<RefusedRestore>,
}

impl Document for RefusedRestores {
    const FILE: &str = "refused-restores.json";
}

impl RefusedRestores {
    /// Newest first.
    pub fn current(&self, now: Timestamp) -> impl Iterator<Item = &RefusedRestore> {
        self.refused.iter().rev().filter(move |entry| now.duration_since(entry.time) <= HELD_FOR).take(MAX_ENTRIES)
    }

    pub fn contains(&self, provider: Provider, conversation: &ConversationId) -> bool {
        self.refused.iter().any(|entry| (entry.provider, &entry.conversation) == (provider, conversation))
    }

    pub fn add(&mut self, entry: RefusedRestore) {
        self.remove(entry.provider, &entry.conversation);
        let now = entry.time;
        self.refused.push(entry);
        self.refused = self.current(now).cloned().collect();
        self.refused.reverse();
    }

    pub fn remove(&mut self, provider: Provider, conversation: &ConversationId) {
        self.refused.retain(|entry| (entry.provider, &entry.conversation) != (provider, conversation));
    }
}
