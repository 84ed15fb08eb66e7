//! The two ways in which a server ends: it stops, or it hands over to another binary.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Server;
use crate::host::process::Identity;
use crate::protocol::command::spelled;
use crate::protocol::{Failure, PaneId};
use crate::server::commands::{Call, Directive, QUIET};
use crate::server::storage::SaveMark;

/// How long an upgrade waits for what the next server could do again, and for readers of events that are behind.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);
/// How long it waits for saves, and for commands that the next server could not take up. Then it fails.
const LONG_PATIENCE: Duration = Duration::from_secs(20);
const ORPHAN_GRACE: Duration = Duration::from_secs(5);

/// How near the server is to its end.
pub enum Phase {
    Serving,
    /// It still serves, and hands over as soon as nothing is in the way.
    Upgrading {
        call: Call,
        binary: PathBuf,
        since: Instant,
    },
    /// It waits for its last save.
    Stopping {
        saved: SaveMark,
        calls: Vec<Call>,
        has_keeper: bool,
    },
    Over,
}

impl Phase {
    pub fn next_timer(&self) -> Option<Instant> {
        let Self::Upgrading { since, .. } = self else { return None };
        let patience = if since.elapsed() < SHORT_PATIENCE { SHORT_PATIENCE } else { LONG_PATIENCE };
        Some(*since + patience)
    }
}

pub fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.ino())
}

/// Why a server did not start. The keeper sees only that it went, and gives every server this log as its stderr.
fn last_words(startup_log: &Path, since: u64) -> Option<String> {
    let log = std::fs::read(startup_log).ok()?;
    let added = String::from_utf8_lossy(log.get(since as usize..)?);
    let words = added.rsplit("orca-tui: ").next()?.trim();
    (!words.is_empty()).then(|| words.to_owned())
}

/// Takes the server from one phase to the next.
pub struct Succession<'a>(pub &'a mut Server);

