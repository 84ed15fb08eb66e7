//! The loop. It waits, hands each event to its part, and then has the supervisor and the commands catch up.

mod boot;
mod effects;
mod ending;
mod signals;

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Sleep;

use super::clients::{Attendance, Clients, Frames, Notices, Seat};
use super::commands::{Commands, Desk, SignInPlace};
use super::connections::{Connections, Incoming};
use super::events::{ConnectionId, Event, Events};
use super::feed::{Feed, Publisher};
use super::holders::Holders;
use super::ptys::Received;
use super::snapshots::Snapshotter;
use super::storage::{self, Parting, Storage};
use super::workers::Workers;
use super::workspace::Workspace;
use crate::host::process::Identity;
use crate::keeper::link::{Exit, FromKeeper, ToKeeper};
use crate::protocol::message::{FromServer, Report};
use crate::protocol::{Failure, RunId};
use crate::store::Paths;
use crate::supervisor::{Input, Spawned};
use effects::Executor;
use ending::{Phase, Succession};
use signals::{SignalAsk, Signals};

/// Worker threads end soon after their work, so that an idle server has none to wake.
const WORKER_KEEP_ALIVE: Duration = Duration::from_millis(50);
/// How often in one turn the consequences of a change are followed. The rest go behind the events that wait.
const MAX_ROUNDS: usize = 4;

/// Every part. Only the loop has them all.
struct Server {
    workspace: Workspace,
    connections: Connections,
    clients: Clients,
    feed: Feed,
    holders: Holders,
    storage: Storage,
    workers: Workers,
    snapshotter: Snapshotter,
    desk: Desk,
    signals: Signals,
    phase: Phase,
    /// Tells whether the binary on disk is still the one that runs.
    binary_inode: Option<u64>,
}

