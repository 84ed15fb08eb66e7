//! Finding or making the worktree of a branch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, bail, ensure};

use super::Git;
use crate::protocol::Env;

const MAX_FOLDER_CHARS: usize = 60;

/// What a branch has so far.
enum BranchState {
    CheckedOut(PathBuf),
    Local,
    /// With its full name there.
    OnRemote(String),
    New,
}

/// Whether [`enter`] can work. This changes nothing.
pub fn check(folder: &Path, branch: &str, env: &Env) -> anyhow::Result<()> {
    let git = Git { folder, env };
    let checked = git.main_checkout().and_then(|(main, _)| state_of(git, branch, &main));
    checked.with_context(|| format!("cannot have a worktree for {branch:?}"))?;
    Ok(())
}

fn state_of(git: Git<'_>, branch: &str, main: &Path) -> anyhow::Result<BranchState> {
    let reference = format!("refs/heads/{branch}");
    let is_valid =
        !branch.starts_with('-') && branch != "HEAD" && git.look_up(&["check-ref-format", &reference])?.is_some();
    ensure!(is_valid, "git allows no branch of that name");
    let head = git.look_up(&["rev-parse", "--quiet", "--verify", "HEAD"])?;
    ensure!(head.is_some(), "the repository has no commit yet");

    let listed = git.ask(&["for-each-ref", "--format=%(refname) %(worktreepath)", &reference])?;
    let Some(root) = listed.strip_prefix(&format!("{reference} ")) else { return state_on_remotes(git, branch) };
    if root.is_empty() {
        return Ok(BranchState::Local);
    }
    let root = Path::new(root);
    ensure!(root.is_dir(), "its worktree {} is gone; run \"git worktree prune\"", root.display());
    // For a submodule, git gives the place of its repository.
    ensure!(root != main && root.join(".git").is_file(), "the main checkout has that branch; name another");
    Ok(BranchState::CheckedOut(root.into()))
}

fn state_on_remotes(git: Git<'_>, branch: &str) -> anyhow::Result<BranchState> {
    let reference = |remote: &str| format!("refs/remotes/{remote}/{branch}");
    let remotes = git.ask(&["remote"])?;
    let mut holders = Vec::new();
    for remote in remotes.lines() {
        if git.look_up(&["show-ref", "--quiet", "--verify", &reference(remote)])?.is_some() {
            holders.push(remote);
        }
    }
    let default = git.look_up(&["config", "checkout.defaultRemote"])?.unwrap_or("origin".into());
    match holders[..] {
        [] => Ok(BranchState::New),
        [only] => Ok(BranchState::OnRemote(reference(only))),
        _ if holders.contains(&default.as_str()) => Ok(BranchState::OnRemote(reference(&default))),
        _ => bail!(
            "the remotes {} each have it; choose one with \"git config checkout.defaultRemote NAME\"",
            holders.join(" and ")
        ),
    }
}

/// Two gits that add worktrees to one repository at once can trip over each other's half-made ones.
fn turns_in(main: &Path) -> Arc<Mutex<()>> {
    static TURNS: Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut turns = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
    Arc::clone(turns.entry(main.into()).or_default())
}

/// Finds or makes the worktree of a branch, and returns the place in it that `folder` is in its own.
pub fn enter(folder: &Path, branch: &str, env: &Env) -> anyhow::Result<PathBuf> {
    let git = Git { folder, env };
    let (main, _) = git.main_checkout()?;
    let turns = turns_in(&main);
    let _turn = turns.lock();
    let add = |options: &[&str], start: &str| -> anyhow::Result<PathBuf> {
        let root = free_place(&Git { folder: &main, env }.home_of_worktrees()?, branch)?;
        let path = root.to_str().context("the repository's path is not UTF-8")?;
        git.ask(&[&["worktree", "add"], options, &["--", path, start]].concat())?;
        Ok(root)
    };
    let root = match state_of(git, branch, &main)? {
        BranchState::CheckedOut(root) => root,
        BranchState::Local => add(&[], branch)?,
        BranchState::OnRemote(theirs) => add(&["--track", "-b", branch], &theirs)?,
        BranchState::New => add(&["-b", branch], "HEAD")?,
    };
    let inside: PathBuf = root.join(git.ask(&["rev-parse", "--show-prefix"])?).components().collect();
    // git has no folder in which nothing is committed yet.
    fs::create_dir_all(&inside).with_context(|| format!("cannot make {}", inside.display()))?;
    Ok(inside)
}

fn free_place(home: &Path, branch: &str) -> anyhow::Result<PathBuf> {
    let name: String =
        branch.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).take(MAX_FOLDER_CHARS).collect();
    let names = std::iter::once(name.clone()).chain((2..1000).map(|number| format!("{name}-{number}")));
    let mut places = names.map(|name| home.join(name));
    places.find(|place| place.symlink_metadata().is_err()).context("every name for its folder is taken")
}
