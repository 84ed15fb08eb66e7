//! Each pane's three sides together: its place in a window, its life in the supervisor, and its terminal.
//!
//! Anyone may read the supervisor here, and post inputs for it. Only the loop steps it.

mod environments;
mod glance;
mod messages;
mod scene;
mod shells;
mod variables;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::events::{self, Timers};
use super::ptys::Ptys;
use crate::accounts::Ledger;
use crate::agents::registry;
use crate::config::{Config, ConfigFile};
use crate::input::encode_paste;
use crate::mux::{Axis, FirstPane, Mux, Options, Popup, PopupShape, Session};
use crate::protocol::command::Share;
use crate::protocol::{Code, Env, Failure, Key, Name, PaneId, SessionId, Size, WindowId};
use crate::store::Paths;
use crate::supervisor::{Closing, Deed, Effect, Fleet, Input, Life, Pane, Petition, Supervisor, Ticket};
use crate::terminal::History;
use crate::ui::Panes;
pub use environments::Environments;
use glance::LiveGlance;
pub use messages::{Announcement, MessageLog};
pub use scene::PaneTable;
pub use shells::SideShell;

pub const MAX_HELD_PASTE: usize = 1 << 20;
/// Agents draw their whole history at each resize, so a run of resizes reaches them as its first and its last.
const RESIZE_QUIET: Duration = Duration::from_millis(150);
/// How soon after an agent's output the supervisor looks at its screen again, if it is waiting for something there.
const REVIEW_DELAY: Duration = Duration::from_millis(240);

/// Ctrl-Z, in each way that a pane can ask for keys.
const SUSPEND_KEYS: [&[u8]; 3] = [b"\x1a", b"\x1b[122;5u", b"\x1b[27;5;122~"];

