//! A pane as `sessions.json` holds it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::attention::Attention;
use crate::changes::Comment;
use crate::protocol::{Env, Name, Provider};

/// What a pane is restored from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedPane {
    pub name: Option<Name>,
    pub cwd: PathBuf,
    #[serde(flatten)]
    pub runs: Restored,
    /// The shell that was asked for by name, in place of the user's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shell: Vec<String>,
    /// Only what a dotfile gave it.
    #[serde(default, skip_serializing_if = "Env::is_empty")]
    pub env: Env,
    #[serde(default)]
    pub sleeping: bool,
    /// The branch that `--worktree` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    #[serde(default, skip_serializing_if = "Attention::is_empty")]
    pub attention: Attention,
    /// Those of a review, which the agent has not got.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<Comment>,
}

/// What a restore starts in a pane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "runs", rename_all = "snake_case")]
pub enum Restored {
    Shell,
    Command {
        words: Vec<String>,
    },
    Agent {
        provider: Provider,
        /// It was typed, and the pane goes back to its shell when it ends.
        in_shell: bool,
        /// The command that ran it, if one did. The pane goes back to that instead.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        in_command: Vec<String>,
    },
    SignIn,
}

impl SavedPane {
    pub fn new(name: Option<Name>, cwd: PathBuf, runs: Restored) -> Self {
        Self {
            name,
            cwd,
            runs,
            shell: Vec::new(),
            env: Env::new(),
            sleeping: false,
            worktree: None,
            attention: Attention::default(),
            comments: Vec::new(),
        }
    }

    pub fn provider(&self) -> Option<Provider> {
        match self.runs {
            Restored::Agent { provider, .. } => Some(provider),
            _ => None,
        }
    }
}
