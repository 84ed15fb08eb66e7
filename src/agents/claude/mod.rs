//! Claude Code.

mod arguments;
mod chat_dialect;
mod facts;
mod home;
mod hooks;
mod messages;
mod requests;
mod session;
mod settings;
mod state_file;
mod transcripts;
mod usage;

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::chat_protocol::{ChatPlan, Dialect};
use super::dialog::{self, Dialogs, Moment};
use super::{
    Arguments, AsChild, Cli, CliFacts, Front, OnDisk, OnScreen, PROBE_PATIENCE, SessionStart, nullable, read_answer,
    with_args,
};
use crate::accounts::{Login, Opening, Resolved, Sharing};
use crate::host::child::{self, Dialogue};
use crate::host::git::Worktree;
use crate::protocol::message::{Report, UsageWindow};
use crate::protocol::question::{Question, Route, Verdict};
use crate::protocol::{Program, RunId};
use crate::terminal::{Attrs, Cell, Screen, printable};
use facts::FACTS;
pub use facts::GATEWAY_KEY;
use requests::ToolRequest;
use usage::{AnsweredWindow, PlanWindows};

pub struct Claude;

impl Cli for Claude {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        arguments::read(args)
    }

    fn dialect(&self, plan: &ChatPlan, gateway_key: Option<String>) -> Option<Box<dyn Dialect>> {
        Some(Box::new(chat_dialect::StreamJson::new(plan, gateway_key)))
    }

    fn read_hook(&self, run: RunId, payload: &Value) -> serde_json::Result<Report> {
        hooks::read(run, payload)
    }

    fn read_request(&self, payload: &Value) -> serde_json::Result<Option<(Vec<Question>, Route)>> {
        if payload["hook_event_name"] != "PermissionRequest" {
            return Ok(None);
        }
        let route = if payload["agent_id"].is_string() { Route::HeldUnseen } else { Route::Held };
        Ok(Some((ToolRequest::deserialize(payload)?.parts()?, route)))
    }

    fn hook_output(&self, payload: &Value, verdict: Verdict) -> Option<Value> {
        ToolRequest::deserialize(payload).ok()?.hook_output(verdict).ok()
    }
}

impl OnDisk for Claude {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let (users_settings, flags) = arguments::without_settings(session.flags);
        let mut args = vec!["--settings".into(), settings::for_launch(session, users_settings)?];
        match session.opening {
            Opening::Fresh => {
                if let Some(id) = session.fresh_id {
                    args.extend(["--session-id".into(), id.to_string()]);
                }
            }
            Opening::Resume(id, _) => args.extend(["--resume".into(), id.to_string()]),
            Opening::Fork(id) => args.extend(["--resume".into(), id.to_string(), "--fork-session".into()]),
        }
        args.extend(flags);
        match session.front {
            Front::Terminal { .. } => {
                if let Some(prompt) = session.prompt {
                    args.extend(["--".into(), prompt.into()]);
                }
            }
            Front::Chat(choice) => {
                if let Some(model) = &choice.model {
                    args.push(format!("--model={model}"));
                }
                if let Some(effort) = &choice.effort {
                    args.push(format!("--effort={effort}"));
                }
                args.extend(chat_dialect::FLAGS.map(String::from));
            }
        }
        Ok(args)
    }

    /// In its structured mode the CLI does not ask whether a folder is trusted, and runs what the folder's settings say.
    fn chat_obstacle(&self, _: &[String], home: &Path, program: &Program) -> Option<String> {
        let user_home = super::home::user_home(&program.env);
        // Nothing starts in a folder that cannot be reached.
        let cwd = program.cwd.canonicalize().ok()?;
        // The settings in the home folder are the user's own.
        if user_home.canonicalize().is_ok_and(|real| real == cwd) {
            return None;
        }
        let file = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"]
            .into_iter()
            .find(|file| cwd.join(file).exists())?;
        let is_trusted = |folder: &Path| state_file::trusts(home, &user_home, folder);
        let is_main_trusted = || matches!(Worktree::around(&cwd, &program.env), Ok(Some(own)) if is_trusted(&own.main));
        if is_trusted(&cwd) || is_main_trusted() {
            return None;
        }
        Some(format!(
            "this folder's {file} can run commands, and only Claude Code's terminal can ask whether you trust it"
        ))
    }

    fn settings_give_login(&self, resolved: &Resolved, flags: &[String], cwd: &Path) -> bool {
        let is_unmasked = resolved.saved().is_none_or(|account| account.sharing == Sharing::Adopted);
        let (users_settings, _) = arguments::without_settings(flags);
        settings::displace_login(users_settings, is_unmasked.then(|| resolved.home()), cwd)
    }
}

