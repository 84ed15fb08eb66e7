//! The server's start: it takes over from one that crashed or was upgraded, or else loads what was saved.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail};

use super::Server;
use super::ending::{Phase, inode};
use super::signals::Signals;
use crate::accounts::Ledger;
use crate::agents::registry;
use crate::config::{Config, ConfigFile};
use crate::host::process::{self, Identity};
use crate::images::ImageStore;
use crate::keeper::link::ToKeeper;
use crate::protocol::{Failure, PaneId, VERSION};
use crate::server::clients::Clients;
use crate::server::commands::Desk;
use crate::server::connections::Connections;
use crate::server::events::Events;
use crate::server::feed::Feed;
use crate::server::holders::Holders;
use crate::server::ptys::{
    Greeting, Inheritance, KeeperLink, LeftJournal, LeftTerminal, Ptys, journal_name, pipe_name,
};
use crate::server::snapshots::Snapshotter;
use crate::server::storage::{FirstStatus, LOCK, LeftMemo, MEMO, Memo, Parting, StateFiles, Storage, saved_history};
use crate::server::workers::{self, Workers};
use crate::server::workspace::Workspace;
use crate::store::Paths;
use crate::supervisor::{Input, Settings, Spawned, Supervisor};
use crate::terminal::History;

/// All that the last server left, decoded.
struct Legacy {
    memo: Option<Memo>,
    config_file: ConfigFile,
    config: Config,
    /// What is wrong with the file, if `config` is an earlier one.
    config_mistake: Option<Failure>,
    terminals: BTreeMap<PaneId, LeftTerminal>,
    /// Panes whose journals cannot be read whole.
    unreadable: Vec<PaneId>,
}

/// Everything is decoded before the keeper is told `Ready`, so what cannot be read fails an upgrade, and loses nothing.
pub fn boot(paths: Paths, named_config: Option<PathBuf>, events: &Events) -> anyhow::Result<Server> {
    let signals = Signals::catch(events)?;
    let (greeting, mut inheritance) = Greeting::receive()?;
    let mut legacy = read_legacy(&paths, named_config, &mut inheritance)?;
    paths.secure_socket_dir()?;
    let parting = legacy.memo.as_ref().map(|memo| memo.parting.clone());
    let unreadable = legacy.unreadable.iter().map(PaneId::to_string).collect::<Vec<_>>().join(", ");
    // A server that died while it handed over left the same memo, but cannot go on in this one's place.
    let is_upgrade = parting.as_ref().is_some_and(|parting| parting.handed_over);
    if !unreadable.is_empty() && is_upgrade && UnixStream::connect(paths.socket()).is_ok() {
        let why = format!(
            "orca-tui {VERSION} cannot read the screen and history of {unreadable}; close {unreadable}, and upgrade again"
        );
        tracing::error!("{why}");
        bail!(why);
    }
    let binary = process::own_binary()?;
    let keeper = greeting.take_over(events)?;

    let mut files = StateFiles::new(&paths);
    let binary_inode = inode(&binary);
    let workspace = build_workspace(&paths, binary, &mut legacy, &mut files, keeper, events);
    let had_readers = parting.as_ref().is_some_and(|parting| parting.handed_over && parting.has_readers);
    let mut server = Server {
        workspace,
        connections: Connections::new(&paths, events),
        clients: Clients::new(events),
        feed: Feed::new(events, had_readers),
        holders: Holders::default(),
        storage: Storage::new(files, events),
        workers: Workers::new(events),
        snapshotter: Snapshotter::new(events),
        desk: Desk::new(events),
        signals,
        phase: Phase::Serving,
        binary_inode,
    };
    server.listen();
    server.storage.report_damage(&mut server.workspace);
    let images = ImageStore::in_state(&paths.state);
    if !images.is_empty() {
        server.clients.sweep_images(images);
    }
    server.publisher().catch_up();
    take_over_runs(&mut server, inheritance, parting);

    let messages = &mut server.workspace.messages;
    if let Some(mistake) = legacy.config_mistake {
        let text = format!("{mistake}\nThe config that was in use is kept until \"orca-tui config reload\".");
        messages.announce(text.clone(), true);
        server.storage.untold.push(text);
    }
    if let Some(failure) = server.workspace.ptys.keeper.failed_upgrade() {
        messages.announce(failure, true);
    }
    if !unreadable.is_empty() {
        let loss = format!("The screen and history of {unreadable} were lost when the server crashed.");
        tracing::error!("{loss}");
        messages.announce(loss, true);
    }
    tracing::info!("server {VERSION} has started, with {} panes", server.workspace.fleet().panes.len());
    Ok(server)
}

