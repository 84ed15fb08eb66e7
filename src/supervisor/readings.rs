//! When the providers' CLIs were asked about accounts. That is done only while someone is looking, or a decision needs it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clock::{Monotonic, Now};
use super::errands::JobId;
use super::fleet::Fleet;
use super::ticket::Ticket;
use crate::accounts::AccountKey;
use crate::agents::registry;
use crate::protocol::Provider;

/// A start or a move is made only on a sign-in that was checked this recently.
const RECENT: Duration = Duration::from_secs(10);

/// The probes that are under way, and what the finished ones covered.
#[derive(Default)]
pub struct Readings {
    checked: BTreeMap<AccountKey, Checked>,
    under_way: BTreeMap<JobId, ProbeBatch>,
}

struct Checked {
    at: Monotonic,
    with_usage: bool,
}

/// Accounts that are asked about together.
pub struct ProbeBatch {
    pub accounts: Vec<AccountKey>,
    pub with_usage: bool,
    /// The request that is answered when it is over.
    pub ticket: Option<Ticket>,
}

/// How sure a decision must be that the accounts are signed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    /// It only makes an offer.
    Offering,
    Acting,
}

impl Readings {
    /// The accounts that must be asked about before an agent is placed or moved.
    pub fn due(&self, fleet: &Fleet, provider: Provider, certainty: Certainty, now: Now) -> Vec<AccountKey> {
        let accounts = &fleet.ledger.accounts;
        let is_due = |key: &AccountKey| {
            let is_subscription = accounts.logins.get(key).is_some_and(|login| login.signed_in && !login.api_key);
            let lacks_reading = is_subscription && fleet.wants_reading(key, now.wall);
            match self.checked.get(key) {
                Some(checked) if now.steady.since(checked.at) < RECENT => lacks_reading && !checked.with_usage,
                Some(_) => lacks_reading || certainty == Certainty::Acting,
                None => true,
            }
        };
        let mut keys = registry::account_keys(accounts);
        keys.retain(|key| key.provider == provider && !accounts.is_separate(&key.id) && is_due(key));
        keys
    }

    pub fn is_probing_any_of(&self, accounts: &[AccountKey]) -> bool {
        self.under_way.values().flat_map(|batch| &batch.accounts).any(|key| accounts.contains(key))
    }

    pub fn begin(&mut self, job: JobId, batch: ProbeBatch) {
        self.under_way.insert(job, batch);
    }

    /// Returns the request that waited for it.
    pub fn finish(&mut self, job: JobId, now: Monotonic) -> Option<Ticket> {
        let batch = self.under_way.remove(&job)?;
        for key in batch.accounts {
            self.checked.insert(key, Checked { at: now, with_usage: batch.with_usage });
        }
        batch.ticket
    }
}
