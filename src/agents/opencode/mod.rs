//! OpenCode.

mod database;
mod facts;
mod home;
mod hooks;
mod messages;
mod screen;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Context;
use serde_json::{Map, Value, json};

use super::disk::read_commented_json;
use super::wrappers::write_if_other;
use super::{Arguments, AsChild, Cli, CliFacts, Front, OnDisk, PROBE_PATIENCE, SessionStart, plugins, with_args};
use crate::accounts::{Login, Opening};
use crate::host::child;
use crate::protocol::message::Report;
use crate::protocol::question::{Question, Route, Verdict};
use crate::protocol::{Env, Program, RunId};
use crate::terminal::printable;
use facts::{COMMAND_LINE, FACTS};

/// It names one more file of settings for the terminal, which is read after the user's own.
const TERMINAL_SETTINGS: &str = "OPENCODE_TUI_CONFIG";

pub struct OpenCode;

impl Cli for OpenCode {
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
        Ok(hooks::read_request(payload)?.map(|parts| (parts, Route::Held)))
    }

    fn hook_output(&self, payload: &Value, verdict: Verdict) -> Option<Value> {
        hooks::output(payload, verdict)
    }
}

impl OnDisk for OpenCode {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let mut args = match session.opening {
            Opening::Fresh => Vec::new(),
            Opening::Resume(id, _) => vec!["--session".into(), id.to_string()],
            Opening::Fork(id) => vec!["--session".into(), id.to_string(), "--fork".into()],
        };
        args.extend_from_slice(session.flags);
        Ok(args)
    }

    fn add_session_variables(&self, session: &SessionStart<'_>, env: &mut Env) -> anyhow::Result<()> {
        let Front::Terminal { hook } = session.front else { return Ok(()) };
        let mut settings = match env.get(TERMINAL_SETTINGS).filter(|file| !file.is_empty()) {
            Some(users) => movable_settings(&session.cwd.join(users))?,
            None => Map::new(),
        };
        let reporter = plugins::install("opencode/reporter.js", include_str!("reporter.js"))?;
        let is_fresh = *session.opening == Opening::Fresh;
        add_plugin(&mut settings, json!([reporter, {"hook": hook, "isFresh": is_fresh}]));
        write_if_other(session.scratch, &Value::Object(settings).to_string())
            .with_context(|| format!("cannot write {}", session.scratch.display()))?;
        env.insert(TERMINAL_SETTINGS.into(), session.scratch.to_string_lossy().into());
        Ok(())
    }
}

/// The settings in a file, as they must be written to mean the same in another folder.
fn movable_settings(file: &Path) -> anyhow::Result<Map<String, Value>> {
    let mut settings = read_commented_json(file)?;
    let folder = file.parent().unwrap_or(file);
    for plugin in settings.get_mut("plugin").and_then(Value::as_array_mut).into_iter().flatten() {
        let name = if plugin.is_array() { plugin.get_mut(0) } else { Some(plugin) };
        if let Some(Value::String(name)) = name
            && name.starts_with('.')
        {
            *name = folder.join(&name).to_string_lossy().into();
        }
    }
    Ok(settings)
}

fn add_plugin(settings: &mut Map<String, Value>, plugin: Value) {
    if let Some(plugins) = settings.entry("plugin").or_insert(json!([])).as_array_mut() {
        plugins.push(plugin);
    }
}

impl AsChild for OpenCode {
    /// It names no person, only the providers that it has logins for.
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let said = child::run(&with_args(base, &["auth", "list", "--pure"]), PROBE_PATIENCE)?.text();
        login_in(&said).context("\"opencode auth list\" printed no list")
    }
}

/// Each login is a line such as `●  Anthropic \e[90moauth`. After them come those from variables.
fn login_in(list: &str) -> Option<Login> {
    let (own, _) = list.split_once('└')?;
    let logins: Vec<(&str, &str)> =
        own.lines().filter_map(|line| line.split_once('●')?.1.split_once("\x1b[90m")).collect();
    let names: Vec<&str> = logins.iter().map(|(name, _)| name.trim()).collect();
    let signed_in = !logins.is_empty();
    Some(Login {
        signed_in,
        plan: signed_in.then(|| printable(&names.join(", "))),
        api_key: signed_in && logins.iter().all(|(_, kind)| kind.starts_with("api")),
        ..Login::default()
    })
}
