//! Declares our hooks on Codex's command line, and trusts exactly those and the ones that the user has.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::home::config::Config;
use crate::agents::SessionStart;

const EVENTS: [(&str, &str); 7] = [
    ("SessionStart", "session_start"),
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PreToolUse", "pre_tool_use"),
    ("PermissionRequest", "permission_request"),
    ("PostToolUse", "post_tool_use"),
    ("PostModelRequest", "post_model_request"),
    ("Stop", "stop"),
];
const DEFAULT_TIMEOUT_SECONDS: u32 = 600;

/// The arguments that have Codex run a shell command at each event.
pub fn flags(session: &SessionStart<'_>, command: &str) -> Vec<String> {
    let quoted = toml::Value::from(command);
    let declared =
        EVENTS.map(|(event, _)| format!("hooks.{event}=[{{hooks=[{{type=\"command\",command={quoted}}}]}}]"));
    // Only the last `hooks.state` of a command line counts.
    let mut states = Config::read(session.home).hook_states(session.saved);
    for (_, event) in EVENTS {
        let state = toml::Table::from_iter([("trusted_hash".into(), hash(event, command).into())]);
        states.insert(format!("/<session-flags>/config.toml:{event}:0:0"), state.into());
    }
    let settings = declared.into_iter().chain([format!("hooks.state={}", toml::Value::Table(states))]);
    settings.flat_map(|setting| ["-c".into(), setting]).collect()
}

/// Codex hashes this exact text, with its keys in this order.
fn hash(event: &str, command: &str) -> String {
    let hook = json!({"async": false, "command": command, "timeout": DEFAULT_TIMEOUT_SECONDS, "type": "command"});
    let digest = Sha256::digest(json!({"event_name": event, "hooks": [hook]}).to_string());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}