fn read_legacy(paths: &Paths, named_config: Option<PathBuf>, inheritance: &mut Inheritance) -> anyhow::Result<Legacy> {
    const UNREADABLE: &str = "cannot read what the last server left";
    let left = inheritance.files.remove(MEMO).map(LeftMemo::read).transpose().context(UNREADABLE)?;
    let mut unreadable = Vec::new();
    let mut journals = BTreeMap::new();
    for id in left.iter().flat_map(LeftMemo::panes) {
        match inheritance.files.remove(&journal_name(id)).map(LeftJournal::read) {
            Some(Some(journal)) => {
                journals.insert(id, journal);
            }
            Some(None) => unreadable.push(id),
            None => {}
        }
    }
    let memo = match left {
        Some(LeftMemo::Current(memo)) => Some(*memo),
        Some(LeftMemo::First(first)) => {
            let mut statuses = BTreeMap::new();
            for (&id, journal) in &journals {
                match journal.status::<FirstStatus>() {
                    Some(status) => {
                        statuses.insert(id, status);
                    }
                    None => unreadable.push(id),
                }
            }
            Some(first.migrate(statuses, &inheritance.runs).context(UNREADABLE)?)
        }
        None => None,
    };

    let mut config_file = ConfigFile::new(
        paths,
        memo.as_ref().map_or(named_config, |memo| memo.named_config.clone()),
        registry::built_in(),
    );
    config_file.last_good = memo.as_ref().and_then(|memo| memo.config_text.clone());
    // The defaults never stand in: they would put a project's agents on another account.
    let (config, config_mistake) = match config_file.load_and_remember() {
        Ok(config) => (config, None),
        Err(mistake) => (config_file.load_last_good().ok_or(mistake.clone())?, Some(mistake)),
    };
    registry::configure(&config.agents);
    let mut terminals = BTreeMap::new();
    for (id, journal) in journals {
        match journal.terminal(config.scrollback as usize) {
            Some(terminal) => {
                terminals.insert(id, terminal);
            }
            None => unreadable.push(id),
        }
    }
    unreadable.sort();
    unreadable.dedup();
    Ok(Legacy { memo, config_file, config, config_mistake, terminals, unreadable })
}

/// Nothing is read from a pty or sent to the keeper until the loop runs.
fn build_workspace(
    paths: &Paths,
    binary: PathBuf,
    legacy: &mut Legacy,
    files: &mut StateFiles,
    keeper: KeeperLink,
    events: &Events,
) -> Workspace {
    let mut ledger = Ledger::default();
    if let Some(memo) = &legacy.memo {
        Arc::make_mut(&mut ledger.records).panes.clone_from(&memo.records);
    }
    let mut books = files.load_books(ledger);
    let on_disk = files.load_sessions();
    let mut memo = match legacy.memo.take() {
        Some(memo) => {
            books.ledger.catch_up_with(&memo.accounts);
            memo
        }
        None => Memo::of_saved(on_disk.as_deref().cloned().unwrap_or_default()),
    };
    memo.drop_empty_places();
    let fleet = &memo.affairs.fleet;
    let is_orphan = |id: &&PaneId| !fleet.panes.contains_key(id) && !fleet.lingering.contains_key(id);
    let orphans: Vec<PaneId> = books.ledger.records.panes.keys().filter(is_orphan).copied().collect();
    for id in orphans {
        memo.sessions.reserve(id);
        // If the sessions cannot be read, their panes may yet come back.
        if on_disk.is_ok() {
            books.ledger.close(id);
        }
    }

    let config = Arc::new(legacy.config.clone());
    let mut ptys = Ptys::new(keeper, memo.colors, events);
    for &id in fleet.panes.keys() {
        match legacy.terminals.remove(&id) {
            Some(left) => ptys.reopen(id, left),
            None if config.save_scrollback => ptys.open(id, saved_history(paths, id, config.scrollback as usize)),
            None => ptys.open(id, History::new(config.scrollback as usize)),
        }
    }
    let supervisor = Supervisor::new(Settings::new(config, binary, paths), memo.affairs, books);
    let mut workspace = Workspace::new(paths.clone(), legacy.config_file.clone(), supervisor, ptys);
    workspace.mux = memo.sessions;
    workspace.environments = memo.environments;
    workspace.options = memo.options;
    workspace.left_places = memo.left_places;
    workspace
}

/// Matches the keeper's processes with the panes, and ends those that have none. `parting` is the last server's.
fn take_over_runs(server: &mut Server, mut inheritance: Inheritance, parting: Option<Parting>) {
    for id in server.workspace.fleet().ids_where(|_| true) {
        if let Some(pipe) = inheritance.files.remove(&pipe_name(id))
            && let Err(error) = server.workspace.ptys.begin_pipe(id, pipe)
        {
            server.workspace.messages.announce(format!("The pipe of {id} could not be taken over: {error}."), true);
        }
    }
    let after_crash = parting.as_ref().is_some_and(|parting| !parting.handed_over);
    let mut runs = Vec::new();
    let mut exits = Vec::new();
    let mut hung_up = Vec::new();
    for (run, held) in inheritance.runs {
        let workspace = &mut server.workspace;
        let spawned = Spawned { run, pid: held.pid, identity: Identity::of(held.pid) };
        if held.was_hung_up {
            hung_up.push(run);
        }
        if let Some(exit) = held.exit {
            exits.push((run, exit));
        }
        let Some(id) = workspace.fleet().ids_where(|pane| pane.keepers_run() == Some(run)).pop() else {
            workspace.ptys.keeper.send(&ToKeeper::End { run });
            runs.push(spawned);
            continue;
        };
        runs.push(spawned);
        if let Err(error) = workspace.ptys.processes().adopt(id, run, held.pid, held.pty) {
            tracing::error!("cannot take over {id}: {error}");
            workspace.messages.announce(format!("{id} was ended, since it could not be taken over: {error}."), true);
            workspace.ptys.keeper.send(&ToKeeper::End { run });
            continue;
        }
        workspace.ptys.news.to_inspect.push(id);
        if after_crash {
            workspace.ptys.ask_to_redraw(id);
        }
    }
    for name in inheritance.files.into_keys().filter(|name| name != LOCK) {
        server.workspace.ptys.keeper.hold(name, None);
    }
    server.workspace.post(Input::Recovered { runs, hung_up, after_crash });
    if let Some(parting) = parting {
        for event in parting.waiting_hooks {
            server.feed.hooks.offer(event, &mut server.workspace);
        }
        server.read_spool();
    } else if let Some(index) = server.workspace.ledger().index().ok().filter(|index| !index.is_empty()).cloned() {
        server.workers.begin(move || Some(workers::sweep(&index)));
    }
    for (run, exit) in exits {
        server.on_exited(run, exit);
    }
}
