//! tmux's options, as they were set for one pane, window or session, or for all. The config has the rest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Mux, Target};
use crate::protocol::PaneId;

const MAX_BYTES: usize = 256 << 10;

/// By the id of what they are for, which is empty for all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options(BTreeMap<String, BTreeMap<String, String>>);

fn key(owner: Option<Target>) -> String {
    match owner {
        Some(Target::Pane(id)) => id.to_string(),
        Some(Target::Window(id)) => id.to_string(),
        Some(Target::Session(id)) => id.to_string(),
        None => String::new(),
    }
}

impl Options {
    /// With no value, it is unset.
    pub fn set(&mut self, owner: Option<Target>, name: &str, value: Option<String>) -> Result<(), &'static str> {
        let held: usize = self.0.values().flatten().map(|(name, value)| name.len() + value.len()).sum();
        let own = self.0.entry(key(owner)).or_default();
        match value {
            Some(value) if held + name.len() + value.len() > MAX_BYTES => {
                return Err("the options are over the limit of 256 KiB; unset some with -u");
            }
            Some(value) => own.insert(name.into(), value),
            None => own.remove(name),
        };
        Ok(())
    }

    /// The pane's own, else its window's, its session's, or that for all.
    pub fn get(&self, mux: &Mux, pane: PaneId, name: &str) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        let (session, window) = mux.window_of(pane)?;
        let owners = [Target::Pane(pane), Target::Window(window.id), Target::Session(session.id)].map(Some);
        owners.into_iter().chain([None]).find_map(|owner| self.0.get(&key(owner))?.get(name)).map(String::as_str)
    }

    pub fn for_all(&self, name: &str) -> Option<&str> {
        self.0.get(&key(None))?.get(name).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub fn forget_closed(&mut self, mux: &Mux) {
        self.0.retain(|id, own| !own.is_empty() && (id.is_empty() || mux.with_id(id).is_some()));
    }
}
