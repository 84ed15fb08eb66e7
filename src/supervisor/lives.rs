//! Moves panes from one state of life to the next, as the table rules.

use super::closing::Closings;
use super::decide::{Decided, Decider, Proposal, pass_gate};
use super::effect::{Closing, Effect};
use super::errands::Asker;
use super::fleet::Fleet;
use super::input::Spawned;
use super::life::{AfterEnd, Attempt, Cause, Claim, Life, Mover, Placement, Process};
use super::owed_enter::OwedEnter;
use super::pane::Occupant;
use super::prompts::as_pasted;
use super::refusal::Refusal;
use super::resident::Trial;
use super::start::{Recorder, prepare};
use super::step::Step;
use super::table::{Demand, Ruling, rule};
use super::ticket::{Halt, Ticket};
use super::tracking::Tracker;
use crate::accounts::LaunchRecord;
use crate::agents::FirstStart;
use crate::agents::cli;
use crate::protocol::{AccountId, Failure, FailureKind, PaneId, Program, RunId};
use crate::terminal::printable;

/// Starts and ends panes' processes.
pub struct Lives<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

/// A start that may go ahead. Nothing has been done about it yet.
pub enum Admission {
    /// With what it would run, if that had to be known before anything was ended.
    Begin(Option<Decided>),
    Join(Ticket),
    Redirect(Decided),
}

impl Admission {
    pub fn decision(&self) -> Option<&Decided> {
        match self {
            Self::Begin(decision) => decision.as_ref(),
            Self::Join(_) => None,
            Self::Redirect(decision) => Some(decision),
        }
    }
}

impl Lives<'_, '_> {
    /// A start is admitted before the old process is ended, so one that is refused leaves the pane as it was.
    pub fn admit(&mut self, id: PaneId, asker: Asker, cause: &Cause) -> Result<Admission, Halt> {
        let life = &self.fleet.pane(id)?.life;
        // With nothing to lose, the refusal of a plain start is better shown on the pane.
        let is_plain = !life.is_active() && matches!(cause, Cause::Restart | Cause::Switch);
        match rule(id, life, Demand::Start(cause)) {
            Ruling::Do if is_plain => Ok(Admission::Begin(None)),
            Ruling::Do => Ok(Admission::Begin(Some(self.vet(id, asker, cause)?))),
            Ruling::Redirect => Ok(Admission::Redirect(self.vet(id, asker, cause)?)),
            Ruling::Join => Ok(Admission::Join(self.present_attempt(id)?)),
            Ruling::Queue => Err(Halt::Waits),
            Ruling::Refuse(refusal) => Err(refusal.into()),
        }
    }

    fn vet(&mut self, id: PaneId, asker: Asker, cause: &Cause) -> Result<Decided, Halt> {
        let decided = self.decide(id, asker, cause);
        if let Err(Halt::Fails(failure)) = &decided
            && failure.status == FailureKind::Refused
        {
            let pane = self.fleet.pane(id)?;
            let reason = failure.message.clone();
            let cwd = pane.folder().into();
            self.step.emit(Effect::TurnedAway { pane: Some(id), provider: pane.provider(), cwd, reason });
        }
        decided
    }

    fn decide(&mut self, id: PaneId, asker: Asker, cause: &Cause) -> Result<Decided, Halt> {
        self.step.await_errand(asker)?;
        self.pass_gate(id)?;
        let fleet = &*self.fleet;
        let proposal = &Proposal::next_start(fleet, self.step, id, cause)?;
        self.step.consult(asker, |step, known| {
            Decider { fleet, step, known, proposal, also_on: &[] }.decide(&mut Placement::Open)
        })
    }

    pub fn pass_gate(&self, id: PaneId) -> Result<(), Failure> {
        let pane = self.fleet.pane(id)?;
        let is_users_shell = pane.agent.is_none() && matches!(pane.occupant, Occupant::Shell(_) | Occupant::SignIn);
        pass_gate(self.fleet, self.step, Some(id), 0, is_users_shell)
    }

    /// The attempt that is under way, or that started the process that runs.
    fn present_attempt(&self, id: PaneId) -> Result<Ticket, Refusal> {
        let life = &self.fleet.pane(id)?.life;
        let under_way = life.attempt().map(|attempt| attempt.id);
        under_way.or(life.process().map(|process| process.attempt)).ok_or(Refusal::StartedAgain(id))
    }

