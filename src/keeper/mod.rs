//! The parent of every pane and of the server. It holds the ptys, so the panes go on when a server dies or is replaced.

mod backoff;
mod binaries;
pub mod link;
pub mod lock;
mod run;

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::host::{inherited, log, process};
use crate::protocol::RunId;
use crate::store::Paths;
use backoff::Backoff;
use binaries::Binaries;
use link::{Exit, FromKeeper, KeeperSocket, ToKeeper};
use run::HeldRun;

/// The first argument with which the binary is started as a keeper, or as a server.
pub const KEEPER_ROLE: &str = "--keeper";
pub const SERVER_ROLE: &str = "--server";
/// Announced for a server of version 0.1.0, which refuses to upgrade without it.
const HAND_OVER: &str = "hand-over";
const START_PATIENCE: Duration = Duration::from_secs(15);
/// Members of a group that is ending may be nobody's children here, so their exit has to be looked for.
const ENDING_POLL: Duration = Duration::from_millis(20);

struct ServerProcess {
    child: Child,
    link: KeeperSocket,
}

struct Keeper {
    lock: File,
    binaries: Binaries,
    server_args: Vec<String>,
    server: Option<ServerProcess>,
    server_started: Instant,
    restart_at: Option<Instant>,
    backoff: Backoff,
    runs: BTreeMap<RunId, HeldRun>,
    held: BTreeMap<String, OwnedFd>,
    quitting: bool,
}

/// Runs as the keeper until its server says to quit. It returns at once if there is a keeper already.
pub fn main(server_args: Vec<String>) -> anyhow::Result<()> {
    rustix::process::setsid().context("the keeper cannot leave its terminal")?;
    inherited::close_descriptors();
    inherited::heed_all_signals();
    inherited::shed();
    let paths = Paths::from_env()?;
    let (reader, writer) = UnixStream::pair()?;
    let mut signals =
        SignalDelivery::with_pipe(reader, writer, SignalOnly, [SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGUSR1])?;
    let locked =
        lock::acquire(&paths, std::process::id()).with_context(|| format!("cannot lock {}", paths.lock().display()))?;
    let Some(lock) = locked else { return Ok(()) };
    log::start(paths.logs().join("keeper.log"));
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let mut keeper = Keeper {
        lock,
        binaries: Binaries::new(process::own_binary()?),
        server_args,
        server: None,
        server_started: Instant::now(),
        restart_at: None,
        backoff: Backoff::default(),
        runs: BTreeMap::new(),
        held: BTreeMap::new(),
        quitting: false,
    };
    keeper.replace_server(&keeper.binaries.current(), None)?;
    while !(keeper.quitting && keeper.server.is_none() && keeper.runs.values().all(|run| run.reported)) {
        // Messages come before exits: a server's last word may be `Quit`.
        if keeper.wait(signals.get_read()) {
            keeper.hear_server();
        }
        for signal in signals.pending() {
            keeper.on_signal(signal);
        }
        keeper.reap();
        keeper.restart_if_due();
    }
    Ok(())
}

impl Keeper {
    /// Returns whether the server has said something.
    fn wait(&self, signals: &UnixStream) -> bool {
        let until_restart = self.restart_at.map(|at| at.saturating_duration_since(Instant::now()));
        let until_poll = self.runs.values().any(HeldRun::is_ending).then_some(ENDING_POLL);
        let timeout =
            [until_restart, until_poll].into_iter().flatten().min().and_then(|timeout| timeout.try_into().ok());
        let mut watched = vec![PollFd::new(signals, PollFlags::IN)];
        if let Some(server) = &self.server {
            watched.push(PollFd::new(server.link.socket(), PollFlags::IN));
        }
        // After a signal or any other error, the loop only goes round once more.
        let _ = rustix::event::poll(&mut watched, timeout.as_ref());
        watched.get(1).is_some_and(|server| !server.revents().is_empty())
    }

    fn on_signal(&mut self, signal: i32) {
        let server = self.server.as_ref().and_then(|server| process::pid(server.child.id()));
        match (signal, server) {
            (SIGTERM | SIGINT, Some(server)) => {
                let _ = rustix::process::kill_process(server, Signal::TERM);
            }
            (SIGTERM | SIGINT, None) => self.quit(),
            // A client could not find the socket.
            (SIGUSR1, Some(server)) => {
                let _ = rustix::process::kill_process(server, Signal::USR1);
            }
            (SIGUSR1, None) if self.restart_at.is_some() => self.restart_at = Some(Instant::now()),
            _ => {}
        }
    }

    fn hear_server(&mut self) {
        if let Some(server) = &mut self.server
            && server.link.fill().is_err()
        {
            return self.lose_server();
        }
        while let Some(server) = &mut self.server {
            match server.link.next() {
                Ok(Some((message, descriptor))) => self.obey(message, descriptor),
                Ok(None) => return,
                Err(_) => self.lose_server(),
            }
        }
    }

