//! The one owner of every pane's life and agent, of the ledger and the usage, and of the commands that wait.
//!
//! It is a state machine: an [`Input`] goes in, and [`Effect`]s come out. It has no terminal, descriptor, layout or
//! client, does no I/O, and reads no clock, so a test can play any order of events against it.
//!
//! Read `life` and `table` first, then `start`.

#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod activity;
mod answering;
mod attention;
mod batches;
mod clock;
mod closing;
mod comments;
mod controls;
mod decide;
mod deed;
mod describing;
mod draft;
mod effect;
mod environment;
mod errands;
mod exits;
mod fleet;
mod glance;
mod hearing;
mod input;
mod keeps;
mod launcher;
mod life;
mod lives;
mod logins;
mod owed_enter;
mod pane;
mod pending;
mod prompts;
mod questions;
mod readings;
mod recovery;
mod refusal;
mod request;
mod requests;
mod resident;
mod restore;
mod review;
mod roster;
mod saved;
mod sensing;
mod settings;
mod standing;
mod start;
mod status;
mod step;
mod table;
#[cfg(test)]
mod tests;
mod ticket;
mod tracking;
mod typed;
mod waiters;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::accounts::Ledger;
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::protocol::question::{AskingId, Route};
use crate::protocol::{PaneId, RunId};
pub use batches::Fate;
pub use clock::{Monotonic, Now};
use closing::Closings;
pub use closing::LINGER;
pub use comments::CommentChange;
pub use deed::Deed;
pub use describing::{Describe, Described};
pub use draft::{Draft, Rejection, Vetted, Wish, agent_of};
pub use effect::{Closing, Effect, Snapshot, Survey};
pub use environment::pane_environment;
use errands::{Asker, Errands};
pub use errands::{Equipment, Equipped, JobId};
use exits::Exits;
pub use fleet::Fleet;
pub use glance::{ComposerState, Glance, Prominence, ShellJobs};
use hearing::Hearing;
pub use input::{Input, Spawned, Surveyed};
use launcher::Launchers;
pub use life::{AfterEnd, Attempt, Cause, Life, Mover, Process};
use lives::Lives;
pub use pane::{Departed, Occupant, Pane};
use pending::{Handling, Petitions};
pub use prompts::check_takes_images;
use readings::Readings;
pub use refusal::Refusal;
pub use request::{AccountChange, KeepSubject, Manner, Petition, Purpose, TypedLaunch, Vetting};
pub use requests::{Holding, RequestNews};
pub use resident::{AfterSwitch, Offer, Resident, Trial, TypedProcess};
use restore::Restore;
use review::Review;
use roster::Roster;
pub use saved::SavedPane;
pub use settings::Settings;
pub use status::PaneStatus;
use step::Step;
use ticket::Halt;
pub use ticket::{Answer, Reply, Ticket};
use tracking::Tracker;
use waiters::Waiters;

/// A step that has not come to rest by then goes on in the next, so that the server's other work gets its turn.
const MAX_ROUNDS: usize = 1000;
/// As many as there can be clients.
const MAX_REPLIES_HELD: usize = 1024;

/// See the module's own documentation.
pub struct Supervisor {
    settings: Settings,
    errands: Errands,
    readings: Readings,
    affairs: Affairs,
    deadline: Option<Monotonic>,
}

/// The panes, and the work that is under way on them. Serialized, it is what the next server goes on from.
#[derive(Default, Serialize, Deserialize)]
pub struct Affairs {
    pub fleet: Fleet,
    restore: Restore,
    waiters: Waiters,
    /// Replies that their callers may not have got yet.
    replies: VecDeque<(Ticket, Reply)>,
    #[serde(skip)]
    pending: Petitions,
}

/// What the state files hold for the supervisor.
#[derive(Default)]
pub struct Books {
    pub ledger: Ledger,
    pub usage: Arc<Usage>,
    pub refused: Arc<RefusedRestores>,
}

impl Supervisor {
    pub fn new(settings: Settings, mut affairs: Affairs, books: Books) -> Self {
        let fleet = &mut affairs.fleet;
        fleet.ledger = books.ledger;
        fleet.usage = books.usage;
        fleet.refused = books.refused;
        fleet.take_over_first_turns();
        // How things stand at the start is no news.
        fleet.publish(&mut Vec::new());
        Self { settings, errands: Errands::default(), readings: Readings::default(), affairs, deadline: None }
    }

