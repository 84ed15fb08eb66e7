//! The environment that panes start with. It comes from the client that made or restored their session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::host::programs;
use crate::protocol::message::{LINK, RECONNECTED};
use crate::protocol::{Env, PaneId, SessionId, VERSION};
use crate::server::Server;

/// What describes the terminal, the multiplexer or the agent that the client ran in, and would mislead a pane.
const OUTER: [&str; 21] = [
    LINK,
    RECONNECTED,
    "TMUX",
    "TMUX_PANE",
    "STY",
    "WINDOW",
    "WINDOWID",
    "TERMCAP",
    "COLUMNS",
    "LINES",
    "OLDPWD",
    "_",
    "VTE_VERSION",
    "TERM_SESSION_ID",
    "WT_SESSION",
    "LC_TERMINAL",
    "LC_TERMINAL_VERSION",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
];
const OUTER_PREFIXES: [&str; 9] = [
    "ZELLIJ",
    "KITTY_",
    "WEZTERM_",
    "ITERM_",
    "ALACRITTY_",
    "GHOSTTY_",
    "KONSOLE_",
    "BASH_FUNC_claude%",
    "BASH_FUNC_codex%",
];

/// Held in memory only.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environments {
    of_sessions: BTreeMap<SessionId, Arc<Env>>,
    /// For work that belongs to no session.
    #[serde(skip)]
    latest_caller: Option<Arc<Env>>,
    ssh_agent: Option<PathBuf>,
    /// A client has asked for the queued panes, and not all have started yet.
    pub restoring: bool,
}

impl Environments {
    pub fn give(&mut self, session: SessionId, env: &Arc<Env>) {
        self.of_sessions.entry(session).or_insert_with(|| Arc::clone(env));
    }

    pub fn of(&self, session: SessionId) -> Option<&Arc<Env>> {
        self.of_sessions.get(&session)
    }

    pub fn retain(&mut self, mut exists: impl FnMut(SessionId) -> bool) {
        self.of_sessions.retain(|&session, _| exists(session));
    }

    pub fn note_caller(&mut self, env: &Arc<Env>) {
        self.latest_caller = Some(Arc::clone(env));
    }

    pub fn any_given(&self) -> bool {
        !self.of_sessions.is_empty()
    }

    pub fn any(&self) -> Arc<Env> {
        self.of_sessions.values().next_back().or(self.latest_caller.as_ref()).cloned().unwrap_or_default()
    }

    /// Without what changes at every command.
    pub fn lasting(&self) -> Self {
        Self { latest_caller: None, ..self.clone() }
    }
}

impl Server {
    /// The environment of a pane's session. A restored session that has none yet takes the caller's.
    pub(in crate::server) fn environment_near(&mut self, pane: PaneId, callers: &Arc<Env>) -> Arc<Env> {
        if let Some((session, _)) = self.mux.window_of(pane) {
            self.environments.give(session.id, callers);
        }
        self.environment_of(pane)
    }

    pub(in crate::server) fn environment_of(&self, pane: PaneId) -> Arc<Env> {
        let own = self.mux.window_of(pane).and_then(|(session, _)| self.environments.of(session.id));
        own.cloned().unwrap_or_else(|| self.environments.any())
    }

    /// `ORCA_PANE` is added once the pane has an id.
    pub(in crate::server) fn pane_environment(&self, session: &Env, cwd: &std::path::Path) -> Env {
        let mut env = session.clone();
        env.retain(|name, _| {
            !OUTER.contains(&&**name) && !OUTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        });
        let (socket, agent) = (self.paths.socket(), self.ssh_agent_link());
        let ours = [
            ("TERM", programs::pane_term(session)),
            ("COLORTERM", "truecolor"),
            ("TERM_PROGRAM", "orca-tui"),
            ("TERM_PROGRAM_VERSION", VERSION),
            ("ORCA_SOCKET", &socket.to_string_lossy()),
            ("SSH_AUTH_SOCK", &agent.to_string_lossy()),
            ("PWD", &cwd.to_string_lossy()),
        ];
        env.extend(ours.map(|(name, value)| (name.into(), value.into())));
        env
    }

    fn ssh_agent_link(&self) -> PathBuf {
        self.paths.socket().with_file_name("ssh")
    }

    /// Panes reach the SSH agent through one link, which follows the latest client that has an agent.
    pub(in crate::server) fn note_ssh_agent(&mut self, env: &Env) {
        let theirs = env
            .get("SSH_AUTH_SOCK")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute() && *path != self.ssh_agent_link());
        if theirs.is_some() && theirs != self.environments.ssh_agent {
            self.environments.ssh_agent = theirs;
            self.point_ssh_agent();
        }
    }

    pub(in crate::server) fn point_ssh_agent(&self) {
        let Some(agent) = &self.environments.ssh_agent else { return };
        let (link, fresh) = (self.ssh_agent_link(), self.ssh_agent_link().with_added_extension("new"));
        let _ = std::fs::remove_file(&fresh);
        if let Err(error) = std::os::unix::fs::symlink(agent, &fresh).and_then(|()| std::fs::rename(&fresh, link)) {
            tracing::warn!("cannot point panes at the SSH agent: {error}");
        }
    }
}
