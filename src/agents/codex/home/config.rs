//! What the config and the profiles of a home say that depends on the home, or on its login.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::accounts::Account;
use crate::agents::codex::facts::PROVIDER_LOGINS;
use crate::agents::disk::entries;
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

/// Whether a file holds a key for a provider, or is tied to one login.
pub fn file_concerns_login(path: &Path) -> bool {
    let Some(file) = read_table(path) else { return false };
    let mut providers = file.get("model_providers").and_then(Value::as_table).into_iter().flat_map(Table::values);
    file.contains_key("forced_chatgpt_workspace_id")
        || file.contains_key("forced_login_method")
        || providers.any(|provider| provider.get("experimental_bearer_token").is_some())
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

    pub fn main(&self) -> Option<&Table> {
        self.files.get(MAIN)
    }

    /// Whether any of the files has this key.
    pub fn sets(&self, key: &str) -> bool {
        self.files.values().any(|file| file.contains_key(key))
    }

    /// Whether every agent would go to a provider that has a login of its own. If a profile chooses a provider too,
    /// a flag would outrank that choice, and send its prompts somewhere else.
    pub fn always_uses_another_login(&self) -> bool {
        let Some(main) = self.main() else { return false };
        let Some(name) = main.get("model_provider").and_then(Value::as_str) else { return false };
        let Some(provider) = main.get("model_providers").and_then(|all| all.get(name)) else { return false };
        let choosers = self.files.values().filter(|file| file.contains_key("model_provider")).count();
        choosers == 1 && PROVIDER_LOGINS.iter().any(|key| provider.get(key).is_some())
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
