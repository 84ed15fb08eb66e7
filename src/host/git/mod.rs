//! Worktrees, their changes and their landing, through the user's own `git`, version 2.23 or later.
//!
//! Its files are never parsed: their formats change.

mod adding;
mod comparing;
mod furnishing;
mod landing;
mod merging;
mod notes;
mod removing;
mod scratch;
pub mod snapshots;
mod standing;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};

use super::child::{self, Finished};
use super::stall;
use crate::protocol::{Env, Program};
pub use adding::{BranchWish, check, describe_head, enter, is_among_worktrees, is_base_too_late, revive};
pub use comparing::{Checkout, Use};
pub use furnishing::Copied;
pub use landing::{Destination, Landing, Setback};
pub use standing::Progress;

/// Long enough to check out a large repository.
const PATIENCE: Duration = Duration::from_secs(300);
const HOOK_PATIENCE: Duration = Duration::from_secs(60 * 60);
/// The mode that git gives a submodule.
const SUBMODULE: &[u8] = b"160000";
/// A hook or an alias that ran the command may have left these, and they would point git at another repository.
const REDIRECTIONS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"];
/// These would change a patch, or what a pattern matches.
const DISTORTIONS: [&str; 3] = ["GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS", "GIT_ICASE_PATHSPECS"];
const SETTINGS: [(&str, &str); 4] = [
    // Its reasons are found by their English beginnings.
    ("LC_ALL", "C.UTF-8"),
    ("LANGUAGE", "C"),
    // A look must not take the index's lock from an agent that is about to commit.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Runs `git` in one folder.
#[derive(Clone, Copy)]
struct Git<'a> {
    folder: &'a Path,
    env: &'a Env,
}

