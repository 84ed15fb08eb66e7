//! Claude Code.

mod arguments;
mod chat_dialect;
mod messages;
mod settings;
mod state_file;
mod transcripts;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::chat_protocol::{ChatPlan, Dialect};
use super::history::Summary;
use super::{
    Arguments, AsChild, Cli, CliFacts, Front, OnDisk, OnScreen, PROBE_PATIENCE, SessionStart, from_unix_seconds,
    with_args,
};
use crate::accounts::{Account, Login, Opening, Resolved, Sharing};
use crate::host::programs::Dialogue;
use crate::protocol::message::{HookEvent, Report, UsageWindow};
use crate::protocol::{ConversationId, Env, Program};
use crate::terminal::{Attrs, Screen};

pub const GATEWAY_KEY: &str = "ANTHROPIC_AUTH_TOKEN";
/// The names of the usage windows, and their minutes.
const WINDOWS: [(&str, u64); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];

const FACTS: CliFacts = CliFacts {
    home_variable: "CLAUDE_CONFIG_DIR",
    default_folder: ".claude",
    credentials: &[
        "ANTHROPIC_API_KEY",
        GATEWAY_KEY,
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
        "ANTHROPIC_PROFILE",
    ],
    redirections: &["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_REFRESH_TOKEN"],
    store: &["projects", "file-history", "plans", "tasks", "todos"],
    settings: &[
        "settings.json",
        "keybindings.json",
        "CLAUDE.md",
        "rules",
        "skills",
        "agents",
        "commands",
        "hooks",
        "output-styles",
        "plugins",
    ],
    sign_in: &["auth", "login"],
    sign_out: &["auth", "logout"],
    takes_fresh_id: true,
    continues_after_reset: true,
    locks_earlier_conversations: false,
    package: "@anthropic-ai/claude-code",
    tested_version: "2.1.358",
};

pub struct Claude;

impl Cli for Claude {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        arguments::read(args)
    }

    fn dialect(&self, plan: &ChatPlan, gateway_key: Option<String>) -> Box<dyn Dialect> {
        Box::new(chat_dialect::StreamJson::new(plan, gateway_key))
    }

    fn account_env(&self, account: &Account) -> Env {
        let Some(gateway) = &account.gateway else { return Env::new() };
        let mut env = Env::from([
            ("ANTHROPIC_BASE_URL".into(), gateway.url.clone()),
            ("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB".into(), "1".into()),
        ]);
        env.extend(gateway.model.clone().map(|model| ("ANTHROPIC_MODEL".into(), model)));
        env
    }

    fn read_hook(&self, payload: &Value, report: &mut Report) {
        match payload["hook_event_name"].as_str() {
            Some("StopFailure") if payload["error"] == "rate_limit" => report.event = HookEvent::HitLimit,
            Some("StopFailure") => report.event = HookEvent::TurnFailed,
            Some(_) => {}
            // The status line is drawn late, so the conversation that it names may be one that has ended.
            None => {
                report.event = HookEvent::Usage;
                report.conversation = None;
                report.windows = windows(&payload["rate_limits"], "used_percentage");
                let seen = [&payload["cost"]["total_api_duration_ms"], &payload["rate_limits"]].map(Value::to_string);
                report.usage_stamp = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(seen));
            }
        }
    }
}

