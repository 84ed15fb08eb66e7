//! `attach`, `detach`, and `--remote` from a key.

use std::sync::Arc;
use std::time::Duration;

use super::agents::IMAGE_NEEDS_SHELL;
use super::call::{Call, Caller};
use super::outcome::{DONE, Handled, Next, Outcome, QUIET, then, work};
use super::targets::{Targets, bring_to_view};
use crate::host::ssh;
use crate::protocol::command::{AttachArgs, Command, DetachArgs, Invocation, On, Toggle, View};
use crate::protocol::message::{FromServer, NEEDS_TERMINAL, RECONNECTED};
use crate::protocol::{Failure, HostName, OrFail, PaneId};
use crate::server::clients::{Attendance, Clients, Newcomer};
use crate::server::connections::Connections;
use crate::server::workspace::Workspace;

const HOST_PATIENCE: Duration = Duration::from_secs(15);

pub fn check_can_attach(call: &Caller) -> Result<(), Failure> {
    let is_dumb = call.env.get("TERM").is_some_and(|term| term == "dumb");
    if call.by_key() || (call.terminal.is_some() && !is_dumb) {
        return Ok(());
    }
    Err(Failure::failed(NEEDS_TERMINAL))
}

pub struct Attaching<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
}

impl Attaching<'_> {
    fn targets(&self) -> Targets<'_> {
        Targets { call: self.call, workspace: self.workspace }
    }

    fn attendance(&mut self) -> Attendance<'_> {
        Attendance { clients: self.clients, workspace: self.workspace, connections: self.connections }
    }

    pub fn attach(mut self, attach: &AttachArgs) -> Handled {
        let call = self.call;
        check_can_attach(call)?;
        if attach.read_only && attach.detach_others {
            return Err(Failure::usage("a read-only client cannot detach the others; leave out -r or -d"));
        }
        let linked = if call.by_key() { None } else { self.attendance().pane_of_link(&call.env) };
        let targets = self.targets();
        let pane = match (linked, &attach.on.target) {
            (Some(pane), _) if call.env.contains_key(RECONNECTED) => pane,
            (_, Some(text)) if attach.again => targets.pane_named(text).or_else(|_| targets.latest_pane())?,
            (_, Some(text)) => targets.pane_named(text)?,
            (_, None) => targets.latest_pane()?,
        };
        self.check_not_inside(pane)?;
        if attach.detach_others {
            let (session, _) = targets.place_of(pane)?;
            for other in self.clients.of_session(session.id) {
                if other != call.connection {
                    self.attendance().send_away(other, "detached by another client");
                }
            }
        }
        self.attach_to(pane, attach)
    }

    fn check_not_inside(&self, pane: PaneId) -> Result<(), Failure> {
        let (session, _) = self.targets().place_of(pane)?;
        let around = self.call.pane.and_then(|own| self.workspace.mux.window_of(own));
        if self.call.by_key() || around.is_none_or(|(inside, _)| inside.id != session.id) {
            return Ok(());
        }
        let keys = self.workspace.config().keys_to_run(&Command::show(On::HERE, View::Sessions));
        Err(Failure::failed(format!(
            "this terminal is already inside the session \"{}\"; {keys} goes to another",
            session.name
        )))
    }

    /// Called from inside a pane that someone is looking at, it takes that client there instead of nesting another.
    /// A popup is there to hold one.
    pub fn attach_to(mut self, pane: PaneId, how: &AttachArgs) -> Handled {
        let call = self.call;
        let read_only = how.read_only;
        self.check_not_inside(pane)?;
        if !read_only {
            self.workspace.begin_restore(&call.env);
        }
        let is_in_popup = !call.by_key() && self.workspace.popup_around(&call.env).is_some();
        let own = self.targets().own_client(self.clients);
        // Two popups that showed each other would pass each key round for ever.
        if own.is_some_and(|own| !is_in_popup || self.clients.is_in_popup(own, self.workspace)) {
            bring_to_view(call, self.workspace, self.clients, pane);
            return DONE;
        }
        if self.connections.is_open(call.connection) {
            let size = call.terminal.unwrap_or_default();
            let newcomer = Newcomer {
                size,
                env: Arc::clone(&call.env),
                cwd: call.cwd.clone(),
                read_only,
                is_back: how.again,
                amid: how.amid,
                sidebar: how.sidebar.map(|toggle| toggle == Toggle::On),
            };
            self.attendance().admit(call.connection, newcomer, pane);
        }
        Ok(Outcome::Later)
    }

    pub fn detach(mut self, DetachArgs { on, others }: &DetachArgs) -> Handled {
        let targets = self.targets();
        let leaving = match targets.own_client(self.clients) {
            own if *others => self.clients.ids().into_iter().filter(|&id| Some(id) != own).collect(),
            Some(own) if on.target.is_none() || self.clients.is_read_only(own) => vec![own],
            _ => self.clients.of_session(targets.place_of(targets.pane(on)?)?.0.id),
        };
        for id in leaving {
            let session = self.clients.session_of(id).and_then(|session| self.workspace.mux.session(session));
            let why = format!("detached from {}", session.map_or("", |session| &session.name));
            self.attendance().send_away(id, &why);
        }
        QUIET
    }

    pub fn run_on_host(mut self, host: HostName, mut args: Vec<String>) -> Handled {
        let call = self.call;
        if self.clients.is_read_only(call.connection) {
            return Err(Failure::refused("this client is read-only; attach without -r to reach other hosts"));
        }
        // That host may know commands that this binary does not.
        let known = Invocation::from_args(&args).ok();
        if known.as_ref().is_some_and(Invocation::attaches) {
            let why = format!("went to {host}");
            self.connections.send(call.connection, &FromServer::Hop { host, args });
            self.attendance().send_away(call.connection, &why);
            return Ok(Outcome::Later);
        }
        if let Some(Invocation { command: Some(Command::Prompt(prompt)), .. }) = &known
            && !prompt.images.is_empty()
        {
            return Err(Failure::usage(IMAGE_NEEDS_SHELL));
        }
        if call.confirmed {
            args.insert(0, "--yes".into());
        } else if let Some(Command::Kill(kill)) = known.and_then(|known| known.command)
            && kill.ask
        {
            return Ok(Outcome::Ask(format!("Close {} on {host}?", kill.on.target.unwrap_or_default())));
        }
        let env = Arc::clone(&call.env);
        work(move || {
            let finished = ssh::ask(&host, &args, &env, HOST_PATIENCE).or_fail(&host);
            let said = finished.map(|finished| finished.both_outputs());
            then(Next::HeardFromHost(said))
        })
    }
}
