//! What differs in a checkout. Only git's plumbing is asked, which no setting for colours, prefixes or drivers reaches.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::scratch::Scratch;
use super::{Git, Worktree};
use crate::changes::{Content, MAX_FILE_BYTES, Patch};
use crate::protocol::Env;

/// A repository's files on disk: its main checkout, or a linked worktree.
pub struct Checkout {
    pub root: PathBuf,
}

/// The commit that changes are measured from.
pub struct Baseline {
    /// With no commit yet, the empty tree.
    pub id: String,
    /// To follow "Changes".
    pub words: String,
}

/// What a patch is for.
#[derive(Clone, Copy)]
pub enum Use {
    /// Large and binary files are only named.
    Reading,
    /// It is whole, and has nothing that `git apply` would refuse.
    Applying,
}

impl Use {
    /// The arguments of `diff-index` or `diff-tree`, up to what they compare.
    pub(super) fn arguments(self, command: &'static str) -> Vec<&'static str> {
        let mut args = vec!["-c", "diff.suppressBlankEmpty=false"];
        match self {
            Self::Reading => args.extend(["-c", "core.bigFileThreshold=8m", command, "--ignore-submodules=untracked"]),
            Self::Applying => args.extend([command, "--binary", "--ignore-submodules=dirty"]),
        }
        args.extend(["-r", "--patch", "--find-renames"]);
        args
    }
}

impl Checkout {
    /// The one that a folder is in. This runs nothing.
    pub fn around(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let root = folder.ancestors().find(|root| root.join(".git").exists())?;
        Some(Self { root: root.into() })
    }

    pub(super) fn git<'a>(&'a self, env: &'a Env) -> Git<'a> {
        Git { folder: &self.root, env }
    }

    /// Where its work left `asked`. With none, that is where a worktree's branch began, and elsewhere `HEAD`.
    pub fn baseline(&self, asked: Option<&str>, env: &Env) -> anyhow::Result<Baseline> {
        let git = self.git(env);
        if let Some(name) = asked {
            let commit = git.commit_named(name)?.with_context(|| format!("git knows no commit or branch {name:?}"))?;
            let id = git.last_shared_with(std::slice::from_ref(&commit))?.unwrap_or(commit);
            return Ok(Baseline { id, words: format!("since {name}") });
        }
        if let Some(worktree) = Worktree::around(&self.root, env)?
            && let Some(id) = worktree.beginning(env)?
        {
            return Ok(Baseline { words: format!("on the branch, since {id:.7}"), id });
        }
        Ok(Baseline { id: git.head_or_empty_tree()?, words: "since the last commit".into() })
    }

    /// From `base` to the files as they are now, the untracked ones too.
    pub fn patch_since(&self, base: &str, purpose: Use, env: &Env) -> anyhow::Result<Vec<u8>> {
        let git = self.git(env);
        let args = [&purpose.arguments("diff-index")[..], &[base, "--"]].concat();
        if git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?.is_empty() {
            return git.list(&args);
        }
        let scratch = Scratch::leaving_no_objects(git)?.with_users_index()?;
        let added = scratch.run(&["add", "--intent-to-add", "--ignore-errors", "."], b"")?;
        // With 1 it has passed over what it cannot add, such as a repository with no commit.
        if added.status.code() != Some(1) {
            super::answer_of(added)?;
        }
        scratch.list(&args, b"")
    }

    /// Reads a patch that was made for [`Use::Reading`].
    pub fn read(&self, bytes: Vec<u8>) -> Patch {
        let mut patch = Patch::parse(bytes);
        for file in patch.files.iter_mut().filter(|file| file.content == Content::Binary) {
            if self.root.join(&file.path).symlink_metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES) {
                file.content = Content::TooLarge;
            }
        }
        patch
    }
}
