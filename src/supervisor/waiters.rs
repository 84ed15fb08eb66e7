//! Requests that have been accepted, and wait for a pane. They are data, so they outlive the server.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::answering::{Answering, Settling};
use super::batches::Batch;
use super::clock::Monotonic;
use super::effect::Effect;
use super::fleet::Fleet;
use super::life::Life;
use super::prompts::{Prompt, Prompting};
use super::refusal::Refusal;
use super::restore::tell_of_unfinished;
use super::status::PaneStatus;
use super::step::Step;
use super::ticket::{Answer, Halt, Reply, Ticket};
use crate::protocol::command::Until;
use crate::protocol::{AgentState, PaneId, ProcessState};

/// What a request waits for.
#[derive(Serialize, Deserialize)]
pub enum Goal {
    /// The attempt has given the pane a process.
    Started(PaneId, Ticket),
    /// As `Started`, and the CLI has taken the conversation up on its new account.
    Resumed(PaneId, Ticket),
    Asleep(PaneId),
    /// These agents, whose account has been removed, have ended.
    Evicted(Vec<PaneId>),
    /// None of these panes, which had no process when it was asked for, is queued or starting.
    Restored {
        panes: Vec<PaneId>,
        needs_all: bool,
    },
    Reaches {
        pane: PaneId,
        wanted: Vec<Until>,
        deadline: Option<Monotonic>,
    },
    Prompt(Prompt),
    Answer(Settling),
    Batch(Batch),
}

#[derive(Serialize, Deserialize)]
struct Waiter {
    ticket: Ticket,
    goal: Goal,
}

/// Every request that waits, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Waiters {
    waiting: Vec<Waiter>,
    /// How many of this step's effects they have been shown.
    #[serde(skip)]
    effects_seen: usize,
}

/// The state that a pane is in, if it is one of those wanted. `None` is a pane that has closed.
fn reached(status: Option<&PaneStatus>, wanted: &[Until]) -> Option<Until> {
    let is_wanted = |state: &Until| wanted.contains(state);
    let Some(status) = status else { return Some(Until::Exited).filter(is_wanted) };
    match status.process {
        ProcessState::Exited => Some(Until::Exited).filter(is_wanted),
        ProcessState::Refused => None,
        ProcessState::Running | ProcessState::Queued | ProcessState::Sleeping => {
            // One that only still shows how an earlier process ended its turn is idle too.
            let idle = status.is_carried_over.then_some(AgentState::Idle);
            status.state.into_iter().chain(idle).map(Until::State).find(is_wanted)
        }
    }
}

impl Goal {
    fn prompts(&self) -> Vec<&Prompt> {
        match self {
            Self::Prompt(prompt) => vec![prompt],
            Self::Answer(answer) => answer.prompt().into_iter().collect(),
            Self::Batch(batch) => batch.prompts().collect(),
            _ => Vec::new(),
        }
    }

