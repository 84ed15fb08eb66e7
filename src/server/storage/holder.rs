//! Holds the conversations that are kept or in a pane against their CLI's clean-up by age. It has no timer: a hold
//! lasts by itself, and is renewed when its conversation may have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::accounts::{Accounts, KeptIndex, LaunchRecord, LaunchRecords, Sharing};
use crate::agents::home::{self, Holds};
use crate::protocol::{ConversationId, Provider};
use crate::server::events::{Events, Jobs};
use crate::supervisor::Fleet;

/// A conversation, and the home through which it is found.
type Place = (Provider, PathBuf, ConversationId);

/// What is to be held.
#[derive(Clone, Default)]
struct Wanted {
    kept: Arc<KeptIndex>,
    /// With how many turns the pane's process has finished, if it has one.
    open: BTreeMap<Place, Option<u64>>,
}

pub struct Holder {
    /// What the latest job was for. `None` before the first.
    held: Option<Wanted>,
    is_busy: bool,
    jobs: Jobs<()>,
}

impl Holder {
    pub fn new(events: &Events) -> Self {
        Self { held: None, is_busy: false, jobs: Jobs::new(events) }
    }

    /// Brings the holds up to date, off the loop, if anything that they rest on has changed.
    pub fn follow(&mut self, fleet: &Fleet) {
        if self.is_busy {
            return;
        }
        let ledger = &fleet.ledger;
        let before = self.held.clone().unwrap_or_default();
        // What is not known to be released stays held.
        let is_whole = ledger.index_fault().is_none() && ledger.records_fault.is_none();
        let kept = Arc::clone(ledger.index().unwrap_or(&before.kept));
        let now = Wanted { kept, open: open_places(fleet) };
        let is_same_index = Arc::ptr_eq(&now.kept, &before.kept) || (now.kept.is_empty() && before.kept.is_empty());
        // The last server may have ended before it let go of these.
        let records =
            Some(&ledger.records).filter(|records| self.held.is_none() && !records.closed.is_empty()).cloned();
        self.held = Some(now.clone());
        if is_same_index && now.open == before.open && records.is_none() {
            return;
        }
        self.is_busy = true;
        let accounts = Arc::clone(&ledger.accounts);
        self.jobs.begin(move || update(&before, &now, &accounts, records.as_deref(), is_whole));
    }

    /// Goes on with whatever has changed while a job was under way.
    pub fn take_done(&mut self, fleet: &Fleet) {
        if self.jobs.take_done().is_some() {
            self.is_busy = false;
            self.follow(fleet);
        }
    }
}

fn place_of(record: &LaunchRecord) -> Option<Place> {
    home::of(record.provider).holds()?;
    // Until its first turn, a fork needs the conversation that it comes from.
    let source = if record.had_turn { None } else { record.fork_of.as_ref() };
    let id = source.or(record.conversation.as_ref())?;
    // The record of an agent whose account was removed has no home, but the account's links are still there.
    let home = record.home.as_deref().or_else(|| record.transcript.as_deref()?.ancestors().nth(3))?;
    Some((record.provider, home.into(), id.clone()))
}

fn open_places(fleet: &Fleet) -> BTreeMap<Place, Option<u64>> {
    let mut open = BTreeMap::new();
    for (&pane, record) in &fleet.ledger.records.panes {
        if let Some(place) = place_of(record) {
            let resting = fleet.live_agent(pane).filter(|agent| agent.turn.idle_since.is_some());
            open.insert(place, resting.map(|agent| agent.turn.turns));
        }
    }
    open
}

impl Wanted {
    /// The places of the open conversations, and of those among `named` that are kept.
    fn places(&self, named: &[(Provider, &ConversationId)]) -> BTreeSet<Place> {
        let mut places: BTreeSet<Place> = self.open.keys().cloned().collect();
        for &(provider, id) in named {
            places.extend(self.kept.get(provider, id).map(|kept| (provider, kept.keep.home.clone(), id.clone())));
        }
        places
    }
}

fn update(before: &Wanted, now: &Wanted, accounts: &Accounts, records: Option<&LaunchRecords>, may_let_go: bool) {
    let closed: Vec<Place> = records.iter().flat_map(|records| &records.closed).filter_map(place_of).collect();
    // Any other kept conversation is held already, and stays so.
    let mut named: Vec<_> = now.kept.differences(&before.kept).collect();
    named.extend(before.open.keys().chain(now.open.keys()).chain(&closed).map(|(provider, _, id)| (*provider, id)));
    let mut earlier = before.places(&named);
    let wanted = now.places(&named);
    let is_due = |place: &&Place| !earlier.contains(*place) || before.open.get(*place) != now.open.get(*place);
    let is_adopted =
        |home: &Path| accounts.saved.iter().any(|account| account.sharing == Sharing::Adopted && account.home == home);
    for_each_home(wanted.iter().filter(is_due), |holds, home, ids| holds.hold(home, is_adopted(home), ids));
    if !may_let_go {
        return;
    }
    earlier.extend(closed);
    // One that has moved is held through another home.
    let ids: BTreeSet<&ConversationId> = wanted.iter().map(|(_, _, id)| id).collect();
    for_each_home(earlier.iter().filter(|(_, _, id)| !ids.contains(id)), |holds, home, ids| holds.let_go(home, ids));
}

fn for_each_home<'a>(places: impl Iterator<Item = &'a Place>, work: impl Fn(&dyn Holds, &Path, &[&ConversationId])) {
    let mut homes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (provider, home, id) in places {
        homes.entry((*provider, home)).or_default().push(id);
    }
    for ((provider, home), ids) in homes {
        if let Some(holds) = home::of(provider).holds() {
            work(holds, home, &ids);
        }
    }
}
