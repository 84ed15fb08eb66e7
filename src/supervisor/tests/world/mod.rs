//! Plays a history: it stands in for the server, and carries out the supervisor's effects on the fake machine.

mod launchers;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::Fault;
use super::agent::{FakeAgent, Utterance};
use super::callers::{self, FakeCaller, Intent};
use super::history::{Happening, Setup, StartAsk, StartForm, TurnOutcome};
use super::judge::{Judge, Tally};
use super::machine::{FakeProcess, Machine, home_of};
use crate::accounts::{Account, AccountKey, Ledger, Sharing};
use crate::agents::inquiry::Query;
use crate::config::Config;
use crate::keeper::link::Exit;
use crate::protocol::{PaneId, Program, RunId};
use crate::supervisor::{
    AccountChange, Affairs, Answer, Books, Deed, Effect, Equipment, Input, JobId, Petition, Rejection, Reply, Settings,
    Spawned, Supervisor, Ticket, Vetted,
};

/// More than any history needs. Past it, something goes round in circles.
const MAX_STEPS: usize = 3000;

pub struct World {
    setup: Setup,
    supervisor: Supervisor,
    machine: Machine,
    judge: Judge,
    callers: BTreeMap<Ticket, FakeCaller>,
    /// Callers that have not come back since the server changed.
    away: BTreeSet<Ticket>,
    /// The shells whose launchers have no agent, and have asked what is next.
    waiting_shells: BTreeMap<Ticket, FakeProcess>,
    ended_launchers: Vec<RunId>,
    /// Like the server's queue, these are lost with the server.
    inputs: VecDeque<Input>,
    jobs: Vec<Job>,
    /// How many binding effects are carried out before the server dies, in the next step that has any.
    crashes_after: Option<usize>,
    panes_made: u64,
    tickets_made: u64,
    steps: usize,
    pub trace: Vec<String>,
}

enum Job {
    Look(JobId, Vec<Query>),
    Equip(JobId, Box<Equipment>),
    Probe(JobId, Vec<(AccountKey, bool)>),
}

/// Something that is on its way to the supervisor.
#[derive(Clone, Copy)]
enum Underway {
    Job(usize),
    /// The next thing that this process has to say.
    Process(usize),
    Caller(Ticket),
}

fn config(setup: Setup) -> Config {
    static DEFAULTS: LazyLock<Config> = LazyLock::new(Config::default);
    let mut config = DEFAULTS.clone();
    config.balance.moving = setup.moving;
    config.balance.place = setup.places;
    config.agents.on_switch = setup.on_switch;
    config.agents.sleep_after_seconds = if setup.sleeps_when_idle { 10 } else { 0 };
    config.limits.max_panes = setup.max_panes;
    config
}

fn ledger(setup: Setup) -> Ledger {
    let mut ledger = Ledger::default();
    for name in ["a", "b", "picky"] {
        ledger.accounts_mut().unwrap().saved.push(Account {
            id: name.parse().unwrap(),
            provider: setup.provider,
            name: name.parse().unwrap(),
            home: home_of(name).into(),
            sharing: Sharing::Shared,
            default_home: "/default".into(),
            gateway: None,
        });
    }
    ledger.select(setup.provider, "a".parse().unwrap()).unwrap();
    ledger
}

impl World {
    pub fn new(setup: Setup) -> Self {
        let settings = Settings { config: Arc::new(config(setup)), ..Settings::default() };
        Self {
            setup,
            supervisor: Supervisor::new(
                settings,
                Affairs::default(),
                Books { ledger: ledger(setup), ..Books::default() },
            ),
            machine: Machine::new(),
            judge: Judge::new(setup),
            callers: BTreeMap::new(),
            away: BTreeSet::new(),
            waiting_shells: BTreeMap::new(),
            ended_launchers: Vec::new(),
            inputs: VecDeque::new(),
            jobs: Vec::new(),
            crashes_after: None,
            panes_made: 0,
            tickets_made: 0,
            steps: 0,
            trace: Vec::new(),
        }
    }

