//! Offers what a chat's agent asks to the server, so that it can be answered from outside the pane too.

use std::io::{self, PipeWriter};
use std::path::PathBuf;
use std::sync::mpsc::SyncSender;

use super::Arrival;
use crate::agents::chat_protocol::{Ask, ChatPlan, Decision, Talk};
use crate::client::hold::hold;
use crate::protocol::RunId;
use crate::protocol::question::{Asking, AskingId, Route, Verdict};

pub struct Relay {
    run: RunId,
    state_dir: PathBuf,
    arrivals: SyncSender<Arrival>,
    offered: Option<Offered>,
}

struct Offered {
    id: AskingId,
    ask: Ask,
    /// Dropping it withdraws the offer.
    _hold_on: PipeWriter,
}

impl Relay {
    pub fn new(plan: &ChatPlan, arrivals: SyncSender<Arrival>) -> Self {
        Self { run: plan.run, state_dir: plan.state_dir.clone(), arrivals, offered: None }
    }

    /// Takes what the agent asks now.
    pub fn follow(&mut self, ask: Option<&Ask>) -> io::Result<()> {
        if self.offered.as_ref().map(|offered| &offered.ask) == ask {
            return Ok(());
        }
        self.offered = None;
        let Some(ask) = ask else { return Ok(()) };
        let id = AskingId::random();
        let asking = Asking { id, run: self.run, parts: ask.parts(), call: None, route: Route::Held };
        let (stop, hold_on) = io::pipe()?;
        let state_dir = self.state_dir.clone();
        let arrivals = self.arrivals.clone();
        std::thread::Builder::new().spawn(move || {
            if let Some(verdict) = hold(&state_dir, &asking, Some(&stop)) {
                // This fails only once the chat is over.
                let _ = arrivals.send(Arrival::Decided(id, verdict));
            }
        })?;
        self.offered = Some(Offered { id, ask: ask.clone(), _hold_on: hold_on });
        Ok(())
    }

    /// A verdict on anything but what is asked now is dropped.
    pub fn decide(&self, id: AskingId, verdict: Verdict, talk: &mut Talk) {
        if let Some(offered) = &self.offered
            && offered.id == id
            && talk.ask() == Some(&offered.ask)
        {
            talk.answer(Decision::of(verdict, &offered.ask.questions));
        }
    }
}
