//! Finds what a command is to act on, and which client it is for.

use super::call::Caller;
use crate::mux::{Session, Target, Window};
use crate::protocol::command::{On, Scope};
use crate::protocol::{Failure, PaneId, SessionId};
use crate::server::clients::{Clients, Seat};
use crate::server::events::ConnectionId;
use crate::server::workspace::{SideShell, Workspace};
use crate::supervisor::Refusal;
use crate::tmux::Level;

/// The panes, as one caller names them.
#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub call: &'a Caller,
    pub workspace: &'a Workspace,
}

impl<'a> Targets<'a> {
    pub fn named(self, text: &str) -> Result<Target, Failure> {
        let table = self.workspace.table();
        let found = self.workspace.mux.resolve(text, &table);
        let is_tmuxs = text.contains([':', '.', '{']) || text.starts_with(['=', '!', '+', '-']);
        if found.is_ok() || !is_tmuxs {
            return found;
        }
        let Ok(pane) = table.viewpoint(self.call.pane, false).find(text, Level::Window) else { return found };
        let (session, window) = self.place_of(pane)?;
        Ok(match text.split_once(':').unwrap_or(("", text)) {
            (_, rest) if rest.contains('.') => Target::Pane(pane),
            (_, "") => Target::Session(session.id),
            ("", name) if name.starts_with('=') && name[1..] == *session.name => Target::Session(session.id),
            _ => Target::Window(window.id),
        })
    }

    /// `SESSION[:INDEX]`
    pub fn slot(self, text: &str) -> Result<(SessionId, Option<u32>), Failure> {
        let text = if text.contains(':') { text.into() } else { format!("{text}:") };
        self.workspace.table().viewpoint(self.call.pane, false).find_slot(&text).map_err(Failure::failed)
    }

    /// As [`Self::pane`], but a key's command goes to the popup if there is one.
    pub fn typing_target(self, on: &On) -> Result<PaneId, Failure> {
        let pane = self.pane(on)?;
        if on.target.is_some() || !self.call.by_key() {
            return Ok(pane);
        }
        Ok(self.place_of(pane)?.1.popup_pane().unwrap_or(pane))
    }

    /// With no `-t`: the caller's own pane, else the focused pane of the latest session.
    pub fn target(self, on: &On) -> Result<Target, Failure> {
        match (&on.target, self.call.pane) {
            (Some(text), _) => self.named(text),
            (None, Some(pane)) => Ok(Target::Pane(pane)),
            (None, None) => match self.workspace.mux.latest_session().and_then(Session::current_window) {
                Some(window) => Ok(Target::Pane(window.focus)),
                None => Err(Failure::failed("there is no session; start one with \"orca-tui new\"")),
            },
        }
    }

    pub fn pane_of(self, target: Target) -> Result<PaneId, Failure> {
        let pane = self.workspace.mux.focused_pane(target);
        pane.filter(|&pane| self.workspace.ptys.get(pane).is_some()).ok_or(Failure::failed("the target has closed"))
    }

    pub fn pane(self, on: &On) -> Result<PaneId, Failure> {
        self.pane_of(self.target(on)?)
    }

    pub fn pane_named(self, text: &str) -> Result<PaneId, Failure> {
        self.pane_of(self.named(text)?)
    }

    /// Where a plain `orca-tui` attaches.
    pub fn latest_pane(self) -> Result<PaneId, Failure> {
        match self.workspace.mux.latest_session() {
            Some(session) => self.pane_of(Target::Session(session.id)),
            None => Err(Failure::failed("there is no session; start one with \"orca-tui\"")),
        }
    }

    /// For commands that must not act on a pane that the user did not mean.
    fn meant(self, on: &On) -> Result<Target, Failure> {
        if on.target.is_none() && self.call.pane.is_none() {
            return Err(Failure::usage("outside a pane this command needs -t TARGET; \"orca-tui panes\" lists them"));
        }
        self.target(on)
    }

    pub fn meant_pane(self, on: &On) -> Result<PaneId, Failure> {
        self.pane_of(self.meant(on)?)
    }

    pub fn meant_agent(self, on: &On) -> Result<PaneId, Failure> {
        let id = self.meant_pane(on)?;
        self.workspace.fleet().agent(id)?;
        Ok(id)
    }

    pub fn scoped(self, on: &On, scope: Scope) -> Result<Target, Failure> {
        let target = self.meant(on)?;
        let (session, window) = self.place_of(self.pane_of(target)?)?;
        Ok(match scope {
            Scope { session: true, .. } => Target::Session(session.id),
            Scope { window: true, .. } => Target::Window(window.id),
            _ => target,
        })
    }

    pub fn place_of(self, pane: PaneId) -> Result<(&'a Session, &'a Window), Failure> {
        Ok(self.workspace.mux.window_of(pane).ok_or(Refusal::Closed(pane))?)
    }

    /// It runs in the pane's folder for a key, and in the caller's own for a shell.
    pub fn callers_shell(self, pane: PaneId) -> SideShell {
        let shell = self.workspace.shell_beside(pane);
        if self.call.by_key() { shell } else { shell.in_folder(self.call.cwd.clone()) }
    }

    /// The client that gave the command, or that shows the pane in which it was typed.
    pub fn own_client(self, clients: &Clients) -> Option<ConnectionId> {
        if self.call.by_key() {
            return Some(self.call.connection);
        }
        let (_, window) = self.workspace.mux.window_of(self.call.pane?)?;
        clients.latest_at(window.id)
    }

    /// The client that a command about `pane` is for.
    pub fn client_for(self, clients: &Clients, pane: PaneId) -> Option<ConnectionId> {
        let (session, _) = self.workspace.mux.window_of(pane)?;
        self.own_client(clients).or_else(|| clients.latest_in(session.id))
    }
}

/// Focuses a pane, and shows it to the client that the command is for.
pub fn bring_to_view(call: &Caller, workspace: &mut Workspace, clients: &mut Clients, pane: PaneId) {
    match (Targets { call, workspace }).client_for(clients, pane) {
        Some(id) => Seat::new(id, clients, workspace).turn_to(pane),
        None => workspace.give_focus(pane),
    }
}
