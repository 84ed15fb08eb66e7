//! What a server leaves in memory for the next.
//!
//! It is written before anything is asked of the keeper, typed or answered, and it does not depend on the disk. So a new
//! server never meets a process that it knows nothing of, and never does anything twice.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::SavedSessions;
use super::first_memo::FirstMemo;
use crate::accounts::{Accounts, LaunchRecord};
use crate::mux::{Mux, Options, Session};
use crate::protocol::{PaneId, VERSION};
use crate::server::workspace::{Environments, Workspace};
use crate::store::{LastJson, MemoryFile};
use crate::supervisor::Affairs;
use crate::terminal::Palette;

/// The name under which the keeper holds it.
pub const MEMO: &str = "server";
/// Version 1 is `FirstMemo`, and does not say so.
const MEMO_VERSION: u64 = 2;
const MAX_FILE_BYTES: u64 = 256 << 10;
/// How much longer than the last a memo may be before its buffer has to grow.
const ROOM_TO_GROW: usize = 4 << 10;

/// How a server stood when it last wrote.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Parting {
    /// It checkpointed every pane and then stopped reading.
    pub handed_over: bool,
    /// Someone runs `events`, has been sent them all, and will come back for what happens meanwhile.
    pub has_readers: bool,
    /// Events whose hooks it has not begun. It writes them only as it hands over, when it is sure to begin no more.
    pub waiting_hooks: Vec<serde_json::Value>,
}

/// As it is read.
#[derive(Deserialize)]
pub struct Memo {
    /// Version 0.1.0 cannot read this field, and so declines to take over.
    pub sessions: Mux,
    pub affairs: Affairs,
    pub records: BTreeMap<PaneId, LaunchRecord>,
    pub accounts: Arc<Accounts>,
    pub environments: Environments,
    #[serde(default)]
    pub options: Options,
    pub left_places: Vec<(PaneId, Session)>,
    pub colors: Palette,
    pub named_config: Option<PathBuf>,
    /// The config that was in use.
    #[serde(default)]
    pub config_text: Option<Arc<str>>,
    pub parting: Parting,
}

impl Memo {
    /// For the first server of a keeper, which has only the files to go by.
    pub fn of_saved(saved: SavedSessions) -> Self {
        Self {
            affairs: Affairs::restored(saved.placed_panes()),
            sessions: saved.mux,
            records: BTreeMap::new(),
            accounts: Arc::default(),
            environments: Environments::default(),
            options: Options::default(),
            left_places: Vec::new(),
            colors: saved.colors,
            named_config: None,
            config_text: None,
            parting: Parting::default(),
        }
    }

    /// A crash can come between a pane's getting its place and the supervisor's hearing of it. Its command runs again.
    pub fn drop_empty_places(&mut self) {
        let placed: Vec<PaneId> = self.sessions.panes().map(|(_, _, id)| id).chain(self.sessions.popups()).collect();
        for id in placed {
            if !self.affairs.fleet.panes.contains_key(&id) {
                self.sessions.remove_pane(id);
            }
        }
    }
}

/// As it is written.
#[derive(Serialize)]
struct MemoOf<'a> {
    version: u64,
    sessions: &'a RawValue,
    affairs: &'a Affairs,
    records: &'a BTreeMap<PaneId, LaunchRecord>,
    accounts: &'a Accounts,
    environments: &'a Environments,
    options: &'a Options,
    left_places: &'a [(PaneId, Session)],
    colors: &'a Palette,
    named_config: Option<&'a Path>,
    config_text: Option<&'a str>,
    parting: Parting,
}

/// A memo of any version that has been released.
pub enum LeftMemo {
    First(Box<FirstMemo>),
    Current(Box<Memo>),
}

impl LeftMemo {
    /// An error if this version cannot read it.
    pub fn read(file: OwnedFd) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct MemoHeader {
            version: Option<u64>,
        }
        let Some((_, bytes)) = MemoryFile::records(file)?.pop() else { bail!("it is empty") };
        let Some(version) = serde_json::from_slice::<MemoHeader>(&bytes)?.version else {
            return Ok(Self::First(serde_json::from_slice(&bytes)?));
        };
        ensure!(version == MEMO_VERSION, "it was written by a newer orca-tui than {VERSION}");
        Ok(Self::Current(serde_json::from_slice(&bytes)?))
    }

    pub fn panes(&self) -> Vec<PaneId> {
        match self {
            Self::First(memo) => memo.sessions.panes.keys().copied().collect(),
            Self::Current(memo) => memo.affairs.fleet.panes.keys().copied().collect(),
        }
    }
}

/// The file that is being written. Its last whole record counts.
#[derive(Default)]
pub struct MemoFile {
    file: Option<MemoryFile>,
    sessions: LastJson<Mux>,
    written: Vec<u8>,
}

impl MemoFile {
    /// Returns the file if it is a new one, which the keeper must be given.
    pub fn write(&mut self, workspace: &Workspace, parting: Parting) -> io::Result<Option<OwnedFd>> {
        let config = &workspace.config_file;
        let memo = MemoOf {
            version: MEMO_VERSION,
            sessions: self.sessions.of(&workspace.mux)?,
            affairs: workspace.supervisor().affairs(),
            records: &workspace.ledger().records.panes,
            accounts: &workspace.ledger().accounts,
            environments: &workspace.environments,
            options: &workspace.options,
            left_places: &workspace.left_places,
            colors: workspace.ptys.palette(),
            named_config: config.named.then_some(&config.path),
            config_text: config.last_good.as_deref(),
            parting,
        };
        let mut bytes = Vec::with_capacity(self.written.len() + ROOM_TO_GROW);
        serde_json::to_writer(&mut bytes, &memo)?;
        if bytes == self.written {
            return Ok(None);
        }
        // Until the keeper has a new file, the old one is what counts.
        if self.file.as_mut().is_some_and(|file| file.append(0, &[&bytes]).is_err()) {
            // Under a limit on the size of files, a new one may still have room.
            self.file = None;
        }
        let mut shared = None;
        if self.file.as_ref().is_none_or(|file| file.len() > MAX_FILE_BYTES.max(4 * bytes.len() as u64)) {
            let mut file = MemoryFile::create()?;
            file.append(0, &[&bytes])?;
            shared = Some(file.share()?);
            self.file = Some(file);
        }
        self.written = bytes;
        Ok(shared)
    }
}
