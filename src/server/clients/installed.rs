//! Which agent CLIs the launcher and the list of accounts offer.

use std::sync::Arc;

use crate::agents::registry;
use crate::protocol::{Env, Provider};
use crate::server::events::{Events, Jobs};
use crate::server::workspace::Workspace;

/// As of the last look, which is taken off the loop when a client attaches, and when it opens either.
pub struct InstalledClis {
    pub found: Vec<Provider>,
    jobs: Jobs<Vec<Provider>>,
}

impl InstalledClis {
    pub fn new(events: &Events) -> Self {
        Self { found: registry::all(), jobs: Jobs::new(events) }
    }

    pub fn look(&mut self, workspace: &Workspace, env: Arc<Env>) {
        let config = Arc::clone(workspace.config());
        self.jobs.begin(move || {
            let mut found = registry::all();
            found.retain(|&provider| registry::is_installed(provider, &config.agents, &env));
            found
        });
    }

    pub fn take_done(&mut self) {
        while let Some(found) = self.jobs.take_done() {
            self.found = found;
        }
    }
}
