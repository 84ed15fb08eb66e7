//! Gemini CLI.

mod chats;
mod facts;
mod holding;
mod home;
mod hooks;
mod messages;
mod screen;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::{Arguments, Cli, CliFacts, Front, OnDisk, Resume, SessionStart};
use crate::accounts::{Opening, Sharing};
use crate::protocol::message::Report;
use crate::protocol::question::{Question, Route};
use crate::protocol::{Env, RunId};
use facts::{COMMAND_LINE, FACTS};

const EXTENSION_FLAGS: &str = "-e --extensions";

pub struct Gemini;

impl Cli for Gemini {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        let mut read = COMMAND_LINE.read(args);
        if let Resume::Picker(words) = &read.resume
            && matches!(words.concat().as_str(), "-r" | "--resume" | "-rlatest" | "--resumelatest" | "--resume=latest")
        {
            read.resume = Resume::Latest;
            read.words = COMMAND_LINE.grammar.without_flags(&read.words, "-r --resume");
        }
        read
    }

    fn read_hook(&self, run: RunId, payload: &Value) -> serde_json::Result<Report> {
        hooks::read(run, payload)
    }

    fn read_request(&self, payload: &Value) -> serde_json::Result<Option<(Vec<Question>, Route)>> {
        Ok(hooks::read_request(payload).map(|question| (vec![question], Route::Keys)))
    }
}

impl OnDisk for Gemini {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let mut args = match (session.opening, session.fresh_id) {
            (Opening::Fresh, None) => Vec::new(),
            (Opening::Fresh, Some(id)) => vec![format!("--session-id={id}")],
            (Opening::Resume(id, _), _) => vec![format!("--resume={id}")],
            (Opening::Fork(_), _) => anyhow::bail!("gemini cannot fork a conversation"),
        };
        // With that flag, only the extensions that it names are loaded, and "none" must stand alone.
        let names_none = session.flags.iter().any(|word| word == "none" || word.ends_with("=none"));
        if COMMAND_LINE.grammar.has_flag(session.flags, EXTENSION_FLAGS) && !names_none {
            args.push(format!("--extensions={}", hooks::EXTENSION));
        }
        args.extend_from_slice(session.flags);
        Ok(args)
    }

    fn add_session_variables(&self, session: &SessionStart<'_>, env: &mut Env) -> anyhow::Result<()> {
        let Front::Terminal { hook } = session.front else { return Ok(()) };
        let is_adopted = session.saved.is_some_and(|account| account.sharing == Sharing::Adopted);
        // Without it the agent still runs, and its pane says that its hooks are off.
        if !is_adopted && let Err(error) = hooks::install_extension(session.home) {
            tracing::warn!("cannot give gemini its extension: {error}");
        }
        env.insert(hooks::COMMAND_VARIABLE.into(), hook.into());
        Ok(())
    }
}
