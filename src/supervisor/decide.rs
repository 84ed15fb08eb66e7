//! The first stage of every start: whether it may happen, and what exactly it would run. It changes nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environment::pane_environment;
use super::fleet::Fleet;
use super::life::{AgentTarget, Cause, Placement};
use super::logins;
use super::pane::{Occupant, Pane};
use super::readings::Certainty;
use super::refusal::Refusal;
use super::step::Step;
use super::ticket::Halt;
use crate::accounts::gate::{self, Load};
use crate::accounts::{AccountKey, LaunchRecord, Reason, Resolved, Start, balance, choose, resolve};
use crate::agents::base::Base;
use crate::agents::inquiry::{Known, Query};
use crate::agents::registry;
use crate::agents::{FirstStart, cli, home};
use crate::protocol::message::ModelChoice;
use crate::protocol::{AccountId, Env, Failure, PaneId, Program};

/// A start that is asked for, in the same terms whoever asks: a command, a restore, a policy, a shell or a dry run.
pub struct Proposal {
    /// `None` if it has no pane yet, or will never have one.
    pub pane: Option<PaneId>,
    pub subject: ToRun,
    pub cwd: PathBuf,
    pub session_env: Arc<Env>,
    /// What a dotfile set for the pane.
    pub written: Env,
    /// The environment of the shell that it was typed in, which it gets in place of the session's.
    pub typed_env: Option<Arc<Env>>,
    pub moving_to: Option<AccountId>,
    pub may_place: bool,
}

/// What a start is to run.
pub enum ToRun {
    /// With the words that name one, in place of the user's own.
    Shell(Vec<String>),
    Command(Vec<String>),
    SignIn(Program),
    Agent(Box<LaunchRecord>, FirstStart),
    /// The CLI on the right account, with these arguments as they are. It is no pane's agent.
    Bare(Box<LaunchRecord>, Vec<String>),
}

/// A start that nothing refuses.
pub enum Decided {
    Shell(Program),
    Command(Program),
    Agent(Box<AgentDecision>),
}

/// Where an agent starts, and with what.
pub struct AgentDecision {
    /// As it was before this start.
    pub record: LaunchRecord,
    pub resolved: Resolved,
    pub base: Base,
}

impl Proposal {
    /// The start of a pane that is not in the fleet. `record` is its agent's.
    pub fn of(pane: &Pane, record: Option<LaunchRecord>, session_env: Arc<Env>) -> Result<Self, Refusal> {
        let mut cwd = pane.cwd.clone();
        let subject = match (&pane.agent, &pane.occupant) {
            (Some(agent), _) => {
                let record = record.ok_or(Refusal::RecordLost)?;
                cwd.clone_from(&record.cwd);
                ToRun::Agent(Box::new(record), agent.first.clone())
            }
            (None, Occupant::Shell(words)) => ToRun::Shell(words.clone()),
            (None, Occupant::Command(words)) => ToRun::Command(words.clone()),
            (None, Occupant::Agent) => return Err(Refusal::RecordLost),
            (None, Occupant::SignIn) => return Err(Refusal::SignInAgain),
        };
        Ok(Self::plain(subject, cwd, session_env, pane.env.clone()))
    }

    pub fn plain(subject: ToRun, cwd: PathBuf, session_env: Arc<Env>, written: Env) -> Self {
        Self { pane: None, subject, cwd, session_env, written, typed_env: None, moving_to: None, may_place: true }
    }

    /// The next start of a pane of the fleet.
    pub fn next_start(fleet: &Fleet, step: &Step<'_>, id: PaneId, cause: &Cause) -> Result<Self, Failure> {
        let pane = fleet.pane(id)?;
        let session_env = step.glance.environment(Some(id));
        if let Cause::SignIn(program) = cause {
            return Ok(Self::plain(ToRun::SignIn(program.clone()), program.cwd.clone(), session_env, Env::new()));
        }
        let record = fleet.ledger.record(id).map(|held| cause.amend(held));
        if let (Some(_), None, Some(fault)) = (&pane.agent, &record, &fleet.ledger.records_fault) {
            return Err(Failure::refused(fault));
        }
        let mut proposal = Self::of(pane, record, session_env)?;
        proposal.pane = Some(id);
        proposal.typed_env = pane.launcher.as_ref().map(|launcher| Arc::clone(&launcher.env));
        proposal.moving_to = cause.moving_to().cloned();
        proposal.may_place = !matches!(cause, Cause::Switch);
        Ok(proposal)
    }
}

impl Decided {
    pub fn target(&self) -> Option<AgentTarget> {
        let Self::Agent(agent) = self else { return None };
        Some(AgentTarget {
            account: agent.resolved.account().cloned(),
            home: agent.resolved.home().into(),
            conversation: agent.record.full_conversation(),
            opening: agent.resolved.opening().clone(),
        })
    }
}

