//! What a CLI tells of a running session besides its hooks, and how a later start comes back as that session left.

use std::path::Path;

use super::adapter;
use crate::accounts::SessionSettings;
use crate::protocol::{ConversationId, Provider};
use crate::terminal::Screen;

/// Where to look for the conversation that a process has open.
pub struct Whereabouts<'a> {
    pub home: &'a Path,
    /// The CLI's process, or one that started it.
    pub pid: u32,
    /// How the id begins, if the terminal's title has told.
    pub id_start: Option<&'a str>,
}

/// A start that goes on from an earlier one.
pub struct Sequel<'a> {
    pub flags: &'a [String],
    pub last_had: &'a SessionSettings,
    /// The transcript of the conversation that it resumes or forks.
    pub transcript: Option<&'a Path>,
    /// For a conversation with no transcript, that of the one whose settings it took over.
    pub inherited: Option<&'a Path>,
    /// It resumes in the CLI's own interface, and is neither a fork nor a chat.
    pub is_plain_resume: bool,
}

/// What differs between the CLIs in following a session.
pub trait SessionReader: Sync {
    /// The permission mode that the screen shows, for a CLI that reports no change of it. `before` is that on record.
    fn shown_permission_mode(&self, _screen: Screen<'_>, _before: Option<&str>) -> Option<String> {
        None
    }

    /// Takes the start of the conversation's id out of a terminal title. Returns the rest of the title, and that.
    fn split_title<'t>(&self, title: &'t str) -> (&'t str, Option<&'t str>) {
        (title, None)
    }

    /// Whether a transcript holds what its conversation was set to. The screen then counts only until there is one.
    fn saves_settings(&self) -> bool {
        false
    }

    /// Whether its hooks name the conversation as soon as it is ready, and not only at the first prompt.
    fn reports_at_start(&self) -> bool {
        false
    }

    /// The conversation that a process has open, whether or not its hooks are on. This reads the disk.
    fn open_conversation(&self, _whereabouts: &Whereabouts<'_>) -> Option<ConversationId> {
        None
    }

    /// The flags that give it no more permission than it last had, and the same model. This may read the disk.
    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        Ok(sequel.flags.into())
    }
}

/// A provider's sessions.
pub fn of(provider: Provider) -> &'static dyn SessionReader {
    adapter(provider)
}
