//! The `--settings` of a launch: our hooks and status line, merged into any that the user gave.

mod given;

use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::facts::{CUSTOM_HEADERS, LOGIN_HOME, MEMORY_HOME};
use super::home::plans;
use super::{FACTS, GATEWAY_KEY, hooks};
use crate::accounts::{Account, Sharing};
use crate::agents::disk::{entries, read_settings};
use crate::agents::home::is_login_header;
use crate::agents::transcript::records::without_lone_surrogates;
use crate::agents::{Front, SessionStart};
use crate::host::git::Worktree;
use crate::host::stall;
use crate::protocol::{Env, Program};
use crate::store::write_atomically;

fn read_json(path: &Path) -> anyhow::Result<Value> {
    stall::waiting_for(path.display());
    Ok(parse_json(&read_settings(path)?)?)
}

/// JavaScript reads text that is not valid Unicode, so a login in such a file counts.
fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_str(&without_lone_surrogates(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')))
}

/// What one of the [`layers`] says. One that the CLI cannot read either says nothing, and is the CLI's to report.
fn read_layer(path: &Path) -> anyhow::Result<Value> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    stall::waiting_for(path.display());
    match read_settings(path) {
        Ok(bytes) => Ok(parse_json(&bytes).unwrap_or_default()),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory | PermissionDenied) => {
            Ok(Value::Null)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The object under `name`, made if there is none.
fn table<'a>(parent: &'a mut Value, name: &str) -> &'a mut Value {
    if !parent[name].is_object() {
        parent[name] = json!({});
    }
    &mut parent[name]
}

/// Adds to a list, which is made if there is none.
fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

/// The settings files, strongest first.
fn layers(home: &Path, cwd: &Path) -> Vec<PathBuf> {
    let mut files = vec![cwd.join(".claude/settings.local.json")];
    // A repository's local settings apply in all its folders and worktrees.
    if let Some(root) = main_checkout(cwd) {
        files.insert(0, root.join(".claude/settings.local.json"));
    }
    files.extend([cwd.join(".claude/settings.json"), home.join("settings.json")]);
    files
}

fn main_checkout(cwd: &Path) -> Option<PathBuf> {
    if let Ok(Some(worktree)) = Worktree::around(cwd, &crate::host::process::own_environment()) {
        return Some(worktree.main);
    }
    cwd.canonicalize().ok()?.ancestors().find(|root| root.join(".git").exists()).map(PathBuf::from)
}

fn gives_login(layer: &Value) -> bool {
    let is_set = |value: &Value| !value.is_null() && value != "";
    let headers = layer["env"][CUSTOM_HEADERS].as_str().unwrap_or_default();
    is_set(&layer["apiKeyHelper"])
        || FACTS.credentials.iter().any(|name| is_set(&layer["env"][name]))
        || headers.lines().filter_map(|header| header.split_once(':')).any(|(name, _)| is_login_header(name))
}

/// Whether the settings give a login of their own. `unmasked_home` is the home of an account whose settings files apply
/// as they are.
pub fn displace_login(given: Option<&str>, unmasked_home: Option<&Path>, cwd: &Path) -> bool {
    if given.is_some_and(|text| given::read(text, cwd).is_ok_and(|layer| gives_login(&layer))) {
        return true;
    }
    let Some(home) = unmasked_home else { return false };
    layers(home, cwd).iter().any(|path| read_layer(path).is_ok_and(|layer| gives_login(&layer)))
}

/// The value for `--settings`: JSON, or the path of a file that holds it. `given` is the user's own value.
pub fn for_launch(session: &SessionStart<'_>, given: Option<&str>) -> anyhow::Result<String> {
    let mut settings = given::read(given.unwrap_or("{}"), session.cwd)?;
    let files = layers(session.home, session.cwd);
    let layers: Vec<Value> = files.iter().map(|path| read_layer(path)).collect::<Result<_, _>>()?;
    if let Front::Terminal { hook } = session.front {
        for (event, entry) in hooks::entries(hook) {
            append(&mut table(&mut settings, "hooks")[event], entry);
        }
        let own_line = std::iter::once(&settings)
            .chain(&layers)
            .map(|layer| &layer["statusLine"])
            .find(|line| line["command"].is_string());
        settings["statusLine"] = status_line(hook, own_line)?;
    }
    if let Some(account) = session.saved
        && account.sharing != Sharing::Adopted
    {
        let is_gateway = account.gateway.is_some();
        for (layer, file) in layers.iter().zip(&files) {
            // Only an argument could outrank the file, and the gateway's key must never be one.
            ensure!(
                !is_gateway || layer["env"][GATEWAY_KEY].is_null(),
                "{} sets {GATEWAY_KEY}, which would be sent to the gateway in place of its own key; take it out of that file",
                file.display()
            );
            mask_logins(&mut settings, layer, session.env, is_gateway);
        }
        if account.sharing == Sharing::Shared {
            allow_reading_results(&mut settings, account, session.cwd);
            leave_local_memory(&mut settings, account, session.cwd, session.env);
        }
    }
    plans::bring_along(session);

    // What came from a file may hold secrets, which an argument would show to every user of the machine.
    if !given.is_some_and(given::is_file) {
        return Ok(settings.to_string());
    }
    write_atomically(session.scratch, settings.to_string().as_bytes()).context("cannot write the merged settings")?;
    Ok(session.scratch.to_string_lossy().into())
}

