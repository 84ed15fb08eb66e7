//! Git worktrees: what their files say, and making and removing them with the user's own `git`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::programs::Dialogue;
use super::stall;
use crate::protocol::{Env, Program};

/// Long enough to check out a large repository.
const PATIENCE: Duration = Duration::from_secs(300);
const MAX_FOLDER_CHARS: usize = 60;
/// A hook or an alias that ran the command may have left these, and they would point git at another repository.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// A linked worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub root: PathBuf,
    /// The main checkout, or a bare repository's own folder.
    pub main: PathBuf,
    /// `None` if its head is detached.
    pub branch: Option<String>,
}

impl Worktree {
    /// The one that a folder is in. This reads three small files, and runs nothing.
    pub fn around(folder: &Path) -> Option<Self> {
        let line = |file: PathBuf| {
            let is_small = file.metadata().is_ok_and(|file| file.is_file() && file.len() < 8192);
            if !is_small {
                return None;
            }
            stall::waiting_for(file.display());
            Some(fs::read_to_string(file).ok()?.trim_end().to_owned())
        };
        let folder = folder.canonicalize().ok()?;
        let root = folder.ancestors().find(|root| root.join(".git").exists())?;
        let own = root.join(line(root.join(".git"))?.strip_prefix("gitdir: ")?);
        let common = own.join(line(own.join("commondir"))?).canonicalize().ok()?;
        let main = if common.ends_with(".git") { common.parent()?.into() } else { common };
        let branch = line(own.join("HEAD"))?.strip_prefix("ref: refs/heads/").map(String::from);
        Some(Self { root: root.into(), main, branch })
    }

    /// It is where [`enter`] puts them, and so not one that the user made.
    pub fn is_ours(&self) -> bool {
        self.root.parent() == Some(&home_of_worktrees(&self.main))
    }

    /// The same place as `folder`, in the main checkout.
    pub fn in_main(&self, folder: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        let inside = folder.strip_prefix(&self.root).ok()?;
        Some(self.main.join(inside).components().collect())
    }

    /// Fails if removing it would lose work, and says what.
    pub fn check_removable(&self, env: &Env) -> anyhow::Result<()> {
        let changes =
            git(&self.root, env, &["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"])?;
        ensure!(changes.is_empty(), "it has uncommitted changes");
        let is_hidden = |line: &str| {
            line.starts_with(char::is_lowercase)
                || line.strip_prefix("S ").is_some_and(|file| self.root.join(file).exists())
        };
        let files = git(&self.root, env, &["-c", "core.quotePath=false", "ls-files", "-v"])?;
        ensure!(!files.lines().any(is_hidden), "git has been told not to look for changes in some of its files");
        let unmerged = format!("{}..HEAD", git(&self.main, env, &["rev-parse", "HEAD"])?);
        let count = git(&self.root, env, &["rev-list", "--count", &unmerged])?;
        ensure!(count == "0", "it has commits that are not merged into {}", self.main.display());
        Ok(())
    }

    /// Removes it, unless that would lose work. Its branch stays.
    pub fn remove(&self, env: &Env) -> anyhow::Result<()> {
        self.check_removable(env)?;
        git(&self.main, env, &["worktree", "remove", "--", &self.root.to_string_lossy()])?;
        // This fails, as it should, unless that was the last one.
        let _ = fs::remove_dir(home_of_worktrees(&self.main));
        Ok(())
    }
}

fn git(folder: &Path, env: &Env, args: &[&str]) -> anyhow::Result<String> {
    stall::waiting_for(format_args!("git in {}", folder.display()));
    let argv = ["git"].iter().chain(args).map(|&word| word.into()).collect();
    let mut program = Program { argv, env: env.clone(), cwd: folder.into() };
    program.env.retain(|name, _| !REDIRECTIONS.contains(&name.as_str()));
    let (succeeded, said) = Dialogue::start(&program, PATIENCE, true)?.finish()?;
    if !succeeded {
        let complaint = said.lines().rfind(|line| !line.starts_with("hint:")).unwrap_or("no");
        bail!("git says: {}", complaint.trim_start_matches("fatal: "));
    }
    Ok(said.lines().filter(|line| !line.starts_with("warning: ")).collect::<Vec<_>>().join("\n"))
}

