//! What the supervisor sees of the terminals and the windows in the middle of a step.

use std::sync::Arc;

use super::Environments;
use crate::agents::{Shown, on_screen, registry, session};
use crate::host::memory;
use crate::mux::Mux;
use crate::protocol::{Env, PaneId, Provider, WindowId};
use crate::server::ptys::{Pty, Ptys};
use crate::supervisor::{ComposerState, Glance, Monotonic, Prominence, ShellJobs};

pub struct LiveGlance<'a> {
    pub mux: &'a Mux,
    pub environments: &'a Environments,
    pub ptys: &'a mut Ptys,
    /// The windows that clients show.
    pub shown: Vec<WindowId>,
}

impl Glance for LiveGlance<'_> {
    fn composer(&mut self, pane: PaneId, provider: Provider) -> ComposerState {
        let Some(pty) = self.ptys.get(pane) else { return ComposerState::Occupied };
        let screen = pty.terminal.screen();
        if !registry::is_built_in(provider) {
            ComposerState::Unreadable
        } else if on_screen(provider).shows_limit_dialog(screen) {
            ComposerState::LimitDialog
        } else if on_screen(provider).has_draft(screen) {
            ComposerState::Occupied
        } else {
            ComposerState::Empty
        }
    }

    fn shown_state(&mut self, pane: PaneId, provider: Provider) -> Option<Shown> {
        let terminal = &self.ptys.get(pane)?.terminal;
        let rows = terminal.screen().text_rows();
        on_screen(provider).shown_state(&rows, terminal.title())
    }

    fn permission_mode(&mut self, pane: PaneId, provider: Provider, before: Option<&str>) -> Option<String> {
        session::of(provider).shown_permission_mode(self.ptys.get(pane)?.terminal.screen(), before)
    }

    fn last_input(&self, pane: PaneId) -> Option<Monotonic> {
        self.ptys.get(pane)?.last_input
    }

    fn shell_jobs(&self, pane: PaneId, agent: u32) -> ShellJobs {
        self.ptys.get(pane).map(|pty| pty.shell_jobs(agent)).unwrap_or_default()
    }

    fn foreground_job(&self, pane: PaneId) -> Option<String> {
        self.ptys.get(pane)?.foreground.clone()
    }

    fn screen_revision(&self, pane: PaneId) -> u64 {
        self.ptys.get(pane).map_or(0, |pty| pty.terminal.revision())
    }

    fn screen_rows(&mut self, pane: PaneId) -> Vec<String> {
        self.ptys.get(pane).map(|pty| pty.terminal.screen().text_rows()).unwrap_or_default()
    }

    fn last_line(&mut self, pane: PaneId) -> String {
        self.ptys.get(pane).map(Pty::last_line).unwrap_or_default()
    }

    fn environment(&self, pane: Option<PaneId>) -> Arc<Env> {
        self.environments.of(self.mux, pane)
    }

    fn prominence(&self, pane: PaneId) -> Prominence {
        let found = self.mux.panes().enumerate().find(|(_, (_, _, id))| *id == pane);
        let Some((position, (session, window, _))) = found else { return Prominence::default() };
        Prominence {
            is_hidden: !self.shown.contains(&window.id),
            in_other_session: self.mux.latest != Some(session.id),
            in_other_window: session.current != window.id,
            position,
        }
    }

    fn memory_pressure(&self) -> Option<String> {
        memory::critical_pressure()
    }

    fn has_light_background(&self) -> bool {
        self.ptys.palette().is_light()
    }

    fn is_watched(&self) -> bool {
        !self.shown.is_empty()
    }

    fn random(&mut self) -> u128 {
        uuid::Uuid::new_v4().as_u128()
    }
}
