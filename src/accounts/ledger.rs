//! The accounts, the kept index and the launch records together, and every change that must keep them in step.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::archive::Among;
use super::kept::{Keep, KeepChange, Kept, KeptIndex};
use super::resolver::{Opening, Reason, Resolved, Transcript};
use super::{Accounts, LaunchRecord, LaunchRecords};
use crate::protocol::{AccountId, Conversation, ConversationId, Failure, PaneId, Provider};
use crate::store::Unusable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeepStatus {
    Follows,
    Kept,
    /// Kept on one account, and still running on another.
    KeptNextStart,
}

/// The documents are shared with the thread that writes them, so that a save copies nothing and a change is seen by
/// comparing pointers.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub accounts: Arc<Accounts>,
    pub records: Arc<LaunchRecords>,
    index: Arc<KeptIndex>,
    /// Why a file is unavailable. It is then never written.
    pub accounts_fault: Option<Unusable>,
    /// Where their damaged file was put, while no other has taken its place. Nobody then knows what was selected.
    pub accounts_set_aside: Option<std::path::PathBuf>,
    pub records_fault: Option<Unusable>,
    index_fault: Option<Unusable>,
    pub being_removed: Vec<AccountId>,
}

impl Ledger {
    pub fn accounts_mut(&mut self) -> Result<&mut Accounts, Failure> {
        match &self.accounts_fault {
            Some(fault) => Err(Failure::failed(fault)),
            None => Ok(Arc::make_mut(&mut self.accounts)),
        }
    }

    fn records_mut(&mut self) -> &mut LaunchRecords {
        Arc::make_mut(&mut self.records)
    }

    pub fn record(&self, pane: PaneId) -> Option<&LaunchRecord> {
        self.records.panes.get(&pane)
    }

    pub fn record_mut(&mut self, pane: PaneId) -> Option<&mut LaunchRecord> {
        self.record(pane)?;
        self.records_mut().panes.get_mut(&pane)
    }

    /// A newer version's index reads as nothing kept; one that cannot be read is an error, never empty.
    pub fn index(&self) -> Result<&Arc<KeptIndex>, &Unusable> {
        match &self.index_fault {
            None | Some(Unusable::Newer(..)) => Ok(&self.index),
            Some(fault) => Err(fault),
        }
    }

