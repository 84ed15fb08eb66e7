//! What is noted of a branch in the repository's config, beside git's own `branch.NAME.*`. It goes when the branch does.

use std::path::Path;

use super::Git;

/// What is noted.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// The commit that it began at.
    Start,
    /// The branch that it was begun from, or has landed on.
    Target,
    /// Its commit that was last squashed, a space, and the commit that this became.
    Squashed,
    /// Where its worktree is, or was.
    Folder,
}

impl Note {
    fn key(self, branch: &str) -> String {
        let name = match self {
            Self::Start => "start",
            Self::Target => "target",
            Self::Squashed => "squashed",
            Self::Folder => "folder",
        };
        format!("branch.{branch}.orca-{name}")
    }

    pub fn write(self, git: Git<'_>, branch: &str, value: &str) -> anyhow::Result<()> {
        git.ask(&["config", "--local", &self.key(branch), value])?;
        Ok(())
    }
}

/// Every key of the repository's config, with its value.
pub(super) struct Notes(Vec<(String, String)>);

impl Notes {
    pub fn read(git: Git<'_>) -> anyhow::Result<Self> {
        let listed = git.ask(&["config", "--local", "--list", "-z"])?;
        let pairs = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
        Ok(Self(pairs.map(|(key, value)| (key.into(), value.into())).collect()))
    }

    /// A detached head, which is `None`, has no notes.
    pub fn get(&self, branch: Option<&str>, note: Note) -> Option<&str> {
        let wanted = note.key(branch?);
        self.0.iter().rfind(|(key, _)| *key == wanted).map(|(_, value)| value.as_str())
    }

    /// The branch that last had its worktree there.
    pub fn branch_in(&self, folder: &Path) -> Option<&str> {
        let mut here = self.0.iter().rev().filter(|(_, value)| Path::new(value) == folder);
        here.find_map(|(key, _)| key.strip_prefix("branch.")?.strip_suffix(".orca-folder"))
    }
}

/// A repository's config is not trusted to hold anything else where a commit should be.
pub(super) fn is_object_id(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
