//! The steps that take a worktree's work to another branch, or to a remote.
//!
//! Each step only adds commits, and the last is a fast-forward. So wherever a landing stops, nothing is lost.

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
    pub destination: Destination,
    pub uncommitted: Vec<PathBuf>,
    /// Those of the commits that the destination lacks, oldest first.
    pub subjects: Vec<String>,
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
}

impl Landing {
    /// This changes nothing.
    pub fn plan(worktree: Worktree, destination: Destination, env: &Env) -> Result<Self, Setback> {
        let branch = worktree.branch(env)?;
        let mut landing = Self { worktree, branch, destination, uncommitted: Vec::new(), subjects: Vec::new() };
        landing.check_is_at_rest(env)?;
        let git = landing.git(env);
        let args =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
        let entries = git.list(&args)?;
        let names: Vec<&[u8]> = entries.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..)).collect();
        let uncommitted = paths_in(&names.join(&0));
        let known = match &landing.destination {
            Destination::Branch { name, .. } => {
                let tip = landing.tip_of_target(name, env)?;
                let squashed = Standing::of(&landing.worktree, env)?.squashed_into(&tip)?;
                [tip].into_iter().chain(squashed).collect()
            }
            Destination::Remote(remote) => vec![format!("--remotes={remote}")],
        };
        let mut args = vec!["rev-list", "--reverse", "--format=%s", "HEAD", "--not"];
        args.extend(known.iter().map(String::as_str));
        args.push("--");
        // Each subject comes after a line that names its commit.
        landing.subjects = git.ask(&args)?.lines().filter(|line| !is_commit_line(line)).map(String::from).collect();
        landing.uncommitted = uncommitted;
        Ok(landing)
    }

    fn git<'a>(&'a self, env: &'a Env) -> Git<'a> {
        Git { folder: &self.worktree.root, env }
    }

    fn check_is_at_rest(&self, env: &Env) -> Result<(), Setback> {
        let git = self.git(env);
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

    /// Fails unless the branch can be moved with nobody's work in the way.
    fn tip_of_target(&self, name: &str, env: &Env) -> Result<String, Setback> {
        if self.branch.as_deref() == Some(name) {
            return refuse(format!("{name} is the worktree's own branch; name another with --into"));
        }
        let reference = format!("refs/heads/{name}");
        let git = self.git(env);
        if git.look_up(&["show-ref", "--quiet", "--verify", &reference])?.is_none() {
            return refuse(format!("there is no branch {name:?}; name one with --into"));
        }
        if let Some(folder) = self.checkout_of(name, env)?
            && !(Git { folder: &folder, env }).list(&["status", "--porcelain", "--untracked-files=no"])?.is_empty()
        {
            return refuse(format!("{name} has uncommitted changes in {}; commit or stash them", folder.display()));
        }
        Ok(git.ask(&["rev-parse", &reference])?)
    }

    fn checkout_of(&self, branch: &str, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        let main = Git { folder: &self.worktree.main, env };
        if main.ask(&["rev-parse", "--is-inside-work-tree"])? == "true" && main.branch()?.as_deref() == Some(branch) {
            return Ok(Some(self.worktree.main.clone()));
        }
        let folder = main.ask(&["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")])?;
        Ok(Some(PathBuf::from(folder)).filter(|folder| folder.is_absolute() && folder.join(".git").exists()))
    }

    /// Commits what is left, with the user's hooks. Returns the commit that is to land.
    pub fn commit(&self, message: &str, env: &Env) -> Result<String, Setback> {
        let git = self.git(env);
        let is_merging = git.own_file("MERGE_HEAD")?.exists();
        if !self.uncommitted.is_empty() {
            git.ask(&["add", "--all"])?;
        }
        if is_merging || git.look_up(&["diff-index", "--quiet", "--cached", "HEAD", "--"])?.is_none() {
            let committed = git.run(&["commit", "--quiet", "--cleanup=whitespace", "--message", message])?;
            if !committed.status.success() {
                return refuse(format!("git would not commit what is left:\n{}", committed.both_outputs()));
            }
        }
        Ok(git.ask(&["rev-parse", "HEAD"])?)
    }

    /// The tree that the target would get, and its tip now. This moves no branch.
    pub fn try_merge(&self, head: &str, target: &str, env: &Env) -> Result<(String, String), Setback> {
        let tip = self.tip_of_target(target, env)?;
        let bases = Standing::of(&self.worktree, env)?.bases(head, &tip)?;
        if bases.is_empty() {
            return refuse(format!("the branch has no commit in common with {target}"));
        }
        let scratch = Scratch::new(self.git(env))?.with_empty_work_tree()?;
        match merge(&scratch, &bases, &tip, head)? {
            Merged::Tree(tree) => Ok((tree, tip)),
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
        let (tree, tip) = self.try_merge(head, target, env)?;
        let may_fast_forward = git.look_up(&["config", "merge.ff"])?.is_none_or(|setting| setting != "false");
        let commit = match squash_message {
            _ if git.is_ancestor(head, &tip)? => None,
            _ if tree == git.tree_of(&tip)? => None,
            Some(message) => Some(self.commit_tree(&tree, &[&tip], message, env)?),
            None if may_fast_forward && git.is_ancestor(&tip, head)? => Some(head.to_owned()),
            None => {
                let message = format!("Merge branch '{}' into {target}", self.branch.as_deref().unwrap_or(head));
                Some(self.commit_tree(&tree, &[&tip, head], &message, env)?)
            }
        };
        if let Some(commit) = &commit {
            // A note on a squash counts only once the target has that commit, so it can safely come first.
            if let (Some(branch), Some(_)) = (&self.branch, squash_message) {
                Note::Squashed.write(git, branch, &format!("{head} {commit}"))?;
            }
            self.advance(target, &tip, commit, env)?;
        }
        if let Some(branch) = &self.branch {
            // Without it, the worktree would only be slower to count as landed.
            let _ = Note::Target.write(git, branch, target);
        }
        Ok(commit)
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
        let moved = match self.checkout_of(target, env)? {
            Some(folder) => fast_forward(&folder, target, commit, env)?,
            None => self.git(env).run(&["update-ref", "-m", "land", &format!("refs/heads/{target}"), commit, tip])?,
        };
        if moved.status.success() { Ok(()) } else { refuse(format!("{target} was not moved: {}", reason(&moved))) }
    }

    /// Pushes the branch, and nothing else.
    pub fn push(&self, head: &str, remote: &str, env: &Env) -> Result<(), Setback> {
        let git = self.git(env);
        let reference = format!("refs/heads/{}", self.branch.as_deref().context("its head is detached")?);
        if git.ask(&["rev-parse", &reference])? != head {
            return refuse("the branch got another commit while it was checked; land again");
        }
        let refspec = format!("{reference}:{reference}");
        let pushed = git.run(&["push", "--quiet", "--set-upstream", "--no-follow-tags", "--", remote, &refspec])?;
        if pushed.status.success() { Ok(()) } else { refuse(format!("the push failed:\n{}", pushed.both_outputs())) }
    }
}

fn is_commit_line(line: &str) -> bool {
    line.strip_prefix("commit ").is_some_and(super::notes::is_object_id)
}

/// The user's settings could otherwise stash, squash, or replace a file that git ignores.
fn fast_forward(folder: &Path, branch: &str, commit: &str, env: &Env) -> anyhow::Result<crate::host::child::Finished> {
    let no_options = format!("branch.{branch}.mergeOptions=");
    let settings = ["-c", "merge.autoStash=false", "-c", &no_options];
    let merge = ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", commit];
    Git { folder, env }.run(&[&settings[..], &merge].concat())
}
