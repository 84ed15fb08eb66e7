//! What happens when a pane's process ends, or that of an agent which was typed in it.

use super::activity::was_ended_by_user;
use super::closing::{Closings, LINGER};
use super::effect::{Closing, Effect};
use super::fleet::Fleet;
use super::hearing::survey;
use super::life::{AfterEnd, Attempt, Cause, Life, Process};
use super::lives::Lives;
use super::pane::{Departed, Occupant, Pane};
use super::refusal::Refusal;
use super::step::Step;
use crate::keeper::link::Exit;
use crate::protocol::{PaneId, RunId};

/// Acts on the ends of processes.
pub struct Exits<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

/// A hang-up, a kill or a termination, or the status that a shell makes of one. None is anything that the user typed.
fn is_from_outside(exit: Exit) -> bool {
    matches!(exit, Exit::Signal(1 | 9 | 15) | Exit::Code(129 | 137 | 143))
}

fn how_it_ended(pane: &Pane, exit: Exit) -> String {
    let is_of_setup = pane.agent.as_ref().is_some_and(|agent| agent.turn.is_being_set_up());
    let what = if is_of_setup { "The worktree's setup".into() } else { pane.describe() };
    match exit {
        Exit::Code(code) => format!("{what} exited with status {code}."),
        Exit::Signal(signal) => format!("{what} was ended by signal {signal}."),
    }
}

