//! `worktree list` and `changes --stat`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Listing;
use crate::changes::{Content, Counts, FileChange, Patch, Status};
use crate::config::Config;
use crate::host::git::{Checkout, Progress, Worktree};
use crate::protocol::{Env, Failure, OrFail, PaneId};

#[derive(Serialize)]
struct WorktreeRow {
    folder: String,
    branch: Option<String>,
    panes: Vec<String>,
    ahead: u64,
    dirty: bool,
    landed: bool,
}

#[derive(Serialize)]
struct FileRow {
    path: String,
    status: Status,
    #[serde(flatten)]
    counts: Counts,
    old_path: Option<String>,
    binary: bool,
    too_large: bool,
}

/// Those of the repositories around `cwd`, the panes and the projects. This runs git.
pub fn worktrees(cwd: &Path, panes: &[(PaneId, PathBuf)], config: &Config, env: &Env) -> Result<Listing, Failure> {
    let projects = config.projects.iter().map(|project| project.path.as_path());
    let folders = panes.iter().map(|(_, folder)| folder.as_path()).chain(projects).chain([cwd]);
    let roots: BTreeSet<PathBuf> = folders.filter_map(Checkout::around).map(|checkout| checkout.root).collect();
    let mut all: Vec<Worktree> = Vec::new();
    for root in roots {
        if !all.iter().any(|known| known.root == root || known.main == root) {
            all.extend(Worktree::all_around(&root, env).or_fail(root.display())?);
        }
    }
    all.sort_by(|one, other| one.root.cmp(&other.root));
    all.dedup();
    let mut rows = Vec::new();
    for worktree in all {
        let summary = worktree.summary(env).or_fail(worktree.root.display())?;
        rows.push(WorktreeRow {
            folder: worktree.root.to_string_lossy().into(),
            branch: summary.branch,
            panes: panes.iter().filter(|(_, folder)| worktree.holds(folder)).map(|(id, _)| id.to_string()).collect(),
            ahead: summary.ahead,
            dirty: summary.is_dirty,
            landed: summary.progress == Progress::Landed,
        });
    }
    Ok(Listing::of(rows, &["folder", "branch", "panes", "ahead", "dirty", "landed"]))
}

pub fn changed_files(patch: &Patch) -> Listing {
    let row = |file: &FileChange| FileRow {
        path: file.path.to_string_lossy().into(),
        status: file.status,
        counts: file.counts,
        old_path: file.old_path.as_ref().map(|path| path.to_string_lossy().into()),
        binary: file.content == Content::Binary,
        too_large: file.content == Content::TooLarge,
    };
    Listing::of(patch.files.iter().map(row), &["status", "added", "removed", "path"])
}
