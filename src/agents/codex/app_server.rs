//! One question to `codex app-server`.

use anyhow::{bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::agents::{PROBE_PATIENCE, read_answer, with_args};
use crate::host::child::Dialogue;
use crate::protocol::{Program, VERSION};

/// The parameters of `initialize`.
pub fn introduction() -> Value {
    json!({"clientInfo": {"name": "orca_tui", "title": "orca-tui", "version": VERSION}})
}

/// Starts an app-server, calls one method, and lets it end.
pub fn ask<T: DeserializeOwned>(base: &Program, method: &str, params: Value) -> anyhow::Result<T> {
    let mut dialogue = Dialogue::start(&with_args(base, &["app-server"]), PROBE_PATIENCE)?;
    call(&mut dialogue, 1, "initialize", introduction())?;
    dialogue.say(r#"{"method":"initialized"}"#)?;
    let answer = call(&mut dialogue, 2, method, params);
    // It may be refreshing its login, so it is let end by itself.
    dialogue.finish();
    read_answer(method, &answer?)
}

fn call(dialogue: &mut Dialogue, id: u64, method: &str, params: Value) -> anyhow::Result<Value> {
    dialogue.say(&json!({"id": id, "method": method, "params": params}).to_string())?;
    while let Some(line) = dialogue.hear()? {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        if message["id"] == id && message["method"].is_null() {
            ensure!(message["error"].is_null(), "codex answered {method} with error {}", message["error"]["code"]);
            return Ok(message["result"].clone());
        }
    }
    bail!("codex ended without answering {method}")
}
