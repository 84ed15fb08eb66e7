//! The commands that start, steer and wait for agents.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueEnum};

use super::{Mode, On, Subject};
use crate::protocol::{AgentState, Provider};

const MAX_TIMEOUT_SECONDS: f64 = 365.0 * 86400.0;

#[derive(Clone, Debug, PartialEq, Args)]
pub struct RunArgs {
    pub provider: Provider,
    /// Run on this account
    #[arg(long)]
    pub account: Option<String>,
    /// The CLI's own file, where the shell named it by its path.
    #[arg(long, hide = true)]
    pub program: Option<String>,
    /// The caller's agent has ended with this status, and it asks what is next.
    #[arg(long, hide = true)]
    pub after: Option<u8>,
    /// The agent's arguments
    #[arg(last = true)]
    pub args: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct KeepArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// Keep it on this account from its next start
    #[arg(long)]
    pub account: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct RestartArgs {
    #[command(flatten)]
    pub on: On,
    /// Answer an "Account switched" prompt with "Always restart", which sets on_switch in the config
    #[arg(long)]
    pub always: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct MoveArgs {
    #[command(flatten)]
    pub on: On,
    /// The account to continue on [default: the one that the pane offers]
    #[arg(long)]
    pub account: Option<String>,
    /// Move every agent that follows and runs on this account, and continue those that its limit stopped
    #[arg(long, value_name = "ACCOUNT", requires = "account", conflicts_with = "target")]
    pub from: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(group(ArgGroup::new("verdict").required(true).args(["allow", "deny", "choice", "text"])))]
pub struct AnswerArgs {
    #[command(flatten)]
    pub on: On,
    /// Allow what it asks permission for
    #[arg(long)]
    pub allow: bool,
    /// With --allow, also add the rule that the question shows
    #[arg(long, requires = "allow", conflicts_with_all = ["deny", "choice", "text"])]
    pub always: bool,
    /// Deny it
    #[arg(long)]
    pub deny: bool,
    /// With --deny, tell the agent why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "deny", conflicts_with_all = ["allow", "choice", "text"])]
    pub reason: Option<String>,
    /// Choose these options, each by its number or its label
    #[arg(long, value_name = "N|LABEL", num_args = 1..)]
    pub choice: Vec<String>,
    /// Answer a choice in your own words
    #[arg(long, allow_hyphen_values = true)]
    pub text: Option<String>,
    /// Only if this is still the question
    #[arg(long, value_name = "ID")]
    pub question: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct ContinueArgs {
    #[command(flatten)]
    pub on: On,
    /// Every agent that was cut off
    #[arg(long, conflicts_with = "target")]
    pub all: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct ConvertArgs {
    #[command(flatten)]
    pub on: On,
    #[command(flatten)]
    pub mode: Mode,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct HistoryArgs {
    /// Only those begun in this folder or below it
    #[arg(long)]
    pub here: bool,
    /// Words to look for in titles, folders and what was said
    pub query: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub struct PromptArgs {
    #[command(flatten)]
    pub on: On,
    /// Wait for the turn to end, and print the reply
    #[arg(long)]
    pub wait: bool,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The prompt was sent as this turn before the server changed.
    #[arg(long, hide = true)]
    pub sent_as: Option<u64>,
    /// Attach this PNG, JPEG, GIF or WebP file of up to 20 MB; through --remote, it is a file of this machine
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    /// The prompt, or - to read it from stdin
    #[arg(required_unless_present = "images", default_value = "", hide_default_value = true)]
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub on: On,
    /// Any of these, separated by commas
    #[arg(long, required = true, value_delimiter = ',', value_name = "STATE")]
    pub until: Vec<Until>,
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

/// What `wait` can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Until {
    State(AgentState),
    Exited,
}

impl ValueEnum for Until {
    fn value_variants<'a>() -> &'a [Self] {
        use AgentState::*;
        &[
            Self::State(Starting),
            Self::State(Idle),
            Self::State(Working),
            Self::State(Blocked),
            Self::State(Done),
            Self::State(Error),
            Self::State(Limited),
            Self::State(Unknown),
            Self::Exited,
        ]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}

impl Until {
    /// As it is written after `--until`.
    pub fn name(self) -> &'static str {
        match self {
            Self::State(state) => state.name(),
            Self::Exited => "exited",
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=MAX_TIMEOUT_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, from 0 to a year's")
}
