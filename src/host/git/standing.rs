//! Where a worktree's branch stands: where it began, how far it is ahead, and whether it has landed.

use std::path::{Path, PathBuf};

use super::comparing::Checkout;
use super::merging::{Merged, merge};
use super::notes::{Note, Notes, is_object_id};
use super::scratch::Scratch;
use super::{Git, Worktree};
use crate::protocol::Env;

/// The main checkout's `HEAD`, from any worktree.
const MAIN_HEAD: &str = "main-worktree/HEAD";
/// A pull request is merged there, long before anybody pulls.
const ORIGINS_HEAD: &str = "refs/remotes/origin/HEAD";
/// For a commit that is made only to be compared.
const NOBODY: [&str; 4] = ["-c", "user.name=orca-tui", "-c", "user.email=orca-tui@localhost"];

/// How far a worktree's commits have got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// It has made none.
    NoWork,
    Unlanded,
    /// They were merged, squashed or rebased in.
    Landed,
}

/// A commit of the branch, and the one on its target that it became.
pub(super) struct Squash {
    pub ours: String,
    theirs: String,
}

/// A worktree's commits, against the branches that they could land on.
pub(super) struct Standing<'a> {
    git: Git<'a>,
    branch: Option<String>,
    notes: Notes,
}

impl<'a> Standing<'a> {
    pub fn of(worktree: &'a Worktree, env: &'a Env) -> anyhow::Result<Self> {
        let git = Git { folder: &worktree.root, env };
        Ok(Self { git, branch: worktree.branch(env)?, notes: Notes::read(git)? })
    }

    pub fn note(&self, note: Note) -> Option<&str> {
        self.notes.get(self.branch.as_deref(), note)
    }

    /// Those of these names that are commits.
    fn existing(&self, names: &[&str]) -> anyhow::Result<Vec<String>> {
        let args = [&["rev-list", "--no-walk=unsorted", "--ignore-missing"], names, &["--"]].concat();
        Ok(self.git.ask(&args)?.lines().map(String::from).collect())
    }

    fn targets(&self) -> anyhow::Result<Vec<String>> {
        let noted = self.note(Note::Target).map(|branch| format!("refs/heads/{branch}"));
        self.existing(&[MAIN_HEAD, ORIGINS_HEAD, noted.as_deref().unwrap_or(MAIN_HEAD)])
    }

    /// Its last squash into `target`, unless that has been undone since.
    pub fn squash_into(&self, target: &str) -> anyhow::Result<Option<Squash>> {
        let Some((ours, theirs)) = self.note(Note::Squashed).and_then(|noted| noted.split_once(' ')) else {
            return Ok(None);
        };
        let are_there = is_object_id(ours) && is_object_id(theirs) && self.existing(&[ours, theirs])?.len() == 2;
        let holds = are_there && self.git.is_ancestor(ours, "HEAD")? && self.git.is_ancestor(theirs, target)?;
        Ok(holds.then(|| Squash { ours: ours.into(), theirs: theirs.into() }))
    }

    /// The commit that it shares with `target` through a squash, of which git's history knows nothing.
    fn squashed_into(&self, target: &str) -> anyhow::Result<Option<String>> {
        let Some(Squash { ours, theirs }) = self.squash_into(target)? else { return Ok(None) };
        // Once the branch has merged the squash back, the history is right again.
        Ok(if self.git.is_ancestor(&theirs, "HEAD")? { None } else { Some(ours) })
    }

    /// What a merge of `head` into `target` starts from.
    pub fn bases(&self, head: &str, target: &str) -> anyhow::Result<Vec<String>> {
        let squashed = self.squashed_into(target)?;
        let mut args = vec!["merge-base", "--all", head, target];
        args.extend(squashed.as_deref());
        Ok(self.git.look_up(&args)?.unwrap_or_default().lines().map(String::from).collect())
    }

    fn beginning(&self) -> anyhow::Result<Option<String>> {
        let mut others = self.targets()?;
        for target in others.clone() {
            others.extend(self.squashed_into(&target)?);
        }
        if let Some(start) = self.note(Note::Start).filter(|start| is_object_id(start)) {
            others.extend(self.existing(&[start])?);
        }
        self.git.last_shared_with(&others)
    }

