//! Panes are checkpointed in rounds. One after another they cost a fraction of what each would after a sleep.

use std::collections::BTreeSet;

use crate::protocol::PaneId;

/// The panes that have output which their journals lack.
#[derive(Default)]
pub struct Rounds {
    current: BTreeSet<PaneId>,
    next: BTreeSet<PaneId>,
}

impl Rounds {
    /// A pane that has had its turn in this round waits for the next, so one that floods holds no other up.
    pub fn add(&mut self, pane: PaneId) {
        if !self.current.contains(&pane) {
            self.next.insert(pane);
        }
    }

    /// Returns whether it was waiting.
    pub fn remove(&mut self, pane: PaneId) -> bool {
        self.current.remove(&pane) || self.next.remove(&pane)
    }

    /// Any pane that is left of the last round is part of this one.
    pub fn begin(&mut self) {
        self.current.append(&mut self.next);
    }

    pub fn take(&mut self) -> Option<PaneId> {
        self.current.pop_first()
    }
}
