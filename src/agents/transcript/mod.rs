//! A conversation as messages. Transcripts are read from their end, so the latest cost the same however long one is.

mod compressed;
pub(super) mod records;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::abilities::{Ability, require};
use super::store;
use super::{RealDisk, gateway, history};
use crate::accounts::{Accounts, Disk, Transcript};
use crate::protocol::question::{MAX_QUESTION_BYTES, Question};
use crate::protocol::{Conversation, Env, Failure, Name};

const MAX_PAGE_BYTES: usize = 32 << 20;
pub(super) const COMPACTED: &str = "The conversation was compacted.";

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Agent,
    Tool,
    Notice,
}

/// One thing that was said or done in a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Message {
    /// From its place in its file, so it is the same at every read.
    #[serde(skip)]
    pub id: u64,
    pub role: Role,
    /// For a tool call, its name and subject.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    pub text: String,
}

impl Message {
    pub fn new(id: u64, role: Role, text: impl Into<String>) -> Self {
        Self { id, role, title: String::new(), text: text.into() }
    }

    /// A tool call, with its output or its diff as the text.
    pub fn tool(id: u64, title: String, text: String) -> Self {
        Self { id, role: Role::Tool, title, text }
    }

    /// The mark in place of a line that cannot be read.
    pub(super) fn unreadable(line: &records::RecordLine) -> Self {
        let fault = if line.bytes.is_empty() { "is too large to read" } else { "is damaged" };
        Self::new(line.at, Role::Notice, format!("A record here {fault}."))
    }

    /// A tool call as a request for permission. A shell command stands without its tool's name.
    pub fn as_question(&self) -> Question {
        let title = self.title.strip_prefix("Bash ").unwrap_or(&self.title);
        Question::permission(format!("{title}\n{}", self.text).trim_end_matches('\n').into())
    }

    /// As `transcript` prints it.
    pub fn markdown(&self) -> String {
        let Self { title, text, .. } = self;
        let longest_ticks = || title.split(|c| c != '`').chain(text.split(|c| c != '`')).map(str::len).max();
        match self.role {
            Role::User => format!("## You\n\n{text}\n\n"),
            Role::Agent => format!("## Agent\n\n{text}\n\n"),
            Role::Notice => format!("> {}\n\n", text.replace('\n', "\n> ")),
            Role::Tool => {
                let fence = "`".repeat(longest_ticks().unwrap_or(0).max(2) + 1);
                format!("{fence}\n{title}\n{text}\n{fence}\n\n")
            }
        }
    }
}

/// The latest messages of a conversation.
#[derive(Default)]
pub struct Page {
    /// Newest first.
    pub messages: Vec<Message>,
    pub is_whole: bool,
    /// A larger page can be asked for.
    pub has_more: bool,
    /// What to say above the first message.
    pub note: String,
}

impl Page {
    /// The first `wanted` messages, or fewer if they are very long.
    pub fn of(newest_first: impl Iterator<Item = Message>, wanted: usize) -> Self {
        let mut messages = Vec::new();
        let mut bytes = 0;
        for message in newest_first {
            if bytes > MAX_PAGE_BYTES {
                return Self {
                    messages,
                    note: "This is the last 32 MiB; \"orca-tui transcript\" prints all.".into(),
                    ..Self::default()
                };
            }
            if messages.len() == wanted {
                return Self { messages, has_more: true, note: "Reading…".into(), ..Self::default() };
            }
            bytes += message.title.len() + message.text.len() + size_of_val(&message);
            messages.push(message);
        }
        Self { messages, is_whole: true, note: "The conversation begins here.".into(), ..Self::default() }
    }
}

/// A conversation's messages, newest first.
pub type Backwards = Box<dyn Iterator<Item = Message>>;

/// Text with no gateway key in it, and with its control characters shown as signs.
pub fn harmless(text: &str, keys: &[String]) -> String {
    let mut masked = text.replace("\r\n", "\n");
    for key in keys {
        masked = masked.replace(key, "[gateway key]");
    }
    let shown = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    };
    masked.chars().map(shown).collect()
}

