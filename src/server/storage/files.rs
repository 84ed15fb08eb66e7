//! Reading the state files: at start-up, and again when something else has changed them.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Saver;
use super::saver::Slot;
use crate::accounts::{Disk, LaunchRecords, Ledger, Transcript};
use crate::agents::{RealDisk, on_disk};
use crate::mux::Mux;
use crate::protocol::{Conversation, PaneId};
use crate::server::Server;
use crate::server::panes::{Kind, SavedPane};
use crate::store::{self, Document, Paths, Unusable};
use crate::terminal::Palette;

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

/// Tells one state of a file from another without reading it.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// The files as they are, for a command that only reads. Nothing is set aside or rebuilt on disk.
pub fn read_ledger(paths: &Paths) -> Ledger {
    let mut ledger = Ledger::default();
    match store::read(&paths.data) {
        Ok(accounts) => ledger.accounts = Arc::new(accounts),
        Err(fault) => ledger.accounts_fault = Some(fault),
    }
    ledger.records = Arc::new(store::read(&paths.state).unwrap_or_default());
    Arc::make_mut(&mut ledger.records).archive = Arc::new(store::read(&paths.state).unwrap_or_default());
    ledger.load_index(store::read(&paths.state));
    ledger
}

impl Server {
    /// A file that is damaged is set aside and reported, and then reads as empty.
    pub(super) fn load<D: Document>(&mut self, slot: fn(&mut Saver) -> &mut Slot<D>) -> Result<Arc<D>, Unusable> {
        let path = slot(&mut self.saver).path();
        let (mut seen, mut read) = (stamp(&path), store::read::<D>(&slot(&mut self.saver).folder));
        if let Err(damage @ Unusable::Corrupt(..)) = &read
            && let Ok(aside) = store::set_aside(&path)
        {
            let report = format!("{damage}, and was set aside as {}", aside.display());
            tracing::error!("{} was damaged, and was set aside", path.display());
            self.announce(&report, true);
            self.saver.untold.push(report);
            (seen, read) = (None, Ok(D::default()));
        }
        let (read, slot) = (read.map(Arc::new), slot(&mut self.saver));
        (slot.stamp, slot.on_disk, slot.fault) = (seen, read.clone().unwrap_or_default(), read.clone().err());
        read
    }

    pub(super) fn load_ledger(&mut self) {
        self.load_accounts();
        self.load_records();
        self.load_index();
        self.usage = self.load(|saver| &mut saver.usage).unwrap_or_default();
        self.refused = self.load(|saver| &mut saver.refused).unwrap_or_default();
    }

    fn load_accounts(&mut self) {
        let read = self.load(|saver| &mut saver.accounts);
        self.ledger.accounts_fault = read.as_ref().err().cloned();
        // If the file has gone or was set aside, what this server holds is written again.
        self.ledger.accounts =
            read.ok().filter(|_| self.saver.accounts.stamp.is_some()).unwrap_or(Arc::clone(&self.ledger.accounts));
    }

    /// What this server has recorded since the file became unavailable is newer than the file.
    fn load_records(&mut self) {
        let was_read = self.saver.records.has_been_read;
        let read = self.load(|saver| &mut saver.records);
        self.ledger.records_fault = read.as_ref().err().cloned();
        if let (Ok(on_disk), false) = (read, was_read) {
            self.saver.records.has_been_read = true;
            let ours = std::mem::replace(&mut self.ledger.records, on_disk);
            if *ours != LaunchRecords::default() {
                Arc::make_mut(&mut self.ledger.records).panes.extend(ours.panes.clone());
            }
        }
        let (is_first, archive) =
            (!was_read || self.saver.archive.fault.is_some(), self.load(|saver| &mut saver.archive));
        match archive {
            Ok(archive) if is_first => Arc::make_mut(&mut self.ledger.records).archive = archive,
            Ok(_) => {}
            Err(fault) => drop(self.ledger.records_fault.get_or_insert(fault)),
        }
    }

    fn load_index(&mut self) {
        let read = self.load(|saver| &mut saver.index);
        self.ledger.load_index(read.map(Arc::unwrap_or_clone));
    }

    /// Reads again any file that could not be read, or that is no longer as this server left it.
    pub(in crate::server) fn refresh_files(&mut self) {
        let (saver, ledger) = (&self.saver, &self.ledger);
        let index = ledger.index().ok();
        let stale = [
            saver.accounts.is_stale(Some(&ledger.accounts)),
            saver.records.is_stale(None) || saver.archive.is_stale(None),
            saver.index.is_stale(index),
        ];
        let loaders = [Self::load_accounts, Self::load_records, Self::load_index];
        for (load, _) in loaders.into_iter().zip(stale).filter(|(_, is_stale)| *is_stale) {
            load(self);
            self.changed = true;
        }
    }

    /// What `sessions.json` should hold now.
    pub(super) fn saved_sessions(&self) -> SavedSessions {
        let panes = self.panes.iter().map(|(&id, pane)| (id, pane.saved.clone())).collect();
        let mut saved = SavedSessions { mux: self.mux.clone(), panes, colors: self.palette.clone() };
        for (id, _) in saved.panes.extract_if(.., |_, pane| pane.kind == Kind::SignIn) {
            saved.mux.remove_pane(id);
        }
        saved
    }

    /// Panes that ended by themselves a moment ago are still restored after a reboot.
    pub(super) fn with_lingering(&self, mut saved: SavedSessions) -> SavedSessions {
        for (id, (pane, session)) in
            self.lingering.iter().rev().filter_map(|lingering| Some((lingering.pane, lingering.closed.as_ref()?)))
        {
            saved.mux.put_back(id, session);
            saved.panes.extend(saved.mux.window_of(id).map(|_| (id, pane.clone())));
        }
        saved
    }

    /// Looks for the transcripts of kept conversations, so that those long gone can be dropped.
    pub(super) fn sweep_keeps(&mut self) {
        let Some(index) = self.ledger.index().ok().filter(|index| !index.is_empty()).cloned() else { return };
        let look = move || {
            let mut listings = BTreeMap::new();
            let find = |(provider, id, kept): (_, &crate::protocol::ConversationId, &crate::accounts::Kept)| {
                let (home, disk) = (&kept.keep.home, RealDisk::default());
                let listing = listings
                    .entry((provider, home.clone()))
                    .or_insert_with(|| on_disk(provider).transcripts(home, None).map(BTreeMap::from_iter).ok());
                let found = match listing.as_ref().and_then(|listing| listing.get(id)) {
                    Some(path) => Transcript::Found(path.clone()),
                    // A home that is not there may be on a disk that is not mounted yet.
                    None => disk
                        .folder_fault(home)
                        .map_or_else(|| disk.transcript(provider, home, id), Transcript::Unreadable),
                };
                (Conversation { provider, id: id.clone() }, found)
            };
            index.iter().map(find).collect::<Vec<_>>()
        };
        self.events.offload(look, |server, found| {
            server.ledger.sweep(&found, Timestamp::now());
            server.changed = true;
        });
    }
}
