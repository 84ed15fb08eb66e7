//! What the supervisor is set up with.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::Config;
use crate::protocol::PaneId;
use crate::store::Paths;

/// The user's config, and the paths that go into what a pane runs.
#[derive(Clone, Default)]
pub struct Settings {
    pub config: Arc<Config>,
    /// What hooks and shell functions call.
    pub binary: PathBuf,
    pub state_dir: PathBuf,
    pub socket: PathBuf,
    pub home: PathBuf,
}

impl Settings {
    pub fn new(config: Arc<Config>, binary: PathBuf, paths: &Paths) -> Self {
        Self { config, binary, state_dir: paths.state.clone(), socket: paths.socket(), home: paths.home.clone() }
    }

    /// Panes reach the SSH agent through this link, which follows the clients.
    pub fn ssh_agent_link(&self) -> PathBuf {
        self.socket.with_file_name("ssh")
    }

    /// What tmux gives its panes as `TMUX`: its socket, its process id and the session. Callers read only the first.
    pub fn tmux_variable(&self) -> String {
        format!("{},0,0", self.socket.display())
    }

    /// A private file for settings that must not be in an agent's arguments.
    pub fn scratch_file(&self, pane: PaneId) -> PathBuf {
        self.state_dir.join(format!("launch/{}.settings", pane.0))
    }
}
