//! Commands: who called, which subject does the work, and how it goes on after a wait.
//!
//! A subject is a type that borrows only the parts that it needs. Each of its commands returns an `Outcome`, which is the
//! answer or says what is waited for.

mod accounts;
mod agents;
mod answers;
mod arrange;
mod attaching;
mod buffers;
mod call;
mod create;
mod desk;
mod dispatch;
mod export;
mod land;
mod listing;
mod outcome;
mod output;
mod pane_io;
mod popups;
mod presets;
mod review;
mod script;
mod settings;
mod targets;
mod up;
mod windows;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::clients::{Clients, KeyOrder};
use super::connections::Connections;
use super::events::ConnectionId;
use super::feed::Feed;
use super::storage::Storage;
use super::workspace::Workspace;
use crate::keeper::link::Exit;
use crate::protocol::command::{Invocation, Order, spelled};
use crate::protocol::message::Request;
use crate::protocol::{Failure, PaneId};
use crate::supervisor::{Input, Rejection, Reply, Ticket, Vetted};
pub use accounts::SignInPlace;
pub use answers::Answers;
pub use call::Call;
use call::Caller;
use desk::WaitsOn;
pub use desk::{Desk, Directive};
use dispatch::Dispatcher;
pub use outcome::QUIET;
use outcome::{AfterAnswer, Handled, Outcome};

/// Every way into a command, and back into one that has waited.
pub struct Commands<'a> {
    pub desk: &'a mut Desk,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    pub feed: &'a mut Feed,
    pub storage: &'a mut Storage,
}

