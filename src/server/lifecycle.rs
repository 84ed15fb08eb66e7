//! The server's start, its link to the keeper, its stop, and its hand-over to another binary.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::Server;
use super::commands::{Call, Outcome, Reply};
use super::events::{Event, Events, Timer, Watched};
use super::storage::{Inheritance, Saver};
use crate::config::{Config, ConfigFile};
use crate::host::process::{self, Identity};
use crate::keeper::link::{FromKeeper, Link, ToKeeper};
use crate::protocol::command::{UpgradeArgs, spelled};
use crate::protocol::{Failure, OrFail, PaneId, VERSION};
use crate::store::Paths;

/// How long an upgrade waits for starts and saves that are under way.
const QUIET_PATIENCE: Duration = Duration::from_secs(20);
/// How long it waits for readers of events. If one is still behind, they are told that they missed some.
const READER_PATIENCE: Duration = Duration::from_secs(3);
const ORPHAN_GRACE: Duration = Duration::from_secs(5);

pub struct KeeperLink {
    link: Link,
    ready: Watched<UnixStream>,
    pub pid: u32,
    /// While this is open, no second keeper can start.
    _lock: Option<OwnedFd>,
    signals: SignalDelivery<UnixStream, SignalOnly>,
    signal_ready: Watched<UnixStream>,
    /// Tells whether the binary on disk is still the one that runs.
    binary_inode: Option<u64>,
}

impl KeeperLink {
    /// It goes out when the server next settles, after the notes for the next server have been written.
    pub fn send(&mut self, message: &ToKeeper, descriptor: Option<OwnedFd>) {
        self.link.queue(message, descriptor);
    }

    /// For the last words of this server, which nothing else has to wait for.
    fn block(&mut self) -> std::io::Result<()> {
        self.link.socket().set_nonblocking(false)?;
        self.link.flush()
    }
}

#[derive(Default)]
pub enum Phase {
    #[default]
    Serving,
    /// It still serves, and hands over as soon as nothing is under way.
    Upgrading {
        call: Call,
        binary: PathBuf,
        since: Instant,
    },
    Stopping,
    Over,
}

impl Phase {
    pub fn is_serving(&self) -> bool {
        matches!(self, Self::Serving | Self::Upgrading { .. })
    }

    pub fn is_over(&self) -> bool {
        matches!(self, Self::Over)
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.ino())
}

fn listed(panes: &[PaneId]) -> String {
    panes.iter().map(PaneId::to_string).collect::<Vec<_>>().join(", ")
}

/// Why a server did not start. The keeper sees only that it went, and gives every server this log as its stderr.
fn last_words(startup_log: &Path, since: u64) -> Option<String> {
    let log = std::fs::read(startup_log).ok()?;
    let added = String::from_utf8_lossy(log.get(since as usize..)?);
    let line = added.lines().last()?;
    Some(line.trim_start_matches("orca-tui: ").to_owned())
}

impl Server {
    pub(super) fn boot(paths: Paths, named_config: Option<PathBuf>, events: Events) -> anyhow::Result<Self> {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        let raised = rustix::process::Rlimit {
            current: limit.maximum.map(|most| most.min(1 << 16)).max(limit.current),
            ..limit
        };
        let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, raised);
        let (reader, writer) = UnixStream::pair()?;
        let signal_ready = events.watch(reader.try_clone()?, || Event::Signal)?;
        let signals =
            SignalDelivery::with_pipe(reader, writer, SignalOnly, [SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ])?;

        let mut link = Link::new(std::io::stdin().as_fd().try_clone_to_owned()?.into());
        let (FromKeeper::Welcome { pid, .. }, lock) = link.receive().context("only a keeper starts a server")? else {
            bail!("the keeper gave no welcome");
        };
        let mut inheritance = Inheritance::default();
        loop {
            match link.receive()? {
                (FromKeeper::Running { run, label, pid, exit }, pty) => {
                    drop(inheritance.runs.insert(run, (label, pid, exit, pty)))
                }
                (FromKeeper::Held { name }, Some(file)) => drop(inheritance.files.insert(name, file)),
                (FromKeeper::Listed, _) => break,
                _ => {}
            }
        }
        let notes = inheritance.take_notes().context("cannot read what the last server left")?;
        let config_file =
            ConfigFile::new(&paths, notes.as_ref().map_or(named_config, |notes| notes.named_config.clone()));
        // Running panes matter more than a config that was broken after they started.
        let (config, mistake): (Config, _) =
            config_file.load().map_or_else(|mistake| (Default::default(), Some(mistake)), |config| (config, None));
        paths.secure_socket_dir()?;
        let mut unreadable = Vec::new();
        if let Some(notes) = &notes {
            unreadable = inheritance.read_journals(notes, config.scrollback as usize);
            // A server that died while it handed over left the same notes, but cannot go on in this one's place.
            if !unreadable.is_empty() && notes.is_handed_over() && UnixStream::connect(paths.socket()).is_ok() {
                let panes = listed(&unreadable);
                let why = format!(
                    "orca-tui {VERSION} cannot read the screen and history of {panes}; close {panes}, and upgrade again"
                );
                tracing::error!("{why}");
                bail!(why);
            }
        }
        link.send(&ToKeeper::Ready, None)?;
        while !matches!(link.receive()?, (FromKeeper::Go, _)) {}

