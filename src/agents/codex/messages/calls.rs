//! Tool calls as the model made them. Questions, failed calls and those of earlier releases are recorded only so.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::agents::transcript::{Message, all_text, between};

const SHELL_TOOLS: [&str; 4] = ["exec_command", "shell", "shell_command", "container.exec"];
const FILE_HEADINGS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Delete File: "];

/// What a walk from the end of a rollout has seen of the calls that it has yet to reach.
#[derive(Default)]
pub struct Calls {
    outputs: HashMap<String, Output>,
    /// The ids of those that an event has shown.
    shown: HashSet<String>,
}

struct Output {
    text: String,
    /// How many calls events show after it.
    shown_later: usize,
}

impl Calls {
    pub fn note_shown(&mut self, call: &str) {
        self.shown.insert(call.into());
    }

    /// Takes the payload of a `response_item`.
    pub fn read(&mut self, id: u64, sent: &Value) -> Option<Message> {
        let kind = sent["type"].as_str()?;
        let call = sent["call_id"].as_str().unwrap_or_default();
        if kind == "agent_message" {
            let author = sent["author"].as_str().unwrap_or("a sub-agent");
            return Some(Message::tool(id, format!("Message from {author}"), all_text(&sent["content"])));
        }
        if kind.ends_with("_output") {
            let output = Output { text: output_text(&sent["output"]), shown_later: self.shown.len() };
            self.outputs.insert(call.into(), output);
            return None;
        }
        if !kind.ends_with("_call") {
            return None;
        }
        let output = self.outputs.remove(call);
        // A script only wraps the calls that it makes.
        let is_wrapper =
            sent["name"] == "exec" && output.as_ref().is_some_and(|output| output.shown_later < self.shown.len());
        if is_wrapper || self.shown.contains(call) {
            return None;
        }
        Some(message(id, kind, sent, output.map(|output| output.text).unwrap_or_default()))
    }
}

fn message(id: u64, kind: &str, call: &Value, output: String) -> Message {
    let name = call["name"].as_str().unwrap_or(kind.trim_end_matches("_call"));
    let input = ["arguments", "input", "action", "revised_prompt"].into_iter().find_map(|field| call.get(field));
    let input = match input {
        Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.as_str())),
        other => other.cloned().unwrap_or_default(),
    };
    if name == "apply_patch"
        && let Some(patch) = input.as_str().or(input["input"].as_str())
    {
        return patch_message(id, patch, &output);
    }
    if let Some(questions) = input["questions"].as_array() {
        let asked: Vec<&str> =
            questions.iter().filter_map(|one| one["question"].as_str().or(one["title"].as_str())).collect();
        return Message::tool(id, format!("Ask {}", asked.join(" ")), answers_in(&output).unwrap_or(output));
    }
    let subject = input.as_str().map_or_else(|| input.to_string(), String::from);
    let title = if SHELL_TOOLS.contains(&name) || kind == "local_shell_call" {
        format!("Run {}", command_line(input.get("cmd").unwrap_or(&input["command"])))
    } else if kind == "web_search_call" {
        format!("Search {}", input["query"].as_str().unwrap_or(&subject))
    } else if let Some(namespace) = call["namespace"].as_str() {
        format!("{namespace}.{name} {subject}")
    } else {
        format!("{name} {subject}")
    };
    Message::tool(id, title, output)
}

fn patch_message(id: u64, patch: &str, output: &str) -> Message {
    let paths: Vec<&str> =
        patch.lines().filter_map(|line| FILE_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading))).collect();
    let diff: String = patch.lines().filter(|line| !line.starts_with("*** ")).map(|line| format!("{line}\n")).collect();
    Message::tool(id, format!("Edit {}", paths.join(", ")), diff + output)
}

fn answers_in(output: &str) -> Option<String> {
    let output: Value = serde_json::from_str(output).ok()?;
    let lists = output["answers"].as_object()?.values().filter_map(|answer| answer["answers"].as_array());
    let answers: Vec<&str> = lists.flatten().filter_map(Value::as_str).collect();
    Some(answers.join("\n"))
}

/// Without the timings and ids that are put before it for the model.
fn output_text(output: &Value) -> String {
    let text = all_text(output.get("content").unwrap_or(output));
    if let Ok(wrapped) = serde_json::from_str::<Value>(&text)
        && wrapped["metadata"].is_object()
        && let Some(inner) = wrapped["output"].as_str()
    {
        return inner.into();
    }
    match text.split_once("\nOutput:\n") {
        Some((heading, rest)) if heading.contains("Wall time") => rest.into(),
        _ => text,
    }
}

/// A command is one string, or words, of which the first two may only start a shell.
pub fn command_line(command: &Value) -> String {
    let Some(words) = command.as_array() else { return all_text(command) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, "-lc" | "-c", line] => line.into(),
        _ => words.join(" "),
    }
}

/// A command that the user ran with `!`, from the message that tells the model of it.
pub fn users_command(id: u64, told: &str) -> Option<Message> {
    let told = told.strip_prefix("<user_shell_command>")?;
    let command = between(told, "<command>", "</command>")?.trim();
    let output = between(told, "Output:\n", "</result>").unwrap_or_default();
    Some(Message::tool(id, format!("Run {command}"), output.into()))
}
