//! The steps that take a worktree's work to another branch, or to a remote.
//!
//! Each step only adds commits, and the last is a fast-forward. So wherever a landing stops, nothing is lost.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::adding::turns_in;
use super::merging::{Merged, merge};
use super::notes::Note;
use super::scratch::Scratch;
use super::standing::Standing;
use super::{Git, Worktree, paths_in, reason};
use crate::protocol::Env;

/// What git keeps in a worktree's own folder while it is in the middle of something that a commit would not end.
const UNFINISHED: [(&str, &str); 4] =
    [("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("sequencer", "cherry-pick"), ("BISECT_LOG", "bisect")];

const BRANCH_NAMERS: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

/// Where the work is to go.
#[derive(Clone)]
pub enum Destination {
    Branch { name: String, squash: bool },
    Remote(String),
}

/// Why a landing has stopped. The target is as it was.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("the branch conflicts with {target}")]
    Conflict { target: String, files: Vec<PathBuf> },
    /// With the cause and the fix.
    #[error("{0}")]
    Refused(String),
    #[error("{0:#}")]
    Fault(#[from] anyhow::Error),
}

fn refuse<T>(why: impl Into<String>) -> Result<T, Setback> {
    Err(Setback::Refused(why.into()))
}

/// A landing that git has nothing against so far.
pub struct Landing {
    pub worktree: Worktree,
    /// `None` if its head is detached.
    pub branch: Option<String>,
    /// Its commit before anything was committed for it.
    pub head: String,
    pub destination: Destination,
    pub uncommitted: Vec<PathBuf>,
    /// Those of the commits that the destination lacks, oldest first.
    pub subjects: Vec<String>,
}

/// A merge that has been made aside.
pub struct TrialMerge {
    tree: String,
    /// The target's, at that moment.
    tip: String,
}

impl Worktree {
    /// The branch that it was begun from or has landed on, and else the main checkout's.
    pub fn usual_target(&self, env: &Env) -> Result<String, Setback> {
        let main = Git { folder: &self.main, env };
        if let Some(noted) = Standing::of(self, env)?.note(Note::Target)
            && main.commit_named(&format!("refs/heads/{noted}"))?.is_some()
        {
            return Ok(noted.into());
        }
        match main.branch()? {
            Some(branch) => Ok(branch),
            None => refuse(format!("{} is on no branch; name one with --into", self.main.display())),
        }
    }

    /// The one that `git push` would take.
    pub fn usual_remote(&self, env: &Env) -> Result<String, Setback> {
        let git = Git { folder: &self.root, env };
        let Some(branch) = git.branch()? else { return refuse("its head is detached; make a branch there to push") };
        let listed = git.ask(&["remote"])?;
        let remotes: Vec<&str> = listed.lines().collect();
        for key in [&format!("branch.{branch}.pushRemote"), "remote.pushDefault", &format!("branch.{branch}.remote")] {
            if let Some(named) = git.look_up(&["config", key])?.filter(|named| remotes.contains(&named.as_str())) {
                return Ok(named);
            }
        }
        match remotes[..] {
            [] => refuse("the repository has no remote; add one with \"git remote add\""),
            [only] => Ok(only.into()),
            _ if remotes.contains(&"origin") => Ok("origin".into()),
            _ => refuse("the repository has several remotes; choose one with \"git config remote.pushDefault NAME\""),
        }
    }

    /// Fails unless the branch can be moved with nobody's work in the way.
    fn tip_of_target(&self, name: &str, env: &Env) -> Result<String, Setback> {
        if self.branch(env)?.as_deref() == Some(name) {
            return refuse(format!("{name} is the worktree's own branch; name another with --into"));
        }
        let reference = format!("refs/heads/{name}");
        let git = Git { folder: &self.root, env };
        if git.look_up(&["show-ref", "--quiet", "--verify", &reference])?.is_none() {
            return refuse(format!("there is no branch {name:?}; name one with --into"));
        }
        if is_being_rewritten(git, name)? {
            return refuse(format!("{name} is in the middle of a rebase or a bisect; finish or abort that first"));
        }
        if let Some(folder) = self.checkout_of(name, env)?
            && !(Git { folder: &folder, env }).list(&["status", "--porcelain", "--untracked-files=no"])?.is_empty()
        {
            return refuse(format!("{name} has uncommitted changes in {}; commit or stash them", folder.display()));
        }
        Ok(git.ask(&["rev-parse", &reference])?)
    }

    fn checkout_of(&self, branch: &str, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        let main = Git { folder: &self.main, env };
        if main.ask(&["rev-parse", "--is-inside-work-tree"])? == "true" && main.branch()?.as_deref() == Some(branch) {
            return Ok(Some(self.main.clone()));
        }
        let folder = main.ask(&["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")])?;
        Ok(Some(PathBuf::from(folder)).filter(|folder| folder.is_absolute() && folder.join(".git").exists()))
    }
}

impl Landing {
    /// This changes nothing.
    pub fn plan(worktree: Worktree, destination: Destination, env: &Env) -> Result<Self, Setback> {
        let git = Git { folder: &worktree.root, env };
        check_is_at_rest(git)?;
        let uncommitted = uncommitted_files(git)?;
        let known = match &destination {
            Destination::Branch { name, .. } => {
                let tip = worktree.tip_of_target(name, env)?;
                let squash = Standing::of(&worktree, env)?.squash_into(&tip)?;
                [tip].into_iter().chain(squash.map(|squash| squash.ours)).collect()
            }
            Destination::Remote(remote) => vec![format!("--remotes={remote}")],
        };
        let mut args = vec!["rev-list", "--reverse", "--format=%s", "HEAD", "--not"];
        args.extend(known.iter().map(String::as_str));
        args.push("--");
        // Each subject comes after a line that names its commit.
        let subjects = git.ask(&args)?.lines().filter(|line| !is_commit_line(line)).map(String::from).collect();
        let head = git.ask(&["rev-parse", "HEAD"])?;
        Ok(Self { branch: git.branch()?, head, worktree, destination, uncommitted, subjects })
    }

    fn git<'a>(&'a self, env: &'a Env) -> Git<'a> {
        Git { folder: &self.worktree.root, env }
    }

    /// Commits what is left, with the user's hooks. Returns the commit that is to land.
    pub fn commit(&self, message: &str, env: &Env) -> Result<String, Setback> {
        let git = self.git(env);
        let is_merging = git.own_file("MERGE_HEAD")?.exists();
        if !self.uncommitted.is_empty() {
            git.ask(&["add", "--all"])?;
        }
        if is_merging || git.look_up(&["diff-index", "--quiet", "--cached", "HEAD", "--"])?.is_none() {
            let committed = git.run_with_hooks(&["commit", "--quiet", "--cleanup=whitespace", "--message", message])?;
            if !committed.status.success() {
                return refuse(format!("git would not commit what is left:\n{}", committed.both_outputs()));
            }
        }
        Ok(git.ask(&["rev-parse", "HEAD"])?)
    }

    /// This moves no branch.
    pub fn try_merge(&self, head: &str, target: &str, env: &Env) -> Result<TrialMerge, Setback> {
        let tip = self.worktree.tip_of_target(target, env)?;
        let bases = Standing::of(&self.worktree, env)?.bases(head, &tip)?;
        if bases.is_empty() {
            return refuse(format!("the branch has no commit in common with {target}"));
        }
        let scratch = Scratch::new(self.git(env))?.with_empty_work_tree()?;
        match merge(&scratch, &bases, &tip, head)? {
            Merged::Tree(tree) => Ok(TrialMerge { tree, tip }),
            Merged::Conflicts(files) => Err(Setback::Conflict { target: target.into(), files }),
        }
    }

    /// `squash_message` makes it one commit. Returns the target's new tip, or `None` if it had all of the work.
    pub fn merge(
        &self,
        head: &str,
        target: &str,
        squash_message: Option<&str>,
        env: &Env,
    ) -> Result<Option<String>, Setback> {
        let turns = turns_in(&self.worktree.main);
        let _turn = turns.lock();
        let git = self.git(env);
        self.check_is_still_at(head, env)?;
        let trial = self.try_merge(head, target, env)?;
        let commit = self.commit_for(head, &trial, target, squash_message, env)?;
        if let Some(commit) = &commit {
            // A note on a squash counts only once the target has that commit, so it can safely come first.
            if let (Some(branch), Some(_)) = (&self.branch, squash_message) {
                Note::Squashed.write(git, branch, &format!("{head} {commit}"))?;
            }
            self.advance(target, &trial.tip, commit, env)?;
        }
        if let Some(branch) = &self.branch {
            // Without it, the worktree would only be slower to count as landed.
            let _ = Note::Target.write(git, branch, target);
        }
        Ok(commit)
    }

    fn check_is_still_at(&self, head: &str, env: &Env) -> Result<(), Setback> {
        if self.git(env).ask(&["rev-parse", "HEAD"])? == head && self.worktree.branch(env)? == self.branch {
            return Ok(());
        }
        refuse("the branch got another commit while it was checked; land again")
    }

    /// The commit that the target is to move to. `None` if it has all of the work.
    fn commit_for(
        &self,
        head: &str,
        TrialMerge { tree, tip }: &TrialMerge,
        target: &str,
        squash_message: Option<&str>,
        env: &Env,
    ) -> Result<Option<String>, Setback> {
        let git = self.git(env);
        if git.is_ancestor(head, tip)? || *tree == git.tree_of(tip)? {
            return Ok(None);
        }
        if let Some(message) = squash_message {
            return Ok(Some(self.commit_tree(tree, &[tip], message, env)?));
        }
        let fast_forwards = git.look_up(&["config", "merge.ff"])?.unwrap_or_default().to_lowercase();
        if git.is_ancestor(tip, head)? && !matches!(&*fast_forwards, "false" | "no" | "off" | "0") {
            return Ok(Some(head.into()));
        }
        if fast_forwards == "only" {
            return refuse(format!(
                "your merge.ff allows no merge commit; rebase the branch on {target}, or use --squash"
            ));
        }
        let message = format!("Merge branch '{}' into {target}", self.branch.as_deref().unwrap_or(head));
        Ok(Some(self.commit_tree(tree, &[tip, head], &message, env)?))
    }

    fn commit_tree(&self, tree: &str, parents: &[&str], message: &str, env: &Env) -> anyhow::Result<String> {
        let git = self.git(env);
        let mut args = vec!["commit-tree", "-m", message];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        // The plumbing does not read this setting itself.
        if git.look_up(&["config", "--bool", "commit.gpgSign"])?.is_some_and(|signs| signs == "true") {
            args.push("-S");
        }
        args.push(tree);
        git.ask(&args)
    }

    /// Either way, git refuses if the branch has gone elsewhere meanwhile.
    fn advance(&self, target: &str, tip: &str, commit: &str, env: &Env) -> Result<(), Setback> {
        let moved = match self.worktree.checkout_of(target, env)? {
            Some(folder) => fast_forward(&folder, target, commit, env)?,
            None => self.git(env).run(&["update-ref", "-m", "land", &format!("refs/heads/{target}"), commit, tip])?,
        };
        if moved.status.success() { Ok(()) } else { refuse(format!("{target} was not moved: {}", reason(&moved))) }
    }

    /// Pushes the branch, and nothing else.
    pub fn push(&self, head: &str, remote: &str, env: &Env) -> Result<(), Setback> {
        let git = self.git(env);
        let reference = format!("refs/heads/{}", self.branch.as_deref().context("its head is detached")?);
        self.check_is_still_at(head, env)?;
        let refspec = format!("{reference}:{reference}");
        let pushed =
            git.run_with_hooks(&["push", "--quiet", "--set-upstream", "--no-follow-tags", "--", remote, &refspec])?;
        if pushed.status.success() { Ok(()) } else { refuse(format!("the push failed:\n{}", pushed.both_outputs())) }
    }
}

fn check_is_at_rest(git: Git<'_>) -> Result<(), Setback> {
    for (file, operation) in UNFINISHED {
        if git.own_file(file)?.exists() {
            return refuse(format!("the worktree is in the middle of a {operation}; finish or abort that first"));
        }
    }
    match paths_in(&git.list(&["diff-files", "-z", "--name-only", "--diff-filter=U"])?).first() {
        Some(file) => refuse(format!("{} has a conflict; resolve it, and \"git add\" it", file.display())),
        None => Ok(()),
    }
}

fn uncommitted_files(git: Git<'_>) -> Result<Vec<PathBuf>, Setback> {
    let args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
    let mut files = Vec::new();
    // Each entry is two letters, a space and the path.
    for name in git.list(&args)?.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..)) {
        let file = PathBuf::from(OsStr::from_bytes(name));
        if name.ends_with(b"/") {
            let advice = "remove its .git, make it a submodule, or have git ignore it";
            return refuse(format!(
                "{} is a repository of its own, so its files would not land; {advice}",
                file.display()
            ));
        }
        files.push(file);
    }
    Ok(files)
}

/// Such a checkout's head is detached, and no command of git's names the branch that it will go back to.
fn is_being_rewritten(git: Git<'_>, branch: &str) -> anyhow::Result<bool> {
    let common = git.folder.join(git.ask(&["rev-parse", "--git-common-dir"])?);
    let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let names_it = |file: PathBuf| {
        fs::read_to_string(file).is_ok_and(|name| name.trim_end().trim_start_matches("refs/heads/") == branch)
    };
    Ok(linked.chain([common.clone()]).any(|folder| BRANCH_NAMERS.iter().any(|file| names_it(folder.join(file)))))
}

fn is_commit_line(line: &str) -> bool {
    line.strip_prefix("commit ").is_some_and(super::notes::is_object_id)
}

/// The user's settings could otherwise stash, squash, or replace a file that git ignores.
fn fast_forward(folder: &Path, branch: &str, commit: &str, env: &Env) -> anyhow::Result<crate::host::child::Finished> {
    let no_options = format!("branch.{branch}.mergeOptions=");
    let settings = ["-c", "merge.autoStash=false", "-c", &no_options];
    let merge = ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit];
    Git { folder, env }.run_with_hooks(&[&settings[..], &merge].concat())
}