        let (binary, ready) = (process::own_binary()?, events.watch(link.socket().try_clone()?, || Event::Keeper)?);
        let keeper = KeeperLink { link, ready, pid, _lock: lock, signals, signal_ready, binary_inode: inode(&binary) };
        let mut server = Self {
            saver: Saver::new(&paths),
            paths,
            binary,
            config_file,
            config,
            mux: Default::default(),
            panes: Default::default(),
            ledger: Default::default(),
            usage: Default::default(),
            refused: Default::default(),
            palette: Default::default(),
            messages: Default::default(),
            environments: Default::default(),
            restore: Default::default(),
            lingering: Default::default(),
            waiters: Default::default(),
            echo: Default::default(),
            feed: Default::default(),
            account_work: Default::default(),
            clients: Default::default(),
            connections: Default::default(),
            keeper,
            phase: Phase::Serving,
            events,
            timers: Default::default(),
            changed: true,
        };
        server.listen();
        server.recover(notes, inheritance);
        mistake.into_iter().for_each(|mistake| {
            server.announce(&format!("{mistake}\nThe defaults apply until \"orca-tui config reload\"."), true)
        });
        if !unreadable.is_empty() {
            let loss = format!("The screen and history of {} were lost when the server crashed.", listed(&unreadable));
            tracing::error!("{loss}");
            server.announce(&loss, true);
        }
        tracing::info!("server {VERSION} has started, with {} panes", server.panes.len());
        Ok(server)
    }

    pub(super) fn on_signals(&mut self) {
        let keeper = &mut self.keeper;
        // The pipe is emptied by `pending`, after the readiness that it caused has been cleared here.
        while keeper
            .signal_ready
            .read(|pipe| Ok(rustix::io::read(pipe, &mut [0; 64])?))
            .is_some_and(|read| read.is_ok_and(|length| length > 0))
        {}
        for signal in keeper.signals.pending().collect::<Vec<_>>() {
            match signal {
                SIGTERM | SIGINT => self.stop(None),
                SIGUSR1 if self.phase.is_serving() => {
                    self.connections.stop_listening();
                    self.listen();
                }
                _ => {}
            }
        }
    }

    pub(super) fn flush_keeper(&mut self) {
        let KeeperLink { link, ready, .. } = &mut self.keeper;
        if link.has_unsent() {
            ready.write(|_| link.flush());
        }
    }

    pub(super) fn hear_keeper(&mut self) {
        loop {
            match self.keeper.link.next() {
                Ok(Some((message, descriptor))) => self.on_keeper_message(message, descriptor),
                Ok(None) => match self.keeper.ready.read(|_| self.keeper.link.fill()) {
                    None => return,
                    Some(Ok(())) => {}
                    Some(Err(_)) => return self.on_keeper_lost(),
                },
                Err(_) => return self.on_keeper_lost(),
            }
        }
    }

    fn on_keeper_message(&mut self, message: FromKeeper, descriptor: Option<OwnedFd>) {
        match message {
            FromKeeper::Spawned { run, pid } => self.on_spawned(run, pid, descriptor),
            FromKeeper::SpawnFailed { run, reason } => {
                self.pane_running(run)
                    .into_iter()
                    .for_each(|id| self.refuse(id, Failure::failed(format!("cannot start: {reason}"))));
            }
            FromKeeper::Exited { run, exit } => self.on_exited(run, exit),
            _ => {}
        }
    }

    /// With nobody to start or reap panes, the server saves, ends them, and leaves the rest to the next start.
    fn on_keeper_lost(&mut self) {
        if !self.phase.is_serving() {
            return;
        }
        tracing::error!("the keeper has gone; stopping");
        self.begin_stopping();
        self.when_saved(|server, _| {
            server.send_all_away("the keeper has died; run orca-tui to restore the sessions");
            let leaders = server
                .panes
                .values()
                .filter_map(|pane| pane.running())
                .flat_map(|running| [Some(running.pid), process::foreground(running.pty.get())]);
            let processes: Vec<Identity> = leaders.flatten().filter_map(Identity::of).collect();
            processes.iter().for_each(|process| process.signal(Signal::HUP));
            let began = Instant::now();
            while processes.iter().any(Identity::is_alive) && began.elapsed() < ORPHAN_GRACE {
                std::thread::sleep(Duration::from_millis(10));
            }
            processes.iter().for_each(|process| process.signal(Signal::KILL));
            server.phase = Phase::Over;
        });
    }

    fn begin_stopping(&mut self) {
        self.panes.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.inspect(id));
        self.phase = Phase::Stopping;
        self.end_feed();
        self.connections.stop_listening();
        let _ = std::fs::remove_file(self.paths.socket());
    }

    pub(super) fn kill_server(&mut self, call: &Call) -> Reply {
        self.stop(Some(Arc::clone(call)));
        Ok(Outcome::Later)
    }

    fn stop(&mut self, call: Option<Call>) {
        self.begin_stopping();
        self.when_saved(move |server, fault| {
            if let Some(call) = call {
                fault.iter().for_each(|fault| server.tell(&call, &format!("warning: {fault}")));
                server.answer(&call, Ok(Outcome::Print(String::new())));
            }
            server.send_all_away("the server has stopped; run orca-tui to restore the sessions");
            server.keeper.send(&ToKeeper::Quit, None);
            let _ = server.keeper.block();
            tracing::info!("stopped");
            server.phase = Phase::Over;
        });
    }

    pub(super) fn upgrade(&mut self, call: &Call, upgrade: &UpgradeArgs) -> Reply {
        match upgrade.from {
            Some(old) if old != std::process::id() => {
                return Ok(Outcome::Said(format!("The server is now orca-tui {VERSION}, and every pane went on.")));
            }
            _ if self.account_work.has_sign_in() => {
                return Err(Failure::failed("a sign-in is under way; finish it, and upgrade then"));
            }
            _ if !matches!(self.phase, Phase::Serving) => {
                return Err(Failure::failed("an upgrade is under way already"));
            }
            _ => {}
        }
        // If the server's own file has not been replaced, the new binary is the one that the user ran.
        let is_replaced = inode(&self.binary).is_some_and(|now| Some(now) != self.keeper.binary_inode);
        let binary = call.binary.clone().filter(|_| !is_replaced).unwrap_or(self.binary.clone());
        self.phase = Phase::Upgrading { call: Arc::clone(call), binary, since: Instant::now() };
        self.timers.set(Timer::Phase, READER_PATIENCE);
        Ok(Outcome::Later)
    }

    pub(super) fn advance_phase(&mut self) {
        let Phase::Upgrading { since, .. } = &self.phase else { return };
        let is_settled = |pane: &super::panes::Pane| pane.is_running() || !pane.has_process();
        let is_quiet = !self.changed
            && !self.events.has_work_under_way()
            && self.saver.is_idle()
            && self.panes.values().all(is_settled);
        let waited = since.elapsed();
        if waited < READER_PATIENCE && self.has_reader_behind() {
            return self.timers.set_within(Timer::Phase, READER_PATIENCE - waited);
        }
        if !is_quiet && waited < QUIET_PATIENCE {
            return self.timers.set_within(Timer::Phase, QUIET_PATIENCE - waited);
        }
        let Phase::Upgrading { call, binary, .. } = std::mem::take(&mut self.phase) else { return };
        let failure =
            if is_quiet { self.hand_over(&call, binary) } else { anyhow::anyhow!("panes kept starting or ending") };
        self.set_handing_over(false);
        let _ = self.keeper.link.socket().set_nonblocking(true);
        self.keeper.ready.come_back();
        self.answer(&call, Err(failure).or_fail("the upgrade failed, and the old server goes on"));
    }

    /// If it works, the keeper ends this process, so this returns only why it did not.
    fn hand_over(&mut self, call: &Call, binary: PathBuf) -> anyhow::Error {
        let startup_log = self.paths.startup_log();
        let logged = startup_log.metadata().map_or(0, |log| log.len());
        let mut attempt = || -> anyhow::Result<String> {
            for id in self.panes.keys().copied().collect::<Vec<_>>() {
                self.checkpoint(id, true).context("cannot checkpoint the panes")?;
            }
            self.set_handing_over(true);
            if !call.by_key {
                self.resume_with(call.connection, spelled::upgrade_from(std::process::id()));
            }
            self.keeper.send(&ToKeeper::HandOver { binary: binary.clone() }, None);
            self.keeper.block()?;
            // Exits are only noted: a new server hears of them from the keeper, and this one must read no more output.
            let mut exits = Vec::new();
            loop {
                match self.keeper.link.receive()? {
                    (FromKeeper::HandOverFailed { reason }, _) => {
                        exits.into_iter().for_each(|message| self.on_keeper_message(message, None));
                        return Ok(match last_words(&startup_log, logged) {
                            Some(words) => format!("{} said: {words}", binary.display()),
                            None => reason,
                        });
                    }
                    (message, _) => exits.push(message),
                }
            }
        };
        attempt().map_or_else(|error| error, anyhow::Error::msg)
    }
}
