//! With `save_scrollback`, each pane's history is in a private file of its own, for after a reboot.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use crate::protocol::PaneId;
use crate::server::events::{Events, Jobs};
use crate::server::workspace::Workspace;
use crate::store::{self, Paths};
use crate::terminal::{History, LineReader};

/// Of one pane's newest lines.
const MAX_BYTES: usize = 4 << 20;
/// A stop writes on the loop, while a job may still be at it.
static WRITING: Mutex<()> = Mutex::new(());

pub struct ScrollbackFiles {
    /// The panes that may have a file. `None` until the folder has been looked at.
    kept: Option<BTreeSet<PaneId>>,
    is_writing: bool,
    has_failed: bool,
    jobs: Jobs<io::Result<()>>,
}

fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("scrollback")
}

/// A file that is missing or damaged gives an empty history.
pub fn saved_history(paths: &Paths, pane: PaneId, limit: usize) -> History {
    let read = || {
        let packed = store::read_without_waiting(&folder(paths).join(pane.0.to_string())).ok()?;
        String::from_utf8(lz4_flex::decompress(&packed, MAX_BYTES).ok()?).ok()
    };
    History::from_parts(limit, Vec::new(), 0, 0, &read().unwrap_or_default())
}

fn newest_lines(history: History) -> String {
    let mut reader = LineReader::new(history);
    let mut lines = Vec::new();
    let mut bytes = 0;
    for number in reader.lines().rev() {
        let line = reader.stored(number);
        bytes += line.len() + 1;
        if bytes > MAX_BYTES {
            break;
        }
        if !line.is_empty() || !lines.is_empty() {
            lines.push(format!("{line}\n"));
        }
    }
    lines.into_iter().rev().collect()
}

/// Also removes every file that is not of a pane that is `kept`.
fn write(folder: &Path, histories: BTreeMap<PaneId, History>, kept: &BTreeSet<PaneId>) -> io::Result<()> {
    let _alone = WRITING.lock();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let pane = entry.file_name().to_str().and_then(|name| name.parse().ok()).map(PaneId);
        if !pane.is_some_and(|pane| kept.contains(&pane)) {
            fs::remove_file(entry.path())?;
        }
    }
    for (pane, history) in histories.into_iter().filter(|(pane, _)| kept.contains(pane)) {
        let packed = lz4_flex::compress(newest_lines(history).as_bytes());
        store::write_atomically(&folder.join(pane.0.to_string()), &packed)?;
    }
    Ok(())
}

/// An agent draws its conversation anew, so its pane needs no file.
fn panes_to_keep(workspace: &Workspace) -> BTreeSet<PaneId> {
    if !workspace.config().save_scrollback {
        return BTreeSet::new();
    }
    let fleet = workspace.fleet();
    let popups = workspace.mux.popups();
    let open = fleet.ids_where(|pane| pane.agent.is_none()).into_iter().filter(|pane| !popups.contains(pane));
    open.chain(fleet.lingering.keys().copied()).collect()
}

impl ScrollbackFiles {
    pub fn new(events: &Events) -> Self {
        Self { kept: None, is_writing: false, has_failed: false, jobs: Jobs::new(events) }
    }

    /// Begins to write the histories that are due, and to remove those of panes that have closed.
    pub fn follow(&mut self, workspace: &mut Workspace) {
        if self.is_writing {
            return;
        }
        let folder = folder(&workspace.paths);
        let kept = panes_to_keep(workspace);
        let histories = std::mem::take(&mut workspace.ptys.news.to_save);
        let has_strays = match self.kept.replace(kept.clone()) {
            Some(before) => !before.is_subset(&kept),
            None => folder.exists(),
        };
        if has_strays || !histories.is_empty() {
            self.is_writing = true;
            self.jobs.begin(move || write(&folder, histories, &kept));
        }
    }

    pub fn take_done(&mut self, workspace: &mut Workspace) {
        let Some(written) = self.jobs.take_done() else { return };
        self.is_writing = false;
        if let Err(error) = &written
            && !self.has_failed
        {
            workspace.messages.announce(format!("The panes' history cannot be saved: {error}."), true);
        }
        self.has_failed = written.is_err();
        self.follow(workspace);
    }

    /// For a server that is stopping.
    pub fn write_now(workspace: &mut Workspace) {
        if !workspace.config().save_scrollback {
            return;
        }
        workspace.ptys.offer_all_histories();
        let histories = std::mem::take(&mut workspace.ptys.news.to_save);
        if let Err(error) = write(&folder(&workspace.paths), histories, &panes_to_keep(workspace)) {
            tracing::error!("cannot save the panes' history: {error}");
        }
    }
}
