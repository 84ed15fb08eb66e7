//! Requests that have not been acted on yet, because they wait for the disk, for readings, or for a pane's state.
//!
//! They have changed nothing, so a new server does not inherit them: their clients simply ask again.

use super::answering::Settling;
use super::batches;
use super::clock::Monotonic;
use super::comments;
use super::controls::Controls;
use super::draft::{RefusedWish, Rejection, Vetter};
use super::effect::Effect;
use super::errands::Asker;
use super::fleet::Fleet;
use super::keeps::{KeepAsked, Keeps};
use super::launcher::Launchers;
use super::prompts::Prompt;
use super::readings::ProbeBatch;
use super::refusal::Refusal;
use super::request::{Petition, Purpose, Vetting};
use super::roster::Roster;
use super::step::Step;
use super::ticket::{Answer, Halt, Ticket};
use super::typed::TypedStart;
use super::waiters::Goal;
use crate::protocol::{FailureKind, PaneId};

/// What has come of a request that was acted on.
pub enum Handling {
    /// To ask again would do no harm, so the answer is not held for the next server.
    Repeatable(Answer),
    /// It must not be done twice, so the answer is held until the caller has it, through a crash too.
    Final(Answer),
    Waits(Goal),
    /// Its answer comes as an effect of its own.
    Elsewhere,
}

struct Pending {
    ticket: Ticket,
    petition: Petition,
    asked_at: Monotonic,
}

/// The requests that have yet to be acted on, oldest first.
#[derive(Default)]
pub struct Petitions {
    pending: Vec<Pending>,
}

impl Petitions {
    pub fn add(&mut self, ticket: Ticket, petition: Petition, now: Monotonic) {
        self.pending.push(Pending { ticket, petition, asked_at: now });
    }

    /// A launcher waits for as long as its agent sleeps, so it does not count.
    pub fn is_empty(&self) -> bool {
        self.pending.iter().all(|pending| matches!(pending.petition, Petition::RunAgain { .. }))
    }

    pub fn withdraw(&mut self, ticket: Ticket) {
        self.pending.retain(|pending| pending.ticket != ticket);
    }

    /// Acts on the first that can go ahead. Only on one, so that its changes are told before the next sees them.
    pub fn take_next(&mut self, fleet: &mut Fleet, step: &mut Step<'_>) -> Option<(Ticket, Result<Handling, Halt>)> {
        for (index, pending) in self.pending.iter().enumerate() {
            let handling = pending.attempt(fleet, step);
            if matches!(handling, Err(Halt::Waits)) {
                continue;
            }
            let ticket = self.pending.remove(index).ticket;
            if let Ok(Handling::Waits(Goal::Asleep(pane))) = handling {
                self.give_way_to_sleep(pane, index, step);
            }
            return Some((ticket, handling));
        }
        None
    }

    /// A sleep has the last word over the starts that were asked for before it, which are among the first `count`.
    fn give_way_to_sleep(&mut self, pane: PaneId, count: usize, step: &mut Step<'_>) {
        for overruled in self.pending.extract_if(..count, |pending| pending.petition.starts() == Some(pane)) {
            step.emit(Effect::Reply(overruled.ticket, Err(Refusal::GaveWayToSleep(pane).into())));
        }
    }
}

impl Pending {
    fn controls<'a, 's>(&self, fleet: &'a mut Fleet, step: &'a mut Step<'s>, id: PaneId) -> Controls<'a, 's> {
        Controls { fleet, step, ticket: self.ticket, id }
    }