impl Commands<'_> {
    pub fn answers(&mut self) -> Answers<'_> {
        Answers {
            desk: self.desk,
            workspace: self.workspace,
            clients: self.clients,
            connections: self.connections,
            storage: self.storage,
        }
    }

    /// Runs one stage of a command, and takes its outcome where it belongs.
    fn run(&mut self, call: &Call, stage: impl FnOnce(&mut Dispatcher<'_>) -> Handled) {
        let handled = stage(&mut Dispatcher {
            call,
            desk: self.desk,
            workspace: self.workspace,
            clients: self.clients,
            connections: self.connections,
            feed: self.feed,
            storage: self.storage,
        });
        self.answers().give(call, handled);
    }

    pub fn on_request(&mut self, connection: ConnectionId, request: Request) {
        let mut caller = Caller::from_shell(connection, request);
        caller.pane = caller.pane.filter(|&pane| self.workspace.fleet().pane(pane).is_ok());
        caller.pane = caller.pane.map(|pane| self.workspace.mux.below_popup(pane));
        let invocation = match self.read_args(&mut caller) {
            Ok(invocation) => invocation,
            Err(failure) => return self.answers().give(&Arc::new(caller), Err(failure)),
        };
        let call = Arc::new(caller);
        if self.workspace.supervisor().knows(call.ticket) {
            self.workspace.post(Input::AskAgain(call.ticket));
            let after = AfterAnswer::on_return(invocation.command.as_ref());
            self.answers().give(&call, Ok(Outcome::Await(after)));
        } else {
            self.run(&call, |dispatcher| dispatcher.begin(invocation.command));
        }
    }

    fn read_args(&self, caller: &mut Caller) -> Result<Invocation, Failure> {
        // The client has checked these arguments itself, so if they are unknown here, it must be newer.
        let invocation = Invocation::from_args(&caller.args).map_err(|unknown| {
            Failure::usage(format!("{unknown}; the running server is older, so run \"orca-tui upgrade\""))
        })?;
        caller.take_options(&invocation, &self.workspace.paths.home);
        if let Some(text) = &invocation.ticket {
            // Under another keeper, nobody knows how far the command had got.
            let number = spelled::read_ticket(text, self.workspace.ptys.keeper.pid).ok_or(Failure::failed(
                "the server stopped before it answered; check whether the command took effect",
            ))?;
            caller.ticket = Ticket(number);
            caller.is_back = true;
        }
        Ok(invocation)
    }

    pub fn on_key(&mut self, key: KeyOrder) {
        let order = key.order.clone();
        let mut caller = Caller::from_key(key);
        if let Order::Written { invocation, .. } = &order {
            caller.take_options(invocation, &self.workspace.paths.home);
        }
        self.run(&Arc::new(caller), |dispatcher| dispatcher.begin_order(order));
    }

    /// Goes on with one call that waited only for the supervisor to catch up. Returns whether there was one.
    pub fn go_on(&mut self) -> bool {
        let Some((call, next)) = self.desk.ready.pop_front() else { return false };
        self.run(&call, |dispatcher| dispatcher.go_on(next));
        true
    }

    /// A reply that nobody waits for is dropped. If its caller is on the way back, the supervisor still holds it.
    pub fn on_reply(&mut self, ticket: Ticket, reply: Reply) {
        if let Some((call, WaitsOn::Answer(after))) = self.desk.take(ticket) {
            self.run(&call, |dispatcher| dispatcher.on_answer(after, reply));
        }
    }

    pub fn on_vetted(&mut self, ticket: Ticket, verdict: Result<Vec<Vetted>, Rejection>) {
        if let Some((call, WaitsOn::Vetting(after))) = self.desk.take(ticket) {
            self.run(&call, |dispatcher| dispatcher.on_vetted(after, verdict));
        }
    }

    pub fn on_note(&mut self, ticket: Ticket, note: &str) {
        if let Some(call) = self.desk.call(ticket) {
            self.answers().tell(&call, note);
        }
    }

    pub fn take_done(&mut self) {
        while let Some((call, handled)) = self.desk.take_done() {
            self.answers().give(&call, handled);
        }
        while let Some(news) = self.desk.asides.take_done() {
            for text in news {
                self.workspace.messages.announce(text, false);
            }
        }
    }

    pub fn fire_timers(&mut self, now: Instant) {
        while let Some((call, subject)) = self.desk.take_slow(now) {
            self.answers().tell(&call, &format!("waiting for {subject}"));
        }
    }

    pub fn on_disconnected(&mut self, connection: ConnectionId) {
        self.desk.scripts.retain(|_, script| script.call.connection != connection);
        for (pane, call) in self.desk.popups.extract_if(.., |(_, call)| call.connection == connection) {
            // A key's popup is still there for a user who comes back.
            if !call.by_key() {
                self.workspace.post(Input::Close(pane));
            }
        }
        self.desk.withdraw(connection, self.workspace);
        self.on_sign_in_ended(SignInPlace::Client(connection), false);
    }

    /// With no `exit`, it was closed while its command ran.
    pub fn on_popup_ended(&mut self, pane: PaneId, exit: Option<Exit>) {
        let status = exit.map_or(popups::STATUS_OF_CLOSED, popups::status_of);
        for (_, call) in self.desk.popups.extract_if(.., |(popup, _)| *popup == pane).collect::<Vec<_>>() {
            self.answers().give(&call, Ok(Outcome::Exit(status, String::new())));
        }
    }

    pub fn on_sign_in_ended(&mut self, place: SignInPlace, succeeded: bool) {
        let Some(index) = self.desk.sign_ins.iter().position(|sign_in| sign_in.place == place) else { return };
        let sign_in = self.desk.sign_ins.remove(index);
        self.run(&sign_in.call, |dispatcher| dispatcher.sign_ins().on_ended(sign_in.target, succeeded));
    }

    /// For an agent that the user has ended, where there is no command to put a question to.
    pub fn mention_worktree(&mut self, pane: PaneId, folder: PathBuf) {
        let others = worktrees::folders_of_others(self.workspace, &[pane]);
        let env = self.workspace.environments.of(&self.workspace.mux, Some(pane));
        self.desk.asides.begin(move || worktrees::mention(pane, folder, &others, &env));
    }
}