    pub fn play(&mut self, happenings: &[Happening]) -> Result<Tally, Fault> {
        for &happening in happenings {
            self.trace.push(format!("{happening:?}"));
            self.let_happen(happening)?;
            self.catch_up()?;
        }
        self.trace.push("Everything comes to rest".into());
        self.come_to_rest()?;
        self.judge.at_rest(&self.machine, self.supervisor.fleet())
    }

    fn pane(&self, number: usize) -> Option<PaneId> {
        let panes = &self.supervisor.fleet().panes;
        panes.keys().nth(number % panes.len().max(1)).copied()
    }

    fn let_happen(&mut self, happening: Happening) -> Result<(), Fault> {
        match happening {
            Happening::Start(form, ask) => {
                self.start(form, ask);
            }
            Happening::Foretell(form, ask) => self.foretell(form, ask)?,
            Happening::Select { account, restart } => {
                let key = AccountKey { provider: self.setup.provider, id: account.parse().unwrap() };
                let petition = Petition::Account(AccountChange::Select { account: key, restart });
                let ticket = self.new_ticket();
                self.call(ticket, FakeCaller { intent: Intent::Select(account), petition });
            }
            Happening::GiveUp(number) => {
                if let Some(&ticket) = self.callers.keys().nth(number % self.callers.len().max(1)) {
                    self.callers.remove(&ticket);
                    self.away.remove(&ticket);
                    self.judge.on_given_up(ticket);
                    self.inputs.push_back(Input::Gone(ticket));
                }
            }
            Happening::Command(number, _)
            | Happening::Kill(number)
            | Happening::UserPrompts(number)
            | Happening::UserSees(number)
            | Happening::TurnEnds(number, _)
            | Happening::AgentDies(number) => {
                if let Some(pane) = self.pane(number) {
                    self.happen_to(pane, happening);
                }
            }
            Happening::Arrives(number) => {
                let underway = self.underway(true);
                if let Some(&next) = underway.get(number % underway.len().max(1)) {
                    self.arrive(next);
                }
            }
            Happening::AllArrives => self.let_all_arrive(true)?,
            Happening::AllButExitsArrives => self.let_all_arrive(false)?,
            Happening::TimePasses(time) => self.pass_time(time)?,
            Happening::Upgrade => self.change_server(false),
            Happening::Crash => self.change_server(true),
            Happening::CrashInStep(effects) => self.crashes_after = Some(effects),
        }
        Ok(())
    }

    fn happen_to(&mut self, pane: PaneId, happening: Happening) {
        match happening {
            Happening::Command(_, command) => {
                let ticket = self.new_ticket();
                self.call(ticket, callers::on_pane(ticket, pane, command, &self.machine));
            }
            Happening::Kill(_) => self.inputs.push_back(Input::Close(pane)),
            Happening::UserSees(_) => self.inputs.push_back(Input::User(pane, Deed::See)),
            Happening::UserPrompts(_) => self.type_as_user(pane),
            Happening::TurnEnds(_, outcome) => self.end_turn(pane, outcome),
            Happening::AgentDies(_) => {
                if let Some(process) = self.machine.process_in_mut(pane) {
                    process.exit.get_or_insert(Exit::Signal(11));
                    self.judge.disturb(pane);
                }
            }
            _ => unreachable!("{happening:?} is about no pane"),
        }
    }

    /// The user types only into an agent that shows its composer.
    fn type_as_user(&mut self, pane: PaneId) {
        let Some(agent) = self.machine.working_agent(pane) else { return };
        if agent.turn.is_some() || !agent.outbox.is_empty() {
            return;
        }
        agent.begin_turn("the user's own".into());
        let conversation = agent.conversation.clone();
        self.machine.note_turn(&conversation);
        self.machine.go_to(self.machine.now.steady.plus(Duration::from_micros(100)));
        self.machine.last_input.insert(pane, self.machine.now.steady);
        self.inputs.push_back(Input::User(pane, Deed::Type));
        self.judge.on_user_typed(pane);
    }

