//! One request about many agents: to move them off an account, or to have them go on. Each has a fate of its own.

use serde::{Deserialize, Serialize};

use super::activity::activity;
use super::clock::Monotonic;
use super::controls::Controls;
use super::fleet::Fleet;
use super::pending::Handling;
use super::prompts::{DRAFT_PATIENCE, DRAFT_RECHECK, Prompt, Prompting};
use super::refusal::Refusal;
use super::request::Manner;
use super::standing::is_bound;
use super::step::Step;
use super::ticket::{Answer, Halt, Ticket};
use super::waiters::{Goal, resumed};
use crate::accounts::switching::Busy;
use crate::accounts::{AccountKey, Reason};
use crate::agents::registry;
use crate::protocol::{AccountId, AgentState, Failure, PaneId, Provider};

/// What a batch has come to for one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Done,
    /// It was left alone, for this reason.
    Left(String),
    Failed(String),
}

/// A batch that has been accepted.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    /// What `Fate::Done` means, as in "%1 goes on".
    deed: String,
    members: Vec<(PaneId, Work)>,
}

#[derive(Serialize, Deserialize)]
enum Work {
    /// With when that was asked.
    ToMove(Ticket, AccountId, Monotonic),
    Moving(Ticket),
    Continuing(Prompt),
    Over(Fate),
}

/// Tells every agent that was cut off to go on.
pub fn continue_all(fleet: &Fleet) -> Handling {
    let mut members = Vec::new();
    for (&id, pane) in fleet.panes.iter() {
        let Some(agent) = pane.agent.as_ref().filter(|agent| agent.attention.is_cut_off()) else { continue };
        let work = match Prompt::to_continue(fleet, id) {
            _ if agent.state() == AgentState::Limited => Work::Over(Fate::Left("its account is at its limit".into())),
            Ok(prompt) => Work::Continuing(prompt),
            Err(refusal) => Work::Over(Fate::Failed(Failure::from(refusal).message)),
        };
        members.push((id, work));
    }
    if members.is_empty() {
        return Handling::Repeatable(Answer::Said("No agent is cut off.".into()));
    }
    Handling::Waits(Goal::Batch(Batch { deed: "goes on".into(), members }))
}

/// The providers that an account's name is meant for, and that name. `claude:work` is meant for one.
fn providers_of(name: &str) -> (Vec<Provider>, &str) {
    match name.split_once(':').and_then(|(provider, name)| Some((registry::named(provider)?, name))) {
        Some((provider, name)) => (vec![provider], name),
        None => (registry::all(), name),
    }
}

/// Each pair of accounts that has these names.
fn routes(fleet: &Fleet, from: &str, to: &str) -> Result<Vec<(AccountKey, AccountId)>, Halt> {
    let accounts = &fleet.ledger.accounts;
    let (mut providers, from) = providers_of(from);
    let (of_destination, to) = providers_of(to);
    providers.retain(|provider| of_destination.contains(provider));
    // Of the providers that lack one of the two, the one that has `from` has the more telling error.
    providers.sort_by_key(|&provider| accounts.named(provider, from).is_ok());
    let mut routes = Vec::new();
    let mut fault = Refusal::NotOneProvider.into();
    for provider in providers {
        match (accounts.named(provider, from), accounts.named(provider, to)) {
            (Ok(from), Ok(to)) if from == to => return Err(Refusal::SameAccount.into()),
            (Ok(id), Ok(to)) => routes.push((AccountKey { provider, id }, to)),
            (Err(failure), _) | (_, Err(failure)) => fault = failure,
        }
    }
    if routes.is_empty() { Err(Halt::Fails(fault)) } else { Ok(routes) }
}

/// Moves every agent that can off an account, and has those that its limit stopped go on.
pub fn move_all(fleet: &Fleet, step: &mut Step<'_>, from: &str, to: &str, manner: Manner) -> Result<Handling, Halt> {
    let accounts = &fleet.ledger.accounts;
    let routes = routes(fleet, from, to)?;
    let mut members = Vec::new();
    for (&id, pane) in fleet.panes.iter() {
        let Some(own) = fleet.agent_record(id).and_then(|record| record.account_key()) else { continue };
        if !pane.life.is_active() {
            continue;
        }
        let work = match routes.iter().find(|(from, _)| *from == own) {
            Some((_, to)) => Work::ToMove(step.new_ticket(), to.clone(), step.now.steady),
            None if providers_of(from).0.contains(&own.provider)
                && accounts.name(&own.id) == Some(providers_of(from).1) =>
            {
                Work::Over(Fate::Left(format!("{} has no account {to:?}", own.provider)))
            }
            None => continue,
        };
        members.push((id, work));
    }
    if members.is_empty() {
        return Ok(Handling::Repeatable(Answer::Said(format!("No agent runs on {from}."))));
    }
    let gateway = routes.iter().find_map(|(_, to)| accounts.get(to)?.gateway.as_ref());
    if let Some(gateway) = gateway
        && !manner.confirmed
        && (manner.by_key || manner.has_terminal)
    {
        let question = format!("{} will receive these whole conversations. Continue there?", gateway.host());
        return Ok(Handling::Repeatable(Answer::Question(question)));
    }
    let deed = format!("is on {} now", providers_of(to).1);
    Ok(Handling::Waits(Goal::Batch(Batch { deed, members })))
}