    /// The fault of an index from a newer version, if its text has this id. Where that is kept cannot be told.
    pub fn newer_index_naming(&self, id: &ConversationId) -> Option<&Unusable> {
        let names_it =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).any(|word| word == &**id);
        self.index_fault.as_ref().filter(|fault| matches!(fault, Unusable::Newer(_, _, text) if names_it(text)))
    }

    /// How many changes of the index its file may lack, since the launch records hold them.
    pub fn changes_waiting(&self) -> usize {
        self.records.waiting.len()
    }

    /// The index has been written with the first `count` of those changes.
    pub fn index_is_saved(&mut self, count: usize) {
        if count > 0 && self.index_fault.is_none() {
            let waiting = &mut self.records_mut().waiting;
            waiting.drain(..count.min(waiting.len()));
        }
    }

    pub fn index_fault(&self) -> Option<&Unusable> {
        self.index_fault.as_ref()
    }

    /// Takes what a read of the index gave. Changes that were waiting are applied, and keeps that only the launch
    /// records hold are put back, which also rebuilds an index that was set aside.
    pub fn load_index(&mut self, read: Result<KeptIndex, Unusable>) {
        self.index_fault = read.as_ref().err().cloned();
        self.index = Arc::new(read.unwrap_or_default());
        if self.index_fault.is_some() {
            return;
        }
        if !self.records.waiting.is_empty() {
            self.replay_waiting();
        }
        for record in Arc::clone(&self.records).all() {
            if record.conversation.as_ref().is_some_and(|id| self.index.get(record.provider, id).is_none()) {
                self.add_to_index(record);
            }
        }
    }

    fn replay_waiting(&mut self) {
        let mut released = HashSet::new();
        for change in std::mem::take(&mut self.records_mut().waiting) {
            released.extend(self.apply_to_index(change));
        }
        // If the file had these changes already, a release took the chain of a later keep. That chain is in the index
        // again by now, and its records must stay marked.
        for (_, _, kept) in self.index.iter() {
            released.remove(&kept.keep.chain);
        }
        self.unmark(|keep| released.contains(&keep.chain));
    }

    /// For a new server, which has the last one's accounts and open launch records. The files may lag behind those.
    pub fn catch_up_with(&mut self, accounts: &Arc<Accounts>) {
        if self.accounts_fault.is_none() {
            self.accounts = Arc::clone(accounts);
        }
        for record in Arc::clone(&self.records).panes.values() {
            if self.index_fault.is_none() && record.keep.is_some() && self.keep_of(record) != record.keep.as_ref() {
                self.index_record(record);
            }
        }
    }

    /// Every record of a conversation gets its keep, since the index may be rebuilt from any of them.
    fn index_record(&mut self, record: &LaunchRecord) {
        if let Some(conversation) = record.full_conversation()
            && record.keep.is_some()
        {
            self.records_mut().change_each(
                Among::ThoseOf(&conversation),
                |other| other.keep != record.keep,
                |other| other.keep.clone_from(&record.keep),
            );
        }
        self.add_to_index(record);
    }

    fn add_to_index(&mut self, record: &LaunchRecord) {
        if let (Some(conversation), Some(keep)) = (record.full_conversation(), record.keep.clone()) {
            let kept = Kept { keep, had_turn: record.had_turn, absent_since: None };
            if self.index.get(conversation.provider, &conversation.id) != Some(&kept) {
                self.change(KeepChange::Keep(conversation, kept));
            }
        }
    }

    fn change(&mut self, change: KeepChange) {
        match &self.index_fault {
            Some(Unusable::Newer(..)) => {}
            Some(_) => self.records_mut().waiting.push(change),
            None => {
                let released = self.apply_to_index(change);
                if !released.is_empty() {
                    self.unmark(|keep| released.contains(&keep.chain));
                }
            }
        }
    }

    /// Returns the chains that are released whole, and whose records must lose their keeps.
    fn apply_to_index(&mut self, change: KeepChange) -> Vec<String> {
        // A chain can span accounts, and removing one of those releases only its own part.
        let is_by_chain = matches!(change, KeepChange::Release(_));
        if self.index.is_large() || !self.records.waiting.is_empty() {
            self.records_mut().waiting.push(change.clone());
        }
        let released = Arc::make_mut(&mut self.index).apply(change);
        if is_by_chain { released } else { Vec::new() }
    }

    fn unmark(&mut self, released: impl Fn(&Keep) -> bool) {
        self.records_mut().change_each(
            Among::All,
            |record| record.keep.as_ref().is_some_and(&released),
            |record| record.keep = None,
        );
    }

    /// The keep of the conversation, else of the pane.
    pub fn keep_of<'a>(&'a self, record: &'a LaunchRecord) -> Option<&'a Keep> {
        let indexed = record.conversation.as_ref().and_then(|id| self.index.get(record.provider, id));
        indexed.map(|kept| &kept.keep).or(record.keep.as_ref())
    }

    pub fn keep_status(&self, record: &LaunchRecord, running: bool) -> KeepStatus {
        match self.keep_of(record) {
            None if record.asked_to_keep => KeepStatus::Kept,
            None => KeepStatus::Follows,
            Some(keep) if running && Some(&keep.account) != record.account.as_ref() => KeepStatus::KeptNextStart,
            Some(_) => KeepStatus::Kept,
        }
    }

    pub fn kept_on_name<'a>(&'a self, keep: &'a Keep) -> &'a str {
        self.accounts.name(&keep.account).unwrap_or(&keep.account_name)
    }

    pub fn check_keeps_can_change(&self) -> Result<(), Failure> {
        let newer = self.index_fault.as_ref().filter(|fault| matches!(fault, Unusable::Newer(..)));
        match self.records_fault.as_ref().or(newer) {
            Some(fault) => Err(Failure::failed(format!("keeps cannot be changed: {fault}"))),
            None => Ok(()),
        }
    }

    /// A keep on an account. It stays in the chain of the keep that it replaces.
    pub fn new_keep(&self, account: &AccountId, default_home: &Path, replaces: Option<&Keep>) -> Keep {
        Keep {
            account: account.clone(),
            account_name: self.accounts.name(account).unwrap_or_default().into(),
            home: self.accounts.get(account).map_or(default_home, |saved| &saved.home).into(),
            chain: replaces.map_or_else(|| ConversationId::random().to_string(), |old| old.chain.clone()),
        }
    }

    pub fn keep_pane(&mut self, pane: PaneId, keep: Keep) {
        if let Some(record) = self.record_mut(pane) {
            record.keep = Some(keep);
            record.forget_asking();
            let record = record.clone();
            self.index_record(&record);
        }
    }

    /// `unseen` stands in for a conversation that orca-tui has no record of.
    pub fn keep_conversation(&mut self, unseen: LaunchRecord, keep: Keep) {
        let Some(conversation) = unseen.full_conversation() else { return };
        let open = self.records.panes.iter().filter(|(_, record)| record.is_of(&conversation));
        let panes: Vec<PaneId> = open.map(|(&pane, _)| pane).collect();
        for &pane in &panes {
            self.keep_pane(pane, keep.clone());
        }
        if panes.is_empty() {
            let record = LaunchRecord { keep: Some(keep), ..self.records.of(&conversation).cloned().unwrap_or(unseen) };
            self.index_record(&record);
            self.records_mut().retire(record);
        }
    }

    pub fn release_pane(&mut self, pane: PaneId) {
        let Some(record) = self.record_mut(pane) else { return };
        record.forget_asking();
        let keep = record.keep.take();
        if let Some(conversation) = record.full_conversation() {
            self.release_conversation(&conversation);
        }
        if let Some(keep) = keep {
            self.release_chain(&keep.chain);
        }
    }

    pub fn release_conversation(&mut self, conversation: &Conversation) {
        let records = self.records.all_of(conversation);
        let keeps: Vec<Keep> = records.filter_map(|record| record.keep.clone()).collect();
        for keep in keeps {
            self.release_chain(&keep.chain);
        }
        if self.index_fault.is_some() || self.index.get(conversation.provider, &conversation.id).is_some() {
            self.change(KeepChange::Release(conversation.clone()));
        }
    }

    fn release_chain(&mut self, chain: &str) {
        self.unmark(|keep| keep.chain == chain);
        let member = self.index.iter().find(|(_, _, kept)| kept.keep.chain == chain);
        if let Some(conversation) = member.map(|(provider, id, _)| Conversation { provider, id: id.clone() }) {
            self.change(KeepChange::Release(conversation));
        }
    }

    /// Gives a pane a new agent. The one that it had stays on record as closed.
    pub fn open(&mut self, pane: PaneId, record: LaunchRecord) {
        self.close(pane);
        self.records_mut().panes.insert(pane, record);
    }

    pub fn close(&mut self, pane: PaneId) {
        // The record replaces an earlier one, from which a damaged index would have been rebuilt.
        let Some(keep) = self.record(pane).map(|record| self.keep_of(record).cloned()) else { return };
        let records = self.records_mut();
        if let Some(record) = records.panes.remove(&pane) {
            records.retire(LaunchRecord { keep, ..record });
        }
    }

    /// Writes down a start that the resolver decided. `fresh_id` is the id of a new conversation, if the CLI takes one.
    pub fn started(&mut self, pane: PaneId, resolved: &Resolved, fresh_id: Option<ConversationId>) {
        let Some(mut record) = self.record(pane).cloned() else { return };
        let account = resolved.account().cloned();
        let existing = self.keep_of(&record).cloned();
        let moves_keep = resolved.reason() == Reason::Moved && existing.is_some();
        record.keep = match &account {
            Some(id) if moves_keep || (existing.is_none() && record.asked_to_keep) => {
                Some(self.new_keep(id, resolved.home(), existing.as_ref()))
            }
            _ => existing,
        };
        if matches!(resolved.reason(), Reason::Moved | Reason::Placed) {
            record.pinned = account.clone();
        }
        record.account = account;
        record.home = Some(resolved.home().into());
        record.home_is_chosen &= resolved.reason() == Reason::ForcedHome;
        record.forget_asking();
        match resolved.opening() {
            Opening::Fresh => {
                record.conversation = fresh_id;
                record.had_turn = false;
                record.transcript = None;
            }
            Opening::Resume(_, transcript) => {
                record.had_turn = true;
                record.transcript.clone_from(transcript);
            }
            Opening::Fork(_) => {
                record.conversation = None;
                record.transcript = None;
            }
        }
        self.index_record(&record);
        let records = self.records_mut();
        if let Some(open) = record.full_conversation() {
            records.closed.retain(|closed| !closed.is_of(&open));
        }
        records.panes.insert(pane, record);
    }

    /// The pane's process has said which conversation it is in.
    pub fn identify(&mut self, pane: PaneId, id: ConversationId, transcript: Option<PathBuf>) {
        let Some(before) = self.record(pane) else { return };
        let is_same = before.conversation.as_ref() == Some(&id);
        let transcript = if is_same { transcript.or(before.transcript.clone()) } else { transcript };
        let mut record = LaunchRecord { transcript, ..before.clone() };
        if !is_same {
            let conversation = Conversation { provider: record.provider, id };
            let known = self.records.of(&conversation);
            let own_keep = self.index.get(record.provider, &conversation.id).map(|kept| &kept.keep);
            let is_first_id = record.conversation.is_none();
            let inherited =
                self.keep_of(before).filter(|keep| is_first_id || Some(&keep.account) == record.account.as_ref());
            record.keep = own_keep.or(known.and_then(|known| known.keep.as_ref())).or(inherited).cloned();
            record.had_turn = known.is_some_and(|known| known.had_turn) || (is_first_id && record.had_turn);
            if !is_first_id {
                record.fork_of = None;
            }
            record.conversation = Some(conversation.id);
            self.index_record(&record);
            self.open(pane, record);
        } else if record != *before {
            self.records_mut().panes.insert(pane, record);
        }
    }

    pub fn turn_began(&mut self, pane: PaneId) {
        let Some(record) = self.record(pane).filter(|record| !record.had_turn) else { return };
        let record =
            LaunchRecord { had_turn: true, fork_of: None, keep: self.keep_of(record).cloned(), ..record.clone() };
        self.index_record(&record);
        self.records_mut().panes.insert(pane, record);
    }

    /// Undoes a start on another account that the CLI would not go through with.
    pub fn go_back(&mut self, pane: PaneId, before: &LaunchRecord) {
        let Some(record) = self.record_mut(pane) else { return };
        record.account.clone_from(&before.account);
        record.home.clone_from(&before.home);
        record.pinned.clone_from(&before.account);
        if let Some(keep) = before.keep.clone()
            && record.keep.is_some()
        {
            self.keep_pane(pane, keep);
        }
    }

    /// For an agent that goes back after a move, and is kept on the account that `refused` it. Returns whether it was.
    pub fn bring_keep_back(&mut self, pane: PaneId, refused: &AccountId) -> bool {
        let Some(record) = self.record(pane) else { return false };
        let Some(keep) = self.keep_of(record).filter(|keep| keep.account == *refused) else { return false };
        let (Some(account), Some(home)) = (&record.account, &record.home) else { return false };
        let keep = self.new_keep(account, home, Some(keep));
        self.keep_pane(pane, keep);
        true
    }

    pub fn select(&mut self, provider: Provider, account: AccountId) -> Result<(), Failure> {
        self.accounts_mut()?.selected.insert(provider, account);
        self.unpin(|record| record.provider == provider);
        Ok(())
    }

    fn unpin(&mut self, which: impl Fn(&LaunchRecord) -> bool) {
        if self.records.panes.values().any(|record| record.pinned.is_some() && which(record)) {
            for record in self.records_mut().panes.values_mut().filter(|record| which(record)) {
                record.pinned = None;
            }
        }
    }

    pub fn remove_account(&mut self, id: &AccountId) -> Result<(), Failure> {
        let accounts = self.accounts_mut()?;
        accounts.saved.retain(|account| account.id != *id);
        for selected in accounts.selected.values_mut().filter(|selected| *selected == id) {
            *selected = AccountId::default();
        }
        accounts.logins.retain(|key, _| key.id != *id);
        accounts.displaced.retain(|key, _| key.id != *id);
        self.unpin(|record| record.pinned.as_ref() == Some(id));
        self.records_mut().change_each(
            Among::All,
            |record| record.account.as_ref() == Some(id),
            |record| {
                record.account = None;
                record.home = None;
                record.home_is_chosen = false;
            },
        );
        self.unmark(|keep| keep.account == *id);
        self.change(KeepChange::ReleaseAccount(id.clone()));
        Ok(())
    }

    /// Takes what start-up found of the kept conversations' transcripts.
    pub fn sweep(&mut self, found: &[(Conversation, Transcript)], now: Timestamp) {
        for (conversation, transcript) in found {
            let marked =
                self.index.get(conversation.provider, &conversation.id).is_some_and(|kept| kept.absent_since.is_some());
            // A pane that has the conversation still needs its keep, to say why it cannot start.
            let open = self.records.panes.values().any(|record| record.is_of(conversation));
            let is_news = if *transcript == Transcript::Absent { !open } else { marked };
            if !is_news {
                continue;
            }
            let is_dropped = Arc::make_mut(&mut self.index).note_transcript(conversation, transcript, now);
            if is_dropped {
                let records = self.records_mut();
                records.closed.retain(|record| !record.is_of(conversation));
                // The index would get the keep back from an archived record.
                records.change_each(Among::ThoseOf(conversation), |_| true, |record| record.keep = None);
            }
        }
    }
}
