//! What the launcher asks of the disk: recent folders, completions, and where a branch would begin.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::accounts::Accounts;
use crate::agents::history;
use crate::config::expand_home;
use crate::host::git;
use crate::protocol::Env;
use crate::server::workspace::Workspace;
use crate::ui::{FolderFacts, FolderQuery, words};

const MAX_RECENT: usize = 20;
const MAX_CONVERSATIONS_READ: usize = 100;
const MAX_ENTRIES_READ: usize = 20_000;

/// Returns the work of answering, which blocks.
pub fn look(query: FolderQuery, workspace: &Workspace) -> impl FnOnce() -> FolderFacts + use<> {
    let fleet = workspace.fleet();
    let from = fleet.pane(query.pane).map(|pane| pane.folder().to_owned()).unwrap_or_default();
    let home = workspace.paths.home.clone();
    let env = workspace.environment_of(query.pane);
    let accounts = Arc::clone(&fleet.ledger.accounts);
    let open = fleet.panes.values().rev().map(|pane| pane.folder().to_owned());
    let sessions = workspace.mux.sessions.iter().map(|session| session.cwd.clone());
    let projects = workspace.config().projects.iter().map(|project| project.path.clone());
    let known: Vec<PathBuf> = open.chain(sessions).chain(projects).collect();
    move || {
        let locate = |text: &str| from.join(expand_home(Path::new(text), &home));
        FolderFacts {
            completions: completions(&query.typed, locate),
            head: git::describe_head(&locate(&query.typed), &env),
            recent: if query.wants_recent { recent(known, &accounts, &home, &env) } else { Vec::new() },
            typed: query.typed,
        }
    }
}

fn completions(typed: &str, locate: impl Fn(&str) -> PathBuf) -> Vec<String> {
    let (parent, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    // A folder that cannot be read offers nothing.
    let entries = fs::read_dir(locate(parent)).into_iter().flatten().flatten().take(MAX_ENTRIES_READ);
    let mut found = Vec::new();
    for entry in entries {
        if let Some(name) = entry.file_name().to_str()
            && name.starts_with(start)
            && (!name.starts_with('.') || !start.is_empty())
            && entry.path().is_dir()
        {
            found.push(format!("{parent}{name}/"));
        }
    }
    found.sort();
    found
}

/// A task's own worktree is no place for the next task.
fn recent(known: Vec<PathBuf>, accounts: &Accounts, home: &Path, env: &Env) -> Vec<String> {
    let past = history::list(&history::homes(accounts, env)).take(MAX_CONVERSATIONS_READ).map(|past| past.cwd);
    let mut found = Vec::new();
    for folder in past.chain(known) {
        let shown = words::folder(&folder, home);
        if found.len() < MAX_RECENT && !found.contains(&shown) && !git::is_among_worktrees(&folder) && folder.is_dir() {
            found.push(shown);
        }
    }
    found
}
