//! An account is a login, not a folder. A start that depends on who is signed in has that checked first.

use super::decide::AgentDecision;
use super::refusal::Refusal;
use super::ticket::Halt;
use crate::accounts::{AccountKey, Ledger, Login, Reason};
use crate::agents::inquiry::{Known, Query};
use crate::agents::login::LoginCheck;
use crate::agents::{cli, registry};

/// A kept conversation goes to no other person, and no agent leaves an account for one that is signed out.
/// Nor does one start on a signed-out account, if its CLI would take another program's login there.
pub fn check(ledger: &Ledger, known: &Known, start: &AgentDecision) -> Result<(), Halt> {
    let AgentDecision { record, resolved, base } = start;
    let Some(id) = resolved.account() else { return Ok(()) };
    let is_kept = ledger.keep_of(record).is_some() || record.asked_to_keep;
    let changes_account = record.account.as_ref().is_some_and(|last| last != id);
    let has_own_key = base.uses_key() || resolved.saved().is_some_and(|account| account.gateway.is_some());
    let could_borrow = cli(record.provider).facts().borrows_login && resolved.saved().is_some();
    let can_be_asked = registry::is_built_in(record.provider);
    if has_own_key || !can_be_asked || !(is_kept || changes_account || could_borrow) {
        return Ok(());
    }
    let account = AccountKey { provider: record.provider, id: id.clone() };
    let accounts = &ledger.accounts;
    let last_said = accounts.logins.get(&account);
    let check = LoginCheck {
        account: account.clone(),
        home: resolved.home().into(),
        program: base.bare(),
        known_stamp: last_said.and_then(|login| login.stamp),
        asks_without_file: changes_account || could_borrow || last_said.is_some(),
    };
    // A CLI is not run on a home that was chosen on a guess.
    if !known.is_sure() || !known.has_answer(Query::Login(Box::new(check))) {
        return Err(Halt::Waits);
    }

    let name = accounts.name(id).unwrap_or_default().to_owned();
    let provider = record.provider;
    let may_be_signed_out = last_said.is_none_or(|login| !login.signed_in);
    if (could_borrow || (changes_account && last_said.is_some())) && may_be_signed_out {
        return Err(Refusal::SignedOut { provider, name }.into());
    }
    match accounts.stranger_on(&account) {
        Some((now, owner)) if is_kept || resolved.reason() == Reason::Moved => {
            Err(Refusal::OtherLogin { provider, name, now: describe(now, owner), owner: describe(owner, now) }.into())
        }
        Some(_) | None => Ok(()),
    }
}

/// With what tells it from `other`.
fn describe(login: &Login, other: &Login) -> String {
    let email = login.email.as_deref().unwrap_or_default();
    match &login.organization {
        Some(organization) if login.email == other.email => format!("{email} in the organization {organization}"),
        _ => email.into(),
    }
}
