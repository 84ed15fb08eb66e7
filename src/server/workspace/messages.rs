//! What the user is told that is no command's answer.

use jiff::Timestamp;

use crate::terminal::printable;

const MAX_MESSAGES: usize = 200;

/// The list of messages, and those of them that no client has shown yet.
#[derive(Default)]
pub struct MessageLog {
    pub log: Vec<(Timestamp, String)>,
    pub to_show: Vec<Announcement>,
}

/// A message for the screen.
pub struct Announcement {
    pub text: String,
    pub is_error: bool,
}

impl MessageLog {
    /// Only for the list.
    pub fn mention(&mut self, text: &str) {
        self.log.push((Timestamp::now(), printable(text)));
        self.log.drain(..self.log.len().saturating_sub(MAX_MESSAGES));
    }

    /// Tells everyone who is attached, or else the next one who attaches.
    pub fn announce(&mut self, text: String, is_error: bool) {
        self.mention(&text);
        self.to_show.push(Announcement { text, is_error });
    }
}
