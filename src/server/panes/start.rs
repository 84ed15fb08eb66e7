//! Starting a pane's process. Every start passes the gate, and every agent's the resolver.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{Kind, Process, Running, SavedPane};
use crate::accounts::gate::{self, Load};
use crate::accounts::{LaunchRecord, Resolved};
use crate::agents::launch::{Base, Launch};
use crate::agents::{Agent, cli, gateway, on_disk, shell};
use crate::host::process::Identity;
use crate::host::{memory, programs};
use crate::keeper::link::ToKeeper;
use crate::protocol::{AccountId, ConversationId, Env, Failure, PaneId, Program, RunId};
use crate::server::Server;
use crate::server::commands::{Call, DONE, Outcome, Reply};
use crate::server::events::Event;

const SURVIVOR_GRACE: Duration = Duration::from_secs(5);

/// A start that nothing refuses.
pub enum Admitted {
    Shell(Program),
    Command(Program),
    Agent(Box<(Resolved, Base)>),
}

pub fn check_program(name: &str, env: &Env, cwd: &std::path::Path) -> Result<(), Failure> {
    programs::find(name, env, cwd)
        .map(drop)
        .ok_or_else(|| Failure::failed(format!("{name:?} is not a program on PATH; check its name")))
}

pub fn check_folder(cwd: &std::path::Path) -> Result<(), Failure> {
    let missing = || {
        Failure::failed(format!(
            "the folder {} does not exist; make it, or choose another with -c or cwd",
            cwd.display()
        ))
    };
    cwd.is_dir().then_some(()).ok_or_else(missing)
}

impl Server {
    pub(in crate::server) fn pass_gate(&self, pane: Option<PaneId>, is_users_shell: bool) -> Result<(), Failure> {
        let other_processes = self.panes.iter().filter(|(id, other)| Some(**id) != pane && other.has_process()).count();
        let memory_pressure = if is_users_shell { None } else { memory::critical_pressure() };
        gate::admit(
            &Load { other_processes, max_panes: self.config.limits.max_panes as usize, memory_pressure },
            is_users_shell,
        )
    }

    pub(in crate::server) fn admit_again(
        &mut self,
        id: PaneId,
        moving_to: Option<&AccountId>,
    ) -> Result<Admitted, Failure> {
        if self.pane(id)?.agent.is_some() {
            self.refresh_files();
        }
        let pane = self.pane(id)?;
        let mut saved = pane.saved.clone();
        if pane.agent.is_none() && saved.kind.provider().is_some() {
            saved.kind = Kind::Shell;
        }
        self.admit(Some(id), &saved, self.ledger.record(id).cloned().as_ref(), &self.environment_of(id), moving_to)
    }

    pub(in crate::server) fn admit(
        &mut self,
        id: Option<PaneId>,
        saved: &SavedPane,
        record: Option<&LaunchRecord>,
        session_env: &Env,
        moving_to: Option<&AccountId>,
    ) -> Result<Admitted, Failure> {
        self.pass_gate(id, saved.kind == Kind::Shell)?;
        self.admit_apart_from_gate(id, saved, record, session_env, moving_to)
    }

    /// By itself, only for a check beforehand.
    pub(in crate::server) fn admit_apart_from_gate(
        &mut self,
        id: Option<PaneId>,
        saved: &SavedPane,
        record: Option<&LaunchRecord>,
        session_env: &Env,
        moving_to: Option<&AccountId>,
    ) -> Result<Admitted, Failure> {
        let cwd = match (&saved.kind, record) {
            (Kind::Agent { .. }, Some(record)) => &record.cwd,
            // A restored shell is still of use in the nearest folder that is left.
            (Kind::Shell, _) if id.is_some() => {
                saved.cwd.ancestors().find(|folder| folder.is_dir()).unwrap_or(&saved.cwd)
            }
            _ => &saved.cwd,
        };
        check_folder(cwd)?;
        let mut env = self.pane_environment(session_env, cwd);
        if let Kind::Agent { .. } = saved.kind {
            let lost = || {
                self.ledger
                    .records_fault
                    .as_ref()
                    .map_or("its launch record is lost; resume it from the history".into(), ToString::to_string)
            };
            let record = record.ok_or_else(|| Failure::refused(lost()))?;
            return self
                .admit_agent(id, record, &env, &saved.env, moving_to)
                .map(|admitted| Admitted::Agent(Box::new(admitted)));
        }
        env.extend(saved.env.clone());
        let named =
            self.config.shell.as_ref().or(env.get("SHELL")).filter(|shell| programs::find(shell, &env, cwd).is_some());
        let shell = named.cloned().unwrap_or("/bin/sh".into());
        let argv = match &saved.kind {
            Kind::Command { words } if matches!(&words[..], [line] if line.contains(char::is_whitespace)) => {
                vec![shell, "-c".into(), words[0].clone()]
            }
            Kind::Command { words } => words.clone(),
            Kind::SignIn => {
                return Err(Failure::failed(
                    "a sign-in cannot be run again here; close this pane, and sign in from the accounts",
                ));
            }
            _ if saved.shell.is_empty() => {
                [shell].into_iter().chain(self.config.login_shell.then(|| "-l".into())).collect()
            }
            _ => saved.shell.clone(),
        };
        check_program(argv.first().map_or("", String::as_str), &env, cwd)?;
        let program = Program { argv, env, cwd: cwd.into() };
        Ok(if saved.kind == Kind::Shell { Admitted::Shell(program) } else { Admitted::Command(program) })
    }

