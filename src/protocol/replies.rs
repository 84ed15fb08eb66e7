//! Counts the status queries that a terminal has not answered. Their replies must not land in the user's shell.

use serde::{Deserialize, Serialize};

pub const STATUS_QUERY: &str = "\x1b[5n";
const STATUS_REPLY: &[u8] = b"\x1b[0n";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replies {
    pub due: usize,
    /// The terminal has answered once.
    pub ever: bool,
    /// How much of a reply the last read ended with.
    matched: usize,
}

impl Replies {
    pub fn note_output(&mut self, frame: &[u8]) {
        self.due = self.due.saturating_add(frame.ends_with(STATUS_QUERY.as_bytes()).into());
    }

    pub fn note_input(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.matched = if STATUS_REPLY.get(self.matched) == Some(byte) {
                self.matched + 1
            } else {
                usize::from(*byte == STATUS_REPLY[0])
            };
            if self.matched == STATUS_REPLY.len() {
                *self = Self { due: self.due.saturating_sub(1), ever: true, matched: 0 };
            }
        }
    }
}
