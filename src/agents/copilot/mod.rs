//! GitHub Copilot CLI.

mod account;
mod events;
mod facts;
mod hooks;
mod screen;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::home::Homes;
use super::{Arguments, Cli, CliFacts, Front, OnDisk, SessionStart};
use crate::accounts::Opening;
use crate::protocol::message::Report;
use crate::protocol::question::{Question, Route};
use crate::protocol::{Env, RunId};
use facts::{COMMAND_LINE, FACTS};

/// It stands for `--allow-all-tools`.
const ALLOW_ALL_VARIABLE: &str = "COPILOT_ALLOW_ALL";

pub struct Copilot;

impl Cli for Copilot {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        COMMAND_LINE.read(args)
    }

    fn read_hook(&self, run: RunId, payload: &Value) -> serde_json::Result<Report> {
        hooks::read(run, payload)
    }

    fn read_request(&self, payload: &Value) -> serde_json::Result<Option<(Vec<Question>, Route)>> {
        Ok(hooks::read_request(payload).map(|question| (vec![question], Route::Keys)))
    }
}

impl OnDisk for Copilot {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let mut args = vec![format!("--plugin-dir={}", hooks::install_plugin()?.display())];
        match (session.opening, session.fresh_id) {
            (Opening::Fresh, None) => {}
            (Opening::Fresh, Some(id)) => args.push(format!("--session-id={id}")),
            (Opening::Resume(id, _), _) => args.push(format!("--resume={id}")),
            (Opening::Fork(_), _) => anyhow::bail!("copilot cannot fork a conversation"),
        }
        args.extend_from_slice(session.flags);
        Ok(args)
    }

    fn add_session_variables(&self, session: &SessionStart<'_>, env: &mut Env) -> anyhow::Result<()> {
        if let Front::Terminal { hook } = session.front {
            env.insert(hooks::COMMAND_VARIABLE.into(), hook.into());
        }
        let transcript = match session.opening {
            Opening::Resume(_, transcript) => transcript.as_deref(),
            Opening::Fresh | Opening::Fork(_) => None,
        };
        if env.contains_key(ALLOW_ALL_VARIABLE)
            && session.last_mode.is_some_and(|shown| screen::has_withdrawn_leave(shown, transcript))
        {
            env.remove(ALLOW_ALL_VARIABLE);
        }
        Ok(())
    }
}

impl Homes for Copilot {}
