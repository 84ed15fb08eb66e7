//! `.claude.json` mixes an account's identity with the user's choices, so those choices are carried across by key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::FACTS;
use crate::accounts::Account;
use crate::host::stall;
use crate::store::write_atomically;

const FILE: &str = ".claude.json";
/// The MCP servers that were carried over, so that later changes to them follow and the account's own are left alone.
const CARRIED: &str = "orcaTuiSharedMcpServers";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const PEER_PATIENCE: Duration = Duration::from_millis(500);

/// Only these keys of another home's file are read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Choices {
    has_completed_onboarding: bool,
    theme: Option<String>,
    mcp_servers: Map<String, Value>,
    projects: BTreeMap<String, ProjectChoices>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProjectChoices {
    has_trust_dialog_accepted: bool,
}

fn choices(path: PathBuf) -> Choices {
    stall::waiting_for(path.display());
    std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Another account's disk must not hold up this one's start. What it has to offer is carried over at a later one.
fn choices_of_peers(peers: impl Iterator<Item = PathBuf>) -> std::io::Result<Vec<Choices>> {
    let (sender, answers) = std::sync::mpsc::channel();
    for file in peers {
        let sender = sender.clone();
        std::thread::Builder::new().spawn(move || {
            // This fails if the answer comes too late.
            let _ = sender.send(choices(file));
        })?;
    }
    drop(sender);
    Ok(std::iter::from_fn(|| answers.recv_timeout(PEER_PATIENCE).ok()).collect())
}

/// Whether the user has trusted a folder, or one above it, on this account or on the System default.
pub fn trusts(home: &Path, user_home: &Path, folder: &Path) -> bool {
    let projects = [home, user_home].into_iter().flat_map(|home| choices(home.join(FILE)).projects);
    projects.filter(|(_, project)| project.has_trust_dialog_accepted).any(|(trusted, _)| folder.starts_with(trusted))
}

/// Gives an account's file the user's choices, from the System default and from the other accounts.
pub fn carry_over(account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
    let beside_home = account.default_home == user_home.join(FACTS.default_folder);
    let default_folder = if beside_home { user_home } else { &account.default_home };
    let default = choices(default_folder.join(FILE));
    let others = choices_of_peers(peers.iter().filter(|peer| peer.id != account.id).map(|peer| peer.home.join(FILE)))?;

    let path = account.home.join(FILE);
    stall::waiting_for(path.display());
    let _lock = Lock::take(path.with_added_extension("lock"));
    let before = match std::fs::read(&path) {
        Ok(bytes) => serde_json::from_slice::<Map<String, Value>>(&bytes).ok(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Some(Map::new()),
        Err(_) => None,
    };
    // A file that cannot be read is the CLI's to repair.
    let Some(before) = before else { return Ok(()) };
    let after = merged(before.clone(), &default, &others, account.gateway.is_some());
    if after != before {
        write_atomically(&path, &serde_json::to_vec_pretty(&after)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn merged(mut own: Map<String, Value>, default: &Choices, others: &[Choices], is_gateway: bool) -> Map<String, Value> {
    let all = || std::iter::once(default).chain(others);
    if is_gateway || all().any(|choices| choices.has_completed_onboarding) {
        own.insert("hasCompletedOnboarding".into(), true.into());
    }
    if let Some(theme) = &default.theme {
        own.entry("theme").or_insert(theme.as_str().into());
    }
    for (folder, project) in all().flat_map(|choices| &choices.projects) {
        if project.has_trust_dialog_accepted {
            trust(&mut own, folder);
        }
    }
    share_mcp_servers(&mut own, &default.mcp_servers);
    own
}

fn trust(own: &mut Map<String, Value>, folder: &str) {
    if let Value::Object(projects) = own.entry("projects").or_insert(json!({}))
        && let Value::Object(project) = projects.entry(folder).or_insert(json!({}))
    {
        project.insert("hasTrustDialogAccepted".into(), true.into());
    }
}

fn share_mcp_servers(own: &mut Map<String, Value>, offered: &Map<String, Value>) {
    let carried = own.get(CARRIED).and_then(Value::as_array).cloned().unwrap_or_default();
    if carried.is_empty() && offered.is_empty() {
        return;
    }
    let mut servers = own.get("mcpServers").and_then(Value::as_object).cloned().unwrap_or_default();
    servers.retain(|name, _| !carried.contains(&json!(name)));
    let mut shared = offered.clone();
    shared.retain(|name, _| !servers.contains_key(name));
    own.insert(CARRIED.into(), shared.keys().cloned().collect());
    servers.extend(shared);
    own.insert("mcpServers".into(), servers.into());
}

/// The folder that the CLI makes while it rewrites the file. One that stays was left by a crash, and is not waited for.
struct Lock(Option<PathBuf>);

impl Lock {
    fn take(folder: PathBuf) -> Self {
        let began = Instant::now();
        while let Err(error) = std::fs::create_dir(&folder) {
            if error.kind() != std::io::ErrorKind::AlreadyExists || began.elapsed() > LOCK_PATIENCE {
                return Self(None);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Self(Some(folder))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = std::fs::remove_dir(folder);
        }
    }
}