/// All the panes, and what they are set up with.
pub struct Workspace {
    pub paths: Paths,
    pub config_file: ConfigFile,
    pub mux: Mux,
    pub ptys: Ptys,
    pub environments: Environments,
    pub options: Options,
    /// Where the panes were that have just closed by themselves, oldest first. Each session has only that window.
    pub left_places: Vec<(PaneId, Session)>,
    pub messages: MessageLog,
    /// Something besides the panes' cells has changed since it was last drawn and saved.
    pub is_changed: bool,
    /// From then on nothing starts, and the panes that end stay saved.
    pub is_stopping: bool,
    /// Panes have the SSH agent of an attached client. That of a passing command would end with it.
    pub has_clients_ssh_agent: bool,
    config: Arc<Config>,
    supervisor: Supervisor,
    inputs: VecDeque<Input>,
    timers: Timers<WorkspaceTimer>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WorkspaceTimer {
    Refit,
    Review,
    Deadline,
    Drew(PaneId),
}

/// Where a new pane goes.
pub enum Place {
    Session { name: Option<Name>, window_name: Option<Name>, size: Size },
    Window { session: SessionId, name: Option<Name>, size: Size, number: Numbering },
    Beside(PaneId, Axis, Share),
    Over(WindowId, PopupShape),
}

/// Which number a new window gets.
#[derive(Clone, Copy)]
pub enum Numbering {
    LowestFree,
    /// It must be free.
    Exactly(u32),
    /// Those that are in the way move up.
    Inserted(u32),
}

/// A ticket that no other request has.
pub fn new_ticket() -> Ticket {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    Ticket(high ^ low)
}

impl Workspace {
    pub fn new(paths: Paths, config_file: ConfigFile, supervisor: Supervisor, mut ptys: Ptys) -> Self {
        ptys.configure(&supervisor.settings().config);
        Self {
            paths,
            config_file,
            mux: Mux::default(),
            ptys,
            environments: Environments::default(),
            options: Options::default(),
            left_places: Vec::new(),
            messages: MessageLog::default(),
            is_changed: true,
            is_stopping: false,
            has_clients_ssh_agent: false,
            config: Arc::clone(&supervisor.settings().config),
            supervisor,
            inputs: VecDeque::new(),
            timers: Timers::default(),
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn configure(&mut self, config: Config) {
        registry::configure(&config.agents);
        self.ptys.configure(&config);
        self.config = Arc::new(config);
        self.post(Input::Configured(Arc::clone(&self.config)));
    }

    pub fn supervisor(&self) -> &Supervisor {
        &self.supervisor
    }

    pub fn fleet(&self) -> &Fleet {
        self.supervisor.fleet()
    }

    pub fn ledger(&self) -> &Ledger {
        &self.fleet().ledger
    }

    /// Only for keeping the ledger in step with its files.
    pub fn ledger_for_storage(&mut self) -> &mut Ledger {
        self.supervisor.ledger_for_storage()
    }

    pub fn table(&self) -> PaneTable<'_> {
        PaneTable(self)
    }

    /// The supervisor takes it once the work at hand is done, after all that the terminals have reported so far.
    pub fn post(&mut self, input: Input) {
        self.post_statuses();
        self.inputs.push_back(input);
    }

    fn post_statuses(&mut self) {
        for (pane, body) in self.ptys.news.statuses.drain(..) {
            self.inputs.push_back(Input::Status(pane, body));
        }
        for (pane, cue) in self.ptys.news.cues.drain(..) {
            self.inputs.push_back(Input::Cued(pane, cue));
        }
    }

    /// For a request whose answer nobody waits for.
    pub fn ask_and_forget(&mut self, petition: Petition) {
        self.post(Input::Ask(new_ticket(), petition));
    }

    /// Gives the supervisor its next input. `None` if there is none. `shown` tells which windows the clients show.
    pub fn step(&mut self, shown: impl FnOnce() -> Vec<WindowId>) -> Option<Vec<Effect>> {
        for pane in std::mem::take(&mut self.ptys.news.to_inspect) {
            self.inspect(pane);
        }
        self.post_statuses();
        loop {
            let input = self.inputs.pop_front()?;
            let now = events::now();
            // A conversation's id is still worth saving while the server stops. Nothing else is acted on.
            let is_too_late = self.is_stopping && !matches!(input, Input::Heard(_));
            let mut glance = LiveGlance {
                mux: &self.mux,
                environments: &self.environments,
                ptys: &mut self.ptys,
                shown: Vec::new(),
            };
            if is_too_late || self.supervisor.ignores(now, &input, &mut glance) {
                continue;
            }
            glance.shown = shown();
            let effects = self.supervisor.step(now, input, &mut glance);
            match self.supervisor.next_deadline() {
                Some(deadline) => self.timers.set(WorkspaceTimer::Deadline, deadline.since(now.steady)),
                None => self.timers.cancel(WorkspaceTimer::Deadline),
            }
            self.is_changed = true;
            return Some(effects);
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        [self.timers.next(), self.ptys.next_timer()].into_iter().flatten().min()
    }

    pub fn fire_timers(&mut self, now: Instant) {
        self.ptys.fire_timers(now);
        while let Some(timer) = self.timers.take_due(now) {
            match timer {
                WorkspaceTimer::Refit => self.is_changed = true,
                WorkspaceTimer::Review | WorkspaceTimer::Deadline => self.post(Input::Due),
                WorkspaceTimer::Drew(pane) => self.post(Input::Drew(pane)),
            }
        }
    }

    /// Gives a pty that has become ready its turn.
    pub fn serve_pty(&mut self, id: PaneId) {
        let output_before = self.ptys.get(id).and_then(|pty| pty.last_output);
        self.ptys.serve(id);
        if self.ptys.get(id).is_some_and(|pty| !pty.is_shown && !pty.has_activity && pty.last_output != output_before) {
            self.note_activity(id);
        }
        if self.supervisor.watches_screen(id) {
            self.timers.set_within(WorkspaceTimer::Review, REVIEW_DELAY);
        }
        if self.supervisor.follows_output(id) {
            self.timers.set_within(WorkspaceTimer::Drew(id), REVIEW_DELAY);
        }
        if let Some(titled) = self.ptys.get(id).and_then(|pty| self.supervisor.read_title(id, pty.terminal.title())) {
            self.post(titled);
        }
    }

    fn note_activity(&mut self, id: PaneId) {
        let own = self.options.get(&self.mux, id, "monitor-activity");
        if !own.map_or(self.config.bar.mark_activity, |value| value == "on") {
            return;
        }
        let (Some(pty), Some((session, window))) = (self.ptys.get_mut(id), self.mux.window_of(id)) else { return };
        pty.has_activity = true;
        self.is_changed = true;
        if self.config.bar.announce_activity {
            self.messages.announce(format!("Activity in {}:{}", session.name, window.index), false);
        }
    }

    /// Makes room for a pane, and gives it a terminal. The supervisor must be told of it next.
    pub fn insert_pane(&mut self, place: Place, cwd: PathBuf, env: &Arc<Env>) -> PaneId {
        let pane = self.mux.new_pane_id();
        let lowest_index = self.config.first_window;
        match place {
            Place::Session { name, window_name, size } => {
                let session = self.mux.add_session(name, cwd, FirstPane { pane, size, lowest_index });
                if let Some(window) = self.mux.window_of_mut(pane) {
                    window.name = window_name;
                }
                self.environments.give(session, env);
                if !self.has_clients_ssh_agent {
                    self.follow_ssh_agent(env);
                }
            }
            Place::Window { session, name, size, number } => {
                if let (Numbering::Inserted(index), Some(session)) = (number, self.mux.session_mut(session)) {
                    session.make_room_at(index);
                }
                let lowest_index = match number {
                    Numbering::LowestFree => lowest_index,
                    Numbering::Exactly(index) | Numbering::Inserted(index) => index,
                };
                if let Some(window) = self.mux.add_window(session, FirstPane { pane, size, lowest_index }) {
                    window.name = name;
                }
            }
            Place::Beside(target, axis, share) => {
                if let Some(window) = self.mux.window_of_mut(target) {
                    window.insert(target, pane, axis, share);
                }
            }
            Place::Over(window, shape) => {
                if let Some(window) = self.mux.window_mut(window) {
                    window.popup = Some(Popup { pane, shape });
                }
            }
        }
        self.ptys.open(pane, History::new(self.config.scrollback as usize));
        self.is_changed = true;
        pane
    }

    /// For a pane that the supervisor has closed.
    pub fn remove_pane(&mut self, id: PaneId, why: &Closing) {
        if matches!(why, Closing::ByItself)
            && let Some((session, window)) = self.mux.window_of(id)
        {
            let windows = vec![window.clone()];
            let place = Session { windows, name: session.name.clone(), cwd: session.cwd.clone(), ..*session };
            self.left_places.push((id, place));
        }
        self.take_out(id);
        self.ptys.close(id);
    }

    /// Takes a pane out of its window. If that closes, so does its popup.
    pub fn take_out(&mut self, id: PaneId) {
        let Some((session, window)) = self.mux.window_of(id) else { return };
        let session = session.id;
        let popup = window.popup_pane();
        let window = window.id;
        self.mux.remove_pane(id);
        if self.mux.window(window).is_some() {
            return;
        }
        if let Some(popup) = popup {
            self.post(Input::Close(popup));
        }
        if self.config.renumber_windows {
            self.renumber(session);
        }
    }

    pub fn renumber(&mut self, session: SessionId) {
        if let Some(session) = self.mux.session_mut(session) {
            session.renumber(self.config.first_window);
        }
    }

    /// Focuses a pane, and makes its window the current one.
    pub fn give_focus(&mut self, pane: PaneId) {
        if let Some(window) = self.mux.window_of_mut(pane) {
            window.focus_on(pane);
            let id = window.id;
            self.mux.select_window(id);
        }
        self.is_changed = true;
    }

    /// Drops what was held for sessions and panes that are gone for good.
    pub fn tidy(&mut self) {
        self.environments.forget_ended(&self.mux);
        self.options.forget_closed(&self.mux);
        let lingering = &self.supervisor.fleet().lingering;
        self.left_places.retain(|(id, _)| lingering.contains_key(id));
    }

    pub fn environment_of(&self, pane: PaneId) -> Arc<Env> {
        self.environments.of(&self.mux, Some(pane))
    }

    /// The environment of a pane's session. A restored session that has none yet takes the caller's.
    pub fn environment_near(&mut self, pane: PaneId, callers: &Arc<Env>) -> Arc<Env> {
        if let Some((session, _)) = self.mux.window_of(pane) {
            self.environments.give(session.id, callers);
        }
        self.environment_of(pane)
    }

    /// As [`Self::environment_near`], for an agent's start. Its CLI may also be where the caller would find it.
    pub fn environment_for_agent(&mut self, pane: PaneId, callers: &Arc<Env>) -> Arc<Env> {
        if let Some((session, _)) = self.mux.window_of(pane) {
            self.environments.extend_path(session.id, callers);
        }
        self.environment_near(pane, callers)
    }

    pub fn follow_ssh_agent(&mut self, env: &Env) {
        self.environments.follow_ssh_agent(env, &self.supervisor.settings().ssh_agent_link());
    }

    /// Queued panes start once their session has an environment, which this gives to those that lack one.
    pub fn begin_restore(&mut self, env: &Arc<Env>) {
        for session in &self.mux.sessions {
            self.environments.give(session.id, env);
        }
        self.post(Input::BeginRestore);
    }

    /// Whether what is typed now would reach a process.
    pub fn takes_input(&self, id: PaneId) -> bool {
        self.fleet().pane(id).is_ok_and(|pane| pane.life.is_running() || pane.takes_typeahead())
    }

    /// Whether a paste would have to wait for an agent that is asleep or between two processes.
    pub fn holds_pastes(&self, id: PaneId) -> bool {
        let is_coming = |pane: &Pane| matches!(pane.life, Life::Sleeping) || pane.life.is_active();
        !self.takes_input(id) && self.fleet().pane(id).is_ok_and(|pane| pane.agent.is_some() && is_coming(pane))
    }

    /// Wakes the agent if need be, and gives it the text once it is ready.
    pub fn paste_when_awake(&mut self, id: PaneId, text: String) -> Result<(), Failure> {
        let held = self.fleet().agent(id).ok().and_then(|agent| agent.draft.as_ref()).map_or(0, String::len);
        if held + text.len() > MAX_HELD_PASTE {
            return Err(Failure::refused(format!(
                "a paste of over 1 MiB cannot wait for {id}; wake it, and paste again"
            )));
        }
        self.post(Input::User(id, Deed::Paste(text)));
        if self.is_started_by(id, None) {
            self.post(Input::Wake(id));
        }
        Ok(())
    }

    /// As a terminal would paste it. An agent that has no process just now gets it later.
    pub fn paste_into(&mut self, id: PaneId, text: &str) -> Result<(), Failure> {
        if self.holds_pastes(id) {
            return self.paste_when_awake(id, text.into());
        }
        let bytes = self.ptys.get(id).map(|pty| encode_paste(text, pty.terminal.modes()));
        self.type_into(id, &bytes.unwrap_or_default())
    }

    /// Input from the user, or from a script.
    pub fn type_into(&mut self, id: PaneId, bytes: &[u8]) -> Result<(), Failure> {
        if !self.takes_input(id) {
            return Err(Failure::failed(format!("{id} has no process to type to")));
        }
        let would_hang = self.fleet().pane(id).is_ok_and(Pane::has_agent_without_shell) && !self.fleet().is_chat(id);
        if would_hang && SUSPEND_KEYS.contains(&bytes) {
            self.messages.announce(format!("{id} has no shell to go back to, so its agent was not suspended."), false);
            return Ok(());
        }
        self.ptys.type_into(id, bytes)?;
        self.post(Input::User(id, Deed::Type));
        Ok(())
    }

    /// Whether this key, or with `None` some text, starts a pane that takes no input.
    pub fn is_started_by(&self, id: PaneId, key: Option<Key>) -> bool {
        self.fleet().pane(id).is_ok_and(|pane| match pane.life {
            Life::Sleeping => true,
            Life::Queued | Life::AwaitsEnter | Life::Refused(_) | Life::Exited(_) => {
                key == Some(Key::plain(Code::Enter))
            }
            Life::Preparing(_) | Life::Spawning(..) | Life::Running(_) | Life::Ending(..) => false,
        })
    }

    /// Looks at which job has a pane's terminal, and returns the folder that the pane is in now.
    ///
    /// This is done after output and before a listing, never on a clock.
    pub fn inspect(&mut self, id: PaneId) -> Option<PathBuf> {
        let pane = self.supervisor.fleet().panes.get(&id)?;
        let pty = self.ptys.get_mut(id)?;
        if pane.agent.is_some() {
            return Some(pane.folder().into());
        }
        let name = pty.job_name();
        if name.is_some() && name != pty.foreground {
            pty.foreground = name;
            self.is_changed = true;
        }
        let Some(folder) = pty.job_folder().filter(|folder| !pane.is_in(folder)) else {
            return Some(pane.folder().into());
        };
        self.post(Input::User(id, Deed::GoTo(folder.clone())));
        Some(folder)
    }

    /// For a resize that is likely one of many.
    pub fn resize_when_quiet(&mut self) {
        self.fit_panes();
        self.timers.set(WorkspaceTimer::Refit, RESIZE_QUIET);
        self.is_changed = true;
    }

    pub fn resize_now(&mut self) {
        self.timers.cancel(WorkspaceTimer::Refit);
        self.fit_panes();
        self.is_changed = true;
    }

    /// Gives each terminal the size of its place, unless a run of resizes is under way.
    pub fn fit_panes(&mut self) {
        if self.timers.is_set(WorkspaceTimer::Refit) {
            return;
        }
        let table = self.table();
        let sizes = self.mux.windows().flat_map(|(_, window)| window.pane_sizes(&|pane| table.needs_status(pane)));
        let sizes: Vec<(PaneId, Size)> = sizes.collect();
        for (id, size) in sizes {
            self.ptys.resize(id, size);
        }
    }
}
