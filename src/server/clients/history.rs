//! Past conversations, read in batches while someone has their list open.

use std::sync::Arc;

use crate::accounts::Accounts;
use crate::agents::history::{self, Past};
use crate::protocol::Env;
use crate::server::events::{Events, Jobs};

/// The first batch is one screenful, and each later one is larger.
const FIRST_BATCH: usize = 40;
const MAX_BATCH: usize = 2000;

type Unread = Box<dyn Iterator<Item = Past> + Send>;

pub struct HistoryList {
    pub found: Vec<Past>,
    /// Only the latest scan counts.
    scan: u64,
    jobs: Jobs<HistoryBatch>,
}

struct HistoryBatch {
    scan: u64,
    found: Vec<Past>,
    unread: Unread,
}

impl HistoryList {
    pub fn new(events: &Events) -> Self {
        Self { found: Vec::new(), scan: 0, jobs: Jobs::new(events) }
    }

    pub fn clear(&mut self) {
        self.found = Vec::new();
        self.scan += 1;
    }

    pub fn scan(&mut self, accounts: Arc<Accounts>, env: Arc<Env>) {
        self.clear();
        let lazily = std::iter::once_with(move || history::list(&history::homes(&accounts, &env))).flatten();
        self.read(Box::new(lazily), FIRST_BATCH);
    }

    fn read(&self, mut unread: Unread, count: usize) {
        let scan = self.scan;
        self.jobs.begin(move || HistoryBatch { scan, found: unread.by_ref().take(count).collect(), unread });
    }

    /// Returns whether more has been found.
    pub fn take_done(&mut self) -> bool {
        let before = self.found.len();
        while let Some(batch) = self.jobs.take_done() {
            if batch.scan == self.scan && !batch.found.is_empty() {
                self.read(batch.unread, (batch.found.len() * 4).min(MAX_BATCH));
                self.found.extend(batch.found);
            }
        }
        self.found.len() > before
    }
}
