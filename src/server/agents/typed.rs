//! `run`: a `claude` or `codex` that was typed in a shell. The client becomes the agent, with the plan made here.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use super::admit::Asking;
use crate::accounts::Resolved;
use crate::agents::{FirstStart, cli, gateway, home, record_for};
use crate::host::process::{self, Identity};
use crate::protocol::command::RunArgs;
use crate::protocol::message::FromServer;
use crate::protocol::{Failure, OrFail, PaneId, Program, RunId};
use crate::server::Server;
use crate::server::commands::{Call, Outcome, Reply};
use crate::server::events::{Event, Watched};
use crate::server::panes::Kind;

pub struct Typed {
    pub run: RunId,
    pub pid: u32,
    pub identity: Option<Identity>,
    exit: Watched<OwnedFd>,
}

impl Server {
    pub(in crate::server) fn run_typed(&mut self, call: &Call, run: RunArgs) -> Reply {
        if call.by_key {
            return Err(Failure::usage("type this command in a shell; from here, use \"split --agent\""));
        }
        self.refresh_files();
        let (provider, read) = (run.provider, cli(run.provider).read_arguments(&run.args));
        // An agent inside the pane's own, or inside another terminal in the pane, is no agent of the pane.
        let host =
            call.pane.filter(|&id| !read.passes_through && call.terminal.is_some() && self.is_typed_in(id, call.pid));
        let is_interactive = !read.passes_through;
        let session_env = call.pane.map_or(Arc::clone(&call.env), |id| self.environment_of(id));
        let (mut record, first) = record_for(provider, read, &call.cwd, true, &self.ledger, &session_env);
        record.chat = None;
        (record.asked_to_keep, record.asked_account) = (run.account.is_some(), run.account);
        if let Some(before) =
            call.pane.and_then(|id| self.ledger.record(id)).filter(|before| before.provider == provider)
        {
            record.keep = record.keep.or(self.ledger.keep_of(before).cloned());
            record.pinned.clone_from(&before.pinned);
        }

        let default_home = home::of_default(provider, &session_env, &self.ledger.accounts);
        let is_inherited =
            call.pane.is_some() && home::named_in(provider, &call.env) == home::named_in(provider, &session_env);
        let forced = home::named_in(provider, &call.env)
            .filter(|named| !is_inherited && (call.pane.is_some() || *named != default_home));
        record.home_is_chosen = forced.is_some();
        let asking = Asking { moving_to: None, forced_home: forced.as_deref(), may_place: is_interactive };
        let resolved = self.resolve(&record, &session_env, &asking)?;
        self.check_not_open(&record, None)?;
        let base = self.base_for(&record, &resolved, &call.env);
        base.check_installed()?;

        let Some(id) = host else {
            let cwd = call.cwd.clone();
            let plan = move || {
                base.prepare().map(|program| Program { argv: [program.argv, run.args].concat(), cwd, env: program.env })
            };
            return self.hand_to_client(call, plan);
        };
        self.pass_gate(Some(id), false)?;
        if record.asked_to_keep {
            self.ledger.check_keeps_can_change()?;
        }
        self.host_typed(call, id, (record, first), (resolved, base))
    }

    fn is_typed_in(&self, id: PaneId, pid: u32) -> bool {
        let session = process::pid(pid).and_then(|pid| rustix::process::getsid(Some(pid)).ok());
        self.panes.get(&id).is_some_and(|pane| {
            pane.agent.is_none()
                && pane.saved.kind != Kind::SignIn
                && session.is_some()
                && pane.pid().and_then(process::pid) == session
        })
    }

    fn host_typed(
        &mut self,
        call: &Call,
        id: PaneId,
        (record, first): (crate::accounts::LaunchRecord, FirstStart),
        admitted: (Resolved, crate::agents::launch::Base),
    ) -> Reply {
        let (run, provider) = (RunId::random(), record.provider);
        let typed = self.watch_typed(id, run, call.pid).or_fail("cannot watch the agent's process")?;
        let process = typed.identity.clone();
        self.stop_lingering(id);
        let pane = self.pane_mut(id)?;
        (pane.typed, pane.first, pane.is_leaving, pane.last_input) = (Some(typed), first, false, None);
        (pane.saved.kind, pane.saved.cwd) = (Kind::Agent { provider, in_shell: true }, record.cwd.clone());
        self.ledger.open(id, crate::accounts::LaunchRecord { process, ..record });
        let launch = self.begin_agent(id, run, admitted);
        // The pane gains its status line now, so that the agent starts at its real size.
        self.resize_now();
        self.record_status(id);
        self.hand_to_client(call, move || launch.plan())
    }

    pub(in crate::server) fn watch_typed(&self, id: PaneId, run: RunId, pid: u32) -> std::io::Result<Typed> {
        let exit = self.events.watch(process::watch(pid)?, move || Event::TypedAgent(id))?;
        Ok(Typed { run, pid, identity: Identity::of(pid), exit })
    }

    fn hand_to_client(
        &mut self,
        call: &Call,
        plan: impl FnOnce() -> anyhow::Result<Program> + Send + 'static,
    ) -> Reply {
        let call = Arc::clone(call);
        self.events.offload(plan, move |server, planned| match planned {
            Ok(program) => {
                let host = server
                    .panes
                    .values_mut()
                    .find(|pane| pane.typed.as_ref().is_some_and(|typed| typed.pid == call.pid));
                host.into_iter().for_each(|pane| pane.gateway_key = gateway::key_in(&program.env));
                server.connections.send(call.connection, &FromServer::Run { program, replace: true });
            }
            Err(error) => server.answer(&call, Err(Failure::failed(format!("{error:#}")))),
        });
        Ok(Outcome::Later)
    }

    pub(in crate::server) fn check_typed_agent(&mut self, id: PaneId) {
        if self
            .panes
            .get(&id)
            .and_then(|pane| pane.typed.as_ref())
            .is_some_and(|typed| typed.exit.read(|_| Ok(())).is_some())
        {
            self.drain_pty(id);
            self.on_typed_agent_ended(id);
        }
    }

    /// The pane is a shell again. Its record stays, for the keep and the conversation.
    pub(in crate::server) fn on_typed_agent_ended(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id).filter(|_| self.phase.is_serving()) else { return };
        // One that never got going has nothing to restore.
        let for_good = pane.was_ended_by_user() || pane.agent.as_ref().is_some_and(|agent| !agent.was_ready);
        (pane.typed, pane.agent, pane.plans, pane.is_leaving) = Default::default();
        if for_good {
            self.stop_lingering(id)
        } else {
            self.linger(id, None)
        }
        self.record_status(id);
        self.resize_now();
        self.inspect(id);
    }
}
