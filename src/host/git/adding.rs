//! Finding or making the worktree of a branch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, bail, ensure};

use super::notes::{Note, Notes};
use super::{Checkout, Git, furnishing};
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

/// The worktree that is asked for.
#[derive(Clone, Debug, Default)]
pub struct BranchWish {
    pub branch: String,
    /// Where the branch begins if it is new. `None` is the main checkout's `HEAD`.
    pub base: Option<String>,
    /// The name is only a proposal, and gets a number if it is taken.
    pub must_be_new: bool,
}

/// Whether [`enter`] can work. This changes nothing.
pub fn check(folder: &Path, wish: &BranchWish, env: &Env) -> anyhow::Result<()> {
    let git = Git { folder, env };
    let check = || {
        let (main, _) = git.main_checkout()?;
        state_of(git, &choose_name(git, wish)?, &main)?;
        start_of(git, wish, &main)
    };
    check().with_context(|| format!("cannot have a worktree for {:?}", wish.branch))?;
    Ok(())
}

/// Whether a base is given for a branch that has begun already.
pub fn is_base_too_late(folder: &Path, wish: &BranchWish, env: &Env) -> bool {
    let git = Git { folder, env };
    let state = || state_of(git, &wish.branch, &git.main_checkout()?.0);
    wish.base.is_some() && !wish.must_be_new && state().is_ok_and(|state| !matches!(state, BranchState::New))
}

/// The branch and the commit at which a new branch would begin, in words. `None` if none could.
pub fn describe_head(folder: &Path, env: &Env) -> Option<String> {
    let (main, _) = Checkout::around(folder)?.git(env).main_checkout().ok()?;
    let main = Git { folder: &main, env };
    let commit = main.commit_named("HEAD").ok()??;
    Some(format!("{} at {commit:.7}", main.branch().ok()?.as_deref().unwrap_or("HEAD")))
}

fn start_of(git: Git<'_>, wish: &BranchWish, main: &Path) -> anyhow::Result<String> {
    match &wish.base {
        Some(base) => git.commit_named(base)?.with_context(|| format!("git knows no commit or branch {base:?}")),
        None => Git { folder: main, ..git }.commit_named("HEAD")?.context("the repository has no commit yet"),
    }
}

fn choose_name(git: Git<'_>, wish: &BranchWish) -> anyhow::Result<String> {
    if !wish.must_be_new {
        return Ok(wish.branch.clone());
    }
    let local = git.ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
    let remote = git.ask(&["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes"])?;
    // A branch `fix/a` leaves no room for one called `fix`.
    let is_taken = |name: &String| local.lines().chain(remote.lines()).any(|other| Path::new(other).starts_with(name));
    numbered(&wish.branch).find(|name| !is_taken(name)).context("every name for its branch is taken")
}

fn numbered(name: &str) -> impl Iterator<Item = String> {
    std::iter::once(name.to_owned()).chain((2..1000).map(move |number| format!("{name}-{number}")))
}

