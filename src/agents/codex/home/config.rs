//! What the config and the profiles of a home say that depends on the home, or on its login.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::accounts::Account;
use crate::agents::codex::arguments::ConfigChoice;
use crate::agents::codex::facts::{CLOUD_PROVIDERS, PROVIDER_LOGINS};
use crate::agents::disk::entries;
use crate::agents::home::is_login_header;
use crate::host::stall;

const MAIN: &str = "config.toml";

/// A home's `config.toml` and `*.config.toml`, by name. One that cannot be read is left for Codex to report.
pub struct Config {
    home: PathBuf,
    pub files: BTreeMap<String, Table>,
}

pub fn read_table(path: &Path) -> Option<Table> {
    stall::waiting_for(path.display());
    fs::read_to_string(path).ok()?.parse().ok()
}

/// Whether a file holds a key for a provider, or is tied to one login. One that cannot be read may be.
pub fn file_concerns_login(path: &Path) -> bool {
    let Some(file) = read_table(path) else { return true };
    let mut providers = file.get("model_providers").and_then(Value::as_table).into_iter().flat_map(Table::values);
    file.contains_key("forced_chatgpt_workspace_id")
        || file.contains_key("forced_login_method")
        || providers.any(|provider| {
            provider.get("experimental_bearer_token").is_some() || has_login_header(provider, "http_headers")
        })
}

fn has_login_header(provider: &Value, key: &str) -> bool {
    provider.get(key).and_then(Value::as_table).is_some_and(|headers| headers.keys().any(|name| is_login_header(name)))
}

/// Lays one file over another as Codex does: tables are merged, and any other value is replaced.
fn overlay(under: &mut Table, over: &Table) {
    for (key, value) in over {
        match (under.get_mut(key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => overlay(under, over),
            _ => {
                under.insert(key.clone(), value.clone());
            }
        }
    }
}

impl Config {
    pub fn read(home: &Path) -> Self {
        let mut files = BTreeMap::new();
        for entry in entries(home).unwrap_or_default() {
            if let Ok(name) = entry.file_name().into_string()
                && (name == MAIN || name.ends_with(".config.toml"))
                && let Some(file) = read_table(&entry.path())
            {
                files.insert(name, file);
            }
        }
        Self { home: home.into(), files }
    }

    fn profile(&self, choice: &ConfigChoice<'_>) -> Option<&Table> {
        self.files.get(&format!("{}.{MAIN}", choice.profile?))
    }

    /// What the files say to one run.
    pub fn in_force(&self, choice: &ConfigChoice<'_>) -> Table {
        let mut merged = Table::new();
        if !choice.ignores_files {
            for file in self.files.get(MAIN).into_iter().chain(self.profile(choice)) {
                overlay(&mut merged, file);
            }
        }
        merged
    }

    /// Whether any of the files has this key.
    pub fn sets(&self, key: &str) -> bool {
        self.files.values().any(|file| file.contains_key(key))
    }

    /// Whether a run asks for its model provider, by a flag or a profile, and does not just take the usual one.
    pub fn chooses_provider(&self, choice: &ConfigChoice<'_>) -> bool {
        choice.provider.is_some() || self.profile(choice).is_some_and(|profile| profile.contains_key("model_provider"))
    }

    /// Whether a run, left as it is, would go to a provider that has a login of its own.
    pub fn gives_login(&self, choice: &ConfigChoice<'_>) -> bool {
        let config = self.in_force(choice);
        let Some(name) = choice.provider.or_else(|| config.get("model_provider")?.as_str()) else { return false };
        if CLOUD_PROVIDERS.contains(&name) {
            return true;
        }
        let Some(provider) = config.get("model_providers").and_then(|all| all.get(name)) else { return false };
        if PROVIDER_LOGINS.iter().any(|key| provider.get(key).is_some()) {
            return true;
        }
        // The home's login takes the place of such a header.
        let sends_homes_login = provider.get("requires_openai_auth").and_then(Value::as_bool) == Some(true);
        !sends_homes_login && ["http_headers", "env_http_headers"].iter().any(|key| has_login_header(provider, key))
    }

    /// Codex notes that a hook is trusted or disabled under the path of its file. These are the notes that were made
    /// through other homes, under this one's path. `account` is this home's.
    pub fn hook_states(&self, account: Option<&Account>) -> Table {
        let notes = self.files.values().filter_map(|file| file.get("hooks")?.get("state")?.as_table());
        let notes: BTreeMap<&String, &Value> = notes.flatten().collect();
        let mut states = Table::new();
        if notes.is_empty() {
            return states;
        }
        let Ok(home) = self.home.canonicalize() else { return states };
        let default_home = account.and_then(|account| account.default_home.canonicalize().ok());
        for (key, note) in &notes {
            let Some((its_home, own_key)) = same_hook_in(&home, key) else { continue };
            let is_defaults = its_home.canonicalize().ok() == default_home;
            let own = notes.get(&own_key);
            let Value::Table(state) = states.entry(own_key).or_insert(Table::new().into()) else { continue };
            for (field, value) in note.as_table().into_iter().flatten() {
                // What was said in this home stands, or a hook that has changed could never be trusted here.
                let is_open =
                    own.and_then(|own| own.get(field)).is_none() && (is_defaults || !state.contains_key(field));
                let is_off_for_all = is_defaults && field == "enabled" && value.as_bool() == Some(false);
                if is_open || is_off_for_all {
                    state.insert(field.clone(), value.clone());
                }
            }
        }
        states
    }
}

/// For the key `FILE:EVENT:GROUP:HOOK` of another home that shares the file: that home, and the key in `home`.
fn same_hook_in<'a>(home: &Path, key: &'a str) -> Option<(&'a Path, String)> {
    let written = key.rsplitn(4, ':').nth(3)?;
    let file = Path::new(written);
    let own = home.join(file.file_name()?);
    if !file.is_absolute() || own == file || own.canonicalize().ok()? != file.canonicalize().ok()? {
        return None;
    }
    Some((file.parent()?, format!("{}{}", own.to_str()?, key.strip_prefix(written)?)))
}