    /// Takes one input, and does all that follows from it. Nothing that it causes enters here before it has returned.
    pub fn step(&mut self, now: Now, input: Input, glance: &mut dyn Glance) -> Vec<Effect> {
        tracing::debug!("<- {}", input.summary());
        if let Input::Configured(config) = &input {
            self.settings.config = Arc::clone(config);
            // What the disk said of the projects' folders may not hold for the new ones.
            self.errands.drop_standing();
        }
        let mut step = Step {
            now,
            settings: &self.settings,
            glance,
            errands: &mut self.errands,
            readings: &mut self.readings,
            effects: Vec::new(),
            failures: Vec::new(),
            silent_changes: 0,
            deadline: None,
        };
        self.affairs.take(input, &mut step);
        self.affairs.come_to_rest(&mut step);
        self.affairs.fleet.note_times(now.wall);
        self.deadline = step.deadline;
        for effect in &step.effects {
            tracing::debug!("-> {}", effect.summary());
        }
        step.effects
    }

    /// When `Input::Due` is wanted. An idle supervisor has no deadline.
    pub fn next_deadline(&self) -> Option<Monotonic> {
        self.deadline
    }

    pub fn fleet(&self) -> &Fleet {
        &self.affairs.fleet
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn affairs(&self) -> &Affairs {
        &self.affairs
    }

    /// Only for keeping the ledger in step with its files. `Input::Due` must follow a change that a user could see.
    pub fn ledger_for_storage(&mut self) -> &mut Ledger {
        &mut self.affairs.fleet.ledger
    }

    /// What was last told of a pane.
    pub fn status(&self, pane: PaneId) -> Option<&Arc<PaneStatus>> {
        self.affairs.fleet.told.status(pane)
    }

    /// Whether this request has been acted on, so that asking again would only fetch its reply.
    pub fn knows(&self, ticket: Ticket) -> bool {
        self.affairs.waiters.has(ticket) || self.affairs.replies.iter().any(|(held, _)| *held == ticket)
    }

    /// What the holder of an agent's request is to do.
    pub fn holding(&self, run: RunId, request: AskingId) -> Holding {
        let fleet = self.fleet();
        let agent = fleet.pane_of_agent(run).and_then(|id| fleet.agent(id).ok());
        agent.map_or(Holding::Over, |agent| agent.stint.requests.holding(request))
    }

    /// Whether some pane shows no dialog for a request, because that is being held.
    pub fn holds_unseen_request(&self) -> bool {
        let agents = self.fleet().panes.values().filter_map(|pane| pane.agent.as_ref());
        agents.flat_map(|agent| &agent.stint.requests.open).any(|request| request.route == Route::HeldUnseen)
    }

    /// Whether any request has yet to be acted on.
    pub fn has_pending(&self) -> bool {
        !self.affairs.pending.is_empty()
    }

    /// What a pane's start is stuck on, once that has taken long.
    pub fn start_waits_for(&self, pane: PaneId) -> Option<&str> {
        let attempt = self.fleet().panes.get(&pane)?.life.attempt()?;
        self.errands.waits_for(Asker::Ticket(attempt.id))
    }

    /// Whether a step would surely change nothing. Most keys and most of what agents repeat so never enter one.
    pub fn ignores(&self, now: Now, input: &Input, glance: &mut dyn Glance) -> bool {
        let fleet = self.fleet();
        match input {
            Input::User(id, Deed::Type | Deed::See) => !fleet.agent(*id).is_ok_and(Resident::minds_input),
            Input::Status(id, body) => hearing::is_old_status(fleet, *id, body, now),
            Input::Cued(id, cue) => !sensing::heeds(fleet, *id, *cue),
            Input::Heard(report) => hearing::is_old_reading(fleet, glance, report),
            _ => false,
        }
    }

    /// The input that a pane's title calls for, if it calls for one.
    pub fn read_title(&self, pane: PaneId, title: &str) -> Option<Input> {
        tracking::news_in_title(self.fleet(), pane, title).map(|id_start| Input::Titled(pane, id_start.into()))
    }

    /// Whether `Input::Drew` is wanted soon after the pane's output.
    pub fn follows_output(&self, pane: PaneId) -> bool {
        tracking::must_be_watched(self.fleet(), pane)
    }

    /// Whether `Input::Due` is wanted soon after the pane's output.
    pub fn watches_screen(&self, pane: PaneId) -> bool {
        self.fleet().pane(pane).is_ok_and(|pane| review::watches_screen(pane, &self.settings.config))
    }
}

impl Affairs {
    /// Panes that no server has run since they were saved.
    pub fn restored(panes: impl IntoIterator<Item = (PaneId, SavedPane)>) -> Self {
        let mut affairs = Self::default();
        affairs.fleet.panes.extend(panes.into_iter().map(|(id, saved)| (id, Pane::restored(saved))));
        affairs.restore.brought_back = affairs.fleet.ids_where(|pane| pane.agent.is_some());
        affairs
    }

