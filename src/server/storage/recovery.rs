//! Takes over from a server that crashed or was upgraded, or else loads what was saved.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::SavedSessions;
use super::journal::{self, Decoded, Status, Stopped};
use crate::accounts::{Accounts, LaunchRecord};
use crate::keeper::link::{Exit, ToKeeper};
use crate::protocol::{PaneId, RunId};
use crate::server::Server;
use crate::server::panes::{Environments, Kind, Pane, Process};
use crate::store::MemoryFile;

const MEMO: &str = "server";
const MAX_MEMO_FILE: u64 = 256 << 10;

/// What a server leaves in memory for the next. It is written before anything is asked of the keeper, and it does not
/// depend on the disk, so a new server never meets a process that it knows nothing of.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    sessions: SavedSessions,
    records: BTreeMap<PaneId, LaunchRecord>,
    accounts: Arc<Accounts>,
    environments: Environments,
    pub named_config: Option<PathBuf>,
    /// The server checkpointed every pane and then stopped reading.
    handed_over: bool,
    /// Someone runs `events`, has been sent them all, and will come back for what happens meanwhile.
    has_readers: bool,
}

impl Notes {
    pub fn is_handed_over(&self) -> bool {
        self.handed_over
    }
}

#[derive(Default)]
pub struct Memo {
    file: Option<MemoryFile>,
    written: Option<Notes>,
    pub handing_over: bool,
}

/// What the keeper holds when a server starts.
#[derive(Default)]
pub struct Inheritance {
    /// By run: its label, pid, exit and pty.
    pub runs: BTreeMap<RunId, (String, u32, Option<Exit>, Option<OwnedFd>)>,
    pub files: BTreeMap<String, OwnedFd>,
    journals: BTreeMap<PaneId, Decoded>,
}

impl Inheritance {
    /// An error if there are notes, and this version cannot read them.
    pub fn take_notes(&mut self) -> anyhow::Result<Option<Notes>> {
        let Some(file) = self.files.remove(MEMO) else { return Ok(None) };
        Ok(MemoryFile::records(file)?.pop().map(|(_, bytes)| serde_json::from_slice(&bytes)).transpose()?)
    }

    /// Decodes the journal of each pane in the notes. Returns the panes whose journals cannot be read whole.
    pub fn read_journals(&mut self, notes: &Notes, scrollback: usize) -> Vec<PaneId> {
        let mut unreadable = Vec::new();
        for &id in notes.sessions.panes.keys() {
            let Some(file) = self.files.remove(&journal::name(id)) else { continue };
            let decoded = journal::read(file, scrollback);
            if !decoded.is_whole() {
                unreadable.push(id);
            }
            self.journals.insert(id, decoded);
        }
        unreadable
    }
}

impl Server {
    pub(super) fn write_memo(&mut self, sessions: &SavedSessions) {
        let notes = Notes {
            sessions: sessions.clone(),
            records: self.ledger.records.panes.clone(),
            accounts: Arc::clone(&self.ledger.accounts),
            environments: self.environments.lasting(),
            named_config: self.config_file.named.then(|| self.config_file.path.clone()),
            handed_over: self.saver.memo.handing_over,
            has_readers: self.feed.has_readers() && !self.has_reader_behind(),
        };
        let memo = &mut self.saver.memo;
        if memo.written.as_ref() == Some(&notes) {
            return;
        }
        let mut write = || -> std::io::Result<()> {
            let bytes = serde_json::to_vec(&notes)?;
            if let Some(file) = &mut memo.file {
                file.append(0, &[&bytes])?;
            }
            if memo.file.as_ref().is_none_or(|file| file.len() > MAX_MEMO_FILE.max(4 * bytes.len() as u64)) {
                let mut file = MemoryFile::create()?;
                file.append(0, &[&bytes])?;
                self.keeper.send(&ToKeeper::Hold { name: MEMO.into() }, Some(file.share()?));
                memo.file = Some(file);
            }
            Ok(())
        };
        match write() {
            Ok(()) => memo.written = Some(notes),
            Err(error) => tracing::warn!("cannot leave notes for the next server: {error}"),
        }
    }

    pub(in crate::server) fn set_handing_over(&mut self, handing_over: bool) {
        self.saver.memo.handing_over = handing_over;
        self.write_memo(&self.saved_sessions());
    }

