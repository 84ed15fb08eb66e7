//! Gathers what the resolver needs, and acts on its answer.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::accounts::balance::Candidate;
use crate::accounts::{LaunchRecord, Ledger, Opening, Reason, Resolved, Start, balance, resolve};
use crate::agents::launch::Base;
use crate::agents::{RealDisk, cli, home, on_disk};
use crate::config::Config;
use crate::protocol::{AccountId, Conversation, Env, Failure, PaneId};
use crate::server::Server;
use crate::ui::words;

/// What, besides its record, decides where an agent starts.
#[derive(Default)]
pub struct Asking<'a> {
    pub moving_to: Option<&'a AccountId>,
    pub forced_home: Option<&'a Path>,
    pub may_place: bool,
}

/// What a dotfile set for a pane, and the home that its agent was typed with.
fn written_for(record: &LaunchRecord, dotfile: &Env, moving_to: Option<&AccountId>) -> Env {
    let chosen = record.home.as_ref().filter(|_| record.home_is_chosen && moving_to.is_none());
    let variable =
        chosen.map(|home| (cli(record.provider).facts().home_variable.into(), home.to_string_lossy().into()));
    dotfile.clone().into_iter().chain(variable).collect()
}

pub fn resolve_start<'a>(
    ledger: &Ledger,
    config: &Config,
    record: &LaunchRecord,
    env: &Env,
    asking: &Asking<'_>,
    candidates: impl FnOnce() -> Vec<Candidate<'a>>,
    now: Timestamp,
) -> Result<Resolved, Failure> {
    let provider = record.provider;
    let written = home::named_in(provider, &config.agents.of(provider).env);
    let candidates = if asking.may_place && config.balance.place { candidates() } else { Vec::new() };
    // A user who selects a paid or a separate account has decided.
    let selected = ledger.accounts.selected(provider);
    let is_open = !candidates
        .iter()
        .any(|candidate| candidate.id == selected && (candidate.off_limits || candidate.pays_by_token));
    let start = Start {
        record,
        default_home: &home::of_default(provider, env, &ledger.accounts),
        forced_home: asking.forced_home.or(written.as_deref()),
        moving_to: asking.moving_to,
        placement: balance::place(&candidates, &config.balance, now).filter(|_| is_open),
        projects: &config.projects,
    };
    resolve(ledger, &RealDisk { hint: record.transcript.as_deref() }, &start)
}

impl Server {
    pub(super) fn resolve(&self, record: &LaunchRecord, env: &Env, asking: &Asking<'_>) -> Result<Resolved, Failure> {
        resolve_start(
            &self.ledger,
            &self.config,
            record,
            env,
            asking,
            || self.candidates(record.provider, &[]),
            Timestamp::now(),
        )
    }

    /// Where a pane's agent would go if it started again now, leaving placement aside.
    pub(super) fn next_start(&self, id: PaneId) -> Option<Resolved> {
        let (pane, record) = (self.panes.get(&id)?, self.ledger.record(id)?);
        let forced = home::named_in(record.provider, &written_for(record, &pane.saved.env, None));
        self.resolve(record, &self.environment_of(id), &Asking { forced_home: forced.as_deref(), ..Asking::default() })
            .ok()
    }

    /// The pane whose agent has this conversation, running or not.
    pub(in crate::server) fn pane_holding(
        &self,
        conversation: &Conversation,
        besides: Option<PaneId>,
    ) -> Option<PaneId> {
        let holders =
            self.ledger.records.panes.iter().filter(|(id, record)| Some(**id) != besides && record.is_of(conversation));
        let open = holders
            .filter_map(|(id, _)| Some((*id, self.panes.get(id).filter(|pane| pane.agent.is_some())?.has_process())));
        open.max_by_key(|&(_, has_process)| has_process).map(|(id, _)| id)
    }