impl AgentDecision {
    /// The host that this start would send an existing conversation to for the first time.
    pub fn new_gateway(&self) -> Option<&str> {
        let has_history = *self.resolved.opening() != crate::accounts::Opening::Fresh;
        if !has_history || self.record.account.as_ref() == self.resolved.account() {
            return None;
        }
        self.resolved.saved()?.gateway.as_ref().map(|gateway| gateway.host())
    }
}

/// Whether there is room for one more process. `also` counts those of panes that do not exist yet.
pub fn pass_gate(
    fleet: &Fleet,
    step: &Step<'_>,
    besides: Option<PaneId>,
    also: usize,
    is_users_shell: bool,
) -> Result<(), Failure> {
    let others = fleet.panes.iter().filter(|(id, pane)| Some(**id) != besides && pane.life.is_active());
    let load = Load {
        other_processes: others.count() + also,
        max_panes: step.config().limits.max_panes as usize,
        memory_pressure: if is_users_shell { None } else { step.glance.memory_pressure() },
    };
    gate::admit(&load, is_users_shell)
}

/// What a dotfile set for a pane, and the home that its agent was typed with.
pub fn written_for(record: &LaunchRecord, dotfile: &Env, is_moving: bool) -> Env {
    let mut written = dotfile.clone();
    if let Some(home) = &record.home
        && record.home_is_chosen
        && !is_moving
    {
        written.insert(cli(record.provider).facts().home_variable.into(), home.to_string_lossy().into());
    }
    written
}

/// The home that the user has set for an agent, which its CLI will use whatever is decided.
pub fn forced_home(step: &Step<'_>, record: &LaunchRecord, written: &Env) -> Option<PathBuf> {
    let configured = &step.config().agents.of(record.provider).env;
    home::named_in(record.provider, written).or_else(|| home::named_in(record.provider, configured))
}

/// Decides one proposal, on what the disk has said so far.
pub struct Decider<'a, 's> {
    pub fleet: &'a Fleet,
    pub step: &'a mut Step<'s>,
    pub known: &'a Known,
    pub proposal: &'a Proposal,
    /// Where the agents go that are decided along with this one, and have no pane yet.
    pub also_on: &'a [AccountKey],
}

impl Decider<'_, '_> {
    pub fn decide(mut self, placement: &mut Placement) -> Result<Decided, Halt> {
        let cwd = self.folder()?;
        match &self.proposal.subject {
            ToRun::Shell(words) => {
                let env = self.environment_with_written(&cwd);
                let argv = if words.is_empty() { self.login_shell(&env, &cwd) } else { words.clone() };
                Ok(Decided::Shell(self.program(argv, env, cwd)?))
            }
            ToRun::Command(words) => {
                let env = self.environment_with_written(&cwd);
                let argv = match &words[..] {
                    [line] if line.contains(char::is_whitespace) => {
                        vec![self.users_shell(&env, &cwd), "-c".into(), line.clone()]
                    }
                    _ => words.clone(),
                };
                Ok(Decided::Command(self.program(argv, env, cwd)?))
            }
            ToRun::SignIn(program) => {
                let env = pane_environment(self.step.settings, &program.env, &cwd, &self.term());
                Ok(Decided::Command(Program { argv: program.argv.clone(), env, cwd }))
            }
            ToRun::Agent(record, _) | ToRun::Bare(record, _) => {
                Ok(Decided::Agent(Box::new(self.agent(record, placement)?)))
            }
        }
    }

    fn folder(&self) -> Result<PathBuf, Refusal> {
        let wanted = &self.proposal.cwd;
        // A shell that comes back is still of use in the nearest folder that is left.
        let takes_nearest = matches!(self.proposal.subject, ToRun::Shell(_)) && self.proposal.pane.is_some();
        let tried = if takes_nearest { usize::MAX } else { 1 };
        let found = wanted.ancestors().take(tried).find(|folder| self.known.is_folder(folder));
        found.map(PathBuf::from).ok_or_else(|| Refusal::NoFolder(wanted.clone()))
    }

    fn term(&self) -> String {
        self.known.text(Query::Term(Arc::clone(&self.proposal.session_env))).unwrap_or_default()
    }

    fn environment(&self, cwd: &Path) -> Env {
        match &self.proposal.typed_env {
            Some(typed) => Env::clone(typed),
            None => pane_environment(self.step.settings, &self.proposal.session_env, cwd, &self.term()),
        }
    }

    fn environment_with_written(&self, cwd: &Path) -> Env {
        let mut env = self.environment(cwd);
        env.extend(self.proposal.written.clone());
        env
    }

    fn users_shell(&self, env: &Env, cwd: &Path) -> String {
        match self.step.config().shell.as_ref().or(env.get("SHELL")) {
            Some(shell) if self.known.is_program(shell, env, cwd) => shell.clone(),
            _ => "/bin/sh".into(),
        }
    }

    fn login_shell(&self, env: &Env, cwd: &Path) -> Vec<String> {
        let mut argv = vec![self.users_shell(env, cwd)];
        if self.step.config().login_shell {
            argv.push("-l".into());
        }
        argv
    }

