//! Writes the state files after every change, off the server's task, and tells those who wait when that is done.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::files::{SavedSessions, Stamp, stamp};
use super::recovery::Memo;
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::accounts::{Accounts, Archive, KeptIndex, LaunchRecords};
use crate::server::Server;
use crate::server::events::Timer;
use crate::store::{self, Document, Paths, Unusable};

const RETRY: Duration = Duration::from_secs(2);

const LARGE_INDEX_DELAY: Duration = Duration::from_secs(1);
const MAX_CHANGES_WAITING: usize = 100;

/// One state file.
pub struct Slot<D> {
    pub folder: PathBuf,
    pub on_disk: Arc<D>,
    pub stamp: Stamp,
    /// Why it cannot be read. It is then never written.
    pub fault: Option<Unusable>,
    pub has_been_read: bool,
    /// Why it could not be written.
    failure: Option<String>,
    is_being_written: bool,
}

impl<D: Document + PartialEq> Slot<D> {
    fn new(folder: &std::path::Path) -> Self {
        let (on_disk, stamp, fault, has_been_read, failure, is_being_written) = Default::default();
        Self { folder: folder.into(), on_disk, stamp, fault, has_been_read, failure, is_being_written }
    }

    fn holds(&self, current: &Arc<D>) -> bool {
        Arc::ptr_eq(&self.on_disk, current) || self.on_disk == *current
    }

    /// Whether to read it again. That must not undo a change to `current` that has yet to be written.
    pub fn is_stale(&self, current: Option<&Arc<D>>) -> bool {
        let is_changed = || {
            !self.is_being_written
                && stamp(&self.path()) != self.stamp
                && current.is_none_or(|current| self.holds(current))
        };
        matches!(self.fault, Some(Unusable::Unreadable(..) | Unusable::Corrupt(..))) || is_changed()
    }

    fn problem(&self) -> Option<String> {
        self.fault.as_ref().map(ToString::to_string).or(self.failure.clone())
    }
}

impl<D: Document> Slot<D> {
    pub fn path(&self) -> PathBuf {
        self.folder.join(D::FILE)
    }
}

type OnSaved = Box<dyn FnOnce(&mut Server, Option<String>)>;
/// Writes one file.
type Write = Box<dyn FnOnce() -> Written + Send>;
/// Notes how a write went.
type Written = Box<dyn FnOnce(&mut Saver) + Send>;

pub struct Saver {
    pub(super) sessions: Slot<SavedSessions>,
    pub(super) records: Slot<LaunchRecords>,
    pub(super) archive: Slot<Archive>,
    pub(super) index: Slot<KeptIndex>,
    /// When a large index is next written.
    index_due: Option<Instant>,
    pub(super) accounts: Slot<Accounts>,
    pub(super) usage: Slot<Usage>,
    pub(super) refused: Slot<RefusedRestores>,
    pub(super) memo: Memo,
    /// Files that were set aside, which the next command is told of.
    pub untold: Vec<String>,
    waiting: Vec<OnSaved>,
    /// Those who wait for the writes that are under way.
    in_flight: Option<Vec<OnSaved>>,
}

impl Saver {
    pub fn new(paths: &Paths) -> Self {
        let state = &paths.state;
        let (memo, untold, waiting, in_flight) = Default::default();
        let (sessions, records, index, usage, refused) =
            (Slot::new(state), Slot::new(state), Slot::new(state), Slot::new(state), Slot::new(state));
        Self {
            sessions,
            records,
            index,
            archive: Slot::new(state),
            index_due: None,
            accounts: Slot::new(&paths.data),
            usage,
            refused,
            memo,
            untold,
            waiting,
            in_flight,
        }
    }

    /// What is wrong with the files that the promise rests on.
    pub fn problems(&self) -> Vec<String> {
        [
            self.records.problem(),
            self.archive.problem(),
            self.index.problem(),
            self.accounts.problem(),
            self.sessions.problem(),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn failure(&self) -> Option<String> {
        [
            &self.records.failure,
            &self.archive.failure,
            &self.index.failure,
            &self.accounts.failure,
            &self.sessions.failure,
        ]
        .into_iter()
        .find_map(Clone::clone)
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_none() && self.waiting.is_empty()
    }

    fn plan<D: Document + PartialEq + Send + Sync + 'static>(
        &mut self,
        slot: fn(&mut Self) -> &mut Slot<D>,
        current: &Arc<D>,
    ) -> Option<Write> {
        let own = slot(self);
        if own.fault.is_some() {
            return None;
        }
        let document = Arc::clone(current);
        if own.holds(current) && own.failure.is_none() {
            own.on_disk = document;
            return None;
        }
        own.is_being_written = true;
        let path = own.path();
        Some(Box::new(move || {
            let written = store::encode(&*document)
                .and_then(|bytes| store::write_atomically(&path, &bytes))
                .map(|()| stamp(&path));
            Box::new(move |saver| {
                let own = slot(saver);
                (own.is_being_written, own.failure) =
                    (false, written.as_ref().err().map(|error| format!("cannot save {}: {error}", path.display())));
                if let Ok(stamp) = written {
                    (own.on_disk, own.stamp) = (document, stamp);
                }
            })
        }))
    }
}

impl Server {
    /// Calls `then` once everything as it is now is on disk, or with the reason why it is not.
    pub(in crate::server) fn when_saved(&mut self, then: impl FnOnce(&mut Self, Option<String>) + 'static) {
        self.saver.waiting.push(Box::new(then));
        self.changed = true;
    }

