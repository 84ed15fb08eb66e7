//! The launch records of kept conversations that were closed long ago. There can be many thousands.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use super::LaunchRecord;
use crate::protocol::{Conversation, ConversationId, Provider};
use crate::store::Document;

/// A record of an open or a lately closed conversation overrides its entry here.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archive {
    /// In the order of [`key_of`].
    #[serde(deserialize_with = "sorted")]
    records: Vec<Arc<LaunchRecord>>,
}

impl Document for Archive {
    const FILE: &str = "launch-archive.json";
}

/// Which records to look at. Those of one conversation are found without a look at the others.
#[derive(Clone, Copy)]
pub(super) enum Among<'a> {
    All,
    ThoseOf(&'a Conversation),
}

impl Among<'_> {
    pub fn has(self, record: &LaunchRecord) -> bool {
        match self {
            Self::All => true,
            Self::ThoseOf(conversation) => record.is_of(conversation),
        }
    }
}

fn key_of(record: &LaunchRecord) -> (Provider, Option<&ConversationId>) {
    (record.provider, record.conversation.as_ref())
}

fn sort(records: &mut [Arc<LaunchRecord>]) {
    records.sort_by(|one, other| key_of(one).cmp(&key_of(other)));
}

/// A file may have them in any order.
fn sorted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Arc<LaunchRecord>>, D::Error> {
    let mut records = Vec::deserialize(deserializer)?;
    sort(&mut records);
    Ok(records)
}

impl Archive {
    fn places(&self, among: Among<'_>) -> Range<usize> {
        let Among::ThoseOf(conversation) = among else { return 0..self.records.len() };
        let key = (conversation.provider, Some(&conversation.id));
        let start = self.records.partition_point(|record| key_of(record) < key);
        start..self.records.partition_point(|record| key_of(record) <= key)
    }

    /// Of two records of one conversation, the later comes first.
    pub(super) fn records<'a>(&'a self, among: Among<'_>) -> impl Iterator<Item = &'a LaunchRecord> + use<'a> {
        self.records[self.places(among)].iter().rev().map(Arc::as_ref)
    }

    /// Changes those of [`Self::records`] that `is_it` picks. `change` must leave a record's conversation as it is.
    pub(super) fn change_each(
        self: &mut Arc<Self>,
        among: Among<'_>,
        is_it: impl Fn(&LaunchRecord) -> bool,
        change: impl Fn(&mut LaunchRecord),
    ) {
        for place in self.places(among) {
            if is_it(&self.records[place]) {
                change(Arc::make_mut(&mut Arc::make_mut(self).records[place]));
            }
        }
    }

    /// Takes in those of `closed` that are kept. Entries that they override, or that were released, are dropped.
    pub(super) fn take_in(&mut self, closed: &[LaunchRecord]) {
        let overridden: HashSet<_> = closed.iter().map(key_of).collect();
        self.records.retain(|old| old.keep.is_some() && !overridden.contains(&key_of(old)));
        self.records.extend(closed.iter().filter(|record| record.keep.is_some()).cloned().map(Arc::new));
        sort(&mut self.records);
    }

    /// Whether the record is here as it is, and will stay.
    pub(super) fn has(&self, record: &LaunchRecord) -> bool {
        record.keep.is_some()
            && record.full_conversation().is_some_and(|own| self.records(Among::ThoseOf(&own)).next() == Some(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_any_order_gives_each_conversation_its_own_records_the_latest_first() {
        let mut rng = fastrand::Rng::with_seed(1);
        let conversation = |number: u8| format!("claude:{number}").parse::<Conversation>().unwrap();
        let mut records = Vec::new();
        for age in 0..60 {
            let Conversation { provider, id } = conversation(rng.u8(..40));
            let record = LaunchRecord::new(provider, "/".into(), vec![age.to_string()]);
            records.push(LaunchRecord { conversation: Some(id), ..record });
        }
        let archive: Archive = serde_json::from_value(serde_json::json!({ "records": records })).unwrap();
        for wanted in (0..40).map(conversation) {
            let scanned: Vec<_> = records.iter().rev().filter(|record| record.is_of(&wanted)).collect();
            assert_eq!(archive.records(Among::ThoseOf(&wanted)).collect::<Vec<_>>(), scanned);
        }
    }
}