    fn program(&self, argv: Vec<String>, env: Env, cwd: PathBuf) -> Result<Program, Refusal> {
        let name = argv.first().map_or("", String::as_str);
        if !self.known.is_program(name, &env, &cwd) {
            return Err(Refusal::NoProgram(name.into()));
        }
        Ok(Program { argv, env, cwd })
    }

    fn agent(&mut self, record: &LaunchRecord, placement: &mut Placement) -> Result<AgentDecision, Halt> {
        let ledger = &self.fleet.ledger;
        let moving_to = self.proposal.moving_to.as_ref();
        self.fleet.check_not_open(record, self.proposal.pane)?;
        if self.fleet.is_still_being_closed(record) {
            return Err(Halt::Waits);
        }
        let moves_keep = moving_to.is_some() && ledger.keep_of(record).is_some();
        let says_where = record.asked_account.is_some()
            && record.conversation.as_ref().is_some_and(|id| ledger.newer_index_naming(id).is_some());
        if (record.asked_to_keep && !says_where) || moves_keep {
            ledger.check_keeps_can_change().map_err(Failure::refused)?;
        }

        let env = self.environment(&record.cwd);
        let written = written_for(record, &self.proposal.written, moving_to.is_some());
        let resolved = self.resolve(record, &written, placement)?;
        let disk = self.known.as_disk(None);
        let agents = &self.step.config().agents.with_program(record.provider, record.program.as_deref());
        let base = Base::on(&disk, record.provider, resolved.saved(), &ledger.accounts, agents, &env);
        let base = base.at_work_in(&record.cwd, written);
        base.check_installed_by(|name, env, cwd| self.known.is_program(name, env, cwd))?;
        if record.chat.is_some() {
            let query = Query::ChatObstacle {
                provider: record.provider,
                flags: record.args.clone(),
                home: resolved.home().into(),
                program: base.bare(),
            };
            if let Some(obstacle) = self.known.text(query) {
                return Err(Refusal::NoChat { obstacle }.into());
            }
        }
        let mut decision = AgentDecision { record: record.clone(), resolved, base };
        // A gateway has models of its own.
        let is_gateway = |id: Option<&AccountId>| {
            id.and_then(|id| ledger.accounts.get(id)).is_some_and(|saved| saved.gateway.is_some())
        };
        let from = record.account.as_ref();
        let to = decision.resolved.account();
        if from != to && (is_gateway(from) || is_gateway(to)) {
            decision.record.last_had.choice = ModelChoice::default();
        }
        let needs_login = match &self.proposal.subject {
            // A subcommand may be the very sign-in that mends it.
            ToRun::Bare(_, args) => {
                record.conversation.is_some() || cli(record.provider).facts().may_borrow_login(args)
            }
            _ => true,
        };
        if needs_login {
            logins::check(ledger, self.known, &decision)?;
        }
        Ok(decision)
    }

    fn resolve(&mut self, record: &LaunchRecord, written: &Env, placement: &mut Placement) -> Result<Resolved, Halt> {
        let ledger = &self.fleet.ledger;
        let config = self.step.config();
        let disk = self.known.as_disk(Some(record));
        let default_home = home::of_default_on(&disk, record.provider, &self.proposal.session_env, &ledger.accounts);
        let forced = forced_home(self.step, record, written);
        let mut start = Start {
            record,
            default_home: &default_home,
            forced_home: forced.as_deref(),
            moving_to: self.proposal.moving_to.as_ref(),
            placement: None,
            projects: &config.projects,
            cli: registry::traits_of(record.provider),
        };
        let chosen = choose(ledger, &disk, &start);
        // The folder of an account that was chosen on a guess is nothing to wait for.
        if !self.known.is_sure() {
            return Err(Halt::Waits);
        }
        let is_free = chosen.is_ok_and(|chosen| chosen.reason == Reason::Selected);
        if is_free && config.balance.place && self.proposal.may_place && matches!(placement, Placement::Open) {
            *placement = self.place(record)?;
        }
        if let Placement::On(account) = placement {
            start.placement = Some(account);
        }
        Ok(resolve(ledger, &disk, &start)?)
    }

    fn place(&mut self, record: &LaunchRecord) -> Result<Placement, Halt> {
        let accounts = &self.fleet.ledger.accounts;
        if accounts.of(record.provider).next().is_some() {
            self.step.await_readings(self.fleet, record.provider, Certainty::Acting)?;
        }
        let policy = &self.step.config().balance;
        let now = self.step.now;
        let selected = AccountKey { provider: record.provider, id: accounts.selected(record.provider) };
        let candidates = self.fleet.candidates(&selected, self.proposal.pane, self.also_on, policy, now);
        let selected = candidates.iter().find(|candidate| candidate.id == selected.id);
        // A user who selects a paid or a separate account has decided.
        if selected.is_some_and(|selected| selected.pays_by_token || accounts.is_separate(&selected.id)) {
            return Ok(Placement::Nowhere);
        }
        Ok(balance::place(&candidates, policy, now.wall).cloned().map_or(Placement::Nowhere, Placement::On))
    }
}
