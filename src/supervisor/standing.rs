//! What holds a running agent on its account: a keep, a project, a move, or only the selection.

use super::decide::{forced_home, written_for};
use super::errands::Asker;
use super::fleet::Fleet;
use super::step::Step;
use super::ticket::Halt;
use crate::accounts::balance::share_a_pool;
use crate::accounts::switching::left_behind;
use crate::accounts::{Chosen, LaunchRecord, Reason, Start, choose};
use crate::agents::abilities::{Ability, can};
use crate::agents::home;
use crate::agents::registry;
use crate::config::{Config, OnSwitch};
use crate::protocol::{AccountId, PaneId};

/// Where a pane's agent would go if it started again now with this record, leaving placement aside.
pub fn next_account(fleet: &Fleet, step: &mut Step<'_>, id: PaneId, record: &LaunchRecord) -> Result<Chosen, Halt> {
    let written = written_for(record, &fleet.pane(id)?.env, false);
    let forced = forced_home(step, record, &written);
    let env = step.glance.environment(Some(id));
    step.consult(Asker::Standing(id), |step, known| {
        let disk = known.as_disk(None);
        let start = Start {
            record,
            default_home: &home::of_default_on(&disk, record.provider, &env, &fleet.ledger.accounts),
            forced_home: forced.as_deref(),
            moving_to: None,
            placement: None,
            projects: &step.config().projects,
            cli: registry::traits_of(record.provider),
        };
        Ok(choose(&fleet.ledger, &disk, &start)?)
    })
}

/// No conversation moves to a separate account.
pub fn can_follow_to(fleet: &Fleet, record: &LaunchRecord, selected: &AccountId) -> bool {
    !record.had_turn || (can(record.provider, Ability::Move) && !fleet.ledger.accounts.is_separate(selected))
}

/// Whether an agent follows the selection, and is not on it. `None` while the disk is being asked.
pub fn is_left_behind(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> Option<bool> {
    let Some(record) = fleet.agent_record(id) else { return Some(false) };
    match next_account(fleet, step, id, record) {
        Ok(next) => {
            Some(left_behind(record.account.as_ref(), &next).is_some_and(|to| can_follow_to(fleet, record, to)))
        }
        Err(Halt::Fails(_)) => Some(false),
        Err(Halt::Waits) => None,
    }
}

/// Whether anything forbids moving an agent automatically. `None` while the disk is being asked.
pub fn is_bound(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> Option<bool> {
    let (Ok(agent), Some(record)) = (fleet.agent(id), fleet.agent_record(id)) else { return Some(true) };
    if agent.turn.uses_key {
        return Some(true);
    }
    // A pin, or being a chat, would hide that a project put it where it is.
    let unpinned = LaunchRecord { chat: None, pinned: None, ..record.clone() };
    let is_separate = |account: Option<_>| account.is_some_and(|id| fleet.ledger.accounts.is_separate(id));
    match next_account(fleet, step, id, &unpinned) {
        Ok(next) => {
            let is_pinned = record.pinned.is_some();
            let is_loose = match next.reason {
                Reason::Selected => true,
                Reason::Project => is_pinned && next.account != record.account,
                _ => false,
            };
            let goes_to =
                if is_pinned || record.chat.is_some() { record.account.as_ref() } else { next.account.as_ref() };
            Some(!is_loose || is_separate(goes_to))
        }
        Err(Halt::Fails(_)) => Some(true),
        Err(Halt::Waits) => None,
    }
}

/// What the config has an agent do that is not on the selected account. It never leaves its pool unasked.
pub fn on_switch(fleet: &Fleet, config: &Config, id: PaneId) -> OnSwitch {
    let accounts = &fleet.ledger.accounts;
    let own = fleet.agent_record(id).and_then(LaunchRecord::account_key);
    let leaves_pool =
        own.is_some_and(|own| !share_a_pool(&config.balance, accounts, &own, &accounts.selected(own.provider)));
    match config.agents.on_switch {
        OnSwitch::Restart if leaves_pool => OnSwitch::Ask,
        configured => configured,
    }
}