    pub fn begin_restore(&mut self) {
        self.restore.begin();
    }

    fn take(&mut self, input: Input, step: &mut Step<'_>) {
        let fleet = &mut self.fleet;
        self.waiters.begin_step();
        match input {
            Input::Ask(ticket, petition) => self.on_ask(ticket, petition, step),
            Input::AskAgain(ticket) => self.repeat_reply(ticket, step),
            Input::Gone(ticket) => self.on_gone(ticket, step),

            Input::Queue(panes) => {
                for (id, draft) in panes {
                    controls::add_pane(fleet, id, &draft);
                }
            }
            Input::BeginRestore => self.restore.begin(),
            Input::Wake(id) => {
                let ticket = step.new_ticket();
                // Nobody waits for a key's result: the pane shows it.
                let _ = Lives { fleet, step }.wake(id, ticket);
            }
            Input::Close(id) => Closings { fleet, step }.close(id, Closing::Commanded),
            Input::User(id, deed) => deed.apply(fleet, id),
            Input::Configured(_) | Input::Due => {}

            Input::Looked(job, facts) => {
                Roster { fleet, step }.take_logins(&facts);
                step.errands.on_looked(job, facts);
            }
            Input::Equipped(job, result) => step.errands.on_equipped(job, result),
            Input::Slow(job, waits_for) => self.on_slow(job, &waits_for, step),
            Input::Probed(job, findings) => {
                for finding in findings {
                    Roster { fleet, step }.take_finding(finding);
                }
                if let Some(ticket) = step.readings.finish(job, step.now.steady) {
                    step.emit(Effect::Reply(ticket, Ok(Answer::Done)));
                }
            }
            Input::Surveyed(found) => Hearing { fleet, step }.on_surveyed(found),
            Input::Described(found) => describing::take_described(fleet, found),
            Input::Counted(id, counts) => {
                if let Ok(agent) = fleet.agent_mut(id) {
                    agent.counts = counts;
                }
            }
            Input::Recount => {
                for id in fleet.ids_where(|pane| pane.agent.is_some()) {
                    describing::snapshot(fleet, step, id, false);
                }
            }
            Input::Swept(found) => fleet.ledger.sweep(&found, step.now.wall),

            Input::Spawned(spawned) => Lives { fleet, step }.on_spawned(spawned),
            Input::SpawnFailed(run, failure) => Lives { fleet, step }.on_spawn_failed(run, failure),
            Input::Exited(run, exit) => Exits { fleet, step }.on_exited(run, exit),
            Input::TypedEnded(run) => Exits { fleet, step }.on_typed_ended(run),
            Input::Status(id, body) => Hearing { fleet, step }.on_status(id, &body),
            Input::Cued(id, cue) => sensing::Sensor { fleet, step, id }.on_cue(cue),
            Input::Heard(report) => Hearing { fleet, step }.on_report(&report),

            Input::Request(run, news) => questions::take_news(fleet, step, run, news),
            Input::Titled(id, id_start) => Tracker { fleet, step, id }.on_titled(id_start),
            Input::Drew(id) => Tracker { fleet, step, id }.on_output(),

            Input::Recovered { runs, hung_up, after_crash } => {
                recovery::recover(fleet, step, &runs);
                recovery::restart_hung_up(fleet, step, &hung_up);
                if after_crash {
                    fleet.crashed_at = Some(step.now.steady);
                    self.waiters.doubt_typed_prompts();
                }
            }
        }
    }

    fn on_ask(&mut self, ticket: Ticket, petition: Petition, step: &mut Step<'_>) {
        // A command of several requests uses one ticket for all of them, each after the reply to the one before.
        self.replies.retain(|(held, _)| *held != ticket);
        self.pending.add(ticket, petition, step.now.steady);
    }

