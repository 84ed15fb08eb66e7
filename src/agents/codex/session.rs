//! Codex's open thread, which its hooks name only at a prompt, and the settings that a thread last had.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::Codex;
use super::arguments::GRAMMAR;
use crate::agents::arguments::Word;
use crate::agents::disk::entries;
use crate::agents::session::{Sequel, SessionReader, Whereabouts};
use crate::agents::transcript::records::{self, LinesBackwards};
use crate::protocol::ConversationId;
use crate::terminal::Screen;

const SETTINGS_RECORD: &str = "thread_settings_applied";
const MODEL_KEYS: [&str; 2] = ["model", "model_reasoning_effort"];
const PERMISSION_KEYS: [&str; 4] = ["sandbox_mode", "default_permissions", "approval_policy", "approvals_reviewer"];
const TITLE_KEY: &str = "tui.terminal_title";
const USUAL_TITLE: [&str; 3] = ["activity", "thread-name", "project-name"];
/// How the screen tells of a choice in `/permissions`.
const CHOICE_SHOWN: &str = "• Permission selection requested: ";
/// Each process begins with this. What is above it was drawn by an earlier one.
const BANNER: &str = ">_ OpenAI Codex";
/// Each choice, with its profile, its approval policy, and who approves.
const CHOICES: [(&str, [&str; 3]); 4] = [
    ("Read Only", [":read-only", "on-request", "user"]),
    ("Ask for approval", [":workspace", "on-request", "user"]),
    ("Approve for me", [":workspace", "on-request", "auto_review"]),
    ("Full Access", [":danger-full-access", "never", "user"]),
];
/// A title has this much of an id, and then three dots.
const ID_START_LENGTH: usize = 29;

/// What a `thread_settings_applied` record holds. Codex writes one at every change.
#[derive(Deserialize)]
struct ThreadSettings {
    model: String,
    reasoning_effort: Option<String>,
    approval_policy: toml::Value,
    approvals_reviewer: Option<String>,
    active_permission_profile: Option<NamedProfile>,
    permission_profile: Value,
}

#[derive(Deserialize)]
struct NamedProfile {
    id: String,
}

impl SessionReader for Codex {
    fn split_title<'t>(&self, title: &'t str) -> (&'t str, Option<&'t str>) {
        let split =
            title.strip_suffix("...").and_then(|text| text.split_at_checked(text.len().checked_sub(ID_START_LENGTH)?));
        match split {
            Some((rest, id)) if id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') => {
                (rest.trim_end_matches([' ', '|']), Some(id))
            }
            _ => (title, None),
        }
    }

    fn shown_permission_mode(&self, screen: Screen<'_>, _: Option<&str>) -> Option<String> {
        let rows = (0..screen.size().rows).rev().map(|row| screen.row(row).text());
        let mut own_rows = rows.take_while(|row| !row.contains(BANNER));
        let chosen = own_rows.find_map(|row| Some(row.strip_prefix(CHOICE_SHOWN)?.trim_end().to_owned()))?;
        // One that is not known counts as the least.
        let [least, ..] = CHOICES;
        Some(CHOICES.into_iter().find(|(name, _)| *name == chosen).unwrap_or(least).0.into())
    }

    fn saves_settings(&self) -> bool {
        true
    }

    fn reports_at_start(&self) -> bool {
        false
    }

    /// A thread has its lock from its first moment, and its rollout only after a turn.
    fn open_conversation(&self, whereabouts: &Whereabouts<'_>) -> Option<ConversationId> {
        let start = whereabouts.id_start?;
        let locks = entries(&whereabouts.home.join("thread-writer-locks")).ok()?;
        let mut names = locks.iter().filter_map(|lock| lock.file_name().into_string().ok());
        names.find(|name| name.starts_with(start))?.strip_suffix(".lock")?.parse().ok()
    }

    /// A resume takes the thread's settings by itself, unless a flag overrules them. A fork and a chat must be told.
    fn flags_for(&self, sequel: &Sequel<'_>) -> anyhow::Result<Vec<String>> {
        let last_had = last_had(sequel)?;
        let mut outdated = Vec::new();
        // A resumed thread has its own permissions, but the next `/new` takes those of the command line or the config.
        let mut told = PERMISSION_KEYS.to_vec();
        for (place, word) in GRAMMAR.split(sequel.flags).into_iter().enumerate() {
            let Word::Flag(name, value, _) = word else { continue };
            let asked = as_config(name, value.unwrap_or_default());
            if asked.iter().any(|(key, value)| last_had.overrules(key, value)) {
                outdated.push(place);
            } else if matches!(name, "-p" | "--profile") || asked.iter().any(|(key, _)| MODEL_KEYS.contains(key)) {
                // Told only one of the model and the effort, it forgets the other.
                told.extend(MODEL_KEYS);
            }
        }
        let mut flags = GRAMMAR.without(sequel.flags, &outdated);
        for (key, value) in last_had.0 {
            if !sequel.is_plain_resume || told.contains(&key) {
                flags.extend(["-c".into(), format!("{key}={value}")]);
            }
        }
        Ok(flags)
    }
}