    /// Starts a pane that has no process. If it is refused, it stays open and says why.
    pub(in crate::server) fn start(&mut self, id: PaneId, moving_to: Option<&AccountId>) {
        match self.admit_again(id, moving_to) {
            Ok(admitted) => self.launch(id, admitted),
            Err(failure) => self.refuse(id, failure),
        }
    }

    pub(in crate::server) fn launch(&mut self, id: PaneId, admitted: Admitted) {
        self.publish(id);
        let (run, binary, state_dir) = (RunId::random(), self.binary.clone(), self.paths.state.clone());
        let Some(pane) = self.panes.get_mut(&id) else { return };
        (pane.process, pane.typed, pane.last_input) = (Process::Starting(run), None, None);
        (pane.saved.sleeping, pane.is_leaving, pane.held_back) = Default::default();
        self.changed = true;
        let spawn = move |server: &mut Server, planned: anyhow::Result<Program>| server.spawn(id, run, planned);
        match admitted {
            Admitted::Command(program) => spawn(self, Ok(program)),
            Admitted::Shell(mut program) => {
                let writes_file = shell::needs_file(&program);
                let equip = move || {
                    if let Err(error) = shell::equip(&mut program, &binary, &state_dir) {
                        tracing::warn!("this shell will lack the claude and codex functions: {error}");
                    }
                    Ok(program)
                };
                if writes_file { self.events.offload(equip, spawn) } else { spawn(self, equip()) }
            }
            Admitted::Agent(admitted) => {
                let survivor = self.ledger.record(id).and_then(|record| record.process.clone());
                let launch = self.begin_agent(id, run, *admitted);
                let plan = move || {
                    survivor.iter().for_each(end_survivor);
                    launch.plan()
                };
                self.events.offload(plan, spawn);
            }
        }
    }

    /// Writes the launch record, and gives the pane a new agent.
    pub(in crate::server) fn begin_agent(
        &mut self,
        id: PaneId,
        run: RunId,
        (resolved, base): (Resolved, Base),
    ) -> Launch {
        let first = self.panes.get_mut(&id).map(|pane| std::mem::take(&mut pane.first)).unwrap_or_default();
        let before = self.ledger.record(id).cloned();
        // A conversation that never had a turn keeps its id, and so its place in the kept index.
        let unused_id = before.as_ref().and_then(|record| record.conversation.clone());
        let takes_id = cli(base.provider).facts().takes_fresh_id && first.picker.is_empty();
        let fresh_id = takes_id.then(|| unused_id.unwrap_or_else(ConversationId::random));
        self.ledger.started(id, &resolved, fresh_id.clone());
        let note = self.note_for_start(before.as_ref(), &resolved);
        if let Some(pane) = self.panes.get_mut(&id) {
            let is_gateway = resolved.saved().is_some_and(|account| account.gateway.is_some());
            let by_settings = before
                .as_ref()
                .is_some_and(|record| on_disk(base.provider).settings_give_login(&resolved, &record.args, &record.cwd));
            pane.agent = Some(Agent::new(first.prompt.is_some(), (base.uses_key() && !is_gateway) || by_settings));
            pane.plans.on_start(before.as_ref(), &resolved, !first.flags.is_empty(), note);
        }
        self.panes.get_mut(&id).into_iter().for_each(super::Pane::look_at_branch);
        if let Some(conversation) = self.ledger.record(id).and_then(LaunchRecord::full_conversation) {
            self.on_conversation_started(&conversation);
        }
        let theme = self.config.themes.for_terminal(self.palette.is_light());
        let chat = before.as_ref().and_then(|record| Some((record.chat.as_ref()?.choice.clone(), theme)));
        let flags = [first.picker, before.map(|record| record.args).unwrap_or_default(), first.flags].concat();
        let (state_dir, scratch) = (self.paths.state.clone(), self.scratch_file(id));

        Launch {
            base,
            resolved,
            fresh_id,
            flags,
            prompt: first.prompt,
            run,
            binary: self.binary.clone(),
            state_dir,
            scratch,
            chat,
        }
    }

    pub(super) fn scratch_file(&self, id: PaneId) -> std::path::PathBuf {
        self.paths.state.join(format!("launch/{}.settings", id.0))
    }

