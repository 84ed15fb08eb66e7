//! The files that the config names by relative paths. Codex looks for them from the account's home.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::config::{Config, read_table};
use super::text_of;
use crate::accounts::Account;
use crate::agents::codex::facts::PATH_KEYS;
use crate::agents::disk::entries;
use crate::agents::home::links;

/// How an account comes to find a path.
enum Route {
    /// Through this entry of its home.
    Inside(String),
    /// Through a link of this name beside its home.
    Beside(String),
    /// Only by the whole path.
    Absolute,
}

pub fn is_relative(path: &str) -> bool {
    !path.starts_with(['/', '~'])
}

/// Without `.`, and with `..` only at its start. Codex does this to the text, and follows no link for it.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => {
                tidy.pop();
            }
            part => tidy.push(part),
        }
    }
    tidy
}

fn route(account: &Account, path: &Path) -> Route {
    let path = tidied(path);
    let parts: Vec<&str> = path.iter().filter_map(|part| part.to_str()).collect();
    match parts[..] {
        ["..", name, ..] if name != ".." => Route::Beside(name.into()),
        [name, ..] if links::can_share(account, name) => Route::Inside(name.into()),
        _ => Route::Absolute,
    }
}

/// Visits each relative path in the value of a dotted key, which begins with a dot.
fn each_path(key: &str, value: &mut Value, visit: &mut dyn FnMut(&str, &mut Value)) {
    match value {
        Value::Table(table) => {
            for (name, value) in table {
                each_path(&format!("{key}.{name}"), value, visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                each_path(key, item, visit);
            }
        }
        Value::String(text) => {
            let ends_in = |end: &&str| key.strip_suffix(end).is_some_and(|start| start.ends_with('.'));
            if is_relative(text) && PATH_KEYS.iter().any(ends_in) {
                visit(key, value);
            }
        }
        _ => {}
    }
}

/// The paths that a file in `folder` names, from the home, each with whether it is the file of an agent's role.
fn paths_in(file: Table, folder: &Path) -> Vec<(PathBuf, bool)> {
    let mut paths = Vec::new();
    each_path("", &mut file.into(), &mut |key, value| {
        paths.push((folder.join(value.as_str().unwrap_or_default()), key.ends_with(".config_file")));
    });
    paths
}

/// Links what the config, the profiles, the agents' roles and the hooks name.
pub fn share(account: &Account, config: &Config) -> io::Result<()> {
    let mut paths = Vec::new();
    for file in config.files.values() {
        paths.extend(paths_in(file.clone(), Path::new("")));
        for commands in ["hooks", "notify", "mcp_servers"].iter().filter_map(|key| file.get(*key)) {
            links::share_mentioned(account, &commands.to_string())?;
        }
    }
    // A file that cannot be read names nothing to share, and Codex reports it.
    links::share_mentioned(account, &fs::read_to_string(account.home.join("hooks.json")).unwrap_or_default())?;

    let mut roles: Vec<PathBuf> = paths.iter().filter(|(_, is_role)| *is_role).map(|(path, _)| path.clone()).collect();
    for entry in entries(&account.default_home.join("agents")).unwrap_or_default() {
        roles.push(Path::new("agents").join(entry.file_name()));
    }
    for role in roles {
        if let Some(file) = read_table(&account.default_home.join(&role)) {
            paths.extend(paths_in(file, role.parent().unwrap_or(&role)));
        }
    }

    for (path, _) in paths {
        match route(account, &path) {
            Route::Inside(name) => links::share(account, &name)?,
            Route::Beside(name) => link_beside(account, &name)?,
            Route::Absolute => {}
        }
    }
    Ok(())
}

/// The folder around an account's home is ours too.
fn link_beside(account: &Account, name: &str) -> io::Result<()> {
    let link = account.home.with_file_name(name);
    let target = account.default_home.with_file_name(name);
    if link.read_link().is_ok_and(|other| other != target) {
        match fs::remove_file(&link) {
            // Another start was quicker.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed?,
        }
    }
    match std::os::unix::fs::symlink(target, link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    }
}

/// `KEY=VALUE` for the paths that no link can lead to. A flag outranks a project's config, so it is the last resort.
pub fn made_absolute(account: &Account, in_force: &Table) -> Vec<String> {
    let mut settings = Vec::new();
    add_absolute(account, "", in_force, &mut settings);
    settings
}

fn add_absolute(account: &Account, prefix: &str, table: &Table, settings: &mut Vec<String>) {
    // A flag cannot name a key that has a dot in it.
    for (name, written) in table.iter().filter(|(name, _)| !name.contains('.')) {
        let key = format!("{prefix}.{name}");
        if let Value::Table(inner) = written {
            add_absolute(account, &key, inner, settings);
            continue;
        }
        let mut value = written.clone();
        each_path(&key, &mut value, &mut |_, value| {
            let path = PathBuf::from(value.as_str().unwrap_or_default());
            if matches!(route(account, &path), Route::Absolute) {
                *value = text_of(&tidied(&account.default_home.join(path)));
            }
        });
        if value != *written {
            settings.push(format!("{}={value}", key.trim_start_matches('.')));
        }
    }
}