impl Git<'_> {
    fn program(self, args: &[&str]) -> Program {
        let argv = ["git"].iter().chain(args).map(|&word| word.into()).collect();
        let mut program = Program { argv, env: self.env.clone(), cwd: self.folder.into() };
        let is_unwanted = |name: &str| REDIRECTIONS.contains(&name) || DISTORTIONS.contains(&name);
        program.env.retain(|name, _| !is_unwanted(name) && !name.starts_with("GIT_TRACE"));
        program.env.extend(SETTINGS.map(|(name, value)| (name.into(), value.into())));
        program
    }

    fn run(self, args: &[&str]) -> anyhow::Result<Finished> {
        run(&self.program(args), b"")
    }

    /// For a command that runs the user's hooks, which may run all their tests.
    fn run_with_hooks(self, args: &[&str]) -> anyhow::Result<Finished> {
        stall::waiting_for(format_args!("git and its hooks in {}", self.folder.display()));
        child::run(&self.program(args), HOOK_PATIENCE).context("git")
    }

    /// Its answer, if it succeeds.
    fn ask(self, args: &[&str]) -> anyhow::Result<String> {
        Ok(answer_of(self.run(args)?)?.text())
    }

    /// Its answer as it is, since a file's name need not be UTF-8.
    fn list(self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        Ok(answer_of(self.run(args)?)?.stdout)
    }

    /// For a question whose "no" is the status 1.
    fn look_up(self, args: &[&str]) -> anyhow::Result<Option<String>> {
        let finished = self.run(args)?;
        match finished.status.code() {
            Some(0) => Ok(Some(finished.text())),
            Some(1) => Ok(None),
            _ => bail!("git says: {}", reason(&finished)),
        }
    }

    /// Where git keeps a file of this checkout's, such as its index.
    fn own_file(self, name: &str) -> anyhow::Result<PathBuf> {
        Ok(self.folder.join(self.ask(&["rev-parse", "--git-path", name])?))
    }

    /// `None` if its head is detached.
    fn branch(self) -> anyhow::Result<Option<String>> {
        let head = self.look_up(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.map(|head| head.strip_prefix("refs/heads/").unwrap_or(&head).into()))
    }

    /// The id of the commit that a user's word names, if it names one.
    fn commit_named(self, name: &str) -> anyhow::Result<Option<String>> {
        if name.starts_with(['-', '^']) {
            return Ok(None);
        }
        self.look_up(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])
    }

    fn tree_of(self, commit: &str) -> anyhow::Result<String> {
        self.ask(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    fn head_or_empty_tree(self) -> anyhow::Result<String> {
        match self.commit_named("HEAD")? {
            Some(head) => Ok(head),
            None => self.ask(&["hash-object", "-t", "tree", "--stdin"]),
        }
    }

    fn is_ancestor(self, earlier: &str, later: &str) -> anyhow::Result<bool> {
        Ok(self.look_up(&["merge-base", "--is-ancestor", earlier, later])?.is_some())
    }

    /// The newest commit of `HEAD` that any of these has too.
    fn last_shared_with(self, commits: &[String]) -> anyhow::Result<Option<String>> {
        if commits.is_empty() || self.commit_named("HEAD")?.is_none() {
            return Ok(None);
        }
        let mut args = vec!["merge-base", "HEAD"];
        args.extend(commits.iter().map(String::as_str));
        self.look_up(&args)
    }

    /// The main checkout, or a bare repository's own folder, and whether this folder is in a linked worktree.
    fn main_checkout(self) -> anyhow::Result<(PathBuf, bool)> {
        let own = PathBuf::from(self.ask(&["rev-parse", "--absolute-git-dir"])?);
        let common = self.folder.join(self.ask(&["rev-parse", "--git-common-dir"])?).canonicalize()?;
        let is_linked = own != common;
        if common.ends_with(".git")
            && let Some(checkout) = common.parent()
        {
            return Ok((checkout.into(), is_linked));
        }
        // A submodule's repository is inside its superproject's, and names its checkout.
        let config = common.join("config");
        match self.look_up(&["config", "--file", &config.to_string_lossy(), "core.worktree"])? {
            Some(checkout) => Ok((common.join(checkout).canonicalize()?, is_linked)),
            None => Ok((self.checkout_apart_from(&common, is_linked)?.unwrap_or(common), is_linked)),
        }
    }

    /// After `--separate-git-dir`, a repository does not know its main checkout. But our worktrees are named after that.
    fn checkout_apart_from(self, common: &Path, is_linked: bool) -> anyhow::Result<Option<PathBuf>> {
        if self.ask(&["rev-parse", "--is-inside-work-tree"])? != "true" {
            return Ok(None);
        }
        let root = PathBuf::from(self.ask(&["rev-parse", "--show-toplevel"])?);
        if !is_linked {
            return Ok(Some(root));
        }
        let Some(home) = root.parent().filter(|home| home.extension().is_some_and(|kind| kind == "worktrees")) else {
            return Ok(None);
        };
        let checkout = home.with_extension("");
        if !checkout.join(".git").is_file() {
            return Ok(None);
        }
        let its_repository = Git { folder: &checkout, ..self }.ask(&["rev-parse", "--absolute-git-dir"])?;
        Ok((Path::new(&its_repository) == common).then_some(checkout))
    }

    /// For a main checkout. Beside it and not in it, where its own tools would take the worktrees for part of it.
    fn home_of_worktrees(self) -> anyhow::Result<PathBuf> {
        let beside = self.folder.with_added_extension("worktrees");
        if !self.folder.join(".git").is_file() {
            return Ok(beside);
        }
        let superproject = PathBuf::from(self.ask(&["rev-parse", "--show-superproject-working-tree"])?);
        match beside.strip_prefix(&superproject) {
            Ok(inside) if superproject.is_absolute() => {
                Ok(Git { folder: &superproject, ..self }.home_of_worktrees()?.join(inside))
            }
            _ => Ok(beside),
        }
    }
}

fn run(program: &Program, input: &[u8]) -> anyhow::Result<Finished> {
    stall::waiting_for(format_args!("git in {}", program.cwd.display()));
    child::run_with_input(program, input, PATIENCE).context("git")
}

/// Fails with git's own reason, unless it succeeded.
fn answer_of(finished: Finished) -> anyhow::Result<Finished> {
    if !finished.status.success() {
        bail!("git says: {}", reason(&finished));
    }
    Ok(finished)
}

/// Reads a list that git printed with `-z`.
fn paths_in(list: &[u8]) -> Vec<PathBuf> {
    list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(|name| OsStr::from_bytes(name).into()).collect()
}

/// Why git failed, with its advice, on one line. A warning or a hook's chatter may come before.
fn reason(finished: &Finished) -> String {
    let is_verdict = |line: &str| line.starts_with("fatal: ") || line.starts_with("error: ");
    let lines = finished.stderr.lines().skip_while(|line| !is_verdict(line));
    let kept: Vec<&str> = lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:")).collect();
    if kept.is_empty() {
        return finished.complaint().map_or_else(|| finished.status.to_string(), String::from);
    }
    kept.join(" ").trim_start_matches("fatal: ").into()
}

/// A linked worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub root: PathBuf,
    /// The main checkout, or a bare repository's own folder.
    pub main: PathBuf,
}

impl Worktree {
    /// The one that a folder is in. Most folders are plainly in none, and then nothing is run.
    pub fn around(folder: &Path, env: &Env) -> anyhow::Result<Option<Self>> {
        // A folder that is not there is in no worktree.
        let Some(checkout) = Checkout::around(folder).filter(|checkout| checkout.root.join(".git").is_file()) else {
            return Ok(None);
        };
        let (main, is_linked) = checkout.git(env).main_checkout()?;
        Ok(is_linked.then_some(Self { root: checkout.root, main }))
    }

    /// `None` if its head is detached.
    pub fn branch(&self, env: &Env) -> anyhow::Result<Option<String>> {
        Git { folder: &self.root, env }.branch()
    }

    /// It is where [`enter`] puts them, and so not one that the user made.
    pub fn is_ours(&self, env: &Env) -> bool {
        let home = Git { folder: &self.main, env }.home_of_worktrees();
        home.is_ok_and(|home| home.canonicalize().is_ok_and(|home| self.root.parent() == Some(&home)))
    }

    pub fn holds(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|real| real.starts_with(&self.root))
    }

    /// The same place as `folder`, in the main checkout.
    pub fn in_main(&self, folder: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        let inside = folder.strip_prefix(&self.root).ok()?;
        Some(self.main.join(inside).components().collect())
    }
}

/// The branch that is checked out around a folder, in any kind of checkout. It is only shown, so a fault gives `None`.
pub fn branch_around(folder: &Path, env: &Env) -> Option<String> {
    Checkout::around(folder)?.git(env).branch().ok()?
}
