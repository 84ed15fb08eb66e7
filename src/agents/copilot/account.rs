//! Asks Copilot who is signed in, and how much of the month's allowance is used.

use anyhow::Context;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Copilot;
use crate::accounts::Login;
use crate::agents::{AsChild, PROBE_PATIENCE, ResetTime, read_answer, with_args};
use crate::host::child::Dialogue;
use crate::protocol::Program;
use crate::protocol::message::UsageWindow;
use crate::terminal::printable;

const MINUTES_IN_MONTH: u64 = 30 * 24 * 60;

/// The answer to `auth.getStatus`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthStatus {
    is_authenticated: bool,
    auth_type: Option<String>,
    login: Option<String>,
    host: Option<String>,
}

/// The answer to `account.getQuota`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Quota {
    quota_snapshots: Snapshots,
}

#[derive(Deserialize)]
struct Snapshots {
    premium_interactions: Option<Allowance>,
    /// All that a free plan has.
    chat: Option<Allowance>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Allowance {
    is_unlimited_entitlement: bool,
    entitlement_requests: f64,
    remaining_percentage: f64,
    reset_date: Option<ResetTime>,
}

impl Allowance {
    fn into_window(self) -> Option<UsageWindow> {
        if self.entitlement_requests == 0.0 && !self.is_unlimited_entitlement {
            return None;
        }
        let used = if self.is_unlimited_entitlement { 0.0 } else { (100.0 - self.remaining_percentage).min(100.0) };
        // A window whose reset has passed would count for nothing, though the reading is new.
        let resets_at = self.reset_date.and_then(ResetTime::timestamp).filter(|&at| at > jiff::Timestamp::now());
        UsageWindow::checked(Some(used), Some(MINUTES_IN_MONTH), resets_at)
    }
}

/// One JSON-RPC call. Each message has its length before it.
fn ask<T: DeserializeOwned>(base: &Program, method: &str) -> anyhow::Result<T> {
    let mut dialogue = Dialogue::start(&with_args(base, &["--headless", "--stdio"]), PROBE_PATIENCE)?;
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {}}).to_string();
    // The line's end counts as part of the call.
    dialogue.say(&format!("Content-Length: {}\r\n\r\n{call}", call.len() + 1))?;
    loop {
        let header = dialogue.hear()?.context("copilot ended without an answer")?;
        let Some(length) = header.strip_prefix("Content-Length:") else { continue };
        let length = length.trim().parse().context("its answer has no length")?;
        while dialogue.hear()?.is_some_and(|header| !header.trim().is_empty()) {}
        let answer: Value = serde_json::from_slice(&dialogue.hear_bytes(length)?).unwrap_or_default();
        if answer["id"] == 1 && answer["method"].is_null() {
            dialogue.finish();
            return read_answer(method, &answer["result"]);
        }
    }
}

impl AsChild for Copilot {
    fn ask_login(&self, base: &Program) -> anyhow::Result<Login> {
        let status: AuthStatus = ask(base, "auth.getStatus")?;
        // What it has borrowed from `gh` is not the home's own.
        if !status.is_authenticated || status.auth_type.as_deref() == Some("gh-cli") {
            return Ok(Login::default());
        }
        Ok(Login {
            signed_in: true,
            email: status.login.as_deref().map(printable),
            organization: status.host.as_deref().map(printable),
            ..Login::default()
        })
    }

    fn ask_usage(&self, base: &Program) -> anyhow::Result<Vec<UsageWindow>> {
        let Snapshots { premium_interactions, chat } = ask::<Quota>(base, "account.getQuota")?.quota_snapshots;
        let window = [premium_interactions, chat].into_iter().flatten().find_map(Allowance::into_window);
        Ok(Vec::from_iter(window))
    }
}
