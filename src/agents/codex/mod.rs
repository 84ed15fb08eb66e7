//! Codex.

mod app_server;
mod arguments;
mod chat_dialect;
mod hooks;
mod messages;
mod rollouts;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::chat_protocol::{ChatPlan, Dialect};
use super::history::Summary;
use super::{
    Arguments, AsChild, Cli, CliFacts, Front, OnDisk, OnScreen, PROBE_PATIENCE, SessionStart, from_unix_seconds,
    with_args,
};
use crate::accounts::{Account, Login, Opening, Sharing};
use crate::host::programs::Dialogue;
use crate::protocol::message::{HookEvent, Report, UsageWindow};
use crate::protocol::{ConversationId, Env, Program};
use crate::terminal::{Attrs, Screen, printable};

/// What the app-server calls a usage window's fields.
const APP_SERVER_WINDOW: [&str; 3] = ["usedPercent", "windowDurationMins", "resetsAt"];
const DATABASE_HOME: &str = "CODEX_SQLITE_HOME";

const FACTS: CliFacts = CliFacts {
    home_variable: "CODEX_HOME",
    default_folder: ".codex",
    credentials: &["CODEX_ACCESS_TOKEN"],
    // The two keys displace a login in `codex exec`, but not in the interface.
    redirections: &["CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", DATABASE_HOME],
    store: &["sessions", "archived_sessions", "thread-writer-locks"],
    settings: &["config.toml", "AGENTS.md", "AGENTS.override.md", "skills", "rules", "hooks.json"],
    // The browser flow listens on a port of this host, which a user on SSH cannot reach.
    sign_in: &["login", "--device-auth"],
    sign_out: &["logout"],
    takes_fresh_id: false,
    continues_after_reset: false,
    locks_earlier_conversations: true,
    package: "@openai/codex",
    tested_version: "0.177.3",
};

pub struct Codex;

impl Cli for Codex {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        arguments::read(args)
    }

    fn dialect(&self, plan: &ChatPlan, _: Option<String>) -> Box<dyn Dialect> {
        Box::new(chat_dialect::AppServer::new(plan))
    }

    fn account_env(&self, account: &Account) -> Env {
        let shared = account.sharing == Sharing::Shared;
        shared.then(|| (DATABASE_HOME.into(), account.default_home.to_string_lossy().into())).into_iter().collect()
    }

    fn read_hook(&self, payload: &Value, report: &mut Report) {
        if payload["status"] == "failed" && payload["thread_id"] == payload["session_id"] {
            report.text = payload["error"].as_str().map(String::from);
            let at_limit = report.text.as_ref().is_some_and(|text| text.contains("usage limit"));
            report.event = if at_limit { HookEvent::HitLimit } else { HookEvent::TurnFailed };
        }
    }
}

impl OnDisk for Codex {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let Front::Terminal { hook } = session.front else {
            let settings = arguments::for_app_server(session.flags)
                .map_err(|flag| anyhow::anyhow!("a chat cannot take {flag}"))?;
            return Ok([vec!["app-server".into()], settings].concat());
        };
        let mut args = match session.opening {
            Opening::Fresh => Vec::new(),
            Opening::Resume(id, _) => vec!["resume".into(), id.to_string()],
            Opening::Fork(id) => vec!["fork".into(), id.to_string()],
        };
        args.extend_from_slice(session.flags);
        // The daemon would give every pane the environment of the first, and let turns outlive their pane.
        args.extend(["--no-daemon".into(), "-C".into(), session.cwd.to_string_lossy().into()]);
        // This dialog reports no state, and would hold up a move at the very moment that one is needed.
        args.extend(["-c".into(), "notice.hide_rate_limit_model_nudge=true".into()]);
        args.extend(hooks::flags(hook));
        args.extend(session.prompt.into_iter().flat_map(|prompt| ["--".into(), prompt.into()]));
        Ok(args)
    }

    fn chat_obstacle(&self, flags: &[String], _: &Path, _: &Program) -> Option<String> {
        arguments::for_app_server(flags).err().map(|flag| format!("a Codex chat cannot take {flag}"))
    }

    fn limits_of_last_turn(&self, transcript: &Path) -> Vec<UsageWindow> {
        rollouts::limits_of_last_turn(transcript)
    }

    fn transcripts(
        &self,
        home: &Path,
        only: Option<&ConversationId>,
    ) -> std::io::Result<Vec<(ConversationId, PathBuf)>> {
        // An archived conversation is not lost, and Codex itself says how to get it back.
        let folders = &FACTS.store[..if only.is_some() { 2 } else { 1 }];
        rollouts::find(folders.iter().map(|folder| home.join(folder)), only)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        rollouts::summarize(transcript)
    }

    fn messages_backwards(&self, transcript: &Path) -> std::io::Result<super::transcript::Backwards> {
        messages::backwards(transcript)
    }

    fn titles(&self, home: &Path) -> Vec<(ConversationId, String)> {
        let named = super::history::records_with(&home.join("session_index.jsonl"), &["thread_name"]);
        named
            .filter_map(|entry| Some((entry["id"].as_str()?.parse().ok()?, entry["thread_name"].as_str()?.into())))
            .collect()
    }
}

impl OnScreen for Codex {
    /// An empty composer is `›` and a dim placeholder, with the cursor on the placeholder's first letter.
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let cursor = screen.cursor();
        let cells = screen.row(cursor.row).cells;
        let is_dim = |cell: &crate::terminal::Cell| cell.pen.style.attrs.contains(Attrs::DIM);
        !(cursor.visible
            && cursor.col == 2
            && cells.first().is_some_and(|cell| cell.text == "›")
            && cells.get(2).is_some_and(is_dim))
    }
}

impl AsChild for Codex {
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let (signed_in, said) =
            Dialogue::start(&with_args(base, &["login", "status"]), PROBE_PATIENCE, true)?.finish()?;
        let mut login = Login { signed_in, api_key: signed_in && said.contains("API key"), ..Login::default() };
        // This needs the network, and its failure does not mean "signed out".
        if signed_in
            && !login.api_key
            && let Ok(answer) = app_server::ask(base, "account/read", json!({"refreshToken": false}))
        {
            let text = |value: &Value| value.as_str().map(printable);
            login.email = text(&answer["account"]["email"]);
            login.plan = text(&answer["account"]["planType"]);
            login.organization = text(&answer["workspaceRouting"]["chatgptAccountId"]);
        }
        Ok(login)
    }

    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        let answer = app_server::ask(base, "account/rateLimits/read", Value::Null)?;
        Ok(windows(&answer["rateLimits"], APP_SERVER_WINDOW))
    }
}

fn windows(limits: &Value, [percent, minutes, reset]: [&str; 3]) -> Vec<UsageWindow> {
    let window = |limit: &Value| {
        UsageWindow::checked(limit[percent].as_f64(), limit[minutes].as_u64(), from_unix_seconds(&limit[reset]))
    };
    [&limits["primary"], &limits["secondary"]].into_iter().filter_map(window).collect()
}
