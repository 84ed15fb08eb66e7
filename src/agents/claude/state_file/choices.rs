//! The user's choices in one state file, and which version of each an account should have.
//!
//! An account has the System default's version, unless the choice was changed on a saved account since the System
//! default's last changed. Then it has the latest such change. To tell, its file notes what it was last given.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::agents::claude::facts::{CHOICES, FACTS, PROJECT_CHOICES};

const NOTES: &str = "orcaTuiChoices";
/// What earlier versions noted: the names of the MCP servers that they had carried over.
const CARRIED_SERVERS: &str = "orcaTuiSharedMcpServers";
const TRUST: &str = "hasTrustDialogAccepted";

/// One choice. Each server of a table, and each item of a list, is one by itself.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Choice {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    part: Option<Part>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Member(String),
    Item(String),
}

/// What an account was last given of a choice. Values are noted as digests, since a server's can hold a secret.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Note {
    given: Option<String>,
    /// The System default's value at that time.
    default: Option<String>,
    /// When it was changed on a saved account, if it was, in milliseconds.
    changed: Option<u64>,
}

/// What one file says.
pub struct Choices {
    pub is_onboarded: bool,
    values: BTreeMap<Choice, Value>,
    /// `None` before the first time.
    notes: Option<BTreeMap<Choice, Note>>,
    carried_servers: Vec<String>,
    written: u64,
}

/// What is to change in a file.
pub struct Update {
    values: Vec<(Choice, Option<Value>)>,
    notes: BTreeMap<Choice, Note>,
}

/// An object whose values are not read until they are asked for. Those of a login never are.
type Unread<'a> = BTreeMap<String, &'a RawValue>;

fn field<'a, T: Deserialize<'a>>(object: &Unread<'a>, key: &str) -> Option<T> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

fn digest(value: Option<&Value>) -> Option<String> {
    let digest = Sha256::digest(value?.to_string());
    Some(digest[..8].iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Choices {
    /// `None` if the text is no JSON object.
    pub fn parse(text: &[u8], written: SystemTime) -> Option<Self> {
        let file: Unread<'_> = serde_json::from_slice(text).ok()?;
        let mut choices = Self {
            is_onboarded: field(&file, "hasCompletedOnboarding").unwrap_or_default(),
            values: BTreeMap::new(),
            notes: field::<Vec<_>>(&file, NOTES).map(BTreeMap::from_iter),
            carried_servers: field(&file, CARRIED_SERVERS).unwrap_or_default(),
            written: written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
        };
        choices.take_from(&file, None, CHOICES);
        let projects: Unread<'_> = field(&file, "projects").unwrap_or_default();
        for folder in projects.keys() {
            choices.take_from(&field(&projects, folder).unwrap_or_default(), Some(folder), PROJECT_CHOICES);
        }
        Some(choices)
    }

    fn take_from(&mut self, object: &Unread<'_>, project: Option<&str>, keys: &[&str]) {
        for &key in keys {
            let choice = |part| Choice { project: project.map(String::from), key: key.into(), part };
            match field(object, key) {
                None => {}
                // The CLI writes this for every project that it meets.
                Some(Value::Bool(false)) if project.is_some() => {}
                Some(Value::Object(members)) => {
                    for (name, value) in members {
                        let is_login = key == "env" && (FACTS.overrides_login(&name) || name == FACTS.home_variable);
                        if !is_login {
                            self.values.insert(choice(Some(Part::Member(name))), value);
                        }
                    }
                }
                Some(Value::Array(items)) => {
                    for item in items {
                        self.values.insert(choice(Some(Part::Item(item.to_string()))), item);
                    }
                }
                Some(value) => {
                    self.values.insert(choice(None), value);
                }
            }
        }
    }

    /// Without all but the folders that are trusted.
    pub fn only_trust(mut self) -> Self {
        self.values.retain(|choice, _| choice.key == TRUST);
        self.notes = None;
        self
    }

    /// Whether a folder, or one above it, is trusted.
    pub fn trusts(&self, folder: &Path) -> bool {
        let trusted = self.values.iter().filter(|(choice, value)| choice.key == TRUST && **value == true);
        trusted.filter_map(|(choice, _)| choice.project.as_ref()).any(|project| folder.starts_with(project))
    }

    /// When a choice was changed on a saved account, if this file has such a change and it still stands.
    fn changed(&self, choice: &Choice, default: Option<&str>) -> Option<u64> {
        let value = digest(self.values.get(choice));
        let Some(notes) = &self.notes else {
            let was_carried = choice.project.is_none()
                && choice.key == "mcpServers"
                && matches!(&choice.part, Some(Part::Member(name)) if self.carried_servers.contains(name));
            let is_own = value.is_some() && value.as_deref() != default && !was_carried;
            return is_own.then_some(self.written);
        };
        let note = notes.get(choice).cloned().unwrap_or_default();
        if note.default.as_deref() != default {
            return None;
        }
        if value == note.given {
            return note.changed;
        }
        // It is later than the change that it replaced, whatever the clock says.
        Some(self.written.max(note.changed.unwrap_or_default().saturating_add(1)))
    }

    /// `None` if this file is up to date.
    pub fn update(&self, default: &Self, others: &[Self]) -> Option<Update> {
        let accounts = || others.iter().chain([self]);
        let mut all: BTreeSet<&Choice> = default.values.keys().collect();
        for account in accounts() {
            all.extend(account.values.keys());
            all.extend(account.notes.iter().flat_map(BTreeMap::keys));
        }
        let mut update = Update { values: Vec::new(), notes: BTreeMap::new() };
        for choice in all {
            let defaults = digest(default.values.get(choice));
            let changes = accounts().filter_map(|file| Some((file.changed(choice, defaults.as_deref())?, file)));
            let latest = changes.max_by_key(|(changed, _)| *changed);
            let value = latest.map_or(default, |(_, file)| file).values.get(choice);
            if value != self.values.get(choice) {
                update.values.push((choice.clone(), value.cloned()));
            }
            let note = Note { given: digest(value), default: defaults, changed: latest.map(|(changed, _)| changed) };
            if note != Note::default() {
                update.notes.insert(choice.clone(), note);
            }
        }
        let is_news = !update.values.is_empty() || self.notes.as_ref() != Some(&update.notes);
        is_news.then_some(update)
    }
}

impl Update {
    /// Changes nothing but the choices and our notes.
    pub fn apply(self, file: &mut Map<String, Value>) {
        for (choice, value) in self.values {
            choice.set(file, value);
        }
        file.shift_remove(CARRIED_SERVERS);
        file.insert(NOTES.into(), json!(Vec::from_iter(self.notes)));
    }
}

impl Choice {
    /// Does nothing where the file has something of another shape, which is the CLI's to repair.
    fn set(self, file: &mut Map<String, Value>, value: Option<Value>) -> Option<()> {
        let mut object = file;
        if let Some(project) = self.project {
            object = object.entry("projects").or_insert(json!({})).as_object_mut()?;
            object = object.entry(project).or_insert(json!({})).as_object_mut()?;
        }
        let name = match self.part {
            None => self.key,
            Some(Part::Member(name)) => {
                object = object.entry(self.key).or_insert(json!({})).as_object_mut()?;
                name
            }
            Some(Part::Item(text)) => {
                let item: Value = serde_json::from_str(&text).ok()?;
                let items = object.entry(self.key).or_insert(json!([])).as_array_mut()?;
                items.retain(|other| *other != item);
                items.extend(value);
                return Some(());
            }
        };
        match value {
            Some(value) => object.insert(name, value),
            None => object.shift_remove(&name),
        };
        Some(())
    }
}