    fn end_turn(&mut self, pane: PaneId, outcome: TurnOutcome) {
        let Some(agent) = self.machine.working_agent(pane).filter(|agent| agent.turn.is_some()) else { return };
        self.judge.on_turn_ended(agent.turn.as_deref().unwrap(), outcome);
        agent.end_turn(outcome);
        if outcome == TurnOutcome::Limit {
            let account = agent.account;
            self.machine.at_limit.insert(account);
        }
    }

    fn new_ticket(&mut self) -> Ticket {
        self.tickets_made += 1;
        Ticket(self.tickets_made)
    }

    fn call(&mut self, ticket: Ticket, caller: FakeCaller) {
        self.judge.on_asked(ticket, &caller.intent, &self.machine);
        self.inputs.push_back(Input::Ask(ticket, caller.petition.clone()));
        self.callers.insert(ticket, caller);
    }

    fn start(&mut self, form: StartForm, ask: StartAsk) -> Ticket {
        let ticket = self.new_ticket();
        self.call(ticket, callers::start(ticket, self.setup.provider, form, ask, &self.machine));
        ticket
    }

    fn foretell(&mut self, form: StartForm, ask: StartAsk) -> Result<(), Fault> {
        self.crashes_after = None;
        self.let_all_arrive(true)?;
        let ticket = self.new_ticket();
        self.call(ticket, callers::dry_run(self.setup.provider, ask, &self.machine));
        self.let_all_arrive(true)?;
        self.judge.expect_as_foretold();
        self.start(form, ask);
        self.let_all_arrive(true)?;
        self.judge.check_as_foretold()
    }

    fn underway(&self, with_exits: bool) -> Vec<Underway> {
        let mut all: Vec<Underway> = (0..self.jobs.len()).map(Underway::Job).collect();
        all.extend(self.away.iter().copied().map(Underway::Caller));
        for (index, process) in self.machine.processes.iter().enumerate() {
            if process.has_news() || (with_exits && process.exit.is_some()) {
                all.push(Underway::Process(index));
            }
        }
        all
    }

    fn let_all_arrive(&mut self, with_exits: bool) -> Result<(), Fault> {
        self.catch_up()?;
        while let Some(&next) = self.underway(with_exits).first() {
            self.arrive(next);
            self.catch_up()?;
        }
        Ok(())
    }

    fn arrive(&mut self, underway: Underway) {
        let input = match underway {
            Underway::Job(index) => {
                let job = self.jobs.remove(index);
                self.finish(job)
            }
            Underway::Process(index) => self.hear_from(index),
            Underway::Caller(ticket) => self.come_back(ticket),
        };
        self.inputs.push_back(input);
    }

    fn finish(&mut self, job: Job) -> Input {
        let machine = &mut self.machine;
        match job {
            Job::Look(id, queries) => {
                Input::Looked(id, queries.into_iter().map(|query| (query.clone(), machine.answer(&query))).collect())
            }
            Job::Equip(id, equipment) => Input::Equipped(id, Ok(machine.equip(*equipment))),
            Job::Probe(id, asked) => {
                Input::Probed(id, asked.into_iter().map(|(key, with_usage)| machine.probe(key, with_usage)).collect())
            }
        }
    }