    /// Builds the model. Nothing is read from a pty or sent to the keeper until the loop runs.
    pub(in crate::server) fn recover(&mut self, notes: Option<Notes>, mut inheritance: Inheritance) {
        self.load_ledger_with(notes.as_ref());
        let on_disk = self.load(|saver| &mut saver.sessions);
        let (is_takeover, handed_over) = (notes.is_some(), notes.as_ref().is_some_and(|notes| notes.handed_over));
        let had_readers = notes.as_ref().is_some_and(|notes| notes.has_readers && notes.handed_over);
        let SavedSessions { mux, panes, colors } = match notes {
            Some(notes) => {
                self.environments = notes.environments;
                notes.sessions
            }
            None => on_disk.as_deref().cloned().unwrap_or_default(),
        };
        (self.mux, self.palette) = (mux, colors);
        for (id, saved) in panes.into_iter().filter(|(id, _)| self.mux.window_of(*id).is_some()) {
            let mut pane = Pane::new(saved, Default::default(), self.config.scrollback, &self.palette);
            match pane.saved.kind {
                Kind::Command { .. } => pane.process = Process::AwaitsEnter,
                _ if pane.saved.sleeping => pane.fall_asleep(),
                _ => {}
            }
            self.panes.insert(id, pane);
        }
        self.panes.values_mut().for_each(Pane::look_at_branch);
        let orphans: Vec<PaneId> =
            self.ledger.records.panes.keys().copied().filter(|id| !self.panes.contains_key(id)).collect();
        for id in orphans {
            self.mux.reserve(id);
            // If the sessions cannot be read, their panes may yet come back.
            on_disk.iter().for_each(|_| self.ledger.close(id));
        }
        let exits = is_takeover.then(|| self.take_over(&mut inheritance, handed_over));
        self.begin_feed(had_readers);
        match exits {
            Some(exits) => {
                self.read_spool();
                exits.into_iter().for_each(|(run, exit)| self.on_exited(run, exit));
            }
            None => self.sweep_keeps(),
        }
        for (run, (.., exit, _)) in inheritance.runs {
            self.keeper.send(&if exit.is_some() { ToKeeper::Forget { run } } else { ToKeeper::End { run } }, None);
        }
        inheritance.files.into_keys().for_each(|name| self.keeper.send(&ToKeeper::Hold { name }, None));
        self.changed = true;
    }

    fn load_ledger_with(&mut self, notes: Option<&Notes>) {
        if let Some(notes) = notes {
            Arc::make_mut(&mut self.ledger.records).panes.clone_from(&notes.records);
        }
        self.load_ledger();
        if let Some(notes) = notes.filter(|_| self.ledger.accounts_fault.is_none()) {
            self.ledger.accounts = Arc::clone(&notes.accounts);
        }
    }

    /// Returns the processes that ended meanwhile.
    fn take_over(&mut self, inheritance: &mut Inheritance, handed_over: bool) -> Vec<(RunId, Exit)> {
        let mut exits = Vec::new();
        for id in self.panes.keys().copied().collect::<Vec<_>>() {
            let Decoded { terminal, status } = inheritance.journals.remove(&id).unwrap_or_default();
            let status = status.unwrap_or_default();
            let Some(pane) = self.panes.get_mut(&id) else { continue };
            if let Some(mut terminal) = terminal {
                terminal.set_palette(&self.palette);
                pane.terminal = terminal;
            }
            pane.plans = status.plans.clone();
            // Its status may be older than its process, but the keeper's label is not.
            let is_its = |run: &RunId, label: &String, exit: &Option<Exit>| {
                Some(*run) == status.run || (*label == id.to_string() && exit.is_none())
            };
            let own = inheritance.runs.extract_if(.., |run, (label, _, exit, _)| is_its(run, label, exit)).next();
            match own {
                Some((run, (_, pid, exit, pty))) => {
                    self.resume_process(id, run, pid, pty, status);
                    exits.extend(exit.map(|exit| (run, exit)));
                    if !handed_over {
                        self.ask_to_redraw(id);
                    }
                }
                None => self.resume_stopped(id, status),
            }
            self.record_status(id);
        }
        exits
    }

    fn resume_stopped(&mut self, id: PaneId, status: Status) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        match status.stopped {
            Some(Stopped::Refused(why)) => pane.process = Process::Refused(why),
            Some(Stopped::Exited(how)) => pane.process = Process::Exited(how),
            Some(Stopped::AwaitsEnter) => pane.process = Process::AwaitsEnter,
            // It was about to start.
            None => {
                self.environments.restoring |=
                    status.run.is_some() || pane.saved.kind.provider().is_some_and(|_| self.environments.any_given())
            }
        }
    }

    fn resume_process(&mut self, id: PaneId, run: RunId, pid: u32, pty: Option<OwnedFd>, status: Status) {
        if let Err(error) = self.adopt(id, run, pid, pty) {
            return tracing::error!("cannot take over {id}: {error}");
        }
        let is_current = status.run == Some(run);
        let typed = status.typed.filter(|_| is_current).map(|(run, pid, identity)| {
            identity.is_none_or(|identity| identity.is_alive()).then(|| self.watch_typed(id, run, pid).ok()).flatten()
        });
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.gateway_key = status.gateway_key;
        if is_current {
            pane.agent = status.agent.filter(|_| pane.saved.kind.provider().is_some());
        }
        if let Some(running) = pane.running_mut().filter(|_| is_current) {
            (running.then, running.unsent) = (status.then, status.unsent.into());
            running.then.iter().for_each(|_| self.keeper.send(&ToKeeper::End { run }, None));
        }
        match typed {
            Some(Some(typed)) => pane.typed = Some(typed),
            Some(None) => self.on_typed_agent_ended(id),
            None if pane.agent.is_none() && pane.saved.kind.provider().is_some() => self.linger(id, None),
            None => {}
        }
        self.inspect(id);
    }
}