/// Beside the checkout and not in it, where its own tools would take the worktrees for part of it.
fn home_of_worktrees(main: &Path) -> PathBuf {
    main.with_added_extension("worktrees")
}

/// Whether [`enter`] can work. This changes nothing.
pub fn check(folder: &Path, branch: &str, env: &Env) -> anyhow::Result<()> {
    look_up(folder, branch, env).with_context(|| format!("cannot have a worktree for {branch:?}"))?;
    Ok(())
}

/// Returns the branch's worktree, if it has one, and the main checkout.
fn look_up(folder: &Path, branch: &str, env: &Env) -> anyhow::Result<(Option<PathBuf>, PathBuf)> {
    let list = git(folder, env, &["worktree", "list", "--porcelain", "-z"])?;
    let reference = format!("refs/heads/{branch}");
    let is_valid =
        !branch.starts_with('-') && branch != "HEAD" && git(folder, env, &["check-ref-format", &reference]).is_ok();
    ensure!(is_valid, "git allows no branch of that name");
    let has_commit = git(folder, env, &["rev-parse", "--verify", "HEAD"]).is_ok();
    ensure!(has_commit, "the repository has no commit yet");
    let root = |entry: &str| entry.split('\0').find_map(|field| field.strip_prefix("worktree ")).map(PathBuf::from);
    let main = root(&list).context("git lists no checkout")?;
    let holds_it = |entry: &&str| entry.split('\0').any(|field| field.strip_prefix("branch ") == Some(&reference));
    match list.split("\0\0").find(holds_it).and_then(root) {
        Some(own) if own == main => bail!("the main checkout has that branch; name another"),
        Some(own) if !own.is_dir() => bail!("its worktree {} is gone; run \"git worktree prune\"", own.display()),
        own => Ok((own, main)),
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
    let (_, main) = look_up(folder, branch, env)?;
    let turns = turns_in(&main);
    let _turn = turns.lock();
    // Whoever had the turn before may have made it.
    let root = match look_up(folder, branch, env)? {
        (Some(root), _) => root,
        (None, _) => add(folder, &main, branch, env)?,
    };
    let inside: PathBuf = root.join(git(folder, env, &["rev-parse", "--show-prefix"])?).components().collect();
    // git has no folder in which nothing is committed yet.
    fs::create_dir_all(&inside).with_context(|| format!("cannot make {}", inside.display()))?;
    Ok(inside)
}

fn add(folder: &Path, main: &Path, branch: &str, env: &Env) -> anyhow::Result<PathBuf> {
    let name: String =
        branch.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).take(MAX_FOLDER_CHARS).collect();
    let names = std::iter::once(name.clone()).chain((2..1000).map(|number| format!("{name}-{number}")));
    let mut places = names.map(|name| home_of_worktrees(main).join(name));
    let root = places.find(|place| place.symlink_metadata().is_err()).context("every name for its folder is taken")?;
    let path = root.to_str().context("the repository's path is not UTF-8")?;
    // Given a branch that only a remote has, git makes one that tracks it.
    let patterns = [format!("refs/heads/{branch}"), format!("refs/remotes/*/{branch}")];
    let known = git(folder, env, &["for-each-ref", "--format=%(refname)", &patterns[0], &patterns[1]])?;
    if known.lines().any(|name| name.ends_with(&format!("/{branch}"))) {
        git(folder, env, &["worktree", "add", "--", path, branch])?;
    } else {
        git(folder, env, &["worktree", "add", "-b", branch, "--", path])?;
    }
    Ok(root)
}