    fn attempt(&self, fleet: &mut Fleet, step: &mut Step<'_>) -> Result<Handling, Halt> {
        let ticket = self.ticket;
        let deadline = |timeout: &Option<std::time::Duration>| timeout.map(|timeout| self.asked_at.plus(timeout));
        match &self.petition {
            Petition::Vet(vetting) => self.vet(fleet, step, vetting),
            Petition::Open(id, draft) => Ok(self.controls(fleet, step, *id).open(draft)),
            Petition::OpenSignIn(id, program) => Ok(self.controls(fleet, step, *id).open_sign_in(program)),
            Petition::Reopen(id, draft) => self.controls(fleet, step, *id).reopen(draft),
            Petition::RunTyped(launch) => TypedStart { fleet, step, ticket, launch }.advance().map(Handling::Final),
            Petition::RunAgain { pane, pid, status } => {
                Launchers { fleet, step }.whats_next(*pane, *pid, *status).map(Handling::Final)
            }
            Petition::AwaitStarts { panes, needs_all } => {
                let mut panes = panes.clone();
                panes.retain(|&id| fleet.pane(id).is_ok_and(|pane| !pane.life.is_running()));
                Ok(Handling::Waits(Goal::Restored { panes, needs_all: *needs_all }))
            }

            Petition::Wake(id) => self.controls(fleet, step, *id).wake(),
            Petition::Restart(id, manner) => self.controls(fleet, step, *id).restart(*manner),
            Petition::RestartAllAsked(id) => self.controls(fleet, step, *id).restart_all_asked(),
            Petition::Sleep(id, manner) => self.controls(fleet, step, *id).sleep(*manner),
            Petition::Move(id, name, manner) => self.controls(fleet, step, *id).move_to(name.as_deref(), *manner),
            Petition::MoveAll { from, to, manner } => batches::move_all(fleet, step, from, to, *manner),
            Petition::Continue(None) => Ok(batches::continue_all(fleet)),
            Petition::Continue(Some(id)) => Ok(Handling::Waits(Goal::Prompt(Prompt::to_continue(fleet, *id)?))),
            Petition::Answer(id, args) => {
                Ok(Handling::Waits(Goal::Answer(Settling::new(fleet, *id, args, step.now.steady)?)))
            }
            Petition::Convert(id, mode, manner) => self.controls(fleet, step, *id).convert(*mode, *manner),

            Petition::Keep { subject, account, cwd, env } => {
                let asked = KeepAsked { subject, account: account.as_deref(), cwd, env };
                Keeps { fleet, step }.keep(ticket, &asked).map(Handling::Repeatable)
            }
            Petition::Release(subject) => Keeps { fleet, step }.release(subject).map(Handling::Repeatable),

            Petition::Prompt { pane, text, images, for_reply, timeout } => {
                let prompt = Prompt::with_images(fleet, *pane, text, images, *for_reply, deadline(timeout))?;
                Ok(Handling::Waits(Goal::Prompt(prompt)))
            }
            Petition::Comment(id, change) => comments::change(fleet, step, *id, change).map(Handling::Final),
            Petition::FollowTurn { pane, number, for_reply, timeout } => {
                let prompt = Prompt::typed(fleet, *pane, *number, *for_reply, deadline(timeout))?;
                Ok(Handling::Waits(Goal::Prompt(prompt)))
            }
            Petition::Wait { pane, until, timeout } => {
                Ok(Handling::Waits(Goal::Reaches { pane: *pane, wanted: until.clone(), deadline: deadline(timeout) }))
            }

            Petition::Probe { accounts, with_usage, env } => {
                // Two who look at once share the readings of one probe.
                if *with_usage && step.readings.is_probing_any_of(accounts) {
                    return Err(Halt::Waits);
                }
                let batch = ProbeBatch { accounts: accounts.clone(), with_usage: *with_usage, ticket: Some(ticket) };
                step.probe(fleet, batch, env.clone());
                Ok(Handling::Elsewhere)
            }
            Petition::Account(change) => Roster { fleet, step }.change(change, self.asked_at),
        }
    }

    fn vet(&self, fleet: &Fleet, step: &mut Step<'_>, vetting: &Vetting) -> Result<Handling, Halt> {
        let asker = Asker::Ticket(self.ticket);
        match step.consult(asker, |step, known| Vetter::new(fleet, step, known, vetting).vet_all().ok_or(Halt::Waits)) {
            Err(Halt::Waits) => return Err(Halt::Waits),
            Err(Halt::Fails(failure)) => {
                step.emit(Effect::Vetted(self.ticket, Err(Rejection { index: None, failure })));
            }
            Ok(Ok(vetted)) => {
                // The start that follows need not ask the disk the same things again.
                if !vetted.iter().any(|vetted| vetted.has_lost_worktree) {
                    step.errands.carry_over(asker);
                }
                step.emit(Effect::Vetted(self.ticket, Ok(vetted)));
            }
            Ok(Err(RefusedWish { index, draft, failure })) => {
                if let Some(draft) = draft
                    && failure.status == FailureKind::Refused
                    && vetting.purpose != Purpose::DryRun
                {
                    let provider = draft.saved.provider();
                    let reason = failure.message.clone();
                    step.emit(Effect::TurnedAway { pane: None, provider, cwd: draft.saved.cwd, reason });
                }
                step.emit(Effect::Vetted(self.ticket, Err(Rejection { index: Some(index), failure })));
            }
        }
        Ok(Handling::Elsewhere)
    }
}