    pub(super) fn check_not_open(&self, record: &LaunchRecord, besides: Option<PaneId>) -> Result<(), Failure> {
        let holder = record.full_conversation().and_then(|conversation| self.pane_holding(&conversation, besides));
        let locks_it = |(id, pane): &(&PaneId, &crate::server::panes::Pane)| {
            Some(**id) != besides
                && pane.live_agent().is_some()
                && record.conversation.as_ref().is_some_and(|wanted| pane.plans.locked.contains(wanted))
        };
        let locker = self.panes.iter().find(locks_it).map(|(&id, _)| id);
        match holder.filter(|id| self.panes.get(id).is_some_and(|pane| pane.has_process())).or(locker) {
            Some(id) => Err(Failure::refused(format!(
                "the conversation is already open in {id}; go there with \"orca-tui focus -t {id}\", or fork it"
            ))),
            None => Ok(()),
        }
    }

    /// `written` is what a dotfile set for the pane.
    pub(in crate::server) fn admit_agent(
        &mut self,
        id: Option<PaneId>,
        record: &LaunchRecord,
        env: &Env,
        written: &Env,
        moving_to: Option<&AccountId>,
    ) -> Result<(Resolved, Base), Failure> {
        self.refresh_files();
        self.check_not_open(record, id)?;
        if record.asked_to_keep || (moving_to.is_some() && self.ledger.keep_of(record).is_some()) {
            self.ledger.check_keeps_can_change().map_err(Failure::refused)?;
        }
        let written = written_for(record, written, moving_to);
        let forced = home::named_in(record.provider, &written);
        let may_place = !id.and_then(|id| self.panes.get(&id)).is_some_and(|pane| pane.plans.follows_switch);
        let resolved = self.resolve(record, env, &Asking { moving_to, forced_home: forced.as_deref(), may_place })?;
        let base = self.base_for(record, &resolved, env).with_env(written);
        base.check_installed()?;
        if let Some(why) = record
            .chat
            .as_ref()
            .and_then(|_| on_disk(record.provider).chat_obstacle(&record.args, resolved.home(), &base.bare()))
        {
            return Err(Failure::refused(format!(
                "{why}; open it with --terminal, or use \"orca-tui convert --terminal\""
            )));
        }
        Ok((resolved, base))
    }

    pub(super) fn base_for(&self, record: &LaunchRecord, resolved: &Resolved, env: &Env) -> Base {
        Base::new(record.provider, resolved.saved(), &self.ledger.accounts, &self.config.agents, env, &record.cwd)
    }

    /// The host that a start would send an existing conversation to for the first time.
    pub(super) fn first_gateway<'a>(before: Option<&LaunchRecord>, resolved: &'a Resolved) -> Option<&'a str> {
        let is_first = *resolved.opening() != Opening::Fresh
            && before.is_none_or(|before| before.account.as_ref() != resolved.account());
        resolved.saved()?.gateway.as_ref().filter(|_| is_first).map(|gateway| gateway.host())
    }

    /// What the user should know of where an agent has started.
    pub(in crate::server) fn note_for_start(
        &mut self,
        before: Option<&LaunchRecord>,
        resolved: &Resolved,
    ) -> Option<String> {
        if let Some(host) = Self::first_gateway(before, resolved) {
            let note = format!("{host} will receive this whole conversation");
            self.announce(&format!("An agent has started on a gateway: {note}."), false);
            return Some(note);
        }
        let (provider, id, now) = (before?.provider, resolved.account()?, Timestamp::now());
        let (label, candidates) = (self.ledger.accounts.label(id), self.candidates(provider, &[]));
        let own = candidates.iter().find(|candidate| candidate.id == *id).filter(|_| self.config.balance.place)?;
        let note = match resolved.reason() {
            Reason::Placed if own.pays_by_token => format!("placed on {label}: every subscription is at its limit"),
            Reason::Placed => format!("placed on {label}: the longest runway"),
            Reason::Selected if own.usage.is_at(self.config.balance.line.into(), now) => {
                let free = balance::first_free(&candidates, &self.config.balance, now)
                    .map(|free| words::clock(free, now, &TimeZone::system()));
                format!(
                    "no account has room; {}",
                    free.map_or("none has said when it frees up".into(), |free| format!(
                        "the first frees up at {free}"
                    ))
                )
            }
            _ => return None,
        };
        tracing::info!("a {provider} agent starts: {note}");
        Some(note)
    }
}
