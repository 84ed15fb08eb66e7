//! The environments that panes start with. Each comes from the client that made or restored its session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::host::programs;
use crate::mux::Mux;
use crate::protocol::{Env, PaneId, SessionId};

/// These are true only of one login, and a stale one leads nowhere.
const OF_THE_LOGIN: [&str; 9] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "KRB5CCNAME",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "VSCODE_IPC_HOOK_CLI",
];

/// They are held in memory only.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environments {
    of_sessions: BTreeMap<SessionId, Arc<Env>>,
    /// For work that belongs to no session.
    #[serde(skip)]
    latest_caller: Option<Arc<Env>>,
    ssh_agent: Option<PathBuf>,
}

impl Environments {
    /// A session that has one keeps it.
    pub fn give(&mut self, session: SessionId, env: &Arc<Env>) {
        self.of_sessions.entry(session).or_insert_with(|| Arc::clone(env));
    }

    /// A CLI may have been installed since the session was made, in a folder that only a later login has on its `PATH`.
    pub fn extend_path(&mut self, session: SessionId, callers: &Env) {
        if let Some(env) = self.of_sessions.get_mut(&session)
            && env.get("PATH") != callers.get("PATH")
        {
            programs::extend_path(Arc::make_mut(env), callers);
        }
    }

    /// New panes of a session get what tells of the desktop and the login from the client that attached last.
    pub fn follow_login(&mut self, session: SessionId, clients: &Env) {
        let Some(env) = self.of_sessions.get_mut(&session) else { return };
        for name in OF_THE_LOGIN {
            match clients.get(name) {
                value if value == env.get(name) => {}
                Some(value) => {
                    Arc::make_mut(env).insert(name.into(), value.clone());
                }
                None => {
                    Arc::make_mut(env).remove(name);
                }
            }
        }
    }

    /// For the new panes of one session, or of all that there are. With no value, the variable is removed.
    pub fn set(&mut self, session: Option<SessionId>, name: &str, value: Option<&str>) {
        for (_, env) in self.of_sessions.iter_mut().filter(|(id, _)| session.is_none_or(|session| session == **id)) {
            match value {
                Some(value) => Arc::make_mut(env).insert(name.into(), value.into()),
                None => Arc::make_mut(env).remove(name),
            };
        }
    }

    pub fn any_given(&self) -> bool {
        !self.of_sessions.is_empty()
    }

    pub fn forget_ended(&mut self, mux: &Mux) {
        self.of_sessions.retain(|&session, _| mux.session(session).is_some());
    }

    pub fn note_caller(&mut self, env: &Arc<Env>) {
        self.latest_caller = Some(Arc::clone(env));
    }

    /// That of the pane's session, or with no pane, of any.
    pub fn of(&self, mux: &Mux, pane: Option<PaneId>) -> Arc<Env> {
        let place = pane.and_then(|pane| mux.window_of(pane));
        let own = place.and_then(|(session, _)| self.of_sessions.get(&session.id));
        own.or(self.of_sessions.values().next_back()).or(self.latest_caller.as_ref()).cloned().unwrap_or_default()
    }

    /// Panes reach the SSH agent through `link`. This points it at that of `env`, if it has one.
    pub fn follow_ssh_agent(&mut self, env: &Env, link: &Path) {
        let Some(theirs) = env.get("SSH_AUTH_SOCK").map(PathBuf::from) else { return };
        if theirs.is_absolute() && theirs != link && Some(&theirs) != self.ssh_agent.as_ref() {
            self.ssh_agent = Some(theirs);
            self.point_ssh_agent(link);
        }
    }

    pub fn point_ssh_agent(&self, link: &Path) {
        let Some(agent) = &self.ssh_agent else { return };
        let fresh = link.with_added_extension("new");
        let _ = std::fs::remove_file(&fresh);
        if let Err(error) = std::os::unix::fs::symlink(agent, &fresh).and_then(|()| std::fs::rename(&fresh, link)) {
            tracing::warn!("cannot point panes at the SSH agent: {error}");
        }
    }
}