impl Succession<'_> {
    pub fn take_directives(&mut self) {
        while let Some(directive) = self.0.desk.directives.pop_front() {
            match directive {
                Directive::Stop(call) => self.stop(Some(call)),
                Directive::Upgrade(call, binary) => self.begin_upgrade(call, binary),
            }
        }
    }

    pub fn stop(&mut self, call: Option<Call>) {
        if !self.0.workspace.is_stopping {
            self.begin_stopping();
        }
        if let (Phase::Stopping { calls, .. }, Some(call)) = (&mut self.0.phase, call) {
            calls.push(call);
        }
    }

    /// With nobody to start or reap panes, the server saves, ends them, and leaves the rest to the next start.
    pub fn on_keeper_lost(&mut self) {
        if self.0.workspace.is_stopping {
            return;
        }
        tracing::error!("the keeper has gone; stopping");
        self.begin_stopping();
        if let Phase::Stopping { has_keeper, .. } = &mut self.0.phase {
            *has_keeper = false;
        }
    }

    fn begin_stopping(&mut self) {
        let server = &mut *self.0;
        // Each shell comes back in the folder that it is in now.
        let panes: Vec<PaneId> = server.workspace.fleet().panes.keys().copied().collect();
        server.workspace.ptys.news.to_inspect.extend(panes);
        server.run_supervisor();
        crate::server::storage::ScrollbackFiles::write_now(&mut server.workspace);
        server.workspace.is_stopping = true;
        server.workspace.is_changed = true;
        let stopping = Phase::Stopping { saved: server.storage.mark(), calls: Vec::new(), has_keeper: true };
        if let Phase::Upgrading { call, .. } = std::mem::replace(&mut server.phase, stopping) {
            server.commands().answers().give(&call, Err(Failure::failed("the server was stopped before the upgrade")));
        }
        server.publisher().end();
        server.connections.stop_listening();
        // A socket that is left only makes the next start a moment slower.
        let _ = std::fs::remove_file(server.workspace.paths.socket());
    }

    /// `users_binary` is the one that the user ran, which is the new one if the server's own has not been replaced.
    fn begin_upgrade(&mut self, call: Call, users_binary: Option<PathBuf>) {
        let server = &mut *self.0;
        if !matches!(server.phase, Phase::Serving) {
            server.commands().answers().give(&call, Err(Failure::failed("an upgrade is under way already")));
            return;
        }
        let own = &server.workspace.supervisor().settings().binary;
        let is_replaced = inode(own).is_some_and(|now| Some(now) != server.binary_inode);
        let binary = match users_binary {
            Some(binary) if !is_replaced => binary,
            _ => own.clone(),
        };
        server.phase = Phase::Upgrading { call, binary, since: Instant::now() };
    }

    /// At the end of each turn.
    pub fn advance(&mut self) {
        match self.0.phase {
            Phase::Serving | Phase::Over => {}
            Phase::Upgrading { since, .. } => self.upgrade_if_ready(since.elapsed()),
            Phase::Stopping { saved, .. } => {
                if let Some(result) = self.0.storage.result(saved) {
                    self.finish_stopping(result);
                }
            }
        }
    }

    fn finish_stopping(&mut self, saved: Result<(), String>) {
        let server = &mut *self.0;
        let Phase::Stopping { calls, has_keeper, .. } = std::mem::replace(&mut server.phase, Phase::Over) else {
            return;
        };
        for call in calls {
            if let Err(fault) = &saved {
                server.commands().answers().tell(&call, &format!("warning: {fault}"));
            }
            server.commands().answers().give(&call, QUIET);
        }
        if has_keeper {
            server.attendance().send_all_away("the server has stopped; run orca-tui to restore the sessions");
            server.workspace.ptys.keeper.quit();
            tracing::info!("stopped");
        } else {
            server.attendance().send_all_away("the keeper has died; run orca-tui to restore the sessions");
            let leaders = server.workspace.ptys.all().flat_map(|pty| [pty.pid(), pty.leader()]);
            end_orphans(&leaders.flatten().filter_map(Identity::of).collect::<Vec<_>>());
        }
    }

    /// Starts and moves that are under way are no obstacle: the next server goes on with them.
    fn upgrade_if_ready(&mut self, waited: Duration) {
        let server = &mut *self.0;
        let would_be_repeated = server.desk.has_work_under_way()
            || server.workspace.supervisor().has_pending()
            || server.feed.has_reader_behind(&server.connections);
        let would_be_lost =
            server.workspace.is_changed || !server.storage.is_idle() || server.desk.has_work_to_finish();
        if (would_be_repeated && waited < SHORT_PATIENCE) || (would_be_lost && waited < LONG_PATIENCE) {
            return;
        }
        let Phase::Upgrading { call, binary, .. } = std::mem::replace(&mut server.phase, Phase::Serving) else {
            return;
        };
        let why = if would_be_lost {
            "a save, or a command that changes an account or a worktree, has not finished".into()
        } else {
            self.hand_over(&call, binary)
        };
        let failure = Failure::failed(format!("the upgrade failed, and the old server goes on: {why}"));
        self.0.commands().answers().give(&call, Err(failure));
        self.0.workspace.is_changed = true;
    }

    /// If it works, the keeper ends this process, so this returns only why it did not.
    fn hand_over(&mut self, call: &Call, binary: PathBuf) -> String {
        let server = &mut *self.0;
        let startup_log = server.workspace.paths.startup_log();
        let logged = startup_log.metadata().map_or(0, |log| log.len());
        if let Err(error) = server.workspace.ptys.checkpoint_all() {
            return format!("cannot checkpoint the panes: {error}");
        }
        server.write_memo(true);
        if let Some(failure) = server.storage.memo_failure.clone() {
            server.write_memo(false);
            return failure;
        }
        if !call.by_key() {
            server.connections.resume_with(call.connection, spelled::upgrade_from(std::process::id()));
        }
        let mut missed = Vec::new();
        let reason = server.workspace.ptys.keeper.hand_over(binary.clone(), &mut missed);
        server.write_memo(false);
        for received in missed {
            server.on_keeper_message(received);
        }
        match last_words(&startup_log, logged) {
            Some(words) => format!("{} said: {words}", binary.display()),
            None => reason,
        }
    }
}

fn end_orphans(processes: &[Identity]) {
    for process in processes {
        process.signal(Signal::HUP);
    }
    let began = Instant::now();
    while processes.iter().any(Identity::is_alive) && began.elapsed() < ORPHAN_GRACE {
        std::thread::sleep(Duration::from_millis(10));
    }
    for process in processes {
        process.signal(Signal::KILL);
    }
}