fn state_of(git: Git<'_>, branch: &str, main: &Path) -> anyhow::Result<BranchState> {
    let reference = format!("refs/heads/{branch}");
    let is_valid =
        !branch.starts_with('-') && branch != "HEAD" && git.look_up(&["check-ref-format", &reference])?.is_some();
    ensure!(is_valid, "git allows no branch of that name");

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

/// Two gits that add worktrees to one repository at once, or land in it, can trip over each other.
pub(super) fn turns_in(main: &Path) -> Arc<Mutex<()>> {
    static TURNS: Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut turns = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
    Arc::clone(turns.entry(main.into()).or_default())
}

/// Finds or makes the worktree of a branch, and returns the place in it that `folder` is in its own.
pub fn enter(folder: &Path, wish: &BranchWish, env: &Env) -> anyhow::Result<PathBuf> {
    let git = Git { folder, env };
    let root = find_or_add(git, wish, None)?;
    let inside: PathBuf = root.join(git.ask(&["rev-parse", "--show-prefix"])?).components().collect();
    // git has no folder in which nothing is committed yet.
    fs::create_dir_all(&inside).with_context(|| format!("cannot make {}", inside.display()))?;
    Ok(inside)
}

/// With no `place`, a new one gets the first that is free.
fn find_or_add(git: Git<'_>, wish: &BranchWish, place: Option<&Path>) -> anyhow::Result<PathBuf> {
    let (main, _) = git.main_checkout()?;
    let turns = turns_in(&main);
    let _turn = turns.lock();
    let branch = &choose_name(git, wish)?;
    let add = |options: &[&str], start: &str, notes: &[(Note, &str)]| -> anyhow::Result<PathBuf> {
        let root = match place {
            Some(place) => place.into(),
            None => free_place(&Git { folder: &main, ..git }.home_of_worktrees()?, branch)?,
        };
        let path = root.to_str().context("the repository's path is not UTF-8")?;
        let added = git.run(&[&["worktree", "add", "--quiet"], options, &["--", path, start]].concat())?;
        if !root.join(".git").is_file() {
            bail!("git says: {}", super::reason(&added));
        }
        furnishing::mark_as_new(Git { folder: &root, ..git })?;
        for (note, value) in [(Note::Folder, path)].iter().chain(notes) {
            note.write(git, branch, value)?;
        }
        if !added.status.success() {
            let why = super::reason(&added);
            bail!("its post-checkout hook has failed ({why}); the worktree is there, so start again to go on without");
        }
        Ok(root)
    };
    match state_of(git, branch, &main)? {
        BranchState::CheckedOut(root) => Ok(root),
        BranchState::Local => add(&[], branch, &[]),
        BranchState::OnRemote(theirs) => add(&["--track", "-b", branch], &theirs, &[]),
        BranchState::New => {
            let start = start_of(git, wish, &main)?;
            let mut notes = vec![(Note::Start, start.as_str())];
            if let Some(base) = &wish.base
                && git.look_up(&["show-ref", "--quiet", "--verify", &format!("refs/heads/{base}")])?.is_some()
            {
                notes.push((Note::Target, base));
            }
            add(&["-b", branch], &start, &notes)
        }
    }
}

fn folder_name(branch: &str) -> String {
    branch.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).take(MAX_FOLDER_CHARS).collect()
}

fn free_place(home: &Path, branch: &str) -> anyhow::Result<PathBuf> {
    let name = folder_name(branch);
    let mut places = numbered(&name).map(|name| home.join(name));
    places.find(|place| place.symlink_metadata().is_err()).context("every name for its folder is taken")
}

fn is_home_of_worktrees(folder: &Path) -> bool {
    folder.extension().is_some_and(|kind| kind == "worktrees")
}

/// Whether a folder is, by its path alone, where [`enter`] puts worktrees.
pub fn is_among_worktrees(folder: &Path) -> bool {
    folder.ancestors().skip(1).any(is_home_of_worktrees)
}

/// Makes the worktree again that a folder was in, if that is gone. Returns its branch, if it has.
///
/// A branch that has been deleted too begins anew at the main checkout's `HEAD`.
pub fn revive(folder: &Path, env: &Env) -> anyhow::Result<Option<String>> {
    let is_root = |place: &&Path| place.parent().is_some_and(is_home_of_worktrees);
    let Some(root) = folder.ancestors().find(is_root).filter(|root| root.symlink_metadata().is_err()) else {
        return Ok(None);
    };
    // A submodule's are inside its superproject's, so more than one part of the path may have the ending.
    let mut main = PathBuf::new();
    for part in root.parent().unwrap_or(root) {
        main.push(part);
        if is_home_of_worktrees(&main) {
            main.set_extension("");
        }
    }
    if !main.is_dir() {
        return Ok(None);
    }
    let git = Git { folder: &main, env };
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let branches = git.ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])?;
    let notes = Notes::read(git)?;
    let by_name = || branches.lines().find(|branch| folder_name(branch) == name);
    let branch = notes.branch_in(root).or_else(by_name).unwrap_or(&name).to_owned();
    let found = find_or_add(git, &BranchWish { branch: branch.clone(), ..BranchWish::default() }, Some(root))?;
    ensure!(found == root, "its branch, {branch}, is in {} now; resume it there with -c", found.display());
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(Some(branch))
}
