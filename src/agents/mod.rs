//! Agents: their state, and the plans that start them.
//!
//! All that is particular to one CLI is behind traits, one for each kind of effect: [`Cli`] has none, [`OnDisk`] reads
//! its settings, [`home::Homes`] furnishes its homes, [`store::Store`] reads its transcripts, [`session::SessionReader`]
//! follows a running one, [`OnScreen`] looks at its composer, [`dialog::Dialogs`] at its dialogs, and
//! [`AsChild`] runs it. [`registry`] says which CLIs there are.

pub mod abilities;
mod arguments;
pub mod base;
mod boxed_dialog;
mod calls;
pub mod chat_protocol;
mod claude;
mod codex;
mod configured;
mod copilot;
pub mod dialog;
mod disk;
mod facts;
pub mod gateway;
mod gemini;
pub mod gist;
pub mod history;
pub mod home;
pub mod images;
pub mod inquiry;
pub mod launch;
pub mod login;
mod opencode;
mod plugins;
pub mod probe;
pub mod registry;
mod request;
pub mod search;
pub mod session;
pub mod shell;
mod state;
pub mod store;
pub mod teammate;
#[cfg(test)]
mod tests;
pub mod transcript;
#[cfg(test)]
mod trials;
pub mod wrappers;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::accounts::{Account, Login, Opening, Resolved};
use crate::protocol::message::{HookEvent, ModelChoice, Report, UsageWindow};
use crate::protocol::question::{Asking, AskingId, Question, Route, Verdict};
use crate::protocol::{ConversationId, Env, Program, Provider, RunId};
use crate::terminal::Screen;
pub use arguments::{Arguments, Resume};
use calls::ToolUse;
use chat_protocol::{ChatPlan, Dialect};
pub use disk::RealDisk;
pub use facts::{CliFacts, FreshId, Leeway, StateSource};
use registry::adapter;
pub use request::{FirstStart, record_for};
pub use state::{Agent, SETUP_TASK, TurnEnd};

/// The first argument with which the binary is started as an agent's hook.
pub const HOOK_ROLE: &str = "--hook";
const PROBE_PATIENCE: Duration = Duration::from_secs(15);

/// What an interactive start is to do.
pub struct SessionStart<'a> {
    pub opening: &'a Opening,
    pub fresh_id: Option<&'a ConversationId>,
    pub flags: &'a [String],
    pub prompt: Option<&'a str>,
    /// The permission mode that the agent last had, if this start goes on from an earlier one.
    pub last_mode: Option<&'a str>,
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

/// What is known of a CLI without any I/O.
pub trait Cli: Sync {
    fn facts(&self) -> &'static CliFacts;

    /// Sorts the arguments that a user gave it.
    fn read_arguments(&self, args: &[String]) -> Arguments;

    /// One command line from two. Where both set a thing, the later counts.
    fn join_arguments(&self, earlier: &[String], later: &[String]) -> Vec<String> {
        [earlier, later].concat()
    }

    /// Its structured protocol, for one chat. `None` if it has none that is spoken here.
    fn dialect(&self, _plan: &ChatPlan, _gateway_key: Option<String>) -> Option<Box<dyn Dialect>> {
        None
    }

    /// What one of its hooks tells. Fails if the payload lacks a field that the answer rests on.
    fn read_hook(&self, run: RunId, _payload: &Value) -> serde_json::Result<Report> {
        Ok(Report::new(run, HookEvent::Other))
    }

    /// What a hook's payload asks of the user, and how the answer gets back. `None` if it asks nothing.
    fn read_request(&self, _payload: &Value) -> serde_json::Result<Option<(Vec<Question>, Route)>> {
        Ok(None)
    }

    /// What the hook that got this payload prints for a verdict, if this CLI takes one so.
    fn hook_output(&self, _payload: &Value, _verdict: Verdict) -> Option<Value> {
        None
    }
}

/// What reads a CLI's settings for a start. Any of it may block for as long as a disk does.
pub trait OnDisk: Sync {
    /// The arguments that start the CLI as an agent.
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>>;

    /// Sets the variables that make it report, for a CLI that has no flag for that.
    fn add_session_variables(&self, _session: &SessionStart<'_>, _env: &mut Env) -> anyhow::Result<()> {
        Ok(())
    }

    /// Why an agent with these flags cannot be a chat, if it cannot. `home` is the account's.
    fn chat_obstacle(&self, _flags: &[String], _home: &Path, _program: &Program) -> Option<String> {
        None
    }

    /// Whether settings give a start a login other than its account's.
    fn settings_give_login(&self, _resolved: &Resolved, _flags: &[String], _cwd: &Path) -> bool {
        false
    }
}

/// What a CLI's screen says that it is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    Ready,
    Working,
    Asking,
}