/// Runs the server until it stops. Only a keeper can start one.
pub fn main(named_config: Option<PathBuf>) -> anyhow::Result<()> {
    let paths = Paths::from_env()?;
    crate::host::inherited::shed();
    crate::host::log::start(paths.logs().join("server.log"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_keep_alive(WORKER_KEEP_ALIVE).build()?;
    let result = runtime.block_on(async {
        let (events, inbox) = Events::new();
        let server = boot::boot(paths, named_config, &events)?;
        // The loop shares out its own time. Past tokio's budget, every poll would queue another event, without end.
        tokio::task::unconstrained(server.run(inbox)).await;
        Ok(())
    });
    runtime.shutdown_background();
    result
}

/// `None` if `deadline` comes first. Most turns leave that as it is, and `alarm` then need not be set again.
async fn next_event(
    inbox: &mut UnboundedReceiver<Event>,
    mut alarm: Pin<&mut Sleep>,
    deadline: Option<Instant>,
) -> Option<Event> {
    let Some(deadline) = deadline else {
        // One that is still set would wake an idle server.
        alarm.set(tokio::time::sleep(Duration::ZERO));
        return inbox.recv().await;
    };
    if alarm.deadline() != deadline.into() {
        alarm.as_mut().reset(deadline.into());
    }
    tokio::select! {
        biased;
        event = inbox.recv() => event,
        () = alarm => None,
    }
}

impl Server {
    async fn run(mut self, mut inbox: UnboundedReceiver<Event>) {
        self.end_turn();
        let mut alarm = pin!(tokio::time::sleep(Duration::ZERO));
        while !matches!(self.phase, Phase::Over) {
            let first = next_event(&mut inbox, alarm.as_mut(), self.next_timer()).await;
            // Only what is queued now: a pane that floods queues itself again, behind everyone else.
            let queued = inbox.len();
            for event in first.into_iter().chain((0..queued).map_while(|_| inbox.try_recv().ok())) {
                self.handle(event);
                self.catch_up();
            }
            self.fire_timers(Instant::now());
            self.end_turn();
            if !inbox.is_empty() {
                tokio::task::yield_now().await;
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Listener => self.connections.accept(),
            Event::Beacon => {
                if self.connections.is_sought() {
                    self.listen_anew();
                }
            }
            Event::Connection(id) => self.serve(id),
            Event::Pty(pane) => self.workspace.serve_pty(pane),
            Event::TypedAgent(pane) => {
                if let Some(run) = self.workspace.ptys.processes().take_ended_agent(pane) {
                    self.workspace.post(Input::TypedEnded(run));
                    self.workspace.ptys.news.to_inspect.push(pane);
                }
            }
            Event::Keeper => self.hear_keeper(),
            Event::Signal => self.on_signals(),
            Event::JobDone => self.take_done(),
            Event::Viewed => self.clients.hear_of_changes(),
        }
    }

    fn take_done(&mut self) {
        while let Some(input) = self.workers.take_done() {
            self.workspace.post(input);
        }
        self.workspace.ptys.take_done();
        self.snapshotter.take_done(&mut self.workspace);
        self.storage.take_done(&mut self.workspace);
        self.commands().answers().give_saved();
        self.commands().take_done();
        self.clients.take_done(&mut self.workspace);
        self.feed.hooks.take_done(&mut self.workspace.messages);
    }

    fn next_timer(&self) -> Option<Instant> {
        if self.workspace.is_changed {
            return Some(Instant::now());
        }
        let timers = [
            self.workspace.next_timer(),
            self.connections.retry_at(),
            self.clients.next_timer(),
            self.feed.next_timer(),
            self.storage.next_timer(),
            self.workers.next_timer(),
            self.desk.next_timer(),
            self.phase.next_timer(),
        ];
        timers.into_iter().flatten().min()
    }

    fn fire_timers(&mut self, now: Instant) {
        self.workspace.fire_timers(now);
        if self.connections.retry_at().is_some_and(|at| at <= now) {
            self.listen();
        }
        self.clients.fire_timers(now, &self.workspace);
        self.feed.fire_timers(now);
        self.storage.fire_timers(now, &mut self.workspace);
        while let Some(slow) = self.workers.take_slow(now) {
            self.workspace.post(slow);
        }
        self.commands().fire_timers(now);
    }

    /// Does all that waits for nothing: the supervisor's inputs first, then commands' next stages, then clients' keys.
    fn catch_up(&mut self) {
        loop {
            if let Some(effects) = self.workspace.step(|| self.clients.shown_windows()) {
                Executor(self).carry_out(effects);
            } else if !self.commands().go_on() && !self.act_on_keys() {
                break;
            }
        }
        self.notices().pass_on();
    }

    /// Returns whether any client had keys that could be dealt with.
    fn act_on_keys(&mut self) -> bool {
        let is_free = |id: &ConnectionId| !self.desk.holds_keys_of(*id, self.workspace.supervisor());
        let Some(id) = self.clients.with_input().find(is_free) else { return false };
        // The key before may have closed its window.
        self.attendance().find_window(id);
        if let Some(order) = Seat::new(id, &mut self.clients, &mut self.workspace).act_on_input() {
            self.run_supervisor();
            self.commands().on_key(order);
            // The next key may undo this one before the turn is over.
            self.publisher().catch_up();
        }
        true
    }

    fn run_supervisor(&mut self) {
        while let Some(effects) = self.workspace.step(|| self.clients.shown_windows()) {
            Executor(self).carry_out(effects);
        }
    }

    /// Brings all that follows from the panes in line with them: clients, sizes, events, frames and files.
    fn end_turn(&mut self) {
        for _ in 0..MAX_ROUNDS {
            self.catch_up();
            Succession(self).take_directives();
            if !self.workspace.is_changed {
                break;
            }
            self.attendance().follow_windows();
            self.workspace.tidy();
            self.workspace.fit_panes();
            self.catch_up();
            self.workspace.is_changed = false;
            self.publisher().catch_up();
            // Saving grows with the number of panes, and drawing with the clients. The one that is waited for goes first.
            if !self.storage.is_wanted() {
                self.draw_frames();
            }
            self.write_memo(false);
            self.holders.settle(&mut self.workspace, &mut self.connections);
            self.storage.save(&mut self.workspace);
            self.commands().answers().give_saved();
        }
        if !self.workspace.is_changed {
            self.workspace.ptys.keeper.flush();
        }
        self.draw_frames();
        Succession(self).advance();
    }

    /// This also sends what is queued for the keeper.
    fn write_memo(&mut self, handed_over: bool) {
        let has_readers = self.feed.has_readers() && !self.feed.has_reader_behind(&self.connections);
        let waiting_hooks = if handed_over { self.feed.hooks.waiting_events() } else { Vec::new() };
        self.storage.write_memo(&mut self.workspace, Parting { handed_over, has_readers, waiting_hooks });
        if self.storage.memo_failure.is_some() {
            self.desk.void_tickets(&mut self.connections);
        }
    }

    fn draw_frames(&mut self) {
        self.attendance().tell_where_to_resume();
        let is_saving_stuck = self.storage.has_problems();
        let is_save_awaited = self.storage.is_awaited();
        let Self { clients, workspace, connections, .. } = self;
        Frames { clients, workspace, connections, is_saving_stuck, is_save_awaited }.draw();
    }

    fn listen(&mut self) {
        self.connections.listen();
        self.workspace.environments.point_ssh_agent(&self.workspace.supervisor().settings().ssh_agent_link());
    }

    /// For when the socket has been deleted, alone or with the whole state folder.
    fn listen_anew(&mut self) {
        if self.workspace.is_stopping {
            return;
        }
        self.storage.reclaim_folder(&mut self.workspace);
        self.listen();
    }

    fn serve(&mut self, id: ConnectionId) {
        for incoming in self.connections.serve(id) {
            self.on_incoming(id, incoming);
            self.catch_up();
        }
        if self.connections.close_if_over(id) {
            self.attendance().forget(id);
            self.feed.forget(id);
            self.holders.forget(id, &mut self.workspace);
            self.catch_up();
            self.commands().on_disconnected(id);
        }
    }

    fn on_incoming(&mut self, id: ConnectionId, incoming: Incoming) {
        match incoming {
            Incoming::Request(request) => {
                self.commands().on_request(id, request);
                // The next command may undo this one before the turn is over.
                self.publisher().catch_up();
            }
            Incoming::Typed(bytes) => Seat::new(id, &mut self.clients, &mut self.workspace).receive(&bytes),
            Incoming::Resized(size) => Seat::new(id, &mut self.clients, &mut self.workspace).on_resized(size),
            Incoming::TerminalLost => self.attendance().forget(id),
            Incoming::Ran { success } => self.commands().on_sign_in_ended(SignInPlace::Client(id), success),
            Incoming::Report(report) => {
                self.hear(report);
                // Once the hook has its answer, it will not leave the report in the spool.
                self.run_supervisor();
                if self.workspace.is_changed {
                    self.write_memo(false);
                }
                self.connections.send(id, &FromServer::Done { status: 0, message: None });
            }
            Incoming::Asking(asking) => self.holders.add(id, *asking, &mut self.workspace),
            Incoming::Spooled => self.read_spool(),
        }
    }

    fn hear(&mut self, report: Box<Report>) {
        // What its agent drew before it ran the hook comes first.
        if let Some(pane) = self.workspace.fleet().pane_of_agent(report.run) {
            self.workspace.ptys.drain(pane);
        }
        self.workspace.post(Input::Heard(report));
    }

    fn read_spool(&mut self) {
        for report in storage::take_spooled(&self.workspace.paths) {
            self.hear(Box::new(report));
        }
    }

    fn hear_keeper(&mut self) {
        loop {
            match self.workspace.ptys.keeper.next() {
                Ok(Some(received)) => self.on_keeper_message(received),
                Ok(None) => return,
                Err(_) => return Succession(self).on_keeper_lost(),
            }
        }
    }

    fn on_keeper_message(&mut self, (message, descriptor): Received) {
        match message {
            FromKeeper::Spawned { run, pid } => self.on_spawned(run, pid, descriptor),
            FromKeeper::SpawnFailed { run, reason } => self.on_spawn_failed(run, format!("cannot start: {reason}")),
            FromKeeper::Exited { run, exit } => self.on_exited(run, exit),
            _ => {}
        }
        self.run_supervisor();
    }

    fn on_spawned(&mut self, run: RunId, pid: u32, descriptor: Option<OwnedFd>) {
        let mut processes = self.workspace.ptys.processes();
        // If its pane has closed, it has been hung up on already.
        let Some(pane) = processes.pane_of(run) else { return };
        match processes.adopt(pane, run, pid, descriptor) {
            Ok(()) => self.workspace.post(Input::Spawned(Spawned { run, pid, identity: Identity::of(pid) })),
            Err(error) => {
                self.workspace.ptys.keeper.send(&ToKeeper::End { run });
                self.on_spawn_failed(
                    run,
                    format!("the server cannot take another terminal ({error}); close some panes"),
                );
            }
        }
    }

    fn on_spawn_failed(&mut self, run: RunId, reason: String) {
        let mut processes = self.workspace.ptys.processes();
        if let Some(pane) = processes.pane_of(run) {
            processes.let_go(pane);
        }
        self.workspace.post(Input::SpawnFailed(run, Failure::failed(reason)));
    }

    fn on_exited(&mut self, run: RunId, exit: Exit) {
        if let Some(pane) = self.workspace.ptys.processes().pane_of(run) {
            self.workspace.ptys.drain(pane);
            self.workspace.ptys.processes().let_go(pane);
            // It is closed first, so that it neither stays to show a failure nor is saved for a reboot.
            if self.workspace.mux.popups().contains(&pane) {
                self.commands().on_popup_ended(pane, Some(exit));
                self.workspace.post(Input::Close(pane));
            }
        }
        self.workspace.post(Input::Exited(run, exit));
        self.run_supervisor();
        // Only now, since until the memo has the exit, the next server must be able to hear of it.
        self.workspace.ptys.keeper.send(&ToKeeper::Forget { run });
    }

    fn on_signals(&mut self) {
        for ask in self.signals.take() {
            match ask {
                SignalAsk::Stop => Succession(self).stop(None),
                SignalAsk::ListenAnew => self.listen_anew(),
            }
        }
    }

    fn commands(&mut self) -> Commands<'_> {
        let Self { desk, workspace, clients, connections, feed, storage, .. } = self;
        Commands { desk, workspace, clients, connections, feed, storage }
    }

    fn attendance(&mut self) -> Attendance<'_> {
        Attendance { clients: &mut self.clients, workspace: &mut self.workspace, connections: &mut self.connections }
    }

    fn publisher(&mut self) -> Publisher<'_> {
        Publisher { feed: &mut self.feed, workspace: &mut self.workspace, connections: &mut self.connections }
    }

    fn notices(&mut self) -> Notices<'_> {
        Notices { clients: &mut self.clients, workspace: &mut self.workspace }
    }
}
