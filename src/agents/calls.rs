//! Tool calls, as the hooks of the CLIs tell of them.

use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::gist::first_line;
use crate::protocol::question::ToolCall;

/// The fields that say what a call is about, the most telling first.
const SUBJECTS: [&str; 8] = ["command", "file_path", "filePath", "pattern", "url", "query", "path", "description"];

/// What a call with this input is about.
pub fn subject_of(input: &Value) -> Option<&str> {
    SUBJECTS.into_iter().find_map(|field| input[field].as_str())
}

/// What stands for a call in a transcript.
pub fn title_of(tool: &str, input: &Value) -> String {
    format!("{tool} {}", subject_of(input).unwrap_or_default()).trim_end().into()
}

/// What the hooks before and after a call, and for its permission, have in common.
#[derive(Deserialize)]
pub struct ToolUse {
    pub tool_name: String,
    pub tool_input: Value,
}

impl ToolUse {
    /// A command's reason is added to its input only while permission is asked, so the command alone counts.
    pub fn key(&self) -> u64 {
        let input = match self.tool_input["command"].as_str() {
            Some(command) => command.trim().into(),
            None => self.tool_input.to_string(),
        };
        let digest = Sha256::new().chain_update(&self.tool_name).chain_update(input).finalize();
        digest.iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte))
    }

    /// The edit of a call to Codex's `apply_patch`, as a diff that begins with its first file.
    pub fn patch(&self) -> Option<String> {
        if self.tool_name != "apply_patch" {
            return None;
        }
        let lines = self.tool_input["command"].as_str()?.trim().split('\n');
        let inside = lines.filter(|line| !matches!(line.trim_end(), "*** Begin Patch" | "*** End Patch"));
        Some(inside.map(|line| line.strip_prefix("*** ").unwrap_or(line)).collect::<Vec<_>>().join("\n"))
    }

    pub fn as_call(&self) -> ToolCall {
        let subject = subject_of(&self.tool_input).unwrap_or_default();
        let words = self.patch().unwrap_or_else(|| format!("{} {subject}", self.tool_name));
        ToolCall { key: self.key(), line: first_line(&words).unwrap_or_default() }
    }
}