    /// Returns the attempt that is to be waited for.
    pub fn carry_out(&mut self, id: PaneId, admission: Admission, attempt: Attempt) -> Ticket {
        let own = attempt.id;
        match admission {
            Admission::Join(under_way) => under_way,
            Admission::Redirect(_) => self.redirect(id, attempt.cause).unwrap_or(own),
            Admission::Begin(None) => {
                self.begin_at_gate(id, attempt);
                own
            }
            Admission::Begin(Some(_)) => {
                self.begin(id, attempt);
                own
            }
        }
    }

    /// Gives the start that is under way another cause. What was done for the old one is dropped.
    pub fn redirect(&mut self, id: PaneId, cause: Cause) -> Option<Ticket> {
        let pane = self.fleet.panes.get_mut(&id)?;
        let attempt = pane.life.open_attempt_mut()?;
        attempt.cause = cause;
        attempt.claim = Claim::default();
        let dropped_note = attempt.note.take();
        if let Some(agent) = &mut pane.agent
            && agent.note == dropped_note
        {
            agent.note = None;
        }
        self.step.errands.abandon(Asker::Ticket(attempt.id));
        Some(attempt.id)
    }

    /// Gives a pane a process if it has none. Returns the attempt that is to be waited for.
    pub fn wake(&mut self, id: PaneId, ticket: Ticket) -> Result<Ticket, Halt> {
        match rule(id, &self.fleet.pane(id)?.life, Demand::Wake) {
            Ruling::Do => {
                self.begin_at_gate(id, Attempt::new(ticket, Cause::Restart));
                Ok(ticket)
            }
            Ruling::Join | Ruling::Redirect => Ok(self.present_attempt(id)?),
            Ruling::Queue => Err(Halt::Waits),
            Ruling::Refuse(refusal) => Err(refusal.into()),
        }
    }

    /// For a pane with no process. If the gate refuses, the pane says why.
    pub fn begin_at_gate(&mut self, id: PaneId, attempt: Attempt) {
        match self.pass_gate(id) {
            Ok(()) => self.begin(id, attempt),
            Err(refusal) => self.fail(id, &attempt, refusal),
        }
    }