/// The value for `--settings` of a run with no interface. `None` if the one that the user has `given` must stay.
pub fn for_printing(account: &Account, program: &Program, given: Option<&str>) -> anyhow::Result<Option<String>> {
    let layers: Vec<Value> =
        layers(&account.home, &program.cwd).iter().map(|path| read_layer(path)).collect::<Result<_, _>>()?;
    let masked = |mut settings: Value| {
        for layer in &layers {
            mask_logins(&mut settings, layer, &program.env, account.gateway.is_some());
        }
        settings
    };
    let mut settings = match given::read(given.unwrap_or("{}"), &program.cwd) {
        Ok(settings) => settings,
        // Only a login is worth refusing the run for. The CLI may be able to read them, as from a pipe.
        Err(_) if masked(json!({})) == json!({}) => return Ok(None),
        Err(error) => return Err(error),
    };
    settings = masked(settings);
    if account.sharing == Sharing::Shared {
        allow_reading_results(&mut settings, account, &program.cwd);
        leave_local_memory(&mut settings, account, &program.cwd, &program.env);
    }
    let settings = settings.to_string();
    if !given.is_some_and(given::is_file) {
        return Ok(Some(settings));
    }
    given::save_in(&account.home, &settings).map(Some).context("cannot write the merged settings")
}

/// The CLI saves long results of tools beside the transcript, and reads them back unasked, but not through a link.
fn allow_reading_results(settings: &mut Value, account: &Account, cwd: &Path) {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let project = real(cwd).to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let store = account.home.join(FACTS.store[0]);
    for store in [real(&store), store] {
        let store = store.to_string_lossy();
        // In a rule these would stand for other paths too.
        if !store.contains(['*', '?', '[', '(', ')', '\\']) {
            let rule = format!("Read(/{store}/{project}/*/tool-results/**)");
            append(&mut table(settings, "permissions")["allow"], rule.into());
        }
    }
}

/// The variable that shares the CLI's memory would also take a sub-agent's local memory out of its project.
fn leave_local_memory(settings: &mut Value, account: &Account, cwd: &Path, env: &Env) {
    if env.get(MEMORY_HOME).is_none_or(|folder| Path::new(folder) != account.default_home) {
        return;
    }
    let is_local = |line: &str| line.strip_prefix("memory:").is_some_and(|scope| scope.contains("local"));
    let has_local_memory = |agent: DirEntry| {
        read_settings(&agent.path()).is_ok_and(|text| String::from_utf8_lossy(&text).lines().any(is_local))
    };
    // A sub-agent that cannot be read is not loaded.
    let folders = [account.home.join("agents"), cwd.join(".claude/agents")];
    if folders.iter().flat_map(|folder| entries(folder).unwrap_or_default()).any(has_local_memory) {
        table(settings, "env")[MEMORY_HOME] = "".into();
    }
}

/// Whether a file of settings gives a login of its own, or could once it is repaired.
pub fn file_may_give_login(path: &Path) -> bool {
    read_json(path).map_or(true, |layer| gives_login(&layer))
}

/// Ours replaces the user's, so it is given theirs to run.
fn status_line(hook: &str, own: Option<&Value>) -> anyhow::Result<Value> {
    let mut line = own.cloned().unwrap_or(json!({"type": "command"}));
    line["command"] = match line["command"].as_str() {
        Some(theirs) => format!("{hook} {}", shlex::try_quote(theirs)?).into(),
        None => hook.into(),
    };
    Ok(line)
}

/// What the user gave with `--settings` is meant for this very run, and stands.
fn set_unless_given(table: &mut Value, name: &str, value: &str) {
    if table[name].is_null() {
        table[name] = value.into();
    }
}

/// A login in a shared settings file would displace the account's own, and the pane's label would be wrong.
fn mask_logins(settings: &mut Value, layer: &Value, env: &Env, is_gateway: bool) {
    if layer["apiKeyHelper"].is_string() {
        set_unless_given(settings, "apiKeyHelper", "");
    }
    // Its headers are for the user's own proxy, and may hold a token.
    if is_gateway && layer["customHeadersHelper"].is_string() {
        set_unless_given(settings, "customHeadersHelper", "");
    }
    for name in [FACTS.home_variable, LOGIN_HOME] {
        if !layer["env"][name].is_null()
            && let Some(folder) = env.get(name).or(env.get(FACTS.home_variable))
        {
            set_unless_given(table(settings, "env"), name, folder);
        }
    }
    // A URL with no login beside it is a proxy that the user wants, but a gateway has a URL of its own.
    if !is_gateway && !gives_login(layer) {
        return;
    }
    for &name in FACTS.credentials.iter().chain(FACTS.redirections) {
        if layer["env"][name].is_null() || name == LOGIN_HOME {
            continue;
        }
        let wanted = env.get(name);
        // A credential's own value must not become an argument, so one that is wanted is left to the file.
        if wanted.is_some() && (FACTS.credentials.contains(&name) || name.ends_with("_TOKEN")) {
            continue;
        }
        set_unless_given(table(settings, "env"), name, wanted.map_or("", String::as_str));
    }
}