    pub(in crate::server) fn spawn(&mut self, id: PaneId, run: RunId, planned: anyhow::Result<Program>) {
        // The pane may have been closed, or started again, while this start was being planned.
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.run() == Some(run) && self.phase.is_serving())
        else {
            return;
        };
        let mut program = match planned {
            Ok(program) => program,
            Err(error) => {
                self.refuse(id, Failure::failed(format!("{error:#}")));
                return self.on_agent_failed(id, &format!("{error:#}"));
            }
        };
        program.env.insert("ORCA_PANE".into(), id.to_string());
        pane.gateway_key = gateway::key_in(&program.env).filter(|_| pane.agent.is_some());
        pane.terminal.begin_anew(pane.agent.is_some());
        self.keeper.send(&ToKeeper::Spawn { run, label: id.to_string(), program, size: pane.terminal.size() }, None);
        self.record_status(id);
        self.changed = true;
    }

    pub(in crate::server) fn pane_running(&self, run: RunId) -> Option<PaneId> {
        self.panes.iter().find(|(_, pane)| pane.run() == Some(run)).map(|(&id, _)| id)
    }

    pub(in crate::server) fn on_spawned(&mut self, run: RunId, pid: u32, pty: Option<OwnedFd>) {
        let Some(id) = self.pane_running(run) else { return self.keeper.send(&ToKeeper::End { run }, None) };
        if let Err(error) = self.adopt(id, run, pid, pty) {
            self.keeper.send(&ToKeeper::End { run }, None);
            return self.refuse(
                id,
                Failure::failed(format!("the server cannot take another terminal ({error}); close some panes")),
            );
        }
        if self.panes.get(&id).is_some_and(|pane| pane.agent.is_some()) {
            self.ledger.record_mut(id).into_iter().for_each(|record| record.process = Identity::of(pid));
        }
        self.apply_size(id);
        self.settle_pane(id, Ok(()));
    }

    pub(in crate::server) fn adopt(
        &mut self,
        id: PaneId,
        run: RunId,
        pid: u32,
        pty: Option<OwnedFd>,
    ) -> std::io::Result<()> {
        let pty = self.events.watch(pty.ok_or(rustix::io::Errno::MFILE)?, move || Event::Pty(id))?;
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.process = Process::Running(Running { run, pid, pty, unsent: Default::default(), then: None });
        }
        Ok(())
    }

    pub(in crate::server) fn refuse(&mut self, id: PaneId, failure: Failure) {
        self.stop_with(id, Process::Refused(failure.message.clone()), &format!("Refused: {failure}"));
        self.settle_pane(id, Err(failure));
    }

    pub(super) fn settle_pane(&mut self, id: PaneId, result: Result<(), Failure>) {
        self.changed = true;
        self.record_status(id);
        for then in self.panes.get_mut(&id).map(|pane| std::mem::take(&mut pane.on_settled)).unwrap_or_default() {
            // One of those before it may have started the pane's next change.
            match self.panes.get_mut(&id).filter(|pane| result.is_ok() && pane.has_process() && !pane.is_running()) {
                Some(pane) => pane.on_settled.push(then),
                None => then(self, result.clone()),
            }
        }
    }

    /// Calls `then` once a start or an end that is under way has come out one way or the other.
    pub(in crate::server) fn when_started(
        &mut self,
        id: PaneId,
        then: impl FnOnce(&mut Self, Result<(), Failure>) + 'static,
    ) {
        match self.panes.get_mut(&id) {
            Some(pane) if pane.has_process() && !pane.is_running() => pane.on_settled.push(Box::new(then)),
            Some(pane) => {
                let result = pane.refusal().map_or(Ok(()), |why| Err(Failure::refused(why)));
                then(self, result);
            }
            None => then(self, Err(Failure::failed(format!("{id} has closed")))),
        }
    }

    pub(in crate::server) fn answer_when_started(&mut self, call: &Call, id: PaneId) -> Reply {
        let call = Arc::clone(call);
        self.when_started(id, move |server, started| {
            server.tell_note(&call, id);
            server.answer(&call, started.and(DONE));
        });
        Ok(Outcome::Later)
    }

    /// A script cannot see the pane, so it is told what the pane says of its start.
    pub(in crate::server) fn tell_note(&mut self, call: &Call, id: PaneId) {
        if let Some(note) = self.panes.get(&id).and_then(|pane| pane.plans.note()).filter(|_| !call.by_key) {
            self.tell(call, &format!("{id}: {note}"));
        }
    }
}

/// An agent can outlive a keeper that was killed. Two processes must never have one conversation.
fn end_survivor(process: &Identity) {
    for signal in [Signal::HUP, Signal::KILL] {
        process.signal(signal);
        let began = Instant::now();
        while process.is_alive() && began.elapsed() < SURVIVOR_GRACE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
