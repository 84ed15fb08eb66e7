//! Codex.

mod app_server;
mod arguments;
mod chat_dialect;
mod dialogs;
mod facts;
mod home;
mod hook_flags;
mod hooks;
mod messages;
mod rollouts;
mod session;
mod usage;

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::chat_protocol::{ChatPlan, Dialect};
use super::{Arguments, AsChild, Cli, CliFacts, Front, OnDisk, OnScreen, PROBE_PATIENCE, SessionStart, with_args};
use crate::accounts::{Login, Opening, Resolved, Sharing};
use crate::host::child;
use crate::protocol::message::{Report, UsageWindow};
use crate::protocol::question::{Question, Route};
use crate::protocol::{Program, RunId};
use crate::terminal::{Attrs, Screen, printable};
use facts::FACTS;
use home::config::Config;
use usage::RateLimitsTold;

pub struct Codex;

impl Cli for Codex {
    fn facts(&self) -> &'static CliFacts {
        &FACTS
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        arguments::read(args)
    }

    fn join_arguments(&self, earlier: &[String], later: &[String]) -> Vec<String> {
        arguments::join(earlier, later)
    }

    fn dialect(&self, plan: &ChatPlan, _: Option<String>) -> Option<Box<dyn Dialect>> {
        Some(Box::new(chat_dialect::AppServer::new(plan)))
    }

    fn read_hook(&self, run: RunId, payload: &Value) -> serde_json::Result<Report> {
        hooks::read(run, payload)
    }

    fn read_request(&self, payload: &Value) -> serde_json::Result<Option<(Vec<Question>, Route)>> {
        Ok(hooks::read_request(payload)?.map(|parts| (parts, Route::Keys)))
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
        args.extend(["-c".into(), session::title_setting(session.flags, session.home)]);
        args.extend(hook_flags::flags(session, hook));
        if let Some(prompt) = session.prompt {
            args.extend(["--".into(), prompt.into()]);
        }
        Ok(args)
    }

    fn chat_obstacle(&self, flags: &[String], _: &Path, _: &Program) -> Option<String> {
        arguments::for_app_server(flags).err().map(|flag| format!("a Codex chat cannot take {flag}"))
    }

    fn settings_give_login(&self, resolved: &Resolved, flags: &[String], _: &Path) -> bool {
        let is_unmasked = resolved.saved().is_none_or(|account| account.sharing == Sharing::Adopted);
        let config = Config::read(resolved.home());
        let choice = arguments::config_choice(flags);
        config.gives_login(&choice) && (is_unmasked || config.chooses_provider(&choice))
    }
}

impl OnScreen for Codex {
    /// An empty composer is `›` and a dim placeholder, with the cursor on the placeholder's first letter.
    fn has_draft(&self, screen: Screen<'_>) -> bool {
        let cursor = screen.cursor();
        let cells = screen.row(cursor.row).cells;
        let is_dim = |cell: &crate::terminal::Cell| cell.pen.style.attrs.contains(Attrs::DIM);
        let is_empty = cursor.visible
            && cursor.col == 2
            && cells.first().is_some_and(|cell| cell.text == "›")
            && cells.get(2).is_some_and(is_dim);
        !is_empty
    }
}

/// The answer to `account/read`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccountRead {
    account: ChatGptAccount,
    workspace_routing: Option<WorkspaceRouting>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChatGptAccount {
    email: Option<String>,
    plan_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkspaceRouting {
    chatgpt_account_id: Option<String>,
}

impl AsChild for Codex {
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let status = child::run(&with_args(base, &["login", "status"]), PROBE_PATIENCE)?;
        let signed_in = status.status.success();
        let mut login =
            Login { signed_in, api_key: signed_in && status.both_outputs().contains("API key"), ..Login::default() };
        if !signed_in || login.api_key {
            return Ok(login);
        }
        match app_server::ask(base, "account/read", json!({"refreshToken": false})) {
            Ok(AccountRead { account, workspace_routing }) => {
                let organization = workspace_routing.and_then(|routing| routing.chatgpt_account_id);
                login.email = account.email.as_deref().map(printable);
                login.plan = account.plan_type.as_deref().map(printable);
                login.organization = organization.as_deref().map(printable);
            }
            // This needs the network, and its failure does not mean "signed out".
            Err(error) => tracing::warn!("codex did not say whose login it has: {error:#}"),
        }
        Ok(login)
    }

    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        let told: RateLimitsTold = app_server::ask(base, "account/rateLimits/read", Value::Null)?;
        Ok(told.rate_limits.checked())
    }
}
