//! The kept index: which conversations stay on which account.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::resolver::Transcript;
use crate::protocol::{AccountId, Conversation, ConversationId, Provider};
use crate::store::Document;

const LARGE: usize = 256;
const ABSENCE_BEFORE_DROP: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keep {
    pub account: AccountId,
    /// For saying which account it was, if it is no longer saved.
    pub account_name: String,
    /// A System default is wherever the environment says, so its home is part of the promise.
    pub home: PathBuf,
    /// Shared by the conversations that inherited one keep, which are released together.
    pub chain: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    #[serde(flatten)]
    pub keep: Keep,
    /// Without a turn there is no transcript to lose.
    pub had_turn: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeepChange {
    Keep(Conversation, Kept),
    /// With the rest of its chain.
    Release(Conversation),
    ReleaseAccount(AccountId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptIndex {
    kept: BTreeMap<Provider, BTreeMap<ConversationId, Arc<Kept>>>,
}

impl Document for KeptIndex {
    const FILE: &str = "agent-kept-conversations.json";
}

impl KeptIndex {
    pub fn get(&self, provider: Provider, id: &ConversationId) -> Option<&Kept> {
        self.kept.get(&provider)?.get(id).map(Arc::as_ref)
    }

    /// It takes so long to write that its changes are saved in the launch records first.
    pub fn is_large(&self) -> bool {
        self.kept.values().map(BTreeMap::len).sum::<usize>() > LARGE
    }

    pub fn iter(&self) -> impl Iterator<Item = (Provider, &ConversationId, &Kept)> {
        self.kept.iter().flat_map(|(&provider, all)| all.iter().map(move |(id, kept)| (provider, id, &**kept)))
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Returns the chains that this released.
    pub(super) fn apply(&mut self, change: KeepChange) -> Vec<String> {
        match change {
            KeepChange::Keep(Conversation { provider, id }, kept) => {
                self.kept.entry(provider).or_default().insert(id, Arc::new(kept));
                Vec::new()
            }
            KeepChange::Release(Conversation { provider, id }) => {
                let chain = self.get(provider, &id).map(|kept| kept.keep.chain.clone());
                self.remove(|kept| Some(&kept.keep.chain) == chain.as_ref())
            }
            KeepChange::ReleaseAccount(account) => self.remove(|kept| kept.keep.account == account),
        }
    }

    fn remove(&mut self, unwanted: impl Fn(&Kept) -> bool) -> Vec<String> {
        let removed = self.kept.values_mut().flat_map(|all| all.extract_if(.., |_, kept| unwanted(kept)));
        removed.map(|(_, kept)| kept.keep.chain.clone()).collect()
    }

    /// Notes what was found of a transcript. Returns whether the keep was dropped, after a week of definite absence.
    pub(super) fn note_transcript(&mut self, conversation: &Conversation, found: &Transcript, now: Timestamp) -> bool {
        let Some(all) = self.kept.get_mut(&conversation.provider) else { return false };
        let Some(kept) = all.get_mut(&conversation.id).map(Arc::make_mut) else { return false };
        match found {
            Transcript::Found(_) => kept.absent_since = None,
            Transcript::Unreadable(_) | Transcript::Untold => {}
            Transcript::Absent => {
                if now.duration_since(*kept.absent_since.get_or_insert(now)) > ABSENCE_BEFORE_DROP {
                    return all.remove(&conversation.id).is_some();
                }
            }
        }
        false
    }
}
