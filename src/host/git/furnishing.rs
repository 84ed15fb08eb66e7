//! What a new worktree needs before work can begin in it: a mark that it is not set up yet, and the user's ignored files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::scratch::nul_ended;
use super::{Git, Worktree, paths_in};
use crate::protocol::Env;

/// In git's own folder for the worktree, so that it goes when the worktree does.
const MARK: &str = "orca-tui-not-set-up";
const MAX_COPIED_FILES: usize = 10_000;

/// What became of one pattern of `copy`.
pub struct Copied {
    pub files: Vec<PathBuf>,
    /// These were left, since a commit would take them in.
    pub not_ignored: Vec<PathBuf>,
}

pub(super) fn mark_as_new(git: Git<'_>) -> anyhow::Result<()> {
    fs::write(git.own_file(MARK)?, "").context("cannot mark the worktree as new")
}

impl Worktree {
    /// The file that stays until it has been set up, if it has not been.
    pub fn mark_of_being_new(&self, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        Ok(Some(Git { folder: &self.root, env }.own_file(MARK)?).filter(|mark| mark.exists()))
    }

    /// Copies the untracked files that a pattern matches in `inside` of the main checkout. None is replaced.
    pub fn copy_from_main(&self, inside: &Path, pattern: &str, env: &Env) -> anyhow::Result<Copied> {
        let source = self.main.join(inside);
        let pathspecs = [format!(":(glob){pattern}"), format!(":(glob){}/**", pattern.trim_end_matches('/'))];
        let args = ["ls-files", "-z", "--others", "--full-name", "--", &pathspecs[0], &pathspecs[1]];
        let mut matched = paths_in(&Git { folder: &source, env }.list(&args)?);
        ensure!(matched.len() <= MAX_COPIED_FILES, "it matches over 10,000 files; have setup make them");
        // git lists another repository as a folder.
        matched.retain(|file| self.main.join(file).symlink_metadata().is_ok_and(|found| !found.is_dir()));
        // The branch may track it, or an earlier try may have copied it.
        let (there, missing): (Vec<_>, Vec<_>) =
            matched.into_iter().partition(|file| self.root.join(file).symlink_metadata().is_ok());

        let program = Git { folder: &self.root, env }.program(&["check-ignore", "-z", "--stdin"]);
        let checked = super::run(&program, &nul_ended(&missing))?;
        // It refuses a path that goes through a link, so nothing is written outside the worktree.
        ensure!(matches!(checked.status.code(), Some(0 | 1)), "git says: {}", super::reason(&checked));
        let ignored: std::collections::HashSet<PathBuf> = paths_in(&checked.stdout).into_iter().collect();
        let (mut files, not_ignored): (Vec<_>, Vec<_>) = missing.into_iter().partition(|file| ignored.contains(file));
        for file in &files {
            copy(&self.main.join(file), &self.root.join(file)).with_context(|| file.display().to_string())?;
        }
        files.extend(there);
        Ok(Copied { files, not_ignored })
    }
}

/// The copy has its name only once it is whole. A link is copied as what it leads to, which may be outside both.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    if from.is_symlink() && !from.is_file() {
        return std::os::unix::fs::symlink(from.canonicalize()?, to);
    }
    let partial = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(from, partial.path())?;
    partial.persist(to)?;
    Ok(())
}
