//! The `orca-tui run` that stays between a shell and the agent that was typed in it.
//!
//! It takes the keeper's part for that agent: it ends its process, and runs the next. The shell and its jobs live on.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Monotonic;
use super::effect::Effect;
use super::fleet::Fleet;
use super::input::Spawned;
use super::life::{AfterEnd, Life, Process};
use super::lives::Lives;
use super::resident::TypedProcess;
use super::step::Step;
use super::ticket::{Answer, Halt};
use crate::protocol::{Env, PaneId, Program, RunId};

const RECALL_EVERY: Duration = Duration::from_secs(1);

/// One pane's launcher. While there is one, the pane's life is its agent's, and the pane's own process goes on beneath.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownLauncher {
    pub process: TypedProcess,
    /// The name under which its end is told.
    pub watched_as: RunId,
    /// The shell or command that it runs in.
    pub host: Process,
    /// What the shell gave it. It is in the memo, and in no file.
    pub env: Arc<Env>,
    /// When it was last called back.
    #[serde(skip)]
    pub recalled_at: Option<Monotonic>,
    /// What it is to run as soon as it asks. A new server decides afresh.
    #[serde(skip)]
    pub next: Option<Program>,
}

/// Answers launchers.
pub struct Launchers<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

impl<'s> Launchers<'_, 's> {
    fn lives(&mut self) -> Lives<'_, 's> {
        Lives { fleet: self.fleet, step: self.step }
    }

    /// Calls back the launchers whose agents are to end. A signal can be lost to a crash, so it is repeated.
    pub fn recall_all(&mut self) {
        for (&id, pane) in self.fleet.panes.iter_mut() {
            let Some(launcher) = &mut pane.launcher else { continue };
            let Life::Ending(_, then) = &pane.life else {
                launcher.recalled_at = None;
                continue;
            };
            if launcher.recalled_at.is_none_or(|at| self.step.has_passed(at, RECALL_EVERY)) {
                launcher.recalled_at = Some(self.step.now.steady);
                let keeps_screen = matches!(then, AfterEnd::Sleep);
                self.step.emit(Effect::Recall { pane: id, launcher: launcher.process.clone(), keeps_screen });
            }
        }
    }

    /// The launcher has no agent now. `Answer::Done` lets it go.
    pub fn whats_next(&mut self, id: PaneId, pid: u32, status: u8) -> Result<Answer, Halt> {
        let pane = self.fleet.pane_mut(id)?;
        let Some(launcher) = pane.launcher.as_mut().filter(|launcher| launcher.process.pid == pid) else {
            return Ok(Answer::Done);
        };
        match pane.life.clone() {
            Life::Running(process) => return self.on_unasked_end(id, process, status),
            Life::Spawning(_, run) => {
                let Some(program) = launcher.next.take() else { return Err(Halt::Waits) };
                let spawned = Spawned { run, pid, identity: launcher.process.identity.clone() };
                self.lives().on_spawned(spawned);
                return Ok(Answer::Launch(program));
            }
            Life::Ending(_, AfterEnd::Sleep) => pane.fall_asleep(),
            Life::Ending(_, AfterEnd::Start(attempt)) => pane.life = Life::Preparing(attempt),
            Life::Queued
            | Life::AwaitsEnter
            | Life::Preparing(_)
            | Life::Sleeping
            | Life::Refused(_)
            | Life::Exited(_) => {
                return Err(Halt::Waits);
            }
        }
        self.fleet.agent_mut(id)?.stint.run = None;
        self.step.note_progress();
        Err(Halt::Waits)
    }

    /// An agent that would not resume after a move goes back. Any other leaves the user in the shell.
    fn on_unasked_end(&mut self, id: PaneId, process: Process, status: u8) -> Result<Answer, Halt> {
        let last_words = self.step.glance.last_line(id);
        let agent = self.fleet.agent_mut(id)?;
        if status == 0 || agent.turn.was_ready {
            return Ok(Answer::Done);
        }
        let Some(trial) = agent.trial.take() else { return Ok(Answer::Done) };
        if trial.was_moved {
            agent.stint.run = None;
            self.lives().leave_without_process(id, Life::Exited(format!("It exited with status {status}.")));
        }
        self.lives().fail_trial(id, process.attempt, &trial, &last_words);
        if trial.was_moved { Err(Halt::Waits) } else { Ok(Answer::Done) }
    }
}
