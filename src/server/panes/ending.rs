//! What happens when a pane's process ends, and when the pane closes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{AfterEnd, Kind, Pane, Process, SavedPane};
use crate::agents::Agent;
use crate::keeper::link::{Exit, ToKeeper};
use crate::mux::Session;
use crate::protocol::{Code, Env, Failure, Key, PaneId, RunId};
use crate::server::Server;
use crate::server::accounts::SignInPlace;
use crate::server::events::Timer;
use crate::terminal::printable;

/// A shutdown kills the panes before the server, so a pane that ended by itself stays saved for this long.
const LINGER: Duration = Duration::from_secs(30);
/// An end this soon after input was the user's doing.
const JUST_AFTER_INPUT: Duration = Duration::from_millis(1500);

/// A pane that has closed, or a typed agent that has ended, and would still be restored.
pub struct Lingering {
    pub pane: PaneId,
    until: Instant,
    /// For a closed pane: what it was, and its session with only its window.
    pub closed: Option<(SavedPane, Session)>,
}

impl Pane {
    pub fn had_input_just_now(&self) -> bool {
        self.last_input.is_some_and(|at| at.elapsed() < JUST_AFTER_INPUT)
    }

    pub fn was_ended_by_user(&self) -> bool {
        self.is_leaving || self.had_input_just_now()
    }
}

fn how_it_ended(kind: &Kind, exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("{} exited with status {code}.", kind.describe()),
        Exit::Signal(signal) => format!("{} was ended by signal {signal}.", kind.describe()),
    }
}