    /// How many of its commits no target has.
    pub fn ahead(&self) -> anyhow::Result<u64> {
        let targets = self.targets()?;
        let mut args = vec!["rev-list", "--count", "HEAD", "--not"];
        args.extend(targets.iter().map(String::as_str));
        args.push("--");
        Ok(self.git.ask(&args)?.parse()?)
    }

    pub fn progress(&self) -> anyhow::Result<Progress> {
        let head = self.git.ask(&["rev-parse", "HEAD"])?;
        if self.branch.is_some() && self.note(Note::Start) == Some(&head) {
            return Ok(Progress::NoWork);
        }
        if self.ahead()? == 0 {
            return Ok(Progress::Landed);
        }
        // Only a branch keeps the commits themselves when their worktree goes.
        if self.branch.is_some() {
            for target in self.targets()? {
                if self.has_work_of(&head, &target)? {
                    return Ok(Progress::Landed);
                }
            }
        }
        Ok(Progress::Unlanded)
    }

    /// Whether `target` has the changes of `head` in commits of its own.
    fn has_work_of(&self, head: &str, target: &str) -> anyhow::Result<bool> {
        let bases = self.bases(head, target)?;
        let Some(base) = bases.first() else { return Ok(false) };
        let scratch = Scratch::leaving_no_objects(self.git)?.with_empty_work_tree()?;
        if merge(&scratch, &bases, target, head)? == Merged::Tree(self.git.tree_of(target)?) {
            return Ok(true);
        }
        // Later commits have changed the same lines again. So look for the same patches, as one or one by one.
        let are_all_there = |tip: &str| -> anyhow::Result<bool> {
            let marks = scratch.ask(&["cherry", target, tip, base])?;
            Ok(!marks.is_empty() && marks.lines().all(|line| line.starts_with('-')))
        };
        let tree = self.git.tree_of(head)?;
        let as_one = scratch.ask(&[&NOBODY[..], &["commit-tree", "-m", "squash", "-p", base, &tree]].concat())?;
        let has_merges = !self.git.ask(&["rev-list", "--merges", &format!("{base}..{head}"), "--"])?.is_empty();
        Ok(are_all_there(&as_one)? || (!has_merges && are_all_there(head)?))
    }
}

/// One row of `worktree list`.
pub struct Summary {
    pub branch: Option<String>,
    pub ahead: u64,
    pub is_dirty: bool,
    pub progress: Progress,
}

impl Worktree {
    /// The linked worktrees of the repository around a folder, but for those whose folders are gone.
    pub fn all_around(folder: &Path, env: &Env) -> anyhow::Result<Vec<Self>> {
        let Some(checkout) = Checkout::around(folder) else { return Ok(Vec::new()) };
        let git = checkout.git(env);
        let (main, _) = git.main_checkout()?;
        let listed = git.ask(&["worktree", "list", "--porcelain"])?;
        // The first is the main one.
        let roots = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1).map(PathBuf::from);
        Ok(roots.filter(|root| root.join(".git").is_file()).map(|root| Self { root, main: main.clone() }).collect())
    }

    /// The newest of its commits that is not its own work. `None` if it shares none with the main checkout.
    pub(super) fn beginning(&self, env: &Env) -> anyhow::Result<Option<String>> {
        Standing::of(self, env)?.beginning()
    }

    /// Whether it has changed or untracked files.
    pub(super) fn is_dirty(&self, env: &Env) -> anyhow::Result<bool> {
        let args = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(!Git { folder: &self.root, env }.list(&args)?.is_empty())
    }

    pub fn summary(&self, env: &Env) -> anyhow::Result<Summary> {
        let standing = Standing::of(self, env)?;
        let is_dirty = self.is_dirty(env)?;
        if standing.git.commit_named("HEAD")?.is_none() {
            return Ok(Summary { branch: standing.branch, ahead: 0, is_dirty, progress: Progress::NoWork });
        }
        Ok(Summary { ahead: standing.ahead()?, progress: standing.progress()?, is_dirty, branch: standing.branch })
    }
}
