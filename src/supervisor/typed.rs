//! An agent that was typed in a shell. It starts as any agent does, but its client runs the process.

use std::sync::Arc;

use super::decide::{Proposal, ToRun, pass_gate};
use super::effect::Effect;
use super::errands::Asker;
use super::fleet::{Fleet, TypedArrival};
use super::launcher::KnownLauncher;
use super::life::{Cause, Claim, Life};
use super::pane::Occupant;
use super::request::TypedLaunch;
use super::resident::{Resident, TypedProcess};
use super::start::{Ready, Recorder, prepare};
use super::step::Step;
use super::ticket::{Answer, Halt, Ticket};
use crate::accounts::LaunchRecord;
use crate::agents::inquiry::Known;
use crate::agents::{FirstStart, cli, home, record_for};
use crate::protocol::{Env, FailureKind, PaneId, Program};

/// Takes one typed launch as far as it can go now.
pub struct TypedStart<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub ticket: Ticket,
    pub launch: &'a TypedLaunch,
}

impl TypedStart<'_, '_> {
    /// Returns what the client is to run.
    pub fn advance(mut self) -> Result<Answer, Halt> {
        // A pane's first command can ask before the keeper has said that it runs.
        if self
            .launch
            .pane
            .and_then(|id| self.fleet.panes.get(&id))
            .is_some_and(|pane| matches!(pane.life, Life::Spawning(..)))
        {
            return Err(Halt::Waits);
        }
        let mut claim = self.fleet.arrivals.remove(&self.ticket).map(|arrival| arrival.claim).unwrap_or_default();
        let host = self.host();
        let started = self.start(host, &mut claim);
        let provider = self.launch.provider;
        match &started {
            Err(Halt::Waits) => {
                self.fleet.arrivals.insert(self.ticket, TypedArrival { provider, host, claim });
            }
            Err(Halt::Fails(failure)) if failure.status == FailureKind::Refused => {
                let cwd = self.launch.cwd.clone();
                let reason = failure.message.clone();
                self.step.emit(Effect::TurnedAway { pane: None, provider: Some(provider), cwd, reason });
            }
            Err(Halt::Fails(_)) | Ok(_) => {}
        }
        started
    }

    /// The pane whose agent it will be. One inside the pane's own agent, or one that only prints, is no pane's.
    fn host(&self) -> Option<PaneId> {
        let id = self.launch.pane?;
        let pane = self.fleet.panes.get(&id)?;
        let is_its_terminal = matches!(&pane.life, Life::Running(own) if Some(own.pid) == self.launch.session_leader);
        let has_room = is_its_terminal && pane.agent.is_none() && pane.occupant != Occupant::SignIn;
        (has_room && self.launch.process.is_some() && self.is_interactive()).then_some(id)
    }

    fn is_interactive(&self) -> bool {
        let read = cli(self.launch.provider).read_arguments(&self.launch.args);
        !read.passes_through && !read.may_be_subcommand
    }

    fn start(&mut self, host: Option<PaneId>, claim: &mut Claim) -> Result<Answer, Halt> {
        let asker = Asker::Ticket(self.ticket);
        self.step.await_errand(asker)?;
        if host.is_some() {
            pass_gate(self.fleet, self.step, host, 0, false)?;
        }
        let launch = self.launch;
        let session_env = match launch.pane {
            Some(id) => self.step.glance.environment(Some(id)),
            None => Arc::clone(&launch.env),
        };
        let fleet = &*self.fleet;
        let (mut record, first) =
            self.step.consult(asker, |_, known| Ok(record_of(launch, fleet, &session_env, known)))?;
        let cwd = record.cwd.clone();
        let subject = if host.is_some() {
            ToRun::Agent(Box::new(record), first.clone())
        } else {
            record.asked_to_keep = false;
            ToRun::Bare(Box::new(record), launch.args.clone())
        };
        let mut proposal = Proposal::plain(subject, cwd, session_env, Env::new());
        proposal.pane = host;
        proposal.typed_env = Some(Arc::clone(&launch.env));
        proposal.may_place = self.is_interactive();

        let ready = prepare(self.fleet, self.step, asker, &proposal, claim)?;
        match (host, &launch.process) {
            (Some(id), Some(process)) => self.move_in(id, ready, first, process.clone()),
            _ => Ok(Answer::Run(Program { cwd: launch.cwd.clone(), ..ready.equipped.program })),
        }
    }

    /// Makes it the pane's agent.
    fn move_in(&mut self, id: PaneId, ready: Ready, first: FirstStart, process: TypedProcess) -> Result<Answer, Halt> {
        let pane = self.fleet.pane_mut(id)?;
        let agent = pane.agent.insert(Resident::new(self.launch.provider));
        agent.first = first;
        pane.departed = None;
        let (run, program) = Recorder { fleet: self.fleet, step: self.step }.record(id, ready, &Cause::New, None);
        if let Some(record) = self.fleet.ledger.record_mut(id) {
            record.process.clone_from(&process.identity);
        }
        let agent = self.fleet.agent_mut(id)?;
        agent.first = FirstStart::default();
        agent.trial = None;
        agent.stint.typed = Some(process.clone());
        self.step.errands.abandon(Asker::Standing(id));
        self.step.emit(Effect::WatchTyped { pane: id, run, process: process.clone() });
        if !self.launch.can_launch {
            return Ok(Answer::Run(program));
        }
        let pane = self.fleet.pane_mut(id)?;
        let Some(&host) = pane.life.process() else { return Ok(Answer::Run(program)) };
        pane.launcher = Some(KnownLauncher {
            process,
            watched_as: run,
            host,
            env: Arc::clone(&self.launch.env),
            recalled_at: None,
            next: None,
        });
        Ok(Answer::Launch(program))
    }
}

fn record_of(launch: &TypedLaunch, fleet: &Fleet, session_env: &Arc<Env>, known: &Known) -> (LaunchRecord, FirstStart) {
    let provider = launch.provider;
    let ledger = &fleet.ledger;
    let read = cli(provider).read_arguments(&launch.args);
    let (mut record, first) = record_for(provider, read, &launch.cwd, true, ledger, session_env, known);
    record.chat = None;
    if launch.program.is_some() {
        record.program.clone_from(&launch.program);
    }
    record.asked_to_keep = launch.account.is_some();
    record.asked_account.clone_from(&launch.account);

    // The pane's keep and placement pass to the next agent that is typed in it.
    let before = launch.pane.and_then(|id| ledger.record(id));
    if let Some(before) = before.filter(|before| before.provider == provider) {
        record.keep = record.keep.or(ledger.keep_of(before).cloned());
        record.pinned = record.pinned.or(before.pinned.clone());
    }

    // A home that the shell has set for it is obeyed. One that the shell was merely started with is not a choice.
    let named = home::named_in(provider, &launch.env);
    let usual = match launch.pane {
        Some(_) => home::named_in(provider, session_env),
        None => Some(home::of_default_on(&known.as_disk(None), provider, session_env, &ledger.accounts)),
    };
    if named.is_some() && named != usual && !cli(provider).facts().shares_home_variable {
        record.home = named;
        record.home_is_chosen = true;
    }
    (record, first)
}
