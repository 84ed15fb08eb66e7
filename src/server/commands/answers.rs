//! How an outcome gets back to the caller: to a shell's stdout and stderr, or onto a client's screen.

use super::attaching::Attaching;
use super::call::Call;
use super::desk::{Desk, WaitsOn};
use super::outcome::{Handled, Next, Outcome};
use super::script::StepEnd;
use crate::protocol::Failure;
use crate::protocol::command::{AttachArgs, Order, spelled};
use crate::protocol::message::FromServer;
use crate::server::clients::{Clients, Seat};
use crate::server::connections::Connections;
use crate::server::storage::Storage;
use crate::server::workspace::Workspace;
use crate::supervisor::Input;
use crate::ui::Overlay;

/// Takes outcomes to their callers, or to the desk to wait.
pub struct Answers<'a> {
    pub desk: &'a mut Desk,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    pub storage: &'a mut Storage,
}

impl Answers<'_> {
    pub fn give(&mut self, call: &Call, handled: Handled) {
        // Whoever comes first is told of any file that was set aside.
        if !call.by_key() {
            for report in std::mem::take(&mut self.storage.untold) {
                self.tell(call, &report);
            }
        }
        match handled {
            Ok(outcome) => self.follow(call, outcome),
            Err(failure) => self.fail(call, failure),
        }
    }

    fn is_step(&self, call: &Call) -> bool {
        self.desk.scripts.contains_key(&call.ticket)
    }

    /// Lets the script go on of which this call was a step.
    fn end_step(&mut self, call: &Call, end: StepEnd) {
        if let Some(script) = self.desk.scripts.remove(&call.ticket) {
            self.desk.release(call.ticket, self.workspace);
            self.desk.ready.push_back((script.call.clone(), Next::Script(script, end)));
        }
    }

    fn follow(&mut self, call: &Call, outcome: Outcome) {
        match outcome {
            // The script waits for the disk once, at its end.
            Outcome::Changed(stdout) if self.is_step(call) => {
                self.workspace.is_changed = true;
                self.end_step(call, StepEnd::Changed(stdout));
            }
            Outcome::Exit(status, stdout) if self.is_step(call) => self.end_step(call, StepEnd::Exited(status, stdout)),
            // A shell would give its yes to the whole script, and run that again.
            Outcome::Ask(question) if self.is_step(call) && !call.by_key() => {
                self.fail(call, Failure::refused(format!("{question} Nothing was done; pass --yes to agree.")));
            }
            Outcome::Step(script, order) => {
                let step = Call::new(call.for_step(&order, script.pane_for(&order), &self.workspace.paths.home));
                self.desk.scripts.insert(step.ticket, script);
                self.desk.ready.push_back((step, Next::Order(order)));
            }
            Outcome::Exit(status, stdout) => self.exit(call, status, &stdout),
            Outcome::Broken(stdout, failure) => {
                if !call.by_key() {
                    self.connections.print(call.connection, stdout);
                }
                self.fail(call, failure);
            }
            Outcome::AwaitPopup(pane) if !call.by_key() && !self.connections.is_open(call.connection) => {
                self.workspace.post(Input::Close(pane));
                self.finish(call);
            }
            Outcome::AwaitPopup(pane) => {
                if !call.by_key() {
                    self.connections.resume_with(call.connection, spelled::popup_again(pane));
                }
                self.desk.popups.push((pane, call.clone()));
            }
            Outcome::Print(text) => self.print(call, &text),
            Outcome::Patch(bytes) => {
                self.connections.print(call.connection, bytes);
                self.print(call, "");
            }
            Outcome::Changed(_) | Outcome::Said(_) | Outcome::Promised { .. } | Outcome::Undone(_) => {
                self.workspace.is_changed = true;
                self.desk.unsaved.push((self.storage.mark(), call.clone(), outcome));
            }
            Outcome::Ask(question) => self.ask(call, question),
            Outcome::Become(program) => {
                self.connections.send(call.connection, &FromServer::Run { program, replace: true });
            }
            Outcome::Launch(program) => self.connections.send(call.connection, &FromServer::Launch { program }),
            Outcome::Attach(pane) => {
                let attaching =
                    Attaching { call, workspace: self.workspace, clients: self.clients, connections: self.connections };
                let attached = attaching.attach_to(pane, &AttachArgs::default());
                self.desk.release(call.ticket, self.workspace);
                self.give(call, attached);
            }
            Outcome::Telling(text, outcome) => {
                self.tell(call, &text);
                self.follow(call, *outcome);
            }
            Outcome::Await(after) => self.park(call, WaitsOn::Answer(after)),
            Outcome::AwaitVetting(after) => self.park(call, WaitsOn::Vetting(after)),
            Outcome::Work(work) => {
                let on = self.desk.begin_work(call, work);
                self.park(call, on);
            }
            Outcome::Then(next) => self.desk.ready.push_back((call.clone(), next)),
            Outcome::Later => self.end_step(call, StepEnd::HandedOn),
        }
    }

    fn park(&mut self, call: &Call, on: WaitsOn) {
        if on.is_asked_again() && !call.by_key() && !self.is_step(call) {
            let mut args = call.args.clone();
            if !call.is_back {
                args.insert(0, spelled::ticket(self.workspace.ptys.keeper.pid, call.ticket.0));
            }
            self.connections.resume_with(call.connection, args);
        }
        self.desk.park(call.clone(), on);
        if !self.connections.is_open(call.connection) {
            self.desk.withdraw(call.connection, self.workspace);
        }
    }

    /// Answers those whose changes a save has covered.
    pub fn give_saved(&mut self) {
        while let Some((mark, ..)) = self.desk.unsaved.first()
            && let Some(saved) = self.storage.result(*mark)
        {
            let (_, call, outcome) = self.desk.unsaved.remove(0);
            match (outcome, saved) {
                (Outcome::Undone(failure), _) => self.fail(&call, failure),
                (Outcome::Promised { .. }, Err(fault)) => {
                    let why = format!("{fault}; the change holds for now, and is saved as soon as that works");
                    self.fail(&call, Failure::failed(why));
                }
                (Outcome::Promised { sentence, stdout }, Ok(())) => self.confirm(&call, &sentence, &stdout, Ok(())),
                (Outcome::Said(sentence), saved) => self.confirm(&call, &sentence, "", saved),
                (Outcome::Changed(stdout), saved) => self.confirm(&call, "", &stdout, saved),
                (other, _) => self.follow(&call, other),
            }
        }
    }

    fn confirm(&mut self, call: &Call, sentence: &str, stdout: &str, saved: Result<(), String>) {
        if call.by_key() {
            self.tell(call, sentence);
            self.print(call, "");
            return;
        }
        if let Err(fault) = saved {
            self.tell(call, &format!("warning: {fault}"));
        } else if let Some(fault) = self.storage.sessions_fault() {
            self.tell(call, &format!("warning: the sessions are not saved, and will not outlast this server: {fault}"));
        }
        self.tell(call, sentence);
        self.print(call, stdout);
    }

    /// Says something beside the command's result: on stderr, or in a message on the screen.
    pub fn tell(&mut self, call: &Call, text: &str) {
        if text.is_empty() {
            return;
        }
        if call.by_key() {
            self.clients.toast(call.connection, text, false);
        } else {
            self.connections.send(call.connection, &FromServer::Notice { text: text.into() });
        }
    }

    fn print(&mut self, call: &Call, text: &str) {
        if self.is_step(call) {
            return self.end_step(call, StepEnd::Printed(text.into()));
        }
        self.exit(call, 0, text);
    }

    fn exit(&mut self, call: &Call, status: u8, text: &str) {
        match &call.order {
            None => {
                self.connections.print(call.connection, text);
                self.connections.send(call.connection, &FromServer::Done { status, message: None });
            }
            Some(_) if text.is_empty() => {}
            Some(order) => self.clients.open_overlay(call.connection, Overlay::output(&Order::title(order), text)),
        }
        self.finish(call);
    }

    fn fail(&mut self, call: &Call, failure: Failure) {
        if self.is_step(call) {
            return self.end_step(call, StepEnd::Failed(failure));
        }
        if let Some(order) = &call.order {
            Seat::new(call.connection, self.clients, self.workspace).on_failed(order, &failure);
        } else {
            let done = FromServer::Done { status: failure.status as u8, message: Some(failure.message) };
            self.connections.send(call.connection, &done);
        }
        self.finish(call);
    }

    /// The rest of a script is dropped, since the answer may be no.
    fn ask(&mut self, call: &Call, question: String) {
        self.desk.scripts.remove(&call.ticket);
        match call.order.clone() {
            // The answer is for the pane that was meant, even if the focus has moved by then.
            Some(order) => self.clients.open_overlay(call.connection, Overlay::confirm(question, order, call.pane)),
            None => self.connections.send(call.connection, &FromServer::Ask { question }),
        }
        self.finish(call);
    }

    /// A shell is known to have its answer only once its connection has closed.
    fn finish(&mut self, call: &Call) {
        if call.by_key() || !self.connections.is_open(call.connection) {
            self.desk.release(call.ticket, self.workspace);
        }
    }
}
