//! Every pane, the ledger and the usage together, and the questions that need more than one of them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::clock::{Monotonic, Now};
use super::life::{Claim, Life};
use super::pane::Pane;
use super::refusal::Refusal;
use super::resident::Resident;
use super::saved::SavedPane;
use super::status::Told;
use super::ticket::Ticket;
use crate::accounts::balance::{self, Candidate};
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::{AccountUsage, Usage};
use crate::accounts::{AccountKey, LaunchRecord, Ledger};
use crate::config::Balance;
use crate::protocol::{AccountId, AgentState, Conversation, PaneId, Provider, RunId};
use crate::store::JsonMap;

/// An agent that started this recently will soon be using its account.
const JUST_PLACED: Duration = Duration::from_secs(5 * 60);

/// What the supervisor watches over. The parts that the state files hold are read from those, and not left in memory.
#[derive(Default, Serialize, Deserialize)]
pub struct Fleet {
    pub panes: JsonMap<PaneId, Pane>,
    /// Panes that have closed by themselves, and that a reboot would still bring back.
    pub lingering: BTreeMap<PaneId, Lingering>,
    /// The processes of closed panes, until they have ended.
    pub(super) dying: Vec<Dying>,
    #[serde(skip)]
    pub ledger: Ledger,
    #[serde(skip)]
    pub usage: Arc<Usage>,
    #[serde(skip)]
    pub refused: Arc<RefusedRestores>,
    /// Agents that were typed, and have not started yet.
    #[serde(skip)]
    pub(super) arrivals: BTreeMap<Ticket, TypedArrival>,
    /// When this server took over from one that crashed.
    #[serde(skip)]
    pub(super) crashed_at: Option<Monotonic>,
    #[serde(skip)]
    pub(super) told: Told,
}

/// A pane that has closed by itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lingering {
    pub saved: SavedPane,
    pub until: Monotonic,
}

/// A process that has been hung up on, and whose pane has closed.
#[derive(Serialize, Deserialize)]
pub struct Dying {
    pub pane: PaneId,
    pub run: RunId,
    /// It may still be writing to this one's transcript.
    pub conversation: Option<Conversation>,
}

/// A typed agent on its way to its start.
pub struct TypedArrival {
    pub provider: Provider,
    /// The pane whose agent it will be.
    pub host: Option<PaneId>,
    pub claim: Claim,
}

impl Fleet {
    pub fn pane(&self, id: PaneId) -> Result<&Pane, Refusal> {
        self.panes.get(&id).ok_or(Refusal::Closed(id))
    }

    pub(super) fn pane_mut(&mut self, id: PaneId) -> Result<&mut Pane, Refusal> {
        self.panes.get_mut(&id).ok_or(Refusal::Closed(id))
    }

    pub fn agent(&self, id: PaneId) -> Result<&Resident, Refusal> {
        self.pane(id)?.agent.as_ref().ok_or(Refusal::NoAgent(id))
    }

    pub(super) fn agent_mut(&mut self, id: PaneId) -> Result<&mut Resident, Refusal> {
        self.pane_mut(id)?.agent.as_mut().ok_or(Refusal::NoAgent(id))
    }

    /// The agent, if its process runs and is staying.
    pub fn live_agent(&self, id: PaneId) -> Option<&Resident> {
        self.panes.get(&id)?.live_agent()
    }

    /// The launch record of a pane's agent. The ledger also has one for a shell whose typed agent has ended.
    pub fn agent_record(&self, id: PaneId) -> Option<&LaunchRecord> {
        self.agent(id).ok()?;
        self.ledger.record(id)
    }

    /// The pane whose agent reports with this token.
    pub fn pane_of_agent(&self, run: RunId) -> Option<PaneId> {
        let is_its = |pane: &Pane| pane.agent.as_ref().is_some_and(|agent| agent.stint.run == Some(run));
        self.panes.iter().find(|(_, pane)| is_its(pane)).map(|(&id, _)| id)
    }

    pub fn is_chat(&self, id: PaneId) -> bool {
        self.agent_record(id).is_some_and(|record| record.chat.is_some())
    }

    pub fn is_kept(&self, id: PaneId) -> bool {
        self.ledger.record(id).is_some_and(|record| self.ledger.keep_of(record).is_some())
    }

    pub fn ids_where(&self, suits: impl Fn(&Pane) -> bool) -> Vec<PaneId> {
        self.panes.iter().filter(|(_, pane)| suits(pane)).map(|(&id, _)| id).collect()
    }

    /// The agents that run on an account, or are about to.
    pub fn agents_on(&self, account: &AccountKey) -> Vec<PaneId> {
        let mut active = self.ids_where(|pane| pane.life.is_active());
        active.retain(|&id| self.agent_record(id).and_then(LaunchRecord::account_key).as_ref() == Some(account));
        active
    }

