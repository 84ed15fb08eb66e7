//! What the server keeps: state files for after a reboot, and a memo for after its own crash or upgrade.

mod files;
mod first_memo;
mod holder;
mod memo;
mod scrollback;
mod sessions;
mod slot;

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::events::{Events, Jobs, Timers};
use super::workspace::Workspace;
use crate::accounts::Ledger;
use crate::agents::wrappers;
use crate::keeper::lock;
use crate::protocol::message::Report;
use crate::store::{self, Paths};
use crate::supervisor::Input;
pub use files::{StateFiles, read_ledger};
pub use first_memo::FirstStatus;
use holder::Holder;
use memo::MemoFile;
pub use memo::{LeftMemo, MEMO, Memo, Parting};
pub use scrollback::{ScrollbackFiles, saved_history};
pub use sessions::SavedSessions;
use slot::Written;

/// The name under which the keeper holds a lock that was taken again.
pub const LOCK: &str = "lock";
const RETRY: Duration = Duration::from_secs(2);
const LARGE_INDEX_DELAY: Duration = Duration::from_secs(1);
const MAX_CHANGES_WAITING: usize = 100;

/// Writes the state files after every change, off the loop.
pub struct Storage {
    files: StateFiles,
    memo: MemoFile,
    /// Why the memo is out of date.
    pub memo_failure: Option<String>,
    holder: Holder,
    scrollback: ScrollbackFiles,
    /// Files that were set aside, which the next command is told of.
    pub untold: Vec<String>,
    /// The latest mark that has been given out, and the latest that a save has covered.
    asked: SaveMark,
    covered: SaveMark,
    in_flight: Option<Save>,
    /// When a large index is next written.
    index_due: Option<Instant>,
    jobs: Jobs<Vec<Written>>,
    timers: Timers<SaveTimer>,
}

/// Stands for everything as it was at one moment.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SaveMark(u64);

/// The writes that are under way.
struct Save {
    mark: SaveMark,
    /// How many waiting changes the index is being written with.
    index_changes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SaveTimer {
    Retry,
    Index,
}

impl Storage {
    pub fn new(files: StateFiles, events: &Events) -> Self {
        Self {
            files,
            memo: MemoFile::default(),
            memo_failure: None,
            holder: Holder::new(events),
            scrollback: ScrollbackFiles::new(events),
            untold: Vec::new(),
            asked: SaveMark::default(),
            covered: SaveMark::default(),
            in_flight: None,
            index_due: None,
            jobs: Jobs::new(events),
            timers: Timers::default(),
        }
    }

    /// What is wrong with the files that the promise rests on.
    pub fn problems(&self) -> Vec<String> {
        self.files.problems()
    }

    pub fn has_problems(&self) -> bool {
        !self.problems().is_empty()
    }

    /// If the state folder has been deleted, takes its lock again, and has everything saved anew.
    pub fn reclaim_folder(&mut self, workspace: &mut Workspace) {
        if workspace.paths.lock().exists() {
            return;
        }
        self.files.forget_deleted();
        match lock::acquire(&workspace.paths, workspace.ptys.keeper.pid) {
            Ok(Some(lock)) => {
                workspace.ptys.keeper.hold(LOCK.into(), Some(lock.into()));
                workspace.is_changed = true;
                let binary = &workspace.supervisor().settings().binary;
                if let Err(error) = wrappers::put_back(binary, &workspace.paths.state, &workspace.ledger().accounts) {
                    let risk = "An agent that is started in a pane may run on the CLI's own login";
                    workspace.messages.announce(format!("{risk}, since its links were deleted: {error}."), true);
                }
            }
            Ok(None) => tracing::error!("another keeper has taken the state folder"),
            Err(error) => tracing::error!("cannot lock the state folder: {error}"),
        }
    }

    /// Why the sessions are not being saved, though no write has failed.
    pub fn sessions_fault(&self) -> Option<String> {
        self.files.sessions_fault()
    }

    /// Reads again the files that something else has changed, before a decision rests on them.
    pub fn refresh(&mut self, workspace: &mut Workspace) {
        self.reclaim_folder(workspace);
        if self.files.refresh(workspace.ledger_for_storage()) {
            workspace.post(Input::Due);
        }
        self.report_damage(workspace);
    }

    pub fn report_damage(&mut self, workspace: &mut Workspace) {
        for report in self.files.damage.drain(..) {
            workspace.messages.announce(report.clone(), true);
            self.untold.push(report);
        }
    }

    /// Then sends what is queued for the keeper, which so never has a process that the memo does not name.
    pub fn write_memo(&mut self, workspace: &mut Workspace, parting: Parting) {
        let failed_before = self.memo_failure.take().is_some();
        match self.memo.write(workspace, parting) {
            Ok(Some(file)) => workspace.ptys.keeper.hold(MEMO.into(), Some(file)),
            Ok(None) => {}
            Err(error) => {
                let failure = format!("cannot leave a memo for the next server: {error}");
                if !failed_before {
                    tracing::error!("{failure}");
                    workspace.messages.announce(
                        format!("{failure}. Until that works, a crash would undo what is done meanwhile."),
                        true,
                    );
                }
                self.memo_failure = Some(failure);
            }
        }
        workspace.ptys.keeper.flush();
    }