/// What only a CLI's screen tells.
pub trait OnScreen: Sync {
    /// Whether the user has typed something and not sent it. Also true if the screen shows something other than the composer.
    fn has_draft(&self, screen: Screen<'_>) -> bool;

    /// What a CLI that sends no status reports is doing. `None` if the screen shows something else, such as a menu.
    fn shown_state(&self, _rows: &[String], _title: &str) -> Option<Shown> {
        None
    }

    /// How many images its composer shows. It reads one in the background, and an Enter that comes sooner loses that.
    fn attached_images(&self, rows: &[String]) -> usize {
        images::count_labels(images::from_last_sign(rows), "[Image")
    }

    /// Whether it is blocked on what to do about a usage limit.
    fn shows_limit_dialog(&self, _screen: Screen<'_>) -> bool {
        false
    }
}

/// What a CLI is run to answer. Each call blocks until it has, or until its deadline.
pub trait AsChild: Sync {
    /// Who is signed in. `base` starts the CLI on the account, with no arguments yet.
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login>;

    /// How much of the account's limits is used. Asking spends no model request.
    fn ask_usage(&self, _base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        Ok(Vec::new())
    }
}

/// A provider's facts, arguments and hooks.
pub fn cli(provider: Provider) -> &'static dyn Cli {
    adapter(provider)
}

/// A provider's settings.
pub fn on_disk(provider: Provider) -> &'static dyn OnDisk {
    adapter(provider)
}

/// How to read a provider's screen.
pub fn on_screen(provider: Provider) -> &'static dyn OnScreen {
    adapter(provider)
}

/// How to ask a provider's CLI.
pub fn as_child(provider: Provider) -> &'static dyn AsChild {
    adapter(provider)
}

/// What a hook's payload tells. `None` if it cannot be read, or if it is a sub-agent's, which says nothing of the
/// pane's own conversation. Only the end of a sub-agent's call counts, since that closes its request.
pub fn read_hook(provider: Provider, run: RunId, payload: &Value) -> Option<Report> {
    let is_sub_agents = payload["agent_id"].is_string();
    let of_call = |event| {
        let call = ToolUse::deserialize(payload).ok()?.as_call();
        Some(Report { call: Some(call), ..Report::new(run, event) })
    };
    match payload["hook_event_name"].as_str() {
        Some("PostToolUse" | "PostToolUseFailure" | "AfterTool") => return of_call(HookEvent::CallEnded),
        _ if is_sub_agents => return None,
        Some("PreToolUse" | "BeforeTool") => return of_call(HookEvent::CallBegan),
        Some("PostToolBatch") => return Some(Report::new(run, HookEvent::CallEnded)),
        Some("PermissionRequest" | "QuestionRequest") => return None,
        _ => {}
    }
    match cli(provider).read_hook(run, payload) {
        Ok(report) => Some(report),
        Err(error) => {
            tracing::warn!("cannot read a hook of {provider}: {}", fault_in(&error));
            None
        }
    }
}

/// The request in a hook's payload. One that cannot be read is left to the CLI's own dialog.
pub fn read_asking(provider: Provider, run: RunId, payload: &Value) -> Option<Asking> {
    let (parts, route) = cli(provider).read_request(payload).ok()??;
    let call = ToolUse::deserialize(payload).ok().map(|call| call.key());
    Some(Asking { id: AskingId::random(), run, parts, call, route })
}

/// What the hooks of all CLIs have in common.
#[derive(Deserialize)]
struct HookPayload {
    hook_event_name: String,
    session_id: String,
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    last_assistant_message: Option<String>,
    prompt: Option<String>,
}

impl HookPayload {
    fn report(&self, run: RunId) -> Report {
        let event = match self.hook_event_name.as_str() {
            "SessionStart" => HookEvent::Opened,
            "UserPromptSubmit" | "BeforeAgent" => HookEvent::TurnBegan,
            "Stop" | "AfterAgent" => HookEvent::TurnEnded,
            _ => HookEvent::Other,
        };
        Report {
            conversation: self.session_id.parse().ok(),
            transcript: self.transcript_path.clone(),
            cwd: self.cwd.clone(),
            text: self.last_assistant_message.clone(),
            prompt: self.prompt.as_deref().and_then(gist::task_in),
            ..Report::new(run, event)
        }
    }
}

/// For a field that may be null, but must be there. serde would take a missing one for null.
fn nullable<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Option::deserialize(deserializer)
}

/// Why a CLI's JSON could not be read, for a log. serde's other messages quote values, which may be private.
fn fault_in(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if message.starts_with("missing field") { message } else { "it is not the JSON that was expected".into() }
}

/// Reads a CLI's answer to `question`.
fn read_answer<T: serde::de::DeserializeOwned>(question: &str, answer: &Value) -> anyhow::Result<T> {
    T::deserialize(answer)
        .map_err(|error| anyhow::anyhow!("cannot read the answer to {question}: {}", fault_in(&error)))
}

fn with_args(base: &Program, args: &[&str]) -> Program {
    let mut program = base.clone();
    program.argv.extend(args.iter().map(|&arg| arg.into()));
    program
}

/// When a usage window resets. The CLIs write it both ways.
#[derive(Deserialize)]
#[serde(untagged)]
enum ResetTime {
    UnixSeconds(f64),
    Rfc3339(String),
}

impl ResetTime {
    fn timestamp(self) -> Option<jiff::Timestamp> {
        match self {
            Self::UnixSeconds(seconds) => jiff::Timestamp::from_second(seconds as i64).ok(),
            Self::Rfc3339(text) => text.parse().ok(),
        }
    }
}