/// What a thread was last set to, by the keys of the config.
#[derive(Default)]
struct LastHad(Vec<(&'static str, toml::Value)>);

impl LastHad {
    fn overrules(&self, key: &str, value: &str) -> bool {
        let knows = |keys: &[&str]| keys.contains(&key) && self.0.iter().any(|(own, _)| keys.contains(own));
        (knows(&MODEL_KEYS) || knows(&PERMISSION_KEYS)) && !self.0.contains(&(key, value.into()))
    }
}

/// A thread has no rollout until its first turn. Till then it has the settings of the one before, and what was chosen since.
fn last_had(sequel: &Sequel<'_>) -> anyhow::Result<LastHad> {
    let mut config = Vec::new();
    if let Some(rollout) = sequel.transcript.or(sequel.inherited) {
        let saved = last_settings(rollout).with_context(|| {
            format!("cannot read in {} what the conversation was last allowed to do", rollout.display())
        })?;
        config = saved.map(|saved| saved.config()).unwrap_or_default();
    }
    let chosen = CHOICES.into_iter().find(|(name, _)| sequel.last_had.permission_mode.as_deref() == Some(name));
    if let (None, Some((_, values))) = (sequel.transcript, chosen) {
        config.retain(|(key, _)| !PERMISSION_KEYS.contains(key));
        let keys = ["default_permissions", "approval_policy", "approvals_reviewer"];
        config.extend(keys.into_iter().zip(values.map(toml::Value::from)));
    }
    Ok(LastHad(config))
}

/// The settings that a flag stands for, of those that a thread may remember.
fn as_config<'a>(flag: &str, value: &'a str) -> Vec<(&'a str, &'a str)> {
    match flag {
        "-m" | "--model" => vec![("model", value)],
        "-s" | "--sandbox" => vec![("sandbox_mode", value)],
        "-a" | "--ask-for-approval" => vec![("approval_policy", value)],
        "--yolo" | "--dangerously-bypass-approvals-and-sandbox" => {
            vec![("sandbox_mode", "danger-full-access"), ("approval_policy", "never")]
        }
        "--approve-for-me" | "--not-so-yolo" => vec![
            ("sandbox_mode", "workspace-write"),
            ("approval_policy", "on-request"),
            ("approvals_reviewer", "auto_review"),
        ],
        "-c" | "--config" => match value.split_once('=') {
            Some((key, value)) => vec![(key.trim(), value.trim().trim_matches(['"', '\'']))],
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn last_settings(rollout: &Path) -> anyhow::Result<Option<ThreadSettings>> {
    let lines = LinesBackwards::new(rollout, u64::MAX)?.filter(|line| line.holds(SETTINGS_RECORD));
    let mut records = lines.filter_map(|line| records::parse(&line.bytes));
    let Some(record) = records.find(|record| record["payload"]["type"] == SETTINGS_RECORD) else { return Ok(None) };
    Ok(Some(ThreadSettings::deserialize(&record["payload"]["thread_settings"])?))
}

impl ThreadSettings {
    fn config(&self) -> Vec<(&'static str, toml::Value)> {
        let permissions = match &self.active_permission_profile {
            Some(profile) => ("default_permissions", profile.id.as_str().into()),
            None => ("sandbox_mode", self.sandbox_mode().into()),
        };
        let mut config =
            vec![("model", self.model.as_str().into()), ("approval_policy", self.approval_policy.clone()), permissions];
        if let Some(effort) = self.reasoning_effort.as_deref() {
            config.push(("model_reasoning_effort", effort.into()));
        }
        if let Some(reviewer) = self.approvals_reviewer.as_deref() {
            config.push(("approvals_reviewer", reviewer.into()));
        }
        config
    }

    /// What is not understood counts as the least.
    fn sandbox_mode(&self) -> &'static str {
        let entries = self.permission_profile["file_system"]["entries"].as_array();
        if self.permission_profile["type"] == "disabled" {
            "danger-full-access"
        } else if entries.is_some_and(|entries| entries.iter().any(|entry| entry["access"] == "write")) {
            "workspace-write"
        } else {
            "read-only"
        }
    }
}

/// The setting that adds the thread's id to whatever the user has in the terminal's title.
pub fn title_setting(flags: &[String], home: &Path) -> String {
    let mut layers = vec![read_config(&home.join("config.toml"))];
    for word in GRAMMAR.split(flags) {
        match word {
            Word::Flag("-p" | "--profile", Some(name), _) => {
                layers.insert(1, read_config(&home.join(format!("{name}.config.toml"))));
            }
            Word::Flag("-c" | "--config", Some(setting), _) => layers.push(setting.parse().unwrap_or_default()),
            Word::Flag(..) | Word::Plain(_) => {}
        }
    }
    let own = layers.iter().rev().find_map(|layer| layer.get("tui")?.get("terminal_title")?.as_array());
    let mut items = own.cloned().unwrap_or(USUAL_TITLE.map(toml::Value::from).into());
    items.retain(|item| item.as_str() != Some("thread-id"));
    items.push("thread-id".into());
    format!("{TITLE_KEY}={}", toml::Value::from(items))
}

/// Codex itself says what is wrong with a file that cannot be read.
fn read_config(path: &Path) -> toml::Table {
    std::fs::read_to_string(path).unwrap_or_default().parse().unwrap_or_default()
}
