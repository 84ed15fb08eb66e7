//! A CLI's conversation store: where its transcripts are, and what they hold.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{adapter, history, transcript};
use crate::protocol::message::UsageWindow;
use crate::protocol::{ConversationId, Provider};

/// What reads a CLI's transcripts. Any of it may block for as long as a disk does.
pub trait Store: Sync {
    /// When a transcript last changed. `None` if there is no such transcript.
    fn changed_at(&self, transcript: &Path) -> Option<Timestamp> {
        transcript.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    /// Whether each transcript is a file of lines. If not, its path means something only to these methods.
    fn has_files(&self) -> bool {
        true
    }

    /// For a CLI whose hook tells that a turn has ended, and not what it said.
    fn reply_of_last_turn(&self, _transcript: &Path) -> Option<String> {
        None
    }

    /// For a CLI whose hooks do not tell its usage.
    fn limits_of_last_turn(&self, _transcript: &Path) -> Vec<UsageWindow> {
        Vec::new()
    }

    /// Every transcript of a home, or just those of one conversation.
    fn transcripts(
        &self,
        home: &Path,
        only: Option<&ConversationId>,
    ) -> std::io::Result<Vec<(ConversationId, PathBuf)>>;

    /// A conversation's title and folder. `None` if the file holds no turn.
    fn summarize(&self, transcript: &Path) -> Option<history::Summary>;

    /// For a CLI that orders conversations by their turns, and not by when their files were written.
    fn last_turn_at(&self, _transcript: &Path) -> Option<Timestamp> {
        None
    }

    /// A transcript's messages, newest first.
    fn messages_backwards(&self, transcript: &Path) -> std::io::Result<transcript::Backwards>;

    /// The name that the user or the CLI has given a conversation.
    fn title(&self, home: &Path, id: &ConversationId, transcript: &Path) -> Option<String>;

    /// How full the model's context last was, for a CLI whose hooks do not tell.
    fn context_percent(&self, _transcript: &Path) -> Option<u8> {
        None
    }

    /// Titles that are kept apart from the transcripts.
    fn titles(&self, _home: &Path) -> Vec<(ConversationId, String)> {
        Vec::new()
    }
}

/// A provider's transcripts.
pub fn of(provider: Provider) -> &'static dyn Store {
    adapter(provider)
}
