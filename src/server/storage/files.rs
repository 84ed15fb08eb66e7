//! The state files together: read at start-up, and again when something else has changed them.

use std::sync::Arc;

use super::SavedSessions;
use super::slot::{FileSlot, Write, Written};
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::accounts::{Accounts, Archive, KeptIndex, LaunchRecords, Ledger};
use crate::store::{self, Paths, Unusable};
use crate::supervisor::{Books, Fleet};

/// The files as they are, for a command that only reads. Nothing is set aside or rebuilt on disk.
pub fn read_ledger(paths: &Paths) -> Ledger {
    let mut ledger = Ledger::default();
    match store::read(&paths.data) {
        Ok(accounts) => ledger.accounts = Arc::new(accounts),
        Err(fault) => ledger.accounts_fault = Some(fault),
    }
    ledger.accounts_set_aside = store::set_aside_in_place_of::<Accounts>(&paths.data);
    // Nothing is started from these. What is kept rests on the index, whose fault is told.
    ledger.records = Arc::new(store::read(&paths.state).unwrap_or_default());
    Arc::make_mut(&mut ledger.records).archive = Arc::new(store::read(&paths.state).unwrap_or_default());
    ledger.load_index(store::read(&paths.state));
    ledger
}

pub struct StateFiles {
    sessions: FileSlot<SavedSessions>,
    records: FileSlot<LaunchRecords>,
    has_read_records: bool,
    pub archive: FileSlot<Archive>,
    pub index: FileSlot<KeptIndex>,
    accounts: FileSlot<Accounts>,
    usage: FileSlot<Usage>,
    refused: FileSlot<RefusedRestores>,
    /// Files that have been set aside, of which nobody has been told yet.
    pub damage: Vec<String>,
}

impl StateFiles {
    pub fn new(paths: &Paths) -> Self {
        Self {
            sessions: FileSlot::new(&paths.state),
            records: FileSlot::new(&paths.state),
            has_read_records: false,
            archive: FileSlot::new(&paths.state),
            index: FileSlot::new(&paths.state),
            accounts: FileSlot::new(&paths.data),
            usage: FileSlot::new(&paths.state),
            refused: FileSlot::new(&paths.state),
            damage: Vec::new(),
        }
    }

    pub fn load_sessions(&mut self) -> Result<Arc<SavedSessions>, Unusable> {
        self.sessions.load(&mut self.damage)
    }

    /// The launch records that `ledger` comes with are newer than the files'.
    pub fn load_books(&mut self, mut ledger: Ledger) -> Books {
        self.load_accounts(&mut ledger);
        self.load_records(&mut ledger);
        self.load_index(&mut ledger);
        // The promise rests on neither of these.
        let usage = self.usage.load(&mut self.damage).unwrap_or_default();
        let refused = self.refused.load(&mut self.damage).unwrap_or_default();
        Books { ledger, usage, refused }
    }

    fn load_accounts(&mut self, ledger: &mut Ledger) {
        let read = self.accounts.load(&mut self.damage);
        ledger.accounts_fault = read.as_ref().err().cloned();
        ledger.accounts_set_aside = self.accounts.set_aside_in_its_place();
        // If the file has gone or was set aside, what this server holds is written again.
        if let Ok(accounts) = read
            && self.accounts.exists()
        {
            ledger.accounts = accounts;
        }
    }

    /// What this server has recorded since the file became unavailable is newer than the file.
    fn load_records(&mut self, ledger: &mut Ledger) {
        let takes_archive = !self.has_read_records || self.archive.fault.is_some();
        let read = self.records.load(&mut self.damage);
        ledger.records_fault = read.as_ref().err().cloned();
        if let Ok(on_disk) = read
            && !self.has_read_records
        {
            self.has_read_records = true;
            let ours = std::mem::replace(&mut ledger.records, on_disk);
            if !ours.panes.is_empty() {
                Arc::make_mut(&mut ledger.records).panes.extend(ours.panes.clone());
            }
        }
        match self.archive.load(&mut self.damage) {
            Ok(archive) if takes_archive => Arc::make_mut(&mut ledger.records).archive = archive,
            Ok(_) => {}
            Err(fault) => {
                ledger.records_fault.get_or_insert(fault);
            }
        }
    }

    fn load_index(&mut self, ledger: &mut Ledger) {
        let read = self.index.load(&mut self.damage);
        ledger.load_index(read.map(Arc::unwrap_or_clone));
    }

    /// Reads again any file that could not be read, or that is no longer as this server left it. Returns whether one was.
    pub fn refresh(&mut self, ledger: &mut Ledger) -> bool {
        ledger.accounts_set_aside.take_if(|aside| !aside.exists());
        let stale_accounts = self.accounts.is_stale(Some(&ledger.accounts));
        let stale_records = self.records.is_stale(None) || self.archive.is_stale(None);
        let stale_index = self.index.is_stale(ledger.index().ok());
        if stale_accounts {
            self.load_accounts(ledger);
        }
        if stale_records {
            self.load_records(ledger);
        }
        if stale_index {
            self.load_index(ledger);
        }
        stale_accounts || stale_records || stale_index
    }

    /// A file that has gone with its folder is written again, and is not taken for one that the user has emptied.
    pub fn forget_deleted(&mut self) {
        self.sessions.forget_if_deleted();
        self.records.forget_if_deleted();
        self.archive.forget_if_deleted();
        self.index.forget_if_deleted();
        self.usage.forget_if_deleted();
        self.refused.forget_if_deleted();
    }

    pub fn sessions_fault(&self) -> Option<String> {
        self.sessions.fault.as_ref().map(ToString::to_string)
    }

    /// In this order, a power cut between two writes leaves a keep standing, and never a pane without its record.
    pub fn plan_writes(&mut self, fleet: &Fleet, sessions: SavedSessions, with_index: bool) -> Vec<Write> {
        let ledger = &fleet.ledger;
        let index = match ledger.index() {
            Ok(index) if with_index => Some(index),
            _ => None,
        };
        let writes = [
            self.records.plan_write(&ledger.records),
            self.archive.plan_write(&ledger.records.archive),
            index.and_then(|index| self.index.plan_write(index)),
            self.accounts.plan_write(&ledger.accounts),
            self.sessions.plan_write(&Arc::new(sessions)),
            self.refused.plan_write(&fleet.refused),
            self.usage.plan_write(&fleet.usage),
        ];
        writes.into_iter().flatten().collect()
    }

    pub fn note(&mut self, results: &[Written]) {
        self.records.note(results);
        self.archive.note(results);
        self.index.note(results);
        self.accounts.note(results);
        self.sessions.note(results);
        self.refused.note(results);
        self.usage.note(results);
    }

    /// What is wrong with the files that the promise rests on.
    pub fn problems(&self) -> Vec<String> {
        let problems = [
            self.records.problem(),
            self.archive.problem(),
            self.index.problem(),
            self.accounts.problem(),
            self.sessions.problem(),
        ];
        problems.into_iter().flatten().collect()
    }

    /// Why one of the files that the promise rests on could not be written.
    pub fn failure(&self) -> Option<String> {
        let failures = [
            &self.records.failure,
            &self.archive.failure,
            &self.index.failure,
            &self.accounts.failure,
            &self.sessions.failure,
        ];
        failures.into_iter().find_map(Clone::clone)
    }

    pub fn has_any_failure(&self) -> bool {
        self.failure().is_some() || self.usage.failure.is_some() || self.refused.failure.is_some()
    }
}