    fn holders<'a>(&'a self, conversation: &'a Conversation) -> impl Iterator<Item = (PaneId, &'a Pane)> {
        let records = self.ledger.records.panes.iter().filter(|(_, record)| record.is_of(conversation));
        let panes = records.filter_map(|(&id, _)| Some((id, self.panes.get(&id)?)));
        panes.filter(|(_, pane)| pane.agent.is_some())
    }

    /// The pane whose agent has this conversation, running or not.
    pub fn pane_holding(&self, conversation: &Conversation) -> Option<PaneId> {
        self.holders(conversation).max_by_key(|(_, pane)| pane.life.is_active()).map(|(id, _)| id)
    }

    /// A conversation is open in one pane at a time, and its old process has ended before the next one starts.
    pub fn check_not_open(&self, record: &LaunchRecord, besides: Option<PaneId>) -> Result<(), Refusal> {
        let Some(conversation) = record.full_conversation() else { return Ok(()) };
        for (id, pane) in self.holders(&conversation) {
            // Of two that are being prepared, it goes to the first that is decided.
            let has_it = match &pane.life {
                Life::Preparing(attempt) => attempt.claim.reservation.is_some() || attempt.holds_conversation,
                life => life.is_active(),
            };
            if has_it && Some(id) != besides {
                return Err(Refusal::AlreadyOpen(id));
            }
        }
        for (&id, pane) in self.panes.iter() {
            let locks_it = pane.agent.as_ref().is_some_and(|agent| agent.stint.locked.contains(&conversation.id));
            if locks_it && pane.life.process().is_some() && Some(id) != besides {
                return Err(Refusal::AlreadyOpen(id));
            }
        }
        let arriving = self.arrivals.values().find(|arrival| arrival.claim.conversation() == Some(&conversation));
        match arriving.and_then(|arrival| arrival.host) {
            Some(host) => Err(Refusal::AlreadyOpen(host)),
            None => Ok(()),
        }
    }

    /// Whether a closed pane's process still has the record's conversation. The keeper kills one that stays.
    pub fn is_still_being_closed(&self, record: &LaunchRecord) -> bool {
        self.dying.iter().filter_map(|dying| dying.conversation.as_ref()).any(|conversation| record.is_of(conversation))
    }

    /// The accounts that work could go to `from` one, for the agent of `besides`. `also_on` are agents that have no pane yet.
    pub fn candidates(
        &self,
        from: &AccountKey,
        besides: Option<PaneId>,
        also_on: &[AccountKey],
        policy: &Balance,
        now: Now,
    ) -> Vec<Candidate<'_>> {
        let provider = from.provider;
        let mut loads: Vec<&AccountId> = Vec::new();
        for (&id, pane) in self.panes.iter() {
            if pane.provider() == Some(provider) && Some(id) != besides {
                loads.extend(self.account_loaded_by(id, pane, now.steady));
            }
        }
        let arrivals = self.arrivals.values().filter(|arrival| arrival.provider == provider);
        loads.extend(arrivals.filter_map(|arrival| arrival.claim.account()));
        loads.extend(also_on.iter().filter(|key| key.provider == provider).map(|key| &key.id));

        let agent = besides.and_then(|id| self.agent(id).ok());
        let refused_by = agent.map_or(&[][..], |agent| &agent.refused_by);
        let active_agents = |key: &AccountKey| loads.iter().filter(|&&id| *id == key.id).count();
        balance::candidates(&self.ledger, &self.usage, policy, from, refused_by, active_agents)
    }

    /// The account on which a pane's agent adds use that no reading shows yet.
    fn account_loaded_by<'a>(&'a self, id: PaneId, pane: &'a Pane, now: Monotonic) -> Option<&'a AccountId> {
        if let Some(destination) = pane.life.attempt().and_then(|attempt| attempt.destination()) {
            return Some(destination);
        }
        let agent = pane.agent.as_ref()?;
        if matches!(pane.life, Life::Queued) {
            return agent.planned_on.as_ref();
        }
        pane.life.run()?;
        let is_new = agent.stint.started_at.is_some_and(|at| now.since(at) < JUST_PLACED);
        if is_new || agent.state() == AgentState::Working { self.ledger.record(id)?.account.as_ref() } else { None }
    }

    pub fn wants_reading(&self, key: &AccountKey, now: Timestamp) -> bool {
        let is_gateway = self.ledger.accounts.get(&key.id).is_some_and(|saved| saved.gateway.is_some());
        !is_gateway && self.usage.of(key).wants_probe(now)
    }

    /// The account whose limits a pane's agent uses. One with a key of its own uses none that we know of.
    pub fn paying_account(&self, id: PaneId) -> Option<AccountKey> {
        if self.agent(id).ok()?.turn.uses_key {
            return None;
        }
        self.ledger.record(id)?.account_key()
    }

    /// The usage is copied only if this changes it, so that nothing is saved for nothing.
    pub(super) fn change_usage(&mut self, key: AccountKey, change: impl FnOnce(&mut AccountUsage)) {
        let mut usage = self.usage.of(&key).clone();
        change(&mut usage);
        if usage != *self.usage.of(&key) && self.ledger.accounts.name(&key.id).is_some() {
            Arc::make_mut(&mut self.usage).accounts.insert(key, usage);
        }
    }

    /// Version 0.1.0 noted in a chat's record that it was in a turn, and only in an agent's state that it was unseen.
    pub(super) fn take_over_first_turns(&mut self) {
        for (&id, pane) in self.panes.iter_mut() {
            let was_in_turn =
                self.ledger.record(id).and_then(|record| record.chat.as_ref()).is_some_and(|chat| chat.in_turn);
            if was_in_turn && let Some(chat) = self.ledger.record_mut(id).and_then(|record| record.chat.as_mut()) {
                chat.in_turn = false;
            }
            let Some(agent) = &mut pane.agent else { continue };
            if agent.since().is_none() && agent.attention.is_empty() {
                agent.attention.on_state(agent.turn.state, true);
            }
            if was_in_turn && !agent.turn.is_in_turn() {
                agent.attention.cut_off();
            }
        }
    }

    pub(super) fn note_times(&mut self, now: Timestamp) {
        for agent in self.panes.values_mut().filter_map(|pane| pane.agent.as_mut()) {
            agent.note_time(now);
        }
    }

    /// Tells of every change since the last call. It is called between any two changes that could hide each other.
    pub(super) fn publish(&mut self, effects: &mut Vec<super::effect::Effect>) {
        self.told.catch_up(&self.panes, &self.ledger, effects);
    }
}