    fn obey(&mut self, message: ToKeeper, descriptor: Option<OwnedFd>) {
        match (message, descriptor) {
            (ToKeeper::Spawn { run, label, program, size, is_agent }, _) => {
                match HeldRun::start(label, &program, size, is_agent) {
                    Ok(started) => {
                        tell(&mut self.server, &FromKeeper::Spawned { run, pid: started.pid }, Some(&started));
                        self.runs.insert(run, started);
                    }
                    Err(error) => {
                        tell(&mut self.server, &FromKeeper::SpawnFailed { run, reason: format!("{error:#}") }, None);
                    }
                }
            }
            (ToKeeper::End { run }, _) => {
                if let Some(run) = self.runs.get_mut(&run) {
                    run.hang_up();
                }
            }
            (ToKeeper::Forget { run }, _) => self.runs.retain(|&id, known| id != run || !known.reported),
            (ToKeeper::Hold { name }, Some(descriptor)) => {
                self.held.insert(name, descriptor);
            }
            (ToKeeper::Hold { name }, None) => {
                self.held.remove(&name);
            }
            (ToKeeper::HandOver { binary }, _) => match self.replace_server(&binary, None) {
                Ok(()) => {
                    self.binaries.upgrade_to(binary);
                    self.backoff = Backoff::default();
                }
                Err(error) => {
                    tell(&mut self.server, &FromKeeper::HandOverFailed { reason: format!("{error:#}") }, None);
                }
            },
            (ToKeeper::Quit, _) => self.quit(),
            (ToKeeper::Ready | ToKeeper::Unknown, _) => {}
        }
    }

    fn quit(&mut self) {
        self.quitting = true;
        self.restart_at = None;
        for run in self.runs.values_mut() {
            run.hang_up();
        }
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let is_it = |run: &&mut HeldRun| run.exit.is_none() && process::pid(run.pid) == Some(pid);
            if let Some(run) = self.runs.values_mut().find(is_it) {
                run.exit = status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal));
            }
        }
        for (&run, process) in &mut self.runs {
            if let Some(exit) = process.take_exit() {
                tell(&mut self.server, &FromKeeper::Exited { run, exit }, None);
            }
        }
    }

    fn lose_server(&mut self) {
        if let Some(server) = self.server.take() {
            server.end();
        }
        if !self.quitting {
            if backoff::was_healthy(self.server_started, Instant::now()) {
                self.binaries.trust_current();
            }
            let delay = self.backoff.delay_after_crash(self.server_started, Instant::now());
            tracing::warn!("the server has gone; starting another in {delay:?}");
            self.restart_at = Some(Instant::now() + delay);
        }
    }

    fn restart_if_due(&mut self) {
        if self.restart_at.take_if(|at| *at <= Instant::now()).is_none() {
            return;
        }
        self.server_started = Instant::now();
        if self.backoff.is_in_crash_loop() && self.go_back() {
            return;
        }
        // The file on disk may be gone or broken, but the one that is held open is known to run.
        if self.replace_server(&self.binaries.current(), None).is_ok() {
            self.binaries.note_restart();
        } else if let Err(error) = self.replace_server(&self.binaries.held(), None) {
            tracing::error!("cannot start a server: {error:#}");
            self.lose_server();
        }
    }

    /// Returns whether a server of the binary before the last upgrade now runs. It may not read what the new one left.
    fn go_back(&mut self) -> bool {
        let Some(earlier) = self.binaries.earlier() else { return false };
        let crashing = self.binaries.path().to_owned();
        if let Err(error) = self.replace_server(&earlier, Some(crashing)) {
            tracing::error!("cannot go back to the earlier binary: {error:#}");
            return false;
        }
        tracing::warn!("the new binary kept crashing, so the earlier one runs again");
        self.binaries.go_back();
        self.backoff = Backoff::default();
        true
    }

    /// The server that runs now, if any, is ended only once the new one is ready.
    fn replace_server(&mut self, binary: &Path, in_place_of: Option<PathBuf>) -> anyhow::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        let child = Command::new(binary)
            .arg(SERVER_ROLE)
            .args(&self.server_args)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot run {}", binary.display()))?;
        let mut server = ServerProcess { child, link: KeeperSocket::new(ours) };
        if let Err(error) = self.introduce(&mut server.link, in_place_of) {
            server.end();
            return Err(error.context(format!("{} did not start as a server", binary.display())));
        }
        if let Some(old) = self.server.replace(server) {
            old.end();
        }
        self.server_started = Instant::now();
        tell(&mut self.server, &FromKeeper::Go, None);
        Ok(())
    }

    fn introduce(&self, link: &mut KeeperSocket, in_place_of: Option<PathBuf>) -> anyhow::Result<()> {
        link.socket().set_read_timeout(Some(START_PATIENCE))?;
        link.socket().set_write_timeout(Some(START_PATIENCE))?;
        link.send(
            &FromKeeper::Welcome { pid: std::process::id(), capabilities: vec![HAND_OVER.into()], in_place_of },
            Some(self.lock.as_fd()),
        )?;
        for (&run, process) in &self.runs {
            let exit = if process.reported { process.exit } else { None };
            link.send(
                &FromKeeper::Running {
                    run,
                    label: process.label.clone(),
                    pid: process.pid,
                    exit,
                    was_hung_up: process.was_hung_up,
                },
                Some(process.pty()),
            )?;
        }
        for (name, descriptor) in &self.held {
            link.send(&FromKeeper::Held { name: name.clone() }, Some(descriptor.as_fd()))?;
        }
        link.send(&FromKeeper::Listed, None)?;
        let (ToKeeper::Ready, _) = link.receive()? else { bail!("it gave the wrong answer") };
        // A server that is stopped for a while must not lose a message. One that dies ends the wait.
        Ok(link.socket().set_write_timeout(None)?)
    }
}

/// A server that cannot be told is dead, which its closed socket will show.
fn tell(server: &mut Option<ServerProcess>, message: &FromKeeper, run: Option<&HeldRun>) {
    if let Some(server) = server {
        let _ = server.link.send(message, run.map(HeldRun::pty));
    }
}

impl ServerProcess {
    fn end(mut self) {
        // An error means that `reap` has collected it, and its id may be another's by now.
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
