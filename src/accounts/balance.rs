//! Where agents start, and when they move, as functions of readings, agents and a clock.

use jiff::{SignedDuration, Timestamp};

use super::switching::{Activity, Busy};
use super::usage::{AccountUsage, Usage};
use super::{AccountKey, Accounts, Ledger};
use crate::config::{Balance, ListedAccount};
use crate::protocol::{AccountId, AgentState};

/// One of a provider's accounts, as a possible target.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub id: AccountId,
    pub usage: &'a AccountUsage,
    /// `None` if the CLI has not been asked.
    pub signed_in: Option<bool>,
    /// Separate, or being removed.
    pub off_limits: bool,
    /// Work may come to it from the account that the work is on.
    pub is_in_pool: bool,
    /// A gateway or an API key.
    pub pays_by_token: bool,
    /// Its place in the `fallback` list.
    pub fallback_rank: Option<usize>,
    /// Agents that are working on it or were just put there, whose use the reading does not show yet.
    pub active_agents: usize,
}

impl Candidate<'_> {
    fn is_subscription(&self) -> bool {
        !self.off_limits && !self.pays_by_token && self.signed_in != Some(false)
    }

    /// The share of the tightest window that each agent would have before the line. `None` if it is no target.
    fn runway(&self, line: f64, now: Timestamp) -> Option<f64> {
        if !self.is_in_pool || !self.is_subscription() || self.usage.is_at(line, now) {
            return None;
        }
        let reading = self.usage.usable(now)?;
        Some((line - reading.tightest(now).unwrap_or(0.0)) / (1 + self.active_agents) as f64)
    }
}

/// Whether work may go from one account to another of its provider without the user naming that.
pub fn share_a_pool(policy: &Balance, accounts: &Accounts, from: &AccountKey, to: &AccountId) -> bool {
    let is_in = |pool: &[ListedAccount], id: &AccountId| {
        accounts.name(id).is_some_and(|name| pool.iter().any(|listed| listed.is(from.provider, name)))
    };
    policy.pools.is_empty()
        || from.id == *to
        || policy.pools.iter().any(|pool| is_in(pool, &from.id) && is_in(pool, to))
}

/// The accounts of the provider of `from`, the selected one first. `refused_by` are those on which the agent would not resume.
pub fn candidates<'a>(
    ledger: &Ledger,
    usage: &'a Usage,
    policy: &Balance,
    from: &AccountKey,
    refused_by: &[AccountId],
    active_agents: impl Fn(&AccountKey) -> usize,
) -> Vec<Candidate<'a>> {
    let accounts = &ledger.accounts;
    let provider = from.provider;
    let candidate = |key: AccountKey| {
        let login = accounts.logins.get(&key);
        let name = accounts.name(&key.id);
        Candidate {
            usage: usage.of(&key),
            signed_in: login.map(|login| login.signed_in),
            off_limits: accounts.is_separate(&key.id)
                || ledger.being_removed.contains(&key.id)
                || refused_by.contains(&key.id),
            is_in_pool: share_a_pool(policy, accounts, from, &key.id),
            pays_by_token: login.is_some_and(|login| login.api_key)
                || accounts.get(&key.id).is_some_and(|saved| saved.gateway.is_some()),
            fallback_rank: policy.fallback.iter().position(|listed| name.is_some_and(|name| listed.is(provider, name))),
            active_agents: active_agents(&key),
            id: key.id,
        }
    };
    let mut keys = accounts.keys_of(&[provider]);
    keys.sort_by_key(|key| key.id != accounts.selected(provider));
    keys.into_iter().map(candidate).collect()
}

/// The account with the longest runway, else a fallback if every subscription is at its limit. The first wins a tie.
pub fn place<'a>(candidates: &'a [Candidate<'a>], policy: &Balance, now: Timestamp) -> Option<&'a AccountId> {
    with_runway(candidates, policy, now).or_else(|| fallback(candidates, now))
}

/// The subscription of the pool with the longest runway.
pub fn with_runway<'a>(candidates: &'a [Candidate<'a>], policy: &Balance, now: Timestamp) -> Option<&'a AccountId> {
    let open =
        candidates.iter().filter_map(|candidate| Some((candidate.runway(policy.line.into(), now)?, &candidate.id)));
    open.min_by(|(left, _), (right, _)| right.total_cmp(left)).map(|(_, id)| id)
}

fn fallback<'a>(candidates: &'a [Candidate<'a>], now: Timestamp) -> Option<&'a AccountId> {
    let mut subscriptions = candidates.iter().filter(|candidate| candidate.is_subscription()).peekable();
    let all_spent = subscriptions.peek().is_some() && subscriptions.all(|candidate| candidate.usage.is_at(100.0, now));
    let usable = |candidate: &&Candidate| {
        all_spent
            && candidate.pays_by_token
            && !candidate.off_limits
            && candidate.signed_in != Some(false)
            && !candidate.usage.is_cooling(now)
    };
    candidates
        .iter()
        .filter(usable)
        .filter_map(|candidate| Some((candidate.fallback_rank?, &candidate.id)))
        .min()
        .map(|(_, id)| id)
}

/// When the first subscription gets under the line again.
pub fn first_free(candidates: &[Candidate<'_>], policy: &Balance, now: Timestamp) -> Option<Timestamp> {
    let subscriptions = candidates.iter().filter(|candidate| candidate.is_in_pool && candidate.is_subscription());
    subscriptions.filter_map(|candidate| candidate.usage.frees_at(policy.line.into(), now)).min()
}

/// A running agent, as the balance sees it.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub account: AccountId,
    pub activity: Activity,
    /// Kept, placed by a project, or in a separate account.
    pub bound: bool,
    pub idle_for: SignedDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stay {
    UnderLine,
    Bound,
    Busy(Busy),
    CacheWarm,
}

/// Why an agent must stay where it is, if it must.
pub fn reason_to_stay(agent: &Tenant, own: &AccountUsage, policy: &Balance, now: Timestamp) -> Option<Stay> {
    if !own.is_at(policy.line.into(), now) {
        return Some(Stay::UnderLine);
    }
    if agent.bound {
        return Some(Stay::Bound);
    }
    if let Some(busy) = agent.activity.busy().or((!agent.activity.has_conversation).then_some(Busy::NoConversation)) {
        return Some(Stay::Busy(busy));
    }
    // A move throws away the prompt cache, so wait until it is cold anyway. An agent at the limit cannot wait.
    let warm = agent.idle_for < SignedDuration::from_secs(policy.idle_seconds.into());
    (warm && agent.activity.state != AgentState::Limited).then_some(Stay::CacheWarm)
}

/// Where an agent should continue, if it should move now.
pub fn destination<'a>(
    agent: &Tenant,
    candidates: &'a [Candidate<'a>],
    policy: &Balance,
    now: Timestamp,
) -> Option<&'a AccountId> {
    let own = candidates.iter().find(|candidate| candidate.id == agent.account)?;
    if reason_to_stay(agent, own.usage, policy, now).is_some() {
        return None;
    }
    let never_read = |candidate: &&Candidate| {
        let untried = candidate.usage.reading.is_none() && !candidate.usage.is_cooling(now);
        agent.activity.state == AgentState::Limited
            && candidate.is_in_pool
            && candidate.is_subscription()
            && candidate.signed_in == Some(true)
            && untried
    };
    let last_resort = || candidates.iter().find(never_read).map(|candidate| &candidate.id);
    place(candidates, policy, now).or_else(last_resort).filter(|&id| *id != agent.account)
}