    pub(in crate::server) fn save(&mut self) {
        let sessions = self.saved_sessions();
        self.write_memo(&sessions);
        if self.saver.in_flight.is_some() || (self.timers.is_set(Timer::SaveAgain) && self.saver.waiting.is_empty()) {
            return;
        }
        self.advance_archiving();
        let (changes_written, writes_index) = (self.ledger.changes_waiting(), self.is_index_due());
        let (sessions, saver, ledger) = (Arc::new(self.with_lingering(sessions)), &mut self.saver, &self.ledger);
        // In this order, a power cut between two of them leaves a keep standing and never a pane without its record.
        let writes = [
            saver.plan(|saver| &mut saver.records, &ledger.records),
            saver.plan(|saver| &mut saver.archive, &ledger.records.archive),
            ledger.index().ok().filter(|_| writes_index).and_then(|index| saver.plan(|saver| &mut saver.index, index)),
            saver.plan(|saver| &mut saver.accounts, &ledger.accounts),
            saver.plan(|saver| &mut saver.sessions, &sessions),
            saver.plan(|saver| &mut saver.refused, &self.refused),
            saver.plan(|saver| &mut saver.usage, &self.usage),
        ];
        let (writes, waiting): (Vec<Write>, _) =
            (writes.into_iter().flatten().collect(), std::mem::take(&mut saver.waiting));
        let on_saved = move |server: &mut Self, results| {
            server.on_saved(results);
            if writes_index && server.saver.index.failure.is_none() {
                server.ledger.index_is_saved(changes_written);
            }
        };
        if writes.is_empty() && !(writes_index && changes_written > 0 && ledger.index_fault().is_none()) {
            return waiting.into_iter().for_each(|then| then(self, None));
        }
        saver.in_flight = Some(waiting);
        self.events.offload(|| writes.into_iter().map(|write| write()).collect(), on_saved);
    }

    /// While the launch records hold its changes, nobody has to wait for a large index.
    fn is_index_due(&mut self) -> bool {
        let (waiting, now) = (self.ledger.changes_waiting(), Instant::now());
        let may_wait = (1..MAX_CHANGES_WAITING).contains(&waiting)
            && self.phase.is_serving()
            && self.ledger.records_fault.is_none()
            && self.ledger.index().is_ok_and(|index| index.is_large());
        let left = may_wait
            .then(|| self.saver.index_due.get_or_insert(now + LARGE_INDEX_DELAY).checked_duration_since(now))
            .flatten();
        match left {
            Some(left) => self.timers.set(Timer::SaveIndex, left),
            None => self.saver.index_due = None,
        }
        left.is_none()
    }

    /// In two saves, so that each record is in one file or the other whenever the power goes.
    fn advance_archiving(&mut self) {
        if self.ledger.records_fault.is_none()
            && self.ledger.records.is_due_for_archiving()
            && self.saver.archive.holds(&self.ledger.records.archive)
        {
            let records = Arc::make_mut(&mut self.ledger.records);
            if !records.drop_archived() {
                records.copy_to_archive();
            }
        }
    }

    fn on_saved(&mut self, results: Vec<Written>) {
        let before = self.saver.failure();
        results.into_iter().for_each(|note| note(&mut self.saver));
        let failure = self.saver.failure();
        match (&before, &failure) {
            (None, Some(failure)) => {
                tracing::error!("{failure}");
                self.announce(&format!("{failure}. Everything goes on, and is saved as soon as that works."), true);
            }
            (Some(_), None) => self.log_message("Everything is saved again."),
            _ => {}
        }
        if failure.is_some() || self.saver.usage.failure.is_some() || self.saver.refused.failure.is_some() {
            self.timers.set(Timer::SaveAgain, RETRY);
        }
        self.changed = true;
        self.saver.in_flight.take().into_iter().flatten().for_each(|then| then(self, failure.clone()));
    }
}