/// As [`harmless`], for what is to be approved: a character that takes no room, or turns text round, is named.
pub fn revealed(text: &str, keys: &[String]) -> String {
    let mut shown = String::new();
    for c in harmless(&text.replace('\r', "␍"), keys).chars() {
        if is_invisible(c) {
            shown += &format!("<U+{:04X}>", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A question with this id, and all its words [`revealed`].
pub fn revealed_question(id: String, part: &Question, keys: &[String]) -> Question {
    let texts = [&part.text, &part.reason].into_iter().chain(&part.always).chain(&part.options).chain(&part.meanings);
    if texts.map(String::len).sum::<usize>() > MAX_QUESTION_BYTES {
        return Question { id, text: "The request is too long to show here.".into(), ..Question::default() };
    }
    let all = |texts: &[String]| texts.iter().map(|text| revealed(text, keys)).collect();
    Question {
        id,
        kind: part.kind,
        text: revealed(&part.text, keys),
        options: all(&part.options),
        multiple: part.multiple,
        always: part.always.as_ref().map(|rule| revealed(rule, keys)),
        meanings: all(&part.meanings),
        reason: revealed(&part.reason, keys),
    }
}

/// Unicode's format characters and fillers, and the spaces that look like the plain one and are not.
fn is_invisible(c: char) -> bool {
    let is_odd_space = c.is_whitespace() && !matches!(c, ' ' | '\n' | '\t');
    is_odd_space
        || matches!(
            c,
            '\u{ad}'
                | '\u{34f}'
                | '\u{61c}'
                | '\u{115f}'..='\u{1160}'
                | '\u{180b}'..='\u{180f}'
                | '\u{200b}'..='\u{200f}'
                | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{3164}'
                | '\u{fe00}'..='\u{fe0e}'
                | '\u{feff}'
                | '\u{ffa0}'
                | '\u{fff9}'..='\u{fffb}'
                | '\u{e0000}'..='\u{e0fff}'
        )
}

/// The text of a message's content, which is a string or a list of blocks.
pub(super) fn all_text(content: &serde_json::Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

/// What stands between the first `open` and the last `close`.
pub(super) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(open)?;
    Some(rest.rsplit_once(close)?.0)
}

/// Lines marked as a diff marks them.
pub(super) fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

/// All that it takes to read a conversation, on any thread.
pub struct TranscriptSource {
    pub conversation: Conversation,
    /// Where its transcript was last seen.
    pub hint: Option<PathBuf>,
    pub accounts: Arc<Accounts>,
    pub env: Arc<Env>,
    /// Asked for once, since that may run a command.
    pub gateway_keys: OnceLock<Vec<Result<String, Name>>>,
    /// The one that its agent was given, which a key command may no longer give.
    pub key_in_use: Option<String>,
}

impl TranscriptSource {
    /// Finds the transcript, in any of the provider's homes.
    pub fn file(&self) -> Result<PathBuf, Failure> {
        let Conversation { provider, id } = &self.conversation;
        require(*provider, Ability::History)?;
        let disk = RealDisk { hint: self.hint.as_deref() };
        let mut fault = "it has had no turn yet, or its file is gone".into();
        for (_, home) in history::homes(&self.accounts, &self.env).iter().filter(|(of, _)| of == provider) {
            match disk.transcript(*provider, home, id) {
                Transcript::Found(path) => return Ok(path),
                Transcript::Unreadable(why) => fault = why,
                Transcript::Absent | Transcript::Untold => {}
            }
        }
        Err(Failure::failed(format!("there is no transcript of {}: {fault}", self.conversation)))
    }

    /// The file's messages, newest first and fit to be shown.
    pub fn messages(&self, file: &Path) -> Result<impl Iterator<Item = Message>, Failure> {
        let asked = self.gateway_keys.get_or_init(|| self.ask_for_gateway_keys());
        let keys: Vec<String> = asked.iter().flatten().chain(&self.key_in_use).cloned().collect();
        let warnings = asked.iter().filter_map(|key| key.as_ref().err()).zip((0..u64::MAX).rev()).map(|(name, id)| {
            Message::new(
                id,
                Role::Notice,
                format!("The key of the gateway \"{name}\" could not be read, so it is not masked."),
            )
        });
        let read = store::of(self.conversation.provider).messages_backwards(file);
        let read = read.map_err(|error| Failure::failed(format!("cannot read {}: {error}", file.display())))?;
        Ok(warnings.chain(read).map(move |message| Message {
            title: harmless(&message.title, &keys),
            text: harmless(message.text.trim_end(), &keys),
            ..message
        }))
    }

    /// Each gateway's key, or the name of one that did not give it.
    fn ask_for_gateway_keys(&self) -> Vec<Result<String, Name>> {
        let mut keys = Vec::new();
        for account in self.accounts.of(self.conversation.provider) {
            if let Some(gateway) = &account.gateway {
                keys.push(gateway::key(account, gateway, &self.env).map_err(|_| account.name.clone()));
            }
        }
        keys
    }

    /// The whole conversation, as Markdown or as JSON.
    pub fn print(&self, json: bool) -> Result<String, Failure> {
        let mut messages: Vec<Message> = self.messages(&self.file()?)?.collect();
        messages.reverse();
        Ok(if json {
            format!("{:#}\n", serde_json::json!(messages))
        } else {
            messages.iter().map(Message::markdown).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_output_cannot_close_its_fence() {
        let call = Message::tool(0, "Read".into(), "```\n# not a heading".into());
        assert_eq!(call.markdown(), "````\nRead\n```\n# not a heading\n````\n\n");
    }
}