    fn hear_from(&mut self, index: usize) -> Input {
        let process = &mut self.machine.processes[index];
        if !process.is_announced {
            process.is_announced = true;
            return Input::Spawned(spawned(process.run));
        }
        match process.agent.as_mut().and_then(|agent| agent.outbox.pop_front()) {
            Some(Utterance::Hook(report)) => Input::Heard(report),
            Some(Utterance::Status(body)) => {
                if !process.is_hung_up {
                    self.judge.expect_status(process.pane, body);
                }
                Input::Status(process.pane, body.into())
            }
            None => {
                let process = self.machine.processes.remove(index);
                self.judge.on_exited(&process);
                if process.launcher.is_some_and(|launcher| launcher.outlives_agent) {
                    return self.ask_whats_next(process);
                }
                Input::Exited(process.run, process.exit.unwrap())
            }
        }
    }

    fn pass_time(&mut self, time: Duration) -> Result<(), Fault> {
        let end = self.machine.now.steady.plus(time);
        self.judge.on_time_passing(!self.underway(true).is_empty());
        self.hear_working_agents()?;
        while let Some(deadline) = self.supervisor.next_deadline().filter(|&deadline| deadline <= end) {
            self.machine.go_to(deadline);
            self.inputs.push_back(Input::Due);
            self.catch_up()?;
            self.hear_working_agents()?;
        }
        self.machine.go_to(end);
        Ok(())
    }

    /// An agent can be slow to start, but it shows at once that it has been given a prompt.
    fn hear_working_agents(&mut self) -> Result<(), Fault> {
        let has_turn_to_tell =
            |process: &FakeProcess| process.has_news() && process.agent.as_ref().is_some_and(|agent| agent.has_worked);
        while let Some(index) = self.machine.processes.iter().position(has_turn_to_tell) {
            self.arrive(Underway::Process(index));
            self.catch_up()?;
        }
        Ok(())
    }

    /// Every turn is let end, and time passes, until nobody waits.
    fn come_to_rest(&mut self) -> Result<(), Fault> {
        self.crashes_after = None;
        for _ in 0..100 {
            self.let_all_arrive(true)?;
            let is_at_work = |process: &&FakeProcess| process.agent.as_ref().is_some_and(|agent| agent.turn.is_some());
            if let Some(pane) = self.machine.processes.iter().find(is_at_work).map(|process| process.pane) {
                self.end_turn(pane, TurnOutcome::Done);
            } else if let Some(deadline) = self.supervisor.next_deadline()
                && !self.callers.is_empty()
            {
                self.pass_time(deadline.since(self.machine.now.steady).max(Duration::from_millis(500)).min(HOUR))?;
            } else {
                break;
            }
        }
        self.let_all_arrive(true)
    }

    /// The next server has the memo, the files and the keeper's list, and the callers come back.
    fn change_server(&mut self, after_crash: bool) {
        let memo = serde_json::to_vec(self.supervisor.affairs()).unwrap();
        let fleet = self.supervisor.fleet();
        let books = Books { ledger: fleet.ledger.clone(), usage: fleet.usage.clone(), refused: fleet.refused.clone() };
        let settings = self.supervisor.settings().clone();
        self.supervisor = Supervisor::new(settings, serde_json::from_slice(&memo).unwrap(), books);
        self.judge.on_server_changed();
        self.jobs.clear();
        self.inputs.clear();
        let mut runs = Vec::new();
        for process in &mut self.machine.processes {
            process.is_announced = true;
            runs.push(spawned(process.run));
        }
        runs.extend(self.waiting_shells.values().map(|shell| spawned(shell.run)));
        let hung_up = self.machine.processes.iter().filter(|process| process.is_hung_up);
        let hung_up = hung_up.map(|process| process.run).collect();
        self.inputs.push_back(Input::Recovered { runs, hung_up, after_crash });
        self.let_launchers_ask_again();
        self.away = self.callers.keys().copied().collect();
        for &ticket in &self.away {
            if !self.supervisor.knows(ticket) {
                self.judge.on_forgotten(ticket);
            }
        }
    }

