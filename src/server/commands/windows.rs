//! Commands that move and exchange whole windows.

use super::arrange::Arranging;
use super::outcome::{DONE, Handled};
use crate::mux::Target;
use crate::protocol::command::{MoveWindowArgs, SwapWindowArgs, SyncArgs, Toggle};
use crate::protocol::{Failure, PaneId};
use crate::server::clients::Seat;
use crate::tmux::Level;

impl Arranging<'_> {
    /// Makes a pane current in its window, and at `Level::Window` that in its session. No client leaves its session.
    pub fn select(&mut self, pane: PaneId, level: Level) -> Handled {
        let (session, window) = self.targets().place_of(pane)?;
        let own = self.targets().own_client(self.clients).filter(|&id| self.clients.session_of(id) == Some(session.id));
        let client = match level {
            Level::Pane => self.clients.latest_at(window.id),
            Level::Window | Level::Session => own.or(self.clients.latest_in(session.id)),
        };
        match client {
            Some(id) => Seat::new(id, self.clients, self.workspace).turn_to(pane),
            None if level == Level::Pane => self.window_of(pane)?.focus_on(pane),
            None => self.workspace.give_focus(pane),
        }
        DONE
    }

    pub fn move_window(&mut self, moving: &MoveWindowArgs) -> Handled {
        let pane = self.targets().pane(&moving.on)?;
        let (session, window) = self.targets().place_of(pane)?;
        let from = session.id;
        let window = window.id;
        let Some(slot) = &moving.to else {
            self.workspace.renumber(from);
            return DONE;
        };
        let (to, index) = self.targets().slot(slot)?;
        let lowest = self.workspace.config().first_window;
        self.workspace.mux.move_window(window, to, index, lowest).map_err(Failure::failed)?;
        if to != from && self.workspace.config().renumber_windows {
            self.workspace.renumber(from);
        }
        if moving.detached { DONE } else { self.select(pane, Level::Window) }
    }

    pub fn swap_window(&mut self, swap: &SwapWindowArgs) -> Handled {
        let targets = self.targets();
        let (session, one) = targets.place_of(targets.pane(&swap.on)?)?;
        let (_, other) = targets.place_of(targets.pane_named(&swap.with)?)?;
        let current = session.current;
        let successor = [(one, other), (other, one)].into_iter().find(|(window, _)| window.id == current);
        let successor = successor.map(|(_, window)| Target::Window(window.id));
        let ids = [one.id, other.id];
        self.workspace.mux.swap_windows(ids[0], ids[1]);
        match successor {
            Some(window) if swap.stay => self.select(self.targets().pane_of(window)?, Level::Window),
            Some(_) | None => DONE,
        }
    }

    pub fn sync(&mut self, sync: &SyncArgs) -> Handled {
        let pane = self.targets().pane(&sync.on)?;
        let window = self.window_of(pane)?;
        window.is_synced = sync.toggle.map_or(!window.is_synced, |toggle| toggle == Toggle::On);
        DONE
    }
}
