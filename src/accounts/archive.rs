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
    /// The places of a conversation's records, or with `None`, of all.
    fn places(&self, conversation: Option<&Conversation>) -> Range<usize> {
        let Some(conversation) = conversation else { return 0..self.records.len() };
        let key = (conversation.provider, Some(&conversation.id));
        let start = self.records.partition_point(|record| key_of(record) < key);
        start..self.records.partition_point(|record| key_of(record) <= key)
    }

    /// A conversation's records, or with `None`, all. Of two for one conversation, the later comes first.
    pub(super) fn records<'a>(
        &'a self,
        conversation: Option<&Conversation>,
    ) -> impl Iterator<Item = &'a LaunchRecord> + use<'a> {
        self.records[self.places(conversation)].iter().rev().map(Arc::as_ref)
    }

    /// Changes those of [`Self::records`] that `is_it` picks. `change` must leave a record's conversation as it is.
    pub(super) fn change_each(
        self: &mut Arc<Self>,
        conversation: Option<&Conversation>,
        is_it: impl Fn(&LaunchRecord) -> bool,
        change: impl Fn(&mut LaunchRecord),
    ) {
        for place in self.places(conversation) {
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

    pub(super) fn has(&self, record: &LaunchRecord) -> bool {
        record.full_conversation().is_some_and(|own| self.records(Some(&own)).next() == Some(record))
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
            assert_eq!(archive.records(Some(&wanted)).collect::<Vec<_>>(), scanned);
        }
    }
}