    fn come_back(&mut self, ticket: Ticket) -> Input {
        self.away.remove(&ticket);
        if self.supervisor.knows(ticket) {
            return Input::AskAgain(ticket);
        }
        let caller = &self.callers[&ticket];
        self.judge.on_asked(ticket, &caller.intent, &self.machine);
        Input::Ask(ticket, caller.petition.clone())
    }

    fn catch_up(&mut self) -> Result<(), Fault> {
        while let Some(input) = self.inputs.pop_front() {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return Err("it does not come to rest".into());
            }
            self.trace.push(format!("    <- {}", input.summary()));
            self.machine.go_to(self.machine.now.steady.plus(Duration::from_micros(100)));
            self.judge.begin_step(&input);
            if !self.supervisor.ignores(self.machine.now, &input, &mut self.machine) {
                let effects = self.supervisor.step(self.machine.now, input, &mut self.machine);
                self.carry_out(effects)?;
            }
            self.judge.end_step(&self.machine, self.supervisor.fleet())?;
        }
        Ok(())
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> Result<(), Fault> {
        let mut left = if effects.iter().any(Effect::is_binding) { self.crashes_after.take() } else { None };
        for effect in effects {
            // A launcher would fetch a lost answer at once, before anything could tell the difference.
            let is_for_launcher =
                matches!(&effect, Effect::Reply(ticket, _) if self.waiting_shells.contains_key(ticket));
            let is_lost = effect.is_binding() && left == Some(0) && !is_for_launcher;
            if effect.is_binding() {
                left = left.map(|left| left.saturating_sub(1));
            }
            self.trace.push(format!("    -> {}{}", effect.summary(), if is_lost { " (lost)" } else { "" }));
            self.judge.on_effect(&effect, is_lost, &self.machine)?;
            if !is_lost {
                self.apply(effect)?;
            }
        }
        if left.is_some() {
            self.trace.push("    The server crashes".into());
            self.change_server(true);
        }
        Ok(())
    }

    fn apply(&mut self, effect: Effect) -> Result<(), Fault> {
        match effect {
            Effect::Look(job, queries) => self.jobs.push(Job::Look(job, queries)),
            Effect::Equip(job, equipment) => self.jobs.push(Job::Equip(job, equipment)),
            Effect::Probe(job, asked, _) => self.jobs.push(Job::Probe(job, asked)),
            Effect::Spawn { pane, run, program, .. } => {
                let agent = self.start_agent(pane, &program)?;
                let exit = agent.as_ref().is_some_and(FakeAgent::refuses_to_resume).then_some(Exit::Code(1));
                let process =
                    FakeProcess { pane, run, is_announced: false, is_hung_up: false, exit, agent, launcher: None };
                self.machine.processes.push(process);
            }
            Effect::Recall { pane, .. } => self.recall(pane),
            Effect::WatchTyped { run, .. } => self.watch_typed(run),
            Effect::Reply(ticket, reply) if self.waiting_shells.contains_key(&ticket) => {
                self.answer_launcher(ticket, reply)?;
            }
            Effect::HangUp { run, .. } => {
                self.hang_up_on_launcher(run);
                for process in self.machine.processes.iter_mut().filter(|process| process.run == run) {
                    process.is_hung_up = true;
                    process.exit.get_or_insert(Exit::Signal(1));
                }
            }
            Effect::Type { pane, text, .. } => {
                if let Some(agent) = self.machine.working_agent(pane) {
                    agent.begin_turn(text);
                    let conversation = agent.conversation.clone();
                    self.machine.note_turn(&conversation);
                }
            }
            Effect::Reply(ticket, _) if self.away.contains(&ticket) => {}
            Effect::Vetted(ticket, verdict) => self.on_vetted(ticket, verdict)?,
            Effect::Reply(ticket, reply) => self.on_reply(ticket, reply)?,
            _ => {}
        }
        Ok(())
    }

