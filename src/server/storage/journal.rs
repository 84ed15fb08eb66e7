//! A pane's memory file: its packed history, checkpoints of its screen, and its status.

use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::Agent;
use crate::host::process::Identity;
use crate::keeper::link::ToKeeper;
use crate::protocol::{PaneId, RunId};
use crate::server::Server;
use crate::server::agents::Plans;
use crate::server::events::Timer;
use crate::server::panes::{AfterEnd, Pane, Process};
use crate::store::MemoryFile;
use crate::terminal::{Block, History, Modes, Packed, Shelf, Snapshot, Terminal};

const BLOCK: u8 = 1;
const SCREEN: u8 = 2;
const STATUS: u8 = 3;
/// The file is written anew once it holds this much that is out of date.
const MAX_STALE_BYTES: u64 = 96 << 10;
/// No lz4 block unpacks to more than this many times its size.
const MAX_LZ4_RATIO: usize = 255;

/// A hidden pane that has been quiet for this long has its screen packed.
pub const QUIET: Duration = Duration::from_millis(300);
const TRIM_DELAY: Duration = Duration::from_millis(100);

impl Shelf for std::fs::File {
    fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.read_exact_at(&mut bytes, place.start).map(|()| bytes)
    }
}

#[derive(Default)]
pub struct Journal {
    file: Option<MemoryFile>,
    /// The end of the newest block that is in the file.
    last_line: u64,
    modes: Modes,
    /// The length of the file if it held nothing out of date.
    needed: u64,
}

impl Journal {
    pub fn modes_differ(&self, modes: &Modes) -> bool {
        self.modes != *modes
    }
}

#[derive(Serialize, Deserialize)]
struct Screen {
    snapshot: Snapshot,
    first_line: u64,
    tail_start: u64,
    tail: String,
}

/// All that a new server must know of a pane, besides its screen and what `sessions.json` holds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub run: Option<RunId>,
    pub stopped: Option<Stopped>,
    pub then: Option<AfterEnd>,
    modes: Modes,
    pub agent: Option<Agent>,
    pub typed: Option<(RunId, u32, Option<Identity>)>,
    pub plans: Plans,
    pub gateway_key: Option<String>,
    /// Only at an upgrade.
    pub unsent: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Stopped {
    AwaitsEnter,
    Refused(String),
    Exited(String),
}

fn status_of(pane: &Pane, with_input: bool) -> Status {
    let stopped = match &pane.process {
        Process::AwaitsEnter => Some(Stopped::AwaitsEnter),
        Process::Refused(why) => Some(Stopped::Refused(why.clone())),
        Process::Exited(how) => Some(Stopped::Exited(how.clone())),
        _ => None,
    };
    Status {
        run: pane.run(),
        stopped,
        then: pane.running().and_then(|running| running.then.clone()),
        modes: pane.terminal.modes().clone(),
        agent: pane.agent.clone(),
        typed: pane.typed.as_ref().map(|typed| (typed.run, typed.pid, typed.identity.clone())),
        plans: pane.plans.clone(),
        gateway_key: pane.gateway_key.clone(),
        unsent: pane.running().filter(|_| with_input).map(|running| running.unsent.clone().into()).unwrap_or_default(),
    }
}

pub fn name(pane: PaneId) -> String {
    pane.to_string()
}

fn append_packed(file: &mut MemoryFile, kind: u8, record: &impl Serialize) -> io::Result<u64> {
    file.append(kind, &[&lz4_flex::compress_prepend_size(&serde_json::to_vec(record)?)])
}

fn unpack<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(&lz4_flex::decompress_size_prepended(bytes).ok()?).ok()
}

/// Returns the file if it is a new one, which the keeper must be given.
fn checkpoint(pane: &mut Pane, with_input: bool) -> io::Result<Option<OwnedFd>> {
    let (snapshot, status) = (pane.terminal.snapshot(), status_of(pane, with_input));
    let mut journal = std::mem::take(&mut pane.journal);
    // A resize can take lines back out of history, and the file must not hold two versions of one.
    let newest_shelved =
        pane.terminal.history().blocks().filter(|block| matches!(block.packed, Packed::Shelved(..))).last();
    let is_continued = newest_shelved.map_or(0, |block| block.lines.end) == journal.last_line;
    let usable = journal
        .file
        .take()
        .filter(|file| is_continued && file.len() <= journal.needed + journal.needed / 8 + MAX_STALE_BYTES);
    let is_new = usable.is_none();
    let mut file = usable.map_or_else(MemoryFile::create, Ok)?;
    pane.terminal.shelve_history(|Block { lines, unpacked_len, packed }| {
        if matches!(packed, Packed::Shelved(..)) && !is_new {
            return Ok(None);
        }
        file.append(
            BLOCK,
            &[
                &lines.start.to_be_bytes(),
                &lines.end.to_be_bytes(),
                &(*unpacked_len as u64).to_be_bytes(),
                &packed.bytes()?,
            ],
        )?;
        Ok(Some(Packed::Shelved(file.file().clone(), file.len() - packed.size()..file.len())))
    })?;
    let history = pane.terminal.history();
    let (tail_start, tail) = history.tail();
    let screen = Screen { snapshot, first_line: history.lines().start, tail_start, tail: tail.into() };
    let latest = append_packed(&mut file, SCREEN, &screen)? + append_packed(&mut file, STATUS, &status)?;
    let shared = is_new.then(|| file.share()).transpose()?;
    let needed = latest + history.blocks().map(|block| block.packed.size()).sum::<u64>();
    pane.journal = Journal {
        file: Some(file),
        last_line: history.blocks().last().map_or(0, |block| block.lines.end),
        modes: status.modes,
        needed,
    };
    Ok(shared)
}