impl OnDisk for Claude {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let (users_settings, flags) = arguments::without_settings(session.flags);
        let mut args = vec!["--settings".into(), settings::for_launch(session, users_settings)?];
        match session.opening {
            Opening::Fresh => {
                args.extend(session.fresh_id.into_iter().flat_map(|id| ["--session-id".into(), id.to_string()]))
            }
            Opening::Resume(id, _) => args.extend(["--resume".into(), id.to_string()]),
            Opening::Fork(id) => args.extend(["--resume".into(), id.to_string(), "--fork-session".into()]),
        }
        args.extend(flags);
        match session.front {
            Front::Terminal { .. } => {
                args.extend(session.prompt.into_iter().flat_map(|prompt| ["--".into(), prompt.into()]))
            }
            Front::Chat(choice) => {
                let chosen = [("model", &choice.model), ("effort", &choice.effort)];
                args.extend(
                    chosen.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))),
                );
                args.extend(chat_dialect::FLAGS.map(String::from));
            }
        }
        Ok(args)
    }

    /// In its structured mode the CLI does not ask whether a folder is trusted, and runs what the folder's settings say.
    fn chat_obstacle(&self, _: &[String], home: &Path, program: &Program) -> Option<String> {
        let user_home = super::home::user_home(&program.env);
        let cwd = program.cwd.canonicalize().ok()?;
        let is_users = user_home.canonicalize().is_ok_and(|real| real == cwd);
        let file = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"]
            .into_iter()
            .find(|file| !is_users && cwd.join(file).exists())?;
        let checkout = crate::host::git::Worktree::around(&cwd).map(|worktree| worktree.main);
        (!checkout.iter().chain([&cwd]).any(|folder| state_file::trusts(home, &user_home, folder))).then(|| {
            format!(
                "this folder's {file} can run commands, and only Claude Code's terminal can ask whether you trust it"
            )
        })
    }

    fn settings_give_login(&self, resolved: &Resolved, flags: &[String], cwd: &Path) -> bool {
        let is_unmasked = resolved.saved().is_none_or(|account| account.sharing == Sharing::Adopted);
        settings::displace_login(arguments::without_settings(flags).0, is_unmasked.then(|| resolved.home()), cwd)
    }

    fn carry_over(&self, account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
        state_file::carry_over(account, peers, user_home)
    }

    fn transcripts(
        &self,
        home: &Path,
        only: Option<&ConversationId>,
    ) -> std::io::Result<Vec<(ConversationId, PathBuf)>> {
        transcripts::find(&home.join(FACTS.store[0]), only)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        transcripts::summarize(transcript)
    }

    fn messages_backwards(&self, transcript: &Path) -> std::io::Result<super::transcript::Backwards> {
        messages::backwards(transcript)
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
        let (Some(below), Some(above)) = (rules.next(), rules.next()) else { return true };
        let [row] = &rows[above + 1..below] else { return true };
        let typed =
            |cell: &&crate::terminal::Cell| !cell.text.trim().is_empty() && !cell.pen.style.attrs.contains(Attrs::DIM);
        // The cursor is drawn as an inverse cell, over the suggestion's first letter.
        let is_suggestion = row.cells.get(3).is_some_and(|cell| cell.pen.style.attrs.contains(Attrs::DIM));
        row.cells.first().is_none_or(|cell| cell.text != "❯")
            || row.cells.iter().skip(if is_suggestion { 3 } else { 1 }).any(|cell| typed(&cell))
    }

    fn shows_limit_dialog(&self, screen: Screen<'_>) -> bool {
        let shows = |words: &str| screen.rows().any(|row| row.text().contains(words));
        shows("Stop and wait") && shows("/rate-limit-options") && self.has_draft(screen)
    }
}

impl AsChild for Claude {
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let (_, said) = Dialogue::start(&with_args(base, &["auth", "status"]), PROBE_PATIENCE, false)?.finish()?;
        let status: Value = serde_json::from_str(&said).context("\"claude auth status\" printed no JSON")?;
        let text = |name: &str| status[name].as_str().map(crate::terminal::printable);
        Ok(Login {
            signed_in: status["loggedIn"] == true,
            email: text("email"),
            plan: text("subscriptionType"),
            organization: text("orgId"),
            api_key: status["authMethod"] == "api_key",
        })
    }

    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        let flags = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
        // With no turn to run, the user's hooks and MCP servers have no reason to start.
        let quiet = ["--no-session-persistence", "--strict-mcp-config", "--settings", r#"{"disableAllHooks":true}"#];
        let mut dialogue = Dialogue::start(&with_args(base, &[&flags[..], &quiet].concat()), PROBE_PATIENCE, false)?;
        for subtype in ["initialize", "get_usage"] {
            dialogue.say(
                &json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}}).to_string(),
            )?;
        }
        while let Some(line) = dialogue.hear()? {
            let answer = &serde_json::from_str::<Value>(&line).unwrap_or_default()["response"];
            if answer["request_id"] == "get_usage" {
                // It may be refreshing its login, so it is let end by itself.
                let _ = dialogue.finish();
                return Ok(windows(&answer["response"]["rate_limits"], "utilization"));
            }
        }
        anyhow::bail!("claude ended without an answer")
    }
}

fn windows(limits: &Value, percent: &str) -> Vec<UsageWindow> {
    let window = |(name, minutes): (&str, u64)| {
        let reset = &limits[name]["resets_at"];
        let resets_at = from_unix_seconds(reset).or_else(|| reset.as_str()?.parse().ok());
        UsageWindow::checked(limits[name][percent].as_f64(), Some(minutes), resets_at)
    };
    WINDOWS.into_iter().filter_map(window).collect()
}
