//! Starts the panes that are queued: shells at once, and agents a few at a time, those that show first.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Kind, Process};
use crate::accounts::gate::RESTORES_AT_ONCE;
use crate::accounts::refused::RefusedRestore;
use crate::protocol::{AgentState, Conversation, Env, Failure, PaneId};
use crate::server::Server;
use crate::server::events::Timer;

/// An agent that is not ready by then no longer holds up the next.
const TURN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Restore {
    starting: Vec<(PaneId, Instant)>,
    held_back: usize,
    started: Vec<PaneId>,
    on_done: Vec<crate::server::Then>,
}

impl Server {
    /// Queued panes start once their session has an environment, which this gives to those that lack one.
    pub(in crate::server) fn begin_restore(&mut self, env: &Arc<Env>) {
        self.mux.sessions.iter().for_each(|session| self.environments.give(session.id, env));
        self.environments.restoring = true;
        self.changed = true;
    }

    pub(in crate::server) fn when_restored(&mut self, then: impl FnOnce(&mut Self) + 'static) {
        self.restore.on_done.push(Box::new(then));
    }

    pub(in crate::server) fn pace_restore(&mut self) {
        if !self.environments.restoring || !self.phase.is_serving() {
            return;
        }
        let is_starting = |id: &PaneId| {
            self.panes.get(id).is_some_and(|pane| {
                pane.has_process() && pane.agent.as_ref().is_some_and(|agent| agent.state == AgentState::Starting)
            })
        };
        self.restore.starting.retain(|(id, since)| is_starting(id) && since.elapsed() < TURN);

        let is_queued = |id: &PaneId| self.panes.get(id).is_some_and(|pane| matches!(pane.process, Process::Queued));
        let ranked = self.mux.panes().filter(|(_, _, id)| is_queued(id)).map(|(session, window, id)| {
            ((!self.is_shown(window.id), self.mux.latest != Some(session.id), session.current != window.id), id)
        });
        let mut queued: Vec<_> = ranked.collect();
        queued.sort_by_key(|&(rank, _)| rank);
        let mut waits = false;
        for (_, id) in queued {
            let provider = self.panes.get(&id).and_then(|pane| pane.saved.kind.provider());
            // The order also decides who gets the last places under `max_panes`, so nothing overtakes.
            waits = provider.is_some_and(|provider| {
                self.restore.starting.len() >= RESTORES_AT_ONCE || self.placement_awaits_readings(provider)
            });
            if waits {
                self.timers.set_within(Timer::Restore, TURN / 4);
                break;
            }
            self.restore_pane(id);
            self.restore.started.push(id);
            self.restore.starting.extend(provider.map(|_| (id, Instant::now())));
        }
        if !waits && !self.panes.values().any(|pane| matches!(pane.process, Process::Starting(_))) {
            self.finish_restore();
        }
    }

    fn restore_pane(&mut self, id: PaneId) {
        let is_shell = self.panes.get(&id).is_some_and(|pane| pane.saved.kind == Kind::Shell);
        match self.pass_gate(Some(id), is_shell) {
            Ok(()) => self.start(id, None),
            Err(refusal) => self.hold_back(id, refusal),
        }
    }

    fn hold_back(&mut self, id: PaneId, refusal: Failure) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.held_back = true;
        self.restore.held_back += 1;
        let record = self.ledger.record(id).filter(|_| pane.agent.is_some());
        if let Some((record, conversation)) = record.and_then(|record| Some((record, record.conversation.clone()?))) {
            let (provider, cwd, reason) = (record.provider, record.cwd.clone(), refusal.message.clone());
            Arc::make_mut(&mut self.refused).add(RefusedRestore {
                provider,
                conversation,
                cwd,
                reason,
                time: Timestamp::now(),
            });
        }
        self.refuse(id, refusal);
    }

    fn finish_restore(&mut self) {
        self.environments.restoring = false;
        let held_back = std::mem::take(&mut self.restore.held_back);
        if held_back > 0 {
            self.announce(
                &format!(
                    "{} held back by a limit; \"orca-tui refused\" lists the agents",
                    crate::ui::words::count(held_back, "pane")
                ),
                true,
            );
        }
        let started = std::mem::take(&mut self.restore.started);
        if let Some(list) = self.cut_off_chats(&started) {
            self.announce(&list, false);
        }
        std::mem::take(&mut self.restore.on_done).into_iter().for_each(|then| then(self));
    }

    pub(super) fn on_conversation_started(&mut self, conversation: &Conversation) {
        if self.refused.contains(conversation.provider, &conversation.id) {
            Arc::make_mut(&mut self.refused).remove(conversation.provider, &conversation.id);
        }
        // A pane that would come back with the same conversation no longer should.
        let has_it = |id: &PaneId| self.ledger.record(*id).is_some_and(|record| record.is_of(conversation));
        let stale: Vec<PaneId> = self.lingering.iter().map(|lingering| lingering.pane).filter(has_it).collect();
        stale.into_iter().for_each(|id| self.stop_lingering(id));
    }
}
