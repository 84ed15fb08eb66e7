//! What the variables in tmux's formats stand for, apart from those of a client.

use std::path::Path;

use super::{PaneTable, Workspace};
use crate::host::process;
use crate::mux::{Names, Session, Window};
use crate::protocol::{AgentState, Extent, PaneId, ProcessState, WindowId};
use crate::protocol::{Env, SessionId};
use crate::supervisor::Resident;
use crate::tmux;
use crate::ui::Panes;

fn flag(holds: bool) -> String {
    u8::from(holds).to_string()
}

impl Workspace {
    /// One of tmux's options, as it holds for a pane.
    pub fn option(&self, pane: PaneId, name: &str) -> Option<String> {
        self.options.get(&self.mux, pane, name).map(String::from).or_else(|| self.config().option(name))
    }

    /// The popup in which a program with these variables runs.
    pub fn popup_around(&self, env: &Env) -> Option<PaneId> {
        let pane = env.get("ORCA_PANE")?.parse().ok()?;
        let is_ours = self.paths.socket() == Path::new(env.get("ORCA_SOCKET")?);
        (is_ours && self.mux.popups().contains(&pane)).then_some(pane)
    }

    /// Whether a client with these variables would show its own popup, if it showed this session.
    pub fn has_popup_around(&self, session: SessionId, env: &Env) -> bool {
        let place = self.popup_around(env).and_then(|popup| self.mux.window_of(popup));
        place.is_some_and(|(own, _)| own.id == session)
    }

    pub fn extent_option(&self, pane: PaneId, name: &str) -> Option<Extent> {
        self.option(pane, name)?.parse().ok()
    }
}

