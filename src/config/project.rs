//! `[[project]]` tables: what holds for the agents in one folder.

use std::path::PathBuf;

use serde::Deserialize;

use crate::protocol::{Name, Provider};

/// A folder with accounts of its own, and the steps that its worktrees go through.
///
/// Only the user's config has these. A dotfile comes with a repository, and so may be a stranger's.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub path: PathBuf,
    pub claude: Option<Name>,
    pub codex: Option<Name>,
    /// Patterns for the ignored files that a new worktree needs.
    #[serde(default, deserialize_with = "patterns")]
    pub copy: Vec<String>,
    /// A shell command for a new worktree, before its agent.
    pub setup: Option<String>,
    /// A shell command that must pass before a worktree lands.
    pub check: Option<String>,
    /// A shell command for after `land --push`.
    pub after_push: Option<String>,
}

impl Project {
    /// The name of the account that it gives a provider's agents.
    pub fn account(&self, provider: Provider) -> Option<&str> {
        match provider {
            Provider::Claude => self.claude.as_deref(),
            Provider::Codex => self.codex.as_deref(),
        }
    }
}

fn patterns<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let patterns: Vec<String> = super::source::at_most::<_, _, 256>(deserializer)?;
    let leaves_project = |pattern: &&String| {
        pattern.is_empty() || pattern.starts_with('/') || pattern.split('/').any(|part| part == ".." || part == "~")
    };
    match patterns.iter().find(leaves_project) {
        Some(pattern) => Err(serde::de::Error::custom(format!(
            "{pattern:?} is not inside the project; write it from the project's folder, or have setup fetch it"
        ))),
        None => Ok(patterns),
    }
}