    fn repeat_reply(&mut self, ticket: Ticket, step: &mut Step<'_>) {
        if let Some((_, reply)) = self.replies.iter().find(|(held, _)| *held == ticket) {
            step.emit(Effect::Reply(ticket, reply.clone()));
        }
    }

    fn on_gone(&mut self, ticket: Ticket, step: &mut Step<'_>) {
        self.pending.withdraw(ticket);
        self.waiters.withdraw(ticket);
        self.replies.retain(|(held, _)| *held != ticket);
        self.fleet.arrivals.remove(&ticket);
        step.errands.stop_carrying_over(Asker::Ticket(ticket));
    }

    fn on_slow(&mut self, job: JobId, waits_for: &str, step: &mut Step<'_>) {
        let Some(Asker::Ticket(ticket)) = step.errands.on_slow(job, waits_for) else { return };
        let starting = self.fleet.ids_where(|pane| pane.life.attempt().is_some_and(|attempt| attempt.id == ticket));
        match starting.first() {
            Some(id) => {
                for waiter in self.waiters.held_up_by(*id) {
                    step.emit(Effect::Note(waiter, format!("{id} is waiting for {waits_for}")));
                }
            }
            None => step.emit(Effect::Note(ticket, format!("waiting for {waits_for}"))),
        }
    }

    fn come_to_rest(&mut self, step: &mut Step<'_>) {
        for _ in 0..MAX_ROUNDS {
            step.deadline = None;
            step.errands.begin_round();
            if !self.go_round(step) {
                step.errands.drop_unwanted(|id| self.fleet.agent(id).is_ok());
                return;
            }
        }
        step.wake_at(step.now.steady);
    }

    /// Gives each part its turn, until one does something. Returns whether one did.
    ///
    /// The order is the priority. Whoever waits hears of a change before anything can undo it, and the user's requests
    /// come before a start goes further, and before anything automatic.
    fn go_round(&mut self, step: &mut Step<'_>) -> bool {
        self.fleet.publish(&mut step.effects);
        let progress = step.progress();
        for (ticket, reply) in self.waiters.advance(&mut self.fleet, step) {
            self.conclude(ticket, reply, step);
        }
        if step.progress() != progress || self.take_petition(step) {
            return true;
        }
        let fleet = &mut self.fleet;
        self.restore.advance(fleet, step);
        Launchers { fleet, step }.recall_all();
        Lives { fleet, step }.advance_starts();
        if step.progress() != progress {
            return true;
        }
        Review { fleet, step, waiters: &self.waiters }.review_all();
        Closings { fleet, step }.expire();
        fleet.publish(&mut step.effects);
        step.progress() != progress
    }

    /// Returns whether there was one that could be acted on.
    fn take_petition(&mut self, step: &mut Step<'_>) -> bool {
        let Some((ticket, taken)) = self.pending.take_next(&mut self.fleet, step) else { return false };
        self.fleet.publish(&mut step.effects);
        match taken {
            Ok(Handling::Repeatable(answer)) => step.emit(Effect::Reply(ticket, Ok(answer))),
            Ok(Handling::Final(answer)) => self.conclude(ticket, Ok(answer), step),
            Ok(Handling::Waits(goal)) => {
                self.waiters.add(ticket, goal);
                self.tell_of_hold_ups(ticket, step);
            }
            Err(Halt::Fails(failure)) => step.emit(Effect::Reply(ticket, Err(failure))),
            Ok(Handling::Elsewhere) | Err(Halt::Waits) => {}
        }
        true
    }

    /// For a request that joins a start which is slow already.
    fn tell_of_hold_ups(&self, ticket: Ticket, step: &mut Step<'_>) {
        for (&id, pane) in self.fleet.panes.iter() {
            if let Some(attempt) = pane.life.attempt()
                && let Some(waits_for) = step.errands.waits_for(Asker::Ticket(attempt.id))
                && self.waiters.held_up_by(id).contains(&ticket)
            {
                let note = format!("{id} is waiting for {waits_for}");
                step.emit(Effect::Note(ticket, note));
            }
        }
    }

    /// Replies, and holds the reply until the caller is known to have it.
    fn conclude(&mut self, ticket: Ticket, reply: Reply, step: &mut Step<'_>) {
        if self.replies.len() == MAX_REPLIES_HELD {
            self.replies.pop_front();
        }
        self.replies.push_back((ticket, reply.clone()));
        step.emit(Effect::Reply(ticket, reply));
    }
}