impl PaneTable<'_> {
    /// `shown` is the window that counts as current, if that is not its session's.
    pub(super) fn look_up(&self, pane: PaneId, shown: Option<WindowId>, name: &str) -> Option<String> {
        if name.contains(['-', '@']) || !name.contains('_') {
            return self.of_server(name).or_else(|| self.option_in_format(pane, name));
        }
        let (session, window) = self.0.mux.window_of(pane)?;
        let is_current = shown.filter(|shown| session.windows.iter().any(|own| own.id == *shown));
        match name.split('_').next()? {
            "session" => of_session(session, name),
            "window" => self.of_window(session, window, is_current.unwrap_or(session.current) == window.id, name),
            "agent" => self.of_agent(pane, name),
            _ => self
                .of_pane(window, pane, name)
                .or_else(|| self.of_terminal(pane, name))
                .or_else(|| self.of_server(name)),
        }
    }

    /// In a format, a switch is a number. `status` and a user's own option are no switches to tmux.
    fn option_in_format(&self, pane: PaneId, name: &str) -> Option<String> {
        let value = self.0.option(pane, name)?;
        let is_switch = matches!(name, "mouse" | "monitor-activity" | "renumber-windows" | "focus-events");
        Some(if is_switch { flag(value == "on") } else { value })
    }

    fn of_server(&self, name: &str) -> Option<String> {
        let panes = self.0.fleet().panes.values();
        let count = |suits: &dyn Fn(&Resident) -> bool| {
            panes.clone().filter_map(|pane| pane.agent.as_ref()).filter(|agent| suits(agent)).count().to_string()
        };
        Some(match name {
            "host" => process::host_name(),
            "host_short" => process::host_name().split('.').next()?.into(),
            "user" => self.0.environments.of(&self.0.mux, None).get("USER")?.clone(),
            "pid" => self.0.ptys.keeper.pid.to_string(),
            "version" => tmux::VERSION.into(),
            "socket_path" => self.0.paths.socket().to_string_lossy().into(),
            "history_limit" => self.0.config().scrollback.to_string(),
            "agents" => count(&|_| true),
            "agents_waiting" => count(&Resident::waits),
            "agents_blocked" => count(&|agent| agent.state() == AgentState::Blocked),
            "agents_working" => count(&|agent| agent.state() == AgentState::Working),
            "agents_done" => count(&|agent| agent.state() == AgentState::Done),
            _ => return None,
        })
    }

    fn of_agent(&self, pane: PaneId, name: &str) -> Option<String> {
        let agent = self.view(pane)?.agent?;
        Some(match name {
            "agent_account" => agent.account_label.into(),
            "agent_branch" => agent.checked_out.or(agent.branch)?.into(),
            "agent_keep" => agent.kept_on?.into(),
            "agent_provider" => agent.provider.name().into(),
            "agent_state" => agent.state.name().into(),
            "agent_task" => agent.task?.into(),
            _ => return None,
        })
    }

    fn of_window(&self, session: &Session, window: &Window, is_current: bool, name: &str) -> Option<String> {
        let ptys = || window.layout.panes().into_iter().filter_map(|pane| self.0.ptys.get(pane));
        let has_activity = || ptys().any(|pty| pty.has_activity);
        let has_rung = || ptys().any(|pty| pty.rang_bell);
        let is_last = session.last == Some(window.id) && !is_current;
        Some(match name {
            "window_id" => window.id.to_string(),
            "window_index" => window.index.to_string(),
            "window_name" => self.window_label(window),
            "window_panes" => window.layout.panes().len().to_string(),
            "window_width" => window.area().width.to_string(),
            "window_height" => window.area().height.to_string(),
            "window_active" => flag(is_current),
            "window_activity_flag" => flag(has_activity()),
            "window_bell_flag" => flag(has_rung()),
            "window_last_flag" => flag(is_last),
            "window_zoomed_flag" => flag(window.zoomed),
            "window_start_flag" => flag(session.windows.first()?.id == window.id),
            "window_end_flag" => flag(session.windows.last()?.id == window.id),
            "window_flags" | "window_raw_flags" => {
                let is_marked = self.0.mux.marked.is_some_and(|pane| window.layout.contains(pane));
                let marks = [
                    (has_activity(), '#'),
                    (has_rung(), '!'),
                    (is_current, '*'),
                    (is_last, '-'),
                    (is_marked, 'M'),
                    (window.zoomed, 'Z'),
                ];
                marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark).collect()
            }
            _ => return None,
        })
    }

    fn of_pane(&self, window: &Window, id: PaneId, name: &str) -> Option<String> {
        let pane = self.0.fleet().panes.get(&id)?;
        let pty = self.0.ptys.get(id)?;
        let size = pty.terminal.size();
        let area = || if window.zoomed && window.focus == id { window.area() } else { window.area_of(id) };
        Some(match name {
            "pane_id" => id.to_string(),
            "pane_marked" => flag(self.0.mux.marked == Some(id)),
            "pane_index" => {
                let place = window.layout.panes().iter().position(|&other| other == id)?;
                (place + self.0.config().first_pane as usize).to_string()
            }
            "pane_active" => flag(window.focus == id),
            "pane_title" => match (&pane.name, self.title(id)) {
                (Some(name), _) => name.to_string(),
                (None, "") => process::host_name(),
                (None, title) => title.into(),
            },
            "pane_current_path" => pane.folder().to_string_lossy().into(),
            "pane_path" => String::new(),
            "pane_current_command" => match (pane.provider(), &pty.foreground) {
                (None, Some(job)) => job.clone(),
                (Some(provider), _) => provider.name().into(),
                (None, None) => pane.label(None).into(),
            },
            "pane_pid" => pty.pid()?.to_string(),
            "pane_tty" => pty.device()?,
            "pane_dead" => flag(pane.life.state() != ProcessState::Running),
            "pane_pipe" => flag(pty.has_pipe()),
            "pane_synchronized" => flag(window.is_synced),
            "pane_width" => size.cols.to_string(),
            "pane_height" => size.rows.to_string(),
            "pane_left" => area().x.to_string(),
            "pane_right" => area().right().saturating_sub(1).to_string(),
            "pane_top" => area().bottom().saturating_sub(size.rows).to_string(),
            "pane_bottom" => area().bottom().saturating_sub(1).to_string(),
            "pane_at_left" => flag(area().x == 0),
            "pane_at_top" => flag(area().y == 0),
            "pane_at_right" => flag(area().right() == window.area().right()),
            "pane_at_bottom" => flag(area().bottom() == window.area().bottom()),
            _ => return None,
        })
    }

    fn of_terminal(&self, pane: PaneId, name: &str) -> Option<String> {
        let terminal = &self.0.ptys.get(pane)?.terminal;
        Some(match name {
            "alternate_on" => flag(terminal.modes().alternate_screen),
            "mouse_any_flag" => flag(terminal.modes().mouse != crate::terminal::Mouse::Off),
            "history_size" => terminal.history().lines().count().to_string(),
            "cursor_x" => terminal.screen().cursor().col.to_string(),
            "cursor_y" => terminal.screen().cursor().row.to_string(),
            _ => return None,
        })
    }
}

fn of_session(session: &Session, name: &str) -> Option<String> {
    Some(match name {
        "session_id" => session.id.to_string(),
        "session_name" => session.name.to_string(),
        "session_path" => session.cwd.to_string_lossy().into(),
        "session_windows" => session.windows.len().to_string(),
        _ => return None,
    })
}