    /// For a start that the gate has admitted.
    pub fn begin(&mut self, id: PaneId, mut attempt: Attempt) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        tracing::debug!("{id} begins a start: {}", attempt.cause.name());
        if let Life::Running(process) = pane.life {
            // What the disk said may not hold once the old process has written its last.
            self.step.errands.abandon(Asker::Ticket(attempt.id));
            attempt.holds_conversation = true;
            self.hang_up(id, process, AfterEnd::Start(attempt));
        } else {
            if let Some(agent) = &mut pane.agent {
                agent.begin_ending();
                if let Some(planned) = agent.planned_on.take() {
                    attempt.claim.placement = Placement::On(planned);
                }
            }
            pane.life = Life::Preparing(attempt);
            self.step.note_progress();
        }
    }

    fn hang_up(&mut self, id: PaneId, process: Process, then: AfterEnd) {
        Tracker { fleet: self.fleet, step: self.step, id }.read_permission_mode();
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        if let Some(agent) = &mut pane.agent {
            if !agent.save_first_prompt() {
                self.step
                    .announce(format!("{id} was ended as it got its first prompt, which is not sent again."), true);
            }
            agent.begin_ending();
        }
        // An agent that goes to sleep keeps the screen that it had, not the one that it leaves.
        let keeps_screen = matches!(then, AfterEnd::Sleep);
        pane.life = Life::Ending(process, then);
        if pane.launcher.is_some() {
            self.step.note_progress();
        } else {
            self.step.emit(Effect::HangUp { pane: id, run: process.run, keeps_screen });
        }
    }

    pub fn sleep(&mut self, id: PaneId) -> Result<(), Halt> {
        let pane = self.fleet.pane_mut(id)?;
        match rule(id, &pane.life, Demand::Sleep) {
            Ruling::Do | Ruling::Redirect => {}
            Ruling::Join => return Ok(()),
            Ruling::Queue => return Err(Halt::Waits),
            Ruling::Refuse(refusal) => return Err(refusal.into()),
        }
        if let Some(attempt) = pane.life.attempt() {
            self.step.failures.push((attempt.id, Refusal::GaveWayToSleep(id).into()));
            if let Some(agent) = &mut pane.agent {
                agent.note = None;
            }
        }
        match pane.life.process().copied() {
            Some(process) => self.hang_up(id, process, AfterEnd::Sleep),
            None => pane.fall_asleep(),
        }
        Ok(())
    }

    /// Takes every start that is being prepared as far as it can go now.
    pub fn advance_starts(&mut self) {
        for id in self.fleet.ids_where(|pane| matches!(pane.life, Life::Preparing(_))) {
            self.advance_start(id);
        }
    }

    fn advance_start(&mut self, id: PaneId) {
        let Some(Life::Preparing(attempt)) = self.fleet.panes.get(&id).map(|pane| &pane.life) else { return };
        let asker = Asker::Ticket(attempt.id);
        if matches!(self.step.await_errand(asker), Err(Halt::Waits)) {
            return;
        }
        let mut attempt = attempt.clone();
        let prepared = match Proposal::next_start(self.fleet, self.step, id, &attempt.cause) {
            Ok(proposal) => prepare(self.fleet, self.step, asker, &proposal, &mut attempt.claim),
            Err(failure) => Err(Halt::Fails(failure)),
        };
        match prepared {
            Err(Halt::Waits) => self.set_life(id, Life::Preparing(attempt)),
            Err(Halt::Fails(failure)) => self.fail(id, &attempt, failure),
            Ok(ready) => {
                // The start is told of before what it puts on record.
                self.fleet.publish(&mut self.step.effects);
                let is_agent = matches!(ready.decision, Decided::Agent(_));
                let mut recorder = Recorder { fleet: self.fleet, step: self.step };
                let (run, program) = recorder.record(id, ready, &attempt.cause, attempt.note.clone());
                attempt.claim = Claim::default();
                self.set_life(id, Life::Spawning(attempt, run));
                self.step.errands.abandon(Asker::Standing(id));
                self.spawn(id, run, program, is_agent);
            }
        }
    }

    fn spawn(&mut self, id: PaneId, run: RunId, program: Program, is_agent: bool) {
        match self.fleet.panes.get_mut(&id).and_then(|pane| pane.launcher.as_mut()) {
            Some(launcher) => {
                launcher.next = Some(program);
                self.step.emit(Effect::Clear(id));
            }
            None => self.step.emit(Effect::Spawn { pane: id, run, program, is_agent }),
        }
    }

    fn set_life(&mut self, id: PaneId, life: Life) {
        if let Ok(pane) = self.fleet.pane_mut(id) {
            pane.life = life;
        }
    }

    fn spawning(&self, run: RunId) -> Option<(PaneId, Attempt)> {
        self.fleet.panes.iter().find_map(|(&id, pane)| match &pane.life {
            Life::Spawning(attempt, own) if *own == run => Some((id, attempt.clone())),
            _ => None,
        })
    }

    /// If its pane has closed meanwhile, the process has been hung up on already.
    pub fn on_spawned(&mut self, spawned: Spawned) {
        let Some((id, attempt)) = self.spawning(spawned.run) else { return };
        let is_on_trial = self.fleet.agent(id).is_ok_and(|agent| agent.trial.is_some());
        let is_arriving = is_on_trial || matches!(attempt.cause, Cause::Move { by: Mover::User, .. });
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        let (run, pid) = match &pane.launcher {
            Some(launcher) => (launcher.host.run, launcher.host.pid),
            None => (spawned.run, spawned.pid),
        };
        pane.life = Life::Running(Process { run, pid, attempt: attempt.id, is_arriving });
        let Some(agent) = &mut pane.agent else { return };
        agent.stint.typed = pane.launcher.as_ref().map(|launcher| launcher.process.clone());
        agent.first = FirstStart::default();
        if let Some(record) = self.fleet.ledger.record_mut(id) {
            record.process = spawned.identity;
        }
    }

    pub fn on_spawn_failed(&mut self, run: RunId, failure: Failure) {
        self.fleet.dying.retain(|dying| dying.run != run);
        let Some((id, attempt)) = self.spawning(run) else { return };
        let trial = self.fleet.agent_mut(id).ok().and_then(|agent| agent.trial.take());
        match trial {
            Some(trial) => {
                self.leave_without_process(id, Life::Refused(failure.message.clone()));
                self.fail_trial(id, attempt.id, &trial, &failure.message);
                self.step.failures.push((attempt.id, failure));
            }
            None => self.fail(id, &attempt, failure),
        }
    }

    /// A start has failed before it had a process.
    pub fn fail(&mut self, id: PaneId, attempt: &Attempt, failure: Failure) {
        // One that had no process before has nothing to go back to.
        if attempt.cause.has_way_back()
            && attempt.holds_conversation
            && let Some(old) = self.fleet.agent_record(id).and_then(LaunchRecord::account_key)
        {
            let tried = attempt.cause.moving_to().cloned().unwrap_or(self.fleet.ledger.accounts.selected(old.provider));
            if let Some(record) = self.fleet.ledger.record_mut(id) {
                record.pinned = Some(old.id);
            }
            let is_gone = self.fleet.ledger.accounts.name(&tried).is_none();
            let cause = if is_gone { "it was removed meanwhile" } else { &failure.message };
            let why = self.tell_of_staying(id, attempt.id, tried, cause);
            self.start_back(id, why);
            return;
        }
        self.leave_without_process(id, Life::Refused(failure.message.clone()));
        self.step.failures.push((attempt.id, failure));
        if matches!(attempt.cause, Cause::New | Cause::SignIn(_)) {
            Closings { fleet: self.fleet, step: self.step }.close(id, Closing::Commanded);
        }
    }

    /// The CLI would not resume the conversation on its new account. That is final.
    pub fn fail_trial(&mut self, id: PaneId, attempt: Ticket, trial: &Trial, last_words: &str) {
        let Some(tried) = self.fleet.ledger.record(id).and_then(|record| record.account.clone()) else { return };
        self.fleet.publish(&mut self.step.effects);
        self.fleet.ledger.go_back(id, &trial.before);
        let mut cause = last_words.to_owned();
        if trial.was_moved && self.fleet.ledger.bring_keep_back(id, &tried) {
            cause += "; its keep has come back with it";
        }
        let why = self.tell_of_staying(id, attempt, tried, &cause);
        if trial.was_moved {
            self.start_back(id, why);
        }
    }

    /// Tells everyone that the agent stays on its old account. Returns why.
    fn tell_of_staying(&mut self, id: PaneId, attempt: Ticket, tried: AccountId, cause: &str) -> String {
        let accounts = &self.fleet.ledger.accounts;
        let label = if accounts.name(&tried).is_some() { accounts.label(&tried) } else { "that account" };
        let why = format!("it would not resume on {label}: {}", printable(cause));
        if let Ok(agent) = self.fleet.agent_mut(id) {
            agent.continue_when_ready = false;
            agent.refused_by.push(tried);
        }
        tracing::info!("{id} stays on its old account: its CLI did not resume on the new one");
        self.step.announce(format!("{id} stays on its old account: {why}"), true);
        self.step.failures.push((attempt, Refusal::StaysWhereItWas { why: why.clone() }.into()));
        why
    }

    fn start_back(&mut self, id: PaneId, why: String) {
        let mut attempt = Attempt::new(self.step.new_ticket(), Cause::Back);
        attempt.note = Some(why);
        attempt.holds_conversation = true;
        self.begin(id, attempt);
    }

    /// Leaves a pane with no process, and writes the reason on its screen.
    pub fn leave_without_process(&mut self, id: PaneId, life: Life) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        let reason = match &life {
            Life::Refused(why) => format!("Refused: {why}"),
            Life::Exited(how) => how.clone(),
            _ => String::new(),
        };
        pane.life = life;
        if let Some(agent) = &mut pane.agent {
            agent.offer = None;
            agent.attention.on_stop(&agent.turn);
            agent.forget_requests();
        }
        self.step.emit(Effect::Write(id, printable(&reason)));
    }

    /// One paste and Enter.
    pub fn submit(&mut self, id: PaneId, text: &str) {
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        let pauses = cli(agent.provider).facts().needs_pause_before_enter;
        if pauses {
            agent.stint.owed_enter = Some(OwedEnter::after_paste_at(self.step.now.steady));
            self.step.note_progress();
        }
        self.paste(id, as_pasted(text), !pauses);
    }

    pub fn paste(&mut self, id: PaneId, text: String, then_enter: bool) {
        if let Ok(agent) = self.fleet.agent_mut(id) {
            agent.on_input();
            agent.stint.typed_into_at = Some(self.step.now.steady);
            self.step.emit(Effect::Type { pane: id, text, then_enter });
        }
    }
}
