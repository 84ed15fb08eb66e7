//! Looks for words in what the user and the agent have said in a conversation.

use std::path::Path;

use memchr::memmem;

use super::store;
use super::transcript::Role;
use super::transcript::records::LinesBackwards;
use crate::protocol::Provider;

/// Words that must all have been said, in any case and any order.
pub struct Words(Vec<String>);

/// The longest part of a word that a file spells in just one way, but for the case of ASCII letters.
fn probe_for(word: &str) -> &str {
    let varies = |c: char| !c.is_alphanumeric() || (!c.is_ascii() && (c.is_lowercase() || c.is_uppercase()));
    word.split(varies).max_by_key(|part| part.len()).unwrap_or_default()
}

impl Words {
    pub fn of(query: &str) -> Self {
        Self(query.split_whitespace().map(str::to_lowercase).collect())
    }

    /// A transcript that cannot be read holds none.
    pub fn were_said_in(&self, provider: Provider, transcript: &Path) -> bool {
        if store::of(provider).has_files() && !self.may_be_in(transcript) {
            return false;
        }
        let mut missing: Vec<&String> = self.0.iter().collect();
        let mut messages = store::of(provider).messages_backwards(transcript).into_iter().flatten();
        messages.any(|message| {
            if matches!(message.role, Role::User | Role::Agent) {
                let text = message.text.to_lowercase();
                missing.retain(|word| !text.contains(word.as_str()));
            }
            missing.is_empty()
        })
    }

    /// Most files lack the words altogether, which is far quicker to see than what their records say.
    fn may_be_in(&self, transcript: &Path) -> bool {
        let mut missing: Vec<&str> = self.0.iter().map(|word| probe_for(word)).collect();
        let mut lines = LinesBackwards::new(transcript, u64::MAX).into_iter().flatten();
        lines.any(|mut line| {
            line.bytes.make_ascii_lowercase();
            missing.retain(|probe| memmem::find(&line.bytes, probe.as_bytes()).is_none());
            missing.is_empty()
        })
    }
}