/// What a pane's file held. Each half can be lost alone.
#[derive(Default)]
pub struct Decoded {
    /// As of its last checkpoint, with the modes of its last status.
    pub terminal: Option<Terminal>,
    pub status: Option<Status>,
}

impl Decoded {
    pub fn is_whole(&self) -> bool {
        self.terminal.is_some() && self.status.is_some()
    }
}

pub fn read(descriptor: OwnedFd, scrollback: usize) -> Decoded {
    let Ok(records) = MemoryFile::records(descriptor) else { return Decoded::default() };
    let status = read_last::<Status>(&records, STATUS);
    let terminal = read_terminal(&records, status.as_ref(), scrollback);
    Decoded { terminal, status }
}

fn read_last<T: serde::de::DeserializeOwned>(records: &[(u8, Vec<u8>)], wanted: u8) -> Option<T> {
    let (_, bytes) = records.iter().rfind(|(kind, _)| *kind == wanted)?;
    unpack(bytes)
}

fn read_terminal(records: &[(u8, Vec<u8>)], status: Option<&Status>, scrollback: usize) -> Option<Terminal> {
    let mut screen = read_last::<Screen>(records, SCREEN)?;
    let blocks = records.iter().filter(|(kind, _)| *kind == BLOCK).map(|(_, bytes)| read_block(bytes));
    let blocks = blocks.collect::<Option<Vec<Block>>>()?;
    let history = History::from_parts(scrollback, blocks, screen.first_line, screen.tail_start, &screen.tail);
    if let Some(status) = status {
        screen.snapshot.set_modes(status.modes.clone());
    }
    Some(Terminal::restore(&screen.snapshot, history))
}

/// The block is unpacked once here, because later a damaged one would only read as empty lines.
fn read_block(bytes: &[u8]) -> Option<Block> {
    let (header, packed) = bytes.split_first_chunk::<24>()?;
    let number = |index: usize| u64::from_be_bytes(header.as_chunks().0[index]);
    let unpacked_len = number(2) as usize;
    if unpacked_len > packed.len() * MAX_LZ4_RATIO {
        return None;
    }
    let text = lz4_flex::decompress(packed, unpacked_len).ok()?;
    str::from_utf8(&text).ok()?;
    Some(Block { lines: number(0)..number(1), unpacked_len, packed: Packed::Held(packed.into()) })
}

impl Server {
    pub(in crate::server) fn checkpoint(&mut self, id: PaneId, with_input: bool) -> io::Result<()> {
        if let Some(file) = self.panes.get_mut(&id).map_or(Ok(None), |pane| checkpoint(pane, with_input))? {
            self.keeper.send(&ToKeeper::Hold { name: name(id) }, Some(file));
        }
        Ok(())
    }

    pub(in crate::server) fn on_checkpoint_due(&mut self, id: PaneId) {
        if let Err(error) = self.checkpoint(id, false) {
            tracing::warn!("cannot checkpoint {id}: {error}");
        }
        self.inspect(id);
    }

    /// A pane that has gone quiet is put away at once, and not at its next checkpoint.
    pub(in crate::server) fn pack_if_quiet(&mut self, id: PaneId) {
        let is_shown = self.mux.window_of(id).is_some_and(|(_, window)| self.is_shown(window.id));
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| !is_shown && !pane.terminal.is_packed()) else { return };
        // One that wakes again soon, as a clock or a slow spinner does, is left alone for longer each time.
        let patience = QUIET * (1 << pane.packs_undone.min(8));
        if let Some(left) = pane.last_output.and_then(|at| patience.checked_sub(at.elapsed())) {
            return self.timers.set(Timer::Pack(id), left);
        }
        pane.terminal.pack();
        if self.timers.is_set(Timer::Checkpoint(id)) {
            self.timers.cancel(Timer::Checkpoint(id));
            self.on_checkpoint_due(id);
        }
        self.trim_soon();
    }

    /// After work that has freed much memory.
    pub(in crate::server) fn trim_soon(&mut self) {
        self.timers.set_within(Timer::Trim, TRIM_DELAY);
    }

    /// At once, since a mode or a state that a crash lost could not be drawn again.
    pub(in crate::server) fn record_status(&mut self, id: PaneId) {
        self.publish(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let (status, journal) = (status_of(pane, false), &mut pane.journal);
        let has_room = |file: &&mut MemoryFile| file.len() <= journal.needed + journal.needed / 8 + 2 * MAX_STALE_BYTES;
        if journal.file.as_mut().filter(has_room).is_some_and(|file| append_packed(file, STATUS, &status).is_ok()) {
            journal.modes = status.modes;
        } else if let Err(error) = self.checkpoint(id, false) {
            tracing::warn!("cannot record the status of {id}: {error}");
        }
    }

    pub(in crate::server) fn drop_journal(&mut self, id: PaneId) {
        self.keeper.send(&ToKeeper::Hold { name: name(id) }, None);
    }
}