    /// For waiting until the next save is over. That begins once the supervisor has taken all that has been posted.
    pub fn mark(&mut self) -> SaveMark {
        self.asked.0 += 1;
        self.asked
    }

    /// `None` until a save has covered the mark. An error says why not everything is on disk.
    pub fn result(&self, mark: SaveMark) -> Option<Result<(), String>> {
        if mark > self.covered {
            return None;
        }
        // After a crash, an old memo would undo what the files say.
        Some(self.files.failure().or(self.memo_failure.clone()).map_or(Ok(()), Err))
    }

    /// Whether somebody waits for a save.
    pub fn is_awaited(&self) -> bool {
        self.asked > self.covered
    }

    /// Whether that save could begin now.
    pub fn is_wanted(&self) -> bool {
        self.is_awaited() && self.in_flight.is_none()
    }

    pub fn is_idle(&self) -> bool {
        self.asked == self.covered && self.in_flight.is_none()
    }

    /// Begins to write the files that no longer hold what they should.
    pub fn save(&mut self, workspace: &mut Workspace) {
        self.holder.follow(workspace.fleet());
        self.scrollback.follow(workspace);
        if self.in_flight.is_some() || (self.timers.is_set(SaveTimer::Retry) && !self.is_wanted()) {
            return;
        }
        if self.files.failure().is_none() {
            self.reclaim_folder(workspace);
        }
        self.advance_archiving(workspace.ledger_for_storage());
        let with_index = self.is_index_due(workspace);
        let ledger = workspace.ledger();
        let index_changes = if with_index && ledger.index_fault().is_none() { ledger.changes_waiting() } else { 0 };
        let writes = self.files.plan_writes(workspace.fleet(), SavedSessions::of(workspace), with_index);
        if writes.is_empty() && index_changes == 0 {
            self.covered = self.asked;
            return;
        }
        self.in_flight = Some(Save { mark: self.asked, index_changes });
        self.jobs.begin(|| writes.into_iter().map(|write| write()).collect());
    }

    /// While the launch records hold its changes, nobody has to wait for a large index.
    fn is_index_due(&mut self, workspace: &Workspace) -> bool {
        let ledger = workspace.ledger();
        let may_wait = (1..MAX_CHANGES_WAITING).contains(&ledger.changes_waiting())
            && !workspace.is_stopping
            && ledger.records_fault.is_none()
            && ledger.index().is_ok_and(|index| index.is_large());
        let now = Instant::now();
        if may_wait
            && let Some(left) = self.index_due.get_or_insert(now + LARGE_INDEX_DELAY).checked_duration_since(now)
        {
            self.timers.set(SaveTimer::Index, left);
            return false;
        }
        self.index_due = None;
        true
    }

    /// In two saves, so that each record is in one file or the other whenever the power goes.
    fn advance_archiving(&self, ledger: &mut Ledger) {
        if ledger.records_fault.is_none()
            && ledger.records.is_due_for_archiving()
            && self.files.archive.holds(&ledger.records.archive)
        {
            let records = Arc::make_mut(&mut ledger.records);
            if !records.drop_archived() {
                records.copy_to_archive();
            }
        }
    }

    /// Takes the results of the save that was under way, if it is over.
    pub fn take_done(&mut self, workspace: &mut Workspace) {
        self.holder.take_done(workspace.fleet());
        self.scrollback.take_done(workspace);
        let Some(results) = self.jobs.take_done() else { return };
        let Some(save) = self.in_flight.take() else { return };
        let failed_before = self.files.failure().is_some();
        self.files.note(&results);
        self.covered = save.mark;
        if self.files.index.failure.is_none() {
            workspace.ledger_for_storage().index_is_saved(save.index_changes);
        }
        match self.files.failure() {
            Some(failure) if !failed_before => {
                tracing::error!("{failure}");
                let text = format!("{failure}. Everything goes on, and is saved as soon as that works.");
                workspace.messages.announce(text, true);
            }
            None if failed_before => workspace.messages.mention("Everything is saved again."),
            _ => {}
        }
        if self.files.has_any_failure() {
            self.timers.set(SaveTimer::Retry, RETRY);
        }
        // Whatever changed meanwhile is saved next.
        workspace.is_changed = true;
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub fn fire_timers(&mut self, now: Instant, workspace: &mut Workspace) {
        while self.timers.take_due(now).is_some() {
            workspace.is_changed = true;
        }
        if !workspace.ptys.news.to_save.is_empty() {
            self.scrollback.follow(workspace);
        }
    }
}

/// Takes the reports that hooks left while no server ran, in the order they were made.
pub fn take_spooled(paths: &Paths) -> Vec<Report> {
    // Mostly there is no such folder. A report that is lost leaves a state out of date until the next one.
    let entries = fs::read_dir(Paths::spool_of(&paths.state)).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|kind| kind == "report"));
    files.sort();
    let mut reports = Vec::new();
    for file in files {
        if let Ok(bytes) = store::read_without_waiting(&file)
            && let Ok(report) = serde_json::from_slice(&bytes)
        {
            reports.push(report);
        }
        let _ = fs::remove_file(file);
    }
    reports
}
