//! Claude Code's way to ask for a tool: a dialog and a hook at once, of which the first to answer decides.

use std::io::Read;
use std::process::Child;

use serde_json::{Value, json};

use super::agent::next_byte;
use super::show;

/// The call that a prompt makes the model ask for, as its hooks get it.
pub fn call_for(prompt: &str) -> Option<Value> {
    if let Some(command) = prompt.strip_prefix("run ") {
        let rule = json!({"toolName": "Bash", "ruleContent": command});
        let always = json!({"type": "addRules", "behavior": "allow", "destination": "session", "rules": [rule]});
        let suggestions = if command.starts_with("git") { json!([always]) } else { json!([]) };
        let input = json!({"command": command.replace("\\e", "\x1b").replace("\\u", "\u{202e}")});
        return Some(json!({"tool_name": "Bash", "tool_input": input, "permission_suggestions": suggestions}));
    }
    let question = |text: &str, labels: [&str; 3], is_multiple: bool| {
        let options = labels.map(|label| json!({"label": label, "description": ""}));
        json!({"question": text, "options": options, "multiSelect": is_multiple})
    };
    let store = question("Which store?", ["Redis", "Postgres", "Files"], false);
    let checks = question("Which checks?", ["Lint", "Types", "Tests"], true);
    (prompt == "choose").then(|| json!({"tool_name": "AskUserQuestion", "tool_input": {"questions": [store, checks]}}))
}

/// In the pane, `1` allows and Esc denies. A hook that ends with nothing said leaves it to those.
pub fn await_decision(mut hook: Child) -> Value {
    show("\x1b[2H\x1b[JDo you want to proceed?\r\n1. Yes\r\n2. No\r\nEnter to confirm");
    let mut output = hook.stdout.take().unwrap();
    loop {
        let behavior = match next_byte() {
            Some(b'1') => Some("allow"),
            Some(0x1b) => Some("deny"),
            _ => None,
        };
        if let Some(behavior) = behavior {
            // The hook lives on, and its late word is ignored.
            std::thread::spawn(move || hook.wait());
            return json!({"behavior": behavior, "by": "pane"});
        }
        if hook.try_wait().unwrap().is_some() {
            let mut said = String::new();
            output.read_to_string(&mut said).unwrap();
            if let Ok(said) = serde_json::from_str::<Value>(&said) {
                return said["hookSpecificOutput"]["decision"].clone();
            }
        }
    }
}