impl<'s> Exits<'_, 's> {
    fn lives(&mut self) -> Lives<'_, 's> {
        Lives { fleet: self.fleet, step: self.step }
    }

    fn close(&mut self, id: PaneId, why: Closing) {
        Closings { fleet: self.fleet, step: self.step }.close(id, why);
    }

    pub fn on_exited(&mut self, run: RunId, exit: Exit) {
        self.fleet.dying.retain(|dying| dying.run != run);
        self.lose_launcher_in(run);
        let is_its = |life: &Life| life.process().is_some_and(|process| process.run == run);
        let Some((&id, pane)) = self.fleet.panes.iter_mut().find(|(_, pane)| is_its(&pane.life)) else { return };
        if let Some(agent) = &mut pane.agent {
            agent.stint.run = None;
            agent.forget_requests();
        }
        match pane.life.clone() {
            Life::Ending(_, AfterEnd::Sleep) => pane.fall_asleep(),
            Life::Ending(_, AfterEnd::Start(attempt)) => pane.life = Life::Preparing(attempt),
            Life::Running(process) => {
                // What follows may change this again, but nothing must take the process for one that runs.
                pane.life = Life::Exited(how_it_ended(pane, exit));
                self.on_unasked_end(id, process, exit);
            }
            Life::Queued
            | Life::AwaitsEnter
            | Life::Preparing(_)
            | Life::Spawning(..)
            | Life::Sleeping
            | Life::Refused(_)
            | Life::Exited(_) => {}
        }
    }

    /// With its shell gone, the agent's next process is the keeper's to start.
    fn lose_launcher_in(&mut self, host: RunId) {
        for pane in self.fleet.panes.values_mut() {
            if pane.launcher.take_if(|launcher| launcher.host.run == host).is_some()
                && let Life::Spawning(attempt, _) = &pane.life
            {
                pane.life = Life::Preparing(attempt.clone());
            }
        }
    }

    fn on_unasked_end(&mut self, id: PaneId, process: Process, exit: Exit) {
        let Ok(pane) = self.fleet.pane(id) else { return };
        let succeeded = exit == Exit::Code(0);
        let by_user = was_ended_by_user(id, pane, self.step) && !is_from_outside(exit);
        let was_the_agent = pane.agent.as_ref().is_some_and(|agent| agent.stint.typed.is_none());
        match pane.occupant {
            Occupant::SignIn => {
                self.step.emit(Effect::SignInEnded { pane: id, succeeded });
                if succeeded {
                    self.close(id, Closing::Commanded);
                } else {
                    self.show_failure(id, process, exit);
                }
            }
            Occupant::Shell(_) | Occupant::Command(_) if was_the_agent => {
                // What it was typed in comes back only if the user asks. In a shutdown it must stay an agent.
                if succeeded && by_user {
                    self.return_to_occupant(id);
                } else {
                    self.show_failure(id, process, exit);
                }
            }
            Occupant::Command(_) if !succeeded => {
                self.part_with_typed_agent(id);
                self.show_failure(id, process, exit);
            }
            Occupant::Agent if !succeeded => self.show_failure(id, process, exit),
            Occupant::Shell(_) | Occupant::Command(_) | Occupant::Agent => self.end_pane(id, by_user),
        }
    }

    fn end_pane(&mut self, id: PaneId, by_user: bool) {
        let Ok(pane) = self.fleet.pane(id) else { return };
        let worktree = pane.has_own_worktree().then(|| pane.cwd.clone());
        self.close(id, if by_user { Closing::ByUser { worktree } } else { Closing::ByItself });
    }

    fn return_to_occupant(&mut self, id: PaneId) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        pane.agent = None;
        if matches!(pane.occupant, Occupant::Command(_)) {
            pane.life = Life::AwaitsEnter;
        } else {
            let attempt = Attempt::new(self.step.new_ticket(), Cause::Restart);
            self.lives().begin(id, attempt);
        }
    }

    /// The pane stays, and says how its process ended.
    fn show_failure(&mut self, id: PaneId, process: Process, exit: Exit) {
        let Ok(pane) = self.fleet.pane(id) else { return };
        let how = how_it_ended(pane, exit);
        let last_words = self.step.glance.last_line(id);
        self.doubt_first_turn(id);
        self.lives().leave_without_process(id, Life::Exited(how));
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        if agent.turn.is_being_set_up() {
            agent.save_first_prompt();
            return;
        }
        let would_not_resume = matches!(exit, Exit::Code(_)) && !agent.turn.was_ready;
        if would_not_resume && let Some(trial) = agent.trial.take() {
            self.lives().fail_trial(id, process.attempt, &trial, &last_words);
        }
    }

    /// A chat's turn begins before its CLI has stored it, so one that dies in its first may have no transcript to lose.
    fn doubt_first_turn(&mut self, id: PaneId) {
        let Ok(agent) = self.fleet.agent(id) else { return };
        let in_first_turn = agent.stint.is_fresh && agent.turn.turns == 1 && agent.turn.is_in_turn();
        if in_first_turn
            && self.fleet.is_chat(id)
            && let Some(record) = self.fleet.ledger.record_mut(id)
        {
            record.had_turn = false;
            survey(self.fleet, self.step, id, None);
        }
    }

    pub fn on_typed_ended(&mut self, run: RunId) {
        let typed_here = self.fleet.ids_where(|pane| match (&pane.launcher, &pane.agent) {
            (Some(launcher), _) => launcher.watched_as == run,
            (None, Some(agent)) => agent.stint.typed.is_some() && agent.stint.run == Some(run),
            (None, None) => false,
        });
        for id in typed_here {
            self.part_with_typed_agent(id);
        }
    }

    /// The pane is a shell or a command again. Its record stays, for the keep and the conversation.
    fn part_with_typed_agent(&mut self, id: PaneId) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        let by_user = was_ended_by_user(id, pane, self.step);
        let Some(agent) = pane.agent.take() else { return };
        let is_between_processes = pane.launcher.is_some() && !pane.life.is_running();
        if is_between_processes || (agent.turn.was_ready && !agent.stint.said_goodbye) {
            self.step.emit(Effect::EndModes(id));
        }
        if let Some(launcher) = pane.launcher.take() {
            if let Some(attempt) = pane.life.attempt() {
                self.step.failures.push((attempt.id, Refusal::AgentHasEnded(id).into()));
            }
            pane.life = Life::Running(launcher.host);
        }
        // One that never got going has nothing to restore.
        if !by_user && (agent.turn.was_ready || is_between_processes) {
            pane.departed = Some(Departed::of(&agent, self.step.now.steady.plus(LINGER)));
        }
    }
}
