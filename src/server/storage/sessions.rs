//! `sessions.json`: what a reboot brings back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::mux::Mux;
use crate::protocol::PaneId;
use crate::server::workspace::Workspace;
use crate::store::Document;
use crate::supervisor::{Occupant, SavedPane};
use crate::terminal::Palette;

/// The sessions, their windows, and what each pane is restored from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedSessions {
    #[serde(flatten)]
    pub mux: Mux,
    pub panes: BTreeMap<PaneId, SavedPane>,
    /// So that agents which are restored before any terminal has answered still pick the right theme.
    #[serde(default)]
    pub colors: Palette,
}

impl Document for SavedSessions {
    const FILE: &str = "sessions.json";

    fn is_consistent(&self) -> bool {
        self.mux.is_consistent() && self.mux.panes().all(|(_, _, pane)| self.panes.contains_key(&pane))
    }
}

impl SavedSessions {
    /// What the file should hold now.
    pub(super) fn of(workspace: &Workspace) -> Self {
        let fleet = workspace.fleet();
        let mut saved =
            Self { mux: workspace.mux.clone(), panes: BTreeMap::new(), colors: workspace.ptys.palette().clone() };
        for popup in workspace.mux.popups() {
            saved.mux.remove_pane(popup);
        }
        for (_, _, id) in workspace.mux.panes() {
            match fleet.pane(id) {
                Ok(pane) if pane.occupant != Occupant::SignIn => {
                    saved.panes.insert(id, pane.saved());
                }
                _ => saved.mux.remove_pane(id),
            }
        }
        // Panes that ended by themselves a moment ago are still restored after a reboot.
        for (id, place) in workspace.left_places.iter().rev() {
            let Some(lingering) = fleet.lingering.get(id) else { continue };
            saved.mux.put_back(*id, place);
            if saved.mux.window_of(*id).is_some() {
                saved.panes.insert(*id, lingering.saved.clone());
            }
        }
        saved
    }

    /// The panes that have a place. A file that was edited may name others.
    pub fn placed_panes(&self) -> impl Iterator<Item = (PaneId, SavedPane)> {
        let placed = self.panes.iter().filter(|(id, _)| self.mux.window_of(**id).is_some());
        placed.map(|(&id, pane)| (id, pane.clone()))
    }
}
