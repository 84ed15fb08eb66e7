//! The names of things.

use std::fmt::{self, Display};
use std::str::FromStr;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Provider;

const MAX_NAME_CHARS: usize = 64;

macro_rules! numbered {
    ($($(#[$doc:meta])* $name:ident $sigil:literal),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $sigil, self.0)
            }
        }

        impl FromStr for $name {
            type Err = ();

            fn from_str(text: &str) -> Result<Self, ()> {
                text.strip_prefix($sigil).and_then(|number| number.parse().ok()).map(Self).ok_or(())
            }
        }
    )*};
}

numbered! {
    PaneId '%',
    WindowId '@',
    SessionId '$',
    /// One start of a pane's process. It is random, and is the token with which that process's hooks report.
    RunId 'r'
}

impl RunId {
    pub fn random() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self(high ^ low)
    }
}

/// A string that was checked when it was read, from the command line or from a file.
macro_rules! checked_text {
    ($($(#[$doc:meta])* $name:ident $check:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                $check(&text).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

checked_text! {
    /// What the user calls a session, a window, a pane or an account.
    Name check_name,
    /// Safe as a file name and as an argument.
    ConversationId check_id,
    /// As the user would give it to `ssh`. It cannot be taken for an option.
    HostName check_host,
    /// Stays the same when the account is renamed.
    AccountId check_id
}

fn check_name(name: &str) -> Result<(), String> {
    let fault = if name.trim().is_empty() {
        "cannot be empty"
    } else if name.chars().count() > MAX_NAME_CHARS {
        "can have at most 64 characters"
    } else if name.contains(char::is_control) {
        "cannot hold control characters"
    } else if name.contains(':') || name.starts_with(['%', '@', '$', '-']) {
        "cannot hold \":\" or begin with \"%\", \"@\", \"$\" or \"-\", which mean something in a target"
    } else {
        return Ok(());
    };
    Err(format!("a name {fault}"))
}

fn check_host(host: &str) -> Result<(), String> {
    let valid =
        !host.is_empty() && !host.starts_with('-') && !host.contains(|c: char| c.is_whitespace() || c.is_control());
    valid
        .then_some(())
        .ok_or(format!("{host:?} is not a host; give one as you would to ssh, and its options in ~/.ssh/config"))
}

fn check_id(id: &str) -> Result<(), String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let valid = (1..=128).contains(&id.len()) && id.chars().all(fits) && !id.starts_with('-');
    valid.then_some(()).ok_or("an id is letters, digits and dashes; \"orca-tui history\" lists conversations".into())
}

impl Name {
    pub fn numbered(number: usize) -> Self {
        Self(number.to_string())
    }
}

impl ConversationId {
    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    /// For code that is handed its randomness.
    pub fn from_random(bits: u128) -> Self {
        Self(uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string())
    }
}

impl AccountId {
    /// The name and the id of the CLI's own login.
    pub const DEFAULT: &str = "default";

    pub fn random() -> Self {
        Self(format!("{:08x}", uuid::Uuid::new_v4().as_fields().0))
    }

    pub fn is_default(&self) -> bool {
        self.0 == Self::DEFAULT
    }
}

impl Default for AccountId {
    fn default() -> Self {
        Self(Self::DEFAULT.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conversation {
    pub provider: Provider,
    pub id: ConversationId,
}

impl Display for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider, self.id)
    }
}

impl FromStr for Conversation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once(':').and_then(|(provider, id)| Some((provider.parse().ok()?, id)));
        let (provider, id) = parts.ok_or("write a conversation as PROVIDER:ID, such as claude:ID or codex:ID")?;
        Ok(Self { provider, id: id.parse()? })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    #[default]
    Starting,
    Idle,
    Working,
    Blocked,
    Done,
    Error,
    Limited,
    /// Its CLI does not say.
    Unknown,
}

impl AgentState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Idle => "idle",
            Self::Working => "working",
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Error => "error",
            Self::Limited => "limited",
            Self::Unknown => "unknown",
        }
    }

    /// Of an agent whose state is unknown, only its user can say.
    pub fn may_take_prompt(self) -> bool {
        self.is_between_turns() || self == Self::Unknown
    }

    pub fn is_between_turns(self) -> bool {
        matches!(self, Self::Idle | Self::Done | Self::Error | Self::Limited)
    }
}

/// Whether a pane has a process, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProcessState {
    Running,
    Queued,
    Sleeping,
    Refused,
    Exited,
}

impl ProcessState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Queued => "queued",
            Self::Sleeping => "sleeping",
            Self::Refused => "refused",
            Self::Exited => "exited",
        }
    }
}
