//! Puts a screen, a command line or a transcript to one CLI's adapter, for its tests.

use std::path::Path;

use super::dialog::{OpenPart, ShownPart};
use super::session::Sequel;
use super::transcript::Role;
use super::{Arguments, adapter};
use crate::accounts::SessionSettings;
use crate::protocol::question::{AskingId, Question};
use crate::protocol::{Provider, Size};
use crate::terminal::Terminal;

pub struct Trial(pub Provider);

pub fn rows(screen: &str) -> Vec<String> {
    screen.lines().map(String::from).collect()
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

impl Trial {
    pub fn arguments(&self, line: &str) -> Arguments {
        adapter(self.0).read_arguments(&words(line))
    }

    pub fn mode_on(&self, screen: &str) -> Option<String> {
        self.mode_after(None, screen)
    }

    pub fn mode_after(&self, before: Option<&str>, screen: &str) -> Option<String> {
        let mut terminal = Terminal::new(Size::default(), 0);
        terminal.feed(screen.replace('\n', "\r\n").as_bytes());
        adapter(self.0).shown_permission_mode(terminal.screen(), before)
    }

    /// The flags of the start that follows one with these, whose screen was last this.
    pub fn flags_after(&self, flags: &str, screen: &str, transcript: Option<&Path>) -> String {
        let last_had = SessionSettings { permission_mode: self.mode_on(screen), ..SessionSettings::default() };
        self.flags_for(flags, &last_had, transcript)
    }

    pub fn flags_for(&self, flags: &str, last_had: &SessionSettings, transcript: Option<&Path>) -> String {
        let sequel = Sequel { flags: &words(flags), last_had, transcript, inherited: None, is_plain_resume: true };
        adapter(self.0).flags_for(&sequel).unwrap().join(" ")
    }

    pub fn find(&self, question: &Question, screen: &str) -> Option<ShownPart> {
        let open = OpenPart { request: AskingId(1), part: 0, of_parts: 1, question };
        adapter(self.0).find_request(&rows(screen), &[open])
    }

    /// First to last.
    pub fn messages(&self, transcript: &Path) -> Vec<(Role, String)> {
        let backwards = adapter(self.0).messages_backwards(transcript).unwrap();
        let mut messages: Vec<_> = backwards.map(|message| (message.role, message.text)).collect();
        messages.reverse();
        messages
    }
}
