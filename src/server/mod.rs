//! The server: one task owns the model, applies events and commands to it, and carries out their effects.

mod accounts;
mod agents;
mod clients;
mod commands;
mod connections;
mod events;
mod feed;
mod lifecycle;
mod panes;
pub mod preview;
pub mod reports;
mod scene;
mod storage;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::accounts::Ledger;
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::config::{Config, ConfigFile};
use crate::mux::Mux;
use crate::protocol::PaneId;
use crate::store::Paths;
use crate::terminal::Palette;
use connections::ConnectionId;
use events::{Event, Events, Timer, Timers};
pub use storage::{SavedSessions, read_ledger};

/// Worker threads end soon after their work, so that an idle server has none to wake.
const WORKER_KEEP_ALIVE: Duration = Duration::from_millis(50);

/// Something to do when an earlier thing has finished.
type Then = Box<dyn FnOnce(&mut Server)>;

struct Server {
    paths: Paths,
    /// What hooks and shell functions call.
    binary: PathBuf,
    config_file: ConfigFile,
    config: Config,

    mux: Mux,
    panes: BTreeMap<PaneId, panes::Pane>,
    ledger: Ledger,
    usage: Arc<Usage>,
    refused: Arc<RefusedRestores>,
    /// The colours of the terminal that was used last.
    palette: Palette,
    messages: Vec<(Timestamp, String)>,

    environments: panes::Environments,
    restore: panes::Restore,
    lingering: Vec<panes::Lingering>,
    waiters: Vec<agents::Waiter>,
    echo: panes::Echo,
    feed: feed::Feed,
    account_work: accounts::Work,
    clients: clients::Clients,

    connections: connections::Connections,
    keeper: lifecycle::KeeperLink,
    phase: lifecycle::Phase,
    saver: storage::Saver,
    events: Events,
    timers: Timers,
    /// Something besides the panes' cells has changed since the last [`Self::settle`].
    changed: bool,
}

pub fn main(named_config: Option<PathBuf>) -> anyhow::Result<()> {
    let paths = Paths::from_env()?;
    crate::host::log::start(paths.logs().join("server.log"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_keep_alive(WORKER_KEEP_ALIVE).build()?;
    let result = runtime.block_on(async {
        let (events, inbox) = Events::new();
        // The loop shares out its own time. Past tokio's budget, every poll would queue another event, without end.
        tokio::task::unconstrained(Server::boot(paths, named_config, events)?.run(inbox)).await;
        Ok(())
    });
    runtime.shutdown_background();
    result
}

impl Server {
    async fn run(mut self, mut inbox: UnboundedReceiver<Event>) {
        self.settle();
        while !self.phase.is_over() {
            let first = match self.timers.next() {
                Some(at) => tokio::time::timeout_at(at.into(), inbox.recv()).await.unwrap_or(None),
                None => inbox.recv().await,
            };
            // Only what is queued now: a pane that floods queues itself again, behind everyone else.
            let queued = inbox.len();
            first
                .into_iter()
                .chain((0..queued).map_while(|_| inbox.try_recv().ok()))
                .for_each(|event| self.handle(event));
            let now = Instant::now();
            while let Some(timer) = self.timers.take_due(now) {
                self.on_timer(timer);
            }
            self.settle();
            if !inbox.is_empty() {
                tokio::task::yield_now().await;
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Listener => self.accept(),
            Event::Connection(id) => self.serve(id),
            Event::Pty(pane) => self.serve_pty(pane),
            Event::TypedAgent(pane) => self.check_typed_agent(pane),
            Event::Keeper => self.hear_keeper(),
            Event::Signal => self.on_signals(),
            Event::Done(then) => then(self),
        }
    }

    fn on_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Frame => {}
            Timer::Escape(client) => self.on_escape_timeout(client),
            Timer::Hints(client) => self.show_hints(client),
            Timer::Numbers(client) => self.hide_numbers(client),
            Timer::Transcript(client) => self.look_at_transcript(client),
            Timer::Toast(client) => self.clear_toast(client),
            Timer::Checkpoint(pane) => self.on_checkpoint_due(pane),
            Timer::Inspect(pane) => self.inspect(pane),
            Timer::HeldFrame(pane) => self.release_frame(pane),
            Timer::Redraw(pane) => self.finish_redraw(pane),
            Timer::Hosts => self.ask_hosts(),
            Timer::Feed => self.feed.stop_holding(),
            Timer::Echo => self.stop_awaiting_echo(),
            Timer::Pack(pane) => self.pack_if_quiet(pane),
            Timer::Trim => crate::host::memory::give_back_free_pages(),
            Timer::Search(client) => self.go_on_searching(client),
            Timer::Listen => self.listen(),
            Timer::Waiters => self.advance_waiters(),
            Timer::Linger => self.expire_lingering(),
            Timer::Refit | Timer::Review | Timer::Restore | Timer::SaveAgain | Timer::SaveIndex | Timer::Phase => {
                self.changed = true
            }
        }
    }

    /// Brings everything that follows from the model in line with it.
    fn settle(&mut self) {
        // The steps can change the model again. What is left after a few rounds goes behind the events that wait.
        for _ in 0..4 {
            if !std::mem::take(&mut self.changed) {
                break;
            }
            self.follow_windows();
            self.fit_panes();
            self.pace_restore();
            self.review_agents();
            self.advance_waiters();
            self.publish_all();
            if !self.changed {
                // Saving grows with the number of panes, and a key's result need not wait for it.
                self.draw_frames();
            }
            self.save();
        }
        if self.changed {
            self.timers.set(Timer::Frame, Duration::ZERO);
        }
        self.flush_keeper();
        self.draw_frames();
        self.advance_phase();
    }
}