/// Why an agent is not moved with the others, if it is not.
fn reason_to_stay(
    fleet: &Fleet,
    step: &mut Step<'_>,
    id: PaneId,
    asked_at: Monotonic,
) -> Result<Option<&'static str>, Halt> {
    let agent = fleet.agent(id)?;
    if is_bound(fleet, step, id).ok_or(Halt::Waits)? {
        return Ok(Some(if fleet.is_kept(id) {
            "it is kept"
        } else if agent.turn.uses_key {
            "it uses an API key"
        } else if agent.stint.reason == Some(Reason::Project) {
            "its project puts it there"
        } else {
            "it does not follow the selected account"
        }));
    }
    let Some(activity) = activity(fleet, step, id) else { return Ok(Some("it is being started or ended")) };
    // A composer that is being drawn again, as after a resize, looks like a draft.
    if matches!(activity.busy(), Some(Busy::Draft)) && !step.has_passed(asked_at, DRAFT_PATIENCE) {
        step.wake_at(step.now.steady.plus(DRAFT_RECHECK));
        return Err(Halt::Waits);
    }
    Ok(activity.busy().map(|busy| match (busy, agent.state()) {
        (Busy::InTurn, AgentState::Blocked) => "it waits for an answer",
        (Busy::InTurn, AgentState::Starting) => "it is starting",
        (Busy::InTurn, AgentState::Unknown) => "its state is not known",
        (Busy::InTurn, _) => "it is working",
        (Busy::Draft, _) => "it holds a draft",
        (Busy::BackgroundTask, _) => "it runs a background task",
        (Busy::NoConversation, _) => "its conversation is not known",
    }))
}

impl Batch {
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.members
            .iter()
            .filter_map(|(_, work)| if let Work::Continuing(prompt) = work { Some(prompt) } else { None })
    }

    pub fn prompts_mut(&mut self) -> impl Iterator<Item = &mut Prompt> {
        self.members
            .iter_mut()
            .filter_map(|(_, work)| if let Work::Continuing(prompt) = work { Some(prompt) } else { None })
    }

    /// `prompted` are the panes that an earlier prompt waits for.
    pub fn advance(&mut self, fleet: &mut Fleet, step: &mut Step<'_>, prompted: &[PaneId]) -> Result<Answer, Halt> {
        let progress = step.progress();
        let mut fates = Vec::new();
        for (id, work) in &mut self.members {
            // As among waiters: what one has done is told before the next goes on.
            if step.progress() != progress {
                return Err(Halt::Waits);
            }
            match work.advance(fleet, step, *id, prompted.contains(id)) {
                Ok(fate) => *work = Work::Over(fate),
                Err(Halt::Fails(failure)) => *work = Work::Over(Fate::Failed(failure.message)),
                Err(Halt::Waits) => {}
            }
            if let Work::Over(fate) = work {
                fates.push((*id, fate.clone()));
            }
        }
        if fates.len() < self.members.len() {
            return Err(Halt::Waits);
        }
        Ok(Answer::Fates { deed: self.deed.clone(), fates })
    }
}

impl Work {
    fn advance(&mut self, fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId, is_behind: bool) -> Result<Fate, Halt> {
        match self {
            Self::Over(fate) => Ok(fate.clone()),
            Self::Continuing(prompt) => Prompting { fleet, step, prompt }.advance(is_behind).map(|_| Fate::Done),
            Self::Moving(attempt) => resumed(fleet, step, id, *attempt).map(|_| Fate::Done),
            Self::ToMove(ticket, to, asked_at) => {
                if let Some(reason) = reason_to_stay(fleet, step, id, *asked_at)? {
                    return Ok(Fate::Left(reason.into()));
                }
                let continues = fleet.agent(id)?.attention.is_cut_off();
                let manner = Manner { confirmed: true, ..Manner::default() };
                let mut controls = Controls { fleet, step, ticket: *ticket, id };
                let Handling::Waits(Goal::Resumed(_, attempt)) = controls.move_onto(to.clone(), continues, manner)?
                else {
                    return Ok(Fate::Done);
                };
                *self = Self::Moving(attempt);
                step.note_progress();
                Err(Halt::Waits)
            }
        }
    }
}
