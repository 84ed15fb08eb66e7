//! What a client and the server say to each other.
//!
//! Each end ignores messages and fields that it does not know. A command travels as its arguments, so a server that
//! lacks a flag says so instead of dropping it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::images::ImageName;
use super::question::{Asking, ToolCall, Verdict};
use super::{ConversationId, PaneId, RunId, Size};

pub type Env = BTreeMap<String, String>;

/// What both ends announce in their [`Hello`]. Every release has all of these, so nothing here depends on them.
///
/// None may be taken out: version 0.1.0 holds back what its peer does not announce, and advises an upgrade.
pub const CAPABILITIES: [&str; 6] = ["ask", "hop", "lend", "resume", "run", "upgrade"];

/// A variable that is the same for every connection of one `--remote`.
pub const LINK: &str = "ORCA_LINK";
/// A variable that `--remote` sets when it comes back after a dropped link, so that keys typed meanwhile are not replayed.
pub const RECONNECTED: &str = "ORCA_RECONNECTED";

/// A variable that a client sets if its terminal is one whose Backspace key sends `^H`.
pub const ERASES_WITH_CTRL_H: &str = "ORCA_ERASES_WITH_CTRL_H";

pub const NEEDS_TERMINAL: &str = "attaching needs a terminal that can move its cursor; over SSH use \"ssh -t\", and in a script \"new -d\" or \"up -d\"";

/// A process to start. `env` is its whole environment.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: Env,
    pub cwd: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub version: String,
    pub capabilities: Vec<String>,
}

impl Hello {
    pub fn ours() -> Self {
        Self { version: super::VERSION.into(), capabilities: CAPABILITIES.map(String::from).into() }
    }

    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|known| known == capability)
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: Env,
    /// The pane of this server in which the command was typed.
    pub pane: Option<PaneId>,
    pub pid: u32,
    /// The client's own file, which an upgrade may hand over to.
    pub binary: Option<PathBuf>,
    /// The size of the client's terminal, if it has one to attach.
    pub terminal: Option<Size>,
    pub stdin: Option<String>,
    /// The user has said yes to the question that this command asks.
    pub confirmed: bool,
    /// The client can take a [`FromServer::Launch`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub can_launch: bool,
    /// The files of `prompt --image`, which the client has put in the store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageName>,
}

/// What an agent's hook told, in words that are the same for every provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub run: RunId,
    pub event: HookEvent,
    pub conversation: Option<ConversationId>,
    pub transcript: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    /// The reply of a finished turn, or the error of a failed one.
    pub text: Option<String>,
    #[serde(default)]
    pub windows: Vec<UsageWindow>,
    /// Differs between two usage reports only if the model was asked something in between.
    pub usage_stamp: Option<u64>,
    /// A chat's user has chosen this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<ModelChoice>,
    /// A chat's prompt that the limit refused before any work began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<String>,
    /// What a chat's composer held as its process ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<String>,
    /// Those that it can be in, for a CLI whose users make their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode_names: Option<Vec<String>>,
    /// What a terminal agent uses now, whoever chose it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_use: Option<ModelChoice>,
    /// The first line of the prompt that begins a turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_percent: Option<u8>,
    /// The one that begins or ends. An end with none is that of all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<ToolCall>,
    /// A busy server can read it after what the agent printed later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<jiff::Timestamp>,
}

impl Report {
    pub fn new(run: RunId, event: HookEvent) -> Self {
        Self {
            run,
            event,
            conversation: None,
            transcript: None,
            cwd: None,
            text: None,
            windows: Vec::new(),
            usage_stamp: None,
            choice: None,
            unanswered: None,
            draft: None,
            permission_mode: None,
            mode_names: None,
            in_use: None,
            prompt: None,
            title: None,
            context_percent: None,
            call: None,
            sent_at: None,
        }
    }
}

/// What is not set is left to the CLI.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    pub model: Option<String>,
    pub effort: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookEvent {
    Opened,
    TurnBegan,
    TurnEnded,
    TurnFailed,
    /// The turn is over, with no reply.
    TurnStopped,
    HitLimit,
    Usage,
    CallBegan,
    CallEnded,
    #[serde(other)]
    Other,
}

/// One of an account's rate limits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageWindow {
    pub used_percent: f64,
    pub window_minutes: Option<u32>,
    pub resets_at: Option<jiff::Timestamp>,
}

impl UsageWindow {
    /// `None` if the percentage makes no sense.
    pub fn checked(
        used_percent: Option<f64>,
        minutes: Option<u64>,
        resets_at: Option<jiff::Timestamp>,
    ) -> Option<Self> {
        let used_percent = used_percent.filter(|percent| (0.0..=100.0).contains(percent))?;
        let window_minutes = minutes.and_then(|minutes| u32::try_from(minutes).ok()).filter(|&minutes| minutes > 0);
        Some(Self { used_percent, window_minutes, resets_at })
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromClient {
    Hello(Hello),
    Request(Request),
    Resize(Size),
    /// The program of a [`FromServer::Run`] has ended.
    Ran {
        success: bool,
    },
    Report(Box<Report>),
    /// It is answered, in time, with a [`FromServer::Verdict`] if there is one, and then with `Done`.
    Asking(Box<Asking>),
    /// Comes with the client's terminal, for the server to read and write itself. With none, the client carries the bytes.
    Lend,
    /// A hook has left a report in the spool.
    Spooled,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromServer {
    Hello(Hello),
    /// The command is over. For an attached client, `message` says why it was detached.
    Done {
        status: u8,
        message: Option<String>,
    },
    /// For stderr.
    Notice {
        text: String,
    },
    /// Nothing was done. Send the request again as confirmed, if the user agrees.
    Ask {
        question: String,
    },
    /// From here on, the client's terminal is the server's to draw on.
    Attached,
    /// If this connection breaks, connect again and send these arguments.
    Resume {
        args: Vec<String>,
    },
    /// Once the command is done, run these arguments too if the user agrees. With nobody to ask, say `otherwise`.
    Offer {
        question: String,
        args: Vec<String>,
        otherwise: String,
    },
    /// The server has let go of the terminal that it was lent.
    Returned {
        replies: super::replies::Replies,
    },
    /// Give the terminal back to the shell, as at SIGTSTP.
    Suspend,
    /// Once detached, attach to this host with these arguments, and then here again.
    Hop {
        host: super::HostName,
        args: Vec<String>,
    },
    /// Run this in the client's terminal: in place of the client, or as its child and then report.
    Run {
        program: Program,
        replace: bool,
    },
    Verdict {
        verdict: Verdict,
    },
    /// Run this agent as the client's child. At SIGUSR1, end it and ask what is next.
    Launch {
        program: Program,
    },
    #[serde(other)]
    Unknown,
}
