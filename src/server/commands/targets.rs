//! Finds what a command is to act on.

use super::Call;
use crate::mux::{Session, Target, Window};
use crate::protocol::command::{On, Scope};
use crate::protocol::{Failure, PaneId};
use crate::server::Server;
use crate::server::panes::Pane;

fn gone(pane: PaneId) -> Failure {
    Failure::failed(format!("{pane} has closed"))
}

impl Server {
    pub(in crate::server) fn target_named(&self, text: &str) -> Result<Target, Failure> {
        self.mux.resolve(text, &self.pane_table())
    }

    /// With no `-t`: the caller's own pane, else the focused pane of the latest session.
    pub(in crate::server) fn target(&self, call: &Call, on: &On) -> Result<Target, Failure> {
        match (&on.target, call.pane) {
            (Some(text), _) => self.target_named(text),
            (None, Some(pane)) => Ok(Target::Pane(pane)),
            (None, None) => {
                let latest = self.mux.latest_session().and_then(Session::current_window);
                latest
                    .map(|window| Target::Pane(window.focus))
                    .ok_or(Failure::failed("there is no session; start one with \"orca-tui new\""))
            }
        }
    }

    pub(in crate::server) fn pane_of(&self, target: Target) -> Result<PaneId, Failure> {
        self.mux
            .focused_pane(target)
            .filter(|pane| self.panes.contains_key(pane))
            .ok_or(Failure::failed("the target has closed"))
    }

    pub(in crate::server) fn target_pane(&self, call: &Call, on: &On) -> Result<PaneId, Failure> {
        self.pane_of(self.target(call, on)?)
    }

    /// For commands that must not act on a pane that the user did not mean.
    pub(in crate::server) fn named_target(&self, call: &Call, on: &On) -> Result<Target, Failure> {
        if on.target.is_none() && call.pane.is_none() {
            return Err(Failure::usage("outside a pane this command needs -t TARGET; \"orca-tui panes\" lists them"));
        }
        self.target(call, on)
    }

    pub(in crate::server) fn scoped_target(&self, call: &Call, on: &On, scope: Scope) -> Result<Target, Failure> {
        let target = self.named_target(call, on)?;
        let (session, window) = self.place_of(self.pane_of(target)?)?;
        Ok(match scope {
            Scope { session: true, .. } => Target::Session(session.id),
            Scope { window: true, .. } => Target::Window(window.id),
            _ => target,
        })
    }

    pub(in crate::server) fn place_of(&self, pane: PaneId) -> Result<(&Session, &Window), Failure> {
        self.mux.window_of(pane).ok_or(gone(pane))
    }

    pub(in crate::server) fn window_of_mut(&mut self, pane: PaneId) -> Result<&mut Window, Failure> {
        self.mux.window_of_mut(pane).ok_or(gone(pane))
    }

    pub(in crate::server) fn pane(&self, pane: PaneId) -> Result<&Pane, Failure> {
        self.panes.get(&pane).ok_or(gone(pane))
    }

    pub(in crate::server) fn pane_mut(&mut self, pane: PaneId) -> Result<&mut Pane, Failure> {
        self.panes.get_mut(&pane).ok_or(gone(pane))
    }

    pub(in crate::server) fn target_agent(&self, call: &Call, on: &On) -> Result<PaneId, Failure> {
        let id = self.pane_of(self.named_target(call, on)?)?;
        if self.pane(id)?.agent.is_none() {
            return Err(Failure::refused(format!("{id} has no agent; this is for a pane that runs claude or codex")));
        }
        Ok(id)
    }
}