    fn start_agent(&mut self, pane: PaneId, program: &Program) -> Result<Option<FakeAgent>, Fault> {
        let agent = FakeAgent::start(self.setup.provider, program);
        if let Some(agent) = &agent {
            self.judge.on_agent_started(pane, agent, &self.machine)?;
            if agent.turn.is_some() {
                self.machine.note_turn(&agent.conversation);
            }
        }
        Ok(agent)
    }

    fn on_vetted(&mut self, ticket: Ticket, verdict: Result<Vec<Vetted>, Rejection>) -> Result<(), Fault> {
        let Some(caller) = self.callers.get(&ticket) else { return Ok(()) };
        let vetted = match verdict {
            Ok(mut vetted) => vetted.remove(0),
            Err(Rejection { failure, .. }) => {
                self.judge.on_answer(ticket, &Err(failure.clone()), &self.machine)?;
                return self.on_reply(ticket, Err(failure));
            }
        };
        if caller.intent == Intent::DryRun {
            self.judge.on_foretold(ticket, &vetted);
            return self.on_reply(ticket, Ok(Answer::Done));
        }
        let pane = vetted.holder.unwrap_or(PaneId(self.panes_made));
        self.panes_made += 1;
        self.judge.on_given_pane(ticket, pane);
        let draft = Box::new(vetted.draft);
        if matches!(caller.intent, Intent::Start(StartForm::Dotfile, _)) {
            self.inputs.push_back(Input::Queue(vec![(pane, *draft)]));
            self.inputs.push_back(Input::BeginRestore);
            self.inputs.push_back(Input::Ask(ticket, Petition::AwaitStarts { panes: vec![pane], needs_all: false }));
        } else if vetted.holder.is_some() {
            self.inputs.push_back(Input::Ask(ticket, Petition::Reopen(pane, draft)));
        } else {
            self.inputs.push_back(Input::Ask(ticket, Petition::Open(pane, draft)));
        }
        // A second `up` finds the session there.
        if let Some(caller) = self.callers.get_mut(&ticket)
            && matches!(caller.intent, Intent::Start(StartForm::Dotfile, _))
        {
            caller.petition = Petition::AwaitStarts { panes: vec![pane], needs_all: false };
        }
        Ok(())
    }

    fn on_reply(&mut self, ticket: Ticket, reply: Reply) -> Result<(), Fault> {
        let Some(caller) = self.callers.remove(&ticket) else { return Ok(()) };
        self.judge.on_delivered(ticket);
        self.inputs.push_back(Input::Gone(ticket));
        match (caller.intent, caller.petition, reply) {
            (Intent::OpenShell(account, resumed), _, Ok(Answer::Started { pane, .. })) => {
                let ticket = self.new_ticket();
                self.call(ticket, callers::typed(self.setup.provider, ticket, pane, account, resumed, &self.machine));
                self.judge.on_given_pane(ticket, pane);
            }
            (_, Petition::RunTyped(launch), Ok(Answer::Run(program))) => {
                self.become_agent(launch.pane.unwrap(), &program)?;
            }
            (_, Petition::RunTyped(launch), Ok(Answer::Launch(program))) => {
                self.become_launcher(launch.pane.unwrap(), &program)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn become_agent(&mut self, pane: PaneId, program: &Program) -> Result<(), Fault> {
        let is_there = self.machine.process_in(pane).is_some_and(|shell| shell.exit.is_none() && shell.agent.is_none());
        if !is_there {
            return Ok(());
        }
        let Some(agent) = self.start_agent(pane, program)? else { return Ok(()) };
        if agent.refuses_to_resume() {
            self.judge.disturb(pane);
            self.inputs.push_back(Input::TypedEnded(agent.token));
        } else if let Some(shell) = self.machine.process_in_mut(pane) {
            shell.agent = Some(agent);
        }
        Ok(())
    }
}

const HOUR: Duration = Duration::from_secs(3600);

fn spawned(run: RunId) -> Spawned {
    Spawned { run, pid: 2, identity: None }
}
