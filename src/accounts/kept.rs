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
const PARTS: usize = 32;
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

/// It is copied at each change, while the last one is still being saved. A copy shares all the parts that stay the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Part", into = "Part")]
pub struct KeptIndex {
    parts: [Arc<Part>; PARTS],
}

/// Some of the keeps. The file has them all in one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Part {
    kept: BTreeMap<Provider, BTreeMap<ConversationId, Arc<Kept>>>,
}

impl Part {
    fn iter(&self) -> impl Iterator<Item = (Provider, &ConversationId, &Arc<Kept>)> {
        self.kept.iter().flat_map(|(&provider, all)| all.iter().map(move |(id, kept)| (provider, id, kept)))
    }

    fn insert(&mut self, provider: Provider, id: ConversationId, kept: Arc<Kept>) {
        self.kept.entry(provider).or_default().insert(id, kept);
    }

    /// Returns the chains of the keeps that went.
    fn remove(&mut self, unwanted: impl Fn(Provider, &ConversationId, &Kept) -> bool) -> Vec<String> {
        let mut chains = Vec::new();
        for (&provider, all) in &mut self.kept {
            let removed = all.extract_if(.., |id, kept| unwanted(provider, id, kept));
            chains.extend(removed.map(|(_, kept)| kept.keep.chain.clone()));
        }
        self.kept.retain(|_, all| !all.is_empty());
        chains
    }
}

impl From<Part> for KeptIndex {
    fn from(whole: Part) -> Self {
        let mut index = Self::default();
        for (provider, id, kept) in whole.iter() {
            index.part_mut(id).insert(provider, id.clone(), Arc::clone(kept));
        }
        index
    }
}

impl From<KeptIndex> for Part {
    fn from(index: KeptIndex) -> Self {
        let mut whole = Self::default();
        for (provider, id, kept) in index.parts.iter().flat_map(|part| part.iter()) {
            whole.insert(provider, id.clone(), Arc::clone(kept));
        }
        whole
    }
}

fn place_of(id: &ConversationId) -> usize {
    id.bytes().map(usize::from).sum::<usize>() % PARTS
}

impl Document for KeptIndex {
    const FILE: &str = "agent-kept-conversations.json";
}

impl KeptIndex {
    pub fn get(&self, provider: Provider, id: &ConversationId) -> Option<&Kept> {
        self.parts[place_of(id)].kept.get(&provider)?.get(id).map(Arc::as_ref)
    }

    fn part_mut(&mut self, id: &ConversationId) -> &mut Part {
        Arc::make_mut(&mut self.parts[place_of(id)])
    }

    /// It takes so long to write that its changes are saved in the launch records first.
    pub fn is_large(&self) -> bool {
        self.parts.iter().flat_map(|part| part.kept.values()).map(BTreeMap::len).sum::<usize>() > LARGE
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = (Provider, &ConversationId, &Kept)> {
        self.parts.iter().flat_map(|part| part.iter()).map(|(provider, id, kept)| (provider, id, &**kept))
    }

    /// By provider, and then by id.
    pub fn sorted(&self) -> Vec<(Provider, &ConversationId, &Kept)> {
        let mut all: Vec<_> = self.iter().collect();
        all.sort_unstable_by_key(|&(provider, id, _)| (provider, id));
        all
    }

    /// The conversations that either has, and the other has differently or not at all.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Provider, &'a ConversationId)> {
        let unshared = self.parts.iter().zip(&other.parts).filter(|(own, others)| !Arc::ptr_eq(own, others));
        let entries = unshared.flat_map(|(own, others)| own.iter().chain(others.iter()));
        let names = entries.map(|(provider, id, _)| (provider, id));
        names.filter(|&(provider, id)| self.get(provider, id) != other.get(provider, id))
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Returns the chains that this released.
    pub(super) fn apply(&mut self, change: KeepChange) -> Vec<String> {
        match change {
            KeepChange::Keep(Conversation { provider, id }, kept) => {
                self.part_mut(&id).insert(provider, id, Arc::new(kept));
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
        let mut chains = Vec::new();
        for part in &mut self.parts {
            if part.iter().any(|(_, _, kept)| unwanted(kept)) {
                chains.extend(Arc::make_mut(part).remove(|_, _, kept| unwanted(kept)));
            }
        }
        chains
    }

    /// Notes what was found of a transcript. Returns whether the keep was dropped, after a week of definite absence.
    pub(super) fn note_transcript(&mut self, conversation: &Conversation, found: &Transcript, now: Timestamp) -> bool {
        let part = self.part_mut(&conversation.id);
        let Some(all) = part.kept.get_mut(&conversation.provider) else { return false };
        let Some(kept) = all.get_mut(&conversation.id).map(Arc::make_mut) else { return false };
        match found {
            Transcript::Found(_) => kept.absent_since = None,
            Transcript::Unreadable(_) | Transcript::Untold => {}
            Transcript::Absent => {
                if now.duration_since(*kept.absent_since.get_or_insert(now)) > ABSENCE_BEFORE_DROP {
                    part.remove(|provider, id, _| provider == conversation.provider && *id == conversation.id);
                    return true;
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        /// Each step keeps a conversation in a chain, or with `None` releases its chain.
        #[test]
        fn its_parts_act_as_one_map(steps in prop::collection::vec((0..80u8, prop::option::weighted(0.8, 0..9u8)), 0..60)) {
            let mut index = KeptIndex::default();
            let mut plain: BTreeMap<ConversationId, String> = BTreeMap::new();
            for (number, chain) in steps {
                let id: ConversationId = format!("00000000-0000-4000-8000-{number:012}").parse().unwrap();
                let conversation = Conversation { provider: Provider::CLAUDE, id: id.clone() };
                let (index_before, plain_before) = (index.clone(), plain.clone());
                if let Some(chain) = chain.map(|chain| chain.to_string()) {
                    plain.insert(id, chain.clone());
                    let keep = Keep { account: AccountId::default(), account_name: "a".into(), home: "/a".into(), chain };
                    index.apply(KeepChange::Keep(conversation, Kept { keep, had_turn: true, absent_since: None }));
                } else {
                    plain.retain(|_, chain| Some(&*chain) != plain_before.get(&id));
                    index.apply(KeepChange::Release(conversation));
                }
                let listed: Vec<_> = index.sorted().into_iter().map(|(_, id, kept)| (id, &kept.keep.chain)).collect();
                prop_assert_eq!(listed, Vec::from_iter(&plain));
                let changed = plain.keys().chain(plain_before.keys()).filter(|&id| plain.get(id) != plain_before.get(id));
                let differing: BTreeSet<_> = index.differences(&index_before).map(|(_, id)| id).collect();
                prop_assert_eq!(differing, changed.collect());
            }
            let saved = serde_json::to_string(&index).unwrap();
            prop_assert_eq!(serde_json::from_str::<KeptIndex>(&saved).unwrap(), index);
        }
    }
}