impl Server {
    /// Ends the pane's process, and then does `then`. With no process it does so at once.
    pub(in crate::server) fn end_process(&mut self, id: PaneId, then: AfterEnd) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.agent = pane.agent.as_ref().map(|_| Agent::default());
        pane.typed = None;
        self.changed = true;
        match &mut pane.process {
            Process::Running(running) => {
                running.then = Some(then);
                self.keeper.send(&ToKeeper::End { run: running.run }, None);
                self.record_status(id);
            }
            Process::Starting(_) => pane.on_settled.push(Box::new(move |server, _| server.end_process(id, then))),
            _ => self.after_end(id, then),
        }
    }

    fn after_end(&mut self, id: PaneId, then: AfterEnd) {
        match then {
            AfterEnd::Start { moving_to } => self.start(id, moving_to.as_ref()),
            AfterEnd::Sleep => {
                self.panes.get_mut(&id).into_iter().for_each(Pane::fall_asleep);
                self.settle_pane(id, Ok(()));
            }
        }
    }

    pub(in crate::server) fn on_exited(&mut self, run: RunId, exit: Exit) {
        self.keeper.send(&ToKeeper::Forget { run }, None);
        let Some(id) = self.pane_running(run).filter(|_| self.phase.is_serving()) else { return };
        self.drain_pty(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let then = pane.running_mut().and_then(|running| running.then.take());
        // An exit by a signal, or with the status of one, is nothing that the user typed.
        let by_user =
            pane.was_ended_by_user() && !matches!(exit, Exit::Signal(1 | 9 | 15) | Exit::Code(129 | 137 | 143));
        let is_shell = pane.saved.kind == Kind::Shell
            || pane.typed.is_some()
            || (pane.agent.is_none() && pane.saved.kind.provider().is_some());
        (pane.process, pane.foreground) = (Process::Queued, None);
        pane.terminal.release_frame();
        self.changed = true;
        let succeeded = exit == Exit::Code(0);
        match (then, pane.saved.kind.clone()) {
            (Some(then), _) => self.after_end(id, then),
            (None, Kind::SignIn) => {
                if succeeded {
                    self.close_pane_quietly(id)
                } else {
                    self.fail_pane(id, exit)
                }
                self.on_sign_in_ended(SignInPlace::Pane(id), succeeded);
            }
            (None, Kind::Agent { in_shell: true, .. }) if !is_shell && succeeded && by_user => {
                (pane.saved.kind, pane.agent) = (Kind::Shell, None);
                self.start(id, None);
            }
            // Its shell comes back if the user asks; in a shutdown it must stay an agent.
            (None, Kind::Agent { in_shell: true, .. }) if !is_shell => self.fail_pane(id, exit),
            (None, _) if !is_shell && !succeeded => self.fail_pane(id, exit),
            (None, kind) => {
                // The pane closes at once, but whoever follows events is told of the exit first.
                pane.process = Process::Exited(how_it_ended(&kind, exit));
                if by_user {
                    self.mention_worktree(id);
                    self.close_pane(id);
                } else {
                    self.close_but_linger(id);
                }
            }
        }
    }

    fn fail_pane(&mut self, id: PaneId, exit: Exit) {
        let Some(pane) = self.panes.get(&id) else { return };
        let how = how_it_ended(&pane.saved.kind, exit);
        let last_words = self.last_words(id);
        self.on_chat_died(id);
        self.stop_with(id, Process::Exited(how.clone()), &how);
        if matches!(exit, Exit::Code(_)) {
            self.on_agent_failed(id, &last_words);
        }
        self.record_status(id);
    }

    fn last_words(&mut self, id: PaneId) -> String {
        let Some(pane) = self.panes.get_mut(&id) else { return String::new() };
        let mut reader = crate::terminal::LineReader::new(pane.terminal.freeze(false));
        reader
            .lines()
            .rev()
            .map(|number| reader.line(number).text().trim().to_owned())
            .find(|line| !line.is_empty())
            .unwrap_or_default()
    }

    /// Leaves a pane with no process. The reason is written on its screen too, where `capture` finds it.
    pub(super) fn stop_with(&mut self, id: PaneId, process: Process, reason: &str) {
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.process = process;
            pane.plans.offer = None;
            pane.terminal.say(&printable(reason));
            self.on_output(id);
        }
    }

    /// A key in a pane with no process. Returns whether it starts one.
    pub(in crate::server) fn key_without_process(&mut self, id: PaneId, key: Option<Key>, env: &Arc<Env>) -> bool {
        let starts = self.panes.get(&id).is_some_and(|pane| match pane.process {
            Process::Sleeping => true,
            Process::Starting(_) | Process::Running(_) => false,
            _ => key == Some(Key::plain(Code::Enter)),
        });
        if starts {
            self.environment_near(id, env);
            self.start(id, None);
        }
        starts
    }

    pub(in crate::server) fn close_pane(&mut self, id: PaneId) {
        self.close_pane_quietly(id);
        self.on_sign_in_ended(SignInPlace::Pane(id), false);
    }

    fn close_pane_quietly(&mut self, id: PaneId) {
        self.remove_pane(id);
        self.forget_pane(id);
    }

    fn remove_pane(&mut self, id: PaneId) -> Option<SavedPane> {
        self.publish(id);
        let pane = self.panes.remove(&id)?;
        pane.run().into_iter().for_each(|run| self.keeper.send(&ToKeeper::End { run }, None));
        self.drop_journal(id);
        self.mux.remove_pane(id);
        self.changed = true;
        for then in pane.on_settled {
            then(self, Err(Failure::failed(format!("{id} was closed"))));
        }
        Some(pane.saved)
    }

    fn forget_pane(&mut self, id: PaneId) {
        self.lingering.retain(|lingering| lingering.pane != id);
        if self.ledger.record(id).is_some() {
            let scratch = self.scratch_file(id);
            self.events.offload(move || drop(std::fs::remove_file(scratch)), |_, ()| {});
            self.ledger.close(id);
        }
    }

    fn close_but_linger(&mut self, id: PaneId) {
        let before = self.mux.window_of(id).map(|(session, window)| Session {
            windows: vec![window.clone()],
            name: session.name.clone(),
            cwd: session.cwd.clone(),
            ..*session
        });
        let closed = self.remove_pane(id).zip(before);
        self.linger(id, closed);
    }

    pub(in crate::server) fn linger(&mut self, pane: PaneId, closed: Option<(SavedPane, Session)>) {
        self.lingering.retain(|lingering| lingering.pane != pane);
        self.lingering.push(Lingering { pane, until: Instant::now() + LINGER, closed });
        self.timers.set_within(Timer::Linger, LINGER);
    }

    pub(in crate::server) fn expire_lingering(&mut self) {
        let now = Instant::now();
        let expired: Vec<PaneId> =
            self.lingering.iter().filter(|lingering| lingering.until <= now).map(|lingering| lingering.pane).collect();
        expired.into_iter().for_each(|pane| self.stop_lingering(pane));
        if let Some(next) = self.lingering.iter().map(|lingering| lingering.until).min() {
            self.timers.set(Timer::Linger, next - now);
        }
    }

    pub(in crate::server) fn stop_lingering(&mut self, id: PaneId) {
        self.lingering.retain(|lingering| lingering.pane != id);
        match self.panes.get_mut(&id) {
            Some(pane) if pane.agent.is_none() => pane.saved.kind = Kind::Shell,
            Some(_) => {}
            None => self.forget_pane(id),
        }
        self.changed = true;
    }
}

impl Pane {
    pub fn fall_asleep(&mut self) {
        (self.process, self.saved.sleeping) = (Process::Sleeping, true);
        self.plans.offer = None;
        self.agent.iter_mut().for_each(|agent| agent.state = crate::protocol::AgentState::Idle);
    }
}
