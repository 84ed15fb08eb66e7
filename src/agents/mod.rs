//! Agents: their state, and the plans that start them.
//!
//! All that is particular to one CLI is behind four traits, one for each kind of effect: [`Cli`], [`OnDisk`],
//! [`OnScreen`] and [`AsChild`].

mod arguments;
pub mod chat_protocol;
mod claude;
mod codex;
mod disk;
pub mod gateway;
pub mod history;
pub mod home;
pub mod launch;
pub mod probe;
mod request;
pub mod shell;
mod state;
#[cfg(test)]
mod tests;
pub mod transcript;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::accounts::{Account, Login, Opening, Resolved};
use crate::protocol::message::{HookEvent, ModelChoice, Report, UsageWindow};
use crate::protocol::{ConversationId, Env, Program, Provider, RunId};
use crate::terminal::Screen;
pub use arguments::{Arguments, Resume};
pub use disk::RealDisk;
pub use request::{FirstStart, record_for};
pub use state::{Agent, TurnEnd};

/// The first argument with which the binary is started as an agent's hook.
pub const HOOK_ROLE: &str = "--hook";
const PROBE_PATIENCE: Duration = Duration::from_secs(15);

/// What an interactive start is to do.
pub struct SessionStart<'a> {
    pub opening: &'a Opening,
    pub fresh_id: Option<&'a ConversationId>,
    pub flags: &'a [String],
    pub prompt: Option<&'a str>,
    pub front: Front<'a>,
    pub home: &'a Path,
    pub cwd: &'a Path,
    pub saved: Option<&'a Account>,
    pub env: &'a Env,
    /// A private file that is this pane's to write.
    pub scratch: &'a Path,
}

/// Who draws the agent.
#[derive(Clone, Copy)]
pub enum Front<'a> {
    /// The CLI does. `hook` is a shell command that reports to the server, with this launch's token.
    Terminal {
        hook: &'a str,
    },
    Chat(&'a ModelChoice),
}

/// Facts about a CLI that are only data.
pub struct CliFacts {
    pub home_variable: &'static str,
    /// The System default's home, under the user's.
    pub default_folder: &'static str,
    /// Variables that give the CLI a login other than its home's.
    pub credentials: &'static [&'static str],
    /// Variables that send its home's login, or its data, somewhere else.
    pub redirections: &'static [&'static str],
    /// Folders that hold conversations; the first has the transcripts.
    pub store: &'static [&'static str],
    /// The user's own settings, which a saved account links to.
    pub settings: &'static [&'static str],
    pub sign_in: &'static [&'static str],
    pub sign_out: &'static [&'static str],
    pub takes_fresh_id: bool,
    /// After a usage limit it goes on by itself at the reset.
    pub continues_after_reset: bool,
    /// A process holds on to every conversation that it has had open.
    pub locks_earlier_conversations: bool,
    pub package: &'static str,
    pub tested_version: &'static str,
}

/// What is known of a CLI without any I/O.
pub trait Cli: Sync {
    fn facts(&self) -> &'static CliFacts;

    fn read_arguments(&self, args: &[String]) -> Arguments;

    fn dialect(&self, plan: &chat_protocol::ChatPlan, gateway_key: Option<String>) -> Box<dyn chat_protocol::Dialect>;

    /// Variables besides the home that a saved account needs.
    fn account_env(&self, account: &Account) -> Env;

    fn read_hook(&self, payload: &Value, report: &mut Report);
}

/// What reads or writes a CLI's files. Any of it may block for as long as a disk does.
pub trait OnDisk: Sync {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>>;

    /// Why an agent with these flags cannot be a chat, if it cannot. `home` is the account's.
    fn chat_obstacle(&self, flags: &[String], home: &Path, program: &Program) -> Option<String>;

    /// Whether settings give a start a login other than its account's.
    fn settings_give_login(&self, _resolved: &Resolved, _flags: &[String], _cwd: &Path) -> bool {
        false
    }

    /// Brings into an account's home what cannot be a link.
    fn carry_over(&self, _account: &Account, _peers: &[Account], _user_home: &Path) -> anyhow::Result<()> {
        Ok(())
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

    /// `None` if the file holds no turn.
    fn summarize(&self, transcript: &Path) -> Option<history::Summary>;

    fn messages_backwards(&self, transcript: &Path) -> std::io::Result<transcript::Backwards>;

    /// Titles that are kept apart from the transcripts.
    fn titles(&self, _home: &Path) -> Vec<(ConversationId, String)> {
        Vec::new()
    }
}

/// What only a CLI's screen tells.
pub trait OnScreen: Sync {
    /// Also true if the screen shows something other than the composer.
    fn has_draft(&self, screen: Screen<'_>) -> bool;

    /// Whether it is blocked on what to do about a usage limit.
    fn shows_limit_dialog(&self, _screen: Screen<'_>) -> bool {
        false
    }
}

/// What a CLI is run to answer. Each call blocks until it has, or until its deadline.
pub trait AsChild: Sync {
    /// `base` starts the CLI on the account, with no arguments yet.
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login>;

    /// Spends no model request.
    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>>;
}

/// A provider's facts, arguments and hooks.
pub fn cli(provider: Provider) -> &'static dyn Cli {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

/// A provider's files.
pub fn on_disk(provider: Provider) -> &'static dyn OnDisk {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

/// How to read a provider's screen.
pub fn on_screen(provider: Provider) -> &'static dyn OnScreen {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

/// How to ask a provider's CLI.
pub fn as_child(provider: Provider) -> &'static dyn AsChild {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

/// What a hook's payload tells. `None` for a sub-agent's, which says nothing of the pane's own conversation.
pub fn read_hook(provider: Provider, run: RunId, payload: &Value) -> Option<Report> {
    let text = |name: &str| payload[name].as_str();
    let event = match text("hook_event_name") {
        _ if text("agent_id").is_some() => return None,
        Some("SessionStart") => HookEvent::Opened,
        Some("UserPromptSubmit") => HookEvent::TurnBegan,
        Some("Stop") => HookEvent::TurnEnded,
        _ => HookEvent::Other,
    };
    let mut report = Report {
        conversation: text("session_id").and_then(|id| id.parse().ok()),
        transcript: text("transcript_path").map(PathBuf::from),
        cwd: text("cwd").map(PathBuf::from),
        text: text("last_assistant_message").map(String::from),
        ..Report::new(run, event)
    };
    cli(provider).read_hook(payload, &mut report);
    Some(report)
}

fn with_args(base: &Program, args: &[&str]) -> Program {
    Program { argv: base.argv.iter().cloned().chain(args.iter().map(|&arg| arg.into())).collect(), ..base.clone() }
}

fn from_unix_seconds(value: &Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(value.as_f64()? as i64).ok()
}