    fn prompts_mut(&mut self) -> Vec<&mut Prompt> {
        match self {
            Self::Prompt(prompt) => vec![prompt],
            Self::Answer(answer) => answer.prompt_mut().into_iter().collect(),
            Self::Batch(batch) => batch.prompts_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The answer, if this change of a pane is what is waited for. `now` is `None` if the pane has closed.
    fn met_by(&self, changed: PaneId, now: Option<&PaneStatus>) -> Option<Answer> {
        match self {
            Self::Reaches { pane, wanted, .. } if *pane == changed => reached(now, wanted).map(Answer::Reached),
            Self::Asleep(pane) if *pane == changed && now?.process == ProcessState::Sleeping => Some(Answer::Done),
            _ => None,
        }
    }
}

/// Fails if a pane has stopped for good, or until the user does something.
pub fn check_not_stopped(fleet: &Fleet, id: PaneId) -> Result<(), Refusal> {
    match &fleet.pane(id)?.life {
        Life::Refused(why) => Err(Refusal::WasRefused(id, why.clone())),
        Life::Exited(how) => Err(Refusal::HasEnded(id, how.clone())),
        Life::Queued | Life::AwaitsEnter | Life::Sleeping => Ok(()),
        Life::Preparing(_) | Life::Spawning(..) | Life::Running(_) | Life::Ending(..) => Ok(()),
    }
}

/// Waits on until the deadline. `prompt` is what the time-out is to say of a prompt.
pub fn wait_until(
    fleet: &Fleet,
    step: &mut Step<'_>,
    id: PaneId,
    deadline: Option<Monotonic>,
    prompt: &'static str,
) -> Halt {
    match (deadline, fleet.pane(id)) {
        (_, Err(closed)) => closed.into(),
        (Some(deadline), Ok(pane)) if step.has_passed(deadline, Duration::ZERO) => {
            let state = pane.live_agent().map_or(pane.life.state().name(), |agent| agent.state().name());
            Refusal::TimedOut { pane: id, state, prompt }.into()
        }
        _ => Halt::Waits,
    }
}

impl Waiters {
    pub fn add(&mut self, ticket: Ticket, goal: Goal) {
        if let Goal::Asleep(pane) = goal {
            for prompt in self.prompts_mut().filter(|prompt| prompt.pane == pane) {
                prompt.give_way_to_sleep();
            }
        }
        self.waiting.push(Waiter { ticket, goal });
    }

    fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.waiting.iter().flat_map(|waiter| waiter.goal.prompts())
    }

    fn prompts_mut(&mut self) -> impl Iterator<Item = &mut Prompt> {
        self.waiting.iter_mut().flat_map(|waiter| waiter.goal.prompts_mut())
    }

    /// Whether a prompt has been typed into the pane, and its caller has yet to hear what came of it.
    pub fn follows_turn_of(&self, pane: PaneId) -> bool {
        self.prompts().any(|prompt| prompt.pane == pane && prompt.is_typed())
    }

    pub fn has(&self, ticket: Ticket) -> bool {
        self.waiting.iter().any(|waiter| waiter.ticket == ticket)
    }

    pub fn withdraw(&mut self, ticket: Ticket) {
        self.waiting.retain(|waiter| waiter.ticket != ticket);
    }

    pub fn is_prompting(&self, pane: PaneId) -> bool {
        self.prompts().any(|prompt| prompt.pane == pane)
    }

    /// The requests that the start of a pane holds up.
    pub fn held_up_by(&self, pane: PaneId) -> Vec<Ticket> {
        let is_held_up = |waiter: &&Waiter| match &waiter.goal {
            Goal::Started(id, _) | Goal::Resumed(id, _) => *id == pane,
            Goal::Restored { panes, .. } => panes.contains(&pane),
            Goal::Prompt(_) | Goal::Answer(_) | Goal::Batch(_) => {
                waiter.goal.prompts().iter().any(|prompt| prompt.pane == pane)
            }
            Goal::Asleep(_) | Goal::Evicted(_) | Goal::Reaches { .. } => false,
        };
        self.waiting.iter().filter(is_held_up).map(|waiter| waiter.ticket).collect()
    }

    /// A crash may have come between the note that a prompt is typed, and the typing.
    pub fn doubt_typed_prompts(&mut self) {
        for prompt in self.prompts_mut() {
            prompt.doubt();
        }
    }

    pub fn begin_step(&mut self) {
        self.effects_seen = 0;
    }

    /// Returns the requests that are answered now.
    pub fn advance(&mut self, fleet: &mut Fleet, step: &mut Step<'_>) -> Vec<(Ticket, Reply)> {
        let mut replies = self.answer_from_changes(&step.effects);
        let mut prompted: Vec<PaneId> = Vec::new();
        let progress = step.progress();
        self.waiting.retain_mut(|waiter| {
            // Once one has typed or started something, the rest wait for the next round, when that has been told.
            if step.progress() != progress {
                return true;
            }
            let outcome = match &mut waiter.goal {
                Goal::Started(id, attempt) => started(fleet, step, *id, *attempt),
                Goal::Resumed(id, attempt) => resumed(fleet, step, *id, *attempt),
                Goal::Asleep(id) => asleep(fleet, *id),
                Goal::Evicted(panes) => evicted(fleet, panes),
                Goal::Restored { panes, needs_all } => restored(fleet, panes, *needs_all),
                Goal::Reaches { pane, wanted, deadline } => reaches(fleet, step, *pane, wanted, *deadline),
                Goal::Prompt(prompt) => {
                    let is_behind = prompted.contains(&prompt.pane);
                    Prompting { fleet, step, prompt }.advance(is_behind)
                }
                Goal::Answer(answer) => Answering { fleet, step, answer }.advance(),
                Goal::Batch(batch) => batch.advance(fleet, step, &prompted),
            };
            match outcome {
                Ok(answer) => replies.push((waiter.ticket, Ok(answer))),
                Err(Halt::Fails(failure)) => replies.push((waiter.ticket, Err(failure))),
                Err(Halt::Waits) => {
                    prompted.extend(waiter.goal.prompts().iter().map(|prompt| prompt.pane));
                    return true;
                }
            }
            false
        });
        replies
    }

    /// `wait` reads the very changes that `events` prints, so it misses none, however short.
    fn answer_from_changes(&mut self, effects: &[Effect]) -> Vec<(Ticket, Reply)> {
        let mut replies = Vec::new();
        for effect in effects.iter().skip(self.effects_seen) {
            let Effect::Changed { pane: changed, now, .. } = effect else { continue };
            self.waiting.retain(|waiter| {
                let Some(answer) = waiter.goal.met_by(*changed, now.as_deref()) else { return true };
                replies.push((waiter.ticket, Ok(answer)));
                false
            });
        }
        self.effects_seen = effects.len();
        replies
    }
}

fn started(fleet: &Fleet, step: &Step<'_>, id: PaneId, attempt: Ticket) -> Result<Answer, Halt> {
    if let Some((_, failure)) = step.failures.iter().find(|(failed, _)| *failed == attempt) {
        return Err(failure.clone().into());
    }
    let pane = fleet.pane(id)?;
    if pane.life.attempt().is_some_and(|under_way| under_way.id == attempt) {
        return Err(Halt::Waits);
    }
    if pane.life.process().is_some_and(|process| process.attempt == attempt) {
        return Ok(Answer::Started { pane: id, note: pane.agent.as_ref().and_then(|agent| agent.note.clone()) });
    }
    check_not_stopped(fleet, id)?;
    Err(Refusal::StartedAgain(id).into())
}

pub fn resumed(fleet: &Fleet, step: &Step<'_>, id: PaneId, attempt: Ticket) -> Result<Answer, Halt> {
    let answer = started(fleet, step, id, attempt)?;
    if fleet.pane(id)?.life.process().is_some_and(|process| process.is_arriving) {
        Err(Halt::Waits)
    } else {
        Ok(answer)
    }
}

fn asleep(fleet: &Fleet, id: PaneId) -> Result<Answer, Halt> {
    fleet.agent(id)?;
    if matches!(fleet.pane(id)?.life, Life::Sleeping) { Ok(Answer::Done) } else { Err(Halt::Waits) }
}

fn evicted(fleet: &Fleet, panes: &[PaneId]) -> Result<Answer, Halt> {
    let is_awake = |id: &PaneId| fleet.agent(*id).is_ok_and(|agent| agent.must_sleep);
    if panes.iter().any(is_awake) { Err(Halt::Waits) } else { Ok(Answer::Done) }
}

fn restored(fleet: &Fleet, panes: &[PaneId], needs_all: bool) -> Result<Answer, Halt> {
    let mut news = Vec::new();
    for &id in panes {
        match fleet.pane(id).map(|pane| &pane.life) {
            Ok(Life::Queued | Life::Preparing(_) | Life::Spawning(..)) => return Err(Halt::Waits),
            Ok(Life::Refused(why)) => news.push(format!("{id} did not start: {why}")),
            Ok(Life::AwaitsEnter | Life::Running(_) | Life::Ending(..) | Life::Sleeping | Life::Exited(_)) | Err(_) => {
            }
        }
    }
    if needs_all && !news.is_empty() {
        return Err(Refusal::NotAllStarted(news).into());
    }
    if let Some(list) = tell_of_unfinished(fleet, panes, "\"orca-tui continue --all\"") {
        news.push(list);
    }
    Ok(Answer::Said(news.join("\n")))
}

fn reaches(
    fleet: &Fleet,
    step: &mut Step<'_>,
    id: PaneId,
    wanted: &[Until],
    deadline: Option<Monotonic>,
) -> Result<Answer, Halt> {
    if let Some(state) = reached(fleet.told.status(id).map(|status| &**status), wanted) {
        return Ok(Answer::Reached(state));
    }
    check_not_stopped(fleet, id)?;
    Err(wait_until(fleet, step, id, deadline, ""))
}
