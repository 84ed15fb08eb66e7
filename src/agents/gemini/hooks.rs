//! The extension that gives Gemini our hooks, and what it gives them.
//!
//! Gemini takes hooks from no flag, and from no file that a variable names unless root owns it.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::facts::FACTS;
use crate::agents::HookPayload;
use crate::agents::boxed_dialog::edit_question;
use crate::agents::wrappers::write_if_other;
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::Question;

pub const EXTENSION: &str = "orca-tui";
/// It holds this launch's hook. Where it is not set, the extension does nothing.
pub const COMMAND_VARIABLE: &str = "ORCA_GEMINI_HOOK";
const EVENTS: [&str; 6] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "AfterAgent"];
/// What stands for the reply of a turn that failed.
const NO_REPLY: &str = "[no response text]";

pub fn extension_in(home: &Path) -> PathBuf {
    FACTS.inside(home).join("extensions").join(EXTENSION)
}

pub fn install_extension(home: &Path) -> io::Result<()> {
    // Gemini sets GEMINI_CLI for the commands that it runs, so a second one among those stays silent.
    let command = format!("sh -c 'test -n \"$GEMINI_CLI\" || eval \"${COMMAND_VARIABLE}\"; true'");
    let hook = json!([{"hooks": [{"name": EXTENSION, "type": "command", "command": command}]}]);
    let hooks: Map<String, Value> = EVENTS.iter().map(|&event| (event.into(), hook.clone())).collect();
    let description = "Tells orca-tui what an agent in one of its panes is doing. Elsewhere it does nothing.";
    let manifest = json!({"name": EXTENSION, "version": "1.0.0", "description": description});
    let folder = extension_in(home);
    write_if_other(&folder.join("hooks/hooks.json"), &json!({"hooks": hooks}).to_string())?;
    write_if_other(&folder.join("gemini-extension.json"), &manifest.to_string())
}

pub fn read(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    let hook = HookPayload::deserialize(payload)?;
    let mut report = hook.report(run);
    match report.event {
        // After a resume it names a file that is not the conversation's.
        HookEvent::Opened => report.transcript = None,
        HookEvent::TurnEnded if payload["prompt_response"] == NO_REPLY => {
            report.event = HookEvent::TurnFailed;
            report.text = Some("Gemini CLI gave no reply; its pane shows why".into());
        }
        HookEvent::TurnEnded => report.text = Some(String::deserialize(&payload["prompt_response"])?),
        _ => {}
    }
    Ok(report)
}

/// Only a command and an edit can be told apart on the screen. Any other request is left to the pane.
pub fn read_request(payload: &Value) -> Option<Question> {
    if payload["notification_type"] != "ToolPermission" {
        return None;
    }
    let detail = |field: &str| payload["details"][field].as_str();
    match detail("type")? {
        "exec" => Some(Question::permission(detail("command")?.into())),
        "edit" => Some(edit_question(detail("filePath")?, detail("fileDiff")?)),
        _ => None,
    }
}
