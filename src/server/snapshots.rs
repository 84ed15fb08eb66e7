//! Takes the snapshots of agents' checkouts, off the loop and a few at a time. Nothing waits for one.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use super::events::{Events, Jobs};
use super::workspace::Workspace;
use crate::changes::Counts;
use crate::host::git::Checkout;
use crate::host::git::snapshots::Snapshots;
use crate::protocol::{Env, PaneId};
use crate::supervisor::{Input, Snapshot};

/// Counts are only a convenience, so they leave most of the machine to the agents.
const MAX_COUNTING: usize = 2;
const MAX_UNDER_WAY: usize = 16;

/// The snapshots that are wanted. The next server does without those that were not taken.
pub struct Snapshotter {
    /// One for each pane at most, since a later one serves for the earlier too.
    waiting: VecDeque<Snapshot>,
    under_way: BTreeSet<PaneId>,
    jobs: Jobs<(PaneId, Option<Counts>)>,
}

impl Snapshotter {
    pub fn new(events: &Events) -> Self {
        Self { waiting: VecDeque::new(), under_way: BTreeSet::new(), jobs: Jobs::new(events) }
    }

    pub fn take(&mut self, mut snapshot: Snapshot, workspace: &Workspace) {
        if let Some(earlier) = self.waiting.iter_mut().find(|earlier| earlier.pane == snapshot.pane) {
            snapshot.is_urgent |= earlier.is_urgent;
            *earlier = snapshot;
        } else {
            self.waiting.push_back(snapshot);
        }
        self.begin_next(workspace);
    }

    pub fn take_done(&mut self, workspace: &mut Workspace) {
        while let Some((pane, counts)) = self.jobs.take_done() {
            self.under_way.remove(&pane);
            if workspace.fleet().agent(pane).is_ok_and(|agent| agent.counts != counts) {
                workspace.post(Input::Counted(pane, counts));
            }
        }
        self.begin_next(workspace);
    }

    fn begin_next(&mut self, workspace: &Workspace) {
        self.waiting.retain(|snapshot| workspace.fleet().agent(snapshot.pane).is_ok());
        while let Some(place) = self.waiting.iter().position(|snapshot| self.has_room_for(snapshot))
            && let Some(snapshot) = self.waiting.remove(place)
        {
            self.under_way.insert(snapshot.pane);
            let state = workspace.paths.state.clone();
            let env = workspace.environment_of(snapshot.pane);
            // What fails here fails again for `changes --turn`, which says why.
            self.jobs.begin(move || (snapshot.pane, take_and_count(&snapshot, &state, &env).unwrap_or(None)));
        }
    }

    fn has_room_for(&self, snapshot: &Snapshot) -> bool {
        let most = if snapshot.is_urgent { MAX_UNDER_WAY } else { MAX_COUNTING };
        self.under_way.len() < most && !self.under_way.contains(&snapshot.pane)
    }
}

fn take_and_count(snapshot: &Snapshot, state: &Path, env: &Env) -> anyhow::Result<Option<Counts>> {
    let Some(checkout) = Checkout::around(&snapshot.folder) else { return Ok(None) };
    let mut snapshots = Snapshots::open(state, snapshot.pane, &checkout, env)?;
    let now = snapshots.take(snapshot.turn)?;
    Ok(Some(snapshots.count(&checkout.baseline(None, env)?.id, &now)?))
}