impl OnScreen for Claude {
    /// The composer lies between the last two rules across the screen. Its suggestions are dim.
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let rows: Vec<_> = screen.rows().collect();
        let is_rule = |row: &usize| {
            let cells = &rows[*row].cells;
            cells.len() + 2 >= usize::from(screen.size().cols)
                && [cells.first(), cells.last()].iter().all(|end| end.is_some_and(|cell| cell.text == "─"))
        };
        let mut rules = (0..rows.len()).rev().filter(is_rule);
        let Some(below) = rules.next() else { return true };
        let Some(above) = rules.next() else { return true };
        let [row] = &rows[above + 1..below] else { return true };
        if row.cells.first().is_none_or(|cell| cell.text != "❯") {
            return true;
        }
        let is_dim = |cell: &Cell| cell.pen.style.attrs.contains(Attrs::DIM);
        // The cursor is drawn as an inverse cell, over the suggestion's first letter.
        let has_suggestion = row.cells.get(3).is_some_and(is_dim);
        let skipped = if has_suggestion { 3 } else { 1 };
        row.cells.iter().skip(skipped).any(|cell| !cell.text.trim().is_empty() && !is_dim(cell))
    }

    fn shows_limit_dialog(&self, screen: Screen<'_>) -> bool {
        let shows = |words: &str| screen.rows().any(|row| row.text().contains(words));
        shows("Stop and wait") && shows("/rate-limit-options") && self.has_draft(screen)
    }
}

impl Dialogs for Claude {
    fn may_hide_one_at(&self, moment: Moment) -> bool {
        moment == Moment::Start
    }

    fn find_unreported(&self, rows: &[String], _: Moment) -> Option<usize> {
        dialog::ends_in_key_hint(rows).then(|| dialog::top_of_any(rows))
    }
}

/// What `claude auth status` prints.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthStatus {
    logged_in: bool,
    auth_method: Option<String>,
    email: Option<String>,
    subscription_type: Option<String>,
    org_id: Option<String>,
}

/// The answer to `get_usage`.
#[derive(Deserialize)]
struct UsageAnswer {
    /// Null with no network.
    #[serde(deserialize_with = "nullable")]
    rate_limits: Option<PlanWindows<AnsweredWindow>>,
}

impl AsChild for Claude {
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let said = child::run(&with_args(base, &["auth", "status"]), PROBE_PATIENCE)?.text();
        let status: Value = serde_json::from_str(&said).context("\"claude auth status\" printed no JSON")?;
        let status: AuthStatus = read_answer("\"claude auth status\"", &status)?;
        Ok(Login {
            signed_in: status.logged_in,
            email: status.email.as_deref().map(printable),
            plan: status.subscription_type.as_deref().map(printable),
            organization: status.org_id.as_deref().map(printable),
            api_key: status.auth_method.as_deref() == Some("api_key"),
            stamp: None,
        })
    }

    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        let flags = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
        // Only the last `--settings` counts, so this one keeps what `base` has.
        let mut settings = match base.argv.iter().rposition(|arg| arg == "--settings") {
            Some(at) => base.argv.get(at + 1).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
            None => serde_json::Map::new(),
        };
        // Some seconds after its start, the CLI deletes the conversations that are older than this.
        settings.insert("cleanupPeriodDays".into(), 36500.into());
        settings.insert("disableAllHooks".into(), true.into());
        let settings = Value::Object(settings).to_string();
        // With no turn to run, the user's hooks and MCP servers have no reason to start.
        let quiet = ["--no-session-persistence", "--strict-mcp-config", "--settings", &settings];
        let mut dialogue = Dialogue::start(&with_args(base, &[&flags[..], &quiet].concat()), PROBE_PATIENCE)?;
        for subtype in ["initialize", "get_usage"] {
            let request = json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}});
            dialogue.say(&request.to_string())?;
        }
        while let Some(line) = dialogue.hear()? {
            let answer = &serde_json::from_str::<Value>(&line).unwrap_or_default()["response"];
            if answer["request_id"] == "get_usage" {
                // It may be refreshing its login, so it is let end by itself.
                dialogue.finish();
                let usage: UsageAnswer = read_answer("get_usage", &answer["response"])?;
                return Ok(usage.rate_limits.map(PlanWindows::checked).unwrap_or_default());
            }
        }
        anyhow::bail!("claude ended without an answer")
    }
}
